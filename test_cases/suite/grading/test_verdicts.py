"""The verdict on one report, and the cause given for a difference."""

from itertools import product

from test_cases.suite.grading.case import (
    DAY,
    RIGHT,
    ROWS,
    SHORT,
    SHORT_DAY,
    Submission,
    row,
)
from test_cases.suite.support import package


class Verdicts(Submission):
    def test_an_invented_agent(self):
        first, second = self.details({**RIGHT, "A9": row(2, 8, 4)})
        self.assertIn("A9 is not an agent of this day", first)
        self.assertEqual(second, "It has 5 deliveries for 3 packages.")
        for name in "Bob", "fleet-7", "Bestman", "summary":
            self.assertIn(f"{name} is not", self.details({**RIGHT, name: row(0, 8, 0)})[0])

    def test_an_extra_agent_with_the_winners_figures(self):
        for name in "A9", "N1", "Christopher":
            self.assertIn(f"{name} is not an agent", self.details({**RIGHT, name: ROWS["A2"]})[0])
        for name in "bestAgent", "Top Performer", "most_efficient_agent":
            self.assertEqual(self.details({**RIGHT, name: ROWS["A2"]}, "same values"), [])

    def test_a_key_like_the_agents_is_never_a_summary(self):
        for name, extra in product(["A10", "B1"], [ROWS["A2"], {**row(1, 9, 9), "near": "A2"}]):
            self.assertIn(f"{name} is not", self.details({**SHORT, name: extra}, day=SHORT_DAY)[0])

    def test_figures_written_as_text(self):
        said = 'It has figures written as text, such as "24.41", not as numbers.'
        self.assertEqual(self.details({**RIGHT, "A1": row(2, "24.41", "12.21")})[2:], [said])
        lines = self.details({**RIGHT, "A1": row("2", "20.83", "10.41")})
        self.assertEqual(lines[-1], 'It fits the reading "Independent".')

    def test_figures_cut_short(self):
        said = "It fits cutting figures short instead of rounding."
        self.assertEqual(self.details({**RIGHT, "A1": row(2, 24.41, 12.2)})[-1], said)  # 12.207
        # Six legs of √2 make 8.485, or 2.828 for each package.
        day = {**DAY, "packages": [package(f"P{n}", "W1", [1, 1]) for n in range(3)]}
        for figures in (8.48, 2.82), (8.4, 2.8), (8, 2):
            report = {"A1": row(3, *figures), "best_agent": "A1"}
            self.assertEqual(self.details(report, day=day)[-1], said)
        self.assertNotIn("cutting", str(self.details({**RIGHT, "A1": row(2, 24.4, 12.21)})))

    def test_an_idle_stranger_or_a_summary_passes(self):
        more = {"A9": row(0, 0, None), "all_7": row(3, 29.41, 9.8), "top_performer": ROWS["A2"]}
        more.update(checked={"packages_delivered": 3}, winner={"id": "A2", **ROWS["A2"]})
        more.update(mean=row(1.5, 14.71, 9.8), roughly=row(3, 29, 10))
        remark = "Not in this day, but idle, so no difference: A9."
        self.assertEqual(self.details({**RIGHT, **more}, "same values"), [remark])

    def test_rows_under_a_key(self):
        listed = [{"agent_id": name, **figures} for name, figures in ROWS.items()]
        trips = [{"id": "P1", "total_distance": 6.41}]
        for report, place in [
            ({"agents": ROWS, "best_agent": "A2"}, 'under "agents"'),
            ({"report": RIGHT}, 'under "report"'),
            ({"trips": trips, "rows": listed, "best_agent": "A2"}, 'in a list under "rows"'),
        ]:
            (line,) = self.details(report, "other shape")
            self.assertIn(f"The values agree, but lie {place}", line)
        wrong = {"agents": {**ROWS, "A9": row(1, 1, 1)}, "best_agent": "A2"}
        self.assertIn("A9 is not", self.details(wrong)[0])
        self.details({"agents": listed * 2, "best_agent": "A2"}, "error")

    def test_not_rounded(self):
        report = {**RIGHT, "A1": row(2, 23 + 2**0.5, (23 + 2**0.5) / 2)}
        lines = ["The figures are right, but not rounded to 2 decimals."]
        self.assertEqual(self.details(report), lines)
        self.assertNotIn("right", str(self.details({**RIGHT, "A1": row(2, 24.411, 12.21)})))

    def test_each_leg_rounded(self):
        # Six legs of √2 make 8.485, and six of 1.41 make 8.46. Three trips of 2.83 make 8.49.
        day = {**DAY, "packages": [package(f"P{n}", "W1", [1, 1]) for n in range(3)]}
        report = {"A1": row(3, 8.46, 2.82), "best_agent": "A1"}
        self.assertEqual(
            self.details(report, day=day)[-1], "It fits rounding each leg before adding."
        )

    def test_a_cause_is_worded_as_a_fit(self):
        by_most = "choosing the best agent by the most packages or the most distance per package"
        independent = row(2, 20.83, 10.41)
        for change, cause in [
            (
                {"A1": row(2, 24.41, 0.08), "A2": row(1, 5, 0.2)},
                "an efficiency of packages / distance",
            ),
            ({"best_agent": "A1"}, by_most),
            ({"A1": independent, "best_agent": "A1"}, f'the reading "Independent", with {by_most}'),
            ({"A1": row(2, 24.4, 12.2)}, "rounding to one decimal"),
            ({"A1": row(2, 20.8, 10.4)}, 'the reading "Independent", with rounding to one decimal'),
        ]:
            self.assertIn(f"It fits {cause}.", self.details({**RIGHT, **change}))

    def test_with_no_fit_for_every_figure_only_the_differences_are_listed(self):
        for change in [
            {"A1": row(2, 24.41, 7)},
            {"A1": row(2, 19, 9.5)},
            {"A1": row(1, 6.41, 6.41), "A2": row(2, 9, 4.5)},
            {"A1": row(2, 20.83, 10.45)},  # The distance of "Independent", but not its efficiency.
            {"A1": row(2, 20.84, 10.41)},
            {"A1": row(2, 20.83, 10.41), "A2": None, "best_agent": "A1"},
            {"A1": row(2, 20.83, 10.41), "best_agent": "nobody"},
            {"A1": row(2, 20.83, 10.41), "A9": row(1, 1, 1)},
            {"A1": row(2, None, 9)},
            {"A1": row(None, 19, 9)},
        ]:
            for line in self.details({**RIGHT, **change}):
                self.assertRegex(line, "ours .*, theirs |is not an agent|deliveries for")

    def test_each_cause_that_fits_is_named(self):
        # 5 + 10 + √2 is 16.414, or 2.7357 for each of six. The float of 16.41 / 6 is under 2.735.
        doors = [[0, 1]] * 5 + [[1, 1]]
        packages = [package(f"P{n}", "W1", door) for n, door in enumerate(doors)]
        day = {**DAY, "agents": {"A1": [3, 4]}, "packages": packages}
        lines = self.details({"A1": row(6, 16.41, 2.73), "best_agent": "A1"}, day=day)
        self.assertEqual(lines[1], "It fits rounding the total before dividing.")
        self.assertIn("It also fits cutting figures short instead of rounding.", lines)

    def test_one_decimal(self):
        lines = self.details({**RIGHT, "A1": row(2, 24.4, 12.2)})
        self.assertIn("The figures agree to one decimal.", lines)
        self.assertNotIn("agree", str(self.details({**RIGHT, "A1": row(2, 20.8, 10.4)})))

    def test_the_count_is_a_list_of_packages(self):
        agree = "The figures agree, but the count is a list of packages."
        for listed in ["P1", "P2"], [{"id": "P1"}, {"id": "P2"}]:
            self.assertEqual(self.details({**RIGHT, "A1": row(listed, 24.41, 12.21)})[-1], agree)
        self.assertEqual(
            self.details({**RIGHT, "A1": row(["P1", "P2"], 20.83, 10.41)})[-2:],
            ["The count is a list of packages.", 'It fits the reading "Independent".'],
        )
        for listed in ["P1"], [7, 8]:
            self.assertNotIn("agree", str(self.details({**RIGHT, "A1": row(listed, 24.41, 12.21)})))

    def test_other_names_fail_and_say_whether_the_figures_agree(self):
        for keys in ("count", "km", "efficiency"), ("numPackages", "dist", "kmPerPackage"), "nde":
            right = {agent: dict(zip(keys, ROWS[agent].values())) for agent in ROWS}
            for report in {**right, "best_agent": "A2"}, {"rows": right, "best": "A2"}:
                line = self.details(report)[0]
                self.assertIn("The figures agree, but", line)
                self.assertIn(f'"{keys[1]}" for total_distance', line)
            wrong = {**right, "A1": {**right["A1"], keys[1]: 99}, "best_agent": "A2"}
            first, second, *_ = self.details(wrong)
            self.assertIn("The figures differ", first)
            self.assertEqual(second, "A1 total_distance: ours 24.41, theirs 99")
            self.assertIn("The figures differ", self.details({**right, "best": "A1"})[0])

    def test_other_names_beside_a_missing_field_or_with_none_of_our_figures(self):
        some = {"A1": {"km": 24.41}, "A2": {"km": 5}, "best_agent": "A2"}
        self.assertIn("These figures agree", self.details(some)[0])
        self.assertIn("The figures differ", self.details({**some, "A2": None})[0])
        none = {"A1": {"x": 77}, "A2": {"x": 88}, "best_agent": "A2"}
        self.assertIn('Nor are our figures under "x".', self.details(none))

    def test_distances_only(self):
        for rows in (
            {"A1": 24.41, "A2": 5},
            {"A1": {"total_distance": 24.41}, "A2": {"total_distance": 5}},
        ):
            self.assertEqual(
                self.details(rows),
                [
                    'best_agent: ours "A2", theirs missing',
                    "Missing for every agent: packages_delivered, efficiency.",
                ],
            )

    def test_the_shortest_chained_day(self):
        # The near door first: 1 + 2 + 2 + 10. In file order it is 1 + 10 + 10 + 2.
        doors = [package("P1", "W1", [6, 8]), package("P2", "W1", [0, 2])]
        day = {**DAY, "agents": {"A1": [0, 1]}, "packages": doors}
        lines = self.details({"A1": row(2, 15, 7.5), "best_agent": "A1"}, day=day)
        self.assertEqual(lines[-1], "It fits the shortest chained day.")

    def test_an_idle_agents_efficiency_that_is_no_number(self):
        for value, shown in ("N/A", '"N/A"'), (float("inf"), "Infinity"):
            lines = self.details({**SHORT, "A1": row(0, 0, value)}, day=SHORT_DAY)
            self.assertEqual(lines[-1], f"It fits giving an idle agent the efficiency {shown}.")
        lines = self.details({**SHORT, "A1": row(0, 0, None)}, "same values", SHORT_DAY)
        self.assertEqual(lines, ["An idle agent's efficiency of null counts as 0: A1."])
