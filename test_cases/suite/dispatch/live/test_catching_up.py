"""What was sent while `live` was away or behind is answered as if it had not been."""

from test_cases.suite.dispatch.live.case import ORDERS, REVIEWING, UPDATES, LiveTest
from test_cases.suite.dispatch.live.running import wait_for


class CatchingUp(LiveTest):
    def placed(self, count):
        def names():
            return [m["orderId"] for m in self.hub.messages(UPDATES) if m["status"] == "placed"]

        wait_for(lambda: len(names()) >= count, lambda: self.live.output[-999:])
        return names()

    def test_500_orders_published_while_stopped_are_placed_in_order_once(self):
        self.order("Before the first run")
        self.let_pass(5)
        live = self.start()
        self.journalled("fastbox.clock")
        live.kill()
        names = [f"O{n}" for n in range(500)]
        for name in names:
            self.order(name)
        self.start()
        self.placed(500)
        self.order("Last")
        self.assertEqual(self.placed(501), [*names, "Last"])
        self.assertNotIn("warning", self.live.output)

    def test_a_full_batch_is_filled_from_history_and_the_channels_are_merged_by_time(self):
        self.ready()
        self.order()
        self.commands("A", 1)
        with self.hub.changed:
            self.report("A", "delivered")
            for number in range(2, 152):
                self.order(f"O{number}")
            self.hub.publish("dispatch.new-orders", {"orderId": "Bad"})  # It comes by both routes.
            self.order("O152")
        self.assertEqual(self.placed(152), [f"O{number}" for number in range(1, 153)])
        self.assertEqual([m["orderId"] for m in self.hub.messages(UPDATES)].count("Bad"), 1)
        self.assertEqual(self.commands("A", 2), ["assign O1", "assign O2"])

    def test_orders_that_history_lags_behind_are_read_again(self):
        self.hub.history_lag, self.hub.message_type = 0.2, ""
        self.hub.blocked = ["state=1"]  # So that the first burst comes in the midst of catching up.
        self.start(patch="hearing._LAG_SECONDS = 0.25").wait_for("lost the connection for presence")
        for before in 0, 150:
            with self.hub.changed:
                for number in range(150):
                    self.order(before + number)
            self.placed(before + 100)
            self.hub.blocked = []
            self.assertEqual(sorted(map(int, self.placed(before + 150))), [*range(before + 150)])

    def test_without_history_a_warning_at_once_and_then_one_with_the_span(self):
        self.hub.has_history = False
        live = self.ready(patch=REVIEWING)
        self.caught_up()
        live.wait_for("Caught up")
        self.assertRegex(live.output, "warning: is Message Persistence on.*is off")
        self.assertEqual(live.output.count("warning"), 1)
        live.kill()
        self.order("Lost")
        self.hub.expired_until = self.hub.times[-1]
        self.order()
        self.hub.lasting = [("/history/", 200, [["Storage is off"], 0, 0], {})]
        self.start()
        self.assertEqual(self.commands("A", 1), ["assign O1"])
        self.assertEqual(self.live.wait_for("O1  dispatched").output.count("warning"), 1)
        self.assertRegex(self.live.output, r"from 2\S+ \S+ to 2\S+ \S+ may be missing: .*is off")

    def test_while_history_fails_orders_are_placed_and_the_gap_outlasts_a_crash(self):
        self.ready().kill()
        self.order("Expired")
        self.let_pass(60)
        self.hub.expired_until, self.hub.blocked = self.hub.times[-1], ["/history/"]
        self.order()
        live = self.start().wait_for("O1  placed").wait_for("lost the connection for history")
        live.wait_for("may be missing: history fails").kill()
        self.assertNotRegex(live.output, "resumes|dispatched")
        self.hub.blocked = []
        self.start()
        self.assertEqual(self.commands("A", 1), ["assign Expired"])

    def test_no_deadline_falls_due_while_the_orders_feed_is_down(self):
        live = self.ready(patch=REVIEWING)
        self.order()
        self.journalled('"driverId": "A"')
        self.hub.blocked = [ORDERS]
        live.wait_for("Assigning is held", 2)
        self.report("A", "delivered")
        self.let_pass(7200)
        self.fix("B", 501)
        self.assertNotIn("delivered", live.output)
        self.hub.blocked = []
        self.assertEqual(self.statuses("O1", 3), ["placed", "dispatched A", "delivered A"])

    def test_nor_while_it_is_only_behind(self):
        self.ready(patch=REVIEWING)
        self.order()
        self.journalled('"driverId": "A"')
        with self.hub.changed:
            self.hub.expired_until = 2 * self.hub.timetoken()  # The polls hear nothing more.
            self.report("A", "delivered")
            self.let_pass(7200)
        self.assertEqual(self.statuses("O1", 3), ["placed", "dispatched A", "delivered A"])

    def test_a_backlog_waits_for_presence_and_its_time_counts_from_now(self):
        self.ready("--timeout", 1).kill()
        self.order()
        self.presence("A", "leave", announce=False)
        self.let_pass(120)
        self.start("--timeout", 1, patch=REVIEWING)
        self.commands("B", 1)
        self.caught_up()
        self.report("B", "delivered")
        self.assertEqual(self.statuses("O1", 3), ["placed", "dispatched B", "delivered B"])
