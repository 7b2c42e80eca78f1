"""Find a folder's JSON files, and sort them by what they hold."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from extras.days import read_day
from extras.files import decode, naming_file, parse_json, read_bytes
from extras.grading.labels import plain_words, words
from extras.grading.shapes import MAX_REPORT_MIB, is_report, only_numbers
from extras.terminal import warn
from main import Day, FastBoxError

DAY, REPORT, OTHER, UNREAD = "day", "report", "other", "unread"
_INSTALLED = "node_modules", "site-packages"


class File(NamedTuple):
    path: str
    kind: str
    data: bytes | None = None  # Kept, unless it is a day, so that no report is read again.
    document: Any = None


def json_files(path: str, depth: int | None = None) -> list[str]:
    """The file itself, or those down to `depth` folders below it, in natural order: 2 before 10."""
    with naming_file(path):
        os.listdir(path) if os.path.isdir(path) else os.stat(path)  # To name what is wrong.
    found: list[str] = []
    locked: list[OSError] = []
    for folder, folders, names in os.walk(path, True, locked.append, followlinks=depth is not None):
        is_deepest = len(Path(folder).relative_to(path).parts) == depth
        folders[:] = [f for f in folders if not (is_deepest or _is_installed(Path(folder, f)))]
        found += [os.path.join(folder, n) for n in names if re.match(r"(?is)[^.].*\.json\Z", n)]
    found += [error.filename for error in locked]  # Reading them fails, which tells the user.
    found.sort(key=lambda each: (re.sub("[0-9]+", lambda n: n[0].zfill(255), each.lower()), each))
    return found if os.path.isdir(path) else [path]


def _is_installed(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return folder.name.startswith(".") or folder.name in _INSTALLED or is_environment


def read_file(path: str, limit_mib: int = MAX_REPORT_MIB) -> File:
    data = None
    with suppress(FastBoxError, OSError, RecursionError):
        data = read_bytes(path, limit_mib) if os.path.isfile(path) else None  # A pipe reads once.
        document = parse_json(decode(data or b""))
        keys = {key.lower() for key in document} if isinstance(document, dict) else set()
        if "warehouses" in keys and ("packages" in keys or "best_agent" not in keys):
            return File(path, DAY)
        kind = REPORT if is_report(document) else DAY if {"agents", "packages"} <= keys else OTHER
        return File(path, kind, data, document)
    return File(path, UNREAD, data)


def is_plainly_report(file: File, day_names: Collection[tuple[str, ...]]) -> bool:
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


def load_or_warn(path: str) -> Day | None:
    try:
        return read_day(path)
    except FastBoxError as error:
        warn(str(error))
        return None


def day_or_none(path: str) -> Day | None:
    with suppress(FastBoxError):
        return read_day(path) if os.path.isfile(path) else None  # A pipe reads once.
    return None
