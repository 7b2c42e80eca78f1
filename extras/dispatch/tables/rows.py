"""Turn each row into an entry, leave out those that are not to be played, and name the bad ones."""

from __future__ import annotations

import re
import statistics
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.protocol import check_trip, location_channel, status_channel
from extras.dispatch.core.values import OFF_THE_GLOBE, as_number, check_position
from extras.dispatch.day.scenario import MAX_RANGE_KM, check_range
from extras.dispatch.day.times import DAY_MS
from extras.dispatch.tables.cells import BadRow, BadRows, Row, Table
from extras.dispatch.tables.spellings import NO_YEAR, SERIAL, Written, parse_date, parse_time
from extras.text import list_text, quote
from main import FastBoxError

ORDER_TIMES, SHIFT_TIMES = ("placed_at", "ready_at", "due_at"), ("on_at", "off_at")
_PLACES = {ORDER_TIMES: ["pickup_", "dropoff_"], SHIFT_TIMES: [""]}
_SLOWEST, _FASTEST = 0.1, 500
_DASHES = {"-", "\N{EN DASH}", "\N{EM DASH}"}
_CANCELLED = re.compile(r"(?<![a-z])(?<!not )cancell?ed", re.IGNORECASE)
_MPH = re.compile(r"(?<![a-z])(speed)?(mph|mi/h|miles.(per|an).hour)", re.IGNORECASE)
_CLOCK_TIME = re.compile(r"([-/.\d]+[ T])?\d\d?(:\d\d| ?[ap]m|-\d\d?$)", re.IGNORECASE)

# Columns that we do not read, but that would change the day: the one of ours that would make it
# needless, a word of its header, how one of its cells begins, and what to do.
_NAME_IT = "if it is {ours}, use --column {ours}={title}"
_TELLING_COLUMNS = {
    ORDER_TIMES: [
        ("ready_at", "ready", _CLOCK_TIME.pattern, _NAME_IT),
        ("due_at", "due|deadline|promised", _CLOCK_TIME.pattern, _NAME_IT),
        ("status", "status|state|outcome", ".*" + _CANCELLED.pattern, _NAME_IT),
        ("status", "cancell?ed", r"true|y|x$|(?!0$)\d", "write cancelled under status"),
    ],
    SHIFT_TIMES: [
        ("speed_kmh", "speed|kmh|kph", r"\d", _NAME_IT),
        ("", "status|attendance", "absent|sick|off$|on leave", "if absent, remove their rows"),
    ],
}


class Entry(NamedTuple):
    row: Row
    name: str
    places: list[Position]
    columns: tuple[str, ...]  # Those of its times.
    times: list[Written | None]
    speed_kmh: float | None

    @property
    def is_order(self) -> bool:
        return self.columns == ORDER_TIMES

    @property
    def first_time(self) -> Written:
        """Of a row that has any."""
        return next(filter(None, self.times))


def read_orders(table: Table, bad: BadRows) -> tuple[list[Entry], int]:
    """Also returns how many were cancelled."""
    _check_columns(table, ORDER_TIMES)
    _check_unread_columns(table, ORDER_TIMES)
    _fill_merged_dates(table, ORDER_TIMES)
    rows = [row for row in table.rows if not _CANCELLED.search(row.cells.get("status", ""))]
    entries: dict[str, Entry] = {}
    for entry in _entries(table, rows, ORDER_TIMES, bad):
        if (first := entries.setdefault(entry.name, entry)) is not entry:
            cause = f"repeated ID, first in row {first.row.number}"
            bad.add(entry.row.error("order_id", cause, "repeated ID"))
    return list(entries.values()), len(table.rows) - len(rows)


def read_shifts(table: Table, bad: BadRows) -> tuple[list[Entry], int]:
    """Also returns how many were days off."""
    _check_columns(table, SHIFT_TIMES)
    _check_roster_columns(table)
    _check_unread_columns(table, SHIFT_TIMES)
    _fill_merged_dates(table, SHIFT_TIMES)
    has_times, rows = any(_has_times(row, SHIFT_TIMES) for row in table.rows), []
    for row in table.rows:
        is_only_a_date = row.has("date") and not _has_times(row, SHIFT_TIMES)
        if not (_says_off(row) or (is_only_a_date and has_times)):
            rows.append(row)
            if is_only_a_date:
                row.cells.update(on_at="00:00", off_at="24:00")
    return list(_entries(table, rows, SHIFT_TIMES, bad)), len(table.rows) - len(rows)


def _says_off(row: Row) -> bool:
    cells = {row.cells[column].lower() for column in SHIFT_TIMES if column in row.cells}
    return bool(cells) and cells <= (_DASHES | {"off", ""} if "off" in cells else _DASHES)


def _has_times(row: Row, columns: tuple[str, ...]) -> bool:
    return any(map(row.has, columns)) and not _says_off(row)


def _fill_merged_dates(table: Table, columns: tuple[str, ...]) -> None:
    """A merged cell is saved in its first row alone, so each date then stands once."""
    dates = [row.cells["date"] for row in table.rows if row.has("date")]
    if not dates or len(set(dates)) < len(dates) or not table.rows[0].has("date"):
        return
    timed = [row for row in table.rows if _has_times(row, columns)]
    is_plainly_merged = not timed or not all(row.has("date") for row in timed)
    rows_of = Counter(row.cells.get("driver_id", row.number) for row in table.rows)
    for above, row in zip(table.rows, table.rows[1:]):
        is_only_row = rows_of[row.cells.get("driver_id", row.number)] == 1
        if not row.has("date") and (is_plainly_merged or not is_only_row):  # Or it is always on.
            row.cells["date"] = above.cells["date"]


def _entries(
    table: Table, rows: list[Row], columns: tuple[str, ...], bad: BadRows
) -> Iterator[Entry]:
    needs_dates = any(row.has("date") for row in table.rows)
    for row in rows:
        try:
            if row.surplus:
                cell = f"column {len(table.titles) + len(row.surplus)} {quote(row.surplus[-1])}"
                cause = f"the header has only {len(table.titles)} columns"
                raise BadRow(row, cell, f"{cause}; does a cell hold an unquoted delimiter?", "")
            name = _name(row, "order_id" if columns == ORDER_TIMES else "driver_id")
            places = [_place(row, prefix) for prefix in _PLACES[columns]]
            speed = row.read("speed_kmh", _speed) if row.has("speed_kmh") else None
            yield Entry(row, name, places, columns, _times(row, columns, needs_dates), speed)
        except BadRow as error:
            bad.add(error)


def _name(row: Row, column: str) -> str:
    name = row.cells.get(column, str(row.number))
    if not (name and name.isprintable()):
        raise row.error(column, "an ID must be printable text" if name else "the cell is empty")
    try:
        (status_channel if column == "order_id" else location_channel)(name)
    except FastBoxError as error:
        raise row.error(column, str(error), "channel name is too long") from None
    return name


def _times(row: Row, columns: tuple[str, ...], needs_date: bool) -> list[Written | None]:
    """The row's date goes to its first time, which the others follow."""
    times = [row.read(c, parse_time) if row.has(c) or c == "placed_at" else None for c in columns]
    first = next(filter(None, times), None)
    if first and not first.date and needs_date:
        if not row.has("date"):
            raise row.error("date", "the other rows have dates; give this one its own")
        times[times.index(first)] = first._replace(date=row.read("date", parse_date))
    return times


def _number(text: str) -> float:
    """No figure here reaches a thousand, so a comma can only be a decimal mark."""
    number = as_number(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if number is None:
        raise FastBoxError("expected a number")
    return number


def _speed(text: str) -> float:
    speed = _number(text)
    if not _SLOWEST <= speed <= _FASTEST:
        raise FastBoxError(f"expected a speed from {_SLOWEST} to {_FASTEST} km/h")
    return speed


def _place(row: Row, prefix: str) -> Position:
    lat, lng = row.read(f"{prefix}lat", _number), row.read(f"{prefix}lng", _number)
    try:
        return check_position(lat, lng)
    except FastBoxError as error:
        column = prefix + ("lng" if abs(lat) <= 90 and lng else "lat")
        raise row.error(column, str(error), OFF_THE_GLOBE if lat or lng else "") from None


def find_centre(orders: list[Entry], shifts: list[Entry]) -> Position:
    """The first row's pickup, unless it is the odd one out: then the middle one's."""
    pickups = [entry.places[0] for entry in orders]

    def strays(centre: Position) -> int:
        places = (place for entry in orders + shifts for place in entry.places)
        return sum(haversine(place, centre) > MAX_RANGE_KM * 1000 for place in places)

    if not strays(pickups[0]):
        return pickups[0]
    middle = sorted(pickups)[(len(pickups) - 1) // 2 :][:2]
    return min([pickups[0], *middle], key=strays)


def is_in_range(entry: Entry, centre: Position, bad: BadRows) -> bool:
    for prefix, place in zip(_PLACES[entry.columns], entry.places):
        try:
            check_trip(entry.places[0], check_range(place, centre, "the other pickups"))
        except FastBoxError as error:
            axis = "lng" if abs(place.lng - centre.lng) > abs(place.lat - centre.lat) else "lat"
            bad.add(
                entry.row.error(prefix + axis, str(error), f"over the limit of {MAX_RANGE_KM} km")
            )
            return False
    return True


def _check_columns(table: Table, columns: tuple[str, ...]) -> None:
    """Refuse a table whose times would all be put on the wrong days."""
    cells = [
        (row, name, row.cells[name]) for row in table.rows for name in columns if row.has(name)
    ]
    serials = [(row, name, text) for row, name, text in cells if SERIAL.fullmatch(text)]
    if serials and not any(_number(text) % 1 for _, _, text in serials):
        row, name, _ = serials[0]
        cause = "whole numbers could be seconds of the day, or a spreadsheet's dates"
        raise row.error(name, f"{cause}; write times as 10:15:00, or as 2026-03-31 00:00")
    if "date" in table.columns or not any(
        _is_undated(text) for _, n, text in cells if n == columns[0]
    ):
        return
    for index, texts in table.unread.items():
        if (days := _count_days(table.titles[index], set(texts))) > 1:
            title = table.title(index)
            raise FastBoxError(
                f"{table.path}: the times have no dates, but the column {title} holds {days} days; "
                f"with full dates in it, such as 2026-03-31, use --column date={title}; "
                "or, if these are not the rows' dates, remove it"
            )


def _is_undated(text: str) -> bool:
    with suppress(FastBoxError):
        return not parse_time(text).date
    return False


def _count_days(title: str, texts: set[str]) -> int:
    """In a column that we do not read. Only its header tells 46094 or 10/12 from a postcode."""
    words = re.sub(r"(time of|part of|same|next|per) day|day part", "", _words(title))
    is_for_days = re.search(r"\b((week)?day(of\w+)?|date|datum|fecha|created)\b(?! by)", words)
    dates, others = set(), set()
    for text in (
        texts if is_for_days else (t for t in texts if not re.fullmatch(r"\d+[-/.,]?\d*", t))
    ):
        try:
            dates.add(next(filter(None, parse_date(text))))
        except FastBoxError:
            no_year = NO_YEAR.fullmatch(text)
            others |= {no_year[1] if no_year else text} if no_year or is_for_days else set()
    days = sorted(dates)
    gaps = [later - earlier for earlier, later in zip(days, days[1:])]
    are_scattered = gaps and statistics.median_low(gaps) > 31 * DAY_MS  # As birthdays are.
    return len(others) + (0 if are_scattered else len(dates))


def _words(title: str) -> str:
    return " ".join(re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", title)).lower()


def _check_unread_columns(table: Table, columns: tuple[str, ...]) -> None:
    for ours, word, cell, advice in _TELLING_COLUMNS[columns]:
        for index, texts in table.unread.items():
            if ours in table.columns or not re.search(
                rf"\b({word})\b", _words(table.titles[index])
            ):
                continue
            if text := next(filter(re.compile(cell, re.IGNORECASE).match, texts), None):
                title = table.title(index)
                raise FastBoxError(
                    f"{table.path}: the column {title} is not read, but holds {quote(text)}; "
                    f"{advice.format(ours=ours, title=title)}; or else remove the column"
                )


def _check_roster_columns(table: Table) -> None:
    """Refuse a roster whose shifts or speeds would be missed."""
    speeds = [table.columns["speed_kmh"]] if "speed_kmh" in table.columns else table.unread
    for index in speeds:
        if _MPH.search(table.titles[index]):
            advice = "multiply by 1.609, and call it speed_kmh"
            raise FastBoxError(f"{table.path}: the column {table.title(index)} is in mph; {advice}")
    missing = [column for column in SHIFT_TIMES if column not in table.columns]
    titles = [
        table.title(index)
        for index, texts in table.unread.items()
        if 2 * sum(bool(_CLOCK_TIME.match(t)) or t.lower() == "off" for t in texts) > len(texts)
    ]
    if missing and titles:
        raise FastBoxError(
            f"{table.path}: there is no {' or '.join(missing)}, but there are times under "
            f"{list_text(titles)}. With one time in each cell, say which is which, as in "
            f"--column {missing[0]}={titles[0]}; or, if they are no shifts, remove them"
        )
