"""Put a day file on the globe, refusing one that could not be played to its end."""

from __future__ import annotations

from typing import NamedTuple

from extras.dispatch.bus import MAX_GROUP_CHANNELS, MAX_GROUPS
from extras.dispatch.geo import METRES_PER_DEGREE, Position, haversine
from extras.dispatch.protocol import Json, check_position, location_channel, status_channel
from main import Day, FastBoxError, Point, agents_joining

# On the equator, so that a degree is the same length both ways and the grid's squares stay square.
_ORIGIN = Position(0, 109.33)
_DEGREES_PER_UNIT = 100 / METRES_PER_DEGREE
_MAX_RANGE_KM = 500
_MAX_DRIVERS = MAX_GROUPS * MAX_GROUP_CHANNELS
_CHANNELS = {"agent": location_channel, "package": status_channel}  # Whose IDs must fit in one.


class Scenario(NamedTuple):
    starts: dict[str, Position]
    joining: dict[int, list[str]]  # Who comes on duty after how many orders.
    orders: list[Json]  # As they will be published.


def place_on_globe(day: Day, gps: bool) -> Scenario:
    if len(day.agents) > _MAX_DRIVERS:
        raise FastBoxError(f"{len(day.agents):,} drivers are over the limit of {_MAX_DRIVERS:,}")
    pickups: dict[str, Position] = {}

    def locate(kind: str, name: str, point: Point) -> Position:
        try:
            if kind in _CHANNELS:
                _CHANNELS[kind](name)
            return _check_range(check_position(*(point if gps else _from_grid(point))), pickups)
        except FastBoxError as error:
            raise FastBoxError(f"{kind} {name}: {error}") from None

    for name, point in day.warehouses.items():
        pickups[name] = locate("warehouse", name, point)
    starts = {name: locate("agent", name, point) for name, point in day.agents.items()}
    orders = [
        {
            "orderId": package.id,
            "pickup": pickups[package.warehouse]._asdict(),
            "dropoff": locate("package", package.id, package.destination)._asdict(),
        }
        for package in day.packages
    ]
    return Scenario(starts, agents_joining(day), orders)


def _from_grid(point: Point) -> Point:
    east, north = point
    return _ORIGIN.lat + north * _DEGREES_PER_UNIT, _ORIGIN.lng + east * _DEGREES_PER_UNIT


def _check_range(position: Position, pickups: dict[str, Position]) -> Position:
    km = haversine(position, next(iter(pickups.values()), position)) / 1000
    if km > _MAX_RANGE_KM:
        limit = f"over the limit of {_MAX_RANGE_KM} km"
        raise FastBoxError(f"{km:,.1f} km from the first warehouse, {limit}")
    return position
