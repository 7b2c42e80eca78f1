"""The `check` command: run a folder of days, and set them against someone's reports."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import NamedTuple

from extras.days import read_day
from extras.files import file_identity, safe_write
from extras.grading.comparing import Played, Verdict, grade, play
from extras.grading.finding import DAY, UNREAD, File, Found, find, is_pipe, may_be_replaced
from extras.grading.pairing import Pairing, Pairs
from extras.terminal import format_table, show, warn
from extras.text import INDEPENDENT_NOTE, count_text, list_text, quote
from main import Day, FastBoxError

_RAN = Verdict("", True, [])
_ERROR = Verdict("error", False, [])
_NO_REPORT = Verdict("no report", False, [])
_NOTES = {UNREAD: " (unreadable)", DAY: " (refused as a day)"}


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
    found = find(args.path, args.against)
    targets = _targets(args.output, found)
    days = {path: _load(path, args) for path in found.days}
    pairs, pairing = _pair(days, found, args)
    for path in pairs.reports:
        if path not in days:  # It is graded only because it has a report.
            days[path] = found.deeper.get(path) or _load(path, args)
    rows = []
    for path, day in days.items():
        name, reports = _short_path(path, args.path), pairs.reports[path]
        played = _play(path, day, targets, args)
        if played:
            rows += [_graded(played, path, report, pairing, args) for report in reports]
            if not reports:
                rows.append(_Row(name, played.cells, _NO_REPORT if args.against else _RAN))
        else:
            rows.append(_Row(name, ["-"] * 3, _ERROR))
            pairs.unplaced.extend((report, f"its day, {name}, is bad") for report in reports)
    show([*_table(rows, args), "", *_closing(rows, pairs, args)])
    return 0 if all(row.verdict.is_right for row in rows) and not pairs.unplaced else 1


def _pair(
    days: dict[str, Day | None], found: Found, args: Namespace
) -> tuple[Pairs, Pairing | None]:
    if args.against is None:
        return Pairs({path: [] for path in days}, [], [], []), None
    roots = [_folder_of(args.against), _folder_of(args.path)]
    pairing = Pairing(days, found, roots, args.independent)
    are_files = found.days == [args.path] and not os.path.isdir(args.against)
    if are_files and not any(r.keys for r in pairing.recogniser.reports_in(found.files[0])):
        return Pairs({args.path: found.files}, [], [], []), None  # The grader has paired them.
    return pairing.pair(), pairing


def _table(rows: list[_Row], args: Namespace) -> Iterator[str]:
    header = ["Day", "Delivered", "Best", "Distance", "" if args.against is None else "Against"]
    table = [header, *([row.day, *row.cells, row.verdict.words] for row in rows)]
    heading, *texts = format_table(table, "<><><")
    if args.independent:
        yield INDEPENDENT_NOTE
    yield heading
    for text, row in zip(texts, rows):
        yield text
        yield from (f"    {detail}" for detail in row.verdict.details)


def _closing(rows: list[_Row], pairs: Pairs, args: Namespace) -> Iterator[str]:
    if args.output is not None:
        yield f"Reports: {args.output}"
    days = count_text(len(pairs.reports), "day")
    passed = len(pairs.reports) - len({row.day for row in rows if not row.verdict.is_right})
    if args.against is None:
        yield f"{passed} of {days} ran"
        return
    for title, reports in ("For another day", pairs.elsewhere), ("Unplaced", pairs.unplaced):
        for report, why in reports:
            yield f"{title}: {_report_name(report, args)}: {why}."
    if pairs.others:
        count = count_text(len(pairs.others), "other JSON file")
        names = ", ".join(
            _report_name(file, args) + _NOTES.get(file.kind, "") for file in pairs.others
        )
        yield f"{count}, neither day nor report: {names}"
    yield f"{passed} of {days} ran and matched"
    graded = {row.report for row in rows if row.report}
    wrong = {row.report for row in rows if row.report and not row.verdict.is_right}
    without = sum(row.verdict is _NO_REPORT for row in rows)
    bad = sum(row.verdict is _ERROR and not row.report for row in rows)
    yield (
        f"{count_text(len(graded - wrong), 'report')} right, {len(wrong)} wrong, "
        f"{len(pairs.unplaced)} unplaced. {count_text(without, 'day')} without a report, {bad} bad."
    )


def _load(path: str, args: Namespace) -> Day | None:
    try:
        if path != args.path and is_pipe(path):
            raise FastBoxError(f"{path}: not an ordinary file")
        return read_day(path)
    except FastBoxError as error:
        warn(str(error))
        return None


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


def _graded(
    played: Played, day: str, report: File, pairing: Pairing | None, args: Namespace
) -> _Row:
    try:
        verdict = grade(played, report)
    except FastBoxError as error:
        warn(str(error))
        verdict = _ERROR
    name, shown = _short_path(day, args.path), _report_name(report, args)
    details = list(verdict.details)
    if pairing and not (verdict.is_right and shown == name):
        details.insert(0, f"Paired with {shown}")
    if pairing and not verdict.is_right and (others := pairing.right_for_another(report, day)):
        details.append(f"It is right for another day: {list_text(others)}.")
    return _Row(name, played.cells, verdict._replace(details=details), shown)


def _report_name(report: File, args: Namespace) -> str:
    keys = "".join(f"[{quote(key, limit=200)}]" for key in report.keys)
    return _short_path(report.path, args.against) + keys


def _folder_of(path: str) -> str:
    return path if os.path.isdir(path) else os.path.dirname(path) or "."


def _short_path(path: str, given: str) -> str:
    return os.path.basename(path) if path == given else os.path.relpath(path, given)


def _targets(folder: str | None, found: Found) -> dict[str, str]:
    """The file for each day's report. Refuses them all if any would replace a non-report."""
    if folder is None:
        return {}
    if folder == "-":
        raise FastBoxError("-o names a folder here, so it cannot be stdout")
    top = os.path.commonpath([os.path.dirname(os.path.abspath(day)) for day in found.days])
    targets = {day: os.path.join(folder, os.path.relpath(day, top)) for day in found.days}
    precious = {file_identity(file.path): "a report being compared" for file in found.files}
    precious.update({file_identity(path): "an input" for path in [*found.days, *found.deeper]})
    for target in targets.values():
        identity = file_identity(target)
        if identity and identity in precious:
            raise FastBoxError(f"{target}: the output would overwrite {precious[identity]}")
        if not may_be_replaced(target):
            raise FastBoxError(
                f"{target}: the output would overwrite a file that is no report; "
                "give -o another folder"
            )
    try:
        for target in targets.values():
            os.makedirs(os.path.dirname(target), exist_ok=True)
    except OSError as error:
        raise FastBoxError(f"{folder}: cannot make the folder: {error.strerror}") from None
    return targets
