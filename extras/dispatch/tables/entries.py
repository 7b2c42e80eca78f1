"""Turn each row of a table into an entry, and set aside the rows that cannot be played."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.protocol import location_channel, status_channel
from extras.dispatch.core.values import OFF_THE_GLOBE, as_number, check_position
from extras.dispatch.day.scenario import MAX_RANGE_KM, Shift, check_range
from extras.dispatch.tables.days import Stamps, Timetable, time_columns
from extras.dispatch.tables.doubts import BadRows
from extras.dispatch.tables.sheet import BadRow, Cell, Row, Table
from extras.dispatch.tables.stamps import full_date, is_whole
from extras.text import number_text, quote
from main import FastBoxError

_PREFIXES = {False: ["pickup_", "dropoff_"], True: [""]}  # Of an order's places, and a driver's.
_SLOWEST, _FASTEST = 0.1, 500

Rota = dict[str, list[tuple[Position, Shift]]]  # Each driver's shifts, with where each begins.


class Entry(NamedTuple):
    """All that is kept of a row."""

    row: int
    name: str
    places: tuple[Position, ...]
    stamps: Stamps
    speed_kmh: float | None
    unused_date: str | None = None  # Of a roster row that has no time to go with it.
    has_whole_times: bool = False  # Each is written as a whole number, as 46094 or 0 is.

    def first_date(self) -> str | None:
        first = next(filter(None, self.stamps), None)
        return first.date if first else self.unused_date


def read_entries(table: Table, timetable: Timetable, bad: BadRows) -> Iterator[Entry]:
    is_driver, first_rows = "lat" in table.columns, dict[str, int]()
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
            unused_date = None if any(stamps) else _date_cell(row)
            are_whole = all(is_whole(row[each].text) for each in time_columns(row) if each in row)
            yield Entry(number, cell.text, places, stamps, speed, unused_date, are_whole)
        except BadRow as error:
            bad.add(error, is_driver)


def _date_cell(row: Row) -> str | None:
    """Unchecked, since nothing is placed by it."""
    return (full_date(row["date"].text) or row["date"].text) if "date" in row else None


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


def find_centre(orders: list[Entry], drivers: list[Entry]) -> Position:
    """The first row's pickup, unless it is the odd one out: then the middle one's."""
    pickups = [entry.places[0] for entry in orders]

    def strays(centre: Position) -> int:
        places = (place for entry in orders + drivers for place in entry.places)
        return sum(haversine(place, centre) > MAX_RANGE_KM * 1000 for place in places)

    if not strays(pickups[0]):
        return pickups[0]
    middle = sorted(pickups)[(len(pickups) - 1) // 2 :][:2]
    return min([pickups[0], *middle], key=strays)


def in_range(table: Table, entries: list[Entry], centre: Position, bad: BadRows) -> Iterator[Entry]:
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


def make_rota(path: str, drivers: list[Entry], hours: list[Shift], bad: BadRows) -> Rota:
    rota: Rota = {entry.name: [] for entry in drivers}
    last_rows: dict[str, int] = {}
    for entry, (on, off, speed) in sorted(zip(drivers, hours), key=lambda pair: pair[1].on_ms or 0):
        own = rota[entry.name]
        if on and off and off < on:
            bad.add(BadRow(path, entry.row, "off_at", "the shift ends before it begins"), True)
        elif own and (on or 0) < (own[-1][1].off_ms or math.inf):
            cell, kind = f"driver_id {quote(entry.name)}", "repeated ID, and its shift overlaps"
            cause = f"{kind} the one in row {last_rows[entry.name]}"
            if not ((on or off) and any(own[-1][1][:2])):
                cause += " (a row with no times is always on duty, so remove a day off)"
            bad.add(BadRow(path, entry.row, cell, cause, f"{kind} the one"), True)
        elif not (own and on == off):
            own.append((entry.places[0], Shift(on, off, entry.speed_kmh or speed)))
            last_rows[entry.name] = entry.row
    return {name: own for name, own in rota.items() if own}
