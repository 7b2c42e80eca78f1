"""FastBox: simulate one day of deliveries and report on each agent."""

from __future__ import annotations

import gc
import json
import math
import os
import sys
from argparse import ArgumentParser, Namespace
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import chain
from typing import Any, NamedTuple, TextIO
from unicodedata import category, east_asian_width

if sys.version_info < (3, 9):  # noqa: UP036 (an older Python would crash on the next line)
    sys.exit("FastBox needs Python 3.9 or later.")

# PART ONE: THE WHOLE ASSIGNMENT. ASSUMPTIONS.md gives the reason for each rule.
Point = tuple[float, float]
_Json = Any  # Whatever JSON can hold: a dict, a list, text or a number.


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


# 1. Load. The exercise has two schemas, and nothing after this step knows it.


def load_day(path: str) -> Day:
    with naming_file(path):  # An error in this block gets the file's name in front.
        document = _parse_json(_read_text(path))
        warehouses = _read_places(read_field(document, "warehouses"), "warehouse")
        agents = _read_places(read_field(document, "agents"), "agent")
        newcomers, joins_after = {}, {}
        with _entries(document.get("new_agents", []), "new_agent") as entries:  # And the entry's.
            for name, entry in entries:
                newcomers[name] = _read_point(entry, "location")
                joins_after[name] = _read_joins_after(entry)
        with _entries(read_field(document, "packages"), "package") as entries:
            packages = [_read_package(name, entry) for name, entry in entries]
        day = Day(warehouses, {**agents, **newcomers}, packages, joins_after)
        _check_day(day, agents)
    _warn_of_unknown_keys(path, document)
    return day


def _read_places(section: _Json, kind: str) -> dict[str, Point]:
    """One schema has {"W1": [0, 0]}. The other has [{"id": "W1", "location": [0, 0]}]."""
    if isinstance(section, dict):
        section = [{"id": name, "location": point} for name, point in section.items()]
    with _entries(section, kind) as entries:
        return {name: _read_point(entry, "location") for name, entry in entries}


def _read_package(name: str, entry: _Json) -> Package:
    """One schema says "warehouse". The other says "warehouse_id"."""
    key = "warehouse_id" if "warehouse_id" in entry else "warehouse"
    warehouse = read_id(entry, key)
    if key == "warehouse_id" and "warehouse" in entry and read_id(entry, "warehouse") != warehouse:
        raise FastBoxError(f"warehouse and warehouse_id disagree in {quote(entry, 200)}")
    return Package(name, warehouse, _read_point(entry, "destination"))


# 2. Assign


def distance(a: Point, b: Point) -> float:
    """Euclidean distance. Not math.dist, whose last digit varies with the Python version."""
    dx, dy = a[0] - b[0], a[1] - b[1]
    return math.sqrt(dx * dx + dy * dy)


def nearest_agents(warehouse: Point, positions: dict[str, Point]) -> list[str]:
    """The agent nearest the warehouse, and any who tie with it. Sorted by ID: the first wins."""
    away = {}
    for agent, position in positions.items():
        # As written, because in floats 0.3 - 0.2 and 0.2 - 0.1 would not tie.
        away[agent] = distance(_as_written(position), _as_written(warehouse))
    least = min(away.values())
    tied = sorted(agent for agent in away if away[agent] == least)
    return _drop_false_ties(tied, warehouse, positions)  # Equal to 16 digits is not yet equal.


def agents_on_duty(day: Day, assigned: int) -> dict[str, Point]:
    """Who is at work once so many packages have been assigned, and where each one starts."""
    waits = day.joins_after
    return {agent: start for agent, start in day.agents.items() if waits.get(agent, 0) <= assigned}


def assign(day: Day) -> Iterator[tuple[Package, list[str]]]:
    """Yield each package with the agents who start nearest its warehouse. The first one gets it."""
    if is_large(day):  # Over 5,000 package-agent pairs. Tests hold both paths to the same answers.
        yield from _assign_quickly(day)
        return
    for assigned, package in enumerate(day.packages):
        on_duty = agents_on_duty(day, assigned)
        nearest = nearest_agents(day.warehouses[package.warehouse], on_duty)
        yield package, nearest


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

    def rank(agent: str) -> tuple[float, int, str]:
        efficiency = round(scores[agent].efficiency, 9)  # So that float noise cannot break a tie.
        return efficiency, -scores[agent].packages_delivered, agent

    working = [agent for agent in scores if scores[agent].packages_delivered]
    return min(working, key=rank, default=None)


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


def build_report(day: Day, trips: list[Trip]) -> dict[str, _Json]:
    """The report, provided that the deliveries add up to the packages."""
    scores = score_agents(day.agents, trips)
    delivered = sum(score.packages_delivered for score in scores.values())
    if delivered != len(day.packages):
        raise FastBoxError(f"no report: {delivered} deliveries for {len(day.packages)} packages")
    return {**report_rows(scores), "best_agent": best_agent(scores)}


def report_text(report: dict[str, _Json]) -> str:
    return json.dumps(report, indent=4)


def _run_day(args: Namespace) -> None:
    """The four steps, in order. main, in part two, reads the command line and then calls this."""
    day = load_day(args.input)
    trips = list(simulate(day, args.independent))  # It calls assign.
    report = build_report(day, trips)
    with safe_write(args.output, args.input) as file:
        file.write(report_text(report))
    show(_summary(day, trips, report, args), args.output)


# PART TWO: THE GUARD RAILS. Exact ties, large days, the terminal, input checks and safe writing.

MAX_TABLE_ROWS = 20
INDEPENDENT_NOTE = "Trips are independent: each begins at the agent's start."
_MAX_BYTES = 512 * 2**20
_MAX_PAIRS = 5_000  # Of a package and an agent. Part one measures so many in about 0.15 s.
# The shell may have pointed these at a file, which is then not ours to replace.
_STREAMS = {"-": 1, "/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}
_KNOWN_KEYS = {
    "warehouses": {"id", "location"},
    "agents": {"id", "location"},
    "new_agents": {"id", "location", "joins_after"},
    "packages": {"id", "warehouse", "warehouse_id", "destination"},
}


def _as_written(point: Point) -> Any:
    """The point in fractions, which hold 0.1 exactly. They do a float's arithmetic."""
    return Fraction(str(point[0])), Fraction(str(point[1]))


def _drop_false_ties(tied: list[str], warehouse: Point, positions: dict[str, Point]) -> list[str]:
    """The square root rounds to a float, which can hide that one agent is a hair farther."""
    (x, y), squares = _as_written(warehouse), {}
    for agent in tied:
        agent_x, agent_y = _as_written(positions[agent])
        squares[agent] = (agent_x - x) ** 2 + (agent_y - y) ** 2
    least = min(squares.values())
    # Only a hair. A wider gap means that the rule was changed, and its ties are to stand.
    close = {square for square in squares.values() if math.isclose(square, least, rel_tol=1e-14)}
    return [agent for agent in tied if squares[agent] == least or squares[agent] not in close]


# The quick path for a large day


def is_large(day: Day) -> bool:
    return len(day.packages) * len(day.agents) > _MAX_PAIRS


def agents_joining(day: Day) -> dict[int, list[str]]:
    """Who comes on duty after how many packages. The regular agents do after 0."""
    joining = defaultdict(list)
    for agent in day.agents:
        joining[day.joins_after.get(agent, 0)].append(agent)
    return dict(joining)


def _assign_quickly(day: Day) -> Iterator[tuple[Package, list[str]]]:
    """Starts never move, so a warehouse's answer holds until someone joins."""
    changes = {0, *agents_joining(day)}
    for assigned, package in enumerate(day.packages):
        if assigned in changes:
            agents_at = defaultdict(list)
            for agent, start in sorted(agents_on_duty(day, assigned).items()):
                agents_at[start].append(agent)
            starts, answers = sorted(agents_at), {}
        if package.warehouse not in answers:
            warehouse = day.warehouses[package.warehouse]
            # Agents who share a start are measured once, under the first one's name.
            near = {agents_at[start][0]: start for start in _shortlist(warehouse, starts)}
            tied = [agents_at[near[agent]] for agent in nearest_agents(warehouse, near)]
            answers[package.warehouse] = tied[0] if len(tied) == 1 else sorted(chain(*tied))
        yield package, answers[package.warehouse]


def _shortlist(warehouse: Point, starts: list[Point]) -> list[Point]:
    """The starts that could be nearest in a straight line."""
    middle, reach, gaps = bisect(starts, warehouse), math.inf, {}
    size = 1 + abs(warehouse[0]) + abs(warehouse[1])
    # They are sorted by x. Sweep right, then left, until x alone is too far away.
    for side in range(middle, len(starts)), range(middle - 1, -1, -1):
        for index in side:
            if abs(starts[index][0] - warehouse[0]) > reach:
                break
            gap = math.dist(starts[index], warehouse)
            if gap <= reach:
                gaps[starts[index]] = gap
                # Floats err in the 16th digit of the numbers involved, so allow up to the 14th.
                reach = min(reach, gap + 1e-14 * (size + gap))
    return [start for start, gap in gaps.items() if gap <= reach]


# The command line and the terminal


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(
        description="Simulate a day of deliveries: each package goes to the agent who starts "
        "nearest its warehouse. Writes a JSON report (-o - for stdout) and prints a summary.",
        epilog="More commands, such as check, explain, map, delays and csv: python -m extras. "
        'A day file: {"warehouses": {"W1": [0, 0]}, "agents": {"A1": [5, 5]}, '
        '"packages": [{"id": "P1", "warehouse": "W1", "destination": [30, 40]}]}',
    )
    add_day_arguments(parser)
    add_output_argument(parser, "report.json")
    parser.set_defaults(run=_run_day)
    return run_command(parser, argv)


def add_day_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", default="data.json", help="default: data.json")
    parser.add_argument("--independent", action="store_true", help=INDEPENDENT_NOTE)


def add_output_argument(parser: ArgumentParser, name: str) -> None:
    parser.add_argument("-o", "--output", default=name, metavar="FILE", help=f"default: {name}")


def run_command(parser: ArgumentParser, argv: Sequence[str] | None) -> int:
    """Call the parser's `run` and return an exit status. Trouble never ends in a traceback."""
    was_collecting = gc.isenabled()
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
        if was_collecting:
            gc.enable()


def _summary(day: Day, trips: list[Trip], report: dict[str, Any], args: Namespace) -> Iterator[str]:
    delivered: dict[str, list[str]] = {agent: [] for agent in day.agents}
    for trip in trips:
        delivered[trip.agent].append(trip.package.id)
    table = [["Agent", "Packages", "Distance", "Efficiency", "Delivered"]]
    for agent, names in sorted(delivered.items())[:MAX_TABLE_ROWS]:
        row, keys = report[agent], ("total_distance", "efficiency")
        figures = [f"{row[key]:.2f}" if key in row else "-" for key in keys]
        listed = names if len(names) <= 10 else names[:8] + ["..."]
        table.append([agent, str(len(names)), *figures, ", ".join(listed)])
    yield from format_table(table, "<>>><")
    if len(day.agents) > MAX_TABLE_ROWS:
        yield f"... and {len(day.agents) - MAX_TABLE_ROWS} more in the report"
    yield ""
    if args.independent:
        yield INDEPENDENT_NOTE
    yield f"Best agent: {report['best_agent'] or 'none'}"
    yield f"{len(trips)} of {len(day.packages)} packages delivered"
    yield f"Report: {args.output}"


def show(lines: Iterable[str], *outputs: str) -> None:
    """Print the lines: on stderr, if one of the command's output files is stdout itself."""
    terminal = sys.stderr if any(_STREAMS.get(path) == 1 for path in outputs) else sys.stdout
    if terminal:  # A closed stream is None, which print would take to mean stdout.
        for line in lines:
            print(printable(line), file=terminal)
        terminal.flush()


def warn(message: str) -> None:
    with suppress(OSError):
        show([message], "-")  # As if stdout were taken, so on stderr.


def printable(text: str) -> str:
    """Escape control characters, and whatever else this terminal cannot show."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char).strip("'") for char in text)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def text_width(text: str) -> int:
    """Columns on a terminal: two for a Chinese character, none for an accent."""
    visible = (char for char in text if category(char) not in ("Mn", "Me"))
    widths = (2 if east_asian_width(char) in ("W", "F") else 1 for char in visible)
    return len(text) if text.isascii() else sum(widths)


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


# Checking the input, and writing safely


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


def _read_text(path: str) -> str:
    with open(path, "rb") as file:  # A pipe has no size to check, so its read is capped.
        small = os.path.isfile(path) and os.path.getsize(path) <= _MAX_BYTES
        data = file.read() if small else file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise FastBoxError("the file is over the limit of 512 MiB")
    encoding = json.detect_encoding(data)
    if not encoding.startswith("utf-32"):
        with suppress(UnicodeError):
            return data.decode(encoding)
    raise FastBoxError("the text is not UTF-8 or UTF-16; save it as UTF-8")


def _parse_json(text: str) -> Any:
    if not text or text.isspace():  # Not strip, which would copy a large file.
        raise FastBoxError("the file is empty")
    try:
        return json.loads(text, object_pairs_hook=_refuse_repeated_keys)
    except json.JSONDecodeError as error:
        where, cause = f"line {error.lineno}, column {error.colno}", error.msg.removesuffix(" at")
        near = " ".join(text[max(error.pos - 15, 0) : error.pos + 15].split())
        hint = "look for curly quotes from a PDF, a comment or a trailing comma"
        raise FastBoxError(f"broken JSON at {where}: {cause}, near `{near}`; {hint}") from None
    except ValueError:  # Python refuses an integer of over 4,300 digits.
        raise FastBoxError("a number has too many digits") from None


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Left alone, json keeps the last value of a repeated key, and an agent would vanish."""
    entry = dict(pairs)
    if len(entry) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise FastBoxError(f"repeated key {quote(key)} in entry {quote(entry.get('id', entry))}")
    return entry


@contextmanager
def _entries(section: Any, kind: str) -> Iterator[Iterator[tuple[str, Any]]]:
    """Go through a list's entries, each with its ID. An error gets the entry's name in front."""
    if not isinstance(section, list):
        raise FastBoxError(f"{kind}s: expected a list of {kind}s, found {quote(section)}")
    name = ""

    def each_entry() -> Iterator[tuple[str, Any]]:
        nonlocal name
        seen, known_keys = set(), _KNOWN_KEYS[f"{kind}s"]
        for index, entry in enumerate(section):
            name = f"#{index + 1}"  # Until its ID has been read.
            name = read_id(entry, "id")
            if name in seen:
                raise FastBoxError("repeated ID")
            seen.add(name)
            yield name, entry
            if known_keys.issuperset(entry):  # With nothing to warn of, its memory can be reused.
                section[index] = ()

    try:
        yield each_entry()
    except FastBoxError as error:
        raise FastBoxError(f"{kind} {name}: {error}") from None


def _read_joins_after(entry: Any) -> int:
    count = read_field(entry, "joins_after")
    if type(count) is not int or count < 0:
        raise FastBoxError(f"joins_after must be an integer, 0 or more, found {quote(count)}")
    return count


def _check_day(day: Day, regular_agents: dict[str, Point]) -> None:
    for name in day.joins_after:
        if name in regular_agents:
            raise FastBoxError(f'new_agent {name}: the ID is already in use in "agents"')
    for package in day.packages:
        if package.warehouse not in day.warehouses:
            cause = f"unknown warehouse {quote(package.warehouse)}"
            raise FastBoxError(f"package {package.id}: {cause}")
    if "best_agent" in day.agents:
        raise FastBoxError("agent best_agent: the report needs that key; choose another ID")
    if day.packages and not agents_on_duty(day, 0):  # Nobody leaves, so only the first can fail.
        cause = 'no agents are on duty: none in "agents", and none with "joins_after": 0'
        raise FastBoxError(f"package {day.packages[0].id}: {cause}")


def _warn_of_unknown_keys(path: str, document: dict[str, Any]) -> None:
    found_in = {}
    for section, entries in document.items():
        if section not in _KNOWN_KEYS:
            warn(f"{path}: warning: ignored the unknown key {quote(section)}")
        elif isinstance(entries, list):
            for key in set().union(*entries) - _KNOWN_KEYS[section]:  # All the entries' keys.
                found_in[key] = section
    for key in sorted(found_in)[:5]:
        warn(f'{path}: warning: ignored the unknown key {quote(key)} in "{found_in[key]}"')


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
    wanted = "printable, non-empty text or an integer"
    raise FastBoxError(f"{key} must be {wanted}, found {quote(value)}")


def _read_point(entry: Any, key: str) -> Point:
    value = read_field(entry, key)
    if type(value) is list and len(value) == 2:
        x, y = value
        numbers = type(x) in (int, float) and type(y) in (int, float)
        if numbers and abs(x) <= 1e12 and abs(y) <= 1e12:  # NaN fails here.
            return float(x), float(y)
    wanted = "[x, y], two finite numbers within +/-1e12"
    raise FastBoxError(f"{key} must be {wanted}, found {quote(value)}")


def quote(value: Any, limit: int = 60) -> str:
    """A value as the file would spell it, cut short for a message."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= limit else text[:limit] + "..."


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


if __name__ == "__main__":
    sys.exit(main())
