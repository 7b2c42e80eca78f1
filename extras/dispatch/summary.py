"""What the terminal says after a simulated day: the fleet, each hour, and the totals."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

from extras.dispatch.clock import time_text
from extras.dispatch.monitor import Monitor
from extras.dispatch.protocol import Json
from extras.dispatch.report import median_and_p90
from extras.dispatch.scenario import Scenario
from extras.text import count_text
from main import format_table

_HOUR_MS = 3_600_000
_MAX_HOURS = 48
_BAR = 20


def day_summary(
    scenario: Scenario, report: Json, monitor: Monitor, at_ms: int | None
) -> Iterator[str]:
    yield ""
    if at_ms is not None:
        yield f"At {time_text(at_ms, scenario.midnight_ms)}: {monitor.counts()}"
    yield from monitor.table()
    if scenario.orders:
        yield ""
        yield from _hourly_table(scenario, report)
    yield ""
    yield from _totals(scenario, report)


def _hourly_table(scenario: Scenario, report: Json) -> Iterator[str]:
    """An order counts in the hour it was placed, and a driver in any that its shift touches."""
    orders = defaultdict(list)
    for name, times in scenario.times.items():
        orders[times.placed_ms // _HOUR_MS].append(report["orders"][name])
    span = range(min(orders), max(orders) + 1)
    hours = span if len(span) <= _MAX_HOURS else sorted(orders)
    peak, duties, midnight = max(map(len, orders.values())), scenario.duties(), scenario.midnight_ms
    rows = [["Hour", "Orders", "Drivers", "Median min", "90th pct", ""]]
    for hour in hours[:_MAX_HOURS]:
        start, placed = hour * _HOUR_MS, orders[hour]
        on_duty = sum(max(on, start) < min(off, start + _HOUR_MS) for on, off in duties)
        minutes = [order["minutes"] for order in placed if order["status"] == "delivered"]
        figures = ["-" if figure is None else f"{figure:.2f}" for figure in median_and_p90(minutes)]
        label = time_text(start, midnight).replace(":00:00", ":00")
        bar = "#" * math.ceil(_BAR * len(placed) / peak)
        rows.append([label, str(len(placed)), str(on_duty), *figures, bar])
    yield from format_table(rows, "<>>>><")
    if len(hours) > _MAX_HOURS:
        yield f"... and {count_text(len(hours) - _MAX_HOURS, 'more hour')}"


def _totals(scenario: Scenario, report: Json) -> Iterator[str]:
    summary, best = report["summary"], report["best_agent"]
    if best:
        row = report["agents"][best]
        deliveries = count_text(row["packages_delivered"], "delivery", "deliveries")
        yield f"Best agent: {best}, with {deliveries} in {row['total_distance']:.2f} km"
    else:
        yield "Best agent: none"
    counts = "{delivered} of {orders} orders delivered, {cancelled} cancelled".format(**summary)
    yield f"{counts}, {count_text(summary['failed_attempts'], 'failed attempt')}"
    if summary["open"]:
        yield f"{count_text(summary['open'], 'order')} still open, with no driver left on duty"
    if any(times.due_ms for times in scenario.times.values()):
        yield f"{summary['late']} delivered late"
    if summary["delivered"]:
        times = "median {median_minutes:.2f}, 90th percentile {p90_minutes:.2f}".format(**summary)
        yield f"Minutes to deliver: {times}"
