"""A log's report: the orders, distances and hours that its events show."""

from __future__ import annotations

import json
import math
from collections import defaultdict

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.protocol import (
    PRESENCE_SUFFIX,
    STATUS_UPDATES,
    TICKS_PER_MS,
    Json,
    driver_of,
    timetoken_or_zero,
)
from extras.dispatch.day.times import Span
from extras.dispatch.reporting.report import OrderBook
from extras.dispatch.reporting.summary import Fleet, day_summary
from extras.files import safe_write


class DayRecord:
    """Gathers from a log what the simulation knows by itself: distances, and time on duty."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._book = dispatcher, OrderBook()
        self._metres: dict[str, float] = defaultdict(float)
        self._last_stood: dict[str, Position] = {}
        self._duties: dict[str, list[Span]] = defaultdict(list)

    def hear(self, event: Json, answers: list[Json]) -> None:
        """After the dispatcher has heard it."""
        for answer in answers:
            if answer["channel"] == STATUS_UPDATES and answer["message"]["status"] != "rejected":
                self._book.on_status(answer)
        channel = event["channel"].removesuffix(PRESENCE_SUFFIX)
        name = driver_of(channel) or str(event.get("driverId"))
        if not (driver := self._dispatcher.drivers.get(name)):
            return
        now, spans = self._dispatcher.latest_time() // TICKS_PER_MS, self._duties[name]
        was_on_duty = bool(spans) and spans[-1][1] == math.inf
        if was_on_duty != (driver.present and driver.taking_orders and not driver.is_removed):
            spans.append((spans.pop()[0], now) if was_on_duty else (now, math.inf))
        fix, last = driver.track.fix, self._last_stood.get(name)
        if driver.has_joined and not (driver.present or driver.order):
            self._last_stood.pop(name, None)  # The way home and back is not the day's work.
        elif fix and fix.timetoken == timetoken_or_zero(event) and not driver.track.is_coarse(fix):
            metres = haversine(last, fix.position) if last else 0
            if not last or metres > fix.accuracy:  # Less is the jitter of one who stands.
                self._metres[name] += metres
                self._last_stood[name], self._book.moved_at[name] = fix.position, now

    def save(self, path: str, source: str) -> list[str]:
        """Write the report, and return its summary."""
        metres = {name: self._metres[name] for name in self._dispatcher.drivers}
        end = self._dispatcher.latest_time() // TICKS_PER_MS  # Nothing is known beyond it.
        report = {**self._book.report(metres, self._duties, end), "time_zone": "UTC"}
        with safe_write(path, source) as file:
            file.write(json.dumps(report, indent=4))
        summary = day_summary(None, report, Fleet(self._dispatcher.drivers), None)
        return [*summary, "Times are in UTC.", f"Report: {path}"]
