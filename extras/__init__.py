"""Optional commands built on main.py. `python -m extras` lists them."""
