"""A log's report: what the simulation knows by itself, such as distances, gathered from events."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from datetime import date, timedelta
from typing import NamedTuple

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.drivers import Driver
from extras.dispatch.core.geo import Position, haversine
from extras.dispatch.core.orders import Order
from extras.dispatch.core.protocol import (
    CARRIED,
    CLOCK,
    ORDER_CHANNELS,
    PRESENCE_SUFFIX,
    SETTINGS,
    SIMULATION,
    STATUS_UPDATES,
    TICKS_PER_MS,
    Fix,
    Json,
    driver_of,
    timetoken_or_zero,
)
from extras.dispatch.day.times import Span, local_midnight, overlaps
from extras.dispatch.reporting.report import OrderBook
from extras.dispatch.reporting.saving import write_report
from extras.dispatch.reporting.summary import FleetTable, day_summary
from extras.files import safe_write
from main import FastBoxError

# A phone's `accuracy` is a radius that about two fixes in three fall within. Nearly all fall within
# twice that, and it takes only one of a parked driver's hundreds to look like a move.
_DRIFT_PER_ACCURACY = 2
_BEST_ACCURACY = 5  # In metres, even for a phone that claims better or says nothing.
_LONG_AWAY_MS = 15 * 60_000  # After a shorter hold, each driver is taken to have worked on.
_LATE_MS = 10 * 60_000  # An order can be heard so long after we had caught up on its time.


class _Spot(NamedTuple):
    position: Position
    drift: float  # So many metres from it, a fix may be of the same place.
    seen_at: float  # The time of the last fix that was, in ms.


class _Job(NamedTuple):
    least_metres: float  # What its driver must have gone in all, once it is delivered.
    pickup: Position
    dropoff: Position


class DayRecord:
    def __init__(self, dispatcher: Dispatcher, day: date | None) -> None:
        """Begin a record. With a `day`, it covers that day's orders and the work that they took."""
        self._day = day
        self._span: Span = (-math.inf, math.inf)
        if day:
            self._span = local_midnight(day), local_midnight(day + timedelta(1))
        self._dispatcher, self._book = dispatcher, OrderBook(dispatcher, {})
        self._has_events = False
        self.is_complete = False  # No later event can change the day's report.
        self._away_since: int | None = None  # While `live` is stopped, or holds its assigning.
        self._was_stopped = False
        self._metres: dict[str, float] = defaultdict(float)  # In the whole log.
        self._counted: dict[str, float] = defaultdict(float)  # Those that the report covers.
        self._last_stood: dict[str, _Spot] = {}
        self._jobs: dict[tuple[str, str], _Job] = {}  # By driver and order.
        self._given_orders: set[str] = set()
        self._seen_at_work: set[str] = set()
        self._duties: dict[str, list[Span]] = defaultdict(list)

    def hear(self, event: Json, answers: list[Json]) -> None:
        """Take account of an event, and of the answers that the dispatcher has just given it."""
        if event["channel"] == CARRIED:
            self._carry_in()
        elif event["channel"] == SETTINGS and "follows" in event:
            return  # These settings begin a new file, and no new run.
        self._follow_absence(event)
        updates = [answer for answer in answers if answer["channel"] == STATUS_UPDATES]
        for update in updates:
            self._book.on_status(update)
        name = driver_of(event["channel"].removesuffix(PRESENCE_SUFFIX))
        self._has_events |= bool(name) or event["channel"] in (*ORDER_CHANNELS, CLOCK, SIMULATION)
        if driver := self._dispatcher.drivers.get(name or str(event.get("driverId"))):
            self._follow_duty(driver)
            self._forget_spot_from_before(driver)
            self._follow_position(driver, timetoken_or_zero(event))
        if event["channel"] == CLOCK:
            self.is_complete = self._is_day_over()
        for update in updates:
            self._follow_job(update["message"])

    def save(self, path: str, source: str) -> list[str]:
        """Write the report, and return its summary."""
        if not self._has_events:
            raise FastBoxError(
                f"{source}: it holds no events, so no report is written; is it a log?"
            )
        drivers, end = self._dispatcher.drivers, self._now()  # Nothing is known beyond it.
        zone = _zone_names(self._span) if self._day else "UTC"
        notes = [f"Times are in {zone}.", f"Report: {path}"]
        if self._away_since is not None:
            self._end_absence(self._away_since, is_back=False)
        if self._day:
            day = f"{self._day} in this machine's time zone"
            if not self._book.keep_only(self._day, min(self._span[1], end + 1)):
                raise FastBoxError(f"{source}: no order was offered on {day}; no report is written")
            drivers = {name: driver for name, driver in drivers.items() if self._worked(name)}
            notes.insert(0, f"These are the orders offered on {day}.")
        metres = {name: self._counted[name] for name in drivers}
        report = self._book.report(metres, self._duties, end, self._seen_at_work)
        with safe_write(path, source) as file:
            write_report({**report, "time_zone": zone}, path, file)
        # How the drivers stand at the log's end says nothing of an earlier day.
        fleet = None if self._day else FleetTable(drivers)
        return [*day_summary(None, report, fleet, None), *notes]

    def _worked(self, name: str) -> bool:
        return name in self._given_orders or any(overlaps(self._duties[name], [self._span]))

    def _now(self) -> int:
        return self._dispatcher.latest_time() // TICKS_PER_MS

    def _covers(self, order: str | None) -> bool:
        """Whether the report covers this order, or with no order, the present moment."""
        moment = self._book.offered_at(order) if order else self._now()
        return self._span[0] <= moment < self._span[1]

    def _add_metres(self, driver: str, order: str | None, metres: float) -> None:
        self._metres[driver] += metres
        self._counted[driver] += metres if self._covers(order) else 0

    def _is_day_over(self) -> bool:
        """Whether `live` had caught up beyond the day's end, with none of its orders still open."""
        if self._dispatcher.caught_up_at() // TICKS_PER_MS < self._span[1] + _LATE_MS:
            return False
        orders = self._dispatcher.orders.whole.values()
        return not any(order.is_open and self._covers(order.id) for order in orders)

    def _carry_in(self) -> None:
        """Take up the orders and drivers with which a file opens, if we lack the file before."""
        self._has_events = True
        for order in self._dispatcher.orders.whole.values():
            self._book.carry_in(order)
            if order.attempt:
                self._begin_job(order.attempt.driver, order, least=0)
        for name, driver in self._dispatcher.drivers.items():
            fix = driver.track.fix
            if fix and (driver.present or driver.order) and not driver.track.is_coarse(fix):
                self._last_stood.setdefault(name, _Spot(fix.position, _drift(fix), fix.timestamp))
            if self._dispatcher.held_since() is None:
                self._follow_duty(driver)

    def _follow_absence(self, event: Json) -> None:
        """Note when `live` stops or holds, and when it is back."""
        is_start, is_held = event["channel"] == SETTINGS, self._dispatcher.held_since() is not None
        self._was_stopped |= is_start
        if self._away_since is None:
            self._away_since = self._now() if is_start or is_held else None
        elif not is_held and timetoken_or_zero(event):
            self._end_absence(self._away_since, is_back=True)

    def _end_absence(self, since: int, is_back: bool) -> None:
        """Leave out of everyone's duty the time while `live` was stopped, or was long away."""
        is_left_out = self._was_stopped or self._now() - since > _LONG_AWAY_MS
        for driver in self._dispatcher.drivers.values():
            self._forget_spot_from_before(driver)
            if is_left_out:
                self._set_duty(driver.id, False, since)
        self._away_since, self._was_stopped = None, False
        for driver in self._dispatcher.drivers.values() if is_back else ():
            self._follow_duty(driver)

    def _forget_spot_from_before(self, driver: Driver) -> None:
        """Leave out where a driver with no job went while `live` was long away, such as home."""
        since, last = self._away_since, self._last_stood.get(driver.id)
        if since is None or self._now() - since <= _LONG_AWAY_MS:
            return
        # An order that it is given only now, as `live` comes back, has no job here yet.
        was_at_work = driver.order and (driver.id, driver.order.id) in self._jobs
        if last and last.seen_at <= since and not was_at_work:
            del self._last_stood[driver.id]

    def _follow_duty(self, driver: Driver) -> None:
        if self._away_since is None:
            is_on_duty = driver.present and driver.taking_orders and not driver.is_removed
            self._set_duty(driver.id, is_on_duty, self._now())

    def _set_duty(self, driver: str, is_on_duty: bool, moment: int) -> None:
        spans = self._duties[driver]
        was_on_duty = bool(spans) and spans[-1][1] == math.inf
        if was_on_duty != is_on_duty:
            spans.append((spans.pop()[0], moment) if was_on_duty else (moment, math.inf))

    def _follow_position(self, driver: Driver, timetoken: int) -> None:
        name, fix, last = driver.id, driver.track.fix, self._last_stood.get(driver.id)
        if driver.has_joined and not (driver.present or driver.order):
            self._last_stood.pop(name, None)  # The way home and back is not the day's work.
        elif fix and fix.timetoken == timetoken and not driver.track.is_coarse(fix):
            self._follow_fix(driver, fix, last)
            if (
                driver.order
                and (name, driver.order.id) in self._jobs
                and self._covers(driver.order.id)
            ):
                self._seen_at_work.add(name)

    def _follow_fix(self, driver: Driver, fix: Fix, last: _Spot | None) -> None:
        rules, name = self._dispatcher.rules(), driver.id
        drift = 0 if rules.is_simulated else _drift(fix)
        metres = haversine(last.position, fix.position) if last else 0
        if last and metres <= last.drift + drift:
            self._last_stood[name] = last._replace(seen_at=fix.timestamp)
            return
        # The dispatcher believes a jump once a second fix agrees, but nobody drove it.
        most = rules.top_speed_kmh * (fix.timestamp - last.seen_at) / 3600 if last else 0
        if last and not rules.is_simulated and metres > most + last.drift + drift:
            self._shorten_job(driver, fix.position)
        else:
            self._add_metres(name, driver.order.id if driver.order else None, metres)
            self._book.moved_at[name] = self._now()
        self._last_stood[name] = _Spot(fix.position, drift, fix.timestamp)

    def _shorten_job(self, driver: Driver, position: Position) -> None:
        """Measure a job's least distance again, as it may have begun at the false end of a jump."""
        if driver.order and (job := self._jobs.get(key := (driver.id, driver.order.id))):
            least = self._least_metres(driver.id, position, job.pickup, job.dropoff)
            self._jobs[key] = job._replace(least_metres=min(least, job.least_metres))

    def _least_metres(self, driver: str, *stops: Position) -> float:
        return sum(map(haversine, stops, stops[1:]), self._metres[driver])

    def _begin_job(self, driver: str, order: Order, least: float) -> None:
        self._jobs.setdefault((driver, order.id), _Job(least, order.pickup, order.dropoff))
        if self._covers(order.id):
            self._given_orders.add(driver)

    def _follow_job(self, update: Json) -> None:
        """Follow a job, so that a delivery counts for at least its two straight legs."""
        name, key = update["driverId"], (update["driverId"], update["orderId"])
        if update["status"] == "dispatched":
            order, last = self._dispatcher.orders.whole[key[1]], self._last_stood.get(name)
            start = last.position if last else order.pickup
            least = self._least_metres(name, start, order.pickup, order.dropoff)
            self._jobs.pop(key, None)  # Of an earlier attempt.
            self._begin_job(name, order, least)
        elif update["status"] == "delivered":
            if self._covers(key[1]):
                self._given_orders.add(name)
            job = self._jobs.pop(key, None)  # It has none if it was delivered while we were away.
            if job and self._metres[name] < job.least_metres:
                self._add_metres(name, key[1], job.least_metres - self._metres[name])
                last = self._last_stood.get(name, _Spot(job.dropoff, 0, 0))
                self._last_stood[name] = last._replace(position=job.dropoff)


def _drift(fix: Fix) -> float:
    return _DRIFT_PER_ACCURACY * max(fix.accuracy, _BEST_ACCURACY)


def _zone_names(day: Span) -> str:
    """This machine's time zone on that day, and the one that follows if the clocks change."""
    moments = map(time.localtime, (day[0] / 1000, day[1] / 1000 - 1))
    return ", then ".join(dict.fromkeys(time.strftime("%Z (UTC%z)", each) for each in moments))
