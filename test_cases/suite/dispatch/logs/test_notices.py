"""What the desk is told of parcels, far deliveries, rejections and gaps. None changes an answer."""

import json
from unittest import mock

from extras.__main__ import main as extras
from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.rules import Rules
from test_cases.suite.dispatch.events import (
    START,
    DispatcherTest,
    at,
    clock,
    fix,
    online,
    order,
    report,
)
from test_cases.suite.support import ScratchTest, call

SETTINGS = {"channel": "fastbox.timeout", "minutes": 60, "rules": 4}
HOURS_6 = 6 * 3600


def ticks(second):
    return f"{START + second}0000000"


class FarDeliveries(DispatcherTest):
    """The drop-off is 5,000 m north of the pickup."""

    def warnings(self, *events):
        self.dispatcher = Dispatcher(Rules())
        self.send(*at(0, *online("A", 0), order()))
        self.assertIn("delivered", self.statuses(*events))
        return [each for each in self.dispatcher.take_warnings() if "drop-off" in each]

    def test_one_warning_with_the_distance_and_the_fixs_age(self):
        delivered = at(1800, report("A", "delivered"))
        self.assertEqual(
            self.warnings(*delivered, *delivered),
            ["A reported O1 delivered 5.0 km from its drop-off, by a fix 30 min old"],
        )

    def test_a_kilometre_and_the_fixs_accuracy_are_allowed(self):
        for metres, accuracy, count in (4010, 0, 0), (3990, 0, 1), (3990, 20, 0):
            there = at(600, fix("A", metres, accuracy=accuracy), report("A", "delivered"))
            self.assertEqual(len(self.warnings(*there)), count)

    def test_a_driver_who_had_lost_the_order_is_doubted_too(self):
        self.assertEqual(len(self.warnings(*at(3700, report("A", "delivered", retryCount=0)))), 1)

    def test_a_report_that_is_heard_after_its_driver_has_moved_on(self):
        # 250 km/h covers the 4 km beyond the allowance in 57.6 s.
        for later, count in (58, 0), (57, 1):
            events = *at(600 + later, fix("A", 0)), *at(600, report("A", "delivered"))
            self.assertEqual(len(self.warnings(*events)), count)

    def test_while_live_was_away_only_a_fresh_fix_counts(self):
        delivered = at(600, report("A", "delivered"))
        self.assertEqual(self.warnings(SETTINGS, *delivered), [])
        self.assertEqual(len(self.warnings(SETTINGS, *at(590, fix("A", 0)), *delivered)), 1)


class Status(ScratchTest):
    """START is 14:13:20 UTC on 21 September 2026."""

    def status(self, *events):
        lines = [SETTINGS, *clock(0), *at(0, *online("A", 0), *online("B", 500)), *events]
        self.save("".join(json.dumps(each) + "\n" for each in lines), "journal")
        status, out, err = call(extras, "replay", "--status", "journal")
        self.assertEqual((status, err), (0, ""))
        return out

    def test_a_driver_who_declines_or_fails_keeps_the_parcel_only_after_the_pickup(self):
        placed, picked_up = at(1, order()), at(2, report("A", "picked-up"))
        for status in "declined", "failed":
            ended = at(3, report("A", status))
            self.assertIn("A still has O1's parcel", self.status(*placed, *picked_up, *ended))
            self.assertNotIn("parcel", self.status(*placed, *ended))
        after_all = at(4, report("A", "delivered", retryCount=0))
        self.assertNotIn("parcel", self.status(*placed, *picked_up, *ended, *after_all))

    def test_a_hold_grows_though_no_event_comes(self):
        for minutes in 5, 45:
            with mock.patch("time.time", return_value=START + 60 * minutes):
                out = self.status({"channel": "fastbox.hold"})
            self.assertIn(f"held since 14:13:20 UTC, for {minutes} min", out)

    def test_a_far_delivery_is_listed_for_six_hours(self):
        events = *at(1, order()), *at(10, report("A", "delivered"))
        self.assertIn("At 14:13:30 UTC, A reported O1 delivered 5.0 km", self.status(*events))
        self.assertNotIn("drop-off", self.status(*events, *clock(HOURS_6 + 10)))

    def test_a_rejected_order_is_listed_until_it_is_mended_or_six_hours_pass(self):
        bad = at(10, order(dropoff=None))
        self.assertIn("At 14:13:30 UTC, rejected order O1: dropoff", self.status(*bad))
        self.assertIn("rejected", self.status(*bad, *clock(HOURS_6 + 9)))
        for after in at(20, order()), at(HOURS_6 + 10, fix("A")):
            self.assertNotIn("rejected", self.status(*bad, *after))

    def test_a_flood_of_rejections_is_cut_short(self):
        out = self.status(*(at(n, order(n, dropoff=None))[0] for n in range(1, 14)))
        self.assertEqual(out.count("rejected order"), 10)
        self.assertRegex(out, "order 13: .*\n... and 3 earlier")

    def test_a_span_that_is_retried_is_listed_until_live_has_caught_up_past_it(self):
        note = {"channel": "fastbox.missing", "from": ticks(0), "until": ticks(60), "cause": "Off"}
        span = "from 2026-09-21 14:13:20 to 2026-09-21 14:14:20 UTC may be missing: Off"
        for retried, caught_up, is_listed in (True, 59, True), (True, 60, False), (False, 60, True):
            out = self.status({**note, "at": ticks(60), "retried": retried}, *clock(caught_up))
            self.assertEqual((span in out, "known to be open" in out), (is_listed, is_listed))

    def test_a_damaged_note_is_passed_over(self):
        self.assertNotIn("missing", self.status({"channel": "fastbox.missing", "at": []}))
