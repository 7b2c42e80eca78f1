"""What a journal's lines say beyond the dispatcher's own state: cursors, and unsent answers."""

from __future__ import annotations

from typing import Any

from extras.dispatch.core.protocol import (
    CURSOR,
    KEYSET,
    ORDER_CHANNELS,
    REFUSED,
    SENT,
    STARTED,
    TICKS_PER_SECOND,
    Json,
)
from extras.dispatch.logs.status import Notices

_REPEAT_TICKS = 600 * TICKS_PER_SECOND  # A cursor can move backwards, but not so far.


class Ledger:
    """Where a journal's feeds and answers stand."""

    def __init__(self) -> None:
        self.cursors: dict[str, Any] = {}
        self.unsent: dict[int, Json] = {}
        self.heard: set[tuple[str, str]] = set()  # Of late, on the order channels.
        self.answers = self.lines = 0
        self.notices = Notices()
        self.first_start = 0  # In ns since 1970, by this machine's clock.
        self.keyset = ""  # A digest. Empty until PubNub has accepted a run's keys.
        self.lasting_lines = 0  # Those about orders or answers, which must never be taken back.

    def note(self, event: Json, answers: list[Json]) -> None:
        """Take account of a line of the journal."""
        self.lines += 1
        self.unsent.update(enumerate(answers, self.answers))
        self.answers += len(answers)
        self.notices.hear(event, answers)
        self.lasting_lines += bool(answers) or event["channel"] in (*ORDER_CHANNELS, SENT, REFUSED)
        if event["channel"] in ORDER_CHANNELS:
            self.heard.add(identity(event))
        elif event["channel"] == CURSOR:
            self.cursors[event["feed"]] = event["at"]
        elif event["channel"] == KEYSET:
            self.keyset = str(event["digest"])
        elif event["channel"] == STARTED:
            self.first_start = int(event["at"])
        elif event["channel"] in (SENT, REFUSED):
            del self.unsent[event["answer"]]

    def shrink(self) -> None:
        since = f"{int(self.cursors.get('orders', [0])[0]) - _REPEAT_TICKS:017}"
        self.heard = {each for each in self.heard if each[1] > since}


def identity(event: Json) -> tuple[str, str]:
    return event["channel"], str(event.get("timetoken"))
