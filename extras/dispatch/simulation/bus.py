"""An in-process stand-in for PubNub: its clock, channels, groups and presence."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from extras.dispatch.core.protocol import (
    TICKS_PER_MS,
    Json,
    check_channel,
    make_event,
)
from extras.dispatch.day.times import START_MS

PRESENCE_TIMEOUT_MS = 300_000

Listener = Callable[[Json], object]


class Clock:
    """Simulated time, which jumps from one scheduled action to the next, and never sleeps."""

    def __init__(self, start_ms: int = START_MS) -> None:
        self.now_ms = start_ms
        self._agenda: list[tuple[int, int, Callable[[], None]]] = []
        self._sequence = count()  # Actions due at the same moment run in the order asked for.

    def after(self, delay_ms: int, action: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (self.now_ms + delay_ms, next(self._sequence), action))

    def play(self, script: Iterator[int]) -> None:
        """Run a generator that yields how many milliseconds to wait before its next step."""
        delay_ms = next(script, None)
        if delay_ms is not None:
            self.after(delay_ms, lambda: self.play(script))

    def run(self, until_ms: float = math.inf) -> None:
        while self._agenda and self._agenda[0][0] <= until_ms:
            self.now_ms, _, action = heapq.heappop(self._agenda)
            action()


class _Subscriber(NamedTuple):
    listener: Listener
    with_presence: bool


class Bus:
    def __init__(self, clock: Clock, record: Listener | None = None) -> None:
        """`record` hears every event, in the order of delivery."""
        self._clock, self._record = clock, record
        self._group_of: dict[str, str] = {}
        self._by_channel: dict[str, list[_Subscriber]] = defaultdict(list)
        self._by_group: dict[str | None, list[_Subscriber]] = defaultdict(list)
        self._undelivered: deque[Json] = deque()

    def add_channel_to_group(self, channel: str, group: str) -> None:
        self._group_of[check_channel(channel)] = group

    def subscribe(
        self,
        listener: Listener,
        channels: Sequence[str] = (),
        channel_groups: Sequence[str] = (),
        with_presence: bool = False,
    ) -> None:
        """Add one client, which hears these channels and groups."""
        for channel in channels:
            self._by_channel[check_channel(channel)].append(_Subscriber(listener, with_presence))
        for group in channel_groups:
            self._by_group[group].append(_Subscriber(listener, with_presence))

    def publish(self, channel: str, message: Json) -> None:
        self._send(channel, message=message)

    def join(self, channel: str, uuid: str) -> None:
        self._send(channel, action="join", uuid=uuid)

    def leave(self, channel: str, uuid: str) -> None:
        self._send(channel, action="leave", uuid=uuid)

    def set_state(self, channel: str, uuid: str, state: Json) -> None:
        self._send(channel, action="state-change", uuid=uuid, state=state)

    def lose_connection(self, channel: str, uuid: str) -> None:
        """Cut a client off. Nobody hears of that until its presence times out."""
        self._clock.after(
            PRESENCE_TIMEOUT_MS, lambda: self._send(channel, action="timeout", uuid=uuid)
        )

    def _send(self, channel: str, **fields: Any) -> None:
        if channel in self._group_of:
            fields = {"subscription": self._group_of[channel], **fields}
        timetoken = self._clock.now_ms * TICKS_PER_MS
        self._undelivered.append(make_event(timetoken, check_channel(channel), **fields))
        # What a listener publishes waits its turn, so that everyone hears one and the same order.
        if len(self._undelivered) == 1:
            while self._undelivered:
                self._deliver(self._undelivered[0])
                self._undelivered.popleft()

    def _deliver(self, event: Json) -> None:
        if self._record:
            self._record(event)
        direct = self._by_channel.get(event["channel"], [])
        grouped = self._by_group.get(event.get("subscription"), [])
        for listener, with_presence in dict.fromkeys(direct + grouped):
            if with_presence or "message" in event:
                listener(event)
