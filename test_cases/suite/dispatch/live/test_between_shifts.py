"""A desk stops `live` at night and starts it in the morning, and its machine may sleep."""

import json
import os
import re
from pathlib import Path

from extras.dispatch.core import protocol
from extras.dispatch.logs.checkpoint import read_checkpoint
from test_cases.suite.dispatch.events import north
from test_cases.suite.dispatch.live.case import DRIVERS, JOURNAL, PATIENT, REVIEWING, LiveTest
from test_cases.suite.dispatch.live.running import SLEEPS, wait_for
from test_cases.suite.dispatch.live.stand_in import WRONG_KEY, StandIn

FORBIDDEN = 403, {"message": "Forbidden", "error": True}, {}
# The run has no cause of its own to ask PubNub for the time.
NEVER_ASKS = "fleet._REVIEW_SECONDS = 1e5; hearing.Gaps.seconds_to_next_reading = lambda _: 1e5"
# After each of its checkpoints, the run says how many lines it can read back, and of how many.
READS_BACK = """
from extras.dispatch.logs import checkpoint
journal._CHECKPOINT_LINES, write = 1, checkpoint.write_checkpoint
def write_and_read(path, dispatcher, ledger):
    write(path, dispatcher, ledger)
    saved = checkpoint.read_checkpoint(path)
    print("read back", saved and saved.ledger.lines, "of", ledger.lines, flush=True)
checkpoint.write_checkpoint = write_and_read
"""


class Checkpoints(LiveTest):
    def test_one_that_the_command_wrote_is_read_after_each_kind_of_note(self):
        self.hub.has_history, self.hub.lasting = False, [("order.Bad", 414, "Long", {})]
        live = self.ready(patch=f"{READS_BACK}\n{REVIEWING}\n{PATIENT}")
        self.order()
        self.hub.publish("dispatch.new-orders", {"orderId": "Bad"})
        self.hub.publish("dispatch.new-orders", {"id": "Nameless"})
        self.hub.groups["fleet-1"].remove("driver.B.location")
        self.journalled(protocol.REMOVED)
        self.hub.add("fleet-1", "driver.B.location")
        self.journalled(protocol.HIRED)
        self.hub.blocked = [DRIVERS]
        notes = {v for v in vars(protocol).values() if str(v).startswith("fastbox.")}
        for note in notes - {protocol.SIMULATION, protocol.CARRIED, protocol.CLOSED}:
            self.journalled(note)
        self.assertEqual(live.stop(), 130)
        read = re.findall(r"read back (\w+) of (\d+)", live.output)
        self.assertEqual([pair for pair in read if pair[0] != pair[1]], [])
        self.assertEqual(int(read[-1][0]), JOURNAL.read_text().count("\n"))

    def test_the_morning_reads_none_of_the_nights_journal_and_sends_nothing_twice(self):
        live = self.ready(patch=PATIENT)
        self.order()
        self.commands("A", 1)
        self.report("A", "delivered")
        self.statuses("O1", 3)
        live.stop()
        self.assertEqual(read_checkpoint(str(JOURNAL)).offset, JOURNAL.stat().st_size)
        self.let_pass(10 * 3600)
        self.order("Night")
        live = self.start(patch=f"journal._CHECKPOINT_LINES = 5\n{PATIENT}").wait_for("Caught up")
        self.assertEqual(self.statuses("Night", 2), ["placed", "dispatched A"])
        live.stop()
        self.assertNotIn("checkpoint", live.output)
        self.assert_replay_gives_what_was_published()


class Keysets(LiveTest):
    def test_a_journal_is_refused_by_another_keyset_until_it_is_moved_away(self):
        self.ready()
        self.order("Test")
        self.commands("A", 1)
        self.live.kill()
        before = JOURNAL.read_bytes()
        self.assertNotIn(b"secret", before)
        with StandIn() as real:
            for hub, key in (real, {}), (self.hub, {"PUBNUB_SUBSCRIBE_KEY": WRONG_KEY}):
                live = self.launch("A", hub=hub, env=key)
                self.assertEqual((live.status(), JOURNAL.read_bytes()), (1, before))
                self.assertIn("belongs to another keyset", live.output)
            self.assertEqual((real.requests, real.lock().read_text()), ([], ""))
            JOURNAL.rename("test_journal")
            self.launch("A", hub=real).wait_for("Caught up").kill()
        self.start("--log", "test_journal")  # The lock's path now holds the other's journal.

    def test_an_older_journal_takes_the_keyset_that_first_resumes_it(self):
        self.save('{"channel": "fastbox.timeout", "minutes": 9, "rules": 5}\n', JOURNAL)
        self.assertEqual(self.launch("A", env={"PUBNUB_SUBSCRIBE_KEY": WRONG_KEY}).status(), 1)
        self.assertEqual(self.hub.lock(WRONG_KEY).read_text(), "")
        self.start().wait_for("Caught up").kill()
        with StandIn() as other:
            self.assertEqual(self.launch("A", hub=other).status(), 1)

    def test_a_second_journal_is_refused_while_the_first_exists(self):
        for end in "stop", "kill":
            getattr(self.start().wait_for("Caught up"), end)()
            second = self.launch("--log", "second")
            self.assertEqual((second.status(), Path("second").exists()), (1, False))
            self.assertIn(f"this keyset's journal is {JOURNAL.absolute()},", second.output)
        os.link(JOURNAL, "same")
        self.start("--log", "same").wait_for("Caught up").stop()
        os.remove("same")
        self.start("--log", "second")

    def test_a_journal_that_has_gone_from_another_folder_is_mentioned(self):
        os.mkdir("old")
        self.start("--log", "old/log").wait_for("Caught up").kill()
        os.remove("old/log")
        self.assertRegex(
            self.start().wait_for("Caught up").output, "last journal, .*old.log, has gone"
        )
        self.live.kill()
        self.assertNotIn("has gone", self.start().output)

    def test_a_journal_that_we_may_not_read_names_the_lock_and_the_advice_works(self):
        self.start().wait_for("Caught up").kill()
        forbids = """
def forbid(self, path):
    raise PermissionError
keyset.Keyset._is_another_journal = forbid"""
        self.assertEqual(self.launch("--log", "mine", patch=forbids).status(), 1)
        self.assertIn(f"empty the keyset's lock, the file {self.hub.lock()}", self.live.output)
        self.hub.lock().write_text("")
        self.start("--log", "mine", patch=forbids)

    def test_the_lock_outlasts_a_restart_and_is_kept_fresh(self):
        self.start(patch="keyset._TOUCH_SECONDS = 0")
        if os.name == "posix" and os.access("/var/tmp", os.W_OK):
            self.assertEqual(self.hub.lock().parent, Path("/var/tmp"))
        os.utime(self.hub.lock(), (0, 0))
        wait_for(lambda: self.hub.lock().stat().st_mtime > 0)


class Sleep(LiveTest):
    def carry_the_parcel(self, patch):
        self.ready(patch=patch)
        self.order()
        self.commands("A", 1)
        self.report("A", "picked-up")
        self.statuses("O1", 3)

    def assert_it_still_delivers(self):
        self.live.wait_for("Caught up", 2)
        self.report("A", "delivered")
        self.assertEqual(self.statuses("O1", 4)[2:], ["picked-up A", "delivered A"])
        self.assertIn("has been asleep", self.live.output)

    def test_a_jump_in_the_time_is_a_lost_connection(self):
        self.carry_the_parcel(f"{SLEEPS}\n{REVIEWING}")
        self.hub.drop_in_silence("/subscribe/")
        self.let_pass(7200)
        self.assert_it_still_delivers()

    def test_an_order_that_the_buffer_has_dropped_is_read_when_the_cursor_jumps(self):
        self.start(patch=NEVER_ASKS).wait_for("Caught up")
        self.order("S1")
        self.statuses("S1", 1)
        with self.hub.changed:  # As if `live` were frozen meanwhile.
            self.let_pass(600)
            self.order("S2")
            self.let_pass(1800)
            self.hub.expired_until = self.hub.times[-1]
            self.order("S3")
        self.live.wait_for("S3  placed")
        self.assertEqual(re.findall(r"(\S+)  placed", self.live.output), ["S1", "S2", "S3"])
        self.assertNotIn("missing", self.live.output)

    def test_with_no_history_the_warning_covers_the_whole_sleep(self):
        self.hub.has_history = False
        self.start(patch=f"{SLEEPS}\n{NEVER_ASKS}").wait_for("Caught up")
        asleep = self.hub.timetoken()
        with self.hub.changed:
            self.let_pass(2400)
            self.order("S3")
        self.live.wait_for("Caught up", 2)
        last = json.loads(re.findall(".*fastbox.missing.*", JOURNAL.read_text())[-1])
        self.assertTrue(int(last["from"]) <= asleep < int(last["until"]) - 2400 * 10**7)

    def test_an_order_that_shows_the_jump_first_is_held(self):
        self.carry_the_parcel(f"{SLEEPS}\n{NEVER_ASKS}")
        self.presence("B", "leave", announce=False)
        self.let_pass(3000)
        self.hub.publish(
            "dispatch.new-orders", {"orderId": 2, "pickup": north(0), "dropoff": north(9)}
        )
        self.live.wait_for("Caught up", 2)
        self.assertEqual((self.statuses(2, 1), self.commands("B", 0)), (["placed"], []))

    def test_waking_is_noticed_with_no_event_and_no_review(self):
        wakes = """
import os, time
real = time.time
time.time = lambda: real() + 7200 * os.path.exists("woken")"""
        self.carry_the_parcel(f"{SLEEPS}\n{NEVER_ASKS}{wakes}")
        self.hub.drop_in_silence("/subscribe/")
        self.let_pass(7200)
        self.save("", "woken")
        self.assert_it_still_delivers()


class RefusedStarts(LiveTest):
    def refuse(self, part):
        self.hub.lasting = [(part, *FORBIDDEN)]
        self.assertEqual(self.launch("A", "B", "--timeout", 1).status(), 1)
        self.hub.lasting = []

    def test_a_first_start_leaves_nothing(self):
        for part in "channel-registration", "/subscribe/", "state=1":
            self.refuse(part)
            self.assertEqual((os.listdir(), self.hub.lock().read_text()), ([], ""), part)
        self.order("Long before")
        self.let_pass(3600)
        self.start().wait_for("Caught up")
        self.assertIn("--timeout 60,", self.live.output)
        self.assertNotIn("Long before", JOURNAL.read_text())

    def test_a_wrong_date_fails_the_certificate_and_is_not_kept(self):
        a_day_slow = """
import ssl, time
ns = time.time_ns
time.time_ns = lambda: ns() - 86_400 * 10**9
def refuse(*_):
    error = ssl.SSLCertVerificationError()
    error.verify_message = "certificate is not yet valid"
    raise error
wire.HTTPConnection.request = refuse"""
        self.order("Long before")
        self.let_pass(3600)
        self.assertEqual(self.launch("A", patch=a_day_slow).status(), 1)
        self.assertIn("not yet valid", self.live.output)
        self.start().wait_for("Caught up")
        self.assertNotIn("Long before", JOURNAL.read_text())

    def test_a_wrong_publish_key_keeps_no_flag_though_it_shows_late(self):
        live = self.start("--timeout", 1, env={"PUBNUB_PUBLISH_KEY": WRONG_KEY})
        live.wait_for("Caught up")
        self.order()
        self.assertEqual(live.status(), 1)
        self.assertIn("--timeout 60 (kept)", self.start().output)
        self.assertEqual(self.statuses("O1", 1), ["placed"])

    def test_a_refusal_in_mid_shift_keeps_the_flags(self):
        live = self.ready("--timeout", 45)
        self.hub.lasting = [("/subscribe/", *FORBIDDEN)]
        self.assertEqual(live.status(), 1)
        self.hub.lasting = []
        self.assertIn("--timeout 45 (kept)", self.start().output)

    def test_a_later_start_leaves_the_journal_as_it_was(self):
        self.ready("--timeout", 45).stop()
        before = JOURNAL.read_bytes()
        for part in "channel-registration", "/subscribe/", "state=1":
            self.refuse(part)
            self.assertEqual(JOURNAL.read_bytes(), before, part)
        self.assertIn("--timeout 45 (kept)", self.start().output)

    def test_orders_that_it_heard_are_kept_but_not_its_flags(self):
        self.ready("--timeout", 45).stop()
        self.order()
        self.hub.blocked = ["state=1"]
        live = self.launch("--timeout", 1, patch=f"{PATIENT}\nfleet._PATIENCE_SECONDS = 999")
        self.statuses("O1", 1)
        self.hub.lasting = [("state=1", *FORBIDDEN)]
        self.assertEqual(live.status(), 1)
        self.hub.lasting = self.hub.blocked = []
        self.assertIn("--timeout 45 (kept)", self.start().output)
        self.assertEqual(self.statuses("O1", 2), ["placed", "dispatched A"])
