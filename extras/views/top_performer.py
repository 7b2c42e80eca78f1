"""Write the best agent's report row as a CSV file that Excel opens correctly."""

from __future__ import annotations

from typing import TextIO

from extras.days import report_of
from extras.spreadsheet import write_table
from main import Day, Score, Trip


def write_top_performer(day: Day, trips: list[Trip], file: TextIO) -> str | None:
    """Write the header and, if there is a best agent, its row. Returns that agent."""
    report = report_of(day, trips)
    best: str | None = report["best_agent"]
    header = ["agent_id", *(report[best] if best else Score._fields)]
    write_table([header, [best, *report[best].values()]] if best else [header], file)
    return best
