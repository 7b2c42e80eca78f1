"""Lay out the picture's lines, arrows and labels, so that they keep out of each other's way."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from extras.terminal import text_width
from extras.views import svg
from extras.views.svg import CHAR, EMPTY, INK, LOADED, MUTED, PAPER, Box, Pixel, around

_BADGE = 22  # The width of a circled number.

_HEIGHT = 20
_GAPS = 11, 18, 28, 42, 60, 82, 110  # From the marker, to which a thin line leads.
_DIRECTIONS = [(math.cos(n * math.pi / 8), -math.sin(n * math.pi / 8)) for n in range(16)]
_CELL = 5


class Mark(NamedTuple):
    at: Pixel
    shape: str
    name: str
    colour: str = INK
    number: int = 0  # A delivery's place in its agent's day.


class Leg(NamedTuple):
    path: list[Pixel]
    colour: str
    number: int  # For an empty leg, the delivery that it leads to. 0 for a loaded one.


def lay_out(bounds: Box, legs: list[Leg], marks: list[Mark]) -> tuple[list[str], list[str]]:
    """The elements from back to front, and the names that found no room."""
    room, parts, unlabelled = _Room(bounds), [], []
    for mark in marks:
        room.keep_clear(mark.at, 8)
    for leg in legs:
        room.avoid(leg.path)
        parts.append(_line(leg))
    for leg in legs:
        parts += _signpost(leg, room)
    for mark in marks:
        box = room.place(mark.at, CHAR * text_width(mark.name) + 4 + (_BADGE if mark.number else 0))
        if box:
            parts += _label(mark, box)
        else:
            unlabelled.append(mark.name)
    return [*parts, *(mark.shape for mark in marks)], unlabelled


def _line(leg: Leg) -> str:
    if not leg.number:
        return svg.line(leg.path[0], leg.path[-1], stroke=leg.colour, **LOADED)
    corners = svg.points([*leg.path[: -1 : max(1, len(leg.path) // 12)], leg.path[-1]])
    return svg.element("polyline", points=corners, fill="none", stroke=leg.colour, **EMPTY)


def _signpost(leg: Leg, room: _Room) -> list[str]:
    """Draw an arrow on the leg's clearest stretch, and an empty leg's number near it."""
    path, steps, parts = leg.path, len(leg.path), []

    def clutter(step: int) -> tuple[bool, int, float]:
        covered = not room.is_free(around(path[step], 7))
        return covered, room.ink_under(around(path[step], 18)) // 8, abs(step - steps / 2)

    best = min(range(steps // 4, steps * 3 // 4), key=clutter)
    if steps >= 6:
        parts.append(svg.arrowhead(path[best], path[best + 1], leg.colour))
    spots = [path[n] for n in sorted(range(steps), key=lambda n: abs(n - best + 4))]
    spots = [at for at in spots if math.dist(at, path[best]) > 12] if leg.number else []
    at = next((at for at in spots if room.is_free(around(at, 9))), None)
    room.keep_clear(path[best], 5)
    if leg.number and not at and (box := room.place(path[best], 16)):  # A short leg's is beside it.
        at = box.centre
        parts.append(svg.line(path[best], at, stroke=MUTED, stroke_width=0.8))
    if at:
        parts += [svg.dot(at, PAPER, 9), svg.text(at, str(leg.number), text_anchor="middle")]
        room.keep_clear(at, 9)
    return parts


def _label(mark: Mark, box: Box) -> list[str]:
    x, y = box.left + 2, box.centre[1]
    parts = [svg.line(mark.at, box.nearest_to(mark.at), stroke=MUTED, stroke_width=0.8)]
    size = {"width": box.right - box.left, "height": 16}
    parts.append(svg.element("rect", x=box.left, y=y - 8, **size, fill=PAPER, opacity="0.85"))
    if not mark.number:
        return [*parts, svg.text((x, y), mark.name, mark.colour, font_weight="bold")]
    parts.append(svg.dot((x + 8, y), PAPER, 9.5, stroke=mark.colour, stroke_width=2))
    parts.append(svg.text((x + 8, y), str(mark.number), text_anchor="middle", font_size=11))
    return [*parts, svg.text((x + _BADGE - 1, y), mark.name)]


class _Room:
    """Finds room for labels: clear of markers and of each other, and off the routes if it can."""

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
    """Whether two lines cross: the ends of each then lie on opposite sides of the other."""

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
