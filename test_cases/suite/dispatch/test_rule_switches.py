"""Each switch, just before its version and at it: an old journal must replay as it did.

A is 100 m from the pickup and has held O1 since second 0. B is free, 500 m away. An attempt may go
10 minutes with no progress.
"""

from extras.dispatch.core.rules import Rules
from test_cases.suite.dispatch.events import (
    START,
    at,
    cancel,
    clock,
    event,
    fix,
    on,
    order,
    presence,
    report,
)
from test_cases.suite.dispatch.versions import BothVersions

RETRIED, PLACED = ["failed", "dispatched"], ["placed", "dispatched"]
ARRIVED = ["driver-arrived-pickup"]


def dated(heard, metres, phone_says):
    return at(heard, fix("A", metres, timestamp=(START + phone_says) * 1000))


class Switches(BothVersions):
    def assert_switch(self, version, events, before, after, **more):
        found = self.under_each(*events, versions=(version - 1, version), **more)
        self.assertEqual(found, [before, after])

    def commands(self, driver, key):
        return [on(f"driver.{driver}.commands", each)[0].get(key) for each in self.answers]

    def test_each_has_a_test(self):
        self.assertEqual([name for name in vars(Rules(1)) if not hasattr(self, f"test_{name}")], [])

    def test_waits_for_clock_notes(self):
        self.assert_switch(2, at(601, fix("B", 500)), RETRIED, [])

    def test_reads_whole_orders(self):
        self.assert_switch(2, at(1, order("O2", flat=2)), PLACED, PLACED)
        self.assertEqual(self.commands("B", "details"), [None, {"flat": 2}])

    def test_reuses_ids(self):
        events = at(1, report("A", "delivered")) + at(1 + 6 * 3600, order())
        self.assert_switch(2, events, [], PLACED)

    def test_explains_releases(self):
        self.assert_switch(2, at(1, cancel()), ["cancelled"], ["cancelled"])
        self.assertEqual(self.commands("A", "reason"), [None, "customer-cancelled"])

    def test_counts_progress(self):
        self.assert_switch(2, at(300, fix("A", 60)) + clock(601), RETRIED, [])

    def test_heeds_signs_of_life(self):
        events = at(10, presence("A", "leave")) + at(60, fix("A", 100)) + clock(71)
        self.assert_switch(2, events, RETRIED, [])

    def test_accepts_late_delivery(self):
        events = at(1, report("A", "failed")) + at(2, report("A", "delivered", retryCount=0))
        self.assert_switch(2, events, [], ["delivered"])

    def test_judges_accuracy(self):
        self.assert_switch(2, at(60, fix("A", 0, accuracy=-1)), ARRIVED, [])

    def test_sets_back_fast_clocks(self):
        # The phone is an hour fast. Its second fix is the older, by 30 s.
        self.assert_switch(2, dated(60, 100, 3660) + dated(70, 40, 3630), ARRIVED, [])

    def test_accepts_corrections(self):
        self.assert_switch(3, at(1, cancel()) + at(2, order(flat=2)), [], PLACED)

    def test_refuses_large_orders(self):
        refused = event("fastbox.refused", orderId="O2", driverId="B", retryCount=0, tooLarge=True)
        self.assert_switch(3, at(1, order("O2"), refused), ["placed"], ["cancelled"])

    def test_follows_reach(self):
        # O1's retry waits for B, who is busy, and who then drives out of the radius.
        events = at(1, order("O2"), report("A", "failed")) + at(200, fix("B", 5000))
        self.assert_switch(3, events, [], ["dispatched"], radius=1)

    def test_takes_back_on_removal(self):
        self.assert_switch(3, at(1, event("fastbox.removed", driverId="A")), [], PLACED)

    def test_leaves_out_time_away(self):
        self.assert_switch(3, [{"channel": "fastbox.hold"}, *clock(601)], RETRIED, [])

    def test_follows_clock_changes(self):
        # The phone is two hours fast, and then one hour fast for 30 s.
        events = dated(10, 100, 7210) + dated(20, 100, 3620) + dated(50, 40, 3650)
        self.assert_switch(4, events, [], ARRIVED)

    def test_remembers_cancellations(self):
        events = at(1, cancel()) + at(3, cancel()) + at(2, order(flat=2))
        self.assert_switch(4, events, PLACED, ["placed", "cancelled"])
