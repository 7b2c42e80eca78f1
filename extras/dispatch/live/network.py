"""The threads that talk to PubNub. All that they hear goes into one inbox, for the main thread."""

from __future__ import annotations

import threading
import time
import zlib
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import NamedTuple, Union

from extras.dispatch import protocol
from extras.dispatch.live import rest
from extras.dispatch.live.connection import Account, Closed, Connection, Health
from extras.dispatch.live.groups import fill_groups
from extras.dispatch.live.rest import Batch, Cursor
from extras.dispatch.live.roster import Roster
from extras.dispatch.protocol import PRESENCE_SUFFIX, TICKS_PER_MS, Json
from extras.text import count_text

ORDER_CHANNELS = protocol.NEW_ORDERS, protocol.DRIVER_REPORTS, protocol.CANCELLED_ORDERS
_CACHE_SECONDS = 3.0  # Of Here Now's answers.
_LANES = 8  # Connections that publish. A channel always takes the same one, so it stays in order.
_TICKS_PER_SECOND = 1000 * TICKS_PER_MS


class Heard(NamedTuple):
    feed: str
    batch: Batch


# Text is a line for the terminal, an exception ends the run, and None asks for it to end.
Mail = Union[Heard, Roster, str, Exception, None]


class Network:
    def __init__(self, account: Account, on_sent: Callable[[int], None]) -> None:
        self.inbox: SimpleQueue[Mail] = SimpleQueue()
        self.unsent: set[int] = set()
        self._account, self._on_sent = account, on_sent
        self._groups: list[str] = []
        self._offsets: dict[str, int] = {}  # PubNub's clock less ours, by each feed's reckoning.
        self._wants_roster = threading.Event()
        self._links = {
            name: self._link(name) for name in ("orders", "drivers", "groups", "presence")
        }
        publishing = Health("publishing", self.inbox.put)
        self._lanes: list[SimpleQueue[tuple[int, Json]]] = [SimpleQueue() for _ in range(_LANES)]
        self._publishers = [Connection(account, publishing) for _ in self._lanes]

    def start(self, channels: dict[str, str], group_size: int, cursors: dict[str, Cursor]) -> None:
        for lane, link in zip(self._lanes, self._publishers):
            self._spawn(partial(self._publish, lane, link))
        self._spawn(partial(self._connect, channels, group_size, cursors))

    def send(self, number: int, answer: Json) -> None:
        """The busy `dispatch.` channels have a lane of their own, to hold up no command."""
        channel = answer["channel"]
        lane = (
            0
            if channel.startswith("dispatch.")
            else 1 + zlib.crc32(channel.encode()) % (_LANES - 1)
        )
        self.unsent.add(number)
        self._lanes[lane].put((number, answer))

    def now(self) -> int:
        """PubNub's time, never ahead of it. This machine's date plays no part."""
        return max(self._offsets.copy().values(), default=0) + time.monotonic_ns() // 100

    def is_listening(self) -> bool:
        feeds = "orders", "drivers"
        return all(feed in self._offsets and not self._links[feed].health.is_down for feed in feeds)

    def stop_listening(self) -> None:
        for link in self._links.values():
            link.close()

    def finish(self, seconds: float) -> None:
        """Send what is queued, for so long at most, then leave."""
        until = time.monotonic() + seconds
        while self.unsent and time.monotonic() < until:
            time.sleep(0.01)
        farewell = self._link("leaving")
        if self._groups:
            self._spawn(partial(rest.leave, farewell, ORDER_CHANNELS, self._groups)).join(1)
        for link in *self._publishers, farewell:
            link.close()

    def _link(self, purpose: str) -> Connection:
        return Connection(self._account, Health(purpose, self.inbox.put))

    def _spawn(self, work: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            try:
                work()
            except Closed:
                pass
            except Exception as error:  # A thread that died in silence would lose orders.
                self.inbox.put(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _connect(
        self, channels: dict[str, str], group_size: int, cursors: dict[str, Cursor]
    ) -> None:
        groups = fill_groups(self._links["groups"], channels, group_size)
        self._groups = list(groups)
        with_presence = [*groups, *(group + PRESENCE_SUFFIX for group in groups)]
        # Orders have a connection, and so a buffer, of their own, which no flood of fixes can fill.
        polls = {
            "orders": partial(rest.subscribe, self._links["orders"], ORDER_CHANNELS, []),
            "drivers": partial(rest.subscribe, self._links["drivers"], [], with_presence),
        }
        for feed, poll in polls.items():
            present = poll(Cursor())
            self._set_clock(feed, present.cursor)
            cursor = cursors.get(feed, present.cursor)
            self.inbox.put(Heard(feed, Batch([], cursor, False)))
            self._spawn(partial(self._listen, feed, poll, cursor))
        fleet = count_text(sum(map(len, groups.values())), "driver")
        self.inbox.put(f"Listening for orders, and to {fleet} in {', '.join(groups)}")
        self._watch_presence()

    def _listen(self, feed: str, poll: Callable[[Cursor], Batch], cursor: Cursor) -> None:
        health = self._links[feed].health
        while True:
            losses = health.losses
            batch = poll(cursor)
            cursor = batch.cursor
            self._set_clock(feed, cursor)
            self.inbox.put(Heard(feed, batch))
            if feed == "orders" and batch.may_have_gaps:
                self.inbox.put(
                    "warning: PubNub's buffer was full, so orders or reports may be lost"
                )
            asks = any(map(_asks_for_refresh, batch.events))
            if feed == "drivers" and (asks or batch.may_have_gaps or health.losses > losses):
                self._wants_roster.set()

    def _set_clock(self, feed: str, cursor: Cursor) -> None:
        offset = int(cursor.timetoken) - time.monotonic_ns() // 100
        self._offsets[feed] = max(offset, self._offsets.get(feed, offset))

    def _watch_presence(self) -> None:
        """Ask when there is cause, and once more when the cache can no longer hide a change."""
        while True:
            self._wants_roster.clear()
            self._take_roster()
            time.sleep(_CACHE_SECONDS / 6)  # However many causes come, ask only so often.
            if not self._wants_roster.wait(_CACHE_SECONDS):
                self._take_roster()
                self._wants_roster.wait()

    def _take_roster(self) -> None:
        dated, occupants = self.now() - round(_CACHE_SECONDS * _TICKS_PER_SECOND), {}
        for group in self._groups:
            occupants.update(rest.here_now(self._links["presence"], group))
        self.inbox.put(Roster(occupants, dated))

    def _publish(self, lane: SimpleQueue[tuple[int, Json]], link: Connection) -> None:
        while True:
            number, answer = lane.get()
            rest.publish(link, answer["channel"], answer["message"])
            self._on_sent(number)
            self.unsent.discard(number)


def _asks_for_refresh(event: Json) -> bool:
    message = event["message"]
    is_presence = event["channel"].endswith(PRESENCE_SUFFIX) and isinstance(message, dict)
    return is_presence and bool(message.get("here_now_refresh"))
