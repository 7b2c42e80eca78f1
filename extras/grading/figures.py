"""Which days share a report's distances."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from extras.grading.readings import readings
from extras.grading.shapes import in_our_shape, is_number
from main import Day, FastBoxError

_Figure = tuple[str, float]  # An agent, and how far it went.
_NOBODY_MOVED = "", 0


class Figures:
    def __init__(self, days: dict[str, Day]) -> None:
        self._agents = {agent for day in days.values() for agent in day.agents}
        self._readings_with: dict[_Figure, list[tuple[str, str]]] = defaultdict(list)
        for path, day in days.items():
            with suppress(FastBoxError):  # A changed rule may refuse a day that has loaded.
                for reading, scores in readings(day):
                    lengths = [(a, score.total_distance) for a, score in (scores or {}).items()]
                    for figure in _figures(lengths) if scores is not None else ():
                        self._readings_with[figure].append((path, reading))

    def days_sharing_most(self, document: Any) -> list[str]:
        figures = _figures(_lengths(document, self._agents))
        shared = Counter(each for f in figures for each in self._readings_with.get(f, ()))
        most = max(shared.values(), default=0)
        return sorted({path for (path, _), count in shared.items() if count == most})


def _figures(lengths: Iterable[_Figure]) -> set[_Figure]:
    """An idle agent's 0 is on most days, so it counts only where there is nothing else."""
    return {(agent, round(length, 2)) for agent, length in lengths if length} or {_NOBODY_MOVED}


def _lengths(document: Any, agents: Collection[str]) -> list[_Figure]:
    """Where a row has no `total_distance`, any of its numbers may be that."""
    found: list[_Figure] = []
    with suppress(FastBoxError):
        report = in_our_shape(document, agents)[0] if isinstance(document, dict) else {}
        for name, row in report.items():
            if isinstance(row, dict):
                values = [row["total_distance"]] if "total_distance" in row else row.values()
                found += [(name, value) for value in values if is_number(value)]
    return found
