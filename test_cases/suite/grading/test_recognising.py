"""What a file holds decides whether it is a report. Its name counts only in a doubt."""

from itertools import product

from test_cases.suite.grading.case import (
    DAY,
    RIGHT,
    ROWS,
    SHORT,
    SHORT_DAY,
    WRONG,
    Submission,
    row,
)

SOUND = {"data.json": DAY, "expected.json": RIGHT}
DAYS = {"in/case_1.json": DAY, "in/case_2.json": SHORT_DAY}
RENAMED = {"A1": {"n": 2, "d": 99}, "A2": {"n": 1, "d": "5 km"}}
REPORT_NAMES = "delivery_report", "finalOutput", "test_results", "out", "old/data"
OTHER_NAMES = "x", "out_of_range", "reporter", "data_routes"


class Recognising(Submission):
    def assert_reports(self, contents, names, are_reports, beside=SOUND):
        for content, name in product(contents, names):
            self.check({**beside, f"{name}.json": content})
            is_listed = f"nor report: {name}.json" in self.out
            self.assertEqual((self.status, is_listed), (are_reports, not are_reports), content)

    def test_rows_of_figures_make_a_report_whatever_the_names(self):
        contents = [
            RENAMED,
            {"fleet": [{"rider": name, **figures} for name, figures in RENAMED.items()]},
            {name: {"stats": figures} for name, figures in ROWS.items()},
            {"A1": RENAMED["A1"]},
            {"Agent 1": ROWS["A1"], "Agent 2": ROWS["A2"], "best_agent": "Agent 2"},
            {"agents": RENAMED, "packages": 3},
        ]
        self.assert_reports(contents[:-1], OTHER_NAMES, True)
        self.assert_reports(contents, ["delivery_report"], True)

    def test_no_word_hides_an_agent(self):
        day = {**DAY, "agents": {"test_A1": [1, 1], "top_day": [101, 0]}}
        right = {"test_A1": ROWS["A1"], "top_day": ROWS["A2"], "best_agent": "top_day"}
        self.assertEqual(self.check({"data.json": day, "final.json": right}), ["same values"])

    def test_a_name_decides_for_a_file_that_is_empty_broken_or_has_one_figure_each(self):
        contents = {}, [], "", "{", {"km": {"A1": 24.41, "A2": 5}}, {"A1": [2, 24.41, 12.21]}
        self.assert_reports(contents, REPORT_NAMES, True)
        self.assert_reports(contents, OTHER_NAMES, False)
        self.assert_reports([{"A1": 4, "A2": 9}], ["delay_report"], False)

    def test_a_sound_file_with_no_figure_for_an_agent_is_never_a_report(self):
        contents = [
            {"passed": 10, "failed": 0},
            {"A1": ["P1", "P2"], "A2": ["P3"]},
            {"A1": {"P1": 6.41, "P2": 18}, "A2": {"P3": 5}},
            {"A1": {"x": 1, "y": 1}, "A2": {"x": 101, "y": 0}},
            {"A1": {"delay": 4, "minutes": 28}, "A2": {"delay": 0, "minutes": 5}},
            {"W1": row(2, 18, 9), "W2": row(1, 4, 4)},
            [{"file": "data.json", "agent": "A1", **ROWS["A1"]}],
            [{"best": "A1", "n": 2, "d": 9}, {"best": "A2", "n": 1, "d": 5}],
        ]
        self.assert_reports(contents, ["report", "x"], False)

    def test_a_list_of_trips_is_no_report(self):
        legs = {"fetch": 1.41, "deliver": 5}
        contents = [
            [{"agent": "A1", "id": "P1", **legs}, {"agent": "A2", "id": "P3", **legs}],
            [{"agent": "A1", "package": 1, **legs}],
            {"legs": [{"agent": "A1", **legs}] * 2, "best_agent": "A2"},
        ]
        self.assert_reports(contents, ["output", "x"], False)

    def test_the_best_agents_row_alone_is_no_report_unless_it_is_named_as_one(self):
        keyed = [{"A2": ROWS["A2"]}, [{"id": "A2", **ROWS["A2"]}]]
        self.assert_reports(keyed, ["x", "best_agent_report", "top/data"], False)
        self.assert_reports([SHORT, {"A1": ROWS["A1"]}], ["top_performer"], False)
        self.assert_reports(keyed, ["report"], True)
        self.assert_reports([SHORT], ["x"], True)

    def test_the_entries_of_a_list_may_be_reports(self):
        for entry in [
            lambda n, report: {"file": f"in/case_{n}.json", "report": report},
            lambda n, report: {"case": n, **report},
            lambda n, report: report,
        ]:
            for first, verdict in (RIGHT, "same values"), (WRONG, "different"):
                listed = [entry(1, first), entry(2, SHORT)]
                for document in listed, {"ran": 2, "runs": listed}:
                    verdicts = self.check({**DAYS, "all.json": document})
                    self.assertEqual(verdicts, [verdict, "same values"])
        self.assertIn('Paired with all.json["runs"][1]\n', self.out)

    def test_an_entry_goes_by_its_label(self):
        for key, form in ("file", "case_{}.json".format), ("test_case", int):
            listed = [{key: form(1), "got": SHORT}, {key: form(2), "got": RIGHT}]
            self.assertEqual(self.check({**DAYS, "all.json": listed}), ["different"] * 2)

    def test_a_list_inside_a_report_is_an_extra_key(self):
        self.details({**RIGHT, "history": [WRONG]}, "same values")

    def test_a_refused_day_fails_only_by_its_name_or_its_report(self):
        bad = {**DAY, "agents": {}}
        for more, status in [
            ({"tests/no_agents.json": bad}, 0),
            ({"tests/no_agents.json": bad, "tests/expected.json": RIGHT}, 0),
            ({"invalid_1.json": bad, "out_of_range.json": bad}, 0),
            ({"no_agents.json": bad, "no_agents_report.json": {}}, 1),
            ({"base_case.json": bad}, 1),
            ({"tests/test_case_3.json": bad}, 1),
        ]:
            self.check({**SOUND, **more})
            self.assertEqual((self.status, "refused as a day" in self.out), (status, not status))
            self.assertEqual("no agents" in self.err, status)
