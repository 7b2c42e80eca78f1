"""The running commentary on a simulated day."""

from __future__ import annotations

from collections.abc import Iterator

from extras.dispatch.core.diagnostics import describe
from extras.dispatch.core.protocol import TICKS_PER_MS, Json
from extras.dispatch.day.clock import time_text
from extras.terminal import printable, text_width

_MAX_LINES = 100


class Timeline:
    def __init__(self, orders: list[str], midnight_ms: int) -> None:
        self._midnight_ms = midnight_ms
        self._total, self._changes, self._finished = len(orders), 0, 0
        self._width = max((text_width(printable(name)) for name in orders[:_MAX_LINES]), default=0)

    def lines(self, event: Json) -> Iterator[str]:
        """A line for each of the first status changes, then one for each tenth of the orders."""
        update = event["message"]
        final = update["status"] in ("delivered", "cancelled")
        self._changes += 1
        self._finished += final
        if self._changes <= _MAX_LINES:
            yield f"{self._time(event)}  {describe(update, self._width)}"
        elif self._changes == _MAX_LINES + 1:
            yield "... The timeline stops here; --log FILE keeps every event."
        if self._changes > _MAX_LINES and final and self._finished * 10 % self._total < 10:
            yield f"{self._time(event)}  {self._finished} of {self._total} orders finished"

    def _time(self, event: Json) -> str:
        return time_text(int(event["timetoken"]) // TICKS_PER_MS, self._midnight_ms)
