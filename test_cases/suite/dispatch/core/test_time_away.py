"""While `live` is away, no attempt's time runs. In a version 2 journal it did."""

from test_cases.suite.dispatch.core.versions import BothVersions
from test_cases.suite.dispatch.events import (
    at,
    event,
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
