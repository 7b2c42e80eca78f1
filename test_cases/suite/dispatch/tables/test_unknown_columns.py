"""An unknown column stops the run if it could change the day, and one paste settles it."""

import shlex

from test_cases.suite.dispatch.tables.case import TwoTables

AT_TEN = ["placed_at", "10:00"]
SHIFT = ["on_at,off_at", "9:00,17:00"]


class UnknownColumns(TwoTables):
    def flags(self):
        """Those that the refusal ends with, as a shell would split each line."""
        return [shlex.split(line) for line in self.err.splitlines() if line.startswith("    --")]

    def assert_stops(self, title, *cells, could_be=(), in_roster=False):
        header, first = SHIFT if in_roster else AT_TEN
        table = [f"{header},{title}", *(f'{first},"{cell}"' for cell in cells)]
        tables = (AT_TEN, table) if in_roster else (table, SHIFT)
        self.assert_refused(f'know the column "{title}"', *tables, "--skip-bad-rows")
        columns = [["--column", f"{ours}={title}"] for ours in could_be]
        self.assertEqual(self.flags(), [*columns, ["--ignore", title]])
        self.assertEqual((self.again("--ignore", title), self.err), (0, ""))
        self.assertIn(f'Passed over: "{title}"', self.out)

    def test_times_under_any_header(self):
        for title, cell in [
            ("Food Ready", "11:00"),
            ("redy_at", "11 AM"),
            ("Lieferung", "vor 18h30"),
            ("Slot", "Lunch slot (12:00-14:00)"),
            ("Notes", "6pm please"),
            ("Pickup Time", "0.79"),
            ("Pickup Time", "19.00"),
            ("Window", "12-14"),
        ]:
            self.assert_stops(title, "ASAP", cell, could_be=["ready_at", "due_at"])
        self.assert_stops("When", "2026-03-13 11:00", could_be=["ready_at", "due_at", "date"])

    def test_dates_and_weekdays_under_any_header(self):
        for title, cell in [
            ("When", "2026-03-13"),
            ("Birth date", "1990-03-01"),
            ("For", "Friday"),
            ("For", "Mon-Fri"),
            ("Notes", "tomorrow"),
            *((title, "3") for title in ("Day of Month", "weekday", "pickupDate", "DAYOFWEEK")),
        ]:
            self.assert_stops(title, cell, could_be=["date"])

        self.assert_stops("For", "ASAP", "ASAP", "Friday", could_be=["date"])

    def test_orders_that_have_every_time_need_no_other(self):
        dated = "2026-03-13,10:00,10:10,10:30"
        own_dates = "2026-03-13,10:00,2026-03-13 10:10,2026-03-13 10:30"
        for cells, status in [
            (f"{dated},10:25", 0),
            (f"{own_dates},2026-03-14", 0),
            (f"{dated},2026-03-14", 1),
            (",10:00,10:10,10:30,10:25", 1),
            ("2026-03-13,10:00,10:10,,10:25", 1),
        ]:
            self.assertEqual(self.run_on(["date,placed_at,ready_at,due_at,Done", cells]), status)

    def test_cancelled_orders(self):
        self.assert_stops("Order State", "Delivered", "Void", could_be=["status"])
        self.assert_stops("Outcome", "The shop has now cancelled it", could_be=["status"])
        self.assert_stops("Notes", "", "Cancelled by phone", could_be=["status"])
        for title, cell in ("Cancelled", "TRUE"), ("is_canceled", "1"), ("Void reason", "typo"):
            self.assert_stops(title, cell)
        orders = [
            "placed_at,Status,Delivery Status",
            "10:00,Paid,Cancelled",
            "10:05,Paid,Delivered",
        ]
        self.run_on(orders)
        self.assertEqual((self.again(*self.flags()[0]), "1 of 1" in self.out), (0, True))

    def test_anything_in_the_roster_but_a_harmless_word(self):
        for title, cells, could_be in [
            ("Available", ["Yes", "No"], []),
            ("Vehicle Status", ["In repair"], []),
            ("Vehicle Speed", ["9"], ["speed_kmh"]),
            ("Day", ["1"], ["date"]),
            ("Notes", ["", "sick"], []),
            ("Notes", ["Mon, Tue"], ["date"]),
            ("Break", ["12:00-13:00"], []),
        ]:
            self.assert_stops(title, *cells, could_be=could_be, in_roster=True)

    def test_what_costs_nothing_is_listed_in_one_line(self):
        orders = {
            "Kunde": ["Sun", "May", "J. Cancel"],
            "Address": ["Void deck 12/3", "12 May Street", "Flat 1:10"],
            "Phone": ["1773397800", "020 7946 0958", ""],
            "Amount due": ["12.50", "9.30", "0.50"],
            "Notes": ["ring if cancelled", "call at 9:00", ""],
            "Cancelled": ["FALSE", "0.00", "no"],
            "Time of day": ["3", "4", "Lunch"],
            "same_day": ["3", "4", "3"],
        }
        rows = [",".join(["10:00", *cells]) for cells in zip(*orders.values())]
        roster = ["Day Rate,E-mail,Phone No,Vehicle Type,Leave", "80,a@b.example,123,Bike,"]
        self.assertEqual(self.read([",".join(["placed_at", *orders]), *rows], roster)[0], [10] * 3)
        self.assertRegex(self.out, '\nPassed over: "Kunde", .* in orders; "Day .* in drivers\n')
        self.save(",lat,lng\n0,1.5,1.5\n1,1.5,1.5", "drivers")  # Numbered as pandas does.
        self.assertEqual(self.again(), 0)

    def test_one_message_names_both_tables_and_its_flags_can_be_pasted(self):
        orders = ['placed_at,"By $(who) ""x""!",,z', "10:00,10:30,11:00,1"]
        self.run_on(orders, ["on_at,off_at,Start 2", "9:00,14:00,17:00"])
        self.assertRegex(self.err, '^orders: .*"10:30"\norders: .*"11:00"\ndrivers: .*"17:00"\n')
        self.assertIn("give each shift a row", self.err)
        self.assertNotRegex(self.err.partition("    --")[2], "[$!]")
        flags = self.flags()
        self.assertEqual(self.again(*flags[1], *flags[5], *flags[6]), 0)
        self.assertIn("0 delivered late", self.out)

    def test_another_date_takes_the_place_of_ours_in_one_paste_for_each_table(self):
        orders = ["date,placed_at,For", "2026-03-12,10:00,2026-03-13"]
        self.run_on(orders, ["on_at,Works", "9:00,2026-03-13"])
        self.assertEqual(self.again(*self.flags()[0], *self.flags()[-2]), 0)
        self.assertIn("to 2026-03-13 10:00, shifts from 2026-03-13 09:00", self.out)

    def test_ignoring_the_rosters_status_leaves_the_orders_theirs(self):
        orders, roster = ["placed_at,Status", "9:00,Void", "9:00,New"], ["Status", "Active"]
        self.run_on(orders, roster, "--ignore", "Status")
        self.assertIn("Left out: 1 cancelled order", self.out)
        self.assert_refused('"Status" again', [*orders, "9:00,?"], roster, "--ignore", "Status")
        self.again("--ignore", "Status", "--ignore", "Status")
        self.assertIn("3 of 3 orders", self.out)

    def test_a_header_that_cannot_be_ignored(self):
        self.assert_refused('neither table has a column "Due"', AT_TEN, SHIFT, "--ignore", "Due")
        self.assert_refused('needs "placed_at"', AT_TEN, SHIFT, "--ignore", "placed_at")
