"""Make a scenario of the two tables, refusing one that could not be played to its end."""

from __future__ import annotations

from collections.abc import Callable

from extras.dispatch.geo import Position
from extras.dispatch.protocol import check_position, location_channel, status_channel
from extras.dispatch.scenario import MAX_DAY_MS, Scenario, Shift, check_fleet_size, check_range
from extras.dispatch.tables.sheet import Row, read_sheet
from extras.dispatch.tables.times import read_times
from extras.dispatch.values import as_number
from main import FastBoxError, naming_file, warn

_ORDER_COLUMNS = "order_id", "pickup_lat", "pickup_lng", "dropoff_lat", "dropoff_lng", "placed_at"
_SLOWEST, _FASTEST = 0.1, 500


def load_tables(orders_path: str, drivers_path: str) -> Scenario:
    orders = read_sheet(orders_path, _ORDER_COLUMNS, ["ready_at", "due_at"])
    drivers = read_sheet(
        drivers_path, ["driver_id", "lat", "lng"], ["on_at", "off_at", "speed_kmh"]
    )
    with naming_file(drivers_path):
        check_fleet_size(len(drivers.rows))
    order_rows = _by_id(orders.rows, "order_id", status_channel)
    driver_rows = _by_id(drivers.rows, "driver_id", location_channel)
    centre = _position(orders.rows[0], "pickup_", None) if orders.rows else None
    messages = {
        name: {
            "orderId": name,
            "pickup": _position(row, "pickup_", centre)._asdict(),
            "dropoff": _position(row, "dropoff_", centre)._asdict(),
        }
        for name, row in order_rows.items()
    }
    starts = {name: _position(row, "", centre) for name, row in driver_rows.items()}
    order_times, hours = read_times(orders.rows, drivers.rows)
    times = dict(zip(order_rows, order_times))
    shifts = {name: _shift(row, each) for (name, row), each in zip(driver_rows.items(), hours)}
    in_turn = sorted(times, key=lambda name: times[name].placed_ms)
    if in_turn and times[in_turn[-1]].placed_ms - times[in_turn[0]].placed_ms > MAX_DAY_MS:
        raise order_rows[in_turn[-1]]["placed_at"].error("the orders would take over 100 years")
    for warning in filter(None, [orders.warning, drivers.warning]):
        warn(warning)
    return Scenario(starts, {}, [messages[name] for name in in_turn], times, shifts)


def _by_id(rows: list[Row], column: str, channel_of: Callable[[str], str]) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for row in rows:
        cell = row[column]
        if not cell.text.isprintable():
            raise cell.error("an ID must be printable text")
        if cell.text in found:
            raise cell.error(f"repeated ID, first in row {found[cell.text][column].row}")
        cell.read(channel_of)  # It must fit in a channel name.
        found[cell.text] = row
    return found


def _number(text: str) -> float:
    """No figure here reaches a thousand, so a comma can only be a decimal mark."""
    number = as_number(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if number is None:
        raise FastBoxError("expected a number")
    return number


def _position(row: Row, prefix: str, centre: Position | None) -> Position:
    north, east = row[f"{prefix}lat"], row[f"{prefix}lng"]
    lat, lng = north.read(_number), east.read(_number)
    try:
        position = check_position(lat, lng)
        return check_range(position, centre or position, "the first row's pickup")
    except FastBoxError as error:
        middle = centre or Position(0, 0)
        further_east = abs(lat) <= 90 and abs(lng - middle.lng) > abs(lat - middle.lat)
        raise (east if further_east else north).error(str(error)) from None


def _shift(row: Row, hours: Shift) -> Shift:
    if hours.on_ms and hours.off_ms and hours.off_ms < hours.on_ms:
        raise row["off_at"].error("the shift ends before it begins")
    if "speed_kmh" not in row:
        return hours
    speed = row["speed_kmh"].read(_number)
    if not _SLOWEST <= speed <= _FASTEST:
        raise row["speed_kmh"].error(f"expected a speed from {_SLOWEST} to {_FASTEST} km/h")
    return hours._replace(speed_kmh=speed)
