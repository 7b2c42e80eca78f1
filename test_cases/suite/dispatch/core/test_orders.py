"""An order: reassigning it, its radius, its details, and its number's reuse."""

import json

from extras.dispatch.core.dispatcher import Dispatcher, Rejected
from extras.dispatch.core.rules import Rules
from main import FastBoxError
from test_cases.suite.dispatch.events import (
    DispatcherTest,
    at,
    cancel,
    fix,
    north,
    on,
    online,
    order,
    presence,
    reassign,
    report,
)


class Orders(DispatcherTest):
    rules = Rules()

    def setUp(self):
        super().setUp()
        self.send(*at(0, *online("A", 100), *online("B", 500), *online("C", 900)))

    def test_reassigning_uses_no_retry_and_says_why(self):
        out = self.send(*at(1, order()), *at(2, reassign()))
        self.assertEqual(on("driver.A.commands", out)[1]["reason"], "reassigned")
        self.assertEqual(on("driver.B.commands", out)[0]["retryCount"], 0)
        self.assertEqual(on("dispatch.failed-deliveries", out), [])

    def test_to_a_named_driver_only_if_available(self):
        self.send(*at(1, order(), order("O2")))
        for second, wish in enumerate(
            [reassign(driverId="B"), reassign(driverId="Z"), reassign(9)]
        ):
            self.assertEqual(self.send(*at(2 + second, wish)), [])
            self.assertIn("cannot reassign", *self.dispatcher.take_warnings())
        self.send(*at(5, cancel("O2")))
        self.assertEqual(self.assigned(*at(6, reassign(driverId="C"))), ["O1 C"])

    def test_a_wish_from_before_the_order_changed_hands_is_refused(self):
        self.send(*at(1, order()), *at(5, report("A", "failed")))
        self.assertEqual(self.send(*at(3, reassign())), [])
        self.assertIn("it has changed hands since", *self.dispatcher.take_warnings())

    def test_a_retry_goes_back_once_the_only_other_driver_in_reach_has_left(self):
        self.dispatcher = Dispatcher(Rules(radius_km=2))
        self.send(*at(0, *online("B", 500), order(2), *online("A", 100), order()))
        self.assertEqual(self.assigned(*at(1, report("A", "failed"))), [])
        self.assertEqual(self.assigned(*at(2, presence("B", "leave"))), ["O1 A"])

    def test_a_number_is_free_six_hours_after_its_order_ended(self):
        self.send(*at(1, order()), *at(100, report("A", "delivered")))
        self.dispatcher.take_warnings()  # A was far from the drop-off.
        self.assertEqual((self.send(*at(200, order())), self.dispatcher.take_warnings()), ([], []))
        self.assertEqual(self.send(*at(21_699, order(flat=7))), [])
        self.assertIn("has been delivered", *self.dispatcher.take_warnings())
        self.assertEqual(self.assigned(*at(21_700, order())), ["O1 A"])
        self.assertEqual(self.send(*at(100, report("A", "delivered", retryCount=0))), [])

    def test_the_radius(self):
        self.dispatcher = Dispatcher(Rules(radius_km=50))
        self.assertEqual(self.statuses(*at(0, *online("A", 50_010), order())), ["placed"])
        self.assertIn("within the radius of 50 km", self.dispatcher.summary()[0])
        self.assertEqual(self.assigned(*at(5, fix("A", 49_990))), ["O1 A"])

    def test_a_drop_off_over_500_km_from_its_pickup_is_rejected(self):
        self.assertEqual(self.assigned(*at(1, order(dropoff=north(499_990)))), ["O1 A"])
        with self.assertRaisesRegex(Rejected, "500.1 km .* are latitude and longitude swapped"):
            self.send(*at(2, order(2, dropoff=north(500_100))))

    def test_other_fields_reach_the_driver_and_nobody_else(self):
        out = self.send(*at(1, order(phone="555", dropoff={**north(9), "address": "7 Élm"})))
        details = {"phone": "555", "dropoff": {"address": "7 Élm"}}
        self.assertEqual(on("driver.A.commands", out)[0]["details"], details)
        self.assertEqual(json.dumps(out).count('555"'), 1)
        self.assertEqual(self.assigned(*at(2, order(2, n="x" * 8184))), ["2 B"])  # With {"n":""}.
        with self.assertRaisesRegex(FastBoxError, "rejected order 3: .*8 KiB"):
            self.send(*at(3, order(3, n="x" * 8185)))
