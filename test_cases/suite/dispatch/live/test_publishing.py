"""Answers that PubNub refuses, and orders that we reject."""

import itertools

from test_cases.suite.dispatch.events import north
from test_cases.suite.dispatch.live.case import (
    JOURNAL,
    QUOTA,
    REVIEWING,
    UPDATES,
    LiveTest,
    forbidden,
)
from test_cases.suite.dispatch.live.running import wait_for


class BadChannels(LiveTest):
    def test_a_refused_assign_goes_to_another_driver_and_a_restart_does_not_try_it_again(self):
        self.hub.lasting = [forbidden("driver.A.commands"), ("order.O1", 414, "Long", {})]
        live = self.ready()
        self.order()
        self.assertEqual(self.commands("B", 1), ["assign O1"])
        self.assertEqual(self.hub.messages("driver.B.commands")[0]["retryCount"], 0)
        live.wait_for("set aside the assign of O1 on driver.A.commands: PubNub refused")
        self.journalled("fastbox.refused", 6)  # Four statuses, the assign and the release.
        self.journalled("fastbox.sent", 5)
        live.kill()
        self.start().wait_for("0 answers still to send")
        self.assert_replay_gives_what_was_published()

    def test_an_expired_token_ends_the_run_and_sets_nothing_aside(self):
        live = self.ready()
        self.hub.lasting = [(part, 403, "Token is expired", {}) for part in ("/publish/", "tt=0")]
        self.order()
        self.assertEqual(live.status(), 1)
        self.assertIn("Token is expired", live.output)
        self.assertNotIn("fastbox.refused", JOURNAL.read_text())

    def test_a_refusal_of_all_publishes_loses_nothing_and_bars_nobody(self):
        live = self.ready()
        self.hub.lasting = [QUOTA]
        self.order()
        live.wait_for("lost the connection for publishing: PubNub refused")
        wait_for(lambda: sum("A.commands" in url for url in self.hub.requests) > 3)
        self.hub.lasting = []
        self.assertEqual(self.statuses("O1", 2), ["placed", "dispatched A"])
        self.assertEqual(self.commands("A", 1), ["assign O1"])
        self.hub.faults = [("driver.B.commands", 400, [0, "Message Too Large"], {})]
        self.order("Large")
        self.assertEqual(self.statuses("Large", 3)[2], "cancelled too-large")
        self.order("O3")
        self.assertEqual(self.commands("B", 2), ["release Large", "assign O3"])

    def test_a_refusal_that_names_no_channel_or_another_drops_no_answer(self):
        """As when a quota lifts for a moment, in which only other channels are tried."""
        for number, refusal in enumerate([QUOTA, forbidden("elsewhere")]):
            self.hub.lasting = [(UPDATES, *refusal[1:])]
            if not number:
                self.start()
            self.order(number)
            self.statuses(number, 1)
            tried = sum(UPDATES in url for url in self.hub.requests)
            wait_for(lambda n=tried: sum(UPDATES in url for url in self.hub.requests) > n + 3)
            self.hub.lasting = []
            wait_for(lambda n=number: len(self.hub.messages(UPDATES)) == n + 1)
        self.assertNotIn("set aside", self.live.output)

    def test_a_quota_that_does_not_say_so_and_lifts_for_moments_loses_nothing(self):
        """Each moment lets a new order through, while the older answers wait for their turn."""
        patient = "wire._FIRST_WAIT = wire._LONGEST_WAIT = 3600"
        self.start(patch=f"{patient}; publishing._PATIENCE_SECONDS = 0")
        new_names = map("O{}".format, itertools.count())

        def has_gone_out(name):
            """After one more new order, since one that overlaps a refusal proves nothing."""
            self.order(new := next(new_names))
            self.statuses(new, 1)
            on_updates = any(update["orderId"] == name for update in self.hub.messages(UPDATES))
            return on_updates and self.hub.messages(f"order.{name}.status")

        for name in "First", "Second", "Third", "Fourth":
            self.hub.lasting = [("/publish/", 400, "No", {})]
            self.order(name)
            wait_for(lambda name=name: any(name in url for url in self.hub.requests))
            self.hub.lasting = []
            wait_for(lambda name=name: has_gone_out(name))
        self.assertNotIn("set aside", self.live.output)

    def test_channels_that_keep_failing_hold_up_no_other(self):
        self.hub.lasting = [("order.", 429, "", {"Retry-After": "86400"})]
        self.start()
        for number in range(30):
            self.order(f"O{number}")
        self.online("A", 100)
        self.assertEqual(self.commands("A", 1), ["assign O0"])
        wait_for(lambda: len(self.hub.messages(UPDATES)) == 31)

    def test_an_attempts_time_counts_from_when_its_driver_was_told(self):
        self.hub.blocked = ["driver.A.commands"]
        self.ready("--timeout", 1, patch=REVIEWING)
        self.order()
        self.statuses("O1", 2)
        self.let_pass(120)
        self.caught_up()
        self.assertNotIn("failed", self.live.output)
        self.hub.blocked = []
        self.journalled('"driverId": "A"')
        self.let_pass(120)
        self.assertEqual(self.statuses("O1", 3)[2], "failed A timed-out")

    def test_each_bad_order_is_named_and_rejected_and_its_id_stays_free(self):
        live = self.start()
        for number in range(30):
            self.hub.publish("dispatch.new-orders", {"orderId": f"O{number}", "pickup": north(0)})
        self.order("O7")
        self.hub.publish("dispatch.new-orders", {"orderId": "O7"})
        live.wait_for('order O7: missing "pickup"')
        for number in range(30):
            self.assertIn(f'rejected order O{number}: missing "dropoff"', live.output)
        self.journalled("fastbox.sent", 62)
        self.assertRegex(
            "|".join(self.statuses("O7", 2)), '^rejected missing "dropoff".*[|]placed$'
        )
        live.kill()
        self.start().wait_for("0 answers still to send")
        self.assert_replay_gives_what_was_published()
