"""The benchmark's live day: 1,000 drivers, 200 fixes and 2 orders a second, and some 503s."""

import os
import random
import statistics
import sys
import tempfile
import time

from test_cases.suite.live.running import Live, wait_for
from test_cases.suite.live.stand_in import StandIn

SECONDS, ORDERS = 30, 60
FAULTS = "dispatch.new-orders,", "-pnpres", "state=1", ".commands", ".status/", ".status-updates"


def play(hub, journal):
    rng, placed, waits = random.Random(0), {}, {}

    def somewhere():
        return {"lat": 18.5 + rng.random() / 10, "lng": 73.8 + rng.random() / 10}

    def on_publish(channel, message):
        if message.get("type") == "assign":
            name, driver = message["orderId"], channel.split(".")[1]
            waits.setdefault(name, time.monotonic() - placed[name])
            for status in "picked-up", "delivered":
                report = {"orderId": name, "driverId": driver, "status": status}
                hub.publish("dispatch.driver-reports", report, i=driver)

    hub.publish_seconds, hub.on_publish = 0.02, on_publish
    spots = {f"D{n}": somewhere() for n in range(1000)}
    for driver in spots:
        hub.presence(f"driver.{driver}.location", driver, "join")
    live = Live(hub.origin, *spots, "--log", journal, hurried=False)
    try:
        live.wait_for("Listening")
        began = time.monotonic()
        for step in range((SECONDS + 5) * 200):  # Every driver sends a fix before the first order.
            time.sleep(max(0, began + step / 200 - time.monotonic()))
            driver = f"D{step % 1000}"
            hub.publish(f"driver.{driver}.location", spots[driver], i=driver)
            if step >= 1000 and step % 100 == 0:
                placed[f"O{step}"] = time.monotonic()
                ends = {"pickup": somewhere(), "dropoff": somewhere()}
                hub.publish("dispatch.new-orders", {"orderId": f"O{step}", **ends})
            if step == 3099:  # Just before an order.
                hub.faults += [(part, 503, "", {}) for part in FAULTS]
        wait_for(lambda: len(waits) == ORDERS, lambda: live.output)
    finally:
        live.stop()
    return sorted(waits.values())


if __name__ == "__main__":
    with StandIn() as hub, tempfile.TemporaryDirectory() as folder:
        waits = play(hub, f"{folder}/journal")
        megabytes = os.path.getsize(f"{folder}/journal") / 1e6 * 3600 / (SECONDS + 5)
    if hub.faults:
        sys.exit(f"these faults never struck: {hub.faults}")
    print(f"Live, 1,000 drivers: {len(waits)} of {ORDERS} orders dispatched (target: all)")
    print(
        f"    order to assignment: median {statistics.median(waits):.3f} s, worst {waits[-1]:.3f} s"
    )
    print(f"    the journal grows by {megabytes:.0f} MB an hour")
