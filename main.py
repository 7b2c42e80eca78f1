"""FastBox: give each package to the nearest agent, simulate the day, and write a JSON report."""

import argparse
import json
import math
import sys
import tempfile
from decimal import Decimal, getcontext
from pathlib import Path
from typing import Any, NamedTuple, Optional, Union

MAX_FILE_MIB = 512
MAX_COORDINATE = 10**12
FLOAT_NOISE = 1e-14  # Equal sums of square roots can differ by this fraction.

# Decimal keeps a number as it was written. Floats would miss ties: 0.3 - 0.2 != 0.2 - 0.1.
Number = Union[int, Decimal]
Point = tuple[Number, Number]
getcontext().prec = 60  # Enough digits to square a coordinate exactly.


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
    efficiency: float


class FastBoxError(Exception):
    """A problem that the user can fix."""


# Step 1: load. Both input schemas come out as the same Day.


def load_day(path: str) -> Day:
    data = read_json(path)
    if not isinstance(data, dict):
        raise FastBoxError("expected an object with warehouses, agents and packages")
    for section in ("warehouses", "agents", "packages"):
        if section not in data:
            raise FastBoxError(f"{section!r} is missing; the file has {list(data)}")

    warehouses = read_places(data["warehouses"], "warehouses")
    agents, joins_after = read_agents(data["agents"], data.get("new_agents", []))
    packages = read_packages(data["packages"], warehouses)
    day = Day(warehouses, agents, packages, joins_after)
    if packages and not agents_on_duty(day, 0):
        raise FastBoxError(f"package {packages[0].id}: no agents are on duty to take it")
    for key in data:
        if key not in ("warehouses", "agents", "packages", "new_agents"):
            if key == "joins_after" or has_joiners(data[key]):
                raise FastBoxError(f"{key!r}: an agent with joins_after belongs in new_agents")
            print(f"{path}: warning: ignored the unknown key {key!r}", file=sys.stderr)
    return day


def has_joiners(section: Any) -> bool:
    """Ignoring a misspelt new_agents would leave its agents out of the report."""
    if not isinstance(section, list):
        return False
    return any(isinstance(entry, dict) and "joins_after" in entry for entry in section)


def read_json(path: str) -> Any:
    if Path(path).stat().st_size > MAX_FILE_MIB * 1024 * 1024:
        raise FastBoxError(f"the file is over the limit of {MAX_FILE_MIB} MiB")
    try:
        with open(path, "rb") as file:
            return json.load(file, parse_float=Decimal, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise FastBoxError("the file is empty") from None
        nearby = error.doc[max(error.pos - 20, 0) : error.pos + 20]
        raise FastBoxError(f"not valid JSON: {error}, near {nearby!r}") from None
    except UnicodeError:
        raise FastBoxError("the text is not UTF-8; save it as UTF-8") from None
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise FastBoxError(f"not valid JSON: {error}") from None


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Left alone, json would let a second "A1" replace the first in silence."""
    result = {}
    for key, value in pairs:
        if key in result:
            raise FastBoxError(f"the key {key!r} appears twice")
        result[key] = value
    return result


def read_places(section: Any, title: str) -> dict[str, Point]:
    """One schema has {"W1": [0, 0]}. The other has [{"id": "W1", "location": [0, 0]}]."""
    if isinstance(section, dict):
        section = [{"id": name, "location": point} for name, point in section.items()]
    places = {}
    for name, entry in entries_by_id(section, title).items():
        if "joins_after" in entry:
            raise FastBoxError(f"{name}: an agent with joins_after belongs in new_agents")
        places[name] = read_point(entry.get("location"), f"{name}: location")
    return places


def read_agents(regulars: Any, newcomers: Any) -> tuple[dict[str, Point], dict[str, int]]:
    agents = read_places(regulars, "agents")
    joins_after = {}
    for name, entry in entries_by_id(newcomers, "new_agents").items():
        count = entry.get("joins_after")
        if type(count) is not int or count < 0:
            raise FastBoxError(f"new agent {name}: joins_after must be an integer, 0 or more")
        if name in agents:
            raise FastBoxError(f"new agent {name}: the ID is in use")
        agents[name] = read_point(entry.get("location"), f"new agent {name}: location")
        joins_after[name] = count
    if "best_agent" in agents:
        raise FastBoxError("an agent cannot be called best_agent: the report needs that key")
    return agents, joins_after


def read_packages(section: Any, warehouses: dict[str, Point]) -> list[Package]:
    """One schema says "warehouse". The other says "warehouse_id"."""
    packages = []
    for name, entry in entries_by_id(section, "packages").items():
        key = "warehouse_id" if "warehouse_id" in entry else "warehouse"
        warehouse = read_id(entry.get(key), f"package {name}: {key}")
        if "warehouse" in entry and str(entry["warehouse"]) != warehouse:
            raise FastBoxError(f"package {name}: warehouse and warehouse_id disagree")
        if warehouse not in warehouses:
            raise FastBoxError(f"package {name}: unknown warehouse {warehouse!r}")
        destination = read_point(entry.get("destination"), f"package {name}: destination")
        packages.append(Package(name, warehouse, destination))
    return packages


def entries_by_id(section: Any, title: str) -> dict[str, Any]:
    if not isinstance(section, list):
        raise FastBoxError(f"{title} must be a list")
    entries = {}
    for number, entry in enumerate(section, start=1):
        if not isinstance(entry, dict):
            raise FastBoxError(f"{title}: entry {number} must be an object with an id")
        name = read_id(entry.get("id"), f"{title}: the id of entry {number}")
        if name in entries:
            raise FastBoxError(f"{title}: {name!r} appears twice")
        entries[name] = entry
    return entries


def read_id(value: Any, label: str) -> str:
    name = str(value)
    if type(value) not in (str, int) or not name.strip() or not name.isprintable():
        raise FastBoxError(f"{label} is missing, or is not printable text or an integer")
    return name


def read_point(value: Any, label: str) -> Point:
    if not isinstance(value, list) or len(value) != 2:
        raise FastBoxError(f"{label} is missing, or is not [x, y]")
    for number in value:
        if type(number) not in (int, Decimal) or not -MAX_COORDINATE <= number <= MAX_COORDINATE:
            raise FastBoxError(f"{label} must be two numbers within +/-1e12, with no quotes")
    return value[0], value[1]


# Step 2: assign. Each package goes to the agent who starts nearest its warehouse.


def assign_packages(day: Day) -> dict[str, str]:
    assignments = {}
    on_duty = agents_on_duty(day, 0)
    nearest: dict[str, str] = {}  # Starts never move, so each warehouse is searched once.
    joining_times = set(day.joins_after.values())
    for number, package in enumerate(day.packages):
        if number in joining_times:  # The newcomer may be nearer, so search again.
            on_duty = agents_on_duty(day, number)
            nearest = {}
        if package.warehouse not in nearest:
            nearest[package.warehouse] = nearest_agent(day.warehouses[package.warehouse], on_duty)
        assignments[package.id] = nearest[package.warehouse]
    return assignments


def agents_on_duty(day: Day, assigned: int) -> dict[str, Point]:
    return {a: start for a, start in day.agents.items() if day.joins_after.get(a, 0) <= assigned}


def nearest_agent(place: Point, agents: dict[str, Point]) -> str:
    """Compares squares, which are exact. On a tie, the ID that sorts first wins."""
    return min(agents, key=lambda agent: (squared_distance(agents[agent], place), agent))


def squared_distance(a: Point, b: Point) -> Number:
    dx = a[0] - b[0]
    dy = a[1] - b[1]
    return dx * dx + dy * dy


def distance(a: Point, b: Point) -> float:
    return math.sqrt(squared_distance(a, b))


# Step 3: simulate. An agent goes to the warehouse, on to the destination, and stays there.


def simulate_deliveries(day: Day, assignments: dict[str, str], independent: bool) -> list[Trip]:
    position = dict(day.agents)
    trips = []
    for package in day.packages:
        agent = assignments[package.id]
        warehouse = day.warehouses[package.warehouse]
        to_warehouse = distance(position[agent], warehouse)
        to_destination = distance(warehouse, package.destination)
        trips.append(Trip(agent, package, position[agent], to_warehouse, to_destination))
        if not independent:
            position[agent] = package.destination
    return trips


# Step 4: report. Add up each agent's trips, and round only at the end.


def build_report(day: Day, trips: list[Trip]) -> dict[str, Any]:
    scores = score_agents(day, trips)
    delivered = sum(score.packages_delivered for score in scores.values())
    if delivered != len(day.packages):
        raise FastBoxError(f"{delivered} deliveries for {len(day.packages)} packages")

    report: dict[str, Any] = {}
    for agent, score in scores.items():
        report[agent] = {
            "packages_delivered": score.packages_delivered,
            "total_distance": round(score.total_distance, 2),
            "efficiency": round(score.efficiency, 2),
        }
    report["best_agent"] = best_agent(scores)
    return report


def score_agents(day: Day, trips: list[Trip]) -> dict[str, Score]:
    scores = {}
    for agent, route in trips_by_agent(day, trips).items():
        total = math.fsum(trip.to_warehouse + trip.to_destination for trip in route)
        efficiency = total / len(route) if route else 0.0
        scores[agent] = Score(len(route), total, efficiency)
    return scores


def trips_by_agent(day: Day, trips: list[Trip]) -> dict[str, list[Trip]]:
    routes: dict[str, list[Trip]] = {agent: [] for agent in sorted(day.agents)}
    for trip in trips:
        routes[trip.agent].append(trip)
    return routes


def best_agent(scores: dict[str, Score]) -> Optional[str]:
    """The least distance per package. A tie goes to more packages, and then to the first ID."""
    working = [agent for agent in scores if scores[agent].packages_delivered > 0]
    if not working:
        return None
    least = min(scores[agent].efficiency for agent in working)
    tied = [agent for agent in working if scores[agent].efficiency <= least * (1 + FLOAT_NOISE)]
    return min(tied, key=lambda agent: (-scores[agent].packages_delivered, agent))


def save_report(report: dict[str, Any], path: str, source: str) -> None:
    content = json.dumps(report, indent=4).encode()  # As bytes, so Windows writes the same file.
    old_report = Path(path)
    if old_report.is_file():
        if old_report.samefile(source):
            raise FastBoxError("the output would overwrite the input")
        with tempfile.TemporaryFile(dir=old_report.resolve().parent) as trial:
            trial.write(content)  # A full disk fails here, while the old report is still whole.
    with open(path, "wb") as file:
        file.write(content)


def print_summary(day: Day, trips: list[Trip], report: dict[str, Any]) -> None:
    width = max(len(name) for name in ["Agent", *day.agents])
    print(f"{'Agent':{width}}  Packages  Distance  Efficiency  Delivered")
    for agent, route in trips_by_agent(day, trips).items():
        figures = f"{report[agent]['total_distance']:8.2f}  {report[agent]['efficiency']:10.2f}"
        names = ", ".join(trip.package.id for trip in route)
        print(f"{agent:{width}}  {len(route):8}  {figures}  {names}")
    print(f"\nBest agent: {report['best_agent'] or 'none'}")
    print(f"{len(trips)} of {len(day.packages)} packages delivered")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Bonuses: python -m extras")
    parser.add_argument("input", nargs="?", default="data.json", help="default: data.json")
    parser.add_argument("-o", "--output", default="report.json", help="a file, or - for stdout")
    parser.add_argument("--independent", action="store_true", help="begin every trip at the start")
    args = parser.parse_args()
    if hasattr(sys.stdout, "reconfigure"):  # Escape an ID that the terminal cannot show.
        sys.stdout.reconfigure(errors="backslashreplace", newline="\n")

    try:
        day = load_day(args.input)
        assignments = assign_packages(day)
        trips = simulate_deliveries(day, assignments, args.independent)
        report = build_report(day, trips)
        if args.output == "-":
            json.dump(report, sys.stdout, indent=4)
        else:
            save_report(report, args.output, args.input)
            print_summary(day, trips, report)
            print(f"Report: {args.output}")
    except FastBoxError as error:
        sys.exit(f"{args.input}: {error}")
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
