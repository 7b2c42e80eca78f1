"""Make a day of the two tables, and say how they were read."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from extras.dispatch.core.protocol import status_channel
from extras.dispatch.day.scenario import (
    USUAL_KMH,
    OrderTimes,
    Scenario,
    Shift,
    check_fleet_size,
    order_message,
)
from extras.dispatch.day.times import time_text
from extras.dispatch.tables.advice import refuse_doubtful_columns
from extras.dispatch.tables.cells import DRIVER_COLUMNS, ORDER_COLUMNS, BadRows, Renamed, Table
from extras.dispatch.tables.columns import find_marks, ignore_columns
from extras.dispatch.tables.rows import find_centre, is_in_range, read_orders, read_shifts
from extras.dispatch.tables.times import Timed, Timetable
from extras.files import naming_file
from extras.terminal import show
from extras.text import count_text, list_text, quote
from main import FastBoxError

COLUMNS = list({**ORDER_COLUMNS, **DRIVER_COLUMNS})


class TableDay(NamedTuple):
    scenario: Scenario
    notes: list[str]  # For the terminal's summary.
    counts: dict[str, int]  # Of rows that were left out, for the report's.


def read_table_day(
    paths: tuple[str, str],
    renamed: Renamed,
    encoding: str | None,
    skip_bad_rows: bool,
    ignored: Sequence[str] = (),
) -> TableDay:
    order_table = Table(paths[0], ORDER_COLUMNS, renamed, encoding)
    roster = Table(paths[1], DRIVER_COLUMNS, renamed, encoding)
    tables, bad = [order_table, roster], BadRows()
    for ours, theirs in renamed:
        if not any(ours in table.names and table.places_of(theirs) for table in tables):
            raise FastBoxError(f"--column {ours}: its table has no column {quote(theirs)}")
    ignore_columns(tables, ignored)
    order_table.marks = find_marks(order_table)
    refuse_doubtful_columns(tables)
    orders, cancelled, spare = read_orders(order_table, bad)
    shifts, days_off = read_shifts(roster, bad)
    with naming_file(roster.path):
        check_fleet_size(len({entry.name for entry in shifts}))
        if days_off == len(roster.rows):
            raise FastBoxError(
                "every row is a day off; for a driver who is always on, empty both cells"
            )
    if orders:
        centre = find_centre(orders, shifts)
        orders = [entry for entry in orders if is_in_range(entry, centre, bad)]
        shifts = [entry for entry in shifts if is_in_range(entry, centre, bad)]
    timetable = Timetable(orders, shifts, bad)
    scenario = _scenario(timetable, bad)
    _deal_with_bad_rows(bad, skip_bad_rows, scenario)

    can_cancel = "status" in order_table.columns or cancelled
    counts = {"cancelled_rows": cancelled} if can_cancel else {}
    if skip_bad_rows:
        counts["skipped_rows"] = sum(bad.counts.values())
        counts["skipped_order_rows"] = bad.counts[order_table]
        counts["skipped_driver_rows"] = bad.counts[roster]
    left_out = [count_text(cancelled, "cancelled order")] * bool(cancelled)
    left_out += [count_text(days_off, "day off", "days off")] * bool(days_off)
    left_out += [f"{count_text(spare, 'row')} with no point and no placed_at"] * bool(spare)
    guessed = [f"{t.title(t.columns[name])} as {name}" for t in tables for name in t.guessed]
    guessed += [f"{order_table.title(index)} for cancelled orders" for index in order_table.marks]
    notes = {
        "Left out": left_out,
        "Columns": guessed,
        "Passed over": [_unread(table) for table in tables if table.unread()],
        "Times as read": list(_times_as_read(scenario)),
        "Assumed": list(_assumptions(tables, timetable)),
    }
    lines = [f"{title}: {'; '.join(parts)}" for title, parts in notes.items() if parts]
    return TableDay(scenario, lines, counts)


def _unread(table: Table) -> str:
    titles = [table.title(index) for index in table.unread()]
    return f"{list_text(titles, 30)} in {table.path}"


def _scenario(timetable: Timetable, bad: BadRows) -> Scenario:
    orders = _by_name(timetable.orders, bad)
    times = {name: OrderTimes(*order.times) for name, order in orders.items()}
    in_turn = sorted(orders, key=lambda name: times[name].placed_ms)
    messages = [order_message(name, *orders[name].entry.places) for name in in_turn]
    return Scenario({}, {}, messages, times, _rota(timetable.shifts, bad), timetable.is_dated)


def _by_name(orders: list[Timed], bad: BadRows) -> dict[str, Timed]:
    """The orders by their names. The second use of an ID is named "7 (2)", as in a log."""
    taken, uses = {order.entry.name for order in orders}, Counter[str]()
    names = {}
    for entry, _, _ in sorted(orders, key=lambda order: order.times[0]):
        name = entry.name
        uses[name] += 1
        while uses[entry.name] > 1 and (name := f"{entry.name} ({uses[entry.name]})") in taken:
            uses[entry.name] += 1
        try:
            if name != entry.name:  # The ID as written has been checked with its row.
                status_channel(name)
            names[entry.row.number] = name
        except FastBoxError:
            bad.add(entry.row.error("order_id", "the ID is too long to be used again; shorten it"))
    return {names[o.entry.row.number]: o for o in orders if o.entry.row.number in names}


def _rota(shifts: list[Timed], bad: BadRows) -> dict[str, list[Shift]]:
    rota: dict[str, list[Shift]] = {}
    last_rows: dict[str, int] = {}
    overlapping = set()  # A row is bad on every day that it repeats on.
    for entry, (on, off), _ in sorted(shifts, key=lambda shift: shift.times[0] or 0):
        own, row = rota.setdefault(entry.name, []), entry.row
        if row.number in overlapping:
            continue
        if own and (on or 0) < (own[-1].off_ms or math.inf):
            kind = "repeated ID, and its shift overlaps"
            cause = f"{kind} the one in row {last_rows[entry.name]}"
            if not ((on or off) and (own[-1].on_ms or own[-1].off_ms)):
                cause += " (a row with no times is always on duty)"
            cause += "; correct the times, or remove one of the rows"
            bad.add(row.error("driver_id", cause, f"{kind} another"))
            overlapping.add(row.number)
        else:
            own.append(Shift(entry.places[0], on, off, entry.speed_kmh or USUAL_KMH))
            last_rows[entry.name] = row.number
    return rota


def _deal_with_bad_rows(bad: BadRows, skip: bool, scenario: Scenario) -> None:
    if not bad.counts:
        return
    if not skip:
        *lines, last = bad.lines("failing that, --skip-bad-rows goes on without")
    elif scenario.orders and scenario.shifts:
        show(bad.lines("went on without"), "-")
        return
    else:
        lines = bad.lines("cannot go on without")
        last = f"--skip-bad-rows leaves no {'driver' if scenario.orders else 'order'}"
    show(lines, "-")
    raise FastBoxError(last)


def _times_as_read(scenario: Scenario) -> Iterator[str]:
    """Say when the orders and shifts begin and end, so that a misreading can be seen."""

    def text(moment: float) -> str:
        if moment == math.inf:
            return "no end"
        if scenario.is_dated or moment < scenario.midnight_ms:
            form = "%Y-%m-%d %H:%M" if scenario.is_dated else "%H:%M:%S the day before"
            return time.strftime(form, time.gmtime(moment // 1000))
        return time_text(int(moment), scenario.midnight_ms)

    if placed := [times.placed_ms for times in scenario.times.values()]:
        line = f"orders from {text(min(placed))} to {text(max(placed))}"
        if any(shift.on_ms or shift.off_ms for shift in chain(*scenario.shifts.values())):
            ons, offs = zip(*chain(*scenario.duties().values()))
            line += f", shifts from {text(min(ons))} to {text(max(offs))}"
        yield line


def _assumptions(tables: list[Table], timetable: Timetable) -> Iterator[str]:
    entries = [shift.entry for shift in timetable.shifts]

    def lack(names: set[str], thing: str) -> str:
        is_all = len(names) == len({entry.name for entry in entries})
        return f"no {thing}s" if is_all else f"no {thing} for {count_text(len(names), 'driver')}"

    if timetable.assumed:
        yield timetable.assumed
    if len({entry.row.number for entry in entries}) < len(entries):
        yield "shifts with no date repeat daily"
    if names := {entry.name for entry in entries if not any(entry.times)}:
        who = "everyone" if len(names) == len(entries) else "each"
        yield f"{lack(names, 'shift')}, so {who} works all day"
    if names := {entry.name for entry in entries if entry.speed_kmh is None}:
        yield f"{lack(names, 'speed')}, so {USUAL_KMH} km/h"
    rows = (row.entry for row in timetable.orders + timetable.shifts)
    if len({entry.first_time.zone_ms is None for entry in rows if any(entry.times)}) > 1:
        yield "times with no zone are in that of the others"
    for table, column in zip(tables, ("order_id", "driver_id")):
        if column not in table.columns:
            yield f"no {column}, so rows are named by their numbers (or use --column {column}=...)"
