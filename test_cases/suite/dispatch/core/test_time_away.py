"""While `live` is away, no attempt's time runs. In a version 2 journal it did."""

from test_cases.suite.dispatch.core.versions import BothVersions
from test_cases.suite.dispatch.events import (
    at,
    cancel,
    clock,
    event,
    fix,
    order,
    presence,
)

HOLD = {"channel": "fastbox.hold"}


class TimeAway(BothVersions):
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

    def test_after_over_15_minutes_away_a_position_from_before_is_a_last_resort(self):
        """A is the nearer, but only B has sent a fix since."""
        for away, second, winner in ([HOLD], 902, "B"), ([HOLD], 900, "A"), ([], 9000, "A"):
            events = [*at(1, cancel()), *away, *at(second, fix("B", 500)), *clock(second)]
            self.under_each(*events, *at(second, order("O2")), versions=[6])
            self.assertEqual(self.updates[-1]["driverId"], winner)

    def test_its_next_fix_makes_a_driver_as_good_as_any_again(self):
        events = [*at(1, cancel()), HOLD, *clock(9000), *at(9001, fix("B", 500), fix("A", 100))]
        self.under_each(*events, *at(9002, order("O2")), versions=[6])
        self.assertEqual(self.updates[-1]["driverId"], "A")

    def test_a_short_absence_leaves_a_parked_driver_its_position(self):
        events = [*at(1, cancel()), *clock(5000), HOLD, *at(5100, fix("B", 500)), *clock(5100)]
        self.under_each(*events, *at(5100, order("O2")), versions=[6])
        self.assertEqual(self.updates[-1]["driverId"], "A")
