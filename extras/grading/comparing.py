"""Grade one report against a day that has been played, by value."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from extras.days import report_text, trips_of
from extras.files import naming_file
from extras.grading.causes import causes, is_near, is_unrounded
from extras.grading.finding import File
from extras.grading.reports import (
    COUNT,
    DISTANCE,
    EFFICIENCY,
    FIELDS,
    Report,
    is_number,
    is_row,
    read_report,
    says_best,
)
from extras.text import count_text, list_text, quote, spaced
from main import Day, FastBoxError, Trip, build_report, score_agents

_MAX_SHOWN = 10
_CENT = 0.01 + 1e-6  # The difference of two floats is seldom exactly 0.01.
# What another name for a field tends to hold. The first wins, as in distance_per_package.
_NAME_HINTS = {
    EFFICIENCY: "eff|avg|average|mean|ratio|score|(?<![a-z])per",
    DISTANCE: "dist|km|mile|travel|length",
    COUNT: "deliver|pack|pkg|parcel|count|num",
}


class Played(NamedTuple):
    day: Day
    trips: list[Trip]
    text: str  # Our report.
    cells: list[str]  # The deliveries, the best agent and the fleet's distance.


class Verdict(NamedTuple):
    words: str
    is_right: bool
    details: list[str]


class Difference(NamedTuple):
    text: str
    is_missing: bool = False
    agent: str | None = None  # If it lies in the row of one of the day's agents.
    field: str | None = None


def play(day: Day, independent: bool) -> Played:
    trips = trips_of(day, independent)
    report = build_report(day, trips)
    cells = [f"{len(trips)} of {len(day.packages)}", report["best_agent"] or "none"]
    cells.append(f"{_fleet_distance(day, trips, report):.2f}")
    return Played(day, trips, report_text(report), cells)


def _fleet_distance(day: Day, trips: list[Trip], report: Report) -> float:
    """The fleet's total distance, from unrounded figures where they agree with the report."""
    figures = []
    for agent, (_, total, _) in score_agents(day, trips).items():
        reported = report.get(agent, {}).get("total_distance", total)
        figures.append(total if round(total, 2) == reported else reported)
    return math.fsum(figures)


def grade(played: Played, file: File) -> Verdict:
    if file.fault:
        raise FastBoxError(file.fault)
    if file.data == played.text.encode():
        return Verdict("identical bytes", True, [])
    ours = json.loads(played.text)
    with naming_file(file.path):
        theirs, place = read_report(file.document, played.day.agents)
        found = list(_differences(ours, theirs))
        names = _other_names(ours, theirs) if found else {}
        if names:
            theirs = _with_our_names(theirs, names)
            found = list(_differences(ours, theirs))
    details = list(_remarks(ours, theirs))
    if place:
        subject = "Its rows" if found or names else "The values agree, but"
        details.append(f"{subject} lie {place}, which is not the brief's shape.")
    if found:
        details = [*_describe(played, found, ours, theirs), *details]
    if names:
        details.insert(0, _names_line(names, found))
    if found or names:
        return Verdict("different", False, details)
    return Verdict("other shape" if place else "same values", not place, details)


def _other_names(ours: Report, theirs: Report) -> dict[str, str]:
    """For each field that they lack, the key that stands for it, by its words or its figures."""
    rows = {agent: row for agent, row in theirs.items() if isinstance(ours.get(agent), dict)}
    rows = {agent: row for agent, row in rows.items() if isinstance(row, dict)}
    keys = dict.fromkeys(key for row in rows.values() for key in row if is_number(row[key]))
    names: dict[str, str] = {}
    for field in FIELDS:
        if any(field in row for row in rows.values()):
            continue
        fits = {}
        for key in keys:
            hint = next((f for f, h in _NAME_HINTS.items() if re.search(h, spaced(key))), None)
            pairs = [(row.get(key), ours[agent].get(field)) for agent, row in rows.items()]
            alike = sum(is_near(value, figure, _CENT) for value, figure in pairs if figure)
            if key not in names.values() and (hint == field or (alike and not hint)):
                fits[key] = alike, hint == field
        if fits:
            names[field] = max(fits, key=fits.__getitem__)
    if "best_agent" not in theirs:
        naming = [key for key, value in theirs.items() if type(value) is str and value in ours]
        if naming:
            names["best_agent"] = max(naming, key=says_best)
    return names


def _with_our_names(theirs: Report, names: dict[str, str]) -> Report:
    fields = {key: field for field, key in names.items() if field in FIELDS}
    report = {"best_agent": theirs[names["best_agent"]]} if "best_agent" in names else {}
    for name, row in theirs.items():
        is_object = isinstance(row, dict)
        report[name] = {fields.get(key, key): row[key] for key in row} if is_object else row
    return report


def _names_line(names: dict[str, str], found: list[Difference]) -> str:
    taken = ", ".join(f"{quote(key)} for {field}" for field, key in names.items())
    if not found:
        return f"The figures agree, but a diff would fail on the names: {taken}."
    if all(each.is_missing for each in found):
        return f"These figures agree, under other names: {taken}."
    return f"The figures differ, and so do the names: {taken}."


def _differences(ours: Report, theirs: Report) -> Iterator[Difference]:
    """Each way in which their report differs. An extra key counts only if it is a busy agent."""
    for name, row in _strangers(ours, theirs).items():
        if _worked(row):
            figures = ", ".join(f"{key} {quote(row[key])}" for key in FIELDS[:2] if key in row)
            yield Difference(f"{name} is not an agent of this day, but has {figures}")
    for key, value in ours.items():
        found = theirs.get(key)
        if isinstance(value, dict):
            yield from _row_differences(key, value, found)
        elif value != (str(found) if key == "best_agent" and type(found) is int else found):
            yield Difference(_both(key, ours, theirs), key not in theirs)


def _describe(
    played: Played, found: list[Difference], ours: Report, theirs: Report
) -> Iterator[str]:
    """The differences, and then the causes that fit them."""
    day, trips = played.day, played.trips
    scores = score_agents(day, trips)
    rows = {agent: theirs[agent] for agent in day.agents if isinstance(theirs.get(agent), dict)}
    lacking = [field for field in FIELDS if rows and not any(field in r for r in rows.values())]
    places = [(agent, field) for agent in rows for field in FIELDS]
    unrounded = [(a, f) for a, f in places if is_unrounded(scores, a, f, rows[a].get(f))]
    # What is true of the whole report is said once, and not for each agent.
    said = {(agent, field) for agent, field in places if field in lacking} | set(unrounded)
    rest = [each for each in found if (each.agent, each.field) not in said]
    yield from (each.text for each in rest[:_MAX_SHOWN])
    if len(rest) > _MAX_SHOWN:
        yield f"... and {len(rest) - _MAX_SHOWN} more"
    if lacking:
        yield f"Missing for every agent: {', '.join(lacking)}."
        if others := list(dict.fromkeys(k for r in rows.values() for k in r if k not in FIELDS)):
            yield f"Nor are our figures under {list_text([quote(key) for key in others])}."
    if unrounded:
        which = "Its other figures are" if rest else "The figures are"
        yield f"{which} right, but not rounded to 2 decimals."
    delivered = _deliveries(day, theirs)
    if delivered is not None and delivered != len(day.packages):
        needed = count_text(len(day.packages), "package")
        yield f"It has {count_text(delivered, 'delivery', 'deliveries')} for {needed}."
    figures = [rows[agent].get(field) for agent, field in places]
    if text := next(filter(_is_numeral, figures), None):
        yield f"It has figures written as text, such as {quote(text)}, not as numbers."
    packages = {package.id for package in day.packages}
    as_figures = {**theirs, **{agent: _as_figures(rows[agent], packages) for agent in rows}}
    if any(_is_package_list(row.get(COUNT), packages) for row in rows.values()):
        if any(_differences(ours, as_figures)):
            yield "The count is a list of packages."
        else:
            yield "The figures agree, but the count is a list of packages."
    if not rows and day.packages:
        yield "It has figures for none of this day's agents."
    elif rest and not any(map(_worked, _strangers(ours, theirs).values())):
        yield from causes(day, trips, as_figures)


def _as_figures(row: dict[str, Any], packages: set[str]) -> dict[str, Any]:
    """The row with text turned into numbers, and a list of packages into its count."""
    row = {key: float(value) if _is_numeral(value) else value for key, value in row.items()}
    return {**row, COUNT: len(row[COUNT])} if _is_package_list(row.get(COUNT), packages) else row


def _is_package_list(value: Any, packages: set[str]) -> bool:
    """Whether the value is a list of package IDs, or of objects that each hold one."""
    if not isinstance(value, list):
        return False
    items = (each.values() if isinstance(each, dict) else [each] for each in value)
    return all(any(str(part) in packages for part in parts) for parts in items)


def _is_numeral(value: Any) -> bool:
    return type(value) is str and bool(re.fullmatch(r"\d+(\.\d+)?", value))


def _remarks(ours: Report, theirs: Report) -> Iterator[str]:
    if idle := [name for name, row in _strangers(ours, theirs).items() if not _worked(row)]:
        yield f"Not in this day, but idle, so no difference: {list_text(idle)}."
    rows = {name: row for name, row in theirs.items() if is_row(row) and is_row(ours.get(name))}
    nulls = [name for name, row in rows.items() if row.get(EFFICIENCY, 0) is None]
    if idle := [name for name in nulls if not _worked(ours[name])]:
        yield f"An idle agent's efficiency of null counts as 0: {list_text(idle)}."


def _deliveries(day: Day, theirs: Report) -> int | None:
    """How many the report claims in all. None, if it does not say in whole numbers."""
    rows = [row for name, row in theirs.items() if name in day.agents and is_row(row)]
    counts = [row.get(COUNT) for row in [*rows, *_strangers(day.agents, theirs).values()]]
    return int(sum(counts)) if counts and all(map(_is_count, counts)) else None


def _strangers(known: Collection[str], theirs: Report) -> dict[str, Any]:
    """The rows of agents that the day lacks. A row of totals, or a copy of the best, is none."""
    rows = {name: row for name, row in theirs.items() if is_row(row) and name != "best_agent"}
    own = [row for name, row in rows.items() if name in known]
    best = rows.get(str(theirs.get("best_agent")), {})
    forms = {_form(name) for name in known}

    def is_agent(name: str, row: dict[str, Any]) -> bool:
        names_one_of_ours = any(type(value) is str and value in known for value in row.values())
        is_as_best = row is not best and all(row[f] == best.get(f) for f in FIELDS if f in row)
        is_summary = names_one_of_ours or (is_as_best and says_best(name)) or _is_total(row, own)
        return _is_count(row.get(COUNT)) and (_form(name) in forms or not is_summary)

    return {name: row for name, row in rows.items() if name not in known and is_agent(name, row)}


def _form(name: str) -> str:
    """The pattern of an ID, which is the same for A1 and B12, or for agent_1 and agent_9."""
    return re.sub(r"^[^\W\d_](?![^\W\d_])", "A", re.sub(r"\d+", "0", name))


def _is_total(row: dict[str, Any], others: list[dict[str, Any]]) -> bool:
    """Whether it holds the others' sums, give or take rounding."""
    for field, slack in (COUNT, 0), (DISTANCE, 0.05 + 0.005 * len(others)):
        total = sum(each[field] for each in others if is_near(each.get(field), 0, 1e300))
        if field in row and not (is_near(row[field], total, slack) or row[field] == round(total)):
            return False
    return True


def _is_count(value: Any) -> bool:
    return is_number(value) and abs(value) < 1e15 and value % 1 == 0


def _worked(row: dict[str, Any]) -> bool:
    return bool(row.get(COUNT) or row.get(DISTANCE))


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
        text = f"{agent} {_both(field, ours, theirs)}"
        yield Difference(text, bool(theirs) and field not in theirs, agent, field)


def _both(field: str, ours: Report, theirs: Report) -> str:
    found = quote(theirs[field]) if field in theirs else "missing"
    return f"{field}: ours {quote(ours[field])}, theirs {found}"
