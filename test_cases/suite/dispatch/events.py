"""Builders for protocol events. Each one built is a second later than the one before."""

import itertools
import math

DEGREE = 6_371_000 * math.pi / 180  # Metres along a meridian.
_seconds = itertools.count(1_790_000_000)


def north(metres):
    return {"lat": 10 + metres / DEGREE, "lng": 20}


def event(channel, **fields):
    return {"timetoken": f"{next(_seconds)}0000000", "channel": channel, **fields}


def presence(driver, action="join"):
    return event(f"driver.{driver}.location", action=action, uuid=driver)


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


def on(channel, events):
    return [each["message"] for each in events if each["channel"] == channel]


def chord_metres(a, b):
    """Great-circle distance by a second method: the straight chord through the Earth."""

    def vector(place):
        lat, lng = math.radians(place["lat"]), math.radians(place["lng"])
        return math.cos(lat) * math.cos(lng), math.cos(lat) * math.sin(lng), math.sin(lat)

    return 2 * 6_371_000 * math.asin(math.dist(vector(a), vector(b)) / 2)
