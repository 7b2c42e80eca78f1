"""With the days and the reports in two places: which of several reports is graded."""

import json
from itertools import product
from pathlib import Path

from extras.__main__ import main as extras
from test_cases.suite.grading.case import (
    DAY,
    OTHER_DAY,
    RIGHT,
    SHORT,
    SHORT_DAY,
    WRONG,
    Submission,
    row,
)
from test_cases.suite.support import call


class KeptApart(Submission):
    """The days are named apart from the reports, which may be of other days too."""

    def test_the_plainest_name_wins_and_the_rest_are_named(self):
        files = {"in/a.json": DAY, "a.json": RIGHT, "a_old.json": SHORT, "x/a.json": SHORT}
        self.assertEqual((self.check(files, "in"), self.status), (["same values"], 0))
        self.assertIn(
            "Not graded: a_old.json, x/a.json.\n a_old.json is wrong for a.json.\n"
            " x/a.json is wrong for a.json.\n1 of 1 day ran and matched",
            self.out,
        )

    def test_no_fixture_stands_in_for_the_report_json_at_the_top(self):
        for day, wrong in product(["data", "base"], [WRONG, {"A1": row(3, 85.32, 1)}, {}]):
            for fixture in f"tests/expected_{day}.json", f"expected_{day}.json":
                files = {f"{day}.json": DAY, "report.json": wrong, fixture: RIGHT}
                self.assertEqual(self.check(files, f"{day}.json"), ["same values", "different"])
                self.assertEqual(self.status, 1)
        files = {"a.json": DAY, "data.json": DAY, "report.json": WRONG, "tests/a.json": RIGHT}
        self.assertEqual(self.check(files, "a.json"), ["same values", "different"])

    def test_a_report_json_left_from_another_day_hides_nothing_and_fails_nothing(self):
        files = {"in/c_1.json": DAY, "in/c_2.json": SHORT_DAY, "out/c_1.json": RIGHT}
        files.update({"out/c_2.json": SHORT, "report.json": SHORT})
        self.assertEqual(self.check(files, "in/c_1.json"), ["same values"])
        self.assertNotIn("wrong", self.out)
        self.check({**files, "out/c_2.json": {**SHORT, "best_agent": "A1"}}, "in")
        self.assertEqual(self.status, 1)

    def test_a_label_by_number_counts_as_much_as_one_by_name(self):
        for folder, (one, other) in product(["", "out/"], [(RIGHT, WRONG), (WRONG, RIGHT)]):
            files = {"in/c_1.json": DAY, f"{folder}c_1.json": one, f"{folder}report_1.json": other}
            self.assertCountEqual(self.check(files, "in"), ["same values", "different"])

    def test_an_empty_or_torn_report_ties_but_a_list_of_packages_does_not(self):
        files = {"in/c_1.json": DAY, "expected/c_1.json": RIGHT}
        for content, status in ({}, 1), ("{", 1), ({"A1": ["P1", "P2"], "A2": ["P3"]}, 0):
            self.check({**files, "out/result_1.json": content}, "in")
            self.assertEqual(self.status, status)

    def test_an_old_report_in_a_folder_below_fails_nothing_but_is_called_wrong(self):
        for right, old in [
            ("report.json", "old/report.json"),
            ("data_report.json", "old/data.json"),
            ("out/data.json", "out/old/data.json"),
        ]:
            self.check({"in/data.json": DAY, right: RIGHT, old: WRONG}, "in")
            self.assertEqual(self.status, 0)
            self.assertIn(f" {old} is wrong for data.json.", self.out)
            self.check({"in/data.json": DAY, right: RIGHT, old: RIGHT}, "in")
            self.assertNotIn("wrong", self.out)

    def test_every_wrong_report_that_is_not_graded_is_named(self):
        files = {"in/a.json": DAY, "a.json": RIGHT, "b.json": SHORT_DAY, "b_out.json": RIGHT}
        self.check({**files, **{f"old{n}/a.json": WRONG for n in range(7)}}, "in")
        self.assertEqual((self.status, self.out.count("is wrong for a.json.")), (0, 7))
        self.assertIn("b_out.json is wrong for b.json.", self.out)

    def test_a_number_that_is_not_about_the_day_is_no_label(self):
        for day, right, other in [
            ("c_1.json", "run1/out/report_1.json", "run1/out/report_5.json"),
            ("2.json", "out/2_try2.json", "out/5_try2.json"),
        ]:
            files = {day: DAY, right: RIGHT, other: SHORT}
            self.assertEqual(self.check(files, day), ["same values"])
        days = {"c_1.json": DAY, "c_2.json": SHORT_DAY}
        files = {f"{at}/{name}": days[name] for name in days for at in ("in", "task1/in")}
        files.update({"task1/out/x.json": RIGHT, "task1/out/y.json": SHORT})
        self.assertEqual(self.check(files, "in"), ["same values"] * 2)

    def test_no_report_says_how_far_down_it_looked(self):
        self.assertEqual(
            self.check({"a.json": DAY, "x/y/z/a.json": RIGHT}, "a.json"), ["no report"]
        )
        self.assertIn("only 2 folders down", self.out)
        self.check({"a.json": DAY, "x/y/a.json": RIGHT}, "a.json")
        self.assertNotIn("folders down", self.out)

    def test_a_report_of_their_own_day_is_not_given_to_ours(self):
        files = {"base_case.json": OTHER_DAY, "data.json": DAY, "report.json": RIGHT}
        self.assertEqual(self.check(files, "data.json"), ["same values"])
        self.assertEqual(self.check(files, "base_case.json"), ["no report"])

    def test_a_report_of_none_of_the_days_fails_nothing(self):
        files = {"in/c_1.json": DAY, "in/c_2.json": SHORT_DAY, "x.json": {"B": row(1, 9, 9)}}
        files.update({"report_1.json": RIGHT, "report_2.json": SHORT})
        self.assertEqual((self.check(files, "in"), self.status), (["same values"] * 2, 0))
        self.assertIn("Not graded: x.json.\n x.json is wrong, unless it is for another", self.out)

    def test_inputs_that_were_edited_to_suit_the_report_are_caught(self):
        self.check({"c_1.json": DAY, "report_1.json": RIGHT})
        self.assertEqual(self.status, 0)
        status, out, _ = call(extras, "check", self.save(OTHER_DAY, "c_1.json"), "--against", "s0")
        self.assertEqual((status, "different" in out), (1, True))

    def test_reports_with_an_equal_claim_are_all_graded(self):
        for one, other in ("x.json", "y.json"), ("expected/day.json", "output/day/report.json"):
            files = {"day.json": DAY, one: RIGHT, other: {**RIGHT, "best_agent": "A1"}}
            self.assertEqual(self.check(files, "day.json"), ["same values", "different"])
            self.assertEqual(self.status, 1)
            self.assertEqual(self.check({**files, other: RIGHT}, "day.json"), ["same values"])

    def test_a_day_too_large_to_be_a_report_is_not_its_own(self):
        Path("day.json").write_text(json.dumps(DAY) + " " * (64 * 2**20))
        self.save(RIGHT, "out.json")
        self.assertEqual(call(extras, "check", "day.json", "--against", ".")[::2], (0, ""))
