"""The fleet as a table: each driver's state, and its last position."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from extras.dispatch.core.geo import Position
from extras.dispatch.core.state import Driver
from extras.terminal import MAX_TABLE_ROWS, format_table


class Fleet:
    """By default, the drivers as the dispatcher believes them to be."""

    def __init__(self, drivers: Mapping[str, Driver]) -> None:
        self._drivers = drivers

    def states(self) -> dict[str, str]:
        return {name: _believed_state(driver) for name, driver in self._drivers.items()}

    def position(self, driver: str) -> Position | None:
        fix = self._drivers[driver].track.fix
        return fix.position if fix else None

    def where(self, driver: str) -> str:
        position = self.position(driver)
        return "{:.5f}, {:.5f}".format(*position) if position else "unknown"

    def counts(self) -> str:
        counts = Counter({"available": 0, "busy": 0, "offline": 0})
        counts.update(self.states().values())
        return ", ".join(f"{count} {state}" for state, count in counts.items())

    def table(self) -> Iterator[str]:
        states = sorted(self.states().items())
        rows = [[driver, state, self.where(driver)] for driver, state in states[:MAX_TABLE_ROWS]]
        yield from format_table([["Driver", "State", "Last position"], *rows], "<<<")
        if len(states) > MAX_TABLE_ROWS:
            yield f"... and {len(states) - MAX_TABLE_ROWS} more"


def _believed_state(driver: Driver) -> str:
    if driver.is_removed or driver.is_unreachable:
        return "removed" if driver.is_removed else "unreachable"
    has_fix, is_busy = bool(driver.track.fix), bool(driver.order)
    return state_word(driver.present, has_fix, is_busy, driver.taking_orders)


def state_word(is_present: bool, has_fix: bool, is_busy: bool, is_taking_orders: bool) -> str:
    if not is_present:
        return "offline"
    if not has_fix:
        return "no fix"
    if is_busy:
        return "busy"
    return "available" if is_taking_orders else "not taking orders"
