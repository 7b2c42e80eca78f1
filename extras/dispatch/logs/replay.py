"""Feed a JSON Lines log, or a live feed, through the dispatcher."""

from __future__ import annotations

import gc
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime
from itertools import chain, count
from typing import NamedTuple

from extras.dispatch.core.dispatcher import Dispatcher, Rejected
from extras.dispatch.core.protocol import (
    NEW_ORDERS,
    REFUSED,
    SENT,
    SETTINGS,
    TICKS_PER_MS,
    Json,
    event_line,
    settings_note,
    status_channel,
)
from extras.dispatch.core.rules import Rules
from extras.dispatch.flags import add_rules_arguments, read_rules
from extras.dispatch.logs.checkpoint import read_checkpoint
from extras.dispatch.logs.day_record import DayRecord
from extras.dispatch.logs.eventlog import answer_line, is_blank, parse_line, read_lines
from extras.dispatch.logs.status import NOTES, Notices, status_lines
from extras.terminal import show, warn
from main import FastBoxError


class _Log(NamedTuple):
    name: str
    lines: Iterator[str]
    first: str
    skipped: int = 0  # Lines that a checkpoint stands for.

    @property
    def is_journal(self) -> bool:
        return SETTINGS in self.first


def add_replay_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("log", metavar="FILE", help="JSON Lines, or - for stdin")
    add_rules_arguments(parser)
    add = parser.add_argument_group("in place of the events").add_argument
    add("--status", action="store_true", help="show the drivers and open orders at the log's end")
    add("--report", metavar="OUT", help="write the day's report, and show its summary")
    summary = "with --report: only the orders offered on this date, in this machine's time zone"
    add("--day", type=_date, metavar="DATE", help=summary)


def _date(text: str) -> date:
    with suppress(ValueError):
        if 1971 <= (day := datetime.strptime(text, "%Y-%m-%d").date()).year < 2200:
            return day
    raise ArgumentTypeError(f"expected a date such as 2026-03-31, found {text!r}")


def run_replay(args: Namespace) -> int:
    rules = read_rules(args, Rules())
    if args.day and args.report is None:
        raise FastBoxError("--day goes with --report")
    gc.enable()  # A feed can run for days.
    if args.status or args.report is not None:
        return _show_desk(args.log, rules, args.status, args.report, args.day)
    return _replay(args.log, rules)


def _replay(path: str, rules: Rules) -> int:
    """Write the dispatcher's answers to stdout. Returns 1 if any line was bad."""
    dispatcher, published = Dispatcher(rules), _Published()
    try:
        log = _open(path)
        result = _feed(dispatcher, log, published.take if log.is_journal else _print)
    except KeyboardInterrupt:  # The usual end of a live feed, which deserves its summary too.
        result = 130
    published.finish()
    for line in dispatcher.summary():
        warn(line)
    return result


def _print(_: str, answers: list[Json]) -> None:
    if answers:
        print("".join(map(event_line, answers)), end="", flush=True)


class _Published:
    """Prints a journal's answers in order, each once a note says that PubNub did not refuse it."""

    def __init__(self) -> None:
        self._numbers = count()
        self._waiting: deque[tuple[int, Json]] = deque()
        self._was_sent: dict[int, bool] = {}

    def take(self, line: str, answers: list[Json]) -> None:
        self._waiting.extend((next(self._numbers), answer) for answer in answers)
        if SENT in line or REFUSED in line:
            with suppress(LookupError, TypeError, ValueError, OverflowError):
                if (note := parse_line(line))["channel"] in (SENT, REFUSED):
                    self._was_sent[int(note["answer"])] = note["channel"] == SENT
        while self._waiting and self._waiting[0][0] in self._was_sent:
            self._print_next()

    def finish(self) -> None:
        """The rest are still to be sent."""
        while self._waiting:
            self._print_next()

    def _print_next(self) -> None:
        number, answer = self._waiting.popleft()
        _print("", [answer] if self._was_sent.pop(number, True) else [])


def _show_desk(path: str, rules: Rules, status: bool, report: str | None, day: date | None) -> int:
    dispatcher, record, notices = Dispatcher(rules), None, Notices()

    def note(line: str, answers: list[Json]) -> None:
        if record and not is_blank(line):
            record.hear(parse_line(line), answers)
        if status and (answers or any(name in line for name in NOTES)):
            notices.hear(parse_line(line), answers)

    try:
        log = _open(path)
        if log.is_journal and os.path.isfile(path):
            if report is None and (saved := read_checkpoint(path)):  # A report needs every line.
                dispatcher, ledger, start = saved
                log = log._replace(lines=read_lines(path, path, start), skipped=ledger.lines)
                notices = ledger.notices
            log = log._replace(lines=_without_torn_end(log.lines))
        record = None if report is None else DayRecord(dispatcher, day)
        result = _feed(dispatcher, log, note, quiet=log.is_journal)  # `live` warned at the time.
    except KeyboardInterrupt:
        result = 130
    if status:
        show(status_lines(dispatcher, notices), report or "")
    if record and report is not None and (result != 130 or path == "-"):  # Not half a file's.
        show(record.save(report, path), report)
    return result


def _open(path: str) -> _Log:
    name = "stdin" if path == "-" else path
    lines = read_lines(path, name)
    first = next(lines)
    return _Log(name, chain([first], lines), first)


def _feed(
    dispatcher: Dispatcher, log: _Log, take: Callable[[str, list[Json]], None], quiet: bool = False
) -> int:
    """Give `take` each line that was answered, with its answers. Returns 1 if any was bad."""
    result = 0
    for number, line in enumerate(log.lines, start=log.skipped + 1):
        if number == 2 and _is_unnamed_simulation(log.first, line):
            dispatcher.handle(settings_note(Rules(version=0, radius_km=None, is_simulated=True)))
        try:
            take(line, answer_line(dispatcher, line))
        except FastBoxError as error:
            if not (log.is_journal and isinstance(error, Rejected)):  # It is right to hold one.
                warn(f"{log.name}: line {number}: {error}")
                result = 1
            if isinstance(error, Rejected):
                take(line, list(error.answers))
        for warning in dispatcher.take_warnings():
            if not quiet:
                warn(f"{log.name}: line {number}: warning: {warning}")
    return result


def _is_unnamed_simulation(first: str, second: str) -> bool:
    """Before version 5 a simulated log named no settings, but only it can begin like this.

    Its first event, a join or an order, brings a fix or a status with the very same timetoken,
    which PubNub never gives. That first event is answered alike by any rules.
    """
    with suppress(FastBoxError, LookupError, TypeError, ValueError, AttributeError, RecursionError):
        cause, effect = parse_line(first), parse_line(second)
        if cause["timetoken"] != effect["timetoken"]:
            return False
        if cause["channel"] == NEW_ORDERS:
            return bool(effect["channel"] == status_channel(cause["message"]["orderId"]))
        is_exact = effect["message"]["timestamp"] * TICKS_PER_MS == int(effect["timetoken"])
        return bool(is_exact and effect["subscription"].startswith("fleet-"))
    return False


def _without_torn_end(lines: Iterator[str]) -> Iterator[str]:
    """What follows the last line end, `live` may still be writing."""
    last = next(lines)
    for line in lines:
        yield last
        last = line
