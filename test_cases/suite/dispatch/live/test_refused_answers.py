"""When a refusal that names no channel is taken for its answer's own fault."""

import unittest
from unittest import mock

from extras.dispatch.live.publishing import RefusedAnswers


class Blaming(unittest.TestCase):
    def blamed(self, steps, seconds_a_step=2):
        """Each step is "+" or "-", for accepted or refused, and a channel. The blamed steps."""
        self.suspects, found = RefusedAnswers(), []
        for number, (sign, channel) in enumerate(steps.split()):
            with mock.patch("time.monotonic", return_value=number * seconds_a_step):
                if sign == "+":
                    self.due = self.suspects.accept(channel, number * seconds_a_step)
                elif self.suspects.blame(channel, number * seconds_a_step):
                    found.append(number)
                self.wait = self.suspects.wait("U", 15)
        return found

    def test_three_refusals_that_each_follow_another_answer(self):
        self.assertEqual(self.blamed("-U +a -U +b -U +c -U"), [6])
        self.assertEqual(self.blamed("-U +a +b +c -U -U -U -U -U"), [])

    def test_and_ten_seconds(self):
        self.assertEqual(self.blamed("-U +a -U +b -U +c -U", seconds_a_step=1), [])
        self.assertEqual(self.wait, 4)
        self.assertEqual(self.blamed("-U +a -U +b -U +c -U -U -U -U -U", seconds_a_step=1), [10])

    def test_a_fresh_refusal_or_one_that_lifts_starts_the_count_again(self):
        self.assertEqual(self.blamed("-U +a -U +b -U -X +c -U"), [])
        self.assertEqual(self.blamed("-X -U +a -U +b -U +X +c -U"), [])

    def test_two_bad_answers_do_not_shield_each_other(self):
        self.assertEqual(self.blamed("-U -X +a -U -X +b -U -X +c -U -X"), [9, 10])

    def test_a_suspect_is_tried_as_soon_as_another_answer_goes_through(self):
        self.blamed("-U +a")
        self.assertEqual((self.due, self.wait), ({"U"}, 0))
        self.blamed("-U +a -U")
        self.assertEqual(self.wait, 15)

    def test_a_publish_that_was_already_under_way_is_no_witness(self):
        self.blamed("+a -U")
        self.assertEqual(self.suspects.accept("b", began=1), set())
