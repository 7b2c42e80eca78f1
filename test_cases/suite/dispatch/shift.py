"""A seeded shift on one north-south road, with drivers who react to their commands.

Phones die, lose their signal indoors and deliver offline, and the shop sends edited orders again.
Run this module to compare the last three versions of the rules on the same shifts.
"""

import random
import statistics
from collections import Counter
from contextlib import suppress
from itertools import count

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.rules import LATEST, Rules
from main import FastBoxError
from test_cases.suite.dispatch.events import DEGREE, START, north

STEP, METRES_A_STEP = 15, 120  # Seconds; and 29 km/h.
PRESENCE_TIMEOUT, SHOPS, ORDERS, HOURS = 60, (0, 1500), 18, 2


def metres_of(place):
    return round((place["lat"] - 10) * DEGREE)


class Driver:
    """An app that follows APP.md, in a phone that can lose its signal, and its rider."""

    def __init__(self, name, shift, dies_at, is_frozen):
        self.name, self.shift, self.dies_at = name, shift, dies_at
        self.is_frozen = is_frozen  # When it dies, its app hangs, and so stays present.
        self.metres, self.job, self.stop, self.busy_until = SHOPS[0], None, "", 0
        self.cut_off = range(0)  # The seconds in which it has no signal.
        self.is_present, self.unsent, self.inbox, self.last_fix = False, [], [], 0

    def tell(self, command):
        if self.shift.now not in self.cut_off:
            self.inbox.append(command)

    def step(self):
        now = self.shift.now
        if now >= self.dies_at:
            if not self.is_frozen and now >= self.dies_at + PRESENCE_TIMEOUT:
                self.announce("timeout")
            return
        if now not in self.cut_off:
            self.connect()
        elif now >= self.cut_off.start + PRESENCE_TIMEOUT:
            self.announce("timeout")
        if self.job and now >= self.busy_until:
            self.work()
        elif not self.job and self.metres != SHOPS[0]:
            self.ride_towards(SHOPS[0])
        if self.job and now - self.last_fix >= 60:
            self.fix()

    def connect(self):
        if not self.is_present:
            self.announce("join")
            self.fix()
        while self.unsent:
            self.shift.send("dispatch.driver-reports", message=self.unsent.pop(0))
        while self.inbox:
            command = self.inbox.pop(0)
            is_its_job = self.job and self.job["orderId"] == command["orderId"]
            if command["type"] == "assign":
                self.job, self.stop = command, self.stop if is_its_job else "to the shop"
                self.fix()
            elif is_its_job:
                self.job = None

    def work(self):
        shift, name = self.shift, self.job["orderId"]
        if self.stop == "in the shop":
            shift.handovers[name] += 1
            self.stop = "to the door"
            return self.report("picked-up")
        if self.stop == "at the door":
            shift.delivered.setdefault(name, shift.now)
            self.report("delivered")
            self.job = None
            return None
        goal = metres_of(self.job["pickup" if self.stop == "to the shop" else "dropoff"])
        self.ride_towards(goal)
        if self.metres == goal:
            self.stop = "in the shop" if self.stop == "to the shop" else "at the door"
            self.busy_until = shift.now + 120
            if shift.is_indoors[name, self.stop] and shift.now not in self.cut_off:
                self.cut_off = range(shift.now + 1, shift.now + 330)
        return None

    def ride_towards(self, goal):
        self.metres += max(-METRES_A_STEP, min(METRES_A_STEP, goal - self.metres))
        self.fix()

    def report(self, status):
        about = {key: self.job[key] for key in ("orderId", "retryCount")}
        self.unsent.append({**about, "driverId": self.name, "status": status})

    def fix(self):
        if self.shift.now not in self.cut_off:
            self.last_fix = self.shift.now
            self.shift.send(f"driver.{self.name}.location", message=north(self.metres))

    def announce(self, action):
        if self.is_present != (action == "join"):
            self.is_present = action == "join"
            self.shift.send(f"driver.{self.name}.location", action=action, uuid=self.name)


class Shift:
    """Making one plays it, as `live` would. `events` is then its journal."""

    def __init__(self, seed, version=LATEST):
        rng, self.now, self.ticks = random.Random(seed), 0, count(1)
        self.dispatcher, self.events, self.answers = Dispatcher(Rules()), [], []
        self.handovers, self.placed, self.delivered, self.drivers = Counter(), {}, {}, {}
        # All luck is drawn first, so that each version meets the same.
        for name in "ABCDEF":
            dies_at = rng.randrange(HOURS * 3600) if name in "AB" else 10**9
            self.drivers[name] = Driver(name, self, dies_at, rng.random() < 0.25)
        self.due, self.resends, self.is_indoors = [], {}, {}
        for name in (f"O{n}" for n in range(ORDERS)):
            door = rng.choice([-1, 1]) * rng.randint(600, 3000)
            ends = {"pickup": north(rng.choice(SHOPS)), "dropoff": north(door)}
            self.due.append((rng.randrange(HOURS * 3600), {"orderId": name, **ends}))
            if rng.random() < 0.1:
                moved = north(door + rng.choice([0.04, 30, 150]))
                self.resends[name] = {"orderId": name, **ends, "dropoff": moved}
            for stop in "in the shop", "at the door":
                self.is_indoors[name, stop] = rng.random() < 0.15
        self.hear({"channel": "fastbox.timeout", "minutes": 60, "rules": version, "radius": 100})
        for self.now in range(0, (HOURS + 3) * 3600, STEP):
            self.step()

    def step(self):
        if self.now % 60 == 0:
            self.send("fastbox.clock")
        for driver in self.drivers.values():
            driver.step()
        for second, order in self.due:
            if self.now <= second < self.now + STEP:
                self.placed[order["orderId"]] = self.now
                self.send("dispatch.new-orders", message=order)
        for name in [name for name in self.resends if self.delivered.get(name) == self.now - 600]:
            self.send("dispatch.new-orders", message=self.resends[name])

    def send(self, channel, **fields):
        timetoken = (START + self.now) * 10**7 + next(self.ticks)
        self.hear({"timetoken": str(timetoken), "channel": channel, **fields})

    def hear(self, event):
        self.events.append(event)
        answers, first = [], len(self.answers)
        with suppress(FastBoxError):
            answers = self.dispatcher.handle(event)
        self.answers += answers
        for number, answer in enumerate(answers, first):
            message, about = answer["message"], {}
            if "type" in message:
                driver = self.drivers[answer["channel"].split(".")[1]]
                driver.tell(message)
                if message["type"] == "assign":
                    about = {key: message[key] for key in ("orderId", "retryCount")}
                    about["driverId"] = driver.name
            self.send("fastbox.sent", answer=number, **about)


def outcome(version, shifts):
    """The parcels handed over twice, the mean minutes to deliver, and the orders never delivered.

    One that was never delivered counts until the shift's end, or losing it would flatter the mean.
    """
    played = [Shift(seed, version) for seed in range(shifts)]
    twice = sum(times > 1 for shift in played for times in shift.handovers.values())
    waits = [s.delivered.get(name, s.now) - at for s in played for name, at in s.placed.items()]
    return twice, statistics.fmean(waits) / 60, len(waits) - sum(len(s.delivered) for s in played)


if __name__ == "__main__":
    for version in range(LATEST - 2, LATEST + 1):
        figures = "{} handed over twice, {:.2f} minutes to deliver, {} undelivered"
        print(f"Version {version}, 100 shifts:", figures.format(*outcome(version, 100)))
