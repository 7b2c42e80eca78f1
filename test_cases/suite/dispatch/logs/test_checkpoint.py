"""The checkpoint is a cache: it is used only if it is ours, and of this journal and this code."""

import os
import shutil
from contextlib import closing
from pathlib import Path

from extras.dispatch.logs.checkpoint import read_checkpoint, write_checkpoint
from extras.dispatch.logs.journal import Journal
from extras.dispatch.logs.ledger import Ledger
from test_cases.suite.dispatch.events import clock, fix, online, order, report
from test_cases.suite.support import ROOT, ScratchTest, call, run

START = """
from extras.dispatch.logs.checkpoint import read_checkpoint
from extras.dispatch.logs.journal import Journal
print(int(bool(read_checkpoint("journal"))))
Journal("journal").checkpoint(after_lines=-1)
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
            write_checkpoint("journal", journal.dispatcher, journal.ledger)

    def test_it_brings_back_the_whole_state(self):
        self.checkpoint(*clock(0), *online("A"), fix("B"), order(), report("A", "failed"), order(2))
        dispatcher, _, offset = read_checkpoint("journal")
        self.assertEqual(offset, os.path.getsize("journal"))
        self.assertEqual(dispatcher.orders.whole["O1"].attempt[:2], ("A", 1))

    def test_it_calls_nothing_but_our_own_classes(self):
        for named in (os.mkdir, ("made",)), (Path, ("made",)), (Ledger, (1, 2)):
            Path("journal.checkpoint").unlink(missing_ok=True)
            self.checkpoint(cursors=Calls(*named))
            found, _, err = call(lambda: read_checkpoint("journal"))
            self.assertEqual((found, os.path.exists("made")), (0, False))
            self.assertIn("is sound but cannot be used, which is a bug in FastBox", err)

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
