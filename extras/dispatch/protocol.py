"""The wire format: channel names, and the reading of a JSON event into a checked record."""

from __future__ import annotations

import json
import math
import re
import urllib.parse
from functools import lru_cache
from typing import Any, NamedTuple

from extras.dispatch.geo import NO_FIX, Position
from main import FastBoxError, quote, read_field, read_id

NEW_ORDERS = "dispatch.new-orders"
DRIVER_REPORTS = "dispatch.driver-reports"
STATUS_UPDATES = "dispatch.status-updates"
FAILED_DELIVERIES = "dispatch.failed-deliveries"
TICKS_PER_MS = 10_000  # A timetoken counts 100 ns.

_MAX_CHANNEL_LENGTH = 92
_CHANNEL = re.compile(r"[^,:*/\\\s\x00-\x1f\x7f-\x9f]+")
_LOCATION_CHANNEL = re.compile(r"driver\.([^.]+)\.location")
_PRESENCE_ACTIONS = ("join", "leave", "timeout")

Json = dict[str, Any]


class Presence(NamedTuple):
    timetoken: int
    driver: str
    joined: bool
    left: bool  # An `interval` can say both.


class Fix(NamedTuple):
    timetoken: int
    driver: str
    position: Position
    timestamp: float


class NewOrder(NamedTuple):
    timetoken: int
    order: str
    pickup: Position
    dropoff: Position


class Report(NamedTuple):
    timetoken: int
    order: str
    driver: str
    status: str
    reason: str | None
    retry_count: int | None


def location_channel(driver: str) -> str:
    return _channel("driver", driver, "location")


def commands_channel(driver: str) -> str:
    return _channel("driver", driver, "commands")


def status_channel(order: str) -> str:
    return _channel("order", order, "status")


def _channel(kind: str, name: str, topic: str) -> str:
    encoded = urllib.parse.quote(name, safe="").replace(".", "%2E")
    return check_channel(f"{kind}.{encoded}.{topic}")


def check_channel(channel: str) -> str:
    if len(channel) > _MAX_CHANNEL_LENGTH:
        size = f"{len(channel)} characters, over the limit of {_MAX_CHANNEL_LENGTH}"
        raise FastBoxError(f"channel name {quote(channel)} is too long: {size}")
    if not _CHANNEL.fullmatch(channel):
        raise FastBoxError(f"channel name {quote(channel)} has a forbidden character")
    return channel


def make_event(timetoken: int, channel: str, **fields: Any) -> Json:
    """The timetoken goes as text, because JavaScript would round so large a number."""
    return {"timetoken": f"{timetoken:017}", "channel": channel, **fields}


def event_line(event: Json) -> str:
    return json.dumps(event) + "\n"


def read_event(event: Any) -> Presence | Fix | NewOrder | Report | None:
    """What an event tells the dispatcher, or None if nothing. A bad one raises FastBoxError."""
    channel = read_field(event, "channel")
    if type(channel) is not str:
        raise FastBoxError(f"channel must be text, found {quote(channel)}")
    if channel == NEW_ORDERS:
        return _read_order(_read_timetoken(event), read_field(event, "message"))
    if channel == DRIVER_REPORTS:
        return _read_report(_read_timetoken(event), read_field(event, "message"))
    if not _LOCATION_CHANNEL.fullmatch(channel):
        return None
    if event.get("message") is None and ("action" in event or "event" in event):
        return _read_presence(_read_timetoken(event), _driver_of(channel), event)
    return _read_fix(_read_timetoken(event), _driver_of(channel), read_field(event, "message"))


@lru_cache(maxsize=2**14)  # Nearly every event is a fix from a driver seen before.
def _driver_of(channel: str) -> str:
    try:
        name = urllib.parse.unquote(check_channel(channel).split(".")[1], errors="strict")
    except UnicodeError:
        raise FastBoxError(f"channel name {quote(channel)} does not encode UTF-8") from None
    commands_channel(read_id({"driver": name}, "driver"))  # We must be able to answer.
    return name


def _read_timetoken(event: Json) -> int:
    value = read_field(event, "timetoken")
    if type(value) is str and len(value) == 17 and value.isascii() and value.isdigit():
        return int(value)
    if type(value) is int and 0 <= value < 10**17:
        return value
    raise FastBoxError(f"timetoken must be 17 digits, as text or an integer, found {quote(value)}")


def _read_presence(timetoken: int, driver: str, event: Json) -> Presence | None:
    action = event.get("action") or event.get("event")
    if type(action) is not str:
        raise FastBoxError(f"action must be text, found {quote(action)}")
    if action == "interval":
        lists = {key: event[key] for key in _PRESENCE_ACTIONS if event.get(key) is not None}
    else:
        lists = {action: [read_field(event, "uuid")]} if action in _PRESENCE_ACTIONS else {}
    for key, uuids in lists.items():
        if type(uuids) is not list or any(type(uuid) not in (str, int) for uuid in uuids):
            raise FastBoxError(f"{key} must list each uuid as text, found {quote(uuids)}")
    actions = {key for key, uuids in lists.items() if driver in map(str, uuids)}
    if not actions:  # Someone else, such as a customer watching the channel.
        return None
    return Presence(timetoken, driver, joined="join" in actions, left=actions != {"join"})


def _read_fix(timetoken: int, driver: str, message: Any) -> Fix:
    position, timestamp = _read_position(message), message.get("timestamp")
    now = timetoken // TICKS_PER_MS
    if timestamp is None:
        timestamp = now
    elif type(timestamp) not in (int, float) or not 0 <= timestamp < math.inf:
        raise FastBoxError(f"timestamp must be milliseconds since 1970, found {quote(timestamp)}")
    # A fix dated in the future would make every honest one after it look late.
    return Fix(timetoken, driver, position, min(timestamp, now))


def _read_order(timetoken: int, message: Any) -> NewOrder:
    order, places = read_id(message, "orderId"), []
    status_channel(order)  # We must be able to answer.
    for key in "pickup", "dropoff":
        place = read_field(message, key)
        try:
            places.append(_read_position(place))
        except FastBoxError as error:
            raise FastBoxError(f"{key}: {error}") from None
    return NewOrder(timetoken, order, *places)


def _read_report(timetoken: int, message: Any) -> Report:
    order, driver = read_id(message, "orderId"), read_id(message, "driverId")
    status, reason = read_field(message, "status"), message.get("reason")
    count = message.get("retryCount")
    if status not in ("picked-up", "delivered", "failed"):
        raise FastBoxError(f"status must be picked-up, delivered or failed, found {quote(status)}")
    if reason is not None and type(reason) is not str:
        raise FastBoxError(f"reason must be text, found {quote(reason)}")
    if count is not None and (type(count) is not int or count < 0):
        raise FastBoxError(f"retryCount must be an integer, 0 or more, found {quote(count)}")
    return Report(timetoken, order, driver, status, reason, count)


def _read_position(place: Any) -> Position:
    lat, lng = read_field(place, "lat"), read_field(place, "lng")
    if type(lat) not in (int, float) or type(lng) not in (int, float):
        raise FastBoxError(f"lat and lng must be numbers, found {quote([lat, lng])}")
    return check_position(lat, lng)


def check_position(lat: float, lng: float) -> Position:
    if not (abs(lat) <= 90 and abs(lng) <= 180):  # NaN fails here.
        limits = "lat must be within +/-90 and lng within +/-180"
        raise FastBoxError(f"{quote([lat, lng])} is off the globe: {limits}")
    if (lat, lng) == NO_FIX:
        raise FastBoxError("lat and lng are exactly 0,0, which means a receiver with no fix")
    return Position(float(lat), float(lng))
