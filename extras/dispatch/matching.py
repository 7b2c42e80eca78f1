"""Who gets which order: the oldest order that can go out, to the nearest driver who may take it."""

from __future__ import annotations

import heapq
from itertools import count
from typing import NamedTuple

from extras.dispatch.geo import Position
from extras.dispatch.quadtree import Quadtree


class Waiting(NamedTuple):
    age: tuple[int, int]
    order: str
    pickup: Position
    failed_by: str | None  # Gets it again only if nobody else could, even later.
    declined_by: frozenset[str] = frozenset()  # Never get it again.
    last_resort: frozenset[str] = frozenset()  # Get it only if nobody else can right now.


class Matcher:
    def __init__(self) -> None:
        self._located: set[str] = set()  # Taking orders from a known position, busy or not.
        self._available = Quadtree()
        # Orders that bar the same drivers share a heap, so blocked ones are skipped in one step.
        self._queues: dict[tuple[str | None, frozenset[str]], list[Waiting]] = {}
        self._heads: list[tuple[tuple[int, int], int, Waiting]] = []  # Also holds former ones.
        self._sequence = count()
        self._withdrawn: set[str] = set()
        self._settled = True  # Nothing has happened that could free a blocked order.

    def add_order(self, order: Waiting) -> None:
        queue = self._queues.setdefault((order.failed_by, order.declined_by), [])
        heapq.heappush(queue, order)
        if queue[0] is order:
            self._push_head(order)
        self._settled = False

    def withdraw_order(self, order: str) -> None:
        """For a waiting order that has ended. It is dropped when its turn comes."""
        self._withdrawn.add(order)

    def update_driver(self, driver: str, position: Position | None, busy: bool) -> None:
        """`position` is None for a driver who is absent, not taking orders, or without a fix."""
        was_available = driver in self._available.positions
        if position is not None:
            self._located.add(driver)
        elif driver in self._located:
            self._located.remove(driver)
            self._settled = False
        if position is not None and not busy:
            self._available.put(driver, position)
            self._settled = self._settled and was_available
        elif was_available:
            self._available.remove(driver)

    def next_match(self) -> tuple[str, str] | None:
        """Take an order off the queue, and name its driver. The caller then marks them busy."""
        if self._settled:
            return None
        match, blocked = None, []
        while self._heads and self._available.positions and not match:
            _, _, order = heapq.heappop(self._heads)
            queue = self._queues.get((order.failed_by, order.declined_by))
            if not queue or queue[0] is not order:
                continue
            if order.order in self._withdrawn:
                self._withdrawn.remove(order.order)
            elif (driver := self._driver_for(order)) is not None:
                match = order.order, driver
            else:
                blocked.append(order)
                continue
            self._advance(queue)
        for order in blocked:
            self._push_head(order)
        self._settled = match is None
        return match

    def _driver_for(self, order: Waiting) -> str | None:
        barred = order.declined_by
        if order.failed_by is not None and not self._located <= barred | {order.failed_by}:
            barred |= {order.failed_by}
        for avoid in barred | order.last_resort, barred:
            if not self._available.positions.keys() <= avoid:
                return self._available.nearest(order.pickup, avoid)
        return None

    def _advance(self, queue: list[Waiting]) -> None:
        gone = heapq.heappop(queue)
        if queue:
            self._push_head(queue[0])
        else:
            del self._queues[gone.failed_by, gone.declined_by]

    def _push_head(self, order: Waiting) -> None:
        heapq.heappush(self._heads, (order.age, next(self._sequence), order))
