"""The dispatcher: events in, events out. It does no I/O, and has no clock but the timetokens."""

from __future__ import annotations

from collections import Counter
from typing import Any

from extras.dispatch import protocol
from extras.dispatch.deadlines import Deadlines
from extras.dispatch.diagnostics import Diagnostics
from extras.dispatch.geo import haversine
from extras.dispatch.guards import Guards
from extras.dispatch.matching import Matcher, Waiting
from extras.dispatch.protocol import Cancellation, Fix, Json, NewOrder, Presence, Report, State
from extras.dispatch.state import TRANSITIONS, Attempt, Driver, Order
from extras.dispatch.track import Track

_MAX_RETRIES = 3
_PICKUP_METRES = 50
_NEARBY_METRES = 200
_OFFLINE, _TIMED_OUT = "driver-offline", "timed-out"


class Dispatcher:
    def __init__(self, guards: Guards | None = None) -> None:
        self._guards = guards
        self._orders: dict[str, Order] = {}
        self.drivers: dict[str, Driver] = {}  # For others to read, not to change.
        self._cancelled_early: dict[str, int] = {}  # Heard before their orders, and dated when.
        self._matcher, self._deadlines, self._diagnostics = Matcher(), Deadlines(), Diagnostics()
        self._now = self._latest = 0
        self._outbox: list[Json] = []

    def handle(self, event: Any) -> list[Json]:
        """Return what to publish in answer. A bad event raises FastBoxError and changes nothing."""
        heard = protocol.read_event(event)
        self._outbox = []
        if heard is None and not self._guards:
            return []
        self._now = heard.timetoken if heard else protocol.timetoken_or_zero(event)
        if self._guards:
            if event["channel"] == protocol.TIMEOUT_SETTING:
                self._guards = self._guards._replace(timeout_minutes=protocol.read_timeout(event))
            self._latest = max(self._latest, self._now)
            for name, reason in self._deadlines.passed(self._now):
                self._take_away(self._orders[name], reason)
        if isinstance(heard, Fix):
            self._on_fix(heard)
        elif isinstance(heard, Presence):
            self._on_presence(heard)
        elif isinstance(heard, State):
            self._on_state(heard)
        elif isinstance(heard, NewOrder):
            self._on_order(heard)
        elif isinstance(heard, Cancellation):
            self._on_cancellation(heard)
        elif isinstance(heard, Report):
            self._on_report(heard)
        while match := self._matcher.next_match():
            self._assign(self._orders[match[0]], self.drivers[match[1]])
        return self._outbox

    def status_counts(self) -> Counter[str]:
        return Counter(order.status for order in self._orders.values())

    def take_warnings(self) -> list[str]:
        """What has been passed over since the last call."""
        return self._diagnostics.take_warnings()

    def summary(self) -> list[str]:
        return list(self._diagnostics.summary(self._orders.values(), self.drivers.values()))

    def next_deadline(self) -> int | None:
        """On a quiet feed, hand in any event dated after this timetoken."""
        return self._deadlines.earliest()

    # What it hears

    def _on_fix(self, fix: Fix) -> None:
        driver = self._driver(fix.driver)
        if not driver.has_joined:
            self._diagnostics.never_joined(fix)
        if objection := driver.track.hear(fix):
            self._diagnostics.fix_refused(fix, objection)
        elif driver.track.fix is fix:
            driver.channel = fix.channel
            self._update_matcher(driver)
            self._check_fences(driver)

    def _on_presence(self, presence: Presence) -> None:
        driver = self._driver(presence.driver)
        driver.has_joined |= presence.joined
        last, was_present = driver.last_presence, driver.present
        if presence == last:
            return
        if presence.left or presence.taking_orders is not None:  # Leaving clears the state.
            driver.hear_state(presence.timetoken, presence.left or bool(presence.taking_orders))
        if not last or presence.timetoken >= last.timetoken:
            driver.last_presence, driver.channel = presence, presence.channel
            if not (presence.joined and presence.left):  # Doing both, a driver ends as it began.
                driver.present = presence.joined
            if driver.present and (presence.left or not was_present):
                driver.track.rejoin(presence.timetoken)
            if driver.order:
                self._on_holders_presence(driver.order, presence, was_present, driver.present)
        self._update_matcher(driver)

    def _on_holders_presence(
        self, order: Order, presence: Presence, was: bool, is_now: bool
    ) -> None:
        if presence.timed_out or (presence.left and not self._guards):
            self._take_away(order, _OFFLINE)
        elif is_now:
            self._deadlines.clear(order.id, _OFFLINE)
        elif was and self._guards:
            self._set_deadline(order, _OFFLINE, self._guards.rejoin_seconds)

    def _on_state(self, state: State) -> None:
        driver = self._driver(state.driver)
        driver.hear_state(state.timetoken, state.taking_orders)
        self._update_matcher(driver)

    def _on_order(self, new: NewOrder) -> None:
        if new.order not in self._orders:
            order = Order(new.order, new.pickup, new.dropoff, (self._now, len(self._orders)))
            self._orders[order.id] = order
            self._publish_status(order, None)
            self._queue(order)
            if self._cancelled_early.pop(order.id, -1) >= self._now:
                self._end(order, "cancelled", None, reason="customer-cancelled")

    def _on_cancellation(self, cancellation: Cancellation) -> None:
        order, dated = self._orders.get(cancellation.order), cancellation.timetoken
        if not order:
            early = self._cancelled_early
            early[cancellation.order] = max(dated, early.get(cancellation.order, 0))
        if not order or dated < order.age[0]:
            self._diagnostics.nothing_to_cancel(cancellation)
        elif order.is_open:
            self._end(order, "cancelled", None, reason="customer-cancelled")

    def _on_report(self, report: Report) -> None:
        order = self._orders.get(report.order)
        if self._guards and report.from_stranger:
            self._diagnostics.report_not_believed(report, "someone else published it")
        elif not order:
            self._diagnostics.report_not_believed(report, "there is no such order")
        elif report in order.believed:
            pass
        elif order.attempt and order.attempt.is_subject_of(report):
            self._on_holders_report(order, report)
        elif order.is_open and report.status == "delivered" and order.was_taken_from(report):
            order.believed.append(report)
            self._end(order, "delivered", report.driver)
        elif not order.already_knows(report):
            self._diagnostics.report_not_believed(report, order.why_not_believed(report))

    def _on_holders_report(self, order: Order, report: Report) -> None:
        if report.status != "picked-up" or "picked-up" in TRANSITIONS[order.status]:
            order.believed.append(report)
        if report.status == "picked-up":
            self._move(order, "picked-up", report.driver)
            self._check_fences(self.drivers[report.driver])
        elif report.status == "delivered":
            self._move(order, "delivered", self._free_holder(order).id)
        elif report.status == "declined" and "placed" in TRANSITIONS[order.status]:
            order.declined_by |= {report.driver}
            self._move(order, "placed", None, reason="declined")
            self._release_holder(order)
            self._queue(order)
        else:
            reason = report.reason or ("declined" if report.status == "declined" else "unspecified")
            limit = self._guards.reason_characters if self._guards else None
            self._fail(order, report.driver, reason[:limit])

    # What it decides

    def _queue(self, order: Order) -> None:
        last = order.failed_by[-1] if order.failed_by else None
        last_resort = frozenset(order.failed_by if self._guards else ())
        self._matcher.add_order(
            Waiting(order.age, order.id, order.pickup, last, order.declined_by, last_resort)
        )

    def _assign(self, order: Order, driver: Driver) -> None:
        assert driver.track.fix  # The matcher knows no driver without one.
        order.changed_hands = max(order.changed_hands, self._now)
        order.attempt = Attempt(driver.id, order.retry_count, order.changed_hands)
        driver.order = order
        self._update_matcher(driver)
        command = {
            "type": "assign",
            "orderId": order.id,
            "pickup": order.pickup._asdict(),
            "dropoff": order.dropoff._asdict(),
            "distance": round(haversine(driver.track.fix.position, order.pickup), 2),
            "retryCount": order.retry_count,
        }
        self._publish(protocol.commands_twin(driver.channel), command)
        self._move(order, "dispatched", driver.id)
        self._check_fences(driver)

    def _check_fences(self, driver: Driver) -> None:
        """Each fence fires once an attempt, because firing ends the status that it waits in."""
        order, track = driver.order, driver.track
        if order and order.status == "dispatched" and track.is_within(_PICKUP_METRES, order.pickup):
            self._move(order, "driver-arrived-pickup", driver.id)
        if order and order.status == "picked-up" and track.is_within(_NEARBY_METRES, order.dropoff):
            self._move(order, "driver-nearby", driver.id)

    def _take_away(self, order: Order, reason: str) -> None:
        assert order.attempt  # An order's deadlines are cleared with its attempt.
        order.taken_away += (order.attempt,)
        self._fail(order, order.attempt.driver, reason)

    def _fail(self, order: Order, driver: str, reason: str) -> None:
        self._move(order, "failed", driver, reason=reason)
        failure = {"orderId": order.id, "driverId": driver, "reason": reason}
        self._publish(protocol.FAILED_DELIVERIES, {**failure, "retryCount": order.retry_count})
        self._release_holder(order)
        order.failed_by += (driver,)
        if order.retry_count == _MAX_RETRIES:
            self._move(order, "cancelled", None, reason="retries-exhausted")
        else:
            order.retry_count += 1
            self._queue(order)

    def _end(self, order: Order, status: str, driver: str | None, **more: str) -> None:
        """End an order over the head of whoever holds it."""
        self._move(order, status, driver, **more)
        if order.attempt:
            self._release_holder(order)
        else:
            self._matcher.withdraw_order(order.id)

    def _release_holder(self, order: Order) -> None:
        channel = protocol.commands_twin(self._free_holder(order).channel)
        self._publish(channel, {"type": "release", "orderId": order.id})

    def _free_holder(self, order: Order) -> Driver:
        assert order.attempt
        driver = self.drivers[order.attempt.driver]
        driver.order = order.attempt = None
        order.changed_hands = max(order.changed_hands, self._now)
        for reason in _OFFLINE, _TIMED_OUT:
            self._deadlines.clear(order.id, reason)
        self._update_matcher(driver)
        return driver

    def _move(self, order: Order, status: str, driver: str | None, **more: str) -> None:
        if status in TRANSITIONS[order.status]:
            order.status = status
            self._publish_status(order, driver, **more)
            if self._guards and order.attempt:
                self._set_deadline(order, _TIMED_OUT, self._guards.timeout_minutes * 60)

    def _set_deadline(self, order: Order, reason: str, seconds: float) -> None:
        """Counted from the latest time heard, or a late event would begin with its time used up."""
        wait = round(seconds * 1000) * protocol.TICKS_PER_MS
        self._deadlines.set(order.id, reason, self._latest + wait)

    def _publish_status(self, order: Order, driver: str | None, **more: str) -> None:
        message = {
            "orderId": order.id,
            "status": order.status,
            "driverId": driver,
            "retryCount": order.retry_count,
            **more,
        }
        self._publish(protocol.status_channel(order.id), message)
        self._publish(protocol.STATUS_UPDATES, message)

    def _publish(self, channel: str, message: Json) -> None:
        self._outbox.append(protocol.make_event(self._now, channel, message=message))

    def _driver(self, name: str) -> Driver:
        if name not in self.drivers:
            self.drivers[name] = Driver(name, Track(self._guards))
        return self.drivers[name]

    def _update_matcher(self, driver: Driver) -> None:
        self._matcher.update_driver(driver.id, driver.offered_position, driver.order is not None)
