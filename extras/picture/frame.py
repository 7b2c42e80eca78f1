"""Where the day's points fall in the picture: one scale for both axes, and the axes themselves."""

from __future__ import annotations

import math
from collections.abc import Iterator

from extras.picture.svg import CHAR, GRID, MUTED, Box, Pixel, element, line, text
from extras.routes import Spot
from extras.text import number_text

WIDTH = 1080
_MIN_HEIGHT, _MAX_HEIGHT = 240, 860
_PADDING = 50  # Around the outermost points, for their labels.


class Frame:
    def __init__(self, points: list[Spot]) -> None:
        xs, ys = zip(*points)
        self._middle = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
        size = max(map(abs, self._middle))
        width, height = max(xs) - min(xs), max(ys) - min(ys)
        # Floats cannot tell finer ticks apart.
        finest = max(1e-6, size * 1e-12) if width or height else 10
        left = 32 + CHAR * (len(f"{size:.0f}") + (8 if max(width, height) < 20 else 2))
        room = WIDTH - 20 - left - 2 * _PADDING
        self.scale = min(
            room / max(width, finest), (_MAX_HEIGHT - 2 * _PADDING) / max(height, finest)
        )
        bottom = 20 + max(_MIN_HEIGHT, round(height * self.scale) + 2 * _PADDING)
        self.box = Box(left, 20, WIDTH - 20, bottom)

    def pixel(self, point: Spot) -> Pixel:
        x, y = self.box.centre
        across, up = point[0] - self._middle[0], point[1] - self._middle[1]
        return x + across * self.scale, y - up * self.scale

    def shows(self, point: Spot) -> bool:
        return self.box.grown(-10).holds(self.pixel(point))

    def edge_toward(self, inside: Pixel, outside: Pixel) -> Pixel:
        """Where the way to a point beyond the frame leaves it."""
        (x0, y0), (x1, y1), box = inside, outside, self.box.grown(-10)
        share = 1.0
        for start, end, low, high in (x0, x1, box.left, box.right), (y0, y1, box.top, box.bottom):
            if not low <= end <= high:
                share = min(share, ((low if end < low else high) - start) / (end - start))
        return x0 + (x1 - x0) * share, y0 + (y1 - y0) * share

    def axes(self) -> Iterator[str]:
        left, top, right, bottom = self.box
        for value in self._ticks(self._middle[0], right - left):
            x, _ = self.pixel((value, 0))
            yield line((x, top), (x, bottom), stroke=GRID)
            if x + CHAR * len(number_text(value)) / 2 < WIDTH:
                yield text((x, bottom + 14), number_text(value), fill=MUTED, text_anchor="middle")
        for value in self._ticks(self._middle[1], bottom - top):
            _, y = self.pixel((0, value))
            yield line((left, y), (right, y), stroke=GRID)
            yield text((left - 6, y), number_text(value), fill=MUTED, text_anchor="end")
        size = {"width": right - left, "height": bottom - top}
        yield element("rect", x=left, y=top, **size, fill="none", stroke=MUTED)
        yield text((right + 6, bottom - 4), "x", fill=MUTED)
        yield text((left, top - 10), "y", fill=MUTED, text_anchor="middle")

    def _ticks(self, middle: float, pixels: float) -> list[float]:
        """Round values, far enough apart for their labels. Both axes use the same step."""
        least = (self.box.left + 10) / self.scale
        power = math.floor(math.log10(least))
        step = next(n * 10.0**power for n in (1, 2, 5, 10) if n * 10.0**power >= least)
        half = pixels / 2 / self.scale
        first, last = math.ceil((middle - half) / step), math.floor((middle + half) / step)
        return [round(n * step, -power) for n in range(first, last + 1)]
