"""What a dispatch desk reads from a log: how things stand at its end, and the day's report."""

from __future__ import annotations

import json
import math
import time
from collections import defaultdict
from collections.abc import Iterator

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.protocol import (
    PRESENCE_SUFFIX,
    STATUS_UPDATES,
    TICKS_PER_MS,
    TICKS_PER_SECOND,
    Json,
    driver_of,
    timetoken_or_zero,
)
from extras.dispatch.logs.notices import Gap, Notices
from extras.dispatch.reporting.drivers import Fleet
from extras.dispatch.reporting.hours import Span
from extras.dispatch.reporting.report import OrderBook
from extras.dispatch.reporting.summary import day_summary
from extras.files import safe_write
from extras.terminal import format_table
from extras.text import age_text, clock_text

_BEHIND_TICKS = 120 * TICKS_PER_SECOND  # `live` catches up every 50 s.
_MAX_OF_A_KIND = 10


def status(dispatcher: Dispatcher, notices: Notices) -> Iterator[str]:
    notices.forget(dispatcher.latest_time())
    now, fleet = dispatcher.latest_time() // TICKS_PER_MS, Fleet(dispatcher.drivers)
    yield f"At {_utc_text(dispatcher.latest_time())}: {fleet.counts()}"
    if now:  # All else is as of then, so a journal whose `live` has died would look healthy.
        yield f"That was the last event, {age_text(time.time() * 1000 - now)} ago."
    if trouble := _trouble(dispatcher):
        yield trouble
    rows = [["Driver", "State", "Position", "Age", "Order"]]
    for name, state in sorted(fleet.states().items()):
        driver, fix = dispatcher.drivers[name], dispatcher.drivers[name].track.fix
        age = age_text(now - fix.timestamp) if fix else "-"
        rows.append([name, state, fleet.where(name), age, driver.order.id if driver.order else "-"])
    yield from format_table(rows, "<<<><")
    yield ""
    rows, reasons = [["Order", "Status", "Driver", "Minutes", "Why it waits"]], dispatcher.reasons()
    for order in sorted(dispatcher.orders.whole.values(), key=lambda order: order.age):
        if order.is_open:
            minutes = f"{(now - order.age[0] // TICKS_PER_MS) / 60_000:.1f}"
            holder = order.attempt.driver if order.attempt else "-"
            rows.append([order.id, order.status, holder, minutes, reasons.why_open(order)])
    none = "No order is known to be open." if trouble or notices.gaps else "No order is open."
    yield from format_table(rows, "<<<><") if rows[1:] else [none]
    for (name, lost), when in dispatcher.stray_parcels().items():
        yield f"{name} still has {lost}'s parcel: it lost the order at {_utc_text(when)}."
    yield from _latest([_gap_text(gap) for gap in notices.gaps])
    for kind in (
        notices.rejected.values(),
        notices.unreadable.values(),
        notices.set_aside,
        dispatcher.far_deliveries(),
    ):
        yield from _latest([f"At {_utc_text(when)}, {text}" for when, text in sorted(kind)])


def _latest(lines: list[str]) -> Iterator[str]:
    """Of each kind, so that a flood of one hides no other."""
    yield from lines[-_MAX_OF_A_KIND:]
    if earlier := len(lines[:-_MAX_OF_A_KIND]):
        yield f"... and {earlier:,} earlier like these"


def _gap_text(gap: Gap) -> str:
    since, until = (
        time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(each // TICKS_PER_SECOND))
        for each in (gap.since, gap.until)
    )
    return f"Orders and reports from {since} to {until} UTC may be missing: {gap.cause}"


def _trouble(dispatcher: Dispatcher) -> str:
    now, caught_up = dispatcher.latest_time(), dispatcher.caught_up_at()

    def since(then: int) -> str:
        # Up to the present, since in an outage no event comes to move the log's time on.
        length = age_text(max(now / TICKS_PER_MS, time.time() * 1000) - then / TICKS_PER_MS)
        return f"since {_utc_text(then)}, for {length}" if then else "since the start"

    if (held := dispatcher.held_since()) is not None:
        return f"Assigning is held {since(held)}: a feed is lost, or is being caught up on."
    if caught_up and now - caught_up > _BEHIND_TICKS:
        return f"Not caught up {since(caught_up)}: orders may be missing, and none can time out."
    return ""


def _utc_text(timetoken: int) -> str:
    return f"{clock_text(timetoken // TICKS_PER_SECOND % 86_400)} UTC"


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
