"""Publish each channel's answers in order, so that a channel in trouble holds up no other."""

from __future__ import annotations

import heapq
import re
import threading
import time
from collections import deque
from collections.abc import Callable

from extras.dispatch.core.protocol import NEW_ORDERS, Json
from extras.dispatch.live import rest
from extras.dispatch.live.connection import Connection, Fault, Health, Refused
from extras.dispatch.live.suspects import Suspects

_OnDone = Callable[[int, Json, str], None]  # An answer's number, the answer, and any refusal.


class _Doubtful(Fault):
    """A refusal that names no channel. It may be a quota's, which can lift."""


class Publisher:
    def __init__(self, health: Health, on_done: _OnDone, on_too_large: _OnDone) -> None:
        self._health, self._on_done, self._on_too_large = health, on_done, on_too_large
        self._changed = threading.Condition()
        self._queues: dict[str, deque[tuple[int, Json]]] = {}
        self._turns: list[tuple[float, str]] = []  # When each channel may next be tried.
        self._tries: dict[str, int] = {}  # For the channels that are failing.
        self._suspects = Suspects()

    def send(self, number: int, answer: Json) -> None:
        with self._changed:
            queue = self._queues.setdefault(answer["channel"], deque())
            queue.append((number, answer))
            if len(queue) == 1:
                self._give_turn(answer["channel"], 0)

    def work(self, link: Connection) -> None:
        """Each of several threads runs this, on a connection that does not retry."""
        while True:
            channel = self._take_turn()
            number, answer = self._queues[channel][0]
            try:
                self._publish(link, number, answer)
            except Fault as fault:
                self._retry(channel, fault, link.account.redact(fault.cause))
            else:
                self._move_on(channel)

    def _publish(self, link: Connection, number: int, answer: Json) -> None:
        """Raises a Fault if the answer is to be kept, and tried again."""
        channel, began = answer["channel"], time.monotonic()
        try:
            rest.publish(link, channel, answer["message"])
        except Refused as refusal:
            # A bad key or an expired token is no channel's fault. It ends the run, losing nothing.
            if re.search(r"invalid (\w+ )?key", str(refusal), re.IGNORECASE):
                raise
            if refusal.status == 413 or re.search("too (large|big)", str(refusal), re.IGNORECASE):
                return self._on_too_large(number, answer, str(refusal))
            rest.subscribe(link, [NEW_ORDERS], [], rest.Cursor())
            if not self._is_for_good(refusal, channel, began):
                raise _Doubtful(str(refusal)) from None
            return self._on_done(number, answer, str(refusal))
        with self._changed:
            self._hurry(self._suspects.accept(channel, began))
        self._on_done(number, answer, "")

    def _is_for_good(self, refusal: Refused, channel: str, began: float) -> bool:
        if channel in refusal.channels or refusal.status == 414:  # A 414 is the name's fault.
            return True
        with self._changed:
            return "quota" not in str(refusal).lower() and self._suspects.blame(channel, began)

    def _retry(self, channel: str, fault: Fault, cause: str) -> None:
        with self._changed:
            self._health.lose(f"{cause} on {channel}")
            wait = fault.wait(self._tries.setdefault(channel, 0))
            if not isinstance(fault, _Doubtful):  # A network's fault says nothing of the answer.
                self._suspects.forget(channel)
            self._give_turn(channel, self._suspects.wait(channel, wait))
            self._tries[channel] += 1

    def _move_on(self, channel: str) -> None:
        with self._changed:
            self._suspects.forget(channel)
            if self._tries.pop(channel, 0) and not self._tries:
                self._health.regain()
            self._queues[channel].popleft()
            if self._queues[channel]:
                self._give_turn(channel, 0)
            else:
                del self._queues[channel]

    def _hurry(self, channels: set[str]) -> None:
        """If a quota has lifted for a moment, these go through too, and so are not blamed."""
        if channels:
            self._turns = sorted((0 if c in channels else when, c) for when, c in self._turns)
            self._changed.notify_all()

    def _give_turn(self, channel: str, wait: float) -> None:
        is_urgent = channel.startswith("driver.") and not wait  # Ahead of a backlog of statuses.
        heapq.heappush(self._turns, (0 if is_urgent else time.monotonic() + wait, channel))
        self._changed.notify_all()

    def _take_turn(self) -> str:
        with self._changed:
            while not self._turns or self._turns[0][0] > time.monotonic():
                self._changed.wait(self._turns[0][0] - time.monotonic() if self._turns else None)
            return heapq.heappop(self._turns)[1]
