"""Changes that an interviewer may ask for: each is made on a copy, and must show in every view."""

import csv
import importlib
import json
import math
import random
import re
import sys
import types
import unicodedata  # noqa: F401 (Python can crash if `change` loads this, and then unloads it)
from decimal import Decimal
from pathlib import Path
from unittest import mock

from test_cases.suite.support import ROOT, ScratchTest, call, package, sample

FORMULA = "return math.sqrt(squared_distance(a, b))"
MEASURE = "(squared_distance(agents[agent], place), agent)"
ON_DUTY = "if day.joins_after.get(a, 0) <= assigned"
BEST = '    report["best_agent"] = best_agent(scores)\n'
EFFICIENCY = '            "efficiency": round(score.efficiency, 2),\n'


def on_a_line(agents, *destinations):
    """One warehouse at 0, with every agent and destination on the x axis."""
    return {
        "warehouses": {"W1": [0, 0]},
        "agents": {name: [x, 0] for name, x in agents.items()},
        "packages": [package(f"P{n}", "W1", [x, 0]) for n, x in enumerate(destinations, start=1)],
    }


def recipe(title):
    """The manual's diff under that title, as (old, new) pairs."""
    page = (ROOT / "extras/CHANGING_A_RULE.md").read_text("utf-8")
    diff = re.search(rf"## {title}.*?```diff\n(.*?)```", page, re.S)[1]
    hunks = [hunk.splitlines(keepends=True) for hunk in diff.split("@@\n")]
    return [
        tuple("".join(line[1:] for line in hunk if line[0] != other) for other in "+-")
        for hunk in hunks
    ]


def large_day():
    """On a grid of whole numbers, where ties are common, and with a joiner."""
    rng = random.Random(4)

    def point():
        return [rng.randrange(12), rng.randrange(12)]

    return {
        "warehouses": {f"W{n}": point() for n in range(9)},
        "agents": {f"A{n}": point() for n in range(60)},
        "new_agents": [{"id": "A", "location": point(), "joins_after": 30}],
        "packages": [
            package(f"P{n}", f"W{rng.randrange(9)}", point(), weight=n % 25) for n in range(200)
        ],
    }


def played(day, metric=math.dist, moving=False, most=math.inf, home=False, heavy=math.inf):
    """A second method for the recipes: each agent's distance and packages."""
    starts = {**day["agents"], "A": day["new_agents"][0]["location"]}
    at, totals, names = dict(starts), dict.fromkeys(starts, 0), {agent: [] for agent in starts}
    for index, each in enumerate(day["packages"]):
        pickup, end = day["warehouses"][each["warehouse"]], each["destination"]
        able = [a for a in starts if len(names[a]) < most and (a != "A" or index >= 30)]
        able = ["A2"] if each["weight"] > heavy else able
        _, agent = min((round(metric((at if moving else starts)[a], pickup), 9), a) for a in able)
        totals[agent] += metric(at[agent], pickup) + metric(pickup, end)
        at[agent] = end
        names[agent].append(each["id"])
    return {a: (round(totals[a] + home * metric(at[a], starts[a]), 2), names[a]) for a in starts}


class Changed(ScratchTest):
    runs_apart = True

    def change(self, *edits):
        """Edit a copy of main.py, and load the extras afresh on top of it."""
        source = (ROOT / "main.py").read_text()
        for old, new in edits:
            self.assertEqual(source.count(old), 1, old)
            source = source.replace(old, new, 1)
        self.module = changed = types.ModuleType("main")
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
        status, self.screen, err = call(self.main, self.save(day, "data.json"))
        self.assertEqual((status, err), (0, ""))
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
        self.assertIn(f"Best agent: {best}", self.explained)
        for name, row in rows.items():
            if count := row["packages_delivered"]:
                shown = re.search(
                    rf"{name} starts at.*?(Total|total_distance.:) ([\d.]+)", self.explained, re.S
                )
                self.assertEqual(float(shown[2]), row["total_distance"])
                self.assertEqual(re.search(rf"{name}: @.*", drawn)[0].count("> P"), count)
                self.assertIn(f"distance {row['total_distance']:.2f}", Path("map.svg").read_text())
        return [row[key] for row in rows.values()]


class Recipes(Changed):
    """The manual's, read from it."""

    def test_manhattan_distance(self):
        edits = recipe("Manhattan")
        # Both are 0.7 away by the streets, so A1 wins the tie. In a straight line A2 is nearer.
        day = sample(agents={"A2": [0.3, 0.4], "A1": [0.7, 0]}, packages=[package()])
        self.assertEqual(self.figures(day, *edits), [7.7, 0])
        for positions, nearest in [
            ({"A": (3, 4), "B": (0, 5)}, "B"),
            ({"A": (0, 7), "B": (3, 4)}, "A"),
            ({"A": (300.06, 400.08), "B": (500.1, 0)}, "B"),  # A blurred tie in a straight line.
            ({"A": (0.1, 0.2), "B": (0.3, 0)}, "A"),  # In floats, 0.1 + 0.2 > 0.3.
        ]:
            written = json.loads(json.dumps(positions), parse_float=Decimal)
            self.assertEqual(self.module.nearest_agent((0, 0), written), nearest)

    def test_assign_by_current_position(self):
        # A1 ends at 9, so A2 takes P2 and ends at 20. A3 joins at 10, too far to beat A1 to P3.
        day = on_a_line({"A1": 1, "A2": 2}, 9, 20, 5)
        day["new_agents"] = [{"id": "A3", "location": [10, 0], "joins_after": 2}]
        self.assertEqual(self.figures(day, *recipe("Assign by")), [1 + 9 + 9 + 5, 2 + 20, 0])
        self.assertIn("does not always choose the agent who starts nearest", self.explained)

    def test_at_most_five_packages_an_agent(self):
        day, edits = on_a_line({"A1": 3, "A2": 1, "A3": 2}, *[1] * 12), recipe("At most 5")
        self.assertEqual(self.figures(day, *edits, key="packages_delivered"), [2, 5, 5])
        full = self.save(on_a_line({"A1": 3}, *[1] * 6))
        self.assertEqual(
            call(self.main, full), (1, "", "day.json: package P6: every agent is full\n")
        )

    def test_return_to_the_start(self):
        self.assertEqual(self.figures(sample(), *recipe("Return to")), [128.28, 107.49, 28.28])
        self.assertNotIn("Total ", self.explained)
        self.assertIn("Best agent: A3\n", self.explained)
        self.assertIn("main.py now reports other figures", self.view("readings"))

    def test_package_ids_in_the_report(self):
        lists = self.figures(sample(), *recipe("Package IDs"), key="packages")
        self.assertEqual(lists, [["P1", "P4"], ["P2", "P5"], ["P3"]])

    def test_only_a2_may_take_a_heavy_package(self):
        day, edits = on_a_line({"A1": 1, "A2": 9}, 2, 3, 4), recipe("Only A2")
        day["packages"][1]["weight"], day["packages"][2]["weight"] = 21, 20
        self.assertEqual(self.figures(day, *edits), [1 + 2 + 2 + 4, 9 + 3])
        self.assertIn("does not always choose the agent who starts nearest", self.explained)
        self.assertIn("A2 (9, 0) 9.00 A1 (1, 0) 1.00 from P2 on", self.explained)
        alone = self.save({**day, "agents": {"A1": [1, 0]}})
        self.assertEqual(
            call(self.main, alone)[2], "day.json: package P2: nobody on duty may take it\n"
        )

    def test_each_gives_the_distances_that_the_manual_expects(self):
        page = (ROOT / "extras/CHANGING_A_RULE.md").read_text("utf-8")
        sections = [each for each in page.split("\n## ") if "distances become" in each]
        self.assertEqual(len(sections), 5)
        for section in sections:
            day = re.search(r"On `(\S+json)`|```json(.*?)```", section, re.S)
            day = json.loads(day[2] or (ROOT / day[1]).read_text())
            after, _, before = section.partition("distances become")[2].partition("they were")
            for said, edits in (after, recipe(section.splitlines()[0])), (before, []):
                if figures := [float(each) for each in re.findall(r"\d+\.\d\d", said)]:
                    self.assertEqual(self.figures(day, *edits), figures)

    def test_each_on_a_large_day(self):
        day = large_day()
        for title, rule in [
            ("Manhattan", {"metric": lambda a, b: abs(a[0] - b[0]) + abs(a[1] - b[1])}),
            ("Assign by", {"moving": True}),
            ("At most 5", {"most": 5}),
            ("Return to", {"home": True}),
            ("Package IDs", {}),
            ("Only A2", {"heavy": 20}),
        ]:
            self.change(*recipe(title))
            self.assertEqual(call(self.main, self.save(day))[::2], (0, ""))
            report = json.loads(Path("report.json").read_text())
            for agent, (total, names) in played(day, **rule).items():
                row = report[agent]
                self.assertEqual(
                    (row["total_distance"], row["packages_delivered"]), (total, len(names))
                )
                self.assertEqual(row.get("packages", names), names)


class Unscripted(Changed):
    def test_min_to_max(self):
        # Farthest from W1 is A3 (99.6), from W2 A1 (83.2), and from W3 A1 (97.1).
        change = "min(agents, key", "max(agents, key"
        self.assertEqual(self.figures(sample(), change, key="packages_delivered"), [3, 0, 2])

    def test_miles_change_no_assignment(self):
        # A2 is the nearer by 10 to 11, and goes 10 + 90.
        day = on_a_line({"A1": -11, "A2": 10, "A3": 12}, 90)
        self.assertEqual(self.figures(day, (FORMULA, FORMULA + " * 0.621")), [0, 62.1, 0])

    def test_time_of_arrival(self):
        change = MEASURE, 'distance(agents[agent], place) / {"A1": 1, "A2": 4}[agent]'
        self.assertEqual(self.figures(on_a_line({"A1": 1, "A2": 3}, 5), change), [0, 8])
        self.assertIn("does not always choose the agent who starts nearest", self.explained)

    def test_an_agent_off_sick(self):
        change = ON_DUTY, ON_DUTY + ' and a != "A1"'
        self.assertEqual(self.figures(sample(), change, key="packages_delivered"), [0, 4, 1])

    def test_another_tie_break(self):
        change = MEASURE, MEASURE.replace(", agent)", ", -int(agent[1:]))")
        self.assertEqual(self.figures(on_a_line({"A1": 1, "A2": -1}, 5), change), [0, 6])
        self.assertIn("A1 (1, 0) 1.00 tie with A1: main.py chooses A2\n", self.explained)

    def test_the_agents_in_another_order(self):
        backwards = "sorted(day.agents)", "sorted(day.agents, reverse=True)"
        day = {
            **on_a_line({"A1": 1, "A2": 50, "A3": 99}, 5),
            "warehouses": {"W1": [0, 0], "W2": [99, 0]},
        }
        day["packages"].append(package("P2", "W2", [90, 0]))
        self.assertEqual(self.figures(day, backwards), [9, 0, 6])
        self.assertEqual([line[:2] for line in self.screen.splitlines()[1:4]], ["A3", "A2", "A1"])
        self.assertNotIn("other figures", self.view("readings"))
        self.view("csv", self.save(on_a_line({"A1": 1})))

    def test_other_decimals(self):
        # A2 goes 18.0278 + 25 + 25 + 11.1803.
        for decimals, total, each in (3, "79.208", "39.604"), (1, "79.2", "39.6"):
            keys = "total_distance", "efficiency"
            self.change(*[(f"(score.{key}, 2)", f"(score.{key}, {decimals})") for key in keys])
            self.save(sample(), "data.json")
            self.assertIn(f'"total_distance": {total}, "efficiency": {each}', self.view("explain"))

    def test_another_formula_for_efficiency(self):
        change = "total / len(route)", "1 / total"
        self.figures(sample(), change)
        self.assertIn('"total_distance": 14.14, "efficiency": 0.07}', self.explained)
        self.assertIn("Best agent: A1\n", self.explained)

    def test_a_figure_under_another_name(self):
        self.figures(sample(), ('"efficiency": round', '"cost": round'), ("'efficiency'", "'cost'"))
        self.assertIn('"total_distance": 14.14, "cost": 14.14}', self.explained)

    def test_legs_that_are_not_the_distances_between_their_points(self):
        batching = (
            "= distance(position[agent], warehouse)",
            "= distance(position[agent], warehouse) * (position[agent] == day.agents[agent])",
        )
        round_trips = "to_destination = distance", "to_destination = 2 * distance"
        for edits, odd in (
            ([batching], ["P4, P5"]),
            ([round_trips], ["P1, P2, P3, P4, P5"]),
            ([], []),
        ):
            self.figures(sample(), *edits)
            for text in (
                self.explained,
                self.view("map"),
                self.view("delays"),
                Path("map.svg").read_text(),
            ):
                self.assertEqual(re.findall("The legs of (.*) are not", text), odd)

    def test_a_new_top_level_key(self):
        self.figures(sample(), (BEST, BEST + '    report["total"] = len(trips)\n'))
        self.save({**self.report, "total": 6}, "report.json")
        out = call(self.extras, "check", "data.json", "--against", "report.json")[1]
        self.assertIn("total: ours 5, theirs 6", out)

    def test_a_new_key_in_each_row(self):
        change = EFFICIENCY, EFFICIENCY + '            "pay": 7 * score.packages_delivered,\n'
        self.assertEqual(self.figures(sample(), change, key="pay"), [14, 14, 7])

    def test_another_rule_for_the_best_agent(self):
        self.figures(sample(), ("least = min(", "least = max("))
        self.assertIn("Best agent: A1\n", self.explained)

    def test_a_change_that_invents_or_loses_a_delivery_stops_every_view(self):
        for mistake, count in ("day.packages * 2", 10), ("day.packages[1:]", 4):
            self.change(("in day.packages:", f"in {mistake}:"))
            stopped = 1, "", f"data.json: {count} deliveries for 5 packages\n"
            self.assertEqual(call(self.main, self.save(sample(), "data.json")), stopped)
            self.assertFalse(Path("report.json").exists())
            for name in "explain", "csv", "map", "delays":
                self.assertEqual(call(self.extras, name), stopped)
