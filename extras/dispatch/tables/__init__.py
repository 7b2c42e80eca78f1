"""Make a day of a planner's two CSV tables. README.md in this folder is the manual."""
