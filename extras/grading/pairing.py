"""The one rule for which day a report belongs to: its label, or its figures, or the usual day."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from extras.grading.comparing import grade, play
from extras.grading.finding import LOCKED, File, Found, days_not_given
from extras.grading.labels import Labels, Trail, key_trail, way_down, words
from extras.grading.readings import readings
from extras.grading.recognising import Recogniser
from extras.grading.reports import DISTANCE, Report, is_number, read_report
from extras.text import list_text
from main import Day, FastBoxError

_Days = dict[str, "Day | None"]  # A bad day is None, and still has its label.
_Figure = tuple[str, float]  # An agent, and how far it went.


class Place(NamedTuple):
    days: list[str]  # Of those that were given.
    why: str = ""  # If there are none.
    is_elsewhere: bool = False  # It belongs to a day that was not given, and so fails nothing.


class Pairs(NamedTuple):
    reports: dict[str, list[File]]  # By day.
    unplaced: list[tuple[File, str]]  # Each with the reason.
    elsewhere: list[tuple[File, str]]
    others: list[File]  # Neither days nor reports.


class Pairing:
    """Gives each report to its day.

    The candidate's other days take part, so that their reports are not given to ours.
    """

    def __init__(self, given: _Days, found: Found, roots: list[str], independent: bool) -> None:
        """The reports lie in the first of `roots`, and the days in either."""
        self._theirs = days_not_given(found.files)
        unedited = _unedited(self._theirs, given, roots[0])  # A deeper day may be another's own.
        given = {**given, **found.deeper}
        self._given, self._found, self._independent = given, found, independent
        self._days = {**given, **unedited}
        self._original = _originals(self._days, given)
        self._distinct = [path for path in given if self._original[path] == path]
        self._labels = Labels(self._original, given, self._theirs, roots)
        days = [day for day in {**self._theirs, **given}.values() if day]
        self.recogniser = Recogniser(days, self._labels)

    def pair(self) -> Pairs:
        pairs = Pairs({day: [] for day in self._given}, [], [], [])
        for file in self._found.files:
            if file.path in self._theirs:
                continue
            reports = self.recogniser.reports_in(file)
            if not reports:
                pairs.others.append(file)
            for report in reports:
                place = self._place(report)
                for day in place.days:
                    pairs.reports.setdefault(day, []).append(report)
                if not place.days:
                    listed = pairs.elsewhere if place.is_elsewhere else pairs.unplaced
                    listed.append((report, place.why))
        if self._found.are_theirs:
            fixtures = self._theirs.keys() - pairs.reports.keys()
            pairs.others.extend(file for file in self._found.files if file.path in fixtures)
        # A day with no report of its own has those of the first of its copies that has some.
        lent: dict[str, list[File]] = {}
        for day, own in pairs.reports.items():
            lent[self._original[day]] = lent.get(self._original[day]) or own
        for day, own in list(pairs.reports.items()):
            pairs.reports[day] = own or lent[self._original[day]]
            if day in self._found.deeper and not own:
                del pairs.reports[day]
        return pairs

    def right_for_another(self, report: File, day: str) -> list[str]:
        """The names of the other days for which this report is right."""
        sharing = self._figures.days_sharing_most(self._rows(report))
        others = [each for each in sharing if each != self._original[day]]
        return [self._labels.name_of(each) for each in self._right_for(report, others)]

    def _place(self, report: File) -> Place:
        trail = self._trail(report)
        labelled = self._labels.days_of(trail)
        if self._of_given(labelled):
            return self._choose(report, labelled)
        rows = self._rows(report)
        with_all = list(self._figures.days_with_all(rows))
        # No label hides a report that has all the distances of a given day.
        is_ours = bool(self._of_given(with_all))
        if labelled and (not is_ours or self._right_for(report, labelled)):
            return self._elsewhere(labelled)
        if self._labels.names_an_absent_day(trail) and not is_ours:
            return Place([], "its label names a day that was not given", is_elsewhere=True)
        sharing = self._figures.days_sharing_most(rows)
        if self._of_given(sharing):
            return self._choose(report, sharing)
        if with_all:
            return self._elsewhere(with_all)
        if sharing:
            name = self._labels.name_of(sharing[0])
            return Place([], f"it has some of the distances of {name}, but not all")
        if report.kind == LOCKED:
            return Place([], report.fault.removeprefix(f"{report.path}: "))
        return self._usual_day

    def _trail(self, report: File) -> Trail:
        """The folders on the way to the report, then its file, then any label within that file."""
        return self._labels.trail(report.path) + (key_trail(report.label) if report.label else ())

    @cached_property
    def _usual_day(self) -> Place:
        usual = sorted(filter(_is_data_json, self._distinct), key=len)[:1] or self._distinct
        if len(usual) == 1:
            return Place(usual)
        return Place([], "it has no day's name or number, and none of any day's distances")

    def _choose(self, report: File, days: list[str]) -> Place:
        """Pick among days with an equal claim, preferring one for which the report is right."""
        given = self._of_given(days)
        if len({self._original[day] for day in days}) == 1:
            return Place(given[:1])
        if right := self._right_for(report, days):
            return Place(self._of_given(right)) if self._of_given(right) else self._elsewhere(right)
        usual = [day for day in given if _is_data_json(day)][:1] or given
        if len({self._original[day] for day in usual}) == 1:
            return Place(usual[:1])
        names = list_text([self._labels.name_of(day) for day in given])
        return Place([], f"it could belong to {names}, and is right for none of them")

    def _elsewhere(self, days: list[str]) -> Place:
        if self._found.are_theirs:
            return Place(days[:1])  # A bad day that has a report is no fixture.
        return Place([], f"it belongs to {self._labels.name_of(days[0])}", is_elsewhere=True)

    def _of_given(self, days: Iterable[str]) -> list[str]:
        """Those of the days that were given. The candidate's copy of one counts as that day."""
        found = (day if day in self._given else self._original[day] for day in days)
        given = [day for day in dict.fromkeys(found) if day in self._given]
        return sorted(given, key=lambda day: day in self._found.deeper)

    def _right_for(self, report: File, days: list[str]) -> list[str]:
        found = []
        for path in days:
            with suppress(FastBoxError):
                day = self._days[path]
                if day and grade(play(day, self._independent), report).is_right:
                    found.append(path)
        return found

    def _rows(self, report: File) -> Report:
        with suppress(FastBoxError):
            return read_report(report.document, self.recogniser.agents)[0]
        return {}

    @cached_property
    def _figures(self) -> _Figures:
        distinct = dict.fromkeys(self._original.values())
        return _Figures({path: day for path in distinct if (day := self._days[path])})


def _is_data_json(day: str) -> bool:
    return words(Path(day).stem) == ("data",)


def _content(day: Day) -> Hashable:
    places = day.warehouses, day.agents, day.joins_after
    return (*(frozenset(each.items()) for each in places), *day.packages)


def _originals(days: _Days, given: Collection[str]) -> dict[str, str]:
    """For each day, the one that stands for all its copies: a given one, and data.json first."""
    first_with: dict[Hashable, str] = {}
    originals = {}
    for path in sorted(days, key=lambda p: (p not in given, not _is_data_json(p), p.count(os.sep))):
        day = days[path]
        originals[path] = first_with.setdefault(_content(day) if day else path, path)
    return {path: originals[path] for path in days}


def _unedited(theirs: _Days, given: _Days, root: str) -> _Days:
    """The candidate's days, without any that replaces a given day but differs from it."""
    if not theirs:
        return {}
    contents = {path: _content(day) for path, day in {**given, **theirs}.items() if day}
    kept = {contents[path] for path in theirs if path in contents}
    ours = {contents[path] for path in given if path in contents}
    missing = {
        words(Path(path).stem)
        for path in given
        if contents.get(path) not in kept and not way_down(root, path)
    }
    return {
        path: day
        for path, day in theirs.items()
        if words(Path(path).stem) not in missing or contents.get(path) in ours
    }


class _Figures:
    """Which days have a report's distances, under any reading."""

    def __init__(self, days: dict[str, Day]) -> None:
        self._days = days
        self._with_all: dict[frozenset[_Figure], dict[str, None]] = defaultdict(dict)
        self._readings_with: dict[_Figure, list[tuple[str, str]]] = defaultdict(list)
        for path, day in days.items():
            with suppress(FastBoxError):  # A changed rule may refuse a day that has loaded.
                for reading, scores in readings(day):
                    if scores is None:
                        continue
                    figures = _moved((a, score.total_distance) for a, score in scores.items())
                    self._with_all[figures][path] = None
                    for figure in figures:
                        self._readings_with[figure].append((path, reading))

    def days_sharing_most(self, rows: Report) -> list[str]:
        if days := self.days_with_all(rows):
            return list(days)
        figures = _moved(_lengths(rows))
        shared = Counter(each for f in figures for each in self._readings_with.get(f, ()))
        most = max(shared.values(), default=0)
        return sorted({path for (path, _), count in shared.items() if count == most})

    def days_with_all(self, rows: Report) -> Collection[str]:
        lengths = _lengths(rows)
        has_figures = lengths or rows.get("best_agent", "") is None  # As on a day with no packages.
        return self._with_all.get(_moved(lengths), ()) if has_figures else ()


def _moved(lengths: Iterable[_Figure]) -> frozenset[_Figure]:
    """The rounded distances of the agents who moved. A 0 is on most days, and tells nothing."""
    return frozenset((agent, round(length, 2)) for agent, length in lengths if length)


def _lengths(rows: Report) -> list[_Figure]:
    """Each agent's distance. In a row with no `total_distance`, every number is a candidate."""
    found: list[_Figure] = []
    for name, row in rows.items():
        if isinstance(row, dict):
            values = [row[DISTANCE]] if DISTANCE in row else row.values()
            found += [(name, value) for value in values if is_number(value)]
    return found
