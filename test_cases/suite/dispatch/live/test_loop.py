"""The main thread's order of work, with no network."""

import json
from pathlib import Path
from unittest import mock

from extras.dispatch.live.loop import Loop
from extras.dispatch.live.threads import Heard
from extras.dispatch.live.wire import Batch, Cursor
from extras.dispatch.logs.journal import Journal
from test_cases.suite.dispatch.events import (
    online,
    order,
)
from test_cases.suite.support import ScratchTest, call


class MainThread(ScratchTest):
    def setUp(self):
        super().setUp()
        self.journal = Journal("journal")
        self.addCleanup(self.journal.close)
        self.loop = Loop(self.journal, mock.Mock(**{"clock.now.return_value": 0}), mock.Mock())
        self.loop._hearing, self.loop._publisher = mock.Mock(), mock.Mock()

    def test_events_go_by_time_then_cursors_then_the_sync_and_only_then_the_answers(self):
        events, steps = [*online("A"), order()], []
        self.loop._publisher.send = lambda *_: steps.append("send")
        items = [
            Heard("orders", Batch(events[2:], Cursor("2"), False)),
            Heard("drivers", Batch(events[:2], Cursor("1"), False)),
        ]
        with mock.patch("os.fsync", lambda _: steps.append(Path("journal").read_text())):
            call(lambda: self.loop._take_in(items))
        lines = [json.loads(line) for line in steps[0].splitlines()]
        self.assertEqual(lines[:3], events)
        self.assertEqual([line["feed"] for line in lines[3:]], ["orders", "drivers"])
        self.assertEqual(steps[1:], ["send"] * 5)

    def test_hearing_a_removed_driver_brings_a_review_of_the_groups(self):
        for reviews in 0, 1:
            self.loop._take_in([Heard("", Batch(list(online("A")[:1]), Cursor(), False))])
            self.assertEqual(self.loop._hearing.review_soon.call_count, reviews)
            self.journal.dispatcher.drivers["A"].is_removed = True
