"""Passing faults, floods and bad messages cost no order."""

import os
import time

from test_cases.suite.dispatch.events import north
from test_cases.suite.dispatch.live.case import (
    DRIVERS,
    ORDERS,
    PATIENT,
    LiveTest,
)
from test_cases.suite.dispatch.live.running import wait_for


class Faults(LiveTest):
    def test_orders_outlast_a_flood_of_fixes_and_every_passing_fault(self):
        live = self.start()
        self.online("A", 100)
        self.hub.faults += [(ORDERS, 200, "<html>", {}), (ORDERS, 0, "", {})]
        self.hub.faults += [(DRIVERS, 500, "", {}), ("driver.A.commands", 429, "", {})]
        live.wait_for("lost the connection for orders: the answer is not JSON")
        self.order()
        for _ in range(300):
            self.hub.publish("driver.A.location", north(100))
        live.wait_for("O1  dispatched")
        self.hub.publish("dispatch.cancelled-orders", {"orderId": "O1"})
        self.assertEqual(self.commands("A", 2), ["assign O1", "release O1"])
        for purpose in "orders", "drivers", "publishing":
            live.wait_for(f"The connection for {purpose} is back")

    def test_retry_after_is_obeyed_and_a_quiet_return_is_announced(self):
        live, began = self.start(), time.monotonic()
        self.hub.faults.append((ORDERS, 429, "", {"Retry-After": "0.3"}))
        live.wait_for("HTTP 429")
        wait_for(lambda: sum(ORDERS in url and "tt=0" not in url for url in self.hub.requests) > 1)
        self.assertGreaterEqual(time.monotonic() - began, 0.3)
        live.wait_for("The connection for orders is back")

    def test_bad_messages_are_warnings_and_spoil_no_other(self):
        live = self.start()
        with self.hub.changed:
            for bad in (
                None,
                None,
                "RAW:" + "9" * 5000 + ":RAW",
                f"RAW:{'[' * 9000}{']' * 9000}:RAW",
            ):
                self.hub.publish("dispatch.new-orders", bad)
            for kind in 4, 5, 99:
                self.order(f"File{kind}", e=kind)
            self.order("Signal", e=1)
            self.order("Good", i="\ud800")
        live.wait_for("Good  placed")
        live.wait_for("Signal  placed")  # History has no signals, and may bring Good ahead of it.
        self.assertEqual(live.output.count("a bad message on dispatch.new-orders"), 4)
        self.assertNotIn("File", live.output)

    def test_a_deadline_falls_due_on_a_quiet_feed(self):
        self.hub.on_publish = lambda to, sent: "B.commands" in to and self.report("B", "delivered")
        self.ready("--timeout", 0.002, patch=PATIENT)
        self.order()
        self.assertEqual(self.commands("B", 1)[0], "assign O1")
        self.live.wait_for("O1  delivered")
        wait_for(lambda: self.hub.messages("dispatch.failed-deliveries"))
        self.assertEqual(self.hub.messages("dispatch.failed-deliveries")[0]["reason"], "timed-out")
        if os.name == "posix":
            self.live.stop()
            self.assert_replay_gives_what_was_published()
