"""Times as people write them, and which day each one falls on."""

from __future__ import annotations

import re
from datetime import date
from typing import NamedTuple

from extras.dispatch.clock import DAY_MS, START_MS, midnight_before
from extras.dispatch.scenario import OrderTimes, Shift
from extras.dispatch.tables.sheet import Cell, Row
from main import FastBoxError

_TIME = re.compile(
    r"""(?: (?P<date> \d{4}[-/]\d\d?[-/]\d\d? | \d\d?[/.]\d\d?[/.](?:\d\d){1,2} ) (?:T|,?\ ) )?
    (?P<hour>\d\d?) : (?P<minute>\d\d) (?: : (?P<second>\d\d (?:[.,]\d+)? ) )?
    (?: \ ? (?P<half>[AP]) \.?M\.? | \ ? (?P<zone> Z | UTC | [-+][01]\d (?: :?[0-5]\d )? ) )?""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_YEARS = range(1971, 2200)  # Well inside what a timetoken's 17 digits can hold.
_EPOCH = date(1970, 1, 1)


class _Written(NamedTuple):
    time_ms: int  # Since midnight.
    date: str | None
    zone_ms: int | None


def read_times(orders: list[Row], drivers: list[Row]) -> tuple[list[OrderTimes], list[Shift]]:
    """Each row's times, in ms since 1970 by the table's own clock."""
    cells = [
        cell for row in orders + drivers for cell in row.values() if cell.column.endswith("_at")
    ]
    written = {cell: cell.read(_parse) for cell in cells}
    dates = {each.date: cell for cell, each in reversed(written.items()) if each.date}
    calendars = [_Calendar(written, days) for days in _ways_to_read(dates)]
    readings = [calendar.place(orders, drivers) for calendar in calendars]
    if _gaps(*readings[0]) != _gaps(*readings[-1]):
        first, second = calendars
        cell = next(dates[text] for text in dates if first.days[text] != second.days[text])
        raise cell.error(
            "day and month could be swapped, and that changes the gaps between times; "
            "write dates as 2026-03-31"
        )
    return readings[0]


def time_of_day(text: str) -> int:
    written = _parse(text)
    if written.date:
        raise FastBoxError("expected a time with no date")
    return written.time_ms


def _parse(text: str) -> _Written:
    match = _TIME.fullmatch(" ".join(text.split()))
    if not match:
        raise FastBoxError("expected a time such as 9:05, 9:05:30 PM or 2026-03-31 09:05")
    hour, minute = int(match["hour"]), int(match["minute"])
    second = float((match["second"] or "0").replace(",", "."))
    fits = 1 <= hour <= 12 if match["half"] else (hour, minute, second) <= (24, 0, 0)
    if not fits or minute > 59 or second >= 60:
        raise FastBoxError("there is no such time of day")
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] in "Pp" else 0)
    time_ms = round((hour * 3600 + minute * 60 + second) * 1000)
    return _Written(time_ms, match["date"], _zone_ms(match["zone"]) if match["zone"] else None)


def _zone_ms(zone: str) -> int:
    if zone.isalpha():
        return 0
    digits = zone.replace(":", "").ljust(5, "0")
    return int(f"{zone[0]}1") * (int(digits[1:3]) * 60 + int(digits[3:])) * 60_000


def _ways_to_read(dates: dict[str, Cell]) -> list[dict[str, int]]:
    """Each date's midnight with the day first, then with the month first, if all then exist."""
    ways = [{text: _midnight(text, day_first) for text in dates} for day_first in (True, False)]
    for text, cell in dates.items():
        if not any(way[text] for way in ways):
            raise cell.error(f"there is no such date from {_YEARS[0]} to {_YEARS[-1]}")
    if not any(all(way.values()) for way in ways):
        one, other = (next(dates[text] for text in dates if not way[text]) for way in ways)
        raise one.error(f"the month comes first, but in {other.text} the day does")
    return [way for way in ways if all(way.values())]


def _midnight(text: str, day_first: bool) -> int:
    """0 if there is no such date. With dots, the day always comes first."""
    parts = re.split("[-/.]", text)
    if len(parts[0]) == 4:
        year, month, day = map(int, parts)
    else:
        first, second, year = map(int, parts)
        day, month = (first, second) if day_first or "." in text else (second, first)
        year += 2000 if len(parts[2]) == 2 else 0
    try:
        return (date(year, month, day) - _EPOCH).days * DAY_MS if year in _YEARS else 0
    except ValueError:
        return 0


def _gaps(orders: list[OrderTimes], shifts: list[Shift]) -> list[int]:
    times = [time for order in orders for time in order if time is not None]
    times += [time for shift in shifts for time in (shift.on_ms, shift.off_ms) if time is not None]
    return [time - times[0] for time in times]


class _Calendar:
    """Puts the written times on days, under one way of reading the dates."""

    def __init__(self, written: dict[Cell, _Written], days: dict[str, int]) -> None:
        self._written, self.days = written, days
        # The clock keeps the first zone that is written. Times in another are converted to it.
        self._zone_ms = next((w.zone_ms for w in written.values() if w.zone_ms is not None), 0)
        placed = [self._on(c, 0) for c, w in written.items() if w.date and c.column == "placed_at"]
        self._first_day = midnight_before(min(placed or days.values(), default=START_MS))

    def place(self, orders: list[Row], drivers: list[Row]) -> tuple[list[OrderTimes], list[Shift]]:
        return list(map(self._order, orders)), list(map(self._shift, drivers))

    def _order(self, row: Row) -> OrderTimes:
        placed = self._on(row["placed_at"], self._first_day)
        # Food can be ready, and an order overdue, a little before it is placed.
        ready, due = (
            self._after(row[column], placed, DAY_MS // 2) if column in row else None
            for column in ("ready_at", "due_at")
        )
        return OrderTimes(placed, ready, due)

    def _shift(self, row: Row) -> Shift:
        on = self._on(row["on_at"], self._first_day) if "on_at" in row else None
        off = self._after(row["off_at"], on or self._first_day, 1) if "off_at" in row else None
        return Shift(on, off)

    def _on(self, cell: Cell, usual_day: int) -> int:
        time_ms, day, zone_ms = self._written[cell]
        conversion = 0 if zone_ms is None else self._zone_ms - zone_ms
        return (self.days[day] if day else usual_day) + time_ms + conversion

    def _after(self, cell: Cell, start: int, early_ms: int) -> int:
        """With no date, a time that is `early_ms` or more before the start is on the next day."""
        time = self._on(cell, midnight_before(start))
        return time + DAY_MS if not self._written[cell].date and start - time >= early_ms else time
