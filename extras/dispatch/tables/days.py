"""Put the tables' written times on the calendar.

A row's later times follow its first. With no date, that is on the first day, unless `moves` has a
reason for another.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Optional

from extras.dispatch.day.scenario import OrderTimes, Shift
from extras.dispatch.day.times import DAY_MS, HOUR_MS, START_MS, midnight_before
from extras.dispatch.tables.moves import Slot, move_undated
from extras.dispatch.tables.sheet import Cell, Row
from extras.dispatch.tables.stamps import Written, midnight_of, parse_date, parse_time

_SMALL_HOURS_MS, _EVENING_MS = 6 * HOUR_MS, 16 * HOUR_MS
_MONTH_MS = 28 * DAY_MS

_Span = tuple[int, int]
Stamps = tuple[Optional[Written], ...]  # A row's placed, ready and due; or its on and off.


def time_columns(row: Row) -> tuple[str, ...]:
    return ("placed_at", "ready_at", "due_at") if "placed_at" in row else ("on_at", "off_at")


def has_date(row: Stamps) -> bool:
    return any(each and each.date for each in row)


class Timetable:
    def __init__(self) -> None:
        self._dates: dict[str, Cell] = {}  # Where each was first written.
        self.assumed: list[str] = []  # Once the rows are placed: how doubtful dates were read.

    def read(self, row: Row) -> Stamps:
        columns = time_columns(row)
        stamps = [row[column].read(parse_time) if column in row else None for column in columns]
        dates = {s.date: row[column] for column, s in zip(columns, stamps) if s and s.date}
        first = next(filter(None, stamps), None)
        if first and not first.date and "date" in row:  # The row's other times follow its first.
            date = row["date"].read(parse_date)
            stamps[stamps.index(first)], dates[date] = first._replace(date=date), row["date"]
        for date, cell in dates.items():
            self._dates.setdefault(date, cell)
        return tuple(stamps)

    def has_dates(self) -> bool:
        return bool(self._dates)

    def place(
        self, orders: list[Stamps], drivers: list[Stamps]
    ) -> tuple[list[OrderTimes], list[Shift]]:
        ways = ways_to_read(self._dates)
        reading = _Calendar(orders, drivers, ways[0]).place()
        if ways[0] == ways[-1]:
            return reading
        other = _Calendar(orders, drivers, ways[-1]).place()
        if len({a - b for a, b in zip(_all_times(*reading), _all_times(*other))}) < 2:
            return reading
        date = next(text for text in self._dates if ways[0][text] != ways[-1][text])
        day_first, month_first = (max(way.values()) - min(way.values()) < _MONTH_MS for way in ways)
        if day_first == month_first:
            cause = "day and month could be swapped, and that changes the gaps between times"
            raise self._dates[date].error(f"{cause}; write dates as 2026-03-31")
        first = "day" if day_first else "month"
        self.assumed = [f"the {first} comes first in {date}, which keeps the dates within a month"]
        return reading if day_first else other


def _all_times(orders: list[OrderTimes], shifts: list[Shift]) -> Iterator[int]:
    return (time for row in (*orders, *(shift[:2] for shift in shifts)) for time in row if time)


def _first(row: Stamps) -> Written:
    return next(filter(None, row))


def _limits(row: Stamps) -> _Span:
    """How long after a row's first time a later one may be. Food can be ready before its order."""
    return (1 - 12 * HOUR_MS, 21 * HOUR_MS) if len(row) > 2 else (0, DAY_MS)


class _Calendar:
    """Puts the written times on days, under one way of reading the dates."""

    def __init__(self, orders: list[Stamps], drivers: list[Stamps], days: dict[str, int]) -> None:
        self._orders, self._drivers, self._days = orders, drivers, days
        # The clock keeps the first zone that is written. Times in another are converted to it.
        zones = (each.zone_ms for row in orders + drivers for each in row if each)
        self._zone_ms = next((zone for zone in zones if zone is not None), 0)
        dated = [self._written(row[0]) for row in orders if row[0] and row[0].date]
        self._first_day = midnight_before(min(dated or days.values(), default=START_MS))
        self._first_order = min((self._written(_first(row)) for row in orders), default=0)

    def place(self) -> tuple[list[OrderTimes], list[Shift]]:
        orders = [self._order_slot(row) for row in self._orders]
        shifts = [self._shift_slot(row) if any(row) else None for row in self._drivers]
        move_undated(orders, list(filter(None, shifts)), self._first_day)
        return (
            [OrderTimes(*self._times(row, s.move)) for row, s in zip(self._orders, orders)],
            [Shift(*self._times(row, s.move if s else 0)) for row, s in zip(self._drivers, shifts)],
        )

    def _order_slot(self, row: Stamps) -> Slot:
        placed, move = self._written(_first(row)), self._own_move(row)
        return Slot(placed, placed, bool(_first(row).date or move), move)

    def _shift_slot(self, row: Stamps) -> Slot:
        """One with a single time runs to or from midnight, or is the end of a night."""
        is_dated, move = has_date(row), self._own_move(row)
        on, off = (time and time - move for time in self._times(row, move))
        if on is None and off % DAY_MS <= _SMALL_HOURS_MS:
            on = off - DAY_MS // 2
            move = DAY_MS if off <= self._first_order and not is_dated else 0
        elif on is None:
            on = midnight_before(off)
        if off is None:
            is_evening = on % DAY_MS >= _EVENING_MS
            return Slot(on, midnight_before(on) + DAY_MS, is_dated, move, is_evening)
        return Slot(on, off, is_dated, move)

    def _own_move(self, row: Stamps) -> int:
        """A day back, if that is the only way for a dated later time to follow an undated first."""
        if _first(row).date:
            return 0
        later = [self._written(each) for each in row if each and each.date]
        return -DAY_MS if later and min(later) - self._written(_first(row)) < _limits(row)[0] else 0

    def _times(self, row: Stamps, move: int) -> list[Any]:
        return [written and self._time(written, row, move) for written in row]

    def _time(self, written: Written, row: Stamps, move: int) -> int:
        first, (least, most) = _first(row), _limits(row)
        if written.date:
            return self._written(written)
        zone_ms = first.zone_ms if written.zone_ms is None else written.zone_ms
        after = self._clock(written._replace(zone_ms=zone_ms)) - self._clock(first)
        if after < least or (after > most and (written.time_ms < DAY_MS or move > 0)):  # Not 33:00.
            after = least + (after - least) % DAY_MS
        return self._written(first) + move + after

    def _clock(self, written: Written) -> int:
        return written.time_ms + (0 if written.zone_ms is None else self._zone_ms - written.zone_ms)

    def _written(self, written: Written) -> int:
        """On its own date, or else on the first day."""
        if written.date:
            return self._days[written.date] + self._clock(written)
        return self._first_day + self._clock(written) % DAY_MS + midnight_before(written.time_ms)


def ways_to_read(dates: dict[str, Cell]) -> list[dict[str, int]]:
    """Each date's midnight with the day first, then with the month first, if all then exist."""
    ways = [{text: midnight_of(text, day_first) for text in dates} for day_first in (True, False)]
    if not any(all(way.values()) for way in ways):
        one, other = (next(dates[text] for text in dates if not way[text]) for way in ways)
        raise one.error(f"the month comes first, but in {other.text} the day does")
    return [way for way in ways if all(way.values())]
