"""What is said of a day, simulated or recorded: the report, the hours and the fleet's table."""
