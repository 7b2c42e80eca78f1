"""The main thread: tell the dispatcher what was heard, journal it, and only then answer."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from queue import Empty

from extras import STARTED_NS
from extras.dispatch.core import protocol
from extras.dispatch.core.diagnostics import describe
from extras.dispatch.core.protocol import ORDER_CHANNELS, TICKS_PER_SECOND, Json
from extras.dispatch.live import wire
from extras.dispatch.live.fleet import Staff, owner
from extras.dispatch.live.hearing import Hearing, missing_note, missing_warning
from extras.dispatch.live.keyset import Keyset
from extras.dispatch.live.publishing import Publisher
from extras.dispatch.live.threads import CaughtUp, Heard, InboxItem, Roster, Stop, Threads
from extras.dispatch.live.wire import Cursor
from extras.dispatch.logs.journal import Entry, Journal, note_entry
from extras.dispatch.logs.ledger import identity
from extras.terminal import show, warn
from extras.text import count_text
from main import FastBoxError

_WAKE_SECONDS = 0.1
_LAST_SENDS_SECONDS = 3
_MAX_WARNED = 1_000
_KEPT_TICKS = 86_400 * TICKS_PER_SECOND  # The least for which PubNub keeps history.


class Loop:
    def __init__(self, journal: Journal, threads: Threads, keyset: Keyset) -> None:
        self._has_caught_up, self._keyset = False, keyset
        self._journal, self._dispatcher, self._threads = journal, journal.dispatcher, threads
        self._hearing, self._publisher = Hearing(threads), Publisher(threads, journal.mark_sent)
        self._has_a_feed = False  # So PubNub has accepted our key, and has told us the time.
        self._warned: set[str] = set()
        self._whole_after: int | None = None  # So many losses of a feed. None while held.
        self._doubts: dict[tuple[str, bool], object] = {}  # The absences that we have asked about.
        self._staff = Staff(self._dispatcher)
        self._heard_until = self._dispatcher.caught_up_at() or self._dispatcher.latest_time()
        for number, answer in journal.ledger.unsent.items():
            self._publisher.send(number, answer)

    def run(self, channels: dict[str, str], group_size: int) -> None:
        """Dispatch until asked to stop.

        An error in any thread is raised here, after the summary.
        """
        stopped = False
        try:
            self._work(channels, group_size)
            stopped = True
        finally:
            self._finish()
            # A bad key needs no empty summary.
            if stopped or self._dispatcher.orders.status_counts():
                with suppress(OSError):
                    show(self._dispatcher.summary())

    def is_refusal_of_start(self, error: FastBoxError) -> bool:
        """Whether the error came before we caught up, or is a bad publish key's first use."""
        is_of_key = isinstance(error, wire.Refused) and error.is_of_key
        return not self._has_caught_up or (is_of_key and not self._publisher.has_published)

    def _work(self, channels: dict[str, str], group_size: int) -> None:
        cursors = {feed: Cursor(*at) for feed, at in self._journal.ledger.cursors.items()}
        self._threads.spawn(partial(self._connect, channels, group_size, cursors))
        say(f"Times here are local (UTC{time.strftime('%z')}); --status gives UTC")
        say("Assigning is held until history and presence have been read")
        while self._take_in(self._collect(_WAKE_SECONDS)):
            due = self._dispatcher.next_deadline()
            if self._whole_after is None or (due is not None and self._threads.clock.now() > due):
                self._hearing.wants_news.set()
            self._journal.checkpoint()
            self._keyset.keep_fresh()
        self._threads.stop_listening()
        self._take_in(self._collect(0))

    def _finish(self) -> None:
        """Send what is queued, for a few seconds at most, then leave."""
        self._threads.stop_listening()
        self._publisher.wait_until_sent(_LAST_SENDS_SECONDS)
        farewell = self._threads.sending_link("leaving")
        if groups := list(self._hearing.fleet.listing.groups):
            self._threads.spawn(partial(wire.leave, farewell, ORDER_CHANNELS, groups)).join(1)
        self._publisher.close()
        farewell.close()
        self._take_in([item for item in self._collect(0) if isinstance(item, (dict, str))])
        if unsent := len(self._publisher.unsent):
            say(f"warning: {count_text(unsent, 'answer')} left for the next run to send")

    def _connect(self, channels: dict[str, str], size: int, cursors: dict[str, Cursor]) -> None:
        # Only how long ago it was counts, so this machine's clock may be off.
        first_start = time.monotonic_ns() - (time.time_ns() - self._journal.ledger.first_start)
        self._hearing.resume(cursors, min(first_start, STARTED_NS))
        groups = self._hearing.fleet.fill_groups(channels, size)
        if not self._journal.ledger.keyset:  # Only now has PubNub accepted the key.
            self._threads.tell(self._keyset.note())
        self._publisher.start()
        self._hearing.listen(groups)

    def hear(self, events: list[Json], notes: Sequence[Json] = ()) -> None:
        entries = []
        for event in events:
            try:
                entries.append(self._journal.decide(event))
            except FastBoxError as error:
                entries += self._pass_over(event, str(error))
            else:
                if entries[-1].rejection:
                    say(f"warning: {entries[-1].rejection}")
        entries += map(note_entry, notes)
        for number, answer in self._journal.record(entries) if entries else []:
            self._publisher.send(number, answer)
            if answer["channel"] == protocol.STATUS_UPDATES:
                say(describe(answer["message"]))
        for warning in self._dispatcher.take_warnings():
            say(f"warning: {warning}")

    def _pass_over(self, event: Json, cause: str) -> list[Entry]:
        """Warn of a bad message. For a bad order, return a note that `--status` can show."""
        warning = f"warning: a bad message on {event['channel']}: {cause}"
        if event["channel"] != protocol.NEW_ORDERS:
            self._warn_once(warning)
            return []
        say(warning)
        sent = str(protocol.timetoken_or_zero(event) or self._threads.clock.now())
        return [note_entry({"channel": protocol.UNREADABLE, "at": sent, "cause": cause[:300]})]

    def _collect(self, seconds: float) -> list[InboxItem]:
        items = []
        with suppress(Empty):
            items.append(self._threads.inbox.get(timeout=seconds))
            while True:
                items.append(self._threads.inbox.get_nowait())
        return items

    def _take_in(self, items: list[InboxItem]) -> bool:
        """Act on what is in the inbox, the feeds first. Returns False if the run should end."""
        heard = [item for item in items if isinstance(item, Heard)]
        times = (protocol.timetoken_or_zero(e) for item in heard for e in item.batch.events)
        latest = max(times, default=0)
        self._threads.clock.check_for_sleep(latest)
        self._has_a_feed, now = self._has_a_feed or bool(heard), self._threads.clock.now()
        # Before `_is_news` marks any event as heard, or a new file would open with that mark alone.
        if self._has_a_feed and (closed := self._journal.close_day(max(latest, now))):
            say(f"A new day: the journal so far is now {closed}")
        if self._whole_after not in (None, self._hearing.losses()):
            self._whole_after = None
            self.hear([{"channel": protocol.HOLD}])
            say("Assigning is held until the lost feed is back, and history and presence are read")
        events = [event for item in heard for event in item.batch.events if self._is_news(event)]
        events += [item for item in items if isinstance(item, dict)]
        # A cursor must not reach the journal before the events that it follows.
        cursors = [
            {"channel": protocol.CURSOR, "feed": feed, "at": batch.cursor}
            for feed, batch in heard
            if feed
        ]
        for line in [item for item in items if isinstance(item, str)]:
            say(line)
        rosters = [item for item in items if isinstance(item, Roster)]
        self.hear(sorted(events, key=protocol.timetoken_or_zero), cursors)
        for roster in rosters:
            self.hear(self._staff.hear(roster, say))
        for event in events:
            self._doubt_absence(event)
        for item in items:
            if isinstance(item, Exception):
                raise item
            if isinstance(item, CaughtUp) and item.losses == self._hearing.losses():
                self._catch_up(item)
        return not any(isinstance(item, Stop) for item in items)

    def _catch_up(self, news: CaughtUp) -> None:
        since = self._heard_until or int(self._journal.ledger.cursors.get("history", [0])[0])
        if 0 < since < (kept_from := news.timetoken - _KEPT_TICKS):
            cause = "PubNub may keep history for only a day"
            say(missing_warning(since, kept_from, cause))
            self.hear([missing_note(since, kept_from, cause, news.timetoken)])
        if self._whole_after is None:
            say("Caught up: assigning resumes")
        self._whole_after, self._heard_until = news.losses, news.timetoken
        self._has_caught_up = True
        self.hear([protocol.make_event(news.timetoken, protocol.CLOCK)])

    def _is_news(self, event: Json) -> bool:
        """Whether the event is from a driver's channel, or is an order's that we have not heard.

        Anything can be added to a group, even a channel that is named like the journal's notes.
        """
        if event["channel"] not in ORDER_CHANNELS:
            return bool(event["channel"].startswith("driver."))
        heard = self._journal.ledger.heard  # A message may come both by its feed and by history.
        is_news = identity(event) not in heard
        heard.add(identity(event))
        return is_news

    def _doubt_absence(self, event: Json) -> None:
        """Have Here Now asked, if presence says that a driver has gone but its fixes go on."""
        channel = event["channel"].removesuffix(protocol.PRESENCE_SUFFIX)
        driver = self._dispatcher.drivers.get(owner(channel) or "")
        if driver and driver.is_removed:  # Only members are heard, so it may have been hired again.
            self._hearing.review_soon()
        if driver and not driver.present and driver.is_sending(self._dispatcher.latest_time()):
            doubt = driver.id, channel == event["channel"]  # Once as it goes, once at its next fix.
            if self._doubts.get(doubt, ()) != driver.last_presence:
                self._doubts[doubt] = driver.last_presence
                self._hearing.fleet.wants_roster.set()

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
