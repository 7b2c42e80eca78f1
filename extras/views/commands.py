"""The commands `explain`, `map`, `delays` and `csv`: their flags, and their output."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import suppress
from xml.etree import ElementTree

from extras.days import read_day, trips_of
from extras.files import add_output_argument, naming_file, safe_write
from extras.terminal import STREAMS, show
from extras.text import INDEPENDENT_NOTE
from extras.views.ascii_map import route_map
from extras.views.delays import delays
from extras.views.explain import explain
from extras.views.svg_map import picture
from extras.views.top_performer import write_top_performer
from main import Day, FastBoxError, Trip, build_report


def add_day_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", default="data.json", help="default: data.json")
    parser.add_argument("--independent", action="store_true", help=INDEPENDENT_NOTE)


def run_explain(args: Namespace) -> None:
    _show(args, explain(*_play(args)))


def add_map_arguments(parser: ArgumentParser) -> None:
    add_day_arguments(parser)
    parser.add_argument("--svg", metavar="FILE", help="write a picture instead")


def run_map(args: Namespace) -> None:
    day, trips = _play(args)
    if args.svg is None:
        _show(args, route_map(day, trips))
        return
    with safe_write(args.svg, args.input) as file:
        if _is_other_than_a_picture(args.svg):  # As in `map --svg day.json`, an easy slip.
            advice = f"to draw a day, write: map {args.svg} --svg routes.svg"
            raise FastBoxError(
                f"{args.svg}: this is no SVG picture, so it is not replaced; {advice}"
            )
        file.write(picture(day, trips, args.independent))
    _show(args, [f"Picture: {args.svg}"], args.svg)


def _is_other_than_a_picture(path: str) -> bool:
    if path in STREAMS or not os.path.isfile(path) or not os.path.getsize(path):
        return False
    with suppress(ElementTree.ParseError, LookupError, ValueError), open(path, "rb") as file:
        _, root = next(ElementTree.iterparse(file, events=["start"]))
        return bool(root.tag.rpartition("}")[2] != "svg")
    return True


def add_delays_arguments(parser: ArgumentParser) -> None:
    add_day_arguments(parser)
    summary = "the same seed gives the same delays; default: 0"
    parser.add_argument("--seed", type=int, default=0, metavar="N", help=summary)


def run_delays(args: Namespace) -> None:
    _show(args, delays(*_play(args), args.seed))


def add_csv_arguments(parser: ArgumentParser) -> None:
    add_day_arguments(parser)
    add_output_argument(parser, "top_performer.csv")


def run_csv(args: Namespace) -> None:
    day, trips = _play(args)
    with safe_write(args.output, args.input) as file:
        best = write_top_performer(day, trips, file)
    _show(args, [f"Top performer: {best or 'none'}", f"CSV: {args.output}"], args.output)


def _play(args: Namespace) -> tuple[Day, list[Trip]]:
    day = read_day(args.input)
    with naming_file(args.input):
        trips = trips_of(day, args.independent)
        build_report(day, trips)  # It refuses trips that do not add up.
    return day, trips


def _show(args: Namespace, lines: Iterable[str], *outputs: str) -> None:
    if args.independent:
        show([INDEPENDENT_NOTE], *outputs)
    show(lines, *outputs)
