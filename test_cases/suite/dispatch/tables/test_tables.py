"""The two tables as people save them, and the message for each way that one can be wrong."""

import json
import os
import random
import re
from datetime import datetime, timezone
from pathlib import Path

from extras.__main__ import main as extras
from extras.dispatch.tables.load import read_table_day
from test_cases.suite.damage import damage_bytes
from test_cases.suite.support import ScratchTest, call, run

ORDERS = """\
order_id,pickup_lat,pickup_lng,dropoff_lat,dropoff_lng,placed_at,ready_at,due_at
Ö1,18.5,-73.8,18.501,-73.8,9:05,,
O2,18.5,-73.8,18.502,-73.8,13:00,,
"""
DRIVERS = "driver_id,lat,lng,on_at,off_at,speed_kmh\nZoë,18.499,-73.8,,,22.5\n"
FLAGS = "dispatch", "--orders", "orders.csv", "--drivers", "drivers.csv"
HOUR = 3_600_000


def timed(*times):
    """An orders table with a row for each `placed_at,ready_at,due_at`."""
    rows = [f"O{n},18.5,-73.8,18.501,-73.8,{each}" for n, each in enumerate(times)]
    return "\n".join([ORDERS.splitlines()[0], *rows])


def roster(*shifts):
    """Zoë has the first `on_at,off_at`, and other drivers the rest."""
    others = [f"D{n},18.5,-73.8,{shift}\n" for n, shift in enumerate(shifts[1:], start=1)]
    return DRIVERS.replace(",,,", f",{shifts[0]},") + "".join(others)


class Tables(ScratchTest):
    def load(self, orders=ORDERS, drivers=DRIVERS):
        paths = self.save(orders, "orders.csv"), self.save(drivers, "drivers.csv")
        return read_table_day(paths, [], None, False).scenario

    def hours(self, *times, shift=","):
        """Each time given, in hours from the first midnight."""
        day = self.load(timed(*times), roster(shift))
        found = [time for row in (*day.times.values(), day.shifts["Zoë"][0][1:3]) for time in row]
        return [(time - day.midnight_ms) / HOUR for time in found if time]

    def assert_refused(self, words, orders=ORDERS, drivers=DRIVERS, flags=FLAGS):
        with self.subTest(words):
            self.save(orders, "orders.csv")
            self.save(drivers, "drivers.csv")
            status, out, err = call(extras, *flags)
            self.assertEqual((status, out, len(os.listdir())), (1, "", 2))
            self.assertTrue(err.count("\n") == 1 or "missing" in err.partition("\n")[0], err)
            self.assertIn(words, err)

    def test_every_way_of_saving_gives_the_same_day(self):
        def reversed_columns(text):
            return "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines())

        clean = self.load()
        self.assertEqual(clean.shifts, {"Zoë": [((18.499, -73.8), None, None, 22.5)]})
        for save in [
            lambda text: text.replace(",", ";").replace(".", ","),
            lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
            lambda text: text.replace(",", ", ").replace("\n", "\r").encode("utf-8-sig"),
            lambda text: (
                'sep=,\n"Friday" in Pune; lat, lng\n\n' + text.replace("\n", ",,\n,,,\n\n")
            ),
            lambda text: text.replace("pickup_lat", "Pick up LATITUDE").replace("lng", "Lon"),
            lambda text: text.replace("lng", "longitude").replace("18.5,", '"18,5",'),
            reversed_columns,
        ]:
            self.assertEqual(self.load(save(ORDERS), save(DRIVERS)), clean)

    def test_spellings_of_a_time(self):
        for text, hours in [
            ("09:30:36", 9.51),
            ("12:15 AM", 0.25),
            ("12:15pm", 12.25),
            ("9:30:00\N{NARROW NO-BREAK SPACE}p.m.", 21.5),
            ("2026-03-04T09:30:00.000Z", 9.5),
            ("2026-03-02 09:30:00 +0000 UTC", 9.5),
            ("2026-03-02 09:30:00 -0300 -03", 9.5),
            ("2026-03-02T09:30+05:30[Asia/Kolkata]", 9.5),
            ("3/4/26 9:30 PM", 21.5),
            ("04.03.2026 09:30", 9.5),
            ("31-03-2026 9 AM", 9),
            ("0.458333333", 11),
            ("0", 0),
            ("1774949400", 9.5),  # 20,543 days and 34,200 s.
            ("1774949400000", 9.5),
            ("9:30,NULL,n/a", 9.5),
            ("9:30,NaN,-", 9.5),
        ]:
            self.assertEqual(self.hours(text), [hours], text)

    def test_which_day_an_undated_time_is_on(self):
        self.assertEqual(self.hours("23:30,0:15,10:30"), [23.5, 24.25, 34.5])
        self.assertEqual(
            self.hours("23:30,23:15,35:45", shift="22:00,45:30"), [23.5, 23.25, 35.75, 22, 45.5]
        )
        dated = "2026-03-05 1:00,01:30", "9:00", "2026-03-04 10:00"
        self.assertEqual(self.hours(*dated, shift="9:00,25:30"), [25, 25.5, 9, 10, 9, 25.5])
        self.assertEqual(self.hours("9:00", shift="2026-03-04 8:00,"), [9, 8])

    def test_hours_past_24(self):
        self.assertEqual(
            self.hours("23:50,24:05:00", "24:30,,25:00"), [23 + 5 / 6, 24 + 1 / 12, 24.5, 25]
        )

    def test_a_night_in_any_order_of_rows(self):
        for shift, hours in ("22:00,02:00", [22, 26]), (",02:00", [26]):
            self.assertEqual(self.hours("0:30", "22:30", shift=shift), [24.5, 22.5, *hours])
            self.assertEqual(self.hours("22:30", "0:30", shift=shift), [22.5, 24.5, *hours])
        self.assertEqual(self.hours("2026-03-04 22:30", shift=",02:00"), [22.5, 26])
        calendar_day = [f"{hour:02}:30" for hour in range(0, 24, 2)]
        self.assertIn("write 24:30", self.run_on(timed(*calendar_day), roster("22:00,02:00"))[2])
        self.assertEqual(self.hours("0:30", "22:30"), [0.5, 22.5])

    def test_a_lone_on_at_in_the_evening_begins_a_night(self):
        self.assertEqual(
            self.hours("21:00", "0:30", "03:15", shift="20:00,"), [21, 24.5, 27.25, 20]
        )
        self.assertEqual(self.hours("21:00", "0:30", shift="16:00,"), [21, 24.5, 16])
        self.assertEqual(self.hours("21:00", "0:30", shift="15:30,"), [21, 0.5, 15.5])
        self.assertEqual(self.hours("21:00", "03:15", shift="20:00,"), [21, 3.25, 20])
        drivers = DRIVERS.replace(",,,", ",20:00,,") + "Early,18.5,-73.8,02:00,10:00"
        day = self.load(timed("21:00", "02:30"), drivers)
        self.assertEqual((day.times["O1"].placed_ms - day.midnight_ms) / HOUR, 2.5)

    def test_a_night_needs_a_break_of_three_hours_after_it(self):
        self.assertEqual(self.hours("0:30", "22:30", shift="05:00,26:00")[0], 24.5)
        self.assert_refused("a day later", timed("0:30", "22:30"), roster("04:59,26:00"))

    def test_a_later_time_may_be_just_before_midnight(self):
        self.assertEqual(self.hours("2026-04-01 0:30,23:45,21:30"), [0.5, -0.25, 21.5])

    def test_a_later_time_is_in_its_rows_zone_and_past_24_is_as_written(self):
        self.assertEqual(self.hours("7:00:00-01:00", "10:00+01:00,10:30"), [7, 8, 8.5])
        self.assertEqual(self.hours("10:00,33:00"), [10, 33])

    def test_a_row_leaves_its_day_only_for_a_reason(self):
        self.assertEqual(self.hours("01:00 AM", "12:00", shift="9:00,23:00"), [1, 12, 9, 23])
        self.assertEqual(self.hours("2026-04-01 0:15", shift="16:00,0:00"), [0.25, 16, 24])
        self.assertEqual(self.hours("2026-04-01 0:15", shift="16:00,01:00"), [0.25, -8, 1])
        dated = "2026-04-01 12:00", "2026-04-02 5:00"
        self.assertEqual(self.hours(*dated, shift="04:00,06:00"), [12, 29, 4, 6])
        rota = "2026-04-01 1:30,25:15"  # It never pauses, so its own start turns the day.
        self.assertEqual(self.hours("01:00", "9:00", shift=rota), [25, 9, 1.5, 25.25])

    def test_a_straggler_stays_with_its_night(self):
        self.assertEqual(self.hours("21:00", "02:15", shift="20:00,02:00"), [21, 26.25, 20, 26])
        day = self.load(timed("2026-04-01 23:00", "2026-04-02 1:00"), roster("01:30,02:00"))
        self.assertEqual((day.shifts["Zoë"][-1].on_ms - day.midnight_ms) / HOUR, 25.5)
        self.assertEqual(self.hours("21:00", shift=",0:00"), [21, 24])

    def test_a_calendar_day_stays_one(self):
        self.assertEqual(self.hours("2026-04-01 7:00", "19:00", shift="05:00,8:00"), [7, 19, 5, 8])
        self.assertEqual(self.hours("01:00", "20:00", shift="18:00,21:00"), [1, 20, 18, 21])
        self.assertEqual(self.hours("01:00", "19:00", shift="0:00,05:00"), [1, 19, 0, 5])
        self.assertEqual(self.hours("12:00", "19:00", shift=",02:00"), [12, 19, 26])
        self.assertEqual(self.hours("23:58,2026-04-01 0:30"), [23 + 29 / 30, 24.5])

    def test_how_the_times_were_read_is_always_said(self):
        out = self.run_on(timed("23:30", "0:30"), DRIVERS.replace(",,,", ",20:00,3:00,"))[1]
        spans = "orders from 23:30:00 to 00:30:00 +1d, shifts from 20:00:00 to 03:00:00 +1d"
        self.assertIn(f"\nTimes as read: {spans}\n", out)
        out = self.run_on(timed("12:00+01:00"), roster("9:00,17:00"))[1]
        self.assertIn("times with no zone are in that of the others", out)

    def test_rows_with_no_id_column_are_numbered(self):
        def without_ids(text):
            return re.sub("(?m)^[^,\n]*,", "", text)

        day = self.load(without_ids(ORDERS), without_ids(DRIVERS))
        self.assertEqual((list(day.times), list(day.shifts)), (["2", "3"], ["2"]))
        self.assertIn("no order_id, so rows are named", self.run_on(without_ids(ORDERS))[1])

    def test_skipping_must_leave_an_order_and_a_driver(self):
        for what, tables in (
            ("order", [timed("soon"), DRIVERS]),
            ("driver", [ORDERS, DRIVERS.replace("22.5", "0")]),
        ):
            status, out, err = self.run_on(*tables, "--skip-bad-rows")
            self.assertEqual((status, out, os.path.exists("dispatch_report.json")), (1, "", False))
            self.assertRegex(err, f"row 2.*\n--skip-bad-rows leaves no {what}")

    def test_a_date_in_its_own_column(self):
        orders = timed("23:00,0:30,2026-03-04", "9:00,,2026-03-06")
        drivers = DRIVERS.replace("speed_kmh", "Date").replace(",,22.5", "8:00,31:00,2026-03-05")
        day = self.load(orders.replace("due_at", "Order Date"), drivers)
        times = *day.times["O0"][:2], day.times["O1"].placed_ms, *day.shifts["Zoë"][0][1:3]
        self.assertEqual([(t - day.midnight_ms) / HOUR for t in times], [23, 24.5, 57, 32, 55])
        self.assertIn('--column date="day"', self.run_on(orders.replace("due_at", "day"))[2])

    def test_zones_are_converted_to_the_first(self):
        self.assertEqual(self.hours("2026-03-04T09:00+05:30", "2026-03-04T04:30Z"), [9, 10])

    def test_day_and_month(self):
        for first, second in ("12/03", "13/03"), ("03/12", "03/13"):
            self.assertEqual(self.hours(f"{first}/2026 9:00", f"{second}/2026 9:00"), [9, 33])
            start = datetime(2026, 3, 13, 9, tzinfo=timezone.utc).timestamp() * 1000
            self.assertEqual(self.load(timed(f"{second}/2026 9:00")).start_ms, start)
        self.assert_refused("could be swapped", timed("03/04/2026 23:00", "04/05/2026 1:00"))
        self.assert_refused("could be swapped", timed("03/04/2026 9:00", "2026-03-20 9:10"))
        self.assert_refused("the month comes first", timed("13/03/2026 9:00", "03/14/2026 9:00"))

    def test_a_week_early_in_the_month_is_read_as_a_week_and_says_so(self):
        for first, form in ("day", "{:02}/02/2026 9:00"), ("month", "02/{:02}/2026 9:00"):
            for days in range(2, 9), [2, 3]:  # The other way, those two are just 28 days apart.
                dates = [form.format(day) for day in days]
                self.assertEqual(self.hours(*dates), [9 + 24 * n for n in range(len(days))])
                self.assertIn(f"Assumed: the {first} comes first", self.run_on(timed(*dates))[1])

    def test_dates_as_excel_saves_them(self):
        # 1 January 2026 is day 46023, and 13 March is 71 days later.
        noon = datetime(2026, 3, 13, 12, tzinfo=timezone.utc).timestamp() * 1000
        for text in "46094.5", '"46094,499999999"', "13-Mar-26 12:00", "13 MARCH 2026 12 PM":
            self.assertEqual(self.load(timed(text)).start_ms, noon, text)
        for text in "46094", "13-Mar-26", "13 Mar 2026", "13/mar/2026 00:00":
            day = self.load(timed(f"12:00,,{text}").replace("due_at", "date"))
            self.assertEqual(day.start_ms, noon, text)
        self.assertEqual(self.hours("46094.75", "46095"), [18, 24])
        self.assertEqual(self.hours("02-Mar-26 9:00", "03/13/2026 9:00"), [9, 9 + 11 * 24])
        self.assert_refused("no such date", timed("30 Feb 2026 9:00"))
        self.assert_refused("no such date", timed("12345.5"))
        self.assert_refused("the date has no year", timed("13 Mar 12:00"))
        two_days = timed("9:00,,2 Mar 26", "9:00,,3 Mar 26").replace("due_at", "x")
        self.assertIn('--column date="x"', self.run_on(two_days)[2])

    def test_midnight_and_later_as_fractions_of_a_day(self):
        self.assertEqual(self.hours("0.875", "1", '"1,25"', shift="0.75,0"), [21, 24, 30, 18, 24])
        self.assertEqual(self.hours("0.875", shift="0.75,1.08333333333333"), [21, 18, 26])
        for text in "1.5", "2", "01":
            self.assert_refused("expected a time", timed(text))
        for typed in "0", "1", "1.30":
            self.assertEqual(run("-m", "extras", "dispatch", "--at", typed)[0], 2)

    def test_a_weekday_and_a_month_that_comes_first(self):
        noon = datetime(2026, 3, 13, 12, tzinfo=timezone.utc).timestamp() * 1000
        for date in [
            "Friday, March 13, 2026",
            "March 13th 2026",
            "fri. Mar. 13, 2026",
            "Mar-13-26",
            "Friday 13 March, 2026",
            "Fri 13/03/2026",
            "Fri, 2026-03-13",
        ]:
            for cells in f'"{date} 12:00"', f'"{date} at 12 PM"', f'12:00,,"{date}"':
                self.assertEqual(self.load(timed(cells).replace("due_at", "date")).start_ms, noon)
        # 4 March 2026 is a Wednesday, and 3 April a Friday.
        self.assertEqual(self.load(timed("Wed 03/04/2026 12:00")).start_ms, noon - 9 * 24 * HOUR)
        self.assertEqual(self.load(timed("Fri 03/04/2026 12:00")).start_ms, noon + 21 * 24 * HOUR)
        self.assert_refused("on that day of the week", timed("Thu 13 March 2026 9:00"))
        self.assert_refused("the date has no year", timed("Friday March 13 9:00"))

    def test_a_bad_cell_is_named(self):
        for old, new, words in [
            ("O2", "Ö1", 'orders.csv: row 3, order_id "Ö1": repeated ID, first in row 2'),
            ("O2", "O\x1b", "printable"),
            ("O2", "O" * 80, "too long"),
            ("18.502", "inf", 'row 3, dropoff_lat "inf": expected a number'),
            ("18.502", "", 'row 3, dropoff_lat "": the cell is empty'),
            ("18.502", "91", 'dropoff_lat "91": [91.0, -73.8] is off the globe'),
            ("18.502,-73.8", "18.5,73.8", 'dropoff_lng "73.8": '),
            ("18.502,-73.8", "0,0", "exactly 0,0"),
            ("13:00", "13:00 PM", 'row 3, placed_at "13:00 PM": there is no such time'),
            ("13:00", "1:00 +0000 PM", "expected a time"),
            ("O2", "", 'row 3, order_id "": the cell is empty'),
            ("13:00", "noon", "expected a time"),
            ("13:00", "31/03 9:00", "the date has no year"),
            ("O2", "Заказ" * 3, "counts the ID's encoded form"),
            ("13:00", "2026-02-30 9:00", "no such date"),
            ("13:00,,", "13:00,,,9", 'row 3, column 9 "9"'),
            ("9:05,,", '9:05,,"', "row 2: broken CSV"),
            (
                ",\nO2,18.5,-73.8,18.502,-73.8,13:00,,",
                ',"\nO2,18.5,-73.8,18.502,-73.8,13:00,,"',
                "other rows",
            ),
            (
                "placed_at",
                "when",
                'missing placed_at; columns found in row 1: "order_id", "pickup_lat"',
            ),
            ("due_at", "Pickup Lon", "both mean pickup_lng"),
        ]:
            self.assert_refused(words, ORDERS.replace(old, new))
        self.assert_refused(
            'drivers.csv: row 2, speed_kmh "0"', drivers=DRIVERS.replace("22.5", "0")
        )
        backwards = DRIVERS.replace(",,,", ",2026-03-04 9:00,2026-03-04 8:00,")
        self.assert_refused("ends before it begins", drivers=backwards)

    def run_on(self, orders, drivers=DRIVERS, *flags):
        self.save(orders, "orders.csv")
        self.save(drivers, "drivers.csv")
        return call(extras, *FLAGS, *flags)

    def test_a_quote_for_inches_hides_no_advice_on_a_missing_column(self):
        orders = ORDERS.replace("placed_at", "Rung Up").replace("due_at", '12" pizzas')
        self.assert_refused('--column placed_at="Rung Up"', orders)

    def test_own_headers(self):
        orders, drivers = (
            ORDERS.replace("placed_at", "Rung Up"),
            DRIVERS.replace("driver_id", "Rider"),
        )
        self.assertIn('--column placed_at="', self.run_on(orders)[2])
        flags = "--column", "placed_at=Rung Up", "--column", "driver_id=rider"
        self.assertEqual(self.run_on(orders, drivers, *flags), self.run_on(ORDERS))
        self.assertIn(
            'no column "Ready"', self.run_on(ORDERS, DRIVERS, "--column=ready_at=Ready")[2]
        )

    def test_every_bad_row_at_once_and_none_blamed_for_the_first(self):
        orders = timed(*["9:00"] * 4, *["soon"] * 12).replace("O0,18.5,", "O0,48.5,")
        status, out, err = self.run_on(orders)
        self.assertEqual((status, out), (1, ""))
        self.assertEqual(re.findall(r"row (\d+)", err), ["2", *map(str, range(6, 15))])
        self.assertRegex(
            err, r"13 bad rows to mend \(12 x expected a time.*; 1 x over the limit of 500 km"
        )
        status, out, _ = self.run_on(orders, DRIVERS, "--skip-bad-rows")
        self.assertRegex(out, "3 of 3 orders delivered.*\n13 bad rows skipped")
        self.assertIn('"skipped_rows": 13', Path("dispatch_report.json").read_text())

    def test_skipped_rows_are_counted_and_named_for_each_table(self):
        tables = timed("9:00", *["soon"] * 12), roster("8:00,", "late").replace("D1", "Lost")
        _, out, err = self.run_on(*tables, "--skip-bad-rows")
        self.assertIn("13 bad rows skipped: 12 of the orders, 1 of the drivers\n", out)
        self.assertIn('drivers.csv: row 3, on_at "late"', err)
        summary = json.loads(Path("dispatch_report.json").read_text())["summary"]
        self.assertEqual((summary["skipped_order_rows"], summary["skipped_driver_rows"]), (12, 1))

    def test_shifts_that_overlap(self):
        rows = DRIVERS.replace(",,,", ",8:00,12:00,") + "Zoë,18.5,-73.8,11:59,14:00,"
        self.assert_refused("overlaps the one in row 2", drivers=rows)

    def test_what_was_assumed_is_one_line(self):
        out = self.run_on(ORDERS, DRIVERS.replace("22.5", ""))[1]
        self.assertRegex(out, "\nAssumed: no shifts.*no speeds, so 30 km/h\n")
        self.assertNotIn("Assumed", self.run_on(ORDERS, DRIVERS.replace(",,,", ",8:00,,"))[1])

    def test_limits_and_files_that_are_no_table(self):
        self.assert_refused("the file is empty", "")
        self.assert_refused("orders.csv: the table has no rows", ORDERS.splitlines()[0] + "\n,,\n")
        self.assert_refused("drivers.csv: the table has no rows", drivers=DRIVERS.splitlines()[0])
        for title in "order_id", "placed_at", "due_at":
            for more in "", 'O3,18.5,-73.8,18.502,-73.8,13:00,,"14:00"\n', ORDERS[82:] * 2000:
                self.assert_refused("stray quote", ORDERS.replace(title, f'"{title}') + more)
        self.assertEqual(self.load(ORDERS.replace("due_at", '"Due\nTime"')), self.load())
        self.assert_refused("save the table as CSV", b"PK\x03\x04\xff")
        self.assert_refused("64 MiB", b"\n" * (64 * 2**20 + 1))
        months = timed(*(f"2026-{month:02}-01 9:00" for month in (1, 7, 12)))
        self.assert_refused("limit of 1,000,000", months, roster(*["9:00,17:00"] * 3000))
        self.assert_refused(
            "10,001 drivers", drivers=DRIVERS + "".join(f"{n},1,1\n" for n in range(10_000))
        )

    def test_flags_that_do_not_fit(self):
        self.assert_refused("go together", flags=FLAGS[:3])
        self.assert_refused("take the place of", flags=[*FLAGS, "day.json"])
        for flag in "-o", "--log":
            for table in "orders.csv", "drivers.csv":
                self.assert_refused("overwrite the input", flags=[*FLAGS, flag, table])

    def test_any_damage_gives_a_report_or_a_refusal(self):
        rng, statuses = random.Random(14), set()
        orders = (
            timed("3/4/2026 9:05 AM,9:10,2026-03-04T10:00+01:00").replace("3/4", "3/3").encode()
        )
        self.load()
        for _ in range(300):
            self.save(damage_bytes(orders, rng), "orders.csv")
            self.save(DRIVERS.replace("22.5", "500"), "drivers.csv")
            status, _, err = call(extras, *FLAGS)
            statuses.add(status)
            self.assertRegex(err, r"\Aorders.csv: .+\n" if status else r"\A\Z")
        self.assertEqual(statuses, {0, 1})
