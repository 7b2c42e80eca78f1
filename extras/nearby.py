"""main.py's nearest-agent rule, for the views that ask it of other agents or other positions."""

from __future__ import annotations

import math

from main import Day, Point, is_large, nearest_agents


def nearest(day: Day, warehouse: Point, positions: dict[str, Point]) -> str:
    """As in `assign`, the rule alone decides a small day, and a large one is narrowed first."""
    if is_large(day):
        gaps = {agent: math.dist(position, warehouse) for agent, position in positions.items()}
        least = min(gaps.values())
        reach = least + 1e-14 * (1 + least + abs(warehouse[0]) + abs(warehouse[1]))  # Float error.
        # Of those who share a position, the first ID is enough.
        first = {
            positions[a]: a for a in sorted((a for a in gaps if gaps[a] <= reach), reverse=True)
        }
        positions = {agent: position for position, agent in first.items()}
    return nearest_agents(warehouse, positions)[0]
