"""Follow the status updates of a simulated day, and turn them into its report."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from dataclasses import dataclass

from extras.dispatch.protocol import TICKS_PER_MS, Json
from main import Score, best_agent, report_rows


@dataclass
class _Outcome:
    placed: int
    status: str = "placed"
    attempts: int = 0
    driver: str | None = None
    minutes: float = 0


class OrderBook:
    def __init__(self) -> None:
        self._orders: dict[str, _Outcome] = {}

    def on_status(self, event: Json) -> None:
        update, now = event["message"], int(event["timetoken"])
        order = self._orders.setdefault(update["orderId"], _Outcome(placed=now))
        order.status, order.minutes = update["status"], (now - order.placed) / TICKS_PER_MS / 60_000
        if order.status == "dispatched":
            order.attempts, order.driver = order.attempts + 1, update["driverId"]

    def report(self, metres: dict[str, float]) -> Json:
        """`metres` is how far each driver went, failed attempts included."""
        delivered = [order for order in self._orders.values() if order.status == "delivered"]
        counts = Counter(order.driver for order in delivered)
        scores = {driver: Score(counts[driver], metres[driver] / 1000) for driver in metres}
        return {
            "agents": report_rows(scores),
            "best_agent": best_agent(scores),
            "orders": {name: _order_row(order) for name, order in self._orders.items()},
            "summary": self._summary(sorted(order.minutes for order in delivered)),
        }

    def _summary(self, minutes: list[float]) -> Json:
        orders = self._orders.values()
        rank = math.ceil(len(minutes) * 9 / 10)  # Nearest rank: a time that some order really took.
        return {
            "orders": len(orders),
            "delivered": len(minutes),
            "cancelled": sum(order.status == "cancelled" for order in orders),
            "failed_attempts": sum(order.attempts for order in orders) - len(minutes),
            "median_minutes": round(statistics.median(minutes), 2) if minutes else None,
            "p90_minutes": round(minutes[rank - 1], 2) if minutes else None,
        }


def _order_row(order: _Outcome) -> Json:
    return {
        "status": order.status,
        "attempts": order.attempts,
        "driver": order.driver,
        "minutes": round(order.minutes, 2),
    }
