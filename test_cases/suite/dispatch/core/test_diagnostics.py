"""What replay says about the events it passed over, and the orders still open."""

import json

from extras.__main__ import main as extras
from test_cases.suite.dispatch.events import (
    START,
    at,
    cancel,
    event,
    fix,
    online,
    order,
    presence,
    report,
)
from test_cases.suite.support import ScratchTest, call


class Diagnostics(ScratchTest):
    def stderr(self, events, *flags):
        log = self.save("\n".join(map(json.dumps, events)), "log")
        status, _, err = call(extras, "replay", log, *flags)
        self.assertEqual(status, 0)
        return err.splitlines()

    def test_one_warning_for_each_cause_and_driver_and_a_count_of_all(self):
        stray = report("B", "delivered")
        events = [*online("A"), order(), stray, stray, report("B", "failed"), fix("C"), fix("C")]
        events += [report("B", "failed", "O9"), cancel("O9"), fix("A", 90_000)]
        *warnings, counts, _, _ = self.stderr(events)
        causes = "not hold", "C sends fixes but never", "no such order", "cancel O9", "250 km/h"
        self.assertEqual(len(warnings), len(causes))
        for warning, line, cause in zip(warnings, [4, 7, 9, 10, 11], causes):
            self.assertRegex(warning, f"^log: line {line}: warning: .*{cause}")
        self.assertEqual(
            counts,
            "Passed over: 3 reports not believed, 2 fixes from a driver who never joined, "
            "1 cancellation of an unknown order, 1 fix refused",
        )

    def test_repeats_and_late_events_are_quiet(self):
        late_fix, events = fix("A"), [*online("A", 4500), order()]
        events += [report("A", "failed", retryCount=0)]
        late_pickup, done = report("A", "picked-up", retryCount=1), report("A", "delivered")
        events += [late_fix, done, late_pickup, done, report("A", "failed", retryCount=0), cancel()]
        self.assertEqual(self.stderr(events), ["Orders: 1 delivered, 0 cancelled, 0 still open"])

    def test_warnings_and_open_orders_are_bounded(self):
        lines = self.stderr([*(fix(f"D{n}") for n in range(500)), *map(order, range(50))])
        self.assertEqual(len(lines), 20 + 1 + 5 + 1 + 1)
        self.assertIn("500 fixes", lines[20])
        self.assertIn("and 45 more", lines[-2])

    def test_why_an_order_is_open(self):
        resting = presence("A", state={"status": "break"})
        two = [*online("A", 100), *online("B"), order(), order(2)]
        for events, reason in [
            ([order()], "no driver is present"),
            ([presence("A"), order()], "has a known position"),
            ([resting, fix("A"), order()], "no driver is taking orders"),
            ([*online("A"), order()], "A holds it"),
            ([*online("A"), order(2), order()], "is busy"),
            ([*online("A"), order(), report("A", "declined")], "has declined it"),
            ([*two, report("A", "failed")], "a driver other than A"),
        ]:
            self.assertRegex("\n".join(self.stderr(events)), f"Open: O1, .*{reason}")

    def test_drivers_with_different_reasons_are_each_accounted_for(self):
        resting = presence("B", state={"status": "break"}), fix("B")
        events = [*online("A"), *resting, order(), report("A", "declined")]
        self.assertRegex(
            self.stderr(events)[0], "placed: A has declined .*, and B is not taking orders$"
        )
        events += [*online("C", 5000), *online("D", 6000), presence("E")]
        self.assertRegex(
            self.stderr(events[:4] + events[6:] + events[4:6], "--radius", 2)[0],
            "A has declined .*2 drivers are beyond the radius of 2 km, and B .*E has no position$",
        )

    def warnings(self, *events):
        return [line.partition("warning: ")[2] for line in self.stderr(events) if "warning" in line]

    def test_the_cap_lapses_after_an_hour_and_at_a_restart(self):
        strays = [fix(f"D{n}") for n in range(30)]
        self.assertEqual(len(self.warnings(*at(0, *strays), *at(3599, *strays))), 20)
        self.assertEqual(len(self.warnings(*at(0, *strays), *at(3600, *strays))), 40)
        restart = {"channel": "fastbox.timeout", "minutes": 60}
        self.assertEqual(len(self.warnings(*at(0, *strays), restart, *at(1, *strays))), 40)

    def test_what_the_desk_is_warned_of_and_its_nearest_quiet_case(self):
        def dated(second, behind):
            return at(second, fix("A", timestamp=(START + second - behind) * 1000))

        ready, gone = at(0, *online("A")), at(10, presence("A", "leave"))
        holding = [*ready, *at(1, order())]
        picked_up = [*holding, *at(2, report("A", "picked-up"))]
        for words, events, quiet in [
            (
                "other details .* cancel it and send it again",
                [*holding, order(note="x")],
                [*holding, order()],
            ),
            ("position 1.0 hours old", [*ready, *at(3601, order())], [*ready, *at(3599, order())]),
            (
                "A is absent but",
                [*ready, *gone, *dated(20, 0), *dated(41, 0)],
                [*ready, *gone, *dated(20, 0), *dated(40, 0)],
            ),
            (
                "A is absent but",
                [*ready, *gone, *dated(98, 0), *dated(99, 0)],
                [*ready, *gone, *dated(99, 0)],
            ),
            (
                "A has lost O1, but still",
                [*picked_up, *at(3, cancel())],
                [*holding, *at(3, cancel())],
            ),
            (
                "A has lost O1",
                [*picked_up, *at(3, order(reassign=True))],
                [*picked_up, *at(3, report("A", "failed"))],
            ),
            ("A has lost O1", [*picked_up, *gone, *at(911, event("chat"))], [*picked_up, *gone]),
            (
                "clock",
                [*ready, *dated(5, 3600), *dated(35, 3600)],
                [*ready, *dated(5, 3600), *dated(35, 3630)],
            ),
            (
                "clock",
                [*ready, *dated(5, 3600), *dated(35, 3600)],
                [*ready, *dated(5, 3600), *dated(6, 3500)],
            ),
        ]:
            with self.subTest(words):
                self.assertRegex("|".join(self.warnings(*events)), words)
                self.assertNotRegex("|".join(self.warnings(*quiet)), words)

    def test_a_wait_of_15_minutes_is_warned_of_once_with_its_reason(self):
        def ticks(*seconds):
            return [each for second in seconds for each in at(second, event("chat"))]

        declined = [*at(0, *online("A"), order()), *at(100, report("A", "declined"))]
        self.assertEqual(self.warnings(*declined, *ticks(999)), [])
        restart = {"channel": "fastbox.timeout", "minutes": 60}
        [warning] = self.warnings(*declined, *ticks(1001, 2000), restart, *ticks(3000))
        self.assertRegex(warning, "^O1 has waited 15 minutes for a driver: every driver has decl")
        for end in online("B"), [cancel()]:
            self.assertEqual(self.warnings(*declined, *at(900, *end), *ticks(1001)), [])

    def test_a_backlog_that_is_assigned_as_soon_as_the_hold_ends_brings_no_warning(self):
        events = {"channel": "fastbox.timeout", "minutes": 60, "rules": 4}, *at(0, order())
        self.assertEqual(
            self.warnings(*events, *at(1000, *online("A"), event("fastbox.clock"))), []
        )

    def test_the_timeout_flag(self):
        events = [
            *at(0, *online("A"), order()),
            *at(121, event("chat")),
            *at(122, report("A", "failed", retryCount=0)),
        ]
        self.assertIn("another attempt", self.stderr(events, "--timeout", 2)[0])
        self.assertNotIn("another attempt", self.stderr(events)[0])

    def test_the_radius_and_the_lead_flags(self):
        far = at(0, *online("A", 100_100), order())
        self.assertIn("within the radius of 100 km", self.stderr(far)[0])
        self.assertIn("A holds it", self.stderr(far, "--radius", "none")[0])
        booked = at(0, *online("A"), order(readyAt=(START + 600) * 1000))
        self.assertIn("A holds it", self.stderr(booked)[0])
        self.assertIn("it is booked", self.stderr(booked, "--lead-minutes", 0)[0])
