"""Turn legs and marks into lines, arrows and labels that keep out of each other's way."""

from __future__ import annotations

import math
from typing import NamedTuple

from extras.picture import svg
from extras.picture.labels import Labels
from extras.picture.svg import CHAR, EMPTY, INK, LOADED, MUTED, PAPER, Box, Pixel, around
from extras.terminal import text_width

_BADGE = 22  # The width of a circled number.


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
    room, parts, unlabelled = Labels(bounds), [], []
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


def _signpost(leg: Leg, room: Labels) -> list[str]:
    """An arrow on the leg's clearest stretch, and an empty leg's number as near it as fits."""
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
