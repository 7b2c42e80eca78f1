"""The dispatcher: events in, events out. It does no I/O, and has no clock but the timetokens."""

from __future__ import annotations

from collections import Counter
from typing import Any

from extras.dispatch.core import evidence, protocol, values
from extras.dispatch.core.board import Board
from extras.dispatch.core.guards import Guards
from extras.dispatch.core.orders import Orders
from extras.dispatch.core.outbox import Outbox, Rejected
from extras.dispatch.core.protocol import (
    Cancellation,
    Fix,
    Json,
    NewOrder,
    Presence,
    Reassignment,
    Report,
    State,
)
from extras.dispatch.core.reasons import Reasons
from extras.dispatch.core.state import Driver
from main import FastBoxError


class Dispatcher:
    def __init__(self, guards: Guards | None = None) -> None:
        self._board = Board(guards)
        # For others to read, not to change.
        self.orders: Orders = self._board.orders
        self.drivers: dict[str, Driver] = self._board.drivers

    def handle(self, event: Any) -> list[Json]:
        """Return what to publish in answer. A bad event raises FastBoxError and changes nothing."""
        board, heard = self._board, self._read(event)
        if heard is None and not board.guards:
            return []
        if event["channel"] == protocol.TIMEOUT_SETTING and board.guards:
            board.adopt(protocol.read_settings(event, board.guards))
            board.is_live = board.rules.waits_for_clock_notes
            if board.is_live:
                board.hold()
            else:
                board.end_hold()
            board.diagnostics.warn_afresh()
        event_time = heard.timetoken if heard else protocol.timetoken_or_zero(event)
        board.outbox = Outbox(event_time)
        board.deadlines.latest_time = max(board.deadlines.latest_time, event_time)
        board.diagnostics.set_time(board.deadlines.latest_time)
        if event["channel"] == protocol.CLOCK:
            board.end_hold()
            board.caught_up_at = event_time
        if not board.is_live or event["channel"] == protocol.CLOCK:
            board.let_time_pass()
        self._hear(heard or event)
        if not board.is_held:
            self._match()
            if board.guards and board.watch.is_any_wait_due(board.deadlines.latest_time):
                self._warn_of_long_waits()
        return list(board.outbox)

    def status_counts(self) -> Counter[str]:
        return self.orders.status_counts()

    def take_warnings(self) -> list[str]:
        """What has been passed over since the last call."""
        return self._board.diagnostics.take_warnings()

    def reasons(self) -> Reasons:
        """For asking about many orders. It holds until the next event."""
        guards = self._board.guards
        return Reasons(self.drivers.values(), guards and guards.radius_km, self._board.is_unsent)

    def summary(self) -> list[str]:
        return list(self._board.diagnostics.summary(self.orders, self.reasons()))

    def guards(self) -> Guards | None:
        """Those in force, which a journal's settings may have changed."""
        return self._board.guards

    def latest_time(self) -> int:
        return self._board.deadlines.latest_time

    def held_since(self) -> int | None:
        """None unless assigning is held. 0 if it has been since the journal began."""
        return self._board.held_since if self._board.is_held else None

    def caught_up_at(self) -> int:
        """The time up to which `live` is known to have heard everything. 0 in a plain log."""
        return self._board.caught_up_at if self._board.is_live else 0

    def stray_parcels(self) -> dict[tuple[str, str], int]:
        """Each driver and order, and when it lost that order with the parcel on board."""
        return self._board.watch.stray_parcels(self.latest_time())

    def far_deliveries(self) -> list[tuple[int, str]]:
        """When each recent one was reported, and the warning that it got."""
        return self._board.watch.far_deliveries(self.latest_time())

    def next_deadline(self) -> int | None:
        """On a quiet feed, hand in any event dated after this timetoken."""
        return self._board.deadlines.earliest()

    def _read(self, event: Any) -> Any:
        is_request = type(event) is dict and event.get("channel") == protocol.NEW_ORDERS
        rules = self._board.rules
        if not (is_request and rules.reads_whole_orders and event.get("message") is not None):
            return protocol.read_event(event)
        try:
            request = protocol.read_request(event)
            if rules.refuses_large_orders:
                protocol.check_sendable(request)
            return request
        except FastBoxError as error:
            cause, message = str(error), values.unwrapped(event["message"])
        name, time = values.read_name(message, "orderId"), protocol.timetoken_or_zero(event)
        in_use = self.orders.points(name, time) is not None and not self._may_correct(name, time)
        if in_use or not time or protocol.asks_to_reassign(message):
            raise FastBoxError(f"order {name}: {cause}")
        raise Rejected(name, cause, time)

    def _hear(self, heard: Any) -> None:
        if isinstance(heard, Fix):
            evidence.hear_fix(self._board, heard)
        elif isinstance(heard, Presence):
            evidence.hear_presence(self._board, heard)
        elif isinstance(heard, State):
            self._board.driver(heard.driver).hear_state(heard.timetoken, heard.taking_orders)
            self._board.update_matcher(self.drivers[heard.driver])
        elif isinstance(heard, NewOrder):
            self._on_order(heard)
        elif isinstance(heard, Reassignment):
            self._board.errands.append(heard)
        elif isinstance(heard, Cancellation):
            self._on_cancellation(heard)
        elif isinstance(heard, Report):
            evidence.hear_report(self._board, heard)
        elif self._board.is_live:
            self._on_note(heard["channel"], heard)

    def _on_order(self, new: NewOrder) -> None:
        if self.orders.points(new.order, new.timetoken) is None:
            self._place(new)
        elif not self._board.rules.reads_whole_orders:
            pass
        elif differences := self.orders.what_differs(new):
            if self._may_correct(new.order, new.timetoken):
                self._place(new)
            else:
                self._ignore(new, differences)
        elif self.orders.was_cancelled_before(new.order, new.timetoken):
            cause = "it repeats one that was cancelled; to place it again, give it another ID"
            self._board.diagnostics.order_ignored(new, cause)

    def _may_correct(self, name: str, timetoken: int) -> bool:
        """A shop mends an order by cancelling it, and sending it again."""
        is_allowed = self._board.rules.accepts_corrections
        return is_allowed and self.orders.was_cancelled_before(name, timetoken)

    def _place(self, new: NewOrder) -> None:
        board, order = self._board, self.orders.add(new)
        board.outbox.status(order.id, order.status, None, 0)
        board.queue(order)
        if board.guards:
            board.diagnostics.doubt_order(order)
        if self.orders.cancelled_early.get(order.id, -1) >= new.timetoken:
            board.end(order, "cancelled", None, reason="customer-cancelled")
        if not board.rules.remembers_cancellations:
            self.orders.cancelled_early.pop(order.id, None)

    def _ignore(self, new: NewOrder, differences: str) -> None:
        cause = f"an order with other {differences} has that ID"
        order = self.orders.whole.get(new.order)
        if order and order.is_open:
            cause += "; to change it, cancel it and send it again"
            order.early_correction = max(new, order.early_correction or new)  # The latest.
        self._board.diagnostics.order_ignored(new, cause)

    def _on_cancellation(self, cancellation: Cancellation) -> None:
        name, dated = cancellation.order, cancellation.timetoken
        order, early = self.orders.whole.get(name), self.orders.cancelled_early
        is_unknown = self.orders.points(name, dated) is None
        if is_unknown or self._board.rules.remembers_cancellations:  # It may overtake a correction.
            early[name] = max(dated, early.get(name, 0))
        if is_unknown or (order and dated < order.age[0]):
            self._board.diagnostics.nothing_to_cancel(cancellation)
        elif order and order.is_open:
            self._board.end(order, "cancelled", None, reason="customer-cancelled")
            if order.early_correction and self._may_correct(name, order.early_correction.timetoken):
                self._board.diagnostics.order_placed_after_all()
                self._on_order(order.early_correction)

    def _on_note(self, channel: str, note: Json) -> None:
        """What `live` knows and no feed says."""
        if channel == protocol.HOLD:
            self._board.hold()
        elif channel in (protocol.HIRED, protocol.REMOVED):
            driver = self._board.driver(values.read_name(note, "driverId"))
            driver.is_removed = channel == protocol.REMOVED
            self._board.update_matcher(driver)
            if driver.is_removed:
                self._board.remove(driver)
        elif channel in (protocol.SENT, protocol.REFUSED):
            order = self.orders.whole.get(str(note.get("orderId")))
            about = note.get("driverId"), note.get("retryCount")
            if order and order.attempt and order.attempt[:2] == about and not order.is_told:
                if channel == protocol.SENT:
                    self._board.has_been_told(order)
                elif note.get("tooLarge") and self._board.rules.refuses_large_orders:
                    self._board.end(order, "cancelled", None, reason="too-large")
                else:
                    self._board.cannot_tell(order)

    def _match(self) -> None:
        while self._board.errands:
            errand = self._board.errands.pop(0)
            if isinstance(errand, Reassignment):
                self._reassign(errand)
            elif (driver := self.drivers[errand.driver]).order and driver.present:
                self._board.tell(driver.order, driver)  # Its app may have been started afresh.
        while match := self._board.matcher.next_match():
            self._board.assign(self.orders.whole[match[0]], self.drivers[match[1]])

    def _warn_of_long_waits(self) -> None:
        for order in self._board.watch.long_waits(self.orders, self.latest_time()):
            self._board.diagnostics.waited_long(order, lambda o: self.reasons().why_open(o))

    def _reassign(self, wish: Reassignment) -> None:
        order, driver = self.orders.whole.get(wish.order), self.drivers.get(wish.driver or "")
        if order and wish in order.believed:
            return
        if not (order and order.is_open and wish.timetoken >= order.age[0]):
            cause = "no such order is open"
        elif wish.driver and not (driver and driver.offered_position and not driver.order):
            cause = f"{wish.driver} is not available"
        elif not (order.attempt or driver):
            cause = "it has no driver, and is already on offer"
        elif order.attempt and wish.timetoken < order.attempt.began:
            cause = "it has changed hands since"
        else:
            cause = ""
            if order.attempt:
                order.taken_away += (order.attempt,)
                order.declined_by |= {order.attempt.driver}
                self._board.take_back(order, "reassigned")
            if driver:
                self._board.matcher.withdraw_order(order.id)
                self._board.assign(order, driver)
        if order:
            order.believed.append(wish)  # Even if refused, so that a repeat of it does nothing.
        if cause:
            self._board.diagnostics.tell(f"cannot reassign {wish.order}: {cause}")
