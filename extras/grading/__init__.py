"""Tools for the grader and the interviewer: check a folder, and compare readings of the brief."""
