"""The released class that guessed whether a refusal is its channel's own fault."""

import time
import unittest
from itertools import count
from unittest import mock

from extras.dispatch.live.refusals import Refusals


class Blame(unittest.TestCase):
    """Kept only for old callers."""

    def blamed(self, *steps):
        """Each step is "+" or "-", for accepted or refused, and a channel. The blamed steps."""
        refusals, numbers, found = Refusals(), {}, []
        with mock.patch("time.monotonic", count().__next__):
            for step, (sign, channel) in enumerate(steps):
                message = {"type": "assign"} if channel == "A" else {}
                name = "dispatch.status-updates" if channel == "U" else channel
                publish = numbers.setdefault(channel, step), {"channel": name, "message": message}
                if sign == "+":
                    refusals.accept(*publish, time.monotonic())
                elif refusals.blame(*publish, time.monotonic()):
                    found.append(step)
        return found

    def test_a_channel_is_blamed_once_another_is_accepted_between_its_refusals(self):
        self.assertEqual(self.blamed("+U", "-O", "-O", "-O", "+U", "-O", "-O"), [5, 6])
        self.assertEqual(self.blamed("-O", "+U", "-O", "+O", "-O"), [2])

    def test_a_publish_that_was_already_under_way_is_no_witness(self):
        refusals, status = Refusals(), {"channel": "O", "message": {}}
        refusals.blame(0, status, time.monotonic())
        refusals.accept(1, {"channel": "U"}, time.monotonic() - 60)
        self.assertFalse(refusals.blame(0, status, time.monotonic() + 60))

    def test_but_not_while_the_shared_channel_is_refused(self):
        self.assertEqual(self.blamed("-O", "-A", "+X", "-U", "-O", "-A"), [])

    def test_for_an_assign_the_statuses_that_went_with_it_will_do(self):
        self.assertEqual(self.blamed("-A", "-A", "+U", "-A"), [3])
        refusals, assign = Refusals(), {"channel": "A", "message": {"type": "assign"}}
        refusals.accept(8, {"channel": "U"}, 0)
        self.assertEqual([refusals.blame(n, assign, 0) for n in (7, 9, 7)], [False, False, True])
