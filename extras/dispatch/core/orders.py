"""The orders by ID: whole while they matter, then only as an ID that is in use, then not at all."""

from __future__ import annotations

from collections import Counter

from extras.dispatch.core.protocol import TICKS_PER_SECOND, NewOrder, Report
from extras.dispatch.core.state import Order

_WHOLE_TICKS = 10 * 60 * TICKS_PER_SECOND  # After its end, so that late reports are known as such.
_IN_USE_TICKS = 6 * 3600 * TICKS_PER_SECOND


class Orders:
    def __init__(self) -> None:
        self.whole: dict[str, Order] = {}
        self.cancelled_early: dict[str, int] = {}  # Heard before their orders, and dated when.
        self.reuses_ids = False
        self._over: dict[str, tuple[int, int]] = {}  # When each ended, and a hash of its points.
        self._earlier: Counter[str] = Counter()  # The statuses of those no longer whole.
        self._count = 0

    def add(self, new: NewOrder) -> Order:
        if old := self.whole.pop(new.order, None):
            self._earlier[old.status] += 1
        self._over.pop(new.order, None)
        self._count += 1
        age = new.timetoken, self._count
        self.whole[new.order] = Order(new.order, new.pickup, new.dropoff, age, details=new.details)
        return self.whole[new.order]

    def points(self, name: str, timetoken: int) -> int | None:
        """A hash of the points of the order that has this ID then. None if the ID is free."""
        if order := self.whole.get(name):
            ended, points = timetoken if order.is_open else order.status_since, points_of(order)
        elif name in self._over:
            ended, points = self._over[name]
        else:
            return None
        return None if self.reuses_ids and timetoken - ended >= _IN_USE_TICKS else points

    def meant_by(self, report: Report) -> Order | None:
        """None for a report from the time of an earlier order with the same ID."""
        order = self.whole.get(report.order)
        is_earlier = order and self.reuses_ids and order.age[0] - report.timetoken >= _IN_USE_TICKS
        return None if is_earlier else order

    def status_counts(self) -> Counter[str]:
        return self._earlier + Counter(order.status for order in self.whole.values())

    def shrink(self, now: int) -> None:
        """This changes no answer, so it can be done at any time."""
        for order in list(self.whole.values()):
            if not order.is_open and now - order.status_since > _WHOLE_TICKS:
                self._over[order.id] = order.status_since, points_of(order)
                self._earlier[self.whole.pop(order.id).status] += 1

    def forget(self, now: int) -> None:
        """Only once everything up to `now` has been heard, or a late repeat would seem new."""
        self.shrink(now)
        since = now - _IN_USE_TICKS
        self._over = {name: over for name, over in self._over.items() if over[0] > since}
        self.cancelled_early = {name: t for name, t in self.cancelled_early.items() if t > since}


def points_of(order: Order | NewOrder) -> int:
    return hash((order.pickup, order.dropoff))
