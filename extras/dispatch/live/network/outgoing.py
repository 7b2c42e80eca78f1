"""The answers on their way out, and the journal's notes of what became of each."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from extras.dispatch.core.protocol import REFUSED, SENT, Json, make_event
from extras.dispatch.live.connection import Health
from extras.dispatch.live.groups import owner
from extras.dispatch.live.network.clock import Clock
from extras.dispatch.live.network.workers import Workers
from extras.dispatch.live.publisher import Publisher

_PUBLISHERS = 8


class Outgoing:
    def __init__(self, workers: Workers, clock: Clock, on_sent: Callable[[int], None]) -> None:
        self.unsent: set[int] = set()
        self._workers, self._clock, self._on_sent = workers, clock, on_sent
        too_large = partial(self._on_done, is_too_large=True)
        self._publisher = Publisher(Health("publishing", workers.tell), self._on_done, too_large)
        self._links = [
            workers.sending_link("publishing", retries=False) for _ in range(_PUBLISHERS)
        ]

    def start(self) -> None:
        for link in self._links:
            self._workers.spawn(partial(self._publisher.work, link))

    def send(self, number: int, answer: Json) -> None:
        self.unsent.add(number)
        self._publisher.send(number, answer)

    def wait_until_sent(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while self.unsent and time.monotonic() < until:
            time.sleep(0.01)

    def close(self) -> None:
        for link in self._links:
            link.close()

    def _on_done(self, number: int, answer: Json, refusal: str, is_too_large: bool = False) -> None:
        message = answer["message"]
        about: Json = {"answer": number, **({"tooLarge": True} if is_too_large else {})}
        if message.get("type") == "assign":  # The dispatcher must hear how that went.
            about |= {key: message[key] for key in ("orderId", "retryCount")}
            about |= {"driverId": owner(answer["channel"].removesuffix("commands") + "location")}
        if refusal:
            what = message.get("type") or message.get("status", "failure")
            what = f"{what} of {message['orderId']} on {answer['channel']}"
            self._workers.tell(f"warning: set aside the {what}: {refusal}")
            self._workers.tell(
                make_event(self._clock.now(), REFUSED, **about, on=answer["channel"], cause=refusal)
            )
        elif "driverId" in about:
            self._workers.tell(make_event(self._clock.now(), SENT, **about))
        else:
            self._on_sent(number)
        self.unsent.discard(number)
