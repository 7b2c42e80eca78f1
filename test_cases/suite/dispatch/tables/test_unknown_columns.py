"""An unknown column stops the run if it could change the day, and one paste settles it."""

import os
import re
import shlex

from test_cases.suite.dispatch.tables.case import TwoTables
from test_cases.suite.support import ROOT, type_in

AT_TEN = ["placed_at", "10:00"]
SHIFT = ["on_at,off_at", "9:00,17:00"]


class UnknownColumns(TwoTables):
    def flags(self):
        """Those that the refusal ends with, as a shell would split each line."""
        return [shlex.split(flag) for flag in re.findall(r"(?m)^    If .*?: +(--.*)", self.err)]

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
            ("Deliver Before", "1230"),
            ("Prep Time", "1"),
        ]:
            self.assert_stops(title, "ASAP", cell)  # No flag of ours could read ASAP.
        self.assert_stops("Food Ready", "11:00", "", "11h30", could_be=["ready_at", "due_at"])
        self.assertIn("Passed over", self.out)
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
            self.assert_stops(title, cell, could_be=["date"] * ("-03-" in cell))
        self.assert_stops("For", "ASAP", "ASAP", "Friday")
        self.assert_stops("For", "Sat", "Sun", "ASAP")  # Most are weekdays, so Sun is no name.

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
        self.assert_stops("Outcome", "Refunded", "Completed - Cancelled")
        for title, cell in (
            ("Cancelled", "maybe"),
            ("Items cancelled", "1"),
            ("Void reason", "typo"),
        ):
            self.assert_stops(title, cell)
        orders = [
            "placed_at,Status,Delivery Status",
            "10:00,Paid,Cancelled",
            "10:05,Paid,Delivered",
        ]
        self.run_on(orders)
        self.assertEqual(self.flags(), [["--ignore", "Delivery Status"]])  # Ours is not free.
        self.assertIn("remove those rows", self.err)

    def test_anything_in_the_roster_but_a_harmless_word(self):
        for title, cells, could_be in [
            ("Available", ["Yes", "No"], []),
            ("Vehicle Status", ["In repair"], []),
            ("Vehicle Speed", ["9"], ["speed_kmh"]),
            ("Day", ["1"], ["speed_kmh"]),
            ("Notes", ["called in sick", "Annual leave", ""], []),
            ("Comments", ["", "away on holiday"], []),
            ("Notes", ["", "sick"], []),
            ("Notes", ["Mon, Tue"], []),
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
            "Time of day": ["Noon", "Evening", "Lunch"],
            "Compare at price": ["20", "9.30", ""],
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
        self.assertNotRegex(
            self.err.partition("  --")[2].replace('"By $(who) \\"x\\"!"', ""), "[$!]"
        )
        flags = self.flags()
        self.assertEqual(self.again(*flags[1], *flags[5], *flags[6]), 0)
        self.assertIn("0 delivered late", self.out)

    def test_no_other_date_is_offered_in_place_of_the_orders_own(self):
        for own in "date,placed_at", "Customer,placed_at":
            cells = "2026-03-12,10:00" if "date" in own else "Ann,2026-03-12 10:00"
            self.assert_refused("a ready_at with that date", [f"{own},For", f"{cells},2026-03-13"])
            self.assertEqual(self.flags(), [["--ignore", "For"]])

    def test_each_offer_says_what_it_means(self):
        self.run_on(["placed_at,Before", "9:00,9:30"], ["Pace", "12"])
        self.assertRegex(self.err, 'If it is the time promised: +--column due_at="Before"')
        self.assertRegex(self.err, 'If it is the speed in km/h: +--column speed_kmh="Pace"')

    def test_missing_and_unknown_columns_are_settled_in_one_run(self):
        self.run_on(AT_TEN, ["on_at,Close", "9:00,17:00"])
        self.save("A Lat,A Lon,y,x,Total,Made\n1.5,1.5,1.501,100.501,9.99,10:00", "orders")
        self.again()
        offered = [flag[1] for flag in self.flags() if flag[0] == "--column"]
        both = ["pickup_{0}={1}", "dropoff_{0}={1}"]
        expected = [
            form.format(*each) for each in [("lat", "A Lat"), ("lng", "A Lon")] for form in both
        ]
        expected += ["pickup_lat=y", "pickup_lng=y", "dropoff_lat=y", "dropoff_lng=y"]
        expected += ["pickup_lng=x", "dropoff_lng=x"]
        expected += ["placed_at=Made", "ready_at=Made", "due_at=Made", "off_at=Close"]
        self.assertEqual(offered, expected)

    def test_a_date_column_with_the_time_is_offered_as_placed_at(self):
        self.run_on(["Date,Delivered At", "2026-03-13 10:00,2026-03-13 10:30"])
        self.assertEqual(self.flags(), [["--column", "placed_at=Date"]])
        self.assertEqual(self.again(*self.flags()[0]), 0)

    def test_where_no_flag_can_help_the_edit_is_named(self):
        self.assert_refused("weekday needs its date", AT_TEN, ["Day", "Monday"])
        self.assert_refused("AM or PM in the same cell", ["placed_at,Half", "7:30,PM"])
        for sheet, edit in [
            ('From,To,placed_at\n"1.5, 1.5","1.5, 1.6",9:00', '"To": A point needs two columns'),
            ("Latitude,Longitude,placed_at\n1.5,1.5,9:00", "For one shop, add its point"),
        ]:
            self.save(sheet, "orders")
            self.again()
            self.assertIn(edit, self.err)

    def test_a_header_of_punctuation_alone_is_named_by_its_place(self):
        self.run_on(["placed_at,%", "9:00,9:30"])
        self.assertIn('--column due_at="column 7"', self.err)
        self.assertEqual((self.again(*self.flags()[1]), "0 delivered late" in self.out), (0, True))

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

    def test_a_flag_can_be_pasted_into_any_shell(self):
        command = "python -m extras dispatch --orders orders --drivers drivers"
        for title in "By 100% (A&B) ^$x!`'", "%":
            self.run_on([f"placed_at,{title}", "9:00,9:30"])
            flag = re.search("--column due_at.*", self.err)[0]
            env = {**os.environ, "PYTHONPATH": str(ROOT)}
            self.assertIn("0 delivered late", type_in(f"{command} {flag}", env=env))
            self.assertNotRegex(flag, "[%&^$!`']")  # Which cmd or PowerShell would act on.
