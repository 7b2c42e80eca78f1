"""From a planner's two CSV tables to a day: cells, then rows, then times, then the day."""
