"""The `check` command: run a folder of days, and set them against someone's reports."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import NamedTuple

from extras.files import file_identity, safe_write
from extras.grading.compare import outline
from extras.grading.pairing import Pairs, find_days, pair
from extras.grading.sorting import UNREAD, File
from extras.grading.submission import read_submission
from extras.grading.verdicts import Played, Verdict, grade, play
from extras.terminal import format_table, show, warn
from extras.text import INDEPENDENT_NOTE, count_text, list_text
from main import Day, FastBoxError, load_day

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
    days, reports, unplaced, others = read_submission(args.path)
    placed = [file.path for files in reports.values() for file in files]
    targets = _targets(args.output, list(days), [*placed, *unplaced, *others])
    rows, without, bad = [], 0, 0
    for path, day in days.items():
        name, played = _short_path(path, args.path), day and _play(path, day, targets, args)
        if not played:
            rows.append(_Row(name, ["-"] * 3, _ERROR))
            unplaced.update({file.path: f"its day, {name}, did not run" for file in reports[path]})
            bad += 1
        elif reports[path]:
            rows += [
                _graded(name, played, f, _short_path(f.path, args.path)) for f in reports[path]
            ]
        else:
            rows.append(_Row(name, played.cells, _NO_REPORT))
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
    days = find_days(args.path)
    pairs = Pairs({}, []) if args.against is None else pair(days, args.path, args.against)
    files = {path: File(path, UNREAD) for found in pairs.reports.values() for path in found}
    files.update({file.path: file for file in pairs.files})
    targets, rows, without = _targets(args.output, days, list(files)), [], {}
    for path in days:
        name, found = os.path.basename(path), pairs.reports.get(path, [])
        played = _play(path, None, targets, args)
        names = [_short_path(each, args.against) for each in found]
        if not played:
            rows.append(_Row(name, ["-"] * 3, _ERROR))
        elif args.against is None:
            rows.append(_Row(name, played.cells, _RAN))
        elif len(found) == 1:
            is_plain = names == [name] or (path, found[0]) == (args.path, args.against)
            rows.append(_graded(name, played, files[found[0]], "" if is_plain else names[0]))
        else:
            details = [f"It could be {list_text(names)}: name one with --against."] if found else []
            rows.append(_Row(name, played.cells, _NO_REPORT._replace(details=details)))
            without[name] = played.day
    passed = sum(row.verdict.is_right for row in rows)
    outcome = "ran" if args.against is None else "ran and matched"
    lines = list(_notes_on_the_rest(pairs, rows, without, args.against))
    lines.append(f"{passed} of {count_text(len(days), 'day')} {outcome}")
    return rows, lines, passed == len(days)


def _play(path: str, day: Day | None, targets: dict[str, str], args: Namespace) -> Played | None:
    try:
        played = play(day or load_day(path), args.independent)
        if path in targets:
            with safe_write(targets[path], path) as file:
                file.write(played.text)
        return played
    except FastBoxError as error:
        warn(str(error))
        return None


def _graded(day: str, played: Played, report: File, name: str) -> _Row:
    try:
        verdict = grade(played, report)
    except FastBoxError as error:
        warn(str(error))
        verdict = _ERROR
    details = [f"Paired with {name}", *verdict.details] if name else verdict.details
    return _Row(day, played.cells, verdict._replace(details=details), report.path)


def _notes_on_the_rest(
    pairs: Pairs, rows: list[_Row], without: dict[str, Day], against: str
) -> Iterator[str]:
    graded = {row.report for row in rows}
    rest = [file for file in pairs.files if file.path not in graded]
    for file in [file for file in rest if without and file.path in pairs.unclaimed][:5]:
        days = [
            name for name, day in without.items() if outline(file.document, day.agents).fits(day)
        ]
        whose = f"could belong to {list_text(days, 20)}: name the day and the report"
        whose = whose if days else "has the agents and packages of no day without a report"
        yield f"Not paired: {_short_path(file.path, against)} {whose}."
        rest.remove(file)
    if rest:
        yield f"Not graded: {list_text([_short_path(file.path, against) for file in rest])}."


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
