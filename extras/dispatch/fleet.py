"""Simulated drivers. They know only what their commands channel tells them."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator
from typing import NamedTuple

from extras.dispatch.bus import PRESENCE_TIMEOUT_MS, Bus
from extras.dispatch.clock import Clock
from extras.dispatch.geo import NO_FIX, Position, haversine, toward
from extras.dispatch.protocol import DRIVER_REPORTS, Json, commands_channel, location_channel

_MS_PER_METRE = 120  # 30 km/h.
_FIX_EVERY_MS = 5_000
_REJOIN_AFTER_TIMEOUT_MS = 30_000


class Luck(NamedTuple):
    rng: random.Random
    fail_rate: float
    drop_rate: float


class SimulatedDriver:
    def __init__(self, name: str, start: Position, bus: Bus, clock: Clock, luck: Luck) -> None:
        self.metres = 0.0
        self._name, self._position, self._channel = name, start, location_channel(name)
        self._bus, self._clock, self._luck = bus, clock, luck
        bus.subscribe(self._on_command, channels=[commands_channel(name)])

    def join(self) -> None:
        self._bus.join(self._channel, self._name)
        self._send_fix()

    def _on_command(self, event: Json) -> None:
        # A release needs no action: it follows a failure, by when the driver has stopped.
        if event["message"]["type"] == "assign":
            self._clock.play(self._attempt(event["message"]))

    def _attempt(self, job: Json) -> Iterator[int]:
        pickup, dropoff = Position(**job["pickup"]), Position(**job["dropoff"])
        rng, fail_rate, drop_rate = self._luck
        drops, fails = rng.random() < drop_rate, rng.random() < fail_rate
        fixes = _fix_count(self._position, pickup) + _fix_count(pickup, dropoff)
        fixes_left = rng.randint(1, fixes) if drops else math.inf
        for end, status in (pickup, "picked-up"), (dropoff, "failed" if fails else "delivered"):
            for wait_ms, position in _steps(self._position, end):
                yield wait_ms
                self.metres += haversine(self._position, position)
                self._position = position
                self._send_fix()
                fixes_left -= 1
                if not fixes_left:
                    self._bus.lose_connection(self._channel, self._name)
                    self._clock.after(PRESENCE_TIMEOUT_MS + _REJOIN_AFTER_TIMEOUT_MS, self.join)
                    return
            self._report(job, status)

    def _send_fix(self) -> None:
        if self._position != NO_FIX:  # A route can cross 0,0, but no fix may say so.
            fix = {**self._position._asdict(), "timestamp": self._clock.now_ms}
            self._bus.publish(self._channel, fix)

    def _report(self, job: Json, status: str) -> None:
        report = {"orderId": job["orderId"], "driverId": self._name, "status": status}
        reason = {"reason": "nobody-home"} if status == "failed" else {}
        self._bus.publish(DRIVER_REPORTS, {**report, **reason, "retryCount": job["retryCount"]})


def _travel_ms(start: Position, end: Position) -> int:
    return round(haversine(start, end) * _MS_PER_METRE)


def _fix_count(start: Position, end: Position) -> int:
    return max(1, math.ceil(_travel_ms(start, end) / _FIX_EVERY_MS))


def _steps(start: Position, end: Position) -> Iterator[tuple[int, Position]]:
    """The wait before each fix of a leg, and where it is taken. The last one is the arrival."""
    on_the_way = _fix_count(start, end) - 1
    for n in range(1, on_the_way + 1):
        lat, lng = toward(start, end, n * _FIX_EVERY_MS / _MS_PER_METRE)
        yield _FIX_EVERY_MS, Position(round(lat, 7), round(lng, 7))  # To about a centimetre.
    yield _travel_ms(start, end) - on_the_way * _FIX_EVERY_MS, end
