"""How a table writes its times and speeds, which settles what a single cell means."""

from __future__ import annotations

import re
from contextlib import suppress

from extras.dispatch.tables.cells import Row, Table
from extras.dispatch.tables.spellings import (
    CLOCK,
    FRACTION,
    SERIAL,
    Written,
    parse_time,
    typed_time_advice,
)
from extras.text import spaced
from main import FastBoxError

MPH = re.compile(r"(?i)(?<![a-z])(speed)?(mph|mi/h|miles.(per|an).hour)")
MPH_ADVICE = "multiply by 1.609, and call it speed_kmh"
_SMALL_HOURS = re.compile(r"(?<![\d:+-])00?:(?!00)")  # As 00:40. But 00:00 may stand for no time.
_UTC = re.compile(r"(?<![a-z])utc(?![a-z]| ?[-+\N{MINUS SIGN}] ?0?[1-9])")  # Not UTC+5:30.


def check_units(table: Table, columns: tuple[str, ...]) -> None:
    """Refuse a table whose speeds, or whose times in these columns, would all be misread."""
    if "speed_kmh" in table.columns and MPH.search(table.titles[table.columns["speed_kmh"]]):
        title = table.title(table.columns["speed_kmh"])
        raise FastBoxError(f"{table.path}: the column {title} is in mph; {MPH_ADVICE}")
    cells = ((row, name) for row in table.data_rows for name in columns if row.has(name))
    serials = [(row, name) for row, name in cells if SERIAL.fullmatch(row.cells[name])]
    if serials and not any(row.cells[name][6:].strip("0") for row, name in serials):
        cause = "whole numbers could be seconds of the day, or a spreadsheet's dates"
        row, name = serials[0]
        raise row.error(name, f"{cause}; write times as 10:15:00, or as 2026-03-31 00:00")


class Habits:
    """Reads a table's times in the light of its other cells, and of its headers."""

    def __init__(self, table: Table, columns: tuple[str, ...]) -> None:
        rows = table.data_rows
        cells = {name: {row.cells[name] for row in rows if row.has(name)} for name in columns}
        titles = {name: spaced(table.titles[index]) for name, index in table.columns.items()}
        self._in_utc = {name for name in titles if _UTC.search(titles[name])}
        self._columns = columns
        self._past_noon = {name for name in columns if any(map(_is_13_or_more, cells[name]))}
        at_midnight = {name for name in columns if any(map(_SMALL_HOURS.search, cells[name]))}
        self._all_day = self._past_noon | at_midnight  # The columns that use a 24-hour clock.
        self._typed = {name for name in columns if any(map(CLOCK.match, cells[name]))}
        fractions = (text for name in columns for text in cells[name] if FRACTION.fullmatch(text))
        self._has_fractions = any(len(t) > 1 and not typed_time_advice(t) for t in fractions)

    def read(self, row: Row, column: str, or_else: str) -> Written:
        """The cell's time. `or_else` ends the advice, should the cell be unreadable."""
        written, text = row.read(column, parse_time, or_else), row.cells[column]
        advice = typed_time_advice(text)
        if advice and not self._has_fractions and (text[0] == "1" or column in self._typed):
            cause = "it could be a time or a fraction of a day"
            raise row.error(column, f"{cause}; {advice}", cause)
        if column in self._in_utc and written.zone_ms is None:
            written = written._replace(zone_ms=0)
        if written.date or column in self._past_noon or not 1 <= written.typed_hour <= 11:
            return written
        others = [name for name in self._columns if name != column and row.has(name)]
        if any(_is_13_or_more(row.cells[name]) for name in others):
            return written
        if not (written.may_lack_pm and written.typed_hour <= 6):
            is_24_hour = not self._all_day.isdisjoint([column, self._columns[0]])
            is_bare = bool(re.fullmatch(r"[\d:]+", text))
            return written._replace(may_be_evening=is_bare and not is_24_hour)
        hour, minutes = written.typed_hour, text[1:4]
        advice = f"Write {hour + 12}{minutes}, {hour}{minutes} PM or {hour}{minutes} AM"
        has_more = any(re.fullmatch(r"([1-9]|1[01]):[\d:]+", row.cells[name]) for name in others)
        likewise = ", and the row's other times likewise" if has_more else ""
        raise row.error(column, f"is a PM missing? {advice}{likewise}", "a PM may be missing")


def _is_13_or_more(text: str) -> bool:
    with suppress(FastBoxError):
        return parse_time(text).typed_hour >= 13
    return False
