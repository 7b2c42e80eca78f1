"""Which fix to believe, and when a driver has really gone or failed."""

from itertools import product

from extras.dispatch.core.rules import Rules
from test_cases.suite.dispatch.events import (
    START,
    DispatcherTest,
    at,
    clock,
    event,
    fix,
    on,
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


class Patience(DispatcherTest):
    """A has held O1 since second 0, and B is free."""

    def setUp(self):
        super().setUp()
        self.send(*at(0, *online("A", 100), *online("B", 2000), order()))

    def test_a_fix_at_the_pickup_is_progress_and_one_elsewhere_is_not(self):
        for metres, accuracy, is_there in (
            (49, 5, True),
            (51, 5, False),
            (70, 80, True),
            (0, 501, False),
        ):
            self.setUp()
            for second in 1000, 3000:
                self.send(*at(second, fix("A", metres, accuracy=accuracy)))
            self.assertEqual("failed" in self.statuses(*clock(6599)), not is_there)

    def test_silence_at_the_pickup_times_out_as_it_would_anywhere(self):
        self.send(*at(10, fix("A", 0)), *at(3000, fix("A", 0)), *at(3500, fix("A", 60)))
        self.assertEqual([self.statuses(*clock(s))[:1] for s in (6599, 6601)], [[], ["failed"]])

    def test_a_fix_from_a_break_or_one_sent_again_is_no_progress(self):
        again = fix("A", 0, timestamp=(START + 10) * 1000)
        for later in [presence("A", "state-change", state={"status": "break"}), fix("A")], [again]:
            self.setUp()
            self.send(*at(10, again), *at(500, *later))
            self.assertEqual(self.statuses(*clock(3611))[:1], ["failed"])

    def test_nor_is_the_door_a_place_to_wait(self):
        self.send(*at(10, fix("A", 0), report("A", "picked-up")))
        self.assertEqual(self.statuses(*clock(3611))[0], "failed")

    def test_one_who_is_absent_is_not_waiting(self):
        self.send(*at(10, fix("A", 0)), *at(3590, presence("A", "leave")))
        [failure] = on("dispatch.failed-deliveries", self.send(*clock(3611)))
        self.assertEqual(failure["reason"], "timed-out")

    def test_the_desk_hears_of_a_long_wait_at_the_pickup(self):
        self.send(*at(10, fix("A", 0)), *clock(909))
        self.assertEqual(self.dispatcher.take_warnings(), [])
        self.send(*clock(911))
        self.assertIn(
            "A has waited 15 minutes at the pickup of O1", *self.dispatcher.take_warnings()
        )
        self.assertIn("A holds it, and is waiting at the pickup", self.dispatcher.summary()[0])

    def test_the_desk_is_reminded_every_15_minutes_until_the_parcel_is_collected(self):
        told = []
        for minute in range(1, 100):
            self.send(*at(60 * minute + 1, report("A", "picked-up") if minute == 80 else fix("A")))
            told += [(minute, int(each.split()[3])) for each in self.dispatcher.take_warnings()]
        self.assertEqual(told, [(17, 15), (32, 30), (47, 45), (62, 60), (77, 75)])

    def test_the_15_minutes_to_come_back_begin_at_the_pickup(self):
        there, indoors, gone = fix("A", 0), fix("A", 70, accuracy=80), presence("A", "timeout")
        for events in (
            at(10, there) + at(100, gone),
            at(10, indoors) + at(50, fix("A", 300)) + at(100, gone),
            at(90, presence("A", "leave")) + at(100, there),
        ):
            self.setUp()
            self.send(*events)
            self.assertEqual([self.statuses(*clock(s))[:1] for s in (999, 1001)], [[], ["failed"]])
        self.assertEqual(self.statuses(*at(1002, presence("B", "timeout")))[:1], ["failed"])

    def test_a_delivery_counts_after_a_decline_until_another_driver_picks_up(self):
        declined, delivered = report("A", "declined"), report("A", "delivered", retryCount=0)
        for events, statuses in [
            ([declined], ["delivered"]),
            ([report("A", "picked-up"), declined], ["delivered"]),
            ([declined, report("B", "picked-up")], []),
        ]:
            self.setUp()
            self.send(*at(1, *events))
            self.assertEqual(self.statuses(*at(2, delivered)), statuses)

    def test_the_next_drivers_wait_is_counted_afresh(self):
        self.send(*at(10, fix("A", 0)), *at(500, report("A", "declined")), *at(600, fix("B", 0)))
        self.send(*clock(1499))
        self.assertEqual(self.dispatcher.take_warnings(), [])
        self.send(*clock(1501))
        self.assertIn("B has waited 15 minutes at the pickup", *self.dispatcher.take_warnings())

    def test_with_the_parcel_it_has_15_minutes_to_come_back(self):
        for action, (second, statuses) in product(
            ["leave", "timeout"], [(999, []), (1001, ["failed"])]
        ):
            self.setUp()
            self.send(*at(1, report("A", "picked-up")), *at(100, presence("A", action)))
            self.assertEqual(self.statuses(*at(second, presence("A")))[:1], statuses)

    def test_also_if_its_pickup_is_heard_after_it_went(self):
        self.send(*at(100, presence("A", "leave")), *at(99, report("A", "picked-up")))
        self.assertEqual([self.statuses(*clock(s))[:1] for s in (999, 1001)], [[], ["failed"]])


class Breaks(DispatcherTest):
    def rejoin(self, status="break"):
        self.setUp()
        self.send(*at(0, presence("A", state={"status": status}), fix("A", 500)))
        return self.assigned(*at(1, presence("A", "leave"), order()), *at(100, presence("A")))

    def test_ten_seconds_for_its_state_to_come(self):
        self.assertEqual(self.rejoin(), [])
        self.assertIn("no driver is taking orders", self.dispatcher.summary()[0])
        self.assertEqual([self.assigned(*clock(s)) for s in (109, 111)], [[], ["O1 A"]])

    def test_the_state_settles_it_at_once(self):
        for status, assigned in ("AVAILABLE", ["O1 A"]), ("break", []):
            self.rejoin()
            state = presence("A", "state-change", state={"status": status})
            self.assertEqual(self.assigned(*at(101, state)), assigned)
            self.assertEqual(self.assigned(*clock(200)), [])

    def test_each_rejoining_has_its_own_ten_seconds(self):
        self.rejoin()
        self.send(*at(105, presence("A", "leave")), *at(200, presence("A")))
        self.assertEqual([self.assigned(*clock(s)) for s in (209, 211)], [[], ["O1 A"]])

    def test_a_second_join_does_not_prolong_them(self):
        self.rejoin()
        self.assertEqual(self.assigned(*at(108, presence("A"))), [])
        self.assertEqual(self.assigned(*clock(111)), ["O1 A"])

    def test_one_who_was_working_waits_for_nothing(self):
        self.assertEqual(self.rejoin("Available"), ["O1 A"])
