"""A run hears from its first second, says how it differs from the last, and tells the desk."""

import re
import time
from datetime import datetime, timezone

from extras.__main__ import main as extras
from test_cases.suite.dispatch.live.case import JOURNAL, LiveTest
from test_cases.suite.support import call

GROUPS = "channel-registration"


class Starting(LiveTest):
    def start_slowly(self, **options):
        """Until the groups have been refused once. O1 is then too old for PubNub's buffer."""
        self.order("Before")
        self.let_pass(5)
        self.hub.blocked = [GROUPS]
        self.launch("A", "B", **options).wait_for("lost the connection for groups")
        self.order()
        self.let_pass(60)
        self.hub.expired_until = self.hub.times[-1]

    def assert_only_o1_is_placed(self):
        self.assertEqual(self.statuses("O1", 1), ["placed"])
        self.assertNotIn("Before", JOURNAL.read_text())

    def test_an_order_sent_while_the_groups_are_slow_is_placed(self):
        typed = time.time() + 5
        self.start_slowly(env={"TZ": "UTC"})
        running, self.hub.blocked = time.time() + 5, []
        self.assert_only_o1_is_placed()
        said = re.search("Hearing orders sent from (.*) on", self.live.wait_for("placed").output)
        if hasattr(time, "tzset"):
            heard_from = datetime.fromisoformat(said[1]).replace(tzinfo=timezone.utc).timestamp()
            self.assertTrue(typed - 5 < heard_from <= running)

    def test_and_one_sent_before_pubnub_has_even_told_the_time(self):
        self.hub.blocked = ["/time/"]
        self.launch("A", "B").wait_for("lost the connection for the time")
        self.order()
        self.hub.blocked = []
        self.assert_only_o1_is_placed()

    def test_and_even_if_that_run_is_killed(self):
        self.start_slowly()
        self.journalled('"feed": "history"')
        self.live.kill()
        self.hub.blocked = []
        self.start()
        self.assert_only_o1_is_placed()

    def test_with_no_history_the_span_is_named_to_the_desk(self):
        self.hub.has_history = False
        self.start_slowly()
        self.hub.blocked = []
        self.live.wait_for("may be missing")
        self.journalled("fastbox.missing")
        self.assertRegex(self.status(), "UTC may be missing: .*Storage is off")

    def test_a_restart_names_the_settings_that_differ(self):
        def changes(*flags):
            self.start(*flags).kill()
            return re.findall("last run: (.*)", self.live.output.replace("\r", ""))

        self.assertEqual(changes("--radius", 2.5), [])
        self.assertEqual(changes("--radius", 2.5, "--timeout", 60), [])
        both = "--timeout was 60, and is now 30; --radius was 2.5, and is now 100"
        self.assertEqual(changes("--timeout", 30), [both])

    def status(self):
        return call(extras, "replay", "--status", JOURNAL)[1]

    def test_bad_orders_and_answers_set_aside_reach_the_desk_through_a_checkpoint(self):
        self.hub.lasting = [("order.Bad", 414, "Long", {})]
        self.start(patch="journal._CHECKPOINT_LINES = 1")
        self.hub.publish("dispatch.new-orders", {"orderId": "Bad"})
        self.hub.publish("dispatch.new-orders", {"id": "Nameless"})
        self.journalled("fastbox.unreadable")
        self.journalled("fastbox.refused")
        self.order()
        self.statuses("O1", 1)
        self.live.kill()
        for _ in "with its checkpoint", "without":
            self.assertRegex(
                self.status(),
                'rejected order Bad: missing "pickup".*\n.* got no answer: missing "orderId".*\n'
                ".* set aside an answer on order.Bad.status",
            )
            JOURNAL.with_suffix(".jsonl.checkpoint").unlink(missing_ok=True)
