"""The explain, delays and csv commands, and what all four views share."""

import csv
import os
import re
from pathlib import Path

from extras.__main__ import main as extras
from test_cases.suite.support import CASES, ROOT, SAMPLE, ScratchTest, call, package, run, sample

VIEWS = "explain", "map", "delays", "csv"


class ViewTest(ScratchTest):
    def view(self, *arguments):
        """The output, with the padding between columns squeezed to one space."""
        status, out, err = call(extras, *arguments)
        self.assertEqual((status, err), (0, ""))
        return re.sub(" +", " ", out)


class Shared(ViewTest):
    def test_the_command_line_names_the_views(self):
        status, out, _ = run("-m", "extras")
        self.assertEqual(status, 0)
        for name in "check", *VIEWS:
            self.assertIn(name.encode(), out)

    def test_help_in_colour_shows_no_codes_as_text(self):
        for flags in [], ["--help"], ["map", "--help"]:
            _, out, _ = run("-m", "extras", *flags, env={"PYTHON_COLORS": "1"})
            self.assertEqual((b"usage" in out, rb"\x1b" in out), (True, False))

    def test_the_default_input_an_empty_day_and_no_report(self):
        self.save(sample(packages=[]), "data.json")
        for name, words in zip(VIEWS, ["0 of 0", "No packages", "No packages", "none"]):
            self.assertIn(words, self.view(name))
        self.assertEqual(sorted(os.listdir()), ["data.json", "top_performer.csv"])

    def test_the_folder_itself_runs_from_anywhere(self):
        status, out, err = run(ROOT / "extras", "map", SAMPLE, env={"PYTHONPATH": ""})
        self.assertEqual((status, err), (0, b""))
        self.assertIn(b"A1: @ > W1 > P1", out)

    def test_independent_says_so(self):
        for name in VIEWS:
            self.assertIn("independent", self.view(name, SAMPLE, "--independent"))
            self.assertNotIn("independent", self.view(name, SAMPLE))

    def test_errors_are_the_loaders(self):
        self.save(sample(packages=[package("P3", "W9")]))
        for name in VIEWS:
            error = "day.json: package P3: unknown warehouse 'W9'\n"
            self.assertEqual(call(extras, name, "day.json"), (1, "", error))


class Explain(ViewTest):
    def test_the_sample_leg_by_leg(self):
        out = self.view("explain", SAMPLE)
        self.assertIn("W2 (50, 75) A2 (60, 60) 18.03 A3 (95, 30) 63.64\n", out)
        self.assertIn(
            " P1 fetch (5, 5) W1 (0, 0) 7.07\n P1 deliver W1 (0, 0) (30, 40) 50.00\n"
            " P4 fetch (30, 40) W1 (0, 0) 50.00\n P4 deliver W1 (0, 0) (10, 10) 14.14\n"
            " Total 121.21; efficiency 121.21 / 2 packages = 60.61\n",
            out,
        )
        self.assertIn("5 of 5 packages delivered", out)
        self.assertNotIn("tie", out)

    def test_independent(self):
        out = self.view("explain", SAMPLE, "--independent")
        self.assertIn("P4 fetch (5, 5) W1 (0, 0) 7.07\n", out)
        self.assertIn("Total 78.28", out)

    def test_ties_are_named_and_near_ties_are_not(self):
        for case, words in [
            ("tie_despite_float_noise", "A1 (0.1, 0) 0.10 A2 (0.3, 0) 0.10 tie with A2"),
            (
                "near_tie_is_no_tie",
                "A2 (100000000, 0) 100000000.00 A1 (100000000, 1) 100000000.00\n",
            ),
            ("best_tie_more_packages", "Best agent: A2, ahead of A1"),
            (
                "agent_joins_mid_day",
                "A1 (6, 8) 10.00 nobody\nW1 (0, 0) A2 (3, 4) 5.00 A1 (6, 8) 10.00 from P3 on\n",
            ),
        ]:
            self.assertIn(words, self.view("explain", CASES / f"test_case_{case}.json"))


class Delays(ViewTest):
    def rows(self, day, *flags):
        out = self.view("delays", self.save(day), *flags)
        return out, re.findall(r"^P\d+ A1 ([\d.]+) (\d+) (.+)$", out, re.MULTILINE)

    def test_delays_add_up_along_an_agents_day_and_past_midnight(self):
        packages = [package(f"P{n}") for n in range(300)]
        out, rows = self.rows(sample(agents={"A1": [3, 4], "A2": [9, 9]}, packages=packages))
        self.assertEqual({int(delay) for _, delay, _ in rows}, set(range(16)))
        minute = 9 * 60
        for travel, delay, arrival in rows:
            minute += 10 + int(delay)
            day = f" +{minute // 1440}d" if minute >= 1440 else ""
            expected = f"{minute // 60 % 24:02}:{minute % 60:02}:00{day}"
            self.assertEqual((travel, arrival), ("10.00", expected))
        self.assertIn(f"Agent Finishes\nA1 {expected}\nA2 idle\n", out)

    def test_one_agents_delay_does_not_hold_up_another(self):
        delay, minute = re.search(
            r"P3 A3 14.14 (\d+) 09:(\d+):09", self.view("delays", SAMPLE)
        ).groups()
        self.assertEqual(int(minute), 14 + int(delay))

    def test_the_seed_decides_the_day(self):
        self.assertIn("For others, try --seed 1.", call(extras, "delays", self.save(sample()))[1])
        self.assertEqual(self.rows(sample()), self.rows(sample(), "--seed", 0))
        self.assertNotEqual(self.rows(sample())[1], self.rows(sample(), "--seed", 1)[1])


class Csv(ViewTest):
    HEADER = b"\xef\xbb\xbfagent_id,packages_delivered,total_distance,efficiency\r\n"

    def written(self, day):
        self.view("csv", self.save(day))
        return Path("top_performer.csv").read_bytes()

    def test_the_top_performer_or_the_header_alone(self):
        self.assertEqual(self.written(sample()), self.HEADER + b"A3,1,14.14,14.14\r\n")
        self.assertEqual(self.written(sample(packages=[])), self.HEADER)

    def test_ids_stay_text(self):
        cells = {name: f"'{name}" for name in ("=1+1", "+1", "-1", "@A", " =1")}
        for name, cell in {**cells, "東京": "東京", 'a,"b"': 'a,"b"', "a;=1": "a;=1"}.items():
            data = self.written(sample(agents={name: [0, 0]}, packages=[package()]))
            _, row = csv.reader(data.decode().splitlines())
            self.assertEqual(row, [cell, "1", "5.0", "5.0"])
        self.assertIn(b'"a;=1"', data)

    def test_never_over_the_input(self):
        status, _, err = call(extras, "csv", self.save(sample()), "-o", "day.json")
        self.assertEqual((status, err), (1, "day.json: the output would overwrite the input\n"))


class EveryCommand(ScratchTest):
    COMMANDS = [[name] for name in (*VIEWS, "readings", "check", "dispatch")] + [["map", "--svg=x"]]

    def test_decimals_give_what_whole_numbers_give(self):
        with_decimals = re.sub(r"(\d)([],])", r"\1.0\2", SAMPLE.read_text())
        for command in self.COMMANDS:
            whole = call(extras, *command, self.save(SAMPLE.read_text()))
            self.assertEqual(whole[::2], (0, ""))
            self.assertEqual(call(extras, *command, self.save(with_decimals)), whole)

    def test_a_bad_or_missing_day_is_named_once(self):
        for command in self.COMMANDS:
            for name in self.save(sample(agents={})), self.save("{", "torn.json"), "missing.json":
                status, _, err = call(extras, *command, name)
                self.assertEqual((status, err.split(": ")[0], err.count(name)), (1, name, 1))
