"""Read someone's report, in the brief's shape or one of the usual others."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from extras.text import quote
from main import FastBoxError, without_repeats

FIELDS = COUNT, DISTANCE, EFFICIENCY = "packages_delivered", "total_distance", "efficiency"
_ID_KEYS = "agent_id", "agent", "id", "name"

Report = dict[str, Any]


def parse_json(data: bytes) -> Any:
    try:
        return json.loads(data, object_pairs_hook=without_repeats)
    except UnicodeError:
        raise FastBoxError("the text is not UTF-8; save it as UTF-8") from None
    except ValueError as error:
        cause = f"broken JSON: {error}" if data.strip() else "the file is empty"
        raise FastBoxError(cause) from None


def read_report(document: Any, agents: Collection[str]) -> tuple[Report, str]:
    """The report with its rows at the top, and where they lay if that was elsewhere."""
    if not isinstance(document, dict):
        raise FastBoxError(f"not a report: expected an object, found {quote(document)}")
    report, place = _with_rows_at_top(document, agents)
    is_plain = not document or is_report(document) or only_numbers(document)
    if not (is_plain or has_agents_as_keys(report, agents)):
        lacks = 'no "best_agent", and no agent with "packages_delivered" or "total_distance"'
        raise FastBoxError(f"not a report: it has {lacks}; keys found: {quote(list(document))}")
    return report, place


def is_report(document: Any) -> bool:
    """A bare list of rows is plainly meant as one too, though it cannot be graded."""
    if not isinstance(document, dict):
        return _holds_rows(document)
    return "best_agent" in document or any(is_row(v) or _holds_rows(v) for v in document.values())


def has_agents_as_keys(report: Report, agents: Collection[str]) -> bool:
    """All of them; or, since idle ones may be left out, some that each have a row."""
    values = [value for name, value in report.items() if name in agents]
    return len(values) == len(agents) > 0 or any(isinstance(value, dict) for value in values)


def is_listing(document: Report, agents: Collection[str]) -> bool:
    """Each agent's packages or stops, which people save beside the report."""
    values = [value for name, value in document.items() if name in agents]
    return bool(values) and all(type(v) is list and not any(map(is_number, v)) for v in values)


def is_number(value: Any) -> bool:
    return type(value) in (int, float)  # Not isinstance, to which true is 1.


def only_numbers(report: Report) -> bool:
    return bool(report) and all(map(is_number, report.values()))


def is_row(value: Any) -> bool:
    return isinstance(value, dict) and (COUNT in value or DISTANCE in value)


def _row_id(row: dict[str, Any]) -> str | None:
    return next((str(row[key]) for key in _ID_KEYS if type(row.get(key)) in (str, int)), None)


def _with_rows_at_top(report: Report, agents: Collection[str]) -> tuple[Report, str]:
    if any(name in agents and isinstance(row, dict) for name, row in report.items()):
        return report, ""
    # Beside the agents' rows there may be others, such as one for each package.
    own = {key: [row for name, row in _named(report[key]) if name in agents] for key in report}
    key = max(own, key=lambda each: (sum(map(is_row, own[each])), len(own[each])), default="")
    if not own.get(key):
        bare = [name for name in report if name in agents and is_number(report[name])]
        return {**report, **{name: {DISTANCE: report[name]} for name in bare}}, ""
    rest = {name: value for name, value in report.items() if name != key}
    if isinstance(report[key], dict):
        return {**report[key], **rest}, f"under {quote(key)}"
    rows = _named(report[key])
    if len(dict(rows)) < len(rows):
        raise FastBoxError(f"an agent has two rows under {quote(key)}")
    return {**rest, **dict(rows)}, f"in a list under {quote(key)}"


def _holds_rows(value: Any) -> bool:
    return any(is_row(row) for _, row in _named(value))


def _named(value: Any) -> list[tuple[str, Any]]:
    """The objects within a mapping or a list, each with its key or its ID."""
    if isinstance(value, dict):
        return [(name, row) for name, row in value.items() if isinstance(row, dict)]
    rows = [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []
    return [(name, row) for row in rows if (name := _row_id(row))]
