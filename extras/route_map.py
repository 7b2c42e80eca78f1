"""Draw the day's routes in ASCII, with a legend that lists each agent's stops in order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from extras.canvas import COLUMNS, Canvas, Cell
from extras.routes import MAX_UNUSED, Delivery, Routes, Spot
from extras.terminal import printable
from extras.text import list_text, point_text, short_name, wrap
from extras.trips import odd_legs
from main import Day, Trip

_STROKES = ".:=~x%&$"  # One for each agent drawn: more than these cannot be told apart.
_WAREHOUSE, _START, _DESTINATION = "#", "@", "*"

_Place = tuple[str, str, Spot]  # Marker, ID, position.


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
        yield from wrap(line, COLUMNS)


def _canvas(frame: list[_Place], idle: list[_Place]) -> Canvas:
    """Routes set the scale. An idle agent gets the room that is spare, but cannot squash them."""
    points = [point for _, _, point in frame]
    canvas = Canvas(points)
    for _, _, start in idle:
        wider = Canvas([*points, start])
        if not canvas.shows(start) and wider.step <= canvas.step * 1.25:  # A fifth smaller.
            points, canvas = [*points, start], wider
    return canvas


def _draw_routes(canvas: Canvas, routes: dict[str, list[Delivery]]) -> None:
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


def _label(canvas: Canvas, places: list[_Place]) -> list[_Place]:
    """Mark and label the places, and return those left unlabelled. Earlier ones take priority."""
    sharing: dict[Cell, list[_Place]] = defaultdict(list)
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
    """As the terminal will show it."""
    return short_name(printable(name))
