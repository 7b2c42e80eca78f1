"""FastBox: give each package to the nearest agent, simulate the day, and write a JSON report."""

import argparse
import io
import json
import math
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple, Optional

Point = tuple[float, float]


class Package(NamedTuple):
    id: str
    warehouse: str
    destination: Point


class Day(NamedTuple):
    warehouses: dict[str, Point]
    agents: dict[str, Point]
    packages: list[Package]
    joins_after: dict[str, int]  # Bonus: how many packages an agent who joins mid-day has missed.


class Trip(NamedTuple):
    agent: str
    package: Package
    start: Point
    to_warehouse: float
    to_destination: float


class Score(NamedTuple):
    packages_delivered: int
    total_distance: float

    @property
    def efficiency(self) -> float:
        return self.total_distance / self.packages_delivered if self.packages_delivered else 0.0


class FastBoxError(Exception):
    """A problem that the user can fix."""


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Bonuses: python -m extras")
    parser.add_argument("input", nargs="?", default="data.json", help="default: data.json")
    parser.add_argument("-o", "--output", default="report.json", help="a file, or - for stdout")
    parser.add_argument("--independent", action="store_true", help="begin every trip at the start")
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Escape an ID that the terminal cannot show.
        sys.stdout.reconfigure(errors="backslashreplace", newline="\n")
    try:
        day = load_day(args.input)
        assignments = assign_packages(day)
        trips = simulate_deliveries(day, assignments, args.independent)
        report = build_report(day, trips)
        if args.output in ("-", "/dev/stdout", "/dev/fd/1"):
            json.dump(report, sys.stdout, indent=4)
        else:
            save_report(report, args.output, args.input)
            print_summary(day, trips, report, args.output)
    except (FastBoxError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def load_day(path: str) -> Day:
    """Step 1: read and check a day. The exercise has two schemas, and no later step knows it."""
    try:
        data = read_json(path)
        warehouses = read_places(read_field(data, "warehouses"), "warehouses")
        agents = read_places(read_field(data, "agents"), "agents")
        packages = read_packages(read_field(data, "packages"), warehouses)
        day = Day(warehouses, agents, packages, joins_after={})
        add_new_agents(day, data.get("new_agents", []))
        if "best_agent" in day.agents:
            raise FastBoxError("an agent cannot be called best_agent: the report needs that key")
        if packages and not agents_on_duty(day, 0):
            raise FastBoxError(f"package {packages[0].id}: no agents are on duty to take it")
    except FastBoxError as error:
        raise FastBoxError(f"{path}: {error}") from None
    for key in data:
        if key not in ("warehouses", "agents", "packages", "new_agents"):
            print(f"{path}: warning: ignored the unknown key {key!r}", file=sys.stderr)
    return day


def read_json(path: str) -> Any:
    try:
        if os.path.getsize(path) > 512 * 1024 * 1024:
            raise FastBoxError("the file is over the limit of 512 MiB")
        with open(path, "rb") as file:
            return json.load(file, object_pairs_hook=without_repeats)
    except OSError as error:
        raise FastBoxError(f"cannot read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise FastBoxError("the file is empty") from None
        near = error.doc[max(error.pos - 20, 0) : error.pos + 20]
        hint = f"look for a stray comma or curly quotes near {near!r}"
        raise FastBoxError(f"not valid JSON: {error}; {hint}") from None
    except (ValueError, RecursionError) as error:
        raise FastBoxError(f"not valid JSON: {error}") from None


def read_places(section: Any, title: str) -> dict[str, Point]:
    """One schema has {"W1": [0, 0]}. The other has [{"id": "W1", "location": [0, 0]}]."""
    if isinstance(section, dict):
        section = [{"id": name, "location": point} for name, point in section.items()]
    return {name: read_point(entry, "location") for name, entry in by_id(section, title).items()}


def read_packages(section: Any, warehouses: dict[str, Point]) -> list[Package]:
    """One schema says "warehouse". The other says "warehouse_id"."""
    packages = []
    for name, entry in by_id(section, "packages").items():
        warehouse = read_id(entry, "warehouse_id" if "warehouse_id" in entry else "warehouse")
        if "warehouse" in entry and str(entry["warehouse"]) != warehouse:
            raise FastBoxError(f"package {name}: warehouse and warehouse_id disagree")
        if warehouse not in warehouses:
            raise FastBoxError(f"package {name}: unknown warehouse {warehouse!r}")
        packages.append(Package(name, warehouse, read_point(entry, "destination")))
    return packages


def add_new_agents(day: Day, section: Any) -> None:
    for name, entry in by_id(section, "new_agents").items():
        count = read_field(entry, "joins_after")
        if type(count) is not int or count < 0:
            raise FastBoxError(f"new agent {name}: joins_after must be an integer, 0 or more")
        if name in day.agents:
            raise FastBoxError(f"new agent {name}: the ID is in use")
        day.agents[name] = read_point(entry, "location")
        day.joins_after[name] = count


def by_id(section: Any, title: str) -> dict[str, Any]:
    if not isinstance(section, list):
        raise FastBoxError(f"{title}: expected a list of entries, found {repr(section)[:80]}")
    entries = {}
    for number, entry in enumerate(section, start=1):
        try:
            name = read_id(entry, "id")
        except FastBoxError as error:
            raise FastBoxError(f"{title}: {error} (entry {number})") from None
        if name in entries:
            raise FastBoxError(f"{title}: {name!r} appears twice")
        entries[name] = entry
    return entries


def read_point(entry: Any, key: str) -> Point:
    point = read_field(entry, key)
    is_pair = isinstance(point, list) and len(point) == 2
    if not (is_pair and is_coordinate(point[0]) and is_coordinate(point[1])):
        raise FastBoxError(f"{entry['id']}: {key} must be [x, y], two numbers within +/-1e12")
    return float(point[0]), float(point[1])


def is_coordinate(value: Any) -> bool:
    """Uses type(), because isinstance() would take true and false for integers."""
    return type(value) in (int, float) and abs(value) <= 1e12


def read_id(entry: Any, key: str) -> str:
    value = read_field(entry, key)
    if type(value) is int or (type(value) is str and value.strip() and value.isprintable()):
        return str(value)
    found = {"id": entry.get("id"), key: value}  # The rest of a long entry would hide these.
    raise FastBoxError(f"{key} must be printable text or an integer, in {repr(found)[:80]}")


def read_field(entry: Any, key: str) -> Any:
    if not isinstance(entry, dict):
        raise FastBoxError(f"expected an object with {key!r}, found {repr(entry)[:80]}")
    if key not in entry:
        name = repr(entry["id"])[:80] if "id" in entry else "an object"
        raise FastBoxError(f"missing {key!r} in {name}, which has {repr(list(entry))[:200]}")
    return entry[key]


def without_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Like dict(pairs), in which a repeated key would replace the first one in silence."""
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise FastBoxError(f"{key!r} appears twice in {repr(result)[:80]}")
        result[key] = value
    return result


def assign_packages(day: Day) -> dict[str, str]:
    """Step 2: give each package to the agent who starts nearest its warehouse."""
    assignments = {}
    on_duty, joinings = agents_on_duty(day, 0), set(day.joins_after.values())
    agent_for: dict[str, str] = {}  # By warehouse, so all of its packages share one answer.
    for number, package in enumerate(day.packages):
        if number in joinings:  # Someone joins, so the old answers no longer hold.
            on_duty, agent_for = agents_on_duty(day, number), {}
        if package.warehouse not in agent_for:
            agent_for[package.warehouse] = nearest_agent(day.warehouses[package.warehouse], on_duty)
        assignments[package.id] = agent_for[package.warehouse]
    return assignments


def agents_on_duty(day: Day, assigned: int) -> dict[str, Point]:
    return {a: start for a, start in day.agents.items() if day.joins_after.get(a, 0) <= assigned}


def nearest_agent(place: Point, agents: dict[str, Point]) -> str:
    """On a tie, the ID that sorts first wins."""
    away = {agent: distance(start, place) for agent, start in agents.items()}
    least = min(away.values())
    noise = 1e-14 * (1 + least + abs(place[0]) + abs(place[1]))  # More than floats can err by.
    close = [agent for agent in agents if abs(away[agent] - least) < noise]
    return min(close, key=lambda agent: (exact_square(agents[agent], place), agent))


def distance(a: Point, b: Point) -> float:
    """Euclidean. To measure in another way, change exact_square too."""
    dx, dy = a[0] - b[0], a[1] - b[1]
    return math.sqrt(dx * dx + dy * dy)


@cache  # Many agents may start on one spot, and fractions are slow.
def exact_square(a: Point, b: Point) -> Fraction:
    """The distance squared, to settle a close call. In floats, 0.3 - 0.2 != 0.2 - 0.1."""
    dx = Fraction(str(a[0])) - Fraction(str(b[0]))
    dy = Fraction(str(a[1])) - Fraction(str(b[1]))
    return dx * dx + dy * dy


def simulate_deliveries(day: Day, assignments: dict[str, str], independent: bool) -> list[Trip]:
    """Step 3: an agent goes to the warehouse, on to the destination, and stays there."""
    position = dict(day.agents)
    trips = []
    for package in day.packages:
        agent = assignments[package.id]
        start, pickup, end = position[agent], day.warehouses[package.warehouse], package.destination
        trips.append(Trip(agent, package, start, distance(start, pickup), distance(pickup, end)))
        if not independent:
            position[agent] = end
    return trips


def build_report(day: Day, trips: Iterable[Trip]) -> dict[str, Any]:
    """Step 4: add up each agent's trips, and round only at the end."""
    scores = score_agents(day.agents, trips)
    delivered = sum(score.packages_delivered for score in scores.values())
    if delivered != len(day.packages):  # The brief asks for this check.
        raise FastBoxError(f"{delivered} deliveries for {len(day.packages)} packages")
    return {**report_rows(scores), "best_agent": best_agent(scores)}


def score_agents(agents: Iterable[str], trips: Iterable[Trip]) -> dict[str, Score]:
    lengths: dict[str, list[float]] = {agent: [] for agent in agents}
    for trip in trips:
        lengths[trip.agent].append(trip.to_warehouse + trip.to_destination)
    # fsum, unlike sum, gives the same total in any order and on any version of Python.
    return {agent: Score(len(each), math.fsum(each)) for agent, each in lengths.items()}


def report_rows(scores: dict[str, Score]) -> dict[str, dict[str, float]]:
    rows = {}
    for agent, score in sorted(scores.items()):
        rows[agent] = {
            "packages_delivered": score.packages_delivered,
            "total_distance": round(score.total_distance, 2),
            "efficiency": round(score.efficiency, 2),
        }
    return rows


def best_agent(scores: dict[str, Score]) -> Optional[str]:
    """An idle agent cannot win. A tie, to 9 decimals, goes to more packages, then the first ID."""
    ranks = {}
    for agent, score in scores.items():
        if score.packages_delivered:
            ranks[agent] = (round(score.efficiency, 9), -score.packages_delivered, agent)
    return min(ranks, key=lambda agent: ranks[agent], default=None)


def save_report(report: dict[str, Any], path: str, source: str) -> None:
    if os.path.exists(path) and os.path.samefile(path, source):
        raise FastBoxError(f"{path}: the output would overwrite the input")
    try:
        with open(path, "w", newline="\n") as file:  # The same bytes on Windows, for the diff.
            json.dump(report, file, indent=4)
    except OSError as error:
        raise FastBoxError(f"{path}: cannot write: {error.strerror}") from None


def print_summary(day: Day, trips: list[Trip], report: dict[str, Any], path: str) -> None:
    delivered: dict[str, list[str]] = {agent: [] for agent in day.agents}
    for trip in trips:
        delivered[trip.agent].append(trip.package.id)
    width = max(len(name) for name in ["Agent", *day.agents])
    print(f"{'Agent':{width}}  Packages  Distance  Efficiency  Delivered")
    for agent, row in report.items():
        if agent in day.agents:
            figures = f"{row['total_distance']:8.2f}  {row['efficiency']:10.2f}"
            names = ", ".join(delivered[agent][:12])
            if len(delivered[agent]) > 12:
                names += " [...]"
            print(f"{agent:{width}}  {len(delivered[agent]):8}  {figures}  {names}")
    print(f"\nBest agent: {report['best_agent'] or 'none'}")
    print(f"{len(trips)} of {len(day.packages)} packages delivered")
    print(f"Report: {path}")


def __getattr__(name: str) -> Any:
    """Lets other programs import the helpers in extras/ from here. A run never calls it."""
    if name == "__all__" or not name.startswith("_"):
        with suppress(ImportError):  # This file may have been copied alone.
            from extras import moved

            return getattr(moved, name)
    raise AttributeError(name)


if __name__ == "__main__":
    sys.exit(main())
