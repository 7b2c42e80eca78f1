"""The limits, each at its boundary. Times are seconds from the test's beginning."""

import json

from extras.dispatch.core.rules import Rules
from test_cases.suite.dispatch.events import (
    START,
    DispatcherTest,
    at,
    event,
    fix,
    on,
    online,
    order,
    presence,
    report,
)


class Limited(DispatcherTest):
    rules = Rules()

    def setUp(self):
        super().setUp()
        self.send(*at(0, *online("A", 100), *online("B", 500), order()))

    def reasons(self, *events):
        return [
            failure["reason"] for failure in on("dispatch.failed-deliveries", self.send(*events))
        ]

    def test_any_event_brings_a_deadline_due_and_a_new_status_renews_it(self):
        self.send(*at(3000, report("A", "picked-up")), *at(3500, report("A", "picked-up")))
        self.assertEqual(self.reasons(*at(6599, fix("A", 100)), {"channel": "chat"}), [])
        out = self.send(*at(6601, event("chat")))
        self.assertEqual(on("dispatch.failed-deliveries", out)[0]["reason"], "timed-out")
        self.assertEqual(on("driver.B.commands", out)[0]["retryCount"], 1)
        self.assertEqual(self.statuses(*at(6602, report("A", "delivered"))), ["delivered"])
        self.assertEqual(self.send(*at(99_999, event("chat"))), [])

    def test_reconnecting_keeps_the_order(self):
        for second in 10, 100, 200, 300:
            blip = *at(second, presence("A", "leave")), *at(second + 59, presence("A"))
            self.assertEqual(self.statuses(*blip), [])
        blinked = event("driver.A.location", action="interval", join=["A"], leave=["A"])
        self.assertEqual(self.statuses(*at(400, blinked), *at(999, event("chat"))), [])

    def test_staying_away_fails_it_and_leaving_again_buys_no_time(self):
        self.assertEqual(
            self.send(*at(10, presence("A", "leave")), *at(69, presence("A", "leave"))), []
        )
        self.assertEqual(self.reasons(*at(71, presence("A"))), ["driver-offline"])

    def test_a_presence_timeout_fails_it_at_once(self):
        self.send(*at(10, presence("A", "leave")))
        self.assertEqual(self.reasons(*at(31, presence("A", "timeout"))), ["driver-offline"])

    def test_drivers_going_home_together_cost_one_retry(self):
        self.send(*at(1, *online("C"), *online("D")))
        gone = at(10, *(presence(driver, "leave") for driver in "ABCD"))
        self.assertEqual(self.statuses(*gone, *at(99, event("chat"))), ["failed"])

    def test_an_old_position_is_forgotten_on_rejoining_only(self):
        self.send(*at(1, *online("C", 600), *online("D", 700)), *at(2, presence("C", "leave")))
        self.send(*at(3, presence("B", "leave")), *at(899, presence("B")), *at(902, presence("C")))
        self.assertEqual(self.assigned(*at(903, presence("D"), order(2), order(3))), ["2 B", "3 D"])

    def test_a_fix_that_is_old_on_arrival_is_ignored(self):
        dated = fix("A", 0, timestamp=(START + 10) * 1000)
        self.assertEqual(self.statuses(*at(911, dated)), [])
        self.assertEqual(self.statuses(*at(909, dated)), ["driver-arrived-pickup"])

    def test_a_jump_is_held_back_until_the_next_fix_agrees(self):
        self.send(*at(1, report("A", "picked-up")))
        jump = at(5, fix("A", 5000))
        self.assertEqual(self.statuses(*jump, *jump, *at(10, fix("A", 120))), [])
        self.assertEqual(self.statuses(*at(15, fix("A", 5000))), [])
        self.assertEqual(self.statuses(*at(20, fix("A", 4990))), ["driver-nearby"])

    def test_a_second_wild_fix_elsewhere_confirms_nothing(self):
        self.send(*at(1, report("A", "picked-up")))
        self.assertEqual(self.statuses(*at(5, fix("A", 20_000)), *at(10, fix("A", 5000))), [])

    def test_the_top_speed(self):
        # 4,900 m at 250 km/h takes 70.56 s.
        for second, statuses in (70, []), (71, ["driver-nearby"]):
            self.setUp()
            self.send(*at(1, report("A", "picked-up")))
            self.assertEqual(self.statuses(*at(second, fix("A", 5000))), statuses)

    def test_a_retry_prefers_a_driver_who_has_not_failed_it_but_does_not_wait_for_one(self):
        self.send(*at(1, *online("C", 900)))
        failures = at(2, *(report(driver, "failed") for driver in "ABC"))
        self.assertEqual(self.assigned(*failures), ["O1 B", "O1 C", "O1 A"])

    def test_only_the_driver_may_publish_its_report(self):
        self.assertEqual(self.send(*at(1, report("A", "failed") | {"publisher": "B"})), [])
        for publisher, status in ("A", "picked-up"), ("driver-A", "delivered"):
            own = report("A", status) | {"publisher": publisher}
            self.assertEqual(self.statuses(*at(2, own)), [status])

    def test_any_reason_fits_in_a_message(self):
        out = self.send(*at(1, report("A", "failed", reason="\U0001f415" * 8000)))
        self.assertLess(max(len(json.dumps(answer)) for answer in out), 32 * 1024)
