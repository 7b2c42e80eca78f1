"""Version 3 of the rules, and that version 2 still decides as it did."""

import json

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.guards import Guards
from extras.dispatch.core.outbox import Rejected
from test_cases.suite.dispatch.events import (
    DispatcherTest,
    at,
    cancel,
    event,
    fix,
    on,
    online,
    order,
    presence,
    report,
)

HOLD = {"channel": "fastbox.hold"}


class Corrections(DispatcherTest):
    guards = Guards()

    def setUp(self):
        super().setUp()
        self.send(*at(0, *online("A"), order(flat=1, name_="x")))

    def test_other_contents_after_a_cancellation_are_a_new_order(self):
        self.send(*at(1, cancel()))
        self.assertEqual(self.send(*at(2, order(name_="x", flat=1))), [])
        [assign] = on("driver.A.commands", self.send(*at(3, order(flat=2))))
        self.assertEqual((assign["details"], assign["retryCount"]), ({"flat": 2}, 0))
        late = *at(1, cancel(), report("A", "delivered", retryCount=0)), *at(0, order(flat=1))
        self.assertEqual(self.send(*late), [])

    def test_also_once_the_first_is_only_an_id(self):
        self.send(*at(1, cancel()))
        self.dispatcher.orders.shrink(self.dispatcher.latest_time() + 10**10)
        self.assertEqual(self.send(*at(2000, order(flat=1, name_="x"))), [])
        self.assertEqual(self.assigned(*at(2001, order(flat=2))), ["O1 A"])

    def test_a_correction_that_overtakes_its_cancellation(self):
        self.assertEqual(self.send(*at(3, order(flat=2))), [])
        self.assertEqual(self.statuses(*at(2, cancel())), ["cancelled", "placed", "dispatched"])

    def test_not_before_the_cancellation_nor_after_a_delivery(self):
        self.assertEqual(self.statuses(*at(1, order(flat=2)), *at(2, cancel())), ["cancelled"])
        self.send(*at(3, order(2), report("A", "delivered", 2)))
        self.assertEqual(self.send(*at(4, order(2, flat=2))), [])

    def test_a_bad_correction_is_rejected(self):
        self.send(*at(1, cancel()))
        with self.assertRaises(Rejected):
            self.send(*at(2, order(pickup=None)))

    def test_an_order_that_outgrows_a_message_once_escaped_is_rejected(self):
        [*_, assign] = on(
            "driver.A.commands", self.send(*at(1, cancel(), order(2, n="\x7f" * 5100)))
        )
        self.assertLess(len(json.dumps(assign)), 32 * 1024)
        with self.assertRaisesRegex(Rejected, "once escaped"):
            self.send(*at(2, order(3, n="\x7f" * 5200)))


class BothVersions(DispatcherTest):
    def under_each(self, *events, radius=None):
        """The statuses that the last event brings, in journals of versions 2 and 3."""
        found = []
        for rules in 2, 3:
            self.dispatcher = Dispatcher(Guards())
            settings = {"channel": "fastbox.timeout", "minutes": 10, "rules": rules}
            self.send({**settings, "radius": radius}, *at(0, event("fastbox.clock")))
            self.send(*at(0, *online("A", 100), *online("B", 500), order()))
            self.send(*at(0, event("fastbox.sent", orderId="O1", driverId="A", retryCount=0)))
            self.send(*events[:-1])
            self.updates = on("dispatch.status-updates", self.send(events[-1]))
            found.append([update["status"] for update in self.updates])
        return found

    def test_a_correction(self):
        found = self.under_each(*at(1, cancel()), *at(2, order(flat=2)))
        self.assertEqual(found, [[], ["placed", "dispatched"]])

    def test_an_order_too_large_once_escaped_is_only_rejected_from_version_3(self):
        self.dispatcher = Dispatcher(Guards(rules=2))
        self.assertEqual(self.statuses(order(n="\x7f" * 5200)), ["placed"])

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

    def test_time_away_does_not_count(self):
        # 4 of its 10 minutes are used before the hold, so it has until 6 minutes after that ends.
        def clocks(*seconds):
            return [each for second in seconds for each in at(second, event("fastbox.clock"))]

        restart = {"channel": "fastbox.timeout", "minutes": 10}
        events = [*clocks(240), HOLD, *at(2000, event("chat")), HOLD]
        self.assertEqual(self.under_each(*events, *clocks(3000)), [["failed", "dispatched"], []])
        self.assertEqual(
            [self.statuses(each) for each in clocks(3359, 3361)], [[], ["failed", "dispatched"]]
        )
        self.under_each(*clocks(240))
        self.assertEqual(self.statuses({**restart, "rules": 3}, *clocks(3000, 3359)), [])

    def test_a_deadline_that_had_passed_before_the_hold_stands(self):
        events = *at(700, event("chat")), HOLD, *at(710, event("fastbox.clock"))
        self.assertEqual(self.under_each(*events), [["failed", "dispatched"]] * 2)

    def test_a_grace_that_began_while_away_runs_from_the_return(self):
        events = HOLD, *at(100, presence("A", "leave")), *at(500, event("fastbox.clock"))
        self.assertEqual(self.under_each(*events), [["failed", "dispatched"], []])
        self.assertIn("A has gone offline with O1", self.dispatcher.take_warnings())
        found = [self.statuses(*at(second, event("fastbox.clock"))) for second in (559, 561)]
        self.assertEqual(found, [[], ["failed", "dispatched"]])

    def test_an_assign_that_is_too_large_bars_no_driver(self):
        about = {"orderId": 2, "driverId": "B", "retryCount": 0, "tooLarge": True}
        events = at(1, order(2), event("fastbox.refused", **about))
        self.assertEqual(self.under_each(*events), [["placed"], ["cancelled"]])
        self.assertEqual(self.assigned(*at(2, order(3))), ["3 B"])
