"""A table whose dates may be misread says so, and the nearest ordinary table stays quiet."""

import os
import re

from extras.__main__ import main as extras
from test_cases.suite.support import ScratchTest, call


class MissingDates(ScratchTest):
    def said(self, orders, drivers=("",), *flags):
        """Each table is its header and rows, from the time columns on. Gives what stderr got."""
        for path, places, place, (header, *rows) in [
            ("orders", "order_id,pickup_lat,pickup_lng,dropoff_lat,dropoff_lng", "1,1,1,1", orders),
            ("drivers", "driver_id,lat,lng", "1,1", drivers),
        ]:
            rows = [f"{path[0].upper()}{n},{place},{row}" for n, row in enumerate(rows or [""], 1)]
            self.save("\n".join([f"{places},{header}", *rows]), path)
        tables = "--orders", "orders", "--drivers", "drivers", "-o", os.devnull
        self.status, self.out, err = call(extras, "dispatch", *tables, *flags)
        return re.sub(".*ignored unknown columns.*\n", "", err)

    def test_blank_dates_among_several_in_either_table(self):
        merged = ["date,placed_at", "2026-03-12,18:00", ",19:00", "2026-03-13,18:00", ",19:00"]
        self.assertRegex(self.said(merged), r"^orders: warning: rows 3 .O2., 5 .O4.: .* down\n$")
        self.assertIn("from 2026-03-12 18:00 to 2026-03-13 18:00", self.out)
        roster = ["date,on_at", "2026-03-12,9:00", ",9:00", "2026-03-13,9:00", ",-"]
        said = self.said(merged[:2], roster)
        self.assertRegex(said, r"^drivers: warning: rows 3 .D2., 5 .D4.: .* down\n$")
        said = self.said(merged[:2], [*roster[:3], "2026-03-13,-"])
        self.assertIn("row 3 (D2): there is no date", said)

    def test_one_date_written_once_or_a_driver_who_is_always_on_is_quiet(self):
        orders = ["date,placed_at", "46093,18:00", ",19:00"]
        self.assertEqual(self.said(orders), "")
        one_night = ["on_at,off_at", "2026-03-12 17:00,2026-03-13 2:00", "17:00,23:00"]
        self.assertEqual(self.said(orders, one_night), "")
        self.assertEqual(self.said(orders, ["on_at", "2026-03-12 9:00", "2026-03-13 9:00", ""]), "")

    def test_a_driver_with_a_date_and_no_times(self):
        orders = ["placed_at", "2026-03-12 19:00"]
        said = self.said(orders, ["date,on_at,off_at", "2026-03-12,17:00,22:00", "2026-03-12,-,-"])
        self.assertRegex(said, r"^drivers: warning: row 3 .D2.: .* on duty all the time.*\n$")
        said = self.said(orders, ["date", "2026-03-12", "2026-03-13"])
        self.assertIn("rows 2 (D1), 3 (D2): there is a date but no times", said)
        self.assertIn("a date but no times", self.said(orders, ["date", "2026-03-11"]))
        self.assertEqual(self.said(orders, ["date", "2026-03-12", "46093"]), "")

    def test_a_day_off_beside_the_same_drivers_shift_is_explained(self):
        for rows, is_explained in (["17:00,22:00", "-,-"], True), (["9:00,17:00", "12:00,"], False):
            self.said(["placed_at", "19:00"], ["on_at,off_at,who", *(f"{row},A" for row in rows)])
            flags = "--orders", "orders", "--drivers", "drivers", "--column", "driver_id=who"
            status, _, err = call(extras, "dispatch", *flags)
            self.assertEqual((status, "a day off" in err), (1, is_explained))

    def test_whole_numbers_may_be_seconds(self):
        said = self.said(["placed_at", "36900", "37500.0"])
        self.assertRegex(said, r"^orders: warning: rows 2 .O1., 3 .O2.: .* spreadsheet's dates")
        self.assertIn("orders from 2001-01-09 00:00", self.out)  # 1 January 2001 is day 36892.
        said = self.said(["placed_at", "9:00"], ["on_at,off_at", "0,43200"])
        self.assertIn("drivers: warning: row 2 (D1): the times are all whole", said)
        for times in ["46094.75", "46095"], ["46094.75,46095"], ["0", "1"]:
            self.assertEqual(self.said(["placed_at,due_at", *times]), "", times)

    def beside(self, *cells):
        return ["placed_at,Created", *(f'9:00,"{cell}"' for cell in cells)]

    def test_another_column_of_dates_in_any_spelling_is_refused_and_the_advice_works(self):
        for form in [
            lambda day: 46081 + day,
            lambda day: 46081.375 + day,
            "March {}, 2026".format,
            "{}th Mar 2026 09:00".format,
            lambda day: f"{['Friday', 'Sat'][day - 13]}, {day}/03/2026",
        ]:
            orders = self.beside(form(13), "N/A", form(14))
            said = self.said(orders)
            self.assertEqual(self.status, 1)
            self.assertRegex(said, '2 days; use it with --column date="Created"; or, .* remove it')
            self.said(orders, [""], "--column", "date=Created")
            self.assertIn("orders from 2026-03-13 09:00 to 2026-03-14 09:00", self.out)

    def test_another_column_of_dates_with_no_year(self):
        for form in "{}-Mar", "Mar {}", "{} march 9:00", "{}/03", "03/{}", "{}.03.":
            said = self.said(self.beside(form.format(13), form.format(14)))
            self.assertRegex(said, "2 days; put full dates.* remove it", form)

    def test_the_advice_does_not_take_the_other_tables_dates_away(self):
        roster = ["date,on_at", "2026-03-13,8:00"]
        self.assertIn('change its header to "date"', self.said(self.beside(46094, 46095), roster))

    def test_other_numbers_are_not_dates(self):
        self.assertIn("holds 2 days", self.said(self.beside(46094, 46125)))
        for cells in [
            (46094, 46126),
            (46094, 46095, "04609"),
            (46094, 46095, 1200),
            ("02134", "02135"),
            (10001, 10002),
            (60601, 60602),
            (46094.25, 46094.75),
            ("4/5", "5/5"),
            ("10-12", "12-14"),
            ("12 May Street", "14 May Street"),
            ("11/28", "03/27"),
        ]:
            self.assertEqual((self.said(self.beside(*cells)), self.status), ("", 0), cells)
