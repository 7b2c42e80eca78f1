"""FastBox: simulate one day of deliveries and report on each agent.

The rules come first, in the order they run: load, assign, simulate, report.
Below them are the command line, the input checks and the safe file writing.
ASSUMPTIONS.md gives the reason for each rule.
"""

from __future__ import annotations

import gc
import json
import math
import os
import shutil
import sys
from argparse import ArgumentParser, Namespace
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any, NamedTuple, TextIO, TypeVar
from unicodedata import category, east_asian_width

_MAX_BYTES = 512 * 2**20
_MAX_COORDINATE = 1e12
MAX_TABLE_ROWS = 20
# The shell may have pointed these at a file, which is then not ours to replace.
_STREAMS = {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}

Point = tuple[float, float]
_T = TypeVar("_T")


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


# 1. Load


def load_day(path: str) -> Day:
    """Read and check a day file. Nothing after this knows that there are two schemas."""
    with naming_file(path):
        document = _parse_json(_decode(_read_bytes(path)))
        warehouses = _read_places(document, "warehouse")
        agents = _read_places(document, "agent")
        joins_after = _add_new_agents(document, agents)
        day = Day(warehouses, agents, _read_packages(document, warehouses), joins_after)
        _check_agents(day)
    for key in document:
        if key not in ("warehouses", "agents", "new_agents", "packages"):
            warn(f"{path}: warning: ignored the unknown key {quote(key)}")
    return day


# 2. Assign


def distance(a: Point, b: Point) -> float:
    """Euclidean distance. Spelled out, as math.dist's last digit varies with the Python version."""
    dx, dy = a[0] - b[0], a[1] - b[1]
    return math.sqrt(dx * dx + dy * dy)


def assign(day: Day) -> Iterator[tuple[Package, list[str]]]:
    """Yield each package with the agents who start nearest its warehouse. The first one gets it."""
    joining = agents_joining(day)
    agents_at = defaultdict(list)  # By start, so that a crowded depot is measured only once.
    nearest: dict[str, list[str]] = {}  # One search serves a warehouse until someone joins.
    for assigned, package in enumerate(day.packages):
        if assigned in joining:  # Always so for the first package: the loader checks that.
            for agent in joining[assigned]:
                agents_at[day.agents[agent]].append(agent)
            starts, nearest = sorted(agents_at), {}
        if package.warehouse not in nearest:
            tied = _nearest_points(day.warehouses[package.warehouse], starts)
            nearest[package.warehouse] = sorted(a for start in tied for a in agents_at[start])
        yield package, nearest[package.warehouse]


def agents_joining(day: Day) -> dict[int, list[str]]:
    """Who comes on duty after how many packages. The regular agents do after 0."""
    joining = defaultdict(list)
    for agent in day.agents:
        joining[day.joins_after.get(agent, 0)].append(agent)
    return dict(joining)


def _nearest_points(target: Point, points: list[Point]) -> list[Point]:
    """All the points that tie for nearest: fast floats shortlist, exact fractions decide."""
    close = _shortlist(target, points)
    if len(close) == 1:
        return close
    # Fraction("0.1") is one tenth, as the file says. Fraction(0.1) would keep the float's noise.
    x0, y0 = Fraction(str(target[0])), Fraction(str(target[1]))
    squares = [(Fraction(str(x)) - x0) ** 2 + (Fraction(str(y)) - y0) ** 2 for x, y in close]
    least = min(squares)
    return [point for point, square in zip(close, squares) if square == least]


def _shortlist(target: Point, points: list[Point]) -> list[Point]:
    """Sweep right, then left, through points sorted by x, until x alone is too far away."""
    middle, reach, seen = bisect(points, target), math.inf, []
    size = 1 + abs(target[0]) + abs(target[1])
    for side in range(middle, len(points)), range(middle - 1, -1, -1):
        for index in side:
            point = points[index]
            if abs(point[0] - target[0]) > reach:
                break
            gap = distance(point, target)
            if gap <= reach:
                seen.append((gap, point))
                # Floats err in the 16th digit of the numbers involved, so allow up to the 14th.
                reach = min(reach, gap + 1e-14 * (size + gap))
    return [point for gap, point in seen if gap <= reach]


# 3. Simulate


def simulate(day: Day, independent: bool = False) -> Iterator[Trip]:
    """Yield a trip for each package, in file order. An agent stays where it last delivered."""
    position = dict(day.agents)
    for package, nearest in assign(day):
        agent = nearest[0]
        start, pickup, end = position[agent], day.warehouses[package.warehouse], package.destination
        yield Trip(agent, package, start, distance(start, pickup), distance(pickup, end))
        if not independent:  # In that reading of the brief, every trip leaves from the start.
            position[agent] = end


# 4. Report


def score_agents(agents: Iterable[str], trips: Iterable[Trip]) -> dict[str, Score]:
    """Add up each agent's trips. fsum keeps rounding errors from piling up over a long day."""
    lengths: dict[str, list[float]] = {agent: [] for agent in agents}
    for trip in trips:
        lengths[trip.agent].append(trip.to_warehouse + trip.to_destination)
    return {agent: Score(len(each), math.fsum(each)) for agent, each in lengths.items()}


def best_agent(scores: dict[str, Score]) -> str | None:
    """The lowest efficiency among those who delivered; then more packages; then the ID."""
    ranking = [
        (round(score.efficiency, 9), -score.packages_delivered, agent)
        for agent, score in scores.items()
        if score.packages_delivered
    ]
    return min(ranking)[2] if ranking else None


def report_rows(scores: dict[str, Score]) -> dict[str, dict[str, float]]:
    """Each agent's figures as the report has them: sorted by ID, and rounded only here."""
    return {
        agent: {
            "packages_delivered": score.packages_delivered,
            "total_distance": round(score.total_distance, 2),
            "efficiency": round(score.efficiency, 2),
        }
        for agent, score in sorted(scores.items())
    }


def _summary(day: Day, scores: dict[str, Score]) -> Iterator[str]:
    rows = [["Agent", "Packages", "Distance", "Efficiency"]]
    for agent, score in sorted(scores.items())[:MAX_TABLE_ROWS]:
        count, total = score
        rows.append([agent, str(count), f"{total:.2f}", f"{score.efficiency:.2f}"])
    yield from format_table(rows, "<>>>")
    if len(scores) > MAX_TABLE_ROWS:
        yield f"... and {len(scores) - MAX_TABLE_ROWS} more in the report"
    yield ""
    yield f"Best agent: {best_agent(scores) or 'none'}"
    delivered = sum(score.packages_delivered for score in scores.values())
    yield f"{delivered} of {len(day.packages)} packages delivered"


# The command line


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    parser = ArgumentParser(
        description="Simulate a day of deliveries: each package goes to the agent who starts "
        "nearest its warehouse. Writes each agent's figures as JSON and prints a summary.",
        epilog="More commands, such as explain, map, delays and csv: python -m extras. "
        'A day file: {"warehouses": {"W1": [0, 0]}, "agents": {"A1": [5, 5]}, '
        '"packages": [{"id": "P1", "warehouse": "W1", "destination": [30, 40]}]}',
    )
    add_day_arguments(parser)
    add_output_argument(parser, "report.json")
    parser.set_defaults(run=_write_report)
    return run_command(parser, argv)


def add_day_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", default="data.json", help="default: data.json")
    parser.add_argument(
        "--independent", action="store_true", help="begin each trip at the agent's start"
    )


def add_output_argument(parser: ArgumentParser, name: str) -> None:
    parser.add_argument("-o", "--output", default=name, metavar="FILE", help=f"default: {name}")


def _write_report(args: Namespace) -> None:
    day = load_day(args.input)
    scores = score_agents(day.agents, simulate(day, args.independent))
    report = {**report_rows(scores), "best_agent": best_agent(scores)}
    with safe_write(args.output, args.input) as file:
        file.write(json.dumps(report, indent=4))
    show([*_summary(day, scores), f"Report: {args.output}"], args.output)


def run_command(parser: ArgumentParser, argv: Sequence[str] | None) -> int:
    """Call the parser's `run` and return an exit status. Trouble never ends in a traceback."""
    gc.disable()  # We make no reference cycles, and hunting for them slows a large day.
    try:
        try:
            args = parser.parse_args(argv)
        finally:
            print(end="", flush=True)  # --help exits from in here, and may meet a closed pipe.
        return args.run(args) or 0
    except FastBoxError as error:
        warn(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:  # Files report their own errors, so this one is stdout's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python's last flush would fail again.
        if isinstance(error, BrokenPipeError):
            return 141  # What a shell reports for any tool that `| head` cuts off.
        warn(f"standard output: {error.strerror}")
        return 1
    finally:
        gc.enable()


def show(lines: Iterable[str], *outputs: str) -> None:
    """Print the lines: on stderr, if one of the command's output files is stdout itself."""
    terminal = sys.stderr if any(_STREAMS.get(path) == 1 for path in outputs) else sys.stdout
    for line in lines:
        print(printable(line), file=terminal, flush=True)


def warn(message: str) -> None:
    with suppress(OSError):
        print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """Escape control characters, and whatever else this terminal cannot show."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def text_width(text: str) -> int:
    """Columns on a terminal: two for a Chinese character, none for an accent."""
    visible = [char for char in text if category(char) not in ("Mn", "Me")]
    return sum(2 if east_asian_width(char) in ("W", "F") else 1 for char in visible)


def format_table(rows: Iterable[Sequence[str]], align: str) -> Iterator[str]:
    """Line up the rows. `align` has a < or a > for each column."""
    table = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(text_width, column)) for column in zip(*table)]
    for row in table:
        cells = []
        for cell, width, side in zip(row, widths, align):
            padding = " " * (width - text_width(cell))
            cells.append(cell + padding if side == "<" else padding + cell)
        yield "  ".join(cells).rstrip()


# Checking the input


@contextmanager
def naming_file(path: str) -> Iterator[None]:
    """Put the file's name in front of whatever goes wrong with it."""
    try:
        yield
    except FastBoxError as error:
        raise FastBoxError(f"{path}: {error}") from None
    except OSError as error:
        raise FastBoxError(f"{path}: cannot read: {error.strerror}") from None
    except RecursionError:
        raise FastBoxError(f"{path}: the JSON is nested too deeply") from None
    except MemoryError:
        raise FastBoxError(f"{path}: too large for the available memory") from None


def _read_bytes(path: str) -> bytes:
    if os.path.getsize(path) <= _MAX_BYTES:
        with open(path, "rb") as file:  # A pipe has no size to check, so its read is capped.
            data = file.read() if os.path.isfile(path) else file.read(_MAX_BYTES + 1)
        if len(data) <= _MAX_BYTES:
            return data
    raise FastBoxError("the file is over the limit of 512 MiB")


def _decode(data: bytes) -> str:
    encoding = json.detect_encoding(data)
    if not encoding.startswith("utf-32"):
        with suppress(UnicodeError):
            return data.decode(encoding)
    raise FastBoxError("the text is not UTF-8 or UTF-16; save it as UTF-8")


def _parse_json(text: str) -> Any:
    if not text or text.isspace():
        raise FastBoxError("the file is empty")
    try:
        return json.loads(text, object_pairs_hook=_refuse_repeated_keys)
    except json.JSONDecodeError as error:
        where, cause = f"line {error.lineno}, column {error.colno}", error.msg.removesuffix(" at")
        near = " ".join(text[max(error.pos - 15, 0) : error.pos + 15].split())
        raise FastBoxError(f"broken JSON at {where}: {cause}, near `{near}`") from None
    except ValueError:
        raise FastBoxError("a number has too many digits") from None


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Left alone, json keeps the last value of a repeated key, and an agent would vanish."""
    entry = dict(pairs)
    if len(entry) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise FastBoxError(f"repeated key {quote(key)} in entry {quote(entry.get('id', entry))}")
    return entry


def _read_places(document: Any, kind: str) -> dict[str, Point]:
    section = read_field(document, f"{kind}s")
    if isinstance(section, dict):
        section = [{"id": name, "location": point} for name, point in section.items()]
    return _read_entries(section, kind, lambda _, entry: _read_point(entry, "location"))


def _add_new_agents(document: Any, agents: dict[str, Point]) -> dict[str, int]:
    """Add those who join mid-day to `agents`, and return when each one joins."""

    def add_agent(name: str, entry: dict[str, Any]) -> int:
        if name in agents:
            raise FastBoxError('the ID is already in use in "agents"')
        agents[name], count = _read_point(entry, "location"), read_field(entry, "joins_after")
        if type(count) is not int or count < 0:
            raise FastBoxError(f"joins_after must be an integer, 0 or more, found {quote(count)}")
        return count

    return _read_entries(document.get("new_agents", []), "new_agent", add_agent)


def _read_packages(document: Any, warehouses: dict[str, Point]) -> list[Package]:
    def read_package(name: str, entry: dict[str, Any]) -> Package:
        key = "warehouse_id" if "warehouse_id" in entry else "warehouse"
        warehouse = read_id(entry, key)
        if key != "warehouse" and "warehouse" in entry and read_id(entry, "warehouse") != warehouse:
            both = f"warehouse {quote(entry['warehouse'])} and warehouse_id {quote(warehouse)}"
            raise FastBoxError(f"{both} disagree")
        if warehouse not in warehouses:
            raise FastBoxError(f"unknown warehouse {quote(warehouse)}")
        return Package(name, warehouse, _read_point(entry, "destination"))

    return list(_read_entries(read_field(document, "packages"), "package", read_package).values())


def _read_entries(section: Any, kind: str, read: Callable[[str, Any], _T]) -> dict[str, _T]:
    """Read a list of entries by ID, naming the entry in any error."""
    if not isinstance(section, list):
        raise FastBoxError(f"{kind}s: expected a list of {kind}s, found {quote(section)}")
    found: dict[str, _T] = {}
    for index, entry in enumerate(section):
        name = None
        try:
            name = read_id(entry, "id")
            if name in found:
                raise FastBoxError("repeated ID")
            found[name] = read(name, entry)
        except FastBoxError as error:
            raise FastBoxError(f"{kind} {name or f'#{index + 1}'}: {error}") from None
        section[index] = None  # Let go of the raw entry, so that a large day is not held twice.
    return found


def _check_agents(day: Day) -> None:
    if "best_agent" in day.agents:
        raise FastBoxError("agent best_agent: the report needs that key; choose another ID")
    if day.packages and 0 not in agents_joining(day):  # Nobody leaves, so only the first can fail.
        cause = 'no agents are on duty: none in "agents", and none with "joins_after": 0'
        raise FastBoxError(f"package {day.packages[0].id}: {cause}")


def read_field(entry: Any, key: str) -> Any:
    try:
        return entry[key]
    except KeyError:
        raise FastBoxError(f'missing "{key}"; keys found: {quote(list(entry), 200)}') from None
    except TypeError:
        raise FastBoxError(f'expected an object with "{key}", found {quote(entry)}') from None


def read_id(entry: Any, key: str) -> str:
    value = read_field(entry, key)
    if type(value) is str and value.isprintable() and value.strip():
        return value
    if type(value) is int:  # Not isinstance, to which true is an integer.
        return str(value)
    raise FastBoxError(
        f"{key} must be printable, non-empty text or an integer, found {quote(value)}"
    )


def _read_point(entry: Any, key: str) -> Point:
    value = read_field(entry, key)
    if type(value) is list and len(value) == 2:
        x, y = value
        numbers = type(x) in (int, float) and type(y) in (int, float)
        if numbers and abs(x) <= _MAX_COORDINATE and abs(y) <= _MAX_COORDINATE:  # NaN fails here.
            return float(x), float(y)
    raise FastBoxError(f"{key} must be two finite numbers within +/-1e12, found {quote(value)}")


def quote(value: Any, limit: int = 60) -> str:
    """A value as the file would spell it, cut short for a message."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= limit else text[:limit] + "..."


# Writing safely


@contextmanager
def safe_write(path: str, source: str) -> Iterator[TextIO]:
    """Open a UTF-8 file that appears only if the block succeeds, and never in place of `source`."""
    try:
        if os.path.isfile(path) and os.path.exists(source) and os.path.samefile(path, source):
            raise FastBoxError(f"{path}: the output would overwrite the input")
        if path in _STREAMS or (os.path.exists(path) and not os.path.isfile(path)):
            device = os.dup(_STREAMS[path]) if path in _STREAMS else path
            with open(device, "w", encoding="utf-8", newline="") as file:
                yield file
        else:
            with _write_then_swap(os.path.realpath(path) if os.path.islink(path) else path) as file:
                yield file
    except OSError as error:
        raise FastBoxError(f"{path}: cannot write: {error.strerror}") from None


@contextmanager
def _write_then_swap(path: str) -> Iterator[TextIO]:
    draft = os.path.join(os.path.dirname(path), f".fastbox-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "x", encoding="utf-8", newline="") as file:
            if os.path.exists(path):
                open(path, "a").close()  # Fails on a read-only file, which a swap would ignore.
                shutil.copymode(path, draft)
            yield file
        os.replace(draft, path)
    finally:
        with suppress(OSError):
            os.remove(draft)


if __name__ == "__main__":
    sys.exit(main())
