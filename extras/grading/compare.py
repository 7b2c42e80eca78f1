"""Compare someone's report with ours, by value."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from extras.grading.causes import CENT, causes, is_near, is_unrounded
from extras.grading.shapes import FIELDS, is_number, is_row
from extras.grading.shapes import Report as Report
from extras.grading.shapes import parse_report as parse_report
from extras.text import count_text, list_text
from main import Day, Trip, quote, score_agents, simulate

_MAX_SHOWN = 10
_SUMMARY = re.compile("total|summary|overall|fleet|stats|statistics|best|top_?perf", re.IGNORECASE)


class Difference(NamedTuple):
    text: str
    only_rounding: bool = False


def differences(ours: Report, theirs: Report) -> Iterator[Difference]:
    """Their extra keys make no difference, unless one is an agent who did some work."""
    for name, row in _strangers(ours, theirs).items():
        if _worked(row):
            figures = ", ".join(f"{key} {quote(row[key])}" for key in FIELDS[:2] if key in row)
            yield Difference(f"{name} is not an agent of this day, but has {figures}")
    for key, value in ours.items():
        found = theirs.get(key)
        if isinstance(value, dict):
            yield from _row_differences(key, value, found)
        elif value != (str(found) if key == "best_agent" and type(found) is int else found):
            yield Difference(_both(key, ours, theirs))


def describe(
    day: Day, found: list[Difference], theirs: Report, trips: list[Trip] | None = None
) -> Iterator[str]:
    """The differences, and then their cause."""
    trips = list(simulate(day)) if trips is None else trips
    scores = score_agents(day.agents, trips)
    rows = {agent: theirs[agent] for agent in day.agents if isinstance(theirs.get(agent), dict)}
    lacking = [field for field in FIELDS if rows and not any(field in r for r in rows.values())]
    places = [(agent, field) for agent in rows for field in FIELDS]
    unrounded = [(a, f) for a, f in places if is_unrounded(scores, a, f, rows[a].get(f))]
    # What is true of the whole report is said once, and not for each agent.
    said = {f"{a} {f}" for a, f in places if f in lacking} | {f"{a} {f}" for a, f in unrounded}
    rest = [each for each in found if each.text.partition(": ours ")[0] not in said]
    for text, only_rounding in rest[:_MAX_SHOWN]:
        yield f"{text} (only 0.01 of rounding)" if only_rounding else text
    if len(rest) > _MAX_SHOWN:
        yield f"... and {len(rest) - _MAX_SHOWN} more"
    if lacking:
        yield f"Missing for every agent: {', '.join(lacking)}."
    if unrounded:
        which = "Its other figures are" if rest else "The figures are"
        yield f"{which} right, but not rounded to 2 decimals."
    delivered = deliveries(day, theirs)
    if delivered is not None and delivered != len(day.packages):
        packages = count_text(len(day.packages), "package")
        yield f"It has {count_text(delivered, 'delivery', 'deliveries')} for {packages}."
    if rest:
        yield from causes(day, trips, theirs)


def remarks(ours: Report, theirs: Report) -> Iterator[str]:
    if idle := [name for name, row in _strangers(ours, theirs).items() if not _worked(row)]:
        yield f"Not in this day, but idle, so no difference: {list_text(idle)}."


def deliveries(day: Day, theirs: Report) -> int | None:
    """How many the report claims in all. None, if it does not say in whole numbers."""
    rows = [theirs[agent] for agent in day.agents if is_row(theirs.get(agent))]
    rows += _strangers(dict.fromkeys([*day.agents, "best_agent"]), theirs).values()
    counts = [row.get("packages_delivered") for row in rows]
    whole = all(is_number(count) and abs(count) < 1e15 and count % 1 == 0 for count in counts)
    return int(sum(counts)) if counts and whole else None


def could_belong(day: Day, theirs: Report) -> bool:
    """Whether the report has this day's agents, and its number of packages."""
    strangers = _strangers(dict.fromkeys([*day.agents, "best_agent"]), theirs)
    counted = deliveries(day, theirs) in (None, len(day.packages))
    return counted and not any(map(_worked, strangers.values()))


def _strangers(ours: Report, theirs: Report) -> dict[str, Any]:
    """The rows of agents that we do not have. A summary or a top performer is no such row."""

    def is_agent(name: str, row: dict[str, Any]) -> bool:
        if any(char.isdigit() for char in name):
            return True
        repeats_ours = any(type(value) is str and value in ours for value in row.values())
        return set(FIELDS[:2]) <= set(row) and not repeats_ours and not _SUMMARY.search(name)

    rows = {name: row for name, row in theirs.items() if name not in ours and is_row(row)}
    return {name: row for name, row in rows.items() if is_agent(name, row)}


def _worked(row: dict[str, Any]) -> bool:
    return bool(row.get("packages_delivered") or row.get("total_distance"))


def _row_differences(agent: str, ours: dict[str, float], theirs: Any) -> Iterator[Difference]:
    idle = ours.get("packages_delivered") == 0
    if idle and theirs is None:
        return
    if not isinstance(theirs, dict):
        theirs = {}
    for field, figure in ours.items():
        value: Any = theirs.get(field)
        if value == figure and isinstance(value, bool) == isinstance(figure, bool):
            continue
        if idle and field == "efficiency" and value is None:
            continue
        close = type(figure) is float and is_near(value, figure, CENT)
        text = f"{agent} {_both(field, ours, theirs)}"
        yield Difference(text, close and field != "packages_delivered")


def _both(field: str, ours: Report, theirs: Report) -> str:
    found = quote(theirs[field]) if field in theirs else "missing"
    return f"{field}: ours {quote(ours[field])}, theirs {found}"
