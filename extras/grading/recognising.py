"""Tell reports from a candidate's other files by what they hold, and split a file of several."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from extras.days import report_of, trips_of
from extras.grading.finding import LOCKED, REPORT, File
from extras.grading.labels import DAY_WORDS, Labels, key_trail, words
from extras.grading.reports import (
    FIELDS,
    ID_KEYS,
    containers,
    is_number,
    names_shown,
    row_id,
    says_best,
)
from extras.text import spaced
from main import Day, FastBoxError

# The delays bonus logs times for each agent. A word that is lacking here fails a run aloud.
_OF_TIME = re.compile(r"delay|(?<![a-z])(time|minutes|mins|seconds|hours|speed)(?![a-z])")


class _Held(NamedTuple):
    """What a document has for agents."""

    rows: list[list[str]]  # For each object or list that has rows, whose they are.
    has_best: bool  # Some row has a best_agent beside it.
    has_figures: bool  # Perhaps too few to make a row.


class _Part(NamedTuple):
    key: str | int
    label: str  # The day's name that it goes by, if any.
    value: Any


class Recogniser:
    def __init__(self, days: Iterable[Day], labels: Labels) -> None:
        self._days, self._labels = list(days), labels
        self.agents = {agent for day in self._days for agent in day.agents}
        self._packages = {each.id for day in self._days for each in day.packages} - self.agents
        self._warehouses = {name for day in self._days for name in day.warehouses}

    def reports_in(self, file: File) -> list[File]:
        """The reports that the file holds under days' names or in a list, or the file itself."""
        stem = Path(file.path).stem
        is_winners = any(map(says_best, self._labels.trail(file.path)[-2:]))

        def is_section(value: Any) -> bool:
            return self._is_report(value, is_named=False, is_winners=says_best(stem))

        whole = File(file.path, REPORT, document=file.document)
        if several := list(self._sections(whole, is_section)):
            return several
        is_named = self._labels.says_report(stem)
        if _is_blank(file.document):
            return [file] if is_named or file.kind == LOCKED else []
        is_named = is_named and not _OF_TIME.search(spaced(stem))
        return [file] if self._is_report(file.document, is_named, is_winners) else []

    def _is_report(self, document: Any, is_named: bool, is_winners: bool) -> bool:
        """Whether it has agents' rows. Its name counts only where the contents leave a doubt.

        `is_named` means that the name says "report", and `is_winners` that it says "best".
        """
        held = self._held(document)
        if not held.rows:
            return held.has_figures and is_named
        if any(len(agents) > 1 for agents in held.rows):
            return True
        # One row is either the best agent's alone, or the report of a day on which one worked.
        if is_named != is_winners:
            return is_named
        return held.has_best or any(agent not in self._winners for (agent,) in held.rows)

    def _held(self, document: Any) -> _Held:
        found, has_best, has_figures = [], False, False
        for container, best in containers(document):
            entries = self._entries(container)
            # A row that best_agent names is an agent's, even if the IDs are misspelt.
            strangers = [name for name, row in entries if self._is_strangers_row(name, row)]
            rows = strangers if best in strangers else []
            has_figures = has_figures or len(strangers) > 1
            for name, row in entries:
                if name in self.agents and (figures := self._figures_in(row)):
                    has_figures = True
                    if figures + (best is not None and isinstance(row, dict)) > 1:
                        rows.append(name)
            if rows:
                found.append(rows)
                has_best = has_best or best is not None
        return _Held(found, has_best, has_figures)

    def _entries(self, container: Any) -> list[tuple[str, Any]]:
        """What an object or a list holds, each with its key or ID. A list of trips gives none."""
        if isinstance(container, dict):
            return list(container.items())
        rows = [row for row in container if isinstance(row, dict) and not self._label_in(row)]
        entries = [(name, row) for row in rows if (name := self._id_in(row))]
        is_log = len(dict(entries)) < len(entries) or any(map(self._names_a_package, rows))
        return [(name, row) for name, row in entries if not is_log or set(FIELDS) <= set(row)]

    def _id_in(self, row: dict[str, Any]) -> str | None:
        for key, value in row.items():
            if type(value) is str and value in self.agents and not says_best(key):
                return value
        return row_id(row)

    def _names_a_package(self, row: dict[str, Any]) -> bool:
        has_key = "package" in row or "package_id" in row  # Its ID may be a number.
        return has_key or any(type(each) is str and each in self._packages for each in row.values())

    def _is_strangers_row(self, name: str, row: Any) -> bool:
        """Whether it has the brief's fields, under a name that no day knows."""
        if names_shown(row) < 2 or "best_agent" in row or self._is_day_name(name):
            return False
        return all(name not in ids for ids in (self.agents, self._packages, self._warehouses))

    def _figures_in(self, row: Any) -> int:
        """How many of an agent's figures could be its count, its distance or its efficiency."""
        if isinstance(row, list):
            return bool(row) and all(map(is_number, row))
        if not isinstance(row, dict):
            return _is_figure(row)
        if set(row) == {"x", "y"}:
            return 0
        keys = [key for key in row if key in FIELDS or _is_figure(row[key])]
        keys = [key for key in keys if key not in self._packages and key not in ID_KEYS]
        keys = [key for key in keys if not _OF_TIME.search(spaced(key))]
        return max([len(keys), *map(names_shown, row.values())])

    @cached_property
    def _winners(self) -> set[str]:
        winners = set()
        for day in self._days:
            with suppress(FastBoxError):  # A changed rule may refuse a day that has loaded.
                winners.add(report_of(day, trips_of(day))["best_agent"])
        return winners

    def _sections(
        self, whole: File, is_section: Callable[[Any], bool], depth: int = 2
    ) -> Iterator[File]:
        """The reports within, if they lie under days' names or in a list.

        Rows beside them are one more report, so that no wrong figure is hidden.
        """
        document = whole.document
        if not depth or not isinstance(document, (dict, list)):
            return
        parts = self._parts(document)
        if isinstance(document, dict) and not self.agents.isdisjoint(document):
            # A plain list inside a report is an extra key, such as a history of its figures.
            parts = [part for part in parts if not self._is_plain_list(part.value)]
        inner = {
            p.key: list(self._sections(_within(whole, p), is_section, depth - 1)) for p in parts
        }
        held = {part.key for part in parts if inner[part.key] or is_section(part.value)}
        is_labelled = any(part.label for part in parts if part.key in held)
        is_wrapper = len(held) == 1 and "best_agent" in document  # {"data": rows, "best_agent": ..}
        is_listed = isinstance(document, list) and held
        if not (any(inner.values()) or is_listed or (is_labelled and not is_wrapper)):
            return
        rest = {}
        for part in parts:
            if inner[part.key]:
                yield from inner[part.key]
            elif part.label or part.key in held:
                yield from self._unwrapped(_within(whole, part), is_section)
            else:
                rest[str(part.key)] = part.value
        if isinstance(document, dict) and is_section(rest):
            yield whole._replace(document=rest)

    def _unwrapped(self, section: File, is_section: Callable[[Any], bool]) -> list[File]:
        """The reports in a section such as {"file": ..., "report": ...}, or else the section."""
        entry = section.document
        if not isinstance(entry, dict) or not self.agents.isdisjoint(entry):
            return [section]
        whole = [k for k, v in entry.items() if isinstance(v, dict) and "best_agent" in v]
        inner = [_within(section, _Part(key, "", entry[key])) for key in whole]
        return [each for each in inner if is_section(each.document)] or [section]

    def _parts(self, document: Any) -> list[_Part]:
        if isinstance(document, list):
            return [_Part(n, self._label_in(entry), entry) for n, entry in enumerate(document)]
        return [_Part(k, k if self._is_day_name(k) else "", v) for k, v in document.items()]

    def _is_plain_list(self, value: Any) -> bool:
        return isinstance(value, list) and not any(map(self._label_in, value))

    def _label_in(self, entry: Any) -> str:
        """The day that a list's entry names, as "file": "case_1.json" and "case": 1 do."""
        for key, value in entry.items() if isinstance(entry, dict) else ():
            if type(value) is int or (type(value) is str and value.isdecimal()):
                value = f"case {value}" if DAY_WORDS.intersection(words(key)[:1]) else None
            if type(value) is str and value not in self.agents and self._is_day_name(value):
                return value
        return ""

    def _is_day_name(self, key: str) -> bool:
        return bool(key) and self._labels.is_day_name(key_trail(key)[-1])


def _within(whole: File, part: _Part) -> File:
    keys = (*whole.keys, part.key)
    return whole._replace(document=part.value, keys=keys, label=part.label or whole.label)


def _is_blank(document: Any) -> bool:
    """Whether it is broken or empty, or says only that nobody was best, as an empty day's may."""
    if isinstance(document, dict) and document.get("best_agent", "") is None:
        return not any(isinstance(value, (dict, list)) and value for value in document.values())
    return not document


def _is_figure(value: Any) -> bool:
    """Whether it is a number, perhaps written as text with a unit, such as "24.41 km"."""
    is_numeral = type(value) is str and bool(re.fullmatch(r"\d+(\.\d+)?( ?[a-z]+)?", value))
    return is_number(value) or is_numeral
