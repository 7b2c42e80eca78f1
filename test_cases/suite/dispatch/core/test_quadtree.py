"""The nearest-driver search, against measuring everyone."""

import random
import unittest

from extras.dispatch.core.geo import Position
from extras.dispatch.core.quadtree import Quadtree
from test_cases.suite.dispatch.events import chord_metres

# A centre, and how far the drivers spread north and east of it.
SHAPES = {
    "city": (18.5, 73.8, 0.1, 0.1),
    "yard": (18.5, 73.8, 1e-4, 1e-4),
    "point": (18.5, 73.8, 0, 0),
    "road": (-33, -70, 0, 0.1),
    "meridian": (0, 180, 0.1, 0.1),
    "pole": (89.9, 0, 0.1, 180),
    "globe": (0, 0, 90, 180),
}


class Search(unittest.TestCase):
    def test_every_shape_as_drivers_come_move_and_go(self):
        rng = random.Random(11)

        def somewhere(lat, lng, north, east):
            lng += east * rng.randint(-20, 20) / 20
            return Position(lat + north * rng.randint(-20, 20) / 20, (lng + 180) % 360 - 180)

        for name, shape in SHAPES.items():
            tree, drivers = Quadtree(), {}
            for step in range(600):
                driver = f"D{rng.randrange(100)}"
                if driver in drivers and rng.random() < (0.2 if step < 400 else 0.9):
                    tree.remove(driver)
                    del drivers[driver]
                else:
                    drivers[driver] = somewhere(*shape)
                    tree.put(driver, drivers[driver])
                avoid = {f"D{n}" for n in rng.sample(range(100), 10)}
                if step % 4 == 0 and drivers.keys() - avoid:
                    place = somewhere(*rng.choice([shape, (*shape[:2], 0.05, 0.05)]))
                    gaps = {
                        each: chord_metres(drivers[each]._asdict(), place._asdict())
                        for each in drivers.keys() - avoid
                    }
                    tied = [each for each in gaps if gaps[each] <= min(gaps.values()) + 1e-6]
                    self.assertEqual(tree.nearest(place, avoid), min(tied), name)
