"""Write a day's report: as JSON, or its orders as a table if the file's name ends in .csv."""

from __future__ import annotations

import json
from typing import Any, TextIO

from extras.days import report_text
from extras.dispatch.core.protocol import Json
from extras.dispatch.reporting.report import PARTS
from extras.spreadsheet import write_table

_FIELDS = "status attempts driver minutes placed_at ended_at due_at late minutes_late".split()  # noqa: SIM905


def write_report(report: Json, path: str, file: TextIO) -> None:
    if path.lower().endswith(".csv"):
        rows = (_row(name, order) for name, order in report["orders"].items())
        write_table([["order_id", *_FIELDS, "failures", *PARTS], *rows], file)
    else:
        file.write(report_text(report))


def _row(name: str, order: Json) -> list[Any]:
    failures = [f"{f['at']} {f['driver']} {f['reason'] or ''}".strip() for f in order["failures"]]
    split = order["split"] or dict.fromkeys(PARTS)
    values = [name, *(order[field] for field in _FIELDS), failures, *split.values()]
    return ["" if v is None else json.dumps(v) if type(v) is bool else v for v in values]
