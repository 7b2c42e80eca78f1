"""What the terminal says after a day: the fleet, each hour, the totals, and what would help."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import groupby

from extras.dispatch.core.protocol import Json
from extras.dispatch.day.clock import time_text
from extras.dispatch.day.scenario import Scenario
from extras.dispatch.reporting.drivers import Fleet
from extras.dispatch.reporting.report import MAX_HOURS
from extras.terminal import format_table
from extras.text import count_text, list_text

_BAR = 20
_LONG_WAIT_MINUTES = 2  # In an hour whose orders wait so long on average, drivers are short.
_BOOKING_MINUTES = 45  # Food is ready sooner than this.


def day_summary(
    scenario: Scenario | None, report: Json, monitor: Fleet, at_ms: int | None
) -> Iterator[str]:
    """A log has no scenario."""
    yield ""
    if scenario and at_ms is not None:
        yield f"At {time_text(at_ms, scenario.midnight_ms)}: {monitor.counts()}"
    yield from monitor.table()
    if report["hours"]:
        yield ""
        yield from _hourly_table(report["hours"])
    yield ""
    yield from _totals(scenario, report)
    if mean := report["mean_minutes"]:
        parts = "{waiting:.2f} waiting for a driver, {travelling:.2f} travelling"
        parts += ", {standing:.2f} standing at stops"
        booked = ", after {booked_ahead:.2f} booked ahead" if mean["booked_ahead"] else ""
        yield f"Mean minutes: {parts}{booked}".format(**mean)
    if report["hours"]:
        yield _verdict(report["hours"]) + (_booking_hint(scenario, report) if scenario else "")


def _hourly_table(hours: list[Json]) -> Iterator[str]:
    peak = max(hour["orders"] for hour in hours)
    rows = [["Hour", "Orders", "Drivers", "Median min", "90th pct", "Wait min", "Queue", "Busy"]]
    rows[0].append("")  # Over the bar.
    for hour in hours[:MAX_HOURS]:
        minutes = hour["median_minutes"], hour["p90_minutes"], hour["mean_wait_minutes"]
        cells = [hour["hour"], str(hour["orders"]), str(hour["drivers"])]
        cells += ["-" if figure is None else f"{figure:.2f}" for figure in minutes]
        busy = "-" if hour["busy_percent"] is None else f"{hour['busy_percent']}%"
        bar = "#" * math.ceil(_BAR * hour["orders"] / peak)
        rows.append([*cells, str(hour["longest_queue"]), busy, bar])
    yield from format_table(rows, "<>>>>>>><")
    if len(hours) > MAX_HOURS:
        yield f"... and {count_text(len(hours) - MAX_HOURS, 'more hour')}"


def _totals(scenario: Scenario | None, report: Json) -> Iterator[str]:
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
        cause = (
            ", with no driver left on duty" if scenario and scenario.orders else ""
        )  # A log just ends.
        yield f"{count_text(summary['open'], 'order')} still open{cause}"
    if "skipped_rows" in summary:
        yield f"{count_text(summary['skipped_rows'], 'bad row')} skipped"
    if scenario and any(times.due_ms for times in scenario.times.values()):
        yield f"{summary['late']} delivered late"
    if summary["delivered"]:
        times = "median {median_minutes:.2f}, 90th percentile {p90_minutes:.2f}".format(**summary)
        yield f"Minutes to deliver: {times}"


def _booking_hint(scenario: Scenario, report: Json) -> str:
    held = [
        name
        for name, times in scenario.times.items()
        if (times.ready_ms or 0) - times.placed_ms > _BOOKING_MINUTES * 60_000
        and (report["orders"][name]["split"] or {}).get("standing", 0) > _BOOKING_MINUTES / 2
    ]
    if not held or scenario.lead_ms is not None:
        return ""
    advice = "--lead-minutes 20 offers an order only 20 minutes before it is ready"
    return f" But drivers stood waiting for advance bookings ({list_text(held)}); {advice}."


def _verdict(hours: list[Json]) -> str:
    def is_short(hour: Json) -> bool:
        return bool(hour["mean_wait_minutes"] >= _LONG_WAIT_MINUTES or hour["still_waiting"])

    runs = [[hour["hour"] for hour in run] for short, run in groupby(hours, is_short) if short]
    if not runs:
        wait = f"in every hour, orders wait under {_LONG_WAIT_MINUTES} minutes for one on average"
        return f"More drivers would help little: {wait}."
    when = list_text([run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs])
    queue = max(hour["longest_queue"] for hour in hours if is_short(hour))
    where = f"in the hour{'s' if sum(map(is_short, hours)) > 1 else ''} of {when}"
    return f"More drivers would help {where}: the queue reached {count_text(queue, 'order')}."
