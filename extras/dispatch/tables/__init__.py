"""A real day, from a table of orders and a table of drivers. README.md here is the manual."""
