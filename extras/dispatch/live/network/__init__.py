"""The threads that talk to PubNub. All that they hear goes into one inbox, for the main thread.

`Network` only joins the parts. Each module here owns the state of one job.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from extras.dispatch.core.protocol import ORDER_CHANNELS, Json
from extras.dispatch.live import rest
from extras.dispatch.live.connection import Account
from extras.dispatch.live.network.catching_up import count_losses, keep_up
from extras.dispatch.live.network.clock import Clock
from extras.dispatch.live.network.feed import Feed
from extras.dispatch.live.network.fleet import Fleet
from extras.dispatch.live.network.mail import Heard, Mail
from extras.dispatch.live.network.orders import Orders
from extras.dispatch.live.network.outgoing import Outgoing
from extras.dispatch.live.network.presence import Presence
from extras.dispatch.live.network.workers import Workers
from extras.dispatch.live.rest import Batch, Cursor
from extras.text import count_text


class Network:
    def __init__(self, account: Account, on_sent: Callable[[int], None]) -> None:
        self.inbox: SimpleQueue[Mail] = SimpleQueue()
        self.wants_news = threading.Event()  # Set it to have `keep_up` catch up now.
        self._workers = Workers(account, self.inbox)
        self._clock = Clock(self._workers.link("the time"))
        self._outgoing = Outgoing(self._workers, self._clock, on_sent)
        self._fleet = Fleet(self._workers, self._hear_drivers)
        self._orders = Orders(self._workers, self._clock, self._fleet.regroup, self.wants_news)
        self._presence = Presence(self._workers, self._clock, self._fleet)
        self.unsent, self.wants_roster = self._outgoing.unsent, self._presence.wants_roster

    def start(
        self,
        channels: dict[str, str],
        group_size: int,
        cursors: dict[str, Cursor],
        began_ns: int,
    ) -> None:
        """A new journal hears from `began_ns`, by time.monotonic_ns."""
        self._workers.spawn(partial(self._connect, channels, group_size, dict(cursors), began_ns))

    def send(self, number: int, answer: Json) -> None:
        self._outgoing.send(number, answer)

    def now(self) -> int:
        return self._clock.now()

    def review_soon(self) -> None:
        self._fleet.review_soon()
        self.wants_news.set()

    def losses(self) -> int:
        return count_losses([self._orders.feed, *self._fleet.feeds])

    def stop_listening(self) -> None:
        self._workers.stop_listening()

    def finish(self, seconds: float) -> None:
        """Send what is queued, for so long at most, then leave."""
        self._outgoing.wait_until_sent(seconds)
        farewell = self._workers.sending_link("leaving")
        if groups := list(self._fleet.listing.groups):
            self._workers.spawn(partial(rest.leave, farewell, ORDER_CHANNELS, groups)).join(1)
        self._outgoing.close()
        farewell.close()

    def _connect(
        self, channels: dict[str, str], group_size: int, cursors: dict[str, Cursor], began_ns: int
    ) -> None:
        # Before the groups, so that a run which is stopped while they are slow has left its mark.
        self._clock.set()
        self._orders.resume(cursors, self._clock.at(began_ns))
        self._fleet.resume(cursors)
        groups = self._fleet.fill(channels, group_size)
        self._outgoing.start()
        self._orders.feed.open([])
        self._fleet.regroup(groups)
        fleet = count_text(sum(map(len, groups.values())), "driver")
        self.inbox.put(f"Listening for orders, and to {fleet} in {', '.join(groups)}")
        self._workers.spawn(self._presence.watch)
        keep_up(
            self._workers, self._clock, self._orders, self._fleet, self._presence, self.wants_news
        )

    def _hear_drivers(self, feed: Feed, batch: Batch) -> None:
        self._presence.look_over(batch)
        self.inbox.put(Heard(feed.name, batch))
