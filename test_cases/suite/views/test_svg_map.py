"""The SVG map, read back as XML."""

import itertools
import math
import random
from pathlib import Path
from xml.etree import ElementTree

from extras.__main__ import main as extras
from test_cases.suite.support import ROOT, SAMPLE, ScratchTest, call, package, sample

CORNER = sample(agents={"A1": [0, 10]}, packages=[package(destination=[20, 0])])


def numbers(element, *names):
    return [float(element.get(name)) for name in names]


class Picture(ScratchTest):
    def draw(self, day, *flags):
        status, _, err = call(extras, "map", self.save(day), "--svg", "map.svg", *flags)
        self.assertEqual((status, err), (0, ""))
        self.root = ElementTree.parse("map.svg").getroot()
        return " ".join(element.text for element in self.find("text"))

    def find(self, tag, attribute=None, value=None):
        found = self.root.findall(f"{{*}}{tag}")
        return [each for each in found if not attribute or each.get(attribute) == value]

    def loaded_leg(self):
        [leg] = self.find("line", "stroke", "#0072b2")
        self.assertIsNone(leg.get("stroke-dasharray"))
        return numbers(leg, "x1", "y1", "x2", "y2")

    def test_the_readmes_picture_is_current(self):
        self.draw(SAMPLE.read_text())
        committed = (ROOT / "extras/views/sample.svg").read_bytes()
        redraw = "run: python -m extras map --svg extras/views/sample.svg"
        self.assertEqual(Path("map.svg").read_bytes(), committed, redraw)

    def test_true_proportions_with_y_upward_and_a_dashed_empty_leg(self):
        words = self.draw(CORNER)
        x1, y1, x2, y2 = self.loaded_leg()
        [empty] = self.find("polyline", "stroke-dasharray", "6 4")
        x0, y0 = map(float, empty.get("points").split()[0].split(","))
        self.assertEqual((x0, y2), (x1, y1))
        self.assertAlmostEqual(x2 - x1, 2 * (y1 - y0), delta=0.3)
        self.assertIn("A1: 1 package, distance 30.00, efficiency 30.00 (best agent)", words)

    def test_an_idle_agent_uses_the_room_beside_tall_routes_and_its_line_is_in_the_key(self):
        day = sample(agents={"A1": [0, 1], "A2": [90, 50]}, packages=[package("P1", "W1", [0, 99])])
        words = self.draw(day)
        self.assertNotIn("off the map", words)
        self.assertEqual(len(self.find("line", "stroke-dasharray", "1 4")), 2)
        self.assertNotIn("not drawn: A2", call(extras, "map", "day.json")[1])

    def test_in_a_crowd_every_empty_leg_has_its_number_and_no_leaders_cross(self):
        for seed in range(12):
            rng = random.Random(seed)
            ends = [[rng.uniform(40, 46), rng.uniform(40, 46)] for _ in range(5)] + [[99, 99]]
            packages = [package(f"P{n}", "W1", end) for n, end in enumerate(ends)]
            self.draw(sample(agents={"A1": [2, 1]}, packages=packages))
            digits = [each.text for each in self.find("text", "fill", "#1a1a1a")]
            self.assertEqual([digits.count(str(n)) for n in range(1, 7)], [2] * 6)
            found = self.find("line", "stroke-width", "0.8")
            leaders = [numbers(each, "x1", "y1", "x2", "y2") for each in found]
            for (a, b, c, d), (e, f, g, h) in itertools.combinations(leaders, 2):
                if slant := (c - a) * (h - f) - (d - b) * (g - e):
                    along = ((e - a) * (h - f) - (f - b) * (g - e)) / slant
                    other = ((e - a) * (d - b) - (f - b) * (c - a)) / slant
                    self.assertFalse(0.05 < along < 0.95 and 0.05 < other < 0.95, seed)

    def test_a_far_idle_agent_is_explained_and_squashes_nothing(self):
        self.draw(CORNER)
        alone = self.loaded_leg()
        words = self.draw({**CORNER, "agents": {"A1": [0, 10], "A2": [-1e9, 0]}})
        self.assertEqual(self.loaded_leg(), alone)
        self.assertIn("A2 idle, off the map", words)
        self.assertIn("1000000000.00 from W1, against A1's 10.00", words)

    def test_a_late_joiner_is_not_said_to_have_lost(self):
        late = [{"id": "A2", "location": [0, 0], "joins_after": 1}]
        self.assertIn("joins after the last package", self.draw({**CORNER, "new_agents": late}))

    def test_ids_stay_text(self):
        words = self.draw(sample(agents={"<script>&\"'": [0, 0]}, packages=[package("]]>東京")]))
        self.assertIn("<script>&\"'", words)
        self.assertIn("]]>東京", words)
        self.assertEqual(self.find("script"), [])

    def test_a_large_day_says_what_is_left_out(self):
        day = {
            "warehouses": {f"W{n}": [n, 0] for n in range(9)},
            "agents": {f"A{n}": [n, 1] for n in range(30)},
            "packages": [package(n, f"W{n % 9}") for n in range(9 * 31)],
        }
        words = self.draw(day, "--independent")
        for note in "69 trips and 2 working agents", "agents not drawn", "No room", "independent":
            self.assertIn(note, words)

    def test_awkward_days_stay_on_the_page_with_labels_apart(self):
        rng = random.Random(10)
        for _ in range(60):
            scales = rng.choices([0, 1e-320, 1e-7, 1, 1e4, 9e11], k=2)
            shift, stem = rng.choice([0, -1e10]), rng.choice(["", "東" * 40])
            points = [[shift + rng.uniform(-s, s) for s in scales] for _ in range(12)]
            packages = [package(f"{stem}P{n}", f"W{n % 2}", points[7 + n]) for n in range(5)]
            self.draw(
                {
                    "warehouses": {f"W{n}": points[n] for n in range(3)},
                    "agents": {f"{stem}A{n}": points[3 + n] for n in range(4)},
                    "packages": packages[: rng.choice([0, 1, 5, 5])],
                }
            )
            width, height = numbers(self.root, "width", "height")
            for x, y in (numbers(text, "x", "y") for text in self.find("text")):
                self.assertTrue(math.isfinite(x + y) and 0 < x < width and 0 < y < height)
            labels = [numbers(r, "x", "y", "width") for r in self.find("rect", "opacity", "0.85")]
            for (x1, y1, w1), (x2, y2, w2) in itertools.combinations(labels, 2):
                self.assertTrue(x1 + w1 <= x2 or x2 + w2 <= x1 or abs(y1 - y2) >= 20)

    def test_only_a_picture_is_replaced(self):
        self.save(sample(), "data.json")
        another = '<?xml version="1.0"?><!-- Ours --><svg xmlns="http://www.w3.org/2000/svg"/>'
        for old, status in (
            (SAMPLE.read_text(), 1),
            ("<html><svg/></html>", 1),
            (another, 0),
            ("", 0),
        ):
            self.assertEqual(call(extras, "map", "--svg", self.save(old))[0], status)
            self.assertEqual(Path("day.json").read_text() == old, bool(status))

    def test_an_empty_day_and_never_over_the_input(self):
        self.assertIn("warehouse", self.draw({"warehouses": {}, "agents": {}, "packages": []}))
        status, _, err = call(extras, "map", "day.json", "--svg", "day.json")
        self.assertEqual((status, err), (1, "day.json: the output would overwrite the input\n"))
