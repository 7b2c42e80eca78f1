"""A journal closes its own days. Each file replays alone, and a date's report finds its files."""

import errno
import json
import os
import random
import re
import shutil
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path
from unittest import mock

from extras.__main__ import main as extras
from extras.dispatch.logs.journal import Journal
from main import FastBoxError
from test_cases.suite.dispatch.events import (
    START,
    at,
    cancel,
    clock,
    fix,
    north,
    online,
    order,
    report,
)
from test_cases.suite.dispatch.shift import Shift
from test_cases.suite.support import SAMPLE, ScratchTest, call

SETTINGS = {"channel": "fastbox.timeout", "minutes": 60, "rules": 7}
FIRST = date(2026, 9, 22)
DAY_TICKS = 86_400 * 10**7


def second(day, hour):
    """The hour of a local day, in seconds after START."""
    return round(datetime(2026, 9, 22 + day).timestamp() + hour * 3600) - START


def closed(day):
    return Path(f"log.{FIRST + timedelta(day)}.jsonl")


class Journals(ScratchTest):
    def write(self, events, path="log.jsonl", closes_days=True):
        """As `live` does. Returns what it says on stderr."""

        def run():
            with closing(Journal(path)) as journal:
                for event in events:
                    if closes_days and "timetoken" in event:
                        journal.close_day(int(event["timetoken"]))
                    journal.record([journal.decide(event)])

        return call(run)[2]

    def replay(self, path):
        status, out, _ = call(extras, "replay", path)
        self.assertEqual(status, 0)
        return list(map(json.loads, out.splitlines()))


class Cuts(Journals):
    runs_apart = True

    def test_a_shift_that_is_cut_at_random_gives_the_answers_of_the_uncut_run(self):
        rng = random.Random(59)
        for seed in range(4):
            shift, path, given, files = Shift(seed), f"{seed}.jsonl", [], []
            with closing(Journal(path)) as journal, mock.patch("os.fsync"):
                for event in shift.events:
                    given += journal.record([journal.decide(event)])
                    if "timetoken" in event and rng.random() < 0.01:
                        later = int(event["timetoken"]) + (len(files) + 1) * DAY_TICKS
                        files.append(journal.close_day(later))
            self.assertEqual(given, list(enumerate(shift.answers)))
            self.assertGreater(len(files), 5)
            each = [answer for file in [*files, path] for answer in self.replay(file)]
            self.assertEqual(each, shift.answers)
            joined = b"".join(Path(file).read_bytes() for file in [*files, path])
            self.assertEqual(self.replay(self.save(joined, "joined")), shift.answers)


class Closing(Journals):
    def setUp(self):
        super().setUp()
        self.write([SETTINGS, *at(second(0, 9), *clock(0), *online("A"), order(flat="7 Elm"))])

    def test_the_address_of_an_ended_order_stays_in_its_closed_file(self):
        self.write(at(second(0, 9.1), report("A", "delivered")))
        with closing(Journal("log.jsonl")) as journal:
            for number in list(journal.ledger.unsent):
                journal.mark_sent(number)
        self.write(clock(second(1, 9)))
        self.assertEqual([p for p in Path().iterdir() if b"Elm" in p.read_bytes()], [closed(0)])

    def test_a_closed_file_is_private_and_nothing_writes_to_it(self):
        self.write(clock(second(1, 9)))
        before = closed(0).read_bytes()
        if os.name == "posix":
            self.assertEqual({path.stat().st_mode & 0o777 for path in Path().iterdir()}, {0o600})
        self.assertRaisesRegex(FastBoxError, "a closed day", Journal, str(closed(0)))
        self.assertIn("overwrite a journal", call(extras, "csv", SAMPLE, "-o", closed(0))[2])
        os.remove("log.jsonl.checkpoint")
        shutil.copy(closed(0), "log.jsonl")  # As if a backup were restored.
        self.write(clock(second(1, 10)))
        self.assertEqual(closed(0).read_bytes(), before)
        self.assertTrue(Path(f"log.{FIRST}.2.jsonl").exists())

    def test_if_it_cannot_be_moved_the_day_goes_on_and_it_is_closed_later(self):
        real = os.rename

        def fail(source, target):
            if source.endswith(self.failing):
                raise OSError(errno.EBUSY, "Busy")
            real(source, target)

        for self.failing in "log.jsonl", ".next":
            with mock.patch("os.rename", fail):
                said = self.write(clock(second(1, 9)) + clock(second(1, 9.1)))
            self.assertEqual(said.count("cannot close its last day: Busy"), 1)
            self.assertNotIn("closed", Path("log.jsonl").read_text())
            self.assertEqual(list(Path().glob("*.next")) + list(Path().glob("log.2*")), [])
        self.write(clock(second(1, 10)))
        self.assertTrue(closed(0).exists())

    def test_if_it_cannot_even_be_moved_back_the_run_ends_and_the_next_carries_on(self):
        real, tomorrow = os.rename, int(clock(second(1, 9))[0]["timetoken"])

        def fail(source, target):
            if target.endswith("log.jsonl"):
                raise OSError(errno.EBUSY, "Busy")
            real(source, target)

        with closing(Journal("log.jsonl")) as journal, mock.patch("os.rename", fail):
            self.assertRaisesRegex(FastBoxError, "cannot write", journal.close_day, tomorrow)
            self.assertEqual(journal.close_day(tomorrow), "")
        with closing(Journal("log.jsonl")) as journal:
            self.assertEqual(list(journal.dispatcher.orders.whole), ["O1"])

    def test_an_opening_may_be_longer_than_any_event(self):
        self.write(at(second(0, 9.1), *(order(n, note="x" * 8000) for n in range(20))))
        self.write(clock(second(1, 9)))
        os.remove("log.jsonl.checkpoint")
        status = call(extras, "replay", "--status", "log.jsonl")[1]
        self.assertEqual(len(re.findall(r"(?m)^\d+ +placed ", status)), 20)

    def test_an_opening_that_is_cut_short_is_refused(self):
        self.write(clock(second(1, 9)))
        os.remove("log.jsonl.checkpoint")
        self.save(Path("log.jsonl").read_bytes()[:300], "log.jsonl")
        self.assertRaisesRegex(FastBoxError, "opening of the journal", Journal, "log.jsonl")


class DailyReports(Journals):
    """Each day has an order at noon, a booking for the next day, and an order through midnight."""

    def setUp(self):
        super().setUp()
        self.events = [SETTINGS, *at(second(0, 8), *clock(0), *online("A", 0))]
        for day in range(5):
            ready = (START + second(day + 1, 10.5)) * 1000
            for hour, name, more in [
                (10, f"Booked{day - 1}", None),
                (12, "Noon", {}),
                (13, None, {"readyAt": ready}),
                (23.9, f"Night{day}", {}),
            ]:
                self.events += at(second(day, hour), *clock(0), fix("A", 0))
                if more is not None:
                    placed = order(name or f"Booked{day}", dropoff=north(2000), **more)
                    self.events += at(second(day, hour), placed)
                if name and name != "Booked-1":
                    done = *clock(0), fix("A", 2000), report("A", "delivered", name)
                    self.events += at(second(day, hour + 0.2), *done)
        self.write(self.events)

    def report(self, day, path="log.jsonl"):
        Path("out").unlink(missing_ok=True)
        flags = "--report", "out", "--day", FIRST + timedelta(day)
        status, _, self.err = call(extras, "replay", path, *flags)
        return None if status else json.loads(Path("out").read_text())

    def test_each_date_has_the_report_that_one_long_file_would_give(self):
        self.write(self.events, "long", closes_days=False)
        for day in range(1, 5):
            found = self.report(day)
            self.assertEqual(list(found["orders"]), [f"Booked{day - 1}", "Noon", f"Night{day}"])
            self.assertEqual(found, self.report(day, "long"))
        self.assertEqual(found["summary"]["median_minutes"], 12)

    def test_an_order_is_followed_for_as_long_as_it_takes(self):
        events = at(second(5, 23.9), cancel("Booked4"), order("Slow")) + clock(second(6, 0.5))
        self.write(events + at(second(6, 0.6), report("A", "delivered", "Slow")))
        self.assertEqual(self.report(5)["orders"]["Slow"]["ended_at"], "00:36:00 +1d")

    def test_a_long_file_is_closed_whole_and_its_dates_are_still_found(self):
        self.write(self.events, "long", closes_days=False)
        whole = Path("long").read_bytes()
        self.write(clock(second(7, 9)), "long")
        self.assertTrue(Path(f"long.{FIRST}").read_bytes().startswith(whole))
        self.assertEqual(self.report(3, "long"), self.report(3))

    def test_only_the_files_that_the_date_needs_are_read(self):
        expected = self.report(2)
        for day in 0, 1, 4:
            self.save("not a journal", closed(day))
        self.assertEqual(self.report(2), expected)
        for day in 0, 1, 4:
            closed(day).unlink()
        self.assertEqual(self.report(2), expected)

    def test_a_missing_file_is_named(self):
        closed(2).rename("archived")
        for day in 1, 2:  # The first has an order that ends in it.
            self.assertIsNone(self.report(day))
            self.assertIn(f"needs {closed(2)}, which is missing", self.err)
        self.assertIn("Noon", self.report(2, "archived")["orders"])
        for day in 0, 1:
            closed(day).unlink()
        self.assertIsNone(self.report(1))
        self.assertIn(f"needs {closed(1)}, or the closed file that covers that date", self.err)
