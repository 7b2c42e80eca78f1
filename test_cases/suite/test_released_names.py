"""Every public name of every release still imports from where it was."""

import importlib
import shutil
from pathlib import Path

import main
from test_cases.suite.support import ROOT, ScratchTest, run

# A line for each module: its name, then its public names in c2fd4eb, ac3e46e or 44c9730.
LINES = (Path(__file__).parent / "released_names.txt").read_text().splitlines()
RELEASED = {module: names for module, *names in map(str.split, LINES)}


class ReleasedNames(ScratchTest):
    def test_each_imports(self):
        for name, names in RELEASED.items():
            module = importlib.import_module(name)
            self.assertEqual([each for each in names if not hasattr(module, each)], [], name)

    def test_a_star_import_of_main_has_the_moved_names(self):
        found = {}
        exec("from main import *", found)
        self.assertLessEqual(set(RELEASED["main"]), set(found))

    def test_main_has_no_other_name_and_needs_no_extras_for_a_star_import(self):
        self.assertFalse(hasattr(main, "missing"))
        shutil.copy(ROOT / "main.py", ".")
        status, out, _ = run(
            "-c", "from main import *; print(Score(2, 3).efficiency)", env={"PYTHONPATH": ""}
        )
        self.assertEqual((status, out.strip()), (0, b"1.5"))

    def test_the_extras_do_not_lean_on_the_forwarder(self):
        """mypy cannot tell, since a module with __getattr__ seems to have every name."""
        script = "import sys, extras.__main__, extras.dispatch.live.command"
        self.assertEqual(run("-c", f"{script}; exit('extras.moved' in sys.modules)")[0], 0)

    def test_the_names_that_nothing_of_ours_calls(self):
        day = main.Day({}, {"B": (1, 0), "A": (0, 1)}, [None] * 2500, {})
        self.assertFalse(main.is_large(day))
        self.assertTrue(main.is_large(day._replace(packages=[None] * 2501)))
        self.assertEqual(
            importlib.import_module("extras.nearby").nearest(day, (0, 0), day.agents), "A"
        )
