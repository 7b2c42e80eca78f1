"""Catch up with PubNub: at the start, after a loss, for a deadline, and on review."""

from __future__ import annotations

import threading
import time

from extras.dispatch.live.network.clock import Clock
from extras.dispatch.live.network.feed import Feed
from extras.dispatch.live.network.fleet import Fleet
from extras.dispatch.live.network.mail import CaughtUp
from extras.dispatch.live.network.orders import Orders
from extras.dispatch.live.network.presence import Presence
from extras.dispatch.live.network.workers import Workers

_IN_FLIGHT_SECONDS = 0.3  # A poll with news is answered within this, and a quiet one is held.


def are_listening(feeds: list[Feed]) -> bool:
    return any(feed.is_open() for feed in feeds) and not any(feed.is_down() for feed in feeds)


def count_losses(feeds: list[Feed]) -> int:
    return sum(feed.losses() for feed in feeds)


def keep_up(
    workers: Workers,
    clock: Clock,
    orders: Orders,
    fleet: Fleet,
    presence: Presence,
    wants_news: threading.Event,
) -> None:
    feeds, roll_call = [orders.feed, *fleet.feeds], workers.link("presence")
    settled: int | None = None  # The losses when we last caught up, if we ever have.
    while True:
        losses = count_losses(feeds)
        if not are_listening(feeds):
            time.sleep(0.05)
            continue
        now = clock.set()
        orders.recover()
        time.sleep(_IN_FLIGHT_SECONDS)
        if losses != settled:
            presence.wait_out_cache()
        presence.take_roster(roll_call)
        wants_news.clear()
        if not orders.gaps.are_open():  # One may have opened meanwhile.
            workers.tell(CaughtUp(now, losses))
            settled = losses
            wants_news.wait(min(fleet.seconds_to_review(), orders.gaps.seconds_to_next_reading()))
        if fleet.seconds_to_review() <= 0:
            fleet.review()
