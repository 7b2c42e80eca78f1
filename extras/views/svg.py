"""SVG's elements as text. Whatever a user wrote is escaped here."""

from __future__ import annotations

import math
from html import escape
from typing import Any, NamedTuple

FONT_SIZE = 13
CHAR = 8  # The font is monospaced, so that a label's width is known without measuring it.
INK, MUTED, GRID, PAPER = "#1a1a1a", "#666666", "#ececec", "#ffffff"
EMPTY = {"stroke_width": 1.5, "stroke_dasharray": "6 4", "stroke_opacity": "0.8"}
LOADED = {"stroke_width": 2.5}
LOST = {"stroke": MUTED, "stroke_dasharray": "1 4", "stroke_width": 1.5, "stroke_linecap": "round"}

Pixel = tuple[float, float]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def centre(self) -> Pixel:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def grown(self, by: float) -> Box:
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def holds(self, pixel: Pixel) -> bool:
        return self.left <= pixel[0] <= self.right and self.top <= pixel[1] <= self.bottom

    def nearest_to(self, pixel: Pixel) -> Pixel:
        x, y = pixel
        return min(max(x, self.left), self.right), min(max(y, self.top), self.bottom)

    def meets(self, other: Box) -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


def around(at: Pixel, radius: float) -> Box:
    return Box(*at, *at).grown(radius)


def element(tag: str, content: str = "", /, **attributes: Any) -> str:
    opening = tag
    for name, value in attributes.items():
        shown = f"{value:.1f}".removesuffix(".0") if isinstance(value, float) else value
        opening += f' {name.replace("_", "-")}="{shown}"'
    return f"<{opening}>{escape(content)}</{tag}>" if content else f"<{opening}/>"


def text(at: Pixel, words: str, fill: str = INK, **style: Any) -> str:
    """A text element, with the middle of its letters level with `at`."""
    return element("text", words, x=at[0], y=at[1] + 4.5, fill=fill, **style)


def line(start: Pixel, end: Pixel, **style: Any) -> str:
    return element("line", x1=start[0], y1=start[1], x2=end[0], y2=end[1], **style)


def points(pixels: list[Pixel]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in pixels)


def arrowhead(at: Pixel, toward: Pixel, colour: str) -> str:
    angle = math.atan2(toward[1] - at[1], toward[0] - at[0])
    turns = angle, angle + 2.5, angle - 2.5
    corners = [(at[0] + 6.5 * math.cos(turn), at[1] + 6.5 * math.sin(turn)) for turn in turns]
    return element("polygon", points=points(corners), fill=colour)


def square(at: Pixel, fill: str, stroke: str = PAPER) -> str:
    return element("rect", x=at[0] - 7, y=at[1] - 7, width=14, height=14, fill=fill, stroke=stroke)


def diamond(at: Pixel, fill: str, stroke: str = PAPER) -> str:
    x, y = at
    corners = [(x, y - 9), (x + 9, y), (x, y + 9), (x - 9, y)]
    return element("polygon", points=points(corners), fill=fill, stroke=stroke)


def dot(at: Pixel, fill: str, radius: float = 5, **style: Any) -> str:
    return element("circle", cx=at[0], cy=at[1], r=radius, fill=fill, **style)


def document(width: int, height: int, title: str, body: list[str]) -> str:
    """The whole SVG. Its background is white, so that it reads the same on a dark page."""
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" font-size="{FONT_SIZE}" '
        'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace">'
    )
    paper = element("rect", width=width, height=height, rx=8, fill=PAPER)
    return "\n".join([opening, element("title", title), paper, *body, "</svg>\n"])
