"""Say what the dispatcher passed over, and what it doubts. It only makes the words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator

from extras.dispatch.core.geo import haversine
from extras.dispatch.core.orders import Orders
from extras.dispatch.core.protocol import (
    TICKS_PER_MS,
    TICKS_PER_SECOND,
    Cancellation,
    Fix,
    Json,
    NewOrder,
    Report,
)
from extras.dispatch.core.reasons import Reasons
from extras.dispatch.core.state import Driver, Order
from extras.dispatch.core.watch import LONG_WAIT_MINUTES
from extras.terminal import printable, text_width
from extras.text import age_text, count_text

_MAX_WARNINGS = 20  # For each cause, in an hour.
_HOUR_TICKS = 3600 * TICKS_PER_SECOND
_FAR_METRES = 100_000
_MAX_REMEMBERED = 10_000  # Events, so that their repeats are not counted.
_MAX_OPEN_ORDERS = 5
_PLURALS = {"fix": "fixes"}


class Diagnostics:
    def __init__(self) -> None:
        self._warnings: list[str] = []
        self._warned: dict[str, set[str]] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._recent: set[Hashable] = set()
        self._now = self._warned_since = 0

    def set_time(self, timetoken: int) -> None:
        self._now = timetoken
        if timetoken - self._warned_since >= _HOUR_TICKS:
            self.warn_afresh()

    def warn_afresh(self) -> None:
        self._warned, self._warned_since = {}, self._now

    def doubt_order(self, order: Order) -> None:
        if (metres := haversine(order.pickup, order.dropoff)) > _FAR_METRES:
            far = f"the drop-off of {order.id} is {metres / 1000:,.0f} km from its pickup"
            self.tell(f"{far}; are its lat and lng swapped?")

    def doubt_assignment(self, order: Order, driver: Driver, metres: float) -> None:
        if metres > _FAR_METRES:
            far = f"{driver.id} is {metres / 1000:,.0f} km from the pickup of {order.id}"
            self.tell(f"{far}; --radius KM would keep the order waiting")
        fix = driver.track.fix
        if fix and (hours := (self._now - fix.timestamp * TICKS_PER_MS) / _HOUR_TICKS) > 1:
            warning = f"{driver.id} was given {order.id} on a position {hours:.1f} hours old"
            self._warn("old position", driver.id, warning)

    def delivered_far_away(self, report: Report, metres: float, age_ms: float) -> str:
        warning = (
            f"{report.driver} reported {report.order} delivered {metres / 1000:,.1f} km from its "
            f"drop-off, by a fix {age_text(age_ms)} old"
        )
        self._warn("far delivery", str(report), warning)
        return warning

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
        self._count(fix, "fix", "refused by a guard")
        self._warn(cause, fix.driver, f"refused a fix from {fix.driver}: it {cause}")

    def nothing_to_cancel(self, cancellation: Cancellation) -> None:
        self._count(cancellation, "cancellation", "of an unknown order")
        warning = f"cannot cancel {cancellation.order}: no such order had been placed"
        self._warn("cancellation", cancellation.order, warning)

    def order_ignored(self, order: NewOrder, cause: str) -> None:
        if self._count(order, "order", "ignored"):
            self.tell(f"ignored order {order.order}: {cause}")

    def order_placed_after_all(self) -> None:
        self._counts -= Counter([("order", "ignored")])

    def waited_long(self, order: Order, why: Callable[[Order], str]) -> None:
        if len(self._warned.get("long wait", ())) < _MAX_WARNINGS:  # `why` sorts the whole fleet.
            waited = f"{order.id} has waited {LONG_WAIT_MINUTES} minutes for a driver"
            self._warn("long wait", str(order.age), f"{waited}: {why(order)}")

    def tell(self, warning: str) -> None:
        """For what the desk must hear of every time."""
        self._warnings.append(warning)

    def take_warnings(self) -> list[str]:
        taken, self._warnings = self._warnings, []
        return taken

    def summary(self, orders: Orders, reasons: Reasons) -> Iterator[str]:
        counts = [
            f"{count_text(count, noun, _PLURALS.get(noun, ''))} {what}"
            for (noun, what), count in self._counts.items()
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
        """False for a repeat."""
        if (event, what) in self._recent:
            return False
        if len(self._recent) == _MAX_REMEMBERED:
            self._recent.clear()
        self._recent.add((event, what))
        self._counts[noun, what] += 1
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
