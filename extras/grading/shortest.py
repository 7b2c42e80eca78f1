"""The shortest chained day: any agent, any order, one package at a time.

Dynamic programming over sets of packages. A set is an integer, with one bit for each package.
"""

from __future__ import annotations

import math

from main import Day, Package, Point, distance

MAX_PACKAGES = 12
MAX_AGENTS = 10

_Route = tuple[float, tuple[int, ...]]  # Its length, and the packages' indexes in order.


def shortest_day(day: Day) -> dict[str, list[Package]]:
    """Each agent's packages, in the order that makes the fleet's total least."""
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
