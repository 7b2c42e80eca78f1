"""The trips as routes: those that a map has room for, and legs that do not match their points."""

from __future__ import annotations

import math
from typing import NamedTuple

from extras.text import count_text, list_text
from main import Day, Point, Trip, distance, trips_by_agent

_MAX_DELIVERIES = 30  # For each agent.
MAX_UNUSED = 10  # Idle agents that a map draws, and likewise unused warehouses.

Spot = tuple[float, float]


class Delivery(NamedTuple):
    package: str
    warehouse: str
    start: Spot
    pickup: Spot
    door: Spot


class Routes:
    def __init__(self, day: Day, trips: list[Trip], most_agents: int) -> None:
        self.warehouses = {name: _spot(point) for name, point in day.warehouses.items()}
        self.starts = {name: _spot(point) for name, point in day.agents.items()}
        by_agent = trips_by_agent(day, trips)
        working = [agent for agent in by_agent if by_agent[agent]]
        busiest = sorted(working, key=lambda agent: -len(by_agent[agent]))[:most_agents]
        self.drawn = {
            agent: [self._delivery(trip) for trip in by_agent[agent][:_MAX_DELIVERIES]]
            for agent in sorted(busiest)
        }
        self.deliveries = [delivery for route in self.drawn.values() for delivery in route]
        self.used = sorted({delivery.warehouse for delivery in self.deliveries})
        self.unused = sorted(set(day.warehouses) - {each.warehouse for each in day.packages})
        self.idle = [agent for agent in by_agent if not by_agent[agent]]
        self.left_out = ""
        if hidden := len(trips) - len(self.deliveries):
            agents = count_text(len(working) - len(busiest), "working agent")
            self.left_out = (
                f"Left out: {count_text(hidden, 'trip')} and {agents}. The map has room for the "
                f"{most_agents} busiest agents' first {_MAX_DELIVERIES} trips each."
            )

    def _delivery(self, trip: Trip) -> Delivery:
        name, warehouse, door = trip.package.id, trip.package.warehouse, trip.package.destination
        return Delivery(name, warehouse, _spot(trip.start), self.warehouses[warehouse], _spot(door))


def _spot(point: Point) -> Spot:
    return float(point[0]), float(point[1])


def odd_legs(day: Day, trips: list[Trip]) -> list[str]:
    """A note that names the trips whose legs differ from the straight lines, if any do."""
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
