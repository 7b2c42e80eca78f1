"""The day's trips, seen agent by agent."""

from __future__ import annotations

from main import Day, Trip


def trips_by_agent(day: Day, trips: list[Trip]) -> dict[str, list[Trip]]:
    """Every agent, in the report's order, with its trips. An idle agent has none."""
    grouped: dict[str, list[Trip]] = {agent: [] for agent in sorted(day.agents)}
    for trip in trips:
        grouped[trip.agent].append(trip)
    return grouped
