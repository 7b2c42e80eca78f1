"""Who is present, when the feeds miss it and Here Now is cached."""

import re
import time

from test_cases.suite.dispatch.events import north
from test_cases.suite.dispatch.live.case import DRIVERS, LiveTest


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
        self.start(hurried=False)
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
        self.start(patch="fleet._CACHE_SECONDS = 3600")
        self.presence("A", "leave")
        self.presence("B")
        self.fix("A", 100)
        self.fix("B", 500)
        self.order()
        self.assertEqual(self.commands("B", 1), ["assign O1"])
