"""Version 2 of the rules: which fix to believe, and when a driver has really gone or failed."""

from extras.dispatch.core.rules import Rules
from test_cases.suite.dispatch.events import (
    START,
    DispatcherTest,
    at,
    event,
    fix,
    online,
    order,
    presence,
    report,
)

CHAT = event("chat")


class Fixes(DispatcherTest):
    rules = Rules()

    def test_a_negative_accuracy_is_no_fix(self):
        self.send(*at(0, *online("A", 100), order()))
        self.assertEqual(self.statuses(*at(5, fix("A", 0, accuracy=-1))), [])
        self.assertEqual(self.statuses(*at(6, fix("A", 0, accuracy=0))), ["driver-arrived-pickup"])

    def test_a_coarse_fix_wins_an_order_only_when_nobody_has_better(self):
        fleet = *online("A", 100, accuracy=501), *online("B", 900, accuracy=500)
        self.assertEqual(self.assigned(*at(0, *fleet, order(1), order(2))), ["1 B", "2 A"])

    def test_a_coarse_fix_displaces_a_good_one_only_once_that_is_stale(self):
        self.send(*at(0, *online("A", 100), *online("B", 500)))
        for second, winner in (899, "A"), (901, "B"):
            self.send(*at(second, fix("A", 100, accuracy=2000)))
            self.assertEqual(self.assigned(*at(second, order(second))), [f"{second} {winner}"])
            self.send(*at(second, report(winner, "delivered", second)))

    def test_a_good_fix_after_a_coarse_one_is_no_jump(self):
        self.send(*at(0, *online("A", 9000, accuracy=9000), *online("B", 500)))
        self.assertEqual(self.assigned(*at(1, fix("A", 100), order())), ["O1 A"])

    def test_fixes_from_a_clock_hours_ahead_keep_their_order(self):
        def dated(second, metres):
            return fix("A", metres, timestamp=(START + 8 * 3600 + second) * 1000)

        self.send(*at(0, presence("A"), *online("B", 500)), *at(20, dated(20, 400)))
        self.assertEqual(self.assigned(*at(30, dated(10, 600), order())), ["O1 A"])


class Holding(DispatcherTest):
    rules = Rules()

    def setUp(self):
        super().setUp()
        self.send(*at(0, *online("A", 1000), *online("B", 2000), order()))

    def test_fixes_renew_the_grace_but_bring_no_new_order(self):
        for action in "leave", "timeout":
            self.setUp()
            self.send(*at(30, presence("A", action)), *at(89, fix("A", 1000)))
            self.assertEqual(self.statuses(*at(148, CHAT)), [])
            self.assertEqual(self.statuses(*at(150, CHAT)), ["failed", "dispatched"])
            self.assertEqual(self.statuses(*at(151, fix("A", 1000), order(2))), ["placed"])

    def test_one_who_keeps_getting_nearer_does_not_time_out(self):
        self.send(*at(3000, fix("A", 980)), *at(6000, fix("A", 975)), *at(6001, fix("A", 1500)))
        self.assertEqual(self.statuses(*at(6599, CHAT)), [])
        self.assertEqual(self.statuses(*at(6601, CHAT)), ["failed", "dispatched"])

    def test_failed_and_then_delivered(self):
        self.send(*at(1, report("A", "failed")))
        out = self.send(*at(2, report("A", "delivered")))
        self.assertEqual(out[0]["message"]["driverId"], "A")
        self.assertEqual(out[-1]["channel"], "driver.B.commands")
        release = {"type": "release", "orderId": "O1", "reason": "delivered"}
        self.assertEqual(out[-1]["message"], release)

    def test_but_not_once_another_has_picked_up(self):
        self.send(*at(1, report("A", "failed")), *at(2, report("B", "picked-up")))
        self.assertEqual(self.send(*at(3, report("A", "delivered"))), [])

    def test_a_driver_who_rejoins_is_told_again(self):
        out = self.send(*at(1, presence("A", "leave")), *at(2, presence("A")))
        self.assertEqual(
            [(e["channel"], e["message"]["type"]) for e in out], [("driver.A.commands", "assign")]
        )
        self.assertEqual(self.send(*at(3, presence("A"))), [])

    def test_a_step_that_the_table_lacks_is_refused(self):
        with self.assertRaisesRegex(RuntimeError, "from dispatched to driver-nearby"):
            self.dispatcher._board.move(self.dispatcher.orders.whole["O1"], "driver-nearby", "A")
