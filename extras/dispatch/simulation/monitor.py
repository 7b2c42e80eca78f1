"""The fleet table, built from nothing but what a subscriber can hear."""

from __future__ import annotations

from collections.abc import Sequence

from extras.dispatch.core.geo import Position
from extras.dispatch.core.protocol import (
    STATUS_UPDATES,
    Fix,
    Json,
    Presence,
    State,
    driver_of,
    read_event,
)
from extras.dispatch.reporting.drivers import Fleet, state_word
from extras.dispatch.simulation.bus import Bus


class Monitor(Fleet):
    def __init__(self, bus: Bus, groups: Sequence[str]) -> None:
        super().__init__({})
        self._present: dict[str, bool] = {}
        self._last_fixes: dict[str | None, Json] = {}  # Read only if they come to be shown.
        self._holders: dict[str | None, str] = {}  # By order.
        self._off_duty: set[str] = set()
        self._is_watching = True
        bus.subscribe(self._on_location, channel_groups=groups, with_presence=True)
        bus.subscribe(self._on_status, channels=[STATUS_UPDATES])

    def stop_watching(self) -> None:
        self._is_watching = False

    def states(self) -> dict[str, str]:
        busy, fixes, off_duty = set(self._holders.values()), self._last_fixes, self._off_duty
        return {
            driver: state_word(is_present, driver in fixes, driver in busy, driver not in off_duty)
            for driver, is_present in self._present.items()
        }

    def position(self, driver: str) -> Position | None:
        fix = read_event(self._last_fixes[driver]) if driver in self._last_fixes else None
        return fix.position if isinstance(fix, Fix) else None

    def _on_location(self, event: Json) -> None:
        if not self._is_watching:
            return
        if "message" in event:
            self._last_fixes[driver_of(event["channel"])] = event
            return
        heard = read_event(event)
        if isinstance(heard, Presence):
            self._present[heard.driver] = heard.joined
        if isinstance(heard, (Presence, State)):
            if heard.taking_orders is False:
                self._off_duty.add(heard.driver)
            elif heard.taking_orders or (isinstance(heard, Presence) and heard.left):
                self._off_duty.discard(heard.driver)

    def _on_status(self, event: Json) -> None:
        if not self._is_watching:
            return
        update = event["message"]
        if update["status"] == "dispatched":
            self._holders[update.get("orderId")] = update["driverId"]
        elif update["status"] in ("delivered", "failed", "placed", "cancelled"):
            self._holders.pop(update.get("orderId"), None)
