"""Generated submissions in many layouts, whose days all have the same agents and package count."""

import math
import random
import re
from itertools import product

from extras.__main__ import main as extras
from test_cases.suite.grading.case import Submission, row
from test_cases.suite.support import call, package

# Where day number n lies, and where its report does.
LABELLED = [
    ("test_case_{n}.json", "report_{n}.json"),
    ("test_case_{n}.json", "test_case_{n}_output.json"),
    ("inputs/case_{n}.json", "outputs/case_{n}.json"),
    ("inputs/case_{n}.json", "out_case_{n}.json"),
    ("inputs/case_{n}.json", "out/{n}/report.json"),
    ("inputs/case_{n}.json", "out/case_{n}/result.json"),
    ("Test Cases/Case-{n:02}.json", "reports/Report {n}.json"),
    ("cases/day{n}.json", "reports/day{n}_2026-03-01_10-02-03.json"),
    ("cases/day{n}.json", "reports/report_{n} (1).json"),
    ("cases/{n}/input.json", "cases/{n}/report.json"),
    ("cases/{n}/data.json", "out/report_{n}.json"),
    ("cases/c{n}/input.json", "cases/c{n}/output/report.json"),
    ("Test Cases/test_case_{n}.json", "out/test_case_{n}_run1.json"),
    ("{word}/day.json", "{word}/out.json"),
    ("{word}.json", "results/{word}_v2.json"),
]
UNLABELLED = [("case_{n}.json", "out/{word}.json"), ("{word}.json", "report ({n}).json")]
WORDS = "north", "south", "east", "west"


def day_and_report(rng):
    """Each agent starts on a warehouse, and takes one package from it: the trip is a hypotenuse."""
    homes = {"1": 0, "2": 1000}
    steps = {n: (rng.randint(1, 300), rng.randint(1, 300)) for n in homes}
    day = {
        "warehouses": {f"W{n}": [x, 0] for n, x in homes.items()},
        "agents": {f"A{n}": [x, 0] for n, x in homes.items()},
        "packages": [package(f"P{n}", f"W{n}", [homes[n] + x, y]) for n, (x, y) in steps.items()],
    }
    lengths = {f"A{n}": math.hypot(*step) for n, step in steps.items()}
    report = {
        agent: row(1, round(length, 2), round(length, 2)) for agent, length in lengths.items()
    }
    return day, {**report, "best_agent": min(lengths, key=lengths.get)}


def submission(rng, layout):
    """The files, and the names of the reports that the layout gives."""
    files, reports = {}, []
    for number, word in zip(rng.sample(range(13), 4), WORDS):
        names = [form.format(n=number, word=word) for form in layout]
        files.update(zip(names, day_and_report(rng)))
        reports.append(names[1])
    day, report = list(files.values())[:2]
    files.update(
        rng.choice(
            [
                {"package.json": {"name": "fastbox"}},
                {"report.json": report},  # Left from the last run.
                {"data.json": day},
                dict(zip(["data.json", "report.json"], day_and_report(rng))),
            ]
        )
    )
    return files, reports


class Generated(Submission):
    def assert_fails(self, files, *names):
        self.check(files)
        self.assertEqual(self.status, 1, self.out)
        for name in names:
            self.assertRegex(self.out, rf"different\n Paired with {re.escape(name)}\n")

    def test_a_right_tree_passes_and_a_changed_report_is_named(self):
        rng = random.Random(29)
        for layout in (LABELLED + UNLABELLED) * 3:
            files, reports = submission(rng, layout)
            self.check(files)
            self.assertEqual(self.status, 0, self.out)
            name, agent = rng.choice(reports), rng.choice(["A1", "A2"])
            field, figure = rng.choice(list(files[name][agent].items()))
            changed = {**files[name], agent: {**files[name][agent], field: figure + 1}}
            self.assert_fails({**files, name: changed}, name)

    def test_an_emptied_report_or_two_swapped_ones_are_named(self):
        rng = random.Random(30)
        for layout in LABELLED * 2:
            files, reports = submission(rng, layout)
            one, other = rng.sample(reports, 2)
            if "run1" not in one:  # That name says more than a day and a word such as report.
                self.assert_fails({**files, one: {}}, one)
            self.assert_fails({**files, one: files[other], other: files[one]}, one, other)
            self.assertGreaterEqual(self.out.count("It is right for another day"), 2)

    def test_the_same_with_the_days_kept_apart(self):
        rng = random.Random(31)
        for number, (_, form) in enumerate(LABELLED[:7]):
            files, (one, other, *_) = submission(rng, ("inputs/test_case_{n}.json", form))
            for status, change in enumerate([{}, {one: files[other], other: files[one]}]):
                self.check({**files, **change})
                folder = f"s{2 * number + status}"
                result = call(extras, "check", f"{folder}/inputs", "--against", folder)
                self.assertEqual(result[0], status, result)

    def test_in_both_forms_a_wrong_copy_fails_wherever_it_lies(self):
        rng = random.Random(32)
        for (_, form), folder in product(LABELLED[2:9], ["old", "a/b/c/d"]):
            files, reports = submission(rng, ("inputs/test_case_{n}.json", form))
            name = rng.choice(reports)
            wrong = {**files[name], rng.choice(["A1", "A2"]): row(1, 0.5, 0.5)}
            for copy, arguments in product(
                [f"{folder}/{name}", f"{folder}/x.json"], [[], ["inputs"]]
            ):
                for status, content in enumerate([files[name], wrong]):
                    self.check({**files, copy: content}, *arguments)
                    self.assertEqual(self.status, status, self.out)
                    self.assertIn(f"Paired with {copy}\n", self.out)
