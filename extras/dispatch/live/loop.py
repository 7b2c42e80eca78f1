"""The main thread: tell the dispatcher what was heard, journal it, and only then answer."""

from __future__ import annotations

import time
from contextlib import suppress
from queue import Empty

from extras.dispatch import protocol
from extras.dispatch.dispatcher import Dispatcher
from extras.dispatch.live.journal import Journal, cursor_line, journal_line
from extras.dispatch.live.network import ORDER_CHANNELS, Heard, Mail, Network
from extras.dispatch.live.roster import Roster, missed_events
from extras.dispatch.protocol import Json
from extras.dispatch.replay import answer_line
from extras.dispatch.timeline import describe
from main import FastBoxError, show, warn

_CLOCK = "fastbox.clock"  # An event that tells the dispatcher nothing but the time.
_WAKE_SECONDS = 0.1
_CATCH_UP_SECONDS, _ROSTER_SECONDS = 0.3, 3
_MAX_WARNED = 1_000


class Loop:
    def __init__(
        self, dispatcher: Dispatcher, journal: Journal, network: Network, answers: int
    ) -> None:
        self._dispatcher, self._journal, self._network = dispatcher, journal, network
        self._answers = answers  # How many since the journal began.
        self._warned: set[str] = set()

    def run(self) -> None:
        """Until asked to stop. An error in any thread is raised here."""
        mail = self._first_mail()
        while self._open(mail):
            self._tick()
            mail = self._collect(_WAKE_SECONDS)
        self._network.stop_listening()
        self._open(self._collect(0))

    def hear(self, events: list[Json], notes: list[str]) -> None:
        lines, answers = [], []
        for event in events:
            try:
                line = journal_line(event)
                answers += answer_line(self._dispatcher, line)
                lines.append(line)
            except FastBoxError as error:
                self._warn_once(f"warning: a bad message on {event['channel']}: {error}")
        if lines or notes:
            self._journal.append(lines + notes, to_disk=bool(answers))
        for answer in answers:
            self._network.send(self._answers, answer)
            self._answers += 1
            if answer["channel"] == protocol.STATUS_UPDATES:
                say(describe(answer["message"]))
        for warning in self._dispatcher.take_warnings():
            say(f"warning: {warning}")

    def _first_mail(self) -> list[Mail]:
        """Let Here Now answer and both feeds catch up, so that no choice rests on half the news."""
        mail: list[Mail] = []
        until = float("inf")
        while time.monotonic() < until and not any(map(_ends_run, mail)):
            for item in self._collect(_WAKE_SECONDS):
                waits = item.batch.events if isinstance(item, Heard) else not isinstance(item, str)
                # A cursor must not reach the journal before the events that it follows.
                if waits or (mail and isinstance(item, Heard)):
                    mail.append(item)
                else:
                    self._open([item])
            if self._network.is_listening():
                has_roster = any(isinstance(item, Roster) for item in mail)
                wait = _CATCH_UP_SECONDS if has_roster else _ROSTER_SECONDS
                until = min(until, time.monotonic() + wait)
        return mail

    def _collect(self, seconds: float) -> list[Mail]:
        mail = []
        with suppress(Empty):
            mail.append(self._network.inbox.get(timeout=seconds))
            while True:
                mail.append(self._network.inbox.get_nowait())
        return mail

    def _open(self, mail: list[Mail]) -> bool:
        """False if the run should end."""
        events: list[Json] = []
        notes = []
        for item in mail:
            if isinstance(item, str):
                say(item)
            elif isinstance(item, Heard):
                events += filter(_is_ours, item.batch.events)
                notes.append(cursor_line(item.feed, item.batch.cursor))
            elif isinstance(item, Roster):
                events += missed_events(item, self._dispatcher.drivers)
        self.hear(sorted(events, key=protocol.timetoken_or_zero), notes)
        for item in mail:
            if isinstance(item, Exception):
                raise item
        return None not in mail

    def _tick(self) -> None:
        """While a feed is down, the report that would meet a deadline may be waiting in it."""
        due, now = self._dispatcher.next_deadline(), self._network.now()
        if due is not None and now > due and self._network.is_listening():
            self.hear([protocol.make_event(now, _CLOCK)], [])

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            if len(self._warned) == _MAX_WARNED:
                self._warned.clear()
            self._warned.add(warning)
            say(warning)


def say(line: str) -> None:
    stamped = f"{time.strftime('%H:%M:%S')}  {line}"
    if line.startswith("warning: "):
        warn(stamped)
    else:
        with suppress(OSError):  # Losing the terminal must not stop the deliveries.
            show([stamped])


def _ends_run(item: Mail) -> bool:
    return item is None or isinstance(item, Exception)


def _is_ours(event: Json) -> bool:
    """Anything can be added to a group, even a channel named like the journal's own notes."""
    return event["channel"] in ORDER_CHANNELS or event["channel"].startswith("driver.")
