"""A day from two tables: order times, shifts, speeds and stops, and the answers about it."""

import json
import random
import re
from pathlib import Path

from extras.__main__ import main as extras
from test_cases.suite.dispatch.events import north, on, published
from test_cases.suite.dispatch.simulation.simple_day import simple_day
from test_cases.suite.support import ROOT, ScratchTest, call, package, sample

ORDERS = "order_id,pickup_lat,pickup_lng,dropoff_lat,dropoff_lng,placed_at,ready_at,due_at"
DRIVERS = "driver_id,lat,lng,on_at,off_at,speed_kmh"


def km(distance):
    """So far north, as a table's two cells. At 30 km/h a kilometre takes 2 minutes."""
    return "{lat},{lng}".format(**north(1000 * distance))


class RealDay(ScratchTest):
    def play(self, orders, drivers, *flags):
        self.save("\n".join([ORDERS, *orders]), "orders.csv")
        self.save("\n".join([DRIVERS, *drivers]), "drivers.csv")
        tables = "--orders", "orders.csv", "--drivers", "drivers.csv"
        status, out, err = call(extras, "dispatch", *tables, "--log", "log", *flags)
        self.assertEqual((status, err), (0, ""))
        self.out = re.sub(" +", " ", out)
        self.log = [json.loads(line) for line in Path("log").read_text().splitlines()]
        return json.loads(Path("dispatch_report.json").read_text())

    def lunch(self, *flags):
        """With 2-minute stops, A ends O1 at 12:14 and O2 at 12:26. B ends O3 at 13:12."""
        orders = [
            f"O4,{km(0)},{km(1)},14:00,,",
            f"O2,{km(0)},{km(2)},12:01,12:05,12:26",
            f"O1,{km(0)},{km(2)},12:00,12:08,12:13",
            f"O3,{km(0)},{km(1)},12:16,,",
        ]
        drivers = [f"A,{km(1)},11:00,12:15,", f"B,{km(1)},13:00,13:30,15"]
        return self.play(orders, drivers, "--stop-minutes", 2, *flags)

    def test_a_day_worked_by_hand(self):
        report = self.lunch()
        keys = "driver", "placed_at", "ended_at", "minutes", "late"
        self.assertEqual(
            {name: [order[key] for key in keys] for name, order in report["orders"].items()},
            {
                "O1": ["A", "12:00:00", "12:14:00", 14, True],
                "O2": ["A", "12:01:00", "12:26:00", 25, False],
                "O3": ["B", "12:16:00", "13:12:00", 56, False],
                "O4": [None, "14:00:00", None, None, False],
            },
        )
        counts = [
            report["summary"][key] for key in ("delivered", "late", "open", "failed_attempts")
        ]
        self.assertEqual(counts, [3, 1, 1, 0])
        self.assertIn("\n12:14:00 O1 delivered A\n", self.out)
        # O2 waits 13 minutes and O3 44. A is busy all its 15 minutes, and B 12 of its 30.
        self.assertIn(f"\n12:00 3 1 25.00 56.00 19.00 1 100% 1 0 {'#' * 20}\n", self.out)
        self.assertIn("\n13:00 0 1 - - - 0 40% 0 0\n14:00 1 0 - - - 1 - 0 1 #", self.out)
        # O1 travels 6 minutes and stands 8. O2 and O3 each travel 8 and stand 4.
        self.assertIn("19.00 waiting for a driver, 7.33 travelling, 5.33 standing", self.out)
        self.assertIn(
            "the hours of 12:00, 14:00 waited for a driver, and the queue reached 1", self.out
        )
        self.assertIn("Nobody was on duty while some from the hours of 12:00, 14:00", self.out)
        self.assertIn("1 order never served, from the hour of 14:00.", self.out)
        # O2 waits while A stands for O1. O3 and O4 wait with nobody on duty.
        keys = "late", "waited_while_drivers_stood", "waited_with_none_on_duty"
        facts = [[hour[key] for key in keys] for hour in report["hours"]]
        self.assertEqual(facts, [[1, 1, 1], [0, 0, 0], [0, 0, 1]])
        self.assertIn("Best agent: B, with 1 delivery in 2.00 km\n", self.out)
        self.assertIn("1 order still open", self.out)

    def test_the_fleet_at_a_time(self):
        for time, words in [
            ("12:20", "0 available, 1 busy, 0 offline\nDriver State Last position\nA busy"),
            ("1:20 pm", "1 available, 0 busy, 1 offline"),
            ("9:00", "At 09:00:00: 0 available, 0 busy"),
            ("12:20 +1d", "At 12:20:00 +1d: 0 available, 0 busy, 2 offline"),
        ]:
            self.assertEqual(self.lunch("--at", time)["summary"]["delivered"], 3)
            self.assertIn(words, self.out)

    def test_a_night_runs_past_midnight(self):
        orders, drivers = [f"O1,{km(0)},{km(1)},23:50,0:20,"], [f"A,{km(0)},22:00,2:00,"]
        report = self.play(orders, drivers, "--at", "00:10")
        self.assertEqual(report["orders"]["O1"]["ended_at"], "00:22:00 +1d")
        self.assertIn("At 00:10:00 +1d: 0 available, 1 busy", self.out)

    def test_a_shift_begins_and_ends_ahead_of_an_order_at_the_same_moment(self):
        drivers = [f"Early,{km(0)},,9:00,", f"Gone,{km(0)},,7:00,", f"Z,{km(1)},9:00,,"]
        report = self.play([f"O1,{km(0)},{km(1)},9:00,,"], [*drivers, f"Far,{km(2)},8:00,,"])
        self.assertEqual(report["orders"]["O1"]["driver"], "Z")

    def test_the_longest_queue(self):
        # They wait 0, 1 and 5 minutes: O2 from 9:01 to 9:02, and O3 from 9:01 to 9:06.
        orders = [f"O{n},{km(0)},{km(1)},9:0{m},," for n, m in enumerate([0, 1, 1], start=1)]
        hour = self.play(orders, [f"A,{km(0)},9:00,9:20,"])["hours"][0]
        figures = hour["longest_queue"], hour["mean_wait_minutes"], hour["busy_percent"]
        self.assertEqual(figures, (2, 2, 50))

    def test_the_few_that_were_served_do_not_stand_for_the_hour(self):
        orders = [f"O{n},{km(0)},{km(5)},9:0{n},," for n in range(3)]
        [hour] = self.play(orders, [f"A,{km(0)},9:00,9:05,"])["hours"]
        self.assertEqual((hour["mean_wait_minutes"], hour["still_waiting"]), (None, 2))

    def test_the_table_shows_a_whole_week_by_date_and_the_report_is_as_it_was(self):
        hours = [f"2026-03-{day:02} {hour}:10" for day in range(9, 16) for hour in range(24)]
        orders = [f"O{n},{km(0)},{km(1)},{time},," for n, time in enumerate(hours + hours[-1:])]
        report = self.play(orders, [f"A,{km(0)}"])
        labels = re.findall(r"(?m)^\w+ \d\d Mar \d\d:00", self.out)
        self.assertEqual((len(labels), labels[0]), (168, "Mon 09 Mar 00:00"))
        self.assertIn("Orders from the hour of Sun 15 Mar 23:00 waited", self.out)
        self.assertEqual(report["hours"][-1]["hour"], "23:00 +6d")

    def test_a_week_names_its_three_worst_hours(self):
        # On each day, the second order waits while the first goes so many km, at 2 minutes each.
        orders = [
            f"{name}{day},{km(start)},{km(end)},2026-03-{day:02} 19:00,,"
            for day, far in [(9, 1), (10, 4), (11, 2), (12, 3)]
            for name, start, end in [("out", 0, far), ("back", far, 0)]
        ]
        self.play(orders, [f"A,{km(0)}"])
        self.assertIn("Orders from 4 hours waited for a driver", self.out)
        worst = "Tue 10 Mar 19:00 (mean wait 4.00 min), Thu 12 Mar 19:00 (mean wait 3.00 min)"
        self.assertIn(f"The worst hours: {worst}, Wed 11 Mar 19:00 (mean wait 2.00 min).", self.out)
        unserved = f"late,{km(0)},{km(1)},2026-03-12 21:00,,"
        self.play([*orders, unserved], [f"A,{km(0)},,2026-03-12 20:30"])
        self.assertIn(f"The worst hours: Thu 12 Mar 21:00 (1 unserved), {worst}.", self.out)

    def test_an_advance_booking(self):
        orders = [f"O1,{km(0)},{km(1)},9:00,12:00,", f"O2,{km(0)},{km(1)},9:10,,"]
        for flags, ahead in ([], 150), (["--lead-minutes", 20], 160):
            rows = self.play(orders, [f"A,{km(0)}"], *flags)["orders"]
            self.assertEqual([row["minutes"] for row in rows.values()], [182, 2])
            self.assertEqual(rows["O1"]["split"]["booked_ahead"], ahead)
            self.assertRegex(self.out, "^09:00:00 O1 placed\n(.|\n)*\nOrders did not wait")

    def test_a_later_shift_begins_at_once_wherever_it_is_and_at_any_speed(self):
        drivers = [f"A,{km(0)},9:00,10:00,", f"A,{km(40)},10:00,11:00,480", f"B,{km(30)},9:00"]
        row = self.play([f"O1,{km(40)},{km(48)},10:00,,"], drivers)["orders"]["O1"]
        self.assertEqual((row["driver"], row["minutes"]), ("A", 1))

    def test_one_who_is_cut_off_with_the_parcel_as_its_shift_ends_still_delivers_and_leaves(self):
        orders = [f"O{n},{km(0)},{km(1)},9:00,," for n in (1, 2)]
        rows = self.play(orders, [f"A,{km(0)},9:00,9:04,"], "--drop-rate", 1)["orders"]
        self.assertEqual([row["minutes"] for row in rows.values()], [7.5, None])
        self.assertIn("A offline", self.out)

    def test_printed_and_saved_figures_agree(self):
        for metres in range(1000, 1010):  # Each metre is 0.002 minutes, so some are on an edge.
            orders = [f"O{n},{km(0)},{km((metres + 5 * n) / 1000)},9:{n}0,," for n in (0, 1)]
            report = self.play(orders, [f"A,{km(0)}", f"B,{km(0)}"])
            figures = report["summary"]["median_minutes"], report["summary"]["p90_minutes"]
            self.assertIn("\n09:00 2 2 {:.2f} {:.2f} ".format(*figures), self.out)

    def test_failures_are_listed(self):
        report = self.play([f"O1,{km(0)},{km(1)},9:00,,"], [f"A,{km(0)},,9:05,"], "--fail-rate", 1)
        failures = [{"driver": "A", "reason": "nobody-home", "at": f"09:0{m}:00"} for m in (2, 6)]
        order = report["orders"]["O1"]
        self.assertEqual(
            (order["failures"], order["status"], order["minutes"]), (failures, "failed", None)
        )

    def random_day(self, rng, *flags):
        def place():
            return {"lat": 10 + rng.random() / 100, "lng": 20 + rng.random() / 100}

        def cells(*values):
            spelt = {dict: "{0[lat]},{0[lng]}".format, int: lambda m: f"{m // 60}:{m % 60:02}"}
            return ",".join(spelt.get(type(value), str)(value) for value in values)

        orders, shifts = {}, []
        for n, placed in enumerate(rng.sample(range(600, 690), 15)):
            times = {"placed": placed, "ready": placed + rng.randint(-5, 12), "due": placed + 20}
            orders[f"O{n}"] = {"pickup": place(), "dropoff": place(), **times}
        for n, begins in enumerate(rng.sample(range(570, 660), 4)):
            for _ in range(rng.choice([1, 1, 2])):
                hours = {"on": begins, "off": begins + rng.randint(10, 60)}
                shifts.append({"driver": f"D{n}", "start": place(), **hours})
                shifts[-1]["speed"], begins = (
                    rng.uniform(15, 40),
                    hours["off"] + rng.randint(30, 40),
                )
        rows = [cells(name, *row.values()) for name, row in orders.items()]
        return orders, shifts, self.play(rows, [cells(*row.values()) for row in shifts], *flags)

    def test_seeded_days_agree_with_the_simple_simulator(self):
        rng, left_open = random.Random(12), 0
        for stop, lead in [(0, 1440), (2.5, 1440), (2.5, 3.3)] * 10:
            flags = "--stop-minutes", stop, "--lead-minutes", lead
            orders, shifts, report = self.random_day(rng, *flags)
            ends = simple_day(orders, shifts, stop, lead)
            left_open += report["summary"]["open"]
            self.assertEqual(report["summary"]["open"], len(orders) - len(ends))
            for name, (driver, minute, split) in ends.items():
                row, order = report["orders"][name], orders[name]
                self.assertEqual((row["driver"], row["late"]), (driver, minute > order["due"]))
                found = row["minutes"], *row["split"].values()
                for figure, expected in zip(found, [minute - order["placed"], *split]):
                    self.assertAlmostEqual(figure, expected, delta=0.006)
        self.assertGreater(left_open, 0)

    def test_with_bad_luck_the_log_replays_and_no_shifts_end_fails_an_order(self):
        rng = random.Random(13)
        for drop_rate in [0, 0.4] * 4:
            _, shifts, _ = self.random_day(
                rng, "--fail-rate", 0.3, "--drop-rate", drop_rate, "--lead-minutes", 5
            )
            _, out, err = call(extras, "replay", "log")
            self.assertEqual([json.loads(line) for line in out.splitlines()], published(self.log))
            self.assertNotRegex(err, "warning: (?!.*waited 15)")
            reasons = [each["reason"] for each in on("dispatch.failed-deliveries", self.log)]
            actions = [event["action"] for event in self.log if "action" in event]
            self.assertLessEqual(reasons.count("driver-offline"), actions.count("timeout"))
            self.assertLessEqual(set(reasons), {"nobody-home", "driver-offline"})
            self.assertEqual(
                self.out.count(" offline "), len({shift["driver"] for shift in shifts})
            )

    def test_the_manuals_tables(self):
        tables = [
            f"--{name}={ROOT}/extras/dispatch/tables/{name}.csv" for name in ("orders", "drivers")
        ]
        status, out, err = call(extras, "dispatch", *tables)
        self.assertEqual((status, err), (0, ""))
        self.assertRegex(out, r"\n12:00 +18 +4 .* #{20}\n")


class DayFiles(ScratchTest):
    def test_stops_apply_to_a_day_file(self):
        day = sample(agents={"A1": [0, 5]}, packages=[package(destination=[10, 0])])
        self.assertIn(
            "median 9.00", call(extras, "dispatch", self.save(day), "--stop-minutes", 3)[1]
        )

    def test_degrees_without_the_flag_are_refused_and_a_small_grid_is_not(self):
        for warehouse, agent, status in [
            ([18.5, 73.8], [18.52, 73.81], 1),
            ([-0.1276, 51.5072], [-1.8904, 52.4862], 1),
            ([0.1, 0.2], [0.9, 0.35], 0),
            ([50.5, 50], [52, 51], 0),
            ([500.25, 500], [500.5, 500], 0),
        ]:
            day = {"warehouses": {"W1": warehouse}, "agents": {"A1": agent}, "packages": []}
            found, _, err = call(extras, "dispatch", self.save(day))
            self.assertEqual((found, "--gps" in err, bool(err)), (status, status, status))
            if status:
                self.assertEqual(call(extras, "dispatch", "day.json", "--gps")[::2], (0, ""))
