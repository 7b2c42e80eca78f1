"""Tables whose dates may have been missed or misread: one refusal, and three warnings."""

from __future__ import annotations

from collections.abc import Iterator

from extras.dispatch.tables.days import has_date
from extras.dispatch.tables.entries import Entry
from extras.dispatch.tables.odd_rows import naming_rows
from extras.dispatch.tables.sheet import Table
from extras.dispatch.tables.stamps import full_date
from extras.text import quote
from main import FastBoxError

_MAX_NAMED = 10  # As for bad rows: each of these needs an edit of its own.


def refuse_unused_dates(tables: list[Table], entries: list[list[Entry]], date_title: str) -> None:
    """Undated times beside an unknown column of dates would merge several days into one."""
    # --column renames for both tables, so it would take the other table's dates away.
    is_flag_free = not any("date" in table.columns for table in tables)
    for table, own in zip(tables, entries):
        if "date" in table.columns or not any(map(_has_only_undated_times, own)):
            continue
        for title, days in table.other_dates.items():
            if len(days) < 2:
                continue
            if not all(map(full_date, days)):
                advice = f"put full dates, such as 2026-03-31, in a column {quote(date_title)}"
            elif is_flag_free and title:
                advice = f"use it with --column date={quote(title)}"
            else:
                advice = f"change its header to {quote(date_title)}"
            raise FastBoxError(
                f"{table.path}: the times have no dates, but the column {quote(title)} holds "
                f"{len(days)} days; {advice}; or, if these are not the rows' dates, remove it"
            )


def _has_only_undated_times(entry: Entry) -> bool:
    return any(entry.stamps) and not has_date(entry.stamps)


def doubtful_dates(tables: list[Table], orders: list[Entry], drivers: list[Entry]) -> Iterator[str]:
    for table, entries in zip(tables, [orders, drivers]):
        yield from naming_rows(
            table.path,
            _blank_among_dates(table, entries),
            "there is no date among several, so the day may be wrong; a date is never taken "
            "from the row above, so if the cells were merged, fill the dates down",
            _MAX_NAMED,
        )
        yield from naming_rows(
            table.path,
            _maybe_seconds(entries),
            "the times are all whole numbers, and were read as a spreadsheet's dates; "
            "if they are seconds of the day, write them as 10:15:00",
        )
    yield from naming_rows(
        tables[1].path,
        _dated_with_no_times(tables[1], orders, drivers),
        "there is a date but no times, so the driver is on duty all the time, on every date; "
        "remove the row if it is a day off, or else give it on_at and off_at",
        _MAX_NAMED,
    )


def _dates(entries: list[Entry]) -> set[str]:
    return set(filter(None, (entry.first_date() for entry in entries)))


def _blank_among_dates(table: Table, entries: list[Entry]) -> list[Entry]:
    if len(_dates(entries)) < 2:
        return []
    # A roster row with no times has nowhere to hold a date, unless there is a column for it.
    could_have_one = (entry for entry in entries if any(entry.stamps) or "date" in table.columns)
    return [entry for entry in could_have_one if not entry.first_date()]


def _maybe_seconds(entries: list[Entry]) -> list[Entry]:
    if not all(entry.has_whole_times for entry in entries):
        return []
    # 0 and 1 are whole too, but give no date: they are midnight however they are read.
    return [entry for entry in entries if has_date(entry.stamps)]


def _dated_with_no_times(roster: Table, orders: list[Entry], drivers: list[Entry]) -> list[Entry]:
    lists_one_day = len(_dates(orders + drivers)) == 1
    if lists_one_day and not {"on_at", "off_at"} & roster.columns.keys():
        return []  # It only says who worked on the orders' one day.
    return [entry for entry in drivers if entry.unused_date]
