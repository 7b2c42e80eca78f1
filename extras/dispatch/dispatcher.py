"""The dispatcher: events in, events out. It does no I/O, and has no clock but the timetokens."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

from extras.dispatch import protocol
from extras.dispatch.geo import Position, haversine
from extras.dispatch.matching import Matcher, Waiting
from extras.dispatch.protocol import Fix, Json, NewOrder, Presence, Report

_MAX_RETRIES = 3
_PICKUP_METRES = 50
_NEARBY_METRES = 200

# Where each status may go. A step can be skipped, as a fix or a report can be lost.
_TRANSITIONS = {
    "placed": {"dispatched"},
    "dispatched": {"driver-arrived-pickup", "picked-up", "delivered", "failed"},
    "driver-arrived-pickup": {"picked-up", "delivered", "failed"},
    "picked-up": {"driver-nearby", "delivered", "failed"},
    "driver-nearby": {"delivered", "failed"},
    "failed": {"dispatched", "cancelled"},
    "delivered": set(),
    "cancelled": set(),
}


@dataclass
class _Order:
    id: str
    pickup: Position
    dropoff: Position
    age: tuple[int, int]  # Its timetoken, then its place among the orders heard.
    status: str = "placed"
    retry_count: int = 0
    attempt_began: int = 0
    last_failure: Report | None = None


@dataclass
class _Driver:
    id: str
    present: bool = False
    last_presence: Presence | None = None
    position: Position | None = None
    fix_timestamp: float = 0
    order: _Order | None = None  # The only record of who holds what, so two cannot disagree.


class Dispatcher:
    def __init__(self) -> None:
        self._orders: dict[str, _Order] = {}
        self._drivers: dict[str, _Driver] = {}
        self._matcher = Matcher()
        self._now = 0
        self._outbox: list[Json] = []

    def handle(self, event: Any) -> list[Json]:
        """Return what to publish in answer. A bad event raises FastBoxError and changes nothing."""
        heard = protocol.read_event(event)
        if heard is None:
            return []
        self._now, self._outbox = heard.timetoken, []
        if isinstance(heard, Fix):
            self._on_fix(heard)
        elif isinstance(heard, Presence):
            self._on_presence(heard)
        elif isinstance(heard, NewOrder):
            self._on_order(heard)
        else:
            self._on_report(heard)
        while match := self._matcher.next_match():
            self._assign(self._orders[match[0]], self._drivers[match[1]])
        return self._outbox

    def status_counts(self) -> Counter[str]:
        return Counter(order.status for order in self._orders.values())

    def _on_fix(self, fix: Fix) -> None:
        driver = self._driver(fix.driver)
        if fix.timestamp >= driver.fix_timestamp:
            driver.position, driver.fix_timestamp = fix.position, fix.timestamp
            self._update_matcher(driver)
            self._check_fences(driver)

    def _on_presence(self, presence: Presence) -> None:
        driver = self._driver(presence.driver)
        last = driver.last_presence
        if last and (presence == last or presence.timetoken < last.timetoken):
            return
        driver.last_presence = presence
        if not (presence.joined and presence.left):  # Doing both, a driver ends as it began.
            driver.present = presence.joined
        if presence.left and driver.order:
            self._fail(driver.order, driver, "driver-offline")
        self._update_matcher(driver)

    def _on_order(self, new: NewOrder) -> None:
        if new.order not in self._orders:
            order = _Order(new.order, new.pickup, new.dropoff, (self._now, len(self._orders)))
            self._orders[order.id] = order
            self._publish_status(order, None)
            self._matcher.add_order(Waiting(order.age, order.id, order.pickup, None))

    def _on_report(self, report: Report) -> None:
        driver = self._drivers.get(report.driver)
        if not driver or not driver.order or not _concerns(report, driver.order):
            return
        order = driver.order
        if report.status == "failed":
            order.last_failure = report
            self._fail(order, driver, report.reason or "unspecified")
        else:
            self._move(order, report.status, driver)
            if order.status == "delivered":
                driver.order = None
            self._check_fences(driver)
        self._update_matcher(driver)

    def _assign(self, order: _Order, driver: _Driver) -> None:
        assert driver.position  # The matcher knows no driver without one.
        driver.order, order.attempt_began = order, max(order.attempt_began, self._now)
        self._update_matcher(driver)
        command = {
            "type": "assign",
            "orderId": order.id,
            "pickup": order.pickup._asdict(),
            "dropoff": order.dropoff._asdict(),
            "distance": round(haversine(driver.position, order.pickup), 2),
            "retryCount": order.retry_count,
        }
        self._publish(protocol.commands_channel(driver.id), command)
        self._move(order, "dispatched", driver)
        self._check_fences(driver)

    def _check_fences(self, driver: _Driver) -> None:
        """Each fence fires once an attempt, because firing ends the status that it waits in."""
        order, position = driver.order, driver.position
        if not order or not position:
            return
        if order.status == "dispatched" and haversine(position, order.pickup) <= _PICKUP_METRES:
            self._move(order, "driver-arrived-pickup", driver)
        if order.status == "picked-up" and haversine(position, order.dropoff) <= _NEARBY_METRES:
            self._move(order, "driver-nearby", driver)

    def _fail(self, order: _Order, driver: _Driver, reason: str) -> None:
        self._move(order, "failed", driver, reason=reason)
        failure = {"orderId": order.id, "driverId": driver.id, "reason": reason}
        self._publish(protocol.FAILED_DELIVERIES, {**failure, "retryCount": order.retry_count})
        self._publish(
            protocol.commands_channel(driver.id), {"type": "release", "orderId": order.id}
        )
        driver.order, order.attempt_began = None, max(order.attempt_began, self._now)
        if order.retry_count == _MAX_RETRIES:
            self._move(order, "cancelled", None, reason="retries-exhausted")
        else:
            order.retry_count += 1
            self._matcher.add_order(Waiting(order.age, order.id, order.pickup, driver.id))

    def _move(self, order: _Order, status: str, driver: _Driver | None, **more: str) -> None:
        if status in _TRANSITIONS[order.status]:
            order.status = status
            self._publish_status(order, driver, **more)

    def _publish_status(self, order: _Order, driver: _Driver | None, **more: str) -> None:
        message = {
            "orderId": order.id,
            "status": order.status,
            "driverId": driver.id if driver else None,
            "retryCount": order.retry_count,
            **more,
        }
        self._publish(protocol.status_channel(order.id), message)
        self._publish(protocol.STATUS_UPDATES, message)

    def _publish(self, channel: str, message: Json) -> None:
        self._outbox.append(protocol.make_event(self._now, channel, message=message))

    def _driver(self, name: str) -> _Driver:
        if name not in self._drivers:
            self._drivers[name] = _Driver(name)
        return self._drivers[name]

    def _update_matcher(self, driver: _Driver) -> None:
        position = driver.position if driver.present else None
        self._matcher.update_driver(driver.id, position, busy=driver.order is not None)


def _concerns(report: Report, order: _Order) -> bool:
    """Is it about the attempt under way? A lone driver retries its own, so the ID cannot say."""
    return (
        report.order == order.id
        and report.retry_count in (None, order.retry_count)
        and report.timetoken >= order.attempt_began
        and report != order.last_failure
    )
