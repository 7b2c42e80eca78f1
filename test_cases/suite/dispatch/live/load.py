"""The benchmark's live day: 1,000 drivers, 200 fixes and 2 orders a second, and its restart."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import suppress
from datetime import date, timedelta
from itertools import count

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.protocol import settings_note
from extras.dispatch.core.rules import Rules
from extras.dispatch.day.times import HOUR_MS, local_midnight
from extras.dispatch.logs.journal import Journal
from test_cases.suite.dispatch.live.running import Live, wait_for
from test_cases.suite.dispatch.live.stand_in import StandIn
from test_cases.suite.support import run

SECONDS, ORDERS = 30, 60
FAULTS = "dispatch.new-orders,", "-pnpres", "state=1", ".commands", ".status/", ".status-updates"


def somewhere(rng):
    return {"lat": 18.5 + rng.random() / 10, "lng": 73.8 + rng.random() / 10}


def play(hub, journal):
    rng, placed, waits = random.Random(0), {}, {}

    def on_publish(channel, message):
        if message.get("type") == "assign":
            name, driver = message["orderId"], channel.split(".")[1]
            waits.setdefault(name, time.monotonic() - placed[name])
            for status in "picked-up", "delivered":
                report = {"orderId": name, "driverId": driver, "status": status}
                hub.publish("dispatch.driver-reports", report, i=driver)

    hub.publish_seconds, hub.on_publish = 0.02, on_publish
    spots = {f"D{n}": somewhere(rng) for n in range(1000)}
    for driver in spots:
        hub.presence(f"driver.{driver}.location", driver, "join")
    live = Live(hub.origin, *spots, "--log", journal, hurried=False)
    try:
        live.wait_for("Listening")
        began = time.monotonic()
        for step in range((SECONDS + 5) * 200):  # Every driver sends a fix before the first order.
            time.sleep(max(0, began + step / 200 - time.monotonic()))
            driver = f"D{step % 1000}"
            hub.publish(f"driver.{driver}.location", spots[driver], i=driver)
            if step >= 1000 and step % 100 == 0:
                placed[f"O{step}"] = time.monotonic()
                ends = {"pickup": somewhere(rng), "dropoff": somewhere(rng)}
                hub.publish("dispatch.new-orders", {"orderId": f"O{step}", **ends})
            if step == 3099:  # Just before an order.
                hub.faults += [(part, 503, "", {}) for part in FAULTS]
        wait_for(lambda: len(waits) == ORDERS, lambda: live.output)
    finally:
        live.stop()
    return sorted(waits.values())


def write_journal(path, minutes):
    """The same load: each order is delivered 30 s later, by the driver who was given it."""
    rng, dispatcher, jobs = random.Random(0), Dispatcher(Rules()), deque()
    spots, numbers = [somewhere(rng) for _ in range(1000)], count()
    began = (int(time.time()) - minutes * 60) * 10**7
    with open(path, "w") as file:

        def write(channel, **fields):
            event = {"timetoken": str(now), "channel": channel, **fields}
            print(json.dumps(event), file=file)
            for answer in dispatcher.handle(event):
                message, about = answer["message"], {}
                if message.get("type") == "assign":
                    driver = answer["channel"].split(".")[1]
                    about = {"orderId": message["orderId"], "driverId": driver, "retryCount": 0}
                    jobs.append(about)
                write("fastbox.sent", answer=next(numbers), **about)

        for step in range(minutes * 60 * 200):
            now, driver = began + step * 50_000, f"D{step % 1000}"
            if step == 0:
                print('{"channel": "fastbox.timeout", "minutes": 60, "rules": 4}', file=file)
            if step < 1000:
                write(f"driver.{driver}.location", action="join", uuid=driver)
            write(f"driver.{driver}.location", message=spots[step % 1000])
            if step % 10_000 == 0:
                write("fastbox.clock")
            if step % 100 == 0:
                ends = {"pickup": somewhere(rng), "dropoff": somewhere(rng)}
                write("dispatch.new-orders", message={"orderId": f"O{step}", **ends})
                write("fastbox.cursor", feed="orders", at=[str(now), 4])
                if len(jobs) > 60:
                    write(
                        "dispatch.driver-reports", message={**jobs.popleft(), "status": "delivered"}
                    )


def time_restart(hub, journal):
    """Until it listens. Once it has caught up it is stopped, and so writes its own checkpoint."""
    began = time.monotonic()
    live = Live(hub.origin, *(f"D{n}" for n in range(1000)), "--log", journal, hurried=False)
    while "Listening" not in live.output and live.process.poll() is None:
        time.sleep(0.005)
    seconds = time.monotonic() - began
    memory = subprocess.check_output(["ps", "-o", "rss=", "-p", str(live.process.pid)])
    if live.wait_for("Caught up").stop() != 130 or "bug" in live.output:
        sys.exit(live.output)
    return seconds, int(memory) / 1000


def benchmark_restart(journal, minutes):
    """Returns the seconds of a restart from a checkpoint that `live` wrote at a clean stop."""
    subprocess.run([sys.executable, "-m", __spec__.name, journal, str(minutes)], check=True)
    with StandIn() as hub:
        whole, _ = time_restart(hub, journal)
        seconds, megabytes = sorted(time_restart(hub, journal) for _ in range(3))[1]
        with open(journal, "a") as file:  # At its worst: killed just before the next checkpoint.
            for n in range(19_900):
                fix = {"channel": f"driver.D{n % 1000}.location", "message": somewhere(random)}
                print(json.dumps({"timetoken": str(hub.timetoken()), **fix}), file=file)
        began = time.monotonic()
        if run("-m", "extras", "replay", "--status", journal)[0]:
            sys.exit("replay --status failed")
        status, worst = time.monotonic() - began, time_restart(hub, journal)[0]
    print(f"Restart after {minutes:,} minutes: {seconds:.1f} s and {megabytes:.0f} MB")
    print(f"    after a crash {worst:.1f} s (target: 3 s), and with no checkpoint {whole:.1f} s")
    print(f"    replay --status after a crash {status:.1f} s (target: 2 s)", flush=True)
    return seconds


def write_days(path, days):
    """40 drivers work from 09:00 to 19:00, each with a fix every 10 s, and deliver 400 orders."""
    rng, jobs = random.Random(0), deque()
    spots = {f"D{n}": somewhere(rng) for n in range(40)}
    journal = Journal(path)

    def write(channel, **fields):
        event = {"timetoken": str(now), "channel": channel, **fields}
        for number, answer in journal.record([journal.decide(event)]):
            message, about = answer["message"], {}
            if message.get("type") == "assign":
                driver = answer["channel"].split(".")[1]
                about = {"orderId": message["orderId"], "driverId": driver, "retryCount": 0}
                jobs.append(about)
            write("fastbox.sent", answer=number, **about)

    for ago in range(days, 0, -1):
        now = began = (local_midnight(date.today() - timedelta(ago)) + 9 * HOUR_MS) * 10_000
        journal.record([journal.decide(settings_note(Rules()))])
        journal.close_day(now)
        for driver in spots:
            write(f"driver.{driver}.location", action="join", uuid=driver)
        for step in range(10 * 3600 * 4):
            now, driver = began + step * 2_500_000, f"D{step % 40}"
            write(f"driver.{driver}.location", message={**spots[driver], "accuracy": 10})
            if step % 200 == 0:
                write("fastbox.clock")
            if step % 360 == 100:
                ends = {"pickup": somewhere(rng), "dropoff": somewhere(rng)}
                write("dispatch.new-orders", message={"orderId": f"O{step}", **ends})
            while len(jobs) > (10 if step < 143_900 else 0):
                write("dispatch.driver-reports", message={**jobs.popleft(), "status": "delivered"})
    journal.close()


def benchmark_days(folder, days):
    """The seconds for the report of the middle day, and for a start with no checkpoint."""
    write_days(journal := f"{folder}/journal", days)
    with suppress(FileNotFoundError):
        os.remove(f"{journal}.checkpoint")
    flags = "--report", f"{folder}/report", "--day", date.today() - timedelta((days + 1) // 2)
    began = time.monotonic()
    if run("-m", "extras", "replay", journal, *flags)[0]:
        sys.exit("replay --day failed")
    report = time.monotonic() - began
    with StandIn() as hub:
        start, _ = time_restart(hub, journal)
    print(f"After day {days} of 40 drivers: a daily report {report:.1f} s, a start {start:.1f} s")
    return report, start


def benchmark_month():
    costs = []
    for days in 1, 30:
        with tempfile.TemporaryDirectory() as folder:
            costs.append(benchmark_days(folder, days))
    report, start = (long / short for short, long in zip(*costs))
    print(f"    the report x{report:.2f}, the start x{start:.2f} (target: x2.5)", flush=True)


def benchmark_day():
    with StandIn() as hub, tempfile.TemporaryDirectory() as folder:
        waits = play(hub, f"{folder}/journal")
        megabytes = os.path.getsize(f"{folder}/journal") / 1e6 * 3600 / (SECONDS + 5)
    if hub.faults:
        sys.exit(f"these faults never struck: {hub.faults}")
    print(f"Live, 1,000 drivers: {len(waits)} of {ORDERS} orders dispatched (target: all)")
    print(
        f"    order to assignment: median {statistics.median(waits):.3f} s, worst {waits[-1]:.3f} s"
    )
    print(f"    the journal grows by {megabytes:.0f} MB an hour")


if __name__ == "__main__":
    if sys.argv[1:]:  # In a process of its own, which takes its memory with it.
        write_journal(sys.argv[1], int(sys.argv[2]))
    else:
        benchmark_day()
        benchmark_month()
        restarts = []
        for minutes in 1, 720:
            with tempfile.TemporaryDirectory() as folder:
                restarts.append(benchmark_restart(f"{folder}/journal", minutes))
        print(f"The long journal against the short: x{restarts[1] / restarts[0]:.2f} (target: x2)")
