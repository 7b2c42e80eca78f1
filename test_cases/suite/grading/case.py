"""What the tests of `check` share: a day worked by hand, and a submission made of files."""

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
WRONG = {**RIGHT, "best_agent": "A1"}
SHORT = {"A2": ROWS["A2"], "best_agent": "A2"}


OTHER_DAY = {**DAY, "agents": {"A1": [0, 1], "A2": [101, 0]}}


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
