"""Why someone's figures differ from ours, in a line."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from extras.days import score_of, trips_of
from extras.grading.readings import Scores, readings
from extras.grading.reports import COUNT, DISTANCE, EFFICIENCY, FIELDS, Report, is_number
from main import Day, Score, Trip, best_agent, score_agents

CENT = 0.01 + 1e-6  # The difference of two floats is seldom exactly 0.01.
_HALF_CENT = 0.005 + 1e-6
_EFFICIENCIES: dict[str, Callable[[Score], float]] = {
    "packages / distance": lambda s: s.packages_delivered / s.total_distance,
    "100 * packages / distance": lambda s: 100 * s.packages_delivered / s.total_distance,
    "the total distance": lambda s: s.total_distance,
}
_BEST_RULES: dict[str, Callable[[Score], float]] = {
    "the most packages": lambda s: -s.packages_delivered,
    "the least distance": lambda s: s.total_distance,
    "the most distance per package": lambda s: -s.efficiency,
}


def is_unrounded(scores: Scores, agent: str, field: str, value: Any) -> bool:
    """Whether the figure is right to three decimals or more."""
    if agent not in scores or field not in (DISTANCE, EFFICIENCY):
        return False
    return is_near(value, getattr(scores[agent], field), 0.0005 + 1e-9) and value != round(value, 2)


def causes(day: Day, trips: list[Trip], theirs: Report) -> Iterator[str]:
    scores = score_agents(day, trips)
    if not any(_given(theirs, agent) for agent in scores):
        yield "It has figures for none of this day's agents."
    elif any(_is_cut_short(scores, theirs, decimals) for decimals in (2, 1, 0)):
        # On a small day, rounding too early may give the very same distances.
        step = "" if _travels_as(scores, theirs, _HALF_CENT) else _rounded_early(day, trips, theirs)
        or_early = f", or each {step} was rounded before adding" if step else ""
        yield f"Its figures were cut short instead of rounded{or_early}."
        yield from (f"Also, {other}." for other in _other_rules(scores, theirs, math.inf))
    elif _travels_as(scores, theirs, _HALF_CENT):
        if others := list(_other_rules(scores, theirs)):
            yield f"The counts and distances agree, but {' and '.join(others)}."
    elif step := _rounded_early(day, trips, theirs):
        yield f"Each {step} was rounded before adding."
        yield from (f"Also, {other}." for other in _other_rules(scores, theirs, 2 * CENT))
    elif not _travels_as(scores, theirs, CENT):
        yield from list(_fitting_readings(day, theirs)) or [_what_differs(scores, theirs)]
    else:
        yield from (f"Beyond rounding, {other}." for other in _other_rules(scores, theirs))


def _fitting_readings(day: Day, theirs: Report) -> Iterator[str]:
    for name, scores in readings(day):
        if scores is None:
            continue
        if _travels_as(scores, theirs, CENT):
            exact = all(
                value == round(getattr(scores[agent], field), 2)
                for agent in scores
                for field, value in _given(theirs, agent).items()
                if is_number(value)
            )
            buts = list(_other_rules(scores, theirs)) or ([] if exact else ["for rounding"])
        elif name == "Independent" and (
            step := _rounded_early(day, trips_of(day, independent=True), theirs)
        ):
            buts = [f"each {step} was rounded before adding"]
        else:
            continue
        yield f'It fits the reading "{name}"' + (f", but {' and '.join(buts)}." if buts else ".")


def _what_differs(scores: Scores, theirs: Report) -> str:
    counts = [
        (_given(theirs, agent).get(COUNT), score.packages_delivered)
        for agent, score in scores.items()
    ]
    if any(is_number(given) and given != ours for given, ours in counts):
        return "The counts differ, so the assignment does. No reading gives these figures."
    if all(given == ours for given, ours in counts if ours):
        return "The counts agree, so only the travel differs. No reading gives these distances."
    return "No reading gives these figures."


def _travels_as(scores: Scores, theirs: Report, slack: float) -> bool:
    """Whether their counts and distances, so far as they give any, are these."""
    for agent, (count, length, _) in scores.items():
        row = _given(theirs, agent)
        if count and not row or not is_near(row.get(COUNT, count), count, 0):
            return False
        value = row.get(DISTANCE, length)
        if not (is_near(value, length, slack) or is_near(value, round(length, 2), slack)):
            return False
    return True


def _is_cut_short(scores: Scores, theirs: Report, decimals: int) -> bool:
    """Whether each figure is ours without its later digits, and that shows in at least one."""
    pairs = [
        (value, getattr(score, field))
        for agent, score in scores.items()
        for field, value in _given(theirs, agent).items()
        if value is not None
    ]
    scale = 10**decimals
    is_cut = all(value == math.floor(figure * scale + 1e-9) / scale for value, figure in pairs)
    shows = any(value != round(figure, decimals) for value, figure in pairs)
    return is_cut and shows and _travels_as(scores, theirs, math.inf)


def _rounded_early(day: Day, trips: list[Trip], theirs: Report) -> str:
    """What they rounded before adding, if that gives their distances."""
    ways: dict[str, Callable[[Trip], Iterable[float]]] = {
        "leg": lambda trip: (trip.to_warehouse, trip.to_destination),
        "trip": lambda trip: [trip.to_warehouse + trip.to_destination],
    }
    for step, parts in ways.items():
        lengths = defaultdict(list)
        for trip in trips:
            lengths[trip.agent].append(math.fsum(round(part, 2) for part in parts(trip)))
        scores = {a: score_of(len(lengths[a]), math.fsum(lengths[a])) for a in day.agents}
        if _travels_as(scores, theirs, 1e-6):
            return step
    return ""


def _other_rules(scores: Scores, theirs: Report, slack: float = CENT) -> Iterator[str]:
    """For a report whose counts and distances are these."""
    working = {agent: score for agent, score in scores.items() if score.packages_delivered}
    given = [(s, _given(theirs, a).get(EFFICIENCY)) for a, s in working.items()]
    given = [(score, value) for score, value in given if is_number(value) and score.total_distance]
    if not all(is_near(value, round(score.efficiency, 2), slack) for score, value in given):
        found = [
            name
            for name, rule in _EFFICIENCIES.items()
            if all(is_near(value, rule(score), _HALF_CENT) for score, value in given)
        ]
        yield f"its efficiency is {found[0] if found else 'not distance / packages'}"
    best = str(theirs.get("best_agent"))
    if best in scores and best != best_agent(scores):
        found = [
            name
            for name, rule in _BEST_RULES.items()
            if best in working and rule(scores[best]) == min(map(rule, working.values()))
        ]
        why = f"has {' and '.join(found)}" if found else "is chosen by another rule"
        yield f"its best agent {why if best in working else 'delivered nothing'}"


def _given(theirs: Report, agent: str) -> dict[str, Any]:
    row = theirs.get(agent)
    return {key: row[key] for key in FIELDS if key in row} if isinstance(row, dict) else {}


def is_near(value: Any, figure: float, slack: float) -> bool:
    """Without subtracting from their value, which may be too large for a float."""
    return is_number(value) and figure - slack <= value <= figure + slack
