"""The README's live changes, each made on a copy of main.py and checked on days worked by hand."""

import json
import types
from pathlib import Path

from test_cases.suite.support import ROOT, ScratchTest, call, package, sample

NEAREST = "        nearest = remembered[package.warehouse]\n"
SCORES = "    scores = score_agents(day.agents, trips)\n"


def on_a_line(agents, *doors):
    """One warehouse at 0, with every agent and door on the x axis."""
    return {
        "warehouses": {"W1": [0, 0]},
        "agents": {name: [x, 0] for name, x in agents.items()},
        "packages": [package(f"P{n}", "W1", [x, 0]) for n, x in enumerate(doors, start=1)],
    }


class LiveChanges(ScratchTest):
    def run_changed(self, day, *edits):
        part_one, heading, part_two = (ROOT / "main.py").read_text().partition("# PART TWO")
        for old, new in edits:
            self.assertEqual(part_one.count(old), 1)
            part_one = part_one.replace(old, new)
        changed = types.ModuleType("changed")
        exec(part_one + heading + part_two, vars(changed))
        return call(changed.main, self.save(day))

    def figures(self, day, *edits, key="total_distance"):
        self.assertEqual(self.run_changed(day, *edits)[::2], (0, ""))
        *rows, _ = json.loads(Path("report.json").read_text()).values()
        return [row[key] for row in rows]

    def test_assign_by_current_position(self):
        change = """\
        nearest = nearest_agents(warehouse, on_duty)
        on_duty[nearest[0]] = package.destination
"""
        # A1 ends at 9, so A2 takes P2 and ends at 20. A3 joins at 10, too far to beat A1 to P3.
        day = on_a_line({"A1": 1, "A2": 2}, 9, 20, 5)
        day["new_agents"] = [{"id": "A3", "location": [10, 0], "joins_after": 2}]
        self.assertEqual(self.figures(day, (NEAREST, change)), [1 + 9 + 9 + 5, 2 + 20, 0])

    def test_manhattan_distance(self):
        change = "return dx * dx + dy * dy", "return (abs(dx) + abs(dy)) ** 2"
        # Both are 0.7 away by the streets, so A1 wins the tie. In a straight line A2 is nearer.
        day = sample(agents={"A2": [0.3, 0.4], "A1": [0.7, 0]}, packages=[package()])
        self.assertEqual(self.figures(day, change), [7.7, 0])

    def test_return_to_the_start(self):
        change = """\
    ends = {trip.agent: trip.package.destination for trip in trips}
    for agent, end in ends.items():
        count, total = scores[agent]
        scores[agent] = Score(count, total + distance(end, day.agents[agent]))
"""
        self.assertEqual(self.figures(sample(), (SCORES, SCORES + change)), [128.28, 107.49, 28.28])

    def test_at_most_five_packages_an_agent(self):
        change = """\
        free = {agent: on_duty[agent] for agent in on_duty if taken[agent] < 5}
        if not free:
            raise FastBoxError("every agent is full")
        nearest = nearest_agents(warehouse, free)
        taken[nearest[0]] += 1
"""
        joining = "    joining = agents_joining(day)\n"
        edits = (NEAREST, change), (joining, joining + "    taken = Counter()\n")
        day = on_a_line({"A1": 3, "A2": 1, "A3": 2}, *[1] * 12)
        self.assertEqual(self.figures(day, *edits, key="packages_delivered"), [2, 5, 5])

    def test_package_ids_in_the_report(self):
        change = """\
    rows = report_rows(scores)
    for agent in rows:
        rows[agent]["packages"] = [trip.package.id for trip in trips if trip.agent == agent]
    return {**rows,"""
        self.assertEqual(
            self.figures(sample(), ("    return {**report_rows(scores),", change), key="packages"),
            [["P1", "P4"], ["P2", "P5"], ["P3"]],
        )

    def test_a_change_that_invents_or_loses_a_delivery_writes_no_report(self):
        trips = "list(simulate(day, args.independent))"
        for mistake, count in (" * 2", 10), ("[1:]", 4):
            self.assertEqual(
                self.run_changed(sample(), (trips, trips + mistake)),
                (1, "", f"no report: {count} deliveries for 5 packages\n"),
            )
            self.assertFalse(Path("report.json").exists())
