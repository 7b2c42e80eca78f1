"""An order that is sent again after its delivery is not driven twice."""

import unittest

from test_cases.suite.dispatch.events import (
    DispatcherTest,
    at,
    cancel,
    north,
    online,
    order,
    report,
)
from test_cases.suite.dispatch.shift import outcome


class Resends(DispatcherTest):
    def setUp(self):
        super().setUp()
        self.send(*at(0, *online("A"), order()), *at(1, report("A", "delivered")))

    def resend(self, second, metres):
        """Whether it is placed, and whether the desk is told."""
        self.dispatcher.take_warnings()
        is_placed = bool(self.send(*at(second, order(dropoff=north(metres)))))
        return is_placed, bool(self.dispatcher.take_warnings())

    def test_only_a_door_over_200_metres_from_every_use_makes_a_new_order(self):
        self.assertEqual(self.resend(2, 5199), (False, True))
        self.assertEqual(self.resend(3, 5201), (True, False))
        self.assertEqual(self.resend(4, 5000), (False, False))
        self.send(*at(5, report("A", "delivered")))
        for second, metres, is_told in (6, 5000, False), (7, 4900, True), (8, 5400, True):
            self.assertEqual(self.resend(second, metres), (False, is_told))

    def test_each_use_counts_for_its_own_6_hours(self):
        self.send(*at(9, order(dropoff=north(900))), *at(3600, report("A", "delivered")))
        self.assertEqual(self.resend(6 * 3600, 5000), (False, False))
        self.assertTrue(self.resend(6 * 3600 + 1, 5000)[0])

    def test_a_cancelled_second_use_may_be_corrected_but_does_not_free_the_first(self):
        self.send(*at(2, order(dropoff=north(900))), *at(3, cancel()))
        self.assertEqual(self.resend(4, 5000), (False, False))
        self.assertEqual(self.resend(5, 910), (True, False))

    def test_an_edit_that_overtakes_the_delivery_is_not_placed(self):
        self.send(*at(2, order("O2")), *at(4, order("O2", dropoff=north(5010))))
        self.assertEqual(self.statuses(*at(3, report("A", "delivered", "O2"))), ["delivered"])


class Shifts(unittest.TestCase):
    runs_apart = True

    def test_version_7_beats_the_two_before_it(self):
        *earlier, (twice, minutes, undelivered) = (outcome(version, 8) for version in (5, 6, 7))
        self.assertLess(twice, min(each[0] for each in earlier))
        self.assertLess(minutes, min(each[1] for each in earlier))
        self.assertEqual(undelivered, 0)
