"""The `dispatch` command: its flags, its files and its terminal."""

from __future__ import annotations

import json
import math
import os
import random
import signal
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from extras.dispatch.bus import Listener
from extras.dispatch.flags import number
from extras.dispatch.fleet import Luck
from extras.dispatch.process import handling
from extras.dispatch.protocol import Json, event_line
from extras.dispatch.scenario import Scenario, place_on_globe
from extras.dispatch.simulate import play_day
from extras.dispatch.timeline import Timeline
from extras.text import count_text
from main import FastBoxError, add_output_argument, load_day, naming_file, safe_write, show

_MAX_DAY_SECONDS = 100 * 365 * 86_400  # Well before timetokens outgrow their 17 digits.


def add_dispatch_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", default="data.json", help="default: data.json")
    add_output_argument(parser, "dispatch_report.json")
    parser.add_argument("--log", metavar="FILE", help="save every event, ready to replay")
    add = parser.add_argument_group("the day").add_argument
    add("--gps", action="store_true", help="points are [lat, lng], not grid units of 100 m")
    seconds, chance = (
        number(0, math.inf, "seconds, 0 or more"),
        number(0, 1, "a chance from 0 to 1"),
    )
    add("--order-every", type=seconds, default=60, metavar="SECONDS", help="default: 60")
    add = parser.add_argument_group("bad luck (each defaults to 0)").add_argument
    add("--fail-rate", type=chance, default=0, metavar="P", help="an attempt fails at the door")
    add("--drop-rate", type=chance, default=0, metavar="P", help="an attempt loses its connection")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same bytes")


def run_dispatch(args: Namespace) -> None:
    # A long run is often ended by `kill` or `timeout`, which must clear its drafts as Ctrl-C does.
    with handling(signal.SIGTERM, signal.default_int_handler):
        _run(args)


def _run(args: Namespace) -> None:
    scenario = _load(args)
    timeline = Timeline([order["orderId"] for order in scenario.orders])
    luck = Luck(random.Random(args.seed), args.fail_rate, args.drop_rate)

    def narrate(event: Json) -> None:
        with suppress(OSError):  # `| head` must not cost the user their files.
            show(timeline.lines(event), args.output, args.log)

    with safe_write(args.output, args.input) as file:
        with _recorder(args) as record:
            report, monitor = play_day(scenario, args.order_every, luck, narrate, record)
        file.write(json.dumps(report, indent=4))
    show(["", *monitor.table(), "", *_summary(report, args)], args.output, args.log)


def _load(args: Namespace) -> Scenario:
    day = load_day(args.input)
    with naming_file(args.input):
        if args.order_every * max(len(day.packages) - 1, 0) > _MAX_DAY_SECONDS:
            raise FastBoxError("at this --order-every, the orders would take over 100 years")
        return place_on_globe(day, args.gps)


@contextmanager
def _recorder(args: Namespace) -> Iterator[Listener | None]:
    if args.log is None:
        yield None
        return
    if args.log != os.devnull and os.path.realpath(args.log) == os.path.realpath(args.output):
        raise FastBoxError(f"{args.log}: the log and the report cannot be the same file")
    with safe_write(args.log, args.input) as log:
        yield lambda event: log.write(event_line(event))


def _summary(report: Json, args: Namespace) -> Iterator[str]:
    summary = report["summary"]
    yield f"Best agent: {report['best_agent'] or 'none'}"
    counts = "{delivered} of {orders} orders delivered, {cancelled} cancelled".format(**summary)
    yield f"{counts}, {count_text(summary['failed_attempts'], 'failed attempt')}"
    if summary["delivered"]:
        times = "median {median_minutes:.2f}, 90th percentile {p90_minutes:.2f}".format(**summary)
        yield f"Minutes to deliver: {times}"
    yield f"Report: {args.output}"
    if args.log:
        yield f"Log: {args.log}"
