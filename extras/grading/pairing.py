"""Days and reports that are kept apart: `check` with two different arguments."""

from __future__ import annotations

import os
from collections.abc import Collection
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from extras.grading.belonging import BY_DEFAULT, BY_LABEL, Belonging, Claim
from extras.grading.labels import words
from extras.grading.ranks import SEARCH_DEPTH, depth, distinct, is_report_json, plainest
from extras.grading.sorting import (
    DAY,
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
    files: tuple[File, ...] = ()
    belonging: Belonging | None = None  # None if one report was named for one day.
    faults: tuple[tuple[str, str], ...] = ()  # Each report passed over that is not right, and why.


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
        return Pairs({path: [against]})
    ours, names = set(map(os.path.abspath, days)), {words(Path(day).stem) for day in days}
    paths = [p for p in json_files(against, SEARCH_DEPTH) if os.path.abspath(p) not in ours]
    files = [read_file(each) for each in paths]
    # Their own days take part too, so that the report of one is not given to a day of ours. One
    # with the name of ours does not: it may have been edited to suit its report.
    theirs = [f for f in files if f.kind == DAY and words(Path(f.path).stem) not in names]
    everyone = {**days, **{f.path: day_or_none(f.path) for f in theirs if not depth(f, against)}}
    belonging = Belonging(everyone, against, independent, [f.path for f in files if f.kind == DAY])
    # Those further down claim nothing. They only clear a report that is right for one of them.
    below = {f.path: day_or_none(f.path) for f in theirs if depth(f, against)}
    is_for_a_day_below = Belonging(below, against, independent).is_right_for_any
    reports = [f for f in files if is_plainly_report(f, names) or belonging.is_report(f)]
    claims = [(report, belonging.claim(report)) for report in reports]
    # The exercise asks for report.json, so no fixture stands in for it.
    at_top = [report for report in reports if not depth(report, against)]
    answers = [f for f in at_top if is_report_json(f) and not is_for_a_day_below(f)]
    chosen = _choose(everyone, claims, answers, belonging, against)
    found = {day: chosen[day] for day in days}
    graded = set(chain(*found.values()))
    faults = [
        (report.path, _fault(claim))
        for report, claim in claims
        if report.path not in graded
        and not belonging.right_for(report, claim.days)
        and not (claim.ground != BY_LABEL and is_for_a_day_below(report))
    ]
    return Pairs(found, tuple(reports), belonging, tuple(faults))


def _choose(
    days: Collection[str],
    claims: list[tuple[File, Claim]],
    answers: list[File],
    belonging: Belonging,
    root: str,
) -> dict[str, list[str]]:
    """For each day, its plainest reports and any of the answers that is its own."""
    own: dict[str, list[tuple[File, int]]] = {day: [] for day in days}
    for report, claim in claims:
        for day in claim.days:
            own[day].append((report, claim.ground))
    share = belonging.share_among_copies
    best = share({day: plainest(day, own[day], root) for day in days})
    always = share({day: [file for file, _ in own[day] if file in answers] for day in days})
    return {day: [file.path for file in distinct(best[day] + always[day])] for day in days}


def _fault(claim: Claim) -> str:
    if claim.days and claim.ground != BY_DEFAULT:
        return f"is wrong for {os.path.basename(claim.days[0])}"
    return "is wrong, unless it is for another day"
