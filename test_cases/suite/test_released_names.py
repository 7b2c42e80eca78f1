"""Every public name of every release still imports from where it was, and main.py's still work."""

import importlib
import shutil
from argparse import ArgumentParser
from pathlib import Path

import main
from test_cases.suite.support import ROOT, SAMPLE, ScratchTest, call, package, run

# A line for each module: its name, then its public names in any release.
LINES = (Path(__file__).parent / "released_names.txt").read_text().splitlines()
RELEASED = {module: names for module, *names in map(str.split, LINES)}

# A and B tie at 5 from W. C is nearer, but joins after the first package.
P1, P2 = main.Package("P1", "W", (0, 2)), main.Package("P2", "W", (0, 3))
DAY = main.Day({"W": (0, 0)}, {"B": (5, 0), "A": (3, 4), "C": (1, 0)}, [P1, P2], {"C": 1})
TRIPS = [main.Trip("A", P1, (3, 4), 5, 2), main.Trip("C", P2, (1, 0), 1, 3)]
ROW = {"packages_delivered": 2, "total_distance": 7, "efficiency": 3.5}


def parsed(add, *arguments):
    parser = ArgumentParser()
    add(parser, *arguments)
    return vars(parser.parse_args([]))


def ran(run_command):
    parser = ArgumentParser()
    parser.set_defaults(run=lambda _: 3)
    return run_command(parser=parser, argv=[])


def written(safe_write):
    with safe_write(path="out", source="day.json") as file:
        file.write("text")
    return Path("out").read_text()


def joined(add_new_agents):
    day = main.Day({}, {}, [], {})
    add_new_agents(day=day, section=[{"id": "N", "location": [1, 2], "joins_after": 3}])
    return day.agents, day.joins_after


def named(naming_file):
    try:
        with naming_file(path="x.json"):
            raise main.FastBoxError("bad")
    except main.FastBoxError as error:
        return str(error)


# For each of main.py's released names: a use of it, by its arguments' names, and the result.
USES = {
    "Point": (lambda it: it, tuple[float, float]),
    "Package": (lambda f: f(id="P1", warehouse="W", destination=(0, 2)), ("P1", "W", (0, 2))),
    "Day": (lambda f: f(warehouses=1, agents=2, packages=3, joins_after=4), (1, 2, 3, 4)),
    "Trip": (
        lambda f: f(agent=1, package=2, start=3, to_warehouse=4, to_destination=5),
        (1, 2, 3, 4, 5),
    ),
    "Score": (lambda f: f(packages_delivered=2, total_distance=7).efficiency, 3.5),
    "FastBoxError": (lambda f: str(f("bad")), "bad"),
    "load_day": (lambda f: f(path=str(SAMPLE)).agents["A1"], (5, 5)),
    "distance": (lambda f: f(a=(0, 0), b=(3, 4)), 5),
    "nearest_agents": (
        lambda f: f(warehouse=[0, 0], positions={"B": [3, 4], "C": (5, 1e-9), "A": (0, 5)}),
        ["A", "B"],
    ),
    "agents_on_duty": (lambda f: f(day=DAY, assigned=0), {"B": (5, 0), "A": (3, 4)}),
    "assign": (lambda f: [next(f(day=DAY)), *f(DAY)], [(P1, ["A", "B"])] * 2 + [(P2, ["C"])]),
    "simulate": (lambda f: [next(f(day=DAY, independent=True)), *f(DAY)], [TRIPS[0], *TRIPS]),
    "score_agents": (lambda f: f(agents="AC", trips=TRIPS), {"A": (1, 7), "C": (1, 4)}),
    "best_agent": (lambda f: f(scores={"A": main.Score(1, 7), "C": main.Score(1, 4)}), "C"),
    "report_rows": (lambda f: f(scores={"A": main.Score(2, 7)}), {"A": ROW}),
    "build_report": (lambda f: f(day=DAY, trips=main.simulate(DAY))["best_agent"], "C"),
    "report_text": (lambda f: f(report={"best_agent": None}), '{\n    "best_agent": null\n}'),
    "MAX_TABLE_ROWS": (lambda it: it, 20),
    "INDEPENDENT_NOTE": (lambda it: it, "Trips are independent: each begins at the agent's start."),
    "is_large": (
        lambda f: [f(day=DAY._replace(packages=[P1] * n)) for n in (1666, 1667)],
        [False, True],
    ),
    "agents_joining": (lambda f: f(day=DAY), {0: ["B", "A"], 1: ["C"]}),
    "main": (lambda f: call(lambda argv: f(argv=argv), SAMPLE)[0], 0),
    "add_day_arguments": (parsed, {"input": "data.json", "independent": False}),
    "add_output_argument": (lambda f: parsed(f, "x.csv"), {"output": "x.csv"}),
    "run_command": (ran, 3),
    "show": (lambda f: call(lambda _: f(lines=["a\x1b"]))[1], "a\\x1b\n"),
    "warn": (lambda f: call(lambda _: f(message="a"))[2], "a\n"),
    "printable": (lambda f: f(text="a\n"), "a\\n"),
    "text_width": (lambda f: f(text="東a"), 3),
    "format_table": (lambda f: list(f(rows=["ab", ["cd", "e"]], align="><")), [" a  b", "cd  e"]),
    "naming_file": (named, "x.json: bad"),
    "read_field": (lambda f: f(entry={"a": [1]}, key="a"), [1]),
    "read_id": (lambda f: f(entry={"a": 1}, key="a"), "1"),
    "quote": (lambda f: [f("é"), f(value=[1, 2], limit=3)], ['"é"', "[1,..."]),
    "safe_write": (written, "text"),
    "CLOSE_CALL": (lambda it: it, 0.01),
    "read_json": (lambda f: f(path=str(SAMPLE))["agents"]["A1"], [5, 5]),
    "read_places": (lambda f: f(section={"W": [1, 2]}, title="t"), {"W": (1, 2)}),
    "read_packages": (lambda f: f(section=[package("P1", "W", [0, 2])], warehouses="W"), [P1]),
    "add_new_agents": (joined, ({"N": (1, 2)}, {"N": 3})),
    "by_id": (lambda f: f(section=[{"id": 1}], title="t"), {"1": {"id": 1}}),
    "read_point": (lambda f: f(entry={"at": [1, 2]}, key="at"), (1, 2)),
    "without_repeats": (lambda f: f(pairs=[("a", 1)]), {"a": 1}),
    "assign_packages": (lambda f: f(day=DAY), {"P1": "A", "P2": "C"}),
    "nearest_agent": (lambda f: f(place=(0, 0), agents=DAY.agents), "C"),
    "exact_square": (lambda f: f(a=(0.1, 0), b=(0.3, 0)) * 100, 4),
    "simulate_deliveries": (
        lambda f: f(day=DAY, assignments={"P1": "A", "P2": "C"}, independent=False),
        TRIPS,
    ),
    "save_report": (lambda f: f(report={}, path="r", source=SAMPLE) or Path("r").read_text(), "{}"),
    "print_summary": (
        lambda f: call(lambda _: f(day=DAY, trips=TRIPS, report={"best_agent": "C"}, path="r"))[1],
        "Agent  Packages  Distance  Efficiency  Delivered\n\n"
        "Best agent: C\n2 of 2 packages delivered\nReport: r\n",
    ),
}


class ReleasedNames(ScratchTest):
    def test_each_imports(self):
        for name, names in RELEASED.items():
            module = importlib.import_module(name)
            self.assertEqual([each for each in names if not hasattr(module, each)], [], name)

    def test_each_name_from_a_star_import_of_main_keeps_its_arguments_and_results(self):
        found = {}
        exec("from main import *", found)
        for name in RELEASED["main"]:
            use, result = USES[name]
            self.assertEqual(use(found[name]), result, name)

    def test_a_day_built_by_a_program_may_repeat_an_id_and_have_lists_as_points(self):
        day = DAY._replace(warehouses={"W": [0, 0]}, packages=[P1, P1])
        self.assertEqual(list(main.assign(day)), [(P1, ["A", "B"]), (P1, ["C"])])
        self.assertEqual(list(main.simulate(day)), [TRIPS[0], ("C", P1, (1, 0), 1, 2)])

    def test_main_has_no_other_name_and_needs_no_extras(self):
        self.assertFalse(hasattr(main, "missing"))
        shutil.copy(ROOT / "main.py", ".")
        script = "import main as m; from main import *; print(Score(2, 3), hasattr(m, 'quote'))"
        status, out, _ = run("-c", script, env={"PYTHONPATH": ""})
        self.assertEqual((status, out.split()[1:]), (0, [b"total_distance=3)", b"False"]))

    def test_the_extras_do_not_lean_on_the_forwarder(self):
        """mypy cannot tell, since a module with __getattr__ seems to have every name."""
        script = "import sys, extras.__main__, extras.dispatch.live.command"
        self.assertEqual(run("-c", f"{script}; exit('extras.moved' in sys.modules)")[0], 0)

    def test_the_nearest_agent_under_its_old_name(self):
        nearest = importlib.import_module("extras.nearby").nearest
        self.assertEqual(nearest(DAY, [0, 0], {"B": [1, 0], "A": [0, 1]}), "A")
