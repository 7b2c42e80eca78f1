"""The extras' command line: `python -m extras COMMAND`, or `fastbox-extras` once installed."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from typing import Any

if not __package__:  # Run as `python extras`, which puts this folder on the path, not its parent.
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))

from extras.command_line import add_day_arguments, add_output_argument, run_command
from extras.delays import delays
from extras.dispatch.live.flags import add_live_arguments
from extras.dispatch.logs.replay import add_replay_arguments, run_replay
from extras.dispatch.simulation.command import add_dispatch_arguments, run_dispatch
from extras.explain import explain
from extras.files import naming_file, safe_write
from extras.grading.check import add_check_arguments, run_check
from extras.grading.readings import readings_table
from extras.picture.draw import picture
from extras.route_map import route_map
from extras.terminal import show
from extras.text import INDEPENDENT_NOTE
from extras.top_performer import write_top_performer
from extras.trips import read_day, trips_of
from main import Day, Trip, build_report


def main() -> int:
    """Run the command line and return its exit status."""
    parser = _parser()
    parser.set_defaults(run=lambda _: show(parser.format_help().splitlines()))
    return run_command(parser)


class _Command(ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Left alone, argparse would refuse the D2 of `live D1 --log x D2`."""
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
    command = add("readings", _readings, "the figures under each way of reading the brief")
    command.add_argument("input", nargs="?", default="data.json", help="default: data.json")
    add_day_arguments(add("explain", _explain, "show every choice and leg behind the figures"))
    command = add("map", _map, "draw the routes in ASCII, or as a picture")
    add_day_arguments(command)
    command.add_argument("--svg", metavar="FILE", help="write a picture instead")
    command = add("delays", _delays, "arrival times, with a random 0 to 15 minute delay on each")
    add_day_arguments(command)
    summary = "the same seed gives the same delays; default: 0"
    command.add_argument("--seed", type=int, default=0, metavar="N", help=summary)
    command = add("csv", _csv, "write the top performer to a CSV file")
    add_day_arguments(command)
    add_output_argument(command, "top_performer.csv")
    add_dispatch_arguments(add("dispatch", run_dispatch, "simulate a day under GPS dispatch"))
    add_replay_arguments(add("replay", run_replay, "feed an event log to the dispatcher"))
    add_live_arguments(add("live", _live, "dispatch real drivers over PubNub"))
    return parser


def _play(args: Namespace) -> tuple[Day, list[Trip]]:
    day = read_day(args.input)
    with naming_file(args.input):
        trips = trips_of(day, args.independent)
        build_report(day, trips)  # It refuses trips that do not add up.
    return day, trips


def _show_view(args: Namespace, lines: Iterable[str], *outputs: str) -> None:
    if args.independent:
        show([INDEPENDENT_NOTE], *outputs)
    show(lines, *outputs)


def _readings(args: Namespace) -> None:
    day = read_day(args.input)
    with naming_file(args.input):
        lines = list(readings_table(day))
    show(lines)


def _explain(args: Namespace) -> None:
    _show_view(args, explain(*_play(args)))


def _map(args: Namespace) -> None:
    day, trips = _play(args)
    if args.svg is None:
        _show_view(args, route_map(day, trips))
        return
    with safe_write(args.svg, args.input) as file:
        file.write(picture(day, trips, args.independent))
    _show_view(args, [f"Picture: {args.svg}"], args.svg)


def _delays(args: Namespace) -> None:
    _show_view(args, delays(*_play(args), args.seed))


def _csv(args: Namespace) -> None:
    day, trips = _play(args)
    with safe_write(args.output, args.input) as file:
        best = write_top_performer(day, trips, file)
    _show_view(args, [f"Top performer: {best or 'none'}", f"CSV: {args.output}"], args.output)


def _live(args: Namespace) -> int:
    from extras.dispatch.live.command import run_live  # Only this command needs ssl and http.

    return run_live(args)


if __name__ == "__main__":
    sys.exit(main())
