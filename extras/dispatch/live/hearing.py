"""Hearing and catching up: every order comes from its feed or, across a gap, from history."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from extras.dispatch.core.protocol import (
    MISSING,
    ORDER_CHANNELS,
    TICKS_PER_SECOND,
    Json,
    timetoken_or_zero,
)
from extras.dispatch.live import wire
from extras.dispatch.live.fleet import Fleet
from extras.dispatch.live.threads import CaughtUp, Feed, Heard, InboxItem, Threads
from extras.dispatch.live.wire import Batch, Connection, Cursor, Fault, Refused
from extras.text import count_text

_IN_FLIGHT_SECONDS = 0.3  # A poll with news is answered within this, and a quiet one is held.
_BEHIND_SECONDS = 3  # A feed that takes longer to bring what history already has is dead.
_OVERLAP_TICKS = 10 * TICKS_PER_SECOND  # A message can be dated before the cursor that missed it.
# A message reaches history some time after it is published, and PubNub gives no bound. So a gap is
# read after the usual lag, and then watched: read again and again, for far longer.
_LAG_SECONDS = 3.0
_WATCH_TICKS = 300 * TICKS_PER_SECOND
_BUFFER_TICKS = 300 * TICKS_PER_SECOND  # PubNub's buffer may reach 20 minutes back, or far less.
_PERSISTENCE = (
    "is Message Persistence on? Without it, orders sent while `live` is away, or in a burst, "
    "can be lost"
)


class Hearing:
    """Opens the feeds, and catches up at the start, after a loss, for a deadline and on review."""

    def __init__(self, threads: Threads) -> None:
        self.wants_news = threading.Event()  # Set it to catch up now.
        self.fleet = Fleet(threads)
        self._orders = OrderFeed(threads, self.fleet.regroup, self.wants_news)
        self._threads, self._feeds = threads, [self._orders.feed, *self.fleet.feeds]

    def resume(self, cursors: dict[str, Cursor], began_ns: int) -> None:
        """Set the clock and the cursors.

        A new journal hears from `began_ns`, by time.monotonic_ns.
        """
        self._threads.clock.set()
        self._orders.resume(cursors, self._threads.clock.at(began_ns))
        self.fleet.resume(cursors)

    def listen(self, groups: dict[str, list[str]]) -> None:
        """Open the feeds, and keep catching up until the run ends."""
        self._orders.feed.open([])
        self.fleet.regroup(groups)
        drivers = count_text(sum(map(len, groups.values())), "driver")
        self._threads.tell(f"Listening for orders, and to {drivers} in {', '.join(groups)}")
        self._threads.spawn(partial(self.fleet.watch_presence, self._threads.link("presence")))
        self._keep_up()

    def losses(self) -> int:
        return sum(feed.losses() for feed in self._feeds) + self._threads.clock.sleeps

    def review_soon(self) -> None:
        self.fleet.review_soon()
        self.wants_news.set()

    def _keep_up(self) -> None:
        fleet, gaps = self.fleet, self._orders.gaps
        settled: int | None = None  # The losses when we last caught up, if we ever have.
        troubles = self._troubles()
        while True:
            losses = self.losses()
            if any(feed.is_down() for feed in self._feeds):
                time.sleep(0.05)
                continue
            now = self._threads.clock.set()
            if troubles == self._troubles():
                self._orders.recover()
                if self._orders.has_gone_silent():
                    self._threads.network.silences += 1
            if troubles != self._troubles():
                troubles = self._troubles()
                self._reopen_feeds()
                continue
            time.sleep(_IN_FLIGHT_SECONDS)
            if losses != settled:
                fleet.wait_out_cache()
            fleet.call_the_roll()
            self.wants_news.clear()
            if not gaps.are_open():  # One may have opened meanwhile.
                self._threads.tell(CaughtUp(now, losses))
                settled = losses
                self.wants_news.wait(min(fleet.seconds_to_review(), gaps.seconds_to_next_reading()))
            if fleet.seconds_to_review() <= 0:
                fleet.review()
                fleet.reopen_feeds(were_lost=False)
                if gaps.is_refused and self._orders.feed.is_quiet():  # Nothing can show it sound.
                    self._orders.feed.reopen(was_lost=False)

    def _troubles(self) -> tuple[int, int]:
        """Count the signs that a feed has died.

        A dead poll looks quiet, so only others can tell.
        """
        return self._threads.network.silences, self._threads.clock.losses()

    def _reopen_feeds(self) -> None:
        self._threads.tell("warning: the feeds may have dropped in silence; opening them again")
        self._orders.feed.reopen(was_lost=True)
        self.fleet.reopen_feeds(were_lost=True)


class OrderFeed:
    """Orders, reports and cancellations, made whole from history.

    They have a connection, and so a buffer, of their own, which no flood of fixes can fill.
    """

    def __init__(
        self, threads: Threads, regroup: Callable[[], None], wants_news: threading.Event
    ) -> None:
        self.feed = Feed("orders", threads, self._hear, regroup)
        self.gaps = Gaps(threads.tell, threads.clock.now)
        self._tell, self._wants_news, self._now = threads.tell, wants_news, threads.clock.now
        self._history = threads.link("history")
        self._history_once = threads.link("history", retries=False)
        # How many of the feed's losses history has made good. None until it has made good the
        # time before this run.
        self._mended: int | None = None
        self._read_at = 0  # When history was last read, in this run.
        self._brought = self._stored = 0  # The latest timetoken from the feed, and from history.

    def resume(self, cursors: dict[str, Cursor], began: int) -> None:
        """Take up the journal's cursors. A new journal hears from when its first run `began`."""
        if not cursors:
            cursors = {"history": Cursor(str(began))}
            self._tell(Heard("history", Batch([], cursors["history"], False)))
        first_run = cursors.get("history", Cursor())  # Version 1 of the journal has none.
        self.gaps.first_run = int(first_run.timetoken)
        self.feed.cursor = cursors.get("orders", first_run)
        if "orders" not in cursors:
            self._tell(f"Hearing orders sent from {local_text(self.gaps.first_run)} on")

    def recover(self) -> None:
        """Hand in the order channels' history from the feed's cursor on."""
        losses, is_over = self.feed.losses(), not self.feed.is_down()
        since = int(self.feed.cursor.timetoken)
        was_away, now = losses != self._mended, self._now()
        if was_away and self._read_at:  # On waking, the feed may have moved its cursor already.
            since = min(since, self._read_at)
        self.gaps.fill(self._history, since, was_away, self._hand_in)
        self._read_at = now
        if was_away:  # A sound feed may never bring these, as its buffer is small.
            self._brought = max(self._brought, self._stored)
        if self.gaps.is_refused:  # If the feed is only slow, this will be as slow.
            wire.subscribe(self._history, ORDER_CHANNELS, [], Cursor())
        if is_over:
            self._mended = losses

    def has_gone_silent(self) -> bool:
        """Whether history has had something for a while that the feed has not brought."""
        until = time.monotonic() + _BEHIND_SECONDS
        while self._brought < self._stored and not self.feed.is_down():
            if time.monotonic() > until:
                return True
            time.sleep(0.02)
        return False

    def _hand_in(self, events: list[Json]) -> None:
        self._stored = max([self._stored, *map(timetoken_or_zero, events)])
        self._tell(Heard("", Batch(events, Cursor(), False)))

    def _hear(self, feed: Feed, batch: Batch) -> None:
        losses, times = feed.losses(), map(timetoken_or_zero, batch.events)
        self._brought = max([self._brought, int(batch.cursor.timetoken), *times])
        since = int(feed.cursor.timetoken)
        if batch.may_have_gaps or self._mended != losses:
            missed = self.gaps.try_now(self._history_once, since, batch.may_have_gaps)
            batch, self._mended = batch._replace(events=batch.events + missed), losses
        elif int(batch.cursor.timetoken) - since > _BUFFER_TICKS:
            missed = self.gaps.try_after_jump(self._history_once, since)
            batch = batch._replace(events=batch.events + missed)
        # The journal's cursor stays before any gap, so that a restart fills it.
        whole_until = str(self.gaps.earliest(int(batch.cursor.timetoken)))
        cursor = batch.cursor._replace(timetoken=whole_until)
        self._tell(Heard(feed.name, batch._replace(cursor=cursor)))
        if self.gaps.are_open():
            self._wants_news.set()


class _Gap(NamedTuple):
    since: int  # The feed's cursor before it.
    readable_at: float  # By time.monotonic.


class _Watched(NamedTuple):
    since: int
    first_read: int  # A timetoken.


class Gaps:
    """Fills the gaps in the orders feed from history, or says what may be missing."""

    def __init__(self, tell: Callable[[InboxItem], None], now: Callable[[], int]) -> None:
        self.first_run = 0  # History from before the journal's first run is not our business.
        self.is_refused = False
        self._tell, self._now, self._lock = tell, now, threading.Lock()
        self._open: list[_Gap] = []
        self._watched: list[_Watched] = []
        self._warned_from: int | None = None

    def are_open(self) -> bool:
        """Whether any gap has yet to be read for the first time."""
        return bool(self._open)

    def earliest(self, cursor: int) -> int:
        """The time up to which nothing can be missing, given the feed's cursor."""
        with self._lock:
            return min([cursor, *(g.since for g in self._open), *(g.since for g in self._watched)])

    def seconds_to_next_reading(self) -> float:
        """How long until a watched gap is read again. Each wait is twice the last."""
        ages = [(self._now() - gap.first_read) / TICKS_PER_SECOND for gap in self._watched]
        return max(min(ages, default=math.inf), _LAG_SECONDS)

    def try_now(self, link: Connection, since: int, is_overflow: bool) -> list[Json]:
        """Read a gap at once, with no retry, as the feed must not wait.

        `fill` reads what is left.
        """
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

    def try_after_jump(self, link: Connection, since: int) -> list[Json]:
        """Read what the buffer may have dropped, as the cursor has jumped beyond its reach.

        It was most likely only a lull, so it brings no warning. What was dropped is old, and has
        long been in history, so it needs no second reading.
        """
        try:
            return [] if self.is_refused else self._read(link, since, is_gap=False)
        except Fault:
            with self._lock:
                self._open.append(_Gap(since, time.monotonic()))
            return []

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
        """Read the last five minutes of a gap again later, since history can lag."""
        if not self.is_refused:
            self._watched.append(_Watched(max(since, now - _WATCH_TICKS), now))

    def _read(self, link: Connection, since: int, is_gap: bool) -> list[Json]:
        events: list[Json] = []
        try:
            for channel in ORDER_CHANNELS:
                events += wire.history(link, channel, max(since - _OVERLAP_TICKS, self.first_run))
        except Refused as refusal:
            if is_gap and since != self._warned_from:
                self._warned_from = since
                self._warn(since, str(refusal), is_retried=False)
            elif not (is_gap or self.is_refused):
                self._tell(f"warning: {_PERSISTENCE}. {refusal}")
            self.is_refused = True
        else:
            self.is_refused = False
        return events

    def _warn(self, since: int, cause: str, is_retried: bool) -> None:
        since, now = max(since, self.first_run), self._now()
        if since == self.first_run and not is_retried:  # A new account's likeliest mistake.
            self._tell(f"warning: {_PERSISTENCE}, so {_missing_text(since, now, cause)}")
        else:
            self._tell(missing_warning(since, now, cause))
        self._tell(missing_note(since, now, cause, now, is_retried))


def missing_warning(since: int, until: int, cause: str) -> str:
    return f"warning: {_missing_text(since, until, cause)}"


def missing_note(since: int, until: int, cause: str, now: int, is_retried: bool = False) -> Json:
    """The journal's note of a span that may be missing. It moves no clock: it has no timetoken."""
    times = {"at": str(now), "from": str(since), "until": str(until)}
    return {"channel": MISSING, **times, "cause": cause, "retried": is_retried}


def _missing_text(since: int, until: int, cause: str) -> str:
    span = f"from {local_text(since)} to {local_text(until)}"
    return f"orders and reports {span} may be missing: {cause}"


def local_text(timetoken: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(timetoken // TICKS_PER_SECOND))
