"""Optional commands built on main.py. `python -m extras` lists them."""

import os
import sys
import time

if sys.version_info < (3, 9):  # noqa: UP036 (an older Python would crash in main.py)
    sys.exit("FastBox needs Python 3.9 or later.")


def _is_current(folder: str) -> bool:
    return os.path.isdir(folder or ".") and os.path.samefile(folder or ".", ".")


# `python -m` seeks every module in the current folder first. That may be a candidate's, with a
# main.py or a random.py of its own, so it leaves the path before we import anything else.
if not any(map(_is_current, [os.path.dirname(__path__[0]), os.path.dirname(os.__file__)])):
    sys.path[:] = [folder for folder in sys.path if not _is_current(folder)]

# When this process began, by time.monotonic_ns, for `live`. It is taken before the slow imports,
# and what came earlier, the start of Python, is nearly all computing.
STARTED_NS = time.monotonic_ns() - time.process_time_ns()
