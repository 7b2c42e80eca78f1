"""The released names that main.py forwards: each is imported or defined here, once.

They are kept only for old callers. The extras use main.py's own functions, and import the rest
from where it lives.
"""
# ruff: noqa: F401

from __future__ import annotations

from collections.abc import Iterator

import main
from extras import nearby
from extras.command_line import add_day_arguments, add_output_argument, run_command
from extras.files import naming_file, safe_write
from extras.nearby import CLOSE_CALL
from extras.terminal import MAX_TABLE_ROWS, format_table, printable, show, text_width, warn
from extras.text import INDEPENDENT_NOTE, quote
from extras.trips import agents_joining, report_text
from main import Day, Package, Point, Trip


def nearest_agents(warehouse: Point, positions: dict[str, Point]) -> list[str]:
    """The agent nearest the warehouse, and any who tie with it. Sorted by ID: the first wins."""
    place, starts = (warehouse[0], warehouse[1]), _as_tuples(positions)
    winner = main.nearest_agent(place, starts)
    return [winner, *nearby.tied_with(winner, place, starts)]


def assign(day: Day) -> Iterator[tuple[Package, list[str]]]:
    """Yield each package with the agents who start nearest its warehouse."""
    checked = _as_loaded(day)
    choices = nearby.choices(checked, main.assign_packages(checked))
    for package, (nearest, _) in zip(day.packages, choices):
        yield package, nearest


def simulate(day: Day, independent: bool = False) -> Iterator[Trip]:
    """Yield a trip for each package, in file order."""
    checked = _as_loaded(day)
    originals = {new.id: old for new, old in zip(checked.packages, day.packages)}
    for trip in main.simulate_deliveries(checked, main.assign_packages(checked), independent):
        yield trip._replace(package=originals[trip.package.id])


def is_large(day: Day) -> bool:
    """Nothing in FastBox depends on this: one rule assigns a day of any size."""
    return len(day.packages) * len(day.agents) > 5_000


def _as_loaded(day: Day) -> Day:
    """A program may build a day that load_day would not: with a repeated ID, or lists as points."""
    packages = day.packages
    if len({package.id for package in packages}) < len(packages):
        packages = [package._replace(id=str(number)) for number, package in enumerate(packages)]
    places, starts = _as_tuples(day.warehouses), _as_tuples(day.agents)
    return day._replace(warehouses=places, agents=starts, packages=packages)


def _as_tuples(places: dict[str, Point]) -> dict[str, Point]:
    return {name: (x, y) for name, (x, y) in places.items()}


# What `from main import *` gives.
__all__ = [name for name in {**vars(main), **globals()} if not name.startswith("_")]
