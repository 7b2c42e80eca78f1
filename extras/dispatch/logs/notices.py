"""What `live` could not take in or send out, gathered from its journal for `--status`."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from extras.dispatch.core.protocol import (
    CLOCK,
    MISSING,
    REFUSED,
    STATUS_UPDATES,
    UNREADABLE,
    Json,
    timetoken_or_zero,
)
from extras.dispatch.core.watch import SHOWN_TICKS

NOTES = CLOCK, MISSING, REFUSED, UNREADABLE  # The only lines with no answers that matter here.


class Notice(NamedTuple):
    at: int
    text: str


class Gap(NamedTuple):
    at: int
    since: int
    until: int
    cause: str
    is_retried: bool


class Notices:
    def __init__(self) -> None:
        self.gaps: list[Gap] = []
        self.rejected: dict[str, Notice] = {}  # By the order's ID.
        self.unreadable: dict[int, Notice] = {}  # By when it was sent, as a restart hears it again.
        self.set_aside: list[Notice] = []

    def hear(self, event: Json, answers: list[Json]) -> None:
        for answer in answers:
            if answer["channel"] == STATUS_UPDATES:
                self._hear_status(answer)
        if event["channel"] in NOTES:
            # These notes decide nothing, so a damaged one is passed over.
            with suppress(LookupError, TypeError, ValueError, OverflowError):
                self._hear_note(event)

    def forget(self, now: int) -> None:
        since = now - SHOWN_TICKS
        self.gaps = [gap for gap in self.gaps if gap.at > since or gap.is_retried]
        self.rejected = {name: each for name, each in self.rejected.items() if each.at > since}
        self.unreadable = {at: each for at, each in self.unreadable.items() if at > since}
        self.set_aside = [each for each in self.set_aside if each.at > since]

    def _hear_status(self, answer: Json) -> None:
        name, status = answer["message"]["orderId"], answer["message"]["status"]
        if status == "rejected":
            text = f"rejected order {name}: {answer['message']['reason']}"
            self.rejected[name] = Notice(timetoken_or_zero(answer), text)
        elif status == "placed":  # The shop has mended it.
            self.rejected.pop(name, None)

    def _hear_note(self, note: Json) -> None:
        now = timetoken_or_zero(note) or _time(note["at"])
        if note["channel"] == MISSING:
            span = _time(note["from"]), _time(note["until"])
            self.gaps.append(Gap(now, *span, str(note["cause"]), bool(note["retried"])))
        elif note["channel"] == UNREADABLE:
            self.unreadable[now] = Notice(now, f"a bad order got no answer: {note['cause']}")
        elif note["channel"] == REFUSED:
            text = f"set aside an answer on {note['on']}: {note['cause']}"
            self.set_aside.append(Notice(now, text))
        else:  # Everything up to now has been heard, so the retries have worked.
            self.gaps = [gap for gap in self.gaps if not (gap.is_retried and gap.until <= now)]
            self.forget(now)


def _time(text: str) -> int:
    return timetoken_or_zero({"timetoken": text})
