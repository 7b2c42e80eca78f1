"""Kept only for old callers: a guess at whether a refused publish is its channel's own fault.

A channel is blamed if another was accepted between its refusals. `live` asks for more proof,
in suspects.py.
"""

from __future__ import annotations

import math
import threading
import time

from extras.dispatch.core.protocol import STATUS_UPDATES, Json


class Refusals:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._suspects: dict[str, float] = {}  # When each was first refused.
        self._witnessed: dict[str, float] = {}  # When another was then seen to be accepted.
        self._blamed: set[str] = set()
        self._last_accepted = -1  # By number.

    def accept(self, number: int, answer: Json, began: float) -> None:
        """`began` is when the request was made, by time.monotonic."""
        with self._lock:
            self._forget(answer["channel"])
            self._blamed.discard(answer["channel"])
            self._last_accepted = max(self._last_accepted, number)
            for channel, refused in self._suspects.items():
                if refused <= began:
                    self._witnessed.setdefault(channel, time.monotonic())

    def blame(self, number: int, answer: Json, began: float) -> bool:
        """Take note of a refusal. True if it is the channel's own."""
        channel = answer["channel"]
        with self._lock:
            is_proven = channel in self._blamed or self._witnessed.get(channel, math.inf) <= began
            # An order cannot wait for the next traffic, so the statuses that went with it will do.
            is_assign = answer["message"].get("type") == "assign"
            is_likely = is_assign and channel in self._suspects and self._last_accepted > number
            # Every change of status uses this channel, so a general refusal always shows there.
            is_general = channel != STATUS_UPDATES and STATUS_UPDATES in self._suspects
            if is_general or not (is_proven or is_likely):
                self._suspects.setdefault(channel, time.monotonic())
                self._witnessed.pop(channel, None)
                return False
            self._forget(channel)
            self._blamed.add(channel)
            return True

    def _forget(self, channel: str) -> None:
        self._suspects.pop(channel, None)
        self._witnessed.pop(channel, None)
