"""The one rule for which day a report belongs to: its label, or its figures, or the usual day."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from extras.grading.comparing import deliveries, grade, has_other_agents, play
from extras.grading.finding import (
    UNREAD,
    File,
    Found,
    Words,
    days_not_given,
    is_plainly_report,
    plain_words,
    way_down,
    words,
)
from extras.grading.readings import readings
from extras.grading.reports import (
    DISTANCE,
    Report,
    has_agents_as_keys,
    is_listing,
    is_number,
    read_report,
)
from extras.text import list_text
from main import Day, FastBoxError

_REPORT_WORDS = {"report", "result", "output", "out", "answer", "expected"}
_REPORT_WORDS |= {word + "s" for word in _REPORT_WORDS}
_DAY_WORDS = {"test", "case", "testcase", "day", "input"}

_Days = dict[str, "Day | None"]  # A bad day is None, and still has its label.
_Figure = tuple[str, float]  # An agent, and how far it went.


class Place(NamedTuple):
    days: list[str]  # Of those that were given.
    why: str = ""  # If there are none.
    is_elsewhere: bool = False  # It belongs to a day that was not given, and so fails nothing.


class Pairs(NamedTuple):
    reports: dict[str, list[File]]  # By day.
    unplaced: dict[str, str]  # Each report's path, and why.
    elsewhere: dict[str, str]
    others: list[str]  # Neither days nor reports.


class Pairing:
    """The candidate's other days take part, so that the report of one is not given to ours."""

    def __init__(self, given: _Days, found: Found, roots: list[str], independent: bool) -> None:
        """The reports lie in the first of `roots`, and the days in either."""
        self._theirs = days_not_given(found.files)
        unedited = _unedited(self._theirs, given, roots[0])  # A deeper day may be another's own.
        given = {**given, **found.deeper}
        self._given, self._found, self._independent = given, found, independent
        self._days = {**given, **unedited}
        self._original = _originals(self._days, given)
        self._distinct = [path for path in given if self._original[path] == path]
        self._labels = _Labels(self._original, self._theirs, roots)
        self._agents = {agent for day in self._days.values() if day for agent in day.agents}
        self._given_agents = {agent for day in given.values() if day for agent in day.agents}
        self._fleets: dict[str, set[frozenset[str]]] = defaultdict(set)
        for fleet in {frozenset(day.agents) for day in self._days.values() if day}:
            for agent in fleet:
                self._fleets[agent].add(fleet)

    def pair(self) -> Pairs:
        pairs = Pairs({day: [] for day in self._given}, {}, {}, [])
        for file in self._found.files:
            if file.path in self._theirs:
                continue
            if not self._is_report(file):
                pairs.others.append(file.path)
                continue
            place = self._place(file)
            for day in place.days:
                pairs.reports[day].append(file)
            if not place.days:
                (pairs.elsewhere if place.is_elsewhere else pairs.unplaced)[file.path] = place.why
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

    def _is_report(self, file: File) -> bool:
        """A file with none of a report's fields may be one that went wrong."""
        if file.kind == UNREAD or is_plainly_report(file, ()):
            return True
        keys = file.document if isinstance(file.document, dict) else {}
        if is_listing(keys, self._agents):
            return False
        is_labelled = bool(self._labels.days_of(file.path))
        is_among_reports = self._labels.lies_among_reports(file.path)
        if file.document in ({}, [], None):
            return is_labelled or is_among_reports
        if is_labelled and is_among_reports and self._labels.has_no_other_words(file.path):
            return True
        fleets = (fleet for key in keys for fleet in self._fleets.get(key, ()))
        return any(has_agents_as_keys(keys, fleet) for fleet in fleets)

    def _place(self, report: File) -> Place:
        labelled = self._labels.days_of(report.path)
        if self._of_given(labelled):
            return self._choose(report, labelled)
        rows = self._rows(report)
        has_number = not self._found.has_every_day and self._labels.has_day_number(report.path)
        by_number = Place([], "no day has its number", is_elsewhere=True)
        # No label hides a report that has all the distances of a given day.
        is_ours = bool(self._of_given(self._figures.days_with_all(rows)))
        if labelled and (not is_ours or self._right_for(report, labelled)):
            return self._elsewhere(labelled)
        # Where no day has a number, that of report_2.json may only count the tries.
        if has_number and self._labels.has_numbered_days() and not is_ours:
            return by_number
        sharing = self._figures.days_sharing_most(rows)
        if self._of_given(sharing):
            return self._choose(report, sharing)
        if close := [day for day in sharing if self._figures.is_close(rows, day)]:
            return self._elsewhere(close)
        if has_number:
            return by_number
        if not self._found.has_every_day and has_other_agents(rows, self._given_agents):
            return Place([], "it has other agents", is_elsewhere=True)
        if report.fault and not is_plainly_report(report, ()):
            return Place([], report.fault.removeprefix(f"{report.path}: "))
        return self._usual_day

    @cached_property
    def _usual_day(self) -> Place:
        usual = sorted(filter(_is_data_json, self._distinct), key=len)[:1] or self._distinct
        if len(usual) == 1:
            return Place(usual)
        return Place([], "it has no day's name or number, and none of any day's distances")

    def _choose(self, report: File, days: list[str]) -> Place:
        """Between different days with an equal claim, only being right for one decides."""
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
        return Place([], f"it belongs to {self._labels.name_of(days[0])}", is_elsewhere=True)

    def _of_given(self, days: Iterable[str]) -> list[str]:
        """The candidate's copy of a given day stands for it."""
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
            return read_report(report.document, self._agents)[0]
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
    """Without those that have taken the place of a given day, perhaps edited to suit a report."""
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


class _Labels:
    """The days that a report's name, or else a folder around it, points at."""

    def __init__(self, originals: dict[str, str], theirs: Iterable[str], roots: list[str]) -> None:
        """A root's own name is no label. Those of `theirs` that have no original get no report."""
        self._roots = roots
        self._homes = {day: self._folders(day) for day in [*originals, *theirs]}
        self._by_name: dict[Words, set[str]] = defaultdict(set)
        self._by_marked_name: dict[Words, set[str]] = defaultdict(set)
        self._by_number: dict[Words, set[str]] = defaultdict(set)
        self._by_folder: dict[Words, set[str]] = defaultdict(set)  # Those in it or below it.
        self._by_folder_name: dict[str, set[str]] = defaultdict(set)
        for day in originals:
            name, folders = Path(day).stem, self._homes[day]
            is_plain = words(name) == plain_words(name)
            (self._by_name if is_plain else self._by_marked_name)[words(name)].add(day)
            # A day such as 3/input.json goes by its folder's number.
            self._by_number[_numbers(name) or _numbers("".join(folders[-1:]))].add(day)
            for depth, folder in enumerate(folders, 1):
                self._by_folder_name[folder].add(day)
                # The grader's cases/ may hold one day where the candidate's is for many.
                if depth == len(folders) or way_down(roots[0], day):
                    self._by_folder[folders[:depth]].add(day)
        self._by_number.pop((), None)
        names = [*self._by_name, *(words(home[-1]) for home in self._homes.values() if home)]
        in_names = {word for name in names for word in name if not word.isdecimal()}
        self._usual_words = _REPORT_WORDS | _DAY_WORDS | in_names
        # A folder with several days is a project, and no label, whatever its name.
        counts = Counter(
            home[:depth]
            for home, _ in {(home, Path(day).name) for day, home in self._homes.items()}
            for depth in range(1, len(home) + 1)
        )
        self._projects = {folder for folder, count in counts.items() if count > 1}

    def name_of(self, day: str) -> str:
        return os.path.join(*self._homes[day], os.path.basename(day))

    def days_of(self, report: str) -> list[str]:
        """Of several days with one name or number, those that share a folder with it."""
        folders = self._folders(report)
        days = self._pointed_at(Path(report).stem) or self._days_of_folder(folders, report)
        for neighbours in sorted((self._by_folder_name[folder] for folder in folders), key=len):
            days = days & neighbours or days
        return sorted(days)

    def has_numbered_days(self) -> bool:
        return bool(self._by_number)

    def has_day_number(self, report: str) -> bool:
        """As report_7.json and 7/report.json have, and run7/report.json has not."""
        for name in map(plain_words, [*self._folders(report), Path(report).stem]):
            for before, word in zip(("day", *name), name):
                if word.isdecimal() and before in self._usual_words:
                    return True
        return False

    def has_no_other_words(self, path: str) -> bool:
        """As result_7.json has none, and result_7_delays.json has."""
        name = plain_words(Path(path).stem)
        return all(word.isdecimal() or word in self._usual_words for word in name)

    def lies_among_reports(self, path: str) -> bool:
        names = [*self._folders(path), Path(path).stem]
        return any(word in _REPORT_WORDS for name in names for word in words(name))

    def _days_of_folder(self, folders: Words, report: str) -> set[str]:
        """The label of the nearest enclosing folder that has one."""
        for depth in range(len(folders), 0, -1):
            if folders[:depth] in self._projects:
                break
            if held := self._by_folder.get(folders[:depth]):
                return held
            name, inner = folders[depth - 1], folders[depth:]
            # A folder such as output_data is not named after data.json.
            is_label = plain_words(name) in self._by_name or any(map(str.isdecimal, name))
            # run1/out/report_5.json is for a day 5, even if we were given only day 1.
            by_number = not (inner and any(map(_numbers, [*inner, Path(report).stem])))
            if is_label and (days := self._pointed_at(name, by_number)):
                return days
        return set()

    def _pointed_at(self, name: str, by_number: bool = True) -> set[str]:
        """A label that accounts for all the name's numbers comes before one that leaves some."""
        return (
            _longest_within(words(name), self._by_marked_name)
            or _longest_within(plain_words(name), self._by_name)
            or (self._by_number.get(_numbers(name)) if by_number else None)
            or _whole_within(words(name), self._by_marked_name)
            or _whole_within(plain_words(name), self._by_name)
        )

    def _folders(self, path: str) -> Words:
        within = (way_down(root, path) for root in self._roots)
        return next((parts[:-1] for parts in within if parts), ())


def _longest_within(name: Words, days: dict[Words, set[str]]) -> set[str]:
    """The days with the longest name that lies within this one, and leaves no number over."""
    parts = [
        part
        for before, part, after in _names_within(name, days)
        if not any(map(str.isdecimal, before + after))
    ]
    return days[max(parts, key=lambda part: len(" ".join(part)))] if parts else set()


def _whole_within(name: Words, days: dict[Words, set[str]]) -> set[str]:
    """The days whose names lie within this one beside another number, as case_2 in case_2_run1."""
    parts = []
    for before, part, after in _names_within(name, days):
        runs_on = after and after[0].isdecimal() and not part[-1].isdecimal()  # case in case_2
        is_a_count = before and len(part) == 1 and part[0].isdecimal()  # 2 in 5_run2
        if not (runs_on or is_a_count or part in parts):
            parts.append(part)
    most = max(map(len, parts), default=0)
    return {day for part in parts if len(part) == most for day in days[part]}


def _names_within(name: Words, days: Collection[Words]) -> Iterator[tuple[Words, ...]]:
    """Each day's name that lies within this one, between the words before it and after it."""
    for start in range(len(name)):
        for end in range(start + 1, len(name) + 1):
            if name[start:end] in days:
                yield name[:start], name[start:end], name[end:]


def _numbers(name: str) -> Words:
    return tuple(filter(str.isdecimal, plain_words(name)))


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

    def is_close(self, rows: Report, day: str) -> bool:
        """For a day with some of its distances: it has them all, or as many packages."""
        count = deliveries(self._days[day], rows)
        return day in self.days_with_all(rows) or count == len(self._days[day].packages)

    def days_with_all(self, rows: Report) -> Collection[str]:
        lengths = _lengths(rows)
        has_figures = lengths or rows.get("best_agent", "") is None  # As on a day with no packages.
        return self._with_all.get(_moved(lengths), ()) if has_figures else ()


def _moved(lengths: Iterable[_Figure]) -> frozenset[_Figure]:
    """An idle agent's 0 is on most days, and so tells nothing."""
    return frozenset((agent, round(length, 2)) for agent, length in lengths if length)


def _lengths(rows: Report) -> list[_Figure]:
    """Where a row has no `total_distance`, any of its numbers may be that."""
    found: list[_Figure] = []
    for name, row in rows.items():
        if isinstance(row, dict):
            values = [row[DISTANCE]] if DISTANCE in row else row.values()
            found += [(name, value) for value in values if is_number(value)]
    return found
