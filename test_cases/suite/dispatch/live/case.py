"""What the tests of `live` share: a stand-in, a run against it, and drivers and a shop to play."""

import json
import unittest
from pathlib import Path
from urllib.parse import urlsplit

from extras.__main__ import main as extras
from extras.dispatch.live.wire import Account, Connection, Health, Network
from test_cases.suite.dispatch.events import north
from test_cases.suite.dispatch.live.running import Live, wait_for
from test_cases.suite.dispatch.live.stand_in import PUBLISH_KEY, SUBSCRIBE_KEY, StandIn
from test_cases.suite.support import HANG_SECONDS, ScratchTest, call

JOURNAL = Path("live_log.jsonl")
ORDERS, DRIVERS = "dispatch.new-orders,", "-pnpres"  # Parts of each feed's URL.
REVIEWING = "fleet._REVIEW_SECONDS = 0.05"
PATIENT = f"loop._LAST_SENDS_SECONDS = {HANG_SECONDS}"
UPDATES = "dispatch.status-updates"
QUOTA = "/publish/", 403, {"message": "Quota exceeded", "error": True}, {}


def forbidden(channel):
    return channel, 403, {"message": "Forbidden", "payload": {"channels": [channel]}}, {}


class LiveTest(ScratchTest):
    runs_apart = True

    def setUp(self):
        super().setUp()
        self.hub = StandIn().__enter__()
        self.addCleanup(self.hub.__exit__)

    def launch(self, *arguments, hub=None, **options):
        self.live = Live((hub or self.hub).origin, *arguments, **options)
        self.addCleanup(self.live.kill)
        return self.live

    def start(self, *arguments, **options):
        return self.launch("A", "B", *arguments, **options).wait_for("Listening")

    def presence(self, driver, action="join", **more):
        self.hub.presence(f"driver.{driver}.location", driver, action, **more)

    def fix(self, driver, metres):
        self.hub.publish(
            f"driver.{driver}.location", {**north(metres), "mark": f"{driver}{metres}"}
        )
        self.journalled(f"{driver}{metres}")

    def online(self, driver, metres):
        self.presence(driver)
        self.fix(driver, metres)

    def order(self, name="O1", **more):
        message = {"orderId": name, "pickup": north(0), "dropoff": north(5000)}
        self.hub.publish("dispatch.new-orders", message, **more)

    def report(self, driver, status, name="O1", **fields):
        message = {"orderId": name, "driverId": driver, "status": status, **fields}
        self.hub.publish("dispatch.driver-reports", message, i=driver)

    def journalled(self, words, times=1):
        wait_for(lambda: JOURNAL.read_text("utf-8").count(words) >= times, lambda: self.live.output)

    def commands(self, driver, count):
        channel = f"driver.{driver}.commands"
        wait_for(lambda: len(self.hub.messages(channel)) >= count, lambda: self.live.output)
        return [f"{each['type']} {each['orderId']}" for each in self.hub.messages(channel)]

    def statuses(self, name, count):
        channel = f"order.{name}.status"
        wait_for(lambda: len(self.hub.messages(channel)) >= count, lambda: self.live.output)
        keys = "status", "driverId", "reason"
        return [" ".join(filter(None, map(m.get, keys))) for m in self.hub.messages(channel)]

    def ready(self, *arguments, **options):
        """Running, with A 100 m from the pickup and B 500 m."""
        live = self.start(*arguments, **options)
        self.online("A", 100)
        self.online("B", 500)
        self.journalled("fastbox.clock")
        return live

    def let_pass(self, seconds):
        """PubNub's clock jumps. With REVIEWING, `live` soon asks it for the time."""
        with self.hub.changed:
            self.hub.seconds_ahead += seconds
            self.hub.publish("", None)

    def caught_up(self, times=2):
        """Until `live` has let time pass twice more, so that once it began after this call."""
        self.journalled("fastbox.clock", JOURNAL.read_text("utf-8").count("fastbox.clock") + times)

    def assert_replay_gives_what_was_published(self, files=(JOURNAL,)):
        replays = [call(extras, "replay", file) for file in files]
        replayed = [json.loads(line) for _, out, _ in replays for line in out.splitlines()]
        published = [e for e in self.hub.envelopes if e.get("i") == "fastbox-dispatcher"]
        self.assertEqual({status for status, _, _ in replays}, {0})
        self.assertEqual(
            sorted(((e["channel"], e["message"]) for e in replayed), key=lambda pair: pair[0]),
            sorted(((e["c"], e["d"]) for e in published), key=lambda pair: pair[0]),
        )


class LinkTest(unittest.TestCase):
    """For one connection to the stand-in, with no run of `live`."""

    def setUp(self):
        self.hub = StandIn().__enter__()
        self.addCleanup(self.hub.__exit__)

    def link(self, token=""):
        account = Account(urlsplit(self.hub.origin), PUBLISH_KEY, SUBSCRIBE_KEY, token, "desk")
        link = Connection(account, Health("history", id), True, Network())
        self.addCleanup(lambda: link._http and link._http.close())
        return link
