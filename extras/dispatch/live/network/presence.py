"""When to ask Here Now who is present, since the feeds can miss a join or a leave."""

from __future__ import annotations

import math
import threading
import time
from itertools import count

from extras.dispatch.core.protocol import PRESENCE_SUFFIX, TICKS_PER_SECOND, Json
from extras.dispatch.live import rest
from extras.dispatch.live.connection import Connection, Refused
from extras.dispatch.live.groups import owner
from extras.dispatch.live.network.clock import Clock
from extras.dispatch.live.network.feed import wait_to_fill
from extras.dispatch.live.network.fleet import Fleet
from extras.dispatch.live.network.workers import Workers
from extras.dispatch.live.rest import Batch
from extras.dispatch.live.roster import Roster

_CACHE_SECONDS = 3.0  # Of Here Now's answers.


class Presence:
    def __init__(self, workers: Workers, clock: Clock, fleet: Fleet) -> None:
        self.wants_roster = threading.Event()
        self._tell, self._clock, self._fleet = workers.tell, clock, fleet
        self._link = workers.link("presence")
        self._last_overflow = -math.inf

    def look_over(self, batch: Batch) -> None:
        """A driver feed's batch may show that presence was missed."""
        if batch.may_have_gaps or any(map(_asks_for_refresh, batch.events)):
            self._last_overflow = time.monotonic()
            self.wants_roster.set()

    def wait_out_cache(self) -> None:
        """A leave may be lost from the buffer, yet not be in the cache."""
        time.sleep(max(self._last_overflow + _CACHE_SECONDS - time.monotonic(), 0))
        self.wants_roster.set()

    def watch(self) -> None:
        """Ask when there is cause, and once more when the cache can no longer hide a change."""
        while self.wants_roster.wait():
            self.wants_roster.clear()
            self.take_roster(self._link)
            time.sleep(_CACHE_SECONDS / 6)  # However many causes come, ask only so often.
            if not self.wants_roster.wait(_CACHE_SECONDS):
                self.take_roster(self._link)

    def take_roster(self, link: Connection) -> None:
        """Each thread that asks brings a connection of its own."""
        for tries in count():
            dated = self._clock.now() - round(_CACHE_SECONDS * TICKS_PER_SECOND)
            (groups, listed_at), occupants = self._fleet.listing, {}
            try:
                for group in groups:
                    occupants.update(rest.here_now(link, group))
                break
            except Refused as refusal:
                self._fleet.regroup()
                if self._fleet.listing.groups == groups:
                    wait_to_fill(refusal, tries, self._tell)
        members = frozenset(owner(channel) for group in groups.values() for channel in group)
        self._tell(Roster(occupants, dated, members, listed_at))


def _asks_for_refresh(event: Json) -> bool:
    """An `interval` that names nobody says only that something has changed."""
    message = event["message"]
    if not (event["channel"].endswith(PRESENCE_SUFFIX) and isinstance(message, dict)):
        return False
    names_anyone = any(message.get(key) for key in ("join", "leave", "timeout"))
    return bool(message.get("here_now_refresh")) or (
        message.get("action") == "interval" and not names_anyone
    )
