"""Refuse tables with missing or unknown columns, and offer the flags and edits that settle them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from extras.dispatch.tables.cells import Table, plain
from extras.dispatch.tables.columns import Doubt, doubt_about, has_dates, is_filled, is_past
from extras.dispatch.tables.habits import MPH
from extras.dispatch.tables.spellings import (
    can_read,
    is_date,
    is_played,
    parse_date,
    parse_number,
    parse_speed,
    parse_time,
)
from extras.terminal import format_table, show
from extras.text import quote
from main import FastBoxError

_MEANINGS = {
    "pickup_lat": "the pickup's latitude",
    "pickup_lng": "the pickup's longitude",
    "dropoff_lat": "the drop-off's latitude",
    "dropoff_lng": "the drop-off's longitude",
    "lat": "the latitude where the driver starts",
    "lng": "the longitude where the driver starts",
    "placed_at": "the time that the order was placed",
    "ready_at": "the time that the parcel is ready",
    "due_at": "the time promised",
    "status": "the order's status",
    "on_at": "the start of the shift",
    "off_at": "the end of the shift",
    "speed_kmh": "the speed in km/h",
    "driver_id": "the driver's name or ID",
}
_WHOLE_POINT = re.compile(r"\D*\d+\.\d+[,; ]+-?\d+\.\d+\D*")


def refuse_doubtful_columns(tables: list[Table]) -> None:
    """Stop if a column is missing or in doubt. One message covers both tables."""
    faults: list[str] = []
    edits: list[str] = []
    offers: list[str] = []
    for table in tables:
        doubts = {i: doubt_about(table, i) for i in table.unread() if i not in table.ignored}
        if table.missing:
            faults.append(f"{table.path}: {table.what_is_missing()}")
            edits += _edits_for_missing(table)
        if "placed_at" in table.missing and "date" in table.columns:
            doubts[table.columns["date"]] = None  # It may have the time too.
        for index, doubt in doubts.items():
            if doubt:
                holds = f"{table.title(index)}, which holds {quote(doubt.sample)}"
                faults.append(f"{table.path}: we do not know the column {holds}")
                edits += [f"{table.title(index)}: {doubt.edit}"] if doubt.edit else []
            offers += _offers(table, index, doubt)
    if faults:
        why = "Such a column could change the day, so nothing was played."
        is_missing = any(table.missing for table in tables)
        *lines, last = [*faults, *([] if is_missing else [why]), *edits, *offers]
        show(lines, "-")
        raise FastBoxError(last)


def _offers(table: Table, index: int, doubt: Doubt | None) -> Iterator[str]:
    """The flags that can work for this column, each after its meaning."""
    header = table.as_argument(index)
    free = [name for name in table.names if not is_filled(table, name)] if doubt else table.missing
    rows = [
        [f"If it is {_meaning(table, ours)}:", f"--column {ours}={header}"]
        for ours in free
        if _could_be(table, index, ours)
    ]
    if doubt:
        rows.append(["If the day is the same without it:", f"--ignore {header}"])
    if rows:
        what = "one of these" if rows[1:] else "this"
        yield f"For {table.title(index)}, add {what} to the command:"
        yield from (f"    {line}" for line in format_table(rows, "<<"))


def _meaning(table: Table, ours: str) -> str:
    if ours == "date":
        return "the date of the shift" if table.is_roster else "the date that the order was placed"
    return _MEANINGS[ours]


def _could_be(table: Table, index: int, ours: str) -> bool:
    """Whether every cell of the column can be read as our column of this name."""
    title, texts = table.titles[index], set(table.texts_in(index))
    if not texts or table.places_of(title)[1:] or ours == "order_id":
        return False
    if ours.endswith(("lat", "lng")):
        return all(map(partial(_is_coordinate, title, ours[-3:]), texts))
    if ours.endswith("_at"):
        texts = {text for text in texts if not (table.is_roster and text.lower() == "off")}
        is_a_record = is_past(title) and not table.is_roster
        return any(map(_is_a_time, texts)) and _reads_all(parse_time, texts) and not is_a_record
    if ours == "date":
        has_times = any(_is_a_time(text) and parse_time(text).time_ms for text in texts)
        is_first_time = has_times and not is_filled(table, table.first_time)
        return _reads_all(parse_date, texts) and not (is_first_time or has_dates(table))
    if ours == "speed_kmh":
        return _reads_all(parse_speed, texts) and not MPH.search(title)
    if ours == "status":
        return _reads_all(is_played, texts)
    is_full = len(table.texts_in(index)) == len(table.rows)
    are_names = not any(_is_a_time(text) or is_date(text) for text in texts)
    return is_full and are_names and 2 * len(texts) > len(table.rows)


def _reads_all(reader: Callable[[str], object], texts: set[str]) -> bool:
    return all(can_read(reader, text) for text in texts)


def _is_a_time(text: str) -> bool:
    """Whether it can be read as a time, and is more than a 0, a 1 or a postcode."""
    return can_read(parse_time, text) and not (text.isdecimal() and len(text) <= 5)


def _is_coordinate(title: str, axis: str, text: str) -> bool:
    """Whether it fits the axis. Unless its header names the axis, it must be finer than a price."""
    named = re.findall("lat|lng|lon", plain(title))
    fits = (named[-1] == "lat") == (axis == "lat") if named else re.search(r"[.,]\d{3}", text)
    limit = 90 if axis == "lat" else 180
    return bool(fits) and can_read(parse_number, text) and abs(parse_number(text)) <= limit


def _edits_for_missing(table: Table) -> Iterator[str]:
    """What to change in the sheet, where no flag can supply a missing column."""
    others = [index for index in table.unread() if table.texts_in(index)]
    lacking = [name for name in table.missing if name != "placed_at"]
    points = [n for n in others if lacking and all(map(_WHOLE_POINT.fullmatch, table.texts_in(n)))]
    usable = [n for n in others if any(_could_be(table, n, name) for name in lacking)]
    for index in points:
        yield f"{table.title(index)}: A point needs two columns, its latitude and its longitude."
    if len(usable) + 2 * len(points) < len(lacking):
        if "pickup_lat" in lacking and "pickup_lng" in lacking:
            yield "For one shop, add its point to each row, in the columns pickup_lat, pickup_lng."
        else:
            yield f"Add a column of degrees, such as 18.52, for {' and '.join(lacking)}."
    timed = [*others, *([table.columns["date"]] if "date" in table.columns else [])]
    if "placed_at" in table.missing and not any(_could_be(table, n, "placed_at") for n in timed):
        yield "Give the orders a column called placed_at, with a time such as 13:05 in each row."
