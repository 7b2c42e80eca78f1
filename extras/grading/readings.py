"""The same day under each way of reading the brief, and the shortest chained day."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from extras.days import agents_joining, read_day, report_of, report_row, score_of, trips_of
from extras.files import naming_file
from extras.terminal import format_table, show
from main import (
    Day,
    Package,
    Point,
    Score,
    assign_packages,
    best_agent,
    distance,
    nearest_agent,
    score_agents,
    simulate_deliveries,
)

_MAX_AGENT_COLUMNS = 6
_MAX_PACKAGES, _MAX_AGENTS = 12, 10  # For the shortest day, which is exact.
_MAX_COMPARISONS = 2_000_000  # A few seconds, for a reading that searches at every step.

Scores = dict[str, Score]
_Plan = dict[str, list[Package]]  # Who delivers what.
_Stops = Callable[[Day, Point, list[Package]], list[Point]]  # Where one goes from its start.

_Route = tuple[float, tuple[int, ...]]  # Its length, and the packages' indexes in order.


def add_readings_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", default="data.json", help="default: data.json")


def run_readings(args: Namespace) -> None:
    day = read_day(args.input)
    with naming_file(args.input):
        lines = list(_table(day))
    show(lines)


def readings(day: Day) -> Iterator[tuple[str, Scores | None]]:
    """Each reading's name and scores. None, where the day is too large for that reading."""
    assignments = assign_packages(day)
    for name, independent in ("Chained (ours)", False), ("Independent", True):
        yield name, score_agents(day, simulate_deliveries(day, assignments, independent))
    quick = len(day.packages) * len(day.agents) <= _MAX_COMPARISONS
    moving = _measure(day, _by_current_position(day), _chained) if quick else None
    yield "Assigned by current position", moving
    plan = _by_start(day, assignments)
    yield "Back to the start at the end of the day", _measure(day, plan, _then_home)
    yield "One visit to each warehouse, in file order", _measure(day, plan, _one_visit)
    loads = Counter(package.warehouse for package in day.packages).values()
    quick = len(loads) ** 2 + sum(load**2 for load in loads) <= 2 * _MAX_COMPARISONS
    greedy = _measure(day, plan, _nearest_first) if quick else None
    yield "One visit, nearest warehouse and nearest door first", greedy
    yield "Without the way to the warehouse", _without_pickups(day, plan)


def _table(day: Day) -> Iterator[str]:
    found = dict(readings(day))
    rows = {name: scores for name, scores in found.items() if scores is not None}
    notes = [f'"{name}" is left out: too slow on this day.' for name in found if name not in rows]
    report = report_of(day, trips_of(day))
    ours = {agent: report_row(score) for agent, score in rows["Chained (ours)"].items()}
    if not all(ours[agent].items() <= report.get(agent, ours[agent]).items() for agent in ours):
        notes.append('"Chained (ours)" adds up the legs, and main.py now reports other figures.')
    if why := why_no_shortest_day(day):
        notes.append(f"The shortest day is left out: {why}.")
    else:
        shortest = rows["Shortest chained day"] = shortest_scores(day)
        notes.append(_excess(fleet_distance(rows["Chained (ours)"]), fleet_distance(shortest)))
        if round(min(map(fleet_distance, rows.values())) - fleet_distance(shortest), 2) < 0:
            notes.append("A chained day carries one package at a time, and travels to each pickup.")
            notes.append("Some readings beat it: they carry several at once, or skip that travel.")
    agents = sorted(day.agents) if len(day.agents) <= _MAX_AGENT_COLUMNS else []
    table = [["Reading", "Total", "Best", *agents]]
    for name, scores in rows.items():
        each = [f"{scores[agent].total_distance:.2f}" for agent in agents]
        table.append([name, f"{fleet_distance(scores):.2f}", best_agent(scores) or "none", *each])
    yield from format_table(table, "<><" + ">" * len(agents))
    yield ""
    yield from notes


def why_no_shortest_day(day: Day) -> str:
    """The reason why the shortest day cannot be found, or "" if it can."""
    if any(day.joins_after.values()):
        return "it could ignore when each agent joins"
    if len(day.packages) > _MAX_PACKAGES or len(day.agents) > _MAX_AGENTS:
        return f"the exact search stops at {_MAX_PACKAGES} packages and {_MAX_AGENTS} agents"
    return ""


def shortest_scores(day: Day) -> Scores:
    return _measure(day, shortest_day(day), _chained)


def fleet_distance(scores: Scores) -> float:
    return math.fsum(score.total_distance for score in scores.values())


def _excess(ours: float, shortest: float) -> str:
    if round(ours - shortest, 2) <= 0:
        return "Our rule is as short as any chained day."
    share = f" ({(ours - shortest) / shortest:.1%})" if round(shortest, 2) else ""
    return f"Our rule is {ours - shortest:.2f}{share} above the shortest chained day."


def _measure(day: Day, plan: _Plan, list_stops: _Stops) -> Scores:
    scores = {}
    for agent, start in day.agents.items():
        packages = plan.get(agent, [])
        stops = [start, *list_stops(day, start, packages)]
        scores[agent] = score_of(len(packages), math.fsum(map(distance, stops, stops[1:])))
    return scores


def _without_pickups(day: Day, plan: _Plan) -> Scores:
    scores = {}
    for agent in day.agents:
        packages = plan.get(agent, [])
        legs = [distance(day.warehouses[each.warehouse], each.destination) for each in packages]
        scores[agent] = score_of(len(packages), math.fsum(legs))
    return scores


def _by_start(day: Day, assignments: dict[str, str]) -> _Plan:
    plan = defaultdict(list)
    for package in day.packages:
        plan[assignments[package.id]].append(package)
    return plan


def _by_current_position(day: Day) -> _Plan:
    plan, joining = defaultdict(list), agents_joining(day)
    on_duty: dict[str, Point] = {}
    for assigned, package in enumerate(day.packages):
        on_duty.update({agent: day.agents[agent] for agent in joining.get(assigned, [])})
        warehouse = day.warehouses[package.warehouse]
        agent = nearest_agent(warehouse, on_duty)
        plan[agent].append(package)
        on_duty[agent] = package.destination
    return plan


def _chained(day: Day, start: Point, packages: list[Package]) -> list[Point]:
    return [
        stop for each in packages for stop in (day.warehouses[each.warehouse], each.destination)
    ]


def _then_home(day: Day, start: Point, packages: list[Package]) -> list[Point]:
    return [*_chained(day, start, packages), start]


def _one_visit(day: Day, start: Point, packages: list[Package]) -> list[Point]:
    loads = _doors_by_warehouse(packages)
    return [stop for name, doors in loads.items() for stop in (day.warehouses[name], *doors)]


def _nearest_first(day: Day, start: Point, packages: list[Package]) -> list[Point]:
    stops, loads = [start], _doors_by_warehouse(packages)
    while loads:
        name = min(loads, key=lambda each: distance(stops[-1], day.warehouses[each]))
        stops.append(day.warehouses[name])
        doors = loads.pop(name)
        while doors:
            stops.append(min(doors, key=partial(distance, stops[-1])))
            doors.remove(stops[-1])
    return stops[1:]


def _doors_by_warehouse(packages: Iterable[Package]) -> dict[str, list[Point]]:
    doors = defaultdict(list)
    for package in packages:
        doors[package.warehouse].append(package.destination)
    return doors


def shortest_day(day: Day) -> dict[str, list[Package]]:
    """Each agent's packages, in the order that makes the fleet's total least.

    Dynamic programming over sets of packages. A set is an integer, with one bit for each package.
    """
    pickups = [day.warehouses[package.warehouse] for package in day.packages]
    chains = _chains(pickups, [package.destination for package in day.packages])
    least = [0.0] + [math.inf] * (len(chains) - 1)  # For each set, among the agents so far.
    turns = []
    for agent, start in sorted(day.agents.items()):
        routes = _routes_from(start, pickups, chains)
        least, shares = _share_out(least, [length for length, _ in routes])
        turns.append((agent, routes, shares))
    plan, left = {}, len(chains) - 1
    for agent, routes, shares in reversed(turns):
        plan[agent] = [day.packages[index] for index in routes[shares[left]][1]]
        left -= shares[left]
    return plan


def _chains(pickups: list[Point], doors: list[Point]) -> list[list[_Route]]:
    """For each set, the best route that begins at the warehouse of each of its packages."""
    gaps = [[distance(door, pickup) for pickup in pickups] for door in doors]
    chains: list[list[_Route]] = [[] for _ in range(2 ** len(doors))]
    for packages, routes in enumerate(chains):
        for first, gaps_from in enumerate(gaps):
            if packages >> first & 1:
                rest = chains[packages - (1 << first)]
                onward = [(gaps_from[order[0]] + length, order) for length, order in rest]
                length, order = min(onward, default=(0.0, ()))
                routes.append((gaps_from[first] + length, (first, *order)))
    return chains


def _routes_from(start: Point, pickups: list[Point], chains: list[list[_Route]]) -> list[_Route]:
    """For each set, the best route for one agent that delivers it alone."""
    gaps = [distance(start, pickup) for pickup in pickups]
    return [
        min(((gaps[order[0]] + length, order) for length, order in routes), default=(0.0, ()))
        for routes in chains
    ]


def _share_out(others: list[float], alone: list[float]) -> tuple[list[float], list[int]]:
    """With one more agent: each set's least total, and the part of it that this agent takes."""
    least, shares = list(others), [0] * len(others)
    for packages in range(len(others)):
        share = packages
        while share:
            total = alone[share] + others[packages - share]
            if total < least[packages]:
                least[packages], shares[packages] = total, share
            share = (share - 1) & packages  # The next smaller subset.
    return least, shares
