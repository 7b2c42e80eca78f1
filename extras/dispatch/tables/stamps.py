"""Times and dates as people write them."""

from __future__ import annotations

import re
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from extras.dispatch.day.clock import DAY_MS
from extras.dispatch.tables.sheet import DATE, MONTHS, Cell
from main import FastBoxError

_TIME = re.compile(
    rf"(?: (?P<date> {DATE} ) (?:T|,?\ ) )?"
    r"""(?P<hour>\d\d?)
    (?: : (?P<minute>\d\d) (?: : (?P<second>\d\d (?:[.,]\d+)? ) )? | (?=\ ?[AP]) )
    (?: \ ? (?P<half>[AP]) \.?M\.? | \ ? (?P<zone> Z | UTC | [-+][01]\d (?: :?[0-5]\d )? )
    # The zone's name adds nothing to its offset: UTC, -03, [Asia/Kolkata] or (Pacific Time).
    (?: \ (?![AP]\.?M) (?: [A-Z][\w/]+ | [-+]\d+ ) | \ ?\[ [\w/+-]+ \] | \ \( [\w\ ]+ \) )? )?""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_YEARS = range(1971, 2200)  # Well inside what a timetoken's 17 digits can hold.
_EPOCH = date(1970, 1, 1)
_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?", re.ASCII)  # A spreadsheet's own count of days.
_SERIAL_EPOCH = date(1899, 12, 30)


class Written(NamedTuple):
    time_ms: int  # Since midnight.
    date: str | None
    zone_ms: int | None


def time_of_day(text: str) -> int:
    written = parse_time(text)
    if written.date:
        raise FastBoxError("expected a time with no date")
    return written.time_ms


@lru_cache(maxsize=2**14)
def parse_time(text: str) -> Written:
    if re.fullmatch(r"0[.,]\d+", text, re.ASCII):  # A spreadsheet's fraction of a day.
        return Written(round(float(text.replace(",", ".")) * 86_400) * 1000, None, None)
    if _SERIAL.fullmatch(text):
        days, seconds = divmod(round(float(text.replace(",", ".")) * 86_400), 86_400)
        return Written(seconds * 1000, parse_date(str(_SERIAL_EPOCH + timedelta(days))), None)
    if since_1970 := re.fullmatch(r"(\d{10}(?:\.\d+)?)|\d{13}(?:\.0)?", text, re.ASCII):
        days, time_ms = divmod(round(float(text) * (1000 if since_1970[1] else 1)), DAY_MS)
        return Written(time_ms, parse_date(str(_EPOCH + timedelta(days))), 0)
    match = _TIME.fullmatch(" ".join(text.split()))
    if not match:
        _refuse_no_year(text)
        raise FastBoxError("expected a time such as 9:05, 9:05:30 PM or 2026-03-31 09:05")
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    second = float((match["second"] or "0").replace(",", "."))
    if not (1 <= hour <= 12 if match["half"] else hour < 36) or minute > 59 or second >= 60:
        raise FastBoxError("there is no such time of day")
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] in "Pp" else 0)
    time_ms, zone = round((hour * 3600 + minute * 60 + second) * 1000), match["zone"]
    day = match["date"] and parse_date(match["date"])
    return Written(time_ms, day, _zone_ms(zone) if zone else None)


@lru_cache(maxsize=2**14)
def parse_date(text: str) -> str:
    """The date alone: a column of them often has a time of 00:00 on each."""
    if _SERIAL.fullmatch(text):
        text = str(_SERIAL_EPOCH + timedelta(int(text[:5])))
    match = re.fullmatch(rf"({DATE})([T ].*)?", text, re.ASCII)
    if not match:
        _refuse_no_year(text)
        raise FastBoxError("expected a date such as 2026-03-31")
    if not (_midnight(match[1], True) or _midnight(match[1], False)):
        raise FastBoxError(f"there is no such date from {_YEARS[0]} to {_YEARS[-1]}")
    return match[1]


def _refuse_no_year(text: str) -> None:
    day_and_month = r"\d\d?[-/]\d\d?|\d\d?\.\d\d?\.|\d\d?[- ][A-Z]\w{2,8}|[A-Z]\w{2,8} \d\d?"
    if re.fullmatch(rf"({day_and_month})(,? \d+:.*)?", text):
        raise FastBoxError("the date has no year; write it as 2026-03-31")


def _zone_ms(zone: str) -> int:
    if zone.isalpha():
        return 0
    digits = zone.replace(":", "").ljust(5, "0")
    return int(f"{zone[0]}1") * (int(digits[1:3]) * 60 + int(digits[3:])) * 60_000


def ways_to_read(dates: dict[str, Cell]) -> list[dict[str, int]]:
    """Each date's midnight with the day first, then with the month first, if all then exist."""
    ways = [{text: _midnight(text, day_first) for text in dates} for day_first in (True, False)]
    if not any(all(way.values()) for way in ways):
        one, other = (next(dates[text] for text in dates if not way[text]) for way in ways)
        raise one.error(f"the month comes first, but in {other.text} the day does")
    return [way for way in ways if all(way.values())]


def _midnight(text: str, day_first: bool) -> int:
    """0 if there is no such date. With dots or a month's name, the day always comes first."""
    parts = re.split("[-/. ]", text)
    if parts[1].isalpha():
        parts[1], day_first = str(MONTHS.index(parts[1][:3].lower()) + 1), True
    if len(parts[0]) == 4:
        year, month, day = map(int, parts)
    else:
        first, second, year = map(int, parts)
        day, month = (first, second) if day_first or "." in text else (second, first)
        year += 2000 if len(parts[2]) == 2 else 0
    try:
        return (date(year, month, day) - _EPOCH).days * DAY_MS if year in _YEARS else 0
    except ValueError:
        return 0
