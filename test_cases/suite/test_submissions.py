"""The check command on a submission as it lies: pairing, shapes, and the cause of a difference."""

import re
from pathlib import Path

from extras.__main__ import main as extras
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
SHORT = {"A2": ROWS["A2"], "best_agent": "A2"}


class Submission(ScratchTest):
    def check(self, files, *arguments):
        folder = Path(f"s{len(list(Path().iterdir()))}")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            self.save(content, folder / name)
        days = folder / arguments[0] if arguments else folder
        self.status, out, self.err = call(extras, "check", days, "--against", folder)
        self.out = re.sub(" +", " ", out).replace("\\", "/")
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

    def test_reports_below_by_name(self):
        for form in "output/{}/report.json", "{}/out.json", "reports/{}_report.json", "o/{}.json":
            files = {"a.json": DAY, "b.json": SHORT_DAY, "copies/a.json": DAY}
            files.update({form.format("a"): RIGHT, form.format("b"): SHORT})
            self.assertEqual((self.check(files), self.status), (["same values"] * 2, 0))

    def test_one_report_goes_with_data_json(self):
        files = {"base_case.json": DAY, "data.json": DAY, "report.json": RIGHT}
        self.assertEqual((self.check(files), self.status), (["no report", "same values"], 1))
        self.assertEqual(self.check(files, "base_case.json"), ["no report"])

    def test_failing_that_the_days_it_could_belong_to(self):
        files = {"a.json": DAY, "b.json": SHORT_DAY, "c.json": DAY, "report.json": RIGHT}
        self.assertEqual(self.check(files), ["no report"] * 3)
        self.assertIn("report.json could belong to a.json, c.json:", self.out)

    def test_no_guess_between_two(self):
        for one, other in ("x.json", "y.json"), ("expected/day.json", "output/day/report.json"):
            self.assertEqual(self.check({"day.json": DAY, one: RIGHT, other: SHORT}), ["no report"])
            self.assertIn(f"It could be {one}, {other}:", self.out)
            files = {"day.json": DAY, one: RIGHT, other: RIGHT}
            self.assertEqual(self.check(files), ["same values"])

    def test_a_torn_report_is_not_taken_for_a_day(self):
        self.assertEqual(self.check({"data.json": DAY, "report.json": "{"}), ["error"])
        self.assertRegex(self.err, r"\A.*report.json: broken JSON.*\n\Z")


class Verdicts(Submission):
    def test_an_invented_agent(self):
        first, second = self.details({**RIGHT, "A9": row(2, 8, 4)})
        self.assertIn("A9 is not an agent of this day", first)
        self.assertEqual(second, "It has 5 deliveries for 3 packages.")
        for name in "Bob", "fleet-7":
            self.assertIn(f"{name} is not", self.details({**RIGHT, name: row(0, 8, 0)})[0])

    def test_an_idle_stranger_or_a_summary_passes(self):
        more = {"A9": row(0, 0, None), "summary": row(3, 29.41, 9.8), "top_performer": ROWS["A2"]}
        more.update(checked={"packages_delivered": 3}, winner={"id": "A2", **ROWS["A2"]})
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
