"""Compare someone's report with ours, by value."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from extras.files import decode
from extras.grading.readings import readings
from main import Day, FastBoxError, _parse_json, best_agent, quote, report_rows

_MAX_SHOWN = 10
_ROUNDING = 0.01 + 1e-6  # The difference of two floats is seldom exactly 0.01.

Report = dict[str, Any]


class Difference(NamedTuple):
    text: str
    only_rounding: bool = False


def parse_report(data: bytes) -> Report:
    report = _parse_json(decode(data))
    if not isinstance(report, dict):
        raise FastBoxError(f"not a report: expected an object, found {quote(report)}")
    rows = [row for row in report.values() if isinstance(row, dict)]
    if "best_agent" not in report and not any("packages_delivered" in row for row in rows):
        lacks = 'no "best_agent", and no agent with "packages_delivered"'
        raise FastBoxError(f"not a report: it has {lacks}; keys found: {quote(list(report))}")
    return report


def differences(ours: Report, theirs: Report) -> Iterator[Difference]:
    """Only our keys are looked up, so their extra ones make no difference."""
    for key, value in ours.items():
        found = theirs.get(key)
        if isinstance(value, dict):
            yield from _row_differences(key, value, found)
        elif value != (str(found) if key == "best_agent" and type(found) is int else found):
            yield Difference(_both(key, ours, theirs))


def describe(day: Day, found: list[Difference], theirs: Report) -> Iterator[str]:
    for text, only_rounding in found[:_MAX_SHOWN]:
        yield f"{text} (only 0.01 of rounding)" if only_rounding else text
    if len(found) > _MAX_SHOWN:
        yield f"... and {len(found) - _MAX_SHOWN} more"
    if all(difference.only_rounding for difference in found):
        return
    for name, scores in readings(day):
        if scores is not None:
            left = list(
                differences({**report_rows(scores), "best_agent": best_agent(scores)}, theirs)
            )
            if all(difference.only_rounding for difference in left):
                yield f'It fits the reading "{name}"' + (", but for rounding." if left else ".")


def _row_differences(agent: str, ours: dict[str, float], theirs: Any) -> Iterator[Difference]:
    idle = ours.get("packages_delivered") == 0
    if idle and theirs is None:
        return
    if not isinstance(theirs, dict):
        theirs = {}
    for field, figure in ours.items():
        value: Any = theirs.get(field)
        is_number = type(value) in (int, float)  # Not isinstance, to which true is 1.
        if value == figure and isinstance(value, bool) == isinstance(figure, bool):
            continue
        if idle and field == "efficiency" and value is None:
            continue
        close = (
            is_number
            and type(figure) is float
            and figure - _ROUNDING <= value <= figure + _ROUNDING
        )
        text = f"{agent} {_both(field, ours, theirs)}"
        yield Difference(text, close and field != "packages_delivered")


def _both(field: str, ours: Report, theirs: Report) -> str:
    found = quote(theirs[field]) if field in theirs else "missing"
    return f"{field}: ours {quote(ours[field])}, theirs {found}"
