"""Find the day files in a folder, and the report that belongs to each."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from extras.files import decode, file_identity, naming_file, parse_json, read_bytes
from extras.grading.shapes import only_numbers, parse_report
from extras.text import list_text
from main import FastBoxError

_DAY, _REPORT, _OTHER, _UNREAD = "day", "report", "other", "unread"


class Pairs(NamedTuple):
    reports: dict[str, list[str]]  # For each day, the files with an equal claim to be its report.
    unclaimed: list[str]


def find_days(path: str) -> list[str]:
    """People keep their reports beside their days, so a folder's reports are passed over."""
    days = [each for each in _json_files(path) if each == path or _kind(each) != _REPORT]
    if days:
        return days
    below = [each for each in _files_in(_folders(path)) if _kind(each) == _DAY]
    folders = sorted({os.path.dirname(each) for each in below})
    if len(folders) != 1:
        hint = f"; name one that has: {list_text(folders)}" if folders else ""
        raise FastBoxError(f"{path}: the folder has no day files (*.json){hint}")
    return find_days(folders[0])


def pair(days: list[str], path: str, against: str) -> Pairs:
    top = _json_files(against)
    if days == [path] and top == [against]:
        return Pairs({path: [against]}, [])
    near = top + _files_in(_folders(against))
    deep = _files_in([each for folder in _folders(against) for each in _folders(folder)])
    # Their own days take part too, so that the report of one is not given to a day of ours.
    names = {os.path.basename(day) for day in days}
    theirs = [each for each in top if os.path.basename(each) not in names and _kind(each) == _DAY]
    every_day = [day for day in days + theirs if _kind(day) != _OTHER]
    reports = {day: _by_name(day, top, near[len(top) :] + deep) for day in days + theirs}
    claimed = {each for found in reports.values() for each in found}
    left = [each for each in near if each not in claimed and _kind(each) == _REPORT]
    for day in every_day:
        if not reports[day]:
            usual = [each for each in left if Path(each).name.lower() == "report.json"]
            if Path(day).name.lower() == "data.json" and usual:
                reports[day] = usual
            elif len(every_day) == 1:
                reports[day] = left
            left = [each for each in left if each not in reports[day]]
    return Pairs({day: _distinct(reports[day]) for day in days}, left)


def _by_name(day: str, top: list[str], below: list[str]) -> list[str]:
    stem = Path(day).stem
    names = os.path.basename(day), f"report_{stem}.json", f"{stem}_report.json"

    def may_be_report(each: str) -> bool:
        return file_identity(each) != file_identity(day) and _kind(each) != _DAY

    for name in names:
        if found := [each for each in top if Path(each).name == name and may_be_report(each)]:
            return found
    named = [each for each in below if Path(each).name in names and may_be_report(each)]
    filed = [each for each in below if Path(each).parent.name == stem and _kind(each) == _REPORT]
    return sorted({*named, *filed})


def _distinct(paths: list[str]) -> list[str]:
    """Between copies of one report there is nothing to guess."""
    with suppress(OSError, FastBoxError):
        if len(paths) > 1 and len({read_bytes(path, 1) for path in paths}) == 1:
            return paths[:1]
    return paths


def _kind(path: str) -> str:
    """Only a small file is looked into: reports are small, and a large day is not parsed twice."""
    kind, name = _UNREAD, Path(path).name.lower()
    with suppress(FastBoxError, OSError, RecursionError):
        data = read_bytes(path, 1) if os.path.isfile(path) else b""  # A pipe reads only once.
        document = parse_json(decode(data))
        keys = set(document) if isinstance(document, dict) else set()
        is_day = "warehouses" in keys and ("packages" in keys or "best_agent" not in keys)
        kind = _DAY if is_day else _OTHER
        # Bare numbers may be distances, or someone's settings.
        if kind == _OTHER and (not only_numbers(parse_report(data)) or "report" in name):
            return _REPORT
    return _REPORT if kind != _DAY and name == "report.json" else kind


def _json_files(path: str) -> list[str]:
    """The file itself, or a folder's JSON files."""
    with naming_file(path):
        if not os.path.isdir(path):
            os.stat(path)  # To name the cause, if it is missing.
            return [path]
        return [p for p in _listed(path) if p.lower().endswith(".json") and not os.path.isdir(p)]


def _folders(path: str) -> list[str]:
    """Those that we may look into: one that is locked must not stop the check."""
    inside = _listed(path) if os.path.isdir(path) else []
    return [each for each in inside if os.path.isdir(each) and os.access(each, os.R_OK | os.X_OK)]


def _files_in(folders: list[str]) -> list[str]:
    return [each for folder in folders for each in _json_files(folder)]


def _listed(folder: str) -> list[str]:
    """All that is not hidden, in natural order: 2 before 10."""
    names = [name for name in os.listdir(folder) if name[0] != "."]
    names.sort(key=lambda name: (re.sub("[0-9]+", lambda n: n[0].zfill(255), name.lower()), name))
    return [os.path.join(folder, name) for name in names]
