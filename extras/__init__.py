"""Optional commands built on main.py. `python -m extras` lists them."""

import main  # noqa: F401 (first, so that an old Python gets its one-line message)
