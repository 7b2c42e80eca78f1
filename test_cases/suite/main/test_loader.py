"""Day files as people save them, and the message for each way that one can be wrong."""

import json
import os
import random
import re
from pathlib import Path
from unittest import mock

import main
from test_cases.suite.damage import damage, damage_bytes
from test_cases.suite.support import CASES, ROOT, SAMPLE, ScratchTest, call, package, sample

TEXT = SAMPLE.read_text()


class Loader(ScratchTest):
    def assert_refused(self, content, *words):
        with self.subTest(words):
            status, out, err = call(main.main, self.save(content))
            self.assertEqual((status, out, os.listdir()), (1, "", ["day.json"]))
            self.assertRegex(err, r"\Aday\.json: .{1,300}\n\Z")
            self.assertTrue(err[:-1].isprintable())
            for word in words:
                self.assertIn(word, err)
            return err

    def test_encodings_and_line_ends(self):
        text = TEXT.replace("A1", "Zoë").replace("\n", "\r\n")
        for encoding in "utf-8", "utf-16-le", "utf-16-be", "utf-32-le":
            for mark in "", "\ufeff":
                day = main.load_day(self.save((mark + text).encode(encoding)))
                self.assertEqual(day.agents, {"Zoë": (5, 5), "A2": (60, 60), "A3": (95, 30)})

    def test_integer_ids_are_text_and_both_warehouse_keys_may_agree(self):
        day = sample(warehouses={"7": [0, 0]}, packages=[package(0, 7, warehouse_id="7")])
        self.assertEqual(main.load_day(self.save(day)).packages, [("0", "7", (3, 4))])

    def test_an_unknown_top_level_key_is_a_warning(self):
        status, _, err = call(main.main, self.save(sample(weather="rain")))
        self.assertEqual(
            (status, err), (0, "day.json: warning: ignored the unknown key 'weather'\n")
        )

    def test_an_unknown_key_in_an_entry_changes_nothing(self):
        day = json.loads((ROOT / "base_case.json").read_text())
        day["agents"][1]["phone"] = 2
        for entry in day["packages"]:
            entry["kg"] = 1
        status, _, err = call(main.main, self.save(day))
        self.assertEqual((status, err), (0, ""))
        self.assertEqual(Path("report.json").read_bytes(), (ROOT / "report.json").read_bytes())

    def test_broken_json_shows_the_place_and_guesses_no_cause(self):
        self.assert_refused(TEXT.replace('"agents"', "\u201cagents\u201d"), "\u201cagents\u201d")
        err = self.assert_refused('{"a": [1]\n "b": 2}', "line 2 column 2", '"b": 2')
        self.assertNotIn("stray", err)

    def test_a_joiner_under_agents_points_to_new_agents(self):
        for key in "joins_after", "join_time", "JoinsAt", "availableAfter":
            late = {"id": "A2", "location": [3, 4], key: 1}
            self.assert_refused(sample(agents=[late]), "A2", repr(key), "belongs in new_agents")

    def test_joiners_under_an_unknown_key_are_refused(self):
        late = {"id": "A9", "location": [3, 4], "starts_after": 1}
        for key, section in [
            ("new_agent", [late]),
            ("late", [7, late]),
            ("late", late),
            ("shifts", {"noon": [{"A9": {"position": [3.5, 4]}}]}),
            ("extra", {"A9": [3, 4]}),
            ("late", [{"id": "A9", "x": 3, "y": 4, "joins_after": 1}]),
            ("joins_after", {"A2": 1}),
        ]:
            self.assert_refused(sample(**{key: section}), repr(key), "belongs in new_agents")

    def test_no_word_changes_the_report(self):
        agents = [
            {"id": name, "location": start, "date_joined": "2020", "afternoons": True}
            for name, start in sample()["agents"].items()
        ]
        for key, value in [
            ("notes", ["A4 may join next week", "joins_after"]),
            ("agent_speeds", {"A1": 30, "A2": 22.5}),
            ("size", [100, 100]),
            ("plan", {"A1": ["P1", "P4"], "A2": [1, 2, 3], "A3": [True, False], "A4": [1, "P2"]}),
        ]:
            day = self.save(sample(agents=agents, **{key: value}))
            status, out, err = call(main.main, day, "-o", "-")
            self.assertEqual((status, out), (0, (ROOT / "report.json").read_text()))
            self.assertIn(f"ignored the unknown key {key!r}", err)

    def test_a_point_is_found_at_any_depth(self):
        nested = {"A9": [3, 4]}
        for _ in range(5000):
            nested = [nested]
        self.assertTrue(main.may_hold_a_joiner(nested))

    def test_a_misspelt_section_shows_the_keys_that_the_file_has(self):
        self.assert_refused(TEXT.replace('"packages"', '"pakages"'), "'packages'", "'pakages'")

    def test_a_faulty_package_is_named_however_much_else_it_holds(self):
        notes = dict.fromkeys(["customer", "address", "phone", "instructions"], "x" * 30)
        entry = {**notes, "id": "P3", "warehouse": "W1"}
        self.assert_refused(sample(packages=[entry]), "package P3: destination is missing")
        pasted = {**entry, "warehouse": "W1\u00a0"}
        self.assert_refused(sample(packages=[pasted]), "package P3: warehouse", "not printable")

    def test_a_repeated_id_is_the_only_one_named(self):
        day = sample(packages=[package(name) for name in ("P1", "P2", "P4", "P4")])
        self.assertEqual(re.findall(r"P\d", self.assert_refused(day)), ["P4"])

    def test_a_trailing_comma_shows_the_text_nearby(self):
        self.assert_refused(TEXT.replace("[40, 80]}", "[40, 80]},"), "[40, 80]},")

    def test_a_space_in_an_id_can_be_seen(self):
        self.assert_refused(sample(packages=[package("P5", "W2 ")]), "P5", "'W2 '")

    def test_an_id_at_the_top_level_stays_text(self):
        self.assert_refused({"id": "\x1b[2J" + "x" * 999}, "'warehouses' is missing")

    def test_a_missing_or_unreadable_file(self):
        os.mkdir("folder")
        for path in "missing.json", "folder":
            status, _, err = call(main.main, path)
            self.assertEqual(status, 1)
            self.assertRegex(err, rf"\A.+'{path}'\n\Z")

    def test_text_that_is_not_json(self):
        for empty in b"", " \r\n\t", "\ufeff", "\n".encode("utf-16"):
            self.assert_refused(empty, "the file is empty")
        self.assert_refused(TEXT.replace("A1", "Zoë").encode("cp1252"), "save it as UTF-8")
        for bad in '{\n  "agents": ?}', "// my day\n" + TEXT:
            with self.assertRaises(ValueError) as caught:  # Python's own words say where.
                json.loads(bad)
            self.assert_refused(bad, "not valid JSON", str(caught.exception))

    def test_limits(self):
        self.assert_refused("[" * 1_000_000, "not valid JSON")
        for huge in "9" * 5000, "1e" + "9" * 30:
            self.assert_refused(TEXT.replace("105", huge))
        self.assert_refused(sample(agents={"A1": [0, -1.000001e12]}), "A1: location", "1e12")
        day = main.load_day(self.save(sample(agents={"A1": [1e12, -(10**12)]})))
        self.assertEqual(day.agents, {"A1": (1e12, -1e12)})
        for size, status in (512 * 2**20, 0), (512 * 2**20 + 1, 1):
            with mock.patch.object(Path, "stat", return_value=mock.Mock(st_size=size)):
                found, _, err = call(main.main, self.save(TEXT), "-o", "-")
            self.assertEqual((found, "512 MiB" in err), (status, status))

    def test_missing_parts_and_wrong_types(self):
        self.assert_refused([1], "expected an object with warehouses")
        self.assert_refused({"warehouses": {}, "Agents": {}}, "'agents' is missing", "'Agents'")
        self.assert_refused(sample(agents=None), "agents must be a list")
        self.assert_refused(sample(packages={}), "packages must be a list")
        self.assert_refused(sample(packages=[package(), "P2"]), "packages: entry 2")
        self.assert_refused(sample(agents=[{"id": "A1", "at": 1}]), "A1: location is missing")
        self.assert_refused(sample(packages=[{"id": "P1"}]), "P1: warehouse is missing")

    def test_a_repeated_id_names_its_section(self):
        self.assert_refused(sample(packages=[package(1), package("1")]), "packages: '1' appears")
        twins = [{"id": "A", "location": [0, 0], "joins_after": 1}] * 2
        for section in "warehouses", "agents", "new_agents":
            self.assert_refused(sample(**{section: twins}), f": {section}: 'A' appears twice")

    def test_a_repeated_key(self):
        self.assert_refused(TEXT.replace('"A3"', '"A2"'), "'A2' appears twice")
        self.assert_refused(TEXT.replace('"P3",', '"P3", "warehouse": 1,'), "'warehouse' appears")

    def test_packages_that_cannot_be_delivered(self):
        unknown = sample(packages=[package("P3", "W9")])
        self.assert_refused(unknown, "day.json: package P3: unknown warehouse 'W9'\n")
        self.assert_refused(sample(packages=[package(warehouse_id="W2")]), "P1", "disagree")
        self.assert_refused(sample(agents={}), "package P1", "no agents")

    def test_bad_points(self):
        nan, inf = float("nan"), float("inf")
        for point in (
            [nan, 0],
            [0, inf],
            [True, 0],
            ["5", 0],
            [1, 2, 3],
            [1],
            "12",
            {"x": 1, "y": 2},
            None,
            [10**400, 0],
        ):
            self.assert_refused(sample(warehouses={"W1": point}), "W1: location")
            self.assert_refused(sample(packages=[package(destination=point)]), "P1: destination")
        self.assert_refused(sample(warehouses={"W1": ["5", 0]}), "two numbers", "no quotes")
        self.assert_refused(sample(warehouses={"W1": [1]}), "[x, y]")

    def test_bad_ids(self):
        for name in "", "  ", "a\nb", "\x1b[2J", "\x9b", "\u202e", "\ud800", True, 1.5, None, ["P"]:
            self.assert_refused(sample(packages=[package(name)]), "packages: the id of entry 1")
        self.assert_refused(sample(agents={"": [0, 0]}), "agents: the id of entry 1")
        self.assert_refused(sample(agents={"best_agent": [0, 0]}), "cannot be called best_agent")

    def test_bad_new_agents(self):
        def day(agents=None, **entry):
            late = [{"id": "A4", "location": [0, 0], **entry}]
            return sample(new_agents=late, agents={"A1": [0, 0]} if agents is None else agents)

        for key in "join_after_package", "joins_after_deliveries":
            self.assert_refused(day(**{key: 3}), "A4: joins_after must be")
        for count in -1, 1.5, "3", True, None:
            self.assert_refused(day(joins_after=count), "A4: joins_after must be")
        self.assert_refused(day(id="A1", joins_after=1), "A1", "in use")
        self.assert_refused(day(id="best_agent", joins_after=1), "cannot be called best_agent")
        self.assert_refused(day({}, joins_after=1), "package P1", "on duty")
        self.assert_refused(sample(new_agents={"A4": [0, 0]}), "new_agents must be a list")
        self.assertEqual(main.load_day(self.save(day({}, joins_after=0))).agents, {"A4": (0, 0)})

    def test_any_damaged_file_gives_a_whole_report_or_our_error(self):
        rng, statuses = random.Random(3), set()
        paths = SAMPLE, ROOT / "base_case.json", CASES / "test_case_agent_joins_mid_day.json"
        for data in [path.read_bytes() for path in paths] * 200:
            for content in damage_bytes(data, rng), json.dumps(damage(json.loads(data), rng)):
                status, _, err = call(main.main, self.save(content))
                statuses.add(status)
                if status:
                    self.assertRegex(err, r"\Aday\.json: .+\n\Z")
                    continue
                *rows, _ = json.loads(Path("report.json").read_bytes()).values()
                delivered = sum(row["packages_delivered"] for row in rows)
                self.assertEqual(delivered, len(json.loads(content)["packages"]))
        self.assertEqual(statuses, {0, 1})
