"""A run hears from its first second, keeps the last one's settings, and tells the desk."""

import json
import os
import re
import time
from datetime import datetime, timezone

from extras.__main__ import main as extras
from test_cases.suite.dispatch.live.case import JOURNAL, LiveTest
from test_cases.suite.dispatch.live.running import Live
from test_cases.suite.dispatch.live.stand_in import StandIn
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
        self.start_slowly(env={"TZ": "UTC0"})
        running, self.hub.blocked = time.time() + 5, []
        self.assert_only_o1_is_placed()
        said = re.search("Hearing orders sent from (.*) on", self.live.wait_for("placed").output)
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

    def test_a_first_start_that_never_reached_pubnub_is_kept_whatever_this_machines_clock(self):
        self.hub.times[0] -= 7200 * 10**7
        for self.hub.seconds_ahead in -7200, 7200:
            JOURNAL.unlink(missing_ok=True)
            self.order("Before")
            self.let_pass(5)
            self.hub.blocked = ["/time/"]
            self.launch("A", "B").wait_for("lost the connection for the time").kill()
            self.order(name := f"After{self.hub.seconds_ahead}")
            self.hub.blocked = []
            # The next run begins a minute later, by both clocks.
            self.let_pass(60)
            later = "import time; ns = time.time_ns; time.time_ns = lambda: ns() + 60 * 10**9"
            self.start(patch=later).wait_for("Caught up").kill()
            self.assertEqual(re.findall(r"(\S+)  placed", self.live.output), [name])

    def test_a_restart_keeps_the_settings_and_a_flag_changes_one(self):
        def settings(*flags):
            self.start(*flags).kill()
            note = json.loads(re.findall(".*fastbox.timeout.*", JOURNAL.read_text())[-1])
            return [note[key] for key in ("minutes", "radius", "lead")]

        self.assertEqual(settings("--radius", 2.5, "--lead-minutes", 0), [60, 2.5, 0])
        self.assertEqual(settings("--timeout", 30), [30, 2.5, 0])
        said = "--timeout 30 (was 60), --radius 2.5 (kept), --lead-minutes 0 (kept)"
        self.assertIn(said, self.live.output)
        self.assertEqual([settings("--radius", "none"), settings()], [[30, None, 0]] * 2)
        for radius, kept in (None, 100), (7, 7):
            old = {"channel": "fastbox.timeout", "minutes": 9, "rules": 4, "radius": radius}
            self.save(json.dumps(old) + "\n", JOURNAL)
            self.assertEqual(settings(), [9, kept, 30])

    def test_one_live_for_a_keyset_from_any_folder(self):
        first = self.start()
        os.mkdir("elsewhere")
        second = self.launch("--log", "elsewhere/log", env={"TMPDIR": os.path.abspath("elsewhere")})
        self.assertEqual((second.status(), os.listdir("elsewhere")), (1, []))
        self.assertIn(f"this keyset, with the journal {JOURNAL.absolute()};", second.output)
        lock = self.hub.lock()
        self.assertNotIn("secret", lock.name + lock.read_text())
        with StandIn() as other:
            Live(other.origin, "A", "--log", "other").wait_for("Listening").kill()
        first.kill()
        self.start()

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
