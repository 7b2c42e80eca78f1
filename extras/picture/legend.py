"""What stands under the map: the key, each agent's figures and stops, and what is left out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from extras.picture import svg
from extras.picture.frame import WIDTH
from extras.picture.svg import CHAR, EMPTY, INK, LOADED, LOST, MUTED, PAPER
from extras.routes import Delivery
from extras.text import count_text, short_name, wrap

_LEFT, _TEXT, _ROW = 34, 52, 20
_SYMBOLS: list[tuple[str, Callable[[svg.Pixel, str], str], str]] = [
    ("warehouse", svg.square, INK),
    ("agent's start", svg.diamond, MUTED),
    ("destination, numbered in order", svg.dot, MUTED),
]


class Legend:
    def __init__(self, top: float) -> None:
        self.bottom = top
        self.parts: list[str] = []

    def key(self) -> None:
        x, y = _LEFT, self.bottom
        for words, draw, colour in _SYMBOLS:
            self.parts += [draw((x, y), colour), svg.text((x + 18, y), words)]
            x += 46 + CHAR * len(words)
        for words, style in ("loaded", LOADED), ("empty, to fetch that number", EMPTY):
            self.parts.append(svg.line((x - 8, y), (x + 26, y), stroke=MUTED, **style))
            self.parts.append(svg.text((x + 34, y), words))
            x += 66 + CHAR * len(words)
        self.bottom += _ROW + 8

    def key_to_dotted_line(self) -> None:
        y = self.bottom - 8
        self.parts.append(svg.line((_LEFT - 8, y), (_LEFT + 26, y), **LOST))
        words = "from an idle agent to the warehouse that it came closest to winning"
        self.parts.append(svg.text((_LEFT + 34, y), words))
        self.bottom += _ROW

    def agent(
        self, name: str, colour: str, row: dict[str, Any], is_best: bool, route: list[Delivery]
    ) -> None:
        figures = f"{short_name(name)}: {count_text(row.get('packages_delivered', 0), 'package')}"
        for key, word in ("total_distance", "distance"), ("efficiency", "efficiency"):
            figures += f", {word} {row[key]:.2f}" if key in row else ""
        self.parts.append(svg.diamond((_LEFT, self.bottom), colour))
        self.note(f"{figures} (best agent)" if is_best else figures, font_weight="bold")
        stops = [
            f"({number})\xa0{short_name(trip.warehouse)}\u2192{short_name(trip.package)}"
            for number, trip in enumerate(route, start=1)
        ]
        self.note(" ".join(stops))

    def idle(self, words: str) -> None:
        self.parts.append(svg.diamond((_LEFT, self.bottom), PAPER, MUTED))
        self.note(words)

    def note(self, words: str, **style: str) -> None:
        for row in wrap(words, (WIDTH - _TEXT - 20) // CHAR):
            self.parts.append(svg.text((_TEXT, self.bottom), row.strip(), **style))
            self.bottom += _ROW
