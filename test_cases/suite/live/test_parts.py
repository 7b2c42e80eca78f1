"""The parts of `live` on their own, for what a whole run shows slowly or not at all."""

import errno
import json
import pickle
import ssl
import threading
import time
import unittest
from contextlib import closing
from itertools import count
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

from extras.__main__ import main as extras
from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.guards import Guards
from extras.dispatch.core.state import Driver
from extras.dispatch.live import rest
from extras.dispatch.live.connection import Account, Connection, Fault, Health, Refused
from extras.dispatch.live.gaps import Gaps
from extras.dispatch.live.journal import Journal
from extras.dispatch.live.loop import Loop
from extras.dispatch.live.network import Heard
from extras.dispatch.live.refusals import Refusals
from extras.dispatch.live.rest import Batch, Cursor
from extras.dispatch.live.roster import Roster, Staff
from extras.dispatch.logs.ledger import Ledger, save_checkpoint
from main import FastBoxError
from test_cases.suite.dispatch.events import (
    DispatcherTest,
    at,
    event,
    fix,
    online,
    order,
    presence,
    report,
)
from test_cases.suite.live.stand_in import PUBLISH_KEY, SUBSCRIBE_KEY, StandIn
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

    def test_hearing_a_removed_driver_brings_a_review_of_the_groups(self):
        journal, dispatcher, network = Journal("journal"), Dispatcher(Guards()), mock.Mock()
        self.addCleanup(journal.close)
        loop = Loop(dispatcher, journal, network, 0)
        for reviews in 0, 1:
            loop._open([Heard("", Batch(list(online("A")[:1]), Cursor(), False))])
            self.assertEqual(network.review_soon.call_count, reviews)
            dispatcher.drivers["A"].is_removed = True

    def test_only_a_held_lock_means_another_live(self):
        failure = OSError(errno.ENOLCK, "No locks available")
        patched = mock.patch("extras.dispatch.live.journal._lock", side_effect=failure)
        with patched, self.assertRaisesRegex(FastBoxError, "cannot lock: No locks available"):
            Journal("journal")


class Checkpoints(ScratchTest):
    def setUp(self):
        super().setUp()
        events = [{"channel": "fastbox.timeout", "minutes": 60, "rules": 3}, event("fastbox.clock")]
        events += [*online("A"), order(), *(fix("A", 500) for _ in range(60))]  # Over 4 KiB.
        self.whole = "".join(json.dumps(each) + "\n" for each in events).encode()
        self.save(self.whole, "journal")
        self.restart(lambda journal: journal.checkpoint(self.dispatcher, after_lines=1))
        self.saved = Path("journal.checkpoint").read_bytes()

    def restart(self, then=id):
        """What it says on stderr."""
        self.dispatcher = Dispatcher(Guards())
        with closing(Journal("journal")) as journal:
            return call(lambda _: (journal.rebuild(self.dispatcher), then(journal)))[2]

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
            with mock.patch("extras.dispatch.live.journal._CHECKPOINT_LINES", 9):
                self.assertEqual("no usable checkpoint" in self.restart(), kept != saved)
            self.assert_restored()

    def test_one_that_fails_in_use_falls_back_too(self):
        del self.dispatcher._board.deadlines
        save_checkpoint("journal", self.dispatcher, Ledger())
        self.save(self.whole + json.dumps(fix("A", 500)).encode() + b"\n", "journal")
        self.assertEqual(self.restart(), "")
        self.assert_restored()

    def test_one_that_cannot_be_written_is_only_a_warning(self):
        Path("journal.checkpoint").unlink()
        with mock.patch("pickle.dumps", side_effect=RecursionError("too deep")):
            said = self.restart(lambda journal: journal.checkpoint(self.dispatcher, after_lines=1))
        self.assertEqual(said, "journal: warning: cannot write its checkpoint: too deep\n")

    def test_a_journal_that_is_shorter_or_new_is_said_to_be(self):
        self.assertEqual(self.restart(), "")
        for left in self.whole[:-200], b"":
            self.save(left, "journal")
            self.assertIn("shorter than its checkpoint", self.restart())


class Requests(unittest.TestCase):
    def setUp(self):
        self.hub = StandIn().__enter__()
        self.addCleanup(self.hub.__exit__)

    def link(self, token=""):
        account = Account(urlsplit(self.hub.origin), PUBLISH_KEY, SUBSCRIBE_KEY, token, "desk")
        link = Connection(account, Health("history", id))
        self.addCleanup(lambda: link._http and link._http.close())
        return link

    def test_history_drops_only_what_is_no_message(self):
        for kind in None, 0, "", "1", 1, 2, "3", 4:
            self.hub.publish("orders", kind, **{"e": kind} if kind != 1 else {})
        kept = [each["message"] for each in rest.history(self.link(), "orders", 0)]
        self.assertEqual(kept, [None, 0, "", "1", 1])

    def test_history_is_read_from_ten_seconds_back_but_not_from_before_the_first_run(self):
        times = []
        for self.hub.seconds_ahead in 0, 5, 11:
            times.append(int(self.hub.publish("dispatch.new-orders", len(times))))
        gaps = Gaps(id, self.hub.timetoken)
        for gaps.first_run, kept in (0, [1, 2]), (times[1], [2]):
            found = gaps.try_now(self.link(), times[2], False)
            self.assertEqual([each["message"] for each in found], kept)

    def test_a_gap_that_opens_during_a_reading_stays_open(self):
        gaps, link = Gaps(id, self.hub.timetoken), self.link()
        gaps.fill(link, self.hub.timetoken(), True, lambda _: gaps.try_now(link, 7, True))
        self.assertEqual((gaps.are_open(), gaps.earliest(9)), (True, 7))

    def test_a_gap_is_watched_for_five_minutes_and_only_its_last_five(self):
        began, minute = self.hub.timetoken(), 60 * 10**7
        clock = [began]
        gaps, link = Gaps(id, lambda: clock[0]), self.link()
        gaps.try_now(link, began - 60 * minute, False)
        for minutes, earliest, wait in (4, began - 5 * minute, 240), (5, began, float("inf")):
            clock[0] = began + minutes * minute
            gaps.fill(link, began, False, id)
            self.assertEqual(
                (gaps.earliest(began), gaps.seconds_to_next_reading()), (earliest, wait)
            )

    def test_a_bad_certificate_ends_a_run_only_if_it_has_never_connected(self):
        error = ssl.SSLCertVerificationError()
        error.verify_message = "self-signed certificate"
        bad = mock.patch("http.client.HTTPConnection.request", side_effect=error)
        has_connected, account = threading.Event(), self.link().account
        first, second = (Connection(account, Health("", id), False, has_connected) for _ in "12")
        with bad, self.assertRaisesRegex(FastBoxError, "not trusted: self-signed.*sign-in page"):
            rest.time_now(first)
        rest.time_now(first)
        first._http.close()
        with bad, self.assertRaises(Fault) as caught:
            rest.time_now(second)
        self.assertIn("not trusted", caught.exception.cause)

    def test_a_200_that_is_not_history_is_a_refusal_unless_it_passes(self):
        self.hub.faults = [("/history/", 200, "<html>", {})]
        with mock.patch("extras.dispatch.live.connection._FIRST_WAIT", 0):
            self.assertEqual(rest.history(self.link(), "orders", 0), [])
            for answer in "<html>", {}, [["Off"], 0, 0]:
                self.hub.lasting = [("/history/", 200, answer, {})]
                self.assertRaises(Refused, rest.history, self.link(), "orders", 0)

    def test_the_hint_about_a_token_comes_only_where_it_can_be_the_cause(self):
        for token, cause, has_hint in [
            ("secret", "Forbidden", True),
            ("", "Forbidden", False),
            ("secret", "Storage is off", False),
            ("secret", "Token is expired", False),
        ]:
            self.hub.lasting = [("/history/", 403, {"message": cause}, {})]
            with self.assertRaises(Refused) as caught:
                rest.history(self.link(token), "orders", 0)
            self.assertEqual("--uuid is desk" in str(caught.exception), has_hint)


class Blame(unittest.TestCase):
    """Kept only for old callers."""

    def blamed(self, *steps):
        """Each step is "+" or "-", for accepted or refused, and a channel. The blamed steps."""
        refusals, numbers, found = Refusals(), {}, []
        with mock.patch("time.monotonic", count().__next__):
            for step, (sign, channel) in enumerate(steps):
                message = {"type": "assign"} if channel == "A" else {}
                name = "dispatch.status-updates" if channel == "U" else channel
                publish = numbers.setdefault(channel, step), {"channel": name, "message": message}
                if sign == "+":
                    refusals.accept(*publish, time.monotonic())
                elif refusals.blame(*publish, time.monotonic()):
                    found.append(step)
        return found

    def test_a_channel_is_blamed_once_another_is_accepted_between_its_refusals(self):
        self.assertEqual(self.blamed("+U", "-O", "-O", "-O", "+U", "-O", "-O"), [5, 6])
        self.assertEqual(self.blamed("-O", "+U", "-O", "+O", "-O"), [2])

    def test_a_publish_that_was_already_under_way_is_no_witness(self):
        refusals, status = Refusals(), {"channel": "O", "message": {}}
        refusals.blame(0, status, time.monotonic())
        refusals.accept(1, {"channel": "U"}, time.monotonic() - 60)
        self.assertFalse(refusals.blame(0, status, time.monotonic() + 60))

    def test_but_not_while_the_shared_channel_is_refused(self):
        self.assertEqual(self.blamed("-O", "-A", "+X", "-U", "-O", "-A"), [])

    def test_for_an_assign_the_statuses_that_went_with_it_will_do(self):
        self.assertEqual(self.blamed("-A", "-A", "+U", "-A"), [3])
        refusals, assign = Refusals(), {"channel": "A", "message": {"type": "assign"}}
        refusals.accept(8, {"channel": "U"}, 0)
        self.assertEqual([refusals.blame(n, assign, 0) for n in (7, 9, 7)], [False, False, True])


class Lists(unittest.TestCase):
    def test_a_driver_is_removed_only_by_a_list_that_is_newer_than_our_knowledge(self):
        drivers, said = {"Old": Driver("Old", None)}, []
        staff = Staff(drivers)

        def removed(listed_at, *members):
            roster = Roster({}, 0, frozenset(members), time.monotonic() + listed_at)
            return [event["driverId"] for event in staff.hear(roster, said.append)]

        self.assertEqual(removed(-9, "Listed"), ["Old"])
        drivers.clear()
        drivers.update({name: Driver(name, None) for name in ("Listed", "New")})
        self.assertEqual(removed(-99), [])  # Overtaken.
        self.assertEqual(removed(-5), ["Listed"])
        self.assertEqual(removed(5, "Listed"), ["New"])

    def test_one_who_was_listed_before_it_was_heard_is_not_taken_for_newly_hired(self):
        drivers, said, listed_at = {}, [], time.monotonic() - 1
        staff = Staff(drivers)
        staff.hear(Roster({}, 0, frozenset("AB"), listed_at - 1), said.append)
        drivers["A"] = Driver("A", None)
        for _ in range(2):  # Two threads ask Here Now, and may use the same list.
            staff.hear(Roster({}, 0, frozenset("B"), listed_at), said.append)
            drivers["A"].is_removed = True
        self.assertEqual(said, ["Removed: A"])


class Waiting(unittest.TestCase):
    def test_retry_after_is_a_minute_at_most(self):
        self.assertEqual([Fault("", asked).wait(0) for asked in (59, 86_400)], [59, 60])


class Notes(DispatcherTest):
    guards = Guards()

    def setUp(self):
        super().setUp()
        self.send({"channel": "fastbox.timeout", "minutes": 60, "rules": 2})
        self.send(*at(0, *online("A", 100), order()))

    def clock(self, second):
        return self.statuses(*at(second, event("fastbox.clock")))

    def test_the_summary_can_be_had_between_hearing_and_matching(self):
        """As it is when Ctrl-C lands there."""
        self.assertIn("O1, placed: a driver is free", self.dispatcher.summary()[0])

    def test_an_assign_is_given_up_after_five_minutes_and_its_driver_spared_for_five(self):
        found = [self.clock(second) for second in (0, 299, 301, 600, 602)]
        self.assertEqual(found, [["dispatched"], [], ["placed"], [], ["dispatched"]])

    def note(self, kind, driver="A", retry=0):
        about = {"orderId": "O1", "driverId": driver, "retryCount": retry}
        return self.statuses(*at(1, event(f"fastbox.{kind}", **about)))

    def test_a_refusal_counts_only_for_the_attempt_under_way_until_its_driver_is_told(self):
        self.clock(0)
        self.assertEqual(self.note("refused", driver="B") + self.note("refused", retry=1), [])
        self.assertEqual(self.note("sent") + self.note("refused"), [])

    def test_an_unreachable_driver_who_rejoins_is_tried_again(self):
        self.clock(0)
        self.assertEqual(self.note("refused"), ["placed"])
        self.assertEqual(
            self.assigned(*at(2, presence("A", "leave")), *at(3, presence("A"))), ["O1 A"]
        )

    def test_a_driver_who_timed_out_fails_only_once_the_feeds_have_caught_up(self):
        self.clock(0)
        self.assertEqual(self.statuses(*at(100, presence("A", "timeout"))), [])
        self.assertEqual(self.clock(101), ["failed"])

    def test_an_ended_order_shrinks_to_its_id_and_is_then_forgotten(self):
        self.clock(0)
        self.send(*at(1, report("A", "delivered")))
        self.clock(700)
        self.assertEqual((self.dispatcher.orders.whole, self.send(*at(701, order()))), ({}, []))
        self.clock(21_602)
        self.assertNotIn(b"O1", pickle.dumps(self.dispatcher.orders))
        self.assertEqual(self.dispatcher.status_counts(), {"delivered": 1})

    def test_a_journal_from_later_rules_is_refused(self):
        with self.assertRaisesRegex(FastBoxError, "needs a later FastBox"):
            self.send({"channel": "fastbox.timeout", "minutes": 60, "rules": 5})
