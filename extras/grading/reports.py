"""Read someone's report, in the brief's shape or one of the usual others."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from typing import Any

from extras.grading.labels import words
from extras.text import quote, spaced
from main import FastBoxError, without_repeats

FIELDS = COUNT, DISTANCE, EFFICIENCY = "packages_delivered", "total_distance", "efficiency"
ID_KEYS = "agent_id", "agent", "id", "name"
_BEST_WORDS = {"best", "top", "winner", "winning", "champion", "leader", "most", "star", "mvp"}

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
    is_plain = not document or "best_agent" in report or _only_numbers(document)
    has_rows = any(isinstance(report.get(agent), dict) for agent in agents)
    if not (is_plain or has_rows or has_briefs_rows(document)):
        lacks = 'no "best_agent", and no row for an agent'
        raise FastBoxError(f"not a report: it has {lacks}; keys found: {quote(list(document))}")
    return report, place


def has_briefs_rows(document: Any) -> bool:
    """Whether, at any depth, a row shows two of the brief's names, best_agent being one.

    This needs no day, so it serves to tell the days from the reports in the first place.
    """
    return any(
        names_shown(row) + (best is not None) >= 2 and "best_agent" not in row
        for container, best in containers(document)
        for _, row in _named(container)
    )


def names_shown(row: Any) -> int:
    """How many of the brief's three fields the row has."""
    return sum(field in row for field in FIELDS) if isinstance(row, dict) else 0


def containers(document: Any) -> Iterator[tuple[Any, str | None]]:
    """Each object and list in the document, with the best_agent that lies in it or beside it."""
    waiting: list[tuple[Any, str | None]] = [(document, None)]
    while waiting:
        value, beside = waiting.pop()
        if isinstance(value, dict):
            own = str(value["best_agent"]) if "best_agent" in value else None
            yield value, own or beside
            waiting += [(each, own) for each in value.values()]
        elif isinstance(value, list):
            yield value, beside
            waiting += [(each, None) for each in value]


def says_best(key: str) -> bool:
    """Whether the key is one such as top_performer or bestAgent."""
    return not _BEST_WORDS.isdisjoint(words(spaced(key)))


def is_number(value: Any) -> bool:
    return type(value) in (int, float)  # Not isinstance, to which true is 1.


def _only_numbers(report: Report) -> bool:
    return bool(report) and all(map(is_number, report.values()))


def is_row(value: Any) -> bool:
    return isinstance(value, dict) and (COUNT in value or DISTANCE in value)


def row_id(row: dict[str, Any]) -> str | None:
    return next((str(row[key]) for key in ID_KEYS if type(row.get(key)) in (str, int)), None)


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


def _named(value: Any) -> list[tuple[str, Any]]:
    """The objects within a mapping or a list, each with its key or its ID."""
    if isinstance(value, dict):
        return [(name, row) for name, row in value.items() if isinstance(row, dict)]
    rows = [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []
    return [(name, row) for row in rows if (name := row_id(row))]
