"""Put a clock on the day's trips, with a random hold-up on each."""

from __future__ import annotations

import random
from collections.abc import Iterator

from extras.terminal import format_table
from extras.text import clock_text
from extras.views.routes import odd_legs
from main import Day, Trip

_START_MINUTE = 9 * 60
_MAX_DELAY_MINUTES = 15


def delays(day: Day, trips: list[Trip], seed: int) -> Iterator[str]:
    rng = random.Random(seed)
    clocks: dict[str, float] = {}
    arrivals = [["Package", "Agent", "Travel", "Delay", "Arrives"]]
    for trip in trips:
        travel, delay = trip.to_warehouse + trip.to_destination, rng.randint(0, _MAX_DELAY_MINUTES)
        clocks[trip.agent] = clocks.get(trip.agent, _START_MINUTE) + travel + delay
        arrival = clock_text(clocks[trip.agent] * 60)
        arrivals.append([trip.package.id, trip.agent, f"{travel:.2f}", str(delay), arrival])
    finishes = [["Agent", "Finishes"]]
    for agent in sorted(day.agents):
        finishes.append([agent, clock_text(clocks[agent] * 60) if agent in clocks else "idle"])

    yield f"Seed {seed}. Agents leave at 09:00. Travel and delay are in minutes."
    yield from format_table(arrivals, "<<>><") if trips else ["No packages."]
    yield ""
    yield from format_table(finishes, "<<")
    yield ""
    yield f"A seed always gives the same delays. For others, try --seed {seed + 1}."
    yield from odd_legs(day, trips)
