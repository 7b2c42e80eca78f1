"""What the desk reads from a log: the status and the report."""

import json
import random
import re
import time
import unittest
from datetime import date
from pathlib import Path
from unittest import mock

from extras.__main__ import main as extras
from test_cases.suite.dispatch.events import (
    DEGREE,
    START,
    at,
    cancel,
    clock,
    event,
    fix,
    north,
    online,
    order,
    presence,
    reassign,
    report,
)
from test_cases.suite.support import CASES, ROOT, SAMPLE, ScratchTest, call, run, sample

HOUR = -START % 3600  # The seconds from START to the first whole hour.


class Views(ScratchTest):
    def replay(self, events, *flags):
        log = self.save("".join(json.dumps(each) + "\n" for each in events), "log")
        status, out, _ = call(extras, "replay", log, *flags)
        self.assertEqual(status, 0)
        return re.sub(" +", " ", out)

    def test_the_status(self):
        events = at(0, *online("A", 0), *online("B", 0), presence("C"))
        events += at(60, presence("B", "leave"), order("Z")) + at(210, order("Y"), fix("A", 0))
        out = self.replay([*events, *at(240, presence("C", "leave"))], "--status")
        self.assertIn(
            "\nA busy 10.00000, 20.00000 30 s Z\nB offline 10.00000, 20.00000 4 min -", out
        )
        self.assertIn("\nC offline unknown - -\n", out)
        self.assertRegex(
            out, "\nZ driver-arrived-pickup A 3.0 A holds.*\nY placed - 0.5 .* is busy"
        )

    def test_the_status_gives_the_age_of_the_last_event_and_counts_as_it_lists(self):
        about = {"orderId": "O1", "driverId": "A", "retryCount": 0}
        events = [{"channel": "fastbox.timeout", "minutes": 60, "rules": 3}]
        events += at(
            0, event("fastbox.clock"), *online("A"), order(), event("fastbox.refused", **about)
        )
        with mock.patch("time.time", return_value=START + 600):
            out = self.replay(events, "--status")
        self.assertIn("0 available, 0 busy, 0 offline, 1 unreachable\n", out)
        self.assertIn("last event, 10 min ago", out)

    def journal_status(self, *events):
        settings = {"channel": "fastbox.timeout", "minutes": 60, "rules": 4}
        opening = settings, *at(HOUR, event("fastbox.clock"), *online("A"))
        return self.replay([*opening, *events], "--status")

    def test_the_status_says_that_assigning_is_held_and_since_when(self):
        held = *at(HOUR + 7, fix("A", 500)), {"channel": "fastbox.hold"}
        held += (*at(HOUR + 140, fix("A", 500)),)
        with mock.patch("time.time", return_value=START):  # This machine's clock is behind.
            out = self.journal_status(*held)
        self.assertIn("Assigning is held since 15:00:07 UTC, for 2 min", out)
        self.assertNotIn("No order is open", out)
        out = self.journal_status(*held, *at(HOUR + 141, event("fastbox.clock")))
        self.assertEqual(("held" in out, "No order is open" in out), (False, True))

    def test_the_status_says_when_only_the_feeds_are_heard(self):
        self.assertNotIn("caught up", self.journal_status(*at(HOUR + 120, fix("A", 500))))
        out = self.journal_status(*at(HOUR + 121, fix("A", 500)))
        self.assertIn("Not caught up since 15:00:00 UTC", out)

    def test_the_status_tells_an_unsent_assign_from_one_that_is_held(self):
        placed = at(HOUR + 1, order())
        self.assertIn("its assign has not gone out to A", self.journal_status(*placed))
        sent = at(HOUR + 2, event("fastbox.sent", orderId="O1", driverId="A", retryCount=0))
        self.assertIn("A holds it", self.journal_status(*placed, *sent))

    def test_the_status_lists_a_stray_parcel_until_it_is_accounted_for(self):
        def is_listed(*events):
            taken = at(HOUR + 1, order(), report("A", "picked-up"))
            return "A still has O1's parcel" in self.journal_status(*taken, *events)

        corrected = at(HOUR + 2, cancel()) + at(HOUR + 3, order(flat=2))
        self.assertEqual((is_listed(), is_listed(*corrected)), (False, True))
        for status in "picked-up", "delivered":
            self.assertFalse(is_listed(*corrected, *at(HOUR + 4, report("A", status))))
        self.assertFalse(
            is_listed(*at(HOUR + 2, reassign()), *at(HOUR + 4, report("A", "delivered")))
        )
        later = [is_listed(*corrected, *at(HOUR + s, event("chat"))) for s in (21_601, 21_602)]
        self.assertEqual(later, [True, False])

    def test_the_status_lists_an_ignored_order_until_it_is_placed(self):
        events = at(0, order()) + at(60, order(dropoff=north(900)))
        listed = "14:14:20 UTC, ignored order O1: an order with other points has that ID; send this"
        self.assertIn(listed, self.replay(events, "--status"))
        self.assertNotIn(listed, self.replay(events + clock(60 + 6 * 3600), "--status"))
        events += at(61, cancel()) + at(62, order(dropoff=north(900)))
        self.assertNotIn("ignored", self.replay(events, "--status"))

    def test_the_report_says_that_it_is_in_utc(self):
        self.assertIn("Times are in UTC.", self.replay([order()], "--report", "out"))
        self.assertEqual(json.loads(Path("out").read_text())["time_zone"], "UTC")

    def test_a_journal_from_stdin_prints_no_refused_answer(self):
        folder = CASES / "suite/format_2"
        with open(folder / "journal.jsonl", "rb") as journal:
            _, out, _ = run("-m", "extras", "replay", "-", stdin=journal)
        self.assertEqual(
            out.splitlines(), (folder / "journal_answers.jsonl").read_bytes().splitlines()
        )

    def hours(self, *events):
        self.replay(events, "--report", "out")
        return [
            (h["hour"], h["busy_percent"]) for h in json.loads(Path("out").read_text())["hours"]
        ]

    def test_busy_stops_at_the_logs_end_and_counts_no_moment_twice(self):
        ready, done = at(HOUR, *online("A")), at(HOUR + 600, report("A", "delivered"))
        self.assertEqual(self.hours(*ready, *at(HOUR, order()), *done), [("15:00", 100)])
        self.assertEqual(self.hours(*ready, *at(HOUR + 600, order())), [("15:00", 0)])
        late = at(HOUR + 100, order(2))
        self.assertEqual(self.hours(*ready, *at(HOUR, order()), *done, *late), [("15:00", 100)])

    def test_hours_count_from_the_earliest_order_however_late_it_is_heard(self):
        hours = self.hours(*at(HOUR + 10 * 3600, order()), *at(HOUR, order(2)))
        self.assertEqual((hours[0][0], hours[-1][0]), ("15:00", "01:00 +1d"))

    def test_a_journal_may_end_in_half_a_line(self):
        text = (CASES / "suite/format_1/journal.jsonl").read_text()
        leave = text.replace('"action": "timeout"', '"action": "leave"') + '{"timet'
        status, out, err = call(extras, "replay", "--status", self.save(leave, "journal"))
        self.assertEqual((status, err), (0, ""))
        self.assertRegex(out, r"O1 +dispatched +A ")  # Within its grace.

    def test_distances_come_from_believed_fixes_and_a_number_can_come_twice(self):
        events = at(0, *online("A", 0), order()) + at(1, report("A", "picked-up"))
        events += at(5, fix("A", 90_000)) + at(600, fix("A", 5000), report("A", "delivered"))
        self.replay([*events, *at(30_000, order())], "--report", "out")
        saved = json.loads(Path("out").read_text())
        self.assertEqual(saved["agents"]["A"]["total_distance"], 5)
        minutes = {name: row["minutes"] for name, row in saved["orders"].items()}
        self.assertEqual(minutes, {"O1": 10, "O1 (2)": None})

    def test_a_break_is_not_time_on_duty(self):
        def state(minute, status):
            return at(HOUR + 60 * minute, presence("A", "state-change", state={"status": status}))

        events = at(HOUR, *online("A"), order()) + at(HOUR + 600, report("A", "delivered"))
        self.replay(
            [*events, *state(20, "break"), *state(50, "available"), *state(55, "home")],
            "--report",
            "out",
        )
        [hour] = json.loads(Path("out").read_text())["hours"]
        self.assertEqual(hour["busy_percent"], 40)  # 10 minutes of 25.

    def test_the_jitter_of_a_driver_who_stands_is_no_distance(self):
        events = at(0, *online("A", 0, accuracy=20))
        for second, metres in enumerate([15, 0] * 10 + [100], start=1):
            events += at(10 * second, fix("A", metres, accuracy=20))
        self.replay(events, "--report", "out")
        self.assertEqual(json.loads(Path("out").read_text())["agents"]["A"]["total_distance"], 0.1)

    def saved(self, *events):
        self.replay(events, "--report", "out")
        return json.loads(Path("out").read_text())

    def test_twenty_minutes_of_drift_are_standing_and_no_distance(self):
        rng = random.Random(43)
        for stated, spread in ({"accuracy": 15}, 9), ({}, 3):
            events = at(0, *online("A", 0, **stated), order(dropoff=north(2000)))
            for second in range(5, 1200, 5):
                east = 20 + rng.gauss(0, spread) / DEGREE
                events += at(second, fix("A", rng.gauss(0, spread), lng=east, **stated))
            events += at(1200, report("A", "picked-up"))
            saved = self.saved(*events, *at(1440, fix("A", 2000), report("A", "delivered")))
            self.assertEqual(saved["agents"]["A"]["total_distance"], 2)
            self.assertEqual(list(saved["mean_minutes"].values()), [0, 0, 4, 20])

    def test_a_jump_that_two_fixes_agree_on_is_no_distance(self):
        """A goes 1 km to the pickup, and 5 km on. Each jump is over 5 km in 10 s."""

        def jump(second, metres):
            return at(second, fix("A", metres)) + at(second + 5, fix("A", metres))

        trip = at(200, fix("A", 0), report("A", "picked-up")) + at(700, fix("A", 5000))
        trip += at(701, report("A", "delivered"))
        parked = at(4000, fix("A", 5000)) + jump(4010, 11_000) + jump(4025, 5000)
        for start in (
            at(0, *online("A", 1000), order()),
            at(0, *online("A", 40_000), order()) + jump(10, 1000),
        ):
            self.assertEqual(self.saved(*start, *trip, *parked)["agents"]["A"]["total_distance"], 6)

    def test_where_a_driver_went_while_live_was_away_is_no_distance(self):
        events = [{"channel": "fastbox.timeout", "minutes": 60, "rules": 6}, *clock(0)]
        events += [*at(0, *online("A", 0)), {"channel": "fastbox.hold"}, *clock(40_000)]
        events += at(40_010, fix("A", 9000)) + at(40_200, fix("A", 8000))
        self.assertEqual(self.saved(*events)["agents"]["A"]["total_distance"], 1)

    def test_nor_is_it_when_the_nights_order_goes_out_as_live_comes_back(self):
        events = [{"channel": "fastbox.timeout", "minutes": 60, "rules": 6}, *clock(0)]
        events += [*at(0, *online("A", 8000)), {"channel": "fastbox.hold"}, *at(9000, order())]
        events += clock(40_000) + at(40_010, fix("A", 1000)) + at(40_200, fix("A", 0))
        events += at(40_900, fix("A", 5000), report("A", "delivered"))
        self.assertEqual(self.saved(*events)["agents"]["A"]["total_distance"], 1 + 5)

    def test_a_silent_phone_counts_its_straight_legs_once_and_wins_nothing(self):
        # A goes 0.1 + 1 km, and then 1 + 1 km. B goes 0.2 km, and 6 km for a leg of 5.
        events = at(0, *online("A", 100), *online("B", 200), order(dropoff=north(1000)), order(2))
        events += at(300, report("A", "delivered"), order(3, dropoff=north(1000)), fix("B", 0))
        events += at(600, report("A", "delivered", 3), fix("B", 5500))
        events += at(900, fix("A", 1000), fix("B", 5000), report("B", "delivered", 2))
        saved = self.saved(*events)
        self.assertEqual([row["total_distance"] for row in saved["agents"].values()], [3.1, 6.2])
        self.assertEqual(saved["best_agent"], "B")

    def test_a_booking_is_not_waiting_for_a_driver(self):
        booked = at(HOUR, *online("A"), order(readyAt=(START + HOUR + 7200) * 1000))
        self.assertEqual(self.saved(*booked)["hours"], [])
        self.assertIn("it is booked for 2026-09-21 17:00", self.replay(booked, "--status"))
        delivered = clock(HOUR + 5400) + at(HOUR + 6000, report("A", "delivered"))
        for end, split in (delivered, [90, 0, 10, 0]), (at(HOUR + 600, cancel()), [10, 0, 0, 0]):
            self.assertEqual(
                list(self.saved(*booked, *end)["orders"]["O1"]["split"].values()), split
            )

    def test_the_medians_leave_out_the_time_booked_ahead(self):
        booked = at(HOUR, *online("A"), order(readyAt=(START + HOUR + 7200) * 1000))
        saved = self.saved(*booked, *clock(HOUR + 5400), *at(HOUR + 6000, report("A", "delivered")))
        for figures in saved["summary"], saved["hours"][0]:
            self.assertEqual((figures["median_minutes"], figures["p90_minutes"]), (10, 10))
        self.assertEqual(saved["orders"]["O1"]["minutes"], 100)

    def test_the_time_while_live_is_stopped_or_long_away_is_nobodys_duty(self):
        """A is busy for the first 10 minutes. `live` hears it until minute 20, and from `back`."""
        settings = {"channel": "fastbox.timeout", "minutes": 60, "rules": 7}
        hold = {"channel": "fastbox.hold"}
        for gap, back, percent in (settings, 30, 20), (hold, 40, 25), (hold, 30, 17):
            events = [settings, *clock(HOUR), *at(HOUR, *online("A"), order())]
            events += [*at(HOUR + 600, report("A", "delivered")), *clock(HOUR + 1200), gap]
            events += clock(HOUR + 60 * back) + clock(HOUR + 3600)
            self.assertEqual(self.hours(*events), [("15:00", percent)])

    def test_a_driver_who_was_online_at_the_stop_is_not_listed_on_its_day_off(self):
        settings = {"channel": "fastbox.timeout", "minutes": 60, "rules": 7}
        events = [settings, *clock(0), *at(0, *online("A")), settings]
        events += at(86_400, presence("A", "leave"), *online("B"), *clock(0), order())
        self.replay(events, "--report", "out", "--day", date.fromtimestamp(START + 86_400))
        self.assertEqual(list(json.loads(Path("out").read_text())["agents"]), ["B"])

    def test_a_driver_who_carried_an_order_while_live_was_away_keeps_that_distance(self):
        events = [{"channel": "fastbox.timeout", "minutes": 60, "rules": 7}, *clock(0)]
        events += [*at(0, *online("A", 0), order()), {"channel": "fastbox.hold"}, *clock(1800)]
        events += at(1801, fix("A", 7000)) + at(2100, fix("A", 5000), report("A", "delivered"))
        self.assertEqual(self.saved(*events)["agents"]["A"]["total_distance"], 7 + 2)

    def test_an_order_that_was_delivered_while_live_was_away_is_in_the_report(self):
        events = [{"channel": "fastbox.timeout", "minutes": 60, "rules": 7}, *at(0, *online("A"))]
        saved = self.saved(*events, *at(1, order()), *at(601, report("A", "delivered")))
        self.assertEqual((saved["orders"]["O1"]["driver"], saved["best_agent"]), ("A", "A"))

    def test_a_rejected_order_is_not_in_the_report(self):
        log = self.save(json.dumps(order(pickup=None)), "log")
        self.assertEqual(call(extras, "replay", log, "--report", "out")[0], 1)
        self.assertEqual(json.loads(Path("out").read_text())["orders"], {})

    def test_a_file_with_no_events_writes_no_report(self):
        self.save("old", "out")
        for content in SAMPLE.read_text(), json.dumps(sample()), "", json.dumps(event("chat")):
            status, _, err = call(extras, "replay", self.save(content), "--report", "out")
            self.assertEqual((status, Path("out").read_text()), (1, "old"))
            self.assertIn("day.json: it holds no events", err)

    def test_the_report_never_overwrites_the_log(self):
        self.replay([order()])
        status, _, err = call(extras, "replay", "log", "--report", "log")
        self.assertEqual((status, "overwrite the input" in err), (1, True))
        with open("log", "rb") as log:
            status, _, err = run("-m", "extras", "replay", "-", "--report", "log", stdin=log)
        self.assertEqual((status, b"overwrite the input" in err), (1, True))

    def test_the_report_of_a_simulated_days_log_is_that_days_own(self):
        tables = [
            f"--{name}={ROOT}/extras/dispatch/tables/{name}.csv" for name in ("orders", "drivers")
        ]
        luck = "--fail-rate", 0.3, "--drop-rate", 0.2, "--stop-minutes", 3
        for day in [CASES / "test_case_readings_differ.json"], tables:
            call(extras, "dispatch", *day, *luck, "-o", "own", "--log", "log")
            self.assertIn("\nHour ", call(extras, "replay", "log", "--report", "out")[1])
            own, replayed = (json.loads(Path(name).read_text()) for name in ("own", "out"))
            for row in own["orders"].values():
                row.update(due_at=None, late=False, minutes_late=None)  # No event holds a due time.
            self.assertEqual(replayed["orders"], own["orders"])
            for name, row in own["agents"].items():
                found = replayed["agents"][name]["total_distance"]
                self.assertAlmostEqual(found, row["total_distance"], delta=0.1)


class OneDay(ScratchTest):
    """START is 19:43:20 on 21 September in India, so second 15,400 is midnight there."""

    def report(self, day, zone="IST-5:30"):
        events = at(0, *online("A", 1000), *online("B", 90_000), order(dropoff=north(1000)))
        events += at(100, order("Booked", readyAt=(START + 15_400 + 3600) * 1000))
        events += at(600, report("A", "delivered"), presence("B", "leave"))
        events += at(15_399, order("Last", dropoff=north(2000)))
        events += at(15_600, fix("A", 0)) + at(
            15_900, fix("A", 2000), report("A", "delivered", "Last")
        )
        events += clock(17_200) + at(18_000, report("A", "delivered", "Booked"))
        events += at(30_000, order(dropoff=north(3000))) + at(31_000, report("A", "delivered"))
        events += at(32_000, order("Later", readyAt=(START + 2 * 86_400) * 1000))
        log = self.save("".join(json.dumps(each) + "\n" for each in events), "log")
        arguments = "replay", log, "--report", "out", "--day", day
        return run("-m", "extras", *arguments, env={"TZ": zone})

    def assert_day(self, day, orders, kilometres):
        status, out, _ = self.report(day)
        saved = json.loads(Path("out").read_text())
        self.assertEqual((status, list(saved["orders"])), (0, orders))
        self.assertEqual({n: r["total_distance"] for n, r in saved["agents"].items()}, kilometres)
        self.assertIn("Times are in IST (UTC+0530).", out.decode())
        self.assertEqual(saved["time_zone"], "IST (UTC+0530)")
        return saved

    def test_an_order_and_its_way_count_on_the_day_that_it_was_offered(self):
        self.assert_day("2026-09-21", ["O1", "Last"], {"A": (1 + 1) + (1 + 2), "B": 0})
        self.assert_day("2026-09-22", ["Booked", "O1"], {"A": (2 + 5) + (5 + 3)})

    def test_times_and_hours_are_local_and_count_from_that_date(self):
        saved = self.assert_day("2026-09-22", ["Booked", "O1"], {"A": 15})
        booked, other = saved["orders"].values()
        self.assertEqual((booked["placed_at"], other["placed_at"]), ("19:45:00 -1d", "04:03:20"))
        hours = [(hour["hour"], hour["orders"]) for hour in saved["hours"]]
        self.assertEqual(hours, [(f"0{n}:00", int(n in (0, 4))) for n in range(5)])

    @unittest.skipUnless(hasattr(time, "tzset"), "TZ cannot give Windows a rule for summer time")
    def test_a_day_begins_at_01_00_where_the_clocks_skip_midnight(self):
        """Cairo's 30 April 2027 begins at 22:00 UTC, which is second 19,036,000."""
        events = at(19_035_999, order("Before")) + at(19_036_000, order("After"))
        log = self.save("".join(json.dumps(each) + "\n" for each in events), "log")
        arguments = "replay", log, "--report", "out", "--day", "2027-04-30"
        run("-m", "extras", *arguments, env={"TZ": "EET-2EEST,M4.5.5/0,M10.5.4/24"})
        orders = json.loads(Path("out").read_text())["orders"]
        self.assertEqual({n: row["placed_at"] for n, row in orders.items()}, {"After": "01:00:00"})

    def test_a_date_with_no_order_is_refused(self):
        for day, zone in ("2026-09-20", "UTC"), ("2026-09-22", "XYZ+3"), ("2026-09-23", "UTC"):
            status, _, err = self.report(day, zone)
            self.assertEqual((status, Path("out").exists()), (1, False))
            self.assertIn(f"no order was offered on {day}", err.decode())
        self.assertEqual(self.report("21/09/2026")[0], 2)
        self.assertIn("with --report", call(extras, "replay", "log", "--day", "2026-09-21")[2])
