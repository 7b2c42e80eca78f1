"""Feed a JSON Lines log, or a live feed, through the dispatcher."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count

from extras.dispatch import desk
from extras.dispatch.dispatcher import Dispatcher
from extras.dispatch.eventlog import answer_line as answer_line
from extras.dispatch.eventlog import is_blank, parse_line, read_lines
from extras.dispatch.flags import add_radius_argument, add_timeout_argument, read_guards
from extras.dispatch.guards import Guards
from extras.dispatch.ledger import Ledger, load_checkpoint
from extras.dispatch.outbox import Rejected
from extras.dispatch.process import collecting_garbage
from extras.dispatch.protocol import REFUSED, TIMEOUT_SETTING, event_line
from main import FastBoxError, show, warn


def add_replay_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("log", metavar="FILE", help="JSON Lines, or - for stdin")
    summary = "deadlines, a grace on leaving, and doubt about old or impossible fixes"
    parser.add_argument("--guards", action="store_true", help=summary)
    add_timeout_argument(parser)
    add_radius_argument(parser)
    add = parser.add_argument_group("in place of the events").add_argument
    add("--status", action="store_true", help="show the drivers and open orders at the log's end")
    add("--report", metavar="OUT", help="write the day's report, and show its summary")


def run_replay(args: Namespace) -> int:
    for flag in "timeout", "radius":
        if getattr(args, flag, None) is not None and not args.guards:
            raise FastBoxError(f"--{flag} is one of the guards, so it needs --guards")
    wanted = getattr(args, "status", False), getattr(args, "report", None)
    return replay(args.log, read_guards(args) if args.guards else None, *wanted)


def replay(
    path: str, guards: Guards | None = None, status: bool = False, report: str | None = None
) -> int:
    """Write the dispatcher's answers to stdout, or what is asked for. 1 if a line was bad."""
    name, for_desk = "stdin" if path == "-" else path, status or report is not None
    dispatcher, record, result = Dispatcher(guards), None, 0
    try:
        lines = read_lines(path, name)
        first = next(lines)
        is_journal = TIMEOUT_SETTING in first and bool(guards or for_desk)
        is_saved = is_journal and os.path.isfile(path)
        ledger, lines = Ledger(), chain([first], lines)
        dispatcher = Dispatcher(guards or Guards()) if is_journal else dispatcher
        if is_saved and status and report is None:
            ledger, start = load_checkpoint(path, dispatcher)
            lines = read_lines(path, name, start)
        refused = set(_refused_answers(path)) if is_saved and not for_desk else set()
        record, numbers = None if report is None else desk.DayRecord(dispatcher), count()
        with collecting_garbage():
            lines = _without_torn_end(lines) if is_saved and for_desk else lines
            for number, line in enumerate(lines, start=ledger.lines + 1):
                try:
                    answers = answer_line(dispatcher, line)
                    if record and not is_blank(line):
                        record.hear(parse_line(line), answers)
                except FastBoxError as error:
                    answers = list(error.answers) if isinstance(error, Rejected) else []
                    if not (is_journal and answers):  # A journal is right to hold a rejection.
                        warn(f"{name}: line {number}: {error}")
                        result = 1
                if answers and not for_desk:
                    published = (each for each in answers if next(numbers) not in refused)
                    print("".join(map(event_line, published)), end="", flush=True)
                for warning in dispatcher.take_warnings():
                    if not (is_journal and for_desk):  # `live` showed it at the time.
                        warn(f"{name}: line {number}: warning: {warning}")
    except KeyboardInterrupt:  # The usual end of a live feed, which deserves its summary too.
        result = 130
    if status:
        show(desk.status(dispatcher), report or "")
    if record and report is not None and (result != 130 or path == "-"):  # Not half a file's.
        show(record.save(report, path), report)
    for line in [] if for_desk else dispatcher.summary():
        warn(line)
    return result


def _refused_answers(path: str) -> Iterator[int]:
    """By number. `live` decided on them, but PubNub would not publish them."""
    for line in read_lines(path, path):
        if REFUSED in line:
            with suppress(FastBoxError, LookupError, TypeError, ValueError, RecursionError):
                if (note := parse_line(line))["channel"] == REFUSED:
                    yield int(note["answer"])


def _without_torn_end(lines: Iterator[str]) -> Iterator[str]:
    """What follows the last line end, `live` may still be writing."""
    last = next(lines)
    for line in lines:
        yield last
        last = line
