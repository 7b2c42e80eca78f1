"""The messages that the dispatcher publishes."""

from __future__ import annotations

import json
from typing import Any

from extras.dispatch.core import protocol
from extras.dispatch.core.protocol import Json
from extras.dispatch.core.state import Driver, Order
from main import FastBoxError


class Rejected(FastBoxError):
    """A bad order. Like any bad event it has changed nothing, but the shop is to be told."""

    def __init__(self, order: str, reason: str, timetoken: int) -> None:
        super().__init__(f"rejected order {order}: {reason}")
        self.answers = Outbox(timetoken)
        self.answers.status(order, "rejected", None, 0, reason=reason)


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
