"""The main thread: tell the dispatcher what was heard, journal it, and only then answer."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from queue import Empty

from extras.dispatch.core import protocol
from extras.dispatch.core.diagnostics import describe
from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.outbox import Rejected
from extras.dispatch.core.protocol import ORDER_CHANNELS, TICKS_PER_SECOND, Json
from extras.dispatch.live.gaps import missing_note, missing_warning
from extras.dispatch.live.groups import owner
from extras.dispatch.live.journal import Journal, cursor_line, journal_line
from extras.dispatch.live.network import Network
from extras.dispatch.live.network.mail import CaughtUp, Heard, Mail
from extras.dispatch.live.roster import Roster, Staff
from extras.dispatch.logs.eventlog import answer_line
from extras.dispatch.logs.ledger import identity
from extras.terminal import show, warn
from main import FastBoxError

_WAKE_SECONDS = 0.1
_MAX_WARNED = 1_000
_KEPT_TICKS = 86_400 * TICKS_PER_SECOND  # The least for which PubNub keeps history.


class Loop:
    def __init__(
        self, dispatcher: Dispatcher, journal: Journal, network: Network, answers: int
    ) -> None:
        self._dispatcher, self._journal, self._network = dispatcher, journal, network
        self._answers = answers  # How many since the journal began.
        self._warned: set[str] = set()
        self._whole_after: int | None = None  # So many losses of a feed. None while held.
        self._doubts: dict[tuple[str, bool], object] = {}  # The absences that we have asked about.
        self._staff = Staff(dispatcher.drivers)
        first_run = int(journal.ledger.cursors.get("history", [0])[0])
        self._heard_until = dispatcher.caught_up_at() or dispatcher.latest_time() or first_run

    def run(self) -> None:
        """Until asked to stop. An error in any thread is raised here."""
        say(f"Times here are local (UTC{time.strftime('%z')}); --status and --report give UTC")
        say("Assigning is held until history and presence have been read")
        while self._open(self._collect(_WAKE_SECONDS)):
            due = self._dispatcher.next_deadline()
            if self._whole_after is None or (due is not None and self._network.now() > due):
                self._network.wants_news.set()
            self._journal.checkpoint(self._dispatcher)
        self._network.stop_listening()
        self._open(self._collect(0))

    def note_last_sends(self) -> None:
        self._open([item for item in self._collect(0) if isinstance(item, (dict, str))])

    def hear(self, events: list[Json], notes: list[str]) -> None:
        entries = []
        for event in events:
            try:
                line = journal_line(event)
                entries.append((line, event, answer_line(self._dispatcher, line)))
            except Rejected as rejection:
                say(f"warning: {rejection}")
                entries.append((line, event, list(rejection.answers)))
            except FastBoxError as error:
                warning = f"warning: a bad message on {event['channel']}: {error}"
                if event["channel"] == protocol.NEW_ORDERS:  # It gets no answer, so leave a note.
                    say(warning)
                    sent = str(protocol.timetoken_or_zero(event) or self._network.now())
                    note = {"channel": protocol.UNREADABLE, "at": sent, "cause": str(error)[:300]}
                    entries.append((journal_line(note), note, []))
                else:
                    self._warn_once(warning)
        if entries or notes:
            self._journal.record(entries + [(note, json.loads(note), []) for note in notes])
        for answer in [answer for _, _, answers in entries for answer in answers]:
            self._network.send(self._answers, answer)
            self._answers += 1
            if answer["channel"] == protocol.STATUS_UPDATES:
                say(describe(answer["message"]))
        for warning in self._dispatcher.take_warnings():
            say(f"warning: {warning}")

    def _collect(self, seconds: float) -> list[Mail]:
        mail = []
        with suppress(Empty):
            mail.append(self._network.inbox.get(timeout=seconds))
            while True:
                mail.append(self._network.inbox.get_nowait())
        return mail

    def _open(self, mail: list[Mail]) -> bool:
        """Hear the feeds before anything that rests on them. False if the run should end."""
        if self._whole_after not in (None, self._network.losses()):
            self._whole_after = None
            self.hear([{"channel": protocol.HOLD}], [])
            say("Assigning is held until the lost feed is back, and history and presence are read")
        heard = [item for item in mail if isinstance(item, Heard)]
        events = [event for item in heard for event in item.batch.events if self._is_news(event)]
        events += [item for item in mail if isinstance(item, dict)]
        # A cursor must not reach the journal before the events that it follows.
        cursors = [cursor_line(item.feed, item.batch.cursor) for item in heard if item.feed]
        for line in [item for item in mail if isinstance(item, str)]:
            say(line)
        rosters = [item for item in mail if isinstance(item, Roster)]
        self.hear(sorted(events, key=protocol.timetoken_or_zero), cursors)
        for roster in rosters:
            self.hear(self._staff.hear(roster, say), [])
        for event in events:
            self._doubt_absence(event)
        for item in mail:
            if isinstance(item, Exception):
                raise item
            if isinstance(item, CaughtUp) and item.losses == self._network.losses():
                self._catch_up(item)
        return None not in mail

    def _catch_up(self, news: CaughtUp) -> None:
        if 0 < self._heard_until < (kept_from := news.timetoken - _KEPT_TICKS):
            cause = "PubNub may keep history for only a day"
            say(missing_warning(self._heard_until, kept_from, cause))
            self.hear([missing_note(self._heard_until, kept_from, cause, news.timetoken)], [])
        if self._whole_after is None:
            say("Caught up: assigning resumes")
        self._whole_after, self._heard_until = news.losses, news.timetoken
        self.hear([protocol.make_event(news.timetoken, protocol.CLOCK)], [])

    def _is_news(self, event: Json) -> bool:
        """Anything can be added to a group, even a channel named like the journal's own notes."""
        if event["channel"] not in ORDER_CHANNELS:
            return bool(event["channel"].startswith("driver."))
        heard = self._journal.ledger.heard  # A message may come both by its feed and by history.
        is_news = identity(event) not in heard
        heard.add(identity(event))
        return is_news

    def _doubt_absence(self, event: Json) -> None:
        """Presence says that a driver has gone, and its fixes that it has not: ask Here Now."""
        channel = event["channel"].removesuffix(protocol.PRESENCE_SUFFIX)
        driver = self._dispatcher.drivers.get(owner(channel) or "")
        if driver and driver.is_removed:  # Only members are heard, so it may have been hired again.
            self._network.review_soon()
        if driver and not driver.present and driver.is_sending(self._dispatcher.latest_time()):
            doubt = driver.id, channel == event["channel"]  # Once as it goes, once at its next fix.
            if self._doubts.get(doubt, ()) != driver.last_presence:
                self._doubts[doubt] = driver.last_presence
                self._network.wants_roster.set()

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
