"""Seeded streams of shuffled and duplicated events, checked from the published messages alone."""

import random
import unittest

from extras.dispatch.dispatcher import Dispatcher
from test_cases.suite.dispatch.events import chord_metres, fix, on, order, presence, report

STEPS = ["placed", "dispatched", "driver-arrived-pickup", "picked-up", "driver-nearby", "delivered"]


def random_events(rng, count=150):
    """Reports mostly come from whoever holds an order, so that orders do get somewhere."""
    dispatcher, jobs, events = Dispatcher(), [("A", "O0")], []
    for _ in range(count):
        driver, (holder, job) = rng.choice("ABCD"), rng.choice(jobs[-4:])
        spot = {"lat": 10 + rng.randint(-3, 3) / 2500, "lng": 20 + rng.randint(-3, 3) / 2500}
        choices = [
            presence(driver, rng.choice(["join", "join", "join", "leave", "timeout"])),
            fix(driver, **spot),
            order(f"O{rng.randrange(12)}", pickup=spot, dropoff={"lat": 10, "lng": 20.002}),
            report(holder, rng.choice(["picked-up", "failed", "failed", "delivered"]), job),
        ]
        events.append(rng.choice(choices))
        updates = on("dispatch.status-updates", dispatcher.handle(events[-1]))
        jobs += [(u["driverId"], u["orderId"]) for u in updates if u["status"] == "dispatched"]
    return events


class Invariants(unittest.TestCase):
    def setUp(self):
        self.present, self.spots, self.latest = set(), {}, {}
        self.pickups, self.status, self.holder, self.failed_by = {}, {}, {}, {}

    def hear(self, event):
        if event["channel"] == "dispatch.new-orders":
            self.pickups.setdefault(event["message"]["orderId"], event["message"]["pickup"])
        elif event["channel"].startswith("driver."):
            driver, kind = event["channel"].split(".")[1], "message" in event
            if event["timetoken"] > self.latest.get((driver, kind), ""):
                self.latest[driver, kind] = event["timetoken"]
                if kind:
                    self.spots[driver] = event["message"]
                else:
                    (self.present.add if event["action"] == "join" else self.present.discard)(
                        driver
                    )

    def candidates(self, name):
        located = self.present & set(self.spots)
        allowed = located - set(self.failed_by.get(name, [])[-1:]) or located
        return allowed - set(self.holder.values())

    def check(self, update):
        name, status, driver = update["orderId"], update["status"], update["driverId"]
        before, failures = self.status.get(name), self.failed_by.setdefault(name, [])
        self.status[name] = status
        if status == "placed":
            self.assertIsNone(before)
        elif status == "cancelled":
            self.assertEqual((before, len(failures)), ("failed", 4))
        elif status == "dispatched":
            self.assertIn(before, ["placed", "failed"])
            self.assertEqual(update["retryCount"], len(failures))
            self.assertLess(len(failures), 4)
            gaps = {
                d: chord_metres(self.spots[d], self.pickups[name]) for d in self.candidates(name)
            }
            self.assertEqual(driver, min(d for d in gaps if gaps[d] < min(gaps.values()) + 1e-6))
            self.holder[name] = driver
        else:
            self.assertEqual(self.holder[name], driver)
            if status == "failed":
                failures.append(driver)
            else:
                self.assertGreater(STEPS.index(status), STEPS.index(before))
            if status in ("failed", "delivered"):
                del self.holder[name]

    def test_one_driver_an_order_always_the_nearest_and_nothing_waits_needlessly(self):
        rng, seen = random.Random(5), set()
        for _ in range(100):
            self.setUp()
            dispatcher, events = Dispatcher(), random_events(rng)
            events += rng.choices(events, k=50)
            blur = rng.choice([0, 40, 10_000])
            events.sort(key=lambda each: int(each["timetoken"]) / 1e7 + rng.uniform(0, blur))
            for event in events:
                self.hear(event)
                for update in on("dispatch.status-updates", dispatcher.handle(event)):
                    self.check(update)
                    seen.add(update["status"])
                self.assertLessEqual(set(self.holder.values()), self.present)
                for name, status in self.status.items():
                    self.assertFalse(status in ("placed", "failed") and self.candidates(name))
        self.assertEqual(seen, {*STEPS, "failed", "cancelled"})

    def test_any_earlier_event_heard_again_changes_nothing(self):
        rng = random.Random(6)
        for _ in range(40):
            clean, noisy, events = Dispatcher(), Dispatcher(), random_events(rng)
            for index, event in enumerate(events):
                self.assertEqual(noisy.handle(event), clean.handle(event))
                self.assertEqual(noisy.handle(rng.choice(events[: index + 1][-9:])), [])
