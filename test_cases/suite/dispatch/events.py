"""Builders for protocol events. Each one built is a second later than the one before."""

import itertools
import math
import re
import unittest

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.rules import Rules

DEGREE = 6_371_000 * math.pi / 180  # Metres along a meridian.
START = 1_790_000_000
_seconds = itertools.count(START)


def north(metres):
    return {"lat": 10 + metres / DEGREE, "lng": 20}


def event(channel, **fields):
    return {"timetoken": f"{next(_seconds)}0000000", "channel": channel, **fields}


def presence(driver, action="join", **fields):
    return event(f"driver.{driver}.location", action=action, uuid=driver, **fields)


def fix(driver, metres=0, **fields):
    return event(f"driver.{driver}.location", message={**north(metres), **fields})


def online(driver, metres=500, **fields):
    return presence(driver), fix(driver, metres, **fields)


def order(name="O1", **fields):
    message = {"orderId": name, "pickup": north(0), "dropoff": north(5000), **fields}
    return event("dispatch.new-orders", message=message)


def report(driver, status, name="O1", **fields):
    message = {"orderId": name, "driverId": driver, "status": status, **fields}
    return event("dispatch.driver-reports", message=message)


def cancel(name="O1"):
    return event("dispatch.cancelled-orders", message={"orderId": name})


def reassign(name="O1", **fields):
    return event("dispatch.new-orders", message={"orderId": name, "reassign": True, **fields})


def at(second, *events):
    """The same events, all dated so many seconds after START."""
    return [{**each, "timetoken": f"{START + second}0000000"} for each in events]


def clock(second):
    return at(second, event("fastbox.clock"))


def seconds(event):
    return int(event["timetoken"]) / 1e7


def on(channel, events):
    return [each["message"] for each in events if each["channel"] == channel]


def chord_metres(a, b):
    """Great-circle distance by a second method: the straight chord through the Earth."""

    def vector(place):
        lat, lng = math.radians(place["lat"]), math.radians(place["lng"])
        return math.cos(lat) * math.cos(lng), math.cos(lat) * math.sin(lng), math.sin(lat)

    return 2 * 6_371_000 * math.asin(math.dist(vector(a), vector(b)) / 2)


class DispatcherTest(unittest.TestCase):
    rules = Rules(top_speed_kmh=1e9)  # So that a driver can be anywhere a second later.

    def setUp(self):
        self.dispatcher = Dispatcher(self.rules)

    def send(self, *events):
        return [answer for each in events for answer in self.dispatcher.handle(each)]

    def statuses(self, *events):
        return [update["status"] for update in on("dispatch.status-updates", self.send(*events))]

    def assigned(self, *events):
        updates = on("dispatch.status-updates", self.send(*events))
        return [f"{u['orderId']} {u['driverId']}" for u in updates if u["status"] == "dispatched"]


def published(log):
    """The dispatcher's own events, among all those of a simulated day."""
    return [event for event in log if re.search(r"commands$|status|failed-", event["channel"])]
