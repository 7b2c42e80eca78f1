"""What an ordinary export adds to a table, and the table of orders that we write."""

import csv

from test_cases.suite.dispatch.tables.case import TwoTables

AT_TEN = ["placed_at", "10:00"]
EVENING = ["on_at,off_at", "5:00 PM,11:00 PM"]
POINTS = "pickup_lat,pickup_lng,dropoff_lat,dropoff_lng"


class Plays(TwoTables):
    def test_a_time_of_what_has_happened_is_passed_over_but_a_promise_is_not(self):
        for title in "Delivered At", "pickedUpAt", "Actual Ready Time", "Time taken":
            self.assertEqual(self.read([f"placed_at,{title}", "10:00,10:38"])[0], [10])
        for title in "Delivered By", "To Be Delivered Before":
            self.assert_refused("due_at", [f"placed_at,{title}", "10:00,10:38"])

    def test_undated_orders_that_were_delivered_on_several_days_are_not_played_as_one(self):
        rows = ["10:00,2026-03-13 10:30", "11:00,2026-03-14 11:30"]
        self.assert_refused("give them a date column", ["placed_at,Delivered At", *rows])

    def test_a_column_that_marks_cancelled_orders(self):
        marked = "TRUE", "yes", "1", "✓", "x", "10:05", "2026-03-13 10:05:00 -0500", "2026-03-13"
        rows = [f"9:00,{cell}" for cell in marked] + [f"10:00,{c}" for c in ("", "No", "0", "☐")]
        for title in "Was Cancelled", "canceled_at":
            self.assertEqual(self.read([f"placed_at,{title}", *rows])[0], [10] * 4)
            self.assertIn("Left out: 8 cancelled orders", self.out)
        self.again("--ignore", "canceled_at")
        self.assertIn("12 of 12", self.out)
        both = ["placed_at,status,Cancelled", "9:00,Refunded,yes", "9:00,Delivered,yes"]
        self.assert_refused("^orders: row 3, status .* also marked as cancelled", both)

    def test_a_rosters_id_zone_and_hours(self):
        roster = ["on_at,off_at,Zone,Total Hours,Notes", "9:00,17:00,N,8:00,leave the keys"]
        self.assertEqual(self.read(AT_TEN, roster)[1], {"D1": [[9, 17]]})
        self.assert_refused('"Hours"', AT_TEN, ["Hours", "8"])
        for sheet, name in (
            ("id,lat,lng\n7,1.5,1.5", "7"),
            ("id,Name,lat,lng\n7,Ann,1.5,1.5", "Ann"),
        ):
            self.save(sheet, "drivers")
            self.assertEqual((self.again(), f"Best agent: {name}," in self.out), (0, True))

    def with_rows(self, *rows, header=f"{POINTS},placed_at,Paid"):
        self.run_on(AT_TEN)
        self.save("\n".join([header, *rows]).replace("@", "1.5,1.5,1.5,1.5"), "orders")
        return self.again()

    def test_a_row_with_no_point_and_no_time_is_counted(self):
        self.assertEqual(
            self.with_rows("Friday", "@,10:00", ",,,,,FALSE", "Friday total,,,,,9:00"), 0
        )
        self.assertIn("Left out: 3 rows with no point and no placed_at", self.out)
        for row in ",,,,11:00", ",,,,ASAP", "1.5":
            self.assertEqual((self.with_rows("@,10:00", row), "row 3" in self.err), (1, True))
        self.assertEqual((self.with_rows("TOTAL"), "no row has a point" in self.err), (1, True))

    def test_a_heading_that_changes_the_rows_below_is_a_bad_row(self):
        for heading in "Saturday", ",,,,,14 March", "CANCELLED":
            self.assertEqual(self.with_rows("@,10:00", heading, "@,11:00"), 1)
            self.assertIn(f'row 3, heading "{heading.strip(",")}"', self.err)
        rows = "2026-03-13", ",@,10:00", "2026-03-14", ",@,10:00", "Total"
        self.assertEqual(self.with_rows(*rows, header=f"date,{POINTS},placed_at"), 0)
        self.assertIn("from 2026-03-13 10:00 to 2026-03-14 10:00", self.out)

    def test_with_no_ids_a_row_that_repeats_another_is_a_bad_row(self):
        self.assertEqual(self.with_rows("@,10:00", "@,10:01", "1.5,1.5,1.5,1.6,10:00"), 0)
        self.assertEqual(self.with_rows("@,10:00", "@,10:01", "@,10:00 AM"), 1)
        self.assertRegex(self.err, "row 4, .* repeats the points and the time of row 2")

    def test_dotted_and_french_times(self):
        cells = "10.45am", "6.15 PM", "11h30", "18h", "5h15"
        self.assertEqual(self.read(["placed_at", *cells])[0], [10.75, 18.25, 11.5, 18, 5.25])


class Asks(TwoTables):
    def test_a_date_is_never_dropped_in_silence(self):
        header = "date,placed_at,ready_at"
        for date in "2026-03-13", "12/03/2026":
            self.assertEqual(self.read([header, f"{date},2026-03-13 10:00"])[0], [10])
        self.assertEqual(
            self.read([header, "2026-03-14,2026-03-13 9:00,2026-03-14 9:00"])[0], [9, 33]
        )
        for date in "2026-03-14", "2026-03-10", "Saturday":
            self.assert_refused(f'row 2, date "{date}"', [header, f"{date},2026-03-13 10:00"])

    def test_a_header_that_says_utc(self):
        flags = "--column", "placed_at=Made (UTC)"
        self.assert_refused("no zone", ["Made (UTC)", "17:00"], EVENING, *flags)
        self.run_on(["Made (UTC)", "12:00"], ["on_at", "17:00+05:30"], *flags)
        self.assertIn("orders from 12:00:00 to 12:00:00, shifts from 11:30:00", self.out)
        self.assertEqual(
            self.run_on(["At UTC+5", "18:00"], EVENING, "--column", "placed_at=At UTC+5"), 0
        )

    def test_an_evening_with_no_pm(self):
        for cell in "7:00", "07:00", "10:59":
            self.assert_refused("row 2, .*is a PM missing", ["placed_at", cell], EVENING)
        self.assert_refused("row 2, due_at", ["placed_at,due_at", "6:00 AM,9:30"], EVENING)
        for orders, roster in [
            (["placed_at,due_at", "7:00 AM,7:45"], EVENING),
            (["placed_at", "7:00", "18:00"], EVENING),
            (["placed_at", "00:40", "07:00"], EVENING),
            (["placed_at,ready_at", "7:00,18:00"], EVENING),
            (["placed_at", "2026-03-13 7:00"], EVENING),
            (["placed_at", "11:30"], EVENING),  # Nobody works at 23:30 either.
            (["placed_at", "7:00"], ["on_at,off_at", "10:00,23:00"]),
            (["placed_at,due_at", "9:00,10:45"], ["on_at,off_at", "7:00,10:00", "20:00,23:00"]),
        ]:
            self.assertEqual(self.run_on(orders, roster), 0, orders)

    def test_a_status_that_says_both(self):
        for status in "Completed - Cancelled", "Driver rejected - delivered by other":
            self.assert_refused("says two things", ["placed_at,Estado", f"9:00,{status}"])
        played = "Delivered (cancelled once)", "Delivered - 1 item cancelled"
        left_out = "Cancelled [was delivered]", "Not delivered - cancelled", "Order (cancelled)"
        rows = [f"9:00,{status}" for status in (*played, *left_out)]
        self.assertEqual(self.read(["placed_at,Statut", *rows])[0], [9, 9])


class OrdersAsATable(TwoTables):
    def test_a_row_for_each_order(self):
        """One driver, who needs no travel, stands 5 minutes at each stop, and leaves at 9:30."""
        orders = ["placed_at,due_at", "=1+1: 9:00,9:05", "Zoë: 9:20,", "10:00,"]
        self.run_on(orders, ["off_at", "9:30"], "--stop-minutes", 5, "-o", "out.CSV")
        with open("out.CSV", encoding="utf-8-sig", newline="") as file:
            rows = [",".join(row) for row in csv.reader(file)]
        self.assertEqual(
            rows,
            [
                "order_id,status,attempts,driver,minutes,placed_at,ended_at,due_at,late,"
                "minutes_late,failures,booked_ahead,waiting,travelling,standing",
                "'=1+1,delivered,1,D1,10.0,09:00:00,09:10:00,09:05:00,true,5.0,,0.0,0.0,0.0,10.0",
                "Zoë,delivered,1,D1,10.0,09:20:00,09:30:00,,false,,,0.0,0.0,0.0,10.0",
                "O3,placed,0,,,10:00:00,,,false,,,,,,",
            ],
        )
