"""Tell an answer that PubNub will always refuse from a quota, which refuses all and then lifts.

An answer is at fault if, several times over, a new answer went through and this one was refused
straight afterwards. Any sign that refusals are coming or going makes every count start again.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass

_ROUNDS = 3
_PATIENCE_SECONDS = 10  # A channel's brief trouble should cost no answer.


@dataclass
class _Suspect:
    first_refused: float  # These are all by time.monotonic.
    last_refused: float
    witnessed: float = math.inf  # When another answer next went through.
    rounds: int = 0


class Suspects:
    """By channel, since only the first answer in a channel's queue is tried. It has no lock."""

    def __init__(self) -> None:
        self._suspects: dict[str, _Suspect] = {}

    def accept(self, channel: str, began: float) -> set[str]:
        """A publish that `began` then went through. Returns the channels to try again at once."""
        if self._suspects.pop(channel, None):
            self._start_again()
            return set()
        due = set()
        for name, suspect in self._suspects.items():
            wants_witness = suspect.witnessed == math.inf and suspect.rounds < _ROUNDS
            if wants_witness and suspect.last_refused <= began:
                suspect.witnessed = time.monotonic()
                due.add(name)
        return due

    def blame(self, channel: str, began: float) -> bool:
        """A publish that `began` then was refused. True if it is that answer's own fault."""
        now = time.monotonic()
        if channel not in self._suspects:
            self._start_again()
            self._suspects[channel] = _Suspect(now, now)
        suspect = self._suspects[channel]
        suspect.last_refused = now
        if suspect.witnessed <= began:
            suspect.witnessed, suspect.rounds = math.inf, suspect.rounds + 1
        return suspect.rounds >= _ROUNDS and now - suspect.first_refused >= _PATIENCE_SECONDS

    def wait(self, channel: str, usual: float) -> float:
        """The seconds until this channel's answer should be tried again."""
        suspect = self._suspects.get(channel)
        if suspect and suspect.witnessed < math.inf:
            return 0
        if suspect and suspect.rounds >= _ROUNDS:
            return min(usual, suspect.first_refused + _PATIENCE_SECONDS - time.monotonic())
        return usual

    def forget(self, channel: str) -> None:
        self._suspects.pop(channel, None)

    def _start_again(self) -> None:
        for suspect in self._suspects.values():
            suspect.witnessed, suspect.rounds = math.inf, 0
