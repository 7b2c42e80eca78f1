"""Seeded streams of shuffled and duplicated events, checked against a plain model of the rules."""

import math
import random
import unittest
from collections import defaultdict

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.rules import LATEST, Rules
from test_cases.suite.dispatch.events import (
    START,
    at,
    cancel,
    chord_metres,
    clock,
    fix,
    on,
    order,
    presence,
    report,
    seconds,
)

STEPS = ["placed", "dispatched", "driver-arrived-pickup", "picked-up", "driver-nearby", "delivered"]
REASONS = {"declined", "driver-offline", "unspecified", "customer-cancelled", "retries-exhausted"}
# Events are a few seconds apart, so these are short enough to matter.
TIMEOUT, GRACE, PARCEL, STALE, METRES_A_SECOND = 120, 20, 45, 90, 10
VERSIONS = [
    Rules(
        version,
        TIMEOUT / 60,
        rejoin_seconds=GRACE,
        parcel_minutes=PARCEL / 60,
        stale_minutes=STALE / 60,
        top_speed_kmh=METRES_A_SECOND * 3.6,
    )
    for version in range(LATEST + 1)
]
DROPOFF, HOUR = {"lat": 10, "lng": 20.002}, 3600


def random_events(rng, rules, count=150):
    """Reports mostly come from whoever holds an order, so that orders do get somewhere."""
    dispatcher, jobs, events = Dispatcher(rules), [("A", "O0", None)], []
    for step in range(count):
        driver, (holder, job, retry) = rng.choice("ABCD"), rng.choice(jobs[-4:])
        spot = {"lat": 10 + rng.randint(-3, 3) / 2500, "lng": 20 + rng.randint(-3, 3) / 2500}
        state = {"status": rng.choice(["available", "available", "break"])}
        status = rng.choice(["picked-up", "failed", "failed", "delivered", "declined"])
        choices = [
            presence(driver, rng.choice(["join", "join", "join", "leave", "timeout"])),
            fix(driver, **spot, accuracy=rng.choice([5, 5, 100])),
            order(f"O{rng.randrange(12)}", pickup=spot, dropoff=DROPOFF),
            report(holder, status, job, retryCount=rng.choice([None, retry])),
            presence(driver, rng.choice(["join", "state-change"]), state=state),
            cancel(f"O{rng.randrange(12)}"),
            order(job, reassign=True, driverId=rng.choice([None, driver])),
        ]
        events += rng.choices(choices, weights=[10, 10, 8, 12, 3, 1, 3 * (rules.version >= 2)])
        if rules.version >= 2 and step > count * 0.6:  # The next shift, with the same order IDs.
            events[-1:] = at(int(seconds(events[-1])) - START + 7 * HOUR, events[-1])
        updates = on("dispatch.status-updates", dispatcher.handle(events[-1]))
        jobs += [
            (u["driverId"], u["orderId"], u["retryCount"])
            for u in updates
            if u["status"] == STEPS[1]
        ]
    return events


class Model(unittest.TestCase):
    """Follows what was heard and what was published, and shares no code with the dispatcher."""

    def begin(self, rules):
        self.version, self.clock = rules.version, 0
        self.present, self.resting, self.latest = set(), set(), defaultdict(float)
        self.fixes, self.doubted, self.left_at = {}, {}, {}
        self.pickups, self.status, self.holder, self.changed_at = {}, {}, {}, {}
        self.failed_by, self.declined_by = defaultdict(list), defaultdict(set)
        self.taken_from, self.cancelled = defaultdict(set), set()
        self.is_from_version_2 = rules.version >= 2
        self.others, self.corrections = {}, 0
        self.reached = {}
        self.at_pickup, self.unsure = {}, {}  # The last are back from a break, or may not be.
        self.ended_at, self.least, self.reuses = {}, {}, 0

    def hear(self, event):
        self.event, self.now = event, seconds(event)
        self.clock = max(self.clock, self.now)
        for name in filter(self.is_waiting_at_pickup, self.holder):
            if self.now > self.changed_at[name] + TIMEOUT:
                self.changed_at[name] = self.clock
        self.unsure = {driver: until for driver, until in self.unsure.items() if self.now <= until}
        self.overdue = {name for name in self.holder if self.is_overdue(name)}
        self.wish = event["message"] if event.get("message", {}).get("reassign") else {}
        if event["channel"] == "dispatch.new-orders" and not self.wish:
            self.hear_order(event["message"]["orderId"], event["message"]["pickup"])
        elif event["channel"] == "dispatch.cancelled-orders":
            self.cancelled.add(event["message"]["orderId"])
        elif event["channel"].startswith("driver."):
            driver = event["channel"].split(".")[1]
            (self.hear_fix if "message" in event else self.hear_presence)(driver, event)

    def hear_order(self, name, pickup):
        if self.is_from_version_2 and self.now >= self.ended_at.get(name, self.now) + 6 * HOUR:
            self.reuses += 1
            self.forget(name)
        if self.pickups.setdefault(name, pickup) != pickup:
            if self.status[name] in ("delivered", "cancelled"):
                self.correct(name, self.now, pickup)
            elif self.now > self.others.get(name, [0])[0]:
                self.others[name] = self.now, pickup

    def correct(self, name, dated, pickup):
        is_free = self.version >= (3 if self.status[name] == "cancelled" else 6)
        if is_free and dated > self.ended_at[name]:
            self.corrections += 1
            self.forget(name)
            self.pickups[name] = pickup

    def forget(self, name):
        for known in self.pickups, self.status, self.ended_at, self.others:
            known.pop(name, None)
        for known in self.failed_by, self.declined_by, self.taken_from:
            known.pop(name, None)

    def note_progress(self, name):
        message = self.fixes.get(self.holder[name], {}).get("message")
        stop = DROPOFF if self.status[name] in STEPS[3:] else self.pickups[name]
        if (
            message
            and chord_metres(message, stop) + max(message["accuracy"], 10) < self.least[name]
        ):
            self.least[name], self.changed_at[name] = chord_metres(message, stop), self.clock

    def note_place(self, name):
        message = self.fixes.get(self.holder[name], {}).get("message")
        reach = message and max(message["accuracy"], 50)
        self.at_pickup[name] = message and chord_metres(message, self.pickups[name]) <= reach
        if self.at_pickup[name] and self.status[name] not in STEPS[3:] and self.version >= 6:
            if not self.reached[name]:
                self.left_at[self.holder[name]] = self.clock
            self.reached[name] = True

    def is_waiting_at_pickup(self, name):
        is_there = self.at_pickup[name] and self.status[name] in STEPS[1:3]
        return self.version == 5 and is_there and self.holder[name] in self.present

    def is_newest(self, *key):
        newest, self.latest[key] = self.now > self.latest[key], max(self.now, self.latest[key])
        return newest

    def hear_fix(self, driver, event):
        def agrees(old):
            gap = chord_metres(old["message"], event["message"])
            return gap <= METRES_A_SECOND * (self.now - seconds(old))

        if self.is_newest(driver, "heard") and self.is_from_version_2:
            self.left_at[driver] = self.clock
        if self.now < self.latest[driver, "fix"]:
            return
        last, doubted = self.fixes.get(driver), self.doubted.get(driver)
        is_next = not doubted or self.now > seconds(doubted)
        believed = not self.version or not last or agrees(last)
        if believed or (doubted and is_next and agrees(doubted)):
            self.fixes[driver], self.latest[driver, "fix"] = event, self.now
            for name in self.holder:
                if self.holder[name] == driver and self.is_from_version_2:
                    self.note_progress(name)
                    if self.is_waiting_at_pickup(name):
                        self.changed_at[name] = self.clock
                    self.note_place(name)
                    is_fresh = not last or self.now > seconds(last)
                    is_there = self.at_pickup[name] and self.status[name] in STEPS[1:3]
                    is_resting = driver in self.resting or driver in self.unsure
                    if self.version >= 6 and is_fresh and is_there and not is_resting:
                        self.changed_at[name] = self.clock
        if is_next:
            self.doubted[driver] = None if self.fixes[driver] is event else event

    def hear_presence(self, driver, event):
        left = event["action"] in ("leave", "timeout")
        if (left or "state" in event) and self.is_newest(driver, "state"):
            rests = not left and event["state"]["status"] != "available"
            if not left:
                self.unsure.pop(driver, None)
            elif driver in self.resting and self.version >= 5:
                self.unsure[driver] = math.inf
            (self.resting.add if rests else self.resting.discard)(driver)
        if event["action"] != "state-change" and self.is_newest(driver, "presence"):
            self.come_or_go(driver, left)
        if driver in self.unsure:
            back = min(self.unsure[driver], self.clock + 10)
            self.unsure[driver] = back if driver in self.present else math.inf

    def come_or_go(self, driver, left):
        if left and driver in self.present:
            self.left_at[driver] = self.clock
        if self.version and not left and driver not in self.present:
            self.latest[driver, "fix"] = max(self.latest[driver, "fix"], self.now - STALE)
            if driver in self.fixes and seconds(self.fixes[driver]) < self.now - STALE:
                del self.fixes[driver]
        (self.present.discard if left else self.present.add)(driver)

    def is_overdue(self, name):
        driver = self.holder[name]
        has_parcel = self.version >= 5 and self.status[name] in STEPS[3:5]
        grace = PARCEL if has_parcel or self.reached[name] else GRACE
        away = driver not in self.present and self.now > self.left_at[driver] + grace
        return self.version and (away or self.now > self.changed_at[name] + TIMEOUT)

    def candidates(self, name):
        willing = self.present.intersection(self.fixes) - self.resting - self.declined_by[name]
        willing -= self.unsure.keys()
        free = (willing - set(self.failed_by[name][-1:]) or willing) - set(self.holder.values())
        return (free - set(self.failed_by[name]) or free) if self.version else free

    def waiting(self):
        return [name for name, status in self.status.items() if status in ("placed", "failed")]

    def check(self, update):
        name, status, driver = update["orderId"], update["status"], update["driverId"]
        before, reason = self.status.get(name), update.get("reason")
        self.assertNotIn(before, ["delivered", "cancelled"])
        if reason == "reassigned":
            self.assertEqual((status, self.wish["orderId"]), ("placed", name))
            self.declined_by[name].add(self.holder[name])
            self.taken_from[name].add(self.holder[name])
        elif status == "placed":
            self.assertIn(before, STEPS[1:3] if reason else [None])
            if reason:
                self.assertEqual(self.event["message"]["status"], "declined")
                self.declined_by[name].add(self.holder[name])
                if self.version >= 6:
                    self.taken_from[name].add(self.holder[name])
        elif status == "cancelled":
            exhausted = before == "failed" and len(self.failed_by[name]) == 4
            self.assertTrue(exhausted if reason == "retries-exhausted" else name in self.cancelled)
        elif status == "dispatched":
            self.check_assignment(name, driver, update["retryCount"])
        elif status == "delivered":
            self.assertIn(driver, {self.holder.get(name), *self.taken_from[name]})
            self.assertEqual(self.event["message"]["driverId"], driver)
        else:
            self.assertEqual(self.holder[name], driver)
            if status == "failed":
                self.check_failure(name, driver, reason)
            else:
                self.assertGreater(STEPS.index(status), STEPS.index(before))
            if status == "picked-up" and self.version >= 5:
                self.left_at[driver] = self.clock
            if status == "driver-arrived-pickup":
                self.assertLessEqual(self.fixes[driver]["message"]["accuracy"], 50)
        self.status[name], self.changed_at[name] = status, self.clock
        if status not in STEPS[1:5]:
            self.holder.pop(name, None)
        else:
            self.least[name] = float("inf")
            self.note_progress(name)
        if status in ("delivered", "cancelled"):
            self.ended_at[name] = self.now
        is_by_report = self.version >= 6 and name in self.ended_at and status not in STEPS[:5]
        if (reason == "customer-cancelled" or is_by_report) and name in self.others:
            self.correct(name, *self.others[name])

    def check_assignment(self, name, driver, retry_count):
        self.assertIn(name, self.waiting())
        self.assertEqual(retry_count, len(self.failed_by[name]))
        self.assertLess(retry_count, 4)
        candidates = self.candidates(name)
        if (self.wish.get("orderId"), self.wish.get("driverId")) == (name, driver):
            candidates = {driver} & self.present - self.resting - set(self.holder.values())
        spots = {each: self.fixes[each]["message"] for each in candidates}
        gaps = {each: chord_metres(spots[each], self.pickups[name]) for each in spots}
        self.assertEqual(driver, min(d for d in gaps if gaps[d] < min(gaps.values()) + 1e-6))
        self.holder[name], self.reached[name] = driver, False
        self.note_place(name)

    def check_failure(self, name, driver, reason):
        self.failed_by[name].append(driver)
        if reason in ("driver-offline", "timed-out"):
            self.taken_from[name].add(driver)
            at_once = ["timeout"] if self.version else ["timeout", "leave"]
            if self.is_from_version_2 and self.now - self.latest[driver, "heard"] <= 30:
                at_once = []
            self.assertTrue(name in self.overdue or self.event.get("action") in at_once)
        elif self.is_from_version_2:
            self.taken_from[name].add(driver)


class Invariants(Model):
    runs_apart = True

    def play(self, rules):
        rng, seen = random.Random(5), set()
        for _ in range(50):
            self.begin(rules)
            dispatcher, events, jobs = Dispatcher(rules), random_events(rng, rules), {}
            events += rng.choices(events, k=50)
            blur = rng.choice([0, 40, 10_000])
            events.sort(key=lambda each: seconds(each) + rng.uniform(0, blur))
            for event in events:
                self.hear(event)
                answers = dispatcher.handle(event)
                for update in on("dispatch.status-updates", answers):
                    self.check(update)
                    seen |= {update["status"], update.get("reason")}
                self.follow_commands(jobs, answers)
                self.assertEqual(self.status.keys(), self.pickups.keys())
                self.assertFalse([name for name in self.holder if self.is_overdue(name)])
                self.assertTrue(rules.version or set(self.holder.values()) <= self.present)
                self.assertFalse([name for name in self.waiting() if self.candidates(name)])
            seen |= {"reused"} if self.reuses else set()
            seen |= {"corrected"} if self.corrections else set()
        more = {
            0: [],
            1: ["timed-out"],
            2: ["timed-out", "reassigned", "reused"],
            4: ["timed-out", "reassigned", "reused", "corrected"],
        }
        more[5] = more[6] = more[4]
        self.assertEqual(
            seen, {*STEPS, "failed", "cancelled", None, *REASONS, *more[rules.version]}
        )

    def follow_commands(self, jobs, answers):
        """Each driver's app, told only by its commands, holds what the statuses say it holds."""
        for driver in "ABCD":
            for update in on("dispatch.status-updates", answers):
                done = update["status"] == "delivered" and update["driverId"] == driver
                if done and jobs.get(driver) == update["orderId"]:
                    del jobs[driver]
            for command in on(f"driver.{driver}.commands", answers):
                is_again = self.is_from_version_2 and self.event.get("action") == "join"
                if command["type"] == "assign" and not (
                    is_again and jobs.get(driver) == command["orderId"]
                ):
                    self.assertIsNone(jobs.setdefault(driver))
                jobs[driver] = command["orderId"] if command["type"] == "assign" else None
        self.assertEqual({job: driver for driver, job in jobs.items() if job}, self.holder)

    def test_one_driver_an_order_always_the_nearest_and_nothing_waits_needlessly(self):
        self.play(VERSIONS[0])

    def test_the_same_with_deadlines_and_nothing_overdue(self):
        self.play(VERSIONS[1])

    def test_the_same_with_reassignment_and_reuse(self):
        self.play(VERSIONS[2])

    def test_the_same_with_corrections(self):
        self.play(VERSIONS[4])

    def test_the_same_with_waits_parcels_and_breaks(self):
        self.play(VERSIONS[5])

    def test_the_same_with_fixes_at_the_pickup_and_ids_that_are_free_at_once(self):
        self.play(VERSIONS[6])

    def test_when_every_driver_falls_silent_no_order_stays_with_one(self):
        """An order has four attempts, and each of the twelve orders may wait for the others."""
        rng, held = random.Random(7), 0
        for _ in range(100):
            dispatcher = Dispatcher(VERSIONS[-1])
            events = random_events(rng, VERSIONS[-1], count=rng.randint(20, 150))
            for event in events:
                dispatcher.handle(event)
            held += any(driver.order for driver in dispatcher.drivers.values())
            for turn in range(1, 4 * 12 + 1):
                second = int(seconds(events[-1])) - START + turn * (TIMEOUT + 1)
                dispatcher.handle(*clock(second))
            self.assertFalse([each.id for each in dispatcher.drivers.values() if each.order])
        self.assertGreater(held, 30)

    def test_any_earlier_event_heard_again_changes_nothing(self):
        rng = random.Random(6)
        for rules in [VERSIONS[0], VERSIONS[1], VERSIONS[-1]] * 20:
            clean, noisy, events = (
                Dispatcher(rules),
                Dispatcher(rules),
                random_events(rng, rules),
            )
            for index, event in enumerate(events):
                self.assertEqual(noisy.handle(event), clean.handle(event))
                self.assertEqual(noisy.handle(rng.choice(events[: index + 1][-9:])), [])
