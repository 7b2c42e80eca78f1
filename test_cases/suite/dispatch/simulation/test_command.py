"""The dispatch command: whole days, their reports and logs, and the days it refuses."""

import json
import os
from pathlib import Path

from extras.__main__ import main as extras
from extras.dispatch.core.rules import LATEST
from test_cases.suite.dispatch.events import DEGREE, chord_metres, on, published
from test_cases.suite.support import (
    HANG_SECONDS,
    SAMPLE,
    ScratchTest,
    call,
    package,
    run,
    sample,
    spawn_at_a_terminal,
    stop,
)

UNLUCKY = "--fail-rate", 0.4, "--drop-rate", 0.3


def day(warehouse, agent, *destinations, **sections):
    packages = [package(f"P{n}", "W1", point) for n, point in enumerate(destinations, start=1)]
    return {
        "warehouses": {"W1": warehouse},
        "agents": {"A1": agent},
        "packages": packages,
        **sections,
    }


class Simulation(ScratchTest):
    def play(self, content, *flags):
        status, self.out, err = call(extras, "dispatch", self.save(content), "--log", "log", *flags)
        self.assertEqual((status, err), (0, ""))
        self.lines = Path("log").read_text().splitlines()
        self.log = [json.loads(line) for line in self.lines]
        return json.loads(Path("dispatch_report.json").read_text())

    def test_a_day_worked_by_hand(self):
        # A kilometre takes 2 minutes. P1 is 0.5 + 1 km. P2 waits 2 minutes, then is 1 + 2 km.
        report = self.play(day([0, 0], [3, 4], [0, 10], [20, 0]))
        row = {"packages_delivered": 2, "total_distance": 4.5, "efficiency": 2.25}
        self.assertEqual((report["agents"], report["best_agent"]), ({"A1": row}, "A1"))
        done = {"status": "delivered", "attempts": 1, "driver": "A1", "failures": []}
        done.update(due_at=None, late=False, minutes_late=None)
        splits = [list(order.pop("split").values()) for order in report["orders"].values()]
        self.assertEqual(splits, [[0, 0, 3, 0], [0, 2, 6, 0]])
        self.assertEqual(
            report["orders"],
            {
                "P1": {**done, "minutes": 3, "placed_at": "09:00:00", "ended_at": "09:03:00"},
                "P2": {**done, "minutes": 8, "placed_at": "09:01:00", "ended_at": "09:09:00"},
            },
        )
        counts = {
            "orders": 2,
            "delivered": 2,
            "cancelled": 0,
            "failed_attempts": 0,
            "late": 0,
            "open": 0,
        }
        self.assertEqual(report["summary"], {**counts, "median_minutes": 5.5, "p90_minutes": 8})
        self.assertRegex(self.out, "09:03:00 +P1 +delivered +A1\n")
        self.assertRegex(self.out, f"A1 +available +0.00000, {109.33 + 2000 / DEGREE:.5f}\n")
        self.assertEqual(sorted(os.listdir()), ["day.json", "dispatch_report.json", "log"])

    def test_the_median_and_the_90th_percentile(self):
        # Each order has a driver at the warehouse, and 5 units take a minute.
        doors = [[5 * minutes, 0] for minutes in (1, 2, 3, 4, 5, 6, 7, 8, 9, 50)]
        report = self.play(day([0, 0], None, *doors, agents={n: [0, 0] for n in range(10)}))
        summary = report["summary"]
        self.assertEqual((summary["median_minutes"], summary["p90_minutes"]), (5.5, 9))

    def test_fixes_come_on_joining_every_five_seconds_and_on_arrival(self):
        self.play(day([0, 0], [0, 1], [0.5, 0]))
        times = [fix["timestamp"] for fix in on("driver.A1.location", self.log[2:])]
        self.assertEqual([(time - times[0]) / 1000 for time in times], [0, 5, 10, 12, 17, 18])

    def test_travel_across_the_180th_meridian_a_pole_and_zero_zero(self):
        for start, end, degrees in [
            ([0, 179.99], [0, -179.99], 0.02),
            ([89.99, 0], [89.99, 180], 0.02),
            ([0, -125 / DEGREE], [0, 125 / DEGREE], 250 / DEGREE),
        ]:
            report = self.play(day(start, start, end), "--gps")
            self.assertEqual(
                report["agents"]["A1"]["total_distance"], round(degrees * DEGREE / 1000, 2)
            )
            fixes = on("driver.A1.location", self.log[2:])
            self.assertLess(max(map(chord_metres, fixes, fixes[1:])), 84)

    def test_certain_failure_cancels_every_order_after_four_attempts(self):
        for content in sample(), day([1, 1], [1, 1], [1, 1], [1, 1]):
            report = self.play(content, "--fail-rate", 1)
            ends = [(order["status"], order["attempts"]) for order in report["orders"].values()]
            self.assertEqual(ends, [("cancelled", 4)] * len(content["packages"]))
            self.assertEqual((report["best_agent"], report["summary"]["p90_minutes"]), (None, None))
            self.assertEqual(report["summary"]["failed_attempts"], 4 * len(ends))
            failures = on("dispatch.failed-deliveries", self.log)
            self.assertEqual({failure["reason"] for failure in failures}, {"nobody-home"})

    def test_a_drop_fails_an_attempt_only_before_the_pickup(self):
        # One leg or the other takes 200 minutes, so that is where the drop falls. It costs 5.5.
        for start, door, end in (
            ([0, 1000], [0, 0], [2, "driver-offline"]),
            ([0, 0], [0, 1000], [1]),
        ):
            row = self.play(day([0, 0], start, door), "--drop-rate", 1)["orders"]["P1"]
            reasons = {failure["reason"] for failure in row["failures"]}
            self.assertEqual([min(row["attempts"], 2), *reasons], end)
        self.assertEqual((row["status"], row["minutes"]), ("delivered", 205.5))

    def test_a_stop_of_a_day_and_a_driver_400_km_away_trip_no_limit(self):
        report = self.play(day([0, 0], [0, 4000], [0, 5]), "--stop-minutes", 1440)
        row = report["orders"]["P1"]
        self.assertEqual((row["attempts"], row["minutes"]), (1, 800 + 1440 + 1 + 1440))
        self.assertEqual((self.log[0]["rules"], self.log[0]["radius"]), (LATEST, None))

    def test_every_order_ends_and_replay_gives_what_was_published(self):
        packages = [package(f"é.{n}", "W1", [n % 4, 1]) for n in range(12)]
        content = sample(agents={"a.b": [1, 1], "東 京": [2, 0], 7: [0, 3]}, packages=packages)
        for seed in range(10):
            report = self.play(content, *UNLUCKY, "--seed", seed, "--order-every", seed * 7.5)
            self.assertEqual(report["summary"]["delivered"] + report["summary"]["cancelled"], 12)
            answers = list(map(json.dumps, published(self.log)))
            self.save("\n".join(line for line in self.lines if line not in answers), "inputs")
            for log in "log", "inputs":
                status, out, _ = call(extras, "replay", log)
                self.assertEqual((status, out.splitlines()), (0, answers))

    def test_the_same_seed_gives_the_same_bytes_in_any_process(self):
        def outputs(seed, hash_seed):
            flags = *UNLUCKY, "--seed", seed, "--log", "log"
            _, out, _ = run(
                "-m", "extras", "dispatch", SAMPLE, *flags, env={"PYTHONHASHSEED": hash_seed}
            )
            return out, Path("log").read_bytes(), Path("dispatch_report.json").read_bytes()

        self.assertEqual(outputs(1, "1"), outputs(1, "2"))
        self.assertNotEqual(outputs(1, "1"), outputs(2, "1"))

    def test_new_agents_join_once_their_orders_are_placed(self):
        late = [{"id": f"N{n}", "location": [0, 0], "joins_after": n} for n in (9, 1)]
        report = self.play(day([0, 0], [0, 1], [0, 1], [0, 1], new_agents=late))
        self.assertEqual([order["driver"] for order in report["orders"].values()], ["A1", "N1"])
        self.assertEqual(report["agents"]["N9"]["total_distance"], 0)

    def test_rule_11_a_fleet_fills_one_group_after_another(self):
        agents = {f"A{n}": [1001 - n, 0] for n in range(1001)}
        report = self.play(day([0, 0], None, [0, 1], agents=agents))
        groups = {e["channel"]: e["subscription"] for e in self.log if ".location" in e["channel"]}
        self.assertCountEqual(groups.values(), ["fleet-1"] * 1000 + ["fleet-2"])
        self.assertEqual(report["best_agent"], "A1000")
        self.assertRegex(self.out, r"\nA1000 +available[\s\S]+and 981 more")

    def test_a_large_day_shows_progress_and_an_empty_one_works(self):
        self.play(day([0, 0], [0, 0], *[[0, 1]] * 200))
        self.assertLess(len(self.out.splitlines()), 130)
        self.assertIn("100 of 200 orders finished", self.out)
        report = self.play({"warehouses": {}, "agents": {}, "packages": []})
        self.assertEqual((report["orders"], report["summary"]["median_minutes"]), ({}, None))

    def test_refusals_name_the_cause_and_leave_no_file(self):
        for content, flags, words in [
            (day([0, 0], [1, 1]), ["--gps"], "warehouse W1: lat and lng are exactly 0,0"),
            (day([1, 1], [91, 1]), ["--gps"], "agent A1: [91.0, 1.0] is off the globe"),
            (day([0, 200_000], [0, 200_000]), [], "off the globe"),
            (
                day([0, 0], [0, 0], [0, 5001]),
                [],
                "package P1: 500.1 km from the first warehouse (a grid unit is 100 m)",
            ),
            (
                day([0, 0], [0, 0], [0, -3000], warehouses={"W0": [0, 0], "W1": [0, 3000]}),
                [],
                "package P1: the drop-off is 600.0 km from the pickup",
            ),
            (sample(agents={"é" * 13: [0, 0]}), [], "too long"),
            (sample(packages=[package("P" * 80)]), [], "too long"),
            (sample(agents={n: [0, 0] for n in range(10_001)}), [], "10,001 drivers"),
            (sample(), ["--order-every", "1e12"], "--order-every"),
            (sample(), ["--log", "day.json"], "overwrite the input"),
            (sample(), ["-o", "day.json"], "overwrite the input"),
            (sample(), ["--log", "./dispatch_report.json"], "the same file"),
            (sample(), ["--log", "missing/log"], "missing/log: cannot write"),
        ]:
            status, out, err = call(extras, "dispatch", self.save(content), *flags)
            self.assertEqual((status, out, os.listdir()), (1, "", ["day.json"]))
            self.assertIn(words, err)

    def test_bad_numbers_are_usage_errors(self):
        for flag in "--fail-rate=1.1", "--drop-rate=nan", "--order-every=-1", "--order-every=inf":
            status, _, err = run("-m", "extras", "dispatch", SAMPLE, flag)
            self.assertEqual(status, 2)
            self.assertIn(f"{flag.split('=')[0]}: expected".encode(), err)

    def test_a_closed_stdout_still_leaves_both_files(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "wb") as closed:
            status, _, err = run("-m", "extras", "dispatch", SAMPLE, "--log", "log", stdout=closed)
        self.assertEqual((status, err), (141, b""))
        self.assertEqual(sorted(os.listdir()), ["dispatch_report.json", "log"])

    def test_a_killed_run_leaves_no_file(self):
        self.save(day([0, 0], [0, 0], *[[0, 4000]] * 100))
        with spawn_at_a_terminal("-m", "extras", "dispatch", "day.json", "--log", "log") as process:
            self.assertIn(b"placed", process.stdout.readline())
            stop(process)
            self.assertEqual(process.communicate(timeout=HANG_SECONDS)[1], b"")
        self.assertEqual(os.listdir(), ["day.json"])
