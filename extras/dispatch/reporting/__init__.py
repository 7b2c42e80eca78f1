"""What is said of a day, simulated or recorded: the report, the hours and the fleet's table.

It may import `core` and `day`.
"""
