"""The fleet: who is in its channel groups, the feeds that follow them, and who is present."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.drivers import Driver
from extras.dispatch.core.protocol import (
    HIRED,
    MAX_GROUPS,
    PRESENCE_SUFFIX,
    REMOVED,
    TICKS_PER_SECOND,
    Json,
    driver_of,
    is_uuid_of,
    location_channel,
    make_event,
    says_taking_orders,
)
from extras.dispatch.core.rules import Rules
from extras.dispatch.core.values import read_id
from extras.dispatch.live import wire
from extras.dispatch.live.threads import Feed, Heard, Roster, Threads, wait_to_fill
from extras.dispatch.live.wire import Batch, Connection, Cursor, Refused
from main import FastBoxError

_NAMES = [f"fleet-{number}" for number in range(1, MAX_GROUPS + 1)]

_REVIEW_SECONDS = 50  # Between readings of the groups.
_FULL_REVIEW_EVERY = 6  # The others pass over most of the empty groups.
# Five groups to a feed: with their presence twins, the 10 names that one subscribe may have.
_FEEDS = {"drivers": range(1, 6), "more drivers": range(6, 11)}

_Groups = dict[str, list[str]]

_PATIENCE_SECONDS = 5  # With Here Now, before the feeds' own presence has to do.
_CACHE_SECONDS = 3.0  # Of Here Now's answers.


def name_channels(names: list[str], group_size: int) -> dict[str, str]:
    """Each named driver's location channel. A name may be that channel itself."""
    channels = {}
    for name in names:
        if (driver := driver_of(name)) is not None:
            channels[driver] = name
        else:
            channels[name] = location_channel(read_id(name, "a driver"))
    _check_room(len(channels), MAX_GROUPS * group_size, group_size)
    return channels


def owner(channel: str) -> str | None:
    """The driver whose location channel this is, or None for any other channel in a group."""
    with suppress(FastBoxError):
        return driver_of(channel)
    return None


def _check_room(drivers: int, room: int, group_size: int) -> None:
    if drivers > room:
        raise FastBoxError(
            f"{drivers:,} new drivers do not fit: {MAX_GROUPS} groups of {group_size:,} have room "
            f"for {room:,}. Raise --group-size if your PubNub plan allows it"
        )


class _Listing(NamedTuple):
    groups: _Groups  # Those that have members.
    read_at: float  # By time.monotonic.


class Fleet:
    """Follows the groups' members, their feeds and their presence.

    Any thread may regroup, one at a time. A listing is replaced whole, and never changed.
    """

    def __init__(self, threads: Threads) -> None:
        self.listing = _Listing({}, 0)
        self.feeds = [Feed(name, threads, self._hear, self.regroup) for name in _FEEDS]
        self.wants_roster = threading.Event()  # Set it to have Here Now asked.
        self._link, self._tell, self._clock = threads.link("groups"), threads.tell, threads.clock
        self._last_overflow = -math.inf
        self._spawn, self._roll_call_link = threads.spawn, threads.link("presence")
        self._roll_call: threading.Thread | None = None  # One that has outlasted our patience.
        self._is_anyone_present = False
        self._followed: dict[str, _Groups] = {}  # The groups as each feed knows them.
        self._regrouping = threading.Lock()
        self._reviews = 0
        self._wants_full_review = threading.Event()

    def resume(self, cursors: dict[str, Cursor]) -> None:
        for feed in self.feeds:  # Version 1 of the journal had one feed for all.
            feed.cursor = cursors.get(feed.name, cursors.get("drivers", Cursor()))

    def fill_groups(self, channels: dict[str, str], group_size: int) -> _Groups:
        """Add those who are new, and return every group that has members."""
        groups = self._read_groups()
        members = {owner(channel) for group in groups.values() for channel in group}
        if any(
            driver and is_uuid_of(driver, self._link.account.uuid)
            for driver in [*members, *channels]
        ):
            raise FastBoxError(
                f"--uuid {self._link.account.uuid} is a driver's, who would never seem to leave"
            )
        new = [channel for driver, channel in channels.items() if driver not in members]
        room = {group: max(group_size - len(groups[group]), 0) for group in groups}
        _check_room(len(new), sum(room.values()), group_size)
        for group, spare in room.items():
            wire.add_to_group(self._link, group, new[:spare])
            groups[group] += new[:spare]
            new = new[spare:]
        if not any(groups.values()):
            advice = "name the drivers to add, as in: live D1 D2"
            raise FastBoxError(f"the groups fleet-1 to fleet-{MAX_GROUPS} are empty; {advice}")
        return {group: members for group, members in groups.items() if members}

    def regroup(self, groups: _Groups | None = None) -> None:
        """Subscribe anew wherever the members have changed."""
        with self._regrouping:
            for tries in count():
                began, listed = time.monotonic(), groups or self._read_groups()
                in_use = {group: sorted(members) for group, members in listed.items() if members}
                try:
                    self._follow(in_use)
                    break
                except Refused as refusal:
                    wait_to_fill(refusal, tries, self._tell)
                    groups = None
            self.listing = _Listing(in_use, began)

    def reopen_feeds(self, were_lost: bool) -> None:
        """Open the feeds again: all if they `were_lost`, or else those that are oddly quiet."""
        with self._regrouping:
            for feed in self.feeds:
                if were_lost or (self._is_anyone_present and feed.is_quiet()):
                    with suppress(Refused):  # A group has been emptied, which a review will find.
                        feed.reopen(were_lost)

    def review_soon(self) -> None:
        self._wants_full_review.set()

    def seconds_to_review(self) -> float:
        if self._wants_full_review.is_set():
            return 0
        return self.listing.read_at + _REVIEW_SECONDS - time.monotonic()

    def review(self) -> None:
        with self._regrouping:
            began, groups = time.monotonic(), self.listing.groups
            self._reviews = 0 if self._wants_full_review.is_set() else self._reviews + 1
            if self._reviews % _FULL_REVIEW_EVERY and self._look_unchanged(groups):
                self.listing = _Listing(groups, began)
                return
        self.regroup()
        self._wants_full_review.clear()

    def _hear(self, feed: Feed, batch: Batch) -> None:
        """Hand in a batch, and have Here Now asked if the batch shows that presence was missed."""
        if batch.may_have_gaps or any(map(_asks_for_refresh, batch.events)):
            self._last_overflow = time.monotonic()
            self.wants_roster.set()
        self._tell(Heard(feed.name, batch))

    def wait_out_cache(self) -> None:
        """Wait until Here Now's cache is newer than the last overflow, and have it asked."""
        time.sleep(max(self._last_overflow + _CACHE_SECONDS - time.monotonic(), 0))
        self.wants_roster.set()

    def watch_presence(self, link: Connection) -> None:
        """Ask Here Now when there is cause, and again when its cache can hide no change."""
        while self.wants_roster.wait():
            self.wants_roster.clear()
            self._take_roster(link)
            time.sleep(_CACHE_SECONDS / 6)  # However many causes come, ask only so often.
            if not self.wants_roster.wait(_CACHE_SECONDS):
                self._take_roster(link)

    def call_the_roll(self) -> None:
        """Hand in who is present, or after a short wait only who is in the groups."""
        if self._roll_call and not self._roll_call.is_alive():
            self._roll_call = None
        if not self._roll_call:
            asking = self._spawn(partial(self._take_roster, self._roll_call_link))
            asking.join(_PATIENCE_SECONDS)
            if not asking.is_alive():
                return
            self._roll_call = asking
            self._tell("warning: Here Now does not answer; going on with the feeds' presence")
        self._hand_in_roster(None, self.listing, self._clock.now())

    def _take_roster(self, link: Connection) -> None:
        """Ask Here Now who is present, on the calling thread's own connection, and hand that in."""
        for tries in count():
            dated = self._clock.now() - round(_CACHE_SECONDS * TICKS_PER_SECOND)
            listing, occupants = self.listing, {}
            try:
                for group in listing.groups:
                    occupants.update(wire.here_now(link, group))
                break
            except Refused as refusal:
                self.regroup()
                if self.listing.groups == listing.groups:
                    wait_to_fill(refusal, tries, self._tell)
        self._is_anyone_present = any(
            is_uuid_of(owner(channel) or "", uuid)
            for channel in occupants
            for uuid in occupants[channel]
        )
        self._hand_in_roster(occupants, listing, dated)

    def _hand_in_roster(self, occupants: Json | None, listing: _Listing, dated: int) -> None:
        members = frozenset(map(owner, chain(*listing.groups.values())))
        self._tell(Roster(occupants, dated, members, listing.read_at))

    def _read_groups(self) -> _Groups:
        return {name: wire.list_group(self._link, name) for name in _NAMES}

    def _look_unchanged(self, groups: _Groups) -> bool:
        """Whether the groups in use, and the first empty one, are as they were.

        Reads are billed.
        """
        names = [*groups, *[name for name in _NAMES if name not in groups][:1]]
        return all(sorted(wire.list_group(self._link, g)) == groups.get(g, []) for g in names)

    def _follow(self, groups: _Groups) -> None:
        for feed in self.feeds:
            own = {
                name: groups[name] for n in _FEEDS[feed.name] if (name := f"fleet-{n}") in groups
            }
            if own == self._followed.get(feed.name, {}):
                continue
            if own:
                feed.open([*own, *(name + PRESENCE_SUFFIX for name in own)])
            else:
                feed.close()
            self._followed[feed.name] = own


def _asks_for_refresh(event: Json) -> bool:
    """Whether a presence event says that something has changed, without saying what."""
    message = event["message"]
    if not (event["channel"].endswith(PRESENCE_SUFFIX) and isinstance(message, dict)):
        return False
    names_anyone = any(message.get(key) for key in ("join", "leave", "timeout"))
    return bool(message.get("here_now_refresh")) or (
        message.get("action") == "interval" and not names_anyone
    )


class Staff:
    """Compares each roster with what the dispatcher believes. A roster may be out of date."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._known_since = dict.fromkeys(dispatcher.drivers, -math.inf)
        self._last: Roster | None = None

    def hear(self, roster: Roster, say: Callable[[str], None]) -> list[Json]:
        """The events that the dispatcher has missed."""
        last, now, drivers = self._last or roster, time.monotonic(), self._dispatcher.drivers
        if roster.listed_at < last.listed_at:  # It was overtaken by a roster from a newer list.
            return []
        self._last, before = roster, last.members
        self._known_since.update(dict.fromkeys(filter(None, roster.members), -math.inf))
        # One who was in no list, and was first heard after this one was read, has just been hired.
        new = {n for n in drivers if self._known_since.setdefault(n, now) > roster.listed_at}
        events = list(_missed_events(roster._replace(members=roster.members | new), drivers))
        for note, verb, names in [
            (HIRED, "Hired", roster.members - before),
            (REMOVED, "Removed", before - roster.members),
        ]:
            names |= {event["driverId"] for event in events if event["channel"] == note}
            for name in sorted(filter(None, names)):
                say(f"{verb}: {name}")
        return events


def _missed_events(roster: Roster, drivers: Mapping[str, Driver]) -> Iterator[Json]:
    def event(channel: str, action: str, uuid: str, **state: Any) -> Json:
        return make_event(roster.timetoken, channel, action=action, uuid=uuid, **state)

    listed = set()
    for channel, occupants in (roster.occupants or {}).items():
        name = owner(channel)
        for uuid, state in occupants.items():
            if name is None or not is_uuid_of(name, uuid):
                continue
            listed.add(name)
            if name not in drivers or not drivers[name].present:
                yield event(channel, "join", uuid, state=state)
                continue
            state = state or {"status": "available"}  # PubNub forgets it when a client leaves.
            if says_taking_orders(state, Rules()) not in (None, drivers[name].taking_orders):
                yield event(channel, "state-change", uuid, state=state)
    for driver in drivers.values():
        is_member = driver.id in roster.members
        if driver.is_removed == is_member:
            yield make_event(roster.timetoken, HIRED if is_member else REMOVED, driverId=driver.id)
        # Here Now cannot see one who was removed, and it may be finishing its order.
        is_missing = roster.occupants is not None and driver.id not in listed
        if is_member and driver.present and is_missing:
            yield event(driver.channel, "leave", driver.id)
