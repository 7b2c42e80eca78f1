"""What a run against the stand-in cannot show: the order of writes, and long waits."""

import errno
import json
import unittest
from pathlib import Path
from unittest import mock

from extras.dispatch.dispatcher import Dispatcher
from extras.dispatch.guards import Guards
from extras.dispatch.live.connection import Fault
from extras.dispatch.live.journal import Journal
from extras.dispatch.live.loop import Loop
from extras.dispatch.live.network import Heard
from extras.dispatch.live.rest import Batch, Cursor
from main import FastBoxError
from test_cases.suite.dispatch.events import online, order
from test_cases.suite.support import ScratchTest, call


class Writing(ScratchTest):
    def test_events_go_by_time_then_cursors_then_the_sync_and_only_then_the_answers(self):
        events, steps, journal = [*online("A"), order()], [], Journal("journal")
        self.addCleanup(journal.close)
        network = mock.Mock(send=lambda *_: steps.append("send"))
        mail = [
            Heard("orders", Batch(events[2:], Cursor("2"), False)),
            Heard("drivers", Batch(events[:2], Cursor("1"), False)),
        ]
        with mock.patch("os.fsync", lambda _: steps.append(Path("journal").read_text())):
            call(lambda _: Loop(Dispatcher(Guards()), journal, network, 0)._open(mail))
        lines = [json.loads(line) for line in steps[0].splitlines()]
        self.assertEqual(lines[:3], events)
        self.assertEqual([line["feed"] for line in lines[3:]], ["orders", "drivers"])
        self.assertEqual(steps[1:], ["send"] * 5)

    def test_only_a_held_lock_means_another_live(self):
        failure = OSError(errno.ENOLCK, "No locks available")
        patched = mock.patch("extras.dispatch.live.journal._lock", side_effect=failure)
        with patched, self.assertRaisesRegex(FastBoxError, "cannot lock: No locks available"):
            Journal("journal")


class Waiting(unittest.TestCase):
    def test_retry_after_is_a_minute_at_most(self):
        self.assertEqual([Fault("", asked).wait(0) for asked in (59, 86_400)], [59, 60])
