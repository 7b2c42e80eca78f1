"""Judging a position: which of a driver's fixes to believe."""

from __future__ import annotations

from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.guards import Guards
from extras.dispatch.core.protocol import TICKS_PER_MS, Fix
from extras.dispatch.core.rules import rules_of

_JITTER_METRES = 1  # So that two fixes of one spot in one millisecond are no jump.
_COARSE_METRES = 500
_WRONG_CLOCK_MS = 60_000  # A fix that is less far ahead just takes its event's time.
_STEADY_MS, _STEADY_FOR_MS = 5_000, 30_000  # An error that varies so little for so long is real.


class Track:
    def __init__(self, guards: Guards | None) -> None:
        self.fix: Fix | None = None
        self.guards = guards
        self._late_before: float = 0
        self._held_back: Fix | None = None
        self._last_old: Fix | None = None
        self._steady_from: Fix | None = None
        self._ahead_ms: float = 0  # How fast the phone's clock is, by its promptest fix.

    def hear(self, fix: Fix) -> str | None:
        """Take the fix, unless it is late or a guard refuses it. Returns that guard's objection."""
        guards, held, last = self.guards, self._held_back, self.fix
        if fix.is_void and rules_of(guards).judges_accuracy:
            return "has a negative accuracy, which means that the phone has no fix"
        if guards and fix.ahead_ms >= _WRONG_CLOCK_MS and rules_of(guards).sets_back_fast_clocks:
            fix = self._by_true_clock(fix, guards)
        if guards and fix.timestamp < _fresh_since(fix.timetoken, guards):
            return self._why_old(fix, guards)
        if fix.timestamp < self._late_before:
            return None
        if guards and (self.is_coarse(fix) or self.is_coarse(last)):  # Too vague to show a jump.
            if not last or self._worth(fix, guards) >= self._worth(last, guards):
                self.fix, self._held_back = fix, None
                self._late_before = self._late_before if self.is_coarse(fix) else fix.timestamp
            return None
        is_next = not held or fix.timestamp > held.timestamp  # A repeat cannot confirm itself.
        if guards and last and not _agree(last, fix, guards):
            if not is_next:
                return None
            if not (held and _agree(held, fix, guards)):
                self._held_back = fix
                return f"implies over {guards.top_speed_kmh:g} km/h"
        self.fix, self._late_before = fix, fix.timestamp
        if is_next:
            self._held_back = None
        return None

    def _why_old(self, fix: Fix, guards: Guards) -> str:
        """A backlog arrives at once, and a stuck fix keeps its date. A slow clock keeps pace."""
        last, self._last_old = self._last_old or fix, fix
        dated = fix.timestamp - last.timestamp
        heard = (fix.timetoken - last.timetoken) / TICKS_PER_MS
        if abs(dated - heard) < dated / 2:
            return f"comes from a phone whose clock is over {guards.stale_minutes:g} minutes behind"
        return f"is over {guards.stale_minutes:g} minutes old"

    def is_coarse(self, fix: Fix | None) -> bool:
        return bool(fix and fix.accuracy > _COARSE_METRES and rules_of(self.guards).judges_accuracy)

    def _worth(self, fix: Fix, guards: Guards) -> float:
        """The newer fix wins, but a coarse one only once the good one has gone stale."""
        return fix.timestamp - self.is_coarse(fix) * guards.stale_minutes * 60_000

    def _by_true_clock(self, fix: Fix, guards: Guards) -> Fix:
        """Set back by the phone's own error, so that its fixes keep their order."""
        if self._has_clock_gone_back(fix) and rules_of(guards).follows_clock_changes:
            self._ahead_ms = 0
        # With no recent fix to show for it, the error may be a wild date's, and is found anew.
        is_proven = self.fix and self.fix.timestamp >= _fresh_since(fix.timetoken, guards)
        self._ahead_ms = max(self._ahead_ms if is_proven else 0, fix.ahead_ms)
        return fix._replace(timestamp=fix.timestamp + fix.ahead_ms - self._ahead_ms)

    def _has_clock_gone_back(self, fix: Fix) -> bool:
        """A late fix seems to have a smaller error too, but a backlog's does not hold steady."""
        first = self._steady_from
        if not first or abs(fix.ahead_ms - first.ahead_ms) > _STEADY_MS:
            first = self._steady_from = fix
        is_smaller = fix.ahead_ms <= self._ahead_ms - _WRONG_CLOCK_MS
        return is_smaller and fix.timetoken - first.timetoken >= _STEADY_FOR_MS * TICKS_PER_MS

    def rejoin(self, timetoken: int) -> None:
        if self.guards:
            self._late_before = max(self._late_before, _fresh_since(timetoken, self.guards))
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
