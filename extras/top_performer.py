"""Write the best agent's report row as a CSV file that Excel opens correctly."""

from __future__ import annotations

import csv
from typing import TextIO

from main import Day, Trip, best_agent, report_rows, score_agents


def write_top_performer(day: Day, trips: list[Trip], file: TextIO) -> str | None:
    """Write the header and, if there is a best agent, its row. Returns that agent."""
    scores = score_agents(day.agents, trips)
    best = best_agent(scores)
    file.write("\ufeff")  # Without a BOM, Excel reads UTF-8 as the local code page.
    file.write("agent_id,packages_delivered,total_distance,efficiency\r\n")
    if best:
        # Where the decimal mark is a comma, Excel splits cells at any unquoted semicolon.
        writer = csv.writer(
            file, quoting=csv.QUOTE_NONNUMERIC if ";" in best else csv.QUOTE_MINIMAL
        )
        writer.writerow([_as_text(best), *report_rows(scores)[best].values()])
    return best


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
