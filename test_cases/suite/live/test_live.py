"""The live command against the stand-in: running it, and losing nothing."""

import os
import re
import signal
import sys
import time
import unittest
from pathlib import Path

from test_cases.suite.dispatch.events import north
from test_cases.suite.live.case import DRIVERS, JOURNAL, ORDERS, REVIEWING, LiveTest
from test_cases.suite.live.running import wait_for
from test_cases.suite.support import SAMPLE

PATIENT = "command._LAST_SENDS_SECONDS = 30"


class Running(LiveTest):
    def assert_refused(self, words, *arguments, **options):
        self.assertEqual(self.launch(*arguments, **options).status(), 1)
        self.assertIn(words, self.live.output)
        self.assertNotRegex(self.live.output, "secret|Traceback")

    @unittest.skipUnless(os.name == "posix", "needs signals")
    def test_a_whole_order_and_a_stop_that_sends_what_is_queued(self):
        self.hub.publish_seconds = 0.02
        live = self.start(env={"PUBNUB_TOKEN": "a secret/="}, patch=PATIENT)
        self.online("A", 100)
        self.order()
        self.assertEqual(self.commands("A", 1), ["assign O1"])
        self.report("A", "failed", reason="\x1b[2J" + "é" * 30_000)
        self.report("A", "delivered", retryCount=1)
        live.wait_for("O1  delivered")
        self.assertEqual(live.stop(), 130)
        self.assertIn("Orders: 1 delivered, 0 cancelled, 0 still open", live.output)
        self.assertNotRegex(live.output + JOURNAL.read_text("utf-8"), "secret|\x1b")
        self.assertTrue(all("auth=a%20secret%2F%3D" in url for url in self.hub.requests))
        self.assertEqual(list(self.hub.occupants["driver.A.location"]), ["A"])
        self.assert_replay_gives_what_was_published()

    def test_groups_fill_in_turn_and_nobody_is_added_twice(self):
        self.hub.groups["fleet-3"] = ["driver.a@b.location"]
        self.start("é.", "A", "--group-size", 2).kill()
        self.start("a@b", "driver.c@d.location", "--group-size", 2).kill()
        groups = [[name.split(".")[1] for name in self.hub.groups[f"fleet-{n}"]] for n in (1, 2, 3)]
        self.assertEqual(groups, [["A", "B"], ["%C3%A9%2E", "c@d"], ["a@b"]])
        self.launch().wait_for("5 drivers in fleet-1, fleet-2, fleet-3")

    def test_refusals_before_any_request(self):
        self.assert_refused("PUBNUB_PUBLISH_KEY", env={"PUBNUB_PUBLISH_KEY": ""})
        self.assertIn("extras dispatch", self.live.output)
        self.assert_refused("11 new drivers do not fit", *range(11), "--group-size", 1)
        self.assert_refused("not a journal", "A", "--log", self.save(SAMPLE.read_text().strip()))
        self.assertEqual(Path("day.json").read_text(), SAMPLE.read_text().strip())
        self.assertEqual(self.hub.requests, [])

    def test_empty_groups_and_full_ones(self):
        self.assert_refused("are empty")
        self.hub.groups["fleet-1"] = ["driver.X.location"]
        self.assert_refused("room for 9", *range(10), "--group-size", 1)
        self.assertFalse([url for url in self.hub.requests if "add=" in url])

    def test_a_bad_key_or_a_refused_subscribe_ends_the_run(self):
        self.assert_refused("Invalid Key", "A", env={"PUBNUB_SUBSCRIBE_KEY": "wrong secret"})
        self.start(env={"PUBNUB_PUBLISH_KEY": "wrong secret"})
        self.order()
        self.assertEqual(self.live.status(), 1)
        denied = {"message": "Forbidden", "payload": {"channels": ["dispatch.new-orders"]}}
        self.hub.lasting.append((ORDERS, 403, denied, {}))
        self.assert_refused('403: Forbidden {"channels": ["dispatch.new-orders"]}')
        self.hub.lasting.clear()
        self.start()
        self.assertEqual(self.statuses("O1", 1), ["placed"])

    @unittest.skipUnless(os.name == "posix", "needs signals")
    def test_flags_among_the_drivers_and_a_hang_up(self):
        restore = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"  # Under nohup.
        live = self.launch("A", "--log", "other", "B", patch=restore).wait_for("to 2 drivers")
        live.process.send_signal(signal.SIGHUP)
        self.assertEqual(live.status(), 130)
        self.assertIn("Orders: 0 delivered", live.output)

    def test_no_subscribe_names_more_than_ten_groups(self):
        self.launch(*"ABCDEFGHIJ", "--group-size", 1).wait_for("Listening")
        self.online("J", 100)
        self.order()
        self.assertEqual(self.commands("J", 1), ["assign O1"])
        self.assertEqual(max(url.count("fleet-") for url in self.hub.requests), 10)

    def test_drivers_are_hired_and_removed_without_a_restart(self):
        self.ready(patch=REVIEWING)
        self.hub.groups["fleet-1"].remove("driver.A.location")
        self.hub.groups["fleet-7"].append("driver.C.location")
        self.journalled("fastbox.removed")
        self.journalled('"feed": "more drivers"')
        self.online("C", 900)
        for name in "O1", "O2", "O3":
            self.order(name)
        self.assertEqual([self.commands(d, 1) for d in "BC"], [["assign O1"], ["assign O2"]])
        self.assertEqual((self.statuses("O3", 1), self.commands("A", 0)), (["placed"], []))
        self.hub.groups["fleet-1"].append("driver.A.location")
        self.assertEqual(self.commands("A", 1), ["assign O3"])
        self.assertEqual(
            sorted(re.findall("(?:Hired|Removed): .", self.live.output)),
            ["Hired: A", "Hired: C", "Removed: A"],
        )

    def test_a_driver_who_was_just_hired_is_not_removed_by_a_stale_list(self):
        self.hub.groups["fleet-1"] = ["driver.X.location"]
        self.ready()
        self.hub.groups["fleet-1"].append("driver.C.location")
        self.fix("B", 501)  # The next poll takes in the new member.
        self.online("C", 10)
        self.presence("X", announce=False)
        self.hub.publish("driver.B.location-pnpres", {"action": "interval"})
        self.journalled('"action": "join", "uuid": "X"')
        self.order()
        self.assertEqual(self.commands("C", 1), ["assign O1"])


class Presence(LiveTest):
    def test_those_online_before_us_are_found_with_their_state(self):
        self.presence("A", data={"status": "break"})
        self.presence("B")
        self.start()
        self.fix("A", 100)
        self.fix("B", 500)
        self.order()
        self.assertEqual(self.commands("B", 1), ["assign O1"])
        self.assertNotIn("warning", self.live.output)

    def settle(self):
        """Wait until Here Now is no longer being asked."""
        self.journalled("fastbox.clock")
        asked = None
        while asked != (asked := sum("state=1" in url for url in self.hub.requests)):
            time.sleep(0.1)

    def test_a_full_batch_a_refresh_and_an_empty_interval_each_bring_here_now(self):
        self.start()
        self.settle()
        with self.hub.changed:  # All between two polls, so that the join is dropped.
            self.presence("A")
            self.presence("B")
            for _ in range(100):
                self.hub.publish("driver.A.location", north(100))
        self.order()
        self.assertEqual(self.commands("A", 1), ["assign O1"])
        for driver, more in ("B", {"here_now_refresh": True, "join": ["Z"]}), ("A", {}):
            self.settle()
            self.presence(driver, "leave", announce=False)
            self.hub.publish("driver.B.location-pnpres", {"action": "interval", **more})
            self.journalled(f'"action": "leave", "uuid": "{driver}"')

    def test_after_a_lost_connection_here_now_repairs_presence_and_state(self):
        live = self.ready()
        self.online("A", 101)
        self.settle()
        self.hub.blocked = [DRIVERS]
        live.wait_for("lost the connection for drivers")
        self.presence("A", "state-change", announce=False, data={"status": "break"})
        self.order()
        self.assertEqual(self.statuses("O1", 1), ["placed"])
        self.let_pass(5)  # Longer than the cache lasts.
        self.hub.blocked = []
        self.assertEqual(self.statuses("O1", 2), ["placed", "dispatched B"])
        said = re.findall(
            "Assigning is held|assigning resumes", live.wait_for("O1  dispatched").output
        )
        self.assertEqual(said, ["Assigning is held", "assigning resumes"] * 2)

    def test_here_now_may_leave_out_its_channels_when_nobody_is_there(self):
        self.hub.cached_occupants = {"elsewhere": {}}
        self.start()
        self.journalled("fastbox.clock")
        self.assertNotIn("warning", self.live.output)

    def test_a_stray_timeout_is_checked_with_here_now(self):
        self.ready()
        self.settle()
        self.hub.blocked = ["state=1"]
        self.hub.publish("driver.A.location-pnpres", {"action": "timeout", "uuid": "A"})
        self.journalled('"action": "timeout"')
        self.order()
        self.assertEqual(self.commands("B", 1), ["assign O1"])
        self.hub.blocked = []
        self.order("O2")
        self.assertEqual(self.commands("A", 1), ["assign O2"])

    def test_a_cached_answer_does_not_undo_what_was_just_heard(self):
        self.hub.cached_occupants = {"driver.A.location": {"A": None}}
        self.hub.faults.append(("state=1", 503, "", {"Retry-After": "0.2"}))
        self.start(hurried=False)
        self.presence("A", "leave")
        self.presence("B")
        self.fix("A", 100)
        self.fix("B", 500)
        self.order()
        self.assertEqual(self.commands("B", 1), ["assign O1"])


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
        polls = [url for url in self.hub.requests if ORDERS in url]
        wait_for(lambda: [url for url in self.hub.requests if ORDERS in url] == polls + polls[-1:])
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
            self.order("File", e=4)
            self.order("Good", i="\ud800")
        live.wait_for("Good  placed")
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


class Journal(LiveTest):
    def test_after_a_kill_nothing_is_lost_and_no_order_gets_a_second_driver(self):
        self.hub.blocked = ["driver.A.commands"]
        live = self.start()
        self.online("A", 100)
        self.online("B", 500)
        self.order()
        self.journalled("fastbox.sent", 4)
        live.kill()
        self.hub.blocked = []
        self.order("O2")
        with JOURNAL.open("ab") as journal:
            journal.write(b'{"timetoken": "179\xc3')
        self.start().wait_for("1 answer still to send")
        self.assertEqual([self.commands(d, 1) for d in "AB"], [["assign O1"], ["assign O2"]])
        self.journalled("fastbox.sent", 10)
        self.assert_replay_gives_what_was_published()

    def test_events_heard_again_after_a_lost_cursor_change_nothing(self):
        live = self.start()
        self.online("A", 100)
        self.order()
        self.commands("A", 1)
        self.report("A", "failed")
        self.journalled("fastbox.sent", 12)
        live.kill()
        lines = JOURNAL.read_text().splitlines(keepends=True)
        later = [line for line in lines[4:] if "fastbox.cursor" not in line]
        JOURNAL.write_text("".join(lines[:4] + later))
        self.start()
        self.journalled('"mark": "A100"', 2)
        self.order("O2")
        self.journalled("fastbox.sent", 14)
        self.assertEqual(self.commands("A", 3), ["assign O1", "release O1", "assign O1"])
        self.assert_replay_gives_what_was_published()

    @unittest.skipUnless(sys.platform == "linux", "needs another process's file size limit")
    def test_a_full_disk_stops_the_run_and_loses_nothing(self):
        import resource

        live = self.start()
        self.online("A", 100)
        resource.prlimit(live.process.pid, resource.RLIMIT_FSIZE, [JOURNAL.stat().st_size + 9] * 2)
        self.order()
        self.assertEqual(live.status(), 1)
        self.assertIn("live_log.jsonl: cannot write", live.output)
        self.assertEqual(self.hub.messages("order.O1.status"), [])
        self.start()
        self.assertEqual(self.commands("A", 1), ["assign O1"])

    def test_a_second_live_and_a_damaged_journal_are_refused(self):
        first = self.start()
        self.assertEqual(self.launch().status(), 1)
        self.assertIn("already using this journal", self.live.output)
        first.kill()
        JOURNAL.write_text(re.sub("\n", "\noops\n", JOURNAL.read_text(), count=1))
        self.assertEqual(self.launch().status(), 1)
        self.assertIn("line 2 of the journal is damaged", self.live.output)

    @unittest.skipUnless(os.name == "posix", "needs signals")
    def test_ctrl_c_ends_a_run_that_cannot_publish(self):
        self.hub.blocked = ["/publish/"]
        live = self.start()
        self.order()
        live.wait_for("lost the connection for publishing")
        live.process.send_signal(signal.SIGINT)
        self.assertEqual(live.status(), 130)
        self.assertRegex(live.output, r"2 answers left for the next run[\s\S]*1 still open")
