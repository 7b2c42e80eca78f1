"""When an undated row leaves the first day.

Only for a reason: to put an order inside a shift, or a shift over orders that nobody else covers.
The small hours of a night move together, so that a straggler stays with the rest.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass

from extras.dispatch.day.times import DAY_MS, HOUR_MS, Span, meets, merged

BREAK_MS = 3 * HOUR_MS  # A shorter pause does not end a night.


@dataclass
class Slot:
    """A shift, or the moment of an order, as written."""

    start: int
    end: int
    is_dated: bool
    move: int = 0
    is_open_evening: bool = False  # It has no off_at, so it may well go on past its end here.

    def span(self, move: int | None = None) -> Span:
        by = self.move if move is None else move
        return self.start + by, self.end + by


def move_undated(orders: list[Slot], shifts: list[Slot], first_day: int) -> None:
    if all(slot.is_dated for slot in orders + shifts):
        return
    night_ends = _end_of_night(orders, shifts, first_day + DAY_MS)
    for slot in orders + shifts:
        if not (slot.is_dated or slot.move) and slot.start + DAY_MS <= night_ends:
            slot.move = DAY_MS
    # With no date to hold on to, a calendar day would be torn apart by its own night shift.
    if any(slot.is_dated for slot in orders + shifts):
        _move_shifts_over_orders(orders, shifts)
        _move_orders_into_shifts(orders, shifts)


def _end_of_night(orders: list[Slot], shifts: list[Slot], midnight: int) -> float:
    """When work first pauses after midnight, if the shifts or the dates show a night. Else 0."""
    ends: float = midnight
    for start, end in sorted(_on_either_day(orders + shifts)):
        if start - ends >= BREAK_MS:
            break
        ends = max(ends, end)
    duties = _on_either_day(shifts)
    dated = [slot.span()[0] for slot in orders + shifts if slot.is_dated]
    evening = [start for start, end in duties if start < midnight <= end]
    runs_through = evening and any(start <= midnight < end for start, end in duties)
    is_night = (
        runs_through
        or any(midnight <= start <= ends for start in dated)
        or _would_strand_orders(orders, shifts, midnight)
    )
    # Work that never pauses, or is dated in the first day's own small hours, is a calendar day.
    return ends if is_night and ends < min(evening + dated) + DAY_MS else 0


def _would_strand_orders(orders: list[Slot], shifts: list[Slot], midnight: int) -> bool:
    """Whether orders just after midnight have nobody, unless an open evening's shift goes on."""
    if not any(shift.is_open_evening and shift.span()[1] == midnight for shift in shifts):
        return False
    duties = list(merged(shift.span() for shift in shifts))
    undated = (order.start for order in orders if not order.is_dated)
    return any(t + DAY_MS < midnight + BREAK_MS and not _is_within(t, duties) for t in undated)


def _on_either_day(slots: list[Slot]) -> set[Span]:
    next_day = {slot.span(DAY_MS) for slot in slots if not slot.is_dated}
    return {slot.span() for slot in slots} | next_day


def _move_shifts_over_orders(orders: list[Slot], shifts: list[Slot]) -> None:
    duties = list(merged(shift.span() for shift in shifts))
    placed = sorted(order.span()[0] for order in orders)
    uncovered = [time for time in placed if not _is_within(time, duties)]
    for shift in shifts:
        if not (shift.is_dated or _holds(shift.span(), placed)):
            moves = (by for by in (DAY_MS, -DAY_MS) if _holds(shift.span(by), uncovered))
            shift.move = next(moves, shift.move)


def _move_orders_into_shifts(orders: list[Slot], shifts: list[Slot]) -> None:
    duties = list(merged(shift.span() for shift in shifts))
    known = list(merged(shift.span() for shift in shifts if shift.is_dated or shift.move))
    for order in orders:
        if not (order.is_dated or _is_within(order.span()[0], duties)):
            moves = (by for by in (DAY_MS, -DAY_MS) if _is_within(order.start + by, known))
            order.move = next(moves, order.move)


def _is_within(time: float, duties: list[Span]) -> bool:
    return meets([(time, time + 1)], duties)


def _holds(span: Span, times: list[float]) -> bool:
    return bisect_left(times, span[0]) < bisect_left(times, span[1])
