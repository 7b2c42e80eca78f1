"""The fleet table, built from nothing but what a subscriber can hear."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from extras.dispatch.bus import Bus
from extras.dispatch.protocol import (
    STATUS_UPDATES,
    Fix,
    Json,
    Presence,
    State,
    driver_of,
    make_event,
    read_event,
)
from extras.dispatch.state import Driver
from extras.terminal import format_table
from main import MAX_TABLE_ROWS


class Monitor:
    def __init__(self, bus: Bus, groups: Sequence[str]) -> None:
        self._present: dict[str, bool] = {}
        self._last_fixes: dict[str | None, Json] = {}  # Read only if they come to be shown.
        self._holders: dict[str | None, str] = {}  # By order.
        self._off_duty: set[str] = set()
        self._is_watching = True
        bus.subscribe(self._on_location, channel_groups=groups, with_presence=True)
        bus.subscribe(self._on_status, channels=[STATUS_UPDATES])

    def stop_watching(self) -> None:
        self._is_watching = False

    def take_from(self, drivers: Iterable[Driver]) -> None:
        """For a log, show what the dispatcher believes and not all that was said."""
        for driver in drivers:
            self._present[driver.id] = driver.present and not driver.is_removed
            if fix := driver.track.fix:
                message = fix.position._asdict()
                self._last_fixes[driver.id] = make_event(
                    fix.timetoken, fix.channel, message=message
                )
            if driver.order:
                self._holders[driver.order.id] = driver.id
            if not driver.taking_orders:
                self._off_duty.add(driver.id)

    def counts(self) -> str:
        counts = Counter({"available": 0, "busy": 0, "offline": 0})
        counts.update(self.states().values())
        return ", ".join(f"{count} {state}" for state, count in counts.items())

    def table(self) -> Iterator[str]:
        rows = [["Driver", "State", "Last position"]]
        for driver, state in sorted(self.states().items())[:MAX_TABLE_ROWS]:
            fix = read_event(self._last_fixes[driver]) if driver in self._last_fixes else None
            where = "{:.5f}, {:.5f}".format(*fix.position) if isinstance(fix, Fix) else "unknown"
            rows.append([driver, state, where])
        yield from format_table(rows, "<<<")
        if len(self._present) > MAX_TABLE_ROWS:
            yield f"... and {len(self._present) - MAX_TABLE_ROWS} more"

    def states(self) -> dict[str, str]:
        busy = set(self._holders.values())
        return {driver: self._state(driver, driver in busy) for driver in self._present}

    def _state(self, driver: str, is_busy: bool) -> str:
        if not self._present[driver]:
            return "offline"
        if driver not in self._last_fixes:
            return "no fix"
        if is_busy:
            return "busy"
        return "not taking orders" if driver in self._off_duty else "available"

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
