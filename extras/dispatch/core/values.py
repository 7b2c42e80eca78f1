"""Numbers, IDs, times and places, in the forms that real clients send."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

import main
from extras.dispatch.core.geo import NO_FIX, Position
from extras.text import quote
from main import FastBoxError

COORDINATES = "lat", "lng", "latitude", "longitude"
OFF_THE_GLOBE = "off the globe: lat must be within +/-90 and lng within +/-180"
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
_ISO_TIME = re.compile(
    r"(\d{4})-?(\d\d)-?(\d\d)[T ](\d\d):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?"
    r"(?:Z| ?([-+]\d\d):?(\d\d)?)?",
    re.ASCII | re.IGNORECASE,
)


class BadValue(FastBoxError):
    """A fault whose message quotes the value. `public` is the same without it."""

    def __init__(self, public: str, message: str) -> None:
        super().__init__(message)
        self.public = public

    @classmethod
    def found(cls, fault: str, value: Any) -> BadValue:
        return cls(fault, f"{fault}, found {quote(value)}")


def public_words(error: FastBoxError) -> str:
    """The fault in words that may be published. A value could be a customer's address."""
    return error.public if isinstance(error, BadValue) else str(error)


@contextmanager
def reading_an_opening() -> Iterator[None]:
    """Turn any fault in the state that a journal's file opens with into one clear error."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise FastBoxError("the state that the file opens with cannot be read") from None


def as_number(value: Any) -> float | None:
    """A number, or one written as text. None for anything else."""
    if type(value) is float or type(value) is int:
        return value
    return float(value) if type(value) is str and _NUMBER.fullmatch(value) else None


def as_name(value: Any) -> str | None:
    """The value as an ID, or None. Some clients keep every number as a float, so 7.0 is 7."""
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value) if type(value) in (str, int) else None


def read_field(entry: Any, key: str) -> Any:
    """The entry's value for this key. Do not reword the errors: old journals publish them."""
    if not isinstance(entry, dict):
        raise BadValue.found(f'expected an object with "{key}"', entry)
    if key not in entry:
        fault = f'missing "{key}"'
        raise BadValue(fault, f"{fault}; keys found: {quote(list(entry), 200)}")
    return entry[key]


def read_id(value: Any, label: str) -> str:
    try:
        return main.read_id(value, label)
    except FastBoxError:
        wanted = "printable text or an integer"
        raise FastBoxError(f"{label} must be {wanted}, found {quote(value)}") from None


def read_name(message: Any, key: str) -> str:
    value = read_field(message, key)
    return read_id(as_name(value) or value, key)


def unwrapped(value: Any) -> Any:
    """The value, decoded if it is JSON inside a string, as from a client that encodes twice."""
    if type(value) is str:
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def read_count(message: Any, key: str) -> int | None:
    value = message.get(key)
    count = as_number(value)
    if value is not None and (count is None or not 0 <= count < math.inf or count % 1):
        raise FastBoxError(f"{key} must be an integer, 0 or more, found {quote(value)}")
    return None if count is None else int(count)


def read_milliseconds(value: Any, key: str) -> float:
    milliseconds = as_number(value)
    if milliseconds is None and type(value) is str:
        with suppress(ValueError):
            return _iso_milliseconds(value)
    if milliseconds is None or not 0 <= milliseconds < math.inf:
        wanted = "milliseconds since 1970 or an ISO 8601 time"
        raise BadValue.found(f"{key} must be {wanted}", value)
    return milliseconds


def lacks_a_zone(value: Any) -> bool:
    match = _ISO_TIME.fullmatch(value.strip()) if type(value) is str else None
    return bool(match and not match[8] and not match[0].upper().endswith("Z"))


def _iso_milliseconds(text: str) -> float:
    """Read an ISO 8601 time. It is respelt first, as Python 3.9 takes only one spelling."""
    match = _ISO_TIME.fullmatch(text.strip())
    if not match:
        raise ValueError(text)
    *date, hour, minute, second, fraction, zone_hours, zone_minutes = match.groups("00")
    zone = f"{zone_hours:+>3}:{zone_minutes}"
    moment = datetime.fromisoformat(f"{'-'.join(date)}T{hour}:{minute}:{second}{zone}")
    return moment.timestamp() * 1000 + int(fraction[:3].ljust(3, "0"))


def read_position(place: Any) -> Position:
    long_names = type(place) is dict and "lat" not in place and "latitude" in place
    lat = read_field(place, "latitude" if long_names else "lat")
    lng = read_field(place, "longitude" if "lng" not in place and "longitude" in place else "lng")
    north, east = as_number(lat), as_number(lng)
    if north is None or east is None:
        raise BadValue.found("lat and lng must be numbers", [lat, lng])
    return check_position(north, east)


def check_position(lat: float, lng: float) -> Position:
    if not (abs(lat) <= 90 and abs(lng) <= 180):  # NaN fails here.
        raise BadValue(OFF_THE_GLOBE, f"{quote([lat, lng])} is {OFF_THE_GLOBE}")
    if (lat, lng) == NO_FIX:
        raise FastBoxError("lat and lng are exactly 0,0, which means a receiver with no fix")
    return Position(float(lat), float(lng))
