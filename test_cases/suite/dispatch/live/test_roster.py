"""Who counts as hired or removed, by lists that may be out of date."""

import time
import unittest
from types import SimpleNamespace

from extras.dispatch.core.drivers import Driver
from extras.dispatch.live.fleet import Staff
from extras.dispatch.live.threads import Roster


class Lists(unittest.TestCase):
    def test_a_driver_is_removed_only_by_a_list_that_is_newer_than_our_knowledge(self):
        drivers, said = {"Old": Driver("Old", None)}, []
        staff = Staff(SimpleNamespace(drivers=drivers))

        def removed(listed_at, *members):
            roster = Roster({}, 0, frozenset(members), time.monotonic() + listed_at)
            return [event["driverId"] for event in staff.hear(roster, said.append)]

        self.assertEqual(removed(-9, "Listed"), ["Old"])
        drivers.clear()
        drivers.update({name: Driver(name, None) for name in ("Listed", "New")})
        self.assertEqual(removed(-99), [])  # Overtaken.
        self.assertEqual(removed(-5), ["Listed"])
        self.assertEqual(removed(5, "Listed"), ["New"])

    def test_one_who_was_listed_before_it_was_heard_is_not_taken_for_newly_hired(self):
        drivers, said, listed_at = {}, [], time.monotonic() - 1
        staff = Staff(SimpleNamespace(drivers=drivers))
        staff.hear(Roster({}, 0, frozenset("AB"), listed_at - 1), said.append)
        drivers["A"] = Driver("A", None)
        for _ in range(2):  # Two threads ask Here Now, and may use the same list.
            staff.hear(Roster({}, 0, frozenset("B"), listed_at), said.append)
            drivers["A"].is_removed = True
        self.assertEqual(said, ["Removed: A"])
