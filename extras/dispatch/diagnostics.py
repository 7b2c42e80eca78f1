"""Say what the dispatcher passed over, and why orders are still open. It only makes the words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterator

from extras.dispatch.protocol import Cancellation, Fix, Report
from extras.dispatch.state import Driver, Order
from extras.text import count_text

_MAX_WARNINGS = 20  # For each cause.
_MAX_REMEMBERED = 10_000  # Events, so that their repeats are not counted.
_MAX_OPEN_ORDERS = 5
_PLURALS = {"fix": "fixes"}


class Diagnostics:
    def __init__(self) -> None:
        self._warnings: list[str] = []
        self._warned: dict[str, set[str]] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._recent: set[Hashable] = set()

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

    def take_warnings(self) -> list[str]:
        taken, self._warnings = self._warnings, []
        return taken

    def summary(self, orders: Collection[Order], drivers: Collection[Driver]) -> Iterator[str]:
        counts = [
            f"{count_text(count, noun, _PLURALS.get(noun, ''))} {what}"
            for (noun, what), count in self._counts.items()
        ]
        if counts:
            yield f"Passed over: {', '.join(counts)}"
        still_open = [order for order in orders if order.is_open]
        for order in still_open[:_MAX_OPEN_ORDERS]:
            yield f"Open: {order.id}, {order.status}: {_why_open(order, drivers)}"
        if len(still_open) > _MAX_OPEN_ORDERS:
            yield f"Open: ... and {len(still_open) - _MAX_OPEN_ORDERS} more"
        delivered = sum(order.status == "delivered" for order in orders)
        cancelled = len(orders) - delivered - len(still_open)
        yield f"Orders: {delivered} delivered, {cancelled} cancelled, {len(still_open)} still open"

    def _count(self, event: Hashable, noun: str, what: str) -> None:
        if (event, what) not in self._recent:
            if len(self._recent) == _MAX_REMEMBERED:
                self._recent.clear()
            self._recent.add((event, what))
            self._counts[noun, what] += 1

    def _warn(self, cause: str, name: str, warning: str) -> None:
        warned = self._warned.setdefault(cause, set())
        if name not in warned and len(warned) < _MAX_WARNINGS:
            warned.add(name)
            last = len(warned) == _MAX_WARNINGS
            self._warnings.append(warning + (" (more like this are only counted)" if last else ""))


def _why_open(order: Order, drivers: Collection[Driver]) -> str:
    if order.attempt:
        return f"{order.attempt.driver} holds it, and has not reported its end"
    present = [driver for driver in drivers if driver.present]
    located = [driver for driver in present if driver.track.fix]
    taking = [driver for driver in located if driver.taking_orders]
    willing = [driver for driver in taking if driver.id not in order.declined_by]
    for left, reason in [
        (present, "no driver is present"),
        (located, "no driver who is present has a known position"),
        (taking, "no driver is taking orders"),
        (willing, "every driver who could take it has declined it"),
        (
            [driver for driver in willing if not driver.order],
            "every driver who could take it is busy",
        ),
    ]:
        if not left:
            return reason
    return f"it waits for a driver other than {order.failed_by[-1]}, who failed it"
