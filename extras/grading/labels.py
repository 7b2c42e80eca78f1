"""What a name says: which day a report is for, and whether a file is a report at all.

A label is a day's name or number in the name of a report, or of a folder around it.
"""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from extras.text import spaced

_REPORT_WORDS = {"report", "result", "output", "out", "answer", "expected"}
_REPORT_WORDS |= {word + "s" for word in _REPORT_WORDS}
DAY_WORDS = {"test", "case", "testcase", "day", "input"}
_COPY_MARK = r"\(\d+\)|(?<![a-z])(v|copy[-_ ]?)\d+"
_DATE = r"(19|20)\d\d[-_.]\d\d?[-_.]\d\d?|\d\d?[-_.]\d\d?[-_.](19|20)\d\d|[1-9]\d{5,}|\d{8,}"
_MARKS = re.compile(rf"{_COPY_MARK}|(?<!\d)({_DATE})[-_.:t \d]*?(?![-_.:t ]?\d)")

Words = tuple[str, ...]
Trail = tuple[str, ...]  # The folders on the way down to a report, and last its name.


def words(name: str) -> Words:
    """Split a name into words and numbers, so that Case-01 and case_1 are the same."""
    found = re.findall(r"[^\W\d_]+|[0-9]+", name.lower()) or [name]
    return tuple(str(int(word)) if word.isdecimal() else word for word in found)


def plain_words(name: str) -> Words:
    """The name's words, without any date stamp or mark of a copy."""
    return words(_MARKS.sub(" ", name.lower()))


def has_report_word(name: str) -> bool:
    """Whether the name has a word such as report. "Out" does not count: see out_of_range."""
    return any(word in _REPORT_WORDS and word != "out" for word in words(spaced(name)))


def way_down(root: str, path: str) -> Trail:
    """The way down from the root to the file, its own name last. Empty if it lies outside."""
    top, whole = os.path.join(os.path.abspath(root), ""), os.path.abspath(path)
    return tuple(whole[len(top) :].split(os.sep)) if whole.startswith(top) else ()


def key_trail(key: str) -> Trail:
    """Split a day's name, which may be a path such as cases/case_1.json, into a trail."""
    return tuple(re.split(r"[/\\]", re.sub(r"(?i)\.json\Z", "", key)))


class Labels:
    def __init__(
        self, days: Iterable[str], given: Iterable[str], theirs: Iterable[str], roots: list[str]
    ) -> None:
        """Index the days by name, number and folder. The reports lie in the first root."""
        self._roots = roots
        self._homes = {day: self.trail(day)[:-1] for day in [*days, *theirs]}
        self._by_name: dict[Words, set[str]] = defaultdict(set)
        self._by_marked_name: dict[Words, set[str]] = defaultdict(set)
        self._by_number: dict[Words, set[str]] = defaultdict(set)
        self._by_folder: dict[Trail, set[str]] = defaultdict(set)  # Those in it or below it.
        self._by_folder_name: dict[str, set[str]] = defaultdict(set)
        for day in days:
            name, folders = Path(day).stem, self._homes[day]
            is_plain = words(name) == plain_words(name)
            (self._by_name if is_plain else self._by_marked_name)[words(name)].add(day)
            self._by_number[self._numbers_of(day)].add(day)
            for depth, folder in enumerate(folders, 1):
                self._by_folder_name[folder].add(day)
                # The grader's cases/ may hold one day where the candidate's is for many.
                if depth == len(folders) or way_down(roots[0], day):
                    self._by_folder[folders[:depth]].add(day)
        self._by_number.pop((), None)
        self._given_numbers = {number for day in given for number in self._numbers_of(day)}
        names = [*self._by_name, *(words(home[-1]) for home in self._homes.values() if home)]
        in_names = {word for name in names for word in name if not word.isdecimal()}
        self._usual_words = _REPORT_WORDS | DAY_WORDS | in_names
        # A folder with several days is a project, and no label, whatever its name.
        counts = Counter(
            home[:depth]
            for home, _ in {(home, Path(day).name) for day, home in self._homes.items()}
            for depth in range(1, len(home) + 1)
        )
        self._projects = {folder for folder, count in counts.items() if count > 1}

    def trail(self, path: str) -> Trail:
        within = (way_down(root, path) for root in self._roots)
        return (*next((parts[:-1] for parts in within if parts), ()), Path(path).stem)

    def name_of(self, day: str) -> str:
        return os.path.join(*self._homes[day], os.path.basename(day))

    def days_of(self, trail: Trail) -> list[str]:
        """The days that a report's label names. Days that share a folder with it come first."""
        days = self._pointed_at(trail[-1]) or self._days_of_folder(trail)
        for neighbours in sorted((self._by_folder_name[folder] for folder in trail[:-1]), key=len):
            days = days & neighbours or days
        return sorted(days)

    def names_an_absent_day(self, trail: Trail) -> bool:
        """Whether the label names a day that was not given, as case_7 may.

        The bare 7 of report_7 may count the tries, so it is a label only if the days have numbers.
        """
        bare = self._usual_words | {""} if self._given_numbers else set()
        names = [name for n, name in enumerate(trail, 1) if trail[:n] not in self._projects]
        numbers = [number for name in names for number in _numbers_after(name, DAY_WORDS | bare)]
        return bool(numbers) and numbers[-1] not in self._given_numbers

    def says_report(self, name: str) -> bool:
        """Whether the name has a word such as report, or is a day's name."""
        if has_report_word(name):
            return True
        rest = [word for word in plain_words(name) if word not in _REPORT_WORDS]
        if len(rest) < len(plain_words(name)) and all(map(str.isdecimal, rest)):
            return True
        without = [word for word in words(name) if word not in _REPORT_WORDS]
        return any(self.is_day_name(" ".join(each)) for each in (words(name), without, rest))

    def is_day_name(self, name: str) -> bool:
        if words(name) in self._by_marked_name or plain_words(name) in self._by_name:
            return True
        is_usual = all(word.isdecimal() or word in self._usual_words for word in plain_words(name))
        return is_usual and (_numbers(name) in self._by_number or self.names_an_absent_day((name,)))

    def _numbers_of(self, day: str) -> Words:
        """The numbers in a day's name, or else in its folder's, as for 3/input.json."""
        return _numbers(Path(day).stem) or _numbers("".join(self._homes[day][-1:]))

    def _days_of_folder(self, trail: Trail) -> set[str]:
        """The days named by the nearest enclosing folder that is a label."""
        for depth in range(len(trail) - 1, 0, -1):
            if trail[:depth] in self._projects:
                break
            if held := self._by_folder.get(trail[:depth]):
                return held
            name, inner = trail[depth - 1], trail[depth:]
            # A folder such as output_data is not named after data.json.
            is_label = plain_words(name) in self._by_name or any(map(str.isdecimal, name))
            # run1/out/report_5.json is for a day 5, even if we were given only day 1.
            by_number = len(inner) == 1 or not any(map(_numbers, inner))
            if is_label and (days := self._pointed_at(name, by_number)):
                return days
        return set()

    def _pointed_at(self, name: str, by_number: bool = True) -> set[str]:
        """The days that this name points to. A match that uses all its numbers comes first."""
        numbered = self._by_number if by_number else {}
        return (
            _longest_within(words(name), self._by_marked_name)
            or _longest_within(plain_words(name), self._by_name)
            or numbered.get(_numbers(name))
            or _whole_within(words(name), self._by_marked_name)
            or _whole_within(plain_words(name), self._by_name)
            or numbered.get(_numbers_after(name, self._usual_words)[:1], set())
        )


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


def _numbers_after(name: str, leading: Collection[str]) -> Words:
    """The numbers that follow one of these words. The empty word stands before the name."""
    found = plain_words(name)
    pairs = zip(("", *found), found)
    return tuple(word for before, word in pairs if word.isdecimal() and before in leading)
