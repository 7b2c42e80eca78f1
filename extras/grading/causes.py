"""Which usual departures from our rules would give someone's figures.

We have not read their code, so a cause is only a fit, and it must give every figure that they have.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import Any

from extras.days import score_of, trips_of
from extras.grading.readings import (
    Scores,
    fleet_distance,
    readings,
    shortest_scores,
    why_no_shortest_day,
)
from extras.grading.reports import COUNT, DISTANCE, EFFICIENCY, FIELDS, Report, is_number
from extras.text import quote
from main import Day, Score, Trip, best_agent, score_agents

_Fit = tuple[str, ...]  # The departures that together give the figures. Our own way is "".
_Rows = dict[str, dict[str, Any]]
_Shows = Callable[[Any, float], bool]  # Whether their value is this figure, as they write figures.


def _cut_short(decimals: int) -> _Shows:
    scale = 10**decimals
    return lambda value, figure: bool(value == math.floor(figure * scale + 1e-9) / scale)


def _has_more_decimals(value: Any, figure: float) -> bool:
    return is_near(value, figure, 0.0005 + 1e-9) and value != round(value, 2)


def _is_rounded_or_not(value: Any, figure: float) -> bool:
    return value == round(figure, 2) or _has_more_decimals(value, figure)


_WRITINGS: list[tuple[str, _Shows]] = [
    ("", lambda value, figure: value == round(figure, 2)),
    ("rounding to one decimal", lambda value, figure: value == round(figure, 1)),
    ("leaving figures unrounded", _is_rounded_or_not),
    *(("cutting figures short instead of rounding", _cut_short(n)) for n in (2, 1, 0)),
]
_EARLY_ROUNDINGS: dict[str, Callable[[Trip], Iterable[float]]] = {
    "rounding each leg before adding": lambda trip: (trip.to_warehouse, trip.to_destination),
    "rounding each trip before adding": lambda trip: [trip.to_warehouse + trip.to_destination],
}
# From the count, the total, and the total as they wrote it.
_EFFICIENCIES: dict[str, Callable[[int, float, float], float]] = {
    "": lambda count, total, _: total / count,
    "rounding the total before dividing": lambda count, _, written: written / count,
    "an efficiency of packages / distance": lambda count, total, _: count / total,
    "an efficiency of 100 * packages / distance": lambda count, total, _: 100 * count / total,
    "an efficiency that is the total distance": lambda _, total, __: total,
}
_BEST_RULES: dict[str, Callable[[Score], float]] = {
    "the most packages": lambda score: -score.packages_delivered,
    "the least distance": lambda score: score.total_distance,
    "the most distance per package": lambda score: -score.efficiency,
}


def is_unrounded(scores: Scores, agent: str, field: str, value: Any) -> bool:
    """Whether the figure is right to three decimals or more."""
    if agent not in scores or field not in (DISTANCE, EFFICIENCY):
        return False
    return _has_more_decimals(value, getattr(scores[agent], field))


def causes(day: Day, trips: list[Trip], theirs: Report) -> Iterator[str]:
    """Describe each set of departures that gives their figures, and has no needless part."""
    fits = list(dict.fromkeys(_fits(day, _travels(day, trips), theirs)))
    if not fits and _is_shorter(day, trips, theirs) and not why_no_shortest_day(day):
        fits = list(_fits(day, [(("the shortest chained day",), shortest_scores(day))], theirs))
    needed = [fit for fit in fits if fit and not any(set(other) < set(fit) for other in fits)]
    if ("rounding to one decimal",) in needed:
        yield "The figures agree to one decimal."
    for number, fit in enumerate(sorted(needed, key=len)):
        yield f"It {'also fits' if number else 'fits'} {', with '.join(fit)}."


def _is_shorter(day: Day, trips: list[Trip], theirs: Report) -> bool:
    """Whether their fleet travels less than ours. Only then is the slow search worth making."""
    ours = fleet_distance(score_agents(day, trips))
    lengths = [_given(theirs, agent).get(DISTANCE, 0) for agent in day.agents]
    return all(is_near(length, 0, ours) for length in lengths) and sum(lengths) < ours


def _fits(day: Day, travels: Iterable[tuple[_Fit, Scores]], theirs: Report) -> Iterator[_Fit]:
    rows = {agent: _given(theirs, agent) for agent in day.agents}
    for (travel, scores), (writing, shows) in product(travels, _WRITINGS):
        if all(_travels_as(rows[agent], score, shows) for agent, score in scores.items()):
            rest = product(_efficiencies(rows, scores, shows), _best_rules(theirs, scores))
            idle = _idle_efficiency(rows, scores)
            for efficiency, best in rest:
                yield tuple(filter(None, [*travel, writing, efficiency, idle, best]))


def _travels(day: Day, trips: list[Trip]) -> Iterator[tuple[_Fit, Scores]]:
    """Each way that the agents may have travelled, with the scores that it gives."""
    yield (), score_agents(day, trips)
    for name, scores in readings(day):
        if scores is not None:
            yield (f'the reading "{name}"',), scores
    for reading, made in ("", trips), ('the reading "Independent"', trips_of(day, True)):
        for rounding, parts in _EARLY_ROUNDINGS.items():
            counts: dict[str, int] = defaultdict(int)
            totals: dict[str, float] = defaultdict(float)
            for trip in made:
                counts[trip.agent] += 1
                for part in parts(trip):
                    totals[trip.agent] += round(part, 2)
            yield (reading, rounding), {a: score_of(counts[a], totals[a]) for a in day.agents}


def _travels_as(row: dict[str, Any], score: Score, shows: _Shows) -> bool:
    """Whether the row's count and distance, so far as it has them, are these."""
    count, total, _ = score
    if not row:
        return count == 0
    has_total = DISTANCE not in row or (is_number(row[DISTANCE]) and shows(row[DISTANCE], total))
    return has_total and is_near(row.get(COUNT, count), count, 0)


def _efficiencies(rows: _Rows, scores: Scores, shows: _Shows) -> Iterator[str]:
    """The formulas that give every efficiency in these rows."""

    def gives(formula: Callable[[int, float, float], float], row: Report, score: Score) -> bool:
        count, total, _ = score
        if EFFICIENCY not in row or not (count and total):
            return not row.get(EFFICIENCY) or (not count and _is_no_number(row[EFFICIENCY]))
        figure = formula(count, total, row.get(DISTANCE, total))
        return is_number(row[EFFICIENCY]) and shows(row[EFFICIENCY], figure)

    for name, formula in _EFFICIENCIES.items():
        if all(gives(formula, rows[agent], score) for agent, score in scores.items()):
            yield name


def _idle_efficiency(rows: _Rows, scores: Scores) -> str:
    """The phrase for an idle agent's efficiency that is text or infinite, or "" if none is."""
    for agent, score in scores.items():
        value = rows[agent].get(EFFICIENCY)
        if not score.packages_delivered and _is_no_number(value):
            return f"giving an idle agent the efficiency {quote(value)}"
    return ""


def _is_no_number(value: Any) -> bool:
    return type(value) is str or (type(value) is float and not math.isfinite(value))


def _best_rules(theirs: Report, scores: Scores) -> Iterator[str]:
    """Name the rules that would choose their best agent. Ours is named by ""."""
    if "best_agent" not in theirs or str(theirs["best_agent"]) == str(best_agent(scores)):
        yield ""
        return
    best = str(theirs["best_agent"])
    working = {agent: score for agent, score in scores.items() if score.packages_delivered}
    if best in working:
        leads = [n for n, rule in _BEST_RULES.items() if _is_least(best, working, rule)]
        if leads:
            yield f"choosing the best agent by {' or '.join(leads)}"
    elif best in scores:
        yield "letting an idle agent be the best"


def _is_least(agent: str, scores: Scores, rule: Callable[[Score], float]) -> bool:
    return rule(scores[agent]) == min(map(rule, scores.values()))


def _given(theirs: Report, agent: str) -> dict[str, Any]:
    row = theirs.get(agent)
    return {key: row[key] for key in FIELDS if key in row} if isinstance(row, dict) else {}


def is_near(value: Any, figure: float, slack: float) -> bool:
    """Whether the value is a number within `slack` of the figure. It may exceed any float."""
    return is_number(value) and figure - slack <= value <= figure + slack
