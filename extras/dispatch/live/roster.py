"""Set PubNub's Here Now against what the dispatcher believes, and make up the events it missed."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from extras.dispatch.core.protocol import (
    HIRED,
    REMOVED,
    Json,
    is_uuid_of,
    make_event,
    says_taking_orders,
)
from extras.dispatch.core.state import Driver
from extras.dispatch.live.groups import owner


class Roster(NamedTuple):
    occupants: dict[str, dict[str, Any]]
    # The earliest time that the cached answer could be from. The events carry this date, so the
    # dispatcher's own rule, to ignore presence older than a driver's last, allows for the cache.
    timetoken: int
    members: frozenset[str | None]  # The drivers in the groups.
    listed_at: float  # When those began to be read, by time.monotonic.


class Staff:
    """Who is in the fleet, by lists of the groups that may be out of date when they are used."""

    def __init__(self, drivers: Mapping[str, Driver]) -> None:
        self._drivers = drivers
        self._known_since = dict.fromkeys(drivers, -math.inf)
        self._last: Roster | None = None

    def hear(self, roster: Roster, say: Callable[[str], None]) -> list[Json]:
        """The events that the dispatcher has missed."""
        last, now = self._last or roster, time.monotonic()
        if roster.listed_at < last.listed_at:  # It was overtaken by a roster from a newer list.
            return []
        self._last, before = roster, last.members
        self._known_since.update(dict.fromkeys(filter(None, roster.members), -math.inf))
        # One who was in no list, and was first heard after this one was read, has just been hired.
        new = {n for n in self._drivers if self._known_since.setdefault(n, now) > roster.listed_at}
        events = list(missed_events(roster._replace(members=roster.members | new), self._drivers))
        for note, verb, names in [
            (HIRED, "Hired", roster.members - before),
            (REMOVED, "Removed", before - roster.members),
        ]:
            names |= {event["driverId"] for event in events if event["channel"] == note}
            for name in sorted(filter(None, names)):
                say(f"{verb}: {name}")
        return events


def missed_events(roster: Roster, drivers: Mapping[str, Driver]) -> Iterator[Json]:
    def event(channel: str, action: str, uuid: str, **state: Any) -> Json:
        return make_event(roster.timetoken, channel, action=action, uuid=uuid, **state)

    listed = set()
    for channel, occupants in roster.occupants.items():
        name = owner(channel)
        for uuid, state in occupants.items():
            if name is None or not is_uuid_of(name, uuid):
                continue
            listed.add(name)
            if name not in drivers or not drivers[name].present:
                yield event(channel, "join", uuid, state=state)
                continue
            state = state or {"status": "available"}  # PubNub forgets it when a client leaves.
            if says_taking_orders(state) not in (None, drivers[name].taking_orders):
                yield event(channel, "state-change", uuid, state=state)
    for driver in drivers.values():
        is_member = driver.id in roster.members
        if driver.is_removed == is_member:
            yield make_event(roster.timetoken, HIRED if is_member else REMOVED, driverId=driver.id)
        # Here Now cannot see one who was removed, and it may be finishing its order.
        if is_member and driver.present and driver.id not in listed:
            yield event(driver.channel, "leave", driver.id)
