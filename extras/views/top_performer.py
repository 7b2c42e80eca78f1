"""Write the best agent's report row as a CSV file that Excel opens correctly."""

from __future__ import annotations

import csv
from typing import Any, TextIO

from extras.days import report_of
from main import Day, Score, Trip


def write_top_performer(day: Day, trips: list[Trip], file: TextIO) -> str | None:
    """Write the header and, if there is a best agent, its row. Returns that agent."""
    report = report_of(day, trips)
    best: str | None = report["best_agent"]
    file.write("\ufeff")  # Without a BOM, Excel reads UTF-8 as the local code page.
    _write_row(["agent_id", *(report[best] if best else Score._fields)], file)
    if best:
        _write_row([best, *report[best].values()], file)
    return best


def _write_row(values: list[Any], file: TextIO) -> None:
    cells = [value if type(value) in (int, float) else _as_text(value) for value in values]
    # Where the decimal mark is a comma, Excel splits cells at any unquoted semicolon.
    splits = any(";" in str(cell) for cell in cells)
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC if splits else csv.QUOTE_MINIMAL).writerow(cells)


def _as_text(value: Any) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    cell = ", ".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
