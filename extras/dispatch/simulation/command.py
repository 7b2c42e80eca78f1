"""The `dispatch` command: its flags, its files and its running commentary."""

from __future__ import annotations

import math
import os
import random
import re
import signal
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from extras.days import read_day
from extras.dispatch.core.diagnostics import describe
from extras.dispatch.core.protocol import TICKS_PER_MS, Json, event_line
from extras.dispatch.core.rules import Rules
from extras.dispatch.day.scenario import Scenario, place_on_globe
from extras.dispatch.day.times import DAY_MS, time_text
from extras.dispatch.flags import add_lead_argument, minutes_in_a_day, number
from extras.dispatch.reporting.saving import write_report
from extras.dispatch.reporting.summary import day_summary
from extras.dispatch.simulation.bus import Listener
from extras.dispatch.simulation.drivers import Luck
from extras.dispatch.simulation.play import play_day
from extras.dispatch.tables.load import COLUMNS, TableDay, read_table_day
from extras.dispatch.tables.spellings import time_of_day
from extras.files import add_output_argument, file_identity, naming_file, safe_write
from extras.terminal import printable, show, text_width
from main import FastBoxError

_DAY_FILE, _ORDER_EVERY = "data.json", 60

_MAX_LINES = 100


def add_dispatch_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", default=_DAY_FILE, help="default: %(default)s")
    add_output_argument(parser, "dispatch_report.json")
    add = parser.add_argument
    add("--log", metavar="FILE", help="save every event, ready to replay")
    add("--at", type=_time, metavar="HH:MM", help="show the fleet as it was then, not at the end")
    summary = "at each pickup and each destination; default: 0"
    add("--stop-minutes", type=minutes_in_a_day, default=0, metavar="M", help=summary)
    add_lead_argument(parser)
    parser.set_defaults(lead_minutes=Rules.lead_minutes)
    add = parser.add_argument_group("a real day, in place of a day file").add_argument
    columns = "pickup_lat, pickup_lng, dropoff_lat, dropoff_lng, placed_at, and optionally order_id"
    add("--orders", metavar="FILE", help=f"CSV: {columns}, ready_at, due_at, date, status")
    columns = "lat, lng, and optionally driver_id, on_at, off_at, speed_kmh, date"
    add("--drivers", metavar="FILE", help=f"CSV: {columns}")
    summary = 'your own header for a column, as in --column placed_at="Order Time"; can be repeated'
    add("--column", type=_column, action="append", metavar="OURS=THEIRS", help=summary)
    summary = "play the day without this column; can be repeated"
    add("--ignore", action="append", metavar="HEADER", help=summary)
    summary = "of the tables, such as cp1252; default: UTF-8"
    add("--encoding", type=_encoding, metavar="NAME", help=summary)
    add("--skip-bad-rows", action="store_true", help="go on without them, and count them")
    add = parser.add_argument_group("a day file").add_argument
    add("--gps", action="store_true", help="points are [lat, lng], not grid units of 100 m")
    seconds = number(0, math.inf, "seconds, 0 or more")
    summary = "the gap between one order and the next; default: %(default)s"
    add("--order-every", type=seconds, default=_ORDER_EVERY, metavar="SECONDS", help=summary)
    add = parser.add_argument_group("bad luck (each defaults to 0)").add_argument
    chance = number(0, 1, "a chance from 0 to 1")
    add("--fail-rate", type=chance, default=0, metavar="P", help="an attempt fails at the door")
    add("--drop-rate", type=chance, default=0, metavar="P", help="an attempt loses its connection")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same bytes")


def _time(text: str) -> int:
    """Read --at, as ms from the first midnight. 01:30 +1d is on the next day."""
    match = re.fullmatch(r"(.*?)\s*\+(\d{1,5})d", text)
    try:
        return time_of_day(match[1]) + int(match[2]) * DAY_MS if match else time_of_day(text)
    except FastBoxError:
        raise ArgumentTypeError(f"expected a time such as 12:30, found {text!r}") from None


def _column(text: str) -> tuple[str, str]:
    ours, _, theirs = (part.strip() for part in text.partition("="))
    if ours.lower().replace("order_date", "date") not in COLUMNS or not theirs:
        raise ArgumentTypeError(f"expected OURS=THEIRS, where OURS is one of {', '.join(COLUMNS)}")
    return ours.lower().replace("order_date", "date"), theirs


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ArgumentTypeError(f"expected an encoding such as cp1252, found {name!r}") from None
    return name


def run_dispatch(args: Namespace) -> None:
    # A long run is often ended by `kill` or `timeout`, which must clear its drafts as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from_tables = args.orders is not None or args.drivers is not None
    scenario, notes, counts = _load_tables(args) if from_tables else _load_day_file(args)
    source, at_ms = args.orders or args.input, _moment(args.at, scenario)
    timeline = _Timeline([order["orderId"] for order in scenario.orders], scenario.midnight_ms)
    luck = Luck(random.Random(args.seed), args.fail_rate, args.drop_rate)

    def narrate(event: Json) -> None:
        with suppress(OSError):  # `| head` must not cost the user their files.
            show(timeline.lines(event), args.output, args.log)

    with safe_write(args.output, source) as file:
        with _recorder(args, source) as record:
            report, monitor = play_day(
                scenario, luck, narrate, record, args.stop_minutes, args.lead_minutes, at_ms
            )
        report["summary"] |= counts
        write_report(report, args.output, file)
    files = [f"Report: {args.output}", *([f"Log: {args.log}"] if args.log else [])]
    summary = day_summary(scenario, report, monitor, at_ms)
    show([*summary, *notes, *files], args.output, args.log)


def _load_day_file(args: Namespace) -> TableDay:
    if args.column or args.ignore or args.skip_bad_rows or args.encoding:
        raise FastBoxError("--column, --ignore, --encoding and --skip-bad-rows go with --orders")
    day = read_day(args.input)
    with naming_file(args.input):
        return TableDay(place_on_globe(day, args.gps, args.order_every), [], {})


def _load_tables(args: Namespace) -> TableDay:
    if args.orders is None or args.drivers is None:
        raise FastBoxError("--orders and --drivers go together")
    if args.input != _DAY_FILE or args.order_every != _ORDER_EVERY:
        raise FastBoxError("--orders and --drivers take the place of a day file and --order-every")
    for output in filter(None, [args.output, args.log]):  # safe_write guards the other table.
        if file_identity(output) and file_identity(output) == file_identity(args.drivers):
            raise FastBoxError(f"{output}: the output would overwrite the input")
    paths = args.orders, args.drivers
    renamed, ignored = args.column or [], args.ignore or []
    return read_table_day(paths, renamed, args.encoding, args.skip_bad_rows, ignored)


def _moment(time_ms: int | None, scenario: Scenario) -> int | None:
    """The moment that --at means: on the first day, or the next if that is nearer the orders."""
    if time_ms is None:
        return None
    moment = scenario.midnight_ms + time_ms
    last = max((times.placed_ms for times in scenario.times.values()), default=0)
    return (
        moment + DAY_MS if scenario.start_ms - moment > max(moment + DAY_MS - last, 0) else moment
    )


@contextmanager
def _recorder(args: Namespace, source: str) -> Iterator[Listener | None]:
    if args.log is None:
        yield None
        return
    if args.log != os.devnull and os.path.realpath(args.log) == os.path.realpath(args.output):
        raise FastBoxError(f"{args.log}: the log and the report cannot be the same file")
    with safe_write(args.log, source) as log:
        yield lambda event: log.write(event_line(event))


class _Timeline:
    def __init__(self, orders: list[str], midnight_ms: int) -> None:
        self._midnight_ms = midnight_ms
        self._total, self._changes, self._finished = len(orders), 0, 0
        self._width = max((text_width(printable(name)) for name in orders[:_MAX_LINES]), default=0)

    def lines(self, event: Json) -> Iterator[str]:
        """A line for each of the first status changes, then one for each tenth of the orders."""
        update = event["message"]
        final = update["status"] in ("delivered", "cancelled")
        self._changes += 1
        self._finished += final
        if self._changes <= _MAX_LINES:
            yield f"{self._time(event)}  {describe(update, self._width)}"
        elif self._changes == _MAX_LINES + 1:
            yield "... The timeline stops here; --log FILE keeps every event."
        if self._changes > _MAX_LINES and final and self._finished * 10 % self._total < 10:
            yield f"{self._time(event)}  {self._finished} of {self._total} orders finished"

    def _time(self, event: Json) -> str:
        return time_text(int(event["timetoken"]) // TICKS_PER_MS, self._midnight_ms)
