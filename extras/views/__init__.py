"""Views of one day's trips: the working, two maps, delays and a CSV."""
