"""Print the speed and memory ratios that the docs quote. Needs Linux or macOS."""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
BARE_LOAD = "import json, sys; json.load(open(sys.argv[1], encoding='utf-8'))"

BARE_LINES = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def write_day(
    path: Path,
    warehouses: int,
    agents: int,
    packages: int,
    side: float,
    depot: bool = False,
    digits: int | None = 2,
) -> str:
    """Write a random day piece by piece: a child's peak memory starts from that of its parent."""
    rng = random.Random(0)

    def point() -> list[float]:
        return [round(rng.uniform(0, side), digits), round(rng.uniform(0, side), digits)]

    with path.open("w", encoding="utf-8") as file:
        file.write('{"warehouses": ' + json.dumps({f"W{n}": point() for n in range(warehouses)}))
        starts = {f"A{n}": [1.5, 2.5] if depot else point() for n in range(agents)}
        file.write(', "agents": ' + json.dumps(starts))
        file.write(', "packages": [')
        for n in range(packages):
            warehouse = f"W{rng.randrange(warehouses)}"
            package = {"id": f"P{n}", "warehouse": warehouse, "destination": point()}
            file.write((", " if n else "") + json.dumps(package))
        file.write("]}")
    return str(path)


def run_once(arguments: list[str]) -> Cost:
    started = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *arguments], cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"failed: python {' '.join(arguments)}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - started, peak_bytes / 1e6)


def measure(runs: int, *commands: list[str]) -> list[Cost]:
    """The median run of each command. They take turns, so a busy machine slows them alike."""
    rounds = [[run_once(command) for command in commands] for _ in range(runs)]
    return [sorted(costs)[runs // 2] for costs in zip(*rounds)]


def compare(title: str, cost: Cost, base: Cost, target: str) -> None:
    print(f"{title}: {cost} against {base}")
    times, memory = cost.seconds / base.seconds, cost.megabytes / base.megabytes
    print(f"    time x{times:.2f}, memory x{memory:.2f} (target: {target})", flush=True)


def benchmark_report(folder: Path, runs: int) -> None:
    output = ["-o", str(folder / "report.json")]
    for kind, digits, target in ("whole numbers", None, 6.5), ("decimals", 2, 9):
        full = write_day(folder / "full.json", 1_000, 10_000, 1_000_000, 1000, digits=digits)
        bare, large = measure(runs, ["-c", BARE_LOAD, full], ["main.py", full, *output])
        title = f"1,000,000 packages in {kind}, against json.load"
        compare(title, large, bare, f"time x{target}, memory x1.6")
    tenth = write_day(folder / "tenth.json", 1_000, 10_000, 100_000, side=1000)
    depot = write_day(folder / "depot.json", 1_000, 10_000, 100_000, side=1000, depot=True)
    small, shared = measure(runs, *(["main.py", day, *output] for day in (tenth, depot)))
    compare("The same against a tenth of the packages", large, small, "x10 at most")
    compare("100,000 packages, all agents on one spot against apart", shared, small, "x2")


def write_shape(path: Path, agents: int, side: float, joiners: int = 0, late: bool = False) -> str:
    """Write a day of 1,500 packages, in degrees. Unless `late`, the joiners miss nothing."""
    rng = random.Random(0)

    def point() -> list[float]:
        return [round(corner + rng.uniform(0, side), 6) for corner in (18.5, 73.8)]

    day = {
        "warehouses": {f"W{n}": point() for n in range(300)},
        "agents": {f"A{n}": point() for n in range(agents)},
        "new_agents": [
            {"id": f"N{n}", "location": point(), "joins_after": 5 * n if late else 0}
            for n in range(joiners)
        ],
        "packages": [
            {"id": f"P{n}", "warehouse": f"W{rng.randrange(300)}", "destination": point()}
            for n in range(1_500)
        ],
    }
    path.write_text(json.dumps(day))
    return str(path)


def benchmark_shapes(folder: Path, runs: int) -> None:
    days = [
        write_shape(folder / "late.json", 100, side=100, joiners=300, late=True),
        write_shape(folder / "early.json", 100, side=100, joiners=300),
        write_shape(folder / "close.json", 1_500, side=0.03),
        write_shape(folder / "wide.json", 1_500, side=100),
    ]
    output = ["-o", str(folder / "report.json")]
    late, early, close, wide = measure(runs, *(["main.py", day, *output] for day in days))
    compare("100 agents and 300 joiners, against all there from the start", late, early, "time x4")
    compare("1,500 agents within 0.03 of a degree, against spread wide", close, wide, "time x1.5")


def benchmark_dispatch(folder: Path, runs: int, drivers: int, side: float, *flags: str) -> None:
    simulations, logs = [], []
    for orders in 3_000, 30_000:
        day = write_day(folder / f"{orders}.json", 30, drivers, orders, side)
        logs.append(str(folder / f"{orders}.jsonl"))
        files = ["-o", str(folder / "report.json"), "--log", logs[-1]]
        simulations.append(["-m", "extras", "dispatch", day, *files, *flags])
    replays = [["-m", "extras", "replay", log] for log in logs]
    day_cost, tenfold_cost, bare, replay, tenfold_replay = measure(
        runs, *simulations, ["-c", BARE_LINES, logs[0]], *replays
    )
    print(f"3,000 orders, {drivers:,} drivers, {side / 10:g} km square {' '.join(flags)}")
    compare("Replay against json.loads of each line", replay, bare, "time x7.5")
    compare("Replay of ten times the orders", tenfold_replay, replay, "time x12")
    compare("Simulation of ten times the orders", tenfold_cost, day_cost, "time x12")


def write_fleet_log(path: Path, drivers: int, spread: tuple[float, float], drop: bool) -> str:
    """Write a log in which each driver gets an order. With `drop`, all time out and rejoin."""
    rng, ticks = random.Random(0), count(17_900_000_000_000_000, 100_000)
    names = [f"D{n}" for n in range(drivers)]

    def place(north: float, east: float) -> dict[str, float]:
        return {"lat": 18.5 + rng.uniform(0, north), "lng": 73.8 + rng.uniform(0, east)}

    with path.open("w", encoding="utf-8") as file:

        def emit(channel: str, **fields: object) -> None:
            print(json.dumps({"timetoken": next(ticks), "channel": channel, **fields}), file=file)

        for name in names:
            emit(f"driver.{name}.location", action="join", uuid=name)
            emit(f"driver.{name}.location", message=place(*spread))
        for name in names:
            ends = {"pickup": place(0.1, 0.1), "dropoff": place(0.1, 0.1)}
            emit("dispatch.new-orders", message={"orderId": f"O{name}", **ends})
        for action in ["timeout", "join"] if drop else []:
            for name in names:
                emit(f"driver.{name}.location", action=action, uuid=name)
    return str(path)


def benchmark_growth(folder: Path, runs: int) -> None:
    for shape, spread, drop in [
        ("across a city", (0.1, 0.1), False),
        ("all timing out and rejoining", (0.1, 0.1), True),
        ("in one yard", (0.0005, 0.0005), False),
        ("on one point", (0, 0), False),
        ("on one east-west road", (0, 0.1), False),
    ]:
        logs = [write_fleet_log(folder / f"{n}.jsonl", n, spread, drop) for n in (800, 8_000)]
        small, large = measure(runs, *(["-m", "extras", "replay", log] for log in logs))
        compare(f"Replay of 8,000 drivers against 800, {shape}", large, small, "time x15")
    logs = [write_outage_log(folder / f"{n}.jsonl", n) for n in (800, 8_000)]
    small, large = measure(runs, *(["-m", "extras", "replay", log] for log in logs))
    compare("Replay of 8,000 drivers against 800, in a long outage", large, small, "time x12")
    for title, sizes, coarse, flags in [
        ("8,000 drivers, half with coarse fixes", [(800, 800), (8_000, 8_000)], True, []),
        (
            "--status, 1,000 drivers and 5,000 waiting",
            [(100, 600), (1_000, 6_000)],
            False,
            ["--status"],
        ),
    ]:
        logs = [write_queue_log(folder / f"{n}.jsonl", n, orders, coarse) for n, orders in sizes]
        replays = [["-m", "extras", "replay", *flags, log] for log in logs]
        small, large = measure(runs, *replays)
        compare(f"Replay of {title}, against a tenth", large, small, "time x15")


def write_outage_log(path: Path, drivers: int) -> str:
    """Write a log in which everyone is busy for five hours, so that orders wait long."""
    write_queue_log(path, drivers, drivers, coarse=False)
    place = {"lat": 18.5, "lng": 73.8}
    with path.open("r+", encoding="utf-8") as file:
        began = json.loads(file.readlines()[-1])["timetoken"]
        print(json.dumps({"channel": "fastbox.simulation", "minutes": 600, "rules": 6}), file=file)
        for minute in range(300):
            order = {"orderId": f"W{minute}", "pickup": place, "dropoff": place}
            event = {"timetoken": began + minute * 600_000_000, "channel": "dispatch.new-orders"}
            print(json.dumps({**event, "message": order}), file=file)
    return str(path)


def write_queue_log(path: Path, drivers: int, orders: int, coarse: bool) -> str:
    """Write a log of drivers and then orders. With `coarse`, half of the fixes are coarse."""
    rng, ticks = random.Random(0), count(17_900_000_000_000_000, 100_000)

    def place() -> dict[str, float]:
        return {"lat": 18.5 + rng.uniform(0, 0.1), "lng": 73.8 + rng.uniform(0, 0.1)}

    events: list[dict[str, object]] = []
    for n in range(drivers):
        channel, fix = f"driver.D{n}.location", {**place(), "accuracy": 900 * (coarse and n % 2)}
        events += [{"channel": channel, "action": "join", "uuid": f"D{n}"}]
        events += [{"channel": channel, "message": fix}]
    for n in range(orders):
        order = {"orderId": f"O{n}", "pickup": place(), "dropoff": place()}
        events.append({"channel": "dispatch.new-orders", "message": order})
    path.write_text("".join(json.dumps({"timetoken": next(ticks), **e}) + "\n" for e in events))
    return str(path)


def write_tables(folder: Path, orders: int) -> list[str]:
    """Write tables of 1,000 drivers, and of 3,000 orders a day for as many days as it takes."""
    rng, paths = random.Random(0), [folder / f"orders{orders}.csv", folder / "drivers.csv"]

    def place() -> str:
        return f"{18.5 + rng.uniform(0, 0.045):.6f},{73.8 + rng.uniform(0, 0.045):.6f}"

    drivers = [f"D{n},{place()},{rng.randint(8, 12)}:00,{rng.randint(20, 40)}" for n in range(1000)]
    paths[1].write_text("\n".join(["driver_id,lat,lng,on_at,speed_kmh", *drivers]))
    rows = ["order_id,pickup_lat,pickup_lng,dropoff_lat,dropoff_lng,placed_at,ready_at"]
    for n in range(orders):
        day, hour, minute = 1 + n // 3000, round(rng.triangular(9, 21, 12)), rng.randrange(50)
        placed, ready = f"2026-03-{day:02} {hour}:{minute:02}", f"{hour}:{minute + 10}"
        rows.append(f"O{n},{place()},{place()},{placed},{ready}")
    paths[0].write_text("\n".join(rows))
    return ["--orders", str(paths[0]), "--drivers", str(paths[1])]


def benchmark_tables(folder: Path, runs: int) -> None:
    dispatch = ["-m", "extras", "dispatch", "-o", str(folder / "report.json"), "--log"]
    logs = [folder / f"{name}.jsonl" for name in ("file", "tables", "tenfold")]
    inputs = [[write_day(folder / "day.json", 30, 1_000, 3_000, 50)]]
    inputs += [write_tables(folder, orders) for orders in (3_000, 30_000)]
    costs = measure(runs, *([*dispatch, str(log), *each] for log, each in zip(logs, inputs)))
    for title, log, cost in zip(["a day file", "tables"], logs, costs):
        with log.open("rb") as lines:
            each = cost.seconds / sum(1 for _ in lines) * 1e6
        print(f"3,000 orders and 1,000 drivers from {title}: {each:.1f} microseconds an event")
    compare("Tables with ten times the orders", costs[2], costs[1], "time x12")


def write_submission(folder: Path, files: int, day_form: str, report_form: str) -> list[str]:
    """Write days and their reports. In day n, one agent takes one package n units east."""
    for n in range(1, files // 2 + 1):
        package = {"id": "P1", "warehouse": "W1", "destination": [n, 0]}
        day = {"warehouses": {"W1": [0, 0]}, "agents": {"A1": [0, 0]}, "packages": [package]}
        row = {"packages_delivered": 1, "total_distance": n, "efficiency": n}
        for form, content in (day_form, day), (report_form, {"A1": row, "best_agent": "A1"}):
            path = folder / form.format(n)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(content))
    return ["-m", "extras", "check", str(folder), "--against", str(folder)]


def benchmark_check(folder: Path, runs: int) -> None:
    for name, *forms in [
        ("labelled", "in/case_{}.json", "out/report_{}.json"),
        ("unlabelled", "in/case_{}.json", "out/report ({}).json"),
        ("in a folder for each day", "cases/{}/data.json", "cases/{}/data_report.json"),
    ]:
        trees = [write_submission(folder / f"{name} {n}", n, *forms) for n in (1_000, 10_000)]
        small, large = measure(runs, *trees)
        compare(f"check of 10,000 files against 1,000, {name}", large, small, "time x12")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="keep the median of this many")
    parts = ["report", "dispatch", "growth", "tables", "check", "live"]
    parser.add_argument("--only", choices=parts, help="default: all")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.only in (None, "report"):
            benchmark_shapes(Path(scratch), args.runs)
            benchmark_report(Path(scratch), args.runs)
        if args.only in (None, "growth"):
            benchmark_growth(Path(scratch), args.runs)
        if args.only in (None, "dispatch"):
            benchmark_dispatch(Path(scratch), args.runs, 1_000, 50)
            # A backlog: short trips, so that the queue is what gets measured.
            backlog = "--order-every", "1", "--fail-rate", "0.3"
            benchmark_dispatch(Path(scratch), args.runs, 10, 10, *backlog)
        if args.only in (None, "tables"):
            benchmark_tables(Path(scratch), args.runs)
        if args.only in (None, "check"):
            benchmark_check(Path(scratch), args.runs)
        if args.only in (None, "live"):  # It needs the tests' stand-in for PubNub.
            subprocess.run(
                [sys.executable, "-m", "test_cases.suite.dispatch.live.load"], cwd=ROOT, check=True
            )
