"""The released names that main.py forwards. The extras import each from its own module."""

from __future__ import annotations

import main
from extras.command_line import add_day_arguments, add_output_argument, run_command
from extras.files import naming_file
from extras.terminal import format_table, printable, show, text_width, warn
from extras.trips import agents_joining, report_text


def is_large(day: main.Day) -> bool:
    """Nothing in FastBox depends on this: one rule assigns a day of any size."""
    return len(day.packages) * len(day.agents) > 5_000


__all__ = [  # What `from main import *` gives.
    "add_day_arguments",
    "add_output_argument",
    "agents_joining",
    "format_table",
    "is_large",
    "naming_file",
    "printable",
    "report_text",
    "run_command",
    "show",
    "text_width",
    "warn",
]
__all__ += [name for name in vars(main) if not name.startswith("_")]
