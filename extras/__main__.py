"""The extras' command line: `python -m extras COMMAND`, or `fastbox-extras` once installed."""

from __future__ import annotations

import errno
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

if not __package__:  # Run as `python extras`, which puts this folder on the path, not its parent.
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))

import gc

from extras.dispatch.live.command import add_live_arguments, run_live
from extras.dispatch.logs.replay import add_replay_arguments, run_replay
from extras.dispatch.simulation.command import add_dispatch_arguments, run_dispatch
from extras.grading.check import add_check_arguments, run_check
from extras.grading.readings import add_readings_arguments, run_readings
from extras.terminal import warn
from extras.views.commands import (
    add_csv_arguments,
    add_day_arguments,
    add_delays_arguments,
    add_map_arguments,
    run_csv,
    run_delays,
    run_explain,
    run_map,
)
from main import FastBoxError


def main() -> int:
    """Run the command line and return its exit status. Trouble never ends in a traceback."""
    parser = _parser()
    parser.set_defaults(run=lambda _: parser.print_help())
    gc.disable()  # Our few reference cycles last the whole run, and hunting for them is slow.
    try:
        try:
            args = parser.parse_args()
            return args.run(args) or 0
        finally:
            print(end="", flush=True)  # The help is not flushed, and may meet a closed pipe.
    except FastBoxError as error:
        warn(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:  # Files report their own errors, so this one is stdout's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python's last flush would fail again.
        if error.errno in (errno.EPIPE, errno.EINVAL):  # A closed pipe, and the same on Windows.
            return 141  # What a shell reports for any tool that `| head` cuts off.
        warn(f"standard output: {error.strerror}")
        return 1


class _Command(ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Parse, and gather drivers named after a flag, as D2 is in `live D1 --log x D2`."""
        found, left = super().parse_known_args(args, namespace)
        if isinstance(getattr(found, "drivers", None), list):
            found.drivers += [word for word in left if not word.startswith("-")]
            left = [word for word in left if word.startswith("-")]
        return found, left


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="python -m extras" if sys.argv[0].endswith("__main__.py") else None,
        description="FastBox's optional commands. Each has its own --help.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", parser_class=_Command)

    def add(name: str, run: Callable[[Namespace], int | None], summary: str) -> ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=run)
        return command

    add_check_arguments(add("check", run_check, "run a folder of days, and compare their reports"))
    summary = "the figures under each way of reading the brief"
    add_readings_arguments(add("readings", run_readings, summary))
    add_day_arguments(add("explain", run_explain, "show every choice and leg behind the figures"))
    add_map_arguments(add("map", run_map, "draw the routes in ASCII, or as a picture"))
    summary = "arrival times, with a random 0 to 15 minute delay on each"
    add_delays_arguments(add("delays", run_delays, summary))
    add_csv_arguments(add("csv", run_csv, "write the top performer to a CSV file"))
    add_dispatch_arguments(add("dispatch", run_dispatch, "simulate a day under GPS dispatch"))
    add_replay_arguments(add("replay", run_replay, "feed an event log to the dispatcher"))
    add_live_arguments(add("live", run_live, "dispatch real drivers over PubNub"))
    return parser


if __name__ == "__main__":
    sys.exit(main())
