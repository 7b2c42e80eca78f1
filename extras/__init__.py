"""Optional commands built on main.py. `python -m extras` lists them."""

import sys
import time

if sys.version_info < (3, 9):  # noqa: UP036 (an older Python would crash in main.py)
    sys.exit("FastBox needs Python 3.9 or later.")

# When this process began, by time.monotonic_ns, for `live`. It is taken before the slow imports,
# and what came earlier, the start of Python, is nearly all computing.
STARTED_NS = time.monotonic_ns() - time.process_time_ns()
