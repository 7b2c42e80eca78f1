"""Draw the day's routes in ASCII, with a legend that lists each agent's stops in order."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

from extras.terminal import printable, text_width
from extras.text import list_text, number_text, point_text, short_name, wrap
from extras.views.routes import MAX_UNUSED, Delivery, Routes, Spot, odd_legs
from main import Day, Trip

_STROKES = ".:=~x%&$"  # One for each agent drawn: more than these cannot be told apart.
_WAREHOUSE, _START, _DESTINATION = "#", "@", "*"

_Place = tuple[str, str, Spot]  # Marker, ID, position.

_COLUMNS = 80
_MAX_ROWS = 36
_MARGIN = 4  # Columns on each side, and one row, so that labels fit at the edge.
_CROSSING = "+"

_Cell = tuple[int, int]  # Column, and row counted upward.


def route_map(day: Day, trips: list[Trip]) -> Iterator[str]:
    routes = Routes(day, trips, len(_STROKES))
    places = [
        *((_WAREHOUSE, name, routes.warehouses[name]) for name in routes.used),
        *((_START, agent, routes.starts[agent]) for agent in routes.drawn),
        *((_DESTINATION, each.package, each.door) for each in routes.deliveries),
    ]
    idle = [(_START, agent, routes.starts[agent]) for agent in routes.idle]
    unused = [(_WAREHOUSE, name, routes.warehouses[name]) for name in routes.unused]
    frame = places or unused[:MAX_UNUSED] + idle[:MAX_UNUSED]
    if not frame:
        yield "Nothing to draw: the day has no warehouses, agents or packages."
        return
    canvas = _canvas(frame, idle[:MAX_UNUSED])
    _draw_routes(canvas, routes.drawn)
    notes = [routes.left_out if trips else "No packages, so no routes."]
    for title, group in ("Idle agents", idle), ("Unused warehouses", unused):
        shown = [place for place in group if canvas.shows(place[2])][:MAX_UNUSED]
        places += shown
        notes.append(_note(title, shown))
        notes.append(_note(f"{title} not drawn", [p for p in group if p not in shown]))
    notes.append(_note("No room to label", _label(canvas, places)))
    yield from canvas.render()
    yield ""
    for line in filter(None, [*_legend(routes.drawn), *notes, *odd_legs(day, trips)]):
        yield from wrap(line, _COLUMNS)


def _canvas(frame: list[_Place], idle: list[_Place]) -> _Canvas:
    """A canvas that fits the routes, and any idle agent who does not shrink them much."""
    points = [point for _, _, point in frame]
    canvas = _Canvas(points)
    for _, _, start in idle:
        wider = _Canvas([*points, start])
        if not canvas.shows(start) and wider.step <= canvas.step * 1.25:  # A fifth smaller.
            points, canvas = [*points, start], wider
    return canvas


def _draw_routes(canvas: _Canvas, routes: dict[str, list[Delivery]]) -> None:
    legs = []
    for stroke, route in zip(_STROKES, routes.values()):
        for trip in route:
            for leg in (trip.start, trip.pickup), (trip.pickup, trip.door):
                canvas.line(*leg, stroke)
                legs.append(leg)
    for start, end in legs:
        if (end, start) not in legs:
            canvas.arrow(start, end)


def _legend(routes: dict[str, list[Delivery]]) -> Iterator[str]:
    yield f"{_WAREHOUSE} warehouse   {_START} agent's start   {_DESTINATION} destination"
    if routes:
        yield "> < ^ v direction, on a leg travelled one way   + two agents' routes cross"
    for stroke, (agent, route) in zip(_STROKES, routes.items()):
        yield f"{stroke * 4} {_name(agent)}: {_itinerary(route)}"


def _label(canvas: _Canvas, places: list[_Place]) -> list[_Place]:
    """Mark and label the places, and return those left unlabelled. Earlier ones take priority."""
    sharing: dict[_Cell, list[_Place]] = defaultdict(list)
    for place in places:
        sharing[canvas.cell(place[2])].append(place)
    for cell, group in sharing.items():
        canvas.mark(cell, group[0][0])
    unlabelled = []
    for cell, group in sharing.items():
        count = min(len(group), 4)
        while count and not canvas.label(cell, ",".join(_name(p[1]) for p in group[:count])):
            count -= 1
        unlabelled += group[count:]
    return unlabelled


def _itinerary(route: list[Delivery]) -> str:
    """The stops in order. Independent trips each begin at the start again."""
    text, position = "", None
    for trip in route:
        if trip.start != position:
            text += f"; {_START}" if text else _START
        text += f" > {_name(trip.warehouse)} > {_name(trip.package)}"
        position = trip.door
    return text


def _note(title: str, places: list[_Place]) -> str:
    names = [f"{_name(name)} {point_text(point)}" for _, name, point in places]
    return f"{title}: {list_text(names, MAX_UNUSED)}" if names else ""


def _name(name: str) -> str:
    """The ID as the terminal will show it: escaped, and shortened if it is long."""
    return short_name(printable(name))


class _Canvas:
    """A grid of characters in true proportions, with lines, labels and axes."""

    def __init__(self, points: list[Spot]) -> None:
        """Frame the points as large as fits. A row covers twice as much ground as a column."""
        xs, ys = zip(*points)
        self._low, self._high = (min(xs), min(ys)), (max(xs), max(ys))
        width, height = max(xs) - min(xs), max(ys) - min(ys)
        self._decimals = max(2, 3 - math.floor(math.log10(max(width, height) or 1)))
        self._gutter = max(len(self._tick(min(ys))), len(self._tick(max(ys))))
        room = _COLUMNS - self._gutter - len(" |") - 2 * _MARGIN - 1
        self.step = max(width / room, height / (2 * _MAX_ROWS), 1e-300) if width or height else 1
        column, row = self.cell(self._high)
        self._columns, self._rows = column + _MARGIN + 1, row + 2
        if self._columns < room / 2:  # A thin map has room to spare for its labels.
            self._columns += 20
        self._ink: dict[_Cell, str] = {}
        self._taken: set[_Cell] = set()  # Markers and labels, which nothing may cover.

    def cell(self, point: Spot) -> _Cell:
        across, up = (point[0] - self._low[0]) / self.step, (point[1] - self._low[1]) / self.step
        return _MARGIN + round(across), 1 + round(up / 2)

    def shows(self, point: Spot) -> bool:
        """Whether the point is on the canvas. A far one is ruled out before it can overflow."""
        far = max(abs(point[0] - self._low[0]), abs(point[1] - self._low[1])) > self.step * 1000
        return not far and self._inside(self.cell(point))

    def line(self, start: Spot, end: Spot, stroke: str) -> None:
        for cell in self._path(start, end):
            self._ink[cell] = stroke if self._ink.get(cell, stroke) == stroke else _CROSSING

    def arrow(self, start: Spot, end: Spot) -> None:
        """Show the direction halfway along a line that is long enough to spare a cell."""
        path, across, up = self._path(start, end), end[0] - start[0], end[1] - start[1]
        if len(path) > 4:
            sideways, upright = ">" if across > 0 else "<", "^" if up > 0 else "v"
            self._ink[path[len(path) // 2]] = sideways if abs(across) > abs(up) else upright

    def mark(self, cell: _Cell, marker: str) -> None:
        self._ink[cell] = marker
        self._taken.add(cell)

    def label(self, cell: _Cell, text: str) -> bool:
        """Write beside a marker, hiding as little route as possible. False if there is no room."""
        (column, row), width = cell, text_width(text)
        spots = [(column + 1, row), (column - width, row)]
        spots += [(column - shift, row + rise) for shift in (0, width - 1) for rise in (1, -1)]
        runs = [[(x + n, y) for n in range(width)] for x, y in spots]
        runs = [run for run in runs if run and self._is_free(run, cell)]
        if not runs:
            return False
        run = min(runs, key=lambda r: sum(c in self._ink for c in r) + 2 * (r[0][1] != row))
        self._ink.update(dict.fromkeys(run, ""))
        self._ink[run[0]] = text  # Whole, as one character may fill two cells or none.
        self._taken.update(run)
        return True

    def render(self) -> Iterator[str]:
        (left, bottom), (right, top) = self.cell(self._low), self.cell(self._high)
        ticks = {top: self._tick(self._high[1]), bottom: self._tick(self._low[1])}
        for row in reversed(range(self._rows)):
            axis = f"{ticks[row]} +" if row in ticks else "y |" if row == self._rows - 1 else "|"
            cells = "".join(self._ink.get((column, row), " ") for column in range(self._columns))
            yield (axis.rjust(self._gutter + 2) + cells).rstrip()
        rule = "".join("+" if n in (left, right) else "-" for n in range(self._columns - 2))
        yield f"{' ' * self._gutter} +{rule} x"
        low, high = self._tick(self._low[0]), self._tick(self._high[0])
        ends = low if low == high else low + f" {high}".rjust(right - left + 1 - len(low))
        yield " " * min(self._gutter + 2 + left, _COLUMNS - len(ends)) + ends

    def _path(self, start: Spot, end: Spot) -> list[_Cell]:
        """The cells between two points. They are the same either way, so a return retraces them."""
        (x0, y0), (x1, y1) = sorted([self.cell(start), self.cell(end)])
        steps = max(abs(x1 - x0), abs(y1 - y0))
        shares = [n / steps for n in range(1, steps)]
        return [(round(x0 + (x1 - x0) * s), round(y0 + (y1 - y0) * s)) for s in shares]

    def _tick(self, value: float) -> str:
        return number_text(round(value, self._decimals))

    def _inside(self, cell: _Cell) -> bool:
        return 0 <= cell[0] < self._columns and 0 <= cell[1] < self._rows

    def _is_free(self, run: list[_Cell], marker: _Cell) -> bool:
        """Whether a label fits in these cells, with a clear cell at each end."""
        (first, row), (last, _) = run[0], run[-1]
        ends = {(first - 1, row), (last + 1, row)} - {marker}
        return all(map(self._inside, run)) and self._taken.isdisjoint({*run, *ends})
