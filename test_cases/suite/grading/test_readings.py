"""The readings table, and the shortest day against trying every order."""

import itertools
import math
import random
import re

from extras.__main__ import main as extras
from extras.grading.readings import shortest_day
from main import Day, Package
from test_cases.suite.support import CASES, ScratchTest, call, package, sample


def length(day, pairs):
    """Of a day played as (agent, package) pairs, in order."""
    position, total = dict(day.agents), 0
    for agent, (_, warehouse, door) in pairs:
        pickup = day.warehouses[warehouse]
        total += math.dist(position[agent], pickup) + math.dist(pickup, door)
        position[agent] = door
    return total


class Readings(ScratchTest):
    def table(self, day):
        status, out, err = call(extras, "readings", self.save(day))
        self.assertEqual((status, err), (0, ""))
        return re.sub(" +", " ", out)

    def test_the_sample(self):
        rows = [" ".join(line.split()[-4:]) for line in self.table(sample()).splitlines()[1:8]]
        self.assertEqual(
            rows,
            [
                "A3 121.21 79.21 14.14",
                "A3 78.28 72.24 14.14",
                "A3 121.21 79.21 14.14",
                "A3 128.28 107.49 28.28",
                "A3 93.13 74.65 14.14",
                "A3 57.27 60.83 14.14",
                "A3 64.14 36.18 7.07",  # 50 + √200; √125 + 25; √50.
            ],
        )

    def test_rows_shorter_than_the_shortest_are_explained(self):
        self.assertIn("Some readings beat it", self.table(sample()))
        self.assertNotIn("beat it", self.table(sample(agents={"A1": [0, 0]}, packages=[package()])))

    def test_a_day_on_a_line(self):
        # Ours: A1 goes 1 + 10 + 10 + 3. Otherwise A2 takes P2, for 2 + 3.
        packages = [package("P1", "W1", [10, 0]), package("P2", "W1", [3, 0])]
        out = self.table(sample(agents={"A1": [1, 0], "A2": [2, 0]}, packages=packages))
        self.assertIn("Assigned by current position 16.00 A2 11.00 5.00\n", out)
        self.assertIn("Shortest chained day 16.00 ", out)
        self.assertIn("Our rule is 8.00 (50.0%) above", out)

    def test_the_shortest_day_is_the_least_of_every_order_and_every_agent(self):
        rng = random.Random(9)

        def point():
            return rng.randint(0, 9), rng.randint(0, 9)

        for size in [0, 1, 2, 3, 4] * 4 + [5]:
            packages = [Package(str(n), rng.choice("VW"), point()) for n in range(size)]
            agents = {name: point() for name in "ABC"[: rng.randint(1, 3)]}
            day = Day({"V": point(), "W": point()}, agents, packages, {})
            least = min(
                length(day, zip(takers, order))
                for order in itertools.permutations(packages)
                for takers in itertools.combinations_with_replacement(agents, size)
            )
            pairs = [(agent, each) for agent, own in shortest_day(day).items() for each in own]
            self.assertCountEqual([each for _, each in pairs], packages)
            self.assertAlmostEqual(length(day, pairs), least)

    def test_what_is_left_out_says_why(self):
        joiners = (CASES / "test_case_agent_joins_mid_day.json").read_text()
        many = sample(agents={n: [n, 0] for n in range(11)})
        for day, words in [
            (joiners, "when each agent joins"),
            (many, "12 packages and 10 agents"),
            (sample(packages=list(map(package, range(13)))), "12 packages and 10 agents"),
            (sample(packages=list(map(package, range(2100)))), 'door first" is left out'),
        ]:
            out = self.table(day)
            self.assertIn(words, out)
            self.assertNotIn("Shortest chained day", out)
        self.assertIn("Reading Total Best\n", self.table(many))

    def test_an_empty_day(self):
        self.assertIn(
            "Shortest chained day 0.00 none\n", self.table(sample(agents={}, packages=[]))
        )
