"""The dispatcher: events in, events out. It does no I/O, and has no clock but the timetokens."""

from __future__ import annotations

from typing import Any

from extras.dispatch.core import carrying, protocol, values
from extras.dispatch.core.board import OFFLINE, Board, Outbox
from extras.dispatch.core.diagnostics import Reasons, why_booked
from extras.dispatch.core.drivers import Driver
from extras.dispatch.core.geo import haversine
from extras.dispatch.core.orders import Attempt, Order, Orders, Use
from extras.dispatch.core.protocol import (
    TICKS_PER_MS,
    Cancellation,
    Fix,
    Json,
    NewOrder,
    Presence,
    Reassignment,
    Report,
    State,
)
from extras.dispatch.core.rules import Rules
from main import FastBoxError

_AT_THE_DOOR_METRES = 1000  # Room for a last fix that is a minute or two old.
_REASON_CHARACTERS = 1000  # Even fully escaped, well within PubNub's 32 KiB a message.


class Rejected(FastBoxError):
    """A bad order. Like any bad event it has changed nothing, but the shop is to be told."""

    def __init__(self, order: str, cause: str, reason: str, timetoken: int) -> None:
        """The desk is told the `cause`, and the `reason` is published."""
        super().__init__(f"rejected order {order}: {cause}")
        self.answers = Outbox(timetoken)
        self.answers.status(order, "rejected", None, 0, reason=reason)


class Dispatcher:
    def __init__(self, rules: Rules) -> None:
        self._use(Board(rules))

    def handle(self, event: Any) -> list[Json]:
        """Return what to publish in answer. A bad event raises FastBoxError and changes nothing."""
        board, heard = self._board, self._read(event)
        channel = event["channel"]
        if channel == protocol.CARRIED:
            self._carry_on(event)
            return []
        if board.is_live and channel in (protocol.HIRED, protocol.REMOVED):
            values.read_name(event, "driverId")  # Before anything changes.
        if channel in (protocol.SETTINGS, protocol.SIMULATION):
            self._on_settings(protocol.read_settings(event, board.rules))
        event_time = heard.timetoken if heard else protocol.timetoken_or_zero(event)
        board.outbox = Outbox(event_time)
        if event_time > board.deadlines.latest_time:
            board.deadlines.latest_time = event_time
            board.diagnostics.set_time(event_time)
        now = board.deadlines.latest_time
        if channel == protocol.CLOCK:
            board.end_hold()
            board.caught_up_at = event_time
        if not board.is_live or channel == protocol.CLOCK:
            board.let_time_pass()
        # Drivers who come or go at a booking's very moment count first.
        board.offer_bookings(now if isinstance(heard, (Fix, Presence, State)) else now + 1)
        self._hear(heard or event)
        if not board.is_held:
            self._match()
            self._warn_of_long_waits()
        return list(board.outbox)

    def saved_state(self, with_counts: bool) -> Json:
        """The fields of a CARRIED note, from which another dispatcher would carry on alike."""
        return carrying.saved_state(self._board, with_counts)

    def take_warnings(self) -> list[str]:
        """What has been passed over since the last call."""
        return self._board.diagnostics.take_warnings()

    def reasons(self) -> Reasons:
        """An object that says why any order is open. It holds until the next event."""
        board = self._board
        return Reasons(self.drivers.values(), board.matcher, board.is_unsent, board.is_booked)

    def summary(self) -> list[str]:
        return list(self._board.diagnostics.summary(self.orders, self.reasons()))

    def rules(self) -> Rules:
        """The rules in force, which a journal's settings may have changed."""
        return self._board.rules

    def latest_time(self) -> int:
        return self._board.deadlines.latest_time

    def held_since(self) -> int | None:
        """When the hold began, or None if there is none. 0 means since the journal began."""
        return self._board.held_since if self._board.is_held else None

    def caught_up_at(self) -> int:
        """The time up to which `live` is known to have heard everything. 0 in a plain log."""
        return self._board.caught_up_at if self._board.is_live else 0

    def stray_parcels(self) -> dict[tuple[str, str], int]:
        """Each driver and order, and when it lost that order with the parcel on board."""
        return self._board.watch.stray_parcels(self.latest_time())

    def far_deliveries(self) -> list[tuple[int, str]]:
        """The recent deliveries reported far from their drop-off, with time and warning."""
        return self._board.watch.far_deliveries(self.latest_time())

    def ignored_orders(self) -> list[tuple[int, str]]:
        """The orders that were ignored of late, each with its time and its warning."""
        return self._board.watch.ignored_orders(self.latest_time())

    def next_deadline(self) -> int | None:
        """When something next falls due. On a quiet feed, hand in a CLOCK after that time."""
        deadline, booking = self._board.deadlines.earliest(), self._board.bookings.earliest()
        return min(filter(None, [deadline, booking and booking - 1]), default=None)

    def _use(self, board: Board) -> None:
        self._board = board
        # For others to read, not to change, nor to keep: a CARRIED note replaces them.
        self.orders: Orders = board.orders
        self.drivers: dict[str, Driver] = board.drivers

    def _carry_on(self, note: Json) -> None:
        with values.reading_an_opening():
            board = carrying.restored_board(note, self.rules())
        board.is_live = self._board.is_live
        self._use(board)

    def _read(self, event: Any) -> protocol.Event | None:
        try:
            return protocol.read_event(event, self._board.rules)
        except FastBoxError as error:
            is_order = type(event) is dict and event.get("channel") == protocol.NEW_ORDERS
            if not (
                is_order and self.rules().reads_whole_orders and event.get("message") is not None
            ):
                raise
            cause, message = str(error), values.unwrapped(event["message"])
            reason = values.public_words(error) if self.rules().quotes_no_value else cause
        name, time = values.read_name(message, "orderId"), protocol.timetoken_or_zero(event)
        may_reuse = self._may_reuse(name, time) and not self.rules().knows_resent_orders
        is_free = may_reuse or self._may_correct(name, time)
        in_use = self.orders.is_in_use(name, time) and not is_free
        if in_use or not time or protocol.asks_to_reassign(message):
            raise FastBoxError(f"order {name}: {cause}")
        raise Rejected(name, cause, reason, time)

    def _on_settings(self, rules: Rules) -> None:
        board = self._board
        board.adopt(rules)
        board.is_live = rules.waits_for_clock_notes and not rules.is_simulated
        if board.is_live:
            board.hold()
        else:
            board.end_hold()
        board.diagnostics.warn_afresh()

    def _hear(self, heard: Any) -> None:
        if isinstance(heard, Fix):
            self._on_fix(heard)
        elif isinstance(heard, Presence):
            self._on_presence(heard)
        elif isinstance(heard, State):
            self._board.driver(heard.driver).hear_state(heard.timetoken, heard.taking_orders)
            self._board.await_state(self.drivers[heard.driver])
        elif isinstance(heard, NewOrder):
            self._on_order(heard)
        elif isinstance(heard, Reassignment):
            self._board.errands.append(heard)
        elif isinstance(heard, Cancellation):
            self._on_cancellation(heard)
        elif isinstance(heard, Report):
            self._on_report(heard)
        elif self._board.is_live:
            self._on_note(heard["channel"], heard)

    def _on_fix(self, fix: Fix) -> None:
        board = self._board
        driver = board.driver(fix.driver)
        order, before = driver.order, driver.track.fix
        if not (driver.has_joined or board.is_held):
            board.diagnostics.never_joined(fix)
        elif not board.is_held and driver.keeps_sending_while_absent(fix.timetoken):
            board.diagnostics.absent_but_sending(driver)
        if fix.timetoken > driver.heard_at:
            driver.heard_at = fix.timetoken
            if driver.is_silent:
                driver.is_silent = False
                board.update_matcher(driver)
            if order and board.rules.heeds_signs_of_life and not driver.present:
                board.start_grace(order)
        if objection := driver.track.hear(fix):
            board.diagnostics.fix_refused(fix, objection)
        elif driver.track.fix is not before:
            driver.channel = fix.channel
            board.update_matcher(driver)
            if order and board.rules.counts_progress and driver.has_come_nearer(order):
                board.start_timeout(order)
            board.check_fences(driver)
            if order and board.rules.counts_fixes_at_pickup and driver.track.is_newer_than(before):
                board.count_fix_at_pickup(driver)

    def _on_presence(self, presence: Presence) -> None:
        board = self._board
        driver = board.driver(presence.driver)
        order, was_present = driver.order, driver.present
        if driver.hear_presence(presence) and order:
            if board.is_live and was_present and not driver.present:
                board.diagnostics.tell(f"{driver.id} has gone offline with {order.id}")
            is_sending = board.rules.heeds_signs_of_life and driver.is_sending(presence.timetoken)
            is_gone = presence.timed_out and not (is_sending or board.awaits_parcel(order))
            if is_gone or (presence.left and not board.rules.has_deadlines):
                if board.is_live:  # Its report may be in a feed that is behind.
                    board.deadlines.start(order.id, OFFLINE, 0)
                else:
                    board.take_back_spending_a_retry(order, OFFLINE)
            elif driver.present:
                board.deadlines.clear(order.id, OFFLINE)
                if board.rules.heeds_signs_of_life and (presence.left or not was_present):
                    board.errands.append(presence)
            elif was_present:
                board.start_grace(order)
        board.await_state(driver)

    def _on_report(self, report: Report) -> None:
        board = self._board
        order = board.orders.meant_by(report)
        was_open = order and order.is_open
        if report.from_stranger:
            board.diagnostics.report_not_believed(report, "someone else published it")
        elif not order:
            has_ended = board.orders.is_in_use(report.order, report.timetoken)
            cause = "the order has already ended" if has_ended else "there is no such order"
            board.diagnostics.report_not_believed(report, cause)
        elif report.without_reason() in order.believed:
            pass
        elif order.attempt and order.attempt.is_subject_of(report):
            self._on_holders_report(order, order.attempt, report)
        elif order.is_open and report.status == "delivered" and order.was_taken_from(report):
            order.believed.append(report.without_reason())
            self._doubt_place(order, report)
            board.end(order, "delivered", report.driver)
            board.watch.forget_parcel(report)
        elif self._was_delivered_while_away(order, report):
            order.believed.append(report.without_reason())
            board.diagnostics.delivered_while_away(report)
            board.end(order, "delivered", report.driver)
        elif not order.already_knows(report):
            board.diagnostics.report_not_believed(report, order.why_not_believed(report))
        if order and was_open and not order.is_open and board.rules.reuses_ids_at_once:
            self._place_overtaker(order)

    def _was_delivered_while_away(self, order: Order, report: Report) -> bool:
        """Whether the report, heard while catching up, ends an order that had no attempt.

        That happens after a backup is restored: the run that dispatched the order is not in it.
        """
        board = self._board
        if not (board.rules.accepts_delivery_while_away and board.is_held and order.is_open):
            return False
        is_known, had_no_attempt = report.driver in self.drivers, not order.changed_hands
        is_delivery = report.status == "delivered" and report.timetoken > order.age[0]
        return is_known and had_no_attempt and is_delivery

    def _on_holders_report(self, order: Order, attempt: Attempt, report: Report) -> None:
        board = self._board
        if report.status == "picked-up" and order.is_picked_up:
            return
        order.believed.append(report.without_reason())
        if report.status == "declined" and board.rules.accepts_delivery_after_decline:
            order.given_up += (attempt,)
        if report.status == "picked-up":
            order.given_up = tuple(old for old in order.given_up if old.driver == report.driver)
            board.has_been_told(order)
            board.watch.forget_parcel(report)
            order.is_at_pickup = False
            board.move(order, "picked-up", report.driver)
            if board.awaits_parcel(order) and (order.id, OFFLINE) in board.deadlines:
                board.start_grace(order)
            board.check_fences(board.drivers[report.driver])
        elif report.status == "delivered":
            self._doubt_place(order, report)
            board.deliver(order)
            board.watch.forget_parcel(report)
        elif report.status == "declined" and not order.is_picked_up:
            order.declined_by |= {report.driver}
            board.take_back_spending_no_retry(order, "declined")
        else:
            if board.rules.accepts_late_delivery and report.status == "failed":
                order.given_up += (attempt,)
            reason = report.reason or ("declined" if report.status == "declined" else "unspecified")
            if order.is_picked_up:
                board.watch.note_parcel(report.driver, order.id, board.deadlines.latest_time)
            board.fail(order, report.driver, reason[:_REASON_CHARACTERS])

    def _doubt_place(self, order: Order, report: Report) -> None:
        """Warn of a delivery reported far from its drop-off. It is believed all the same."""
        board = self._board
        driver = board.drivers[report.driver]
        fix = driver.track.fix
        if not fix:
            return
        if board.is_held and not driver.is_sending(report.timetoken):
            return  # We were away, so its later fixes may be lost, or yet to be heard.
        age_ms = report.timetoken / TICKS_PER_MS - fix.timestamp
        # A report that is heard late finds its driver on the way elsewhere.
        driven_since = max(-age_ms, 0) * board.rules.top_speed_kmh / 3600
        metres = haversine(fix.position, order.dropoff)
        if metres > _AT_THE_DOOR_METRES + fix.accuracy + driven_since:
            warning = board.diagnostics.delivered_far_away(report, metres, max(age_ms, 0))
            board.watch.note_far_delivery(warning, report.timetoken)

    def _on_order(self, new: NewOrder) -> None:
        if not self.orders.is_in_use(new.order, new.timetoken):
            self._place(new)
        elif not self._board.rules.reads_whole_orders:
            pass
        elif resent := self._resent_uses(new):
            if all(use.what_differs(new) for use in resent) and self.orders.what_differs(new):
                cause = "it goes to within 200 m of one that has been delivered under that ID"
                self._board.ignore_order(new, f"{cause}; if it is another order, give it a new ID")
        elif differences := self.orders.what_differs(new):
            if self._is_another_order(new):
                self._place(new)
            else:
                self._ignore(new, differences)
        elif self.orders.was_cancelled_before(new.order, new.timetoken):
            cause = "it repeats one that was cancelled; to place it again, give it another ID"
            self._board.ignore_order(new, cause)

    def _resent_uses(self, new: NewOrder) -> list[Use]:
        return self.orders.resent_uses(new) if self._board.rules.knows_resent_orders else []

    def _is_another_order(self, new: NewOrder) -> bool:
        """Whether it is a new order, and no edit or repeat, although its ID is in use."""
        if self._resent_uses(new):
            return False
        differences = self.orders.what_differs(new)
        if differences == "points" and self._may_reuse(new.order, new.timetoken):
            return True
        return bool(differences) and self._may_correct(new.order, new.timetoken)

    def _may_reuse(self, name: str, timetoken: int) -> bool:
        is_allowed = self._board.rules.reuses_ids_at_once
        return is_allowed and self.orders.had_ended_before(name, timetoken)

    def _may_correct(self, name: str, timetoken: int) -> bool:
        """Whether the ID's order was cancelled, so that the shop may send a corrected one."""
        is_allowed = self._board.rules.accepts_corrections
        return is_allowed and self.orders.was_cancelled_before(name, timetoken)

    def _place(self, new: NewOrder) -> None:
        board, order = self._board, self.orders.add(new)
        board.outbox.status(order.id, order.status, None, 0)
        board.watch.forget_ignored(new)
        board.queue(order)
        if self.orders.cancelled_early.get(order.id, -1) >= new.timetoken:
            board.end(order, "cancelled", None, reason="customer-cancelled")
        if not board.rules.remembers_cancellations:
            self.orders.cancelled_early.pop(order.id, None)

    def _ignore(self, new: NewOrder, differences: str) -> None:
        cause = f"an order with other {differences} has that ID; send this one under a new ID"
        order = self.orders.whole.get(new.order)
        if order and order.is_open:
            cause += (
                " or, if it is that order and you want to change it, cancel it and send it again"
            )
            order.early_correction = max(new, order.early_correction or new)  # The latest.
        self._board.ignore_order(new, cause)

    def _place_overtaker(self, ended: Order) -> None:
        """Place any order with this ID that was sent after its end, but was heard before."""
        new, ended.early_correction = ended.early_correction, None
        if new and self._is_another_order(new):
            self._board.diagnostics.order_placed_after_all()
            self._place(new)

    def _on_cancellation(self, cancellation: Cancellation) -> None:
        name, dated = cancellation.order, cancellation.timetoken
        order, early = self.orders.whole.get(name), self.orders.cancelled_early
        is_unknown = not self.orders.is_in_use(name, dated)
        if is_unknown or self._board.rules.remembers_cancellations:  # It may overtake a correction.
            early[name] = max(dated, early.get(name, 0))
        if is_unknown or (order and dated < order.age[0]):
            self._board.diagnostics.nothing_to_cancel(cancellation)
        elif order and order.is_open:
            self._board.end(order, "cancelled", None, reason="customer-cancelled")
            self._place_overtaker(order)

    def _on_note(self, channel: str, note: Json) -> None:
        """Act on one of `live`'s own notes, such as that an `assign` has gone out."""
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
                driver.order.is_told_again = True
                self._board.tell(driver.order, driver)  # Its app may have been started afresh.
        while match := self._board.matcher.next_match():
            self._board.assign(self.orders.whole[match[0]], self.drivers[match[1]])

    def _warn_of_long_waits(self) -> None:
        for order, minutes in self._board.watch.long_waits(self.orders, self.latest_time()):
            if order.attempt:
                self._board.diagnostics.waited_at_pickup(order, order.attempt, minutes)
            elif not self._board.is_booked(order):
                self._board.diagnostics.waited_long(order, self.reasons())

    def _reassign(self, wish: Reassignment) -> None:
        order, driver = self.orders.whole.get(wish.order), self.drivers.get(wish.driver or "")
        if order and wish in order.believed:
            return
        if not (order and order.is_open and wish.timetoken >= order.age[0]):
            cause = "no such order is open"
        elif self._board.is_booked(order) and self._board.rules.keeps_bookings_back:
            cause = why_booked(order)
        elif wish.driver and not (driver and driver.offered_position and not driver.order):
            cause = f"{wish.driver} is not available"
        elif not (order.attempt or driver):
            cause = "it has no driver to be taken from"
        elif order.attempt and wish.timetoken < order.attempt.began:
            cause = "it has changed hands since"
        else:
            cause = ""
            if order.attempt:
                order.taken_away += (order.attempt,)
                order.declined_by |= {order.attempt.driver}
                self._board.take_back_spending_no_retry(order, "reassigned")
            if driver:
                self._board.withdraw(order)
                self._board.assign(order, driver)
        if order:
            order.believed.append(wish)  # Even if refused, so that a repeat of it does nothing.
        if cause:
            self._board.diagnostics.tell(f"cannot reassign {wish.order}: {cause}")
