"""Resuming from a checkpoint, and from an earlier release's journal."""

import shutil

from test_cases.suite.dispatch.live.case import JOURNAL, LiveTest
from test_cases.suite.support import CASES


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

    def test_a_version_4_journal_resumes_with_nothing_to_send(self):
        shutil.copy(CASES / "suite/format_4/journal.jsonl", JOURNAL)
        self.start().wait_for("0 answers still to send")
        self.order("New")
        self.assertEqual(self.statuses("New", 1), ["placed"])
        self.assertNotRegex(self.live.output, "Hearing orders")

    def test_a_version_4_journal_left_in_mid_shift_resumes_and_its_order_is_delivered_once(self):
        saved = (CASES / "suite/format_4/mid_shift.jsonl").read_text()
        JOURNAL.write_text(saved.replace('"1798', '"1700'))  # Whatever the date is.
        self.presence("A")
        self.presence("B")
        live = self.start().wait_for("Caught up")
        self.assertIn("--timeout 45 (kept), --radius 100 (was none)", live.output)
        self.report("A", "delivered", retryCount=0)
        self.order("O2")
        self.assertEqual(self.commands("A", 1), ["assign O2"])
        self.assertEqual((self.statuses("O1", 1), self.commands("B", 0)), (["delivered A"], []))

    def test_a_version_5_journal_left_in_mid_shift_resumes_and_its_order_is_delivered_once(self):
        saved = (CASES / "suite/format_5/mid_shift.jsonl").read_text()
        JOURNAL.write_text(saved.replace('"1798', '"1700'))  # Whatever the date is.
        self.presence("A")
        self.presence("B")
        self.start().wait_for("Caught up")
        self.report("A", "delivered", retryCount=0)
        self.order("O2")
        self.assertEqual(self.commands("A", 1), ["assign O2"])
        self.assertEqual((self.statuses("O1", 1), self.commands("B", 0)), (["delivered A"], []))
