"""What the threads tell the main thread."""

from __future__ import annotations

from typing import NamedTuple, Union

from extras.dispatch.core.protocol import Json
from extras.dispatch.live.rest import Batch
from extras.dispatch.live.roster import Roster


class Heard(NamedTuple):
    feed: str
    batch: Batch


class CaughtUp(NamedTuple):
    """All the news up to this time is in the inbox, if no feed has been lost since."""

    timetoken: int
    losses: int


# Text is a line for the terminal, Json a note for the journal, an exception ends the run, and
# None asks for it to end.
Mail = Union[Heard, Roster, CaughtUp, Json, str, Exception, None]
