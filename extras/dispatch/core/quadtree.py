"""Find the nearest driver without measuring them all, however they are spread or crowded."""

from __future__ import annotations

import heapq
import math
from bisect import bisect_left, insort
from collections.abc import Container
from itertools import count

from extras.dispatch.core.geo import Position, haversine, least_metres

_TIE_METRES = 1e-6  # Far above float noise, and far below what any receiver can tell apart.
_MAX_SPOTS = 8  # In a cell, before it is quartered.
_MIN_DEGREES = 1e-9


class _Cell:
    """A square of the map, with either spots or quarters in it."""

    def __init__(self, parent: _Cell | None, centre: Position, half: float) -> None:
        self.parent, self.centre, self.half = parent, centre, half
        self.spots: dict[Position, list[str]] = {}  # The drivers on each, sorted.
        self.quarters: dict[tuple[bool, bool], _Cell] = {}
        # A box around whoever has been here. On a road or in a yard it is far tighter.
        self.south = self.west = math.inf
        self.north = self.east = -math.inf

    def covers(self, position: Position) -> bool:
        return self.south <= position.lat <= self.north and self.west <= position.lng <= self.east

    def widen(self, position: Position) -> None:
        self.south, self.north = min(self.south, position.lat), max(self.north, position.lat)
        self.west, self.east = min(self.west, position.lng), max(self.east, position.lng)

    def side_of(self, position: Position) -> tuple[bool, bool]:
        return position.lat >= self.centre.lat, position.lng >= self.centre.lng

    def quarter_for(self, position: Position) -> _Cell:
        side = self.side_of(position)
        if side not in self.quarters:
            half = self.half / 2
            lat, lng = (at + (half if beyond else -half) for at, beyond in zip(self.centre, side))
            self.quarters[side] = _Cell(self, Position(lat, lng), half)
        return self.quarters[side]


class Quadtree:
    def __init__(self) -> None:
        self.positions: dict[str, Position] = {}
        self._root = _Cell(None, Position(0, 0), 180)
        self._cell_at: dict[Position, _Cell] = {}

    def put(self, driver: str, position: Position) -> None:
        old = self.positions.get(driver)
        if old == position:
            return
        self.positions[driver] = position
        # Most moves are short, so the way down begins near the driver's last cell.
        cell = start = self._root if old is None else self._lift(driver, old)
        while start.parent and not start.covers(position):
            start = start.parent
        self._settle(start, position, [driver])
        _prune(cell)

    def remove(self, driver: str) -> None:
        _prune(self._lift(driver, self.positions.pop(driver)))

    def nearest(self, place: Position, avoid: Container[str]) -> str:
        """The driver nearest the place, or the first ID in a tie.

        Cells are opened nearest first.
        """
        reach, seen, sequence = math.inf, [], count()
        cells = [(0.0, next(sequence), self._root)]
        while cells and cells[0][0] <= reach:
            _, _, cell = heapq.heappop(cells)
            while len(cell.quarters) == 1:
                [cell] = cell.quarters.values()
            for part in cell.quarters.values():
                least = least_metres(place, part.south, part.north, part.west, part.east)
                heapq.heappush(cells, (least, next(sequence), part))
            for position, drivers in cell.spots.items():
                metres = haversine(position, place)
                if metres <= reach and (driver := _first(drivers, avoid)) is not None:
                    seen.append((driver, metres))
                    reach = min(reach, metres + _TIE_METRES)
        return min(driver for driver, metres in seen if metres <= reach)

    def _lift(self, driver: str, position: Position) -> _Cell:
        cell = self._cell_at[position]
        drivers = cell.spots[position]
        del drivers[bisect_left(drivers, driver)]
        if not drivers:
            del cell.spots[position], self._cell_at[position]
        return cell

    def _settle(self, cell: _Cell, position: Position, drivers: list[str]) -> None:
        while True:
            if not cell.covers(position):
                cell.widen(position)
            if not cell.quarters:
                break
            cell = cell.quarter_for(position)
        self._cell_at[position] = cell
        if position in cell.spots:
            for driver in drivers:
                insort(cell.spots[position], driver)
            return
        cell.spots[position] = drivers
        if len(cell.spots) > _MAX_SPOTS and cell.half > _MIN_DEGREES:
            spots, cell.spots = cell.spots, {}
            for spot, crowd in spots.items():
                self._settle(cell.quarter_for(spot), spot, crowd)


def _first(drivers: list[str], avoid: Container[str]) -> str | None:
    return next((driver for driver in drivers if driver not in avoid), None)


def _prune(cell: _Cell) -> None:
    while cell.parent and not cell.spots and not cell.quarters:
        del cell.parent.quarters[cell.parent.side_of(cell.centre)]
        cell = cell.parent
