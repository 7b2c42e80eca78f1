"""What the desk is told: what was passed over, what is in doubt, and why an order is open.

Nothing here decides anything.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from datetime import datetime, timezone
from functools import cached_property

from extras.dispatch.core.deadlines import Deadlines
from extras.dispatch.core.drivers import Driver
from extras.dispatch.core.geo import Position
from extras.dispatch.core.matching import Matcher
from extras.dispatch.core.orders import Attempt, Order, Orders
from extras.dispatch.core.protocol import (
    TICKS_PER_MS,
    TICKS_PER_SECOND,
    Cancellation,
    Fix,
    Json,
    NewOrder,
    Report,
)
from extras.terminal import printable, text_width
from extras.text import age_text, count_text

_MAX_WARNINGS = 20  # For each cause, in an hour.
_HOUR_TICKS = 3600 * TICKS_PER_SECOND
_MAX_REMEMBERED = 10_000  # Events, so that their repeats are not counted.
_MAX_OPEN_ORDERS = 5
_PLURALS = {"fix": "fixes"}

_LONG_WAIT_MINUTES = 15
_LONG_WAIT_TICKS = _LONG_WAIT_MINUTES * 60 * TICKS_PER_SECOND
FOR_A_DRIVER, AT_THE_PICKUP = "for a driver", "at the pickup"
SHOWN_TICKS = 6 * 3600 * TICKS_PER_SECOND  # No event says that the desk has dealt with a thing.

# What may keep a driver from an order, said of everyone, of one, and of several.
_Words = tuple[str, str, str]
_DECLINED = (
    "every driver has declined it or was taken off it",
    "has declined it or was taken off it",
    "have declined it or were taken off it",
)
_HINDRANCES: dict[_Words, Callable[[Driver], bool]] = {
    ("no driver who is present has a known position", "has no position", "have no position"): (
        lambda driver: not driver.track.fix
    ),
    ("no driver is taking orders", "is not taking orders", "are not taking orders"): (
        lambda driver: driver.is_on_break
    ),
    ("no driver can be sent an assignment", "is unreachable", "are unreachable"): (
        lambda driver: driver.is_unreachable
    ),
}


class Diagnostics:
    """Gathers the warnings, limits how often each comes, and counts for the closing summary."""

    def __init__(self) -> None:
        self._warnings: list[str] = []
        self._warned: dict[str, set[str]] = {}
        self.counts: Counter[tuple[str, str]] = Counter()
        self._recent: set[Hashable] = set()
        self._now = self._warned_since = 0

    def set_time(self, timetoken: int) -> None:
        self._now = timetoken
        if timetoken - self._warned_since >= _HOUR_TICKS:
            self.warn_afresh()

    def warn_afresh(self) -> None:
        self._warned, self._warned_since = {}, self._now

    def doubt_position(self, order: Order, driver: Driver) -> None:
        fix = driver.track.fix
        if fix and (hours := (self._now - fix.timestamp * TICKS_PER_MS) / _HOUR_TICKS) > 1:
            warning = f"{driver.id} was given {order.id} on a position {hours:.1f} hours old"
            self._warn("old position", driver.id, warning)

    def delivered_far_away(self, report: Report, metres: float, age_ms: float) -> str:
        warning = (
            f"{report.driver} reported {report.order} delivered {metres / 1000:,.1f} "
            f"km from its drop-off, by a fix {age_text(age_ms)} old"
        )
        self._warn("far delivery", str(report), warning)
        return warning

    def delivered_while_away(self, report: Report) -> None:
        warning = f"{report.driver} reported {report.order} delivered while we were away"
        self._warn("delivered while away", report.order, f"{warning}, so it is not dispatched")

    def absent_but_sending(self, driver: Driver) -> None:
        advice = "it gets no orders until it is present on its location channel again"
        self._warn("absent", driver.id, f"{driver.id} is absent but keeps sending fixes; {advice}")

    def report_not_believed(self, report: Report, cause: str) -> None:
        subject = f"{report.driver}'s report of {report.status} for {report.order}"
        self._count(report, "report", "not believed")
        self._warn(cause, report.driver, f"did not believe {subject}: {cause}")

    def never_joined(self, fix: Fix) -> None:
        self._count(fix, "fix", "from a driver who never joined")
        advice = "so it gets no orders until it is present on its location channel"
        self._warn("unjoined", fix.driver, f"{fix.driver} sends fixes but never joined, {advice}")

    def fix_refused(self, fix: Fix, cause: str) -> None:
        self._count(fix, "fix", "refused")
        self._warn(cause, fix.driver, f"refused a fix from {fix.driver}: it {cause}")

    def nothing_to_cancel(self, cancellation: Cancellation) -> None:
        self._count(cancellation, "cancellation", "of an unknown order")
        warning = f"cannot cancel {cancellation.order}: no such order had been placed"
        self._warn("cancellation", cancellation.order, warning)

    def order_ignored(self, order: NewOrder, warning: str) -> None:
        if self._count(order, "order", "ignored"):
            self.tell(warning)

    def order_placed_after_all(self) -> None:
        self.counts -= Counter([("order", "ignored")])

    def waited_long(self, order: Order, reasons: Reasons) -> None:
        if len(self._warned.get("long wait", ())) < _MAX_WARNINGS:  # A reason may take a search.
            waited = f"{order.id} has waited {_LONG_WAIT_MINUTES} minutes for a driver"
            self._warn("long wait", str(order.age), f"{waited}: {reasons.why_open(order)}")

    def waited_at_pickup(self, order: Order, attempt: Attempt, minutes: int) -> None:
        """Warn of a long wait at the pickup. The desk can ring the shop or the driver."""
        waited = f"{attempt.driver} has waited {minutes} minutes at the pickup of {order.id}"
        self.tell(f"{waited}, and has not collected it")

    def tell(self, warning: str) -> None:
        """Give a warning that is never held back, however often it comes."""
        self._warnings.append(warning)

    def take_warnings(self) -> list[str]:
        taken, self._warnings = self._warnings, []
        return taken

    def summary(self, orders: Orders, reasons: Reasons) -> Iterator[str]:
        counts = [
            f"{count_text(count, noun, _PLURALS.get(noun, ''))} {what}"
            for (noun, what), count in self.counts.items()
        ]
        if counts:
            yield f"Passed over: {', '.join(counts)}"
        still_open = [order for order in orders.whole.values() if order.is_open]
        for order in still_open[:_MAX_OPEN_ORDERS]:
            yield f"Open: {order.id}, {order.status}: {reasons.why_open(order)}"
        if len(still_open) > _MAX_OPEN_ORDERS:
            yield f"Open: ... and {len(still_open) - _MAX_OPEN_ORDERS} more"
        ends = orders.status_counts()
        ended = f"{ends['delivered']} delivered, {ends['cancelled']} cancelled"
        yield f"Orders: {ended}, {len(still_open)} still open"

    def _count(self, event: Hashable, noun: str, what: str) -> bool:
        """Count the event for the summary. Returns False, and counts nothing, for a repeat."""
        if (event, what) in self._recent:
            return False
        if len(self._recent) == _MAX_REMEMBERED:
            self._recent.clear()
        self._recent.add((event, what))
        self.counts[noun, what] += 1
        return True

    def _warn(self, cause: str, name: str, warning: str) -> None:
        warned = self._warned.setdefault(cause, set())
        if name not in warned and len(warned) < _MAX_WARNINGS:
            warned.add(name)
            last = len(warned) == _MAX_WARNINGS
            self.tell(warning + (" (no more like this for up to an hour)" if last else ""))


def describe(update: Json, width: int = 0) -> str:
    """A status update in words, with its order's ID padded to `width`."""
    order, note = printable(update["orderId"]), update.get("reason")
    if update["status"] == "dispatched" and update["retryCount"]:
        note = f"retry {update['retryCount']}"
    details = " ".join(filter(None, [update["driverId"], note and f"({note})"]))
    return f"{order}{' ' * (width - text_width(order))}  {update['status']:21}  {details}".rstrip()


class Watch:
    """What the desk should not lose sight of: long waits, stray parcels, and odd events."""

    def __init__(self) -> None:
        self.waits = Deadlines()
        self.parcels: dict[tuple[str, str], int] = {}  # When each driver lost each order.
        self.far: list[tuple[int, str]] = []
        self.ignored: dict[tuple[str, Position, Position], tuple[int, str]] = {}

    def begin_wait(self, order: Order) -> None:
        since = max(order.offered_at, order.status_since)
        self.waits.set(order.id, FOR_A_DRIVER, since + _LONG_WAIT_TICKS)
        self.waits.clear(order.id, AT_THE_PICKUP)

    def begin_wait_at_pickup(self, order: Order, now: int) -> None:
        """Start timing a wait at the pickup. For a booking it runs from the ready time."""
        if (order.id, AT_THE_PICKUP) not in self.waits:
            order.waits_since = max(now, order.ready_at)
            self.waits.set(order.id, AT_THE_PICKUP, order.waits_since + _LONG_WAIT_TICKS)

    def long_waits(self, orders: Orders, now: int) -> Iterator[tuple[Order, int]]:
        """The orders to warn of now, with their minutes. Only a wait at the pickup recurs."""
        for name, wait in self.waits.passed(now):
            order = orders.whole.get(name)
            if not (order and order.is_open):
                continue
            if wait == AT_THE_PICKUP and order.is_at_pickup:
                spells = (now - order.waits_since) // _LONG_WAIT_TICKS
                self.waits.set(name, wait, order.waits_since + (spells + 1) * _LONG_WAIT_TICKS)
                yield order, spells * _LONG_WAIT_MINUTES
            elif wait == FOR_A_DRIVER and not (order.attempt or order.has_waited_long):
                order.has_waited_long = True
                yield order, _LONG_WAIT_MINUTES

    def note_parcel(self, driver: str, order: str, now: int) -> None:
        self.parcels[driver, order] = now

    def forget_parcel(self, report: Report) -> None:
        """Stop listing a stray parcel, as its driver has delivered it or picked it up again."""
        self.parcels.pop((report.driver, report.order), None)

    def forget(self, now: int) -> None:
        self.parcels = self.stray_parcels(now)
        self.far = self.far_deliveries(now)
        self.ignored = {k: each for k, each in self.ignored.items() if now - each[0] < SHOWN_TICKS}

    def stray_parcels(self, now: int) -> dict[tuple[str, str], int]:
        return {key: lost for key, lost in self.parcels.items() if now - lost < SHOWN_TICKS}

    def note_far_delivery(self, warning: str, now: int) -> None:
        self.far.append((now, warning))

    def far_deliveries(self, now: int) -> list[tuple[int, str]]:
        return [each for each in self.far if now - each[0] < SHOWN_TICKS]

    def note_ignored(self, new: NewOrder, warning: str) -> None:
        self.ignored[new.order, new.pickup, new.dropoff] = new.timetoken, warning

    def forget_ignored(self, new: NewOrder) -> None:
        """Stop listing an ignored order, as it has been placed after all."""
        self.ignored.pop((new.order, new.pickup, new.dropoff), None)

    def ignored_orders(self, now: int) -> list[tuple[int, str]]:
        return [each for each in self.ignored.values() if now - each[0] < SHOWN_TICKS]


class Reasons:
    """Why each open order is still open."""

    def __init__(
        self,
        drivers: Iterable[Driver],
        matcher: Matcher,
        is_unsent: Callable[[Order], bool],
        is_booked: Callable[[Order], bool],
    ) -> None:
        self._drivers, self._matcher = drivers, matcher
        self._is_unsent, self._is_booked = is_unsent, is_booked

    def why_open(self, order: Order) -> str:
        if order.attempt and self._is_unsent(order):
            return f"its assign has not gone out to {order.attempt.driver}"
        if order.attempt:
            doing = "is waiting at the pickup" if order.is_at_pickup else "has not reported its end"
            return f"{order.attempt.driver} holds it, and {doing}"
        if self._is_booked(order):
            return why_booked(order)
        matcher, pickup, barred = self._matcher, order.pickup, order.declined_by
        if matcher.has_free_driver(pickup, barred | set(order.failed_by[-1:])):
            return "a driver is free, but not everything had been heard yet"
        if matcher.has_free_driver(pickup, barred):
            return f"it waits for a driver other than {order.failed_by[-1]}, who failed it"
        if matcher.has_busy_driver(pickup, barred):
            return "every driver who could take it is busy"
        return self._why_nobody_could(order)

    @cached_property
    def _hindered(self) -> dict[_Words, list[str]]:
        """The drivers who are present but would take no order, by what keeps them from it."""
        hindered: dict[_Words, list[str]] = {}
        for driver in self._drivers:
            if driver.present and not (driver.is_removed or driver.offered_position):
                words = next(words for words, hinders in _HINDRANCES.items() if hinders(driver))
                hindered.setdefault(words, []).append(driver.id)
        return hindered

    def _why_nobody_could(self, order: Order) -> str:
        able, radius = self._matcher.located, f"the radius of {self._matcher.radius_km or 0:g} km"
        declined = [name for name in order.declined_by if name in able]
        far = f"no driver is within {radius}", f"is beyond {radius}", f"are beyond {radius}"
        groups = [_group(_DECLINED, declined), _group(far, able, order.declined_by, len(declined))]
        groups += [_group(words, names) for words, names in self._hindered.items()]
        found = [group for group in groups if group]
        if len(found) < 2:
            return found[0][0] if found else "no driver is present"
        return ", and ".join(of_some for _, of_some in found)


def why_booked(order: Order) -> str:
    ready, offered = _minute_text(order.ready_at), _minute_text(order.offered_at)
    return f"it is booked for {ready}, and is offered from {offered} UTC"


def _minute_text(timetoken: int) -> str:
    return f"{datetime.fromtimestamp(timetoken // TICKS_PER_SECOND, timezone.utc):%Y-%m-%d %H:%M}"


def _group(
    words: _Words, names: Collection[str], but: Collection[str] = (), left_out: int = 0
) -> tuple[str, str] | None:
    """Two phrases about these drivers: one for when they are all, one for when they are some."""
    count = len(names) - left_out
    if count == 1:
        return words[0], f"{next(name for name in names if name not in but)} {words[1]}"
    return (words[0], f"{count} drivers {words[2]}") if count else None
