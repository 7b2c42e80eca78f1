"""Show the working: who was chosen for each warehouse, and every leg they travelled."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from extras.days import report_of
from extras.terminal import format_table
from extras.text import count_text, list_text, point_text, quote
from extras.views.routes import odd_legs
from main import (
    FLOAT_NOISE,
    Day,
    Point,
    Score,
    Trip,
    agents_on_duty,
    distance,
    nearest_agent,
    score_agents,
    squared_distance,
    trips_by_agent,
)


def explain(day: Day, trips: list[Trip]) -> Iterator[str]:
    """The lines that explain the day. A reason is given only if it holds, as rules may change."""
    if trips:
        yield from _assignment(day, trips)
        yield ""
    report, scores = report_of(day, trips), score_agents(day, trips)
    for agent, own_trips in trips_by_agent(day, trips).items():
        yield from _agent_day(day, agent, own_trips)
        if own_trips:
            yield f"  {_total(scores[agent], report.get(agent, {}))}"
        yield ""
    yield f"Best agent: {report['best_agent'] or 'none'}{_why_best(scores, report)}"
    yield f"{len(trips)} of {len(day.packages)} packages delivered"
    if trips:
        yield "Totals add the unrounded legs, so their last digits may differ from your sum."
    yield from odd_legs(day, trips)


def _assignment(day: Day, trips: list[Trip]) -> Iterator[str]:
    """A row for each warehouse in use, and another whenever its choice changes."""
    carriers = {trip.package.id: trip.agent for trip in trips}
    day = day._replace(packages=[package for package in day.packages if package.id in carriers])
    table = [["Warehouse", "Agent", "Distance", "Runner-up", "Distance", ""]]
    shown: dict[str, list[str]] = {}
    is_nearest = True
    for package, (level, on_duty) in zip(day.packages, _choices(day, carriers)):
        name, before = package.warehouse, shown.get(package.warehouse)
        if level is not before:  # The same list again is the same choice among the same agents.
            is_nearest &= _starts_nearest(day.agents[level[0]], day.warehouses[name], on_duty)
        if level != before:
            notes = [f"from {package.id} on"] if before else []
            table.append(_choice_row(day, name, level, on_duty, notes))
        shown[name] = level
    if is_nearest:
        yield "Each package goes to the agent who starts nearest its warehouse."
    else:
        yield "The rule in main.py does not always choose the agent who starts nearest."
    yield from format_table(table, "<<><><")


def _starts_nearest(start: Point, warehouse: Point, on_duty: dict[str, Point]) -> bool:
    own = squared_distance(start, warehouse)
    return all(squared_distance(other, warehouse) >= own for other in on_duty.values())


def _choice_row(
    day: Day, name: str, level: list[str], on_duty: dict[str, Point], notes: list[str]
) -> list[str]:
    warehouse, (agent, *tied) = day.warehouses[name], level
    if tied:
        winner = "the first ID wins" if agent == min(level) else f"main.py chooses {agent}"
        notes = [*notes, f"tie with {list_text(tied)}: {winner}"]
    others = {each: start for each, start in on_duty.items() if each != agent}
    second = nearest_agent(warehouse, others) if others else None
    row = [f"{name} {point_text(warehouse)}", *_contender(day, agent, warehouse)]
    return [*row, *_contender(day, second, warehouse), "; ".join(notes)]


def _contender(day: Day, agent: str | None, warehouse: Point) -> list[str]:
    if agent is None:
        return ["nobody", ""]
    start = day.agents[agent]
    return [f"{agent} {point_text(start)}", f"{distance(start, warehouse):.2f}"]


def _agent_day(day: Day, agent: str, trips: list[Trip]) -> Iterator[str]:
    heading = f"{agent} starts at {point_text(day.agents[agent])}"
    if agent in day.joins_after:
        heading += f", joining after {count_text(day.joins_after[agent], 'package')}"
    if not trips:
        yield f"{heading}: idle"
        return
    yield heading
    yield from (f"  {line}" for line in format_table(_legs(day, trips), "<<<>"))


def _legs(day: Day, trips: list[Trip]) -> Iterator[list[str]]:
    yield ["Package", "From", "To", "Distance"]
    for trip in trips:
        name, warehouse = trip.package.id, trip.package.warehouse
        pickup = f"{warehouse} {point_text(day.warehouses[warehouse])}"
        destination = point_text(trip.package.destination)
        yield [f"{name} fetch", point_text(trip.start), pickup, f"{trip.to_warehouse:.2f}"]
        yield [f"{name} deliver", pickup, destination, f"{trip.to_destination:.2f}"]


def _total(score: Score, row: dict[str, Any]) -> str:
    if not _is_sum_of_legs(score, row):
        return f"By main.py's rules, the report has {quote(row, 200)}"
    count, total = score.packages_delivered, score.total_distance
    packages = count_text(count, "package")
    return f"Total {total:.2f}; efficiency {total:.2f} / {packages} = {total / count:.2f}"


def _is_sum_of_legs(score: Score, row: dict[str, Any]) -> bool:
    count, total = score.packages_delivered, score.total_distance
    reported = row.get("packages_delivered"), row.get("total_distance"), row.get("efficiency")
    return reported == (count, round(total, 2), round(total / count, 2))


def _why_best(scores: dict[str, Score], report: dict[str, Any]) -> str:
    """Say why the best agent won, if the decimals on show do not make that plain."""
    best = report["best_agent"]
    working = {agent: scores[agent] for agent in sorted(scores) if scores[agent].packages_delivered}
    least = min((score.efficiency for score in working.values()), default=0) * (1 + FLOAT_NOISE)
    ranks = [
        (-s.packages_delivered, agent) for agent, s in working.items() if s.efficiency <= least
    ]
    are_sums = all(_is_sum_of_legs(score, report.get(a, {})) for a, score in working.items())
    if not (ranks and are_sums and min(ranks)[-1] == best):
        return ""
    shown = report[best]["efficiency"]
    if level := [a for a in working if a != best and report[a]["efficiency"] == shown]:
        return f", ahead of {list_text(level)} on unrounded efficiency, then packages, then ID"
    return ", with the least distance per package"


def _choices(day: Day, assignments: dict[str, str]) -> Iterator[tuple[list[str], dict[str, Point]]]:
    """For each package: its agent followed by those who tie with it, and everyone on duty."""
    joinings = {0, *day.joins_after.values()}
    known: dict[tuple[str, str], list[str]] = {}
    for number, package in enumerate(day.packages):
        if number in joinings:
            on_duty, known = agents_on_duty(day, number), {}
        name, agent = package.warehouse, assignments[package.id]
        if (name, agent) not in known:
            starts = {**on_duty, agent: day.agents[agent]}  # A changed rule may choose anyone.
            known[name, agent] = [agent, *_tied_with(agent, day.warehouses[name], starts)]
        yield known[name, agent], on_duty


def _tied_with(agent: str, place: Point, starts: dict[str, Point]) -> list[str]:
    """The others who start exactly as far from the place, sorted by ID."""
    square = squared_distance(starts[agent], place)
    return sorted(a for a in starts if a != agent and squared_distance(starts[a], place) == square)
