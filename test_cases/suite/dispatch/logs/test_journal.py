"""Opening a journal: its lock, and its checkpoint when that is good, bad or missing."""

import errno
import json
import os
import stat
import unittest
from contextlib import closing
from pathlib import Path
from unittest import mock

from extras.__main__ import main as extras
from extras.dispatch.logs.checkpoint import read_checkpoint
from extras.dispatch.logs.journal import Journal
from main import FastBoxError
from test_cases.suite.dispatch.events import (
    event,
    fix,
    online,
    order,
)
from test_cases.suite.support import ROOT, SAMPLE, ScratchTest, call


class Locking(ScratchTest):
    def test_only_a_held_lock_means_another_live(self):
        failure = OSError(errno.ENOLCK, "No locks available")
        patched = mock.patch("extras.files._lock", side_effect=failure)
        with patched, self.assertRaisesRegex(FastBoxError, "cannot lock: No locks available"):
            Journal("journal")


class Checkpoints(ScratchTest):
    def setUp(self):
        super().setUp()
        events = [{"channel": "fastbox.timeout", "minutes": 60, "rules": 3}, event("fastbox.clock")]
        events += [*online("A"), order(), *(fix("A", 500) for _ in range(60))]  # Over 4 KiB.
        self.whole = "".join(json.dumps(each) + "\n" for each in events).encode()
        self.save(self.whole, "journal")
        self.restart(lambda journal: journal.checkpoint(is_last=True))
        self.saved = Path("journal.checkpoint").read_bytes()

    def restart(self, then=id):
        """What it says on stderr."""

        def run():
            with closing(Journal("journal")) as journal:
                self.dispatcher = journal.dispatcher
                then(journal)

        return call(run)[2]

    def assert_restored(self):
        self.assertEqual(self.dispatcher.orders.whole["O1"].attempt.driver, "A")

    def test_a_good_one_spares_the_journal_and_a_bad_one_falls_back_on_it(self):
        saved, spoilt = self.saved, self.whole.replace(b'"action"', b'"act"on"', 1)
        cases = [(self.whole, bad) for bad in (saved.replace(b"O1", b"O9"), saved[:99], None)]
        for journal, kept in [(spoilt, saved), *cases]:
            self.save(journal, "journal")
            Path("journal.checkpoint").unlink()
            if kept:
                self.save(kept, "journal.checkpoint")
            status, out, err = call(extras, "replay", "--status", "journal")
            self.assertEqual((status, err), (0, ""))
            self.assertRegex(out, r"O1 +dispatched +A ")
            with mock.patch("extras.dispatch.logs.journal._CHECKPOINT_LINES", 9):
                self.assertEqual("no usable checkpoint" in self.restart(), kept != saved)
            self.assert_restored()

    def test_one_that_cannot_be_written_is_only_a_warning(self):
        Path("journal.checkpoint").unlink()
        with mock.patch("os.replace", side_effect=OSError(errno.ENOSPC, "Full")):
            said = self.restart(lambda journal: journal.checkpoint(is_last=True))
        self.assertEqual(said, "journal: warning: cannot write its checkpoint: Full\n")

    @unittest.skipUnless(os.name == "nt", "only Windows refuses to replace an open file")
    def test_one_that_is_being_read_is_replaced_later_with_no_warning(self):
        def write(journal):
            with open("journal.checkpoint", "rb"):
                journal.record([journal.decide(fix("A", 500))])
                journal.checkpoint(is_last=True)
            self.assertEqual(Path("journal.checkpoint").read_bytes(), self.saved)
            journal.record([journal.decide(fix("A", 500)) for _ in range(100)])
            journal.checkpoint()

        self.assertEqual(self.restart(write), "")
        self.assertEqual(read_checkpoint("journal").offset, os.path.getsize("journal"))

    def test_lines_that_a_checkpoint_stands_for_are_never_taken_back(self):
        def take_back(journal):
            mark = journal.mark()
            journal.record([journal.decide(fix("A", 500))])
            journal.checkpoint(is_last=True)
            self.assertFalse(journal.close_as_it_was(mark))

        self.restart(take_back)
        self.assertEqual(self.restart(), "")

    def test_a_journal_that_is_shorter_or_gone_is_refused_and_the_advice_works(self):
        for left in self.whole[:-200], b"", None:
            Path("journal").unlink()
            if left is not None:
                self.save(left, "journal")
            with self.assertRaisesRegex(FastBoxError, "shorter than .* journal.checkpoint away"):
                Journal("journal")
            self.assertEqual(
                Path("journal").exists() and Path("journal").read_bytes(), left is not None and left
            )
        os.remove("journal.checkpoint")
        self.assertEqual(self.restart(), "")

    @unittest.skipUnless(os.name == "posix", "Windows has no mode bits")
    def test_new_files_are_private_and_old_ones_are_made_so(self):
        def modes():
            return {stat.S_IMODE(path.stat().st_mode) for path in Path().glob("journal*")}

        self.addCleanup(os.umask, os.umask(0))
        for name in "journal", "journal.checkpoint", self.save("old", "journal.checkpoint.tmp"):
            os.chmod(name, 0o644)
        self.restart()
        self.assertEqual(modes(), {0o600})
        for path in Path().glob("journal*"):
            path.unlink()
        self.restart(lambda new: new.record([new.decide(fix("A"))]) or new.checkpoint(is_last=True))
        self.assertEqual((modes(), len(os.listdir())), ({0o600}, 2))
        self.assertRaises(FastBoxError, Journal, self.save("{}"))
        self.assertEqual(stat.S_IMODE(os.stat("day.json").st_mode), 0o666)

    def test_no_output_replaces_it(self):
        os.mkdir("out")
        os.link("journal", "out/data.json")
        log = ROOT / "extras/dispatch/sample.jsonl"
        for command in [
            ["dispatch", SAMPLE, "--log", "journal"],
            ["dispatch", SAMPLE, "-o", "journal"],
            ["replay", log, "--report", "journal"],
            ["csv", SAMPLE, "-o", "journal"],
            ["map", SAMPLE, "--svg", "journal"],
            ["check", SAMPLE, "-o", "out"],
        ]:
            status, _, err = call(extras, *command)
            what = "a file that is no report" if command[0] == "check" else "a journal"
            self.assertEqual((status, f"would overwrite {what}" in err), (1, True), command)
            self.assertEqual((Path("journal").read_bytes(), len(os.listdir())), (self.whole, 3))
