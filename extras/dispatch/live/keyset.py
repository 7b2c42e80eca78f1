"""A keyset has one run at a time and one journal, and a journal has one keyset.

Otherwise an order would be dispatched twice, or a test order would go to a real driver.
"""

from __future__ import annotations

import hashlib
import os
import re
import stat
import tempfile
import time
from contextlib import suppress
from urllib.parse import SplitResult

from extras.dispatch.core.protocol import KEYSET, Json
from extras.dispatch.logs.closed_days import NEXT_SUFFIX
from extras.files import JOURNAL_OPENING, try_lock
from main import FastBoxError

_TOUCH_SECONDS = 600  # Cleaners of temporary files go by when a file was last changed.
_NOTE = re.compile(rb'^\{"channel": "%s", "digest": "(\w+)"' % KEYSET.encode(), re.MULTILINE)


def keyset_digest(origin: SplitResult, subscribe_key: str) -> str:
    """A digest that stands for the origin and the key, so that the key is never saved."""
    port = None if origin.port in (80, 443) else origin.port
    keyset = repr((origin.hostname, port, origin.path.rstrip("/"), subscribe_key))
    return hashlib.sha256(keyset.encode()).hexdigest()[:32]


def lock_path(digest: str) -> str:
    """The lock's file. On Linux and macOS it is in /var/tmp, which outlasts a restart.

    Another container, a service with its own /var/tmp, or another Windows account has another.
    """
    usual = ["/var/tmp", "/tmp"]  # Not TMPDIR, which may differ from one terminal to the next.
    if os.name == "nt":
        usual = [os.path.expandvars(each) for each in (r"%LOCALAPPDATA%\Temp", "%LOCALAPPDATA%")]
    folder = next((each for each in usual if os.access(each, os.W_OK)), tempfile.gettempdir())
    return os.path.join(folder, f"fastbox-{digest}.lock")


class Keyset:
    """The keyset's lock, held until `close`. Its file names the journal, even after the run."""

    def __init__(self, origin: SplitResult, subscribe_key: str, journal: str) -> None:
        self.digest, self._journal = keyset_digest(origin, subscribe_key), journal
        self.lost_journal = ""  # The one that the lock named, if it is elsewhere and has gone.
        self._path, self._touched_at = lock_path(self.digest), time.monotonic()
        try:
            with suppress(FileExistsError), open(self._path, "xb"):
                os.chmod(self._path, 0o666)  # The next run may be another user's.
            # The folder is everyone's, so a link there could lead to any file of ours.
            descriptor = os.open(self._path, os.O_RDWR | getattr(os, "O_NOFOLLOW", 0))
            self._file = os.fdopen(descriptor, "r+b", 0)
            try:
                self._claim()
            except BaseException:
                self._file.close()
                raise
        except OSError as error:
            raise FastBoxError(f"{self._path}: cannot lock the keyset: {error.strerror}") from None

    def refuse_another(self, journals_digest: str) -> None:
        """Refuse a journal that belongs to another keyset. One that names none is accepted."""
        if journals_digest not in ("", self.digest):
            raise FastBoxError(
                f"{self._journal}: this journal belongs to another keyset or --origin, and its "
                "orders must not go to these drivers; check PUBNUB_SUBSCRIBE_KEY, or name this "
                "keyset's own journal with --log"
            )

    def note(self) -> Json:
        return {"channel": KEYSET, "digest": self.digest}

    def keep_fresh(self) -> None:
        if time.monotonic() - self._touched_at >= _TOUCH_SECONDS:
            self._touched_at = time.monotonic()
            with suppress(OSError):
                os.utime(self._file.fileno() if os.utime in os.supports_fd else self._path)

    def confirm(self) -> None:
        """Record this journal as the keyset's.

        Without this call, `close` puts back the last one.
        """
        self._last = os.path.abspath(self._journal)

    def close(self) -> None:
        with self._file, suppress(OSError):
            self._write(self._last)

    def _claim(self) -> None:
        is_free = try_lock(self._file.fileno(), self._path)
        self._last, own = os.fsdecode(self._file.read(4096)), os.path.abspath(self._journal)
        if not is_free and self._last == own:
            raise FastBoxError(f"{self._journal}: another `live` is already using this journal")
        if not is_free:
            raise FastBoxError(
                f"another `live` is already running on this keyset, with the journal {self._last}; "
                "stop it first, or every order would be dispatched twice"
            )
        if self._last not in ("", own):
            self._refuse_a_second_journal()
        self._write(own)

    def _refuse_a_second_journal(self) -> None:
        try:
            # A run that was killed as it closed a day may have left only the next file.
            if not any(map(self._is_another_journal, [self._last, self._last + NEXT_SUFFIX])):
                self.lost_journal = "" if os.path.lexists(self._last) else self._last
                return
            advice = "Start in its folder, or name it with --log; or, to start afresh, move it "
            advice += "and its checkpoint away"
        except PermissionError:
            advice = "You may not read it, so start as its owner; or, if it is no longer in use, "
            advice += f"empty the keyset's lock, the file {self._path}"
        raise FastBoxError(
            f"this keyset's journal is {self._last}, and with a second one orders could be "
            f"dispatched twice. {advice}"
        )

    def _is_another_journal(self, path: str) -> bool:
        """Whether another journal of this keyset still lies at that path."""
        with suppress(OSError, ValueError):
            if os.path.samefile(path, self._journal):
                return False
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):
                return False
            with open(path, "rb") as file:
                opening = file.read(2**16)
        except PermissionError:
            raise  # It is another user's.
        except (OSError, ValueError):
            return False
        note = _NOTE.search(opening)
        return opening.startswith(JOURNAL_OPENING) and (not note or note[1].decode() == self.digest)

    def _write(self, journal: str) -> None:
        self._file.seek(0)
        self._file.write(os.fsencode(journal))
        self._file.truncate()
        os.fsync(self._file.fileno())
