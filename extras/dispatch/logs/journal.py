"""The journal of `live`: an event log with notes of what it knew and did, and its checkpoint.

The dispatcher's answers are not in a journal. It gives the same ones again, so numbers will do.
"""

from __future__ import annotations

import hashlib
import io
import json
import os
import pickle
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import main
from extras.dispatch import core
from extras.dispatch.core.dispatcher import Dispatcher, Rejected
from extras.dispatch.core.protocol import (
    CURSOR,
    ORDER_CHANNELS,
    REFUSED,
    SENT,
    STARTED,
    TICKS_PER_SECOND,
    Json,
)
from extras.dispatch.core.rules import Rules
from extras.dispatch.logs.eventlog import answer_line, parse_line
from extras.dispatch.logs.status import Notices
from extras.files import JOURNAL_OPENING, naming_file, try_lock
from extras.terminal import warn
from main import FastBoxError

_CHECKPOINT_LINES = 20_000  # A restart reads so many at most, in about half a second.


_PRIVATE = 0o600  # A journal and its checkpoint hold customers' addresses.
_CHECKPOINT_SUFFIX, _DRAFT_SUFFIX = ".checkpoint", ".checkpoint.tmp"
_REPEAT_TICKS = 600 * TICKS_PER_SECOND  # A cursor can move backwards, but not so far.


class Entry(NamedTuple):
    line: str
    event: Json
    answers: list[Json]
    rejection: str = ""


class Checkpoint(NamedTuple):
    """What a journal's lines have come to, up to so many bytes. A checkpoint holds one."""

    dispatcher: Dispatcher
    ledger: Ledger
    offset: int


class Journal:
    """Opening it locks it, and brings its `dispatcher` up to its last line."""

    def __init__(self, path: str) -> None:
        if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
            raise FastBoxError(f"{path}: the journal must be an ordinary file")
        self._path, self._writing = path, threading.RLock()
        self._failure: OSError | None = None
        self._checkpointed = 0  # So many lines.
        _refuse_if_cut_short(path)
        with self._naming_write_errors():
            self._file = open(path, "a+b", opener=_private)  # noqa: SIM115 (locked until close)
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
                    self._save_checkpoint()
                except Exception as error:  # It is only a cache. Pickle balks at deep nesting.
                    cause = getattr(error, "strerror", None) or error
                    warn(f"{self._path}: warning: cannot write its checkpoint: {cause}")

    def close(self) -> None:
        with self._writing, suppress(OSError):  # A failed write has been reported already.
            self._file.close()

    def _refuse_another_file(self) -> None:
        self._file.seek(0)
        if not JOURNAL_OPENING.startswith(self._file.read(len(JOURNAL_OPENING))):
            advice = "name another file with --log"
            raise FastBoxError(f"{self._path}: this is not a journal of `live`; {advice}")

    def _tighten(self) -> None:
        for path in (self._path + suffix for suffix in ("", _CHECKPOINT_SUFFIX, _DRAFT_SUFFIX)):
            try:
                if os.path.isfile(path) and os.stat(path).st_mode & 0o077:
                    os.chmod(path, _PRIVATE)
            except OSError as error:
                cause = (
                    f"others can read its addresses, and that cannot be changed: {error.strerror}"
                )
                raise FastBoxError(f"{path}: {cause}") from None

    def _rebuild(self) -> None:
        if saved := read_checkpoint(self._path):
            with suppress(Exception):  # If the fault is the journal's own, it is met again below.
                return self._read_on(saved)
        self._read_on(Checkpoint(Dispatcher(Rules()), Ledger(), 0))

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

    def _save_checkpoint(self) -> None:
        """Pickled whole, so that no field can be forgotten."""
        offset, draft = os.path.getsize(self._path), self._path + _DRAFT_SUFFIX
        data = offset.to_bytes(8, "big") + pickle.dumps((self.dispatcher, self.ledger))
        with open(draft, "wb", opener=_private) as file:
            file.write(_seal(self._path, data) + data)
        os.replace(draft, self._path + _CHECKPOINT_SUFFIX)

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
    """For a note that the dispatcher need not hear."""
    return Entry(_line(note), note, [])


def _line(event: Json) -> str:
    """Not all escaped to ASCII, or a message that PubNub allows could outgrow replay's limit."""
    return json.dumps(event, ensure_ascii=False).encode(errors="backslashreplace").decode()


class Ledger:
    """Where a journal's feeds and answers stand."""

    def __init__(self) -> None:
        self.cursors: dict[str, Any] = {}
        self.unsent: dict[int, Json] = {}
        self.heard: set[tuple[str, str]] = set()  # Of late, on the order channels.
        self.answers = self.lines = 0
        self.notices = Notices()
        self.first_start = 0  # In ns since 1970, by this machine's clock.

    def note(self, event: Json, answers: list[Json]) -> None:
        """Take account of a line of the journal."""
        self.lines += 1
        self.unsent.update(enumerate(answers, self.answers))
        self.answers += len(answers)
        self.notices.hear(event, answers)
        if event["channel"] in ORDER_CHANNELS:
            self.heard.add(identity(event))
        elif event["channel"] == CURSOR:
            self.cursors[event["feed"]] = event["at"]
        elif event["channel"] == STARTED:
            self.first_start = int(event["at"])
        elif event["channel"] in (SENT, REFUSED):
            del self.unsent[event["answer"]]

    def shrink(self) -> None:
        since = f"{int(self.cursors.get('orders', [0])[0]) - _REPEAT_TICKS:017}"
        self.heard = {each for each in self.heard if each[1] > since}


def identity(event: Json) -> tuple[str, str]:
    return event["channel"], str(event.get("timetoken"))


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, _PRIVATE)


def _refuse_if_cut_short(journal: str) -> None:
    """Its checkpoint shows how long it once was."""
    checkpoint = journal + _CHECKPOINT_SUFFIX
    with suppress(OSError), open(checkpoint, "rb") as file:
        file.seek(32)  # Past the seal, which cannot be checked without the lines that are lost.
        offset = int.from_bytes(file.read(8), "big")
        looks_intact = offset < 2**48 and file.read(1) == pickle.PROTO
        if looks_intact and offset > (os.path.getsize(journal) if os.path.exists(journal) else 0):
            raise FastBoxError(
                f"{journal}: the journal is shorter than its checkpoint, so finished orders could "
                "be dispatched again. Restore the whole journal; or, to start afresh, move both it "
                f"and {checkpoint} away"
            )


def read_checkpoint(journal: str) -> Checkpoint | None:
    """None if it is of no use. It needs no lock, so the desk can read it while `live` runs."""
    with suppress(Exception):  # Whatever is wrong with it, the journal has all that it held.
        _source_digest()  # Now, while the files on disk are still the code that is running.
        sealed = Path(journal + _CHECKPOINT_SUFFIX).read_bytes()
        seal, data = sealed[:32], sealed[32:]
        if seal == _seal(journal, data):
            dispatcher, ledger = _OwnClassesOnly(io.BytesIO(data[8:])).load()
            return Checkpoint(dispatcher, ledger, int.from_bytes(data[:8], "big"))
    return None


def _seal(journal: str, data: bytes) -> bytes:
    """It breaks if the checkpoint is damaged, or is from another journal, FastBox or Python."""
    digest, offset = hashlib.sha256(data + sys.version.encode()), int.from_bytes(data[:8], "big")
    with open(journal, "rb") as file:
        file.seek(max(offset - 4096, 0))
        digest.update(file.read(min(offset, 4096)))
    digest.update(_source_digest())
    return digest.digest()


@cache
def _source_digest() -> bytes:
    """Of all that turns a journal's lines into the state that is saved."""
    folders = Path(core.__file__).parent, Path(__file__).parent
    sources = [Path(main.__file__), *sorted(path for each in folders for path in each.glob("*.py"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()


class _OwnClassesOnly(pickle.Unpickler):
    """Left alone, pickle would call any function that a file names."""

    def find_class(self, module: str, name: str) -> Any:
        found = getattr(sys.modules.get(module), name, None)
        is_of_logs = module in (__name__, Notices.__module__)
        is_ours = module.startswith(f"{core.__name__}.") or is_of_logs or name == "Counter"
        if is_ours and isinstance(found, type) and found.__module__ == module:
            return found
        raise pickle.UnpicklingError(name)
