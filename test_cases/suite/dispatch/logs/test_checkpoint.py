"""The checkpoint is a cache: it is used only if it is whole, and of this journal."""

import os
from contextlib import closing
from unittest import mock

from extras.dispatch.logs.checkpoint import read_checkpoint, write_checkpoint
from extras.dispatch.logs.journal import Journal
from extras.dispatch.logs.ledger import Ledger
from test_cases.suite.dispatch.events import cancel, clock, fix, online, order, report
from test_cases.suite.support import ScratchTest, call

OPENING = '{"channel": "fastbox.timeout", "minutes": 60, "rules": 4, "radius": 5}\n'


class Checkpoint(ScratchTest):
    def setUp(self):
        super().setUp()
        self.save(OPENING, "journal")

    def checkpoint(self, *events):
        with closing(Journal("journal")) as journal:
            journal.record(list(map(journal.decide, events)))
            write_checkpoint("journal", journal.dispatcher, journal.ledger)

    def test_it_brings_back_the_whole_state(self):
        self.checkpoint(*clock(0), *online("A"), fix("B"), order(), report("A", "failed"), order(2))
        dispatcher, _, offset = read_checkpoint("journal")
        self.assertEqual(offset, os.path.getsize("journal"))
        self.assertEqual(dispatcher.orders.whole["O1"].attempt[:2], ("A", 1))

    def test_it_keeps_the_counts_of_the_summary(self):
        self.checkpoint(*clock(0), *online("A"), order(), report("A", "delivered"), cancel("O9"))
        self.assertEqual(
            read_checkpoint("journal").dispatcher.summary(),
            [
                "Passed over: 1 cancellation of an unknown order",
                "Orders: 1 delivered, 0 cancelled, 0 still open",
            ],
        )

    def test_a_sound_one_that_cannot_be_read_is_said_to_be_our_bug(self):
        with mock.patch.object(Ledger, "saved", lambda _: {}):
            self.checkpoint()
        found, _, err = call(lambda: read_checkpoint("journal"))
        self.assertEqual((found, "which is a bug in FastBox" in err), (0, True))

    def test_it_is_for_one_journal_which_may_have_grown(self):
        self.checkpoint()
        self.save(OPENING + "more\n", "journal")
        self.assertEqual(read_checkpoint("journal").offset, len(OPENING))
        for text in OPENING.replace("60", "61") + "more\n", OPENING[:-9]:
            self.save(text, "journal")
            self.assertIsNone(read_checkpoint("journal"))
