"""Put the rows' times on the calendar, and refuse those that could be on another day.

A row's later times follow its first. Orders with no date share one working day, which turns at
midnight, or else once a night's work is over. A shift with no date repeats on each working day.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from extras.dispatch.day.times import (
    DAY_MS,
    HOUR_MS,
    START_MS,
    Span,
    meets,
    merged,
    midnight_before,
)
from extras.dispatch.tables.cells import BadRow, BadRows
from extras.dispatch.tables.rows import Entry
from extras.dispatch.tables.spellings import Date, Written
from main import FastBoxError

_EARLY_MS = 2 * HOUR_MS  # Food can be ready so long before it is ordered.
_PAUSE_MS = 3 * HOUR_MS  # A shorter one does not end a night.
_DAWN_MS, _NOON_MS, _EVENING_MS = 6 * HOUR_MS, 12 * HOUR_MS, 16 * HOUR_MS
_PM_MS = _NOON_MS + HOUR_MS // 2  # A time that lacks its PM seems at most so much too early.
_BOOKED_MS = 6 * HOUR_MS  # An order that is ready so much later may be for another day.
_LONG_SHIFT_MS = 16 * HOUR_MS
_WEEK_MS, _MONTH_MS, _NEARLY_A_YEAR_MS = 7 * DAY_MS, 28 * DAY_MS, 300 * DAY_MS
_YEAR_FIRST = Date._fields.index("year")
_MAX_SHIFTS = 1_000_000
_NEEDS_A_DATE = "it has no date, but other times are on several days; give it one"

_T = TypeVar("_T")


class Timed(NamedTuple):
    entry: Entry
    times: list[Any]  # In ms, or None for an empty cell. With no date, from some midnight.
    is_dated: bool

    def moved(self, by: int) -> Timed:
        return self._replace(times=[None if time is None else time + by for time in self.times])

    def error(self, index: int, cause: str, kind: str = "") -> BadRow:
        index = index if self.entry.times[index] else 1  # A lone off_at is its row's first time.
        return self.entry.row.error(self.entry.columns[index], cause, kind)

    def span(self) -> tuple[int, int]:
        """The time that the row surely covers. A lone evening or early time is part of a night."""
        start, end = self.times[0], self.times[0 if self.entry.is_order else 1]
        if start is None:
            return midnight_before(end) - _DAWN_MS if end % DAY_MS <= _DAWN_MS else end - 1, end
        if end is None:
            past_midnight = midnight_before(start) + DAY_MS + 1
            return start, past_midnight if start % DAY_MS >= _EVENING_MS else start
        return start, end


class Timetable:
    """Puts the orders and shifts on the calendar. It keeps the good rows, and repeats shifts."""

    def __init__(self, orders: list[Entry], shifts: list[Entry], bad: BadRows) -> None:
        self._bad, self._zone_ms = bad, _clock_zone(orders + shifts)
        self._first_part, self.assumed = _order_of_date_parts(orders + shifts)
        self.orders = self._good(self._time_order, orders)
        self.shifts = self._good(self._time_shift, [each for each in shifts if any(each.times)])
        self.is_dated = any(each.is_dated for each in self.orders + self.shifts)
        self._drop_other_years()
        _refuse_doubtful_placing(self.orders)
        if not all(each.is_dated for each in self.orders + self.shifts):
            self._turn = _end_of_night(self.orders, self.shifts)
            self._date_orders()
            self._repeat_shifts()
        self.shifts += [Timed(each, [None, None], False) for each in shifts if not any(each.times)]
        self._drop_orders_that_miss_their_shift()

    def _good(self, check: Callable[[_T], Timed], rows: list[_T]) -> list[Timed]:
        good = []
        for row in rows:
            try:
                good.append(check(row))
            except BadRow as error:
                self._bad.add(error)
        return good

    def _moment(self, written: Written) -> int:
        zone_ms = 0 if written.zone_ms is None else self._zone_ms - written.zone_ms
        return (written.date[self._first_part] if written.date else 0) + written.time_ms + zone_ms

    def _as_written(self, entry: Entry) -> Timed:
        """Put a row's times in ms. An undated later time falls within 24 hours of the first."""
        first = entry.first_time
        own = [
            t and (t._replace(zone_ms=first.zone_ms) if t.zone_ms is None else t)
            for t in entry.times
        ]
        dated = [self._moment(each) for each in own if each and each.date]
        start = self._moment(first)
        if not first.date and dated:
            latest = min(dated) + _EARLY_MS * entry.is_order
            start = latest - (latest - start) % DAY_MS
        elif not first.date:  # Another zone does not take it off its day.
            start = start % DAY_MS + midnight_before(first.time_ms)

        def place(written: Written) -> int:
            if written.date:
                return self._moment(written)
            after = self._moment(written) - self._moment(first._replace(date=None))
            return start + (after if _is_past_24(written, first) else after % DAY_MS)

        return Timed(entry, [each and place(each) for each in own], bool(dated))

    def _time_order(self, entry: Entry) -> Timed:
        order, first = self._as_written(entry), entry.first_time
        for index, written in enumerate(entry.times[1:], start=1):
            if not written or (not written.date and _is_past_24(written, first)):
                continue
            early = order.times[0] - order.times[index] + (0 if written.date else DAY_MS)
            if written.date:
                if abs(early) > _NEARLY_A_YEAR_MS:
                    raise order.error(
                        index,
                        "it is about a year or more from placed_at; correct the mistyped year",
                    )
                if early > _EARLY_MS and (index == 2 or (written.may_lack_pm and early <= _PM_MS)):
                    cause = "it is hours before the order was placed; is a PM missing?"
                    raise order.error(
                        index, f"{cause} Add it or, if the time is right, write placed_at's"
                    )
            elif early <= _EARLY_MS:
                order.times[index] -= DAY_MS
            elif written.time_ms == 0 and early < DAY_MS - _EARLY_MS:
                cause = "it may stand for no time; empty the cell, or write 24:00 for midnight"
                raise order.error(index, cause)
            elif early <= _PM_MS and written.time_ms < first.time_ms:
                cause = "it is hours before the order was placed"
                raise order.error(index, f"{cause}; {_later_advice(written)}", cause)
        return order

    def _time_shift(self, entry: Entry) -> Timed:
        shift, (on, off) = self._as_written(entry), entry.times
        if not (on and off):
            return shift
        length = shift.times[1] - shift.times[0]
        if length < 0:
            raise shift.error(1, "the shift ends before it begins; correct its date")
        if length > _NEARLY_A_YEAR_MS:
            raise shift.error(1, "is the year mistyped? For a shift with no end, empty the cell")
        if length == 0:
            advice = (
                f"write {_clock_text(on.time_ms + DAY_MS)} for a whole day, or OFF in both cells"
            )
            raise shift.error(1, f"the shift has no length; {advice}", "the shift has no length")
        longest = _NOON_MS if off.may_lack_pm and on.time_ms < 13 * HOUR_MS else _LONG_SHIFT_MS
        if not off.date and 0 < off.time_ms < on.time_ms and length > longest:
            cause = f"the shift would last {length / HOUR_MS:.3g} hours; {_later_advice(off)}"
            raise shift.error(1, cause, "the shift is too long")
        return shift

    def _drop_other_years(self) -> None:
        """Drop, as bad rows, those dated about a year from where most of the orders are."""
        groups: list[list[Timed]] = []
        for row in sorted((r for r in self.orders + self.shifts if r.is_dated), key=Timed.span):
            if not groups or row.span()[0] - groups[-1][-1].span()[0] > _NEARLY_A_YEAR_MS:
                groups.append([])
            groups[-1].append(row)
        if len(groups) < 2:
            return
        meant = max(reversed(groups), key=lambda g: (sum(r.entry.is_order for r in g), len(g)))

        def check(row: Timed) -> Timed:
            if row.is_dated and not meant[0].span() <= row.span() <= meant[-1].span():
                cause = "it is about a year or more from the other rows; is the year mistyped?"
                raise row.error(
                    0, f"{cause} Correct it or, if it is right, play it in a table of its own"
                )
            return row

        self.orders, self.shifts = self._good(check, self.orders), self._good(check, self.shifts)

    def _working_day(self, moment: int) -> int:
        return midnight_before(moment - self._turn)

    def _on_day(self, row: Timed, day: int) -> Timed:
        return row.moved(day + DAY_MS * (row.span()[0] < self._turn))

    def _days_of(self, rows: list[Timed]) -> set[int]:
        return {self._working_day(row.span()[0]) for row in rows if row.is_dated}

    def _date_orders(self) -> None:
        days = self._days_of(self.orders) or self._days_of(self.shifts)
        after_midnight = set() if self._turn else _after_midnight(self.orders)

        def date(order: Timed) -> Timed:
            if order.is_dated:
                return order
            if len(days) > 1:
                raise order.error(0, _NEEDS_A_DATE)
            if order.entry.row.number in after_midnight:
                later = _clock_text(order.times[0] + DAY_MS)
                advice = f"write {later} for the next day, or else move the row to the top"
                raise order.error(
                    0, f"it follows an order from late at night; {advice}", "after midnight"
                )
            return self._on_day(order, min(days, default=midnight_before(START_MS)))

        self.orders = self._good(date, self.orders)

    def _repeat_shifts(self) -> None:
        def check(shift: Timed) -> Timed:
            if not shift.is_dated and has_several_days:
                raise shift.error(0, _NEEDS_A_DATE)
            return shift

        has_several_days = len(self._days_of(self.shifts)) > 1
        shifts = self._good(check, self.shifts)
        placed = [order.times[0] for order in self.orders] or [START_MS]
        ends = [order.times[0] for order in self.orders if order.is_dated]
        bookings = (order.times[:2] for order in self.orders if order.times[1])
        ends += [ready for booked, ready in bookings if ready - booked > _BOOKED_MS]
        first = self._working_day(min(placed))
        days = range(first, max([first, *map(self._working_day, ends)]) + 1, DAY_MS)
        if len(days) * len(shifts) > _MAX_SHIFTS:
            raise FastBoxError(
                f"over {len(days):,} days, the shifts pass the limit of {_MAX_SHIFTS:,}"
            )
        # In a column of dates, the first one's small hours may be the end of its own night.
        is_doubtful = days[1:] and any(order.entry.row.has("date") for order in self.orders)
        is_doubtful = is_doubtful and all(s.span()[0] % DAY_MS >= self._turn for s in shifts)
        since = midnight_before(min(placed)) if is_doubtful else 0
        self.shifts = [each for shift in shifts for each in self._each_day(shift, days, since)]

    def _each_day(self, shift: Timed, days: range, since: int) -> Iterator[Timed]:
        if shift.is_dated:
            yield shift
            return
        for day in days:
            today = self._on_day(shift, day)
            on, off = today.times
            if on is None and day != days[0]:
                today.times[0] = max(day + self._turn, off - DAY_MS)
            if on is None or on >= since:
                yield today
                if off is None:
                    return

    def _drop_orders_that_miss_their_shift(self) -> None:
        spans = [(on or -math.inf, off or math.inf) for on, off in (s.times for s in self.shifts)]
        duties = list(merged(spans))
        attended = list(merged((on, off + _PAUSE_MS) for on, off in spans))  # With stragglers.
        timed = [shift.span() for shift in self.shifts if any(shift.times)]
        nights = list(
            merged((a, b + _PAUSE_MS) for a, b in timed if b > midnight_before(a) + DAY_MS)
        )

        def check(order: Timed) -> Timed:
            placed = order.times[0]
            _check_evening(order, duties)
            wanted, next_day = max(placed, order.times[1] or 0), placed + DAY_MS
            if meets([(placed, placed + 1), (wanted, wanted + 1)], attended):
                return order
            if placed % DAY_MS < _DAWN_MS and meets([(next_day, next_day + 1)], nights):
                later = _clock_text(placed % DAY_MS + DAY_MS)
                raise order.error(
                    0,
                    "nobody works then, but someone does a day later. If it follows that evening, "
                    f"give it its own date or write {later}; if not, add the shift of the night "
                    "before, or write the time that work begins",
                    "after midnight",
                )
            following = bisect_left(duties, (wanted,))
            if following < len(duties) and duties[following][0] - wanted > _WEEK_MS:
                advice = "correct its date or, if it was booked ahead, give it a ready_at"
                raise order.error(0, f"it would wait over a week for a shift; {advice}")
            return order

        self.orders = self._good(check, self.orders)
        first_placed = min((order.times[0] for order in self.orders), default=-math.inf)
        if duties and first_placed >= duties[-1][1] and not self._bad.counts:
            cause = "every order is placed after the last shift has ended; are the dates right?"
            raise FastBoxError(f"{self.shifts[0].entry.row.table.path}: {cause}")


def _check_evening(order: Timed, duties: list[Span]) -> None:
    """Refuse a time such as 7:00 if nobody works for hours, but somebody does at 19:00."""
    for index, (written, time) in enumerate(zip(order.entry.times, order.times)):
        if not (written and written.may_be_evening):
            continue
        if index and time - order.times[0] <= _PAUSE_MS:
            continue  # It plainly goes with placed_at, which has passed.
        is_served = meets([(min(order.times[0], time), time + _PAUSE_MS + 1)], duties)
        if not is_served and meets([(time + _NOON_MS, time + _NOON_MS + 1)], duties):
            morning, evening = (_clock_text(written.time_ms + ms) for ms in (0, _NOON_MS))
            cause = f"nobody works then; is a PM missing? Write {evening} or {morning} AM"
            raise order.error(index, cause, "a PM may be missing")


def _refuse_doubtful_placing(orders: list[Timed]) -> None:
    """Refuse undated placed_at times, if their rows' later times are on several days."""
    rows = [each for each in orders if each.is_dated and not each.entry.first_time.date]
    if rows and max(row.times[0] for row in rows) - min(row.times[0] for row in rows) >= DAY_MS:
        raise rows[0].error(0, _NEEDS_A_DATE)


def _is_past_24(written: Written, first: Written) -> bool:
    return written.time_ms >= max(DAY_MS, first.time_ms)


def _clock_text(time_ms: int) -> str:
    return f"{time_ms // HOUR_MS:02}:{time_ms // 60_000 % 60:02}"


def _later_advice(written: Written) -> str:
    next_day = f"{_clock_text(written.time_ms + DAY_MS)} for the next day"
    if written.time_ms >= _NOON_MS:
        return f"write {next_day}"
    return f"is a PM missing? Write {_clock_text(written.time_ms + _NOON_MS)}, or {next_day}"


def _end_of_night(orders: list[Timed], shifts: list[Timed]) -> int:
    """The time of day at which the working day turns. 0 unless a shift passes midnight."""

    def round_the_clock(rows: list[Timed]) -> set[tuple[int, int]]:
        return {(a % DAY_MS, b - midnight_before(a)) for a, b in (row.span() for row in rows)}

    hours = round_the_clock(shifts)
    if any(start < _PAUSE_MS for start, _ in hours):  # So no open evening is needed after midnight.
        hours = round_the_clock([shift for shift in shifts if shift.times[1] is not None])
    ends = past_midnight = max((end for _, end in hours), default=0) - DAY_MS
    if past_midnight < 0 or (past_midnight == 0 and min(hours)[0] > 0):
        return 0
    for start, end in sorted(hours | round_the_clock(orders)):
        if start - ends >= _PAUSE_MS:
            return ends + 1
        ends = max(ends, end)
    # It never pauses, so the first shift turns the day. With no date at all, midnight might too.
    has_dates = any(row.is_dated for row in orders + shifts)
    return min(past_midnight, min(hours)[0]) if has_dates else 0


def _after_midnight(orders: list[Timed]) -> set[int]:
    """The rows that follow midnight, if undated orders run in order right through it."""
    rows = [(order.times[0], order.entry.row.number) for order in orders if not order.is_dated]
    turns = [index for index in range(1, len(rows)) if rows[index][0] < rows[index - 1][0]]
    if len(turns) != 1 or rows[-1][0] >= rows[0][0]:
        return set()
    pause = rows[turns[0]][0] + DAY_MS - rows[turns[0] - 1][0]
    return {number for _, number in rows[turns[0] :] if pause < _PAUSE_MS}


def _clock_zone(entries: list[Entry]) -> int:
    """The zone to show times in: the first one written. Refuses a time whose zone is unclear."""
    zones = [time.zone_ms for entry in entries for time in entry.times if time]
    written = list(dict.fromkeys(zone for zone in zones if zone is not None))
    for entry in entries if 0 in written or written[1:] else []:
        given = [(column, time) for column, time in zip(entry.columns, entry.times) if time]
        # A later time is in its row's zone, but an order's may have been typed beside a UTC stamp.
        for column, time in given if entry.is_order and 0 in written else given[:1]:
            if time.zone_ms is None:
                others = "in UTC" if written == [0] else "in several zones"
                whose = "orders" if entry.is_order else "shifts"
                advice = f"give the {whose} a zone, as in 09:00:00-05:00, or 09:00Z for UTC"
                raise entry.row.error(
                    column, f"it has no zone, but other times are {others}; {advice}"
                )
    return written[0] if written else 0


def _order_of_date_parts(entries: list[Entry]) -> tuple[int, str]:
    """Which of a Date's readings to take, and words for the summary if it was in doubt."""
    dates: dict[Date, tuple[Entry, str]] = {}
    for entry in entries:
        for column, time in zip(entry.columns, entry.times):
            if time and time.date:
                dates.setdefault(time.date, (entry, column))

    def refusal(date: Date, cause: str) -> BadRow:
        entry, column = dates[date]
        column = "date" if entry.row.has("date") else column
        return entry.row.error(column, f"{cause}; write dates as 2026-03-31")

    ways = {part: days for part, days in enumerate(zip(*dates)) if all(days)}
    if dates and not ways:
        odd = next(date for date in dates if not date.day)
        first = "month" if odd.month else "year"
        raise refusal(odd, f"the {first} comes first here, but not in all")
    spreads = {part: max(days) - min(days) for part, days in ways.items()}
    if _YEAR_FIRST in ways:  # Days that are taken for years, or years for days, lie years apart.
        ways = {part: ways[part] for part in ways if spreads[part] < _NEARLY_A_YEAR_MS} or ways
    # Readings that give the same gaps between the dates give the same day.
    parts = {tuple(day - ways[part][0] for day in ways[part]): part for part in reversed(ways)}
    if len(parts) < 2:
        return min(ways, default=0), ""
    close = [part for part in parts.values() if spreads[part] < _MONTH_MS]
    if len(close) != 1:
        doubtful = next(date for date in dates if len({date[part] for part in ways}) > 1)
        raise refusal(doubtful, "its parts could be swapped, which changes the gaps between times")
    return close[0], f"the {Date._fields[close[0]]} comes first, which keeps the dates in a month"
