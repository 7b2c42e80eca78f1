"""What a journal's lines say beyond the dispatcher's own state: cursors, and unsent answers."""

from __future__ import annotations

from typing import Any

from extras.dispatch.core.protocol import (
    CARRIED,
    CLOSED,
    CURSOR,
    KEYSET,
    ORDER_CHANNELS,
    REFUSED,
    SENT,
    STARTED,
    TICKS_PER_SECOND,
    Json,
    timetoken_or_zero,
)
from extras.dispatch.core.values import reading_an_opening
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
        self.began = 0  # The timetoken at which this file of the journal began, once it has one.
        self.closed_as = ""  # The name that its last line gives it, if that line closes it.
        self.lacks_its_state = False  # It follows another file, but has had no CARRIED note.

    def note(self, event: Json, answers: list[Json]) -> None:
        """Take account of a line of the journal."""
        self.lines += 1
        self.unsent.update(enumerate(answers, self.answers))
        self.answers += len(answers)
        self.notices.hear(event, answers)
        self.lasting_lines += bool(answers) or event["channel"] in (*ORDER_CHANNELS, SENT, REFUSED)
        self.began = self.began or timetoken_or_zero(event)
        self.closed_as = event["as"] if event["channel"] == CLOSED else ""
        self.lacks_its_state |= "follows" in event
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
        elif event["channel"] == CARRIED:
            self._restore(event)

    def saved(self) -> Json:
        """The ledger's part of a CARRIED note."""
        return {
            "began": self.began,
            "keyset": self.keyset,
            "firstStart": self.first_start,
            "cursors": self.cursors,
            "answers": self.answers,
            "unsent": list(self.unsent.items()),
            "heard": sorted(self.heard),
            "notices": self.notices.saved(),
        }

    def _restore(self, note: Json) -> None:
        with reading_an_opening():
            self.began, self.keyset = int(note["began"]), str(note["keyset"])
            self.first_start, self.cursors = int(note["firstStart"]), dict(note["cursors"])
            self.heard = {(str(channel), str(timetoken)) for channel, timetoken in note["heard"]}
        self.answers, self.unsent = carried_answers(note)
        self.lacks_its_state = False
        self.lasting_lines += 1

    def shrink(self) -> None:
        since = f"{int(self.cursors.get('orders', [0])[0]) - _REPEAT_TICKS:017}"
        self.heard = {each for each in self.heard if each[1] > since}


def carried_answers(note: Json) -> tuple[int, dict[int, Json]]:
    """How many answers came before a CARRIED note, and those that were unsent, by their numbers."""
    with reading_an_opening():
        return int(note["answers"]), {int(number): dict(each) for number, each in note["unsent"]}


def identity(event: Json) -> tuple[str, str]:
    return event["channel"], str(event.get("timetoken"))
