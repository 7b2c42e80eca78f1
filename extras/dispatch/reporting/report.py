"""Follow a day's status updates, and turn them into its report."""

from __future__ import annotations

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import chain

from extras.days import report_row, score_of
from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.orders import Order
from extras.dispatch.core.protocol import TICKS_PER_MS, Json
from extras.dispatch.day.scenario import OrderTimes
from extras.dispatch.day.times import (
    HOUR_MS,
    Span,
    gaps_between,
    local_midnight,
    local_offset,
    meets,
    merged,
    midnight_before,
    overlaps,
    time_text,
)
from main import best_agent

_MAX_HOURS = 48  # Of a longer day, only the hours that have orders are given.
_WAITS, _ENDS = ("placed", "failed"), ("delivered", "cancelled")
_AT_A_STOP = "driver-arrived-pickup", "driver-nearby"
PARTS = "booked_ahead", "waiting", "travelling", "standing"


@dataclass
class _Outcome:
    name: str
    placed: int  # Times are in ms.
    offered: int
    since: int  # Its last change of status.
    status: str = "placed"
    attempts: int = 0
    driver: str | None = None
    due: int | None = None
    failures: list[Json] = field(default_factory=list)
    waits: list[Span] = field(default_factory=list)  # For a driver, and over.
    standing: int = 0

    @property
    def minutes_late(self) -> float | None:
        """How late it was delivered, or None if it had no due time or was not delivered."""
        if not (self.due and self.status == "delivered"):
            return None
        return max(self.since - self.due, 0) / 60_000

    @property
    def late(self) -> bool:
        return bool(self.minutes_late)

    @property
    def waiting(self) -> float:
        return sum(end - start for start, end in self.waits)

    @property
    def every_wait(self) -> list[Span]:
        return self.waits + [(self.since, math.inf)] * (self.status in _WAITS)

    @property
    def minutes(self) -> float:
        return (self.since - self.placed) / 60_000

    @property
    def minutes_from_offer(self) -> float:
        """The time that it took to deliver, without the time for which it was booked ahead."""
        return (self.since - self.offered) / 60_000

    @property
    def parts(self) -> list[float]:
        travelling = self.since - self.offered - self.waiting - self.standing
        parts = self.offered - self.placed, self.waiting, travelling, self.standing
        return [part / 60_000 for part in parts]


class OrderBook:
    def __init__(self, dispatcher: Dispatcher, times: Mapping[str, OrderTimes]) -> None:
        """Begin an empty book. `times` has the ready and due times, which a log lacks."""
        self._dispatcher = dispatcher
        self._local_day: date | None = None  # If set, times are in this machine's zone.
        self.moved_at: dict[str | None, int] = {}  # When each driver last changed its position.
        self._times, self._midnight_ms = times, 0
        self._orders: dict[str, _Outcome] = {}
        self._latest: dict[str, _Outcome] = {}  # An ID can be used again.
        self._unready: list[Span] = []  # When a driver stood at a pickup until its order was ready.
        self._uses: Counter[str] = Counter()
        self._spans: dict[str | None, list[Span]] = defaultdict(list)  # With each driver, or none.

    def on_status(self, event: Json) -> None:
        update, now = event["message"], int(event["timetoken"]) // TICKS_PER_MS
        name = update["orderId"]
        order, times = self._latest.get(name), self._times.get(name)
        if update["status"] == "rejected":
            return
        if not order or order.status in _ENDS:
            offered = max(now, self._dispatcher.orders.whole[name].offered_at // TICKS_PER_MS)
            self._open(_Outcome(name, now, offered, offered, due=times.due_ms if times else None))
            return
        if now < order.offered and not order.attempts:  # Cancelled or given out ahead of its time.
            order.offered = order.since = max(now, order.placed)
        now = max(now, order.since)  # A late event takes no time back.
        self._spans[_holder(order)].append((order.since, now))
        if order.status in _WAITS and now > order.since:
            order.waits.append((order.since, now))
        elif order.status in _AT_A_STOP:
            stood = max(now - max(order.since, self.moved_at.get(order.driver, 0)), 0)
            order.standing += stood
            if stood and times and now == times.ready_ms:
                self._unready.append((now - stood, now))
        order.status, order.since = update["status"], now
        if order.status == "dispatched":
            order.attempts, order.driver = order.attempts + 1, update["driverId"]
        elif order.status == "failed":
            failure = {"driver": update["driverId"], "reason": update.get("reason")}
            order.failures.append({**failure, "at": now})
        elif order.status == "delivered":
            order.driver = update.get("driverId", order.driver)

    def carry_in(self, order: Order) -> None:
        """Follow an order that was open when the log began, unless it is being followed already."""
        known = self._latest.get(order.id)
        if known and known.status not in _ENDS:
            return
        placed, offered = order.age[0] // TICKS_PER_MS, order.offered_at // TICKS_PER_MS
        since = max(offered, order.status_since // TICKS_PER_MS)
        outcome = _Outcome(order.id, placed, offered, since, order.status, order.retry_count)
        taken = order.attempt.began // TICKS_PER_MS if order.attempt else since
        outcome.waits = [(offered, taken)] if taken > offered else []
        if order.attempt:
            outcome.attempts, outcome.driver = order.retry_count + 1, order.attempt.driver
        self._open(outcome)

    def offered_at(self, name: str) -> int:
        return self._latest[name].offered

    def keep_only(self, day: date, until: float) -> int:
        """Keep the orders offered from that local date until then, and return how many there are.

        The report's times are then local, and count from that date.
        """
        since = local_midnight(day)
        kept = [order for order in self._orders.values() if since <= order.offered < until]
        self._orders, self._uses = {}, Counter()
        for order in kept:
            self._open(order)
        self._local_day, self._midnight_ms = day, midnight_before(since + local_offset(since))
        return len(kept)

    def report(
        self,
        metres: dict[str, float],
        duties: Mapping[str, list[Span]],
        end_ms: float,
        measured: Container[str],
    ) -> Json:
        """Build the day's report. `metres` is how far each driver went, in all its attempts.

        A driver who was not `measured` has only its straight legs, so it is best only by default.
        """
        delivered = [order for order in self._orders.values() if order.status == "delivered"]
        counts = Counter(order.driver for order in delivered)
        scores = {name: score_of(counts[name], metres[name] / 1000) for name in sorted(metres)}
        # A distance here adds up thousands of steps, so its noise is more than main.py allows for.
        ranks = {name: s._replace(efficiency=round(s.efficiency, 9)) for name, s in scores.items()}
        means = [round(statistics.fmean(part), 2) for part in zip(*(o.parts for o in delivered))]
        return {
            "agents": {name: report_row(score) for name, score in scores.items()},
            "best_agent": best_agent({n: ranks[n] for n in ranks if n in measured})
            or best_agent(ranks),
            "orders": {name: self._row(order) for name, order in self._orders.items()},
            "summary": self._summary([order.minutes_from_offer for order in delivered]),
            "mean_minutes": dict(zip(PARTS, means)) or None,
            "hours": list(self._hours(duties, end_ms)),
        }

    def _open(self, order: _Outcome) -> None:
        name = order.name
        if not self._orders or order.placed < self._midnight_ms:
            self._midnight_ms = midnight_before(order.placed)
        key = name
        while key in self._orders:
            self._uses[name] += 1
            key = f"{name} ({self._uses[name] + 1})"
        self._orders[key] = self._latest[name] = order

    def _summary(self, minutes: list[float]) -> Json:
        orders = self._orders.values()
        median, p90 = _median_and_p90(minutes)
        return {
            "orders": len(orders),
            "delivered": len(minutes),
            "cancelled": sum(order.status == "cancelled" for order in orders),
            "failed_attempts": sum(len(order.failures) for order in orders),
            "median_minutes": median,
            "p90_minutes": p90,
            "late": sum(order.late for order in orders),
            "open": sum(order.status not in _ENDS for order in orders),
        }

    def _row(self, order: _Outcome) -> Json:
        has_ended, parts = order.status in _ENDS, [round(part, 2) for part in order.parts]
        return {
            "status": order.status,
            "attempts": order.attempts,
            "driver": order.driver,
            "minutes": round(order.minutes, 2) if has_ended else None,
            "placed_at": self._time(order.placed),
            "ended_at": self._time(order.since) if has_ended else None,
            "due_at": self._time(order.due) if order.due else None,
            "late": order.late,
            "minutes_late": order.minutes_late and round(order.minutes_late, 2),
            "failures": [{**each, "at": self._time(each["at"])} for each in order.failures],
            "split": dict(zip(PARTS, parts)) if has_ended else None,
        }

    def _hours(self, duties: Mapping[str, list[Span]], end_ms: float) -> Iterator[Json]:
        nobody, unready = gaps_between(chain(*duties.values())), list(merged(self._unready))
        duties = {name: [(a, min(b, end_ms)) for a, b in own] for name, own in duties.items()}
        by_hour = defaultdict(list)
        odd = local_midnight(self._local_day) % HOUR_MS if self._local_day else 0
        spans = defaultdict(list, {holder: own[:] for holder, own in self._spans.items()})
        for order in self._orders.values():
            if order.offered > end_ms:  # A booking whose time has not come.
                continue
            by_hour[_hour_of(order.offered, odd)].append(order)
            if order.status not in _ENDS:
                spans[_holder(order)].append((order.since, math.inf))
        whole = range(min(by_hour, default=1), max(by_hour, default=0) + 1, HOUR_MS)
        hours = whole if len(whole) <= _MAX_HOURS else sorted(by_hour)
        for hour, (queue, _), (drivers, _), (_, on_duty), (_, busy) in zip(
            hours,
            _sweep(spans[None], hours),
            _sweep(chain(*(_hours_touched(own, odd) for own in duties.values())), hours),
            _sweep(chain(*duties.values()), hours),
            _sweep(chain(*(overlaps(merged(spans[name]), duties[name]) for name in duties)), hours),
        ):
            orders = by_hour[hour]
            delivered = (order for order in orders if order.status == "delivered")
            median, p90 = _median_and_p90([order.minutes_from_offer for order in delivered])
            waited = sum(order.waiting for order in orders) / 60_000
            unserved = sum(order.status in _WAITS for order in orders)  # Their waits have no end.
            yield {
                "hour": self._time(hour).replace(":00:00", ":00"),
                "orders": len(orders),
                "drivers": drivers,
                "median_minutes": median,
                "p90_minutes": p90,
                "mean_wait_minutes": round(waited / len(orders), 2)
                if orders and not unserved
                else None,
                "still_waiting": unserved,
                "longest_queue": queue,
                "busy_percent": round(100 * busy / on_duty) if on_duty else None,
                "late": sum(order.late for order in orders),
                "waited_with_none_on_duty": sum(meets(o.every_wait, nobody) for o in orders),
                "waited_while_drivers_stood": sum(meets(o.every_wait, unready) for o in orders),
            }

    def _time(self, time_ms: int) -> str:
        offset = local_offset(time_ms) if self._local_day else 0
        return time_text(time_ms + offset, self._midnight_ms)


def _holder(order: _Outcome) -> str | None:
    return None if order.status in _WAITS else order.driver


def _median_and_p90(minutes: list[float]) -> tuple[float | None, float | None]:
    if not minutes:
        return None, None
    rank = math.ceil(len(minutes) * 9 / 10)  # Nearest rank: a time that some order really took.
    return round(statistics.median(minutes), 2), round(sorted(minutes)[rank - 1], 2)


def _sweep(spans: Iterable[Span], hours: Sequence[int]) -> Iterator[tuple[int, float]]:
    """For each hour: the most spans under way at once, and their total time within it."""
    edges = sorted((edge for a, b in spans if a < b for edge in ((a, 1), (b, -1))), reverse=True)
    under_way = 0
    for hour in hours:
        most, total = 0, 0.0
        now: float = hour
        end = now + HOUR_MS
        while now < end:
            while edges and edges[-1][0] <= now:
                under_way += edges.pop()[1]
            until = min(edges[-1][0], end) if edges else end
            most, total, now = max(most, under_way), total + under_way * (until - now), until
        yield most, total


def _hour_of(time_ms: float, odd: int) -> int:
    """When the hour of this moment began. In a zone such as +05:30, hours begin `odd` ms late."""
    return int((time_ms - odd) // HOUR_MS) * HOUR_MS + odd


def _hours_touched(spans: Iterable[Span], odd: int) -> Iterator[Span]:
    """One driver's spans, widened to whole hours, with no hour given twice."""
    return merged(
        (_hour_of(start, odd), end if end == math.inf else _hour_of(end - 1, odd) + HOUR_MS)
        for start, end in spans
        if start < end
    )
