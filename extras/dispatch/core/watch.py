"""What the desk should not lose sight of: long waits, stray parcels and far deliveries.

It decides nothing.
"""

from __future__ import annotations

from collections.abc import Iterator

from extras.dispatch.core.deadlines import Deadlines
from extras.dispatch.core.orders import Orders
from extras.dispatch.core.protocol import TICKS_PER_SECOND, Report
from extras.dispatch.core.state import Order

LONG_WAIT_MINUTES = 15
SHOWN_TICKS = 6 * 3600 * TICKS_PER_SECOND  # No event says that the desk has dealt with a thing.


class Watch:
    def __init__(self) -> None:
        self._waits = Deadlines()
        self._parcels: dict[tuple[str, str], int] = {}  # When each driver lost each order.
        self._far: list[tuple[int, str]] = []

    def begin_wait(self, order: Order) -> None:
        since = max(order.age[0], order.status_since)
        self._waits.set(order.id, "", since + LONG_WAIT_MINUTES * 60 * TICKS_PER_SECOND)

    def is_any_wait_due(self, now: int) -> bool:
        """Asked after every event, and nearly always false."""
        due = self._waits.earliest()
        return due is not None and due < now

    def long_waits(self, orders: Orders, now: int) -> Iterator[Order]:
        """Each order is given once."""
        for name, _ in self._waits.passed(now):
            order = orders.whole.get(name)
            if order and order.is_open and not (order.attempt or order.has_waited_long):
                order.has_waited_long = True
                yield order

    def note_parcel(self, driver: str, order: str, now: int) -> None:
        self._parcels[driver, order] = now

    def forget_parcel(self, report: Report) -> None:
        """Its driver has delivered the order after all, or has picked it up again."""
        self._parcels.pop((report.driver, report.order), None)

    def forget(self, now: int) -> None:
        self._parcels = self.stray_parcels(now)
        self._far = self.far_deliveries(now)

    def stray_parcels(self, now: int) -> dict[tuple[str, str], int]:
        return {key: lost for key, lost in self._parcels.items() if now - lost < SHOWN_TICKS}

    def note_far_delivery(self, warning: str, now: int) -> None:
        self._far.append((now, warning))

    def far_deliveries(self, now: int) -> list[tuple[int, str]]:
        return [each for each in self._far if now - each[0] < SHOWN_TICKS]
