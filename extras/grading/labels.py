"""A report's label: the days that its name, or else a folder around it, points at."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

_COPY_MARK = r"\(\d+\)|(?<![a-z])(v|copy[-_ ]?)\d+"
_DATE = r"(19|20)\d\d[-_.]\d\d?[-_.]\d\d?|\d\d?[-_.]\d\d?[-_.](19|20)\d\d|[1-9]\d{5,}|\d{8,}"
_MARKS = re.compile(rf"{_COPY_MARK}|(?<!\d)({_DATE})[-_.:t \d]*?(?![-_.:t ]?\d)")

_Words = tuple[str, ...]


def words(name: str) -> _Words:
    """So that Case-01 is case_1, and case_1 is not within case_10."""
    found = re.findall(r"[^\W\d_]+|[0-9]+", name.lower()) or [name]
    return tuple(str(int(word)) if word.isdecimal() else word for word in found)


def plain_words(name: str) -> _Words:
    """Without a date stamp or a copy's mark."""
    return words(_MARKS.sub(" ", name.lower()))


class Labels:
    def __init__(self, days: Collection[str], root: str, other_days: Collection[str] = ()) -> None:
        """The reports lie in `root`, whose own name is no label. `other_days` get no report."""
        self._root = os.path.abspath(root)
        self._by_name: dict[_Words, list[str]] = defaultdict(list)
        self._by_marked_name: dict[_Words, list[str]] = defaultdict(list)
        self._by_number: dict[_Words, list[str]] = defaultdict(list)
        self._by_folder: dict[_Words, list[str]] = defaultdict(list)  # Those in it or below it.
        for day in days:
            name, folders = Path(day).stem, self._folders(day)
            is_plain = words(name) == plain_words(name)
            (self._by_name if is_plain else self._by_marked_name)[words(name)].append(day)
            # A day such as 3/input.json goes by its folder's number.
            self._by_number[_numbers(name) or _numbers("".join(folders[-1:]))].append(day)
            for depth in range(1, len(folders) + 1):
                self._by_folder[folders[:depth]].append(day)
        self._by_number.pop((), None)
        # A folder with several days is a project, and no label, whatever its name.
        homes = map(self._folders, {*days, *other_days})
        counts = Counter(home[:depth] for home in homes for depth in range(1, len(home) + 1))
        self._projects = {folder for folder, count in counts.items() if count > 1}

    def days_of(self, report: str) -> list[str]:
        """Of several days with one name or number, those that share the most folders with it."""
        folders = self._folders(report)
        days = self._pointed_at(Path(report).stem) or self._days_of_folder(folders, report)
        shared = {day: len(set(folders) & set(self._folders(day))) for day in days}
        most = max(shared.values(), default=0)
        return [day for day in days if shared[day] == most]

    def _days_of_folder(self, folders: _Words, report: str) -> list[str]:
        """The label of the nearest enclosing folder that has one."""
        for depth in range(len(folders), 0, -1):
            if folders[:depth] in self._projects:
                break
            if held := self._by_folder.get(folders[:depth]):
                return held
            name, inner = folders[depth - 1], folders[depth:]
            # A folder such as output_data is not named after data.json.
            is_label = plain_words(name) in self._by_name or re.search("[0-9]", name)
            # run1/out/report_5.json is for a day 5, even if we were given only day 1.
            by_number = not (inner and any(map(_numbers, [*inner, Path(report).stem])))
            if is_label and (days := self._pointed_at(name, by_number)):
                return days
        return []

    def _pointed_at(self, name: str, by_number: bool = True) -> list[str]:
        """A label that accounts for all the name's numbers comes before one that leaves some."""
        return (
            _longest_within(words(name), self._by_marked_name)
            or _longest_within(plain_words(name), self._by_name)
            or (self._by_number.get(_numbers(name)) if by_number else [])
            or _whole_within(words(name), self._by_marked_name)
            or _whole_within(plain_words(name), self._by_name)
        )

    def _folders(self, path: str) -> _Words:
        folder = Path(os.path.abspath(path)).parent
        return folder.relative_to(self._root).parts if folder.is_relative_to(self._root) else ()


def _longest_within(name: _Words, days: dict[_Words, list[str]]) -> list[str]:
    """The days with the longest name that lies within this one, and leaves no number over."""
    parts = [
        part
        for before, part, after in _names_within(name, days)
        if not any(map(str.isdecimal, before + after))
    ]
    return days[max(parts, key=lambda part: len(" ".join(part)))] if parts else []


def _whole_within(name: _Words, days: dict[_Words, list[str]]) -> list[str]:
    """The days whose names lie within this one beside another number, as case_2 in case_2_run1."""
    parts = []
    for before, part, after in _names_within(name, days):
        runs_on = after and after[0].isdecimal() and not part[-1].isdecimal()  # case in case_2
        is_a_count = before and len(part) == 1 and part[0].isdecimal()  # 2 in 5_run2
        if not (runs_on or is_a_count or part in parts):
            parts.append(part)
    most = max(map(len, parts), default=0)
    return [day for part in parts if len(part) == most for day in days[part]]


def _names_within(name: _Words, days: Collection[_Words]) -> Iterator[tuple[_Words, ...]]:
    """Each day's name that lies within this one, between the words before it and after it."""
    for start in range(len(name)):
        for end in range(start + 1, len(name) + 1):
            if name[start:end] in days:
                yield name[:start], name[start:end], name[end:]


def _numbers(name: str) -> _Words:
    return tuple(filter(str.isdecimal, plain_words(name)))
