"""What the dispatcher knows of each order and each driver."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.protocol import TICKS_PER_SECOND, NewOrder, Presence, Reassignment, Report
from extras.dispatch.core.track import Track

_ENDS = {"delivered", "cancelled"}
_NEARER_METRES = 10  # Less than this is a receiver's jitter.
_SENDING_TICKS = 30 * TICKS_PER_SECOND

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


class Attempt(NamedTuple):
    driver: str
    retry_count: int
    began: int

    def is_subject_of(self, report: Report) -> bool:
        """A lone driver retries its own order, so the IDs alone cannot say."""
        if report.retry_count is not None:
            return (report.driver, report.retry_count) == (self.driver, self.retry_count)
        return report.driver == self.driver and report.timetoken >= self.began


@dataclass
class Order:
    id: str
    pickup: Position
    dropoff: Position
    age: tuple[int, int]  # Its timetoken, then its place among the orders heard.
    status: str = "placed"
    retry_count: int = 0
    attempt: Attempt | None = None  # The one under way.
    changed_hands: int = 0  # When, at the latest. A late event must not turn this back.
    taken_away: tuple[Attempt, ...] = ()  # Ended by us, so their drivers may yet deliver.
    failed_by: tuple[str, ...] = ()
    declined_by: frozenset[str] = frozenset()
    believed: list[Report | Reassignment] = field(default_factory=list)
    details: str = ""
    given_up: tuple[Attempt, ...] = ()  # Reported failed, with nobody else's pickup since.
    is_told: bool = False  # Its holder is known to have been sent the `assign`.
    least_metres: float = 0  # The nearest that its holder has been to the next stop.
    status_since: int = 0
    is_correction: bool = False  # It follows a cancelled order with the same ID.
    early_correction: NewOrder | None = None  # Heard before the cancellation that it follows.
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
        """Is it a repeat, or a pickup that its own delivery overtook?"""
        implied = {report.status, "delivered"} if report.status == "picked-up" else {report.status}
        reports = (old for old in self.believed if isinstance(old, Report))
        return any(old.driver == report.driver and old.status in implied for old in reports)


@dataclass
class Driver:
    id: str
    track: Track
    channel: str = ""  # Its location channel, as it spells it.
    present: bool = False
    has_joined: bool = False
    last_presence: Presence | None = None
    taking_orders: bool = True
    state_since: int = 0
    order: Order | None = None
    heard_at: int = 0  # When its last fix came, believed or not.
    is_removed: bool = False  # From the fleet's groups.
    is_unreachable: bool = False  # Its last `assign` could not be published.

    @property
    def offered_position(self) -> Position | None:
        """Where it would take an order from, once free. None if it would take none."""
        fix, is_barred = self.track.fix, self.is_removed or self.is_unreachable
        return (
            fix.position if fix and self.present and self.taking_orders and not is_barred else None
        )

    def is_sending(self, timetoken: int) -> bool:
        return timetoken - self.heard_at <= _SENDING_TICKS

    def keeps_sending_while_absent(self, timetoken: int) -> bool:
        """One fix may overtake a join, and a few may trail a leave."""
        left = self.last_presence.timetoken if self.last_presence else timetoken
        return not self.present and self.heard_at > left and timetoken - left > _SENDING_TICKS

    def hear_presence(self, presence: Presence) -> bool:
        """False for a repeat, or for presence older than the last."""
        self.has_joined |= presence.joined
        last, was_present = self.last_presence, self.present
        if presence == last:
            return False
        if presence.left or presence.taking_orders is not None:  # Leaving clears the state.
            self.hear_state(presence.timetoken, presence.left or bool(presence.taking_orders))
        if last and presence.timetoken < last.timetoken:
            return False
        self.last_presence, self.channel = presence, presence.channel
        if not (presence.joined and presence.left):  # Doing both, a driver ends as it began.
            self.present = presence.joined
        if self.present and (presence.left or not was_present):
            self.track.rejoin(presence.timetoken)
            self.is_unreachable = False
        return True

    def has_come_nearer(self, order: Order) -> bool:
        """Than ever before on this leg, and by more than its fix could be wrong."""
        fix = self.track.fix
        if not fix:
            return False
        metres = haversine(fix.position, order.next_stop)
        if metres + max(fix.accuracy, _NEARER_METRES) >= order.least_metres:
            return False
        order.least_metres = metres
        return True

    def hear_state(self, timetoken: int, taking_orders: bool) -> None:
        if timetoken >= self.state_since:
            self.taking_orders, self.state_since = taking_orders, timetoken
