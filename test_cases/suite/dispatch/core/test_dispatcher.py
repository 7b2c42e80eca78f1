"""The dispatcher's rules one by one, and the faults that real tracking systems have had."""

import math

from extras.dispatch.core.geo import Position, haversine
from test_cases.suite.dispatch.events import (
    DEGREE,
    START,
    DispatcherTest,
    at,
    event,
    fix,
    north,
    on,
    online,
    order,
    presence,
    report,
    seconds,
)


def order_at(lat, lng):
    return order(pickup={"lat": lat, "lng": lng}, dropoff={"lat": lat + 0.1, "lng": lng})


class Numbered(DispatcherTest):
    def test_rule_01_nearest_available_driver(self):
        self.send(*online("A", 100), *online("B", -300), *online("C", 200), fix("A", 400))
        self.assertEqual(self.assigned(order(1), order(2), order(3)), ["1 C", "2 B", "3 A"])

    def test_rule_01_a_tie_goes_to_the_first_id(self):
        for first, second in (73.84, 73.86), (73.86, 73.84):
            self.setUp()
            self.send(*online("D2", lng=first), *online("D10", lng=second))
            self.assertEqual(self.assigned(order_at(10, 73.85)), ["O1 D10"])

    def test_rule_01_a_centimetre_is_no_tie(self):
        self.assertEqual(self.assigned(*online("A", 100.01), *online("B", -100), order()), ["O1 B"])

    def test_rule_02_haversine(self):
        for a, b, degrees in [
            ((0, 10), (90, 0), 90),
            ((60, 0), (60, 180), 60),
            ((45, 0), (45, 90), 60),
            ((0, 179.5), (0, -179.5), 1),
        ]:
            self.assertAlmostEqual(haversine(Position(*a), Position(*b)), degrees * DEGREE, 5)
        # At 60 degrees north, 0.75 degrees east is nearer than 0.5 degrees north.
        self.send(*online("A", lat=60.5, lng=20), *online("B", lat=60, lng=20.75))
        self.assertEqual(self.assigned(order_at(60, 20)), ["O1 B"])

    def test_rule_03_availability_comes_from_presence(self):
        self.send(*online("Left"), presence("Left", "leave"))
        self.send(*online("Lost"), presence("Lost", "timeout"))
        self.assertEqual(
            self.assigned(fix("A"), presence("B"), order(1), order(2), fix("Left")), []
        )
        self.assertEqual(self.assigned(presence("A")), ["1 A"])
        self.assertEqual(self.assigned(fix("B")), ["2 B"])

    def test_rule_04_assignments_go_out_on_the_commands_channel(self):
        self.send(*online("D1", 500))
        cause = order()
        [sent] = [each for each in self.send(cause) if each["channel"] == "driver.D1.commands"]
        job = {"orderId": "O1", "pickup": north(0), "dropoff": north(5000)}
        self.assertEqual(
            sent["message"], {"type": "assign", **job, "distance": 500, "retryCount": 0}
        )
        self.assertEqual(sent["timetoken"], cause["timetoken"])

    def test_rule_05_coordination_channels(self):
        placed = {"orderId": "O1", "status": "placed", "driverId": None, "retryCount": 0}
        out = self.send(order())
        self.assertEqual(on("dispatch.status-updates", out), [placed])
        out += self.send(*online("D1"), report("D1", "failed"))
        self.assertEqual(on("order.O1.status", out), on("dispatch.status-updates", out))
        self.assertEqual(len(on("dispatch.failed-deliveries", out)), 1)

    def test_rule_06_a_failure_is_published_on_both_channels(self):
        for cause, reason in [
            (lambda: report("D1", "failed", reason="dog"), "dog"),
            (lambda: report("D1", "failed"), "unspecified"),
            (lambda: presence("D1", "leave"), "driver-offline"),
            (lambda: presence("D1", "timeout"), "driver-offline"),
        ]:
            self.setUp()
            ready = at(0, *online("D1"), order())
            out = self.send(*ready, *at(31, cause()), *at(92, event("chat")))
            failure = {"orderId": "O1", "driverId": "D1", "reason": reason, "retryCount": 0}
            self.assertEqual(on("dispatch.failed-deliveries", out), [failure])
            self.assertIn({**failure, "status": "failed"}, on("order.O1.status", out))

    def test_rule_07_the_retry_waits_for_a_different_driver(self):
        self.send(*online("A", 100), *online("B"), order(1), order(2), fix("B", 5000))
        out = self.send(report("A", "failed", 1))
        self.assertEqual(
            on("driver.A.commands", out),
            [{"type": "release", "orderId": "1", "reason": "unspecified"}],
        )
        self.assertEqual(self.assigned(order(3)), ["3 A"])
        [retry] = on("driver.B.commands", self.send(report("B", "delivered", 2)))
        self.assertEqual(
            (retry["orderId"], retry["pickup"], retry["retryCount"]), ("1", north(0), 1)
        )

    def test_rule_07_the_same_driver_retries_once_no_other_is_present_and_located(self):
        self.send(*online("A", 100), *online("B"), presence("NoFix"), order(1), order(2))
        self.assertEqual(self.assigned(report("A", "failed", 1)), [])
        self.assertEqual(self.assigned(presence("B", "leave")), ["1 A"])

    def test_rule_08_the_fourth_failure_cancels(self):
        self.send(*online("A"), order())
        for _ in range(3):
            self.assertEqual(self.statuses(report("A", "failed")), ["failed", "dispatched"])
        _, last = on("order.O1.status", self.send(report("A", "failed")))
        self.assertEqual((last["status"], last["retryCount"]), ("cancelled", 3))
        self.assertEqual((last["reason"], last["driverId"]), ("retries-exhausted", None))
        self.assertEqual(self.assigned(report("A", "delivered"), order(), order(2)), ["2 A"])

    def test_rule_09_the_pickup_fence(self):
        self.send(*online("A"), order())
        self.assertEqual(self.statuses(fix("A", 50.1)), [])
        self.assertEqual(self.statuses(fix("A", 49.9)), ["driver-arrived-pickup"])
        self.assertEqual(self.statuses(fix("A", 60), fix("A", 0)), [])

    def test_rule_10_the_dropoff_fence(self):
        self.send(*online("A"), order())
        self.assertEqual(self.statuses(fix("A", 5000), fix("A", 100)), [])
        self.assertEqual(self.statuses(report("A", "picked-up"), fix("A", 4799.9)), ["picked-up"])
        self.assertEqual(self.statuses(fix("A", 4800.1)), ["driver-nearby"])
        self.assertEqual(self.statuses(fix("A", 0), fix("A", 5000), report("A", "picked-up")), [])

    def test_rule_10_fences_fire_from_inside_and_again_on_a_retry(self):
        inside = ["dispatched", "driver-arrived-pickup"]
        self.assertEqual(self.statuses(*online("A", 0), order(dropoff=north(9)))[1:], inside)
        for _ in range(2):
            self.assertEqual(
                self.statuses(report("A", "picked-up")), ["picked-up", "driver-nearby"]
            )
            self.assertEqual(self.statuses(report("A", "failed"))[1:], inside)

    def test_orders_wait_oldest_first_even_if_heard_late(self):
        old, new = order("Z"), order("Y")
        self.assertEqual(self.assigned(new, old, *online("A"), *online("B")), ["Z A", "Y B"])

    def test_a_retry_keeps_its_age(self):
        self.assertEqual(
            self.assigned(*online("A"), order(1), order(2), report("A", "failed", 1)),
            ["1 A", "1 A"],
        )


class Faults(DispatcherTest):
    def distance_of_next_job(self):
        return on("driver.A.commands", self.send(order()))[0]["distance"]

    def test_a_late_fix_is_ignored(self):
        early = fix("A", 100)
        self.send(*online("A", 700), early, fix("A", 200, timestamp=seconds(early) * 1000))
        self.assertEqual(self.distance_of_next_job(), 700)

    def test_of_two_events_with_one_time_the_later_heard_counts(self):
        self.send(*at(0, presence("A", "leave"), *online("A", 700), fix("A", 699.5)))
        self.assertEqual(self.distance_of_next_job(), 699.5)

    def test_an_interval_that_joins_and_leaves_changes_no_presence(self):
        def blink(driver):
            return event(
                f"driver.{driver}.location", action="interval", join=[driver], leave=[driver]
            )

        self.send(fix("Absent", 100), blink("Absent"), *online("Present"), blink("Present"))
        self.assertEqual(self.assigned(order(1), order(2)), ["1 Present"])

    def test_a_fix_from_the_future_freezes_nothing(self):
        self.send(*online("A", 700, timestamp=4e12), fix("A", 300))
        self.assertEqual(self.distance_of_next_job(), 300)

    def test_latitude_zero_and_the_180th_meridian(self):
        self.send(*online("A", lat=0, lng=179.5), *online("B", lat=0, lng=-179.9))
        self.assertEqual(self.assigned(order_at(0, 179.9)), ["O1 B"])

    def test_antipodes(self):
        for lat in range(-900, 901):
            metres = haversine(Position(lat / 10, 10), Position(-lat / 10, -170))
            self.assertAlmostEqual(metres, math.pi * 6_371_000, delta=1)

    def test_repeats_and_strangers_change_nothing(self):
        self.send(*online("A", 100), *online("B"), order(), report("A", "picked-up"))
        noise = [order(pickup=north(9)), report("A", "picked-up"), presence("A")]
        noise += [report("B", "delivered"), report("Z", "failed"), report("A", "failed", "O9")]
        self.assertEqual(self.send(*noise), [])
        self.assertEqual(
            self.statuses(report("A", "delivered"), report("A", "failed")), ["delivered"]
        )

    def test_a_lone_drivers_old_reports_do_not_touch_its_retry(self):
        self.send(*online("A"), order())
        late, failed = report("A", "picked-up"), report("A", "failed")
        self.send(failed)
        self.assertEqual(self.send(failed, late, report("A", "failed", retryCount=0)), [])
        self.assertEqual(self.statuses(report("A", "delivered", retryCount=1)), ["delivered"])

    def test_late_presence_is_ignored(self):
        left = presence("A", "leave")
        self.send(*online("A"), order())
        self.assertEqual(self.send(left), [])

    def test_only_the_drivers_own_uuid_counts(self):
        self.send(*online("A"), order())
        for fields in {"uuid": "customer"}, {"action": "state-change"}, {"action": "interval"}:
            self.assertEqual(self.send({**presence("A", "leave"), **fields}), [])

    def test_intervals_and_the_python_sdks_spelling(self):
        joined = event("driver.A.location", event="interval", join=["x", "A"], leave=None)
        joined["timetoken"] = int(joined["timetoken"])
        self.assertEqual(self.assigned(joined, fix("A", 99), order()), ["O1 A"])
        blinked = event("driver.A.location", action="interval", join=["A"], timeout=["A"])
        later = at(int(seconds(blinked)) - START + 31, blinked)
        self.assertEqual(self.statuses(*later, *later), ["failed", "dispatched"])

    def test_no_id_can_reach_anothers_channel(self):
        channel = "driver.a%2Eb%2A%25.location"
        joined = event(channel, action="join", uuid="a.b*%")
        out = self.send(joined, event(channel, message=north(99)), order("é 1.status"))
        channels = {"driver.a%2Eb%2A%25.commands", "order.%C3%A9%201%2Estatus.status"}
        self.assertEqual({each["channel"] for each in out} - {"dispatch.status-updates"}, channels)
