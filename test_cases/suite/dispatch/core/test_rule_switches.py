"""Each switch, just before its version and at it: an old journal must replay as it did.

A is 100 m from the pickup and has held O1 since second 0. B is free, 500 m away. An attempt may go
10 minutes with no progress.
"""

from extras.dispatch.core.dispatcher import Dispatcher, Rejected
from extras.dispatch.core.rules import Rules
from test_cases.suite.dispatch.core.versions import BothVersions
from test_cases.suite.dispatch.events import (
    START,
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
    reassign,
    report,
)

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
        switches = [name for name, value in vars(Rules()).items() if type(value) is bool]
        switches.remove("is_simulated")  # A setting, and no version's.
        self.assertEqual([name for name in switches if not hasattr(self, f"test_{name}")], [])

    def before_and_at_version_1(self, *events):
        """No journal has version 0, so these are plain logs. The last event's status updates."""
        found, self.warnings = [], []
        for version in 0, 1:
            self.dispatcher = Dispatcher(Rules(version, timeout_minutes=10))
            self.send(*at(0, *online("A", 100), *online("B", 500), order()), *events[:-1])
            found.append(on("dispatch.status-updates", self.send(events[-1])))
            self.warnings.append(self.dispatcher.take_warnings())
        return found

    def test_has_deadlines(self):
        for events, counts in (
            (at(601, fix("B", 500)), [0, 2]),
            (at(1, presence("A", "leave")), [2, 0]),
        ):
            self.assertEqual(list(map(len, self.before_and_at_version_1(*events))), counts)

    def test_doubts_fixes(self):
        for doubtful in at(1, fix("A", 0)), at(500, report("A", "picked-up")) + dated(999, 5000, 1):
            self.assertEqual(list(map(len, self.before_and_at_version_1(*doubtful))), [1, 0])

    def test_avoids_all_who_failed(self):
        events = at(1, *online("C", 900), report("A", "failed"), report("B", "failed"))
        found = self.before_and_at_version_1(*events)
        self.assertEqual([updates[-1]["driverId"] for updates in found], ["A", "C"])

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

    def test_takes_bookings(self):
        self.assert_switch(5, at(1, order("O2", readyAt=(START + 1802) * 1000)), PLACED, ["placed"])

    def test_lets_drivers_wait(self):
        self.assert_switch(5, at(60, fix("A", 0)) + clock(661), RETRIED, [])
        self.assert_switch(6, at(60, fix("A", 0)) + clock(661), [], RETRIED)

    def test_waits_for_the_parcel(self):
        events = at(1, report("A", "picked-up"), presence("A", "leave")) + clock(62)
        self.assert_switch(5, events, RETRIED, [])

    def test_rejects_far_dropoffs(self):
        far = at(1, order("O2", dropoff=north(600_000)))
        self.assertEqual(self.under_each(*far, versions=[4]), [PLACED])
        self.assertRaises(Rejected, self.under_each, *far, versions=[5])

    def test_remembers_breaks(self):
        events = at(1, presence("B", "state-change", state={"status": "break"}), order("O2"))
        events += at(2, presence("B", "leave")) + at(3, presence("B"))
        self.assert_switch(5, events, ["dispatched"], [])

    def test_ignores_case_of_states(self):
        events = at(1, presence("B", "state-change", state={"status": "Available"}), order("O2"))
        self.assert_switch(5, events, ["placed"], PLACED)

    def test_quotes_no_address(self):
        for version in 4, 5:
            with self.assertRaises(Rejected) as caught:
                self.under_each(*at(1, order("O2", dropoff="7 Elm Road")), versions=[version])
            self.assertEqual("Elm" in str(caught.exception.answers), version == 4)

    def test_counts_fixes_at_pickup(self):
        # The driver is absent, and so was not waiting by version 5, but its fixes keep coming.
        events = at(60, fix("A", 0), presence("A", "leave"))
        events += [each for second in range(100, 701, 50) for each in at(second, fix("A", 0))]
        self.assert_switch(6, events + clock(701), RETRIED, [])

    def test_waits_from_the_pickup(self):
        self.assert_switch(6, at(60, fix("A", 0), presence("A", "leave")) + clock(121), RETRIED, [])

    def test_times_out_from_ready(self):
        sent = event("fastbox.sent", orderId="O2", driverId="B", retryCount=0)
        events = at(1, order("O2", readyAt=(START + 100) * 1000), sent, report("A", "delivered"))
        self.assert_switch(6, events + clock(699), RETRIED, [])

    def test_keeps_bookings_back(self):
        events = at(1, order("O2", readyAt=(START + 7200) * 1000), reassign("O2", driverId="B"))
        self.assert_switch(6, events, ["dispatched"], [])

    def test_needs_a_zone(self):
        local = at(1, order("O2", readyAt="2026-09-21T14:20:00"))
        self.assertEqual(self.under_each(*local, versions=[5]), [PLACED])
        self.assertRaises(Rejected, self.under_each, *local, versions=[6])

    def test_reuses_ids_at_once(self):
        another = order(dropoff=north(900))
        self.assert_switch(6, at(1, report("A", "delivered")) + at(2, another), [], PLACED)
        overtaken = at(2, another) + at(1, report("A", "delivered"))
        self.assert_switch(6, overtaken, ["delivered"], ["delivered", *PLACED])

    def test_accepts_delivery_after_decline(self):
        events = at(1, report("A", "declined")) + at(2, report("A", "delivered"))
        self.assert_switch(6, events, [], ["delivered"])

    def test_doubts_positions_from_before(self):
        events = [
            *at(1, cancel(), fix("A", 99.5)),
            *at(9, fix("A", 0)),
            {"channel": "fastbox.hold"},
        ]
        self.assert_switch(6, events + clock(910) + at(911, order("O2")), PLACED + ARRIVED, PLACED)

    def test_needs_a_fix_since_assigning(self):
        # B parks at the shop, and its phone dies just before it is given O2.
        events = at(200, fix("B", 0)) + at(240, order("O2")) + at(260, presence("B", "timeout"))
        self.assert_switch(7, events + clock(261), [], ["failed"])
        events.insert(2, *at(241, fix("B", 0)))
        self.assert_switch(7, events + clock(400), [], [])

    def test_knows_resent_orders(self):
        events = at(1, report("A", "delivered")) + at(2, order(dropoff=north(5199)))
        self.assert_switch(7, events, PLACED, [])

    def test_allows_short_stops(self):
        for away, after in (7200, "A"), (7201, "B"):
            events = [*at(1, cancel()), {"channel": "fastbox.hold"}, *at(away, fix("B", 40_000))]
            self.under_each(*events, *clock(away + 1), *at(away + 1, order("O2")), versions=(6, 7))
            takers = [on("order.O2.status", each)[1]["driverId"] for each in self.answers]
            self.assertEqual(takers, ["B", after])

    def test_passes_over_silent_drivers(self):
        timed_out = clock(601) + at(602, cancel())
        for events, after in [
            (timed_out, "B"),
            (timed_out + at(603, fix("A", 100)), "A"),
            (at(300, fix("A", 100)) + timed_out, "A"),
            (timed_out + at(603, presence("B", "leave")), "A"),
        ]:
            self.under_each(*events, *at(604, order("O2")), versions=(6, 7))
            takers = [on("order.O2.status", each)[1]["driverId"] for each in self.answers]
            self.assertEqual(takers, ["A", after])

    def test_releases_after_resending(self):
        rejoined = at(2, presence("A", "leave")) + at(3, presence("A"))
        for events, after in ([], []), (rejoined, ["release"]):
            self.under_each(*events, *at(4, report("A", "delivered")), versions=(6, 7))
            commands = [[c["type"] for c in on("driver.A.commands", a)] for a in self.answers]
            self.assertEqual(commands, [[], after])

    def test_accepts_delivery_while_away(self):
        held = [{"channel": "fastbox.hold"}, *at(5, order("O2"))]
        self.assert_switch(7, held + at(9, report("A", "delivered", "O2")), [], ["delivered"])
        for events in [
            held + at(9, report("Z", "delivered", "O2")),
            held + at(4, report("A", "delivered", "O2")),
            held + at(9, report("A", "picked-up", "O2")),
            held + at(9, report("B", "delivered", "O1")),
            at(5, order("O2"), order("O3")) + at(9, report("A", "delivered", "O3")),
        ]:
            self.assert_switch(7, events, [], [])

    def test_quotes_no_value(self):
        for fields in [
            {"dropoff": {"lat": "7 Elm Road", "lng": 20}},
            {"dropoff": {"Elm": 7}},
            {"dropoff": {"lat": 777, "lng": 20}},
            {"readyAt": "at Elm Road"},
            {"readyAt": "2777-01-01T10:00Z"},
            {"readyAt": "2026-09-21T14:20:00.777"},
        ]:
            for version in 6, 7:
                with self.assertRaisesRegex(Rejected, "Elm|777") as caught:
                    self.under_each(*at(1, order("O2", **fields)), versions=[version])
                reason = caught.exception.answers[0]["message"]["reason"]
                self.assertEqual("Elm" in reason or "777" in reason, version == 6)
                self.assertIn(*fields, reason)
