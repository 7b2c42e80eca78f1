"""Feed a JSON Lines log, or a live feed, through the dispatcher."""

from __future__ import annotations

import gc
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from itertools import chain, count, takewhile
from typing import NamedTuple

from extras.dispatch.core.dispatcher import Dispatcher, Rejected
from extras.dispatch.core.protocol import (
    CLOSED,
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
from extras.dispatch.logs.closed_days import files_for
from extras.dispatch.logs.day_record import DayRecord
from extras.dispatch.logs.eventlog import (
    CARRIED_LINE,
    answer_line,
    is_blank,
    parse_line,
    read_lines,
)
from extras.dispatch.logs.ledger import carried_answers
from extras.dispatch.logs.status import NOTES, Notices, status_lines
from extras.terminal import show, warn
from main import FastBoxError

_CLOSED_LINE = f'{{"channel": "{CLOSED}"'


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
        self._is_closed = False

    def take(self, line: str, answers: list[Json]) -> None:
        if line.startswith(CARRIED_LINE):
            first, unsent = carried_answers(parse_line(line))
            self._print_rest(with_unsent=False)  # Those of a file before, joined to this one.
            self._numbers, self._waiting = count(first), deque(unsent.items())
        if not is_blank(line):
            self._is_closed = line.startswith(_CLOSED_LINE)
        self._waiting.extend((next(self._numbers), answer) for answer in answers)
        if SENT in line or REFUSED in line:
            with suppress(LookupError, TypeError, ValueError, OverflowError):
                if (note := parse_line(line))["channel"] in (SENT, REFUSED):
                    self._was_sent[int(note["answer"])] = note["channel"] == SENT
        while self._waiting and self._waiting[0][0] in self._was_sent:
            self._print_next(with_unsent=False)

    def finish(self) -> None:
        """Print the rest, which are still to be sent. A closed file leaves those to the next."""
        self._print_rest(with_unsent=not self._is_closed)

    def _print_rest(self, with_unsent: bool) -> None:
        while self._waiting:
            self._print_next(with_unsent)

    def _print_next(self, with_unsent: bool) -> None:
        number, answer = self._waiting.popleft()
        _print("", [answer] if self._was_sent.pop(number, with_unsent) else [])


def _show_desk(path: str, rules: Rules, status: bool, report: str | None, day: date | None) -> int:
    dispatcher, record, notices, result = Dispatcher(rules), None, Notices(), 0

    def note(line: str, answers: list[Json]) -> None:
        if record and not is_blank(line):
            record.hear(parse_line(line), answers)
        if status and (answers or any(name in line for name in NOTES)):
            notices.hear(parse_line(line), answers)

    def needs_more(_: object = None) -> bool:
        return status or not (record and record.is_complete)

    try:
        log = _open(path)
        logs: Iterable[_Log] = [log]
        is_on_disk = log.is_journal and os.path.isfile(path)
        if is_on_disk and day:
            logs = map(_open, files_for(path, day))
        elif is_on_disk and report is None and (saved := read_checkpoint(path)):
            dispatcher, ledger, start = saved
            logs = [log._replace(lines=read_lines(path, path, start), skipped=ledger.lines)]
            notices = ledger.notices
        record = None if report is None else DayRecord(dispatcher, day)
        for each in logs:
            if is_on_disk:
                each = each._replace(lines=takewhile(needs_more, _without_torn_end(each.lines)))
            result |= _feed(dispatcher, each, note, quiet=log.is_journal)  # `live` has warned.
            if not needs_more():
                break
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
    """Whether these two lines begin a simulated log from before version 5.

    Such a log names no settings. But its first event brings a fix or a status with the very same
    timetoken, which PubNub never gives.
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
    """The lines without what follows the last line end, which `live` may still be writing."""
    last = next(lines)
    for line in lines:
        yield last
        last = line
