"""Days and reports that are kept apart: `check` with two different arguments."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from extras.grading.belonging import BY_DEFAULT, BY_FIGURES, BY_LABEL, Belonging, is_data_json
from extras.grading.labels import bears_name, words
from extras.grading.sorting import (
    DAY,
    REPORT,
    File,
    day_or_none,
    is_plainly_report,
    json_files,
    read_file,
)
from extras.text import list_text
from main import Day, FastBoxError


class Pairs(NamedTuple):
    reports: dict[str, list[str]]  # For each day, the files with an equal claim to be its report.
    unclaimed: list[str]
    files: tuple[File, ...] = ()
    belonging: Belonging | None = None  # None if one report was named for one day.


def find_days(path: str) -> list[str]:
    """People keep their reports beside their days, so a folder's reports are passed over."""
    top = json_files(path, 0)
    if days := [d for d in top if d == path or not is_plainly_report(read_file(d, 1), ())]:
        return days
    below = {os.path.dirname(d) for d in json_files(path, 1) if read_file(d, 1).kind == DAY}
    if len(below) != 1:
        hint = f"; name one that has: {list_text(sorted(below))}" if below else ""
        raise FastBoxError(f"{path}: the folder has no day files (*.json){hint}")
    return find_days(below.pop())


def pair_days(
    days: dict[str, Day | None], path: str, against: str, independent: bool = False
) -> Pairs:
    """The folder may hold old reports and other days' too, so a day keeps only its plainest."""
    if list(days) == [path] and json_files(against, 0) == [against]:
        return Pairs({path: [against]}, [])
    ours, names = set(map(os.path.abspath, days)), {words(Path(day).stem) for day in days}
    paths = [each for each in json_files(against, 2) if os.path.abspath(each) not in ours]
    files = [read_file(each) for each in paths]
    # Their own days take part too, so that the report of one is not given to a day of ours. One
    # with the name of ours does not: it may have been edited to suit its report.
    theirs = [file.path for file in files if file.kind == DAY and not _depth(file, against)]
    everyone = {**days, **{d: day_or_none(d) for d in theirs if words(Path(d).stem) not in names}}
    belonging = Belonging(everyone, against, independent)
    reports = [f for f in files if is_plainly_report(f, names) or belonging.is_report(f)]
    claims: dict[str, list[tuple[File, int]]] = {day: [] for day in everyone}
    for report in reports:
        claim = belonging.claim(report)
        for day in claim.days:
            claims[day].append((report, claim.ground))
    plainest = {day: _plainest(day, claims[day], against) for day in everyone}
    shared = belonging.share_among_copies(plainest)
    found = {day: [file.path for file in shared[day]] for day in days}
    taken = {file.path for own in plainest.values() for file in own}
    return Pairs(found, [f.path for f in reports if f.path not in taken], tuple(reports), belonging)


def _plainest(day: str, claims: list[tuple[File, int]], against: str) -> list[File]:
    ranks = [_plainness(day, file, ground, against) for file, ground in claims]
    least = min(ranks, default=None)
    best = [claim for claim, rank in zip(claims, ranks) if rank == least]
    distinct = list({file.data: file for file, _ in reversed(best)}.values())[::-1]
    is_guess = len(distinct) > 1 and best[0][1] == BY_DEFAULT
    return [] if is_guess else distinct


def _plainness(day: str, file: File, ground: int, against: str) -> tuple[Any, ...]:
    """The least is the plainest."""
    depth, is_damaged = _depth(file, against), file.kind != REPORT
    if ground == BY_LABEL and bears_name(file.path, day):
        return (0, is_damaged, 0, len(file.path), file.path) if depth == 0 else (0, is_damaged, 1)
    if is_data_json(day) and words(Path(file.path).stem) == ("report",) and depth < 2:
        return (1,)
    return 2, ground, is_damaged, ground == BY_FIGURES and depth == 2


def _depth(file: File, against: str) -> int:
    return max(len(Path(file.path).relative_to(against).parts) - 1, 0)


def pair(days: list[str], path: str, against: str) -> Pairs:
    """Kept only for old callers."""
    return pair_days({day: day_or_none(day) for day in days}, path, against)


def owners(report: File, days: dict[str, Day | None], agents: Collection[str]) -> list[str]:
    """Kept only for old callers: the days with the best claim, and their copies."""
    root = os.path.commonpath([os.path.dirname(os.path.abspath(p)) for p in [report.path, *days]])
    claim = Belonging(days, root).claim(report)
    found = claim.days or list(claim.rivals)
    return [p for p, day in days.items() if p in found or (day and day in map(days.get, found))]


def is_meant_as_report(file: File, days: Collection[str]) -> bool:
    """Kept only for old callers."""
    return is_plainly_report(file, {words(Path(day).stem) for day in days})
