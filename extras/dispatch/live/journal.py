"""The journal: an event log that replay can read, with notes of what `live` knew and did."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.outbox import Rejected
from extras.dispatch.core.protocol import CURSOR, SENT, TIMEOUT_SETTING, Json
from extras.dispatch.live.rest import Cursor
from extras.dispatch.logs.eventlog import parse_line
from extras.dispatch.logs.ledger import Ledger, has_lost_lines, load_checkpoint, save_checkpoint
from extras.files import naming_file
from extras.terminal import warn
from main import FastBoxError

_CHECKPOINT_LINES = 20_000  # A restart reads so many at most, in about half a second.
_OPENING = f'{{"channel": "{TIMEOUT_SETTING}"'.encode()


class Past(NamedTuple):
    cursors: dict[str, Cursor]
    unsent: dict[int, Json]
    answers: int


def journal_line(event: Json) -> str:
    """Not all escaped to ASCII, or a message that PubNub allows could outgrow replay's limit."""
    return json.dumps(event, ensure_ascii=False).encode(errors="backslashreplace").decode()


def cursor_line(feed: str, cursor: Cursor) -> str:
    return journal_line({"channel": CURSOR, "feed": feed, "at": cursor})


class Journal:
    def __init__(self, path: str) -> None:
        if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
            raise FastBoxError(f"{path}: the journal must be an ordinary file")
        self._path, self._writing = path, threading.RLock()
        self.ledger, self._checkpointed = Ledger(), 0
        self._failure: OSError | None = None
        with self._naming_write_errors():
            self._file = open(path, "a+b")  # noqa: SIM115 (it stays open, and locked, until close)
        try:
            _lock(self._file.fileno())
        except OSError as error:
            self._file.close()
            if not isinstance(error, (BlockingIOError, PermissionError)):
                raise FastBoxError(f"{path}: cannot lock: {error.strerror}") from None
            raise FastBoxError(f"{path}: another `live` is already using this journal") from None

    def rebuild(self, dispatcher: Dispatcher) -> Past:
        """Play the journal to the dispatcher from its checkpoint, and find what is left to do."""
        if has_lost_lines(self._path):
            risk = "so a finished order may be dispatched again; restore it, unless it is to be new"
            warn(f"{self._path}: warning: the journal is shorter than its checkpoint, {risk}")
        blank = dict(vars(dispatcher))
        ledger, start = load_checkpoint(self._path, dispatcher)
        if start:
            with suppress(Exception):  # If the fault is the journal's own, it is met again below.
                return self._read_on(dispatcher, ledger, start)
            vars(dispatcher).update(blank)
        return self._read_on(dispatcher, Ledger(), 0)

    def _read_on(self, dispatcher: Dispatcher, ledger: Ledger, start: int) -> Past:
        self.ledger, self._checkpointed = ledger, ledger.lines
        with naming_file(self._path):
            for number, line in enumerate(self._whole_lines(start), start=ledger.lines + 1):
                try:
                    event = parse_line(line.decode())
                    ledger.note(event, dispatcher.handle(event))
                except Rejected as rejection:
                    ledger.note(event, list(rejection.answers))
                except (FastBoxError, LookupError, TypeError, ValueError, RecursionError) as error:
                    cause = f" ({error})" if isinstance(error, FastBoxError) else ""
                    advice = "restore it, or move it away to start afresh"
                    raise FastBoxError(
                        f"line {number} of the journal is damaged{cause}; {advice}"
                    ) from None
                if number % _CHECKPOINT_LINES == 0:
                    self._shrink(dispatcher)
                if number == _CHECKPOINT_LINES + 1 and not start:  # This can take minutes.
                    warn(f"{self._path} has no usable checkpoint, so all of it is being read")
        dispatcher.take_warnings()  # They were shown at the time.
        cursors = {feed: Cursor(*at) for feed, at in ledger.cursors.items()}
        return Past(cursors, dict(ledger.unsent), ledger.answers)

    def record(self, entries: list[tuple[str, Json, list[Json]]]) -> None:
        """Each line, with its event and its answers. Those must not go out before it is on disk."""
        with self._writing:
            self.append([entry[0] for entry in entries], any(entry[2] for entry in entries))
            for _, event, answers in entries:
                self.ledger.note(event, answers)

    def checkpoint(self, dispatcher: Dispatcher, after_lines: int | None = None) -> None:
        """Only between events, when the dispatcher has heard just what the journal holds."""
        with self._writing:
            if self.ledger.lines - self._checkpointed >= (after_lines or _CHECKPOINT_LINES):
                self._checkpointed = self.ledger.lines
                self._shrink(dispatcher)
                self.append([], to_disk=True)
                try:
                    save_checkpoint(self._path, dispatcher, self.ledger)
                except Exception as error:  # It is only a cache. Pickle balks at deep nesting.
                    cause = getattr(error, "strerror", None) or error
                    warn(f"{self._path}: warning: cannot write its checkpoint: {cause}")

    def _shrink(self, dispatcher: Dispatcher) -> None:
        dispatcher.orders.shrink(dispatcher.latest_time())
        self.ledger.shrink()

    def append(self, lines: list[str], to_disk: bool = False) -> None:
        with self._writing, self._naming_write_errors():
            if self._failure:  # The line that it tore must stay the last.
                raise self._failure
            self._file.write("".join(f"{line}\n" for line in lines).encode())
            self._file.flush()
            if to_disk:
                os.fsync(self._file.fileno())

    def mark_sent(self, answer: int) -> None:
        note = {"channel": SENT, "answer": answer}
        self.record([(journal_line(note), note, [])])

    def close(self) -> None:
        with self._writing, suppress(OSError):  # A failed write has been reported already.
            self._file.close()

    def _whole_lines(self, start: int) -> Iterator[bytes]:
        """A torn last line is cut off. Nothing was published on its account."""
        self._file.seek(0)
        if not _OPENING.startswith(self._file.read(len(_OPENING))):
            raise FastBoxError("this is not a journal of `live`; name another file with --log")
        end = self._file.seek(start)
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
