"""One subscription: its place in PubNub's stream, and the connection that polls it."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from extras.dispatch.core.protocol import ORDER_CHANNELS
from extras.dispatch.live import rest
from extras.dispatch.live.connection import Connection, Fault, Refused
from extras.dispatch.live.network.mail import Heard
from extras.dispatch.live.network.workers import Workers
from extras.dispatch.live.rest import Batch, Cursor


class Feed:
    """On its own thread, it gives each batch to `hear`, and calls `regroup` at a refusal."""

    def __init__(
        self,
        name: str,
        workers: Workers,
        hear: Callable[[Feed, Batch], None],
        regroup: Callable[[], None],
    ) -> None:
        self.name, self.cursor = name, Cursor()  # The empty cursor stands for the present.
        self._workers, self._hear, self._regroup = workers, hear, regroup
        self._link: Connection | None = None
        self._former_losses = 0  # Of the connections that have been replaced.

    def is_open(self) -> bool:
        return self._link is not None

    def is_down(self) -> bool:
        link = self._link
        return bool(link and link.health.is_down)

    def losses(self) -> int:
        link = self._link
        return self._former_losses + (link.health.losses if link else 0)

    def open(self, groups: list[str]) -> None:
        """With no groups, on the order channels. The old connection listens until this one can."""
        link = self._workers.link(self.name)
        poll = partial(rest.subscribe, link, [] if groups else ORDER_CHANNELS, groups)
        present = poll(Cursor()).cursor
        self.close()
        self.cursor, self._link = present if self.cursor == Cursor() else self.cursor, link
        self._workers.tell(Heard(self.name, Batch([], self.cursor, False)))
        self._workers.spawn(partial(self._listen, link, poll))

    def close(self) -> None:
        old, self._link = self._link, None
        if old:
            self._former_losses += old.health.losses
            old.close()

    def _listen(self, link: Connection, poll: Callable[[Cursor], Batch]) -> None:
        tries = 0
        while True:
            try:
                batch, tries = poll(self.cursor), 0
            except Refused as refusal:
                self._regroup()  # If a group has been emptied, this connection is replaced.
                if self._link is not link:
                    return
                wait_to_fill(refusal, tries, self._workers.tell)
                tries += 1
                continue
            self._hear(self, batch)
            self.cursor = batch.cursor


def wait_to_fill(refusal: Refused, tries: int, say: Callable[[str], None]) -> None:
    """For some seconds after its first members are listed, a group is refused as empty."""
    if not refusal.is_of_empty_group:
        raise refusal
    if not tries:
        say("Waiting for PubNub to fill a new group")
    time.sleep(Fault("").wait(tries))
