"""PubNub's time. This machine's date plays no part."""

from __future__ import annotations

import time

from extras.dispatch.live import rest
from extras.dispatch.live.connection import Connection


class Clock:
    def __init__(self, link: Connection) -> None:
        self._link = link
        self._offset = 0  # PubNub's clock less ours.

    def set(self) -> int:
        now = rest.time_now(self._link)
        self._offset = now - time.monotonic_ns() // 100
        return now

    def now(self) -> int:
        """Never ahead of PubNub, since its answer took time to come."""
        return self.at(time.monotonic_ns())

    def at(self, monotonic_ns: int) -> int:
        return self._offset + monotonic_ns // 100
