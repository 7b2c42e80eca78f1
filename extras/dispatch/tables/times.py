"""Kept only for old callers: the times of rows as `read_sheet` gives them."""

from extras.dispatch.day.scenario import OrderTimes, Shift
from extras.dispatch.tables.days import Timetable
from extras.dispatch.tables.sheet import Row
from extras.dispatch.tables.stamps import Written, parse_date, parse_time, time_of_day, ways_to_read

__all__ = ["Written", "parse_date", "parse_time", "read_times", "time_of_day", "ways_to_read"]


def read_times(orders: list[Row], drivers: list[Row]) -> tuple[list[OrderTimes], list[Shift]]:
    """Each row's times, in ms since 1970 by the table's own clock."""
    table = Timetable()
    return table.place([*map(table.read, orders)], [*map(table.read, drivers)])
