"""When each order's attempt must fail, and why. Time is whatever timetoken the caller passes."""

from __future__ import annotations

import heapq
from collections.abc import Iterator


class Deadlines:
    def __init__(self) -> None:
        self._due: dict[tuple[str, str], int] = {}
        self._heap: list[tuple[int, str, str]] = []  # Also holds those since moved or cleared.

    def set(self, order: str, reason: str, due: int) -> None:
        self._due[order, reason] = due
        heapq.heappush(self._heap, (due, order, reason))

    def clear(self, order: str, reason: str) -> None:
        self._due.pop((order, reason), None)

    def earliest(self) -> int | None:
        while self._heap:
            due, order, reason = self._heap[0]
            if self._due.get((order, reason)) == due:
                return due
            heapq.heappop(self._heap)
        return None

    def passed(self, now: int) -> Iterator[tuple[str, str]]:
        """Take each order and reason whose time is over, the earliest first."""
        while self._heap and self._heap[0][0] < now:
            due, order, reason = heapq.heappop(self._heap)
            if self._due.get((order, reason)) == due:
                del self._due[order, reason]
                yield order, reason
