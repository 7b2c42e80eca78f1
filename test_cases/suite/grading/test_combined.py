"""One file that holds several reports, each under a day's name."""

from extras.__main__ import main as extras
from test_cases.suite.grading.case import DAY, RIGHT, ROWS, SHORT, SHORT_DAY, WRONG, Submission
from test_cases.suite.support import call

DAYS = {"in/case_1.json": DAY, "in/case_2.json": SHORT_DAY}


class Combined(Submission):
    def test_each_is_graded_by_its_key_and_the_row_names_file_and_key(self):
        for form in "case_{}", "Case-0{}.json", "in/case_{}.json", "C:\\in\\case_{}.json", "{}":
            for first, verdict in (RIGHT, "same values"), (SHORT, "different"):
                reports = {form.format(1): first, form.format(2): SHORT}
                for document in reports, {"passed": 2, "results": reports}:
                    verdicts = self.check({**DAYS, "all.json": document}, "in")
                    self.assertEqual(verdicts, [verdict, "same values"])
                    self.assertEqual(self.status, verdict == "different")
        self.assertIn('Paired with all.json["results"]["1"]\n', self.out)
        self.assertIn("1 report right, 1 wrong", self.tally)

    def test_a_wrong_or_empty_section_fails_beside_right_files(self):
        files = {**DAYS, "out/case_1.json": RIGHT, "out/case_2.json": SHORT}
        for more, status in [
            ({"case_1": RIGHT}, 0),
            ({"case_1": WRONG}, 1),
            ({"case_1": {}}, 1),
            ({"case_1": {"error": "crashed"}}, 1),
            ({"last_run": WRONG}, 1),
            (WRONG, 1),
            ({"case_3": {"A1": ROWS["A2"]}}, 0),
        ]:
            self.check({**files, "summary.json": {"case_2": SHORT, **more}}, "in")
            self.assertEqual(self.status, status, more)
        self.assertIn('For another day: summary.json["case_3"]', self.out)

    def test_rows_beside_the_sections_are_a_report_too(self):
        document = {"case_1": RIGHT, "case_2": SHORT, **WRONG}
        verdicts = self.check({**DAYS, "all.json": document}, "in")
        self.assertEqual(verdicts, ["same values", "different", "same values"])

    def test_one_day_against_the_one_file(self):
        both = self.save({"case_1": WRONG, "case_2": SHORT}, "all.json")
        for name, day, status in ("case_1.json", DAY, 1), ("case_2.json", SHORT_DAY, 0):
            found, out, _ = call(extras, "check", self.save(day, name), "--against", both)
            self.assertEqual((found, "For another day" in out), (status, True))

    def test_rows_under_the_key_data_are_one_report_in_another_shape(self):
        self.details({"data": ROWS, "best_agent": "A2"}, "other shape")
