"""The rules: against reports worked by hand, and against the brute-force version."""

import json
import math
import random
from decimal import Decimal
from itertools import product
from pathlib import Path
from unittest import mock

import main
from test_cases.suite.exact import exact_report
from test_cases.suite.support import CASES, ROOT, SAMPLE, ScratchTest, call, package


def random_day(rng):
    """A small grid, so that ties are common, scaled and shifted so that floats blur them."""
    step = Decimal(rng.choice(["1", "0.1", "0.001", "12.3"]))
    shifts = [Decimal(rng.choice(["0", "-7.7", "500000"])) for _ in "xy"]

    def point():
        return [float(shift + step * rng.randint(-4, 4)) for shift in shifts]

    warehouses = {f"W{n}": point() for n in range(rng.randint(1, 5))}
    agents = {f"A{n}": point() for n in rng.sample(range(30), rng.randint(1, 12))}
    packages = [package(n, rng.choice(list(warehouses)), point()) for n in range(rng.randrange(15))]
    late = [
        {"id": f"A{n}x", "location": point(), "joins_after": rng.randrange(16)}
        for n in rng.sample(range(30), rng.randrange(4))
    ]
    return {"warehouses": warehouses, "agents": agents, "new_agents": late, "packages": packages}


def nearest(day):
    return list(main.assign_packages(day).values())


class Rules(ScratchTest):
    def report(self, path, *flags):
        status, _, err = call(main.main, path, *flags)
        self.assertEqual((status, err), (0, ""))
        return Path("report.json").read_bytes()

    def assert_exact(self, path, *flags):
        """Each figure is the exact one to half a cent, give or take float error."""
        text = Path(path).read_text(encoding="utf-8")
        report, exact = json.loads(self.report(path, *flags)), exact_report(text, bool(flags))
        self.assertEqual(list(report), list(exact))
        self.assertEqual(report.pop("best_agent"), exact["best_agent"], text)
        for agent, row in report.items():
            for key, figure in row.items():
                self.assertAlmostEqual(figure, float(exact[agent][key]), delta=0.005001, msg=text)

    def test_sample_in_both_schemas_gives_the_bytes_worked_in_assumptions(self):
        row = (
            '    "{}": {{\n        "packages_delivered": {},\n'
            '        "total_distance": {},\n        "efficiency": {}\n    }},\n'
        )
        rows = [("A1", 2, 121.21, 60.61), ("A2", 2, 79.21, 39.6), ("A3", 1, 14.14, 14.14)]
        expected = "{\n" + "".join(row.format(*r) for r in rows) + '    "best_agent": "A3"\n}'
        self.assertEqual(self.report(SAMPLE), expected.encode())
        self.assertEqual(self.report(ROOT / "base_case.json"), expected.encode())

    def test_every_case_gives_its_expected_bytes_and_agrees_with_brute_force(self):
        cases = sorted(CASES.glob("test_case_*.json"))
        self.assertGreaterEqual(len(cases), 10)
        for path in cases:
            with self.subTest(path.name):
                self.assertEqual(self.report(path), (CASES / "expected" / path.name).read_bytes())
                self.assert_exact(path)

    def test_random_days_agree_with_brute_force(self):
        rng = random.Random(1)
        for _ in range(300):
            self.assert_exact(self.save(random_day(rng)))
            self.assert_exact("day.json", "--independent")

    def test_independent_trips_each_leave_from_the_start(self):
        *rows, best = json.loads(self.report(SAMPLE, "--independent")).values()
        self.assertEqual([row["total_distance"] for row in rows], [78.28, 72.24, 14.14])
        self.assertEqual(best, "A3")

    def test_the_two_readings_can_name_different_best_agents(self):
        case = CASES / "test_case_readings_differ.json"
        self.assertEqual(json.loads(self.report(case))["best_agent"], "A2")
        self.assertEqual(json.loads(self.report(case, "--independent"))["best_agent"], "A1")

    def test_nearest_agents_are_exact_at_every_scale(self):
        rng = random.Random(2)
        scales = [("0", "1e-200"), ("0", "1e11"), ("999999999990", "0.001"), ("-0.7", "1e-14")]
        for shift, step in scales * 100:
            cells = {name: (rng.randint(-4, 4), rng.randint(-4, 4)) for name in "ABCDEFGW"}
            points = {
                name: tuple(Decimal(shift) + Decimal(step) * n for n in cell)
                for name, cell in cells.items()
            }
            (x0, y0), warehouse = cells.pop("W"), points.pop("W")
            squares = {name: (x - x0) ** 2 + (y - y0) ** 2 for name, (x, y) in cells.items()}
            day = main.Day({"W": warehouse}, points, [main.Package("P", "W", (0, 0))], {})
            tied = [name for name in cells if squares[name] == min(squares.values())]
            self.assertEqual(nearest(day), tied[:1])

    def test_near_ties_of_every_size_agree_with_whole_numbers(self):
        """Each number is a count of units, with at most 15 digits, so its square is exact."""
        rng, blurred = random.Random(5), 0
        for size in list(range(-6, 13)) * 60:
            # The warehouse may be large and the agents close by, or the other way round.
            home = [rng.randrange(4 * 10 ** rng.choice([0, 14])) for _ in "xy"]
            step = rng.randrange(1, 10 ** rng.choice([1, 7, 14]))
            ways = rng.sample([(3, 4), (-4, 3), (5, 0), (0, -5), (-3, -4), (4, -3)], 4)
            offsets = {
                n: (x * step + rng.choice([0, 0, 1]), y * step) for n, (x, y) in zip("ABCD", ways)
            }
            place, *starts = [
                (Decimal(f"{home[0] + x}e{size - 15}"), Decimal(f"{home[1] + y}e{size - 15}"))
                for x, y in [(0, 0), *offsets.values()]
            ]
            agents = dict(zip(offsets, starts))
            _, exact = min((x * x + y * y, name) for name, (x, y) in offsets.items())
            self.assertEqual(main.nearest_agent(place, agents), exact, (place, agents))
            blurred += exact != min(agents, key=lambda name: math.dist(agents[name], place))
        self.assertGreater(blurred, 100)  # Or floats alone would have passed.

    def test_a_tie_survives_float_noise_on_either_axis_alone(self):
        for flip, names in product((1, -1), ("AB", "BA")):
            low, middle, high = ((0, Decimal(f"500000.{n}"))[::flip] for n in "123")
            self.assertEqual(main.nearest_agent(middle, dict(zip(names, [low, high]))), "A")

    def test_the_nearest_rule_takes_any_positions(self):
        positions = {"A2": (3, 4), "A10": (5, 0), "B": (3, 4), "A1": (5, 1)}
        self.assertEqual(main.nearest_agent((0, 0), positions), "A10")
        self.assertEqual(main.nearest_agent((0, 0), {**positions, "C": (1, 1)}), "C")

    def test_a_tie_that_floats_miss_in_the_last_digit(self):
        # 300.06 and 400.08 are 3 and 4 times 100.02, and 500.1 is 5 times.
        for names in "AB", "BA":
            agents = dict(
                zip(names, [(Decimal("500.1"), 0), (Decimal("300.06"), Decimal("400.08"))])
            )
            self.assertEqual(main.nearest_agent((0, 0), agents), "A")

    def test_a_warehouse_is_searched_once_and_again_after_a_joiner(self):
        packages = [main.Package(str(n), "W", (0, 0)) for n in range(6)]
        day = main.Day({"W": (0, 0)}, {"A": (2, 0), "B": (1, 0)}, packages, {"B": 4})
        with mock.patch.object(main, "nearest_agent", wraps=main.nearest_agent) as search:
            self.assertEqual(nearest(day), ["A"] * 4 + ["B"] * 2)
        self.assertEqual(search.call_count, 2)

    def test_a_joiner_costs_no_search_of_a_warehouse_that_is_not_used(self):
        warehouses = {f"W{n}": (n, 0) for n in range(9)}
        packages = [main.Package(str(n), "W0", (0, 0)) for n in range(2)]
        day = main.Day(warehouses, {"A": (2, 0), "B": (1, 0)}, packages, {"B": 1})
        with mock.patch.object(main, "nearest_agent", wraps=main.nearest_agent) as search:
            self.assertEqual(nearest(day), ["A", "B"])
        self.assertEqual(search.call_count, 2)

    def test_the_best_agents_last_tie_break_is_the_id(self):
        for names in ["A2", "A10"], ["A10", "A2"]:
            self.assertEqual(main.best_agent(dict.fromkeys(names, main.Score(2, 8, 4))), "A10")

    def test_efficiencies_tie_within_float_noise_at_any_size(self):
        for size, (excess, best) in product([1e-9, 1, 1e12], [(1e-15, "A"), (1e-13, "B")]):
            longer = size * (1 + excess)
            scores = {"B": main.Score(1, size, size), "A": main.Score(1, longer, longer)}
            self.assertEqual(main.best_agent(scores), best)

    def test_the_same_trip_far_from_the_origin_is_a_tie_for_best(self):
        rng = random.Random(41)
        for _ in range(50):
            homes = {n: [rng.randrange(10**8), rng.randrange(10**8)] for n in "12"}
            starts = {n: [x / 10, y / 10] for n, (x, y) in homes.items()}
            ends = {n: [(x + 26) / 10, (y + 52) / 10] for n, (x, y) in homes.items()}
            packages = [package(n, n, end) for n, end in ends.items()]
            day = self.save({"warehouses": starts, "agents": starts, "packages": packages})
            self.assertEqual(json.loads(self.report(day))["best_agent"], "1")

    def test_a_hair_nearer_is_nearer_at_the_limit_of_digits(self):
        text = json.dumps(
            {"warehouses": {"W1": [-(10**12), 0]}, "agents": "?", "packages": [package()]}
        )
        far = "999999999999.99999999999999999"
        agents = f'{{"A": [{far}, 0.00000000000000001], "B": [{far}, 0]}}'
        report = json.loads(self.report(self.save(text.replace('"?"', agents))))
        self.assertEqual(report["best_agent"], "B")

    def test_short_trips_are_not_lost_beside_a_long_one(self):
        # Added one by one, each 0.0001 would be rounded to the 0.000122 between floats near 1e12.
        packages = [package(n, "W1", [0, 0.00005]) for n in range(10_000)]
        day = {"warehouses": {"W1": [0, 0]}, "agents": {"A1": [1e12, 0]}, "packages": packages}
        self.assertEqual(json.loads(self.report(self.save(day)))["A1"]["total_distance"], 1e12 + 1)

    def test_an_empty_day_has_no_best_agent(self):
        day = self.save({"warehouses": [], "agents": {}, "packages": []})
        self.assertEqual(self.report(day), b'{\n    "best_agent": null\n}')
