"""Printing: lines, warnings and tables, with users' text escaped."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from unicodedata import category, east_asian_width

# The shell may have pointed these at a file, which is then not ours to replace.
STREAMS = {"-": 1, "/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}


def show(lines: Iterable[str], *outputs: str) -> None:
    """Print the lines. They go to stderr if one of the command's `outputs` is stdout."""
    terminal = sys.stderr if any(STREAMS.get(path) == 1 for path in outputs) else sys.stdout
    if terminal:  # A closed stream is None, which print would take to mean stdout.
        for line in lines:
            print(printable(line), file=terminal)
        terminal.flush()


def warn(message: str) -> None:
    with suppress(OSError):
        show([message], "-")  # As if stdout were taken, so on stderr.


def printable(text: str) -> str:
    """Escape control characters, and whatever else this terminal cannot show."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char).strip("'") for char in text)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def text_width(text: str) -> int:
    """The columns that the text fills: two for a Chinese character, none for an accent."""
    visible = (char for char in text if category(char) not in ("Mn", "Me"))
    widths = (2 if east_asian_width(char) in ("W", "F") else 1 for char in visible)
    return len(text) if text.isascii() else sum(widths)


def format_table(rows: Iterable[Sequence[str]], align: str) -> Iterator[str]:
    """Line up the rows. `align` has a < or a > for each column."""
    table = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(text_width, column)) for column in zip(*table)]
    for row in table:
        cells = []
        for cell, width, side in zip(row, widths, align):
            padding = " " * (width - text_width(cell))
            cells.append(cell + padding if side == "<" else padding + cell)
        yield "  ".join(cells).rstrip()
