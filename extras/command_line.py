"""What the commands share: their usual arguments, and the way from an error to an exit status."""

from __future__ import annotations

import gc
import os
from argparse import ArgumentParser

from extras.terminal import warn
from extras.text import INDEPENDENT_NOTE
from main import FastBoxError


def add_day_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", default="data.json", help="default: data.json")
    parser.add_argument("--independent", action="store_true", help=INDEPENDENT_NOTE)


def add_output_argument(parser: ArgumentParser, name: str) -> None:
    parser.add_argument("-o", "--output", default=name, metavar="FILE", help=f"default: {name}")


def run_command(parser: ArgumentParser) -> int:
    """Call the parser's `run` and return an exit status. Trouble never ends in a traceback."""
    gc.disable()  # We make no reference cycles, and hunting for them slows a large day.
    try:
        try:
            args = parser.parse_args()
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
