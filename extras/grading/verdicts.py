"""Play one day, and grade a report against it."""

from __future__ import annotations

import json
import math
from typing import NamedTuple

from extras.days import report_text, trips_of
from extras.files import decode, naming_file, parse_json, read_bytes
from extras.grading.compare import describe, differences, remarks
from extras.grading.shapes import (
    MAX_REPORT_MIB,
    Report,
    has_agents_as_keys,
    in_our_shape,
    parse_report,
)
from extras.grading.sorting import File
from main import Day, Trip, build_report, score_agents


class Played(NamedTuple):
    day: Day
    trips: list[Trip]
    text: str  # Our report.
    cells: list[str]  # The deliveries, the best agent and the fleet's distance.


class Verdict(NamedTuple):
    words: str
    is_right: bool
    details: list[str]


def play(day: Day, independent: bool) -> Played:
    trips = trips_of(day, independent)
    report = build_report(day, trips)
    cells = [f"{len(trips)} of {len(day.packages)}", report["best_agent"] or "none"]
    cells.append(f"{_fleet_distance(day, trips, report):.2f}")
    return Played(day, trips, report_text(report), cells)


def _fleet_distance(day: Day, trips: list[Trip], report: Report) -> float:
    """The report's total, with the digits that it rounded away wherever the trips still fit it."""
    figures = []
    for agent, (_, total, _) in score_agents(day, trips).items():
        reported = report.get(agent, {}).get("total_distance", total)
        figures.append(total if round(total, 2) == reported else reported)
    return math.fsum(figures)


def grade(played: Played, file: File) -> Verdict:
    with naming_file(file.path):
        data = read_bytes(file.path, MAX_REPORT_MIB) if file.data is None else file.data
        if data == played.text.encode():
            return Verdict("identical bytes", True, [])
        ours = json.loads(played.text)
        document, agents = parse_json(decode(data)), played.day.agents
        if not (document == {} or has_agents_as_keys(document, agents)):
            document = parse_report(data)  # Which says why, if it is no report.
        theirs, place = in_our_shape(document, agents)
        found, details = list(differences(ours, theirs)), list(remarks(ours, theirs))
    if place:
        subject = "Its rows" if found else "The values agree, but"
        details.append(f"{subject} lie {place}, which is not the brief's shape.")
    if found:
        details = [*describe(played.day, found, theirs, played.trips), *details]
        return Verdict("different", False, details)
    return Verdict("other shape" if place else "same values", not place, details)
