"""A day to simulate, and how a day file becomes one, if it could be played to its end."""

from __future__ import annotations

import math
from itertools import chain
from typing import NamedTuple

from extras.days import agents_joining
from extras.dispatch.core.geo import METRES_PER_DEGREE, Position, haversine
from extras.dispatch.core.protocol import (
    MAX_GROUP_CHANNELS,
    MAX_GROUPS,
    Json,
    check_trip,
    location_channel,
    status_channel,
)
from extras.dispatch.core.values import check_position
from extras.dispatch.day.times import DAY_MS, START_MS, Span, midnight_before
from main import Day, FastBoxError, Point

# On the equator, so that a degree is the same length both ways and the grid's squares stay square.
_ORIGIN = Position(0, 109.33)
_DEGREES_PER_UNIT = 100 / METRES_PER_DEGREE
MAX_RANGE_KM = 500
USUAL_KMH = 30
_MAX_DAY_MS = 100 * 365 * DAY_MS  # Well before timetokens outgrow their 17 digits.
_MAX_DRIVERS = MAX_GROUPS * MAX_GROUP_CHANNELS
_CHANNELS = {"agent": location_channel, "package": status_channel}  # Whose IDs must fit in one.


class OrderTimes(NamedTuple):
    placed_ms: int
    ready_ms: int | None = None
    due_ms: int | None = None


class Shift(NamedTuple):
    start: Position
    on_ms: int | None  # None: from the start.
    off_ms: int | None
    speed_kmh: float


class Scenario(NamedTuple):
    starts: dict[str, Position]  # Of a day file's drivers, who have no shifts.
    joining: dict[int, list[str]]  # Which of those come on duty after how many orders.
    orders: list[Json]  # As they will be published, and in that order.
    times: dict[str, OrderTimes]
    shifts: dict[str, list[Shift]]
    is_dated: bool  # Its dates were written, and not made up.

    @property
    def midnight_ms(self) -> int:
        """The midnight before the first order. The times on show are counted from it."""
        return midnight_before(
            min((t.placed_ms for t in self.times.values()), default=self.start_ms)
        )

    @property
    def start_ms(self) -> int:
        times = [order.placed_ms for order in self.times.values()]
        times += [shift.on_ms for shift in chain(*self.shifts.values()) if shift.on_ms]
        return min(times, default=START_MS)

    def duties(self) -> dict[str, list[Span]]:
        """From when until when each driver takes orders."""
        start, duties = self.start_ms, dict[str, list[Span]]()
        after = [start, *(times.placed_ms for times in self.times.values())]
        for count, names in self.joining.items():
            duties |= {name: [(after[count], math.inf)] for name in names if count < len(after)}
        for name, shifts in self.shifts.items():
            duties[name] = [(on or start, off or math.inf) for _, on, off, _ in shifts]
        return duties


def place_on_globe(day: Day, gps: bool, order_every: float) -> Scenario:
    """Turn a day file into a scenario. It has no clock, so orders come at even intervals."""
    if order_every * 1000 * max(len(day.packages) - 1, 0) > _MAX_DAY_MS:
        raise FastBoxError("at this --order-every, the orders would take over 100 years")
    if not gps and _is_plainly_in_degrees(day):
        advice = "add --gps; or, if it is a grid of 100 m, move it to [0, 0]"
        raise FastBoxError(f"its points look like degrees of latitude and longitude; {advice}")
    check_fleet_size(len(day.agents))
    pickups: dict[str, Position] = {}

    def locate(kind: str, name: str, point: Point, pickup: Position | None = None) -> Position:
        try:
            if kind in _CHANNELS:
                _CHANNELS[kind](name)
            x, y = map(float, point)
            position = check_position(x, y) if gps else _from_grid(x, y)
            origin = "the first warehouse" if gps else "the first warehouse (a grid unit is 100 m)"
            check_range(position, next(iter(pickups.values()), position), origin)
            check_trip(pickup or position, position)
            return position
        except FastBoxError as error:
            raise FastBoxError(f"{kind} {name}: {error}") from None

    for name, point in day.warehouses.items():
        pickups[name] = locate("warehouse", name, point)
    starts = {name: locate("agent", name, point) for name, point in day.agents.items()}
    orders = []
    for package in day.packages:
        pickup = pickups[package.warehouse]
        dropoff = locate("package", package.id, package.destination, pickup)
        orders.append(order_message(package.id, pickup, dropoff))
    gap_ms = round(order_every * 1000)
    times = {each.id: OrderTimes(START_MS + n * gap_ms) for n, each in enumerate(day.packages)}
    return Scenario(starts, agents_joining(day), orders, times, shifts={}, is_dated=False)


def order_message(name: str, pickup: Position, dropoff: Position) -> Json:
    return {"orderId": name, "pickup": pickup._asdict(), "dropoff": dropoff._asdict()}


def _from_grid(east: float, north: float) -> Position:
    lat, lng = _ORIGIN.lat + north * _DEGREES_PER_UNIT, _ORIGIN.lng + east * _DEGREES_PER_UNIT
    return check_position(lat, lng)


def _is_plainly_in_degrees(day: Day) -> bool:
    """Whether the points look like degrees: close together, far from 0, and finely written."""
    doors = (package.destination for package in day.packages)
    axes = list(zip(*day.warehouses.values(), *day.agents.values(), *doors))
    width = max((max(axis) - min(axis) for axis in axes), default=0)
    farthest = max(map(abs, chain(*axes)), default=0)
    if not (0 < width < 5 and 10 * width < farthest <= 180):
        return False
    return width < 1 or any(number * 10 % 1 for number in chain(*axes))


def check_fleet_size(drivers: int) -> None:
    if drivers > _MAX_DRIVERS:
        raise FastBoxError(f"{drivers:,} drivers are over the limit of {_MAX_DRIVERS:,}")


def check_range(position: Position, centre: Position, centre_name: str) -> Position:
    km = haversine(position, centre) / 1000
    if km > MAX_RANGE_KM:
        raise FastBoxError(f"{km:,.1f} km from {centre_name}, over the limit of {MAX_RANGE_KM} km")
    return position
