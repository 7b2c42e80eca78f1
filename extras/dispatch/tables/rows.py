"""Turn each row into an entry, leave out those that are not to be played, and name the bad ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.protocol import check_trip, location_channel, status_channel
from extras.dispatch.core.values import OFF_THE_GLOBE, check_position
from extras.dispatch.day.scenario import MAX_RANGE_KM, check_range
from extras.dispatch.day.times import DAY_MS
from extras.dispatch.tables.cells import EMPTY_CELL, BadRow, BadRows, Row, Table
from extras.dispatch.tables.columns import has_dates, is_filled, says_yes
from extras.dispatch.tables.habits import Habits, check_units
from extras.dispatch.tables.spellings import (
    WEEKDAYS,
    Date,
    Written,
    is_date,
    is_left_out,
    is_played,
    parse_date,
    parse_number,
    parse_speed,
    says_delivered,
    spaced_words,
)
from extras.text import quote
from main import FastBoxError

ORDER_TIMES, SHIFT_TIMES = ("placed_at", "ready_at", "due_at"), ("on_at", "off_at")
_PLACES = {ORDER_TIMES: ["pickup_", "dropoff_"], SHIFT_TIMES: [""]}
_POINT_ADVICE = "correct the point, whose latitude and longitude may be swapped"
_DASHES = {"-", "\N{EN DASH}", "\N{EM DASH}"}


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
        """The row's first time that is filled in. Ask only if it has one."""
        return next(filter(None, self.times))


def read_orders(table: Table, bad: BadRows) -> tuple[list[Entry], int, int]:
    """The orders to play, how many were cancelled, and how many rows were no order."""
    check_units(table, ORDER_TIMES)
    _fill_merged_dates(table, ORDER_TIMES)
    rows: list[Row] = []
    cancelled, spare, is_dated = 0, 0, has_dates(table)
    last = table.data_rows[-1].number if table.data_rows else 0
    advice = _status_advice(table) if "status" in table.columns else ""
    for row in table.rows:
        try:
            if row.is_spare and not is_left_out(row.cells.get("status", "")):
                _check_heading(row, may_name_a_day=is_dated or not rows or row.number > last)
                spare += 1
            elif _went_out(row, advice):
                rows.append(row)
            else:
                cancelled += 1
        except BadRow as error:
            bad.add(error)
    if spare == len(table.rows):
        raise FastBoxError(f"{table.path}: no row has a point or a placed_at")
    orders = _entries(table, rows, ORDER_TIMES, bad)
    without_repeats = _without_repeated_ids if "order_id" in table.columns else _without_twins
    return list(without_repeats(orders, bad)), cancelled, spare


def _check_heading(row: Row, may_name_a_day: bool) -> None:
    """Refuse a heading that changes the rows below it: "Cancelled", or the next day's name."""
    text = next(filter(None, row.texts))
    names_a_day = is_date(text) or WEEKDAYS.match(text)
    if spaced_words(text).startswith("cancel") or (names_a_day and not may_name_a_day):
        cause = "we do not read a heading; say it in each row, under date or status"
        raise BadRow(row, f"heading {quote(text)}", cause, "")


def _went_out(row: Row, advice: str) -> bool:
    """Whether the order is to be played, by its status and any column such as Was Cancelled."""
    status = row.cells["status"] if row.has("status") else ""
    if row.surplus and not is_left_out(status):
        return True  # Its cells have shifted, which is the fault to name.
    if not any(says_yes(row.texts[index]) for index in row.table.marks):
        return not status or row.read("status", is_played, advice)
    if says_delivered(status) and not is_left_out(status):
        raise row.error("status", "the row is also marked as cancelled; correct one of the two")
    return False


def _status_advice(table: Table) -> str:
    index = table.columns["status"]
    flag = f"--ignore {table.as_argument(index)}" + " again" * (index in table.spared)
    return f"; write delivered or cancelled, or add {flag} to play every order"


def _without_twins(orders: Iterator[Entry], bad: BadRows) -> Iterator[Entry]:
    """Drop, as a bad row, an order with no ID that repeats another's points and time."""
    first_rows: dict[tuple[object, ...], int] = {}
    for order in orders:
        first = first_rows.setdefault((*order.places, order.first_time[:3]), order.row.number)
        if first == order.row.number:
            yield order
        else:
            cause = f"it repeats the points and the time of row {first}"
            advice = "remove it if it is a second line of that order, or add a column order_id"
            bad.add(order.row.error("placed_at", f"{cause}; {advice}", "repeated order"))


def _without_repeated_ids(orders: Iterator[Entry], bad: BadRows) -> Iterator[Entry]:
    """Drop, as a bad row, an ID's second use on one date. Many tills begin each day at 1."""
    first_rows: dict[tuple[object, ...], int] = {}
    for order in orders:
        name, date = order.name, order.first_time.date
        # Which part of 03/04/26 is the day is not known yet, so each reading is a key.
        own: list[tuple[object, ...]] = [(name, *each) for each in enumerate(date or ()) if each[1]]
        clashes = [*own, (name, "undated")] if date else [(name, "any")]
        if first := next((first_rows[key] for key in clashes if key in first_rows), None):
            cause = f"repeated ID, first in row {first}; change the ID, or remove one of the rows"
            bad.add(order.row.error("order_id", cause, "repeated ID"))
        else:
            first_rows.update(
                dict.fromkeys([*(own or [(name, "undated")]), (name, "any")], order.row.number)
            )
            yield order


def read_shifts(table: Table, bad: BadRows) -> tuple[list[Entry], int]:
    """The shifts to play, and how many rows were days off."""
    check_units(table, SHIFT_TIMES)
    _fill_merged_dates(table, SHIFT_TIMES)
    has_times = any(_has_times(row, SHIFT_TIMES) for row in table.rows)
    rows, days_off = [], 0
    for row in table.rows:
        is_blank = not _has_times(row, SHIFT_TIMES)
        if _says_off(row) or (is_blank and has_times and row.has("date")):
            days_off += 1
        elif is_blank and has_times:
            cause = "it has no times, which may mean a day off or all day"
            advice = "write OFF, or the times: all day is 00:00 to 24:00"
            bad.add(row.error("on_at", f"{cause}; {advice}"))
        else:
            rows.append(row)
            if is_blank and row.has("date"):
                row.cells.update(on_at="00:00", off_at="24:00")
    return list(_entries(table, rows, SHIFT_TIMES, bad)), days_off


def _says_off(row: Row) -> bool:
    cells = {row.cells[column].lower() for column in SHIFT_TIMES if column in row.cells}
    return bool(cells) and cells <= (_DASHES | {"off", ""} if "off" in cells else _DASHES)


def _has_times(row: Row, columns: tuple[str, ...]) -> bool:
    return any(map(row.has, columns)) and not _says_off(row)


def _fill_merged_dates(table: Table, columns: tuple[str, ...]) -> None:
    """Give each row the date above it, if the dates look like merged cells.

    A merged cell is saved in its first row alone, so each date then stands once.
    """
    rows = [row for row in table.rows if not row.is_spare or is_date(row.cells.get("date", ""))]
    dates = [row.cells["date"] for row in rows if row.has("date")]
    if not dates or len(set(dates)) < len(dates) or not rows[0].has("date"):
        return
    timed = [row for row in rows if _has_times(row, columns)]
    is_plainly_merged = not timed or not all(row.has("date") for row in timed)
    rows_of = Counter(row.cells.get("driver_id", row.number) for row in table.rows)
    for above, row in zip(rows, rows[1:]):
        is_only_row = rows_of[row.cells.get("driver_id", row.number)] == 1
        if not row.has("date") and (is_plainly_merged or not is_only_row):  # Or it is in doubt.
            row.cells["date"] = above.cells["date"]


def _entries(
    table: Table, rows: list[Row], columns: tuple[str, ...], bad: BadRows
) -> Iterator[Entry]:
    needs_dates = is_filled(table, "date")
    habits = Habits(table, columns)
    for row in rows:
        try:
            if row.surplus:
                cell = f"column {len(table.titles) + len(row.surplus)} {quote(row.surplus[-1])}"
                cause = f"the header has only {len(table.titles)} columns"
                raise BadRow(
                    row, cell, f"{cause}; put quotes around a cell that holds a delimiter", ""
                )
            name = _name(row, "order_id" if columns == ORDER_TIMES else "driver_id")
            places = [_place(row, prefix) for prefix in _PLACES[columns]]
            speed = row.read("speed_kmh", parse_speed) if row.has("speed_kmh") else None
            times = _times(row, columns, needs_dates, habits)
            yield Entry(row, name, places, columns, times, speed)
        except BadRow as error:
            bad.add(error)


def _name(row: Row, column: str) -> str:
    name = row.cells.get(column, str(row.number))
    if not (name and name.isprintable()):
        cause = "an ID must be printable text; retype it" if name else EMPTY_CELL
        raise row.error(column, cause)
    try:
        (status_channel if column == "order_id" else location_channel)(name)
    except FastBoxError as error:
        raise row.error(column, f"{error}; shorten the ID", "channel name is too long") from None
    return name


def _times(
    row: Row, columns: tuple[str, ...], needs_date: bool, habits: Habits
) -> list[Written | None]:
    """Read the row's times. Its `date` goes to the first, which the others follow."""
    times = [_time(row, column, habits) for column in columns]
    first = next(filter(None, times), None)
    if first and not first.date and needs_date:
        if not row.has("date"):
            raise row.error("date", "the other rows have dates; give this one its own")
        times[times.index(first)] = first._replace(date=row.read("date", parse_date))
    elif first and first.date and row.has("date"):
        _check_date(row, first.date, [time.date for time in times if time and time.date])
    return times


def _check_date(row: Row, first: Date, written: list[Date]) -> None:
    """Refuse a `date` that is none of those written in the row's times.

    A till's business date may be the day before the first.
    """
    date = row.read("date", parse_date, ", or empty the cell")
    allowed = [*written, Date(*(midnight - DAY_MS for midnight in first))]
    if not any(one and one == other for each in allowed for one, other in zip(date, each)):
        cause = "it is not the date in the row's times"
        edit = "give the order a ready_at with that date and a time"
        advice = "correct it" if row.table.is_roster else f"if it is the day of delivery, {edit}"
        raise row.error("date", f"{cause}; {advice}; if it means nothing, empty the cell")


def _time(row: Row, column: str, habits: Habits) -> Written | None:
    is_needed = column == "placed_at"
    if not (is_needed or row.has(column)):
        return None
    return habits.read(row, column, "" if is_needed else ", or empty the cell")


def _place(row: Row, prefix: str) -> Position:
    lat, lng = row.read(f"{prefix}lat", parse_number), row.read(f"{prefix}lng", parse_number)
    try:
        return check_position(lat, lng)
    except FastBoxError as error:
        column = prefix + ("lng" if abs(lat) <= 90 and lng else "lat")
        raise row.error(
            column, f"{error}; {_POINT_ADVICE}", OFF_THE_GLOBE if lat or lng else ""
        ) from None


def find_centre(orders: list[Entry], shifts: list[Entry]) -> Position:
    """The point to measure from: the first pickup, or a middle one if the first is far off."""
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
            kind = f"over the limit of {MAX_RANGE_KM} km"
            bad.add(
                entry.row.error(
                    prefix + axis, f"{str(error).partition(';')[0]}; {_POINT_ADVICE}", kind
                )
            )
            return False
    return True
