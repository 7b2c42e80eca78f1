"""An order whose driver goes out of reach, is removed, or cannot be told."""

from test_cases.suite.dispatch.core.versions import BothVersions
from test_cases.suite.dispatch.events import (
    at,
    event,
    fix,
    order,
    report,
)


class LostDrivers(BothVersions):
    def test_a_retry_stops_waiting_for_a_driver_who_goes_out_of_reach(self):
        events = at(1, order(2), report("A", "failed")) + at(60, fix("B", 1990))
        self.assertEqual(self.under_each(*events, radius=2), [[], []])
        found = self.under_each(*events, *at(70, fix("B", 2010)), radius=2)
        self.assertEqual(found, [[], ["dispatched"]])

    def test_removing_a_driver_takes_its_order_back(self):
        removed = at(2, event("fastbox.removed", driverId="A"))
        self.assertEqual(self.under_each(*removed), [[], ["placed", "dispatched"]])
        self.assertEqual(self.updates[0]["reason"], "driver-removed")
        self.assertEqual([self.updates[1][key] for key in ("driverId", "retryCount")], ["B", 0])
        self.assertEqual(self.statuses(*at(3, report("A", "delivered"))), ["delivered"])
        self.assertEqual(self.under_each(*at(1, report("A", "picked-up")), *removed), [[], []])
        self.assertIn("A was removed, but keeps O1", *self.dispatcher.take_warnings())

    def test_an_assign_that_is_too_large_bars_no_driver(self):
        about = {"orderId": 2, "driverId": "B", "retryCount": 0, "tooLarge": True}
        events = at(1, order(2), event("fastbox.refused", **about))
        self.assertEqual(self.under_each(*events), [["placed"], ["cancelled"]])
        self.assertEqual(self.assigned(*at(2, order(3))), ["3 B"])
