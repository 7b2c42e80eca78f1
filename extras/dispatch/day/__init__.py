"""A day to be played: its orders, its shifts and its clock."""
