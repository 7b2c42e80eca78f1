"""A GPS dispatcher, and three ways to feed it. README.md in this folder is the manual.

Each folder is a layer, and its __init__.py says what it may import. `flags` and `process` serve the
commands. The code below only keeps the released import paths working, such as extras.dispatch.geo.
"""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from typing import Any

_MOVED_TO = {
    "core": "board deadlines diagnostics dispatcher evidence geo guards matching orders outbox "
    "protocol quadtree state track values",
    "day": "clock scenario",
    "reporting": "hours report summary",
    "simulation": "bus command fleet monitor simulate timeline",
    "logs": "desk eventlog ledger replay",
}
_NEW_PATHS = {
    f"{__name__}.{module}": f"{__name__}.{folder}.{module}"
    for folder, modules in _MOVED_TO.items()
    for module in modules.split()
}


class _OldPaths:
    """An import hook, so that an old path gives the same module, and loads it only if asked."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _NEW_PATHS else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        sys.modules[module.__name__] = import_module(_NEW_PATHS[module.__name__])


def __getattr__(name: str) -> Any:
    if f"{__name__}.{name}" not in _NEW_PATHS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")


sys.meta_path.insert(0, _OldPaths())
