"""Places on a spherical Earth, in degrees, and the ways between them, in metres."""

from __future__ import annotations

from functools import lru_cache
from math import asin, atan2, cos, degrees, hypot, radians, sin, sqrt
from typing import NamedTuple

_EARTH_RADIUS = 6_371_000
METRES_PER_DEGREE = radians(_EARTH_RADIUS)

Vector = tuple[float, float, float]


class Position(NamedTuple):
    lat: float
    lng: float


NO_FIX = Position(0, 0)  # What a receiver reports before it has found the satellites.


def haversine(a: Position, b: Position) -> float:
    north, east = sin(radians(b.lat - a.lat) / 2), sin(radians(b.lng - a.lng) / 2)
    h = north * north + cos(radians(a.lat)) * cos(radians(b.lat)) * east * east
    return 2 * _EARTH_RADIUS * asin(sqrt(min(h, 1)))  # At antipodes, rounding can push h past 1.


def least_metres(place: Position, south: float, north: float, west: float, east: float) -> float:
    """A lower bound on the distance to the box: the haversine, with each term at its least."""
    lat, lng = place
    up = sin(radians(max(south - lat, lat - north, 0)) / 2)
    across = (
        0 if west <= lng <= east else sin(radians(min((west - lng) % 360, (lng - east) % 360)) / 2)
    )
    h = up * up + cos(radians(lat)) * cos(radians(max(-south, north))) * across * across
    return 2 * _EARTH_RADIUS * asin(sqrt(min(h, 1)))


def toward(start: Position, end: Position, metres: float) -> Position:
    """The point so far along the great circle. Vectors make the poles and 180° ordinary."""
    (whole, (ax, ay, az), (bx, by, bz)), done = _arc(start, end), metres / _EARTH_RADIUS
    behind, ahead = sin(whole - done), sin(done)
    x, y, z = behind * ax + ahead * bx, behind * ay + ahead * by, behind * az + ahead * bz
    return Position(degrees(atan2(z, hypot(x, y))), degrees(atan2(y, x)))


@lru_cache(maxsize=2**14)  # A simulated driver asks about the same leg every five seconds.
def _arc(start: Position, end: Position) -> tuple[float, Vector, Vector]:
    return haversine(start, end) / _EARTH_RADIUS, vector(start), vector(end)


def vector(position: Position) -> Vector:
    """The position in metres from the Earth's centre, along its three axes."""
    lat, lng = radians(position.lat), radians(position.lng)
    from_axis = _EARTH_RADIUS * cos(lat)
    return from_axis * cos(lng), from_axis * sin(lng), _EARTH_RADIUS * sin(lat)
