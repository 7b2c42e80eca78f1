"""The threads that talk to PubNub. All that they hear goes into one inbox, for the main thread."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from queue import SimpleQueue
from typing import NamedTuple, Union

from extras.dispatch.core.protocol import ORDER_CHANNELS as ORDER_CHANNELS
from extras.dispatch.core.protocol import (
    PRESENCE_SUFFIX,
    REFUSED,
    SENT,
    TICKS_PER_SECOND,
    Json,
    make_event,
)
from extras.dispatch.live import rest
from extras.dispatch.live.connection import Account, Closed, Connection, Fault, Health, Refused
from extras.dispatch.live.gaps import Gaps
from extras.dispatch.live.groups import fill_groups, look_unchanged, owner, read_groups
from extras.dispatch.live.publisher import Publisher
from extras.dispatch.live.rest import Batch, Cursor
from extras.dispatch.live.roster import Roster
from extras.text import count_text

_CACHE_SECONDS = 3.0  # Of Here Now's answers.
_IN_FLIGHT_SECONDS = 0.3  # A poll with news is answered within this, and a quiet one is held.
_REVIEW_SECONDS = 50  # Between readings of the groups.
_FULL_REVIEW_EVERY = 6  # The others pass over most of the empty groups.
_PUBLISHERS = 8
# Five groups to a feed: with their presence twins, the 10 names that one subscribe may have.
_DRIVER_FEEDS = {"drivers": range(1, 6), "more drivers": range(6, 11)}


class Heard(NamedTuple):
    feed: str
    batch: Batch


class CaughtUp(NamedTuple):
    """All the news up to this time is in the inbox, if no feed has been lost since."""

    timetoken: int
    losses: int


class _Listing(NamedTuple):
    groups: dict[str, list[str]]  # Those that have members.
    read_at: float  # By time.monotonic.


# Text is a line for the terminal, Json a note for the journal, an exception ends the run, and
# None asks for it to end.
Mail = Union[Heard, Roster, CaughtUp, Json, str, Exception, None]


class Network:
    def __init__(self, account: Account, on_sent: Callable[[int], None]) -> None:
        self.inbox: SimpleQueue[Mail] = SimpleQueue()
        self.unsent: set[int] = set()
        self.wants_roster, self.wants_news = threading.Event(), threading.Event()
        self._account, self._on_sent, self._has_connected = account, on_sent, threading.Event()
        too_large = partial(self._on_done, is_too_large=True)
        self._publisher = Publisher(Health("publishing", self.inbox.put), self._on_done, too_large)
        self._publishers = [self._link("publishing", retries=False) for _ in range(_PUBLISHERS)]
        self._links = {
            name: self._link(name) for name in ("groups", "presence", "history", "the time")
        }
        self._links["roll call"] = self._link("presence")  # Catching up has a thread of its own.
        self._links["history, once"] = self._link("history", retries=False)
        self._gaps = Gaps(self.inbox.put, self.now)
        self._feeds: dict[str, Connection] = {}
        self._cursors: dict[str, Cursor] = {}
        self._listing = _Listing({}, 0)
        self._members: dict[str, dict[str, list[str]]] = {}  # The groups as each feed knows them.
        self._review_at, self._reviews = 0.0, 0
        self._regrouping = threading.Lock()
        self._offset = 0  # PubNub's clock less ours.
        self._former_losses = 0  # Of feeds that have been replaced.
        self._mended = 0  # How many losses of the orders feed history has made good.
        self._last_overflow = 0.0

    def start(self, channels: dict[str, str], group_size: int, cursors: dict[str, Cursor]) -> None:
        self._cursors, self._mended = dict(cursors), -1 if "orders" in cursors else 0
        self._spawn(partial(self._connect, channels, group_size))

    def send(self, number: int, answer: Json) -> None:
        self.unsent.add(number)
        self._publisher.send(number, answer)

    def now(self) -> int:
        """PubNub's time, never ahead of it. This machine's date plays no part."""
        return self._offset + time.monotonic_ns() // 100

    def review_soon(self) -> None:
        self._review_at, self._reviews = 0, -1  # So that it is a full one.
        self.wants_news.set()

    def is_listening(self) -> bool:
        feeds = list(self._feeds.values())
        return bool(feeds) and not any(feed.health.is_down for feed in feeds)

    def losses(self) -> int:
        return self._former_losses + sum(feed.health.losses for feed in list(self._feeds.values()))

    def stop_listening(self) -> None:
        for link in *self._links.values(), *self._feeds.values():
            link.close()

    def finish(self, seconds: float) -> None:
        """Send what is queued, for so long at most, then leave."""
        until = time.monotonic() + seconds
        while self.unsent and time.monotonic() < until:
            time.sleep(0.01)
        farewell = self._link("leaving")
        if groups := list(self._listing.groups):
            self._spawn(partial(rest.leave, farewell, ORDER_CHANNELS, groups)).join(1)
        for link in *self._publishers, farewell:
            link.close()

    def _link(self, purpose: str, retries: bool = True) -> Connection:
        health = Health(purpose, self.inbox.put)
        return Connection(self._account, health, retries, self._has_connected)

    def _spawn(self, work: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            try:
                work()
            except Closed:
                pass
            except Exception as error:  # A thread that died in silence would lose orders.
                self.inbox.put(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _on_done(self, number: int, answer: Json, refusal: str, is_too_large: bool = False) -> None:
        message = answer["message"]
        about: Json = {"answer": number, **({"tooLarge": True} if is_too_large else {})}
        if message.get("type") == "assign":  # The dispatcher must hear how that went.
            about |= {key: message[key] for key in ("orderId", "retryCount")}
            about |= {"driverId": owner(answer["channel"].removesuffix("commands") + "location")}
        if refusal:
            what = message.get("type") or message.get("status", "failure")
            what = f"{what} of {message['orderId']} on {answer['channel']}"
            self.inbox.put(f"warning: set aside the {what}: {refusal}")
            self.inbox.put(
                make_event(self.now(), REFUSED, **about, on=answer["channel"], cause=refusal)
            )
        elif "driverId" in about:
            self.inbox.put(make_event(self.now(), SENT, **about))
        else:
            self._on_sent(number)
        self.unsent.discard(number)

    # The feeds

    def _connect(self, channels: dict[str, str], group_size: int) -> None:
        groups = fill_groups(self._links["groups"], channels, group_size)
        began = self._set_clock()
        for link in self._publishers:
            self._spawn(partial(self._publisher.work, link))
        if "orders" not in self._cursors:
            self._deliver("history", Batch([], Cursor(str(began)), False))
        elif "drivers" in self._cursors:  # Version 1 of the journal had one feed for all.
            self._cursors.setdefault("more drivers", self._cursors["drivers"])
        self._gaps.first_run = int(self._cursors.get("history", Cursor()).timetoken)
        # Orders have a connection, and so a buffer, of their own, which no flood of fixes can fill.
        self._open_feed("orders", [])
        self._regroup(groups)
        fleet = count_text(sum(map(len, groups.values())), "driver")
        self.inbox.put(f"Listening for orders, and to {fleet} in {', '.join(groups)}")
        self._spawn(self._watch_presence)
        self._keep_up()

    def _regroup(self, groups: dict[str, list[str]] | None = None) -> None:
        """Subscribe anew wherever the members have changed."""
        with self._regrouping:
            for tries in count():
                began, listed = time.monotonic(), groups or read_groups(self._links["groups"])
                in_use = {group: sorted(members) for group, members in listed.items() if members}
                try:
                    self._follow(in_use)
                    break
                except Refused as refusal:
                    self._wait_to_fill(refusal, tries)
                    groups = None
            self._listing, self._review_at = _Listing(in_use, began), began + _REVIEW_SECONDS

    def _wait_to_fill(self, refusal: Refused, tries: int) -> None:
        """For some seconds after its first members are listed, a group is refused as empty."""
        if not refusal.is_of_empty_group:
            raise refusal
        if not tries:
            self.inbox.put("Waiting for PubNub to fill a new group")
        time.sleep(Fault("").wait(tries))

    def _follow(self, groups: dict[str, list[str]]) -> None:
        for feed, numbers in _DRIVER_FEEDS.items():
            own = {name: groups[name] for n in numbers if (name := f"fleet-{n}") in groups}
            if own == self._members.get(feed, {}):
                continue
            if own:
                self._open_feed(feed, [*own, *(name + PRESENCE_SUFFIX for name in own)])
            else:
                self._close_feed(feed)
            self._members[feed] = own

    def _open_feed(self, feed: str, groups: list[str]) -> None:
        """The one that it replaces listens on, until PubNub has accepted this one."""
        link = self._links["new feed"] = self._link(feed)
        poll = partial(rest.subscribe, link, [] if groups else ORDER_CHANNELS, groups)
        present = poll(Cursor()).cursor
        self._close_feed(feed)
        self._feeds[feed] = link
        self._deliver(feed, Batch([], self._cursors.get(feed, present), False))
        self._spawn(partial(self._listen, feed, link, poll))

    def _close_feed(self, feed: str) -> None:
        if old := self._feeds.pop(feed, None):
            self._former_losses += old.health.losses
            old.close()

    def _listen(self, feed: str, link: Connection, poll: Callable[[Cursor], Batch]) -> None:
        tries = 0
        while True:
            try:
                batch, tries = poll(self._cursors[feed]), 0
            except Refused as refusal:
                self._regroup()  # If a group has been emptied, this feed is replaced.
                if self._feeds.get(feed) is not link:
                    return
                self._wait_to_fill(refusal, tries)
                tries += 1
                continue
            if feed == "orders":
                self._deliver_orders(batch, link.health.losses)
                continue
            if batch.may_have_gaps or any(map(_asks_for_refresh, batch.events)):
                self._last_overflow = time.monotonic()
                self.wants_roster.set()
            self._deliver(feed, batch)

    def _deliver(self, feed: str, batch: Batch) -> None:
        self.inbox.put(Heard(feed, batch))
        self._cursors[feed] = batch.cursor

    def _deliver_orders(self, batch: Batch, losses: int) -> None:
        if batch.may_have_gaps or self._mended != losses:
            link, since = self._links["history, once"], int(self._cursors["orders"].timetoken)
            missed = self._gaps.try_now(link, since, batch.may_have_gaps)
            batch, self._mended = batch._replace(events=batch.events + missed), losses
        # The journal's cursor stays before any gap, so that a restart fills it.
        whole_until = str(self._gaps.earliest(int(batch.cursor.timetoken)))
        cursor = batch.cursor._replace(timetoken=whole_until)
        self.inbox.put(Heard("orders", batch._replace(cursor=cursor)))
        self._cursors["orders"] = batch.cursor
        if self._gaps.are_open():
            self.wants_news.set()

    # Catching up

    def _keep_up(self) -> None:
        """Catch up with PubNub: at the start, after a loss, for a deadline, and on review."""
        settled = -1
        while True:
            losses = self.losses()
            if not self.is_listening():
                time.sleep(0.05)
                continue
            now = self._set_clock()
            self._recover()
            time.sleep(_IN_FLIGHT_SECONDS)
            if losses != settled:  # A leave may be lost from the buffer, yet not be in the cache.
                time.sleep(max(self._last_overflow + _CACHE_SECONDS - time.monotonic(), 0))
                self.wants_roster.set()
            self._take_roster(self._links["roll call"])
            self.wants_news.clear()
            if not self._gaps.are_open():  # One may have opened meanwhile.
                self.inbox.put(CaughtUp(now, settled := losses))
                to_review = self._review_at - time.monotonic()
                self.wants_news.wait(min(to_review, self._gaps.seconds_to_next_reading()))
            if time.monotonic() >= self._review_at:
                self._review()

    def _review(self) -> None:
        with self._regrouping:
            began, groups = time.monotonic(), self._listing.groups
            self._reviews += 1
            if self._reviews % _FULL_REVIEW_EVERY and look_unchanged(self._links["groups"], groups):
                self._listing, self._review_at = _Listing(groups, began), began + _REVIEW_SECONDS
                return
        self._regroup()

    def _set_clock(self) -> int:
        now = rest.time_now(self._links["the time"])
        self._offset = now - time.monotonic_ns() // 100
        return now

    def _recover(self) -> None:
        """Hand in the order channels' history from the feed's cursor on."""
        link, health = self._links["history"], self._feeds["orders"].health
        losses, is_over = health.losses, not health.is_down

        def hand_in(events: list[Json]) -> None:
            self.inbox.put(Heard("", Batch(events, Cursor(), False)))

        self._gaps.fill(
            link, int(self._cursors["orders"].timetoken), losses != self._mended, hand_in
        )
        if self._gaps.is_refused:  # If the feed is only slow, this will be as slow.
            rest.subscribe(link, ORDER_CHANNELS, [], Cursor())
        if is_over:
            self._mended = losses

    def _watch_presence(self) -> None:
        """Ask when there is cause, and once more when the cache can no longer hide a change."""
        while self.wants_roster.wait():
            self.wants_roster.clear()
            self._take_roster(self._links["presence"])
            time.sleep(_CACHE_SECONDS / 6)  # However many causes come, ask only so often.
            if not self.wants_roster.wait(_CACHE_SECONDS):
                self._take_roster(self._links["presence"])

    def _take_roster(self, link: Connection) -> None:
        for tries in count():
            dated = self.now() - round(_CACHE_SECONDS * TICKS_PER_SECOND)
            (groups, listed_at), occupants = self._listing, {}
            try:
                for group in groups:
                    occupants.update(rest.here_now(link, group))
                break
            except Refused as refusal:
                self._regroup()
                if self._listing.groups == groups:
                    self._wait_to_fill(refusal, tries)
        members = frozenset(owner(channel) for group in groups.values() for channel in group)
        self.inbox.put(Roster(occupants, dated, members, listed_at))


def _asks_for_refresh(event: Json) -> bool:
    """An `interval` that names nobody says only that something has changed."""
    message = event["message"]
    if not (event["channel"].endswith(PRESENCE_SUFFIX) and isinstance(message, dict)):
        return False
    names_anyone = any(message.get(key) for key in ("join", "leave", "timeout"))
    return bool(message.get("here_now_refresh")) or (
        message.get("action") == "interval" and not names_anyone
    )
