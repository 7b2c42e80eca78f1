"""How things stand at a log's end, for `replay --status`."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from extras.dispatch.core.diagnostics import SHOWN_TICKS
from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.protocol import (
    CARRIED,
    CLOCK,
    MISSING,
    REFUSED,
    STATUS_UPDATES,
    TICKS_PER_MS,
    TICKS_PER_SECOND,
    UNREADABLE,
    Json,
    timetoken_or_zero,
)
from extras.dispatch.reporting.summary import FleetTable
from extras.terminal import format_table
from extras.text import age_text, clock_text

_BEHIND_TICKS = 120 * TICKS_PER_SECOND  # `live` catches up every 50 s.
_MAX_OF_A_KIND = 10

# The only lines with no answers that matter here.
NOTES = CARRIED, CLOCK, MISSING, REFUSED, UNREADABLE


def status_lines(dispatcher: Dispatcher, notices: Notices) -> Iterator[str]:
    notices.forget(dispatcher.latest_time())
    now, fleet = dispatcher.latest_time() // TICKS_PER_MS, FleetTable(dispatcher.drivers)
    yield f"At {_utc_text(dispatcher.latest_time())}: {fleet.counts()}"
    if now:  # All else is as of then, so a journal whose `live` has died would look healthy.
        yield f"That was the last event, {age_text(time.time() * 1000 - now)} ago."
    if trouble := _trouble(dispatcher):
        yield trouble
    rows = [["Driver", "State", "Position", "Age", "Order"]]
    for name, state in sorted(fleet.states().items()):
        driver, fix = dispatcher.drivers[name], dispatcher.drivers[name].track.fix
        age = age_text(now - fix.timestamp) if fix else "-"
        rows.append([name, state, fleet.where(name), age, driver.order.id if driver.order else "-"])
    yield from format_table(rows, "<<<><")
    yield ""
    rows, reasons = [["Order", "Status", "Driver", "Minutes", "Why it waits"]], dispatcher.reasons()
    for order in sorted(dispatcher.orders.whole.values(), key=lambda order: order.age):
        if order.is_open:
            minutes = f"{(now - order.age[0] // TICKS_PER_MS) / 60_000:.1f}"
            holder = order.attempt.driver if order.attempt else "-"
            rows.append([order.id, order.status, holder, minutes, reasons.why_open(order)])
    none = "No order is known to be open." if trouble or notices.gaps else "No order is open."
    yield from format_table(rows, "<<<><") if rows[1:] else [none]
    for (name, lost), when in dispatcher.stray_parcels().items():
        yield f"{name} still has {lost}'s parcel: it lost the order at {_utc_text(when)}."
    yield from _latest([_gap_text(gap) for gap in notices.gaps])
    for kind in (
        dispatcher.ignored_orders(),
        notices.rejected.values(),
        notices.unreadable.values(),
        notices.set_aside,
        dispatcher.far_deliveries(),
    ):
        yield from _latest([f"At {_utc_text(when)}, {text}" for when, text in sorted(kind)])


def _latest(lines: list[str]) -> Iterator[str]:
    """The last few lines, and a count of the rest, so that a flood of one kind hides no other."""
    yield from lines[-_MAX_OF_A_KIND:]
    if earlier := len(lines[:-_MAX_OF_A_KIND]):
        yield f"... and {earlier:,} earlier like these"


def _gap_text(gap: _Gap) -> str:
    since, until = (
        time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(each // TICKS_PER_SECOND))
        for each in (gap.since, gap.until)
    )
    return f"Orders and reports from {since} to {until} UTC may be missing: {gap.cause}"


def _trouble(dispatcher: Dispatcher) -> str:
    now, caught_up = dispatcher.latest_time(), dispatcher.caught_up_at()

    def since(then: int) -> str:
        # Up to the present, since in an outage no event comes to move the log's time on.
        length = age_text(max(now / TICKS_PER_MS, time.time() * 1000) - then / TICKS_PER_MS)
        return f"since {_utc_text(then)}, for {length}" if then else "since the start"

    if (held := dispatcher.held_since()) is not None:
        return f"Assigning is held {since(held)}: a feed is lost, or is being caught up on."
    if caught_up and now - caught_up > _BEHIND_TICKS:
        return f"Not caught up {since(caught_up)}: orders may be missing, and none can time out."
    return ""


def _utc_text(timetoken: int) -> str:
    return f"{clock_text(timetoken // TICKS_PER_SECOND % 86_400)} UTC"


class _Notice(NamedTuple):
    at: int
    text: str


class _Gap(NamedTuple):
    at: int
    since: int
    until: int
    cause: str
    is_retried: bool


class Notices:
    """What `live` could not take in or send out, gathered from its journal."""

    def __init__(self) -> None:
        self.gaps: list[_Gap] = []
        self.rejected: dict[str, _Notice] = {}  # By the order's ID.
        self.unreadable: dict[int, _Notice] = {}  # By when sent, as a restart hears it again.
        self.set_aside: list[_Notice] = []

    def hear(self, event: Json, answers: list[Json]) -> None:
        for answer in answers:
            if answer["channel"] == STATUS_UPDATES:
                self._hear_status(answer)
        if event["channel"] in NOTES:
            # These notes decide nothing, so a damaged one is passed over.
            with suppress(LookupError, TypeError, ValueError, OverflowError):
                self._hear_note(event)

    def saved(self) -> Json:
        """The notices as a CARRIED note stores them."""
        return {
            "gaps": [[g.at, g.since, g.until, g.cause, g.is_retried] for g in self.gaps],
            "rejected": {name: [each.at, each.text] for name, each in self.rejected.items()},
            "unreadable": [[each.at, each.text] for each in self.unreadable.values()],
            "setAside": [[each.at, each.text] for each in self.set_aside],
        }

    def _restore(self, stored: Json) -> None:
        def notice(at: int, text: str) -> _Notice:
            return _Notice(int(at), str(text))

        self.gaps = [_Gap(int(a), int(s), int(u), str(c), r) for a, s, u, c, r in stored["gaps"]]
        self.rejected = {name: notice(*each) for name, each in dict(stored["rejected"]).items()}
        self.unreadable = {int(each[0]): notice(*each) for each in stored["unreadable"]}
        self.set_aside = [notice(*each) for each in stored["setAside"]]

    def forget(self, now: int) -> None:
        since = now - SHOWN_TICKS
        self.gaps = [gap for gap in self.gaps if gap.at > since or gap.is_retried]
        self.rejected = {name: each for name, each in self.rejected.items() if each.at > since}
        self.unreadable = {at: each for at, each in self.unreadable.items() if at > since}
        self.set_aside = [each for each in self.set_aside if each.at > since]

    def _hear_status(self, answer: Json) -> None:
        name, status = answer["message"]["orderId"], answer["message"]["status"]
        if status == "rejected":
            text = f"rejected order {name}: {answer['message']['reason']}"
            self.rejected[name] = _Notice(timetoken_or_zero(answer), text)
        elif status == "placed":  # The shop has mended it.
            self.rejected.pop(name, None)

    def _hear_note(self, note: Json) -> None:
        if note["channel"] == CARRIED:
            return self._restore(note["notices"])
        now = timetoken_or_zero(note) or _time(note["at"])
        if note["channel"] == MISSING:
            span = _time(note["from"]), _time(note["until"])
            self.gaps.append(_Gap(now, *span, str(note["cause"]), bool(note["retried"])))
        elif note["channel"] == UNREADABLE:
            self.unreadable[now] = _Notice(now, f"a bad order got no answer: {note['cause']}")
        elif note["channel"] == REFUSED:
            text = f"set aside an answer on {note['on']}: {note['cause']}"
            self.set_aside.append(_Notice(now, text))
        else:  # Everything up to now has been heard, so the retries have worked.
            self.gaps = [gap for gap in self.gaps if not (gap.is_retried and gap.until <= now)]
            self.forget(now)


def _time(text: str) -> int:
    return timetoken_or_zero({"timetoken": text})
