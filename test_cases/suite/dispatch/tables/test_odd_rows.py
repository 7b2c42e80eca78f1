"""Each doubt about a row, and the nearest ordinary case, which stays quiet."""

import io
from contextlib import redirect_stderr

from extras.dispatch.tables.load import read_table_day
from test_cases.suite.dispatch.simulation.test_real_day import DRIVERS, ORDERS, km
from test_cases.suite.support import ScratchTest


class OddRows(ScratchTest):
    def warnings(self, *times, shift=",", far=1):
        rows = [f"O{n},{km(0)},{km(far)},{each}" for n, each in enumerate(times, start=1)]
        orders = self.save("\n".join([ORDERS, *rows]), "orders")
        with redirect_stderr(io.StringIO()) as said:
            read_table_day(
                orders, self.save(f"{DRIVERS}\nD1,{km(0)},{shift}", "drivers"), {}, False
            )
        return "".join(line for line in said.getvalue().splitlines() if ": warning: row" in line)

    def test_a_far_drop_off_and_only_the_first_few_rows(self):
        self.assertEqual(self.warnings("9:00", far=99), "")
        rows = "orders: warning: rows 2 (O1), 3 (O2), 4 (O3) and 2 more: the drop-off is over 100"
        self.assertIn(rows, self.warnings(*["9:00"] * 5, far=101))

    def test_a_long_shift(self):
        self.assertEqual(self.warnings("9:00", shift="9:00,1:00"), "")
        said = self.warnings("9:00", shift="9:00,1:01")
        self.assertIn("drivers: warning: row 2 (D1): the shift lasts over 16 hours", said)

    def test_an_undated_ready_at_long_after_its_order(self):
        self.assertEqual(self.warnings("12:00,18:00", "2026-03-13 9:00,2026-03-13 20:00"), "")
        self.assertIn(
            "rows 2 (O1), 4 (O3): ready_at", self.warnings("12:00,18:01", "9:00", "13:00,0:00")
        )

    def test_one_date_with_both_ends_of_a_night(self):
        def nights(*times):
            return [f"2026-03-{each}" for each in times]

        business = nights("13 23:50", "13 0:05", "13 1:00", "14 23:50", "14 0:05")
        said = self.warnings(*business, shift="20:00,4:00")
        self.assertIn("rows 3 (O2), 4 (O3): one date holds both ends of a night", said)
        self.assertEqual(self.warnings(*business, shift="9:00,0:00"), "")  # They come overnight.
        self.assertEqual(self.warnings(*business, shift="2026-03-12 20:00,4:00"), "")
        for shift in "2026-03-13 20:00,4:00", "2026-03-13 0:00,4:00", "2026-03-01 20:00,":
            self.assertIn("both ends of a night", self.warnings(*business, shift=shift))
        undated = self.warnings(*business[:2], shift="23:55,4:00")  # It only moved to the 12th.
        self.assertIn("both ends of a night", undated)
        for ordinary in [
            nights("13 23:50", "14 0:05", "14 23:50", "15 0:05"),
            nights(*(f"13 {hour}:30" for hour in [*range(0, 24, 5), 23])),
            nights("13 1:00", "13 22:00"),
            ["23:50", "0:05"],
        ]:
            self.assertEqual(self.warnings(*ordinary), "", ordinary)

    def test_an_offset_that_changes_beside_a_roster_with_none(self):
        times = "2026-03-07 12:00-05:00", "2026-03-08 12:00-04:00"
        self.assertIn("row 3 (O2): the offset changes", self.warnings(*times, shift="9:00,17:00"))
        self.assertIn("offset", self.warnings("9:00Z", "9:00+01:00", shift="9:00,17:00"))
        self.assertEqual(self.warnings(times[0], times[0], shift="9:00,17:00"), "")
        for shift in ",", "9:00-05:00,17:00-05:00":
            self.assertEqual(self.warnings(*times, shift=shift), "")
