"""Which day each time in the tables falls on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Optional

from extras.dispatch.day.clock import DAY_MS, HOUR_MS, START_MS, midnight_before
from extras.dispatch.day.scenario import OrderTimes, Shift
from extras.dispatch.tables.sheet import Cell, Row
from extras.dispatch.tables.stamps import Written, parse_date, parse_time, ways_to_read

_SMALL_HOURS_MS = 6 * HOUR_MS
_BREAK_MS = 3 * HOUR_MS  # With no pause so long, the tables go round the clock.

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


class _Calendar:
    """Puts the written times on days, under one way of reading the dates."""

    def __init__(self, orders: list[Stamps], drivers: list[Stamps], days: dict[str, int]) -> None:
        self._orders, self._drivers, self._days = orders, drivers, days
        # The clock keeps the first zone that is written. Times in another are converted to it.
        zones = (each.zone_ms for row in orders + drivers for each in row if each)
        self._zone_ms = next((zone for zone in zones if zone is not None), 0)
        self._first_day = self._day_begins = 0
        dated = [self._start(row[0]) for row in orders if row[0] and row[0].date]
        self._first_day = midnight_before(min(dated or days.values(), default=START_MS))
        placed = sorted(self._start(row[0]) - self._first_day for row in orders if row[0])
        self._first_order = self._first_day + min(placed, default=0)
        if placed and not dated:
            self._day_begins = self._end_of_night(placed)

    def place(self) -> tuple[list[OrderTimes], list[Shift]]:
        return list(map(self._order, self._orders)), list(map(self._shift, self._drivers))

    def _end_of_night(self, placed: list[int]) -> int:
        """If the shifts run past midnight, the middle of the break after them. Otherwise 0."""
        spans = []
        for on, off, _ in map(self._shift, self._drivers):
            end = off - self._first_day if off else DAY_MS
            start = on - self._first_day if on else 0
            if not on and 0 < end % DAY_MS <= min(_SMALL_HOURS_MS, placed[-1] - 1):
                # With no on_at, a night's work begins when the orders do.
                later = [end % DAY_MS, *(time for time in placed if time > end % DAY_MS)]
                start, end = _longest_gap(later)[1], end % DAY_MS + DAY_MS
            spans.append((start, end))
        night = max((end - DAY_MS for _, end in spans), default=0)
        if night <= 0 or _longest_gap([*placed, placed[0] + DAY_MS])[0] < _BREAK_MS:
            return 0
        for start, end in sorted(spans):
            if start > night:
                return (night + start) // 2 if start - night >= _BREAK_MS else 0
            if start == 0 and end > _SMALL_HOURS_MS:  # A calendar day's first shift.
                break
            night = max(night, end)
        return 0

    def _order(self, row: Stamps) -> OrderTimes:
        assert row[0]
        placed = self._start(row[0])
        # Food can be ready, and an order overdue, a little before it is placed.
        return OrderTimes(placed, *(self._after(each, row[0], DAY_MS // 2) for each in row[1:]))

    def _shift(self, row: Stamps) -> Shift:
        on, off = row
        if on or not off:
            return Shift(self._start(on), self._after(off, on, 1)) if on else Shift()
        end = self._start(off)
        is_night = off.time_ms <= _SMALL_HOURS_MS and end < self._first_order
        return Shift(None, end + DAY_MS if is_night and not off.date else end)

    def _on(self, written: Written, usual_day: int) -> int:
        time_ms, day, zone_ms = written
        conversion = 0 if zone_ms is None else self._zone_ms - zone_ms
        return (self._days[day] if day else usual_day) + time_ms + conversion

    def _start(self, written: Written) -> int:
        time = self._on(written, self._first_day)
        is_night = not written.date and 0 <= time - self._first_day < self._day_begins
        return time + DAY_MS if is_night else time

    def _after(self, written: Written | None, first: Written, early_ms: int) -> int | None:
        """With no date, a time that is `early_ms` or more before the first is on the next day."""
        if not written:
            return None
        start = self._start(first)
        own_day = self._days[first.date] if first.date else self._first_day  # For 24:05 and on.
        time = self._on(written, own_day if written.time_ms > DAY_MS else midnight_before(start))
        return time + DAY_MS if not written.date and start - time >= early_ms else time


def _longest_gap(times: list[int]) -> tuple[int, int]:
    """Its length, and when it ends."""
    return max((later - earlier, later) for earlier, later in zip(times, times[1:]))
