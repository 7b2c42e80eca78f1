"""A simulated clock. It jumps from one scheduled action to the next, and never sleeps."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterator
from itertools import count

from extras.text import clock_text

START_MS = 1_767_258_000_000  # 09:00 UTC on 1 January 2026. Fixed, so that runs repeat.
HOUR_MS, DAY_MS = 3_600_000, 86_400_000


def midnight_before(time_ms: int) -> int:
    return time_ms - time_ms % DAY_MS


def time_text(time_ms: int, midnight_ms: int) -> str:
    return clock_text((time_ms - midnight_ms) / 1000)


class Clock:
    def __init__(self, start_ms: int = START_MS) -> None:
        self.now_ms = start_ms
        self._agenda: list[tuple[int, int, Callable[[], None]]] = []
        self._sequence = count()  # Actions due at the same moment run in the order asked for.

    def after(self, delay_ms: int, action: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (self.now_ms + delay_ms, next(self._sequence), action))

    def play(self, script: Iterator[int]) -> None:
        """Run a generator that yields how many milliseconds to wait before its next step."""
        delay_ms = next(script, None)
        if delay_ms is not None:
            self.after(delay_ms, lambda: self.play(script))

    def run(self, until_ms: float = math.inf) -> None:
        while self._agenda and self._agenda[0][0] <= until_ms:
            self.now_ms, _, action = heapq.heappop(self._agenda)
            action()
