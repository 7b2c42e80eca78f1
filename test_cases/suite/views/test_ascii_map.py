"""The ASCII map: its geometry, its legend, and days that are awkward to draw."""

import random
import re

from extras.__main__ import main as extras
from test_cases.suite.support import SAMPLE, ScratchTest, call, package, sample

CORNER = {
    "warehouses": {"W1": [-10, -10]},
    "agents": {"A1": [-10, 10]},
    "packages": [package(destination=[10, -10])],
}


class Map(ScratchTest):
    def draw(self, day, *flags):
        status, out, err = call(extras, "map", self.save(day), *flags)
        self.assertEqual((status, err), (0, ""))
        for line in out.splitlines():
            self.assertLessEqual(len(line) + line.count("東"), 80, out)
        return out.split("\n\n")

    def find(self, picture, marker):
        [(column, row)] = [
            (line.index(marker), row)
            for row, line in enumerate(picture.splitlines())
            if marker in line
        ]
        return column, row

    def test_equal_legs_are_twice_as_many_columns_as_rows_with_y_upward(self):
        picture, _ = self.draw(CORNER)
        start, warehouse, end = (self.find(picture, marker) for marker in "@#*")
        self.assertEqual((start[0], end[1]), warehouse)
        self.assertAlmostEqual(end[0] - warehouse[0], 2 * (warehouse[1] - start[1]), delta=1)
        lines = picture.splitlines()
        self.assertRegex(lines[start[1]], r"^ 10 \+")
        self.assertRegex(lines[warehouse[1]], r"^-10 \+.*#\.+>\.+\*")
        self.assertRegex("".join(line[start[0]] for line in lines[1:-3]), r"^@\.+v\.+#$")
        self.assertEqual(lines[-1].split(), ["-10", "10"])

    def test_the_sample_has_every_label_and_a_stroke_for_each_agent(self):
        picture, legend = self.draw(SAMPLE.read_text())
        self.assertTrue((picture + legend).isascii())
        names = ["W1", "W2", "W3", "A1", "A2", "A3", "P1", "P2", "P3", "P4", "P5"]
        self.assertCountEqual(re.findall(r"[WAP]\d", picture), names)
        self.assertIn(
            ".... A1: @ > W1 > P1 > W1 > P4\n:::: A2: @ > W2 > P2 > W2 > P5\n====", legend
        )
        self.assertLessEqual(set(".:="), set(picture))

    def test_independent_trips_each_leave_the_start(self):
        self.assertIn("A1: @ > W1 > P1; @ > W1 > P4", self.draw(sample(), "--independent")[1])

    def test_a_far_idle_agent_does_not_squash_the_routes(self):
        picture, legend = self.draw({**CORNER, "agents": {"A1": [-10, 10], "A2": [1e9, 0]}})
        self.assertEqual(picture, self.draw(CORNER)[0])
        self.assertIn("Idle agents not drawn: A2 (1000000000, 0)", legend)

    def test_points_on_one_spot_share_a_label(self):
        picture, _ = self.draw(
            sample(agents={"A1": [0, 0]}, packages=[package(destination=[0, 0])])
        )
        self.assertIn("#W1,A1,P1", picture)

    def test_a_large_fleet_says_what_is_left_out(self):
        day = {
            "warehouses": {f"W{n}": [n, 0] for n in range(20)},
            "agents": {f"A{n}": [n, 1] for n in range(20)},
            "packages": [package(n, f"W{n % 20}") for n in range(20 * 40)],
        }
        self.assertIn(f"Left out: {800 - 8 * 30} trips and 12 working agents", self.draw(day)[1])

    def test_awkward_days_fit_and_name_every_package(self):
        rng = random.Random(4)
        for _ in range(150):
            scales = rng.choices([0, 1e-320, 1e-7, 1, 1e4, 9e11], k=2)
            shift, stem = rng.choice([0, -1e10]), rng.choice(["", "東" * 40, "x " * 50])
            points = [[shift + rng.uniform(-s, s) for s in scales] for _ in range(12)]
            day = {
                "warehouses": {f"W{n}": points[n] for n in range(3)},
                "agents": {f"{stem}A{n}": points[3 + n] for n in range(4)},
                "packages": [package(f"{stem}P{n}", f"W{n % 2}", points[7 + n]) for n in range(5)],
            }
            picture, legend = self.draw(day)
            self.assertLess(len(picture.splitlines()), 45)
            for n in range(5):
                self.assertIn(f"P{n}", picture + legend.partition("No room to label")[2])
