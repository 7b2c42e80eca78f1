"""Draw the day's routes as one self-contained SVG."""

from __future__ import annotations

import math
from typing import Any

from extras.picture import svg
from extras.picture.frame import WIDTH, Frame
from extras.picture.idle import Loss, closest_loss
from extras.picture.layout import Leg, Mark, lay_out
from extras.picture.legend import Legend
from extras.picture.svg import INK, LOST, MUTED, PAPER, Box, Pixel
from extras.routes import MAX_UNUSED, Routes, Spot
from extras.text import INDEPENDENT_NOTE, list_text, point_text, short_name
from extras.trips import odd_legs, report_of
from main import Day, Trip

# Okabe and Ito's palette for colour-blind readers, less its yellow, which is faint on white.
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"


def picture(day: Day, trips: list[Trip], independent: bool) -> str:
    routes = Routes(day, trips, len(_COLOURS))
    losses = {agent: closest_loss(day, trips, agent) for agent in routes.idle[:MAX_UNUSED]}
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
    return svg.document(WIDTH, round(legend.bottom) + 4, "The agents' routes", body)


def _frame(routes: Routes) -> Frame:
    """The routes set the frame. An idle agent may widen it a little, but cannot squash them."""
    points = [routes.starts[agent] for agent in routes.drawn]
    points += [spot for each in routes.deliveries for spot in (each.pickup, each.door)]
    starts = [routes.starts[agent] for agent in routes.idle[:MAX_UNUSED]]
    if not points:
        unused = [routes.warehouses[name] for name in routes.unused[:MAX_UNUSED]]
        return Frame([*starts, *unused] or [(0, 0)])
    xs, ys = zip(*points)
    slack = max(max(xs) - min(xs), max(ys) - min(ys)) / 4
    near = Box(min(xs), min(ys), max(xs), max(ys)).grown(slack)
    points += [start for start in starts if near.holds(start)]
    for start in starts:  # Tall routes leave room at the sides, which costs them nothing.
        if Frame([*points, start]).scale >= Frame(points).scale and _level_with(points, start):
            points.append(start)
    return Frame(points)


def _level_with(points: list[Spot], point: Spot) -> bool:
    return min(y for _, y in points) <= point[1] <= max(y for _, y in points)


def _warehouse(frame: Frame, routes: Routes, name: str) -> Mark:
    at = frame.pixel(routes.warehouses[name])
    if name in routes.used:
        return Mark(at, svg.square(at, INK), short_name(name))
    return Mark(at, svg.square(at, PAPER, MUTED), f"{short_name(name)} unused", MUTED)


def _route_marks(frame: Frame, routes: Routes) -> list[Mark]:
    starts, doors = [], []
    for colour, (agent, route) in zip(_COLOURS, routes.drawn.items()):
        at = frame.pixel(routes.starts[agent])
        starts.append(Mark(at, svg.diamond(at, colour), short_name(agent)))
        for number, trip in enumerate(route, start=1):
            at, name = frame.pixel(trip.door), short_name(trip.package)
            doors.append(Mark(at, svg.dot(at, colour, stroke=PAPER), name, colour, number))
    return starts + doors


def _idle_marks(
    frame: Frame, routes: Routes, losses: dict[str, Loss]
) -> tuple[list[str], list[Mark]]:
    """Each with a dotted line to the warehouse that it lost. A far one waits at the edge."""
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


def _legs(frame: Frame, routes: Routes) -> list[Leg]:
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
    """A point every few pixels. An empty leg bows to its right, or a loaded one would hide it."""
    (x, y), length = start, math.dist(start, end)
    across, down = end[0] - x, end[1] - y
    steps = round(length / 4)
    if not steps:
        return [start]
    bow = min(0.14, 26 / length) if bowed else 0
    shares = [(n / steps, 4 * bow * n / steps * (1 - n / steps)) for n in range(steps + 1)]
    return [(x + across * on - down * off, y + down * on + across * off) for on, off in shares]


def _legend(
    frame: Frame, report: dict[str, Any], routes: Routes, losses: dict[str, Loss]
) -> Legend:
    legend = Legend(frame.box.bottom + 44)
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
