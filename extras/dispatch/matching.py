"""Who gets which order: the oldest order that can go out, to the nearest driver who may take it."""

from __future__ import annotations

import heapq
import math
from bisect import bisect_left, insort
from typing import NamedTuple

from extras.dispatch.geo import METRES_PER_DEGREE, Position, Vector, haversine, vector

_TIE_METRES = 1e-6  # Far above float noise, and far below what any receiver can tell apart.


class Waiting(NamedTuple):
    age: tuple[int, int]
    order: str
    pickup: Position
    failed_by: str | None


class Matcher:
    def __init__(self) -> None:
        self._located: set[str] = set()  # Present with a known position, busy or not.
        self._available: dict[str, Position] = {}
        self._by_latitude: list[tuple[Position, str, Vector]] = []
        # A heap for each driver to avoid, so that blocked orders are passed over in one step.
        self._queues: dict[str | None, list[Waiting]] = {}

    def add_order(self, order: Waiting) -> None:
        heapq.heappush(self._queues.setdefault(order.failed_by, []), order)

    def update_driver(self, driver: str, position: Position | None, busy: bool) -> None:
        """`position` is None for a driver who is absent, or has sent no fix yet."""
        if driver in self._available:
            entry = self._available.pop(driver), driver
            del self._by_latitude[bisect_left(self._by_latitude, entry)]
        if position is None:
            self._located.discard(driver)
            return
        self._located.add(driver)
        if not busy:
            self._available[driver] = position
            insort(self._by_latitude, (position, driver, vector(position)))

    def next_match(self) -> tuple[str, str] | None:
        """Take an order off the queue, and name its driver. The caller then marks them busy."""
        if not self._queues or not self._available:
            return None
        only_driver = len(self._located) == 1
        ready = [
            queue[0]
            for failed_by, queue in self._queues.items()
            if only_driver or len(self._available) > 1 or failed_by not in self._available
        ]
        if not ready:
            return None
        _, order, pickup, failed_by = min(ready)
        heapq.heappop(self._queues[failed_by])
        if not self._queues[failed_by]:
            del self._queues[failed_by]
        return order, self._nearest(pickup, avoid=None if only_driver else failed_by)

    def _nearest(self, pickup: Position, avoid: str | None) -> str:
        """Sweep north, then south, until latitude alone is too far away."""
        drivers, target = self._by_latitude, vector(pickup)
        middle, reach, seen = bisect_left(drivers, (pickup, "")), math.inf, []
        for side in range(middle, len(drivers)), range(middle - 1, -1, -1):
            for index in side:
                position, driver, spot = drivers[index]
                if abs(position.lat - pickup.lat) * METRES_PER_DEGREE > reach:
                    break
                # The straight line through the Earth is never longer, and far cheaper to measure.
                if math.dist(spot, target) <= reach and driver != avoid:
                    metres = haversine(position, pickup)
                    seen.append((driver, metres))
                    reach = min(reach, metres + _TIE_METRES)
        return min(driver for driver, metres in seen if metres <= reach)
