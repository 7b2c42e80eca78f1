"""Follow the status updates of a simulated day, and turn them into its report."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from dataclasses import dataclass, field

from extras.dispatch.clock import time_text
from extras.dispatch.protocol import TICKS_PER_MS, Json
from extras.dispatch.scenario import Scenario
from main import Score, best_agent, report_rows

_NO_TIMES = Scenario({}, {}, [])


@dataclass
class _Outcome:
    placed: int
    ended: int | None = None
    status: str = "placed"
    attempts: int = 0
    driver: str | None = None
    late: bool = False
    failures: list[Json] = field(default_factory=list)

    @property
    def minutes(self) -> float:
        return ((self.ended or self.placed) - self.placed) / TICKS_PER_MS / 60_000


class OrderBook:
    def __init__(self, scenario: Scenario = _NO_TIMES) -> None:
        self._orders: dict[str, _Outcome] = {}
        self._midnight_ms = scenario.midnight_ms
        self._due = {
            name: t.due_ms * TICKS_PER_MS for name, t in scenario.times.items() if t.due_ms
        }

    def on_status(self, event: Json) -> None:
        update, now = event["message"], int(event["timetoken"])
        order = self._orders.setdefault(update["orderId"], _Outcome(placed=now))
        order.status = update["status"]
        if order.status == "dispatched":
            order.attempts, order.driver = order.attempts + 1, update["driverId"]
        elif order.status == "failed":
            failure = {"driver": update["driverId"], "reason": update.get("reason")}
            order.failures.append({**failure, "at": self._time(now)})
        elif order.status in ("delivered", "cancelled"):
            order.ended = now
            order.late = order.status == "delivered" and now > self._due.get(update["orderId"], now)

    def report(self, metres: dict[str, float]) -> Json:
        """`metres` is how far each driver went, failed attempts included."""
        delivered = [order for order in self._orders.values() if order.status == "delivered"]
        counts = Counter(order.driver for order in delivered)
        scores = {driver: Score(counts[driver], metres[driver] / 1000) for driver in metres}
        return {
            "agents": report_rows(scores),
            "best_agent": best_agent(scores),
            "orders": {name: self._row(order) for name, order in self._orders.items()},
            "summary": self._summary([order.minutes for order in delivered]),
        }

    def _summary(self, minutes: list[float]) -> Json:
        orders = self._orders.values()
        median, p90 = median_and_p90(minutes)
        return {
            "orders": len(orders),
            "delivered": len(minutes),
            "cancelled": sum(order.status == "cancelled" for order in orders),
            "failed_attempts": sum(len(order.failures) for order in orders),
            "median_minutes": median,
            "p90_minutes": p90,
            "late": sum(order.late for order in orders),
            "open": sum(order.ended is None for order in orders),
        }

    def _row(self, order: _Outcome) -> Json:
        return {
            "status": order.status,
            "attempts": order.attempts,
            "driver": order.driver,
            "minutes": None if order.ended is None else round(order.minutes, 2),
            "placed_at": self._time(order.placed),
            "ended_at": None if order.ended is None else self._time(order.ended),
            "late": order.late,
            "failures": order.failures,
        }

    def _time(self, timetoken: int) -> str:
        return time_text(timetoken // TICKS_PER_MS, self._midnight_ms)


def median_and_p90(minutes: list[float]) -> tuple[float | None, float | None]:
    if not minutes:
        return None, None
    rank = math.ceil(len(minutes) * 9 / 10)  # Nearest rank: a time that some order really took.
    return round(statistics.median(minutes), 2), round(sorted(minutes)[rank - 1], 2)
