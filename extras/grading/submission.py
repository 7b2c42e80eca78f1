"""A submission as it lies: every JSON file in its tree, and the day that each report is for."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from extras.grading.belonging import Belonging, Claim
from extras.grading.labels import words
from extras.grading.sorting import (
    DAY,
    OTHER,
    File,
    is_plainly_report,
    json_files,
    load_or_warn,
    read_file,
)
from extras.terminal import warn
from extras.text import list_text
from main import Day, FastBoxError


class Submission(NamedTuple):
    days: dict[str, Day | None]  # None for a bad one.
    reports: dict[str, list[File]]  # By day.
    unplaced: dict[str, str]  # Each report that belongs to no day, and why.
    others: list[str]


def sort_submission(folder: str, independent: bool = False) -> tuple[Submission, Belonging]:
    files = [read_file(path) for path in json_files(folder)]
    names = {words(Path(file.path).stem) for file in files if file.kind == DAY}
    plain = {file.path for file in files if is_plainly_report(file, names)}
    # A file that does not parse may be a day, and loading it names the fault.
    days = {f.path: _load(f.path) for f in files if f.kind != OTHER and f.path not in plain}
    belonging = Belonging(days, folder, independent)
    reports = [f for f in files if f.path in plain or (f.kind == OTHER and belonging.is_report(f))]
    if not (days or reports):
        raise FastBoxError(f"{folder}: the folder has no day files (*.json)")
    own: dict[str, list[File]] = {day: [] for day in days}
    unplaced = {}
    for report in reports:
        claim = belonging.claim(report)
        if cause := _why_unplaced(claim, days, folder):
            unplaced[report.path] = cause
        else:
            for day in claim.days:
                own[day].append(report)
    known = {*days, *(report.path for report in reports)}
    others = [file.path for file in files if file.path not in known]
    return Submission(days, belonging.share_among_copies(own), unplaced, others), belonging


def _load(path: str) -> Day | None:
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
        warn(f"{path}: not an ordinary file")  # A pipe would wait for ever.
        return None
    return load_or_warn(path)


def _why_unplaced(claim: Claim, days: dict[str, Day | None], folder: str) -> str:
    names = list_text([os.path.relpath(path, folder) for path in claim.days or claim.rivals])
    if claim.days:
        return "" if days[claim.days[0]] else f"its day, {names}, is bad"
    if claim.rivals:
        return f"it could belong to {names}, and is right for none of them"
    return "it has no day's name or number, and none of any day's distances"
