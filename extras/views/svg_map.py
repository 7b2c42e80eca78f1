"""Draw the day's routes as one self-contained SVG, with its axes and its legend."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from extras.days import report_of
from extras.text import (
    INDEPENDENT_NOTE,
    count_text,
    list_text,
    number_text,
    point_text,
    short_name,
    wrap,
)
from extras.views import svg
from extras.views.routes import MAX_UNUSED, Delivery, Routes, Spot, odd_legs
from extras.views.svg import (
    CHAR,
    EMPTY,
    GRID,
    INK,
    LOADED,
    LOST,
    MUTED,
    PAPER,
    Box,
    Pixel,
)
from extras.views.svg_labels import Leg, Mark, lay_out
from main import Day, Trip, distance

# Okabe and Ito's palette for colour-blind readers, less its yellow, which is faint on white.
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"

_WIDTH = 1080
_MIN_HEIGHT, _MAX_HEIGHT = 240, 860
_PADDING = 50  # Around the outermost points, for their labels.

_LEFT, _TEXT, _ROW = 34, 52, 20
_SYMBOLS: list[tuple[str, Callable[[svg.Pixel, str], str], str]] = [
    ("warehouse", svg.square, INK),
    ("agent's start", svg.diamond, MUTED),
    ("destination, numbered in order", svg.dot, MUTED),
]


def picture(day: Day, trips: list[Trip], independent: bool) -> str:
    routes = Routes(day, trips, len(_COLOURS))
    losses = {agent: _closest_loss(day, trips, agent) for agent in routes.idle[:MAX_UNUSED]}
    frame = _frame(routes)
    in_sight = [name for name in routes.unused if frame.shows(routes.warehouses[name])][:MAX_UNUSED]

    marks = [_warehouse(frame, routes, name) for name in [*routes.used, *in_sight]]
    marks += _route_marks(frame, routes)
    lost_lines, idle_marks = _idle_marks(frame, routes, losses)
    drawn, unlabelled = lay_out(frame.box, _legs(frame, routes), marks + idle_marks)

    legend = _legend(frame, report_of(day, trips), routes, losses)
    for title, names in [
        ("Idle agents not drawn", routes.idle[MAX_UNUSED:]),
        ("Unused warehouses not drawn", [name for name in routes.unused if name not in in_sight]),
        ("No room to label", unlabelled),
    ]:
        if names:
            legend.note(f"{title}: {list_text([short_name(name) for name in names])}.")
    notes = [routes.left_out, INDEPENDENT_NOTE if independent else ""]
    for note in filter(None, [*notes, *odd_legs(day, trips)]):
        legend.note(note)
    body = [*frame.axes(), *lost_lines, *drawn, *legend.parts]
    return svg.document(_WIDTH, round(legend.bottom) + 4, "The agents' routes", body)


def _frame(routes: Routes) -> _Frame:
    """A frame that fits the routes, and any idle agent who does not shrink them much."""
    points = [routes.starts[agent] for agent in routes.drawn]
    points += [spot for each in routes.deliveries for spot in (each.pickup, each.door)]
    starts = [routes.starts[agent] for agent in routes.idle[:MAX_UNUSED]]
    if not points:
        unused = [routes.warehouses[name] for name in routes.unused[:MAX_UNUSED]]
        return _Frame([*starts, *unused] or [(0, 0)])
    xs, ys = zip(*points)
    slack = max(max(xs) - min(xs), max(ys) - min(ys)) / 4
    near = Box(min(xs), min(ys), max(xs), max(ys)).grown(slack)
    points += [start for start in starts if near.holds(start)]
    for start in starts:  # Tall routes leave room at the sides, which costs them nothing.
        if _Frame([*points, start]).scale >= _Frame(points).scale and _level_with(points, start):
            points.append(start)
    return _Frame(points)


def _level_with(points: list[Spot], point: Spot) -> bool:
    return min(y for _, y in points) <= point[1] <= max(y for _, y in points)


def _warehouse(frame: _Frame, routes: Routes, name: str) -> Mark:
    at = frame.pixel(routes.warehouses[name])
    if name in routes.used:
        return Mark(at, svg.square(at, INK), short_name(name))
    return Mark(at, svg.square(at, PAPER, MUTED), f"{short_name(name)} unused", MUTED)


def _route_marks(frame: _Frame, routes: Routes) -> list[Mark]:
    starts, doors = [], []
    for colour, (agent, route) in zip(_COLOURS, routes.drawn.items()):
        at = frame.pixel(routes.starts[agent])
        starts.append(Mark(at, svg.diamond(at, colour), short_name(agent)))
        for number, trip in enumerate(route, start=1):
            at, name = frame.pixel(trip.door), short_name(trip.package)
            doors.append(Mark(at, svg.dot(at, colour, stroke=PAPER), name, colour, number))
    return starts + doors


def _idle_marks(
    frame: _Frame, routes: Routes, losses: dict[str, _Loss]
) -> tuple[list[str], list[Mark]]:
    """Draw each idle agent, or a far one at the edge, with a line to the warehouse it lost."""
    lines, marks = [], []
    for agent, (warehouse, _) in losses.items():
        start, label = routes.starts[agent], f"{short_name(agent)} idle"
        lost = routes.warehouses[warehouse] if warehouse in routes.used else None
        origin = frame.pixel(lost) if lost else frame.box.centre
        at = frame.pixel(start)
        if not frame.shows(start):
            at, label = frame.edge_toward(origin, at), f"{label}, off the map"
        if lost:
            lines.append(svg.line(origin, at, **LOST))
        marks.append(Mark(at, svg.diamond(at, PAPER, MUTED), label, MUTED))
    return lines, marks


def _legs(frame: _Frame, routes: Routes) -> list[Leg]:
    legs: dict[tuple[Spot, Spot, str, bool], Leg] = {}  # One travelled twice is drawn once.
    for colour, route in zip(_COLOURS, routes.drawn.values()):
        for number, trip in enumerate(route, start=1):
            for start, end, empty in (
                (trip.start, trip.pickup, True),
                (trip.pickup, trip.door, False),
            ):
                path = _path(frame.pixel(start), frame.pixel(end), bowed=empty)
                leg = Leg(path, colour, number if empty else 0)
                legs.setdefault((start, end, colour, empty), leg)
    return [leg for leg in legs.values() if len(leg.path) > 1]


def _path(start: Pixel, end: Pixel, bowed: bool) -> list[Pixel]:
    """The leg as a point every few pixels. An empty leg bows, or a loaded one would hide it."""
    (x, y), length = start, math.dist(start, end)
    across, down = end[0] - x, end[1] - y
    steps = round(length / 4)
    if not steps:
        return [start]
    bow = min(0.14, 26 / length) if bowed else 0
    shares = [(n / steps, 4 * bow * n / steps * (1 - n / steps)) for n in range(steps + 1)]
    return [(x + across * on - down * off, y + down * on + across * off) for on, off in shares]


def _legend(
    frame: _Frame, report: dict[str, Any], routes: Routes, losses: dict[str, _Loss]
) -> _Legend:
    legend = _Legend(frame.box.bottom + 44)
    legend.key()
    if any(loss.warehouse for loss in losses.values()):
        legend.key_to_dotted_line()
    for colour, (agent, route) in zip(_COLOURS, routes.drawn.items()):
        legend.agent(agent, colour, report.get(agent, {}), agent == report["best_agent"], route)
    for agent, loss in losses.items():
        legend.idle(f"{short_name(agent)}: idle at {point_text(routes.starts[agent])}, {loss.why}")
    if routes.drawn:
        legend.note(
            "Every leg is straight. Empty ones are drawn bowed, to keep them apart.", fill=MUTED
        )
    return legend


class _Loss(NamedTuple):
    """Why an agent got no package: the warehouse that it came closest to winning."""

    warehouse: str | None
    why: str


def _closest_loss(day: Day, trips: list[Trip], agent: str) -> _Loss:
    contests = {(t.package.warehouse, t.agent) for t in trips[day.joins_after.get(agent, 0) :]}
    if not contests:
        return _Loss(None, "it joins after the last package" if trips else "there are no packages")
    losses = []
    for warehouse, winner in contests:
        own, best = (distance(day.agents[a], day.warehouses[warehouse]) for a in (agent, winner))
        losses.append((own - best, warehouse, winner, own, best))
    _, warehouse, winner, own, best = min(losses)
    why = f"{own:.2f} from {short_name(warehouse)}, against {short_name(winner)}'s {best:.2f}"
    level = f"{own:.2f}" == f"{best:.2f}"
    return _Loss(warehouse, f"{why}; later digits, then the ID, decide" if level else why)


class _Frame:
    """Where the day's points fall in the picture, with one scale for both axes."""

    def __init__(self, points: list[Spot]) -> None:
        xs, ys = zip(*points)
        self._middle = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
        size = max(map(abs, self._middle))
        width, height = max(xs) - min(xs), max(ys) - min(ys)
        # Floats cannot tell finer ticks apart.
        finest = max(1e-6, size * 1e-12) if width or height else 10
        left = 32 + CHAR * (len(f"{size:.0f}") + (8 if max(width, height) < 20 else 2))
        room = _WIDTH - 20 - left - 2 * _PADDING
        self.scale = min(
            room / max(width, finest), (_MAX_HEIGHT - 2 * _PADDING) / max(height, finest)
        )
        bottom = 20 + max(_MIN_HEIGHT, round(height * self.scale) + 2 * _PADDING)
        self.box = Box(left, 20, _WIDTH - 20, bottom)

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
            yield svg.line((x, top), (x, bottom), stroke=GRID)
            if x + CHAR * len(number_text(value)) / 2 < _WIDTH:
                yield svg.text(
                    (x, bottom + 14), number_text(value), fill=MUTED, text_anchor="middle"
                )
        for value in self._ticks(self._middle[1], bottom - top):
            _, y = self.pixel((0, value))
            yield svg.line((left, y), (right, y), stroke=GRID)
            yield svg.text((left - 6, y), number_text(value), fill=MUTED, text_anchor="end")
        size = {"width": right - left, "height": bottom - top}
        yield svg.element("rect", x=left, y=top, **size, fill="none", stroke=MUTED)
        yield svg.text((right + 6, bottom - 4), "x", fill=MUTED)
        yield svg.text((left, top - 10), "y", fill=MUTED, text_anchor="middle")

    def _ticks(self, middle: float, pixels: float) -> list[float]:
        """Round values for the axes, far enough apart for their labels. Both use the same step."""
        least = (self.box.left + 10) / self.scale
        power = math.floor(math.log10(least))
        step = next(n * 10.0**power for n in (1, 2, 5, 10) if n * 10.0**power >= least)
        half = pixels / 2 / self.scale
        first, last = math.ceil((middle - half) / step), math.floor((middle + half) / step)
        return [round(n * step, -power) for n in range(first, last + 1)]


class _Legend:
    """What stands under the map: the key, each agent's figures and stops, and what is left out."""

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
        for row in wrap(words, (_WIDTH - _TEXT - 20) // CHAR):
            self.parts.append(svg.text((_TEXT, self.bottom), row.strip(), **style))
            self.bottom += _ROW
