"""Decide what to do with each column that is not ours: pass it over, or ask about it.

A list of dangerous words would give a wrong day for the first word that it lacks. So an unknown
column is judged by its cells, or by a list of harmless words, whose gaps cost only a question.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from extras.dispatch.tables.cells import Row, Table, plain
from extras.dispatch.tables.habits import MPH, MPH_ADVICE
from extras.dispatch.tables.spellings import (
    CLOCK,
    WEEKDAYS,
    can_read,
    is_date,
    is_left_out,
    parse_date,
    parse_time,
    spaced_words,
)
from extras.text import quote
from main import FastBoxError

_NOTES = {"note", "notes", "comment", "comments", "remarks"}
_HARMLESS = _NOTES | set(
    """phone telephone tel mobile email mail vehicle car van bike plate registration licence license
    rate pay wage rating instructions name surname employee zone
    customer address street city postcode zip price amount balance total cost fee tip""".split()  # noqa: SIM905
)
# These may stand beside a harmless word, as in Day Rate or Phone No, but are not harmless alone.
_BESIDE = set(
    """day daily hour hourly per no number id type e first last full home work contact driver rider
    courier delivery due""".split()  # noqa: SIM905
)
_PAST = re.compile(r"\b(delivered|completed|picked ?up|paid|updated|taken|actual)\b")
_PROMISE = re.compile(r"\b(by|before|after|until|be|due|promised|expected|scheduled|estimated)\b")
_BESIDE_A_SHIFT = re.compile(
    r"((total|shift|paid|scheduled) )?(hours|hrs)( worked)?"
    r"|actual (start|end)( time)?|(last )?updated( at)?"
)
_MARK_HEADER = re.compile(
    r"((was|is|order|date|time) )*(cancell?ed|void(ed)?|rejected)( (at|on|date|time|y n|utc))*"
)
_NO_DAY = re.compile(r"(time of|part of|same|next|per) day|day part|created by")
_DAY_HEADER = re.compile(r"\b((week)?day(of\w+)?|date|datum|fecha|created)\b")
_TIME_HEADER = re.compile(r"\b(time|timestamp|at|ready|due|deadline|promised|before|slot|window)\b")
_BARE_NUMBER = re.compile(r"\d+[-/.,h]?\d*")
_HALF_DAY = re.compile(r"(?i)[ap]\.? ?m\.?")
_SAYS_YES = re.compile(r"(?i)y(es)?|t(rue)?|1|x|[✓✔☑☒✅√]\ufe0f?|cancell?ed|void(ed)?|rejected")
_SAYS_NO = re.compile(r"(?i)no?|f|false|none|not cancell?ed|\W*0[\W0]*|[-–—☐]+")
_STATUS_HEADER = re.compile(r"\b(status|state|outcome)\b")
_PLAIN_STATUS = re.compile(r"((?!if )\w+ ){0,2}(cancell?ed|voided|rejected)\b|(cancel\w*|void)$")
_OFF_WORK = re.compile(  # Or at work only for some hours, as 9-5.
    r"(?i)(day )?off( \w+)?|(on )?(sick|absent|leave|holiday)( today| leave)?|\d\d?-\d\d?"
)
_AWAY = re.compile(  # But not "leave the keys".
    r"(?i)\b(sick(ness)?|ill(ness)?|unwell|absent|holidays?|vacation|on leave"
    r"|leave(?! (the|a|an|it|them|his|her|their|my|keys?|at|by|with|in)\b))\b"
)
_CANCEL_EDIT = "If it marks orders that did not go out, remove those rows."
_OFF_EDIT = "If it shows that a driver is not working, remove that row, or write OFF for its times."


class Doubt(NamedTuple):
    """Why an unknown column could change the day."""

    sample: str  # A cell that shows it.
    edit: str = ""  # What to do if the column matters, but is none of ours.


def ignore_columns(tables: list[Table], headers: Sequence[str]) -> None:
    """Apply --ignore to both tables.

    A header such as Status may be unknown in the roster, and ours in the orders. Ours is then
    ignored only if the header is named twice, since ignoring it would play the cancelled orders.
    """
    times_named = Counter(map(plain, headers))
    for header in {plain(header): header for header in headers}.values():
        found = [(table, index) for table in tables for index in table.places_of(header)]
        if not found:
            raise FastBoxError(f"--ignore: neither table has a column {quote(header)}")
        unknown = [(table, index) for table, index in found if index not in table.columns.values()]
        for table, index in found:
            if (table, index) in unknown or not unknown or times_named[plain(header)] > 1:
                table.ignore(index)
            else:
                table.spared.add(index)


def find_marks(table: Table) -> list[int]:
    """The columns such as Was Cancelled, in which each cell is plainly a yes or a no."""
    return [
        index
        for index in table.unread()
        if index not in table.ignored
        and _MARK_HEADER.fullmatch(spaced_words(table.titles[index]))
        and all(says_yes(text) or _SAYS_NO.fullmatch(text) for text in table.texts_in(index))
    ]


def says_yes(text: str) -> bool:
    """Whether a cell under a header such as Cancelled has a yes, a tick, a time or a date."""
    is_when = is_date(text) or (len(text) > 3 and can_read(parse_time, text))
    return bool(_SAYS_YES.fullmatch(text) or is_when) and not _SAYS_NO.fullmatch(text)


def is_past(title: str) -> bool:
    """Whether the header is one such as Delivered At. Delivered By may be a promise."""
    header = spaced_words(title)
    return bool(_PAST.search(header)) and not _PROMISE.search(header)


def doubt_about(table: Table, index: int) -> Doubt | None:
    """Why this unknown column must stop the run, or None if it can be passed over."""
    texts, header = table.texts_in(index), spaced_words(table.titles[index])
    if not texts:
        return None
    words = set(header.split())
    is_harmless = bool(words & _HARMLESS) and words <= _HARMLESS | _BESIDE
    date, time = _date_in(texts, header, is_harmless), _time_in(texts, header, is_harmless)
    left_out = _first(t for t in texts if is_left_out(t) and _is_a_status(t, header))
    if table.is_roster:
        away = _first(filter(_AWAY.search, texts)) if words & _NOTES else ""
        if off := left_out or away or _first(filter(_OFF_WORK.fullmatch, texts)):
            return Doubt(off, _OFF_EDIT)
        return _roster_doubt(table, index, time, date, is_harmless)
    if left_out:
        return Doubt(left_out, _CANCEL_EDIT)
    if is_left_out(header) and (others := [t for t in texts if not _SAYS_NO.fullmatch(t)]):
        return Doubt(_first(t for t in others if not says_yes(t)) or others[0], _CANCEL_EDIT)
    if not (time or date) or _has_every_time(table, with_own_dates=bool(date)):
        return None
    if is_past(header):
        days = {parse_date(text) for text in texts if can_read(parse_date, text)}
        if len(days) < 2 or has_dates(table):
            return None
        return Doubt(date or time, "If the orders are of several days, give them a date column.")
    return Doubt(time or date, _time_edit(table, time, date))


def _roster_doubt(
    table: Table, index: int, time: str, date: str, is_harmless: bool
) -> Doubt | None:
    texts, header = table.texts_in(index), spaced_words(table.titles[index])
    has_shifts = is_filled(table, "on_at") and is_filled(table, "off_at")
    if (has_shifts and _BESIDE_A_SHIFT.fullmatch(header)) or _is_row_count(table, index):
        return None
    if MPH.search(table.titles[index]):
        return Doubt(texts[0], f"For a speed in mph, {MPH_ADVICE}.")
    if time or date:
        return Doubt(time or date, _time_edit(table, time, date))
    if is_harmless or header == "id":
        return None
    counts = Counter(texts)
    rarest = min(reversed(counts), key=counts.__getitem__)  # The likeliest to be an exception.
    return Doubt(rarest, _OFF_EDIT)


def _time_edit(table: Table, time: str, date: str) -> str:
    if _HALF_DAY.fullmatch(time):
        return "Write AM or PM in the same cell as its time."
    if WEEKDAYS.fullmatch(date):
        return "A weekday needs its date: write it as 2026-03-31."
    if date and not can_read(parse_date, date):
        return "Write each date in full, as 2026-03-31."
    if table.is_roster:
        return "For a second shift or a break, give each shift a row of its own." if time else ""
    if len(CLOCK.findall(time)) > 1:
        return "If it is a window for the delivery, put its end in a column due_at."
    if date and not time:
        return "If it is the day of delivery, give each order a ready_at with that date and a time."
    return ""


def _time_in(texts: list[str], header: str, is_harmless: bool) -> str:
    """The first cell with a time. A note may mention one, so there the cell must begin with it."""
    if all(map(_HALF_DAY.fullmatch, texts)):
        return texts[0]
    find = CLOCK.match if is_harmless else CLOCK.search
    names_a_time = _TIME_HEADER.search(header) and header.split()[-1] not in _HARMLESS
    takes_numbers = names_a_time and not is_harmless
    return _first(t for t in texts if find(t) or (takes_numbers and _BARE_NUMBER.fullmatch(t)))


def _date_in(texts: list[str], header: str, is_harmless: bool) -> str:
    """The first cell with a date or a weekday.

    Only its header tells 46094 or 10/12 from a postcode, and one customer may be called Sun.
    """
    if not is_harmless and _DAY_HEADER.search(_NO_DAY.sub("", header)):
        return texts[0]
    weekdays = [text for text in texts if WEEKDAYS.fullmatch(text)]
    if 2 * len(weekdays) > len(texts):
        return weekdays[0]
    if not is_harmless and (in_full := _first(text for text in weekdays if len(text) > 3)):
        return in_full
    return _first(t for t in dict.fromkeys(texts) if not _BARE_NUMBER.fullmatch(t) and is_date(t))


def _is_a_status(text: str, header: str) -> bool:
    """Whether the cell is a status, and not a note such as "ring if cancelled"."""
    return bool(_STATUS_HEADER.search(header) or _PLAIN_STATUS.match(spaced_words(text)))


def _is_row_count(table: Table, index: int) -> bool:
    """Whether it is a first column with no header, in which a program has numbered the rows."""
    texts = table.texts_in(index)
    is_count = texts in ([str(n + first) for n in range(len(texts))] for first in (0, 1))
    return index == 0 and not table.titles[0] and is_count and len(texts) == len(table.rows)


def _has_every_time(table: Table, with_own_dates: bool) -> bool:
    """Whether the orders already have every time that we use, so that no other can be ours."""
    if table.missing or not (is_filled(table, "ready_at") and is_filled(table, "due_at")):
        return False
    names = ["ready_at", "due_at"] * with_own_dates
    return all(
        (row.has("date") or _is_dated(row, "placed_at")) and all(_is_dated(row, n) for n in names)
        for row in table.data_rows
    )


def _is_dated(row: Row, column: str) -> bool:
    """Whether the cell's time has a date. An empty or unreadable cell counts as having one."""
    with suppress(FastBoxError):
        return bool(row.read(column, parse_time).date)
    return True


def has_dates(table: Table) -> bool:
    """Whether the rows have dates of their own, in their column or in front of their first time."""
    cells = (row.cells[table.first_time] for row in table.data_rows if row.has(table.first_time))
    is_in_front = any(can_read(parse_time, text) and parse_time(text).date for text in cells)
    return is_in_front or is_filled(table, "date")


def is_filled(table: Table, column: str) -> bool:
    return column in table.columns and any(row.has(column) for row in table.data_rows)


def _first(texts: Iterable[str]) -> str:
    return next(iter(texts), "")
