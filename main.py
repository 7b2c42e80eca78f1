"""FastBox: give each package to the nearest agent, simulate the day, and write a JSON report."""

import argparse
import gc
import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any, NamedTuple, Optional, TextIO

if sys.version_info < (3, 9):  # noqa: UP036 (an older Python would crash on the next line)
    sys.exit("FastBox needs Python 3.9 or later.")
Point = tuple[float, float]


class Package(NamedTuple):
    id: str
    warehouse: str
    destination: Point


class Day(NamedTuple):
    warehouses: dict[str, Point]
    agents: dict[str, Point]  # Everyone's start, including those who join mid-day.
    packages: list[Package]
    joins_after: dict[str, int]  # For those who do: how many packages are assigned before that.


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
    """A problem that the user can fix. The message is all they are shown."""


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=_MORE_COMMANDS)
    parser.add_argument("input", nargs="?", default="data.json", help="default: data.json")
    parser.add_argument("-o", "--output", default="report.json", help="a file, or - for stdout")
    parser.add_argument("--independent", action="store_true", help=INDEPENDENT_NOTE)
    try:
        args = parser.parse_args(argv)
        day = load_day(args.input)
        trips = list(simulate(day, args.independent))  # It calls assign.
        report = build_report(day, trips)
        with safe_write(args.output, args.input) as file:
            json.dump(report, file, indent=4)
        _print_summary(day, trips, report, args)
    except FastBoxError as error:
        _say(str(error), sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130  # What a shell expects after Ctrl-C, as it expects 141 after `| head`.
    except OSError as error:  # Files report their own errors, so this one is stdout's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python's last flush would fail again.
        if isinstance(error, BrokenPipeError):
            return 141
        sys.exit(f"standard output: {error.strerror}")
    return 0


def load_day(path: str) -> Day:
    """Step 1. The exercise has two schemas, and nothing after this step knows it."""
    data = _read_checked_json(path)
    warehouses = {str(w["id"]): _point(w["location"]) for w in _as_list(data["warehouses"])}
    newcomers = data.get("new_agents", [])
    agents = {str(a["id"]): _point(a["location"]) for a in _as_list(data["agents"]) + newcomers}
    joins_after = {str(a["id"]): a["joins_after"] for a in newcomers}
    packages = []
    for entry in data["packages"]:
        warehouse = entry["warehouse"] if "warehouse" in entry else entry["warehouse_id"]
        packages.append(Package(str(entry["id"]), str(warehouse), _point(entry["destination"])))
    return Day(warehouses, agents, packages, joins_after)


def _as_list(places: Any) -> Any:
    """One schema has {"W1": [0, 0]}. The other has [{"id": "W1", "location": [0, 0]}]."""
    if isinstance(places, dict):
        return [{"id": name, "location": point} for name, point in places.items()]
    return places


def _point(pair: list[float]) -> Point:
    return float(pair[0]), float(pair[1])


def distance(a: Point, b: Point) -> float:
    """Euclidean distance. Not math.dist, whose last digit varies with the Python version."""
    dx, dy = a[0] - b[0], a[1] - b[1]
    return math.sqrt(dx * dx + dy * dy)


def nearest_agents(warehouse: Point, positions: dict[str, Point]) -> list[str]:
    """The agent nearest the warehouse, and any who tie with it. Sorted by ID: the first wins."""
    away = {agent: distance(position, warehouse) for agent, position in positions.items()}
    least = min(away.values())
    return sorted(_exact_ties(least, away, warehouse, positions))  # Floats alone would blur ties.


def agents_on_duty(day: Day, assigned: int) -> dict[str, Point]:
    """Who is at work once so many packages have been assigned, and where each one starts."""
    waits = day.joins_after
    return {agent: start for agent, start in day.agents.items() if waits.get(agent, 0) <= assigned}


def assign(day: Day) -> Iterator[tuple[Package, list[str]]]:
    """Step 2. Yield each package with the agents who start nearest its warehouse."""
    joinings = {0, *day.joins_after.values()}
    for assigned, package in enumerate(day.packages):
        if assigned in joinings:  # Starts never move, so an answer holds until someone joins.
            on_duty, answers = agents_on_duty(day, assigned), {}
        if package.warehouse not in answers:
            answers[package.warehouse] = nearest_agents(day.warehouses[package.warehouse], on_duty)
        yield package, answers[package.warehouse]


def simulate(day: Day, independent: bool = False) -> Iterator[Trip]:
    """Step 3. Yield a trip for each package, in file order. An agent stays where it delivered."""
    position = dict(day.agents)
    for package, nearest in assign(day):
        agent = nearest[0]
        start, pickup, end = position[agent], day.warehouses[package.warehouse], package.destination
        yield Trip(agent, package, start, distance(start, pickup), distance(pickup, end))
        if not independent:  # In that reading of the brief, every trip leaves from the start.
            position[agent] = end


def build_report(day: Day, trips: list[Trip]) -> dict[str, Any]:
    """Step 4. The report, provided that the deliveries add up to the packages."""
    scores = score_agents(day.agents, trips)
    delivered = sum(score.packages_delivered for score in scores.values())
    if delivered != len(day.packages):
        raise FastBoxError(f"no report: {delivered} deliveries for {len(day.packages)} packages")
    return {**report_rows(scores), "best_agent": best_agent(scores)}


def score_agents(agents: Iterable[str], trips: Iterable[Trip]) -> dict[str, Score]:
    """Add up each agent's trips. fsum keeps rounding errors from piling up over a long day."""
    lengths: dict[str, list[float]] = {agent: [] for agent in agents}
    for trip in trips:
        lengths[trip.agent].append(trip.to_warehouse + trip.to_destination)
    return {agent: Score(len(each), math.fsum(each)) for agent, each in lengths.items()}


def report_rows(scores: dict[str, Score]) -> dict[str, dict[str, float]]:
    """Each agent's figures as the report has them: sorted by ID, and rounded only here."""
    rows = {}
    for agent, score in sorted(scores.items()):
        rows[agent] = {
            "packages_delivered": score.packages_delivered,
            "total_distance": round(score.total_distance, 2),
            "efficiency": round(score.efficiency, 2),
        }
    return rows


def best_agent(scores: dict[str, Score]) -> Optional[str]:
    """The lowest efficiency among those who delivered; then more packages; then the ID."""
    ranks = []
    for agent, score in scores.items():
        if score.packages_delivered:  # Rounded, so that float noise cannot break a tie.
            ranks.append((round(score.efficiency, 9), -score.packages_delivered, agent))
    return min(ranks)[-1] if ranks else None


# The assignment ends here. The rest keeps ties exact, prints, saves, and checks the input.
MAX_TABLE_ROWS = 20
INDEPENDENT_NOTE = "Trips are independent: each begins at the agent's start."
_MORE_COMMANDS = "More commands, such as check, explain, map, delays and csv: python -m extras"
_MAX_BYTES = 512 * 2**20
_STREAMS = {"-": 1, "/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}
_KNOWN_KEYS = {
    "warehouses": {"id", "location"},
    "agents": {"id", "location"},
    "new_agents": {"id", "location", "joins_after"},
    "packages": {"id", "warehouse", "warehouse_id", "destination"},
}


def _exact_ties(least: float, away: dict[str, float], goal: Point, positions: Any) -> list[str]:
    """Who is `least` away? In floats 0.3 - 0.2 != 0.2 - 0.1, so fractions judge a close call."""
    noise = 1e-14 * (1 + least + abs(goal[0]) + abs(goal[1]))  # Floats err in the 16th digit.
    close = [agent for agent, length in away.items() if abs(length - least) <= noise]
    squares = {}
    for spot in {tuple(positions[agent]) for agent in close}:
        squares[spot] = sum((Fraction(str(a)) - Fraction(str(b))) ** 2 for a, b in zip(spot, goal))
    smallest, largest = min(squares.values()), max(squares.values())
    if smallest == largest or math.sqrt(largest) - math.sqrt(smallest) > 2 * noise:
        return close  # An exact tie; or no close call in a straight line, so the rule was changed.
    nearest = {spot for spot in squares if squares[spot] == smallest}
    return [agent for agent in close if tuple(positions[agent]) in nearest]


def _print_summary(day: Day, trips: list[Trip], report: Any, args: argparse.Namespace) -> None:
    agents = [key for key in report if key in day.agents]
    lines = _table({agent: report[agent] for agent in agents[:MAX_TABLE_ROWS]}, trips)
    if len(agents) > MAX_TABLE_ROWS:
        lines.append(f"... and {len(agents) - MAX_TABLE_ROWS} more in the report")
    lines += ["", INDEPENDENT_NOTE] if args.independent else [""]
    lines.append(f"Best agent: {report['best_agent'] or 'none'}")
    lines.append(f"{len(trips)} of {len(day.packages)} packages delivered")
    for line in [*lines, f"Report: {args.output}"]:
        _say(line.rstrip(), sys.stderr if _STREAMS.get(args.output) == 1 else sys.stdout)


def _table(rows: dict[str, Any], trips: list[Trip]) -> list[str]:
    keys = "total_distance", "efficiency"
    texts = [str(row.get(key)) for row in rows.values() for key in keys]
    decimals = max((len(text.partition(".")[2]) for text in texts), default=0)  # As in the report.
    table = [["Agent", "Packages", "Distance", "Efficiency", "Delivered"]]
    for agent, row in rows.items():
        names = [trip.package.id for trip in trips if trip.agent == agent]
        listed = names if len(names) <= 10 else names[:8] + ["..."]
        figures = ["-" if row.get(key) is None else f"{row[key]:.{decimals}f}" for key in keys]
        table.append([agent, str(len(names)), *figures, ", ".join(listed)])
    w = [max(map(len, column)) for column in zip(*table)]
    return [f"{a:{w[0]}}  {b:>{w[1]}}  {c:>{w[2]}}  {d:>{w[3]}}  {e}" for a, b, c, d, e in table]


def _say(line: str, stream: Optional[TextIO]) -> None:  # Escapes what a terminal cannot show.
    if stream:  # A closed stream is None, which print would take to mean stdout.
        line = "".join(char if char.isprintable() else ascii(char).strip("'") for char in line)
        encoding = getattr(stream, "encoding", None) or "utf-8"
        print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


@contextmanager
def safe_write(path: str, source: str) -> Iterator[TextIO]:
    """Write to a draft, and swap it in only if the block succeeds. Never over `source`."""
    target = os.path.realpath(path) if os.path.islink(path) else path
    draft = os.path.join(os.path.dirname(target), f".fastbox-{os.urandom(6).hex()}.tmp")
    try:
        if os.path.isfile(path) and os.path.exists(source) and os.path.samefile(path, source):
            raise FastBoxError(f"{path}: the output would overwrite the input")
        if path in _STREAMS or (os.path.exists(path) and not os.path.isfile(path)):
            device = os.dup(_STREAMS[path]) if path in _STREAMS else path
            with open(device, "w", encoding="utf-8", newline="") as file:  # A pipe has no draft.
                yield file
            return
        with open(draft, "x", encoding="utf-8", newline="") as file:
            if os.path.exists(target):
                open(target, "a").close()  # Fails on a read-only file, which a swap would ignore.
                os.chmod(draft, os.stat(target).st_mode)
            yield file
        os.replace(draft, target)
    except OSError as error:
        raise FastBoxError(f"{path}: cannot write: {error.strerror}") from None
    finally:
        with suppress(OSError):
            os.remove(draft)


def _read_checked_json(path: str) -> Any:
    try:
        with open(path, "rb") as file:  # A pipe has no size to check, so its read is capped.
            content = file.read(-1 if 0 < os.path.getsize(path) <= _MAX_BYTES else _MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise FastBoxError("the file is over the limit of 512 MiB")
        data = json.loads(content, object_pairs_hook=_refuse_repeated_keys)
        _check_day(data)
        with suppress(OSError):  # A warning that cannot be printed must not cost the report.
            _warn_of_unknown_keys(path, data)
        return data
    except OSError as error:
        cause = f"cannot read: {error.strerror}"
    except UnicodeError:
        cause = "the text is not UTF-8 or UTF-16; save it as UTF-8"
    except json.JSONDecodeError as error:
        near = " ".join(error.doc[max(error.pos - 15, 0) : error.pos + 15].split())
        hint = f"near `{near}`; look for curly quotes from a PDF, a comment or a trailing comma"
        cause = f"broken JSON: {error}, {hint}" if error.doc.strip() else "the file is empty"
    except (RecursionError, MemoryError):
        cause = "the JSON is nested too deeply, or too large for the available memory"
    except (FastBoxError, ValueError) as error:  # Python refuses a number of over 4,300 digits.
        cause = str(error)
    raise FastBoxError(f"{path}: {cause}")  # One line names the file, the entry and the cause.


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entry = {}
    for key, value in pairs:
        if key in entry:  # Left alone, json keeps the last value, and an agent would vanish.
            raise FastBoxError(f"repeated key {quote(key)} in {quote(dict(pairs), 200)}")
        entry[key] = value
    return entry


def _check_day(data: Any) -> None:
    warehouses = _check_section(_as_list(read_field(data, "warehouses")), "warehouse", _check_point)
    agents = _check_section(_as_list(read_field(data, "agents")), "agent", _check_point)
    late, packages = data.get("new_agents", []), read_field(data, "packages")
    newcomers = _check_section(late, "new_agent", lambda entry: _check_newcomer(entry, agents))
    _check_section(packages, "package", lambda entry: _check_package(entry, warehouses))
    if "best_agent" in agents | newcomers:
        raise FastBoxError("agent best_agent: the report needs that key; choose another ID")
    if packages and not agents and all(entry["joins_after"] > 0 for entry in late):
        raise FastBoxError(f"package {packages[0]['id']}: no agents are on duty to take it")


def _check_section(section: Any, kind: str, check_entry: Callable[[Any], None]) -> set[str]:
    if not isinstance(section, list):
        raise FastBoxError(f"{kind}s: expected a list of {kind}s, found {quote(section)}")
    names = set()
    for number, entry in enumerate(section, start=1):
        name = f"#{number}"  # Until its ID has been read.
        try:
            name = read_id(entry, "id")
            if name in names:
                raise FastBoxError("repeated ID")
            check_entry(entry)
        except FastBoxError as error:  # Said here once, so that no check need name its entry.
            raise FastBoxError(f"{kind} {name}: {error}") from None
        names.add(name)
    return names


def _check_newcomer(entry: Any, agents: set[str]) -> None:
    _check_point(entry)
    count = read_field(entry, "joins_after")
    if type(count) is not int or count < 0:
        raise FastBoxError(f"joins_after must be an integer, 0 or more, found {quote(count)}")
    if str(entry["id"]) in agents:
        raise FastBoxError('the ID is already in use in "agents"')


def _check_package(entry: Any, warehouses: set[str]) -> None:
    warehouse = read_id(entry, "warehouse_id" if "warehouse_id" in entry else "warehouse")
    if "warehouse" in entry and read_id(entry, "warehouse") != warehouse:
        raise FastBoxError(f"warehouse and warehouse_id disagree in {quote(entry, 200)}")
    if warehouse not in warehouses:
        raise FastBoxError(f"unknown warehouse {quote(warehouse)}")
    _check_point(entry, "destination")


def _check_point(entry: Any, key: str = "location") -> None:
    point = read_field(entry, key)
    is_pair = isinstance(point, list) and len(point) == 2
    if not (is_pair and all(type(n) in (int, float) and abs(n) <= 1e12 for n in point)):
        wanted = "[x, y], two finite numbers within +/-1e12"
        raise FastBoxError(f"{key} must be {wanted}, found {quote(point)}")


def _warn_of_unknown_keys(path: str, data: Any) -> None:
    unknown = [quote(key) for key in data if key not in _KNOWN_KEYS]
    for section, known in _KNOWN_KEYS.items():
        keys = set().union(*_as_list(data.get(section, [])))  # Those of all its entries.
        unknown += [f'{quote(key)} in "{section}"' for key in sorted(keys - known)[:5]]
    for key in unknown:
        _say(f"{path}: warning: ignored the unknown key {key}", sys.stderr)


def read_field(entry: Any, key: str) -> Any:
    if not isinstance(entry, dict):
        raise FastBoxError(f'expected an object with "{key}", found {quote(entry)}')
    if key not in entry:
        raise FastBoxError(f'missing "{key}"; keys found: {quote(list(entry), 200)}')
    return entry[key]


def read_id(entry: Any, key: str) -> str:
    value = read_field(entry, key)
    if type(value) is int or (type(value) is str and value.isprintable() and value.strip()):
        return str(value)
    raise FastBoxError(f"{key} must be printable text or an integer, found {quote(value)}")


def quote(value: Any, limit: int = 60) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= limit else text[:limit] + "..."


def __getattr__(name: str) -> Any:  # Released names that have moved still import from here.
    moved = """add_day_arguments add_output_argument agents_joining format_table is_large
        naming_file printable report_text run_command show text_width warn __all__"""
    if name in moved.split():
        with suppress(ImportError):
            return getattr(__import__("extras.moved").moved, name)
    raise AttributeError(f"module 'main' has no attribute {name!r}")


if __name__ == "__main__":
    gc.disable()  # We make no reference cycles, and hunting for them slows a large day.
    sys.exit(main())
