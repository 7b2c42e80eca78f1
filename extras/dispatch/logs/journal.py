"""The journal of `live`: an event log with notes of what it knew and did.

The dispatcher's answers are not in a journal. It gives the same ones again, so numbers will do.
"""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from extras.dispatch.core.dispatcher import Dispatcher, Rejected
from extras.dispatch.core.protocol import SENT, STARTED, Json
from extras.dispatch.core.rules import Rules
from extras.dispatch.logs import checkpoint
from extras.dispatch.logs.checkpoint import Checkpoint
from extras.dispatch.logs.eventlog import answer_line, parse_line
from extras.dispatch.logs.ledger import Ledger
from extras.files import JOURNAL_OPENING, PRIVATE, naming_file, open_private, try_lock
from extras.terminal import warn
from main import FastBoxError

_CHECKPOINT_LINES = 20_000  # A restart reads so many at most, in about half a second.


class Entry(NamedTuple):
    line: str
    event: Json
    answers: list[Json]
    rejection: str = ""


class Mark(NamedTuple):
    """A place in the journal that it may be possible to go back to."""

    offset: int
    lines: int
    lasting_lines: int


class Journal:
    """Opening it locks it, and brings its `dispatcher` up to its last line."""

    def __init__(self, path: str) -> None:
        if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
            raise FastBoxError(f"{path}: the journal must be an ordinary file")
        self._path, self._writing = path, threading.RLock()
        self._failure: OSError | None = None
        self._checkpointed = 0  # So many lines.
        checkpoint.refuse_if_cut_short(path)
        with self._naming_write_errors():
            self._file = open(path, "a+b", opener=open_private)  # noqa: SIM115 (it holds the lock)
        try:
            if not try_lock(self._file.fileno(), path):
                raise FastBoxError(f"{path}: another `live` is already using this journal")
            self._refuse_another_file()
            self._tighten()
            self._rebuild()
        except BaseException:
            self.close()
            raise

    def decide(self, event: Json) -> Entry:
        """Raises FastBoxError for an event that gets no answer. The entry is yet to be recorded."""
        line = _line(event)
        try:
            return Entry(line, event, answer_line(self.dispatcher, line))
        except Rejected as rejection:
            return Entry(line, event, list(rejection.answers), str(rejection))

    def record(self, entries: list[Entry]) -> list[tuple[int, Json]]:
        """Returns their answers, numbered, which may go out now that their causes are on disk."""
        answers = [answer for entry in entries for answer in entry.answers]
        with self._writing:
            self._append([entry.line for entry in entries], to_disk=bool(answers))
            first = self.ledger.answers
            for entry in entries:
                self.ledger.note(entry.event, entry.answers)
        return list(enumerate(answers, first))

    def mark_first_start(self, nanoseconds: int) -> None:
        """Unless an earlier run has. Orders are heard from then, even if PubNub is slow."""
        if not (self.ledger.first_start or self.ledger.cursors):
            self.record([note_entry({"channel": STARTED, "at": str(nanoseconds)})])
            self._append([], to_disk=True)

    def mark_sent(self, answer: int) -> None:
        self.record([note_entry({"channel": SENT, "answer": answer})])

    def checkpoint(self, after_lines: int | None = None) -> None:
        """Only between events, when the dispatcher has heard just what the journal holds."""
        with self._writing:
            if self.ledger.lines - self._checkpointed >= (after_lines or _CHECKPOINT_LINES):
                self._checkpointed = self.ledger.lines
                self._shrink()
                self._append([], to_disk=True)
                try:
                    checkpoint.write_checkpoint(self._path, self.dispatcher, self.ledger)
                except Exception as error:  # It is only a cache. Pickle balks at deep nesting.
                    cause = getattr(error, "strerror", None) or error
                    warn(f"{self._path}: warning: cannot write its checkpoint: {cause}")

    def mark(self) -> Mark:
        return Mark(os.path.getsize(self._path), self.ledger.lines, self.ledger.lasting_lines)

    def close_as_it_was(self, mark: Mark) -> bool:
        """Take back the lines since the mark. False, with nothing done, if any has to stay."""
        with self._writing, self._naming_write_errors():
            if self.ledger.lasting_lines != mark.lasting_lines or self._checkpointed > mark.lines:
                return False
            self._file.truncate(mark.offset)
            self.close()
            if not mark.offset:
                os.remove(self._path)
            return True

    def close(self) -> None:
        with self._writing, suppress(OSError):  # A failed write has been reported already.
            self._file.close()

    def _refuse_another_file(self) -> None:
        self._file.seek(0)
        if not JOURNAL_OPENING.startswith(self._file.read(len(JOURNAL_OPENING))):
            advice = "name another file with --log"
            raise FastBoxError(f"{self._path}: this is not a journal of `live`; {advice}")

    def _tighten(self) -> None:
        """They hold customers' addresses. On Windows, only their folder's rights protect them."""
        suffixes = ("", checkpoint.SUFFIX, checkpoint.DRAFT_SUFFIX) if os.name == "posix" else ()
        for path in (self._path + suffix for suffix in suffixes):
            try:
                if os.path.isfile(path) and os.stat(path).st_mode & 0o077:
                    os.chmod(path, PRIVATE)
            except OSError as error:
                cause = (
                    f"others can read its addresses, and that cannot be changed: {error.strerror}"
                )
                raise FastBoxError(f"{path}: {cause}") from None

    def _rebuild(self) -> None:
        failure = None
        if saved := checkpoint.read_checkpoint(self._path):
            try:
                return self._read_on(saved)
            except Exception as error:  # If the fault is the journal's own, it is met again below.
                failure = error
        self._read_on(Checkpoint(Dispatcher(Rules()), Ledger(), 0))
        if failure:
            checkpoint.warn_of_our_bug(self._path, failure)

    def _read_on(self, state: Checkpoint) -> None:
        self.dispatcher, self.ledger, start = state
        self._checkpointed = self.ledger.lines
        with naming_file(self._path):
            for number, line in enumerate(self._whole_lines(start), start=self.ledger.lines + 1):
                try:
                    event = parse_line(line.decode())
                    self.ledger.note(event, self.dispatcher.handle(event))
                except Rejected as rejection:
                    self.ledger.note(event, list(rejection.answers))
                except (FastBoxError, LookupError, TypeError, ValueError, RecursionError) as error:
                    cause = f" ({error})" if isinstance(error, FastBoxError) else ""
                    advice = "restore it, or move it away to start afresh"
                    raise FastBoxError(
                        f"line {number} of the journal is damaged{cause}; {advice}"
                    ) from None
                if number % _CHECKPOINT_LINES == 0:
                    self._shrink()
                if number == _CHECKPOINT_LINES + 1 and not start:  # This can take minutes.
                    warn(f"{self._path} has no usable checkpoint, so all of it is being read")
        self.dispatcher.take_warnings()  # They were shown at the time.

    def _shrink(self) -> None:
        self.dispatcher.orders.shrink(self.dispatcher.latest_time())
        self.ledger.shrink()

    def _append(self, lines: list[str], to_disk: bool) -> None:
        with self._writing, self._naming_write_errors():
            if self._failure:  # The line that it tore must stay the last.
                raise self._failure
            self._file.write("".join(f"{line}\n" for line in lines).encode())
            self._file.flush()
            if to_disk:
                os.fsync(self._file.fileno())

    def _whole_lines(self, start: int) -> Iterator[bytes]:
        """A torn last line is cut off. Nothing was published on its account."""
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


def note_entry(note: Json) -> Entry:
    """For a note that the dispatcher need not hear. The ledger gets it as a restart would."""
    line = _line(note)
    return Entry(line, json.loads(line), [])


def _line(event: Json) -> str:
    """Not all escaped to ASCII, or a message that PubNub allows could outgrow replay's limit."""
    return json.dumps(event, ensure_ascii=False).encode(errors="backslashreplace").decode()
