"""The check command on a submission as it lies: pairing, shapes, and the cause of a difference."""

import json
import os
import random
import re
import unittest
from itertools import product
from pathlib import Path
from unittest import mock

from extras.__main__ import main as extras
from extras.grading import compare, pairing, sorting, submission
from test_cases.suite.support import ScratchTest, call, package

# A1 goes √2 + 5 + 5 + 13 = 24.414, or 20.828 if each trip begins at its start. A2 goes 1 + 4.
DAY = {
    "warehouses": {"W1": [0, 0], "W2": [100, 0]},
    "agents": {"A1": [1, 1], "A2": [101, 0]},
    "packages": [package(), package("P2", "W1", [5, 12]), package("P3", "W2", [100, 4])],
}
SHORT_DAY = {**DAY, "packages": DAY["packages"][2:]}


def row(count, distance, efficiency):
    return {"packages_delivered": count, "total_distance": distance, "efficiency": efficiency}


ROWS = {"A1": row(2, 24.41, 12.21), "A2": row(1, 5.0, 5.0)}
RIGHT = {**ROWS, "best_agent": "A2"}
WRONG = {**RIGHT, "best_agent": "A1"}
SHORT = {"A2": ROWS["A2"], "best_agent": "A2"}


OTHER_DAY = {**DAY, "agents": {"A1": [0, 1], "A2": [101, 0]}}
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
    {"in/a.json": DAY, "in/b.json": SHORT_DAY, "out/a/report.json": RIGHT, "out/last.json": SHORT},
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


class Submission(ScratchTest):
    def check(self, files, *arguments):
        folder = Path(f"s{len(list(Path().iterdir()))}")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            self.save(content, folder / name)
        days = folder / arguments[0] if arguments else folder
        self.status, out, self.err = call(extras, "check", days, "--against", folder)
        self.out = re.sub(" +", " ", out).replace("\\", "/")
        self.tally = self.out.rstrip().rpartition("\n")[2]
        return re.findall(r"(?m)^\S+json \d+ of \d+ \S+ \S+ (.*)", self.out)

    def details(self, report, verdict="different", day=DAY):
        self.assertEqual(self.check({"data.json": day, "report.json": report}), [verdict])
        self.assertEqual(self.status, verdict != "same values")
        return [line[1:] for line in self.out.splitlines() if line.startswith(" ")][1:]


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
        self.assertIn('Its rows have: "count", "km".', self.out)
        self.assertNotIn("none of this day's agents", self.out)

    def test_a_lone_report_is_graded_though_it_does_not_fit(self):
        self.assertEqual(self.check({"in/x.json": DAY, "out/y.json": SHORT}), ["different"])

    def test_a_report_of_no_day_fails_the_run(self):
        for stray in {"A1": row(3, 1, 1)}, {"B1": row(3, 1, 1)}, {"best_agent": "A2"}:
            files = {"b.json": SHORT_DAY, "r.json": RIGHT, "s.json": SHORT, "old/x.json": stray}
            self.assertEqual(self.check({**files, "a.json": DAY}), ["same values"] * 2)
            self.assertIn("Unplaced: old/x.json: it has no day's name", self.out)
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
            self.check(
                {"day.json": DAY, "report.json": RIGHT, "x/y.json": bad, "y_out.json": RIGHT}
            )
            self.assertIn("x/y.json - - - error", self.out)
            self.assertIn("y_out.json: its day, x/y.json, is bad", self.out)
            self.assertEqual(
                (self.status, self.err.count("y.json: "), self.tally[-6:]), (1, 1, "1 bad.")
            )

    @unittest.skipUnless(os.name == "posix", "needs a pipe")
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
                    self.assertEqual(self.status, 1, (name, spoilt))
                    self.assertRegex(self.out, blamed)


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


class OldCallers(Submission):
    def test_the_released_functions_follow_the_rule(self):
        days, report = [self.save(DAY, "a.json"), self.save(OTHER_DAY, "b.json")], "r.json"
        file = sorting.read_file(self.save(RIGHT, report))
        loaded = submission.read_submission(".").days
        self.assertEqual(pairing.owners(file, loaded, ["A1", "A2"]), [os.path.join(".", "a.json")])
        found = pairing.pair(days, ".", ".").reports
        self.assertEqual(found, {"a.json": [os.path.join(".", report)], "b.json": []})
        self.assertTrue(pairing.is_meant_as_report(file, days))
        self.assertEqual([compare.could_belong(day, RIGHT) for day in loaded.values()], [True] * 2)


class Verdicts(Submission):
    def test_an_invented_agent(self):
        first, second = self.details({**RIGHT, "A9": row(2, 8, 4)})
        self.assertIn("A9 is not an agent of this day", first)
        self.assertEqual(second, "It has 5 deliveries for 3 packages.")
        for name in "Bob", "fleet-7", "Bestman", "summary":
            self.assertIn(f"{name} is not", self.details({**RIGHT, name: row(0, 8, 0)})[0])

    def test_an_extra_agent_with_the_winners_figures(self):
        for name in "A9", "N1", "Christopher":
            self.assertIn(f"{name} is not an agent", self.details({**RIGHT, name: ROWS["A2"]})[0])
        for name in "bestAgent", "Top Performer", "most_efficient_agent":
            self.assertEqual(self.details({**RIGHT, name: ROWS["A2"]}, "same values"), [])

    def test_a_key_like_the_agents_is_never_a_summary(self):
        for name, extra in product(["A10", "B1"], [ROWS["A2"], {**row(1, 9, 9), "near": "A2"}]):
            self.assertIn(f"{name} is not", self.details({**SHORT, name: extra}, day=SHORT_DAY)[0])

    def test_figures_written_as_text(self):
        said = 'It has figures written as text, such as "24.41", not as numbers.'
        self.assertEqual(self.details({**RIGHT, "A1": row(2, "24.41", "12.21")})[2:], [said])
        lines = self.details({**RIGHT, "A1": row("2", "20.83", "10.41")})
        self.assertEqual(lines[-1], 'It fits the reading "Independent".')

    def test_figures_cut_short(self):
        said = "Its figures were cut short instead of rounded."
        self.assertEqual(self.details({**RIGHT, "A1": row(2, 24.41, 12.2)})[-1], said)  # 12.207
        # Six legs of √2 make 8.485, or 2.828 for each package.
        day = {**DAY, "packages": [package(f"P{n}", "W1", [1, 1]) for n in range(3)]}
        for figures in (8.48, 2.82), (8.4, 2.8), (8, 2):
            report = {"A1": row(3, *figures), "best_agent": "A1"}
            self.assertEqual(self.details(report, day=day)[-1], said)
        self.assertNotIn("cut short", str(self.details({**RIGHT, "A1": row(2, 24.4, 12.21)})))

    def test_an_idle_stranger_or_a_summary_passes(self):
        more = {"A9": row(0, 0, None), "all_7": row(3, 29.41, 9.8), "top_performer": ROWS["A2"]}
        more.update(checked={"packages_delivered": 3}, winner={"id": "A2", **ROWS["A2"]})
        more.update(mean=row(1.5, 14.71, 9.8), roughly=row(3, 29, 10))
        remark = "Not in this day, but idle, so no difference: A9."
        self.assertEqual(self.details({**RIGHT, **more}, "same values"), [remark])

    def test_rows_under_a_key(self):
        listed = [{"agent_id": name, **figures} for name, figures in ROWS.items()]
        trips = [{"id": "P1", "total_distance": 6.41}]
        for report, place in [
            ({"agents": ROWS, "best_agent": "A2"}, 'under "agents"'),
            ({"report": RIGHT}, 'under "report"'),
            ({"trips": trips, "rows": listed, "best_agent": "A2"}, 'in a list under "rows"'),
        ]:
            (line,) = self.details(report, "other shape")
            self.assertIn(f"The values agree, but lie {place}", line)
        wrong = {"agents": {**ROWS, "A9": row(1, 1, 1)}, "best_agent": "A2"}
        self.assertIn("A9 is not", self.details(wrong)[0])
        self.details({"agents": listed * 2, "best_agent": "A2"}, "error")

    def test_not_rounded(self):
        report = {**RIGHT, "A1": row(2, 23 + 2**0.5, (23 + 2**0.5) / 2)}
        lines = ["The figures are right, but not rounded to 2 decimals."]
        self.assertEqual(self.details(report), lines)
        self.assertNotIn("right", str(self.details({**RIGHT, "A1": row(2, 24.411, 12.21)})))

    def test_each_leg_rounded(self):
        # Six legs of √2 make 8.485, and six of 1.41 make 8.46. Three trips of 2.83 make 8.49.
        day = {**DAY, "packages": [package(f"P{n}", "W1", [1, 1]) for n in range(3)]}
        report = {"A1": row(3, 8.46, 2.82), "best_agent": "A1"}
        self.assertEqual(self.details(report, day=day)[-1], "Each leg was rounded before adding.")

    def test_the_last_line_names_the_cause(self):
        for change, words in [
            ({"A1": row(2, 24.41, 0.08), "A2": row(1, 5, 0.2)}, "is packages / distance."),
            ({"A1": row(2, 24.41, 7)}, "agree, but its efficiency is not distance / packages."),
            ({"best_agent": "A1"}, "agree, but its best agent has the most packages"),
            ({"A1": row(2, 20.83, 10.41), "best_agent": "A1"}, '"Independent", but its best'),
            ({"A1": row(2, 18, 9)}, "only the travel differs"),
            ({"A1": row(1, 6.41, 6.41), "A2": row(2, 9, 4.5)}, "so the assignment does"),
        ]:
            self.assertIn(words, self.details({**RIGHT, **change})[-1])

    def test_distances_only(self):
        for rows in (
            {"A1": 24.41, "A2": 5},
            {"A1": {"total_distance": 24.41}, "A2": {"total_distance": 5}},
        ):
            self.assertEqual(
                self.details(rows),
                [
                    'best_agent: ours "A2", theirs missing',
                    "Missing for every agent: packages_delivered, efficiency.",
                ],
            )
