"""Imports run one way, as each folder's __init__.py says."""

import ast
import re
import unittest

from test_cases.suite.support import ROOT

FOLDER = ROOT / "extras/dispatch"
LAYERS = "core", "day", "reporting", "tables", "simulation", "logs", "live"  # From the bottom up.
PURE = """
__future__ bisect collections contextlib dataclasses datetime functools hashlib heapq itertools json
math re typing urllib.parse main extras.dispatch.core extras.text
extras.terminal.printable extras.terminal.text_width
""".split()  # noqa: SIM905


def imported(path):
    names = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names += [(prefix + each.name).split(".") for each in node.names]
    return names


class Layers(unittest.TestCase):
    def test_each_folder_imports_only_what_it_says_and_that_lies_below_it(self):
        self.assertEqual({path.parent.name for path in FOLDER.glob("*/*.py")}, set(LAYERS))
        for height, layer in enumerate(LAYERS):
            said = (FOLDER / layer / "__init__.py").read_text().partition("may import")[2]
            allowed = set(re.findall(r"`(\w+)`", said))
            self.assertLessEqual(allowed, set(LAYERS[:height]))
            allowed |= {"flags", "process"} if layer in LAYERS[-3:] else set()
            for path in (FOLDER / layer).rglob("*.py"):
                found = {name[2] for name in imported(path) if name[:2] == ["extras", "dispatch"]}
                self.assertLessEqual(found, {layer, *allowed}, path)

    def test_the_core_imports_nothing_for_files_clocks_or_signals(self):
        for path in (FOLDER / "core").glob("*.py"):
            for name in imported(path):
                within = {".".join(name[:length]) for length in range(1, len(name) + 1)}
                self.assertTrue(within & set(PURE), (path, name))
