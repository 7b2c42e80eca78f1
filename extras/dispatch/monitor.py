"""The fleet table, built from nothing but what a subscriber can hear."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from extras.dispatch.bus import Bus
from extras.dispatch.geo import Position
from extras.dispatch.protocol import STATUS_UPDATES, Fix, Json, Presence, State, read_event
from main import MAX_TABLE_ROWS, format_table


class Monitor:
    def __init__(self, bus: Bus, groups: Sequence[str]) -> None:
        self._present: dict[str, bool] = {}
        self._positions: dict[str, Position] = {}
        self._holders: dict[str | None, str] = {}  # By order.
        self._off_duty: set[str] = set()
        bus.subscribe(self._on_location, channel_groups=groups, with_presence=True)
        bus.subscribe(self._on_status, channels=[STATUS_UPDATES])

    def table(self) -> Iterator[str]:
        rows = [["Driver", "State", "Last position"]]
        for driver in sorted(self._present)[:MAX_TABLE_ROWS]:
            position = self._positions.get(driver)
            where = f"{position.lat:.5f}, {position.lng:.5f}" if position else "unknown"
            rows.append([driver, self._state(driver), where])
        yield from format_table(rows, "<<<")
        if len(self._present) > MAX_TABLE_ROWS:
            yield f"... and {len(self._present) - MAX_TABLE_ROWS} more"

    def _state(self, driver: str) -> str:
        if not self._present[driver]:
            return "offline"
        if driver not in self._positions:
            return "no fix"
        if driver in self._holders.values():
            return "busy"
        return "not taking orders" if driver in self._off_duty else "available"

    def _on_location(self, event: Json) -> None:
        heard = read_event(event)
        if isinstance(heard, Fix):
            self._positions[heard.driver] = heard.position
        elif isinstance(heard, Presence):
            self._present[heard.driver] = heard.joined
        if isinstance(heard, (Presence, State)):
            if heard.taking_orders is False:
                self._off_duty.add(heard.driver)
            elif heard.taking_orders or (isinstance(heard, Presence) and heard.left):
                self._off_duty.discard(heard.driver)

    def _on_status(self, event: Json) -> None:
        update = event["message"]
        if update["status"] == "dispatched":
            self._holders[update.get("orderId")] = update["driverId"]
        elif update["status"] in ("delivered", "failed", "placed", "cancelled"):
            self._holders.pop(update.get("orderId"), None)
