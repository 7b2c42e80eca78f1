"""The checkpoint is a cache: it is used only if it is ours, and of this journal and this code."""

import os
import shutil
from contextlib import closing
from pathlib import Path

from extras.dispatch.logs.journal import Journal, Ledger, read_checkpoint
from test_cases.suite.dispatch.events import clock, fix, online, order, report
from test_cases.suite.support import ROOT, ScratchTest, run

START = """
from extras.dispatch.logs.journal import Journal, read_checkpoint
print(int(bool(read_checkpoint("journal"))))
Journal("journal")._save_checkpoint()
"""
OPENING = '{"channel": "fastbox.timeout", "minutes": 60, "rules": 4, "radius": 5}\n'


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


class Checkpoint(ScratchTest):
    def setUp(self):
        super().setUp()
        self.save(OPENING, "journal")

    def checkpoint(self, *events, cursors=None):
        with closing(Journal("journal")) as journal:
            journal.record(list(map(journal.decide, events)))
            journal.ledger.cursors = cursors or {}
            journal._save_checkpoint()

    def test_it_brings_back_the_whole_state(self):
        self.checkpoint(*clock(0), *online("A"), fix("B"), order(), report("A", "failed"), order(2))
        dispatcher, _, offset = read_checkpoint("journal")
        self.assertEqual(offset, os.path.getsize("journal"))
        self.assertEqual(dispatcher.orders.whole["O1"].attempt[:2], ("A", 1))

    def test_it_calls_nothing_but_our_own_classes(self):
        for call in (os.mkdir, ("made",)), (Path, ("made",)), (Ledger, (1, 2)):
            self.checkpoint(cursors=Calls(*call))
            self.assertEqual((read_checkpoint("journal"), os.path.exists("made")), (None, False))

    def test_it_is_for_one_journal_which_may_have_grown(self):
        self.checkpoint()
        self.save(OPENING + "more\n", "journal")
        self.assertEqual(read_checkpoint("journal").offset, len(OPENING))
        for text in OPENING.replace("60", "61") + "more\n", OPENING[:-9]:
            self.save(text, "journal")
            self.assertIsNone(read_checkpoint("journal"))

    def test_it_is_for_one_version_of_the_core(self):
        shutil.copytree(ROOT / "extras", "extras", ignore=shutil.ignore_patterns("__pycache__"))
        starts = [int(run("-c", START)[1]) for _ in range(2)]
        with next(Path("extras").rglob("matching.py")).open("a") as source:
            source.write("# Changed.\n")
        self.assertEqual([*starts, int(run("-c", START)[1])], [0, 1, 0])
        os.remove("journal.checkpoint")
        pull = "open('extras/dispatch/core/orders.py', 'a').write('# Pulled while running.')\n"
        run("-c", START.replace("\nJournal", f"\n{pull}Journal"))
        self.assertEqual(int(run("-c", START)[1]), 0)
