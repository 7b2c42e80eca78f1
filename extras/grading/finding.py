"""Find the days, and the other JSON files among which their reports lie."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Collection
from contextlib import redirect_stderr, suppress
from pathlib import Path
from typing import Any, NamedTuple

from extras.days import read_day
from extras.files import naming_file, read_bytes
from extras.grading.reports import is_report, only_numbers, parse_json
from main import Day, FastBoxError

DAY, REPORT, OTHER, UNREAD = "day", "report", "other", "unread"
_MAX_REPORT_MIB = 64
_INSTALLED = "node_modules", "site-packages"
_COPY_MARK = r"\(\d+\)|(?<![a-z])(v|copy[-_ ]?)\d+"
_DATE = r"(19|20)\d\d[-_.]\d\d?[-_.]\d\d?|\d\d?[-_.]\d\d?[-_.](19|20)\d\d|[1-9]\d{5,}|\d{8,}"
_MARKS = re.compile(rf"{_COPY_MARK}|(?<!\d)({_DATE})[-_.:t \d]*?(?![-_.:t ]?\d)")

Words = tuple[str, ...]


class File(NamedTuple):
    path: str
    kind: str  # By what it holds.
    data: bytes | None = None  # Kept, unless it is a day, so that no report is read again.
    document: Any = None
    fault: str = ""  # Why it is unread.


class Found(NamedTuple):
    days: list[str]  # Those that the grader gave.
    files: list[File]  # All else where the reports lie. Some may be days that were not given.
    deeper: dict[str, Day]  # Below the grader's own days. They need no report, but any is graded.
    has_every_day: bool = False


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
    files = [_read_listed(path) for path in _json_files(folder)]
    names = {words(Path(file.path).stem) for file in files if file.kind == DAY}
    days, rest = [], []
    for file in files:
        # A file that does not parse may be a day, and loading it names the fault.
        if file.kind in (DAY, UNREAD) and not is_plainly_report(file, names):
            days.append(file.path)
        else:
            rest.append(file)
    if not days:
        raise FastBoxError(f"{folder}: the folder has no day files (*.json)")
    return Found(days, rest, {}, has_every_day=True)


def _days_in(path: str) -> list[str]:
    """The file itself, or the folder's own but for its reports, or failing those the days below."""
    if not os.path.isdir(path):
        with naming_file(path):
            os.stat(path)
        return [path]
    top = _json_files(path, below=False)
    # A larger file is taken for a day, which saves reading it twice.
    days = [each for each in top if not is_plainly_report(_read_listed(each, limit_mib=1), ())]
    return days or _submission(path).days


def _deeper_days(path: str, days: set[str], against: str) -> dict[str, Day]:
    """The folder's other sound days. If the candidate's folder lies in it, those are not ours."""
    if not os.path.isdir(path):
        return {}
    paths = [each for each in _json_files(path) if each not in days]
    if way_down(path, against):
        paths = [each for each in paths if not way_down(against, each)]
    files = [file for file in map(_read_listed, paths) if file.kind == DAY]
    return {each: day for each, day in days_not_given(files).items() if day}


def way_down(root: str, path: str) -> Words:
    """The way down from the root to the file, its own name last. Empty if it lies outside."""
    top, whole = os.path.join(os.path.abspath(root), ""), os.path.abspath(path)
    return tuple(whole[len(top) :].split(os.sep)) if whole.startswith(top) else ()


def _json_files(path: str, below: bool = True) -> list[str]:
    """In natural order: 2 before 10. A link to a folder may lead anywhere, and is not followed."""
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
    """Or a device. One that lies in a folder is not opened, as it might wait for ever."""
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
        return File(path, UNREAD, data, fault=str(error))
    return File(path, _kind_of(document), data, document)


def _kind_of(document: Any) -> str:
    keys = {key.lower() for key in document} if isinstance(document, dict) else set()
    if {"warehouses", "agents", "packages"} <= keys:
        return DAY  # Even with its expected report inside.
    if is_report(document):
        return REPORT
    return DAY if "warehouses" in keys or {"agents", "packages"} <= keys else OTHER


def days_not_given(files: list[File]) -> dict[str, Day | None]:
    """The candidate's other days. They are not graded, so nothing is said of their faults."""
    days: dict[str, Day | None] = {file.path: None for file in files if file.kind == DAY}
    too_large = [file.path for file in files if file.kind == UNREAD and file.data is None]
    for path in [*days, *filter(os.path.isfile, too_large)]:
        with suppress(FastBoxError), redirect_stderr(io.StringIO()):
            days[path] = read_day(path)
    return days


def is_plainly_report(file: File, day_names: Collection[Words]) -> bool:
    """report.json and case_1_report.json are reports whatever they hold, and so may be bad ones."""
    if file.kind in (DAY, REPORT):
        return file.kind == REPORT
    name = words(Path(file.path).stem)
    if "report" not in name:
        return file.data is not None and name in day_names  # One too large to read is that day.
    if isinstance(file.document, dict) and only_numbers(file.document):
        return True  # Under another name, bare numbers may be someone's settings.
    rest = tuple(word for word in name if word != "report")
    return rest in day_names or plain_words(Path(file.path).stem) == ("report",)


def words(name: str) -> Words:
    """So that Case-01 is case_1, and case_1 is not within case_10."""
    found = re.findall(r"[^\W\d_]+|[0-9]+", name.lower()) or [name]
    return tuple(str(int(word)) if word.isdecimal() else word for word in found)


def plain_words(name: str) -> Words:
    """Without a date stamp or a copy's mark."""
    return words(_MARKS.sub(" ", name.lower()))
