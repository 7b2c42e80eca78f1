"""The wire format: channel names, and the reading of a JSON event into a checked record."""

from __future__ import annotations

import json
import re
import urllib.parse
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, Union

from extras.dispatch.core import values
from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.rules import LATEST, Rules
from extras.dispatch.core.values import BadValue, read_field, read_id
from extras.text import quote
from main import FastBoxError

NEW_ORDERS = "dispatch.new-orders"
DRIVER_REPORTS = "dispatch.driver-reports"
CANCELLED_ORDERS = "dispatch.cancelled-orders"
STATUS_UPDATES = "dispatch.status-updates"
FAILED_DELIVERIES = "dispatch.failed-deliveries"
ORDER_CHANNELS = NEW_ORDERS, DRIVER_REPORTS, CANCELLED_ORDERS
SETTINGS = "fastbox.timeout"  # A journal's note of the settings in force from there on.
SIMULATION = "fastbox.simulation"  # The same, at the head of a simulated day's log.
# A journal's other notes. live/REFERENCE.md says what each one means.
STARTED, KEYSET = "fastbox.started", "fastbox.keyset"
CLOCK, HOLD, CURSOR = "fastbox.clock", "fastbox.hold", "fastbox.cursor"
SENT, REFUSED = "fastbox.sent", "fastbox.refused"
HIRED, REMOVED = "fastbox.hired", "fastbox.removed"
MISSING, UNREADABLE = "fastbox.missing", "fastbox.unreadable"
CARRIED, CLOSED = "fastbox.carried", "fastbox.closed"
PRESENCE_SUFFIX = "-pnpres"
TICKS_PER_MS = 10_000  # A timetoken counts 100 ns.
TICKS_PER_SECOND = 1000 * TICKS_PER_MS
MAX_GROUPS, MAX_GROUP_CHANNELS = 10, 1_000
MAX_TRIP_KM = 500

_MAX_CHANNEL_LENGTH = 92
_CHANNEL = re.compile(r"[^,:*/\\\s\x00-\x1f\x7f-\x9f]+")
_LOCATION_CHANNEL = re.compile(r"driver\.([^.]+)\.location")
_PRESENCE_ACTIONS = ("join", "leave", "timeout")
_REPORTED = ("picked-up", "delivered", "failed", "declined", "rejected", "en-route")
YEAR_MS = 365 * 86_400_000
_MAX_DETAILS_BYTES = 8 * 1024
_MAX_ESCAPED_BYTES = 30 * 1024  # The rest of an `assign` fits in what is left of PubNub's 32 KiB.

Json = dict[str, Any]


class Presence(NamedTuple):
    timetoken: int
    driver: str
    joined: bool
    left: bool  # An `interval` can say both.
    timed_out: bool
    taking_orders: bool | None  # What the state that came with a join says, if anything.
    channel: str


class State(NamedTuple):
    timetoken: int
    driver: str
    taking_orders: bool


class Fix(NamedTuple):
    timetoken: int
    driver: str
    position: Position
    timestamp: float
    accuracy: float  # In metres.
    channel: str
    ahead_ms: float  # By how much the phone dated it in the future.
    is_void: bool  # Its accuracy was negative: the phone has no fix.


class NewOrder(NamedTuple):
    timetoken: int
    order: str
    pickup: Position
    dropoff: Position
    details: str = ""  # Its other fields, as JSON.
    ready_at: int = 0  # A timetoken, if it is a booking.


class Reassignment(NamedTuple):
    timetoken: int
    order: str
    driver: str | None


class Report(NamedTuple):
    timetoken: int
    order: str
    driver: str
    status: str
    reason: str | None
    retry_count: int | None
    from_stranger: bool  # Its publisher is known, and is not the driver that it names.

    def without_reason(self) -> Report:
        """The report as it is kept, to know a repeat. Its reason may be long, so that goes."""
        return self._replace(reason=None)


class Cancellation(NamedTuple):
    timetoken: int
    order: str


Event = Union[Presence, State, Fix, NewOrder, Reassignment, Report, Cancellation]


def location_channel(driver: str) -> str:
    return _channel("driver", driver, "location")


def commands_channel(driver: str) -> str:
    return _channel("driver", driver, "commands")


def commands_twin(location: str) -> str:
    """The commands channel that goes with a location channel, in the driver's own spelling."""
    return location.removesuffix("location") + "commands"


def status_channel(order: str) -> str:
    return _channel("order", order, "status")


def _channel(kind: str, name: str, topic: str) -> str:
    encoded = urllib.parse.quote(name, safe="").replace(".", "%2E")
    return check_channel(f"{kind}.{encoded}.{topic}")


@lru_cache(maxsize=2**14)
def check_channel(channel: str) -> str:
    if len(channel) > _MAX_CHANNEL_LENGTH:
        size = f"{len(channel)} characters, over the limit of {_MAX_CHANNEL_LENGTH}"
        size += ", which counts the ID's encoded form: up to 12 for a letter" * ("%" in channel)
        raise FastBoxError(f"channel name {quote(channel)} is too long: {size}")
    if not _CHANNEL.fullmatch(channel):
        raise FastBoxError(f"channel name {quote(channel)} has a forbidden character")
    return channel


def make_event(timetoken: int, channel: str, **fields: Any) -> Json:
    """Build an event. Its timetoken is text, as JavaScript would round so large a number."""
    return {"timetoken": f"{timetoken:017}", "channel": channel, **fields}


def event_line(event: Json) -> str:
    return json.dumps(event) + "\n"


def read_event(event: Any, rules: Rules) -> Event | None:
    """What an event tells the dispatcher, or None if nothing. A bad one raises FastBoxError."""
    name = read_field(event, "channel")
    if type(name) is not str:
        raise FastBoxError(f"channel must be text, found {quote(name)}")
    channel, message = name.removesuffix(PRESENCE_SUFFIX), event.get("message")
    is_presence = channel != name or (message is None and ("action" in event or "event" in event))
    if (driver := driver_of(channel)) is not None:
        if is_presence:  # On the wire, its fields are the message.
            fields = event if message is None else values.unwrapped(message)
            return _read_presence(_read_timetoken(event), driver, channel, fields, rules)
        return _read_fix(_read_timetoken(event), driver, channel, _read_message(event))
    if is_presence or channel not in ORDER_CHANNELS:
        return None
    timetoken, message = _read_timetoken(event), _read_message(event)
    if channel == NEW_ORDERS:
        return _read_request(timetoken, message, rules)
    if channel == DRIVER_REPORTS:
        return _read_report(timetoken, message, event.get("publisher"))
    return Cancellation(timetoken, values.read_name(message, "orderId"))


def _read_request(timetoken: int, message: Any, rules: Rules) -> NewOrder | Reassignment:
    """Read a message on the orders' channel: a new order, or a wish to reassign one."""
    if not rules.reads_whole_orders:
        return _read_order(timetoken, message, rules)
    if asks_to_reassign(message):
        driver = None if message.get("driverId") is None else values.read_name(message, "driverId")
        return Reassignment(timetoken, values.read_name(message, "orderId"), driver)
    order = _read_order(timetoken, message, rules)
    if rules.rejects_far_dropoffs:
        check_trip(order.pickup, order.dropoff)
    ready_at = _read_ready_at(timetoken, message, rules) if rules.takes_bookings else 0
    return order._replace(details=_read_details(message, rules), ready_at=ready_at)


def check_trip(pickup: Position, dropoff: Position) -> None:
    if (km := haversine(pickup, dropoff) / 1000) > MAX_TRIP_KM:
        far = f"the drop-off is {km:,.1f} km from the pickup, over the limit of {MAX_TRIP_KM} km"
        raise FastBoxError(f"{far}; are latitude and longitude swapped?")


def _read_ready_at(timetoken: int, message: Json, rules: Rules) -> int:
    now, found = timetoken // TICKS_PER_MS, set()
    for key in filter(message.get, ("readyAt", "ready_at")):  # 0 and "" stand for no time.
        ready = values.read_milliseconds(message[key], key)
        if abs(ready * 1000 - now) <= YEAR_MS:  # In seconds, as nothing is booked for 1970.
            ready *= 1000
        if ready - now > YEAR_MS:
            fault = f"{key} is over a year ahead"
            raise BadValue(fault, f"{fault}: {quote(message[key])}")
        # A date as old as 0001-01-01 stands for no time, in any zone.
        if rules.needs_a_zone and values.lacks_a_zone(message[key]) and now - ready < YEAR_MS:
            advice = "end it with Z for UTC, or with an offset such as +05:30"
            fault = f"{key} has no time zone"
            raise BadValue(f"{fault}; {advice}", f"{fault}: {quote(message[key])}; {advice}")
        found.add(round(ready) * TICKS_PER_MS)
    if len(found) > 1:
        raise FastBoxError("readyAt and ready_at disagree")
    return max(found, default=0)


def _read_details(message: Json, rules: Rules) -> str:
    ours = "orderId", "pickup", "dropoff", "reassign"
    details = {key: value for key, value in message.items() if key not in ours}
    for key in "pickup", "dropoff":
        if more := {k: v for k, v in message[key].items() if k not in values.COORDINATES}:
            details[key] = more
    if not details:
        return ""
    try:
        text = json.dumps(details, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except ValueError:
        raise FastBoxError("its other fields hold a number that is not finite") from None
    if len(text.encode(errors="backslashreplace")) > _MAX_DETAILS_BYTES:
        raise FastBoxError("its other fields are over the limit of 8 KiB")
    if rules.refuses_large_orders and len(json.dumps(details)) > _MAX_ESCAPED_BYTES:
        raise FastBoxError("its other fields are over the limit of 30 KiB once escaped")
    return text


def asks_to_reassign(message: Any) -> bool:
    return type(message) is dict and message.get("reassign") in (True, "true")


@lru_cache(maxsize=2**14)  # Nearly every event is a fix from a driver seen before.
def driver_of(channel: str) -> str | None:
    """Whose location channel it is, if anyone's."""
    if not _LOCATION_CHANNEL.fullmatch(channel):
        return None
    try:
        name = urllib.parse.unquote(check_channel(channel).split(".")[1], errors="strict")
    except UnicodeError:
        raise FastBoxError(f"channel name {quote(channel)} does not encode UTF-8") from None
    return read_id(name, "driver")


def is_uuid_of(driver: str, uuid: Any) -> bool:
    return values.as_name(uuid) in (driver, f"driver-{driver}")


def says_taking_orders(state: Any, rules: Rules) -> bool | None:
    """Whether a presence state says "available", or None if it has no status."""
    state = values.unwrapped(state)
    status = state.get("status") if type(state) is dict else None
    if type(status) is str and rules.ignores_case_of_states:
        status = status.lower()
    return None if status is None else bool(status == "available")


def read_settings(note: Json, rules: Rules) -> Rules:
    """The rules that a note of settings names. A note that names no version is of version 1."""
    version, is_simulated = note.get("rules", 1), note["channel"] == SIMULATION
    if version not in range(0 if is_simulated else 1, LATEST + 1):
        raise FastBoxError(f"version {quote(version)} of the rules needs a later FastBox")
    return replace(
        rules,
        version=version,
        timeout_minutes=_read_setting(note, "minutes"),
        radius_km=None if note.get("radius") is None else _read_setting(note, "radius"),
        lead_minutes=_read_setting(note, "lead") if "lead" in note else Rules.lead_minutes,
        is_simulated=is_simulated,
    )


def _read_setting(note: Json, key: str) -> float:
    number = values.as_number(read_field(note, key))
    if number is None or not 0 <= number <= 1e9 or (number == 0 and key != "lead"):
        raise FastBoxError(f"{key} must be a number above 0, found {quote(note[key])}")
    return number


def settings_note(rules: Rules) -> Json:
    return {
        "channel": SIMULATION if rules.is_simulated else SETTINGS,
        "minutes": rules.timeout_minutes,
        "rules": rules.version,
        "radius": rules.radius_km,
        "lead": rules.lead_minutes,
    }


def timetoken_or_zero(event: Json) -> int:
    """The event's timetoken, or 0 if it has none that can be read."""
    try:
        return _read_timetoken(event)
    except FastBoxError:
        return 0


def _read_message(event: Json) -> Any:
    return values.unwrapped(read_field(event, "message"))


def _read_timetoken(event: Json) -> int:
    value = read_field(event, "timetoken")
    if type(value) is str and len(value) == 17 and value.isascii() and value.isdigit():
        return int(value)
    if type(value) is int and 0 <= value < 10**17:
        return value
    raise FastBoxError(f"timetoken must be 17 digits, as text or an integer, found {quote(value)}")


def _read_presence(
    timetoken: int, driver: str, channel: str, fields: Any, rules: Rules
) -> Presence | State | None:
    if type(fields) is not dict:
        raise FastBoxError(f"presence must be an object, found {quote(fields)}")
    action = fields.get("action") or fields.get("event")
    if type(action) is not str:
        raise FastBoxError(f"action must be text, found {quote(action)}")
    taking = says_taking_orders(fields.get("state") or fields.get("data"), rules)
    if action == "state-change" and taking is not None and is_uuid_of(driver, fields.get("uuid")):
        return State(timetoken, driver, taking)
    if action == "interval":
        lists = {key: fields[key] for key in _PRESENCE_ACTIONS if fields.get(key) is not None}
    else:
        lists = {action: [read_field(fields, "uuid")]} if action in _PRESENCE_ACTIONS else {}
    for key, uuids in lists.items():
        if type(uuids) is not list or None in map(values.as_name, uuids):
            raise FastBoxError(f"{key} must list each uuid as text, found {quote(uuids)}")
    actions = {key for key, uuids in lists.items() if any(is_uuid_of(driver, u) for u in uuids)}
    if not actions:  # Someone else, such as a customer watching the channel.
        return None
    joined, left, timed_out = "join" in actions, actions != {"join"}, "timeout" in actions
    return Presence(timetoken, driver, joined, left, timed_out, taking, channel)


def _read_fix(timetoken: int, driver: str, channel: str, message: Any) -> Fix:
    position, dated = values.read_position(message), message.get("timestamp")
    now = timetoken // TICKS_PER_MS
    timestamp = now if dated is None else values.read_milliseconds(dated, "timestamp")
    # Dated in the future, it would make every honest fix after it look late. Dated over a year
    # back, in seconds or by a GPS week rollover, it would look late itself.
    ahead = timestamp - now if now < timestamp < now + YEAR_MS else 0
    if not now - YEAR_MS <= timestamp <= now:
        timestamp = now
    stated = values.as_number(message.get("accuracy")) or 0  # NaN says nothing.
    return Fix(timetoken, driver, position, timestamp, max(0, stated), channel, ahead, stated < 0)


def _read_order(timetoken: int, message: Any, rules: Rules) -> NewOrder:
    order, places = values.read_name(message, "orderId"), []
    status_channel(order)  # We must be able to answer.
    for key in "pickup", "dropoff":
        place = read_field(message, key)
        if type(place) is not dict and rules.quotes_no_address:  # The reason is published.
            raise FastBoxError(f'{key} must be an object with "lat" and "lng"')
        try:
            places.append(values.read_position(place))
        except FastBoxError as error:
            raise BadValue(f"{key}: {values.public_words(error)}", f"{key}: {error}") from None
    return NewOrder(timetoken, order, places[0], places[1])


def _read_report(timetoken: int, message: Any, publisher: Any) -> Report | None:
    order, driver = values.read_name(message, "orderId"), values.read_name(message, "driverId")
    status, reason = read_field(message, "status"), message.get("reason")
    if status not in _REPORTED:
        raise FastBoxError(f"status must be one of {', '.join(_REPORTED)}, found {quote(status)}")
    if status == "en-route":
        return None
    if reason is not None and type(reason) is not str:
        raise FastBoxError(f"reason must be text, found {quote(reason)}")
    status, count = status.replace("rejected", "declined"), values.read_count(message, "retryCount")
    stranger = publisher is not None and not is_uuid_of(driver, publisher)
    return Report(timetoken, order, driver, status, reason, count, stranger)
