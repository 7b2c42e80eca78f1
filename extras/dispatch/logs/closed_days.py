"""The closed files of a journal: their names, how one is closed, and which ones a date needs.

A file is closed under the local date on which it began, as live_log.2027-01-15.jsonl. The first
line of the next file names it, and says up to what time it had heard.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import count
from typing import NamedTuple

from extras.dispatch.core.protocol import TICKS_PER_MS, TICKS_PER_SECOND
from extras.dispatch.core.values import reading_an_opening
from extras.dispatch.day.times import local_midnight
from extras.dispatch.logs.eventlog import parse_line, read_lines
from extras.files import naming_file, open_private
from main import FastBoxError

NEXT_SUFFIX = ".next"  # Of the new day's file, until it takes the journal's name.


def local_date(timetoken: int) -> date:
    return date.fromtimestamp(timetoken // TICKS_PER_SECOND)


def free_name(journal: str, day: date) -> str:
    """The path to close the journal under. After a backup is restored, a date can come twice."""
    paths = (os.path.join(os.path.dirname(journal), _name(journal, day, n)) for n in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def write_next(journal: str, opening: bytes) -> None:
    """Put the new day's file on disk beside the journal, before anything is moved."""
    with open(journal + NEXT_SUFFIX, "wb", opener=open_private) as file:
        file.write(opening)
        file.flush()
        os.fsync(file.fileno())


def swap(journal: str, closed: str) -> None:
    """Move the journal aside, and the new day's file into its place, or on failure neither."""
    os.rename(journal, closed)
    try:
        os.rename(journal + NEXT_SUFFIX, journal)
    except OSError:
        os.rename(closed, journal)
        raise
    with suppress(OSError):  # So that the names outlast a power cut. Windows opens no folder.
        folder = os.open(os.path.dirname(journal), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def finish_swap(journal: str) -> None:
    """Put the new day's file in place, if a run was killed between the two moves of `swap`."""
    if os.path.exists(journal + NEXT_SUFFIX) and not os.path.exists(journal):
        os.rename(journal + NEXT_SUFFIX, journal)


class _Head(NamedTuple):
    follows: str  # The name of the file before, or "" for a journal's first.
    after: int  # That file holds nothing later than this timetoken.


def files_for(journal: str, day: date) -> Iterator[str]:
    """The journal's files in order, from the first that the date needs. Take as many as it needs.

    A missing file is named only when its turn comes.
    """
    real = os.path.realpath(journal) if os.path.islink(journal) else journal
    dated = _closed_files(real)
    paths = [*(path for _, path in dated), journal]
    index = sum(began <= str(day) for began, _ in dated)  # The first that began after the day.
    while (head := _head(paths[index])).after >= local_midnight(day) * TICKS_PER_MS:
        earlier = [n for n in range(index) if os.path.basename(paths[n]) == head.follows]
        if not index or (not earlier and head.follows <= _name(real, day)):
            raise _missing(real, day, head)
        index = earlier[0] if earlier else index - 1
    yield paths[index]
    while later := paths[index + 1 :]:
        name = os.path.basename(paths[index])
        following = next((path for path in later if _head(path).follows == name), None)
        if not following:
            raise _missing(real, day, _head(later[0]), read_up_to=name)
        index = paths.index(following)
        yield following


def _name(journal: str, day: date, number: int = 1) -> str:
    stem, suffix = os.path.splitext(os.path.basename(journal))
    return f"{stem}.{day}{suffix}" if number == 1 else f"{stem}.{day}.{number}{suffix}"


def _missing(journal: str, day: date, head: _Head, read_up_to: str = "") -> FastBoxError:
    """The error for a gap before this head. Only the last file of a gap has a name that we know."""
    own = _name(journal, day)
    name = head.follows or f"the file that followed {read_up_to}"
    if head.follows > own > read_up_to:
        name = f"{own}, or the closed file that covers that date"
    advice = "put it back beside the journal, or report on one closed file by naming it"
    return FastBoxError(f"{journal}: the report of {day} needs {name}, which is missing; {advice}")


def _closed_files(journal: str) -> list[tuple[str, str]]:
    """Each closed file's date and path, the oldest first."""
    folder = os.path.dirname(journal)
    stem, suffix = map(re.escape, os.path.splitext(os.path.basename(journal)))
    pattern = re.compile(rf"{stem}\.(\d{{4}}-\d\d-\d\d)(?:\.(\d+))?{suffix}")
    with naming_file(journal):
        found = filter(None, map(pattern.fullmatch, os.listdir(folder or ".")))
    in_order = sorted(found, key=lambda match: (match[1], int(match[2] or 1)))
    return [(match[1], os.path.join(folder, match[0])) for match in in_order]


def _head(path: str) -> _Head:
    first = next(read_lines(path, path))
    with naming_file(path), reading_an_opening():
        note = parse_line(first)
        return _Head(str(note.get("follows", "")), int(note.get("after", 0)))
