"""Load and play a day by main.py's own steps."""

from __future__ import annotations

import json
from collections import defaultdict
from typing import Any

from extras.files import naming_file
from main import (
    Day,
    Score,
    Trip,
    assign_packages,
    build_report,
    load_day,
    simulate_deliveries,
)


def read_day(path: str) -> Day:
    with naming_file(path):
        return load_day(path)


def trips_of(day: Day, independent: bool = False) -> list[Trip]:
    """Assign and simulate the day, as main.py does."""
    return simulate_deliveries(day, assign_packages(day), independent)


def report_of(day: Day, trips: list[Trip]) -> dict[str, Any]:
    """What main.py reports for these trips, which may be only some of the day's."""
    return build_report(day._replace(packages=[trip.package for trip in trips]), trips)


def report_text(report: dict[str, Any]) -> str:
    """The report as JSON, in the form that main.py writes."""
    return json.dumps(report, indent=4)


def agents_joining(day: Day) -> dict[int, list[str]]:
    """For each number of packages assigned, the agents who then join. Regulars join at 0."""
    joining = defaultdict(list)
    for agent in day.agents:
        joining[day.joins_after.get(agent, 0)].append(agent)
    return dict(joining)


def score_of(packages: int, total: float) -> Score:
    return Score(packages, total, total / packages if packages else 0.0)


def report_row(score: Score) -> dict[str, float]:
    return {field: round(figure, 2) for field, figure in score._asdict().items()}
