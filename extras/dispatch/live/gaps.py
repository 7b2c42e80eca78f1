"""Fill the gaps in the orders feed from PubNub's history, or say what may be missing."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from extras.dispatch.core.protocol import MISSING, ORDER_CHANNELS, TICKS_PER_SECOND, Json
from extras.dispatch.live import rest
from extras.dispatch.live.connection import Connection, Fault, Refused

_OVERLAP_TICKS = 10 * TICKS_PER_SECOND  # A message can be dated before the cursor that missed it.
# A message reaches history some time after it is published, and PubNub gives no bound. So a gap is
# read after the usual lag, and then watched: read again and again, for far longer.
_LAG_SECONDS = 3.0
_WATCH_TICKS = 300 * TICKS_PER_SECOND
_PERSISTENCE = (
    "is Message Persistence on? Without it, orders sent while `live` is away, or in a burst, "
    "can be lost"
)


class _Gap(NamedTuple):
    since: int  # The feed's cursor before it.
    readable_at: float  # By time.monotonic.


class _Watched(NamedTuple):
    since: int
    first_read: int  # A timetoken.


class Gaps:
    def __init__(
        self,
        say: Callable[[str], None],
        now: Callable[[], int],
        note: Callable[[Json], None],
    ) -> None:
        """A span that may be missing is said, and is given to `note` for the journal."""
        self.first_run = 0  # History from before the journal's first run is not our business.
        self.is_refused = False
        self._say, self._now, self._note, self._lock = say, now, note, threading.Lock()
        self._open: list[_Gap] = []
        self._watched: list[_Watched] = []
        self._warned_from: int | None = None

    def are_open(self) -> bool:
        """Whether any has yet to be read for the first time."""
        return bool(self._open)

    def earliest(self, cursor: int) -> int:
        """Up to when nothing can be missing, given the feed's cursor."""
        with self._lock:
            return min([cursor, *(g.since for g in self._open), *(g.since for g in self._watched)])

    def seconds_to_next_reading(self) -> float:
        """Each wait is twice the last."""
        ages = [(self._now() - gap.first_read) / TICKS_PER_SECOND for gap in self._watched]
        return max(min(ages, default=math.inf), _LAG_SECONDS)

    def try_now(self, link: Connection, since: int, is_overflow: bool) -> list[Json]:
        """For the feed, which must not wait: `link` does not retry. What is left, `fill` reads."""
        events: list[Json] = []
        try:
            events = self._read(link, since, is_gap=True)
            is_open = is_overflow and not self.is_refused
        except Fault as fault:
            is_open = True
            if not self._open:
                cause = f"history fails with {link.account.redact(fault.cause)}; retrying"
                self._warn(since, cause, is_retried=True)
        with self._lock:
            if is_open:
                self._open.append(_Gap(since, time.monotonic() + _LAG_SECONDS * is_overflow))
            else:
                self._watch(since, self._now())
        return events

    def fill(
        self, link: Connection, since: int, was_away: bool, hand_in: Callable[[list[Json]], None]
    ) -> None:
        """Read from `since`, or from the earliest gap once history has had time for it."""
        gaps = self._open[:]
        time.sleep(max([0, *(gap.readable_at - time.monotonic() for gap in gaps)]))
        now, is_gap = self._now(), was_away or bool(gaps)
        hand_in(self._read(link, self.earliest(since), is_gap))
        with self._lock:  # Only now, or the journal's cursor could pass what it does not hold.
            del self._open[: len(gaps)]
            self._watched = [gap for gap in self._watched if now - gap.first_read < _WATCH_TICKS]
            if is_gap:
                self._watch(min([since, *(gap.since for gap in gaps)]), now)

    def _watch(self, since: int, now: int) -> None:
        """Only its end can still be on its way to history."""
        if not self.is_refused:
            self._watched.append(_Watched(max(since, now - _WATCH_TICKS), now))

    def _read(self, link: Connection, since: int, is_gap: bool) -> list[Json]:
        events: list[Json] = []
        try:
            for channel in ORDER_CHANNELS:
                events += rest.history(link, channel, max(since - _OVERLAP_TICKS, self.first_run))
        except Refused as refusal:
            if is_gap and since != self._warned_from:
                self._warned_from = since
                self._warn(since, str(refusal), is_retried=False)
            elif not (is_gap or self.is_refused):
                self._say(f"warning: {_PERSISTENCE}. {refusal}")
            self.is_refused = True
        else:
            self.is_refused = False
        return events

    def _warn(self, since: int, cause: str, is_retried: bool) -> None:
        since, now = max(since, self.first_run), self._now()
        if since == self.first_run and not is_retried:  # A new account's likeliest mistake.
            self._say(f"warning: {_PERSISTENCE}, so {_missing_text(since, now, cause)}")
        else:
            self._say(missing_warning(since, now, cause))
        self._note(missing_note(since, now, cause, now, is_retried))


def missing_warning(since: int, until: int, cause: str) -> str:
    return f"warning: {_missing_text(since, until, cause)}"


def missing_note(since: int, until: int, cause: str, now: int, is_retried: bool = False) -> Json:
    """It has no `timetoken`, which would move the dispatcher's clock."""
    times = {"at": str(now), "from": str(since), "until": str(until)}
    return {"channel": MISSING, **times, "cause": cause, "retried": is_retried}


def _missing_text(since: int, until: int, cause: str) -> str:
    span = f"from {local_text(since)} to {local_text(until)}"
    return f"orders and reports {span} may be missing: {cause}"


def local_text(timetoken: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(timetoken // TICKS_PER_SECOND))
