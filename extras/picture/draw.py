"""Draw the day's routes as one self-contained SVG."""

from __future__ import annotations

import math

from extras.picture import svg
from extras.picture.frame import WIDTH, Frame
from extras.picture.idle import Loss, closest_loss
from extras.picture.layout import Leg, Mark, lay_out
from extras.picture.legend import Legend
from extras.picture.svg import INK, LOST, MUTED, PAPER, Box, Pixel
from extras.text import INDEPENDENT_NOTE, list_text, point_text, short_name
from extras.trips import (
    MAX_UNUSED,
    busiest,
    left_out,
    odd_legs,
    report_of,
    trips_by_agent,
    unused_warehouses,
)
from main import Day, Point, Trip

# Okabe and Ito's palette for colour-blind readers, less its yellow, which is faint on white.
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"


def picture(day: Day, trips: list[Trip], independent: bool) -> str:
    by_agent = trips_by_agent(day, trips)
    routes = busiest(by_agent, len(_COLOURS))
    idle = [agent for agent, own in by_agent.items() if not own]
    losses = {agent: closest_loss(day, trips, agent) for agent in idle[:MAX_UNUSED]}
    used = {trip.package.warehouse for route in routes.values() for trip in route}
    unused = unused_warehouses(day)
    frame = _frame(day, routes, list(losses), unused[:MAX_UNUSED])
    in_sight = [name for name in unused if frame.shows(day.warehouses[name])][:MAX_UNUSED]

    marks = [_warehouse(frame, day, name, name in used) for name in [*sorted(used), *in_sight]]
    marks += _route_marks(frame, day, routes)
    lost_lines, idle_marks = _idle_marks(frame, day, losses, used)
    drawn, unlabelled = lay_out(frame.box, _legs(frame, day, routes), marks + idle_marks)

    legend = _legend(frame, day, trips, routes, losses)
    for title, names in [
        ("Idle agents not drawn", idle[MAX_UNUSED:]),
        ("Unused warehouses not drawn", [name for name in unused if name not in in_sight]),
        ("No room to label", unlabelled),
    ]:
        if names:
            legend.note(f"{title}: {list_text([short_name(name) for name in names])}.")
    notes = [left_out(by_agent, routes, len(_COLOURS)), INDEPENDENT_NOTE if independent else ""]
    for note in filter(None, [*notes, *odd_legs(day, trips)]):
        legend.note(note)
    body = [*frame.axes(), *lost_lines, *drawn, *legend.parts]
    return svg.document(WIDTH, round(legend.bottom) + 4, "The agents' routes", body)


def _frame(day: Day, routes: dict[str, list[Trip]], idle: list[str], unused: list[str]) -> Frame:
    """The routes set the frame. An idle agent may widen it a little, but cannot squash them."""
    points = [day.agents[agent] for agent in routes]
    for route in routes.values():
        for trip in route:
            points += [day.warehouses[trip.package.warehouse], trip.package.destination]
    starts = [day.agents[agent] for agent in idle]
    if not points:
        return Frame([*starts, *(day.warehouses[name] for name in unused)] or [(0, 0)])
    xs, ys = zip(*points)
    slack = max(max(xs) - min(xs), max(ys) - min(ys)) / 4
    near = Box(min(xs), min(ys), max(xs), max(ys)).grown(slack)
    points += [start for start in starts if near.holds(start)]
    for start in starts:  # Tall routes leave room at the sides, which costs them nothing.
        if Frame([*points, start]).scale >= Frame(points).scale and _level_with(points, start):
            points.append(start)
    return Frame(points)


def _level_with(points: list[Point], point: Point) -> bool:
    return min(y for _, y in points) <= point[1] <= max(y for _, y in points)


def _warehouse(frame: Frame, day: Day, name: str, used: bool) -> Mark:
    at = frame.pixel(day.warehouses[name])
    if used:
        return Mark(at, svg.square(at, INK), short_name(name))
    return Mark(at, svg.square(at, PAPER, MUTED), f"{short_name(name)} unused", MUTED)


def _route_marks(frame: Frame, day: Day, routes: dict[str, list[Trip]]) -> list[Mark]:
    starts, doors = [], []
    for colour, (agent, route) in zip(_COLOURS, routes.items()):
        at = frame.pixel(day.agents[agent])
        starts.append(Mark(at, svg.diamond(at, colour), short_name(agent)))
        for number, trip in enumerate(route, start=1):
            at, name = frame.pixel(trip.package.destination), short_name(trip.package.id)
            doors.append(Mark(at, svg.dot(at, colour, stroke=PAPER), name, colour, number))
    return starts + doors


def _idle_marks(
    frame: Frame, day: Day, losses: dict[str, Loss], used: set[str]
) -> tuple[list[str], list[Mark]]:
    """Each with a dotted line to the warehouse that it lost. A far one waits at the edge."""
    lines, marks = [], []
    for agent, (warehouse, _) in losses.items():
        start, label = day.agents[agent], f"{short_name(agent)} idle"
        lost = day.warehouses[warehouse] if warehouse in used else None
        origin = frame.pixel(lost) if lost else frame.box.centre
        at = frame.pixel(start)
        if not frame.shows(start):
            at, label = frame.edge_toward(origin, at), f"{label}, off the map"
        if lost:
            lines.append(svg.line(origin, at, **LOST))
        marks.append(Mark(at, svg.diamond(at, PAPER, MUTED), label, MUTED))
    return lines, marks


def _legs(frame: Frame, day: Day, routes: dict[str, list[Trip]]) -> list[Leg]:
    legs: dict[tuple[Point, Point, str, bool], Leg] = {}  # One travelled twice is drawn once.
    for colour, route in zip(_COLOURS, routes.values()):
        for number, trip in enumerate(route, start=1):
            pickup, door = day.warehouses[trip.package.warehouse], trip.package.destination
            for start, end, empty in (trip.start, pickup, True), (pickup, door, False):
                path = _path(frame.pixel(start), frame.pixel(end), bowed=empty)
                leg = Leg(path, colour, number if empty else 0)
                legs.setdefault((start, end, colour, empty), leg)
    return [leg for leg in legs.values() if len(leg.path) > 1]


def _path(start: Pixel, end: Pixel, bowed: bool) -> list[Pixel]:
    """A point every few pixels. An empty leg bows to its right, or a loaded one would hide it."""
    (x, y), across, down, length = (
        start,
        end[0] - start[0],
        end[1] - start[1],
        math.dist(start, end),
    )
    steps = round(length / 4)
    if not steps:
        return [start]
    bow = min(0.14, 26 / length) if bowed else 0
    shares = [(n / steps, 4 * bow * n / steps * (1 - n / steps)) for n in range(steps + 1)]
    return [(x + across * on - down * off, y + down * on + across * off) for on, off in shares]


def _legend(
    frame: Frame,
    day: Day,
    trips: list[Trip],
    routes: dict[str, list[Trip]],
    losses: dict[str, Loss],
) -> Legend:
    legend, report = Legend(frame.box.bottom + 44), report_of(day, trips)
    legend.key()
    if any(loss.warehouse for loss in losses.values()):
        legend.key_to_dotted_line()
    for colour, (agent, route) in zip(_COLOURS, routes.items()):
        legend.agent(agent, colour, report.get(agent, {}), agent == report["best_agent"], route)
    for agent, loss in losses.items():
        legend.idle(f"{short_name(agent)}: idle at {point_text(day.agents[agent])}, {loss.why}")
    if routes:
        legend.note(
            "Every leg is straight. Empty ones are drawn bowed, to keep them apart.", fill=MUTED
        )
    return legend
