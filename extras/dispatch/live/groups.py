"""Put drivers' location channels into the fleet's channel groups, each driver once."""

from __future__ import annotations

from contextlib import suppress

from extras.dispatch.core.protocol import MAX_GROUPS, driver_of, is_uuid_of, location_channel
from extras.dispatch.core.values import read_id
from extras.dispatch.live import rest
from extras.dispatch.live.connection import Connection
from main import FastBoxError

_NAMES = [f"fleet-{number}" for number in range(1, MAX_GROUPS + 1)]


def name_channels(names: list[str], group_size: int) -> dict[str, str]:
    """Each driver's channel. One whose app spells it another way is named by that channel."""
    channels = {}
    for name in names:
        if (driver := driver_of(name)) is not None:
            channels[driver] = name
        else:
            channels[name] = location_channel(read_id(name, "a driver"))
    _check_room(len(channels), MAX_GROUPS * group_size, group_size)
    return channels


def fill_groups(
    link: Connection, channels: dict[str, str], group_size: int
) -> dict[str, list[str]]:
    """Add those who are new, and return every group that has members."""
    groups = read_groups(link)
    members = {owner(channel) for group in groups.values() for channel in group}
    if any(driver and is_uuid_of(driver, link.account.uuid) for driver in [*members, *channels]):
        raise FastBoxError(
            f"--uuid {link.account.uuid} is a driver's, who would never seem to leave"
        )
    new = [channel for driver, channel in channels.items() if driver not in members]
    room = {group: max(group_size - len(groups[group]), 0) for group in groups}
    _check_room(len(new), sum(room.values()), group_size)
    for group, spare in room.items():
        rest.add_to_group(link, group, new[:spare])
        groups[group] += new[:spare]
        new = new[spare:]
    if not any(groups.values()):
        advice = "name the drivers to add, as in: live D1 D2"
        raise FastBoxError(f"the groups fleet-1 to fleet-{MAX_GROUPS} are empty; {advice}")
    return {group: members for group, members in groups.items() if members}


def read_groups(link: Connection) -> dict[str, list[str]]:
    return {name: rest.list_group(link, name) for name in _NAMES}


def look_unchanged(link: Connection, groups: dict[str, list[str]]) -> bool:
    """Reads are billed, so this asks only about the groups in use, and the first empty one."""
    empty = [name for name in _NAMES if name not in groups]
    return all(sorted(rest.list_group(link, g)) == groups.get(g, []) for g in [*groups, *empty[:1]])


def owner(channel: str) -> str | None:
    """A group may hold channels of other kinds, or with names that we cannot read."""
    with suppress(FastBoxError):
        return driver_of(channel)
    return None


def _check_room(drivers: int, room: int, group_size: int) -> None:
    if drivers > room:
        raise FastBoxError(
            f"{drivers:,} new drivers do not fit: {MAX_GROUPS} groups of {group_size:,} have room "
            f"for {room:,}. Raise --group-size if your PubNub plan allows it"
        )
