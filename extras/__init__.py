"""Optional commands built on main.py. `python -m extras` lists them."""

import sys

if sys.version_info < (3, 9):  # noqa: UP036 (an older Python would crash in main.py)
    sys.exit("FastBox needs Python 3.9 or later.")
