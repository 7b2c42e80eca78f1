"""The `check` command: run a folder of days, and set them against someone's reports."""

from __future__ import annotations

import json
import math
import os
import re
from argparse import ArgumentParser, Namespace
from typing import NamedTuple

from extras.files import file_identity, read_bytes
from extras.grading.compare import Report, describe, differences, parse_report
from extras.text import count_text
from main import (
    INDEPENDENT_NOTE,
    Day,
    FastBoxError,
    Trip,
    build_report,
    format_table,
    load_day,
    naming_file,
    report_text,
    safe_write,
    score_agents,
    show,
    simulate,
    warn,
)

_MAX_REPORT_MIB = 64
_AGREES = "identical bytes", "same values"


class _Result(NamedTuple):
    cells: list[str]
    passed: bool
    details: list[str]


def add_check_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a folder of day files, or one file")
    parser.add_argument("--against", metavar="REPORTS", help="a folder of reports, or one file")
    parser.add_argument("-o", "--output", metavar="FOLDER", help="write each day's report here")
    parser.add_argument("--independent", action="store_true", help=INDEPENDENT_NOTE)


def run_check(args: Namespace) -> int:
    days = _find_days(args.path)
    reports = {} if args.against is None else _pair(days, args)
    if args.output is not None:
        _prepare_folder(args.output, days, list(reports.values()))
    results = [_check_day(day, reports.get(day), args) for day in days]
    header = ["Day", "Delivered", "Best", "Distance", "" if args.against is None else "Against"]
    heading, *rows = format_table([header, *(result.cells for result in results)], "<><><")
    lines = [INDEPENDENT_NOTE, heading] if args.independent else [heading]
    for row, result in zip(rows, results):
        lines += [row, *(f"    {detail}" for detail in result.details)]
    passed = sum(result.passed for result in results)
    outcome = "ran" if args.against is None else "ran and matched"
    lines += ["", f"{passed} of {count_text(len(days), 'day')} {outcome}"]
    show(lines if args.output is None else [*lines, f"Reports: {args.output}"])
    return 0 if passed == len(days) else 1


def _check_day(path: str, their_path: str | None, args: Namespace) -> _Result:
    name = os.path.basename(path)
    cells = [name, "-", "-", "-"]
    try:
        day = load_day(path)
        trips = list(simulate(day, args.independent))
        report = build_report(day, trips)
        total = _fleet_distance(day, trips, report)
        delivered = f"{len(trips)} of {len(day.packages)}"
        cells = [name, delivered, report["best_agent"] or "none", f"{total:.2f}"]
        text = report_text(report)
        if args.output is not None:
            with safe_write(os.path.join(args.output, name), path) as file:
                file.write(text)
        if args.against is None:
            return _Result([*cells, ""], True, [])
        verdict, details = _compare(day, text, their_path)
        return _Result([*cells, verdict], verdict in _AGREES, details)
    except FastBoxError as error:
        warn(str(error))
        return _Result([*cells, "error"], False, [])


def _fleet_distance(day: Day, trips: list[Trip], report: Report) -> float:
    """The report's total, with the digits that it rounded away wherever the trips still fit it."""
    figures = []
    for agent, score in score_agents(day.agents, trips).items():
        reported = report[agent].get("total_distance", score.total_distance)
        figures.append(
            score.total_distance if round(score.total_distance, 2) == reported else reported
        )
    return math.fsum(figures)


def _compare(day: Day, text: str, path: str | None) -> tuple[str, list[str]]:
    if path is None:
        return "no report", []
    with naming_file(path):
        data = read_bytes(path, _MAX_REPORT_MIB)
        theirs = parse_report(data)
        found = list(differences(json.loads(text), theirs))
    if found:
        return "different", list(describe(day, found, theirs))
    return "identical bytes" if data == text.encode() else "same values", []


def _json_files(path: str) -> list[str]:
    """The file itself, or a folder's JSON files in natural order: 2 before 10."""
    with naming_file(path):
        if not os.path.isdir(path):
            os.stat(path)  # To name the cause, if it is missing.
            return [path]
        names = [n for n in os.listdir(path) if n.lower().endswith(".json") and n[0] != "."]
    names.sort(key=lambda name: (re.sub("[0-9]+", lambda n: n[0].zfill(255), name.lower()), name))
    paths = [os.path.join(path, name) for name in names]
    return [each for each in paths if not os.path.isdir(each)]


def _find_days(path: str) -> list[str]:
    """People keep their reports beside their days, so a folder's reports are passed over."""
    days = [each for each in _json_files(path) if each == path or not _is_report(each)]
    if not days:
        raise FastBoxError(f"{path}: the folder has no day files (*.json)")
    return days


def _is_report(path: str) -> bool:
    try:
        data = read_bytes(path, 1)  # Reports are small, and a large day is not parsed twice.
        return "warehouses" not in parse_report(data)
    except (FastBoxError, OSError, RecursionError):
        return False


def _pair(days: list[str], args: Namespace) -> dict[str, str]:
    """The report for each day that has one."""
    files = _json_files(args.against)
    if days == [args.path] and files == [args.against]:
        return {args.path: args.against}
    by_name, pairs = {os.path.basename(path): path for path in files}, {}
    for day in days:
        name = os.path.basename(day)
        stem = os.path.splitext(name)[0]
        for each in name, f"report_{stem}.json", f"{stem}_report.json":
            if each in by_name and file_identity(by_name[each]) != file_identity(day):
                pairs[day] = by_name[each]
                break
    return pairs


def _prepare_folder(folder: str, days: list[str], reports: list[str]) -> None:
    """Refuse before anything is written, if any report would replace a file that we read."""
    if folder == "-":
        raise FastBoxError("-o names a folder here, so it cannot be stdout")
    precious = {file_identity(path): "a report being compared" for path in reports}
    precious.update({file_identity(path): "an input" for path in days})
    for day in days:
        target = os.path.join(folder, os.path.basename(day))
        identity = file_identity(target)
        if identity and identity in precious:
            raise FastBoxError(f"{target}: the output would overwrite {precious[identity]}")
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise FastBoxError(f"{folder}: cannot make the folder: {error.strerror}") from None
