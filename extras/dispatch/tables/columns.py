"""The checks on whole columns: those that we do not know, and how a table writes its times.

A list of dangerous words would give a wrong day for the first word that it lacks. So an unknown
column is judged by its cells, or by a list of harmless words, whose gaps cost only a question.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from extras.dispatch.tables.cells import Row, Table, plain
from extras.dispatch.tables.spellings import (
    CLOCK,
    FRACTION,
    SERIAL,
    WEEKDAYS,
    is_date,
    is_left_out,
    parse_time,
    spaced_words,
    typed_time_advice,
)
from extras.terminal import show
from extras.text import quote
from main import FastBoxError

_HARMLESS = set(
    """phone telephone tel mobile email mail vehicle car van bike plate registration licence license
    rate pay wage rating note notes comment comments remarks instructions name surname employee
    customer address street city postcode zip price amount total cost fee tip""".split()  # noqa: SIM905
)
# These may stand beside a harmless word, as in Day Rate or Phone No, but are not harmless alone.
_BESIDE = set(
    """day daily hour hourly per no number id type e first last full home work contact driver rider
    courier delivery due""".split()  # noqa: SIM905
)
_NO_DAY = re.compile(r"(time of|part of|same|next|per) day|day part|created by")
_DAY_HEADER = re.compile(r"\b((week)?day(of\w+)?|date|datum|fecha|created)\b")
_TIME_HEADER = re.compile(r"\b(time|timestamp|at|ready|due|deadline|promised|before|slot|window)\b")
_BARE_NUMBER = re.compile(r"\d+[-/.,]?\d*")
# A fraction of a day, a spreadsheet's date, seconds since 1970, a typed 9.30, or the hours 12-14.
_TIME_AS_NUMBER = re.compile(r"0[.,]\d+|\d{5}[.,]\d+|\d{10}(\d{3})?|\d\d?[.,][0-5]\d|\d\d?-\d\d?")
_SAYS_NO = re.compile(r"(?i)no?|f|false|none|not cancell?ed|[\W0]*")
_STATUS_HEADER = re.compile(r"\b(status|state|outcome)\b")
_PLAIN_STATUS = re.compile(r"((?!if )\w+ ){0,2}(cancell?ed|voided|rejected)\b|(cancel\w*|void)$")
_OFF_WORK = re.compile(  # Or at work only for some hours, as 9-5.
    r"(?i)(day )?off( \w+)?|(on )?(sick|absent|leave|holiday)( today| leave)?|\d\d?-\d\d?"
)
_MPH = re.compile(r"(?i)(?<![a-z])(speed)?(mph|mi/h|miles.(per|an).hour)")
_MPH_ADVICE = "multiply by 1.609, and call it speed_kmh"


class _Doubt(NamedTuple):
    """An unknown column that could change the day."""

    table: Table
    column: int
    sample: str
    could_be: list[str]  # Of our columns.
    edit: str = ""  # What to do if it is none of those, and yet matters.


def ignore_columns(tables: list[Table], headers: Sequence[str]) -> None:
    """A header that is unknown in one table may be ours in the other, as Status often is.

    Ours is then ignored only if the header is named twice, or cancelled orders would be played.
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


def refuse_unknown_columns(tables: list[Table]) -> None:
    """One message for both tables, which ends with the flags that settle it."""
    doubts = [
        doubt
        for table in tables
        for index, texts in sorted(table.unread.items())
        if texts and index not in table.ignored and (doubt := _doubt(table, index))
    ]
    if not doubts:
        return
    lines = [
        f"{table.path}: we do not know the column {table.title(index)}, which holds {quote(sample)}"
        for table, index, sample, _, _ in doubts
    ]
    lines.append("Such a column could change the day, so nothing was played.")
    lines += dict.fromkeys(doubt.edit for doubt in doubts if doubt.edit)
    for doubt in doubts:
        flags = list(_flags(doubt))
        what = "one of these" if flags[1:] else "this"
        lines.append(f"For {doubt.table.title(doubt.column)}, add {what} to the command:")
        lines += [f"    {flag}" for flag in flags]
    show(lines[:-1], "-")
    raise FastBoxError(lines[-1])


def _flags(doubt: _Doubt) -> Iterator[str]:
    table, header = doubt.table, doubt.table.as_argument(doubt.column)
    for ours in doubt.could_be:
        is_taken = ours == "date" and ours in table.columns  # That one would be in doubt next.
        instead = f" --ignore {table.as_argument(table.columns[ours])}" if is_taken else ""
        yield f"--column {ours}={header}{instead}"
    yield f"--ignore {header}"


def _doubt(table: Table, index: int) -> _Doubt | None:
    """The one rule for whether an unknown column stops the run."""
    texts, header = table.unread[index], spaced_words(table.titles[index])
    is_harmless = bool({*header.split()} & _HARMLESS) and {*header.split()} <= _HARMLESS | _BESIDE
    date, time = _date_in(texts, header, is_harmless), _time_in(texts, header, is_harmless)
    left_out = _first(t for t in texts if is_left_out(t) and _is_a_status(t, header))
    if table.is_roster:
        off = left_out or _first(filter(_OFF_WORK.fullmatch, texts))
        if time or date or off or not (is_harmless or _is_row_count(table, index)):
            return _roster_doubt(table, index, time, date, off)
    elif left_out:
        return _Doubt(table, index, left_out, ["status"])
    elif is_left_out(header) and (yes := _first(t for t in texts if not _SAYS_NO.fullmatch(t))):
        edit = "If it marks orders that did not go out, write cancelled under status."
        return _Doubt(table, index, yes, [], edit)
    elif (time or date) and not _has_every_time(table, with_own_dates=bool(date)):
        lacking = _lacking(table, "ready_at", "due_at")
        could_be = (lacking if time else []) + (["date"] if date else [])
        edit = "If it gives the day of ready_at or due_at, write that date in front of those times."
        return _Doubt(
            table, index, time or date, could_be, edit if date and not lacking[1:] else ""
        )
    return None


def _roster_doubt(table: Table, index: int, time: str, date: str, off: str) -> _Doubt:
    texts = table.unread[index]
    if _MPH.search(table.titles[index]):
        return _Doubt(table, index, texts[0], [], f"For a speed in mph, {_MPH_ADVICE}.")
    could_be = []
    if time or all(map(_TIME_AS_NUMBER.fullmatch, texts)):
        could_be += _lacking(table, "on_at", "off_at")
    if date:
        could_be.append("date")
    if time or date:
        edit = "For a second shift or a break, give each shift a row of its own." if time else ""
        return _Doubt(table, index, time or date, could_be, edit)
    if all(text[0].isdecimal() for text in texts):
        could_be += _lacking(table, "speed_kmh")
    if len(texts) == len(table.rows) and not off:
        could_be += _lacking(table, "driver_id")
    counts = Counter(texts)
    rarest = min(reversed(counts), key=counts.__getitem__)  # The likeliest to be an exception.
    edit = "If it shows that a driver is not working, remove that row, or write OFF for its times."
    return _Doubt(table, index, off or rarest, could_be, edit)


def _time_in(texts: list[str], header: str, is_harmless: bool) -> str:
    """A note or an address may well mention a time, so there a cell must begin with one."""
    find = CLOCK.match if is_harmless else CLOCK.search
    takes_numbers = not is_harmless and _TIME_HEADER.search(header)
    return _first(t for t in texts if find(t) or (takes_numbers and _TIME_AS_NUMBER.fullmatch(t)))


def _date_in(texts: list[str], header: str, is_harmless: bool) -> str:
    """Only its header tells 46094 or 10/12 from a postcode. One customer may be called Sun."""
    if not is_harmless and _DAY_HEADER.search(_NO_DAY.sub("", header)):
        return texts[0]
    weekdays = [text for text in texts if WEEKDAYS.fullmatch(text)]
    if 2 * len(weekdays) > len(texts):
        return weekdays[0]
    if not is_harmless and (in_full := _first(text for text in weekdays if len(text) > 3)):
        return in_full
    return _first(t for t in dict.fromkeys(texts) if not _BARE_NUMBER.fullmatch(t) and is_date(t))


def _is_a_status(text: str, header: str) -> bool:
    """A note such as "ring if cancelled" is none, nor is the address "Void deck"."""
    return bool(_STATUS_HEADER.search(header) or _PLAIN_STATUS.match(spaced_words(text)))


def _is_row_count(table: Table, index: int) -> bool:
    """Some programs number the rows in a first column that has no header."""
    texts = table.unread[index]
    is_count = texts in ([str(n + first) for n in range(len(texts))] for first in (0, 1))
    return index == 0 and not table.titles[0] and is_count and len(texts) == len(table.rows)


def _has_every_time(table: Table, with_own_dates: bool) -> bool:
    """Then one more time, such as that of the real delivery, has nothing left to be."""
    if _lacking(table, "ready_at", "due_at"):
        return False
    names = ["ready_at", "due_at"] * with_own_dates
    return all(
        (row.has("date") or _is_dated(row, "placed_at")) and all(_is_dated(row, n) for n in names)
        for row in table.rows
    )


def _is_dated(row: Row, column: str) -> bool:
    """An empty or unreadable cell lacks no date."""
    with suppress(FastBoxError):
        return bool(row.read(column, parse_time).date)
    return True


def _lacking(table: Table, *names: str) -> list[str]:
    return [name for name in names if not any(row.has(name) for row in table.rows)]


def _first(texts: Iterator[str]) -> str:
    return next(texts, "")


def check_units(table: Table, columns: tuple[str, ...]) -> None:
    """Refuse a table whose speeds, or whose times in these columns, would all be misread."""
    if "speed_kmh" in table.columns and _MPH.search(table.titles[table.columns["speed_kmh"]]):
        title = table.title(table.columns["speed_kmh"])
        raise FastBoxError(f"{table.path}: the column {title} is in mph; {_MPH_ADVICE}")
    cells = ((row, name) for row in table.rows for name in columns if row.has(name))
    serials = [(row, name) for row, name in cells if SERIAL.fullmatch(row.cells[name])]
    if serials and not any(row.cells[name][6:].strip("0") for row, name in serials):
        cause = "whole numbers could be seconds of the day, or a spreadsheet's dates"
        row, name = serials[0]
        raise row.error(name, f"{cause}; write times as 10:15:00, or as 2026-03-31 00:00")


class Habits:
    """How a table writes its times, which settles a cell that could mean two things."""

    def __init__(self, table: Table, columns: tuple[str, ...]) -> None:
        cells = {name: {row.cells[name] for row in table.rows if row.has(name)} for name in columns}
        self._columns = columns
        self._past_noon = {name for name in columns if any(map(_is_13_or_more, cells[name]))}
        self._typed = {name for name in columns if any(map(CLOCK.match, cells[name]))}
        fractions = (text for name in columns for text in cells[name] if FRACTION.fullmatch(text))
        self._has_fractions = any(len(t) > 1 and not typed_time_advice(t) for t in fractions)

    def check(self, row: Row, column: str) -> None:
        """For a cell that is a time, taken alone."""
        text = row.cells[column]
        written, advice = parse_time(text), typed_time_advice(text)
        if advice and not self._has_fractions and (text[0] == "1" or column in self._typed):
            cause = "it could be a time or a fraction of a day"
            raise row.error(column, f"{cause}; {advice}", cause)
        if not (written.may_lack_pm and not written.date and 1 <= written.typed_hour <= 6):
            return
        others = [name for name in self._columns if name != column and row.has(name)]
        if column in self._past_noon or any(_is_13_or_more(row.cells[name]) for name in others):
            return
        hour, minutes = written.typed_hour, text[1:4]
        advice = f"Write {hour + 12}{minutes}, {hour}{minutes} PM or {hour}{minutes} AM"
        has_more = any(re.fullmatch(r"([1-9]|1[01]):[\d:]+", row.cells[name]) for name in others)
        likewise = ", and the row's other times likewise" if has_more else ""
        raise row.error(column, f"is a PM missing? {advice}{likewise}", "a PM may be missing")


def _is_13_or_more(text: str) -> bool:
    with suppress(FastBoxError):
        return parse_time(text).typed_hour >= 13
    return False
