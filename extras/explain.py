"""Show the working: who was chosen for each warehouse, and every leg they travelled."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator

from extras.text import count_text, list_text, point_text
from extras.trips import trips_by_agent
from main import (
    Day,
    Point,
    Score,
    Trip,
    _Depot,
    _group_by_start,
    _shortlist,
    agents_joining,
    assign,
    best_agent,
    distance,
    format_table,
    nearest_agents,
    score_agents,
)


def explain(day: Day, trips: list[Trip]) -> Iterator[str]:
    if trips:
        yield "Each package goes to the agent who starts nearest its warehouse."
        yield from format_table(_choices(day), "<<><><")
        yield ""
    scores = score_agents(day.agents, trips)
    for agent, own_trips in trips_by_agent(day, trips).items():
        yield from _agent_day(day, agent, own_trips, scores[agent])
        yield ""
    best = best_agent(scores)
    yield f"Best agent: {best}, {_why_best(best, scores)}" if best else "Best agent: none"
    yield f"{len(trips)} of {len(day.packages)} packages delivered"
    if trips:
        yield "Totals add the unrounded legs, so their last digits may differ from your sum."


def _choices(day: Day) -> Iterator[list[str]]:
    """A row for each warehouse in use, and another whenever a newcomer changes its choice."""
    yield ["Warehouse", "Agent", "Distance", "Runner-up", "Distance", ""]
    joining, depots = agents_joining(day), []
    on_duty: dict[str, Point] = {}
    chosen: dict[str, list[str]] = {}
    for assigned, (package, nearest) in enumerate(assign(day)):
        if assigned in joining:
            on_duty.update({agent: day.agents[agent] for agent in joining[assigned]})
            depots = _group_by_start(on_duty)
        name = package.warehouse
        if chosen.get(name) == nearest:
            continue
        notes = [f"from {package.id} on"] if name in chosen else []
        chosen[name] = nearest
        warehouse, (agent, *rivals) = day.warehouses[name], nearest
        if rivals:
            notes.append(f"tie with {list_text(rivals)}: the first ID wins")
        second = rivals[0] if rivals else _runner_up(warehouse, day.agents[agent], depots)
        row = [f"{name} {point_text(warehouse)}", *_contender(day, agent, warehouse)]
        yield [*row, *_contender(day, second, warehouse), "; ".join(notes)]


def _runner_up(warehouse: Point, winning_start: Point, depots: list[_Depot]) -> str | None:
    """The nearest agent once the winner, who has its start to itself, is set aside."""
    index = bisect(depots, (winning_start,))
    others = depots[:index] + depots[index + 1 :]
    return nearest_agents(warehouse, _shortlist(warehouse, others))[0] if others else None


def _contender(day: Day, agent: str | None, warehouse: Point) -> list[str]:
    if agent is None:
        return ["nobody", ""]
    start = day.agents[agent]
    return [f"{agent} {point_text(start)}", f"{distance(start, warehouse):.2f}"]


def _agent_day(day: Day, agent: str, trips: list[Trip], score: Score) -> Iterator[str]:
    heading = f"{agent} starts at {point_text(day.agents[agent])}"
    if agent in day.joins_after:
        heading += f", joining after {count_text(day.joins_after[agent], 'package')}"
    if not trips:
        yield f"{heading}: idle"
        return
    yield heading
    yield from (f"  {line}" for line in format_table(_legs(day, trips), "<<<>"))
    total = f"{score.total_distance:.2f}"
    packages = count_text(score.packages_delivered, "package")
    yield f"  Total {total}; efficiency {total} / {packages} = {score.efficiency:.2f}"


def _legs(day: Day, trips: list[Trip]) -> Iterator[list[str]]:
    yield ["Package", "From", "To", "Distance"]
    for trip in trips:
        name, warehouse, destination = trip.package
        pickup = f"{warehouse} {point_text(day.warehouses[warehouse])}"
        yield [f"{name} fetch", point_text(trip.start), pickup, f"{trip.to_warehouse:.2f}"]
        yield [f"{name} deliver", pickup, point_text(destination), f"{trip.to_destination:.2f}"]


def _why_best(best: str, scores: dict[str, Score]) -> str:
    """Say what decided it when the two decimals on show cannot."""
    shown = round(scores[best].efficiency, 2)
    level = [
        agent
        for agent, score in sorted(scores.items())
        if agent != best and score.packages_delivered and round(score.efficiency, 2) == shown
    ]
    if not level:
        return "with the least distance per package"
    return f"ahead of {list_text(level)} on efficiency to 9 decimals, then packages, then ID"
