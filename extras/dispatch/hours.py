"""The simulated day, hour by hour."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

from extras.dispatch.protocol import Json
from extras.dispatch.report import median_and_p90
from extras.dispatch.scenario import Scenario
from extras.text import clock_text, count_text
from main import format_table

_HOUR_MS = 3_600_000
_MAX_HOURS = 48
_BAR = 20


def hourly_table(scenario: Scenario, report: Json) -> Iterator[str]:
    """An order counts in the hour it was placed, and a driver in any that its shift touches."""
    orders = defaultdict(list)
    for name, times in scenario.times.items():
        orders[times.placed_ms // _HOUR_MS].append(report["orders"][name])
    if not orders:
        return
    span = range(min(orders), max(orders) + 1)
    hours = span if len(span) <= _MAX_HOURS else sorted(orders)
    peak, duties, midnight = max(map(len, orders.values())), scenario.duties(), scenario.midnight_ms
    rows = [["Hour", "Orders", "Drivers", "Median min", "90th pct", ""]]
    for hour in hours[:_MAX_HOURS]:
        start, placed = hour * _HOUR_MS, orders[hour]
        on_duty = sum(max(on, start) < min(off, start + _HOUR_MS) for on, off in duties)
        minutes = [order["minutes"] for order in placed if order["status"] == "delivered"]
        figures = ["-" if figure is None else f"{figure:.2f}" for figure in median_and_p90(minutes)]
        label = clock_text((start - midnight) / 1000).replace(":00:00", ":00")
        bar = "#" * math.ceil(_BAR * len(placed) / peak)
        rows.append([label, str(len(placed)), str(on_duty), *figures, bar])
    yield from format_table(rows, "<>>>><")
    if len(hours) > _MAX_HOURS:
        yield f"... and {count_text(len(hours) - _MAX_HOURS, 'more hour')}"
