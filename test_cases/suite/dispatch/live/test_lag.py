"""PubNub takes its time to fill a group and to store a message, and it forgets things."""

import re
import time
from datetime import datetime, timedelta, timezone

from test_cases.suite.dispatch.live.case import DRIVERS, JOURNAL, REVIEWING, LiveTest
from test_cases.suite.dispatch.live.running import wait_for
from test_cases.suite.dispatch.live.stand_in import EMPTY

DAY = 86_400


class Groups(LiveTest):
    def test_the_first_run_waits_for_its_group_to_fill(self):
        self.hub.group_lag = 3600
        live = self.launch("A", "B").wait_for("Waiting for PubNub to fill")
        self.assertNotIn("Listening", live.output)
        self.hub.group_lag = 0
        live.wait_for("Listening")
        self.online("A", 100)
        self.order()
        self.assertEqual(self.commands("A", 1), ["assign O1"])
        self.assertNotIn("warning", live.output)

    def test_hiring_into_a_new_group_ends_no_shift(self):
        live = self.ready(patch=REVIEWING)
        self.hub.group_lag = 3600
        self.hub.added_at.clear()
        self.hub.add("fleet-7", "driver.C.location")
        live.wait_for("Waiting for PubNub to fill")
        self.order()
        self.assertEqual(self.commands("A", 1), ["assign O1"])
        self.hub.group_lag = 0
        live.wait_for("Hired: C")
        self.online("C", 10)
        self.order("O2")
        self.assertEqual(self.commands("C", 1), ["assign O2"])

    def test_nor_does_a_new_group_that_is_emptied_again_before_it_fills(self):
        live = self.ready(patch=REVIEWING)
        self.hub.group_lag = 3600
        self.hub.added_at.clear()
        self.hub.add("fleet-7", "driver.C.location")
        live.wait_for("Waiting for PubNub to fill")
        self.hub.groups["fleet-7"].clear()
        self.caught_up()
        self.assertNotIn("Hired", live.output)

    def test_nor_a_poll_or_a_here_now_that_lags_behind_the_first_subscribe(self):
        self.hub.faults = [("state=1", *EMPTY)]
        self.ready()
        self.hub.faults.append((DRIVERS, *EMPTY))
        self.live.wait_for("Waiting for PubNub to fill", 2)
        self.fix("B", 501)
        self.order()
        self.assertEqual(self.commands("A", 1), ["assign O1"])

    def test_most_reviews_pass_over_the_empty_groups(self):
        self.start(patch=REVIEWING)
        wait_for(lambda: sum("group/fleet-10" in url for url in self.hub.requests) >= 2)
        read = re.findall(r"group/fleet-(\d+)\?uuid", " ".join(self.hub.requests))
        every = [str(number) for number in range(1, 11)]
        self.assertEqual(read[:30], every + ["1", "2"] * 5 + every)


class History(LiveTest):
    def burst(self):
        """Of 150 orders the feed brings the last 100, and history has none of them yet."""
        self.hub.history_lag = 3600
        self.journalled("fastbox.clock")
        with self.hub.changed:
            for number in range(150):
                self.order(number)
        self.live.wait_for("149  placed")
        self.caught_up(3)
        self.assertEqual(self.live.output.count("  placed"), 100)

    def assert_each_placed_once(self):
        wait_for(lambda: len(self.hub.messages("dispatch.status-updates")) >= 150)
        self.caught_up()
        names = {update["orderId"] for update in self.hub.messages("dispatch.status-updates")}
        self.assertEqual(sorted(map(int, names)), list(range(150)))
        self.assertEqual(JOURNAL.read_text().count('"pickup"'), 150)

    def test_a_gap_is_read_again_without_waiting_for_a_review(self):
        self.start(patch="fleet._REVIEW_SECONDS = 86_400")
        self.burst()
        self.hub.history_lag = 0
        self.live.wait_for("  placed", 150)

    def test_a_gap_that_is_being_watched_outlasts_a_crash(self):
        self.start(patch=REVIEWING)
        self.let_pass(60)
        self.burst()
        self.let_pass(60)  # Beyond the 10 s by which any reading overlaps.
        self.hub.publish("dispatch.cancelled-orders", {"orderId": "Moves the cursor"})
        self.live.wait_for("cannot cancel").kill()
        self.hub.history_lag = 0
        self.start(patch=REVIEWING)
        self.assert_each_placed_once()

    def test_after_more_than_a_day_away_the_span_that_may_be_lost_is_named(self):
        def run_after(seconds):
            self.let_pass(seconds)
            self.start(env={"TZ": "UTC"}).wait_for("Caught up")
            self.caught_up(1)
            self.live.kill()
            return re.findall(r"from (\S+ \S+) to (\S+ \S+) may be missing", self.live.output)

        self.ready().kill()
        self.assertEqual(run_after(DAY - 60), [])
        [span] = run_after(3 * DAY)
        since, until = map(datetime.fromisoformat, span)
        self.assertAlmostEqual(until - since, timedelta(days=2), delta=timedelta(minutes=1))
        if hasattr(time, "tzset"):
            left = datetime.now(timezone.utc).replace(tzinfo=None) + timedelta(seconds=DAY - 60)
            self.assertAlmostEqual(since, left, delta=timedelta(minutes=1))
            self.assertIn("Times here are local (UTC+0000)", self.live.output)


class State(LiveTest):
    def test_a_driver_who_left_on_a_break_and_came_back_while_we_were_away_is_available(self):
        self.ready()
        self.presence("A", "state-change", data={"status": "break"})
        self.journalled('"break"')
        self.live.kill()
        self.presence("A", "leave", announce=False)
        self.presence("A", announce=False)
        self.let_pass(60)
        self.order()
        self.start()
        self.assertEqual(self.commands("A", 1), ["assign O1"])
