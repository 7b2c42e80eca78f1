"""Find room for labels: clear of markers and of each other, and off the routes where possible."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from extras.picture.svg import Box, Pixel, around

_HEIGHT = 20
_GAPS = 11, 18, 28, 42, 60, 82, 110  # From the marker, to which a thin line leads.
_DIRECTIONS = [(math.cos(n * math.pi / 8), -math.sin(n * math.pi / 8)) for n in range(16)]
_CELL = 5


class Labels:
    def __init__(self, bounds: Box) -> None:
        self._inside = bounds.grown(-2)
        self._taken: list[Box] = []
        self._leaders: list[tuple[Pixel, Pixel]] = []
        self._ink: Counter[tuple[int, int]] = Counter()

    def keep_clear(self, at: Pixel, radius: float) -> None:
        self._taken.append(around(at, radius))

    def avoid(self, path: list[Pixel]) -> None:
        self._ink.update({(int(x // _CELL), int(y // _CELL)) for x, y in path})

    def is_free(self, box: Box) -> bool:
        inside = self._inside.holds(box[:2]) and self._inside.holds(box[2:])
        return inside and not any(map(box.meets, self._taken))

    def ink_under(self, box: Box) -> int:
        left, top, right, bottom = (int(edge // _CELL) for edge in box)
        cells = [(x, y) for x in range(left, right + 1) for y in range(top, bottom + 1)]
        return sum(self._ink.get(cell, 0) for cell in cells)

    def place(self, at: Pixel, width: float) -> Box | None:
        """Take the best free spot near a marker. None if there is no room."""
        best, least = None, math.inf
        for gap, box in _spots(at, width):
            if gap < least and self.is_free(box):
                # With a route in between, a label would seem to name something else.
                x, y = box.nearest_to(at)
                crossed = self.ink_under(around(((at[0] + x) / 2, (at[1] + y) / 2), 2))
                cost = gap + 3 * self.ink_under(box) + 6 * crossed
                cost += 200 * sum(_cross(at, (x, y), *leader) for leader in self._leaders)
                if cost < least:
                    best, least = box, cost
        if best:
            self._taken.append(best.grown(2))
            self._leaders.append((at, best.nearest_to(at)))
        return best


def _cross(a: Pixel, b: Pixel, c: Pixel, d: Pixel) -> bool:
    """Two lines cross if the ends of each lie on opposite sides of the other."""

    def side(start: Pixel, end: Pixel, at: Pixel) -> float:
        return (end[0] - start[0]) * (at[1] - start[1]) - (end[1] - start[1]) * (at[0] - start[0])

    return side(a, b, c) * side(a, b, d) < 0 and side(c, d, a) * side(c, d, b) < 0


def _spots(at: Pixel, width: float) -> Iterator[tuple[float, Box]]:
    for gap in _GAPS:
        for across, down in _DIRECTIONS:
            reach = max(abs(across), abs(down))  # Around a square, as a marker's box is one.
            x = at[0] + across / reach * (gap + width / 2)
            y = at[1] + down / reach * (gap + _HEIGHT / 2)
            yield gap, Box(x - width / 2, y - _HEIGHT / 2, x + width / 2, y + _HEIGHT / 2)
