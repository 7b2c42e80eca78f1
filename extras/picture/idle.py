"""Why an agent got no package: the warehouse that it came closest to winning."""

from __future__ import annotations

from typing import NamedTuple

from extras.text import short_name
from main import Day, Trip, distance


class Loss(NamedTuple):
    warehouse: str | None
    why: str


def closest_loss(day: Day, trips: list[Trip], agent: str) -> Loss:
    contests = {(t.package.warehouse, t.agent) for t in trips[day.joins_after.get(agent, 0) :]}
    if not contests:
        return Loss(None, "it joins after the last package" if trips else "there are no packages")
    losses = []
    for warehouse, winner in contests:
        own, best = (distance(day.agents[a], day.warehouses[warehouse]) for a in (agent, winner))
        losses.append((own - best, warehouse, winner, own, best))
    _, warehouse, winner, own, best = min(losses)
    why = f"{own:.2f} from {short_name(warehouse)}, against {short_name(winner)}'s {best:.2f}"
    level = f"{own:.2f}" == f"{best:.2f}"
    return Loss(warehouse, f"{why}; later digits, then the ID, decide" if level else why)
