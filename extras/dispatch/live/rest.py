"""The calls of PubNub's REST API that we use, with their answers in the dispatcher's terms."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from extras.dispatch.core.protocol import Json
from extras.dispatch.live.connection import Connection

BUFFER = 100  # Messages that PubNub keeps for a connection between polls.
_ADD_AT_ONCE = 100  # So many of the longest names, escaped, still fit in a URL.
_NOT_MESSAGES = "2", "3", "4"  # App Context, a reaction and a file. A message has many spellings.


class Cursor(NamedTuple):
    timetoken: str = "0"
    region: int | None = None


class Batch(NamedTuple):
    events: list[Json]
    cursor: Cursor
    may_have_gaps: bool  # A full buffer is the only sign that PubNub has dropped something.


def subscribe(
    link: Connection, channels: Sequence[str], groups: Sequence[str], cursor: Cursor
) -> Batch:
    """Wait for what follows the cursor. The empty cursor is answered at once, with the present."""
    query: Json = {"tt": cursor.timetoken, **_groups(groups)}
    if cursor.region is not None:
        query["tr"] = cursor.region
    path = f"/v2/subscribe/{_names([link.account.subscribe_key])}/{_names(channels)}/0"
    return link.call(path, query, _read_batch, is_poll=True)


def publish(link: Connection, channel: str, message: Json) -> None:
    keys = f"{_names([link.account.publish_key])}/{_names([link.account.subscribe_key])}"
    path = f"/publish/{keys}/0/{_names([channel])}/0"
    link.call(path, {}, _read_receipt, body=json.dumps(message).encode())


def time_now(link: Connection) -> int:
    return link.call("/time/0", {}, lambda answer: int(answer[0]))


def history(link: Connection, channel: str, after: int) -> list[Json]:
    """All that PubNub has kept since then. Each page is the newest, so they go backwards."""
    path = f"/v3/history/sub-key/{_names([link.account.subscribe_key])}/channel/{channel}"
    query: Json = {"max": BUFFER, "end": after + 1}
    query |= {"include_uuid": "true", "include_message_type": "true"}
    page = entries = link.call(path, query, _read_page, may_be_off=True)
    while len(page) >= BUFFER and query.get("start") != page[0]["timetoken"]:
        query["start"] = page[0]["timetoken"]
        page = link.call(path, query, _read_page, may_be_off=True)
        entries = page + entries
    kept = [each for each in entries if str(each.get("message_type")) not in _NOT_MESSAGES]
    return [_event(channel, e["timetoken"], e.get("message"), e.get("uuid")) for e in kept]


def list_group(link: Connection, group: str) -> list[str]:
    return link.call(_group_path(link, group), {}, lambda a: [*map(str, a["payload"]["channels"])])


def add_to_group(link: Connection, group: str, channels: list[str]) -> None:
    for start in range(0, len(channels), _ADD_AT_ONCE):
        query = {"add": ",".join(channels[start : start + _ADD_AT_ONCE])}
        link.call(_group_path(link, group), query, lambda answer: answer["status"])


def here_now(link: Connection, group: str) -> dict[str, dict[str, Any]]:
    """For each of the group's channels, who is present, with their state."""
    return link.call(_presence_path(link, []), {**_groups([group]), "state": 1}, _read_occupants)


def leave(link: Connection, channels: Sequence[str], groups: Sequence[str]) -> None:
    link.call(f"{_presence_path(link, channels)}/leave", _groups(groups), lambda _: None)


def _names(names: Sequence[str]) -> str:
    return ",".join(quote(name, safe="") for name in names) or ","


def _groups(groups: Sequence[str]) -> Json:
    return {"channel-group": ",".join(groups)} if groups else {}


def _group_path(link: Connection, group: str) -> str:
    key = _names([link.account.subscribe_key])
    return f"/v1/channel-registration/sub-key/{key}/channel-group/{group}"


def _presence_path(link: Connection, channels: Sequence[str]) -> str:
    return f"/v2/presence/sub-key/{_names([link.account.subscribe_key])}/channel/{_names(channels)}"


def _read_batch(answer: Any) -> Batch:
    cursor, envelopes = Cursor(str(int(answer["t"]["t"])), answer["t"].get("r")), list(answer["m"])
    wanted = [e for e in envelopes if isinstance(e, dict) and str(e.get("e")) not in _NOT_MESSAGES]
    return Batch(list(map(_read_envelope, wanted)), cursor, len(envelopes) >= BUFFER)


def _read_envelope(envelope: Json) -> Json:
    """Whatever is missing is left for the dispatcher to name, so that it spoils only this event."""
    sent = envelope.get("p")
    timetoken = sent.get("t") if isinstance(sent, dict) else None
    return _event(str(envelope.get("c")), timetoken, envelope.get("d"), envelope.get("i"))


def _event(channel: str, timetoken: Any, message: Any, publisher: Any) -> Json:
    event = {"timetoken": timetoken, "channel": channel, "message": message}
    return event if publisher is None else {**event, "publisher": publisher}


def _read_page(answer: Any) -> list[Json]:
    entries = [entry for found in (answer["channels"] or {}).values() for entry in found]
    return [{**entry, "timetoken": str(int(entry["timetoken"]))} for entry in entries]


def _read_receipt(answer: Any) -> None:
    if answer[0] != 1:
        raise ValueError(answer)


def _read_occupants(answer: Any) -> dict[str, dict[str, Any]]:
    occupants = {}
    for channel, entry in (answer["payload"].get("channels") or {}).items():
        people = [each if isinstance(each, dict) else {"uuid": each} for each in entry["uuids"]]
        occupants[channel] = {str(each["uuid"]): each.get("state") for each in people}
    return occupants
