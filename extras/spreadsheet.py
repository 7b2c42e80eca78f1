"""Write a CSV file that a spreadsheet opens correctly, with users' text kept as text."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from typing import Any, TextIO


def write_table(rows: Iterable[list[Any]], file: TextIO) -> None:
    file.write("\ufeff")  # Without a BOM, Excel reads UTF-8 as the local code page.
    for row in rows:
        _write_row(row, file)


def _write_row(values: list[Any], file: TextIO) -> None:
    cells = [value if type(value) in (int, float) else _as_text(value) for value in values]
    # Where the decimal mark is a comma, Excel splits cells at any unquoted semicolon.
    splits = any(";" in str(cell) for cell in cells)
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC if splits else csv.QUOTE_MINIMAL).writerow(cells)


def _as_text(value: Any) -> str:
    """The value as a cell. One that starts like a formula gets an apostrophe, or it would run."""
    cell = ", ".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
