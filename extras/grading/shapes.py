"""Read someone's report, in the brief's shape or one of the usual others."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from extras.files import decode, parse_json
from extras.text import quote
from main import FastBoxError

FIELDS = "packages_delivered", "total_distance", "efficiency"
MAX_REPORT_MIB = 64
_ID_KEYS = "agent_id", "agent", "id", "name"

Report = dict[str, Any]


def parse_report(data: bytes) -> Report:
    report = parse_json(decode(data))
    if not isinstance(report, dict):
        raise FastBoxError(f"not a report: expected an object, found {quote(report)}")
    if not (is_report(report) or only_numbers(report)):
        lacks = 'no "best_agent", and no agent with "packages_delivered" or "total_distance"'
        raise FastBoxError(f"not a report: it has {lacks}; keys found: {quote(list(report))}")
    return report


def is_report(document: Any) -> bool:
    """A bare list of rows is plainly meant as one too, though it cannot be graded."""
    if not isinstance(document, dict):
        return bool(_rows_in(document))
    return "best_agent" in document or any(is_row(v) or _rows_in(v) for v in document.values())


def has_agents_as_keys(document: Any, agents: Collection[str]) -> bool:
    """All of them; or, since idle ones may be left out, some that each have a row."""
    if not (isinstance(document, dict) and agents):
        return False
    has_row = any(isinstance(document.get(agent), dict) for agent in agents)
    return has_row or all(agent in document for agent in agents)


def is_number(value: Any) -> bool:
    return type(value) in (int, float)  # Not isinstance, to which true is 1.


def only_numbers(report: Report) -> bool:
    return bool(report) and all(map(is_number, report.values()))


def is_row(value: Any) -> bool:
    return isinstance(value, dict) and ("packages_delivered" in value or "total_distance" in value)


def _row_id(row: dict[str, Any]) -> str | None:
    return next((str(row[key]) for key in _ID_KEYS if type(row.get(key)) in (str, int)), None)


def in_our_shape(report: Report, agents: Collection[str]) -> tuple[Report, str]:
    """The report with its rows at the top, and where they lay if that was elsewhere."""
    if any(isinstance(report.get(agent), dict) for agent in agents):
        return report, ""
    # Beside the agents' rows there may be others, such as one for each package.
    known = {key: sum(name in agents for name, _ in _rows_in(report[key])) for key in report}
    key = max(known, key=known.__getitem__, default="")
    if not known.get(key):
        bare = [name for name in agents if is_number(report.get(name))]
        return {**report, **{name: {"total_distance": report[name]} for name in bare}}, ""
    rows, rest = _rows_in(report[key]), {k: v for k, v in report.items() if k != key}
    if len(dict(rows)) < len(rows):
        raise FastBoxError(f"an agent has two rows under {quote(key)}")
    if isinstance(report[key], list):
        return {**rest, **dict(rows)}, f"in a list under {quote(key)}"
    return {**report[key], **rest}, f"under {quote(key)}"


def _rows_in(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, dict):
        return [(name, row) for name, row in value.items() if is_row(row)]
    rows = filter(is_row, value) if isinstance(value, list) else ()
    return [(name, row) for row in rows if (name := _row_id(row))]
