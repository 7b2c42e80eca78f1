"""Which day each report belongs to."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from extras.grading.compare import outline
from extras.grading.shapes import only_numbers
from extras.grading.sorting import DAY, REPORT, File, json_files, read_file
from extras.text import list_text
from main import Day, FastBoxError


class Pairs(NamedTuple):
    reports: dict[str, list[str]]  # For each day, the files with an equal claim to be its report.
    unclaimed: list[str]
    files: tuple[File, ...] = ()


def is_meant_as_report(file: File, days: Collection[str]) -> bool:
    """report.json and case_1_report.json are reports whatever they hold, and so may be bad ones."""
    if file.kind in (DAY, REPORT):
        return file.kind == REPORT
    name = _stem(file.path)
    if " report " in name and isinstance(file.document, dict) and only_numbers(file.document):
        return True  # Under another name, bare numbers may be someone's settings.
    return name.replace(" report ", " ") in (" ", *map(_stem, days))


def owners(report: File, days: dict[str, Day | None], agents: Collection[str]) -> list[str]:
    """The days with the best claim. `agents` are those of all the days, and None is a bad day."""
    theirs, folders = outline(report.document, agents), Path(report.path).parent.parts
    named, numbers = _named(report.path, days), re.findall(r"\d+", _stem(report.path))
    fitting = [path for path in named or days if (day := days[path]) and theirs.fits(day)]

    def rank(path: str) -> tuple[bool, int, bool, bool]:
        own = set(getattr(days[path], "agents", ()))
        apart = len(set(folders) ^ set(Path(path).parent.parts))  # The folders not shared.
        other_number = bool(numbers) and numbers != re.findall(r"\d+", _stem(path))
        return not theirs.agents <= own, apart, other_number, theirs.agents != own

    ranks = {path: rank(path) for path in fitting or named}
    best = min(ranks.values(), default=None)
    return [path for path in ranks if ranks[path] == best]


def _named(report: str, days: Collection[str]) -> list[str]:
    """The days whose name is within the report's, with no other number; or else is its folder's."""
    name, folder = _stem(report), _words(Path(report).parent.name)
    stems = {day: _stem(day) for day in days}
    within = [
        s for s in stems.values() if s in name and not re.search(r"\d", name.replace(s, "", 1))
    ]
    best = max(within, key=len, default=folder)
    return [day for day in days if stems[day] == best]


@lru_cache(maxsize=2**14)
def _stem(path: str) -> str:
    return _words(Path(path).stem)


def _words(name: str) -> str:
    """With a space around each, so that Case-01 is case_1, and case_1 is not within case_10."""
    words = re.findall(r"[^\W\d_]+|[0-9]+", name.lower()) or [name]
    return f" {' '.join(word.lstrip('0') or '0' for word in words)} "


def find_days(path: str) -> list[str]:
    """People keep their reports beside their days, so a folder's reports are passed over."""
    top = json_files(path, 0)
    if days := [d for d in top if d == path or not is_meant_as_report(read_file(d, 1), ())]:
        return days
    below = {os.path.dirname(d) for d in json_files(path, 1) if read_file(d, 1).kind == DAY}
    if len(below) != 1:
        hint = f"; name one that has: {list_text(sorted(below))}" if below else ""
        raise FastBoxError(f"{path}: the folder has no day files (*.json){hint}")
    return find_days(below.pop())


def pair(days: list[str], path: str, against: str) -> Pairs:
    """For reports kept apart from the days. They may be of other days too, so names alone count."""
    if days == [path] and json_files(against, 0) == [against]:
        return Pairs({path: [against]}, [])
    files = [read_file(each) for each in json_files(against, 2)]
    depth = {file.path: len(Path(file.path).relative_to(against).parts) - 1 for file in files}
    # Their own days take part too, so that the report of one is not given to a day of ours.
    theirs = [file.path for file in files if file.kind == DAY and depth[file.path] < 1]
    everyone = days + [day for day in theirs if _stem(day) not in map(_stem, days)]
    reports = [file for file in files if file.path not in days and is_meant_as_report(file, days)]
    named = {file.path: _named(file.path, everyone) for file in reports}
    left = [file for file in reports if not named[file.path] and depth[file.path] < 2]
    found = {}
    for day in days:
        own = [file for file in reports if day in named[file.path]]
        on_top = sorted((f for f in own if depth[f.path] < 1), key=lambda f: len(f.path))[:1]
        is_data_json = _stem(day) == _words("data")
        usual = [file for file in left if is_data_json and _stem(file.path) == _words("report")]
        claims = on_top or own or usual or (left if len(everyone) == 1 else [])
        are_copies = len({file.data for file in claims}) == 1
        found[day] = [file.path for file in (claims[:1] if are_copies else claims)]
    taken = {path for paths in found.values() for path in paths}
    return Pairs(found, [file.path for file in left if file.path not in taken], tuple(reports))
