"""Show the working: who was chosen for each warehouse, and every leg they travelled."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from extras.nearby import nearest
from extras.text import count_text, list_text, point_text
from extras.trips import report_of, trips_by_agent
from main import (
    Day,
    Point,
    Trip,
    agents_on_duty,
    assign,
    distance,
    format_table,
    quote,
)

_NOT_NEAREST = "the runner-up starts nearer"


def explain(day: Day, trips: list[Trip]) -> Iterator[str]:
    if trips:
        choices = list(_choices(day))
        if any(_NOT_NEAREST in row[-1] for row in choices):
            yield "The rule in main.py does not always choose the agent who starts nearest."
        else:
            yield "Each package goes to the agent who starts nearest its warehouse."
        yield from format_table(choices, "<<><><")
        yield ""
    report = report_of(day, trips)
    for agent, own_trips in trips_by_agent(day, trips).items():
        yield from _agent_day(day, agent, own_trips, report[agent])
        yield ""
    best = report["best_agent"]
    yield f"Best agent: {best}, {_why_best(day, report)}" if best else "Best agent: none"
    if others := [key for key in report if key not in day.agents and key != "best_agent"]:
        yield f"Also in the report: {_figures(report, others)}"
    yield f"{len(trips)} of {len(day.packages)} packages delivered"
    if trips:
        yield "Totals add the unrounded legs, so their last digits may differ from your sum."


def _choices(day: Day) -> Iterator[list[str]]:
    """A row for each warehouse in use, and another whenever its choice changes."""
    yield ["Warehouse", "Agent", "Distance", "Runner-up", "Distance", ""]
    chosen: dict[str, list[str]] = {}
    for assigned, (package, agents) in enumerate(assign(day)):
        name = package.warehouse
        if chosen.get(name) == agents:
            continue
        notes = [f"from {package.id} on"] if name in chosen else []
        chosen[name] = agents
        warehouse, (agent, *rivals) = day.warehouses[name], agents
        if rivals:
            notes.append(f"tie with {list_text(rivals)}: the first ID wins")
        second = rivals[0] if rivals else _runner_up(day, assigned, warehouse, agent)
        own, other = (distance(day.agents[each], warehouse) for each in (agent, second or agent))
        if own - other > 0.01:  # Only once a rule has been changed.
            notes.append(_NOT_NEAREST)
        row = [f"{name} {point_text(warehouse)}", *_contender(day, agent, warehouse)]
        yield [*row, *_contender(day, second, warehouse), "; ".join(notes)]


def _runner_up(day: Day, assigned: int, warehouse: Point, winner: str) -> str | None:
    others = agents_on_duty(day, assigned)
    others.pop(winner, None)
    return nearest(day, warehouse, others) if others else None


def _contender(day: Day, agent: str | None, warehouse: Point) -> list[str]:
    if agent is None:
        return ["nobody", ""]
    start = day.agents[agent]
    return [f"{agent} {point_text(start)}", f"{distance(start, warehouse):.2f}"]


def _agent_day(day: Day, agent: str, trips: list[Trip], row: dict[str, Any]) -> Iterator[str]:
    heading = f"{agent} starts at {point_text(day.agents[agent])}"
    if agent in day.joins_after:
        heading += f", joining after {count_text(day.joins_after[agent], 'package')}"
    if not trips:
        yield f"{heading}: idle"
        return
    yield heading
    yield from (f"  {line}" for line in format_table(_legs(day, trips), "<<<>"))
    yield from (f"  {line}" for line in _totals(trips, row))


def _legs(day: Day, trips: list[Trip]) -> Iterator[list[str]]:
    yield ["Package", "From", "To", "Distance"]
    for trip in trips:
        name, warehouse = trip.package.id, trip.package.warehouse
        pickup = f"{warehouse} {point_text(day.warehouses[warehouse])}"
        destination = point_text(trip.package.destination)
        yield [f"{name} fetch", point_text(trip.start), pickup, f"{trip.to_warehouse:.2f}"]
        yield [f"{name} deliver", pickup, destination, f"{trip.to_destination:.2f}"]


def _totals(trips: list[Trip], row: dict[str, Any]) -> Iterator[str]:
    """The report's row for one agent, and whether its legs bear it out."""
    total = math.fsum(trip.to_warehouse + trip.to_destination for trip in trips)
    packages, each = count_text(len(trips), "package"), total / len(trips)
    from_legs = {"packages_delivered": len(trips), "total_distance": total, "efficiency": each}
    if any(row.get(key) != round(figure, 2) for key, figure in from_legs.items()):
        yield f"Report: {_figures(row, list(row))}"
        yield f"These legs do not add up to that: they make {total:.2f} / {packages} = {each:.2f}"
        return
    yield f"Total {total:.2f}; efficiency {total:.2f} / {packages} = {each:.2f}"
    if others := [key for key in row if key not in from_legs]:
        yield f"Also in the report: {_figures(row, others)}"


def _figures(values: dict[str, Any], keys: list[str]) -> str:
    return ", ".join(f"{key} {quote(values[key])}" for key in keys)


def _why_best(day: Day, report: dict[str, Any]) -> str:
    """Say what decided it when the two decimals on show cannot."""
    best, working = report["best_agent"], {}
    for agent in sorted(day.agents):
        if report[agent].get("packages_delivered") and "efficiency" in report[agent]:
            working[agent] = report[agent]["efficiency"]
    if best not in working or working[best] > min(working.values()):
        return "by the rule in main.py's best_agent"
    level = [agent for agent in working if agent != best and working[agent] == working[best]]
    if not level:
        return "with the least distance per package"
    return f"ahead of {list_text(level)} on efficiency to 9 decimals, then packages, then ID"
