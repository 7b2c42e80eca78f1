"""A submission as it lies: every JSON file in its tree, and the day that each report is for."""

from __future__ import annotations

import os
from typing import NamedTuple

from extras.grading.pairing import is_meant_as_report, owners
from extras.grading.sorting import DAY, OTHER, File, json_files, read_file
from extras.terminal import warn
from extras.text import list_text
from main import Day, FastBoxError, load_day


class Submission(NamedTuple):
    days: dict[str, Day | None]  # None for a bad one.
    reports: dict[str, list[File]]  # By day.
    unplaced: dict[str, str]  # Each report that belongs to no day, and why.
    others: list[str]


def read_submission(folder: str) -> Submission:
    files = [read_file(path) for path in json_files(folder)]
    plain_days = [file.path for file in files if file.kind == DAY]
    found, reports = Submission({}, {}, {}, []), []
    for file in files:
        if is_meant_as_report(file, plain_days):
            reports.append(file)
        elif file.kind == OTHER:
            found.others.append(file.path)
        else:  # A file that does not parse may be a day, and loading it names the fault.
            found.days[file.path], found.reports[file.path] = _load(file.path), []
    if not (found.days or reports):
        raise FastBoxError(f"{folder}: the folder has no day files (*.json)")
    agents = {agent for day in found.days.values() if day for agent in day.agents}
    first = next(iter(found.days.values()), None)
    are_alone = len(reports) == 1 and all(day == first for day in found.days.values())
    for report in reports:
        paths = owners(report, found.days, agents) or (list(found.days) if are_alone else [])
        if cause := _why_unplaced(paths, found.days, folder):
            found.unplaced[report.path] = cause
        for path in [] if cause else paths:  # Copies of one day leave nothing to guess.
            found.reports[path].append(report)
    return found


def _load(path: str) -> Day | None:
    try:
        if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            raise FastBoxError(f"{path}: not an ordinary file")  # A pipe would wait for ever.
        return load_day(path)
    except FastBoxError as error:
        warn(str(error))
        return None


def _why_unplaced(paths: list[str], days: dict[str, Day | None], folder: str) -> str:
    names = list_text([os.path.relpath(path, folder) for path in paths])
    if not paths:
        return "no day has its name, or its agents and its number of packages"
    if any(days[path] != days[paths[0]] for path in paths):
        return f"it could belong to {names}; name it after one, or put it beside it"
    return "" if days[paths[0]] else f"its day, {names}, is bad"
