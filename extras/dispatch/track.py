"""Judging a position: which of a driver's fixes to believe."""

from __future__ import annotations

from extras.dispatch.geo import Position, haversine
from extras.dispatch.guards import Guards
from extras.dispatch.protocol import TICKS_PER_MS, Fix

_JITTER_METRES = 1  # So that two fixes of one spot in one millisecond are no jump.


class Track:
    def __init__(self, guards: Guards | None) -> None:
        self.fix: Fix | None = None
        self._guards = guards
        self._late_before: float = 0
        self._held_back: Fix | None = None

    def hear(self, fix: Fix) -> str | None:
        """Take the fix, unless it is late or a guard refuses it. Returns that guard's objection."""
        guards, held = self._guards, self._held_back
        if guards and fix.timestamp < _fresh_since(fix.timetoken, guards):
            return f"is over {guards.stale_minutes:g} minutes old"
        if fix.timestamp < self._late_before:
            return None
        is_next = not held or fix.timestamp > held.timestamp  # A repeat cannot confirm itself.
        if guards and self.fix and not _agree(self.fix, fix, guards):
            if not is_next:
                return None
            if not (held and _agree(held, fix, guards)):
                self._held_back = fix
                return f"implies over {guards.top_speed_kmh:g} km/h"
        self.fix, self._late_before = fix, fix.timestamp
        if is_next:
            self._held_back = None
        return None

    def rejoin(self, timetoken: int) -> None:
        if self._guards:
            self._late_before = max(self._late_before, _fresh_since(timetoken, self._guards))
            if self.fix and self.fix.timestamp < self._late_before:
                self.fix = None

    def is_within(self, metres: float, place: Position) -> bool:
        """A fix that is vaguer than the fence is wide cannot say."""
        fix = self.fix
        return bool(fix and fix.accuracy <= metres and haversine(fix.position, place) <= metres)


def _fresh_since(timetoken: int, guards: Guards) -> float:
    return timetoken // TICKS_PER_MS - guards.stale_minutes * 60_000


def _agree(earlier: Fix, later: Fix, guards: Guards) -> bool:
    reach = guards.top_speed_kmh * (later.timestamp - earlier.timestamp) / 3600  # In metres.
    return haversine(earlier.position, later.position) <= max(reach, _JITTER_METRES)
