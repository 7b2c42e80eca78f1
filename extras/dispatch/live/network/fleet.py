"""The fleet's groups as last listed, and the feeds that follow them."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from extras.dispatch.core.protocol import PRESENCE_SUFFIX
from extras.dispatch.live.connection import Refused
from extras.dispatch.live.groups import fill_groups, look_unchanged, read_groups
from extras.dispatch.live.network.feed import Feed, wait_to_fill
from extras.dispatch.live.network.workers import Workers
from extras.dispatch.live.rest import Batch, Cursor

_REVIEW_SECONDS = 50  # Between readings of the groups.
_FULL_REVIEW_EVERY = 6  # The others pass over most of the empty groups.
# Five groups to a feed: with their presence twins, the 10 names that one subscribe may have.
_FEEDS = {"drivers": range(1, 6), "more drivers": range(6, 11)}

_Groups = dict[str, list[str]]


class _Listing(NamedTuple):
    groups: _Groups  # Those that have members.
    read_at: float  # By time.monotonic.


class Fleet:
    """Any thread may regroup, one at a time. A listing is replaced whole, and never changed."""

    def __init__(self, workers: Workers, hear: Callable[[Feed, Batch], None]) -> None:
        self.listing = _Listing({}, 0)
        self.feeds = [Feed(name, workers, hear, self.regroup) for name in _FEEDS]
        self._link, self._tell = workers.link("groups"), workers.tell
        self._followed: dict[str, _Groups] = {}  # The groups as each feed knows them.
        self._regrouping = threading.Lock()
        self._reviews = 0
        self._wants_full_review = threading.Event()

    def resume(self, cursors: dict[str, Cursor]) -> None:
        for feed in self.feeds:  # Version 1 of the journal had one feed for all.
            feed.cursor = cursors.get(feed.name, cursors.get("drivers", Cursor()))

    def fill(self, channels: dict[str, str], group_size: int) -> _Groups:
        return fill_groups(self._link, channels, group_size)

    def regroup(self, groups: _Groups | None = None) -> None:
        """Subscribe anew wherever the members have changed."""
        with self._regrouping:
            for tries in count():
                began, listed = time.monotonic(), groups or read_groups(self._link)
                in_use = {group: sorted(members) for group, members in listed.items() if members}
                try:
                    self._follow(in_use)
                    break
                except Refused as refusal:
                    wait_to_fill(refusal, tries, self._tell)
                    groups = None
            self.listing = _Listing(in_use, began)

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
            if self._reviews % _FULL_REVIEW_EVERY and look_unchanged(self._link, groups):
                self.listing = _Listing(groups, began)
                return
        self.regroup()
        self._wants_full_review.clear()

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
