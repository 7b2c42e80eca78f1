"""What releases read and wrote still means the same.

c2fd4eb and ac3e46e wrote the files in format_1/, 44c9730 those in format_2/, af23115 those in
format_3/, 455ed11 those in format_4/, 6b00489 those in format_5/, 408fe69 those in
format_6/, and release 4.0.0 those in format_7/.
"""

import json
from pathlib import Path

import main
from extras.__main__ import main as extras
from test_cases.suite.support import ScratchTest, call

SAVED = Path(__file__).resolve().parent / "format_1"


class Format1(ScratchTest):
    def test_the_day_gives_the_saved_report(self):
        self.assertEqual(call(main.main, SAVED / "day.json")[::2], (0, ""))
        self.assertEqual(Path("report.json").read_bytes(), (SAVED / "report.json").read_bytes())

    def test_the_log_replays_to_the_same_bytes(self):
        heard = ".location", "dispatch.new-orders", "dispatch.driver-reports"
        lines = (SAVED / "events.jsonl").read_text().splitlines(keepends=True)
        published = [line for line in lines if not json.loads(line)["channel"].endswith(heard)]
        self.assertEqual(
            call(extras, "replay", SAVED / "events.jsonl")[:2], (0, "".join(published))
        )

    def test_the_log_gives_every_saved_figure(self):
        call(extras, "replay", SAVED / "events.jsonl", "--report", "out")
        saved = json.loads((SAVED / "dispatched.json").read_text())
        self.assert_holds(json.loads(Path("out").read_text()), saved)

    def test_only_an_old_simulated_log_is_decided_by_version_0(self):
        """Which gives a release no reason. A table's day may begin with an order."""
        join, moved, placed, *rest = map(
            json.loads, (SAVED / "events.jsonl").read_text().splitlines()
        )
        later = {**moved, "timetoken": str(int(moved["timetoken"]) + 1)}
        plain = {key: value for key, value in moved.items() if key != "subscription"}
        for opening, is_old in [
            ([join, moved, placed], True),
            ([placed, rest[0], join, moved], True),
            ([join, later, placed], False),
            ([join, plain, placed], False),
            ([placed, join, moved], False),
        ]:
            log = self.save("\n".join(map(json.dumps, [*opening, *rest])), "log")
            self.assertEqual(
                '"release", "orderId": "P1"}' in call(extras, "replay", log)[1], is_old
            )

    def test_the_journal_replays_to_the_same_bytes(self):
        answers = (SAVED / "journal_answers.jsonl").read_text()
        self.assertEqual(call(extras, "replay", SAVED / "journal.jsonl")[:2], (0, answers))

    def test_the_tables_give_every_saved_figure(self):
        tables = "--orders", SAVED / "orders.csv", "--drivers", SAVED / "drivers.csv"
        call(extras, "dispatch", *tables, "--stop-minutes", 4)
        saved = json.loads((SAVED / "tables_report.json").read_text())
        self.assert_holds(json.loads(Path("dispatch_report.json").read_text()), saved)

    def assert_holds(self, new, saved):
        if isinstance(saved, dict):
            for key in saved:
                self.assert_holds(new[key], saved[key])
        else:
            self.assertEqual(new, saved)


class LaterJournals(ScratchTest):
    """The saved answers are those that were published, and any that were still unsent."""

    def assert_same_answers(self, folder, name="journal"):
        answers = (folder / f"{name}_answers.jsonl").read_text()
        for flags in [], ["--timeout=1", "--radius=0.001", "--lead-minutes=0"]:
            self.assertEqual(
                call(extras, "replay", *flags, folder / f"{name}.jsonl")[:2], (0, answers)
            )

    def test_version_2(self):
        """A hold, a reassignment, a reused ID, a radius, a removal and a refused `assign`."""
        self.assert_same_answers(SAVED.with_name("format_2"))

    def test_version_3(self):
        """The same shift, in which the removal and a corrected order now count."""
        self.assert_same_answers(SAVED.with_name("format_3"))

    def test_version_4(self):
        """A fast clock that is put back an hour, a correction, and its cancellation."""
        self.assert_same_answers(SAVED.with_name("format_4"))

    def test_version_5(self):
        """A booking, a long wait at the pickup, a dead zone, a break and a far drop-off."""
        self.assert_same_answers(SAVED.with_name("format_5"))

    def test_version_6(self):
        """A wait at the pickup, silence there, bookings, an ID used again, and a night away."""
        self.assert_same_answers(SAVED.with_name("format_6"))

    def test_version_7(self):
        """A resend, a silent driver, and a closed day that leaves two orders and a booking open."""
        for name in "closed", "journal":
            self.assert_same_answers(SAVED.with_name("format_7"), name)
