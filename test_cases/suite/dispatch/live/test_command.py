"""The live command: its flags, its groups, and how a run ends."""

import os
import re
import signal
import unittest
from pathlib import Path

from test_cases.suite.dispatch.live.case import (
    JOURNAL,
    ORDERS,
    PATIENT,
    REVIEWING,
    LiveTest,
)
from test_cases.suite.dispatch.live.stand_in import PUBLISH_KEY, SUBSCRIBE_KEY, WRONG_KEY
from test_cases.suite.support import ROOT, SAMPLE


class Running(LiveTest):
    def assert_refused(self, words, *arguments, **options):
        self.assertEqual(self.launch(*arguments, **options).status(), 1)
        self.assertIn(words, self.live.output)
        self.assertNotRegex(self.live.output, "secret|Traceback")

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
        self.assert_refused("Invalid Key", "A", env={"PUBNUB_SUBSCRIBE_KEY": WRONG_KEY})
        self.start(env={"PUBNUB_PUBLISH_KEY": "wrong secret"})
        self.order()
        self.assertEqual(self.live.status(), 1)
        denied = {"message": "Forbidden", "payload": {"channels": ["dispatch.new-orders"]}}
        self.hub.lasting.append((ORDERS, 403, denied, {}))
        self.assert_refused('403: Forbidden {"channels": ["dispatch.new-orders"]}')
        self.hub.lasting.clear()
        self.start()
        self.assertEqual(self.statuses("O1", 1), ["placed"])

    @unittest.skipUnless(os.name == "posix", "Windows has no SIGHUP")
    def test_flags_among_the_drivers_and_a_hang_up(self):
        restore = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"  # Under nohup.
        live = self.launch("A", "--log", "other", "B", patch=restore).wait_for("to 2 drivers")
        live.process.send_signal(signal.SIGHUP)
        self.assertEqual(live.status(), 130)
        self.assertIn("Orders: 0 delivered", live.output)

    def test_the_guides_first_order(self):
        guide = (ROOT / "extras/dispatch/live/README.md").read_text("utf-8")
        online, publish = re.findall(r'(?m)^curl .*"https://ps.pndsn.com(.*)"$', guide)
        live = self.launch("D1", "D2").wait_for("Caught up")
        self.hub.answer(online.replace("SUB", SUBSCRIBE_KEY), b"")
        for channel, message in re.findall(r"(?m)^\| `(d\S+)` \| `(.*)` \|$", guide):
            url = publish.replace("PUB", PUBLISH_KEY).replace("SUB", SUBSCRIBE_KEY)
            self.hub.answer(url.replace("CHANNEL", channel), message)
            live.wait_for("dispatched" if "pickup" in message else "")
        self.assertEqual(self.statuses("O1", 3), ["placed", "dispatched D1", "delivered D1"])
        self.assertNotIn("warning", live.output)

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
        self.live.wait_for("O3  dispatched")  # The terminal is read on a thread of its own.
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
