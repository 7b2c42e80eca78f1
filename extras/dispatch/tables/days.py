"""Which day each time in the tables falls on.

A time with no date stays on the day of what it belongs with, unless the day before or after brings
it nearer. A row's later times belong with its first, and that belongs with the day's work.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Optional

from extras.dispatch.day.clock import DAY_MS, HOUR_MS, START_MS, midnight_before
from extras.dispatch.day.scenario import OrderTimes, Shift
from extras.dispatch.tables.sheet import Cell, Row
from extras.dispatch.tables.stamps import Written, parse_date, parse_time, ways_to_read

_NEAR_MS = 6 * HOUR_MS  # A row changes its day only to come so near to dated work.
_BREAK_MS = 3 * HOUR_MS  # A shorter pause does not end a stretch of work.

_Span = tuple[int, int]
Stamps = tuple[Optional[Written], ...]  # A row's placed, ready and due; or its on and off.


class Timetable:
    def __init__(self) -> None:
        self._dates: dict[str, Cell] = {}  # Where each was first written.

    def read(self, row: Row) -> Stamps:
        columns = ("placed_at", "ready_at", "due_at") if "placed_at" in row else ("on_at", "off_at")
        stamps = [row[column].read(parse_time) if column in row else None for column in columns]
        dates = {s.date: row[column] for column, s in zip(columns, stamps) if s and s.date}
        first = next(filter(None, stamps), None)
        if first and not first.date and "date" in row:  # The row's other times follow its first.
            date = row["date"].read(parse_date)
            stamps[stamps.index(first)], dates[date] = first._replace(date=date), row["date"]
        for date, cell in dates.items():
            self._dates.setdefault(date, cell)
        return tuple(stamps)

    def place(
        self, orders: list[Stamps], drivers: list[Stamps]
    ) -> tuple[list[OrderTimes], list[Shift]]:
        ways = ways_to_read(self._dates)
        reading = _Calendar(orders, drivers, ways[0]).place()
        if ways[0] != ways[-1]:
            other = _Calendar(orders, drivers, ways[-1]).place()
            if len({a - b for a, b in zip(_all_times(*reading), _all_times(*other))}) > 1:
                date = next(text for text in self._dates if ways[0][text] != ways[-1][text])
                cause = "day and month could be swapped, and that changes the gaps between times"
                raise self._dates[date].error(f"{cause}; write dates as 2026-03-31")
        return reading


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
        self._work = self._find_work()

    def place(self) -> tuple[list[OrderTimes], list[Shift]]:
        orders = [OrderTimes(*self._times(row, self._move(row))) for row in self._orders]
        return orders, [Shift(*self._times(row, self._move(row))) for row in self._drivers]

    def _move(self, row: Stamps) -> int:
        """By no days, unless one either way brings an undated row nearer to the day's work."""
        if not any(row) or _first(row).date:
            return 0
        later = [self._written(each) for each in row if each and each.date]
        if later and min(later) - self._written(_first(row)) < _limits(row)[0]:
            return -DAY_MS
        if not self._work:
            return 0
        (start, end), (begins, ends) = self._span(row), self._work
        away = {by: max(begins - end - by, start + by - ends, 0) for by in (0, DAY_MS, -DAY_MS)}
        move = min(away, key=away.__getitem__)
        return move if away[move] <= (_NEAR_MS if self._days else 0) else 0

    def _find_work(self) -> _Span | None:
        """The stretch of work that holds the dated rows, or with none, runs through midnight."""
        rows = [row for row in self._orders + self._drivers if any(row)]
        dated = {self._span(row) for row in rows if _first(row).date}
        spans = {self._span(row) for row in rows if not _first(row).date}
        if not (self._days or any(map(any, self._drivers))):  # Everyone works round the clock.
            return None
        known = dated or {(self._first_day + DAY_MS - 1, self._first_day + DAY_MS)}
        first, last = min(start for start, _ in known), max(end for _, end in known)
        spans = {(a + by, b + by) for a, b in spans for by in (-DAY_MS, 0, DAY_MS)}
        begins = ends = -DAY_MS
        for start, end in sorted(spans | ({(first, last)} if dated else set())):
            if start - ends >= _BREAK_MS:
                if start > first:
                    break
                begins = start
            ends = max(ends, end)
        if last <= ends < begins + DAY_MS:
            return begins, ends
        # It never pauses. Several days hold every time, so let one just ahead of them stay there.
        return (first - _BREAK_MS * (last - first > DAY_MS), last) if dated else None

    def _span(self, row: Stamps) -> _Span:
        """As written. A shift with one end runs to or from midnight, or is the end of a night."""
        start, end = self._times(row, 0)[:2]
        if len(row) > 2:  # An order.
            return start, start
        if start is None:
            is_night = end % DAY_MS <= _NEAR_MS
            return end - DAY_MS // 2 if is_night else midnight_before(end), end
        return start, midnight_before(start) + DAY_MS if end is None else end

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
