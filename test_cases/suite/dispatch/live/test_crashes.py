"""A kill, a full disk or a damaged journal loses nothing."""

import re
import sys
import unittest

from test_cases.suite.dispatch.live.case import (
    JOURNAL,
    LiveTest,
)
from test_cases.suite.support import press_ctrl_c


class Journal(LiveTest):
    def test_after_a_kill_nothing_is_lost_and_no_order_gets_a_second_driver(self):
        self.hub.blocked = ["driver.A.commands"]
        live = self.start()
        self.online("A", 100)
        self.online("B", 500)
        self.order()
        self.journalled("fastbox.sent", 4)
        live.kill()
        self.hub.blocked = []
        self.order("O2")
        with JOURNAL.open("ab") as journal:
            journal.write(b'{"timetoken": "179\xc3')
        self.start().wait_for("1 answer still to send")
        self.assertEqual([self.commands(d, 1) for d in "AB"], [["assign O1"], ["assign O2"]])
        self.journalled("fastbox.sent", 10)
        self.assert_replay_gives_what_was_published()

    def test_events_heard_again_after_a_lost_cursor_change_nothing(self):
        live = self.start()
        self.online("A", 100)
        self.order()
        self.commands("A", 1)
        self.report("A", "failed")
        self.journalled("fastbox.sent", 12)
        live.kill()
        lines = JOURNAL.read_text().splitlines(keepends=True)
        cursors = [number for number, line in enumerate(lines) if "fastbox.cursor" in line]
        lost = cursors[3:]  # All but the first of each feed.
        JOURNAL.write_text("".join(line for n, line in enumerate(lines) if n not in lost))
        self.start()
        self.journalled('"mark": "A100"', 2)
        self.order("O2")
        self.journalled("fastbox.sent", 14)
        self.assertEqual(self.commands("A", 3), ["assign O1", "release O1", "assign O1"])
        self.assert_replay_gives_what_was_published()

    @unittest.skipUnless(sys.platform == "linux", "only Linux can limit another process's files")
    def test_a_full_disk_stops_the_run_and_loses_nothing(self):
        import resource

        live = self.start()
        self.online("A", 100)
        resource.prlimit(live.process.pid, resource.RLIMIT_FSIZE, [JOURNAL.stat().st_size + 9] * 2)
        self.order()
        self.assertEqual(live.status(), 1)
        self.assertIn("live_log.jsonl: cannot write", live.output)
        self.assertEqual(self.hub.messages("order.O1.status"), [])
        self.start()
        self.assertEqual(self.commands("A", 1), ["assign O1"])

    def test_a_second_live_and_a_damaged_journal_are_refused(self):
        first = self.start()
        self.assertEqual(self.launch().status(), 1)
        self.assertIn("already using this journal", self.live.output)
        first.kill()
        JOURNAL.write_text(re.sub("\n", "\noops\n", JOURNAL.read_text(), count=1))
        self.assertEqual(self.launch().status(), 1)
        self.assertIn("line 2 of the journal is damaged", self.live.output)

    def test_ctrl_c_ends_a_run_that_cannot_publish(self):
        self.hub.blocked = ["/publish/"]
        live = self.start()
        self.order()
        live.wait_for("lost the connection for publishing")
        press_ctrl_c(live.process)
        self.assertEqual(live.status(), 130)
        self.assertRegex(live.output, r"2 answers left for the next run[\s\S]*1 still open")
