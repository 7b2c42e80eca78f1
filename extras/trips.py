"""The day's trips, seen agent by agent."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from typing import Any

from extras.text import count_text, list_text
from main import Day, Trip, assign_packages, build_report, distance, simulate_deliveries

_MAX_TRIPS = 30  # That a map draws for each agent.
MAX_UNUSED = 10  # Idle agents that it draws, and likewise unused warehouses.


def trips_of(day: Day, independent: bool = False) -> list[Trip]:
    """main.py's steps 2 and 3."""
    return simulate_deliveries(day, assign_packages(day), independent)


def report_of(day: Day, trips: list[Trip]) -> dict[str, Any]:
    """What main.py reports for these trips, which may be only some of the day's."""
    return build_report(day._replace(packages=[trip.package for trip in trips]), trips)


def report_text(report: dict[str, Any]) -> str:
    """As main.py writes it."""
    return json.dumps(report, indent=4)


def agents_joining(day: Day) -> dict[int, list[str]]:
    """Who comes on duty after how many packages. The regular agents do after 0."""
    joining = defaultdict(list)
    for agent in day.agents:
        joining[day.joins_after.get(agent, 0)].append(agent)
    return dict(joining)


def trips_by_agent(day: Day, trips: list[Trip]) -> dict[str, list[Trip]]:
    """Every agent, in the report's order, with its trips. An idle agent has none."""
    grouped: dict[str, list[Trip]] = {agent: [] for agent in sorted(day.agents)}
    for trip in trips:
        grouped[trip.agent].append(trip)
    return grouped


def odd_legs(day: Day, trips: list[Trip]) -> list[str]:
    """A line to say so, if a changed rule counts other legs than the views show."""
    odd = []
    for trip in trips:
        pickup, end = day.warehouses[trip.package.warehouse], trip.package.destination
        fetch, deliver = distance(trip.start, pickup), distance(pickup, end)
        if not (
            math.isclose(trip.to_warehouse, fetch) and math.isclose(trip.to_destination, deliver)
        ):
            odd.append(trip.package.id)
    note = f"The legs of {list_text(odd)} are not the distances between their points."
    return [f"{note} The figures are main.py's."] if odd else []


def unused_warehouses(day: Day) -> list[str]:
    return sorted(set(day.warehouses) - {package.warehouse for package in day.packages})


def busiest(by_agent: dict[str, list[Trip]], most: int) -> dict[str, list[Trip]]:
    """The routes that a map has room for."""
    ranked = sorted(by_agent, key=lambda agent: -len(by_agent[agent]))[:most]
    return {agent: by_agent[agent][:_MAX_TRIPS] for agent in sorted(ranked) if by_agent[agent]}


def left_out(by_agent: dict[str, list[Trip]], routes: dict[str, list[Trip]], most: int) -> str:
    trips = sum(map(len, by_agent.values())) - sum(map(len, routes.values()))
    agents = sum(1 for own in by_agent.values() if own) - len(routes)
    if not trips:
        return ""
    return (
        f"Left out: {count_text(trips, 'trip')} and {count_text(agents, 'working agent')}. "
        f"The map has room for the {most} busiest agents' first {_MAX_TRIPS} trips each."
    )
