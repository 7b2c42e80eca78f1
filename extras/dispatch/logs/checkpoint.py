"""A journal's checkpoint: a cache of what its lines have come to, so that a restart is quick.

The file holds a seal of 32 bytes, the journal's length in 8 bytes, and then JSON: the same settings
and state that a new day's file opens with.
"""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.protocol import CARRIED, Json, settings_note
from extras.dispatch.core.rules import LATEST, Rules
from extras.dispatch.logs.ledger import Ledger
from extras.files import open_private
from extras.terminal import warn
from main import FastBoxError

SUFFIX, DRAFT_SUFFIX = ".checkpoint", ".checkpoint.tmp"
_SEAL_BYTES, _OFFSET_BYTES = 32, 8


class Checkpoint(NamedTuple):
    dispatcher: Dispatcher
    ledger: Ledger
    offset: int  # It stands for so many bytes of the journal.


def carried_note(dispatcher: Dispatcher, ledger: Ledger, with_counts: bool) -> Json:
    """All that is needed, beside the settings, to carry on from the journal's last line."""
    ledger.shrink()
    return {"channel": CARRIED, **ledger.saved(), **dispatcher.saved_state(with_counts)}


def write_checkpoint(journal: str, dispatcher: Dispatcher, ledger: Ledger) -> None:
    notes = [settings_note(dispatcher.rules()), carried_note(dispatcher, ledger, with_counts=True)]
    offset = os.path.getsize(journal).to_bytes(_OFFSET_BYTES, "big")
    data = offset + json.dumps({"lines": ledger.lines, "notes": notes}).encode()
    with open(journal + DRAFT_SUFFIX, "wb", opener=open_private) as file:
        file.write(_seal(journal, data) + data)
    os.replace(journal + DRAFT_SUFFIX, journal + SUFFIX)


def read_checkpoint(journal: str) -> Checkpoint | None:
    """The saved state, or None if it is of no use. It needs no lock, so `--status` can read it."""
    try:
        sealed = Path(journal + SUFFIX).read_bytes()
        data = sealed[_SEAL_BYTES:]
        if sealed[:_SEAL_BYTES] != _seal(journal, data):
            return None
    except OSError:
        return None
    dispatcher, ledger = Dispatcher(Rules()), Ledger()
    try:
        saved = json.loads(data[_OFFSET_BYTES:])
        for note in saved["notes"]:
            ledger.note(note, dispatcher.handle(note))
        ledger.lines = saved["lines"]
    except (FastBoxError, LookupError, TypeError, ValueError) as error:
        warn(
            f"{journal}: warning: its checkpoint is sound but cannot be used, which is a bug in "
            f"FastBox ({error!r}). Nothing is lost: the whole journal is read instead"
        )
        return None
    return Checkpoint(dispatcher, ledger, _offset(data))


def refuse_if_cut_short(journal: str) -> None:
    """Refuse a journal that has lost lines. Its checkpoint shows how long it once was."""
    with suppress(OSError), open(journal + SUFFIX, "rb") as file:
        file.seek(_SEAL_BYTES)  # The seal cannot be checked without the lines that are lost.
        offset = _offset(file.read(_OFFSET_BYTES))
        looks_intact = offset < 2**48
        if looks_intact and offset > (os.path.getsize(journal) if os.path.exists(journal) else 0):
            raise FastBoxError(
                f"{journal}: the journal is shorter than its checkpoint, so finished orders could "
                "be dispatched again. Restore the whole journal; or, to start afresh, move both it "
                f"and {journal + SUFFIX} away"
            )


def _offset(data: bytes) -> int:
    return int.from_bytes(data[:_OFFSET_BYTES], "big")


def _seal(journal: str, data: bytes) -> bytes:
    """A digest that differs if the checkpoint is damaged, or is of another journal or format."""
    digest = hashlib.sha256(data + f"rules {LATEST}".encode())
    offset = min(_offset(data), os.path.getsize(journal))  # A damaged one may be anything.
    with open(journal, "rb") as file:
        file.seek(max(offset - 4096, 0))
        digest.update(file.read(min(offset, 4096)))
    return digest.digest()
