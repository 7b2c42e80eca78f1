"""Make a scenario of the two tables, refusing one that could not be played to its end."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.protocol import Json, check_position, location_channel, status_channel
from extras.dispatch.core.values import OFF_THE_GLOBE, as_number
from extras.dispatch.day.scenario import (
    MAX_DAY_MS,
    MAX_RANGE_KM,
    Scenario,
    Shift,
    check_fleet_size,
    check_range,
)
from extras.dispatch.tables.days import Timetable
from extras.dispatch.tables.doubts import BadRows, assumptions, missed_orders, times_as_read
from extras.dispatch.tables.odd_rows import Entry, odd_rows
from extras.dispatch.tables.sheet import DATE, BadRow, Cell, Row, Table
from extras.files import naming_file
from extras.terminal import show, warn
from extras.text import number_text, quote
from main import FastBoxError

_ORDER_COLUMNS = "pickup_lat", "pickup_lng", "dropoff_lat", "dropoff_lng", "placed_at"
_ORDER_EXTRAS = "order_id", "ready_at", "due_at", "date"
_DRIVER_COLUMNS = "lat", "lng"
_DRIVER_EXTRAS = "driver_id", "on_at", "off_at", "speed_kmh", "date"
COLUMNS = *_ORDER_COLUMNS, *_ORDER_EXTRAS[:-1], *_DRIVER_COLUMNS, *_DRIVER_EXTRAS
_PREFIXES = {False: ["pickup_", "dropoff_"], True: [""]}  # Of an order's places, and a driver's.
_SLOWEST, _FASTEST = 0.1, 500


class Loaded(NamedTuple):
    scenario: Scenario
    notes: list[str]  # For the summary.
    skipped_rows: int


def load_tables(orders_path: str, drivers_path: str) -> Scenario:
    return read_tables(orders_path, drivers_path, {}, False).scenario


def read_tables(
    orders_path: str, drivers_path: str, renamed: Mapping[str, str], skip: bool
) -> Loaded:
    tables = [
        Table(orders_path, _ORDER_COLUMNS, _ORDER_EXTRAS, renamed),
        Table(drivers_path, _DRIVER_COLUMNS, _DRIVER_EXTRAS, renamed),
    ]
    for ours, theirs in renamed.items():
        if not any(ours in table.columns for table in tables):
            raise FastBoxError(f"--column {ours}: its table has no column {quote(theirs)}")
    bad, timetable = BadRows(), Timetable()
    orders, drivers = (list(_entries(table, timetable, bad)) for table in tables)
    with naming_file(drivers_path):
        check_fleet_size(len({entry.name for entry in drivers}))
    if orders:
        centre = _centre(orders, drivers)
        orders = list(_in_range(tables[0], orders, centre, bad))
        drivers = list(_in_range(tables[1], drivers, centre, bad))
    stamps = [entry.stamps for entry in orders], [entry.stamps for entry in drivers]
    order_times, hours = timetable.place(*stamps)
    rota = _rota(drivers_path, drivers, hours, bad)
    if bad.first and not skip:
        raise bad
    if bad.first and not (orders and rota):
        show(bad.lines("cannot go on without"), "-")
        raise FastBoxError(f"--skip-bad-rows leaves no {'driver' if orders else 'order'}")
    paths = orders_path, drivers_path
    odd = list(odd_rows(paths, list(zip(orders, order_times)), list(zip(drivers, hours))))
    times = {entry.name: each for entry, each in zip(orders, order_times)}
    orders.sort(key=lambda entry: times[entry.name].placed_ms)
    if orders and times[orders[-1].name].placed_ms - times[orders[0].name].placed_ms > MAX_DAY_MS:
        cause = "the orders would take over 100 years"
        raise BadRow(orders_path, orders[-1].row, "placed_at", cause)
    scenario = Scenario(
        starts={name: own[0][0] for name, own in rota.items()},
        joining={},
        orders=[_message(orders.pop()) for _ in range(len(orders))][::-1],  # Freed one by one.
        times=times,
        shifts={name: own[0][1] for name, own in rota.items()},
        later_shifts={name: own[1:] for name, own in rota.items() if own[1:]},
        is_dated=timetable.has_dates(),
    )
    missed, is_serious = missed_orders(scenario, *stamps)
    warnings = [table.warning() for table in tables]
    warnings += bad.lines("went on without") if bad.first else []
    for warning in filter(None, [*warnings, *odd, f"warning: {missed}" if is_serious else ""]):
        warn(warning)
    no_shift = sum(not any(entry.stamps) for entry in drivers)
    no_speed = len({entry.name for entry in drivers if entry.speed_kmh is None})
    assumed = "; ".join([*timetable.assumed, *assumptions(tables, len(rota), no_shift, no_speed)])
    notes = [times_as_read(scenario, *stamps), assumed and f"Assumed: {assumed}"]
    notes.append("" if is_serious else missed)
    return Loaded(scenario, list(filter(None, notes)), sum(bad.causes.values()))


def _entries(table: Table, timetable: Timetable, bad: BadRows) -> Iterator[Entry]:
    is_driver, first_rows, is_undated = "lat" in table.columns, dict[str, int](), False
    for number, texts in table.records():
        try:
            row = table.row(number, texts)
            column = "driver_id" if is_driver else "order_id"
            cell = row.get(column) or Cell(table.path, number, column, str(number))
            if not cell.text.isprintable():
                raise cell.error("an ID must be printable text")
            if not is_driver and first_rows.setdefault(cell.text, number) != number:
                raise cell.error(
                    f"repeated ID, first in row {first_rows[cell.text]}", "repeated ID"
                )
            cell.read(location_channel if is_driver else status_channel, "channel name is too long")
            places = tuple(_place(row, prefix) for prefix in _PREFIXES[is_driver])
            speed = row["speed_kmh"].read(_speed) if "speed_kmh" in row else None
            stamps = timetable.read(row)
            is_undated |= any(stamps) and not any(each and each.date for each in stamps)
            yield Entry(number, cell.text, places, stamps, speed)
        except BadRow as error:
            bad.add(error, is_driver)
    for title, dates in table.other_dates.items():
        if is_undated and len(dates) > 1 and "date" not in table.columns:
            cause = (
                f"the times have no dates, but the column {quote(title)} holds {len(dates)} days"
            )
            advice = f"use it with --column date={quote(title)}, or remove it"
            if not all(re.match(DATE, each) for each in dates):
                advice = 'put full dates in a column "date"; or, if it is all one day, remove it'
            raise FastBoxError(f"{table.path}: {cause}; {advice}")


def _number(text: str) -> float:
    """No figure here reaches a thousand, so a comma can only be a decimal mark."""
    number = as_number(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if number is None:
        raise FastBoxError("expected a number")
    return number


def _speed(text: str) -> float:
    if not _SLOWEST <= _number(text) <= _FASTEST:
        raise FastBoxError(f"expected a speed from {_SLOWEST} to {_FASTEST} km/h")
    return _number(text)


def _place(row: Row, prefix: str) -> Position:
    north, east = row[f"{prefix}lat"], row[f"{prefix}lng"]
    lat, lng = north.read(_number), east.read(_number)
    try:
        return check_position(lat, lng)
    except FastBoxError as error:
        kind = OFF_THE_GLOBE if lat or lng else ""
        raise (east if abs(lat) <= 90 and lng else north).error(str(error), kind) from None


def _centre(orders: list[Entry], drivers: list[Entry]) -> Position:
    """The first row's pickup, unless it is the odd one out: then the middle one's."""
    pickups = [entry.places[0] for entry in orders]

    def strays(centre: Position) -> int:
        places = (place for entry in orders + drivers for place in entry.places)
        return sum(haversine(place, centre) > MAX_RANGE_KM * 1000 for place in places)

    if not strays(pickups[0]):
        return pickups[0]
    middle = sorted(pickups)[(len(pickups) - 1) // 2 :][:2]
    return min([pickups[0], *middle], key=strays)


def _in_range(
    table: Table, entries: list[Entry], centre: Position, bad: BadRows
) -> Iterator[Entry]:
    for entry in entries:
        is_driver = len(entry.places) == 1
        for prefix, place in zip(_PREFIXES[is_driver], entry.places):
            try:
                check_range(place, centre, "the other pickups")
            except FastBoxError as error:
                axis = abs(place.lng - centre.lng) > abs(place.lat - centre.lat)
                cell = f"{prefix}{place._fields[axis]} {quote(number_text(place[axis]))}"
                kind = f"over the limit of {MAX_RANGE_KM} km"
                bad.add(BadRow(table.path, entry.row, cell, str(error), kind), is_driver)
                break
        else:
            yield entry


def _rota(
    path: str, drivers: list[Entry], hours: list[Shift], bad: BadRows
) -> dict[str, list[tuple[Position, Shift]]]:
    """Each driver's shifts in turn, with where each begins."""
    rota: dict[str, list[tuple[Position, Shift]]] = {entry.name: [] for entry in drivers}
    last_rows: dict[str, int] = {}
    for entry, (on, off, speed) in sorted(zip(drivers, hours), key=lambda pair: pair[1].on_ms or 0):
        own = rota[entry.name]
        if on and off and off < on:
            bad.add(BadRow(path, entry.row, "off_at", "the shift ends before it begins"), True)
        elif own and (on or 0) < (own[-1][1].off_ms or math.inf):
            cell, kind = f"driver_id {quote(entry.name)}", "repeated ID, and its shift overlaps"
            cause = f"{kind} the one in row {last_rows[entry.name]}"
            bad.add(BadRow(path, entry.row, cell, cause, f"{kind} the one"), True)
        elif not (own and on == off):
            own.append((entry.places[0], Shift(on, off, entry.speed_kmh or speed)))
            last_rows[entry.name] = entry.row
    return {name: own for name, own in rota.items() if own}


def _message(order: Entry) -> Json:
    pickup, dropoff = order.places
    return {"orderId": order.name, "pickup": pickup._asdict(), "dropoff": dropoff._asdict()}
