"""What the dispatcher makes of the notes that `live` puts in a journal."""

import pickle

from extras.dispatch.core.rules import LATEST, Rules
from main import FastBoxError
from test_cases.suite.dispatch.events import (
    DispatcherTest,
    at,
    event,
    online,
    order,
    presence,
    report,
)


class Notes(DispatcherTest):
    rules = Rules()

    def setUp(self):
        super().setUp()
        self.send({"channel": "fastbox.timeout", "minutes": 60, "rules": 2})
        self.send(*at(0, *online("A", 100), order()))

    def clock(self, second):
        return self.statuses(*at(second, event("fastbox.clock")))

    def test_the_summary_can_be_had_between_hearing_and_matching(self):
        """As it is when Ctrl-C lands there."""
        self.assertIn("O1, placed: a driver is free", self.dispatcher.summary()[0])

    def test_an_assign_is_given_up_after_five_minutes_and_its_driver_spared_for_five(self):
        found = [self.clock(second) for second in (0, 299, 301, 600, 602)]
        self.assertEqual(found, [["dispatched"], [], ["placed"], [], ["dispatched"]])

    def note(self, kind, driver="A", retry=0):
        about = {"orderId": "O1", "driverId": driver, "retryCount": retry}
        return self.statuses(*at(1, event(f"fastbox.{kind}", **about)))

    def test_a_refusal_counts_only_for_the_attempt_under_way_until_its_driver_is_told(self):
        self.clock(0)
        self.assertEqual(self.note("refused", driver="B") + self.note("refused", retry=1), [])
        self.assertEqual(self.note("sent") + self.note("refused"), [])

    def test_an_unreachable_driver_who_rejoins_is_tried_again(self):
        self.clock(0)
        self.assertEqual(self.note("refused"), ["placed"])
        self.assertEqual(
            self.assigned(*at(2, presence("A", "leave")), *at(3, presence("A"))), ["O1 A"]
        )

    def test_a_driver_who_timed_out_fails_only_once_the_feeds_have_caught_up(self):
        self.clock(0)
        self.assertEqual(self.statuses(*at(100, presence("A", "timeout"))), [])
        self.assertEqual(self.clock(101), ["failed"])

    def test_an_ended_order_shrinks_to_its_id_and_is_then_forgotten(self):
        self.clock(0)
        self.send(*at(1, report("A", "delivered")))
        self.clock(700)
        self.assertEqual((self.dispatcher.orders.whole, self.send(*at(701, order()))), ({}, []))
        self.clock(21_602)
        self.assertNotIn(b"O1", pickle.dumps(self.dispatcher.orders))
        self.assertEqual(self.dispatcher.orders.status_counts(), {"delivered": 1})

    def test_a_note_of_hiring_with_no_driver_changes_nothing(self):
        before = pickle.dumps(self.dispatcher)
        for channel in "fastbox.hired", "fastbox.removed":
            self.assertRaisesRegex(FastBoxError, "driverId", self.send, *at(9000, event(channel)))
        self.assertEqual(pickle.dumps(self.dispatcher), before)

    def test_a_journal_from_later_rules_is_refused(self):
        with self.assertRaisesRegex(FastBoxError, "needs a later FastBox"):
            self.send({"channel": "fastbox.timeout", "minutes": 60, "rules": LATEST + 1})
