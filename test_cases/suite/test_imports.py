"""Imports run one way, as the map in AGENTS.md says."""

import ast
import graphlib
import re
import unittest

from test_cases.suite.support import ROOT, run

FOLDER = ROOT / "extras/dispatch"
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
    def test_each_folder_imports_only_what_the_map_allows(self):
        rows = re.findall(r"(?m)^\| `([\w/]+)` \|.*\|(.*)\|$", (ROOT / "AGENTS.md").read_text())
        folders = {ROOT / "extras" / name: re.findall(r"\w+", allowed) for name, allowed in rows}
        self.assertEqual({path.parent for path in ROOT.glob("extras/*/**/*.py")}, set(folders))
        for folder, allowed in folders.items():
            for path in folder.glob("*.py"):
                names = [name for name in imported(path) if name[0] == "extras"]
                found = {name[2] if name[1] == "dispatch" else name[1] for name in names}
                helpers = {"days", "files", "spreadsheet", "terminal", "text", "STARTED_NS"}
                self.assertLessEqual(found - helpers, {folder.name, *allowed}, path)

    def test_there_is_no_circle_of_imports(self):
        modules = {
            p.relative_to(ROOT).with_suffix("").parts: p for p in ROOT.glob("extras/**/*.py")
        }
        needs = {
            module: {tuple(name[:n]) for name in imported(path) for n in range(2, len(name) + 1)}
            for module, path in modules.items()
        }
        self.assertLessEqual(modules.keys(), set(graphlib.TopologicalSorter(needs).static_order()))

    def test_only_live_loads_the_network_code(self):
        script = "import sys, extras.__main__; sys.exit('ssl' in sys.modules)"
        self.assertEqual(run("-c", script)[::2], (0, b""))

    def test_the_core_imports_nothing_for_files_clocks_or_signals(self):
        for path in (FOLDER / "core").glob("*.py"):
            for name in imported(path):
                within = {".".join(name[:length]) for length in range(1, len(name) + 1)}
                self.assertTrue(within & set(PURE), (path, name))
