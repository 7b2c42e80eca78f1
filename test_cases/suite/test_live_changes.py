"""Changes that an interviewer may ask for: each is made on a copy, and must show in every view."""

import csv
import importlib
import json
import re
import sys
import types
from pathlib import Path
from unittest import mock

from test_cases.suite.support import ROOT, ScratchTest, call, package, sample

FORMULA = "return math.sqrt(dx * dx + dy * dy)"
MEASURE = "_as_written(warehouse))\n    least"
LOOP = "    for assigned, package in enumerate(day.packages):\n        on_duty = "
ON_DUTY = "        on_duty = agents_on_duty(day, assigned)\n"
ANSWER = "        yield package, nearest\n"
SCORES = "    scores = score_agents(day.agents, trips)\n"
REPORT = '    return {**report_rows(scores), "best_agent": best_agent(scores)}\n'
EFFICIENCY = '            "efficiency": round(score.efficiency, 2),\n'


def on_a_line(agents, *destinations):
    """One warehouse at 0, with every agent and destination on the x axis."""
    return {
        "warehouses": {"W1": [0, 0]},
        "agents": {name: [x, 0] for name, x in agents.items()},
        "packages": [package(f"P{n}", "W1", [x, 0]) for n, x in enumerate(destinations, start=1)],
    }


class Changed(ScratchTest):
    def change(self, *edits):
        """Edit a copy of main.py, and load the extras afresh on top of it."""
        source = (ROOT / "main.py").read_text()
        for old, new in edits:
            self.assertIn(old, source)
            source = source.replace(old, new, 1)
        changed = types.ModuleType("main")
        exec(source, vars(changed))
        with mock.patch.dict(sys.modules, main=changed):
            for name in [name for name in sys.modules if name.startswith("extras")]:
                del sys.modules[name]
            with mock.patch.object(sys, "path", [str(ROOT), *sys.path]):
                self.main, self.extras = (
                    changed.main,
                    importlib.import_module("extras.__main__").main,
                )

    def view(self, *arguments):
        status, out, err = call(self.extras, *arguments)
        self.assertEqual((status, err), (0, ""), out)
        return re.sub(" +", " ", out)

    def figures(self, day, *edits, key="total_distance"):
        """Each agent's figure in the changed report, once every view has agreed with it."""
        self.change(*edits)
        self.assertEqual(call(self.main, self.save(day, "data.json"))[::2], (0, ""))
        self.report = report = json.loads(Path("report.json").read_text())
        rows = {name: row for name, row in report.items() if isinstance(row, dict)}
        best = report["best_agent"]

        verdict = self.view("check", "data.json", "--against", "report.json").splitlines()[1]
        total = float(re.search(rf" {best} (\S+) identical bytes", verdict)[1])
        self.assertAlmostEqual(total, sum(r["total_distance"] for r in rows.values()), delta=0.02)

        self.view("csv")
        with open("top_performer.csv", encoding="utf-8-sig", newline="") as file:
            cells = {k: ", ".join(v) if type(v) is list else str(v) for k, v in rows[best].items()}
            self.assertEqual(list(csv.DictReader(file)), [{"agent_id": best, **cells}])

        self.explained, drawn = self.view("explain"), self.view("map")
        self.view("map", "--svg", "map.svg")
        self.assertIn(f"Best agent: {best},", self.explained)
        for name, row in rows.items():
            if count := row["packages_delivered"]:
                shown = re.search(
                    rf"{name} starts.*?(Total|total_distance) ([\d.]+)", self.explained, re.S
                )
                self.assertEqual(float(shown[2]), row["total_distance"])
                self.assertEqual(re.search(rf"{name}: @.*", drawn)[0].count("> P"), count)
                self.assertIn(f"distance {row['total_distance']:.2f}", Path("map.svg").read_text())
        return [row[key] for row in rows.values()]


class Recipes(Changed):
    """The README's, in its order."""

    def test_assign_by_current_position(self):
        edits = [
            (LOOP, "    moved = {}\n" + LOOP),
            (ON_DUTY, ON_DUTY + "        on_duty.update(moved)\n"),
            (ANSWER, "        moved[nearest[0]] = package.destination\n" + ANSWER),
        ]
        # A1 ends at 9, so A2 takes P2 and ends at 20. A3 joins at 10, too far to beat A1 to P3.
        day = on_a_line({"A1": 1, "A2": 2}, 9, 20, 5)
        day["new_agents"] = [{"id": "A3", "location": [10, 0], "joins_after": 2}]
        self.assertEqual(self.figures(day, *edits), [1 + 9 + 9 + 5, 2 + 20, 0])
        self.assertIn("does not always choose the agent who starts nearest", self.explained)

    def test_manhattan_distance(self):
        # Both are 0.7 away by the streets, so A1 wins the tie. In a straight line A2 is nearer.
        day = sample(agents={"A2": [0.3, 0.4], "A1": [0.7, 0]}, packages=[package()])
        self.assertEqual(self.figures(day, (FORMULA, "return abs(dx) + abs(dy)")), [7.7, 0])

    def test_return_to_the_start(self):
        change = """\
    ends = {trip.agent: trip.package.destination for trip in trips}
    for agent, end in ends.items():
        count, total = scores[agent]
        scores[agent] = Score(count, total + distance(end, day.agents[agent]))
"""
        self.assertEqual(self.figures(sample(), (SCORES, SCORES + change)), [128.28, 107.49, 28.28])
        self.assertIn("These legs do not add up to that: they make 121.21 / 2", self.explained)
        self.assertIn("main.py now reports other figures", self.view("readings"))

    def test_at_most_five_packages_an_agent(self):
        change = """\
        on_duty = {agent: on_duty[agent] for agent in on_duty if taken[agent] < 5}
        if not on_duty:
            raise FastBoxError("every agent is full")
"""
        edits = [
            (LOOP, "    taken = Counter()\n" + LOOP),
            (ON_DUTY, ON_DUTY + change),
            (ANSWER, "        taken[nearest[0]] += 1\n" + ANSWER),
        ]
        day = on_a_line({"A1": 3, "A2": 1, "A3": 2}, *[1] * 12)
        self.assertEqual(self.figures(day, *edits, key="packages_delivered"), [2, 5, 5])

    def test_package_ids_in_the_report(self):
        change = """\
    rows = report_rows(scores)
    for agent in rows:
        rows[agent]["packages"] = [trip.package.id for trip in trips if trip.agent == agent]
    return {**rows, "best_agent": best_agent(scores)}
"""
        lists = self.figures(sample(), (REPORT, change), key="packages")
        self.assertEqual(lists, [["P1", "P4"], ["P2", "P5"], ["P3"]])
        self.assertIn('Also in the report: packages ["P1", "P4"]', self.explained)

    def test_a_new_package_field(self):
        edits = [
            ("    destination: Point\n", "    destination: Point\n    weight: float\n"),
            (
                '_read_point(entry, "destination"))',
                '_read_point(entry, "destination"), entry.get("weight", 1))',
            ),
            ('"warehouse_id", "destination"}', '"warehouse_id", "destination", "weight"}'),
            (
                "distance(pickup, end))",
                "distance(pickup, end) * package.weight)",
            ),  # To see it used.
        ]
        day = sample(agents={"A1": [0, 0]}, packages=[package(weight=3), package("P2")])
        self.assertEqual(self.figures(day, *edits), [5 * 3 + 5 + 5])


class Unscripted(Changed):
    def test_min_to_max(self):
        # Farthest from W1 is A3 (99.6), from W2 A1 (83.2), and from W3 A1 (97.1).
        change = "least = min(away.values())", "least = max(away.values())"
        self.assertEqual(self.figures(sample(), change, key="packages_delivered"), [3, 0, 2])

    def test_miles_change_no_assignment(self):
        # A2 is the nearer by 10 to 11, and goes 10 + 90.
        day = on_a_line({"A1": -11, "A2": 10, "A3": 12}, 90)
        self.assertEqual(self.figures(day, (FORMULA, FORMULA + " * 0.621")), [0, 62.1, 0])

    def test_time_of_arrival(self):
        change = MEASURE, MEASURE.replace("\n", ' / {"A1": 1, "A2": 4}[agent]\n')
        self.assertEqual(self.figures(on_a_line({"A1": 1, "A2": 3}, 5), change), [0, 8])
        self.assertIn("A2 (3, 0) 3.00 A1 (1, 0) 1.00 the runner-up starts nearer", self.explained)

    def test_a_changed_rule_keeps_its_own_ties(self):
        change = MEASURE, MEASURE.replace("\n", ' / {"A1": 3, "A2": 1}[agent]\n')
        self.assertEqual(self.figures(on_a_line({"A1": 3, "A2": 1}, 5), change), [8, 0])

    def test_an_agent_off_sick(self):
        change = ON_DUTY, ON_DUTY + '        del on_duty["A1"]\n'
        self.assertEqual(self.figures(sample(), change, key="packages_delivered"), [0, 4, 1])

    def test_a_new_top_level_key(self):
        self.figures(sample(), (REPORT, REPORT.replace("}", ', "total": delivered}')))
        self.assertIn("Also in the report: total 5", self.explained)
        self.save({**self.report, "total": 6}, "report.json")
        out = call(self.extras, "check", "data.json", "--against", "report.json")[1]
        self.assertIn("total: ours 5, theirs 6", out)

    def test_a_new_key_in_each_row(self):
        change = EFFICIENCY, EFFICIENCY + '            "pay": 7 * score.packages_delivered,\n'
        self.assertEqual(self.figures(sample(), change, key="pay"), [14, 14, 7])

    def test_another_rule_for_the_best_agent(self):
        self.figures(sample(), ("return min(working", "return max(working"))
        self.assertIn("Best agent: A1, by the rule in main.py's best_agent", self.explained)

    def test_a_change_that_invents_or_loses_a_delivery_stops_every_view(self):
        for mistake, count in ("[*assign(day)] * 2", 10), ("[*assign(day)][1:]", 4):
            self.change(("in assign(day):", f"in {mistake}:"))
            stopped = 1, "", f"no report: {count} deliveries for 5 packages\n"
            self.assertEqual(call(self.main, self.save(sample(), "data.json")), stopped)
            self.assertFalse(Path("report.json").exists())
            for name in "explain", "csv", "map", "delays":
                self.assertEqual(call(self.extras, name), stopped)
