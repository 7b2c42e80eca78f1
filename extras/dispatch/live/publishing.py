"""Publish each channel's answers in order, so that a channel in trouble holds up no other."""

from __future__ import annotations

import heapq
import math
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from extras.dispatch.core.protocol import NEW_ORDERS, REFUSED, SENT, Json, make_event
from extras.dispatch.live import wire
from extras.dispatch.live.fleet import owner
from extras.dispatch.live.threads import Threads
from extras.dispatch.live.wire import Connection, Fault, Health, Refused

_PUBLISHERS = 8
_ROUNDS = 3
_PATIENCE_SECONDS = 10  # A channel's brief trouble should cost no answer.


class _Doubtful(Fault):
    """A refusal that names no channel. It may be a quota's, which can lift."""


class Publisher:
    def __init__(self, threads: Threads, on_sent: Callable[[int], None]) -> None:
        self.unsent: set[int] = set()
        self.has_published = False
        self._threads, self._on_sent = threads, on_sent
        self._health = Health("publishing", threads.tell)
        self._links = [
            threads.sending_link("publishing", retries=False) for _ in range(_PUBLISHERS)
        ]
        self._changed = threading.Condition()
        self._queues: dict[str, deque[tuple[int, Json]]] = {}
        self._turns: list[tuple[float, str]] = []  # When each channel may next be tried.
        self._tries: dict[str, int] = {}  # For the channels that are failing.
        self._refused = RefusedAnswers()

    def start(self) -> None:
        for link in self._links:
            self._threads.spawn(partial(self._work, link))

    def send(self, number: int, answer: Json) -> None:
        self.unsent.add(number)
        with self._changed:
            queue = self._queues.setdefault(answer["channel"], deque())
            queue.append((number, answer))
            if len(queue) == 1:
                self._give_turn(answer["channel"], 0)

    def wait_until_sent(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while self.unsent and time.monotonic() < until:
            time.sleep(0.01)

    def close(self) -> None:
        for link in self._links:
            link.close()

    def _work(self, link: Connection) -> None:
        """Publish answers for ever. Several threads run this, each on a connection of its own."""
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
        """Publish one answer, or set it aside. Raises a Fault if it is to be tried again."""
        channel, began = answer["channel"], time.monotonic()
        try:
            wire.publish(link, channel, answer["message"])
        except Refused as refusal:
            # A bad key or an expired token is no channel's fault. It ends the run, losing nothing.
            if refusal.is_of_key:
                raise
            if refusal.status == 413 or re.search("too (large|big)", str(refusal), re.IGNORECASE):
                return self._on_done(number, answer, str(refusal), is_too_large=True)
            wire.subscribe(link, [NEW_ORDERS], [], wire.Cursor())
            if not self._is_for_good(refusal, channel, began):
                raise _Doubtful(str(refusal)) from None
            return self._on_done(number, answer, str(refusal))
        with self._changed:
            self.has_published = True
            self._hurry(self._refused.accept(channel, began))
        self._on_done(number, answer, "")

    def _on_done(self, number: int, answer: Json, refusal: str, is_too_large: bool = False) -> None:
        """Have the journal note what became of an answer."""
        message = answer["message"]
        about: Json = {"answer": number, **({"tooLarge": True} if is_too_large else {})}
        if message.get("type") == "assign":  # The dispatcher must hear how that went.
            about |= {key: message[key] for key in ("orderId", "retryCount")}
            about |= {"driverId": owner(answer["channel"].removesuffix("commands") + "location")}
        if refusal:
            what = message.get("type") or message.get("status", "failure")
            what = f"{what} of {message['orderId']} on {answer['channel']}"
            self._threads.tell(f"warning: set aside the {what}: {refusal}")
            self._threads.tell(
                make_event(
                    self._threads.clock.now(), REFUSED, **about, on=answer["channel"], cause=refusal
                )
            )
        elif "driverId" in about:
            self._threads.tell(make_event(self._threads.clock.now(), SENT, **about))
        else:
            self._on_sent(number)
        self.unsent.discard(number)

    def _is_for_good(self, refusal: Refused, channel: str, began: float) -> bool:
        if channel in refusal.channels or refusal.status == 414:  # A 414 is the name's fault.
            return True
        with self._changed:
            return "quota" not in str(refusal).lower() and self._refused.blame(channel, began)

    def _retry(self, channel: str, fault: Fault, cause: str) -> None:
        with self._changed:
            self._health.lose(f"{cause} on {channel}")
            wait = fault.wait(self._tries.setdefault(channel, 0))
            if not isinstance(fault, _Doubtful):  # A network's fault says nothing of the answer.
                self._refused.forget(channel)
            self._give_turn(channel, self._refused.wait(channel, wait))
            self._tries[channel] += 1

    def _move_on(self, channel: str) -> None:
        with self._changed:
            self._refused.forget(channel)
            if self._tries.pop(channel, 0) and not self._tries:
                self._health.regain()
            self._queues[channel].popleft()
            if self._queues[channel]:
                self._give_turn(channel, 0)
            else:
                del self._queues[channel]

    def _hurry(self, channels: set[str]) -> None:
        """Try these channels again at once. If a quota has just lifted, they go through too."""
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


@dataclass
class _Refusals:
    first_refused: float  # These are all by time.monotonic.
    last_refused: float
    witnessed: float = math.inf  # When another answer next went through.
    rounds: int = 0


class RefusedAnswers:
    """Tells an answer that PubNub always refuses from a quota, which refuses all and then lifts.

    An answer is at fault if, several times over, a new answer went through and this one was refused
    straight afterwards. Any sign that refusals are coming or going makes every count start again.
    They are kept by channel, since only the first answer in a channel's queue is tried.
    """

    def __init__(self) -> None:
        self._refused: dict[str, _Refusals] = {}

    def accept(self, channel: str, began: float) -> set[str]:
        """Note that a publish went through, and return the channels to try again at once."""
        if self._refused.pop(channel, None):
            self._start_again()
            return set()
        due = set()
        for name, refusals in self._refused.items():
            wants_witness = refusals.witnessed == math.inf and refusals.rounds < _ROUNDS
            if wants_witness and refusals.last_refused <= began:
                refusals.witnessed = time.monotonic()
                due.add(name)
        return due

    def blame(self, channel: str, began: float) -> bool:
        """Note that a publish was refused, and return whether that is the answer's own fault."""
        now = time.monotonic()
        if channel not in self._refused:
            self._start_again()
            self._refused[channel] = _Refusals(now, now)
        refusals = self._refused[channel]
        refusals.last_refused = now
        if refusals.witnessed <= began:
            refusals.witnessed, refusals.rounds = math.inf, refusals.rounds + 1
        return refusals.rounds >= _ROUNDS and now - refusals.first_refused >= _PATIENCE_SECONDS

    def wait(self, channel: str, usual: float) -> float:
        """The seconds until this channel's answer should be tried again."""
        refusals = self._refused.get(channel)
        if refusals and refusals.witnessed < math.inf:
            return 0
        if refusals and refusals.rounds >= _ROUNDS:
            return min(usual, refusals.first_refused + _PATIENCE_SECONDS - time.monotonic())
        return usual

    def forget(self, channel: str) -> None:
        self._refused.pop(channel, None)

    def _start_again(self) -> None:
        for refusals in self._refused.values():
            refusals.witnessed, refusals.rounds = math.inf, 0
