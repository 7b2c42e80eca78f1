"""Make a scenario of the two tables, refusing one that could not be played to its end."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from extras.dispatch.core.protocol import Json
from extras.dispatch.day.scenario import (
    MAX_DAY_MS,
    OrderTimes,
    Scenario,
    check_fleet_size,
    order_message,
)
from extras.dispatch.tables.days import Timetable
from extras.dispatch.tables.doubts import BadRows, assumptions, missed_orders, times_as_read
from extras.dispatch.tables.entries import (
    Entry,
    Rota,
    find_centre,
    in_range,
    make_rota,
    read_entries,
)
from extras.dispatch.tables.missing_dates import doubtful_dates, refuse_unused_dates
from extras.dispatch.tables.odd_rows import odd_rows
from extras.dispatch.tables.sheet import BadRow, Table
from extras.files import naming_file
from extras.terminal import show, warn
from extras.text import quote
from main import FastBoxError

_ORDER_COLUMNS = "pickup_lat", "pickup_lng", "dropoff_lat", "dropoff_lng", "placed_at"
_ORDER_EXTRAS = "order_id", "ready_at", "due_at", "date"
_DRIVER_COLUMNS = "lat", "lng"
_DRIVER_EXTRAS = "driver_id", "on_at", "off_at", "speed_kmh", "date"
COLUMNS = *_ORDER_COLUMNS, *_ORDER_EXTRAS[:-1], *_DRIVER_COLUMNS, *_DRIVER_EXTRAS


class TableDay(NamedTuple):
    scenario: Scenario
    notes: list[str]  # For the summary.
    skipped_order_rows: int = 0
    skipped_driver_rows: int = 0


def read_table_day(
    orders_path: str, drivers_path: str, renamed: Mapping[str, str], skip: bool
) -> TableDay:
    tables = _open_tables(orders_path, drivers_path, renamed)
    bad, timetable = BadRows(), Timetable()
    orders, drivers = _good_entries(tables, renamed, timetable, bad)
    stamps = [entry.stamps for entry in orders], [entry.stamps for entry in drivers]
    order_times, shifts = timetable.place(*stamps)
    rota = make_rota(drivers_path, drivers, shifts, bad)
    _stop_for_bad_rows(bad, skip, orders, rota)

    paths = orders_path, drivers_path
    warnings = [
        *filter(None, (table.warning() for table in tables)),
        *(bad.lines("went on without") if bad.first else []),
        *doubtful_dates(tables, orders, drivers),
        *odd_rows(paths, list(zip(orders, order_times)), list(zip(drivers, shifts))),
    ]
    scenario = _scenario(orders_path, orders, order_times, rota, timetable.has_dates())
    notes = [times_as_read(scenario, *stamps), *_assumed(tables, timetable, drivers, rota)]
    missed, is_serious = missed_orders(scenario, *stamps)
    if is_serious:
        warnings.append(f"warning: {missed}")
    else:
        notes.append(missed)
    for warning in warnings:
        warn(warning)
    return TableDay(scenario, list(filter(None, notes)), bad.orders, bad.drivers)


def _open_tables(orders_path: str, drivers_path: str, renamed: Mapping[str, str]) -> list[Table]:
    tables = [
        Table(orders_path, _ORDER_COLUMNS, _ORDER_EXTRAS, renamed),
        Table(drivers_path, _DRIVER_COLUMNS, _DRIVER_EXTRAS, renamed),
    ]
    for ours, theirs in renamed.items():
        if not any(ours in table.columns for table in tables):
            raise FastBoxError(f"--column {ours}: its table has no column {quote(theirs)}")
    return tables


def _good_entries(
    tables: list[Table], renamed: Mapping[str, str], timetable: Timetable, bad: BadRows
) -> tuple[list[Entry], list[Entry]]:
    orders, drivers = (list(read_entries(table, timetable, bad)) for table in tables)
    refuse_unused_dates(tables, [orders, drivers], renamed.get("date", "date"))
    with naming_file(tables[1].path):
        check_fleet_size(len({entry.name for entry in drivers}))
    if orders:
        centre = find_centre(orders, drivers)
        orders = list(in_range(tables[0], orders, centre, bad))
        drivers = list(in_range(tables[1], drivers, centre, bad))
    return orders, drivers


def _stop_for_bad_rows(bad: BadRows, skip: bool, orders: list[Entry], rota: Rota) -> None:
    if bad.first and not skip:
        raise bad
    if bad.first and not (orders and rota):
        show(bad.lines("cannot go on without"), "-")
        raise FastBoxError(f"--skip-bad-rows leaves no {'driver' if orders else 'order'}")


def _scenario(
    path: str, orders: list[Entry], order_times: list[OrderTimes], rota: Rota, is_dated: bool
) -> Scenario:
    """This empties `orders`, so that a large table is not held twice."""
    times = {entry.name: each for entry, each in zip(orders, order_times)}
    orders.sort(key=lambda entry: times[entry.name].placed_ms)
    if orders and times[orders[-1].name].placed_ms - times[orders[0].name].placed_ms > MAX_DAY_MS:
        raise BadRow(path, orders[-1].row, "placed_at", "the orders would take over 100 years")
    return Scenario(
        starts={name: own[0][0] for name, own in rota.items()},
        joining={},
        orders=[_message(orders.pop()) for _ in range(len(orders))][::-1],
        times=times,
        shifts={name: own[0][1] for name, own in rota.items()},
        later_shifts={name: own[1:] for name, own in rota.items() if own[1:]},
        is_dated=is_dated,
    )


def _message(order: Entry) -> Json:
    return order_message(order.name, *order.places)


def _assumed(
    tables: list[Table], timetable: Timetable, drivers: list[Entry], rota: Rota
) -> Iterator[str]:
    no_shift = sum(not any(entry.stamps) for entry in drivers)
    no_speed = len({entry.name for entry in drivers if entry.speed_kmh is None})
    if assumed := [*timetable.assumed, *assumptions(tables, len(rota), no_shift, no_speed)]:
        yield f"Assumed: {'; '.join(assumed)}"
