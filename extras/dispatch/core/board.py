"""The orders and drivers as they stand, each thing that can happen to an order, and its answers."""

from __future__ import annotations

import json
import math
from typing import Any

from extras.dispatch.core import protocol
from extras.dispatch.core.deadlines import Deadlines
from extras.dispatch.core.diagnostics import Diagnostics, Watch
from extras.dispatch.core.drivers import Driver, Track
from extras.dispatch.core.geo import haversine
from extras.dispatch.core.matching import Matcher, Waiting
from extras.dispatch.core.orders import TRANSITIONS, Attempt, Order, Orders
from extras.dispatch.core.protocol import TICKS_PER_MS, Json, NewOrder, Presence, Reassignment
from extras.dispatch.core.rules import Rules

_TICKS_PER_MINUTE = 60_000 * TICKS_PER_MS
_MAX_RETRIES = 3
_PICKUP_METRES = 50
_NEARBY_METRES = 200
_UNREACHABLE_SECONDS = 300  # An `assign` is tried so long, and then its driver is spared so long.
OFFLINE, _TIMED_OUT, _UNREACHABLE = "driver-offline", "timed-out", "driver-unreachable"
ATTEMPTS_DEADLINES = OFFLINE, _TIMED_OUT, _UNREACHABLE
_STATE_SECONDS = 10  # A join comes before the state that the app sets again.
_SPARED, _AWAITING_STATE = "spared", "awaiting-state"  # A driver's deadlines, and not an order's.
DRIVERS_DEADLINES = _SPARED, _AWAITING_STATE


class Board:
    def __init__(self, rules: Rules) -> None:
        self.orders, self.deadlines, self.bookings = Orders(), Deadlines(), Deadlines()
        self.diagnostics, self.watch, self.outbox = Diagnostics(), Watch(), Outbox()
        self.drivers: dict[str, Driver] = {}
        self.errands: list[Presence | Reassignment] = []  # Heard, and left for the next match.
        # In `live` and its journal, time passes only at a CLOCK, and a HOLD stops all matching.
        self.is_live = self.is_held = False
        self.held_since = self.caught_up_at = 0
        self.adopt(rules)

    def adopt(self, rules: Rules) -> None:
        self.rules, self.matcher = rules, Matcher(rules.radius_km, rules.follows_reach)
        self.orders.reuses_ids = rules.reuses_ids
        for driver in self.drivers.values():
            driver.track.rules, driver.is_unreachable = rules, False
            self.update_matcher(driver)
        for order in self.orders.whole.values():
            if order.is_open and not order.attempt:
                self.queue(order)

    def driver(self, name: str) -> Driver:
        if name not in self.drivers:
            self.drivers[name] = Driver(name, Track(self.rules))
        return self.drivers[name]

    def update_matcher(self, driver: Driver) -> None:
        position, is_busy = driver.offered_position, driver.order is not None
        is_last_resort = driver.is_silent or driver.track.is_coarse(driver.track.fix)
        self.matcher.update_driver(driver.id, position, is_busy, is_last_resort)

    def hold(self) -> None:
        if not self.is_held:
            self.is_held, self.held_since = True, self.deadlines.latest_time

    def end_hold(self) -> None:
        """Resume assigning.

        The time away counts against no attempt, as fixes may have been lost.
        """
        if self.is_held and self.rules.leaves_out_time_away:
            self.deadlines.leave_out(self.held_since, self.outbox.timetoken, ATTEMPTS_DEADLINES)
        if self.is_held and self.rules.doubts_positions_from_before:
            self._doubt_positions_from_before()
        self.is_held = False

    def _doubt_positions_from_before(self) -> None:
        now, rules = self.outbox.timetoken, self.rules
        minutes = rules.away_minutes if rules.allows_short_stops else rules.stale_minutes
        if now - self.held_since > minutes * _TICKS_PER_MINUTE:
            for driver in self.drivers.values():
                driver.track.doubt_if_stale(now)
                self.update_matcher(driver)

    def let_time_pass(self) -> None:
        for name, reason in self.deadlines.passed(self.outbox.timetoken):
            if reason == _SPARED:
                self.drivers[name].is_unreachable = False
                self.update_matcher(self.drivers[name])
            elif reason == _AWAITING_STATE:
                self.drivers[name].was_on_break = False
                self.update_matcher(self.drivers[name])
            elif reason == _UNREACHABLE:
                self.cannot_tell(self.orders.whole[name])
            elif reason == _TIMED_OUT and self._is_waiting_at_pickup(self.orders.whole[name]):
                self.start_timeout(self.orders.whole[name])
            else:
                if reason == _TIMED_OUT and self.rules.passes_over_silent_drivers:
                    self._note_silence(self.orders.whole[name])
                self.take_back_spending_a_retry(self.orders.whole[name], reason)
        if self.is_live:
            self.orders.forget(self.outbox.timetoken)
            self.watch.forget(self.outbox.timetoken)

    def _note_silence(self, order: Order) -> None:
        """Make the holder of a timed-out order a last resort, if it has sent no fix of late."""
        assert order.attempt
        driver = self.drivers[order.attempt.driver]
        minutes = min(self.rules.timeout_minutes, self.rules.stale_minutes)
        driver.is_silent = self.outbox.timetoken - driver.heard_at > minutes * _TICKS_PER_MINUTE

    def queue(self, order: Order) -> None:
        """Make an order wait for a driver, or a booking wait for the time of its offer."""
        lead = round(self.rules.lead_minutes * 60_000) * TICKS_PER_MS
        order.offered_at = max(order.age[0], order.ready_at - lead)
        if order.offered_at > self.deadlines.latest_time:
            self.bookings.set(order.id, "", order.offered_at)
            return
        self.bookings.clear(order.id, "")
        self.offer(order)
        self.watch.begin_wait(order)

    def offer(self, order: Order) -> None:
        age = order.offered_at, order.age[1]
        last = order.failed_by[-1] if order.failed_by else None
        last_resort = frozenset(order.failed_by if self.rules.avoids_all_who_failed else ())
        self.matcher.add_order(
            Waiting(age, order.id, order.pickup, last, order.declined_by, last_resort)
        )

    def offer_bookings(self, before: int) -> None:
        for name, _ in self.bookings.passed(before):
            self.queue(self.orders.whole[name])

    def ignore_order(self, new: NewOrder, cause: str) -> None:
        warning = f"ignored order {new.order}: {cause}"
        self.diagnostics.order_ignored(new, warning)
        self.watch.note_ignored(new, warning)

    def withdraw(self, order: Order) -> None:
        self.matcher.withdraw_order(order.id)
        self.bookings.clear(order.id, "")

    def is_booked(self, order: Order) -> bool:
        """Whether it has yet to be offered."""
        return (order.id, "") in self.bookings

    def assign(self, order: Order, driver: Driver) -> None:
        order.changed_hands = max(order.changed_hands, self.outbox.timetoken)
        order.attempt = Attempt(driver.id, order.retry_count, order.changed_hands)
        driver.order, order.is_told, order.is_told_again = order, False, False
        self.update_matcher(driver)
        self.tell(order, driver)
        self.diagnostics.doubt_position(order, driver)
        if self.is_live:
            self.deadlines.start(order.id, _UNREACHABLE, _UNREACHABLE_SECONDS)
        self.move(order, "dispatched", driver.id)
        self.check_fences(driver)

    def tell(self, order: Order, driver: Driver) -> None:
        """Send the driver its `assign`. The distance is 0 if it has rejoined with no position."""
        metres = haversine(driver.track.fix.position, order.pickup) if driver.track.fix else 0
        self.outbox.assign(order, driver, metres)

    def check_fences(self, driver: Driver) -> None:
        """Move the driver's order on, if its fix is inside the next fence."""
        order, track = driver.order, driver.track
        if not order:
            return
        if order.is_picked_up:
            if order.status == "picked-up" and track.is_within(_NEARBY_METRES, order.dropoff):
                self.move(order, "driver-nearby", driver.id)
            return
        if self._is_waiting_at_pickup(order):  # Up to this fix, at least.
            self.start_timeout(order)
        order.is_at_pickup = track.may_be_within(_PICKUP_METRES, order.pickup)
        if order.is_at_pickup:
            self.watch.begin_wait_at_pickup(order, self.deadlines.latest_time)
            self._reach_pickup(order, track)
            if order.status == "dispatched" and track.is_within(_PICKUP_METRES, order.pickup):
                self.move(order, "driver-arrived-pickup", driver.id)

    def _reach_pickup(self, order: Order, track: Track) -> None:
        """Give the holder the longer grace, from now on, since it may have gone indoors."""
        assert order.attempt and track.fix
        if self.rules.needs_a_fix_since_assigning and track.fix.timetoken <= order.attempt.began:
            return  # Its phone may have died before the `assign` came.
        is_news, order.has_reached_pickup = not order.has_reached_pickup, True
        if is_news and self.rules.waits_from_the_pickup and (order.id, OFFLINE) in self.deadlines:
            self.start_grace(order)

    def count_fix_at_pickup(self, driver: Driver) -> None:
        """Count a fix at the pickup as progress. Another driver would only wait there too."""
        order = driver.order
        if order and order.is_at_pickup and not driver.is_on_break:
            self.start_timeout(order)

    def _is_waiting_at_pickup(self, order: Order) -> bool:
        if not (order.is_at_pickup and order.attempt and self.rules.lets_drivers_wait):
            return False
        return self.drivers[order.attempt.driver].present

    def await_state(self, driver: Driver) -> None:
        """Give a driver who left on a break 10 s after rejoining to say that it still is."""
        if not (driver.was_on_break and driver.present):
            self.deadlines.clear(driver.id, _AWAITING_STATE)
        elif (driver.id, _AWAITING_STATE) not in self.deadlines:
            self.deadlines.start(driver.id, _AWAITING_STATE, _STATE_SECONDS)
        self.update_matcher(driver)

    def is_unsent(self, order: Order) -> bool:
        """Whether `live` has yet to publish its `assign`."""
        return (order.id, _UNREACHABLE) in self.deadlines

    def has_been_told(self, order: Order) -> None:
        order.is_told = True
        self.deadlines.clear(order.id, _UNREACHABLE)
        self.start_timeout(order)

    def cannot_tell(self, order: Order) -> None:
        assert order.attempt
        self.drivers[order.attempt.driver].is_unreachable = True
        self.deadlines.start(order.attempt.driver, _SPARED, _UNREACHABLE_SECONDS)
        order.taken_away += (order.attempt,)
        self.take_back_spending_no_retry(order, _UNREACHABLE)

    def take_back_spending_no_retry(self, order: Order, reason: str) -> None:
        self._note_parcel(order)
        self.move(order, "placed", None, reason=reason)
        self._release_holder(order, reason)
        self.queue(order)

    def take_back_spending_a_retry(self, order: Order, reason: str) -> None:
        assert order.attempt  # An order's deadlines are cleared with its attempt.
        order.taken_away += (order.attempt,)
        self._note_parcel(order)
        self.fail(order, order.attempt.driver, reason)

    def fail(self, order: Order, driver: str, reason: str) -> None:
        self.move(order, "failed", driver, reason=reason)
        self.outbox.failure(order, driver, reason)
        self._release_holder(order, reason)
        order.failed_by += (driver,)
        if order.retry_count == _MAX_RETRIES:
            self.move(order, "cancelled", None, reason="retries-exhausted")
        else:
            order.retry_count += 1
            self.queue(order)

    def end(self, order: Order, status: str, driver: str | None, **more: str) -> None:
        """End an order, and release any driver who holds it."""
        if order.attempt and order.attempt.driver != driver:
            self._note_parcel(order)
        self.move(order, status, driver, **more)
        if order.attempt:
            self._release_holder(order, more.get("reason", status))
        else:
            self.withdraw(order)

    def deliver(self, order: Order) -> None:
        """End an order by its holder's own report."""
        driver = self.free_holder(order)
        self.move(order, "delivered", driver.id)
        # The second `assign` may have crossed the report, and the app would do the job again.
        if order.is_told_again and self.rules.releases_after_resending:
            self.outbox.release(order, driver, reason="delivered")

    def remove(self, driver: Driver) -> None:
        """Take back a removed driver's order, unless it has the parcel. Its reports still count."""
        order = driver.order
        if order and order.is_picked_up:
            self.diagnostics.tell(
                f"{driver.id} was removed, but keeps {order.id}, as it has the parcel"
            )
        elif order and order.attempt and self.rules.takes_back_on_removal:
            order.taken_away += (order.attempt,)
            self.take_back_spending_no_retry(order, "driver-removed")

    def _note_parcel(self, order: Order) -> None:
        if order.attempt and order.is_picked_up:
            driver = order.attempt.driver
            self.watch.note_parcel(driver, order.id, self.deadlines.latest_time)
            self.diagnostics.tell(f"{driver} has lost {order.id}, but still has its parcel")

    def _release_holder(self, order: Order, reason: str) -> None:
        why = {"reason": reason} if self.rules.explains_releases else {}
        self.outbox.release(order, self.free_holder(order), **why)

    def free_holder(self, order: Order) -> Driver:
        assert order.attempt
        driver = self.drivers[order.attempt.driver]
        driver.order = order.attempt = None
        order.is_at_pickup = order.has_reached_pickup = False
        order.changed_hands = max(order.changed_hands, self.outbox.timetoken)
        for reason in ATTEMPTS_DEADLINES:
            self.deadlines.clear(order.id, reason)
        self.update_matcher(driver)
        return driver

    def move(self, order: Order, status: str, driver: str | None, **more: str) -> None:
        if status not in TRANSITIONS[order.status]:
            raise RuntimeError(f"order {order.id} cannot go from {order.status} to {status}")
        order.status, order.status_since = status, self.outbox.timetoken
        order.least_metres = math.inf
        self.outbox.status(order.id, status, driver, order.retry_count, **more)
        if order.attempt:
            self.drivers[order.attempt.driver].has_come_nearer(order)  # Where this leg begins.
            self.start_timeout(order)

    def start_timeout(self, order: Order) -> None:
        """Start the attempt's timeout afresh, unless its `assign` has yet to be published."""
        if self.rules.has_deadlines and not self.is_unsent(order):
            not_before = order.ready_at if self.rules.times_out_from_ready else 0
            self.deadlines.start(order.id, _TIMED_OUT, self.rules.timeout_minutes * 60, not_before)

    def start_grace(self, order: Order) -> None:
        rules = self.rules
        seconds = rules.parcel_minutes * 60 if self.awaits_parcel(order) else rules.rejoin_seconds
        self.deadlines.start(order.id, OFFLINE, seconds)

    def awaits_parcel(self, order: Order) -> bool:
        """Whether the holder gets the longer grace, as it may have the parcel or be indoors."""
        if order.has_reached_pickup and self.rules.waits_from_the_pickup:
            return True
        return order.is_picked_up and self.rules.waits_for_the_parcel


class Outbox(list[Json]):
    """The answers to one event, which carry its timetoken."""

    def __init__(self, timetoken: int = 0) -> None:
        self.timetoken = timetoken

    def status(self, order: str, status: str, driver: str | None, retry: int, **more: str) -> None:
        message = {"orderId": order, "status": status, "driverId": driver, "retryCount": retry}
        for channel in protocol.status_channel(order), protocol.STATUS_UPDATES:
            self._publish(channel, **message, **more)

    def assign(self, order: Order, driver: Driver, metres: float) -> None:
        self._publish(
            protocol.commands_twin(driver.channel),
            type="assign",
            orderId=order.id,
            pickup=order.pickup._asdict(),
            dropoff=order.dropoff._asdict(),
            distance=round(metres, 2),
            retryCount=order.retry_count,
            **({"details": json.loads(order.details)} if order.details else {}),
        )

    def release(self, order: Order, driver: Driver, **why: str) -> None:
        self._publish(
            protocol.commands_twin(driver.channel), type="release", orderId=order.id, **why
        )

    def failure(self, order: Order, driver: str, reason: str) -> None:
        who = {"orderId": order.id, "driverId": driver}
        self._publish(
            protocol.FAILED_DELIVERIES, **who, reason=reason, retryCount=order.retry_count
        )

    def _publish(self, channel: str, **message: Any) -> None:
        self.append(protocol.make_event(self.timetoken, channel, message=message))
