"""The journal: an event log that replay can read, with notes of where the feeds and answers stand.

The dispatcher's answers are not stored. It gives the same ones again, so their numbers will do.
"""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from extras.dispatch.dispatcher import Dispatcher
from extras.dispatch.eventlog import parse_line
from extras.dispatch.live.rest import Cursor
from extras.dispatch.protocol import TIMEOUT_SETTING, Json
from main import FastBoxError, naming_file

_CURSOR, _SENT = "fastbox.cursor", "fastbox.sent"
_OPENING = f'{{"channel": "{TIMEOUT_SETTING}"'.encode()


class Past(NamedTuple):
    cursors: dict[str, Cursor]
    unsent: dict[int, Json]
    answers: int


def journal_line(event: Json) -> str:
    """Not all escaped to ASCII, or a message that PubNub allows could outgrow replay's limit."""
    return json.dumps(event, ensure_ascii=False).encode(errors="backslashreplace").decode()


def cursor_line(feed: str, cursor: Cursor) -> str:
    return journal_line({"channel": _CURSOR, "feed": feed, "at": cursor})


class Journal:
    def __init__(self, path: str) -> None:
        if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
            raise FastBoxError(f"{path}: the journal must be an ordinary file")
        self._path, self._writing = path, threading.Lock()
        self._failure: OSError | None = None
        with self._naming_write_errors():
            self._file = open(path, "a+b")  # noqa: SIM115 (it stays open, and locked, until close)
        try:
            _lock(self._file.fileno())
        except OSError:
            self._file.close()
            raise FastBoxError(f"{path}: another `live` is already using this journal") from None

    def rebuild(self, dispatcher: Dispatcher) -> Past:
        """Play the journal to the dispatcher, and find what is left to do."""
        cursors, unsent, answers = {}, {}, 0
        with naming_file(self._path):
            for number, line in enumerate(self._whole_lines(), start=1):
                try:
                    event = parse_line(line.decode())
                    for answer in dispatcher.handle(event):
                        unsent[answers] = answer
                        answers += 1
                    if event["channel"] == _CURSOR:
                        cursors[event["feed"]] = Cursor(*event["at"])
                    elif event["channel"] == _SENT:
                        del unsent[event["answer"]]
                except (FastBoxError, LookupError, TypeError, ValueError, RecursionError):
                    advice = "restore it, or move it away to start afresh"
                    raise FastBoxError(
                        f"line {number} of the journal is damaged; {advice}"
                    ) from None
        dispatcher.take_warnings()  # They were shown at the time.
        return Past(cursors, unsent, answers)

    def append(self, lines: list[str], to_disk: bool = False) -> None:
        with self._writing, self._naming_write_errors():
            if self._failure:  # The line that it tore must stay the last.
                raise self._failure
            self._file.write("".join(f"{line}\n" for line in lines).encode())
            self._file.flush()
            if to_disk:
                os.fsync(self._file.fileno())

    def mark_sent(self, answer: int) -> None:
        self.append([journal_line({"channel": _SENT, "answer": answer})])

    def close(self) -> None:
        with self._writing, suppress(OSError):  # A failed write has been reported already.
            self._file.close()

    def _whole_lines(self) -> Iterator[bytes]:
        """A torn last line is cut off. Nothing was published on its account."""
        self._file.seek(0)
        if not _OPENING.startswith(self._file.read(len(_OPENING))):
            raise FastBoxError("this is not a journal of `live`; name another file with --log")
        end = self._file.seek(0)
        for line in self._file:
            if line.endswith(b"\n"):
                end += len(line)
                yield line
        self._file.truncate(end)

    @contextmanager
    def _naming_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failure = error
            raise FastBoxError(f"{self._path}: cannot write: {error.strerror}") from None


def _lock(descriptor: int) -> None:
    """The system lifts the lock when the process ends, however it ends."""
    if sys.platform == "win32":
        import msvcrt

        os.lseek(descriptor, 2**40, os.SEEK_SET)  # Beyond the end, as locked bytes cannot be read.
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        finally:
            os.lseek(descriptor, 0, os.SEEK_SET)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
