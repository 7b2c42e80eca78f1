"""Feed a JSON Lines log, or a live feed, through the dispatcher."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from extras.dispatch.dispatcher import Dispatcher
from extras.dispatch.eventlog import is_blank, parse_line, read_lines
from extras.dispatch.flags import add_timeout_argument, read_guards
from extras.dispatch.guards import Guards
from extras.dispatch.process import collecting_garbage
from extras.dispatch.protocol import Json, event_line
from main import FastBoxError, warn


def add_replay_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("log", metavar="FILE", help="JSON Lines, or - for stdin")
    summary = "deadlines, a grace on leaving, and doubt about old or impossible fixes"
    parser.add_argument("--guards", action="store_true", help=summary)
    add_timeout_argument(parser)


def run_replay(args: Namespace) -> int:
    if args.timeout is not None and not args.guards:
        raise FastBoxError("--timeout is one of the guards, so it needs --guards")
    return replay(args.log, read_guards(args) if args.guards else None)


def replay(path: str, guards: Guards | None = None) -> int:
    """Write the dispatcher's answers to stdout. Returns 1 if any line was bad."""
    dispatcher, status = Dispatcher(guards), 0
    name = "stdin" if path == "-" else path
    try:
        with collecting_garbage():
            for number, line in enumerate(read_lines(path, name), start=1):
                try:
                    answers = answer_line(dispatcher, line)
                except FastBoxError as error:
                    warn(f"{name}: line {number}: {error}")
                    status = 1
                    continue
                if answers:
                    print("".join(map(event_line, answers)), end="", flush=True)
                for warning in dispatcher.take_warnings():
                    warn(f"{name}: line {number}: warning: {warning}")
    except KeyboardInterrupt:  # The usual end of a live feed, which deserves its summary too.
        status = 130
    for line in dispatcher.summary():
        warn(line)
    return status


def answer_line(dispatcher: Dispatcher, line: str) -> list[Json]:
    try:
        return [] if is_blank(line) else dispatcher.handle(parse_line(line))
    except RecursionError:
        raise FastBoxError("the JSON is nested too deeply") from None
