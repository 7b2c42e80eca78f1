"""A time, a date, a number or a status in one cell, as people and spreadsheets spell it."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from extras.dispatch.core.values import as_number
from extras.dispatch.day.times import DAY_MS
from extras.text import spaced
from main import FastBoxError

_MONTHS = "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"
_WEEKDAYS = "mon", "tue", "wed", "thu", "fri", "sat", "sun"
_FULL_MONTHS = (
    "january|february|march|april|june|july|august|sept|september|october|november|december"
)
# These patterns also go into verbose ones, so a space is always written as [ ].
_MONTH = rf"(?i:{_FULL_MONTHS}|{'|'.join(_MONTHS)})\.?"
_DAY_NAME = r"(?i:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)"
_WEEKDAY = rf"(?:{_DAY_NAME}\.?,?[ ])"
WEEKDAYS = re.compile(rf"(?i)(?:(?:{_DAY_NAME}|today|tomorrow)(?:\W+(?:to |and )?|$))+")  # Mon-Fri
_DAY = r"\d\d?(?i:st|nd|rd|th)?"
_MARK = r"(?:[-/]|\.[ ]?)"
_FULL_DATES = [
    rf"\d{{4}}{_MARK}\d\d?{_MARK}\d\d?\.?",  # 2026-03-31, 2026/03/31 or 2026. 3. 31.
    rf"\d\d?{_MARK}\d\d?{_MARK}(?:\d\d){{1,2}}(?:[ ]?г)?\.?",  # 31/03/2026, 3/31/26 or 31-03-26
    r"\d{4}[年년][ ]?\d\d?[月월][ ]?\d\d?[日일]",
    rf"{_DAY}[-/ ]{_MONTH}(?:[-/ ](?:\d\d){{1,2}}|,[ ]\d{{4}})(?!:)",  # 31-Mar-26 or 31 March 2026
    rf"{_MONTH}[-/ ]{_DAY}(?:[-/](?:\d\d){{1,2}}|(?:,[ ]?|[ ])\d{{4}})",  # March 31, 2026
]
_DATE = rf"{_WEEKDAY}?(?:{'|'.join(_FULL_DATES)})"
_NO_YEAR = re.compile(
    rf"({_WEEKDAY}?(?:\d\d?[-/]\d\d?|\d\d?\.\d\d?\.|{_DAY}[-/ ]{_MONTH}|{_MONTH}[-/ ]{_DAY}))"
    r"(?:,? \d+:.*)?",
    re.ASCII,
)
_TIME = re.compile(
    rf"(?: (?P<date> {_DATE} ) (?:T|,?\ (?:at\ )?) )?"
    r"""(?P<hour>\d\d?)
    # With no date or PM, 10.45 could be a plain number.
    (?: (?: : | h | (?(date) \. | \. (?=\d\d\ ?[AP]) ) ) (?P<minute>\d\d)
        (?: [:.] (?P<second>\d\d (?:[.,]\d+)? ) )? | h | (?=\ ?[AP]) )
    (?: \ ? (?P<half>[AP]) \.?\ ?M\.? | \ ? (?P<zone> Z | UTC | [-+][01]\d (?: :?[0-5]\d )? )
    # The zone's name adds nothing to its offset: UTC, -03, [Asia/Kolkata] or (Pacific Time).
    (?: \ (?![AP]\.?M) (?: [A-Z][\w/]+ | [-+]\d+ ) | \ ?\[ [\w/+-]+ \] | \ \( [\w\ ]+ \) )? )?""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_YEARS = range(1971, 2200)  # Well inside what a timetoken's 17 digits can hold.
_SLOWEST, _FASTEST = 0.1, 500
_EPOCH, _SERIAL_EPOCH = date(1970, 1, 1), date(1899, 12, 30)
SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?", re.ASCII)  # A spreadsheet's own count of days.
FRACTION = re.compile(r"0(?:[.,]\d+)?|1(?:[.,][0-4]\d*)?", re.ASCII)  # Of a day, under 36:00.
# Anything like a time of day, though we may be unable to read it: 9:05, 6 pm, 18h30 or T1830.
CLOCK = re.compile(
    r"(?i)([-/.\d]{1,11}[ T])?(?<!\d)\d\d?(:[0-5]\d|([.,]\d\d)? ?[ap]\.?m\b|h[0-5]\d\b)"
    r"|\d{8}T\d{4}"
)
_WENT_OUT = re.compile(r"(order )?(delivered|completed?|done|fulfilled|new|open|not cancell?ed)\b")
_UNDER_WAY = re.compile(
    r"(order )?(placed|received|confirmed|accepted|pending|scheduled|paid|preparing|ready|assigned"
    r"|dispatched|shipped|picked up|in progress|in transit|out for delivery)\b"
)
_LEFT_OUT = re.compile(r"\b(cancel|void(ed)?\b|rejected)")
_DELIVERED = re.compile(r"(?<!not )(?<!never )(?<!not be )\b(delivered|completed|fulfilled)\b")
_HEDGED = re.compile(
    r"\b(not|partial(ly)?|partly|items?) (cancel|void|rejected)"
    r"|\bcancel(lation)? (request|pending|denied|rejected|failed)"
)


class Date(NamedTuple):
    """A date's midnight under each reading: day first, month first or year first. 0 if none."""

    day: int
    month: int
    year: int


class Written(NamedTuple):
    time_ms: int  # Since midnight.
    date: Date | None = None
    zone_ms: int | None = None
    may_lack_pm: bool = False  # As 5:00 may, and 05:00 or 5:00 AM does not.
    typed_hour: int = 0  # As it stands in the cell: 5 for 5:00 PM, and 0 for a number.
    may_be_evening: bool = False  # Nothing in its cell, row or column shows that it is morning.


def is_left_out(status: str) -> bool:
    """Whether it says that the order, or perhaps the order, did not go out."""
    return bool(_LEFT_OUT.search(spaced_words(status))) and not _meaning(status)


def is_played(status: str) -> bool:
    """Whether an order with this status is played. An unknown or doubtful status is refused."""
    meaning = _meaning(status)
    if meaning is None:
        is_both = is_left_out(status) and says_delivered(status)
        raise FastBoxError("it says two things" if is_both else "we do not know this status")
    return meaning


def says_delivered(status: str) -> bool:
    return bool(_DELIVERED.search(spaced_words(status)))


@lru_cache(maxsize=2**10)
def _meaning(status: str) -> bool | None:
    """True to play, False to leave out, or None. Words in brackets count only if no others do."""
    for text in re.sub(r"[(\[][^()\[\]]*[)\]]", " ", status), status:
        words = spaced_words(text)
        went_out, is_under_way = _WENT_OUT.match(words), _UNDER_WAY.match(words)
        if went_out and not _LEFT_OUT.search(_HEDGED.sub("", words)):
            return True
        if _LEFT_OUT.search(words):
            is_doubtful = went_out or is_under_way or _HEDGED.search(words) or says_delivered(text)
            return None if is_doubtful else False
        if is_under_way:
            return True
    return None


def parse_number(text: str) -> float:
    """Read a coordinate or a speed. Neither reaches a thousand, so a comma is a decimal mark."""
    number = as_number(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if number is None:
        raise FastBoxError("expected a number; write it as 18.52, with no unit")
    return number


def parse_speed(text: str) -> float:
    speed = parse_number(text)
    if not _SLOWEST <= speed <= _FASTEST:
        raise FastBoxError(
            f"expected a speed from {_SLOWEST} to {_FASTEST} km/h; correct it, or empty the cell"
        )
    return speed


def can_read(reader: Callable[[str], object], text: str) -> bool:
    with suppress(FastBoxError):
        reader(text)
        return True
    return False


def spaced_words(text: str) -> str:
    """The text's words in lower case, so that ORDER_CANCELLED and orderCancelled are alike."""
    return " ".join(re.findall(r"[^\W\d_]+", spaced(text)))


def typed_time_advice(text: str) -> str:
    """What to write for a time that was typed with a dot, as 1.10. Empty for any other text."""
    match = re.fullmatch(r"([01]?\d|2[0-3])[.,]([0-5]\d?)", text, re.ASCII)
    if not match:
        return ""
    hour, minute = int(match[1]), match[2].ljust(2, "0")
    afternoon = f"{hour + 12}:{minute} or " if 1 <= hour < 12 and text[0] != "0" else ""
    return f"write {afternoon}{hour:02}:{minute}"


def is_date(text: str) -> bool:
    """Whether the text is a date and nothing else. It may lack a year, or have a time."""
    with suppress(FastBoxError):
        if re.fullmatch(_DATE, text, re.ASCII) or CLOCK.search(text):
            return bool(parse_date(text))
    return bool(_NO_YEAR.fullmatch(text))


def time_of_day(text: str) -> int:
    written = parse_time(text)
    if written.date or re.fullmatch(r"0|1([.,]\d+)?", text):  # Typed by hand, 1 is not midnight.
        raise FastBoxError("expected a time such as 12:30, with no date")
    return written.time_ms


@lru_cache(maxsize=2**14)
def parse_time(text: str) -> Written:
    if FRACTION.fullmatch(text) and not re.fullmatch(r"1[.,]\d0", text):  # That was typed.
        return Written(round(float(text.replace(",", ".")) * 86_400) * 1000)
    if SERIAL.fullmatch(text):
        days, seconds = divmod(round(float(text.replace(",", ".")) * 86_400), 86_400)
        return Written(seconds * 1000, parse_date(str(_SERIAL_EPOCH + timedelta(days))))
    if since_1970 := re.fullmatch(r"(\d{10}(?:\.\d+)?)|\d{13}(?:\.0)?", text, re.ASCII):
        days, time_ms = divmod(round(float(text) * (1000 if since_1970[1] else 1)), DAY_MS)
        return Written(time_ms, parse_date(str(_EPOCH + timedelta(days))), 0)
    match = _TIME.fullmatch(" ".join(text.split()))
    if not match or _is_a_span(match):
        _refuse_no_year(text)
        raise FastBoxError(_why_no_time(text, may_be_a_zone=bool(match)))
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    second = float((match["second"] or "0").replace(",", "."))
    if not (1 <= hour <= 12 if match["half"] else hour < 48) or minute > 59 or second >= 60:
        raise FastBoxError("there is no such time of day; write it as 13:05 or 1:05 PM")
    is_24_hour = match["hour"].startswith("0") or bool(re.search(r"(?i)\dh", text))
    may_lack_pm = hour < 12 and not (match["half"] or is_24_hour)
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] in "Pp" else 0)
    time_ms, zone = round((hour * 3600 + minute * 60 + second) * 1000), match["zone"]
    day = parse_date(match["date"]) if match["date"] else None
    return Written(time_ms, day, _zone_ms(zone) if zone else None, may_lack_pm, int(match["hour"]))


def _is_a_span(time: re.Match[str]) -> bool:
    """Whether what looks like a zone is the end of a span, as in 12:00-14:00."""
    zone = time["zone"] or ""
    return zone[:1] == "-" and (zone[1:3] > "12" or not (time["date"] or time["second"]))


def _why_no_time(text: str, may_be_a_zone: bool) -> str:
    if may_be_a_zone:
        return "write one time in each cell; before a zone, write the seconds, as in 9:00:00-05:00"
    if len(CLOCK.findall(text)) > 1:
        return "write one time in each cell"
    advice = typed_time_advice(text) or "write it as 9:05, 9:05:30 PM or 2026-03-31 09:05"
    return f"expected a time; {advice}"


@lru_cache(maxsize=2**14)
def parse_date(text: str) -> Date:
    """Read a date, and drop any time after it. Columns of dates often have 00:00 on each."""
    if SERIAL.fullmatch(text):
        text = str(_SERIAL_EPOCH + timedelta(int(text[:5])))
    match = re.fullmatch(rf"({_DATE})((?:T|,? ).*)?", " ".join(text.split()), re.ASCII)
    if not match:
        _refuse_no_year(text)
        raise FastBoxError("expected a date; write it as 2026-03-31")
    found = Date(*(_midnight(match[1], first) for first in Date._fields))
    if not any(found):
        weekday = ", on that day of the week" if re.match(_WEEKDAY, text) else ""
        raise FastBoxError(
            f"there is no such date from {_YEARS[0]} to {_YEARS[-1]}{weekday}; correct it"
        )
    return found


def _refuse_no_year(text: str) -> None:
    if _NO_YEAR.fullmatch(text):
        raise FastBoxError("the date has no year; write it as 2026-03-31")


def _zone_ms(zone: str) -> int:
    if zone.isalpha():
        return 0
    digits = zone.replace(":", "").ljust(5, "0")
    return int(f"{zone[0]}1") * (int(digits[1:3]) * 60 + int(digits[3:])) * 60_000


def _midnight(text: str, first: str) -> int:
    """The date's midnight, or 0 if there is no such date, or it names the wrong weekday."""
    weekday = re.match(_WEEKDAY, text)
    try:
        day = date(*_year_month_day(text[weekday.end() :] if weekday else text, first))
    except ValueError:
        return 0
    if weekday and _WEEKDAYS[day.weekday()] != text[:3].lower():
        return 0
    return (day - _EPOCH).days * DAY_MS if day.year in _YEARS else 0


def _year_month_day(text: str, first: str) -> tuple[int, int, int]:
    *others, last = re.findall(r"\d+", text)
    year = int(last) + (2000 if len(last) == 2 else 0)
    if month := re.search(_MONTH, text):
        return year, _MONTHS.index(month[0][:3].lower()) + 1, int(others[0])
    one, two = map(int, others)
    if len(others[0]) == 4:
        return one, two, int(last)
    if first == "year":  # 13/03/26 is far more likely a mistyped year than a day in 2013.
        return 2000 + one if one >= 20 and len(last) == 2 else 0, two, int(last)
    return (year, two, one) if first == "day" or "." in text else (year, one, two)
