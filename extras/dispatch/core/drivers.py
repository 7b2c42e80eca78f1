"""What the dispatcher knows of a driver: its presence, its state and its position."""

from __future__ import annotations

import math
from dataclasses import dataclass

from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.orders import Order
from extras.dispatch.core.protocol import TICKS_PER_MS, TICKS_PER_SECOND, Fix, Presence
from extras.dispatch.core.rules import Rules

_NEARER_METRES = 10  # Less than this is a receiver's jitter.
_SENDING_TICKS = 30 * TICKS_PER_SECOND
_JITTER_METRES = 1  # So that two fixes of one spot in one millisecond are no jump.
_COARSE_METRES = 500
_WRONG_CLOCK_MS = 60_000  # A fix that is less far ahead just takes its event's time.
_STEADY_MS, _STEADY_FOR_MS = 5_000, 30_000  # An error that varies so little for so long is real.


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
    was_on_break: bool = False  # When it went, and it has set no state since.
    order: Order | None = None
    heard_at: int = 0  # When its last fix came, believed or not.
    is_silent: bool = False  # It timed out while sending no fixes, and has sent none since.
    is_removed: bool = False  # From the fleet's groups.
    is_unreachable: bool = False  # Its last `assign` could not be published.

    @property
    def offered_position(self) -> Position | None:
        """Where it would take an order from, once free. None if it would take none."""
        fix, is_barred = self.track.fix, self.is_removed or self.is_unreachable or self.is_on_break
        return fix.position if fix and self.present and not is_barred else None

    @property
    def is_on_break(self) -> bool:
        return not self.taking_orders or self.was_on_break

    def is_sending(self, timetoken: int) -> bool:
        return timetoken - self.heard_at <= _SENDING_TICKS

    def keeps_sending_while_absent(self, timetoken: int) -> bool:
        """Whether its fixes go on long after it left. A few may trail any leave."""
        left = self.last_presence.timetoken if self.last_presence else timetoken
        return not self.present and self.heard_at > left and timetoken - left > _SENDING_TICKS

    def hear_presence(self, presence: Presence) -> bool:
        """Apply a join or a leave. Returns False for a repeat, or for one older than the last."""
        self.has_joined |= presence.joined
        last, was_present = self.last_presence, self.present
        if presence == last:
            return False
        if presence.left:
            self._forget_state(presence.timetoken)
        elif presence.taking_orders is not None:
            self.hear_state(presence.timetoken, presence.taking_orders)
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
        """Whether it is nearer its next stop than ever, beyond its fix's error. Notes it if so."""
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
            self.was_on_break = False

    def _forget_state(self, timetoken: int) -> None:
        """Reset the driver's state, as PubNub does when a client leaves."""
        if timetoken >= self.state_since:
            self.was_on_break |= not self.taking_orders and self.track.rules.remembers_breaks
            self.taking_orders, self.state_since = True, timetoken


class Track:
    """A driver's position, and what is needed to judge its next fix."""

    def __init__(self, rules: Rules) -> None:
        self.fix: Fix | None = None
        self.rules = rules
        self.late_before: float = 0
        self.held_back: Fix | None = None
        self._last_old: Fix | None = None
        self.steady_from: Fix | None = None
        self.ahead_ms: float = 0  # How fast the phone's clock is, by its promptest fix.

    def hear(self, fix: Fix) -> str | None:
        """Take the fix, unless it is late or in doubt. Returns any objection to tell the desk."""
        held, last = self.held_back, self.fix
        if fix.is_void and self.rules.judges_accuracy:
            return "has a negative accuracy, which means that the phone has no fix"
        if fix.ahead_ms >= _WRONG_CLOCK_MS and self.rules.sets_back_fast_clocks:
            fix = self._by_true_clock(fix)
        if fix.timestamp < self._fresh_since(fix.timetoken):
            return self._why_old(fix)
        if fix.timestamp < self.late_before:
            return None
        if self.is_coarse(fix) or self.is_coarse(last):  # Too vague to show a jump.
            if not last or self._worth(fix) >= self._worth(last):
                self.fix, self.held_back = fix, None
                self.late_before = self.late_before if self.is_coarse(fix) else fix.timestamp
            return None
        is_next = not held or fix.timestamp > held.timestamp  # A repeat cannot confirm itself.
        if self.rules.doubts_fixes and last and not self._agree(last, fix):
            if not is_next:
                return None
            if not (held and self._agree(held, fix)):
                self.held_back = fix
                return f"implies over {self.rules.top_speed_kmh:g} km/h"
        self.fix, self.late_before = fix, fix.timestamp
        if is_next:
            self.held_back = None
        return None

    def _why_old(self, fix: Fix) -> str:
        """Say whether an old fix comes from a slow clock, whose dates keep pace with ours."""
        last, self._last_old = self._last_old or fix, fix
        dated = fix.timestamp - last.timestamp
        heard = (fix.timetoken - last.timetoken) / TICKS_PER_MS
        age = f"over {self.rules.stale_minutes:g} minutes"
        if abs(dated - heard) < dated / 2:
            return f"comes from a phone whose clock is {age} behind"
        return f"is {age} old"

    def is_newer_than(self, earlier: Fix | None) -> bool:
        """Whether the believed fix is dated after this one. A repeat is not."""
        return bool(self.fix and (not earlier or self.fix.timestamp > earlier.timestamp))

    def is_coarse(self, fix: Fix | None) -> bool:
        return bool(fix and fix.accuracy > _COARSE_METRES and self.rules.judges_accuracy)

    def _worth(self, fix: Fix) -> float:
        """A fix's rank: its time, less 15 minutes if it is coarse. The higher one is believed."""
        return fix.timestamp - self.is_coarse(fix) * self.rules.stale_minutes * 60_000

    def _by_true_clock(self, fix: Fix) -> Fix:
        """The fix, set back by the phone's error, so that its fixes keep their order."""
        if self._has_clock_gone_back(fix) and self.rules.follows_clock_changes:
            self.ahead_ms = 0
        # With no recent fix to show for it, the error may be a wild date's, and is found anew.
        is_proven = self.fix and self.fix.timestamp >= self._fresh_since(fix.timetoken)
        self.ahead_ms = max(self.ahead_ms if is_proven else 0, fix.ahead_ms)
        return fix._replace(timestamp=fix.timestamp + fix.ahead_ms - self.ahead_ms)

    def _has_clock_gone_back(self, fix: Fix) -> bool:
        """Whether the phone's clock was put back: its error has shrunk, and holds steady."""
        first = self.steady_from
        if not first or abs(fix.ahead_ms - first.ahead_ms) > _STEADY_MS:
            first = self.steady_from = fix
        is_smaller = fix.ahead_ms <= self.ahead_ms - _WRONG_CLOCK_MS
        return is_smaller and fix.timetoken - first.timetoken >= _STEADY_FOR_MS * TICKS_PER_MS

    def rejoin(self, timetoken: int) -> None:
        self.late_before = max(self.late_before, self._fresh_since(timetoken))
        if self.fix and self.fix.timestamp < self.late_before:
            self.fix = None

    def doubt_if_stale(self, timetoken: int) -> None:
        """Treat an old position as very coarse, since we were not listening when it moved."""
        self.late_before = max(self.late_before, self._fresh_since(timetoken))
        if self.fix and self.fix.timestamp < self._fresh_since(timetoken):
            self.fix = self.fix._replace(accuracy=math.inf)

    def may_be_within(self, metres: float, place: Position) -> bool:
        """Whether the driver could be so near the place, allowing for a vague fix indoors."""
        fix = self.fix
        if not fix or fix.accuracy > _COARSE_METRES:
            return False
        return haversine(fix.position, place) <= max(metres, fix.accuracy)

    def is_within(self, metres: float, place: Position) -> bool:
        """Whether the driver is surely so near the place. A vaguer fix than that cannot say."""
        fix = self.fix
        return bool(fix and fix.accuracy <= metres and haversine(fix.position, place) <= metres)

    def _fresh_since(self, timetoken: int) -> float:
        stale_ms = self.rules.stale_minutes * 60_000 if self.rules.doubts_fixes else math.inf
        return timetoken // TICKS_PER_MS - stale_ms

    def _agree(self, earlier: Fix, later: Fix) -> bool:
        metres = self.rules.top_speed_kmh * (later.timestamp - earlier.timestamp) / 3600
        return haversine(earlier.position, later.position) <= max(metres, _JITTER_METRES)
