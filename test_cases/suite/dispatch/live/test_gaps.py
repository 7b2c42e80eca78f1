"""Reading history, and the gaps in the orders feed that it fills."""

from unittest import mock

from extras.dispatch.live import wire
from extras.dispatch.live.hearing import Gaps
from extras.dispatch.live.wire import Refused
from test_cases.suite.dispatch.live.case import LinkTest


class History(LinkTest):
    def test_history_drops_only_what_is_no_message(self):
        for kind in None, 0, "", "1", 1, 2, "3", 4, 5, "6":
            self.hub.publish("orders", kind, **{"e": kind} if kind != 1 else {})
        kept = [each["message"] for each in wire.history(self.link(), "orders", 0)]
        self.assertEqual(kept, [None, 0, "", "1", 1])

    def test_history_is_read_from_ten_seconds_back_but_not_from_before_the_first_run(self):
        times = []
        for self.hub.seconds_ahead in 0, 5, 11:
            times.append(int(self.hub.publish("dispatch.new-orders", len(times))))
        gaps = Gaps(id, self.hub.timetoken)
        for gaps.first_run, kept in (0, [1, 2]), (times[1], [2]):
            found = gaps.try_now(self.link(), times[2], False)
            self.assertEqual([each["message"] for each in found], kept)

    def test_a_gap_that_opens_during_a_reading_stays_open(self):
        gaps, link = Gaps(id, self.hub.timetoken), self.link()
        gaps.fill(link, self.hub.timetoken(), True, lambda _: gaps.try_now(link, 7, True))
        self.assertEqual((gaps.are_open(), gaps.earliest(9)), (True, 7))

    def test_a_gap_is_watched_for_five_minutes_and_only_its_last_five(self):
        began, minute = self.hub.timetoken(), 60 * 10**7
        clock = [began]
        gaps, link = Gaps(id, lambda: clock[0]), self.link()
        gaps.try_now(link, began - 60 * minute, False)
        for minutes, earliest, wait in (4, began - 5 * minute, 240), (5, began, float("inf")):
            clock[0] = began + minutes * minute
            gaps.fill(link, began, False, id)
            self.assertEqual(
                (gaps.earliest(began), gaps.seconds_to_next_reading()), (earliest, wait)
            )

    def test_a_200_that_is_not_history_is_a_refusal_unless_it_passes(self):
        self.hub.faults = [("/history/", 200, "<html>", {})]
        with mock.patch("extras.dispatch.live.wire._FIRST_WAIT", 0):
            self.assertEqual(wire.history(self.link(), "orders", 0), [])
            for answer in "<html>", {}, [["Off"], 0, 0]:
                self.hub.lasting = [("/history/", 200, answer, {})]
                self.assertRaises(Refused, wire.history, self.link(), "orders", 0)
