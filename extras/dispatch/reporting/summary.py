"""What the terminal says after a day: the fleet, each hour, the totals, and who waited."""

from __future__ import annotations

import math
import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby

from extras.dispatch.core.drivers import Driver
from extras.dispatch.core.geo import Position
from extras.dispatch.core.protocol import Json
from extras.dispatch.day.scenario import Scenario
from extras.dispatch.day.times import DAY_MS, time_text
from extras.terminal import format_table
from extras.text import count_text, list_text

_BAR = 20
_MAX_DRIVERS = 20
_MAX_ROWS = 8 * 24  # A week of nights touches eight dates.
_WORST_HOURS, _LATEST_ORDERS = 3, 5


class FleetTable:
    """The table of drivers, as the dispatcher believes them to be."""

    def __init__(self, drivers: Mapping[str, Driver]) -> None:
        self._drivers = drivers

    def states(self) -> dict[str, str]:
        return {name: _believed_state(driver) for name, driver in self._drivers.items()}

    def position(self, driver: str) -> Position | None:
        fix = self._drivers[driver].track.fix
        return fix.position if fix else None

    def where(self, driver: str) -> str:
        position = self.position(driver)
        return "{:.5f}, {:.5f}".format(*position) if position else "unknown"

    def counts(self) -> str:
        counts = Counter({"available": 0, "busy": 0, "offline": 0})
        counts.update(self.states().values())
        return ", ".join(f"{count} {state}" for state, count in counts.items())

    def table(self) -> Iterator[str]:
        states = sorted(self.states().items())
        rows = [[driver, state, self.where(driver)] for driver, state in states[:_MAX_DRIVERS]]
        yield from format_table([["Driver", "State", "Last position"], *rows], "<<<")
        if len(states) > _MAX_DRIVERS:
            yield f"... and {len(states) - _MAX_DRIVERS} more"


def _believed_state(driver: Driver) -> str:
    if driver.is_removed or driver.is_unreachable:
        return "removed" if driver.is_removed else "unreachable"
    has_fix, is_busy = bool(driver.track.fix), bool(driver.order)
    return state_word(driver.present, has_fix, is_busy, not driver.is_on_break)


def state_word(is_present: bool, has_fix: bool, is_busy: bool, is_taking_orders: bool) -> str:
    if not is_present:
        return "offline"
    if not has_fix:
        return "no fix"
    if is_busy:
        return "busy"
    return "available" if is_taking_orders else "not taking orders"


def day_summary(
    scenario: Scenario | None,
    report: Json,
    fleet: FleetTable | None,
    at_ms: int | None,
) -> Iterator[str]:
    """The lines that follow a day on the terminal. For a log, `scenario` is None."""
    has_due_times = bool(scenario and any(times.due_ms for times in scenario.times.values()))
    hours = report["hours"]
    if scenario and scenario.is_dated:
        midnight_ms = scenario.midnight_ms  # Once, as it looks at every order.
        hours = [{**hour, "hour": _label(hour["hour"], midnight_ms)} for hour in hours]
    if fleet:
        yield ""
        if scenario and at_ms is not None:
            yield f"At {time_text(at_ms, scenario.midnight_ms)}: {fleet.counts()}"
        yield from fleet.table()
    if hours:
        yield ""
        yield from _hourly_table(hours, has_due_times)
    yield ""
    yield from _totals(scenario, report, has_due_times)
    if mean := report["mean_minutes"]:
        parts = "{waiting:.2f} waiting for a driver, {travelling:.2f} travelling"
        parts += ", {standing:.2f} standing at stops"
        booked = ", after {booked_ahead:.2f} booked ahead" if mean["booked_ahead"] else ""
        whose = " of those delivered" if report["summary"]["open"] else ""
        yield f"Mean minutes{whose}: {parts}{booked}".format(**mean)
    if hours:
        yield from _waiting(
            hours, bool(scenario and scenario.orders), _is_over_a_day(report["hours"])
        )
    if scenario and report["summary"]["late"]:
        yield from ["", *_latest_orders(report["orders"], scenario), ""]


def _latest_orders(orders: Json, scenario: Scenario) -> Iterator[str]:
    midnight_ms = scenario.midnight_ms
    late = [name for name in orders if orders[name]["late"]]
    rows = [["Order", "Due", "Minutes late", "Waiting", "Travelling", "Standing"]]
    for name in sorted(late, key=lambda name: -orders[name]["minutes_late"])[:_LATEST_ORDERS]:
        order, split = orders[name], orders[name]["split"]
        due = _label(order["due_at"], midnight_ms) if scenario.is_dated else order["due_at"]
        minutes = order["minutes_late"], split["waiting"], split["travelling"], split["standing"]
        rows.append([name, due, *(f"{each:.2f}" for each in minutes)])
    yield "The latest deliveries, and where their minutes went:"
    yield from format_table(rows, "<<>>>>")


def _label(hour: str, midnight_ms: int) -> str:
    """Put the date in an hour's label, so that 18:00 +4d becomes Fri 13 Mar 18:00."""
    day_ms = midnight_ms + _days_later(hour) * DAY_MS
    return time.strftime(f"%a %d %b {hour.split()[0]}", time.gmtime(day_ms // 1000))


def _days_later(hour: str) -> int:
    later = re.search(r" ([-+]\d+)d$", hour)
    return int(later[1]) if later else 0


def _hourly_table(hours: list[Json], has_due_times: bool) -> Iterator[str]:
    peak = max(hour["orders"] for hour in hours)
    rows = [["Hour", "Orders", "Drivers", "Median min", "90th pct", "Wait min", "Queue", "Busy"]]
    counts = {"Late": "late"} if has_due_times else {}
    counts |= {"Unserved": "still_waiting"} if _hours_with(hours, "still_waiting") else {}
    rows[0] += [*counts, ""]  # The last is over the bar.
    for hour in hours[:_MAX_ROWS]:
        minutes = hour["median_minutes"], hour["p90_minutes"], hour["mean_wait_minutes"]
        cells = [hour["hour"], str(hour["orders"]), str(hour["drivers"])]
        cells += ["-" if figure is None else f"{figure:.2f}" for figure in minutes]
        busy = "-" if hour["busy_percent"] is None else f"{hour['busy_percent']}%"
        bar = "#" * math.ceil(_BAR * hour["orders"] / peak)
        cells += [str(hour["longest_queue"]), busy, *(str(hour[key]) for key in counts.values())]
        rows.append([*cells, bar])
    yield from format_table(rows, "<" + ">" * (len(rows[0]) - 2) + "<")
    if len(hours) > _MAX_ROWS:
        yield f"... and {count_text(len(hours) - _MAX_ROWS, 'more hour')}"


def _totals(scenario: Scenario | None, report: Json, has_due_times: bool) -> Iterator[str]:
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
        yield _skipped(summary)
    if has_due_times:
        yield f"{summary['late']} delivered late"
    if summary["delivered"]:
        times = "median {median_minutes:.2f}, 90th percentile {p90_minutes:.2f}".format(**summary)
        yield f"Minutes to deliver: {times}"


def _skipped(summary: Json) -> str:
    line = f"{count_text(summary['skipped_rows'], 'bad row')} skipped"
    if not summary["skipped_rows"]:
        return line
    each = "{skipped_order_rows} of the orders, {skipped_driver_rows} of the drivers"
    return f"{line}: {each.format(**summary)}"


def _is_over_a_day(hours: list[Json]) -> bool:
    """Whether the hours span over a day. A long report lists only those with orders."""
    return len(hours) > 24 or _days_later(hours[-1]["hour"]) > 1


def _waiting(hours: list[Json], is_simulated: bool, is_over_a_day: bool) -> Iterator[str]:
    """Say when orders waited. Only a second run could say whether more drivers would help."""
    when = _hours_with(hours, "mean_wait_minutes", "still_waiting")
    when = when or _hours_with(hours, "longest_queue")  # A wait too short to show in a mean.
    if not when:
        yield "Orders did not wait for a driver."
        return
    queue = count_text(max(hour["longest_queue"] for hour in hours), "order")
    waits = [hour for hour in hours if hour["mean_wait_minutes"] or hour["still_waiting"]]
    if is_over_a_day and len(waits) > 1:
        yield f"Orders from {len(waits)} hours waited for a driver, and the queue reached {queue}."
        yield f"The worst hours: {_worst(waits)}."
    else:
        yield f"Orders from {when} waited for a driver, and the queue reached {queue}."
    if when := _hours_with(hours, "waited_with_none_on_duty"):
        yield f"Nobody was on duty while some from {when} waited."
    if count := sum(hour["still_waiting"] for hour in hours):
        fate = "never served" if is_simulated else "still waiting at the end"
        yield f"{count_text(count, 'order')} {fate}, from {_hours_with(hours, 'still_waiting')}."


def _worst(hours: list[Json]) -> str:
    """Name the worst hours. One with an unserved order is worse than any mean wait."""

    def harm(hour: Json) -> tuple[int, float]:
        return hour["still_waiting"], hour["mean_wait_minutes"] or 0

    def text(hour: Json) -> str:
        unserved, wait = harm(hour)
        figure = f"{unserved} unserved" if unserved else f"mean wait {wait:.2f} min"
        return f"{hour['hour']} ({figure})"

    return ", ".join(map(text, sorted(hours, key=harm, reverse=True)[:_WORST_HOURS]))


def _hours_with(hours: list[Json], *keys: str) -> str:
    def counts(hour: Json) -> bool:
        return any(map(hour.get, keys))

    runs = [[hour["hour"] for hour in run] for found, run in groupby(hours, counts) if found]
    when = list_text([run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs])
    return when and f"the hour{'s' if sum(map(len, runs)) > 1 else ''} of {when}"
