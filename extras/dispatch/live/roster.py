"""Set PubNub's Here Now against what the dispatcher believes, and make up the events it missed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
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
    members: frozenset[str | None] | None = None  # The drivers in the groups.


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
            elif says_taking_orders(state) not in (None, drivers[name].taking_orders):
                yield event(channel, "state-change", uuid, state=state)
    for driver in drivers.values():
        is_member = roster.members is None or driver.id in roster.members
        if driver.is_removed == is_member:
            yield make_event(roster.timetoken, HIRED if is_member else REMOVED, driverId=driver.id)
        # Here Now cannot see one who was removed, and it may be finishing its order.
        if is_member and driver.present and driver.id not in listed:
            yield event(driver.channel, "leave", driver.id)
