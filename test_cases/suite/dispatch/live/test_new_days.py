"""`live` closes each day's file by itself, and loses and repeats nothing as it does."""

import json
import os
import re
from datetime import date, datetime, time
from pathlib import Path

from extras.__main__ import main as extras
from test_cases.suite.dispatch.live.case import JOURNAL, PATIENT, REVIEWING, LiveTest
from test_cases.suite.dispatch.live.running import CLOSES
from test_cases.suite.support import CASES, call

DAY = 86_400
# The run dies as it is about to take this step in closing a day.
DIES = """
import os
steps = []
def dying(step):
    def take(*arguments):
        steps.append(step)
        if len(steps) == {}:
            os._exit(9)
        return step(*arguments)
    return take
def dying_close(self, now):
    usual = os.fsync, os.remove, os.rename, os.replace
    os.fsync, os.remove, os.rename, os.replace = map(dying, usual)
    try:
        return close_day(self, now)
    finally:
        os.fsync, os.remove, os.rename, os.replace = usual
journal.Journal.close_day = dying_close
"""


class NewDays(LiveTest):
    def setUp(self):
        super().setUp()
        now = self.hub.timetoken() // 10**7
        seconds = (now - int(datetime.combine(date.fromtimestamp(now), time()).timestamp())) % DAY
        self.let_pass(DAY - seconds + 9 * 3600)  # To about 09:00, well clear of midnight.

    def today(self):
        return date.fromtimestamp(self.hub.timetoken() // 10**7)

    def deliver(self, name):
        self.order(name)
        self.statuses(name, 2)
        self.report("A", "delivered", name)
        self.statuses(name, 3)

    def assert_the_files_give_what_was_published(self):
        files = [*sorted(Path().glob("live_log.2*")), JOURNAL]
        self.assert_replay_gives_what_was_published(files)

    def test_a_start_closes_the_last_day_and_the_summary_and_each_report_are_that_days(self):
        days = {}
        for name in "Monday", "Wednesday":
            live, days[name] = self.ready(patch=f"{CLOSES}\n{PATIENT}"), self.today()
            self.deliver(name)
            live.stop()
            self.assertIn("Orders: 1 delivered", live.output)
            self.let_pass(2 * DAY)
        self.assertIn(f"is now live_log.{days['Monday']}.jsonl", live.output)
        for name, day in days.items():
            call(extras, "replay", JOURNAL, "--report", "out", "--day", day)
            self.assertEqual(list(json.loads(Path("out").read_text())["orders"]), [name])
        self.assert_the_files_give_what_was_published()

    def test_a_run_that_never_stops_closes_each_day_and_keeps_its_order(self):
        live = self.ready("--timeout", 9999, patch=f"{CLOSES}\n{REVIEWING}\n{PATIENT}")
        self.order()
        self.journalled("fastbox.sent", 5)
        for day in 1, 2:
            self.let_pass(DAY)
            live.wait_for("A new day", day)
            os.rename(*Path().glob("live_log.2*"), f"archived{day}")
        self.report("A", "delivered")
        self.hub.groups["fleet-1"].remove("driver.B.location")
        self.journalled("fastbox.removed")
        self.assertEqual(self.statuses("O1", 3), ["placed", "dispatched A", "delivered A"])
        live.stop()
        self.assert_replay_gives_what_was_published(["archived1", "archived2", JOURNAL])

    def test_a_kill_at_any_step_loses_and_repeats_nothing(self):
        self.ready("--timeout", 99_999, patch=PATIENT)
        self.order("Held")
        self.journalled("fastbox.sent", 5)
        self.live.stop()
        self.presence("B", "leave")
        for step in range(1, 9 if os.name == "posix" else 8):  # Windows syncs no folder.
            self.let_pass(DAY)
            self.order(f"Night{step}")
            self.assertEqual(self.launch(patch=DIES.format(step)).status(), 9, step)
            live = self.start(patch=f"{CLOSES}\n{PATIENT}").wait_for("Caught up")
            self.assertEqual(self.statuses(f"Night{step}", 1)[0], "placed")
            live.stop()
            self.assertEqual(len(list(Path().glob("live_log.2*"))), step)
        self.assertEqual(self.commands("A", 1), ["assign Held"])
        self.assert_the_files_give_what_was_published()

    def test_a_refused_start_after_the_change_keeps_no_flag(self):
        self.ready("--timeout", 45, patch=CLOSES).stop()
        self.let_pass(DAY)
        self.hub.lasting = [("state=1", 403, {"message": "Forbidden", "error": True}, {})]
        self.assertEqual(self.launch("--timeout", 1, patch=CLOSES).status(), 1)
        self.hub.lasting = []
        self.assertIn("--timeout 45 (kept)", self.start().output)

    def test_after_a_backup_is_restored_what_was_delivered_since_is_not_dispatched(self):
        self.ready(patch=PATIENT).stop()
        backup = JOURNAL.read_bytes()
        self.start(patch=PATIENT).wait_for("Caught up")
        self.deliver("O1")
        self.live.stop()
        JOURNAL.write_bytes(backup)
        os.remove("live_log.jsonl.checkpoint")
        self.start(patch=PATIENT).wait_for("Caught up").stop()
        self.assertEqual(self.commands("A", 1), ["assign O1"])

    def test_a_journal_that_3_0_0_left_in_mid_shift_is_closed_and_its_order_delivered_once(self):
        saved = (CASES / "suite/format_6/mid_shift.jsonl").read_text()
        saved = re.sub(".*fastbox.keyset.*\n", "", saved)  # The stand-in had another port then.
        self.save(saved.replace('"1798', '"1700'), JOURNAL)  # Whatever the date is.
        self.presence("A")
        self.presence("B")
        self.start(patch=CLOSES).wait_for("A new day").wait_for("Caught up")
        self.report("A", "delivered", retryCount=0)
        self.order("O2")
        self.assertEqual(self.commands("A", 1), ["assign O2"])
        self.assertEqual((self.statuses("O1", 1), self.commands("B", 0)), (["delivered A"], []))
