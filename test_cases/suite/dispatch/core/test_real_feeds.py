"""What real drivers and real clients do."""

import json

from extras.dispatch.core.protocol import read_event
from extras.dispatch.core.rules import Rules
from main import FastBoxError
from test_cases.suite.dispatch.events import (
    START,
    DispatcherTest,
    at,
    cancel,
    clock,
    event,
    fix,
    north,
    on,
    online,
    order,
    presence,
    report,
    seconds,
)

RELEASE = {"type": "release", "orderId": "O1"}


def state(driver, status):
    return presence(driver, "state-change", data={"status": status})


class BelieveWhatHappened(DispatcherTest):
    def test_a_driver_we_took_an_order_from_may_still_deliver_it(self):
        self.send(*at(-99, *online("A", 100), *online("B"), order()), presence("A", "timeout"))
        self.send(order(2))
        self.assertEqual(self.send(report("A", "picked-up"), report("A", "failed")), [])
        out = self.send(report("A", "delivered", retryCount=0))
        [update] = on("order.O1.status", out)
        self.assertEqual((update["status"], update["driverId"]), ("delivered", "A"))
        release, next_job = on("driver.B.commands", out)
        self.assertEqual((release, next_job["orderId"]), (RELEASE | {"reason": "delivered"}, "2"))
        self.assertEqual(self.send(report("B", "delivered")), [])

    def test_delivered_while_it_waits_for_a_retry(self):
        self.send(*at(-99, *online("A"), order()), *at(-50, presence("A", "timeout")))
        self.assertEqual(self.dispatcher.orders.whole["O1"].status, "failed")
        self.assertEqual(self.statuses(report("A", "delivered"), *online("B")), ["delivered"])

    def test_not_after_its_own_failure_and_anothers_pickup_nor_after_the_end(self):
        self.send(*online("A", 100), *online("B"), order(), report("A", "failed"))
        self.send(report("B", "picked-up"))
        self.assertEqual(self.send(report("A", "delivered")), [])
        self.send(presence("B", "leave"), cancel())
        self.assertEqual(self.send(report("B", "delivered")), [])

    def test_the_current_retry_count_counts_whatever_the_timetoken(self):
        early = report("A", "delivered", retryCount=0)
        self.assertEqual(self.statuses(*online("A"), order(), early)[-1], "delivered")

    def test_a_timestamp_in_seconds_or_rolled_over_freezes_nothing(self):
        now = seconds(order())
        for timestamp in now, (now - 1024 * 7 * 86_400) * 1000:
            self.setUp()
            self.send(*online("A"), order())
            self.assertEqual(
                self.statuses(fix("A", timestamp=timestamp)), ["driver-arrived-pickup"]
            )

    def test_a_vague_fix_fires_no_narrower_fence(self):
        self.assertEqual(self.statuses(*online("A", 0, accuracy=51), order())[-1], "dispatched")
        self.assertEqual(self.statuses(fix("A", accuracy="50")), ["driver-arrived-pickup"])
        self.send(report("A", "picked-up"))
        self.assertEqual(self.statuses(fix("A", 5000, accuracy=201)), [])
        self.assertEqual(self.statuses(fix("A", 5000, accuracy=200)), ["driver-nearby"])


class RealClients(DispatcherTest):
    def test_numbers_long_names_and_json_in_a_string(self):
        place = {"latitude": " 10.01", "longitude": "2e1"}
        located = event("driver.7.location", message=json.dumps(place))
        self.assertEqual(self.assigned(presence(7), located, order(1.0, dropoff=place)), ["1 7"])
        self.assertEqual(self.statuses(report(7.0, "failed", 1, retryCount="0"))[0], "failed")
        self.assertEqual(
            self.statuses(report("7", "delivered", "1", retryCount=1.0)), ["delivered"]
        )

    def test_iso_timestamps(self):
        # 1,790,000,000 s is 20,717 days and 51,200 s: 14:13:20 on 21 September 2026.
        for text, milliseconds in [
            ("2026-09-21T14:13:20Z", 0),
            ("2026-09-21 14:13:20", 0),
            ("2026-09-21T19:43:19.5+05:30", -500),
            ("2026-09-21T09:13:19.1234567-0500", -877),
            ("20260921T1513+01", -20_000),
            ("1790000000000", 0),
        ]:
            heard = read_event(
                fix("A", timestamp=text) | {"timetoken": "17900000010000000"}, Rules()
            )
            self.assertEqual(heard.timestamp, 1_790_000_000_000 + milliseconds, text)

    def test_text_that_is_no_number(self):
        bad = [fix("A", lat=text) for text in ("nan", "1_0", "18,5", "", "1e999")]
        bad += [fix("A", timestamp="2026-13-01T00:00Z"), report("A", "failed", retryCount=0.5)]
        for each in *bad, order(1.5):
            self.assertRaises(FastBoxError, read_event, each, Rules())

    def test_presence_on_the_pnpres_channel_and_a_prefixed_uuid(self):
        fields = {"action": "join", "uuid": "driver-A"}
        for shape in fields, {"message": fields}:
            self.setUp()
            joined = event("driver.A.location-pnpres", **shape)
            self.assertEqual(self.assigned(joined, fix("A", 99), order()), ["O1 A"])

    def test_what_is_passed_over_quietly(self):
        self.send(*online("A"), order())
        watchers = [event(f"dispatch.new-orders{end}", action="join") for end in ("", "-pnpres")]
        self.assertEqual(self.send(*watchers, report("A", "en-route")), [])
        self.assertEqual(self.dispatcher.take_warnings(), [])

    def test_a_driver_on_a_break_keeps_its_order_and_gets_no_other(self):
        self.send(*online("A"), order(), state("A", "break"), order(2))
        self.assertEqual(self.statuses(report("A", "delivered")), ["delivered"])
        battery = presence("A", "state-change", data={"battery": 9})
        stranger = {**state("A", "available"), "uuid": "customer"}
        self.assertEqual(self.send(battery, stranger, presence("A")), [])
        self.assertEqual(self.assigned(state("A", "available")), ["2 A"])

    def test_state_comes_with_a_join_and_leaving_clears_it(self):
        stale = state("A", "break")
        self.assertEqual(
            self.assigned(presence("A", state={"status": 0}), fix("A", 99), order()), []
        )
        self.send(presence("A", "leave"), stale, joined := presence("A"))
        self.assertEqual(self.assigned(*clock(int(seconds(joined)) - START + 11)), ["O1 A"])

    def test_a_driver_is_answered_in_its_own_spelling(self):
        for spelling, name in ("a@b", "a@b"), ("a%40b", "a@b"), ("東" * 20, "東" * 20):
            self.setUp()
            joined = {**presence(spelling), "uuid": name}
            out = self.send(joined, fix(spelling, 99), order(), cancel())
            self.assertEqual(len(on(f"driver.{spelling}.commands", out)), 2)


class EveryDay(DispatcherTest):
    def test_a_decline_uses_no_retry_and_is_for_good(self):
        for word in "declined", "rejected":
            self.setUp()
            self.send(*online("A", 0), order())
            out = self.send(report("A", word))
            placed = {"orderId": "O1", "status": "placed", "driverId": None, "retryCount": 0}
            self.assertEqual(on("order.O1.status", out), [{**placed, "reason": "declined"}])
            self.assertEqual(on("driver.A.commands", out), [RELEASE | {"reason": "declined"}])
            self.assertEqual(on("dispatch.failed-deliveries", out), [])
            self.assertEqual(self.assigned(order(2), report("A", "delivered", 2)), ["2 A"])
            self.assertEqual(on("driver.B.commands", self.send(*online("B")))[0]["retryCount"], 0)

    def test_after_pickup_a_decline_is_a_failure(self):
        out = self.send(*online("A"), order(), report("A", "picked-up"), report("A", "declined"))
        self.assertEqual(on("dispatch.failed-deliveries", out)[0]["reason"], "declined")
        self.assertEqual(on("driver.A.commands", out)[-1]["retryCount"], 1)

    def test_a_retry_does_not_wait_for_one_who_declined_or_rests(self):
        self.send(*online("A", 100), *online("B", 200), order(), report("A", "declined"))
        self.send(*online("C"), state("C", "break"))
        self.assertEqual(self.assigned(report("B", "failed")), ["O1 B"])

    def test_cancelling_a_held_order_and_a_waiting_one(self):
        self.send(*online("A"), order(), order(2), order(3))
        out = self.send(cancel(2), cancel(), cancel())
        cancelled = {"status": "cancelled", "driverId": None, "reason": "customer-cancelled"}
        for name in "O1", "2":
            update = {**cancelled, "orderId": name, "retryCount": 0}
            self.assertEqual(on(f"order.{name}.status", out), [update])
        release, job = on("driver.A.commands", out)
        self.assertEqual(
            (release, job["orderId"], job["pickup"]),
            (RELEASE | {"reason": "customer-cancelled"}, "3", north(0)),
        )

    def test_a_cancellation_that_overtakes_its_order(self):
        placed, cancelled = order(), cancel()
        self.assertEqual(self.statuses(*online("A"), cancelled, placed), ["placed", "cancelled"])
