"""An order with a time at which it is ready. START is 14:13:20 UTC on 21 September 2026."""

from itertools import product

from extras.dispatch.core.dispatcher import Rejected
from extras.dispatch.core.protocol import settings_note
from extras.dispatch.core.rules import Rules
from test_cases.suite.dispatch.events import (
    START,
    DispatcherTest,
    at,
    cancel,
    clock,
    on,
    online,
    order,
    presence,
    reassign,
    report,
)

IN_TWO_HOURS = (START + 7200) * 1000  # So it is offered at second 5400.


class Bookings(DispatcherTest):
    def setUp(self):
        super().setUp()
        self.send(*at(0, *online("A")))

    def test_placed_at_once_and_offered_30_minutes_ahead_in_any_form(self):
        forms = IN_TWO_HOURS, str(IN_TWO_HOURS), START + 7200, "2026-09-21T21:43:20+05:30"
        forms += "2026-09-21T16:13:20z", "2026-09-21 11:13:20 -05"
        for key, form in product(["readyAt", "ready_at"], forms):
            self.setUp()
            self.assertEqual(self.statuses(*at(0, order(**{key: form})), *clock(5399)), ["placed"])
            [assign] = on("driver.A.commands", self.send(*clock(5400)))
            self.assertEqual(assign["details"], {key: form})

    def test_a_time_that_is_near_past_or_empty_holds_nothing_up(self):
        for ready in (START + 1800) * 1000, "0001-01-01T00:00:00", None, "", 0:
            self.setUp()
            self.assertEqual(self.assigned(*at(0, order(readyAt=ready))), ["O1 A"])

    def test_a_time_that_cannot_be_meant_is_rejected(self):
        for fields, cause in [
            ({"readyAt": "14:00"}, "readyAt must be milliseconds"),
            ({"readyAt": "2026-09-21T16:13:20"}, "readyAt has no time zone"),
            ({"ready_at": "2026-09-21 09:00"}, "ready_at has no time zone"),
            ({"ready_at": IN_TWO_HOURS * 1000}, "ready_at is over a year ahead"),
            ({"readyAt": IN_TWO_HOURS, "ready_at": IN_TWO_HOURS + 1}, "disagree"),
        ]:
            self.assertRaisesRegex(Rejected, cause, self.send, *at(0, order(**fields)))

    def test_it_holds_no_driver_and_queues_by_when_it_is_offered(self):
        self.send(*at(0, order(readyAt=IN_TWO_HOURS)))
        self.assertEqual(self.assigned(*at(5000, order(2), order(3))), ["2 A"])
        self.send(*at(5400, order(4)))
        for done, taken in (2, "3 A"), (3, "O1 A"):
            self.assertEqual(self.assigned(*at(5500, report("A", "delivered", done))), [taken])

    def test_drivers_who_go_off_duty_at_that_very_moment_do_not_get_it(self):
        self.send(*at(0, *online("B"), order(readyAt=IN_TWO_HOURS)))
        off = [presence(name, "state-change", state={"status": "off"}) for name in "AB"]
        self.assertEqual(self.assigned(*at(5400, *off), *clock(5400)), [])

    def test_it_can_be_cancelled_ahead_of_time(self):
        self.send(*at(0, order(readyAt=IN_TWO_HOURS)))
        self.assertEqual(self.statuses(*at(5000, cancel()), *clock(5401)), ["cancelled"])

    def test_it_cannot_be_given_to_a_driver_before_it_is_offered(self):
        self.send(*at(0, order(readyAt=IN_TWO_HOURS), *online("B", 900)))
        self.assertEqual(self.send(*at(5000, reassign(driverId="B"))), [])
        self.assertIn("cannot reassign O1: it is booked for", *self.dispatcher.take_warnings())
        self.assertEqual(self.assigned(*clock(5400)), ["O1 A"])
        self.assertEqual(self.assigned(*at(5401, reassign(driverId="B"))), ["O1 B"])

    def test_its_timeout_runs_from_its_ready_time(self):
        self.send(*at(0, order(readyAt=IN_TWO_HOURS)), *clock(5400))
        self.assertEqual([self.statuses(*clock(s))[:1] for s in (10_799, 10_801)], [[], ["failed"]])

    def test_the_desk_is_told_why_it_waits_and_warned_only_15_minutes_after_the_offer(self):
        self.send(*at(0, presence("A", "leave"), order(readyAt=IN_TWO_HOURS)), *clock(5000))
        why = "it is booked for 2026-09-21 16:13, and is offered from 2026-09-21 15:43 UTC"
        self.assertIn(why, self.dispatcher.summary()[0])
        self.assertEqual(self.dispatcher.next_deadline(), (START + 5400) * 10**7 - 1)
        for second, count in (6300, 0), (6301, 1):
            self.send(*clock(second))
            self.assertEqual(len(self.dispatcher.take_warnings()), count)

    def test_a_restart_with_another_lead_moves_the_offer(self):
        self.send(*at(0, order(readyAt=IN_TWO_HOURS)), settings_note(Rules(lead_minutes=60)))
        self.assertEqual([self.assigned(*clock(s)) for s in (3599, 3600)], [[], ["O1 A"]])
