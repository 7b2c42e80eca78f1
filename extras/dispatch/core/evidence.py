"""What a driver's fixes, presence and reports mean for the order that it holds."""

from __future__ import annotations

from extras.dispatch.core.board import OFFLINE, Board
from extras.dispatch.core.geo import haversine
from extras.dispatch.core.protocol import TICKS_PER_MS, Fix, Presence, Report
from extras.dispatch.core.state import Attempt, Order

_AT_THE_DOOR_METRES = 1000  # Room for a last fix that is a minute or two old.


def hear_fix(board: Board, fix: Fix) -> None:
    driver = board.driver(fix.driver)
    order, before = driver.order, driver.track.fix
    if not (driver.has_joined or board.is_held):
        board.diagnostics.never_joined(fix)
    elif board.guards and not board.is_held and driver.keeps_sending_while_absent(fix.timetoken):
        board.diagnostics.absent_but_sending(driver)
    if fix.timetoken > driver.heard_at:
        driver.heard_at = fix.timetoken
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


def hear_presence(board: Board, presence: Presence) -> None:
    driver = board.driver(presence.driver)
    order, was_present = driver.order, driver.present
    if driver.hear_presence(presence) and order:
        if board.is_live and was_present and not driver.present:
            board.diagnostics.tell(f"{driver.id} has gone offline with {order.id}")
        is_sending = board.rules.heeds_signs_of_life and driver.is_sending(presence.timetoken)
        if (presence.timed_out and not is_sending) or (presence.left and not board.guards):
            if board.is_live:  # Its report may be in a feed that is behind.
                board.deadlines.start(order.id, OFFLINE, 0)
            else:
                board.take_away(order, OFFLINE)
        elif driver.present:
            board.deadlines.clear(order.id, OFFLINE)
            if board.rules.heeds_signs_of_life and (presence.left or not was_present):
                board.errands.append(presence)
        elif was_present:
            board.start_grace(order)
    board.update_matcher(driver)


def hear_report(board: Board, report: Report) -> None:
    order = board.orders.meant_by(report)
    if board.guards and report.from_stranger:
        board.diagnostics.report_not_believed(report, "someone else published it")
    elif not order:
        has_ended = board.orders.points(report.order, report.timetoken) is not None
        cause = "the order has already ended" if has_ended else "there is no such order"
        board.diagnostics.report_not_believed(report, cause)
    elif report in order.believed:
        pass
    elif order.attempt and order.attempt.is_subject_of(report):
        _hear_holder(board, order, order.attempt, report)
    elif order.is_open and report.status == "delivered" and order.was_taken_from(report):
        order.believed.append(report)
        _doubt_place(board, order, report)
        board.end(order, "delivered", report.driver)
        board.watch.forget_parcel(report)
    elif not order.already_knows(report):
        board.diagnostics.report_not_believed(report, order.why_not_believed(report))


def _hear_holder(board: Board, order: Order, attempt: Attempt, report: Report) -> None:
    if report.status == "picked-up" and order.is_picked_up:
        return
    order.believed.append(report)
    if report.status == "picked-up":
        order.given_up = tuple(old for old in order.given_up if old.driver == report.driver)
        board.has_been_told(order)
        board.watch.forget_parcel(report)
        board.move(order, "picked-up", report.driver)
        board.check_fences(board.drivers[report.driver])
    elif report.status == "delivered":
        _doubt_place(board, order, report)
        board.move(order, "delivered", board.free_holder(order).id)
        board.watch.forget_parcel(report)
    elif report.status == "declined" and not order.is_picked_up:
        order.declined_by |= {report.driver}
        board.take_back(order, "declined")
    else:
        if board.rules.accepts_late_delivery and report.status == "failed":
            order.given_up += (attempt,)
        reason = report.reason or ("declined" if report.status == "declined" else "unspecified")
        limit = board.guards.reason_characters if board.guards else None
        if order.is_picked_up:
            board.watch.note_parcel(report.driver, order.id, board.deadlines.latest_time)
        board.fail(order, report.driver, reason[:limit])


def _doubt_place(board: Board, order: Order, report: Report) -> None:
    """Warn of a delivery that was reported far from its drop-off. It is believed all the same."""
    driver = board.drivers[report.driver]
    fix = driver.track.fix
    if not (board.guards and fix):
        return
    if board.is_held and not driver.is_sending(report.timetoken):
        return  # We were away, so its later fixes may be lost, or yet to be heard.
    age_ms = report.timetoken / TICKS_PER_MS - fix.timestamp
    # A report that is heard late finds its driver on the way elsewhere.
    driven_since = max(-age_ms, 0) * board.guards.top_speed_kmh / 3600
    metres = haversine(fix.position, order.dropoff)
    if metres > _AT_THE_DOOR_METRES + fix.accuracy + driven_since:
        warning = board.diagnostics.delivered_far_away(report, metres, max(age_ms, 0))
        board.watch.note_far_delivery(warning, report.timetoken)
