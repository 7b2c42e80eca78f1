"""What can mean two things is refused, the advice works, and the nearest ordinary case plays."""

from itertools import product

from test_cases.suite.dispatch.tables.case import TwoTables

AT_TEN = ["placed_at", "10:00"]


class Shifts(TwoTables):
    def shift(self, times):
        return self.read(["placed_at", "12:00"], ["on_at,off_at", times])[1]["D1"][0]

    def test_one_that_may_lack_its_pm(self):
        for times, advice in [
            ("9:00,05:00", "20 hours; is a PM missing. Write 17:00, or 29:00"),
            ("09:00,01:01", "Write 13:01, or 25:01"),
            ("11:00,7:00", "Write 19:00, or 31:00"),
            ("22:00,21:00", "write 45:00"),
        ]:
            self.assert_refused(f"row 2, off_at.*{advice}.*--skip", AT_TEN, ["on_at,off_at", times])
        found = map(
            self.shift,
            ["9:00,29:00", "09:00,01:00", "11:00,2:00 AM", "06:00,0:00", "0:00,23:59:24"],
        )
        self.assertEqual(list(found), [[9, 29], [9, 25], [11, 26], [6, 24], [0, 23.99]])

    def test_one_of_no_length_or_of_a_year(self):
        for times, advice in [
            ("00:00,00:00", "write 24:00"),
            ("9:00,9:00", "write 33:00"),
            ("2026-03-13 9:00,2027-03-13 17:00", "year mistyped"),
        ]:
            self.assert_refused(advice, AT_TEN, ["on_at,off_at", times])
        self.assertEqual(self.shift("00:00,24:00"), [0, 24])

    def test_a_speed_in_mph(self):
        for title in "Speed (mph)", "speed_mph", "MPH", "speedMph", "Miles per hour":
            self.assert_refused("in mph. multiply", AT_TEN, [title, "20"])
        self.assertEqual(self.again("--column", "speed_kmh=Miles per hour"), 1)
        self.assertEqual(self.run_on(AT_TEN, ["speed_kmh,mph", "32,20"], "--ignore", "mph"), 0)
        self.assertEqual(self.run_on(AT_TEN, ["Triumphs", "3"], "--column=speed_kmh=Triumphs"), 0)

    def test_a_row_with_no_times_among_rows_that_have_them(self):
        for roster in (
            ["on_at,off_at", "9:00,17:00", ","],
            ["on_at,off_at", "9:00,17:00", "N/A,N/A"],
            ["date,on_at,off_at", "2026-03-13,9:00,17:00", ",,"],
        ):
            self.assert_refused("row 3, .*write OFF, or the times.*--skip", AT_TEN, roster)
        self.assertEqual(self.read(AT_TEN, ["on_at,off_at", "OFF,", ","])[1], {"D2": [[None] * 2]})

    def test_a_word_for_a_time(self):
        self.assert_refused(
            "write it as 9:05.*or empty the cell.*--skip", AT_TEN, ["off_at", "Close"]
        )

    def test_a_roster_that_ends_before_every_order(self):
        self.assert_refused("after the last shift", AT_TEN, ["on_at,off_at", "06:00,10:00"])


class Orders(TwoTables):
    def times(self, cells):
        return self.read(["placed_at,ready_at,due_at", cells])[0]

    def test_a_placeholder_of_midnight(self):
        for cells in "13:00,00:00", "9:00,,0", "21:59,12:00 AM":
            self.assert_refused(
                "empty the cell, or write 24:00", ["placed_at,ready_at,due_at", cells]
            )
        self.assertEqual(
            (self.times("13:00,24:00"), self.times("22:00,,0:00")), ([13, 24], [22, 24])
        )

    def test_ready_or_due_hours_before_it_was_placed(self):
        for cells, advice in [
            ("12:50,01:20", "PM missing. Write 13:20, or 25:20"),
            ("14:00,,2:00", "PM missing"),
            ("18:00,15:59", "write 39:59"),
            ("2026-03-13 12:50,2026-03-13 1:20", "PM missing"),
            ("2026-03-13 12:50,,2026-03-13 01:20", "PM missing"),
            ("2026-03-13 12:50,2027-03-13 13:20", "mistyped"),
        ]:
            self.assert_refused(f"{advice}.*--skip", ["placed_at,ready_at,due_at", cells])

    def test_true_bookings_and_food_that_was_ready_first(self):
        for cells, hours in [
            ("9:00,18:00,23:00", [9, 18, 23]),
            ("22:00,7:00", [22, 31]),
            ("18:00,16:00", [18, 16]),
            ("12:30,25:30", [12.5, 25.5]),
            ("2026-03-13 12:00,2026-03-13 06:00", [12, 6]),
            ("2026-03-13 12:00,2026-04-13 12:00", [12, 31 * 24 + 12]),
        ]:
            self.assertEqual(self.times(cells), hours)

    def test_a_long_trip_plays_and_one_that_live_would_reject_does_not(self):
        self.run_on(AT_TEN)
        for ends, status in ("1.5,1.5,3.5,1.5", 0), ("-1.5,1.5,4.5,1.5", 1):
            header = "pickup_lat,pickup_lng,dropoff_lat,dropoff_lng,placed_at"
            self.save(f"{header}\n1.5,1.5,1.5,1.5,9:00\n{ends},9:00", "orders")
            self.assertEqual(
                (self.again(), "667.2 km from the pickup" in self.err), (status, status)
            )


class TypedTimes(TwoTables):
    def test_a_missing_pm(self):
        for hour in range(1, 7):
            advice = f"Write {hour + 12}:10, {hour}:10 PM or {hour}:10 AM; .*--skip"
            self.assert_refused(f"row 3, .*{advice}", ["placed_at", "12:40", f"{hour}:10"])
        self.assert_refused("PM missing", ["date,placed_at", "2026-03-13,5:30", "2026-03-13,6 PM"])
        roster = ["on_at,off_at", "12:00,22:00", "5:30,9:30"]
        self.assert_refused("row 3, on_at.*other times likewise", AT_TEN, roster)

    def test_what_shows_that_no_pm_is_missing(self):
        for cell in "05:30", "5:30 AM", "2026-03-13 5:30":
            self.assertEqual(self.read(["placed_at", cell])[0], [5.5])
        self.assertEqual(self.read(["placed_at", "0:30", "7:00"])[0], [0.5, 7])
        self.assertEqual(self.read(["placed_at", "5:30", "13:00"])[0], [5.5, 13])
        self.assertEqual(self.read(["placed_at,due_at", "5:30,13:00"])[0], [5.5, 13])

    def test_a_span_is_no_zone(self):
        for cell in (
            "12:00-14:00",
            "9:00-11:00",
            "12:00 - 14:00",
            "9am-5pm",
            "2026-03-13 12:00-14:00",
        ):
            self.assert_refused("one time in each cell", ["placed_at,due_at", f"8:00,{cell}"])
        for cell in "12:00:00-05:00", "2026-03-13 12:00-05:00", "12:00+14:00":
            self.assertEqual(self.read(["placed_at", cell])[0], [12])

    def test_a_time_typed_with_a_dot_is_no_fraction_of_a_day(self):
        for cells, advice in [
            (["0.875", "1.10"], "13:10"),
            (["12:40", "1.1"], "13:10"),
            (["1.25"], "13:25"),
            (["23:40", "0.15"], "00:15"),
            (["12.40"], "12:40"),
        ]:
            self.assert_refused(f"write {advice}.*--skip", ["placed_at", *cells])
        self.assertEqual(self.read(["placed_at", "0.25", "0.5"])[0], [6, 12])
        self.assertEqual(self.read(["placed_at", "0.875", "1.25"])[0], [21, 30])

    def test_advice_to_write_past_24_says_how_to_keep_it(self):
        self.assert_refused(r"write 24:00.*text or \[h\]:mm", ["placed_at,due_at", "13:00,00:00"])
        self.run_on(["placed_at", "soon"])
        self.assertNotIn("[h]", self.err)


class Days(TwoTables):
    def test_a_business_date(self):
        for roster in (
            ["date,on_at,off_at", "2026-03-13,20:00,2:00"],
            ["on_at,off_at", "20:00,2:00"],
            ["date,on_at", "2026-03-13,20:00"],
        ):
            orders = ["date,placed_at", "2026-03-13,22:00", "2026-03-13,0:30", "2026-03-13,2:15"]
            self.assert_refused(
                "row 3, .*give it its own date or write 24:30.*\n.*row 4", orders, roster
            )
            self.assertEqual(self.read([*orders[:2], "2026-03-13,24:30"], roster)[0], [22, 24.5])
        worked = ["date,on_at,off_at", "2026-03-12,20:00,2:00", "2026-03-13,20:00,2:00"]
        self.assertEqual(self.read(orders, worked)[0], [22, 0.5, 2.25])
        self.assertEqual(self.read(orders, ["on_at,off_at", "9:00,0:00"])[0], [22, 0.5, 2.25])

    def test_undated_orders_that_run_through_midnight_with_no_shift_to_show_it(self):
        self.assert_refused("row 4, .*write 24:30", ["placed_at", "22:00", "23:00", "0:30"])
        self.assertEqual(self.read(["placed_at", "0:30", "22:00", "23:00"])[0], [0.5, 22, 23])

    def test_no_date_beside_several_days(self):
        days = "2026-03-13 9:00", "2026-03-14 9:00"
        for orders, roster in [
            (["placed_at", days[0], "10:00", days[1]], [""]),
            (AT_TEN, ["on_at", *days]),
            (["placed_at", days[0]], ["on_at", *days, "10:00"]),
            (["placed_at,ready_at", *(f"8:30,{day}" for day in days)], [""]),
        ]:
            self.assert_refused("several days; give it one", orders, roster)

    def test_utc_or_several_zones_beside_times_with_none(self):
        local = ["on_at,off_at", "9:00,17:00"]
        for times in ["2026-03-13T10:30Z"], ["1773397800"], ["10:00:00-05:00", "12:00:00-04:00"]:
            self.assert_refused(
                "drivers: row 2, .*give the shifts a zone", ["placed_at", *times], local
            )
            self.read(["placed_at", *times])
        self.assert_refused("give the orders a zone", AT_TEN, ["on_at", "9:00Z"])
        self.assert_refused(
            "ready_at.*give the orders a zone", ["placed_at,ready_at", "9:00Z,14:45"]
        )
        self.assertEqual(self.read(["placed_at", "10:00+05:30"], local), ([10], {"D1": [[9, 17]]}))
        zoned = ["on_at,off_at", "9:00+05:30,17:00"]
        self.assertEqual(self.read(["placed_at", "05:00Z"], zoned), ([5], {"D1": [[3.5, 11.5]]}))

    def test_whole_numbers_may_be_seconds(self):
        for orders, roster in [
            (["placed_at", "36900", "37500.0"], [""]),
            (["placed_at,ready_at", "10:15,37500"], [""]),
            (AT_TEN, ["on_at,off_at", "0,43200"]),
        ]:
            self.assert_refused("seconds of the day.*10:15:00", orders, roster)
        self.assertEqual(self.read(["placed_at", "46094.75", "46095"])[0], [18, 24])

    def test_a_mistyped_year_or_month(self):
        right, roster = (
            ["placed_at", "2026-03-13 10:00", "2026-03-13 11:00"],
            ["date,on_at,off_at", "2026-03-13,9:00,17:00"],
        )
        for year, drivers in product(
            [2025, 2027, 2062], [roster, [""], ["on_at,off_at", "9:00,17:00"]]
        ):
            self.assert_refused("^orders: row 4, .*year", [*right, f"{year}-03-13 10:30"], drivers)
        self.assertEqual((self.again("--skip-bad-rows"), "2 of 2 orders" in self.out), (0, True))
        self.assert_refused("^drivers: row 3, .*year", right, [*roster, "2025-03-13,9:00,17:00"])
        self.assert_refused("row 4, .*over a week", [*right, "2026-02-13 10:30"], roster)
        self.read(["placed_at,ready_at", "2026-02-13 10:30,2026-03-13 10:30"], roster)

    def test_undated_times_beside_another_column_of_dates(self):
        def beside(title, form):
            return [f"placed_at,{title}", *(f'9:00,"{form(day)}"' for day in (13, 14))]

        for title, form in [
            ("Created", lambda day: 46081 + day),
            ("Order Day", lambda day: 46081.375 + day),
            ("When", "March {}, 2026".format),
            ("When", "{}th Mar 2026 09:00".format),
            ("When", lambda day: f"{['Friday', 'Sat'][day - 13]}, {day}/03/2026"),
        ]:
            self.assert_refused(f'--column date="{title}"', beside(title, form))
            self.again("--column", f"date={title}")
            self.assertIn("orders from 2026-03-13 09:00 to 2026-03-14 09:00", self.out)
        for form in "{}-Mar", "Mar {}", "{} march 9:00", "{}.03.":
            self.assert_refused("Write each date in full", beside("When", form.format))
        self.assert_refused("Write each date in full", beside("Created", "{}/03".format))
