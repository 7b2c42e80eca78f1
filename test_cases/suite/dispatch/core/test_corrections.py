"""Mending an order by cancelling it and sending it again, however the messages are shuffled."""

import json
from itertools import permutations

from extras.dispatch.core.dispatcher import Dispatcher, Rejected
from extras.dispatch.core.rules import Rules
from main import FastBoxError
from test_cases.suite.dispatch.core.versions import BothVersions
from test_cases.suite.dispatch.events import (
    DispatcherTest,
    at,
    cancel,
    north,
    on,
    online,
    order,
    report,
)


class Corrections(DispatcherTest):
    rules = Rules()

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

    def test_other_points_after_a_delivery_are_a_new_order_that_old_reports_do_not_end(self):
        done = at(2, report("A", "delivered", retryCount=0))
        self.send(*done)
        self.assertEqual(self.send(*at(1, order(dropoff=north(900)))), [])
        self.assertEqual(self.assigned(*at(3, order(dropoff=north(900)))), ["O1 A"])
        self.assertEqual((self.send(*done), self.dispatcher.ignored_orders()), ([], []))

    def test_a_bad_order_after_a_delivery_is_not_answered(self):
        self.send(*at(1, report("A", "delivered")))
        with self.assertRaisesRegex(FastBoxError, "^order O1: pickup must"):
            self.send(*at(2, order(pickup=None)))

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

    def test_one_dated_at_the_very_moment_of_the_cancellation_is_no_correction(self):
        self.assertEqual(self.statuses(*at(1, cancel(), order(flat=2))), ["cancelled"])

    def test_of_two_that_overtake_their_cancellation_the_later_counts(self):
        self.send(*at(4, order(flat=4)), *at(3, order(flat=3)))
        [_, assign] = on("driver.A.commands", self.send(*at(2, cancel())))
        self.assertEqual(assign["details"], {"flat": 4})

    def test_an_identical_order_after_the_cancellation_is_warned_of_and_counted_once(self):
        self.send(*at(1, cancel()), *at(0, order(flat=1, name_="x")))
        self.assertEqual(self.dispatcher.take_warnings(), [])
        self.assertEqual(self.send(*at(2, order(flat=1, name_="x")) * 2), [])
        [warning] = self.dispatcher.take_warnings()
        self.assertIn("ignored order O1: it repeats one that was cancelled", warning)
        self.assertEqual(self.dispatcher.summary()[0], "Passed over: 1 order ignored")

    def test_an_order_counts_as_ignored_only_until_its_cancellation_arrives(self):
        self.send(*at(3, order(flat=2)))
        self.assertEqual(self.dispatcher.summary()[0], "Passed over: 1 order ignored")
        self.send(*at(2, cancel()))
        self.assertNotIn("ignored", str(self.dispatcher.summary()))

    def test_whatever_overtakes_what_the_last_message_sent_decides(self):
        sent = [order(flat=1), cancel(), order(flat=2), cancel(), order(flat=3), cancel()]
        for count, left_open in (3, [{"flat": 2}]), (4, []), (6, []):
            for heard in permutations(sent[:count]):
                self.dispatcher = Dispatcher(Rules())
                self.send(*heard)
                orders = self.dispatcher.orders.whole.values()
                self.assertEqual([json.loads(o.details) for o in orders if o.is_open], left_open)


class OlderJournals(BothVersions):
    def test_a_correction(self):
        found = self.under_each(*at(1, cancel()), *at(2, order(flat=2)))
        self.assertEqual(found, [[], ["placed", "dispatched"]])

    def test_an_order_too_large_once_escaped_is_only_rejected_from_version_3(self):
        self.dispatcher = Dispatcher(Rules(version=2))
        self.assertEqual(self.statuses(order(n="\x7f" * 5200)), ["placed"])

    def test_a_cancellation_that_overtakes_a_correction(self):
        events = *at(1, cancel()), *at(3, cancel()), *at(2, order(flat=2))
        found = self.under_each(*events, versions=(3, 4))
        self.assertEqual(found, [["placed", "dispatched"], ["placed", "cancelled"]])
