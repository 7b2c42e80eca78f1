"""Which report goes with which day, in a submission as it lies."""

import json
import os
import random
import unittest
from itertools import product
from pathlib import Path
from unittest import mock

from extras.__main__ import main as extras
from test_cases.suite.grading.case import (
    DAY,
    OTHER_DAY,
    RIGHT,
    ROWS,
    SHORT,
    SHORT_DAY,
    Submission,
    row,
)
from test_cases.suite.support import call

LAYOUTS = [
    {
        "data.json": DAY,
        "report.json": RIGHT,
        "cases/c_1.json": SHORT_DAY,
        "cases/c_1_report.json": SHORT,
    },
    {"data.json": DAY, "report.json": RIGHT, "expected/data.json": RIGHT},
    {"base.json": DAY, "report.json": RIGHT, "cases/c.json": SHORT_DAY, "cases/report.json": SHORT},
    {"project/data/base.json": DAY, "project/report.json": RIGHT},
    {"tests/t1.json": DAY, "reports/t1.json": RIGHT, "package.json": {"name": "x"}},
    {"in/a.json": DAY, "in/b.json": SHORT_DAY, "out/a/report.json": RIGHT, "output.json": SHORT},
]


def spoilt_copies(report, rng):
    agent = rng.choice([name for name in report if name != "best_agent"])
    for field in report[agent]:
        yield {**report, agent: {**report[agent], field: report[agent][field] + rng.randint(1, 3)}}
    yield {name: value for name, value in report.items() if name != "A2"}
    yield {**report, "best_agent": "A1"}
    yield {**report, rng.choice(["Bestman", "total", "A7"]): row(2, 9, 4.5)}
    yield [{"agent": agent, **report[agent]}]
    yield json.dumps(report)[: rng.randrange(40)]


class Pairing(Submission):
    def test_what_plainly_belongs_together(self):
        for day, report in [
            ("in.json", "out.json"),
            ("data.json", "output/report.json"),
            ("input/day.json", "reports/result.json"),
        ]:
            self.assertEqual(self.check({day: DAY, report: RIGHT}), ["same values"])
            self.assertIn(f"Paired with {report}\n", self.out)

    def test_a_name_or_a_folder_outweighs_the_contents(self):
        for form in "o/{}/report.json", "{}/out.json", "o/Result-{}.json", "1/2/3/4/{}.json":
            files = {"case_1.json": DAY, "case_10.json": SHORT_DAY, "my_case_1.json": DAY}
            files.update({form.format(n): SHORT for n in ("case_01", "case_10", "my_case_1")})
            self.assertEqual(self.check(files), ["different", "same values", "different"])

    def test_another_number_is_another_day(self):
        files = {"case.json": DAY, "x.json": SHORT_DAY, "case_2_report.json": SHORT}
        self.assertEqual(self.check(files), ["no report", "same values"])
        self.assertEqual(
            self.tally, "1 report right, 0 wrong, 0 unplaced. 1 day without a report, 0 bad."
        )
        self.assertEqual(self.status, 1)

    def test_with_no_label_the_day_that_shares_the_most_distances(self):
        files = {"a/x.json": OTHER_DAY, "a/y.json": SHORT_DAY, "b/z.json": DAY, "a/r.json": RIGHT}
        self.assertEqual(self.check(files), ["no report", "no report", "same values"])

    def test_the_distances_of_another_reading_count(self):
        files = {"x.json": OTHER_DAY, "y.json": DAY, "r.json": {**RIGHT, "A1": row(2, 20.83, 1)}}
        self.assertEqual(self.check(files), ["no report", "different"])

    def test_a_report_without_the_way_to_the_warehouse_finds_its_day(self):
        report = {"A1": row(2, 18, 9), "A2": row(1, 4, 4), "best_agent": "A2"}  # 5 + 13, and 4.
        files = {"case_2.json": DAY, "data.json": SHORT_DAY, "report.json": report}
        self.assertEqual(self.check(files), ["different", "no report"])
        self.assertIn('It fits the reading "Without the way to the warehouse".', self.out)
        self.assertNotIn("assignment", self.out)

    def test_a_file_with_no_figures_is_not_for_the_day_with_no_packages(self):
        files = {"a.json": DAY, "b.json": {**DAY, "packages": []}, "x.json": RIGHT}
        self.assertEqual(
            self.check({**files, "out.json": {"best_agent": None}}), ["same values"] * 2
        )
        self.check({**files, "out.json": {}})
        self.assertIn("Unplaced: out.json", self.out)

    def test_a_report_that_has_lost_a_package_finds_its_day(self):
        two_packages = {**OTHER_DAY, "packages": DAY["packages"][:2]}
        lost = {"A1": ROWS["A1"], "A2": row(0, 0, 0), "best_agent": "A1"}
        files = {"north.json": DAY, "south.json": two_packages, "report.json": lost}
        self.assertEqual(self.check(files), ["different", "no report"])
        self.assertIn("It has 2 deliveries for 3 packages.", self.out)

    def test_between_days_that_share_as_many_only_being_right_decides(self):
        larger = {**DAY, "agents": {**DAY["agents"], "A3": [50, 900]}}
        files = {"a.json": larger, "b.json": DAY, "report.json": RIGHT}
        self.assertEqual(self.check(files), ["same values"] * 2)
        files = {"a.json": OTHER_DAY, "b.json": DAY, "report.json": SHORT}
        self.assertEqual(self.check(files), ["no report"] * 2)
        self.assertIn("Unplaced: report.json: it could belong to a.json, b.json,", self.out)

    def test_copies_of_a_day_share_its_reports(self):
        listed = {**DAY, "agents": [{"id": a, "location": at} for a, at in DAY["agents"].items()]}
        for name in "report.json", "data_report.json":
            files = {"base_case.json": listed, "data.json": DAY, name: RIGHT}
            self.assertEqual((self.check(files), self.status), (["same values"] * 2, 0))
            self.assertIn("1 report right", self.tally)

    def test_a_number_is_a_label_with_or_without_a_date_stamp(self):
        days = {"data.json": DAY, "in/case_1.json": OTHER_DAY, "in/case_12.json": SHORT_DAY}
        for name in [
            "report_1.json",
            "out/01/report.json",
            "out/run1/result.json",
            "report_1_2026-03-12.json",
            "report_1_12.03.2026.json",
            "case_1_20260312_121212.json",
            "case_1_2026-03-12T12-01-12.json",
            "case_1_1773316800.json",
            "report_1 (12).json",
            "report_1_v12.json",
        ]:
            verdicts = self.check({**days, name: RIGHT})
            self.assertEqual(verdicts, ["no report", "different", "no report"], name)
            self.assertIn("It is right for another day: data.json.", self.out)

    def test_the_mark_of_a_copy_or_a_date_is_no_label(self):
        days = {"a.json": DAY, "case_1.json": OTHER_DAY, "case_2.json": SHORT_DAY}
        for name in "report_v2", "report (1)", "report copy 2", "report_2026-01-02", "v2/report":
            verdicts = self.check({**days, f"{name}.json": RIGHT})
            self.assertEqual(verdicts, ["same values", "no report", "no report"], name)

    def test_days_named_by_date(self):
        files = {"2026-03-01.json": DAY, "2026-03-02.json": SHORT_DAY, "out_2026-03-02.json": RIGHT}
        self.assertEqual(self.check(files), ["no report", "different"])

    def test_a_subfolder_with_one_day_labels_the_reports_beside_it(self):
        files = {"a/in.json": DAY, "a/out.json": SHORT, "b/in.json": SHORT_DAY, "b/out.json": RIGHT}
        self.assertEqual(self.check(files), ["different"] * 2)

    def test_the_nearest_folder_with_a_label_gives_it(self):
        for day, report in ("c{}/in.json", "c{}/a/b/out.json"), ("c{}.json", "r2/c{}/o/out.json"):
            files = {day.format(1): DAY, day.format(2): SHORT_DAY}
            files.update({report.format(1): SHORT, report.format(2): RIGHT})
            self.assertEqual(self.check(files), ["different"] * 2)

    def test_a_folder_with_several_days_is_no_label(self):
        files = {"task1/c_1.json": DAY, "task1/c_2.json": SHORT_DAY}
        files.update({"task1/out/x.json": SHORT, "task1/out/y.json": RIGHT})
        self.assertEqual(self.check(files), ["same values"] * 2)

    def test_a_whole_name_is_a_label_beside_another_number(self):
        for names, form in product(
            [("c_1", "c_12"), ("north", "south"), ("2026-03-01", "2026-03-02")],
            ["{}_run1.json", "try3_{}.json", "{}_run12/report.json"],
        ):
            files = dict(zip([f"in/{name}.json" for name in names], [DAY, SHORT_DAY]))
            files.update(zip(map(form.format, names), [SHORT, RIGHT]))
            self.assertEqual(self.check(files), ["different"] * 2, files)

    def test_a_days_number_is_a_label_beside_the_number_of_a_run(self):
        files = {"case_1.json": DAY, "case_2.json": SHORT_DAY}
        files.update({"report_1_run2.json": SHORT, "report_2_run1.json": RIGHT})
        self.assertEqual(self.check(files), ["different"] * 2)

    def test_of_two_days_with_one_name_the_one_in_the_same_folder(self):
        files = {"a/day.json": DAY, "b/day.json": SHORT_DAY}
        files.update({"a/day_report.json": SHORT, "b/day_report.json": RIGHT})
        self.assertEqual(self.check(files), ["different"] * 2)

    def test_days_that_differ_only_in_when_an_agent_joins_are_not_copies(self):
        late = {"id": "A3", "location": [900, 0]}
        files = {f"c_{n}.json": {**DAY, "new_agents": [{**late, "joins_after": n}]} for n in (1, 2)}
        self.assertEqual(self.check({**files, "c_1_out.json": RIGHT}), ["same values", "no report"])

    def test_a_day_called_0(self):
        self.save(DAY, "0.json")
        self.save(SHORT_DAY, "1.json")
        self.save(RIGHT, "report_0.json")
        self.save(SHORT, "report.json")
        self.assertEqual(call(extras, "check", ".", "--against", ".")[0], 0)

    def test_an_empty_file_with_a_label_is_a_wrong_report(self):
        files = {"c_1.json": DAY, "report.json": RIGHT, "settings.json": {}}
        self.assertEqual((self.check(files), self.status), (["same values"], 0))
        self.assertEqual(self.check({**files, "c_1_out.json": {}}), ["different", "same values"])

    def test_a_file_whose_keys_are_the_agents_is_a_wrong_report(self):
        renamed = {"A1": {"count": 2, "km": 24.41}, "A2": {"count": 1, "km": 5}}
        files = {"a.json": DAY, "b.json": OTHER_DAY, "output/result.json": renamed}
        self.assertEqual(self.check(files), ["different", "no report"])
        self.assertIn('"count" for packages_delivered, "km" for total_distance', self.out)
        self.assertNotIn("none of this day's agents", self.out)

    def test_a_lone_report_is_graded_though_it_does_not_fit(self):
        self.assertEqual(self.check({"in/x.json": DAY, "out/y.json": SHORT}), ["different"])

    def test_a_report_of_no_day_fails_the_run(self):
        for stray in {"A1": row(3, 1, 1)}, {"B1": row(3, 1, 1), "B2": row(1, 1, 1)}, {}:
            files = {"b.json": SHORT_DAY, "r.json": RIGHT, "s.json": SHORT, "old/out.json": stray}
            self.assertEqual(self.check({**files, "a.json": DAY}), ["same values"] * 2)
            self.assertIn("Unplaced: old/out.json: it has no day's name", self.out)
            self.assertIn("2 reports right, 0 wrong, 1 unplaced", self.tally)
            self.assertEqual(self.status, 1)
            self.assertIn("different", self.check({**files, "data.json": DAY}))

    def test_other_files_fail_nothing_and_installed_ones_are_left_out(self):
        files = {"day.json": DAY, "report.json": RIGHT, "package-lock.json": {"packages": {}}}
        files.update({"settings.json": {"A1": 3}, "env/pyvenv.cfg": "", "._day.json": "?"})
        files.update({f"{f}/x/bad.json": "{" for f in (".git", "env", "web/node_modules")})
        self.assertEqual((self.check(files), self.status, self.err), (["same values"], 0, ""))
        self.assertIn("2 other JSON files, neither day nor report: package-lock.json, s", self.out)

    def test_a_bad_day_or_a_file_that_does_not_parse_is_an_error(self):
        for bad in "{", {"agents": {}, "packages": []}, {**DAY, "agents": {}}:
            files = {"day.json": DAY, "report.json": RIGHT, "case_2_out.json": RIGHT}
            self.check({**files, "x/case_2.json": bad})
            self.assertIn("x/case_2.json - - - error", self.out)
            self.assertIn("case_2_out.json: its day, x/case_2.json, is bad", self.out)
            self.assertEqual(
                (self.status, self.err.count("2.json: "), self.tally[-6:]), (1, 1, "1 bad.")
            )

    def test_any_broken_file_among_the_graders_days_is_an_error(self):
        files = {"in/a/north.json": DAY, "in/b/south.json": "{", "north.json": RIGHT}
        self.check(files, "in")
        self.assertEqual((self.status, self.tally[-6:]), (1, "1 bad."))

    @unittest.skipUnless(os.name == "posix", "Windows has no pipe that lies in a folder")
    def test_a_pipe_is_not_waited_for(self):
        os.mkfifo("pipe.json")
        self.assertIn("not an ordinary file", call(extras, "check", ".", "--against", ".")[2])

    def test_a_torn_report_is_not_taken_for_a_day(self):
        self.assertEqual(self.check({"data.json": DAY, "report.json": "{"}), ["error"])
        self.assertRegex(self.err, r"\A.*report.json: broken JSON.*\n\Z")

    def test_no_report_is_read_twice(self):
        with mock.patch("builtins.open", wraps=open) as opened:
            self.check({"a.json": DAY, "b.json": SHORT_DAY, "x.json": RIGHT, "y.json": SHORT})
        names = [os.path.basename(each.args[0]) for each in opened.call_args_list]
        self.assertEqual([names.count(name) for name in ("x.json", "y.json")], [1, 1])

    def test_our_reports_are_written_as_the_days_lie(self):
        self.check({"a/day.json": DAY, "b/day.json": SHORT_DAY})
        call(extras, "check", "s0", "--against", "s0", "-o", "ours")
        reports = [json.loads(Path("ours", name, "day.json").read_text()) for name in "ab"]
        self.assertEqual([report["A1"]["packages_delivered"] for report in reports], [2, 0])

    def test_spoiling_any_one_report_fails_the_run_and_names_it(self):
        rng = random.Random(22)
        for layout in LAYOUTS:
            self.check(layout)
            self.assertEqual(self.status, 0, self.out)
            for name in [name for name in layout if "best_agent" in layout[name]]:
                for spoilt in spoilt_copies(layout[name], rng):
                    self.check({**layout, name: spoilt})
                    blamed = rf"(different|error)\n Paired with {name}\n|Unplaced: {name}:"
                    blamed += rf"|\n{name} - - - error"
                    if spoilt == {"best_agent": "A2"}:  # With no figure left, it is no report.
                        blamed = rf"no report(.|\n)*nor report: {name}"
                    self.assertEqual(self.status, 1, (name, spoilt))
                    self.assertRegex(self.out, blamed)
