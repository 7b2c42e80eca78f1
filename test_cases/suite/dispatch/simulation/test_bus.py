"""The bus: who hears what, in which order, and PubNub's limits on a channel's name."""

import unittest

from extras.dispatch.simulation.bus import Bus, Clock
from extras.dispatch.simulation.play import Monitor
from main import FastBoxError


class BusTest(unittest.TestCase):
    def setUp(self):
        self.clock, self.heard = Clock(), []
        self.bus = Bus(self.clock)

    def test_rule_11_a_group_carries_its_channels_and_presence_on_request(self):
        plain = []
        self.bus.add_channel_to_group("a", "fleet-1")
        self.bus.subscribe(self.heard.append, channel_groups=["fleet-1"], with_presence=True)
        self.bus.subscribe(plain.append, channels=["a"], channel_groups=["fleet-1"])
        self.bus.join("a", "D1")
        self.bus.publish("a", {"n": 1})
        self.bus.publish("b", {"n": 2})
        self.assertEqual([each["subscription"] for each in self.heard], ["fleet-1"] * 2)
        self.assertEqual([each.get("message") for each in plain], [{"n": 1}])

    def test_an_answer_is_heard_after_its_cause(self):
        self.bus.subscribe(lambda _: self.bus.publish("answer", {}), channels=["cause"])
        self.bus.subscribe(self.heard.append, channels=["cause", "answer"])
        self.bus.publish("cause", {})
        self.assertEqual([each["channel"] for each in self.heard], ["cause", "answer"])

    def test_the_monitor_follows_a_driver_until_presence_times_out_after_300_seconds(self):
        channel, start_ms = "driver.D1.location", self.clock.now_ms
        self.bus.add_channel_to_group(channel, "fleet-1")
        monitor = Monitor(self.bus, ["fleet-1"])
        self.bus.join(channel, "D1")
        self.assertRegex(list(monitor.table())[1], "D1 +no fix +unknown")
        self.bus.publish(channel, {"lat": 1, "lng": 2})
        self.bus.publish("dispatch.status-updates", {"status": "dispatched", "driverId": "D1"})
        self.bus.lose_connection(channel, "D1")
        self.assertRegex(list(monitor.table())[1], "D1 +busy")
        self.clock.run()
        self.assertRegex(list(monitor.table())[1], "D1 +offline +1.00000, 2.00000")
        self.assertEqual(self.clock.now_ms - start_ms, 300_000)

    def test_limits(self):
        self.bus.publish("x" * 92, {})
        for channel in "x" * 93, "", *(f"a{char}b" for char in ",:*/\\ \n\x00\x7f"):
            self.assertRaises(FastBoxError, self.bus.publish, channel, {})
