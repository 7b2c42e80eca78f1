"""A dispatcher that is rebuilt from its saved state, at any moment, goes on exactly alike."""

import json
import random
import unittest
from dataclasses import fields

from extras.dispatch.core import carrying
from extras.dispatch.core.dispatcher import Dispatcher, Rejected
from extras.dispatch.core.drivers import Driver, Track
from extras.dispatch.core.orders import Order
from extras.dispatch.core.protocol import settings_note
from extras.dispatch.core.rules import Rules
from main import FastBoxError
from test_cases.suite.dispatch.events import (
    START,
    at,
    cancel,
    event,
    fix,
    north,
    order,
    presence,
    reassign,
    report,
)


def carried_on(dispatcher):
    state = json.dumps(dispatcher.saved_state(with_counts=True), allow_nan=False)
    fresh = Dispatcher(Rules())
    fresh.handle(settings_note(dispatcher.rules()))
    fresh.handle({"channel": "fastbox.carried", **json.loads(state)})
    return fresh


def answers_to(dispatcher, heard):
    try:
        return dispatcher.handle(heard)
    except Rejected as rejection:
        return rejection.answers
    except FastBoxError:
        return []


def rough_journal(rng, length):
    """Every kind of event and note, some late or repeated, with the answers to each."""
    dispatcher, second, jobs = Dispatcher(Rules()), 0, [("A", "O0", 0)]
    settings = settings_note(
        Rules(timeout_minutes=3, radius_km=rng.choice([None, 2]), lead_minutes=1)
    )
    journal = [(settings, dispatcher.handle(settings))]
    for _ in range(length):
        second += rng.choices([1, 20, 200, 8000], [40, 20, 3, 0.4])[0]
        driver, name, (holder, job, retry) = (
            rng.choice("ABCD"),
            f"O{rng.randrange(9)}",
            rng.choice(jobs[-3:]),
        )
        about = {"orderId": job, "driverId": holder, "retryCount": retry}
        status = rng.choice(["picked-up", "delivered", "delivered", "failed", "declined"])
        dated = (START + second + rng.choice([0, 0, -30, 3600, 7200])) * 1000
        ready = rng.choice([None, None, (START + second + rng.randrange(400)) * 1000])
        state = {"status": rng.choice(["available", "available", "break"])}
        weighted = [
            (12, presence(driver, rng.choice(["join"] * 4 + ["leave", "timeout"]))),
            (3, presence(driver, "state-change", state=state)),
            (
                25,
                fix(
                    driver,
                    rng.choice([0, 30, 300, 4900]),
                    accuracy=rng.choice([5, 5, 900]),
                    timestamp=dated,
                ),
            ),
            (10, order(name, dropoff=north(rng.choice([5000, 5100, 900])), readyAt=ready)),
            (12, report(holder, status, job, retryCount=rng.choice([None, retry]))),
            (2, cancel(name)),
            (2, reassign(job, driverId=rng.choice([None, driver]))),
            (12, event("fastbox.clock")),
            (6, event(rng.choice(["fastbox.sent"] * 4 + ["fastbox.refused"]), **about)),
            (2, event(rng.choice(["fastbox.hired"] * 3 + ["fastbox.removed"]), driverId=driver)),
            (2, event("fastbox.hold")),
        ]
        [(_, heard)] = rng.choices(weighted, [weight for weight, _ in weighted])
        is_late = rng.random() < 0.15 and not heard["channel"].startswith("fastbox.")
        [heard] = at(second - rng.randrange(60) * is_late, heard)
        if rng.random() < 0.08:
            heard = rng.choice(journal[-9:])[0]
        journal.append((heard, answers_to(dispatcher, heard)))
        updates = [each["message"] for each in journal[-1][1]]
        jobs += [
            (u["driverId"], u["orderId"], u["retryCount"])
            for u in updates
            if u.get("status") == "dispatched"
        ]
    return journal, dispatcher


class Carrying(unittest.TestCase):
    runs_apart = True

    def test_a_cut_at_any_event_changes_no_answer_and_nothing_that_the_desk_sees(self):
        rng = random.Random(59)
        for _ in range(40):
            (journal, uncut), cut = rough_journal(rng, 400), Dispatcher(Rules())
            for heard, answers in journal:
                self.assertEqual(answers_to(cut, heard), answers, heard)
                cut = carried_on(cut) if rng.random() < 0.2 else cut
            self.assertEqual(cut.summary()[-1], uncut.summary()[-1])
            for view in "stray_parcels", "far_deliveries", "ignored_orders", "held_since":
                self.assertEqual(getattr(cut, view)(), getattr(uncut, view)())

    def test_an_early_cancellation_and_a_wait_outlast_a_cut(self):
        dispatcher = Dispatcher(Rules())
        for heard in at(0, order("Waits")) + at(9, cancel()):
            dispatcher.handle(heard)
        dispatcher = carried_on(dispatcher)
        answers = dispatcher.handle(*at(5, order()))
        self.assertEqual(answers[-1]["message"]["status"], "cancelled")
        dispatcher.handle(*at(901, event("fastbox.clock")))
        self.assertIn("Waits has waited 15 minutes", *dispatcher.take_warnings())

    def test_no_field_is_forgotten(self):
        def unstored(names, keys):
            return set(names) - {name for name, _ in keys.values()}

        self.assertEqual(unstored((f.name for f in fields(Order)), carrying.ORDER), {"id"})
        drivers = (each.name for each in fields(Driver))
        self.assertEqual(unstored(drivers, carrying.DRIVER), {"id", "track", "order"})
        # The last old fix only chooses the words of a warning.
        self.assertEqual(unstored(vars(Track(Rules())), carrying.TRACK), {"rules", "_last_old"})

    def test_a_damaged_state_is_refused_and_changes_nothing(self):
        _, dispatcher = rough_journal(random.Random(1), 200)
        state = dispatcher.saved_state(with_counts=False)
        for key in state.keys() - {"held"}:
            with self.assertRaisesRegex(FastBoxError, "state that the file opens with"):
                dispatcher.handle({"channel": "fastbox.carried", **state, key: None})
        self.assertEqual(dispatcher.saved_state(with_counts=False), state)
