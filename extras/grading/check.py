"""The `check` command: run a folder of days, and set them against someone's reports."""

from __future__ import annotations

import json
import math
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from extras.files import file_identity, naming_file, read_bytes
from extras.grading.compare import could_belong, describe, differences, remarks
from extras.grading.pairing import Pairs, find_days, pair
from extras.grading.shapes import Report, in_our_shape, parse_report
from extras.terminal import format_table, show, warn
from extras.text import count_text, list_text
from extras.trips import report_text
from main import (
    INDEPENDENT_NOTE,
    Day,
    FastBoxError,
    Trip,
    build_report,
    load_day,
    safe_write,
    score_agents,
    simulate,
)

_MAX_REPORT_MIB = 64
_AGREES = "identical bytes", "same values"


class _Result(NamedTuple):
    cells: list[str]
    passed: bool
    details: list[str]
    could_own: tuple[str, ...] = ()  # Of the reports that no day has claimed.


def add_check_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a folder of day files, or one file")
    parser.add_argument("--against", metavar="REPORTS", help="a folder of reports, or one file")
    parser.add_argument("-o", "--output", metavar="FOLDER", help="write each day's report here")
    parser.add_argument("--independent", action="store_true", help=INDEPENDENT_NOTE)


def run_check(args: Namespace) -> int:
    days = find_days(args.path)
    pairs = Pairs({}, []) if args.against is None else pair(days, args.path, args.against)
    if args.output is not None:
        _prepare_folder(args.output, days, sum(pairs.reports.values(), pairs.unclaimed))
    results = [_check_day(day, pairs, args) for day in days]
    header = ["Day", "Delivered", "Best", "Distance", "" if args.against is None else "Against"]
    heading, *rows = format_table([header, *(result.cells for result in results)], "<><><")
    lines = [INDEPENDENT_NOTE, heading] if args.independent else [heading]
    for row, result in zip(rows, results):
        lines += [row, *(f"    {detail}" for detail in result.details)]
    passed = sum(result.passed for result in results)
    outcome = "ran" if args.against is None else "ran and matched"
    lines += ["", *_unclaimed_notes(pairs, results, args.against)]
    lines += [f"{passed} of {count_text(len(days), 'day')} {outcome}"]
    show(lines if args.output is None else [*lines, f"Reports: {args.output}"])
    return 0 if passed == len(days) else 1


def _check_day(path: str, pairs: Pairs, args: Namespace) -> _Result:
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
        found = pairs.reports[path]
        names = [_short_path(each, args.against) for each in found]
        if len(found) != 1:
            details = [f"It could be {list_text(names)}: name one with --against."] if found else []
            could_own = tuple(each for each in pairs.unclaimed if _could_own(day, each))
            return _Result([*cells, "no report"], False, details, could_own)
        verdict, details = _compare(day, trips, text, found[0])
        if names != [name] and (path, found[0]) != (args.path, args.against):
            details.insert(0, f"Paired with {names[0]}")
        return _Result([*cells, verdict], verdict in _AGREES, details)
    except FastBoxError as error:
        warn(str(error))
        return _Result([*cells, "error"], False, [])


def _fleet_distance(day: Day, trips: list[Trip], report: Report) -> float:
    """The report's total, with the digits that it rounded away wherever the trips still fit it."""
    figures = []
    for agent, score in score_agents(day.agents, trips).items():
        reported = report.get(agent, {}).get("total_distance", score.total_distance)
        figures.append(
            score.total_distance if round(score.total_distance, 2) == reported else reported
        )
    return math.fsum(figures)


def _compare(day: Day, trips: list[Trip], text: str, path: str) -> tuple[str, list[str]]:
    with naming_file(path):
        data, ours = read_bytes(path, _MAX_REPORT_MIB), json.loads(text)
        if data == text.encode():
            return "identical bytes", []
        theirs, place = in_our_shape(parse_report(data), day.agents)
        found, details = list(differences(ours, theirs)), list(remarks(ours, theirs))
    if place:
        subject = "Its rows" if found else "The values agree, but"
        details.append(f"{subject} lie {place}, which is not the brief's shape.")
    if found:
        return "different", [*describe(day, found, theirs, trips), *details]
    return "other shape" if place else "same values", details


def _could_own(day: Day, path: str) -> bool:
    with suppress(FastBoxError), naming_file(path):
        theirs, _ = in_our_shape(parse_report(read_bytes(path, _MAX_REPORT_MIB)), day.agents)
        return could_belong(day, theirs)
    return False


def _unclaimed_notes(pairs: Pairs, results: list[_Result], against: str) -> Iterator[str]:
    without = [result for result in results if result.cells[-1] == "no report"]
    for path in pairs.unclaimed[:5] if without else []:
        days = [result.cells[0] for result in without if path in result.could_own]
        whose = f"could belong to {list_text(days, 20)}: name the day and the report"
        whose = whose if days else "has the agents and packages of no day without a report"
        yield f"Not paired: {_short_path(path, against)} {whose}."


def _short_path(path: str, against: str) -> str:
    return os.path.basename(path) if path == against else os.path.relpath(path, against)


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
