"""Show the working: who was chosen for each warehouse, and every leg they travelled."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from extras.terminal import format_table
from extras.text import count_text, list_text, point_text
from extras.trips import odd_legs, report_of, trips_by_agent
from main import (
    Day,
    Point,
    Score,
    Trip,
    agents_on_duty,
    assign,
    distance,
    nearest_agents,
    quote,
    score_agents,
)

_NOT_NEAREST = "starts nearer"


def explain(day: Day, trips: list[Trip]) -> Iterator[str]:
    """main.py's rules may have been changed, so each claim is checked before it is made."""
    if trips:
        choices = list(_choices(day, trips))
        if any(row[-1].endswith(_NOT_NEAREST) for row in choices):
            yield "The rule in main.py does not always choose the agent who starts nearest."
        else:
            yield "Each package goes to the agent who starts nearest its warehouse."
        yield from format_table(choices, "<<><><")
        yield ""
    report, scores = report_of(day, trips), score_agents(day.agents, trips)
    for agent, own_trips in trips_by_agent(day, trips).items():
        yield from _agent_day(day, agent, own_trips)
        if own_trips:
            yield from (f"  {line}" for line in _totals(scores[agent], report.get(agent, {})))
        yield ""
    best = report["best_agent"]
    yield f"Best agent: {best}, {_why_best(scores, report)}" if best else "Best agent: none"
    if others := [key for key in report if key not in day.agents and key != "best_agent"]:
        yield f"Also in the report: {_figures(report, others)}"
    yield f"{len(trips)} of {len(day.packages)} packages delivered"
    if trips:
        yield "Totals add the unrounded legs, so their last digits may differ from your sum."
    yield from odd_legs(day, trips)


def _choices(day: Day, trips: list[Trip]) -> Iterator[list[str]]:
    """A row for each warehouse in use, and another whenever its choice changes."""
    yield ["Warehouse", "Agent", "Distance", "Runner-up", "Distance", ""]
    carriers = {trip.package.id: trip.agent for trip in trips}
    joinings = {0, *day.joins_after.values()}
    shown: dict[str, tuple[str, list[str], str | None]] = {}
    for assigned, (package, tied) in enumerate(assign(day)):
        if assigned in joinings:
            on_duty, checked = agents_on_duty(day, assigned), set()
        name, agent = package.warehouse, carriers.get(package.id, tied[0])
        if name in checked and shown[name][:2] == (agent, tied):
            continue
        checked.add(name)
        choice = agent, tied, _nearer_than(day.agents[agent], day.warehouses[name], on_duty)
        if shown.get(name) != choice:
            notes = [f"from {package.id} on"] if name in shown else []
            shown[name] = choice
            yield _choice_row(day, name, on_duty, *choice, notes)


def _nearer_than(start: Point, warehouse: Point, on_duty: dict[str, Point]) -> str | None:
    """Who starts nearer, by more than floats can err. Nobody, until a rule is changed."""
    own = distance(start, warehouse)
    least, agent = min((distance(at, warehouse), agent) for agent, at in on_duty.items())
    return agent if own - least > 1e-13 * (1 + own + math.hypot(*warehouse)) else None


def _choice_row(
    day: Day,
    name: str,
    on_duty: dict[str, Point],
    agent: str,
    tied: list[str],
    nearer: str | None,
    notes: list[str],
) -> list[str]:
    warehouse, rivals = day.warehouses[name], [each for each in tied if each != agent]
    if rivals and agent in tied:
        winner = "the first ID wins" if agent == min(tied) else f"main.py chooses {agent}"
        notes = [*notes, f"tie with {list_text(rivals)}: {winner}"]
    others = {each: start for each, start in on_duty.items() if each != agent}
    second = (rivals or nearest_agents(warehouse, others))[0] if rivals or others else None
    if nearer:
        notes = [*notes, f"{'the runner-up' if nearer == second else nearer} {_NOT_NEAREST}"]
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


def _totals(score: Score, row: dict[str, Any]) -> Iterator[str]:
    """The report's row for one agent, and whether its legs bear it out."""
    count, total = score
    packages, each = count_text(count, "package"), total / count
    if not _adds_up(score, row):
        yield f"Report: {_figures(row, list(row)) or 'no row'}"
        yield f"These legs do not add up to that: they make {total:.2f} / {packages} = {each:.2f}"
        return
    shown, said = _as_reported(row["total_distance"], total), {"total_distance"}
    if _is_rounding_of(each, row.get("efficiency")):
        said.add("efficiency")
        efficiency = _as_reported(row["efficiency"], each)
        yield f"Total {shown}; efficiency {shown} / {packages} = {efficiency}"
    else:
        yield f"Total {shown} for {packages}"
    if others := [key for key in row if key not in {*said, "packages_delivered"}]:
        yield f"Also in the report: {_figures(row, others)}"


def _adds_up(score: Score, row: dict[str, Any]) -> bool:
    same_count = row.get("packages_delivered", score.packages_delivered) == score.packages_delivered
    return same_count and _is_rounding_of(score.total_distance, row.get("total_distance"))


def _is_rounding_of(exact: float, reported: Any) -> bool:
    return any(reported == round(exact, decimals) for decimals in range(20))


def _as_reported(reported: float, exact: float) -> str:
    return f"{exact:.2f}" if reported == round(exact, 2) else str(reported)


def _figures(values: dict[str, Any], keys: list[str]) -> str:
    return ", ".join(f"{key} {quote(values[key])}" for key in keys)


def _why_best(scores: dict[str, Score], report: dict[str, Any]) -> str:
    """Say what decided it when the decimals on show cannot."""
    best = report["best_agent"]
    working = {agent: scores[agent] for agent in sorted(scores) if scores[agent].packages_delivered}
    ranks = [(round(total / count, 9), -count, agent) for agent, (count, total) in working.items()]
    legs_add_up = all(_adds_up(score, report.get(agent, {})) for agent, score in working.items())
    if not (ranks and legs_add_up and min(ranks)[-1] == best):
        return "by the rule in main.py's best_agent"
    shown = {agent: report[agent].get("efficiency", agent) for agent in working}
    if level := [agent for agent in working if agent != best and shown[agent] == shown[best]]:
        return f"ahead of {list_text(level)} on efficiency to 9 decimals, then packages, then ID"
    return "with the least distance per package"
