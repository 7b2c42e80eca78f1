"""Play orders through `live`, with drivers and a shop built on PubNub's official Python SDK.

Everything talks to the tests' stand-in on loopback. That the SDK is content with it is the
evidence that the stand-in, and so `live`, speaks PubNub's protocol.
"""

import logging
import tempfile
from pathlib import Path

from pubnub.callbacks import SubscribeCallback
from pubnub.pnconfiguration import PNConfiguration
from pubnub.pubnub import PubNub

from test_cases.suite.dispatch.events import north
from test_cases.suite.dispatch.live.running import Live, wait_for
from test_cases.suite.dispatch.live.stand_in import PUBLISH_KEY, SUBSCRIBE_KEY, StandIn


class App(SubscribeCallback):
    def __init__(self, hub, uuid, *channels):
        config = PNConfiguration(SUBSCRIBE_KEY, PUBLISH_KEY, uuid)
        config.origin, config.ssl, config.daemon = hub.origin.removeprefix("http://"), False, True
        self.uuid, self.heard, self.sdk = uuid, [], PubNub(config)
        self.sdk.add_listener(self)
        self.sdk.subscribe().channels(list(channels)).execute()
        wait_for(lambda: uuid in hub.occupants[channels[0]])

    def message(self, pubnub, event):
        if not event.channel.endswith(".location"):
            self.heard.append(event.message)

    def status(self, pubnub, status):
        pass

    def presence(self, pubnub, event):
        pass

    def send(self, channel, **message):
        self.sdk.publish().channel(channel).message(message).sync()

    def expect(self, fields, *expected):
        """Wait for the next messages, and compare those fields of each."""
        wait_for(lambda: len(self.heard) >= len(expected), lambda: (expected, self.heard))
        found = [" ".join(str(m[field]) for field in fields if field in m) for m in self.heard]
        assert found[: len(expected)] == list(expected), found
        del self.heard[: len(expected)]


class Driver(App):
    def __init__(self, hub, name):
        super().__init__(hub, name, f"driver.{name}.location", f"driver.{name}.commands")

    def fix(self, metres):
        self.send(f"driver.{self.uuid}.location", **north(metres))

    def report(self, order, status):
        self.send("dispatch.driver-reports", orderId=order, driverId=self.uuid, status=status)

    def told(self, *commands):
        self.expect(["type", "orderId", "retryCount"], *commands)


def play(hub, journal, early):
    late, shop = Driver(hub, "D2"), App(hub, "shop", "dispatch.status-updates")

    def place(order):
        shop.send("dispatch.new-orders", orderId=order, pickup=north(0), dropoff=north(100))

    def sees(*updates):
        shop.expect(["status", "driverId", "reason"], *updates)

    early.fix(49.8)
    late.fix(900)
    wait_for(lambda: journal.read_text().count('"lat"') == 2)

    place("O1")  # A whole order.
    early.told("assign O1 0")
    early.report("O1", "picked-up")
    early.report("O1", "delivered")
    sees("placed None", "dispatched D1", "driver-arrived-pickup D1", "picked-up D1")
    sees("driver-nearby D1", "delivered D1")

    early.fix(50.2)
    wait_for(lambda: journal.read_text().count('"lat"') == 5)
    place("O2")  # D1 never sets out, so its attempt times out.
    early.told("assign O2 0", "release O2")
    late.told("assign O2 1")
    sees("placed None", "dispatched D1", "failed D1 timed-out")

    late.report("O2", "failed")
    early.told("assign O2 2")
    early.report("O2", "delivered")
    sees("dispatched D2", "failed D2 unspecified", "dispatched D1", "delivered D1")

    members = shop.sdk.list_channels_in_channel_group().channel_group("fleet-1").sync().result
    assert members.channels == ["driver.D1.location", "driver.D2.location"], members.channels
    here = shop.sdk.here_now().channel_groups("fleet-1").include_state(True).sync().result
    assert "D1" in {person.uuid for channel in here.channels for person in channel.occupants}


def page_through_history(hub, sdk):
    """The SDK's pages are those that `live` counts on: the newest first, each oldest first."""
    times = [int(hub.publish("archive", {"n": n}, i="shop")) for n in range(150)]

    def page(start=None):
        call = sdk.fetch_messages().channels("archive").maximum_per_channel(100).end(times[10])
        found = (call.start(start) if start else call).include_uuid(True).sync().result.channels
        return [(each.message["n"], int(each.timetoken), each.uuid) for each in found["archive"]]

    assert page() == [(n, times[n], "shop") for n in range(50, 150)], page()
    assert page(times[50]) == [(n, times[n], "shop") for n in range(10, 50)], page(times[50])
    assert int(sdk.time().sync().result) >= times[-1]


if __name__ == "__main__":
    with StandIn() as hub, tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "journal")
        early = Driver(hub, "D1")  # Online before the dispatcher, so only Here Now can find it.
        live = Live(hub.origin, "D1", "D2", "--log", journal, "--timeout", 0.05, hurried=False)
        try:
            live.wait_for("Listening")
            play(hub, journal, early)
            page_through_history(hub, early.sdk)
        finally:
            live.stop()
            print(live.output)
            logging.disable()  # The SDK would complain of the stand-in closing.
    assert "2 delivered, 0 cancelled, 0 still open" in live.output
    print("The official SDK's drivers delivered both orders.")
