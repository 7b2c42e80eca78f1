"""What the dispatcher knows of each order, and for how long it remembers one."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.protocol import TICKS_PER_SECOND, NewOrder, Reassignment, Report

_ENDS = {"delivered", "cancelled"}

# Where each status may go. A step can be skipped, as a fix or a report can be lost.
TRANSITIONS = {
    "placed": {"dispatched", *_ENDS},
    "dispatched": {"driver-arrived-pickup", "picked-up", "placed", "failed", *_ENDS},
    "driver-arrived-pickup": {"picked-up", "placed", "failed", *_ENDS},
    "picked-up": {"driver-nearby", "placed", "failed", *_ENDS},
    "driver-nearby": {"placed", "failed", *_ENDS},
    "failed": {"dispatched", *_ENDS},
    "delivered": set(),
    "cancelled": set(),
}

_WHOLE_TICKS = 10 * 60 * TICKS_PER_SECOND  # After its end, so that late reports are known as such.
_SAME_DOOR_METRES = 200  # An order that is sent again may have its pin rounded or moved.
_IN_USE_TICKS = 6 * 3600 * TICKS_PER_SECOND


class Attempt(NamedTuple):
    driver: str
    retry_count: int
    began: int

    def is_subject_of(self, report: Report) -> bool:
        """Whether the report is about this attempt. One driver may make several at an order."""
        if report.retry_count is not None:
            return (report.driver, report.retry_count) == (self.driver, self.retry_count)
        return report.driver == self.driver and report.timetoken >= self.began


@dataclass
class Order:
    id: str
    pickup: Position
    dropoff: Position
    age: tuple[int, int]  # Its timetoken, then its place among the orders heard.
    details: str
    ready_at: int  # 0, unless it is a booking.
    offered_at: int = 0  # From when drivers may be given it.
    status: str = "placed"
    retry_count: int = 0
    attempt: Attempt | None = None  # The one under way.
    changed_hands: int = 0  # When, at the latest. A late event must not turn this back.
    taken_away: tuple[Attempt, ...] = ()  # Ended by us, so their drivers may yet deliver.
    failed_by: tuple[str, ...] = ()
    declined_by: frozenset[str] = frozenset()
    believed: list[Report | Reassignment] = field(default_factory=list)
    given_up: tuple[Attempt, ...] = ()  # Failed or declined, with nobody else's pickup since.
    is_told: bool = False  # Its holder is known to have been sent the `assign`.
    is_told_again: bool = False  # Its holder rejoined, and was sent the `assign` once more.
    least_metres: float = 0  # The nearest that its holder has been to the next stop.
    is_at_pickup: bool = False  # By its holder's last fix, and without the parcel.
    has_reached_pickup: bool = False  # By any fix of this attempt.
    status_since: int = 0
    is_correction: bool = False  # It closely follows an ended order with the same ID.
    early_correction: NewOrder | None = None  # Heard before the end that it follows.
    waits_since: int = 0  # When its holder began to wait at the pickup.
    has_waited_long: bool = False  # And the desk has been told.

    @property
    def is_open(self) -> bool:
        return self.status not in _ENDS

    @property
    def is_picked_up(self) -> bool:
        return self.status in ("picked-up", "driver-nearby")

    @property
    def next_stop(self) -> Position:
        return self.dropoff if self.is_picked_up else self.pickup

    def was_taken_from(self, report: Report) -> bool:
        return any(attempt.is_subject_of(report) for attempt in self.taken_away + self.given_up)

    def why_not_believed(self, report: Report) -> str:
        if not self.is_open:
            return "the order has already ended"
        if self.attempt and self.attempt.driver == report.driver:
            return "it is about another attempt"
        return "the driver does not hold that order"

    def already_knows(self, report: Report) -> bool:
        """Whether the report is a repeat, or is a pickup that its own delivery overtook."""
        implied = {report.status, "delivered"} if report.status == "picked-up" else {report.status}
        reports = (old for old in self.believed if isinstance(old, Report))
        return any(old.driver == report.driver and old.status in implied for old in reports)


class Use(NamedTuple):
    """One use of an ID: all that is needed to tell a repeat of that order from a new one."""

    ended: int
    pickup: Position
    dropoff: Position
    details: str  # A digest.
    is_cancelled: bool

    def what_differs(self, new: NewOrder) -> str:
        """How the new order differs from this one: "points", "details", or "" if it is a repeat."""
        if (self.pickup, self.dropoff) != (new.pickup, new.dropoff):
            return "points"
        return "details" if self.details != _digest(new.details) else ""


class Orders:
    """The orders by ID. An ended one is kept whole at first, then in outline, then not at all."""

    def __init__(self) -> None:
        self.whole: dict[str, Order] = {}
        self.cancelled_early: dict[str, int] = {}  # Dated when. Their orders may be yet to come.
        self.reuses_ids = False
        self.over: dict[str, Use] = {}  # The latest use of each ID that is no longer whole.
        self.former: dict[str, list[Use]] = {}  # Any uses before the latest.
        self.ended_counts: Counter[str] = Counter()  # The statuses of those no longer whole.
        self.count = 0

    def add(self, new: NewOrder) -> Order:
        is_correction = self.had_ended_before(new.order, new.timetoken)
        if uses := self.ended_uses(new.order, new.timetoken):
            self.former[new.order] = uses
        if old := self.whole.pop(new.order, None):
            self.ended_counts[old.status] += 1
        self.over.pop(new.order, None)
        self.count += 1
        age = new.timetoken, self.count
        order = Order(new.order, new.pickup, new.dropoff, age, new.details, new.ready_at)
        order.is_correction, self.whole[new.order] = is_correction, order
        return order

    def is_in_use(self, name: str, timetoken: int) -> bool:
        return self._in_use(name, timetoken) is not None

    def what_differs(self, new: NewOrder) -> str:
        """How it differs from the order that now has its ID. See `Use.what_differs`."""
        found = self._in_use(new.order, new.timetoken)
        return found.what_differs(new) if found else "points"

    def ended_uses(self, name: str, timetoken: int) -> list[Use]:
        """The orders with this ID that ended in the 6 hours before, the oldest first."""
        latest = self._ended_use(name, timetoken)
        uses = [use for use in self.former.get(name, ()) if timetoken - use.ended < _IN_USE_TICKS]
        return [*uses, latest] if latest else uses

    def resent_uses(self, new: NewOrder) -> list[Use]:
        """The ended orders of which this may be a resend, as they had its ID and its door.

        A cancelled one counts only once a delivery has followed. Until then it may be corrected.
        """
        uses = self.ended_uses(new.order, new.timetoken)
        latest = self._ended_use(new.order, new.timetoken)
        is_delivered = latest and not latest.is_cancelled
        near = (use for use in uses if haversine(use.dropoff, new.dropoff) <= _SAME_DOOR_METRES)
        return [use for use in near if is_delivered or not use.is_cancelled]

    def had_ended_before(self, name: str, timetoken: int) -> bool:
        found = self._ended_use(name, timetoken)
        return bool(found and found.ended < timetoken)

    def was_cancelled_before(self, name: str, timetoken: int) -> bool:
        found = self._in_use(name, timetoken)
        return bool(found and found.is_cancelled and found.ended < timetoken)

    def _ended_use(self, name: str, timetoken: int) -> Use | None:
        """The ID's latest order, if that has ended and the ID is still in use."""
        order = self.whole.get(name)
        return None if order and order.is_open else self._in_use(name, timetoken)

    def _in_use(self, name: str, timetoken: int) -> Use | None:
        order = self.whole.get(name)
        found = _outline(order) if order else self.over.get(name)
        if not found or (order and order.is_open):
            return found
        return None if self.reuses_ids and timetoken - found.ended >= _IN_USE_TICKS else found

    def meant_by(self, report: Report) -> Order | None:
        """The order that a report is about, or None if it is about an earlier one with that ID."""
        order = self.whole.get(report.order)
        if not (order and self.reuses_ids):
            return order
        before = order.age[0] - report.timetoken
        return None if before >= (1 if order.is_correction else _IN_USE_TICKS) else order

    def status_counts(self) -> Counter[str]:
        return self.ended_counts + Counter(order.status for order in self.whole.values())

    def latest_uses(self) -> dict[str, Use]:
        """The latest use of each ID whose order has ended."""
        ended = (order for order in self.whole.values() if not order.is_open)
        return self.over | {order.id: _outline(order) for order in ended}

    def shrink(self, now: int) -> None:
        """Keep only the outline of each order that ended a while ago. This changes no answer."""
        for order in list(self.whole.values()):
            if not order.is_open and now - order.status_since > _WHOLE_TICKS:
                self.over[order.id] = _outline(order)
                self.ended_counts[self.whole.pop(order.id).status] += 1

    def forget(self, now: int) -> None:
        """Drop what is over 6 hours old. Call it only once all up to `now` has been heard."""
        self.shrink(now)
        since = now - _IN_USE_TICKS
        self.over = {name: over for name, over in self.over.items() if over.ended > since}
        self.former = {name: uses for name, uses in self.former.items() if uses[-1].ended > since}
        self.cancelled_early = {name: t for name, t in self.cancelled_early.items() if t > since}


def _outline(order: Order) -> Use:
    points, is_cancelled = (order.pickup, order.dropoff), order.status == "cancelled"
    return Use(order.status_since, *points, _digest(order.details), is_cancelled)


def _digest(details: str) -> str:
    """A fingerprint of an order's other fields, whatever the order of their keys."""
    text = details and json.dumps(json.loads(details), sort_keys=True)
    return text and hashlib.sha256(text.encode()).hexdigest()[:32]
