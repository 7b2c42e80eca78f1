"""Where a journal's feeds and answers stand, and the checkpoint that saves reading it all again.

The dispatcher's answers are not in a journal. It gives the same ones again, so numbers will do.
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
from typing import Any

import main
from extras.dispatch import core
from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.protocol import (
    CURSOR,
    ORDER_CHANNELS,
    REFUSED,
    SENT,
    TICKS_PER_SECOND,
    Json,
)
from extras.dispatch.logs.notices import Notices

CHECKPOINT_SUFFIX = ".checkpoint"
_REPEAT_TICKS = 600 * TICKS_PER_SECOND  # A cursor can move backwards, but not so far.


class Ledger:
    def __init__(self) -> None:
        self.cursors: dict[str, Any] = {}
        self.unsent: dict[int, Json] = {}
        self.heard: set[tuple[str, str]] = set()  # Of late, on the order channels.
        self.answers = self.lines = 0
        self.notices = Notices()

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
        elif event["channel"] in (SENT, REFUSED):
            del self.unsent[event["answer"]]

    def shrink(self) -> None:
        since = f"{int(self.cursors.get('orders', [0])[0]) - _REPEAT_TICKS:017}"
        self.heard = {each for each in self.heard if each[1] > since}


def identity(event: Json) -> tuple[str, str]:
    return event["channel"], str(event.get("timetoken"))


def save_checkpoint(journal: str, dispatcher: Dispatcher, ledger: Ledger) -> None:
    """Pickled whole, so that no field can be forgotten. It is only a cache of the journal."""
    offset, path = os.path.getsize(journal), journal + CHECKPOINT_SUFFIX
    data = offset.to_bytes(8, "big") + pickle.dumps((dispatcher, ledger))
    Path(f"{path}.tmp").write_bytes(_seal(journal, data) + data)
    os.replace(f"{path}.tmp", path)


def load_checkpoint(journal: str, dispatcher: Dispatcher) -> tuple[Ledger, int]:
    """Bring a new dispatcher up to it, and say at which byte to read on: 0, if it is of no use."""
    with suppress(Exception):  # Whatever is wrong with it, the journal has all that it held.
        _source_digest()  # Now, while the files on disk are still the code that is running.
        sealed = Path(journal + CHECKPOINT_SUFFIX).read_bytes()
        seal, data = sealed[:32], sealed[32:]
        if seal == _seal(journal, data):
            saved, ledger = _OwnClassesOnly(io.BytesIO(data[8:])).load()
            vars(dispatcher).update(vars(saved))
            return ledger, int.from_bytes(data[:8], "big")
    return Ledger(), 0


def has_lost_lines(journal: str) -> bool:
    """Whether the checkpoint beside it stood for more than the journal now holds."""
    with suppress(OSError), open(journal + CHECKPOINT_SUFFIX, "rb") as file:
        file.seek(32)  # Past the seal, which cannot be checked without the lines that are lost.
        offset = int.from_bytes(file.read(8), "big")
        looks_intact = offset < 2**48 and file.read(1) == pickle.PROTO
        return looks_intact and offset > os.path.getsize(journal)
    return False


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
