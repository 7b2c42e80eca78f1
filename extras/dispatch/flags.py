"""Command-line flags that the dispatcher's commands share."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from extras.dispatch.core.rules import Rules


def number(least: float, most: float, wanted: str) -> Callable[[str], float]:
    def read(text: str) -> float:
        with suppress(ValueError):
            if math.isfinite(value := float(text)) and least <= value <= most:
                return value
        raise ArgumentTypeError(f"expected {wanted}, found {text!r}")

    return read


def add_timeout_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=number(0.0001, 1e9, "minutes, more than 0"),
        metavar="MINUTES",
        help=f"fail an attempt with no progress for so long; default: {Rules().timeout_minutes}",
    )


def add_radius_argument(parser: ArgumentParser) -> None:
    km, summary = number(0.001, 1e9, "kilometres, more than 0"), "choose no driver farther away"
    parser.add_argument("--radius", type=km, metavar="KM", help=f"{summary}; default: no limit")


def read_rules(args: Namespace) -> Rules:
    rules = Rules(radius_km=args.radius)
    return rules if args.timeout is None else replace(rules, timeout_minutes=args.timeout)
