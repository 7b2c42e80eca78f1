"""What main.py's choice of an agent leaves unsaid: who else was on duty, and who was as near."""

from __future__ import annotations

from collections.abc import Iterator

from main import Day, Point, agents_on_duty, squared_distance


def choices(day: Day, assignments: dict[str, str]) -> Iterator[tuple[list[str], dict[str, Point]]]:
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
