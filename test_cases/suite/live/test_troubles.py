"""Whatever fails, every order is answered as if nothing had, only later."""

import itertools
import random
import shutil

from test_cases.suite.dispatch.events import north
from test_cases.suite.live.case import JOURNAL, ORDERS, REVIEWING, LiveTest
from test_cases.suite.live.running import wait_for
from test_cases.suite.support import CASES

UPDATES = "dispatch.status-updates"
QUOTA = "/publish/", 403, {"message": "Quota exceeded", "error": True}, {}


def forbidden(channel):
    return channel, 403, {"message": "Forbidden", "payload": {"channels": [channel]}}, {}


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
        self.start(patch="gaps._LAG_SECONDS = 0.25").wait_for("lost the connection for presence")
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
        self.assertRegex(live.output, "warning: is Message Persistence on.*is off")
        self.assertEqual(live.output.count("warning"), 1)
        live.kill()
        self.order("Lost")
        self.hub.expired_until = self.hub.times[-1]
        self.order()
        self.hub.lasting = [("/history/", 200, [["Storage is off"], 0, 0], {})]
        self.start()
        self.assertEqual(self.commands("A", 1), ["assign O1"])
        self.assertEqual(self.live.output.count("warning"), 1)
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
        patient = "connection._FIRST_WAIT = connection._LONGEST_WAIT = 3600"
        self.start(patch=f"{patient}; suspects._PATIENCE_SECONDS = 0")
        for moment in range(5):
            self.hub.lasting = [("/publish/", 400, "No", {})]
            self.order(f"Refused{moment}")
            wait_for(lambda n=moment: any(f"Refused{n}" in url for url in self.hub.requests))
            self.live.wait_for("lost the connection for publishing", moment + 1)
            self.hub.lasting = []
            for number in itertools.count():  # One that overlaps a refusal proves nothing.
                self.order(f"O{moment}-{number}")
                self.statuses(f"O{moment}-{number}", 1)
                if self.live.output.count("publishing is back") > moment:
                    break
            self.assertEqual(self.statuses(f"Refused{moment}", 1), ["placed"])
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


class Restarts(LiveTest):
    def test_a_checkpoint_spares_the_journal(self):
        live = self.ready(patch="journal._CHECKPOINT_LINES = 1")
        self.order()
        self.journalled("fastbox.sent", 5)
        live.kill()
        self.assertTrue(JOURNAL.with_suffix(".jsonl.checkpoint").exists())
        self.start().wait_for("0 answers still to send")
        self.report("A", "delivered")
        self.journalled("fastbox.sent", 7)
        self.assert_replay_gives_what_was_published()

    def test_a_version_1_journal_resumes_with_its_unsent_answers(self):
        shutil.copy(CASES / "suite/format_1/journal.jsonl", JOURNAL)
        JOURNAL.write_text(JOURNAL.read_text().replace('"1798', '"1700'))  # Whatever the date is.
        self.presence("B")
        self.report("B", "delivered", retryCount=1)
        self.start().wait_for("2 answers still to send")
        self.assertEqual(self.statuses("O1", 2), ["dispatched B", "delivered B"])
        self.assertEqual(self.commands("B", 1), ["assign O1"])
        self.assertNotIn("details", self.hub.messages("driver.B.commands")[0])

    def test_a_version_2_journal_resumes_with_its_unsent_assign(self):
        shutil.copy(CASES / "suite/format_2/journal.jsonl", JOURNAL)
        self.presence("B")
        self.report("B", "delivered", retryCount=0)
        self.start().wait_for("1 answer still to send")
        self.assertEqual(self.commands("B", 1), ["assign O1"])
        self.assertEqual(self.statuses("O1", 1), ["delivered B"])

    def test_a_version_4_journal_resumes_with_nothing_to_send_and_the_same_settings(self):
        shutil.copy(CASES / "suite/format_4/journal.jsonl", JOURNAL)
        self.start().wait_for("0 answers still to send")
        self.order("New")
        self.assertEqual(self.statuses("New", 1), ["placed"])
        self.assertNotRegex(self.live.output, "settings differ|Hearing orders")


class AShiftPlayedTwice(LiveTest):
    """Drivers do as each order's script says, so its end does not depend on who gets it."""

    def play(self, trouble, while_starting=lambda place: None):
        rng = random.Random(16)
        scripts = {f"O{n}": rng.choices([0, 1, 2, 4], weights=[12, 3, 1, 1])[0] for n in range(160)}
        names = iter(scripts)

        def obey(channel, message):
            if message.get("type") == "assign":
                fails = message["retryCount"] < scripts[message["orderId"]]
                status = "failed" if fails else "delivered"
                driver, retry = channel.split(".")[1], message["retryCount"]
                self.report(driver, status, message["orderId"], retryCount=retry)

        def place(count):
            for _ in range(count):
                self.order(next(names))

        def ends():
            updates = self.hub.messages(UPDATES)
            over = [m for m in updates if m["status"] in ("delivered", "cancelled")]
            return {m["orderId"]: (m["status"], m["retryCount"]) for m in over}

        self.hub.on_publish = obey
        self.launch("A", "B", *self.FLAGS, patch=self.PATCH)
        while_starting(place)
        self.live.wait_for("Listening").wait_for("Caught up")
        for driver, metres in zip("ABCDE", [100, 500, 600, 700, 800]):
            self.online(driver, metres)
        trouble(place)
        place(len(scripts) - sum(e["d"] != {"orderId": "Bad"} for e in self.orders()))
        wait_for(lambda: len(ends()) == len(scripts), lambda: self.live.output[-3000:])
        scripted = {n: ("cancelled", 3) if f == 4 else ("delivered", f) for n, f in scripts.items()}
        self.assertEqual(ends(), scripted)

    FLAGS = "C", "D", "E", "--timeout", 1

    PATCH = "gaps._LAG_SECONDS = 0.15; suspects._PATIENCE_SECONDS = 0"

    def orders(self):
        return [each for each in self.hub.envelopes if each["c"] == "dispatch.new-orders"]

    def test_calm(self):
        self.play(lambda place: None)

    def test_with_a_slow_group_slow_history_and_a_quota_that_flickers(self):
        def trouble(place):
            self.hub.history_lag = 0.6  # Four times the usual lag of these tests.
            self.hub.lasting = [(UPDATES, *QUOTA[1:])]
            with self.hub.changed:
                place(150)
            self.live.wait_for("Quota exceeded").wait_for("O149  dispatched")
            self.hub.lasting = []

        self.hub.group_lag = 0.3
        self.play(trouble)

    def test_with_a_slow_start_and_one_answer_that_is_always_refused(self):
        def while_starting(place):
            self.live.wait_for("lost the connection for groups")
            place(5)
            self.hub.blocked = []

        bad = {"orderId": "O2", "status": "placed", "driverId": None, "retryCount": 0}
        self.hub.refuses = lambda channel, message: (channel, message) == (UPDATES, bad)
        self.hub.blocked = ["channel-registration"]
        self.play(lambda place: None, while_starting)
        self.live.wait_for(f"set aside the placed of O2 on {UPDATES}")
        self.assertEqual(self.live.output.count("set aside"), 1)
        placed = [m["orderId"] for m in self.hub.messages(UPDATES) if m["status"] == "placed"]
        self.assertEqual(placed, [f"O{number}" for number in range(160) if number != 2])

    def test_with_every_trouble(self):
        def trouble(place):
            self.hub.lasting = [forbidden("driver.A.commands"), ("order.O3.", 400, "No", {})]
            self.hub.lasting += [("order.O5.", 429, "", {"Retry-After": "86400"})]
            place(10)
            for _ in range(30):
                self.hub.publish("dispatch.new-orders", {"orderId": "Bad"})
            self.commands("B", 1)
            self.hub.blocked = [ORDERS]
            place(10)
            self.live.wait_for("Assigning is held", 2)
            self.let_pass(90)
            self.fix("B", 501)
            self.hub.blocked = []
            self.live.wait_for("O19  dispatched").kill()
            place(20)
            self.presence("E", "leave")
            self.let_pass(90)
            self.hub.expired_until, self.hub.history_lag = self.hub.times[-1], 0.1
            self.hub.lasting.insert(0, QUOTA)
            self.start(*self.FLAGS, patch=self.PATCH).wait_for("Quota exceeded")
            with self.hub.changed:
                place(110)
            self.live.wait_for("O149  placed")
            self.hub.lasting.remove(QUOTA)

        self.play(trouble)
