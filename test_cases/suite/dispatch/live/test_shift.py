"""Whatever fails, a seeded shift ends as if nothing had, only later."""

import random

from test_cases.suite.dispatch.live.case import (
    ORDERS,
    QUOTA,
    UPDATES,
    LiveTest,
    forbidden,
)
from test_cases.suite.dispatch.live.running import wait_for


class AShiftPlayedTwice(LiveTest):
    """Drivers do as each order's script says, so its end does not depend on who gets it."""

    def play(self, trouble, while_starting=lambda place: None):
        rng = random.Random(16)
        scripts = {f"O{n}": rng.choices([0, 1, 2, 4], weights=[12, 3, 1, 1])[0] for n in range(160)}
        names = iter(scripts)

        def obey(channel, message):
            if message.get("type") == "assign":
                fails = message["retryCount"] < scripts[message["orderId"]]
                status = "failed" if fails else "delivered"
                driver, retry = channel.split(".")[1], message["retryCount"]
                self.report(driver, status, message["orderId"], retryCount=retry)

        def place(count):
            for _ in range(count):
                self.order(next(names))

        def ends():
            updates = self.hub.messages(UPDATES)
            over = [m for m in updates if m["status"] in ("delivered", "cancelled")]
            return {m["orderId"]: (m["status"], m["retryCount"]) for m in over}

        self.hub.on_publish = obey
        self.launch("A", "B", *self.FLAGS, patch=self.PATCH)
        while_starting(place)
        self.live.wait_for("Listening").wait_for("Caught up")
        for driver, metres in zip("ABCDE", [100, 500, 600, 700, 800]):
            self.online(driver, metres)
        trouble(place)
        place(len(scripts) - sum(e["d"] != {"orderId": "Bad"} for e in self.orders()))
        wait_for(lambda: len(ends()) == len(scripts), lambda: self.live.output[-3000:])
        scripted = {n: ("cancelled", 3) if f == 4 else ("delivered", f) for n, f in scripts.items()}
        self.assertEqual(ends(), scripted)

    FLAGS = "C", "D", "E", "--timeout", 1

    PATCH = "hearing._LAG_SECONDS = 0.15; publishing._PATIENCE_SECONDS = 0"

    def orders(self):
        return [each for each in self.hub.envelopes if each["c"] == "dispatch.new-orders"]

    def test_calm(self):
        self.play(lambda place: None)

    def test_with_a_slow_group_slow_history_and_a_quota_that_flickers(self):
        def trouble(place):
            self.hub.history_lag = 0.6  # Four times the usual lag of these tests.
            self.hub.lasting = [(UPDATES, *QUOTA[1:])]
            with self.hub.changed:
                place(150)
            self.live.wait_for("Quota exceeded").wait_for("O149  dispatched")
            self.hub.lasting = []

        self.hub.group_lag = 0.3
        self.play(trouble)

    def test_with_a_slow_start_and_one_answer_that_is_always_refused(self):
        def while_starting(place):
            self.live.wait_for("lost the connection for groups")
            place(5)
            self.hub.blocked = []

        bad = {"orderId": "O2", "status": "placed", "driverId": None, "retryCount": 0}
        self.hub.refuses = lambda channel, message: (channel, message) == (UPDATES, bad)
        self.hub.blocked = ["channel-registration"]
        self.play(lambda place: None, while_starting)
        self.live.wait_for(f"set aside the placed of O2 on {UPDATES}")
        self.assertEqual(self.live.output.count("set aside"), 1)
        placed = [m["orderId"] for m in self.hub.messages(UPDATES) if m["status"] == "placed"]
        self.assertEqual(placed, [f"O{number}" for number in range(160) if number != 2])

    def test_with_every_trouble(self):
        def trouble(place):
            self.hub.lasting = [forbidden("driver.A.commands"), ("order.O3.", 400, "No", {})]
            self.hub.lasting += [("order.O5.", 429, "", {"Retry-After": "86400"})]
            place(10)
            for _ in range(30):
                self.hub.publish("dispatch.new-orders", {"orderId": "Bad"})
            self.commands("B", 1)
            self.hub.blocked = [ORDERS]
            place(10)
            self.live.wait_for("Assigning is held", 2)
            self.let_pass(90)
            self.fix("B", 501)
            self.hub.blocked = []
            self.live.wait_for("O19  dispatched").kill()
            place(20)
            self.presence("E", "leave")
            self.let_pass(90)
            self.hub.expired_until, self.hub.history_lag = self.hub.times[-1], 0.1
            self.hub.lasting.insert(0, QUOTA)
            self.start(*self.FLAGS, patch=self.PATCH).wait_for("Quota exceeded")
            with self.hub.changed:
                place(110)
            self.live.wait_for("O149  placed")
            self.hub.lasting.remove(QUOTA)

        self.play(trouble)
