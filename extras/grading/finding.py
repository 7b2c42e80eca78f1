"""Find the days, and the other JSON files among which their reports lie."""

from __future__ import annotations

import io
import os
import re
from contextlib import redirect_stderr, suppress
from pathlib import Path
from typing import Any, NamedTuple

from extras.days import read_day
from extras.files import naming_file, read_bytes
from extras.grading.labels import DAY_WORDS, has_report_word, plain_words, way_down, words
from extras.grading.reports import has_briefs_rows, is_row, parse_json
from main import Day, FastBoxError

DAY, REPORT, OTHER, UNREAD, LOCKED = "day", "report", "other", "unread", "locked"
_MAX_REPORT_MIB = 64
_EXERCISES_DAYS = ("data",), ("base", "case")  # The others are numbered.
_INSTALLED = "node_modules", "site-packages"


class File(NamedTuple):
    path: str
    kind: str  # By what it holds.
    data: bytes | None = None  # Kept, unless it is a day, so that no report is read again.
    document: Any = None
    fault: str = ""  # Why it is unread.
    keys: tuple[str | int, ...] = ()  # The way to this report, in a file that holds several.
    label: str = ""  # The day's name that it goes by there.


class Found(NamedTuple):
    days: list[str]  # Those that the grader gave.
    files: list[File]  # All else where the reports lie. Some may be days that were not given.
    deeper: dict[str, Day]  # Below the grader's own days. They need no report, but any is graded.
    are_theirs: bool = False  # The days are the candidate's own, so those not given are bad.


def find(path: str, against: str | None) -> Found:
    if against is None:
        return Found(_days_in(path), [], {})
    if not os.path.isdir(against):
        with naming_file(against):
            os.stat(against)
        return Found(_days_in(path), [_read(against)._replace(kind=REPORT)], {})
    if os.path.isdir(path) and os.path.samefile(path, against):
        return _submission(path)
    days = _days_in(path)
    deeper = _deeper_days(path, set(days), against)
    given = set(map(os.path.abspath, [*days, *deeper]))
    paths = [each for each in _json_files(against) if os.path.abspath(each) not in given]
    return Found(days, [_read_listed(each) for each in paths], deeper)


def _submission(folder: str) -> Found:
    """Take as days the sound ones, and any bad file that is named like one.

    Loading a bad one then names its fault. Other bad files may be fixtures for their own tests.
    """
    files = [_read_listed(path) for path in _json_files(folder)]
    sound = {path for path, day in days_not_given(files).items() if day}
    names = {words(Path(path).stem) for path in sound}
    usual = DAY_WORDS.union(*names)

    def is_day(file: File) -> bool:
        name = words(Path(file.path).stem)
        if file.path in sound:
            return True
        if file.kind not in (DAY, UNREAD) or (file.kind == UNREAD and _is_report_json(file)):
            return False
        if _is_too_large(file) or not names:
            return True
        if name in names:
            return file.kind == DAY  # A broken file under a day's name is that day's report.
        is_usual = all(word.isdecimal() or word in usual for word in name)
        return name in _EXERCISES_DAYS or (is_usual and any(map(str.isdecimal, name)))

    days, rest = [], []
    for file in files:
        if is_day(file):
            days.append(file.path)
        else:
            rest.append(file)
    return Found(_some(folder, days), rest, {}, are_theirs=True)


def _days_in(path: str) -> list[str]:
    """The days at this path: the file itself, or the folder's own, or else its subfolders'."""
    if not os.path.isdir(path):
        with naming_file(path):
            os.stat(path)
        return [path]
    # A larger file is taken for a day, which saves reading it twice.
    top = [_read_listed(each, limit_mib=1) for each in _json_files(path, below=False)]
    if days := [file.path for file in top if not _is_output(file)]:
        return days
    below = [file for file in map(_read_listed, _json_files(path)) if not _is_output(file)]
    return _some(path, [file.path for file in below if file.kind != OTHER])


def _some(folder: str, days: list[str]) -> list[str]:
    if not days:
        raise FastBoxError(f"{folder}: the folder has no day files (*.json)")
    return days


def _is_output(file: File) -> bool:
    """Whether a file among the grader's days is a report. Any other is taken for a day."""
    if file.kind in (DAY, REPORT):
        return file.kind == REPORT
    return _is_report_json(file) or _names_a_best_agent(file)


def _is_report_json(file: File) -> bool:
    return plain_words(Path(file.path).stem) == ("report",)


def _names_a_best_agent(file: File) -> bool:
    return isinstance(file.document, dict) and "best_agent" in file.document


def _is_too_large(file: File) -> bool:
    return file.kind == UNREAD and file.data is None and os.path.isfile(file.path)


def may_be_replaced(path: str) -> bool:
    """Whether nothing lies there, or only an empty file or a report in the brief's shape."""
    if not os.path.exists(path):
        return True
    file = _read_listed(path)
    if file.kind != REPORT or not _names_a_best_agent(file):
        return file.data == b"" or file.document == {"best_agent": None}
    best = file.document["best_agent"]
    return best is None or is_row(file.document.get(str(best)))


def _deeper_days(path: str, days: set[str], against: str) -> dict[str, Day]:
    """The folder's other sound days. If the candidate's folder lies in it, those are not ours."""
    if not os.path.isdir(path):
        return {}
    paths = [each for each in _json_files(path) if each not in days]
    if way_down(path, against):
        paths = [each for each in paths if not way_down(against, each)]
    files = [file for file in map(_read_listed, paths) if file.kind == DAY]
    return {each: day for each, day in days_not_given(files).items() if day}


def _json_files(path: str, below: bool = True) -> list[str]:
    """The folder's JSON files, with 2 before 10. A link to a folder is not followed."""
    with naming_file(path):
        os.listdir(path)  # To name what is wrong.
    found: list[str] = []
    locked: list[OSError] = []
    for folder, folders, names in os.walk(path, onerror=locked.append):
        folders[:] = [name for name in folders if below and not _is_installed(Path(folder, name))]
        found += [os.path.join(folder, n) for n in names if re.match(r"(?is)[^.].*\.json\Z", n)]
    found += [error.filename for error in locked]  # Reading them fails, which tells the user.
    found.sort(key=lambda each: (re.sub("[0-9]+", lambda n: n[0].zfill(255), each.lower()), each))
    return found


def _is_installed(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return folder.name.startswith(".") or folder.name in _INSTALLED or is_environment


def is_pipe(path: str) -> bool:
    """Whether the path is a pipe or a device, which could make a reader wait for ever."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _read_listed(path: str, limit_mib: int = _MAX_REPORT_MIB) -> File:
    if is_pipe(path):
        return File(path, UNREAD, fault=f"{path}: not an ordinary file")
    file = _read(path, limit_mib)
    return File(path, DAY) if file.kind == DAY else file


def _read(path: str, limit_mib: int = _MAX_REPORT_MIB) -> File:
    data = None
    try:
        with naming_file(path):
            data = read_bytes(path, limit_mib)
            document = parse_json(data)
    except FastBoxError as error:
        # What we may not open could hold anything, so it is not passed over as a broken file is.
        is_locked = isinstance(error.__context__, PermissionError)
        return File(path, LOCKED if is_locked else UNREAD, data, fault=str(error))
    return File(path, _kind_of(document, Path(path).stem), data, document)


def _kind_of(document: Any, name: str) -> str:
    keys = {key.lower() for key in document} if isinstance(document, dict) else set()
    if {"warehouses", "agents", "packages"} <= keys:
        return DAY  # Even with its expected report inside.
    if has_briefs_rows(document):
        return REPORT
    is_part_of_a_day = "warehouses" in keys or {"agents", "packages"} <= keys
    may_be_report = "best_agent" in keys or has_report_word(name)
    return DAY if is_part_of_a_day and not may_be_report else OTHER


def days_not_given(files: list[File]) -> dict[str, Day | None]:
    """Load the days among these files in silence. A day that we refuse is None."""
    days: dict[str, Day | None] = {file.path: None for file in files if file.kind == DAY}
    for path in [*days, *(file.path for file in files if _is_too_large(file))]:
        with suppress(FastBoxError), redirect_stderr(io.StringIO()):
            days[path] = read_day(path)
    return days
