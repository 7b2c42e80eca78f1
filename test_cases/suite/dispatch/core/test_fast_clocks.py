"""A phone whose clock is ahead, by an error that changes."""

import random

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.rules import Rules
from test_cases.suite.dispatch.events import START, DispatcherTest, at, fix, north, presence

HOUR = 3600


class FastClocks(DispatcherTest):
    def believed(self, fixes, rules=4):
        """Each fix is (taken, heard, error), in seconds. The driver goes north at 1 m/s."""
        self.dispatcher, found = Dispatcher(Rules(version=rules)), []
        self.send(*at(0, presence("A")))
        taken_at = {north(taken)["lat"]: taken for taken, _, _ in fixes}
        for taken, heard, error in fixes:
            self.send(*at(heard, fix("A", taken, timestamp=(START + taken + error) * 1000)))
            found.append(taken_at[self.dispatcher.drivers["A"].track.fix.position.lat])
        return found

    def test_a_smaller_error_costs_30_seconds_where_version_3_froze(self):
        for before, after in (2 * HOUR, HOUR), (720, 120), (24 * HOUR, 5 * HOUR):
            fixes = [(1, 1, before), *((second, second, after) for second in (10, 39, 40, 41))]
            self.assertEqual(self.believed(fixes), [1, 1, 1, 40, 41])
            self.assertEqual(self.believed(fixes, rules=3), [1] * 5)

    def test_a_backlog_that_follows_a_newer_fix_is_still_late(self):
        for speed in 2, 10, 100:
            backlog = [(taken, 301 + taken // speed, HOUR) for taken in range(1, 200)]
            self.assertEqual(set(self.believed([(300, 300, HOUR), *backlog])), {300})

    def test_with_a_steady_error_the_newest_fix_is_believed_whatever_the_delays(self):
        rng = random.Random(30)
        for _ in range(50):
            delayed = [(taken, taken + rng.randrange(55), HOUR) for taken in range(5, 300, 5)]
            fixes = sorted([(0, 0, HOUR), *delayed], key=lambda each: each[1])
            newest = [max(fixes[:count])[0] for count in range(1, len(fixes) + 1)]
            self.assertEqual(self.believed(fixes), newest)
