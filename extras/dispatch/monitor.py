"""The fleet table, built from nothing but what a subscriber can hear."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from extras.dispatch.bus import Bus
from extras.dispatch.geo import Position
from extras.dispatch.protocol import STATUS_UPDATES, Fix, Json, Presence, read_event
from main import MAX_TABLE_ROWS, format_table


class Monitor:
    def __init__(self, bus: Bus, groups: Sequence[str]) -> None:
        self._present: dict[str, bool] = {}
        self._positions: dict[str, Position] = {}
        self._busy: set[str] = set()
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
        return "busy" if driver in self._busy else "available"

    def _on_location(self, event: Json) -> None:
        heard = read_event(event)
        if isinstance(heard, Fix):
            self._positions[heard.driver] = heard.position
        elif isinstance(heard, Presence):
            self._present[heard.driver] = heard.joined

    def _on_status(self, event: Json) -> None:
        status, driver = event["message"]["status"], event["message"]["driverId"]
        if status == "dispatched":
            self._busy.add(driver)
        elif status in ("delivered", "failed"):
            self._busy.discard(driver)
