"""Simulated drivers. They learn of orders only from their commands channel."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from extras.dispatch.core.geo import NO_FIX, Position, haversine, toward
from extras.dispatch.core.protocol import DRIVER_REPORTS, Json, commands_channel, location_channel
from extras.dispatch.day.scenario import OrderTimes
from extras.dispatch.simulation.bus import PRESENCE_TIMEOUT_MS, Bus, Clock

_FIX_EVERY_MS = 5_000
_REJOIN_AFTER_TIMEOUT_MS = 30_000


class Luck(NamedTuple):
    rng: random.Random
    fail_rate: float
    drop_rate: float


class Pace(NamedTuple):
    speed_kmh: float
    stop_ms: int  # At the pickup, and again at the door.
    times: Mapping[str, OrderTimes]  # For when each order is ready.


class SimulatedDriver:
    def __init__(
        self,
        name: str,
        start: Position,
        bus: Bus,
        clock: Clock,
        luck: Luck,
        pace: Pace,
    ) -> None:
        self.metres = 0.0
        self._name, self._position, self._channel = name, start, location_channel(name)
        self._bus, self._clock, self._luck, self._pace = bus, clock, luck, pace
        self._ms_per_metre = 3600 / pace.speed_kmh
        self._is_connected = self._has_job = self._shift_is_over = self._is_cut_off = False
        self._has_set_state = False
        bus.subscribe(self._on_command, channels=[commands_channel(name)])

    def join(self) -> None:
        """Come online. If its shift ended while it was cut off, it does so only to finish a job."""
        self._is_cut_off = False
        if self._has_job or not self._shift_is_over:
            self._is_connected = True
            self._bus.join(self._channel, self._name)
            self._send_fix()
            if self._has_set_state or self._shift_is_over:  # PubNub has forgotten it.
                self._set_state()

    def begin_shift(self, start: Position, speed_kmh: float) -> None:
        """Come on duty at `start`. A driver who is still on a job goes on from where it is."""
        self._shift_is_over, self._pace = False, self._pace._replace(speed_kmh=speed_kmh)
        if self._is_cut_off:
            return
        if self._has_job:
            self._set_state()
        else:
            self._position = start
            self.join()

    def end_shift(self) -> None:
        self._shift_is_over = True
        if self._is_connected:
            self._set_state()
            self._leave_if_done()

    def _set_state(self) -> None:
        self._has_set_state, status = True, "off-duty" if self._shift_is_over else "available"
        self._bus.set_state(self._channel, self._name, {"status": status})

    def _leave_if_done(self) -> None:
        if self._shift_is_over and not self._has_job:
            self._bus.leave(self._channel, self._name)

    def _on_command(self, event: Json) -> None:
        # A release needs no action: it follows a failure, by when the driver has stopped.
        # Nor does the `assign` that is sent again to one who rejoins with the parcel.
        if event["message"]["type"] == "assign" and not self._has_job:
            self._has_job, self._ms_per_metre = True, 3600 / self._pace.speed_kmh
            self._clock.play(self._attempt(event["message"]))

    def _attempt(self, job: Json) -> Iterator[int]:
        pickup, dropoff = Position(**job["pickup"]), Position(**job["dropoff"])
        rng, fail_rate, drop_rate = self._luck
        drops, fails = rng.random() < drop_rate, rng.random() < fail_rate
        fixes = self._fix_count(self._position, pickup) + self._fix_count(pickup, dropoff)
        fixes_left = rng.randint(1, fixes) if drops else math.inf
        for end, status in (pickup, "picked-up"), (dropoff, "failed" if fails else "delivered"):
            for wait_ms, position in self._steps(self._position, end):
                yield wait_ms
                self.metres += haversine(self._position, position)
                self._position = position
                self._send_fix()
                fixes_left -= 1
                if not fixes_left:
                    has_parcel = status != "picked-up"
                    yield from self._lose_connection(keeps_job=has_parcel)
                    if not has_parcel:
                        return
            if wait_ms := self._stay_ms(job, status):
                yield wait_ms
            self._has_job = status == "picked-up"  # First, as the report may bring the next job.
            self._report(job, status)
        self._leave_if_done()

    def _stay_ms(self, job: Json, status: str) -> int:
        times = self._pace.times.get(job["orderId"])
        if status == "picked-up" and times and times.ready_ms:
            return max(self._pace.stop_ms, times.ready_ms - self._clock.now_ms)
        return self._pace.stop_ms

    def _lose_connection(self, keeps_job: bool) -> Iterator[int]:
        self._is_connected, self._has_job, self._is_cut_off = False, keeps_job, True
        self._bus.lose_connection(self._channel, self._name)
        yield PRESENCE_TIMEOUT_MS + _REJOIN_AFTER_TIMEOUT_MS
        self.join()

    def _send_fix(self) -> None:
        if self._position != NO_FIX:  # A route can cross 0,0, but no fix may say so.
            fix = {**self._position._asdict(), "timestamp": self._clock.now_ms}
            self._bus.publish(self._channel, fix)

    def _report(self, job: Json, status: str) -> None:
        report = {"orderId": job["orderId"], "driverId": self._name, "status": status}
        reason = {"reason": "nobody-home"} if status == "failed" else {}
        self._bus.publish(DRIVER_REPORTS, {**report, **reason, "retryCount": job["retryCount"]})

    def _travel_ms(self, start: Position, end: Position) -> int:
        return round(haversine(start, end) * self._ms_per_metre)

    def _fix_count(self, start: Position, end: Position) -> int:
        return max(1, math.ceil(self._travel_ms(start, end) / _FIX_EVERY_MS))

    def _steps(self, start: Position, end: Position) -> Iterator[tuple[int, Position]]:
        """The wait before each fix of a leg, and where it is taken. The last one is the arrival."""
        on_the_way = self._fix_count(start, end) - 1
        for n in range(1, on_the_way + 1):
            lat, lng = toward(start, end, n * _FIX_EVERY_MS / self._ms_per_metre)
            yield _FIX_EVERY_MS, Position(round(lat, 7), round(lng, 7))  # To about a centimetre.
        yield self._travel_ms(start, end) - on_the_way * _FIX_EVERY_MS, end
