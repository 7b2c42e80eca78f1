"""A journal's checkpoint: a cache of what its lines have come to, so that a restart is quick.

The file holds a seal of 32 bytes, the journal's length in 8 bytes, and the state as a pickle.
"""

from __future__ import annotations

import hashlib
import io
import os
import pickle
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import main
from extras.dispatch import core
from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.logs.ledger import Ledger
from extras.dispatch.logs.status import Notices
from extras.files import open_private
from extras.terminal import warn
from main import FastBoxError

SUFFIX, DRAFT_SUFFIX = ".checkpoint", ".checkpoint.tmp"
_SEAL_BYTES, _OFFSET_BYTES = 32, 8


class Checkpoint(NamedTuple):
    dispatcher: Dispatcher
    ledger: Ledger
    offset: int  # It stands for so many bytes of the journal.


def write_checkpoint(journal: str, dispatcher: Dispatcher, ledger: Ledger) -> None:
    """Pickled whole, so that no field can be forgotten."""
    offset = os.path.getsize(journal).to_bytes(_OFFSET_BYTES, "big")
    data = offset + pickle.dumps((dispatcher, ledger))
    with open(journal + DRAFT_SUFFIX, "wb", opener=open_private) as file:
        file.write(_seal(journal, data) + data)
    os.replace(journal + DRAFT_SUFFIX, journal + SUFFIX)


def read_checkpoint(journal: str) -> Checkpoint | None:
    """None if it is of no use. It needs no lock, so the desk can read it while `live` runs."""
    try:
        _source_digest()  # Now, while the files on disk are still the code that is running.
        sealed = Path(journal + SUFFIX).read_bytes()
        data = sealed[_SEAL_BYTES:]
        if sealed[:_SEAL_BYTES] != _seal(journal, data):
            return None
    except OSError:
        return None
    try:
        dispatcher, ledger = _OwnClassesOnly(io.BytesIO(data[_OFFSET_BYTES:])).load()
    except Exception as error:
        warn_of_our_bug(journal, error)
        return None
    return Checkpoint(dispatcher, ledger, _offset(data))


def warn_of_our_bug(journal: str, error: Exception) -> None:
    """A good seal means that this very code wrote the checkpoint, for this very journal."""
    warn(
        f"{journal}: warning: its checkpoint is sound but cannot be used, which is a bug in "
        f"FastBox ({error!r}). Nothing is lost: the whole journal is read instead"
    )


def refuse_if_cut_short(journal: str) -> None:
    """Its checkpoint shows how long it once was."""
    with suppress(OSError), open(journal + SUFFIX, "rb") as file:
        file.seek(_SEAL_BYTES)  # The seal cannot be checked without the lines that are lost.
        offset = _offset(file.read(_OFFSET_BYTES))
        looks_intact = offset < 2**48 and file.read(1) == pickle.PROTO
        if looks_intact and offset > (os.path.getsize(journal) if os.path.exists(journal) else 0):
            raise FastBoxError(
                f"{journal}: the journal is shorter than its checkpoint, so finished orders could "
                "be dispatched again. Restore the whole journal; or, to start afresh, move both it "
                f"and {journal + SUFFIX} away"
            )


def _offset(data: bytes) -> int:
    return int.from_bytes(data[:_OFFSET_BYTES], "big")


def _seal(journal: str, data: bytes) -> bytes:
    """It breaks if the checkpoint is damaged, or is from another journal, FastBox or Python."""
    digest = hashlib.sha256(data + sys.version.encode())
    offset = min(_offset(data), os.path.getsize(journal))  # A damaged one may be anything.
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
        is_of_logs = module in (Ledger.__module__, Notices.__module__)
        is_ours = module.startswith(f"{core.__name__}.") or is_of_logs or name == "Counter"
        if is_ours and isinstance(found, type) and found.__module__ == module:
            return found
        raise pickle.UnpicklingError(f"{module}.{name} is not a class of the state")
