"""What falls due when, and why. Time is whatever timetoken the caller passes."""

from __future__ import annotations

import heapq
from collections.abc import Container, Iterator

from extras.dispatch.core.protocol import TICKS_PER_MS


class Deadlines:
    def __init__(self) -> None:
        self._due: dict[tuple[str, str], int] = {}
        self._lengths: dict[tuple[str, str], int] = {}
        self._heap: list[tuple[int, str, str]] = []  # Also holds those since put off or cleared.
        self.latest_time = 0  # Of any event so far.

    def __contains__(self, order_and_reason: tuple[str, str]) -> bool:
        return order_and_reason in self._due

    def start(self, order: str, reason: str, seconds: float, not_before: int = 0) -> None:
        """Set a deadline.

        It counts from the latest time heard, so a late event loses none of it.
        """
        length = self._lengths[order, reason] = round(seconds * 1000) * TICKS_PER_MS
        self.set(order, reason, max(self.latest_time, not_before) + length)

    def leave_out(self, since: int, until: int, reasons: Container[str]) -> None:
        """Put off the deadlines for these reasons, so that the time in between does not count."""
        for key, due in self._due.items():
            if key[1] in reasons:
                self._due[key] = max(due, until + min(due - since, self._lengths.get(key, 0)))

    def set(self, order: str, reason: str, due: int) -> None:
        # Putting it off, as each fix may, adds nothing to the heap.
        if due < self._due.get((order, reason), due + 1):
            heapq.heappush(self._heap, (due, order, reason))
        self._due[order, reason] = due

    def by_name(self) -> dict[str, dict[str, tuple[int, int]]]:
        """For each order or driver, and each reason: when it is due, and its whole length."""
        found: dict[str, dict[str, tuple[int, int]]] = {}
        for (name, reason), due in self._due.items():
            found.setdefault(name, {})[reason] = due, self._lengths.get((name, reason), 0)
        return found

    def restore(self, order: str, reason: str, due: int, length: int) -> None:
        self._lengths[order, reason] = length
        self.set(order, reason, due)

    def clear(self, order: str, reason: str) -> None:
        self._due.pop((order, reason), None)
        self._lengths.pop((order, reason), None)

    def earliest(self) -> int | None:
        while self._heap:
            due, order, reason = self._heap[0]
            if self._due.get((order, reason)) == due:
                return due
            heapq.heappop(self._heap)
            if (order, reason) in self._due:
                heapq.heappush(self._heap, (self._due[order, reason], order, reason))
        return None

    def passed(self, now: int) -> Iterator[tuple[str, str]]:
        """Take each order and reason whose time is over, the earliest first."""
        while (due := self.earliest()) is not None and due < now:
            _, order, reason = heapq.heappop(self._heap)
            self.clear(order, reason)
            yield order, reason
