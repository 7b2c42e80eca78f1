"""Imports run one way: `live` and the simulation each rest on the core, and not on each other."""

import ast
import unittest

from test_cases.suite.support import ROOT

FOLDER = ROOT / "extras/dispatch"
SIMULATION = {"bus", "clock", "fleet", "hours", "monitor", "report", "scenario", "simulate"}
SIMULATION |= {"summary", "tables", "timeline"}
COMMANDS = {"command", "desk", "replay"}


def imported(path):
    names = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names += [prefix + each.name for each in node.names]
    return {name.split(".")[2] for name in names if name.startswith("extras.dispatch.")}


class Layers(unittest.TestCase):
    def test_the_direction_of_imports(self):
        for path in FOLDER.rglob("*.py"):
            part = path.relative_to(FOLDER).parts[0].removesuffix(".py")
            barred = {"live"} - {part}
            barred |= set() if part in COMMANDS else COMMANDS
            barred |= set() if part in COMMANDS | SIMULATION else SIMULATION
            self.assertEqual(imported(path) & barred, set(), path)
