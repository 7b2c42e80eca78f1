"""The main thread's order of work, with no network."""

import json
from pathlib import Path
from unittest import mock

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.guards import Guards
from extras.dispatch.live.journal import Journal
from extras.dispatch.live.loop import Loop
from extras.dispatch.live.network.mail import Heard
from extras.dispatch.live.rest import Batch, Cursor
from test_cases.suite.dispatch.events import (
    online,
    order,
)
from test_cases.suite.support import ScratchTest, call


class MainThread(ScratchTest):
    def test_events_go_by_time_then_cursors_then_the_sync_and_only_then_the_answers(self):
        events, steps, journal = [*online("A"), order()], [], Journal("journal")
        self.addCleanup(journal.close)
        network = mock.Mock(send=lambda *_: steps.append("send"))
        mail = [
            Heard("orders", Batch(events[2:], Cursor("2"), False)),
            Heard("drivers", Batch(events[:2], Cursor("1"), False)),
        ]
        with mock.patch("os.fsync", lambda _: steps.append(Path("journal").read_text())):
            call(lambda: Loop(Dispatcher(Guards()), journal, network, 0)._open(mail))
        lines = [json.loads(line) for line in steps[0].splitlines()]
        self.assertEqual(lines[:3], events)
        self.assertEqual([line["feed"] for line in lines[3:]], ["orders", "drivers"])
        self.assertEqual(steps[1:], ["send"] * 5)

    def test_hearing_a_removed_driver_brings_a_review_of_the_groups(self):
        journal, dispatcher, network = Journal("journal"), Dispatcher(Guards()), mock.Mock()
        self.addCleanup(journal.close)
        loop = Loop(dispatcher, journal, network, 0)
        for reviews in 0, 1:
            loop._open([Heard("", Batch(list(online("A")[:1]), Cursor(), False))])
            self.assertEqual(network.review_soon.call_count, reviews)
            dispatcher.drivers["A"].is_removed = True
