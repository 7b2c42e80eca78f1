"""The journal of `live`: an event log with notes of what it knew and did.

The dispatcher's answers are not in a journal. It gives the same ones again, so numbers will do.
"""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from extras.dispatch.core.dispatcher import Dispatcher, Rejected
from extras.dispatch.core.protocol import (
    CLOSED,
    KEYSET,
    SENT,
    STARTED,
    TICKS_PER_SECOND,
    Json,
    settings_note,
)
from extras.dispatch.core.rules import Rules
from extras.dispatch.logs import checkpoint, closed_days
from extras.dispatch.logs.checkpoint import Checkpoint
from extras.dispatch.logs.eventlog import answer_line, parse_line
from extras.dispatch.logs.ledger import Ledger
from extras.files import JOURNAL_OPENING, PRIVATE, naming_file, open_private, try_lock
from extras.terminal import warn
from main import FastBoxError

_RESTORE = "restore it, or move it away to start afresh"
_CHECKPOINT_LINES = 20_000  # A restart reads so many at most, in about half a second.
# On Windows, a file cannot be replaced while another program has it open. These are the waits.
_RETRY_LINES, _RETRY_TICKS = 100, 60 * TICKS_PER_SECOND


class Entry(NamedTuple):
    line: str
    event: Json
    answers: list[Json]
    rejection: str = ""


class Mark(NamedTuple):
    """A place in the journal, to which a refused start may go back."""

    offset: int
    lines: int
    lasting_lines: int


class Journal:
    """The journal's file, with its `dispatcher` and `ledger` brought up to its last line.

    It is locked from when it is made until it is closed.
    """

    def __init__(self, path: str) -> None:
        if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
            raise FastBoxError(f"{path}: the journal must be an ordinary file")
        self._path, self._writing = path, threading.RLock()
        self._failure: OSError | None = None
        self._real = os.path.realpath(path)  # A link stays, and the file that it names is moved.
        self._checkpointed = self._checkpoint_due = 0  # So many lines.
        self._close_failed_at = 0  # A timetoken.
        with self._naming_write_errors():
            closed_days.finish_swap(self._real)
        checkpoint.refuse_if_cut_short(path)
        self._open()
        try:
            self._refuse_another_file()
            self._tighten()
            self._read_on(
                checkpoint.read_checkpoint(path) or Checkpoint(Dispatcher(Rules()), Ledger(), 0)
            )
            self._refuse_a_closed_or_broken_file()
        except BaseException:
            self.close()
            raise

    def decide(self, event: Json) -> Entry:
        """Have the dispatcher answer an event, which is yet to be recorded. A bad one raises."""
        line = _line(event)
        try:
            return Entry(line, event, answer_line(self.dispatcher, line))
        except Rejected as rejection:
            return Entry(line, event, list(rejection.answers), str(rejection))

    def record(self, entries: list[Entry]) -> list[tuple[int, Json]]:
        """Write the entries down, and return their answers, numbered, which may now go out."""
        answers = [answer for entry in entries for answer in entry.answers]
        with self._writing:
            self._append([entry.line for entry in entries], to_disk=bool(answers))
            first = self.ledger.answers
            for entry in entries:
                self.ledger.note(entry.event, entry.answers)
        return list(enumerate(answers, first))

    def mark_first_start(self, nanoseconds: int) -> None:
        """Note when the first run began, unless that is known. Orders are heard from then."""
        if not (self.ledger.first_start or self.ledger.cursors):
            self.record([note_entry({"channel": STARTED, "at": str(nanoseconds)})])
            self._append([], to_disk=True)

    def mark_sent(self, answer: int) -> None:
        self.record([note_entry({"channel": SENT, "answer": answer})])

    def checkpoint(self, is_last: bool = False) -> None:
        """Save the state if enough lines have come, or at the run's last call if any has.

        Call it only between events, when the dispatcher has heard just what the journal holds.
        """
        with self._writing:
            lines = self.ledger.lines
            if lines < (self._checkpointed + 1 if is_last else self._checkpoint_due):
                return
            self._checkpoint_due = lines + _CHECKPOINT_LINES
            self._append([], to_disk=True)
            try:
                checkpoint.write_checkpoint(self._path, self.dispatcher, self.ledger)
                self._checkpointed = lines
            except OSError as error:
                if _is_in_use(error):
                    self._checkpoint_due = lines + _RETRY_LINES
                else:  # It is only a cache.
                    warn(f"{self._path}: warning: cannot write its checkpoint: {error.strerror}")

    def close_day(self, now: int) -> str:
        """If this file began on an earlier date, move it aside, and carry on in a new one.

        Returns the closed file's name, or "". Call it only between events.
        """
        began = closed_days.local_date(self.ledger.began or now)
        is_too_soon = now < self._close_failed_at + _RETRY_TICKS
        if began >= closed_days.local_date(now) or is_too_soon or self._file.closed:
            return ""
        with self._writing:
            closed, length = closed_days.free_name(self._real, began), self._file.seek(0, 2)
            name = os.path.basename(closed)
            self._append([_line({"channel": CLOSED, "as": name})], to_disk=True)
            try:
                self._move_aside(closed, self._opening(name, now))
            except OSError as error:
                self._stay_open(length, error)
                self._close_failed_at = now
                return ""
            self._close_failed_at = self.ledger.lines = 0
            # This run goes on from what it has written, just as a replay of the new file will.
            self._read_on(Checkpoint(self.dispatcher, self.ledger, 0))
            self._checkpointed = self._checkpoint_due = 0
            self.checkpoint()
            return name

    def _opening(self, follows: str, now: int) -> bytes:
        """The first lines of the next file: the settings, the keyset, and the state."""
        link = {"follows": follows, "after": str(self.dispatcher.latest_time())}
        notes = [{**settings_note(self.dispatcher.rules()), **link}]
        if self.ledger.keyset:  # Early in the file, where the keyset's lock looks for it.
            notes.append({"channel": KEYSET, "digest": self.ledger.keyset})
        state = checkpoint.carried_note(self.dispatcher, self.ledger, with_counts=False)
        return "".join(f"{_line(note)}\n" for note in [*notes, {**state, "began": now}]).encode()

    def _move_aside(self, closed: str, opening: bytes) -> None:
        closed_days.write_next(self._real, opening)
        with suppress(FileNotFoundError):  # It would make the new file seem cut short.
            os.remove(self._path + checkpoint.SUFFIX)
        self._checkpoint_due = 0
        self._file.close()  # Windows moves no open file.
        try:
            closed_days.swap(self._real, closed)
        finally:
            with self._naming_write_errors():
                os.stat(self._real)  # If even moving it back has failed, open no empty file there.
            self._open()

    def _stay_open(self, length: int, error: OSError) -> None:
        """Take back the closing line, so that the day goes on in this file for now."""
        with suppress(OSError):
            os.remove(self._real + closed_days.NEXT_SUFFIX)
        with self._naming_write_errors():
            self._file.truncate(length)
        if not (_is_in_use(error) or self._close_failed_at):
            cause = f"cannot close its last day: {error.strerror}"
            warn(f"{self._path}: warning: {cause}; it goes on in the same file, and tries again")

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

    def _open(self) -> None:
        with self._naming_write_errors():
            self._file = open(self._path, "a+b", opener=open_private)  # noqa: SIM115 (for the lock)
        try:
            if not try_lock(self._file.fileno(), self._path):
                raise FastBoxError(f"{self._path}: another `live` is already using this journal")
        except BaseException:
            self.close()
            raise

    def _refuse_a_closed_or_broken_file(self) -> None:
        if self.ledger.closed_as == os.path.basename(self._real):
            advice = "name the journal itself with --log"
            raise FastBoxError(f"{self._path}: this is a closed day of a journal; {advice}")
        if self.ledger.lacks_its_state:
            raise FastBoxError(f"{self._path}: the opening of the journal is damaged; {_RESTORE}")

    def _refuse_another_file(self) -> None:
        self._file.seek(0)
        if not JOURNAL_OPENING.startswith(self._file.read(len(JOURNAL_OPENING))):
            advice = "name another file with --log"
            raise FastBoxError(f"{self._path}: this is not a journal of `live`; {advice}")

    def _tighten(self) -> None:
        """Make the journal and its checkpoint private, as they hold addresses. Windows cannot."""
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

    def _read_on(self, state: Checkpoint) -> None:
        self.dispatcher, self.ledger, start = state
        self._checkpointed = self.ledger.lines
        self._checkpoint_due = self._checkpointed + _CHECKPOINT_LINES
        with naming_file(self._path):
            for number, line in enumerate(self._whole_lines(start), start=self.ledger.lines + 1):
                try:
                    event = parse_line(line.decode())
                    self.ledger.note(event, self.dispatcher.handle(event))
                except Rejected as rejection:
                    self.ledger.note(event, list(rejection.answers))
                except (FastBoxError, LookupError, TypeError, ValueError, RecursionError) as error:
                    cause = f" ({error})" if isinstance(error, FastBoxError) else ""
                    raise FastBoxError(
                        f"line {number} of the journal is damaged{cause}; {_RESTORE}"
                    ) from None
                if number % _CHECKPOINT_LINES == 0:
                    self.dispatcher.orders.shrink(self.dispatcher.latest_time())
                    self.ledger.shrink()
                if number == _CHECKPOINT_LINES + 1 and not start:  # A long file takes a while.
                    warn(f"{self._path} has no usable checkpoint, so all of it is being read")
        self.dispatcher.take_warnings()  # They were shown at the time.

    def _append(self, lines: list[str], to_disk: bool) -> None:
        with self._writing, self._naming_write_errors():
            if self._failure:  # The line that it tore must stay the last.
                raise self._failure
            self._file.write("".join(f"{line}\n" for line in lines).encode())
            self._file.flush()
            if to_disk:
                os.fsync(self._file.fileno())

    def _whole_lines(self, start: int) -> Iterator[bytes]:
        """The lines from `start` on. A torn last one is cut off, as it caused no answer."""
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


def _is_in_use(error: OSError) -> bool:
    """Whether Windows refuses because another program, such as `--status`, has the file open."""
    return sys.platform == "win32" and isinstance(error, PermissionError)


def note_entry(note: Json) -> Entry:
    """An entry for a note that the dispatcher need not hear, as a restart would read it."""
    line = _line(note)
    return Entry(line, json.loads(line), [])


def _line(event: Json) -> str:
    """The event as a line. Escaping it all to ASCII could take it over replay's limit."""
    return json.dumps(event, ensure_ascii=False).encode(errors="backslashreplace").decode()
