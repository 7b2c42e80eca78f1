"""A connection that dies with no error, and a Here Now that never answers, hold nothing up."""

import threading
from urllib.parse import urlsplit

from extras.dispatch.live.threads import Feed, Threads
from extras.dispatch.live.wire import Account
from test_cases.suite.dispatch.live.case import DRIVERS, ORDERS, REVIEWING, LiveTest
from test_cases.suite.dispatch.live.running import wait_for
from test_cases.suite.dispatch.live.stand_in import PUBLISH_KEY, SUBSCRIBE_KEY

WATCHFUL = f"{REVIEWING}; hearing._BEHIND_SECONDS = 0.1"


class Silence(LiveTest):
    def polls(self, part):
        return sum(part in url and "tt=0" not in url for url in self.hub.requests)

    def test_history_shows_that_the_orders_feed_is_dead(self):
        live = self.ready(patch=WATCHFUL)
        wait_for(lambda: self.polls(ORDERS))
        self.hub.drop_in_silence(ORDERS)
        self.order()
        live.wait_for("dropped in silence")
        self.assertEqual(self.commands("A", 1), ["assign O1"])
        self.order("Signal", e=1)  # History has none, so only a feed can bring it.
        self.assertEqual(self.commands("B", 1), ["assign Signal"])

    def test_one_request_that_times_out_renews_every_connection(self):
        self.start(patch=f"{WATCHFUL}; wire._TIMEOUT_SECONDS = 1").wait_for("Caught up")
        self.hub.drop_in_silence()
        self.online("A", 100)
        self.order("Signal", e=1)
        self.assertEqual(self.commands("A", 1), ["assign Signal"])

    def test_so_does_an_outage_that_only_the_time_noticed(self):
        live = self.ready(patch=WATCHFUL)
        self.hub.blocked = ["/time/"]
        live.wait_for("lost the connection for the time")
        self.hub.drop_in_silence("/subscribe/")
        self.hub.blocked = []
        self.order("Signal", e=1)
        self.assertEqual(self.commands("A", 1), ["assign Signal"])

    def test_a_drivers_feed_that_is_quiet_while_some_are_present_is_opened_again(self):
        self.start(patch=f"{WATCHFUL}; threads._QUIET_SECONDS = 0.2").wait_for("Caught up")
        self.hub.drop_in_silence(DRIVERS)
        self.online("A", 100)
        self.order()
        self.assertEqual(self.commands("A", 1), ["assign O1"])
        self.assertNotIn("silence", self.live.output)

    def test_so_is_a_quiet_orders_feed_if_history_is_off(self):
        self.hub.has_history = False
        self.ready(patch=f"{WATCHFUL}; threads._QUIET_SECONDS = 0.2")
        wait_for(lambda: self.polls(ORDERS))
        self.hub.drop_in_silence(f"{ORDERS}.*tt=[1-9]")  # The poll alone, so no request times out.
        self.order()
        self.assertEqual(self.commands("A", 1), ["assign O1"])
        self.assertNotIn("silence", self.live.output)

    def test_a_reopened_feed_hears_only_once_its_old_connection_has_done(self):
        steps, has_company = [], threading.Event()

        def hear(feed, batch):
            steps.append("in")
            if steps == ["in"]:
                feed.reopen(was_lost=True)  # From the same place, so the order comes again.
                wait_for(lambda: self.polls(ORDERS) > 1)
                has_company.wait(0.2)
            has_company.set()
            steps.append("out")

        threads = Threads(Account(urlsplit(self.hub.origin), PUBLISH_KEY, SUBSCRIBE_KEY, "", "us"))
        self.addCleanup(threads.stop_listening)
        Feed("orders", threads, hear, regroup=None).open([])
        self.order()
        wait_for(lambda: len(steps) >= 4)
        self.assertEqual(steps[:4], ["in", "out", "in", "out"])

    def test_sound_feeds_are_left_alone_even_if_their_buffer_has_lost_an_order(self):
        self.start().wait_for("Caught up").kill()
        self.order()
        self.hub.expired_until, self.hub.requests[:] = self.hub.times[-1], []
        self.start(patch=f"{WATCHFUL}; threads._QUIET_SECONDS = 0").wait_for("O1  placed")
        self.caught_up(6)
        self.assertEqual(sum("tt=0" in url for url in self.hub.requests), 2)

    def test_when_only_here_now_fails_the_feeds_presence_will_do_until_it_is_back(self):
        self.hub.blocked = ["state=1"]
        self.presence("B")  # Before we listen, so that only Here Now can tell.
        live = self.start("C", patch=f"{REVIEWING}; fleet._PATIENCE_SECONDS = 0.1")
        self.online("A", 100)
        self.online("C", 50)
        self.fix("B", 500)
        self.hub.groups["fleet-1"].remove("driver.C.location")
        live.wait_for("Removed: C")
        self.order()
        self.order("O2")
        self.assertEqual(self.commands("A", 1), ["assign O1"])
        self.assertEqual(live.output.count("Here Now does not answer"), 1)
        self.hub.blocked = []
        self.assertEqual(self.commands("B", 1), ["assign O2"])
