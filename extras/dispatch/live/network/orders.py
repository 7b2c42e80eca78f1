"""The feed of orders, reports and cancellations, made whole from history."""

from __future__ import annotations

import threading
from collections.abc import Callable

from extras.dispatch.core.protocol import ORDER_CHANNELS, Json
from extras.dispatch.live import rest
from extras.dispatch.live.gaps import Gaps, local_text
from extras.dispatch.live.network.clock import Clock
from extras.dispatch.live.network.feed import Feed
from extras.dispatch.live.network.mail import Heard
from extras.dispatch.live.network.workers import Workers
from extras.dispatch.live.rest import Batch, Cursor


class Orders:
    """They have a connection, and so a buffer, of their own, which no flood of fixes can fill."""

    def __init__(
        self,
        workers: Workers,
        clock: Clock,
        regroup: Callable[[], None],
        wants_news: threading.Event,
    ) -> None:
        self.feed = Feed("orders", workers, self._hear, regroup)
        self.gaps = Gaps(workers.tell, clock.now, workers.tell)
        self._tell, self._wants_news = workers.tell, wants_news
        self._history = workers.link("history")
        self._history_once = workers.link("history", retries=False)
        # How many of the feed's losses history has made good. None until it has made good the
        # time before this run.
        self._mended: int | None = None

    def resume(self, cursors: dict[str, Cursor], began: int) -> None:
        """A new journal hears from when its first run `began`, as if that had been a restart."""
        if not cursors:
            cursors = {"history": Cursor(str(began))}
            self._tell(Heard("history", Batch([], cursors["history"], False)))
        first_run = cursors.get("history", Cursor())  # Version 1 of the journal has none.
        self.gaps.first_run = int(first_run.timetoken)
        self.feed.cursor = cursors.get("orders", first_run)
        if "orders" not in cursors:
            self._tell(f"Hearing orders sent from {local_text(self.gaps.first_run)} on")

    def recover(self) -> None:
        """Hand in the order channels' history from the feed's cursor on."""
        losses, is_over = self.feed.losses(), not self.feed.is_down()
        since = int(self.feed.cursor.timetoken)
        self.gaps.fill(self._history, since, losses != self._mended, self._hand_in)
        if self.gaps.is_refused:  # If the feed is only slow, this will be as slow.
            rest.subscribe(self._history, ORDER_CHANNELS, [], Cursor())
        if is_over:
            self._mended = losses

    def _hand_in(self, events: list[Json]) -> None:
        self._tell(Heard("", Batch(events, Cursor(), False)))

    def _hear(self, feed: Feed, batch: Batch) -> None:
        losses = feed.losses()
        if batch.may_have_gaps or self._mended != losses:
            since = int(feed.cursor.timetoken)
            missed = self.gaps.try_now(self._history_once, since, batch.may_have_gaps)
            batch, self._mended = batch._replace(events=batch.events + missed), losses
        # The journal's cursor stays before any gap, so that a restart fills it.
        whole_until = str(self.gaps.earliest(int(batch.cursor.timetoken)))
        cursor = batch.cursor._replace(timetoken=whole_until)
        self._tell(Heard(feed.name, batch._replace(cursor=cursor)))
        if self.gaps.are_open():
            self._wants_news.set()
