"""The check command: a folder of days, against reports as other people write them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from extras.__main__ import main as extras
from test_cases.suite.support import CASES, ROOT, SAMPLE, ScratchTest, call, package, sample

REPORT = (ROOT / "report.json").read_bytes()
WITH_IDLE = sample(agents={"Zoë": [0, 0], "Idle": [900, 0]}, packages=[package()])
ROW = {"packages_delivered": 1, "total_distance": 5.0, "efficiency": 5.0}


class Check(ScratchTest):
    def setUp(self):
        super().setUp()
        os.mkdir("My (days)")
        os.mkdir("theirs")

    def check(self, *arguments):
        status, out, err = call(extras, "check", *arguments)
        return status, re.sub(" +", " ", out), err

    def against(self, day, report):
        return self.check(self.save(day), "--against", self.save(report, "any name.txt"))

    def test_our_own_cases(self):
        status, out, err = self.check(CASES, "--against", CASES / "expected")
        self.assertEqual((status, err), (0, ""))
        self.assertEqual(out.count("identical bytes"), len(list(CASES.glob("*.json"))))

    def test_natural_order_a_bad_day_and_the_reports_written(self):
        for name in "day10.json", "day2.JSON":
            self.save(sample(), f"My (days)/{name}")
        self.save(sample(agents={}), "My (days)/day3.json")
        self.save(b"\0\5", "My (days)/._day2.json")
        status, out, err = self.check("My (days)", "-o", "new/reports")
        rows = [
            "day2.JSON 5 of 5 A3 214.56",
            "day3.json - - - error",
            "day10.json 5 of 5 A3 214.56",
        ]
        self.assertEqual((status, out.splitlines()[1:4]), (1, rows))
        self.assertRegex(err, r"\A.*day3.json: package P1: no agents.*\n\Z")
        self.assertEqual(
            [path.read_bytes() for path in Path("new/reports").iterdir()], [REPORT] * 2
        )

    def test_independent(self):
        status, out, _ = self.check(SAMPLE, "--independent")
        self.assertEqual(status, 0)
        self.assertRegex(out, "independent(.|\n)*A3 164.66")  # 78.28 + 72.24 + 14.14

    def test_pairing_by_name_even_in_the_days_own_folder(self):
        for number, name in enumerate("abcd"):  # An unused warehouse keeps them from being copies.
            warehouses = {**sample()["warehouses"], "W9": [number, 0]}
            self.save(sample(warehouses=warehouses), f"My (days)/{name}.json")
        for name in "a.json", "report_b.json", "c_report.json":
            self.save(REPORT, f"theirs/{name}")
        status, out, _ = self.check("My (days)", "--against", "theirs")
        self.assertEqual((status, out.count("identical bytes")), (1, 3))
        self.assertIn("d.json 5 of 5 A3 214.56 no report", out)
        self.save(REPORT, "My (days)/report_d.json")
        _, out, err = self.check("My (days)", "--against", "My (days)")
        self.assertEqual((out.count("no report"), out.count("identical bytes"), err), (3, 1, ""))

    def test_what_is_no_difference(self):
        idle = {"packages_delivered": 0, "total_distance": 0, "efficiency": None}
        busy = {"packages": ["P1"], "efficiency": 5, "total_distance": 5, "packages_delivered": 1.0}
        for rows in {"Zoë": ROW}, {"Zoë": busy, "Idle": idle, "total": {"packages": 1}}:
            text = json.dumps({"best_agent": "Zoë", **rows}, indent=2, ensure_ascii=False)
            for encoding in "utf-8", "utf-8-sig", "utf-16":
                status, out, _ = self.against(WITH_IDLE, text.encode(encoding))
                self.assertEqual((status, "same values" in out), (0, True))

    def test_each_difference_names_the_agent_the_field_and_both_values(self):
        for change, words in [
            ({"Zoë": {**ROW, "efficiency": 5.02}}, "Zoë efficiency: ours 5.0, theirs 5.02\n"),
            ({"Zoë": {**ROW, "efficiency": 4.99}}, "theirs 4.99\n"),
            ({"Zoë": {**ROW, "efficiency": None}}, "ours 5.0, theirs null\n"),
            ({"Zoë": {**ROW, "efficiency": 10**400}}, "ours 5.0, theirs 1000"),
            ({"Zoë": {**ROW, "packages_delivered": True}}, "ours 1, theirs true\n"),
            ({"Zoë": None}, "Zoë total_distance: ours 5.0, theirs missing\n"),
            ({"Idle": ROW}, "Idle packages_delivered: ours 0, theirs 1\n"),
            ({"best_agent": "Idle"}, 'best_agent: ours "Zoë", theirs "Idle"\n'),
        ]:
            status, out, _ = self.against(WITH_IDLE, {"Zoë": ROW, "best_agent": "Zoë", **change})
            self.assertEqual((status, "different" in out), (1, True))
            self.assertEqual("fits" in out, "best_agent" in change)
            self.assertIn(words, out)

    def test_another_reading_is_named(self):
        report = json.loads(REPORT)
        report["A1"].update(total_distance=78.28, efficiency=39.14)
        report["A2"].update(total_distance=72.24, efficiency=36.12)
        self.assertIn('It fits the reading "Independent".', self.against(sample(), report)[1])

    def test_days_in_several_subfolders(self):
        for folder in "a", "b":
            os.mkdir(f"theirs/{folder}")
            self.save(sample(), f"theirs/{folder}/day.json")
        self.save(REPORT, "theirs/report.json")
        status, out, _ = self.check("theirs")
        self.assertEqual((status, out.splitlines()[-1]), (0, "2 of 2 days ran"))

    def test_none_of_the_candidates_code_runs(self):
        for name in "main", "random", "json", "argparse", "decimal", "__future__":
            self.save("open('ran', 'w')", f"{name}.py")
        self.save(sample(), "data.json")
        self.save(REPORT, "report.json")
        for start, path in (["-m", "extras"], str(ROOT)), ([ROOT / "extras"], ""):
            for command in ["check", ".", "--against", "."], ["delays"]:
                done = subprocess.run(
                    [sys.executable, *start, *command],
                    env={**os.environ, "PYTHONPATH": path},
                    capture_output=True,
                )
                self.assertEqual(
                    (done.returncode, done.stderr, Path("ran").exists()), (0, b"", False)
                )

    def test_clear_errors(self):
        for arguments, words in [
            (["theirs"], "theirs: the folder has no day files"),
            (["missing"], "missing: cannot read"),
            ([SAMPLE, "--against", "missing"], "missing: cannot read"),
            ([SAMPLE, "--against", SAMPLE], "data.json: not a report"),
            ([SAMPLE, "--against", self.save("[1]", "list")], "list: not a report"),
            ([SAMPLE, "--against", self.save("{", "torn")], "torn: broken JSON"),
            (
                [SAMPLE, "--against", self.save(b'{"Zo\xeb": 1}', "old")],
                "old: the text is not UTF-8",
            ),
            ([SAMPLE, "-o", "-"], "cannot be stdout"),
            ([SAMPLE, "-o", "torn"], "torn: cannot make the folder"),
        ]:
            status, _, err = self.check(*arguments)
            self.assertEqual(status, 1)
            self.assertIn(words, err)

    def test_never_over_an_input_or_a_report_being_compared(self):
        for name in "a.json", "b.json":
            self.save(sample(), f"My (days)/{name}")
        self.save("theirs", "theirs/b.json")
        for folder, words in ("My (days)/.", "an input"), ("theirs", "a report being compared"):
            status, _, err = self.check("My (days)", "--against", "theirs", "-o", folder)
            self.assertEqual(status, 1)
            self.assertIn(f"would overwrite {words}", err)
        self.assertEqual([path.read_text() for path in Path("theirs").iterdir()], ["theirs"])

    def test_only_a_report_is_replaced_and_a_refusal_writes_nothing(self):
        for name in "a.json", "b.json":
            self.save(sample(), f"theirs/{name}")
        top_performer = {"best_agent": "A1", **ROW}
        totals = {"fleet": ROW, "best_agent": "A1"}
        others = sample(expected=json.loads(REPORT)), top_performer, totals, {"A1": ROW}
        for content in sample(), *others, "{", "notes":
            before = Path(self.save(content, "b.json")).read_bytes()
            status, out, err = self.check("theirs", "-o", ".")
            self.assertEqual((status, out, Path("a.json").exists()), (1, "", False))
            self.assertIn("b.json: the output would overwrite a file that is no report", err)
            self.assertEqual(Path("b.json").read_bytes(), before)
        for content in {"Zoë": ROW, "best_agent": "Zoë"}, {"best_agent": None}, "":
            self.save(content, "b.json")
            self.assertEqual(self.check("theirs", "-o", ".")[0], 0)
            self.assertEqual(Path("b.json").read_bytes(), REPORT)
