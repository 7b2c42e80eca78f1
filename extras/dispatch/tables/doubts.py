"""What a planner must be told of the tables: bad rows, assumptions, shifts that miss the orders."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice

from extras.dispatch.day.scenario import Scenario, Shift
from extras.dispatch.day.times import DAY_MS, HOUR_MS, time_text
from extras.dispatch.tables.days import Stamps
from extras.dispatch.tables.sheet import BadRow, Table
from extras.text import count_text, list_text
from main import FastBoxError

_MAX_SHOWN = 10
_MISS_MS = 2 * HOUR_MS


class BadRows(FastBoxError):
    """The first few of each table, and a count of all by table and by cause."""

    def __init__(self) -> None:
        self.first: list[tuple[bool, int, str]] = []
        self.causes: Counter[str] = Counter()
        self.orders = self.drivers = 0

    def add(self, error: BadRow, is_driver: bool) -> None:
        rows = sorted([*self.first, (is_driver, error.row, str(error))])
        tables = groupby(rows, key=lambda row: row[0])
        self.first = [row for _, own in tables for row in islice(own, _MAX_SHOWN)]
        self.causes[error.kind] += 1
        if is_driver:
            self.drivers += 1
        else:
            self.orders += 1

    def lines(self, ending: str = "--skip-bad-rows goes on without") -> list[str]:
        lines, total = [text for _, _, text in self.first], sum(self.causes.values())
        if total == 1:
            return [f"{lines[0]}; {ending} it"]
        causes = "; ".join(f"{count:,} x {cause}" for cause, count in self.causes.most_common(10))
        return [*lines, f"{total:,} bad rows ({causes}); {ending} them"]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def assumptions(tables: list[Table], drivers: int, no_shift: int, no_speed: int) -> Iterator[str]:
    def lack(count: int, thing: str) -> str:
        return (
            f"no {thing}s" if count == drivers else f"no {thing} for {count_text(count, 'driver')}"
        )

    if no_shift:
        who = "everyone" if no_shift == drivers else "each"
        yield f"{lack(no_shift, 'shift')}, so {who} works all day"
    if no_speed:
        yield f"{lack(no_speed, 'speed')}, so {Shift().speed_kmh} km/h"
    for table, column in zip(tables, ("order_id", "driver_id")):
        if column not in table.columns:
            yield f"no {column}, so rows are named by their numbers (or use --column {column}=...)"
    if paths := [table.path for table in tables if table.is_cp1252]:
        yield f"Windows-1252 for {list_text(paths)}, so save as UTF-8 if names look garbled"


def times_as_read(scenario: Scenario, orders: list[Stamps], drivers: list[Stamps]) -> str:
    """So that a misreading can be seen."""
    if not scenario.times:
        return ""
    is_dated = _has(orders + drivers, "date")

    def text(moment: float) -> str:
        if moment == math.inf:
            return "no end"
        if is_dated or moment < scenario.midnight_ms:
            form = "%Y-%m-%d %H:%M" if is_dated else "%H:%M:%S the day before"
            return time.strftime(form, time.gmtime(max(moment, 0) // 1000))
        return time_text(int(moment), scenario.midnight_ms)

    placed, duties = [times.placed_ms for times in scenario.times.values()], scenario.duties()
    line = f"Times as read: orders from {text(min(placed))} to {text(max(placed))}"
    if duties and any(map(any, drivers)):
        first, last = min(on for on, _ in duties), max(off for _, off in duties)
        line += f", shifts from {text(first)} to {text(last)}"
    if (zoned := _has(orders, "zone_ms")) != _has(drivers, "zone_ms"):
        line += f"; only the {'orders' if zoned else 'shifts'} have a time zone, so both are in it"
    early = sum(min(filter(None, t)) < t.placed_ms - _MISS_MS for t in scenario.times.values())
    odd = f"; {count_text(early, 'order')} ready or due hours before being placed"
    return line + odd if early else line


def _has(rows: list[Stamps], part: str) -> bool:
    return any(each and getattr(each, part) is not None for row in rows for each in row)


def missed_orders(
    scenario: Scenario, orders: list[Stamps], drivers: list[Stamps]
) -> tuple[str, bool]:
    """Words for orders far before the first shift or after the last, and whether it is serious."""
    duties, times = scenario.duties(), scenario.times.values()
    if not (duties and times):
        return "", False
    first, last = min(on for on, _ in duties), max(off for _, off in duties)
    placed = sorted(order.placed_ms for order in times)
    early = sum(max(t.placed_ms, t.ready_ms or 0) <= first - _MISS_MS for t in times)
    late = sum(moment >= last for moment in placed)
    if not (early or late):
        return "", False
    if max(first - placed[0], placed[-1] - last) > 300 * DAY_MS:
        cause = "Is a year mistyped?"
    elif _has(orders, "zone_ms") != _has(drivers, "zone_ms"):
        cause = "Give both tables a time zone."
    elif placed[-1] - placed[0] > DAY_MS and not _has(drivers, "date"):
        cause = "Shifts with no date are on one day only; give them a date column."
    else:
        cause = "Is a shift missing, or do times past midnight need their dates?"
    counts = (early, "hours before the first shift"), (late, "after the last shift")
    what = " and ".join(f"{count_text(n, 'order')} placed {words}" for n, words in counts if n)
    is_serious = bool(early) or late == len(placed) or placed[-1] - last >= _MISS_MS
    spans = f"{times_as_read(scenario, orders, drivers)}. " if is_serious else ""
    return f"{what}. {spans}{cause}", is_serious
