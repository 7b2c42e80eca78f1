"""Sheets as people keep them give the day that a clean one does."""

import json
from itertools import permutations
from pathlib import Path

from test_cases.suite.dispatch.tables.case import TwoTables

AT_TEN = ["placed_at", "2026-03-13 10:00"]
THREE_DAYS = ["placed_at", "2026-03-13 10:00", "2026-03-15 10:00"]


class Headers(TwoTables):
    def test_plain_headers_are_taken_and_named(self):
        orders = ["Order Time,Ready Time,Due Time", "10:00,10:30,11:00"]
        found = self.read(orders, ["Shift Start,Shift End,Speed (km/h)", "9:00,17:00,10"])
        self.assertEqual(found, ([10, 10.5, 11], {"D1": [[9, 17]]}))
        self.assertRegex(self.out, 'Columns: "Order Time" as placed_at; .*"Shift End" as off_at\n')
        self.save("Driver Name,lat,lng,Speed\nAnn,1.5,1.5,10", "drivers")
        self.assertEqual((self.again(), "no speed" in self.out), (0, False))
        self.assertIn("Best agent: Ann", self.out)

    def test_our_name_or_the_flag_wins_and_two_others_are_refused(self):
        self.run_on(AT_TEN, ["Start,on_at,End", "8:00,9:00,17:00"], "--ignore", "Start")
        self.assertIn("shifts from 2026-03-13 09:00", self.out)
        both = ["Start,Clock In,End", "8:00,9:00,17:00"]
        self.assert_refused('"Start" and "Clock In" both mean on_at; .*--ignore', AT_TEN, both)
        self.assertEqual(self.again("--column", "on_at=Clock In", "--ignore", "Start"), 0)
        self.assertIn("shifts from 2026-03-13 09:00", self.out)
        self.run_on(["Ready Time", "10:00"], [""], "--column", "placed_at=Ready Time")
        self.assertNotIn("ready_at", self.out)

    def test_a_date_column_named_for_one_table_leaves_the_other_its_own(self):
        orders, roster = ["When,placed_at", "2026-03-14,9:00"], ["date,on_at", "2026-03-13,8:00"]
        self.assertEqual(self.run_on(orders, roster, "--column", "date=When"), 0)
        self.assertIn("to 2026-03-14 09:00, shifts from 2026-03-13 08:00", self.out)


class Dates(TwoTables):
    def test_merged_dates_are_filled_down_in_either_table(self):
        orders = [
            "date,placed_at,status",
            "2026-03-13,10:00",
            ",11:00",
            "2026-03-14,9:00,cancelled",
            ",12:00",
        ]
        roster = [
            "date,on_at,off_at",
            "A: 2026-03-13,9:00,17:00",
            "B: ,10:00,12:00",
            "C: ,,",
            "A: 2026-03-14,OFF,OFF",
            "B: ,9:00,13:00",
        ]
        self.assertEqual(
            self.read(orders, roster), ([10, 11, 36], {"A": [[9, 17]], "B": [[10, 12], [33, 37]]})
        )

    def test_a_blank_among_dates_that_are_repeated_or_before_any_is_a_bad_row(self):
        for dates in ["2026-03-13", "", "2026-03-13", "2026-03-14"], ["", "2026-03-13"]:
            rows, number = [f"{date},9:00" for date in dates], dates.index("") + 2
            self.assert_refused(f"^orders: row {number}, date.*--skip", ["date,placed_at", *rows])
            self.assert_refused(f"^drivers: row {number}, date", AT_TEN, ["date,on_at", *rows])

    def test_every_common_locale(self):
        for form in [
            "{}-03-26", "{}.03.26", "2026/03/{}", "2026.03.{}.", "2026. 3. {}.", "{}. 3. 2026",
            "26/03/{}", "2026年3月{}日", "{}.3.2026 г.", "03-{}-26",
        ]:  # fmt: skip
            for cells in "{},10:00", ",{} 10:00", ",{} 10.00.00":
                rows = [cells.format(form.format(day)) for day in (21, 22)]
                self.assertEqual(self.read(["date,placed_at", *rows])[0], [202, 226], rows)

    def test_a_whole_month_with_two_digit_years_has_its_day_first(self):
        found = self.read(["placed_at", "21/03/26 9:00", "22/04/26 9:00"])[0]
        self.assertEqual(found, [8 * 24 + 9, 40 * 24 + 9])

    def test_other_columns_that_only_look_like_dates(self):
        for title, cells in [
            ("zip", (43201, 43215)),
            ("Invoice", (46094, 46095)),
            ("Invoice", ("26/03", "26/04")),
            ("Total", (46094.25, 46095.75)),
            ("Rating", ("4/5", "5/5")),
            ("Street", ("12 May Street", "14 May Street")),
            ("Address", ("1-2-33 Shibuya", "5 Amber Road")),
            ("Created by", ("Ann", "Bo")),
            ("due_at", ("#N/A", "#N/A")),
        ]:
            self.assertEqual(
                self.read([f"placed_at,{title}", *(f"9:00,{c}" for c in cells)])[0], [9, 9]
            )


class Rosters(TwoTables):
    def test_days_off(self):
        for off in "2026-03-13,,", "2026-03-13,-,-", "2026-03-13,OFF,off", "2026-03-13,Off,":
            roster = ["date,on_at,off_at", "2026-03-13,9:00,17:00", off]
            self.assertEqual(self.read(AT_TEN, roster)[1], {"D1": [[9, 17]]})
            self.assertIn("Left out: 1 day off", self.out)
        roster = ["on_at,off_at", "A: 9:00,17:00", "A: -,-", "B: OFF,OFF"]
        self.assertEqual(self.read(AT_TEN, roster)[1], {"A": [[9, 17]]})
        self.assert_refused("every row is a day off", AT_TEN, ["on_at,off_at", "-,-"])

    def test_dates_alone_are_whole_days(self):
        found = self.read(THREE_DAYS, ["date", "2026-03-13", "", "2026-03-15"])[1]
        self.assertEqual(found, {"D1": [[0, 24]], "D2": [[0, 24]], "D3": [[48, 72]]})

    def test_times_alone_repeat_daily(self):
        found = self.read(THREE_DAYS, ["on_at,off_at", "9:00,17:00", "9:00,", ",12:00"])[1]
        self.assertEqual(found["D1"], [[9, 17], [33, 41], [57, 65]])
        self.assertEqual(
            (found["D2"], found["D3"]), ([[9, None]], [[None, 12], [24, 36], [48, 60]])
        )
        self.assertIn("shifts with no date repeat daily", self.out)

    def test_nights_repeat_from_the_first_orders_to_the_last_and_for_a_booking(self):
        nights = ["placed_at", "2026-03-13 0:30", "2026-03-13 22:00", "2026-03-14 1:00"]
        self.assertEqual(
            self.read(nights, ["on_at,off_at", "20:00,2:00"])[1]["D1"], [[-4, 2], [20, 26]]
        )
        booked = ["placed_at,ready_at", "22:00,8:30"]
        self.assertEqual(
            self.read(booked, ["on_at,off_at", "8:00,23:00"])[1]["D1"], [[8, 23], [32, 47]]
        )


class Orders(TwoTables):
    def test_cancelled_orders_are_left_out_and_counted_whatever_else_they_hold(self):
        rows = ["A: soon,Cancelled", "A: 9:00,done", "9:00,CANCELED", "9:00,cancelled by customer"]
        self.assertEqual(self.read(["placed_at,Status", *rows, "10:00,not cancelled"])[0], [9, 10])
        self.assertIn("Left out: 3 cancelled orders", self.out)
        self.assertEqual(json.loads(Path("report").read_text())["summary"]["cancelled_rows"], 3)

    def test_a_status_is_known_or_refused(self):
        played = "Delivered (1 item cancelled)", "COMPLETED", "new", "Open", "", "ORDER_DELIVERED"
        left_out = "Void", "voided", "Rejected by shop", "orderCancelled", "Delivery cancelled"
        rows = [f"9:00,{status}" for status in (*played, *left_out)]
        self.assertEqual(self.read(["placed_at,Status", *rows])[0], [9] * 6)
        self.assertIn("Left out: 5 cancelled orders", self.out)
        for status in (
            "Refunded", "Annulé", "Newspaper", "Avoided", "Not delivered", "Pending cancellation",
            "Cancellation denied", "1 item cancelled",
        ):  # fmt: skip
            orders = ["placed_at,Status", "9:00,Void", f"9:00,{status}"]
            self.assert_refused('row 3, status.*--ignore "Status".*--skip', orders)
        self.assertEqual((self.again("--ignore", "Status"), "2 of 2" in self.out), (0, True))

    def test_an_id_may_come_again_on_another_date(self):
        rows = ["7: 2026-03-14,0:10", "7: 2026-03-13,23:55", "7 (2): 2026-03-13,9:00"]
        self.read(["date,placed_at", *rows, "7: 2026-03-15,9:00"])
        orders = json.loads(Path("report").read_text())["orders"]
        self.assertEqual(
            {name: order["placed_at"] for name, order in orders.items()},
            {
                "7": "23:55:00",
                "7 (2)": "09:00:00",
                "7 (3)": "00:10:00 +1d",
                "7 (4)": "09:00:00 +2d",
            },
        )
        self.assertIn("4 of 4 orders delivered", self.out)
        for second in "2026-03-13 10:00", "13/03/2026 10:00", "10:00":
            for rows in permutations(["7: 2026-03-13 9:00", f"7: {second}"]):
                advice = "repeated ID, first in row 2; change the ID.*--skip"
                self.assert_refused(advice, ["placed_at", *rows])

    def test_the_five_latest_are_named(self):
        """One driver, who needs no travel, takes 10 minutes over each order in turn."""
        orders = ["placed_at,due_at", "9:00,9:15", *["9:00,9:05"] * 6, "9:00,"]
        self.run_on(orders, [""], "--stop-minutes", 5)
        table = self.out.partition("where their minutes went:\n")[2].partition("\n\n")[0]
        self.assertEqual(
            [line.split() for line in table.splitlines()[1:]],
            [
                [f"O{n}", "09:05:00", f"{10 * n - 5}.00", f"{10 * n - 10}.00", "0.00", "10.00"]
                for n in (7, 6, 5, 4, 3)
            ],
        )
        rows = json.loads(Path("report").read_text())["orders"]
        found = [(rows[name]["due_at"], rows[name]["minutes_late"]) for name in ("O1", "O2", "O8")]
        self.assertEqual(found, [("09:15:00", 0), ("09:05:00", 15), (None, None)])

    def test_a_quoted_cell_of_several_lines(self):
        items = '"Margherita, 1, 8.50\nCola, 2, 2.20\nTea, 1.5, 3.00"'
        self.assertEqual(self.read(["placed_at,items", f"9:00,{items}", "10:00,Tea"])[0], [9, 10])


class Encodings(TwoTables):
    def test_other_bytes_matter_only_in_a_cell_that_we_read(self):
        self.run_on(["placed_at,note,status", "9:00,Łódź,Delivered to Zoë"], ["", "Łukasz: "])
        clean = self.out
        self.save(Path("orders").read_text("utf-8").encode("cp1250"), "orders")
        self.assertEqual((self.again(), self.out), (0, clean))
        self.save(Path("drivers").read_text("utf-8").encode("cp1250"), "drivers")
        self.assertEqual(self.again("--skip-bad-rows"), 1)
        self.assertRegex(self.err, '^drivers: row 2, driver_id .*"CSV UTF-8".*--encoding')
        self.assertEqual((self.again("--encoding", "cp1250"), self.out), (0, clean))

    def test_a_bom_outweighs_the_flag_and_a_bad_name_is_refused(self):
        self.run_on(["placed_at", "9:00"], ["", "Łukasz: "])
        clean, text = self.out, Path("drivers").read_text("utf-8")
        for encoding in "utf-8-sig", "utf-16":
            self.save(text.encode(encoding), "drivers")
            self.assertEqual((self.again("--encoding", "cp1250"), self.out), (0, clean))
        self.assertEqual([self.again("--encoding", name) for name in ("klingon", "hex")], [2, 2])
