"""What the threads that talk to PubNub share: their inbox, their connections, its time, a feed."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple, Union
from weakref import WeakSet

from extras.dispatch.core.protocol import ORDER_CHANNELS, TICKS_PER_SECOND, Json
from extras.dispatch.live import wire
from extras.dispatch.live.wire import (
    Account,
    Batch,
    Closed,
    Connection,
    Cursor,
    Fault,
    Health,
    Network,
    Refused,
)

_QUIET_SECONDS = 20  # Well under the time between reviews, so that the next one sees it.
_JUMP_SECONDS = 15  # More than any answer takes to come, and well under a driver's shortest grace.


class Heard(NamedTuple):
    feed: str
    batch: Batch


class Roster(NamedTuple):
    occupants: dict[str, dict[str, Any]] | None  # None if Here Now has not answered.
    # The earliest time that the cached answer could be from. The events carry this date, so the
    # dispatcher's own rule, to ignore presence older than a driver's last, allows for the cache.
    timetoken: int
    members: frozenset[str | None]  # The drivers in the groups.
    listed_at: float  # When those began to be read, by time.monotonic.


class CaughtUp(NamedTuple):
    """All the news up to this time is in the inbox, if no feed has been lost since."""

    timetoken: int
    losses: int


class Stop:
    """The desk has asked for the run to end."""


# Text is a line for the terminal, Json a note for the journal, and an exception ends the run.
InboxItem = Union[Heard, Roster, CaughtUp, Stop, Json, str, Exception]


class Threads:
    """Makes connections and threads whose news and troubles reach the main thread's inbox."""

    def __init__(self, account: Account) -> None:
        self.inbox: SimpleQueue[InboxItem] = SimpleQueue()
        self.tell: Callable[[InboxItem], None] = self.inbox.put
        self._account, self.network = account, Network()
        self._listening: WeakSet[Connection] = WeakSet()  # So that a replaced feed's is freed.
        self._lock = threading.Lock()
        self.clock = _Clock(self.link("the time"), self.tell)

    def sending_link(self, purpose: str, retries: bool = True) -> Connection:
        """A new connection that stays open after `stop_listening`."""
        return Connection(self._account, Health(purpose, self.tell), retries, self.network)

    def link(self, purpose: str, retries: bool = True) -> Connection:
        link = self.sending_link(purpose, retries)
        with self._lock:
            self._listening.add(link)
        return link

    def stop_listening(self) -> None:
        with self._lock:
            for link in self._listening:
                link.close()

    def spawn(self, work: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            try:
                work()
            except Closed:
                pass
            except Exception as error:  # A thread that died in silence would lose orders.
                self.tell(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread


class _Clock:
    """PubNub's time. This machine's date plays no part in it.

    A machine that sleeps has lost its connections, though none of them shows it. time.monotonic
    stands still meanwhile, so PubNub's time then seems to jump.
    """

    def __init__(self, link: Connection, say: Callable[[str], None]) -> None:
        self.sleeps = 0
        self._link, self._say, self._lock = link, say, threading.Lock()
        self._offset = 0  # PubNub's clock less ours.
        self._is_in_step = False  # So that one sleep is counted once.
        self._checked_at = time.time()

    def set(self) -> int:
        now = wire.time_now(self._link)
        with self._lock:
            if self._has_jumped_to(now):
                self._count_sleep()
            self._offset, self._is_in_step = now - time.monotonic_ns() // 100, True
        return now

    def check_for_sleep(self, latest_timetoken: int) -> None:
        """Count a sleep if the time has jumped. Call it many times a second, before any event.

        A pause between the calls shows a sleep even where time.monotonic has gone on counting.
        """
        with self._lock:
            last, self._checked_at = self._checked_at, time.time()
            has_paused = self._is_in_step and self._checked_at - last > _JUMP_SECONDS
            if has_paused or self._has_jumped_to(latest_timetoken):
                self._count_sleep()

    def _has_jumped_to(self, timetoken: int) -> bool:
        return self._is_in_step and timetoken - self.now() > _JUMP_SECONDS * TICKS_PER_SECOND

    def _count_sleep(self) -> None:
        self.sleeps, self._is_in_step = self.sleeps + 1, False
        self._say("warning: the time has jumped, as it does when this machine has been asleep")

    def losses(self) -> int:
        return self._link.health.losses + self.sleeps

    def now(self) -> int:
        """PubNub's time, as we reckon it.

        It is never ahead, since PubNub's answer took time to come.
        """
        return self.at(time.monotonic_ns())

    def at(self, monotonic_ns: int) -> int:
        return self._offset + monotonic_ns // 100


class Feed:
    """A subscription on its own thread. It gives `hear` each batch, and regroups at a refusal."""

    def __init__(
        self,
        name: str,
        threads: Threads,
        hear: Callable[[Feed, Batch], None],
        regroup: Callable[[], None],
    ) -> None:
        self.name, self.cursor = name, Cursor()  # The empty cursor stands for the present.
        self._threads, self._hear, self._regroup = threads, hear, regroup
        self._link: Connection | None = None
        self._former_losses = 0  # Of the connections that have been replaced.
        self._groups: list[str] = []
        self._answered_at = 0.0  # By time.monotonic.
        # A replaced connection's thread may still be in `hear`, which can be reading history.
        self._hearing = threading.Lock()

    def is_down(self) -> bool:
        link = self._link
        return bool(link and link.health.is_down)

    def losses(self) -> int:
        link = self._link
        return self._former_losses + (link.health.losses if link else 0)

    def is_quiet(self) -> bool:
        return time.monotonic() - self._answered_at > _QUIET_SECONDS

    def reopen(self, was_lost: bool) -> None:
        """Go on from the same cursor, on a new connection."""
        if self._link:
            self._former_losses += was_lost
            self.open(self._groups)

    def open(self, groups: list[str]) -> None:
        """Subscribe to the groups, or with none, to the order channels.

        This replaces any old one.
        """
        link = self._threads.link(self.name)
        poll = partial(wire.subscribe, link, [] if groups else ORDER_CHANNELS, groups)
        present = poll(Cursor()).cursor
        is_new = not self._link
        self.close()
        self.cursor, self._link = present if self.cursor == Cursor() else self.cursor, link
        self._groups, self._answered_at = groups, time.monotonic()
        if is_new:
            self._threads.tell(Heard(self.name, Batch([], self.cursor, False)))
        self._threads.spawn(partial(self._listen, link, poll))

    def close(self) -> None:
        old, self._link = self._link, None
        if old:
            self._former_losses += old.health.losses
            old.close()

    def _listen(self, link: Connection, poll: Callable[[Cursor], Batch]) -> None:
        tries = 0
        while True:
            try:
                batch, tries = poll(self.cursor), 0
            except Refused as refusal:
                self._regroup()  # If a group has been emptied, this connection is replaced.
                if self._link is not link:
                    return
                wait_to_fill(refusal, tries, self._threads.tell)
                tries += 1
                continue
            with self._hearing:
                self._hear(self, batch)
                self.cursor, self._answered_at = batch.cursor, time.monotonic()


def wait_to_fill(refusal: Refused, tries: int, say: Callable[[str], None]) -> None:
    """Wait a little if a new group was refused as empty, as it is at first. Else raise."""
    if not refusal.is_of_empty_group:
        raise refusal
    if not tries:
        say("Waiting for PubNub to fill a new group")
    time.sleep(Fault("").wait(tries))
