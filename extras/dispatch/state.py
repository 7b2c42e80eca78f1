"""What the dispatcher knows of each order and each driver."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from extras.dispatch.geo import Position
from extras.dispatch.protocol import Presence, Report
from extras.dispatch.track import Track

_ENDS = {"delivered", "cancelled"}

# Where each status may go. A step can be skipped, as a fix or a report can be lost.
TRANSITIONS = {
    "placed": {"dispatched", *_ENDS},
    "dispatched": {"driver-arrived-pickup", "picked-up", "placed", "failed", *_ENDS},
    "driver-arrived-pickup": {"picked-up", "placed", "failed", *_ENDS},
    "picked-up": {"driver-nearby", "failed", *_ENDS},
    "driver-nearby": {"failed", *_ENDS},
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
    believed: list[Report] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        return self.status not in _ENDS

    def was_taken_from(self, report: Report) -> bool:
        return any(attempt.is_subject_of(report) for attempt in self.taken_away)

    def why_not_believed(self, report: Report) -> str:
        if not self.is_open:
            return "the order has already ended"
        if self.attempt and self.attempt.driver == report.driver:
            return "it is about another attempt"
        return "the driver does not hold that order"

    def already_knows(self, report: Report) -> bool:
        """Is it a repeat, or a pickup that its own delivery overtook?"""
        implied = {report.status, "delivered"} if report.status == "picked-up" else {report.status}
        return any(old.driver == report.driver and old.status in implied for old in self.believed)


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

    @property
    def offered_position(self) -> Position | None:
        """Where it would take an order from, once free. None if it would take none."""
        fix = self.track.fix
        return fix.position if fix and self.present and self.taking_orders else None

    def hear_state(self, timetoken: int, taking_orders: bool) -> None:
        if timetoken >= self.state_since:
            self.taking_orders, self.state_since = taking_orders, timetoken
