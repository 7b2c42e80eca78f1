"""With the days and the reports in two places: every report of those days is graded."""

import json
import os
import unittest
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
from test_cases.suite.support import call, package

STRANGERS = {"B": row(1, 9, 9), "best_agent": "B"}


class KeptApart(Submission):
    """The days are named apart from the reports, which may be of other days too."""

    def test_a_plain_name_hides_no_other_report(self):
        files = {"in/a.json": DAY, "a.json": RIGHT, "a_old.json": SHORT, "x/a.json": SHORT}
        self.assertEqual(self.check(files, "in"), ["same values", "different", "different"])
        self.assertEqual((self.status, self.tally[:24]), (1, "1 report right, 2 wrong,"))

    def test_no_fixture_stands_in_for_the_report_json_at_the_top(self):
        for day, wrong in product(["data", "base"], [WRONG, {"A1": row(3, 85.32, 1)}, {}]):
            for fixture in f"tests/expected_{day}.json", f"expected_{day}.json":
                files = {f"{day}.json": DAY, "report.json": wrong, fixture: RIGHT}
                self.assertCountEqual(
                    self.check(files, f"{day}.json"), ["same values", "different"]
                )
                self.assertEqual(self.status, 1)
        files = {"a.json": DAY, "data.json": DAY, "report.json": WRONG, "tests/a.json": RIGHT}
        self.assertCountEqual(self.check(files, "a.json"), ["same values", "different"])

    def test_a_report_json_left_from_another_day_hides_nothing_and_fails_nothing(self):
        files = {"in/c_1.json": DAY, "in/c_2.json": SHORT_DAY, "out/c_1.json": RIGHT}
        files.update({"out/c_2.json": SHORT, "report.json": SHORT})
        self.assertEqual(self.check(files, "in/c_1.json"), ["same values"])
        self.assertIn("For another day: report.json: it belongs to in/c_2.json.", self.out)
        self.assertEqual(self.status, 0)
        self.check({**files, "out/c_2.json": {**SHORT, "best_agent": "A1"}}, "in")
        self.assertEqual(self.status, 1)

    def test_a_label_by_number_counts_as_much_as_one_by_name(self):
        for folder, (one, other) in product(["", "out/"], [(RIGHT, WRONG), (WRONG, RIGHT)]):
            files = {"in/c_1.json": DAY, f"{folder}c_1.json": one, f"{folder}report_1.json": other}
            self.assertCountEqual(self.check(files, "in"), ["same values", "different"])

    def test_side_files_are_all_listed_and_fail_nothing(self):
        best = RIGHT["A2"]
        side = {
            "top_performer.json": {"best_agent": "A2", **best},
            "winner.json": {"topPerformer": {"id": "A2", **best}},
            "delays.json": {"A1": 7, "A2": {"packages_delivered": 1, "delay": 3}},
            "trips.json": {"trips": [{"agent": "A1", "package": "P1", "total_distance": 6.41}]},
            "totals.json": {"summary": row(3, 29.41, 9.8)},
            "days.json": {"data": {**row(3, 29.41, 9.8), "best_agent": "A2"}},
            "tests/fixtures/invalid.json": "{oops",
        }
        for arguments in [], ["in"]:
            self.check({"in/data.json": DAY, "report.json": RIGHT, **side}, *arguments)
            self.assertEqual((self.status, self.err), (0, ""))
            for name in side:
                self.assertRegex(self.out, f"7 other JSON files.* {name}")

    def test_agents_rows_make_a_report_under_any_name_and_at_any_depth(self):
        for content in (
            {"A1": {"total_distance": 1}, "best_agent": "A1"},
            {"rows": {"A1": {"total_distance": 1}}, "best_agent": "A1"},
            {"a": {"b": {"c": WRONG}}},
            [{"run": 1, "figures": WRONG}],
        ):
            self.check({"in/data.json": DAY, "report.json": RIGHT, "x.json": content}, "in")
            self.assertEqual(self.status, 1, content)

    @unittest.skipUnless(os.name == "posix", "Windows has no mode bits")
    def test_a_folder_that_we_may_not_open_fails(self):
        self.check({"data.json": DAY, "report.json": RIGHT, "old/x.json": WRONG})
        self.save(DAY)
        os.chmod("s0/old", 0)
        self.addCleanup(os.chmod, "s0/old", 0o755)
        self.stop_being_root()
        status, out, _ = call(extras, "check", "s0", "--against", "s0")
        self.assertEqual((status, "Unplaced: old: cannot read" in out), (1, True))

    def test_a_wrong_report_fails_wherever_it_lies_and_is_named(self):
        for right, old in [
            ("report.json", "old/report.json"),
            ("data_report.json", "old/data.json"),
            ("out/data.json", "out/old/data.json"),
            ("report.json", "a/b/c/d/e/last.json"),
            ("report.json", "report_2.json"),
            ("old/report.json", "data.json"),
        ]:
            for wrong in WRONG, {**RIGHT, "A1": row(1, 7, 7)}:
                self.check({"in/data.json": DAY, right: RIGHT, old: wrong}, "in")
                self.assertEqual(self.status, 1)
                self.assertIn(f"different\n Paired with {old}\n", self.out)
            self.check({"in/data.json": DAY, right: RIGHT, old: RIGHT}, "in")
            self.assertEqual(self.status, 0)

    def test_a_label_that_points_elsewhere_is_listed_and_fails_nothing(self):
        files = {"in/c_1.json": DAY, "c_1.json": RIGHT, "b.json": SHORT_DAY}
        other = {**RIGHT, "A1": row(2, 24.0, 12.0)}
        for name, why in [
            ("b_out.json", "it belongs to b.json"),
            ("report_2.json", "its label names a day that was not given"),
            ("out/c_2/report.json", "its label names a day that was not given"),
        ]:
            self.assertEqual(self.check({**files, name: other}, "in"), ["same values"])
            self.assertIn(f"For another day: {name}: {why}.", self.out)
            self.assertEqual(self.status, 0)
            # Unless its distances are all those of a day that was given.
            self.assertCountEqual(
                self.check({**files, name: WRONG}, "in"), ["same values", "different"]
            )

    def test_only_all_its_distances_make_it_the_report_of_their_other_day(self):
        # In b.json, A1 goes 1 + 5 + 5 + 13 with two packages, and A2 goes 1 + 5 with the third.
        other = {**OTHER_DAY, "packages": [*DAY["packages"][:2], package("P3", "W2", [100, 5])]}
        files = {"in/data.json": DAY, "report.json": RIGHT, "b.json": other}
        for length, status, said in (6, 0, "For another day"), (9, 1, "Unplaced"):
            stray = {"A1": row(2, 24.0, 12.0), "A2": row(1, length, length), "best_agent": "A2"}
            self.check({**files, "x.json": stray}, "in")
            self.assertEqual(self.status, status)
            self.assertRegex(self.out, f"{said}: x.json: .* b.json")

    def test_a_bare_number_is_a_label_only_if_the_given_days_have_numbers(self):
        stray = {"A1": row(3, 1, 1), "best_agent": "A1"}
        for day, name, status in [
            ("data", "report_2", 1),
            ("data", "2/report", 1),
            ("data", "data_2", 1),
            ("data", "case_2_report", 0),
            ("data", "case_2/report", 0),
            ("c_1", "report_2", 0),
            ("c_1", "report_1_try2", 1),
        ]:
            files = {f"in/{day}.json": DAY, f"{day}_out.json": RIGHT, "c_9.json": SHORT_DAY}
            self.check({**files, f"{name}.json": stray}, "in")
            self.assertEqual((self.status, "For another day" in self.out), (status, not status))

    def test_the_name_of_a_project_is_no_label(self):
        files = {"test 4/data.json": DAY, "test 4/b.json": SHORT_DAY, "data_out.json": RIGHT}
        files["in/data.json"] = DAY
        self.check({**files, "test 4/report.json": {"A1": row(3, 1, 1)}}, "in")
        self.assertEqual((self.status, "For another day" in self.out), (1, False))

    def test_a_day_below_the_graders_own_needs_no_report_but_a_wrong_one_fails(self):
        files = {"in/data.json": SHORT_DAY, "report.json": SHORT, "in/cases/c_2.json": DAY}
        files["in/cases/bad.json"] = {**DAY, "agents": 1}
        for more, verdicts, status in [
            ({}, [], 0),
            ({"out/bad_report.json": {"A1": row(2, 1, 0.5)}}, [], 0),
            ({"out/report_2.json": RIGHT}, ["same values"], 0),
            ({"out/report_2.json": {**RIGHT, "A1": row(2, 1, 0.5)}}, ["different"], 1),
        ]:
            self.assertEqual(self.check({**files, **more}, "in"), ["same values", *verdicts])
            self.assertEqual((self.status, self.err), (status, ""))

    def test_a_deeper_copy_of_a_day_gets_no_row_of_its_own(self):
        files = {"in/c_1.json": DAY, "in/backup/c_1.json": DAY, "report_1.json": RIGHT}
        self.assertEqual(self.check(files, "in"), ["same values"])
        self.assertNotIn("backup", self.out)

    def test_the_days_of_a_candidate_inside_the_graders_folder_are_not_the_graders(self):
        Path("theirs").mkdir()
        files = {"data.json": SHORT_DAY, "theirs/report.json": SHORT, "theirs/b.json": DAY}
        for name, content in {**files, "theirs/b_report.json": WRONG}.items():
            self.save(content, name)
        status, out, _ = call(extras, "check", ".", "--against", "theirs")
        self.assertEqual(status, 0)
        self.assertIn("For another day: b_report.json", out)

        Path("next").mkdir()  # Another candidate, with a day of the same name.
        self.save(OTHER_DAY, "next/b.json")
        self.save(RIGHT, "theirs/b_report.json")
        self.assertEqual(call(extras, "check", ".", "--against", "theirs")[0], 0)

    def test_our_reports_do_not_replace_a_deeper_day(self):
        self.check({"in/data.json": SHORT_DAY, "in/old/data.json": DAY, "report.json": SHORT}, "in")
        status, _, err = call(extras, "check", "s0/in", "--against", "s0", "-o", "s0/in/old")
        self.assertEqual(status, 1)
        self.assertIn("would overwrite an input", err)

    def test_a_report_that_points_nowhere_is_unplaced_and_fails(self):
        files = {"in/c_1.json": DAY, "in/c_2.json": SHORT_DAY, "1.json": RIGHT, "2.json": SHORT}
        stray = {"A1": row(3, 1, 1), "totals": row(3, 1, 1)}
        for name, content in (
            ("x.json", stray),
            ("run7/x.json", stray),
            ("report.json", "{"),
            ("out/result.json", {}),
        ):
            self.assertEqual(self.check({**files, name: content}, "in"), ["same values"] * 2)
            self.assertIn(f"Unplaced: {name}: ", self.out)
            self.assertEqual(self.status, 1)

    def test_the_grounds_are_the_same_when_the_days_are_their_own(self):
        files = {"c_1.json": DAY, "c_2.json": SHORT_DAY, "r_1.json": RIGHT, "r_2.json": SHORT}
        for name, agent, status in ("report_7.json", "A1", 0), ("x.json", "B1", 1):
            self.check({**files, name: {agent: row(3, 1, 1), "best_agent": agent}})
            self.assertEqual((self.status, "For another day" in self.out), (status, not status))

    def test_one_day_of_several_with_the_same_name(self):
        files = {"a/in.json": DAY, "a/out.json": RIGHT, "b/in.json": SHORT_DAY, "b/out.json": SHORT}
        self.assertEqual((self.check(files, "a/in.json"), self.status), (["same values"], 0))
        self.assertEqual(call(extras, "check", self.save(DAY, "in.json"), "--against", "s0")[0], 0)

    def test_the_graders_folders_label_only_the_reports_of_their_own_days(self):
        Path("ours/cases/c1").mkdir(parents=True)
        self.save(DAY, "ours/cases/c1/in.json")
        self.check({"cases/c1/out.json": RIGHT, "cases/c2/out.json": SHORT})
        status, out, _ = call(extras, "check", "ours", "--against", "s1")
        self.assertEqual((status, "its label names a day that was not given" in out), (0, True))

    def test_the_candidates_copy_of_a_day_labels_its_reports(self):
        files = {
            "in/a.json": DAY,
            "a.json": RIGHT,
            "x/copy.json": DAY,
            "x/out.json": STRANGERS,
        }
        self.assertEqual(self.check(files, "in"), ["same values", "different"])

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

    def test_a_report_that_repeats_some_of_its_day_is_still_graded(self):
        wordy = {**WRONG, "warehouses": DAY["warehouses"], "packages": DAY["packages"]}
        files = {"in/a.json": DAY, "a.json": RIGHT, "out.json": wordy}
        self.assertEqual(self.check(files, "in"), ["same values", "different"])

    def test_a_report_with_other_fields_and_a_list_of_packages_is_no_day(self):
        wordy = {"agents": {"A1": {"km": 1}}, "packages": DAY["packages"], "best_agent": "A1"}
        files = {"in/a.json": DAY, "a.json": RIGHT, "out.json": wordy}
        self.assertEqual(self.check(files, "in"), ["same values", "different"])

    def test_reports_are_found_at_any_depth(self):
        self.assertEqual(
            self.check({"a.json": DAY, "v/w/x/y/z/a.json": RIGHT}, "a.json"), ["same values"]
        )

    def test_a_report_of_their_own_day_is_not_given_to_ours(self):
        files = {"base_case.json": OTHER_DAY, "data.json": DAY, "report.json": RIGHT}
        self.assertEqual(self.check(files, "data.json"), ["same values"])
        self.assertEqual(self.check(files, "base_case.json"), ["no report"])

    def test_no_report_is_set_aside_for_its_agents(self):
        files = {"in/c_1.json": DAY, "in/c_2.json": SHORT_DAY, "x.json": STRANGERS}
        files.update({"report_1.json": RIGHT, "report_2.json": SHORT})
        self.assertEqual((self.check(files, "in"), self.status), (["same values"] * 2, 1))
        self.assertIn("Unplaced: x.json", self.out)
        self.assertEqual(self.check(files, "in/c_1.json"), ["same values", "different"])

    def test_inputs_that_were_edited_to_suit_the_report_are_caught(self):
        self.check({"c_1.json": DAY, "report_1.json": RIGHT})
        self.assertEqual(self.status, 0)
        status, out, _ = call(extras, "check", self.save(OTHER_DAY, "c_1.json"), "--against", "s0")
        self.assertEqual((status, "different" in out), (1, True))
        # Nor does a fixture for the true day clear the report of the edited one.
        fixture = {**RIGHT, "A1": row(2, 24.0, 12.0)}
        self.check({"c_1.json": DAY, "report.json": RIGHT, "tests/expected_1.json": fixture})
        (edited,) = Path().glob("*/tests")
        status, out, _ = call(extras, "check", "c_1.json", "--against", edited.parent)
        self.assertEqual((status, "1 report right, 1 wrong" in out), (1, True))

    def test_reports_with_an_equal_claim_are_all_graded(self):
        for one, other in ("x.json", "y.json"), ("expected/day.json", "output/day/report.json"):
            files = {"day.json": DAY, one: RIGHT, other: {**RIGHT, "best_agent": "A1"}}
            self.assertEqual(self.check(files, "day.json"), ["same values", "different"])
            self.assertEqual(self.status, 1)
            self.assertEqual(self.check({**files, other: RIGHT}, "day.json"), ["same values"] * 2)
            self.assertEqual(self.status, 0)

    def test_a_day_too_large_to_be_a_report_is_not_its_own(self):
        Path("day.json").write_text(json.dumps(DAY) + " " * (64 * 2**20))
        self.save(RIGHT, "out.json")
        self.assertEqual(call(extras, "check", "day.json", "--against", ".")[::2], (0, ""))
