"""Command-line flags that the dispatcher's commands share."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress

from extras.dispatch.core.rules import Rules


def number(least: float, most: float, wanted: str) -> Callable[[str], float]:
    def read(text: str) -> float:
        with suppress(ValueError):
            if math.isfinite(value := float(text)) and least <= value <= most:
                return value
        raise ArgumentTypeError(f"expected {wanted}, found {text!r}")

    return read


minutes_in_a_day = number(0, 1440, "minutes from 0 to 1440")


def add_rules_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=number(0.0001, 1e9, "minutes, more than 0"),
        metavar="MINUTES",
        help=f"fail an attempt with no progress for so long; default: {Rules.timeout_minutes}",
    )
    summary = f"choose no driver farther away, or none for no limit; default: {Rules.radius_km}"
    parser.add_argument("--radius", type=_radius, metavar="KM", help=summary)
    add_lead_argument(parser)


def add_lead_argument(parser: ArgumentParser) -> None:
    summary = f"offer a booking so long before it is ready; default: {Rules.lead_minutes}"
    parser.add_argument("--lead-minutes", type=minutes_in_a_day, metavar="M", help=summary)


def read_rules(args: Namespace, usual: Rules) -> Rules:
    """The latest rules, with the usual limits wherever no flag names another."""
    radius = usual.radius_km if args.radius is None else args.radius
    return Rules(
        timeout_minutes=args.timeout or usual.timeout_minutes,
        radius_km=None if radius == math.inf else radius,
        lead_minutes=usual.lead_minutes if args.lead_minutes is None else args.lead_minutes,
    )


def _radius(text: str) -> float:
    read = number(0.001, 1e9, "kilometres, more than 0, or none")
    return math.inf if text.lower() == "none" else read(text)
