"""Who gets which order: the oldest order that can go out, to the nearest driver who may take it."""

from __future__ import annotations

import heapq
from typing import NamedTuple

from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.quadtree import Quadtree


class Waiting(NamedTuple):
    age: tuple[int, int]
    order: str
    pickup: Position
    failed_by: str | None  # Gets it again only if nobody else could, even later.
    declined_by: frozenset[str]  # Never get it again.
    last_resort: frozenset[str]  # Get it only if nobody else can right now.


class Matcher:
    def __init__(self, radius_km: float | None, follows_reach: bool) -> None:
        """With `follows_reach`, a retry stops waiting for a driver who goes beyond the radius."""
        self.radius_km, self._follows_reach = radius_km, follows_reach
        self._awaited: dict[str, set[str]] = {}  # For each driver, the retries that wait for it.
        self.located: dict[str, Position] = {}  # Taking orders from a known position, busy or not.
        self._fine, self._coarse = Quadtree(), Quadtree()  # The available, by how well located.
        self._waiting: dict[str, Waiting] = {}
        # Orders that bar the same drivers share a heap, so blocked ones are skipped in one step.
        self._queues: dict[tuple[str | None, frozenset[str]], list[Waiting]] = {}
        self._heads: list[tuple[tuple[int, int], int, Waiting]] = []  # Also holds former ones.
        self._sequence = 0
        self._out_of_reach = Quadtree()  # Orders kept out of the queues until a driver comes near.
        self._settled = True  # Nothing has happened that could free a blocked order.

    def add_order(self, order: Waiting) -> None:
        self._waiting[order.order] = order
        queue = self._queues.setdefault((order.failed_by, order.declined_by), [])
        heapq.heappush(queue, order)
        if queue[0] is order:
            self._push_head(order)
        self._settled = False

    def withdraw_order(self, order: str) -> None:
        """Stop an order waiting. It leaves its queue only when its turn comes."""
        self._waiting.pop(order, None)
        if order in self._out_of_reach.positions:
            self._out_of_reach.remove(order)

    def update_driver(
        self, driver: str, position: Position | None, busy: bool, coarse: bool
    ) -> None:
        """Record a driver's place and state. `position` is None if it would take no order."""
        far, was_in = self._out_of_reach, self._tree_of(driver)
        if position is not None:
            self.located[driver] = position
            if driver in self._awaited:
                self._stop_awaiting(driver)
        elif self.located.pop(driver, None):
            self._settled = False
            for order in [order for order in far.positions if self._waiting[order].failed_by]:
                self._call_back(order)
        tree = None if position is None or busy else self._coarse if coarse else self._fine
        if was_in and was_in is not tree:
            was_in.remove(driver)
        if tree and position:
            tree.put(driver, position)
            self._settled = self._settled and was_in is not None
            while far.positions and self._reaches(driver, far.positions[far.nearest(position, ())]):
                self._call_back(far.nearest(position, ()))

    def next_match(self) -> tuple[str, str] | None:
        """Take an order off the queue, and name its driver. The caller then marks them busy."""
        if self._settled:
            return None
        match, blocked = None, []
        while self._heads and (self._fine.positions or self._coarse.positions) and not match:
            _, _, order = heapq.heappop(self._heads)
            queue = self._queues.get((order.failed_by, order.declined_by))
            if not queue or queue[0] is not order:
                continue
            if self._waiting.get(order.order) is not order:
                pass
            elif (driver := self._driver_for(order)) is not None:
                match = self._waiting.pop(order.order).order, driver
            elif self.radius_km:
                self._out_of_reach.put(order.order, order.pickup)
            else:
                blocked.append(order)
                continue
            self._advance(queue)
        for order in blocked:
            self._push_head(order)
        self._settled = match is None
        return match

    def has_free_driver(self, pickup: Position, barred: frozenset[str]) -> bool:
        """Whether any available driver, but for the barred ones, is within the radius."""
        trees = (tree for tree in (self._fine, self._coarse) if not tree.positions.keys() <= barred)
        return any(self._reaches(tree.nearest(pickup, barred), pickup) for tree in trees)

    def has_busy_driver(self, pickup: Position, barred: frozenset[str]) -> bool:
        """Whether any busy driver, but for the barred ones, is within the radius."""
        busy = (driver for driver in self.located if not self._tree_of(driver))
        return any(driver not in barred and self._reaches(driver, pickup) for driver in busy)

    def _driver_for(self, order: Waiting) -> str | None:
        barred = order.declined_by
        if order.failed_by is not None:
            others = barred | {order.failed_by}
            rivals = (d for d in self.located if d not in others and self._reaches(d, order.pickup))
            if (rival := next(rivals, None)) is not None:
                barred = others
                if self.radius_km and self._follows_reach:
                    self._awaited.setdefault(rival, set()).add(order.order)
        for tree in self._fine, self._coarse:
            for avoid in barred | order.last_resort, barred:
                if not tree.positions.keys() <= avoid:
                    driver = tree.nearest(order.pickup, avoid)
                    if self._reaches(driver, order.pickup):
                        return driver
        return None

    def _tree_of(self, driver: str) -> Quadtree | None:
        if driver in self._fine.positions:
            return self._fine
        return self._coarse if driver in self._coarse.positions else None

    def _stop_awaiting(self, driver: str) -> None:
        """Call back the retries that waited for this driver, if it can no longer reach them."""
        pickups = self._out_of_reach.positions
        waiting = {order for order in self._awaited.pop(driver) if order in pickups}
        if reached := {order for order in waiting if self._reaches(driver, pickups[order])}:
            self._awaited[driver] = reached
        for order in sorted(waiting - reached):
            self._call_back(order)

    def _reaches(self, driver: str, pickup: Position) -> bool:
        radius = self.radius_km
        return not radius or haversine(self.located[driver], pickup) <= radius * 1000

    def _call_back(self, order: str) -> None:
        self._out_of_reach.remove(order)
        self.add_order(self._waiting[order])

    def _advance(self, queue: list[Waiting]) -> None:
        gone = heapq.heappop(queue)
        if queue:
            self._push_head(queue[0])
        else:
            del self._queues[gone.failed_by, gone.declined_by]

    def _push_head(self, order: Waiting) -> None:
        self._sequence += 1
        heapq.heappush(self._heads, (order.age, self._sequence, order))
