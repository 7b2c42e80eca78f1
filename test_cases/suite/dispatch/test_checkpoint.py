"""The checkpoint is a cache: it is used only if it is ours, and of this journal and this code."""

import os
import shutil
from pathlib import Path

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.guards import Guards
from extras.dispatch.logs.ledger import Ledger, load_checkpoint, save_checkpoint
from test_cases.suite.dispatch.events import fix, online, order, report
from test_cases.suite.support import ROOT, ScratchTest, run

START = """
from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.logs.ledger import Ledger, load_checkpoint, save_checkpoint
print(load_checkpoint("journal", Dispatcher())[1])
save_checkpoint("journal", Dispatcher(), Ledger())
"""


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


class Checkpoint(ScratchTest):
    def setUp(self):
        super().setUp()
        self.save("one\ntwo\n", "journal")

    def start(self):
        self.dispatcher = Dispatcher()
        return load_checkpoint("journal", self.dispatcher)[1]

    def test_it_brings_back_the_whole_state(self):
        saved = Dispatcher(Guards(radius_km=5))
        for event in *online("A"), fix("B"), order(), report("A", "failed"), order(2):
            saved.handle(event)
        save_checkpoint("journal", saved, Ledger())
        self.assertEqual(self.start(), 8)
        self.assertEqual(self.dispatcher.orders.whole["O1"].attempt[:2], ("A", 1))

    def test_it_calls_nothing_but_our_own_classes(self):
        for call in (os.mkdir, ("made",)), (Path, ("made",)), (Ledger, (1, 2)):
            ledger = Ledger()
            ledger.cursors = Calls(*call)
            save_checkpoint("journal", Dispatcher(), ledger)
            self.assertEqual((self.start(), os.path.exists("made")), (0, False))

    def test_it_is_for_one_journal_which_may_have_grown(self):
        save_checkpoint("journal", Dispatcher(), Ledger())
        for text, start in ("one\ntwo\nthree\n", 8), ("one\nTWO\nthree\n", 0), ("one\n", 0):
            self.save(text, "journal")
            self.assertEqual(self.start(), start)

    def test_it_is_for_one_version_of_the_core(self):
        shutil.copytree(ROOT / "extras", "extras", ignore=shutil.ignore_patterns("__pycache__"))
        starts = [int(run("-c", START)[1]) for _ in range(2)]
        with next(Path("extras").rglob("matching.py")).open("a") as source:
            source.write("# Changed.\n")
        self.assertEqual([*starts, int(run("-c", START)[1])], [0, 8, 0])
        os.remove("journal.checkpoint")
        pull = "open('extras/dispatch/core/state.py', 'a').write('# Pulled while running.')\n"
        run("-c", START.replace("\nsave_checkpoint", f"\n{pull}save_checkpoint"))
        self.assertEqual(int(run("-c", START)[1]), 0)
