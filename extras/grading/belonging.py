"""The one rule for which day a report belongs to: its label, or its figures, or the usual day."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from extras.grading.figures import Figures
from extras.grading.labels import Labels, words
from extras.grading.shapes import has_agents_as_keys
from extras.grading.sorting import UNREAD, File
from extras.grading.verdicts import grade, play
from main import Day, FastBoxError

BY_LABEL, BY_FIGURES, BY_DEFAULT = range(3)  # The strongest first.


class Claim(NamedTuple):
    days: list[str]  # Empty, if the report is unplaced.
    ground: int
    rivals: tuple[str, ...] = ()  # The days between which nothing decides.


class Belonging:
    def __init__(
        self,
        days: dict[str, Day | None],
        root: str,
        independent: bool = False,
        other_days: Collection[str] = (),
    ) -> None:
        """A bad day is None, and still has its label. The reports lie in `root`."""
        self._days, self._independent = days, independent
        self._labels = Labels(days, root, other_days)
        self._fleets = {frozenset(day.agents) for day in days.values() if day}
        self._original = _originals(days)
        self._distinct = list(dict.fromkeys(self._original.values()))

    def is_report(self, file: File) -> bool:
        """Whether a file with none of a report's fields is one all the same."""
        if file.data is None:
            return False
        is_empty_or_torn = file.document in ({}, []) or file.kind == UNREAD
        if is_empty_or_torn and self._labels.days_of(file.path):
            return True
        return any(has_agents_as_keys(file.document, agents) for agents in self._fleets)

    def claim(self, report: File) -> Claim:
        if labelled := self._labels.days_of(report.path):
            return self._choose(report, labelled, BY_LABEL)
        if sharing := self._figures.days_sharing_most(report.document):
            return self._choose(report, sharing, BY_FIGURES)
        usual = self._distinct[:1]
        has_usual = len(self._distinct) == 1 or any(map(is_data_json, usual))
        return Claim(usual if has_usual else [], BY_DEFAULT)

    def share_among_copies(self, reports: dict[str, list[File]]) -> dict[str, list[File]]:
        """A day with no report of its own has those of the first of its copies that has some."""
        lent: dict[str, list[File]] = defaultdict(list)
        for day, own in reports.items():
            lent[self._original[day]] = lent[self._original[day]] or own
        return {day: own or lent[self._original[day]] for day, own in reports.items()}

    def is_right_for_any(self, report: File) -> bool:
        return bool(self.right_for(report, self._figures.days_sharing_most(report.document)))

    def right_for_another(self, report: File, day: str) -> list[str]:
        if len(self._distinct) < 2:
            return []
        sharing = self._figures.days_sharing_most(report.document)
        return self.right_for(report, [each for each in sharing if each != self._original[day]])

    def _choose(self, report: File, days: list[str], ground: int) -> Claim:
        """Between different days with an equal claim, only being right for one decides."""
        if len({self._original[day] for day in days}) == 1:
            return Claim(days[:1], ground)
        chosen = self.right_for(report, days) or [day for day in days if is_data_json(day)][:1]
        return Claim(chosen, ground, tuple(days))

    def right_for(self, report: File, days: list[str]) -> list[str]:
        found = []
        for path in days:
            with suppress(FastBoxError):
                day = self._days[path]
                if day and grade(play(day, self._independent), report).is_right:
                    found.append(path)
        return found

    @cached_property
    def _figures(self) -> Figures:
        return Figures({path: day for path in self._distinct if (day := self._days[path])})


def is_data_json(day: str) -> bool:
    return words(Path(day).stem) == ("data",)


def _originals(days: dict[str, Day | None]) -> dict[str, str]:
    """For each day, the one that stands for all its copies. The topmost data.json comes first."""
    first_with: dict[Hashable, str] = {}
    originals = {}
    for path in sorted(days, key=lambda p: (not is_data_json(p), is_data_json(p) and len(p))):
        day = days[path]
        content: Hashable = path
        if day and len(days) > 1:
            places = day.warehouses, day.agents, day.joins_after
            content = (*(frozenset(each.items()) for each in places), *day.packages)
        originals[path] = first_with.setdefault(content, path)
    return originals
