"""The `check` command: run a folder of days, and set them against someone's reports."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from typing import NamedTuple

from extras.files import file_identity, safe_write
from extras.grading.belonging import Belonging
from extras.grading.pairing import find_days, pair_days
from extras.grading.ranks import SEARCH_DEPTH
from extras.grading.sorting import UNREAD, File, load_or_warn
from extras.grading.submission import sort_submission
from extras.grading.verdicts import Played, Verdict, grade, play
from extras.terminal import format_table, show, warn
from extras.text import INDEPENDENT_NOTE, count_text, list_text
from main import Day, FastBoxError

_RAN = Verdict("", True, [])
_ERROR = Verdict("error", False, [])
_NO_REPORT = Verdict("no report", False, [])


class _Row(NamedTuple):
    day: str
    cells: list[str]
    verdict: Verdict
    report: str | None = None  # The one that was graded.


def add_check_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a folder of day files, or one file")
    parser.add_argument("--against", metavar="REPORTS", help="a folder of reports, or one file")
    parser.add_argument("-o", "--output", metavar="FOLDER", help="write each day's report here")
    parser.add_argument("--independent", action="store_true", help=INDEPENDENT_NOTE)


def run_check(args: Namespace) -> int:
    paths = args.path, args.against or ""
    is_submission = all(map(os.path.isdir, paths)) and os.path.samefile(*paths)
    rows, closing, passed = _check_submission(args) if is_submission else _check_days(args)
    header = ["Day", "Delivered", "Best", "Distance", "" if args.against is None else "Against"]
    table = [header, *([row.day, *row.cells, row.verdict.words] for row in rows)]
    heading, *texts = format_table(table, "<><><")
    lines = [INDEPENDENT_NOTE, heading] if args.independent else [heading]
    for text, row in zip(texts, rows):
        lines += [text, *(f"    {detail}" for detail in row.verdict.details)]
    written = [] if args.output is None else [f"Reports: {args.output}"]
    show([*lines, "", *written, *closing])
    return 0 if passed else 1


def _check_submission(args: Namespace) -> tuple[list[_Row], list[str], bool]:
    """Every day and every report in the tree gets a row, or a line that says why not."""
    (days, reports, unplaced, others), belonging = sort_submission(args.path, args.independent)
    placed = [file.path for files in reports.values() for file in files]
    targets = _targets(args.output, list(days), [*placed, *unplaced, *others])
    rows, without, bad = [], 0, 0
    for path, day in days.items():
        name, played = _short_path(path, args.path), _play(path, day, targets, args)
        rows += _day_rows(path, name, played, reports[path], args.path, belonging, args)
        if not played:
            unplaced.update({file.path: f"its day, {name}, did not run" for file in reports[path]})
            bad += 1
        elif not reports[path]:
            without += 1
    lines = [f"Unplaced: {_short_path(path, args.path)}: {why}." for path, why in unplaced.items()]
    if others:
        names = list_text([_short_path(path, args.path) for path in others])
        lines.append(
            f"{count_text(len(others), 'other JSON file')}, neither day nor report: {names}"
        )
    graded = {row.report: row.verdict.is_right for row in rows if row.report}
    right = sum(graded.values())
    wrong = len(graded) - right
    tally = f"{count_text(right, 'report')} right, {wrong} wrong, {len(unplaced)} unplaced."
    lines.append(f"{tally} {count_text(without, 'day')} without a report, {bad} bad.")
    return rows, lines, not unplaced and all(row.verdict.is_right for row in rows)


def _check_days(args: Namespace) -> tuple[list[_Row], list[str], bool]:
    """A row for each day that was named. Reports that are for none of them fail nothing."""
    paths = find_days(args.path)
    if args.against is None:
        return _run_days(paths, args)
    days = {path: load_or_warn(path) for path in paths}
    pairs = pair_days(days, args.path, args.against, args.independent)
    files = {path: File(path, UNREAD) for found in pairs.reports.values() for path in found}
    files.update({file.path: file for file in pairs.files})
    targets, rows = _targets(args.output, paths, list(files)), []
    for path, day in days.items():
        name, played = os.path.basename(path), _play(path, day, targets, args)
        own = [files[report] for report in pairs.reports[path]]
        rows += _day_rows(path, name, played, own, args.against, pairs.belonging, args)
    graded = {row.report for row in rows}
    rest = [_short_path(file.path, args.against) for file in pairs.files if file.path not in graded]
    lines = [f"Not graded: {list_text(rest)}."] if rest else []
    lines += [f"    {_short_path(path, args.against)} {fault}." for path, fault in pairs.faults]
    if os.path.isdir(args.against) and any(row.verdict is _NO_REPORT for row in rows):
        lines.append(f"Reports were sought only {SEARCH_DEPTH} folders down from {args.against}.")
    passed = len(days) - len({row.day for row in rows if not row.verdict.is_right})
    lines.append(f"{passed} of {count_text(len(days), 'day')} ran and matched")
    return rows, lines, passed == len(days)


def _day_rows(
    path: str,
    name: str,
    played: Played | None,
    reports: list[File],
    root: str,
    belonging: Belonging | None,
    args: Namespace,
) -> list[_Row]:
    """A row for each of the day's reports, or one that says why there is none."""
    if not played:
        return [_Row(name, ["-"] * 3, _ERROR)]
    rows = []
    for report in reports:
        shown = _short_path(report.path, root)
        is_plain = shown == name or (path, report.path) == (args.path, args.against)
        verdict = _graded(played, report, "" if is_plain else shown)
        if belonging:
            verdict = _with_its_true_day(verdict, report, path, belonging, args)
        rows.append(_Row(name, played.cells, verdict, report.path))
    return rows or [_Row(name, played.cells, _NO_REPORT)]


def _run_days(paths: list[str], args: Namespace) -> tuple[list[_Row], list[str], bool]:
    targets, rows = _targets(args.output, paths, []), []
    for path in paths:
        name, played = os.path.basename(path), _play(path, load_or_warn(path), targets, args)
        rows.append(_Row(name, played.cells, _RAN) if played else _Row(name, ["-"] * 3, _ERROR))
    ran = sum(row.verdict.is_right for row in rows)
    return rows, [f"{ran} of {count_text(len(paths), 'day')} ran"], ran == len(paths)


def _play(path: str, day: Day | None, targets: dict[str, str], args: Namespace) -> Played | None:
    if not day:
        return None
    try:
        played = play(day, args.independent)
        if path in targets:
            with safe_write(targets[path], path) as file:
                file.write(played.text)
        return played
    except FastBoxError as error:
        warn(str(error))
        return None


def _graded(played: Played, report: File, name: str) -> Verdict:
    try:
        verdict = grade(played, report)
    except FastBoxError as error:
        warn(str(error))
        verdict = _ERROR
    return verdict._replace(details=[f"Paired with {name}", *verdict.details]) if name else verdict


def _with_its_true_day(
    verdict: Verdict, report: File, day: str, belonging: Belonging, args: Namespace
) -> Verdict:
    others = [] if verdict.is_right else belonging.right_for_another(report, day)
    if not others:
        return verdict
    folder = args.path if os.path.isdir(args.path) else os.path.dirname(args.path) or "."
    names = list_text([os.path.relpath(other, folder) for other in others])
    return verdict._replace(details=[*verdict.details, f"It is right for another day: {names}."])


def _short_path(path: str, against: str) -> str:
    return os.path.basename(path) if path == against else os.path.relpath(path, against)


def _targets(folder: str | None, days: list[str], reports: list[str]) -> dict[str, str]:
    """Where each day's report goes. Refused before any is written, if it would replace an input."""
    if folder is None or not days:
        return {}
    if folder == "-":
        raise FastBoxError("-o names a folder here, so it cannot be stdout")
    top = os.path.commonpath([os.path.dirname(os.path.abspath(day)) for day in days])
    targets = {day: os.path.join(folder, os.path.relpath(day, top)) for day in days}
    precious = {file_identity(path): "a report being compared" for path in reports}
    precious.update({file_identity(path): "an input" for path in days})
    for target in targets.values():
        identity = file_identity(target)
        if identity and identity in precious:
            raise FastBoxError(f"{target}: the output would overwrite {precious[identity]}")
    try:
        for target in targets.values():
            os.makedirs(os.path.dirname(target), exist_ok=True)
    except OSError as error:
        raise FastBoxError(f"{folder}: cannot make the folder: {error.strerror}") from None
    return targets
