"""main.py's nearest-agent rule, under a released name."""

from __future__ import annotations

from main import Day, Point, nearest_agents


def nearest(day: Day, warehouse: Point, positions: dict[str, Point]) -> str:
    return nearest_agents(warehouse, positions)[0]
