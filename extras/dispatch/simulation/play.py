"""Play a day: wire the dispatcher, the drivers and a monitor to one bus, and run the clock."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.geo import Position
from extras.dispatch.core.protocol import (
    CLOCK,
    DRIVER_REPORTS,
    MAX_GROUP_CHANNELS,
    NEW_ORDERS,
    STATUS_UPDATES,
    TICKS_PER_MS,
    Fix,
    Json,
    Presence,
    State,
    driver_of,
    location_channel,
    read_event,
    settings_note,
)
from extras.dispatch.core.rules import Rules
from extras.dispatch.day.scenario import USUAL_KMH, Scenario
from extras.dispatch.reporting.report import OrderBook
from extras.dispatch.reporting.summary import FleetTable, state_word
from extras.dispatch.simulation.bus import Bus, Clock, Listener
from extras.dispatch.simulation.drivers import Luck, Pace, SimulatedDriver

_RULES = Rules()


def play_day(
    scenario: Scenario,
    luck: Luck,
    on_status: Listener,
    record: Listener | None,
    stop_minutes: float,
    lead_minutes: float,
    watch_until_ms: int | None,
) -> tuple[Json, Monitor]:
    """Returns the day's report, and the monitor that watched its fleet."""
    # A stop is no stall, and the loaders have refused any far point.
    rules = Rules(
        timeout_minutes=Rules.timeout_minutes + stop_minutes,
        radius_km=None,
        lead_minutes=lead_minutes,
        is_simulated=True,
    )
    if record:
        record(settings_note(rules))
    clock, dispatcher = Clock(scenario.start_ms), Dispatcher(rules)
    book = OrderBook(dispatcher, scenario.times)
    bus = Bus(clock, record)
    starts = scenario.starts | {name: own[0].start for name, own in scenario.shifts.items()}
    groups = _group_fleet(bus, list(starts))
    _connect(dispatcher, bus, clock, groups)
    monitor = Monitor(bus, groups)

    def note_move(fix: Json) -> None:  # A simulated driver sends no fix while it stands.
        book.moved_at[driver_of(fix["channel"])] = clock.now_ms

    bus.subscribe(note_move, channel_groups=groups)
    for listener in book.on_status, on_status:
        bus.subscribe(listener, channels=[STATUS_UPDATES])
    pace = Pace(USUAL_KMH, round(stop_minutes * 60_000), scenario.times)
    drivers = {name: SimulatedDriver(name, starts[name], bus, clock, luck, pace) for name in starts}
    _schedule_shifts(scenario, clock, drivers)
    clock.play(_place_orders(scenario, clock, bus, drivers))
    if watch_until_ms is not None:
        clock.run(watch_until_ms)
        monitor.stop_watching()
    clock.run()
    metres = {name: driver.metres for name, driver in drivers.items()}
    return book.report(metres, scenario.duties(), math.inf, metres), monitor


def _group_fleet(bus: Bus, drivers: list[str]) -> list[str]:
    groups = [f"fleet-{index // MAX_GROUP_CHANNELS + 1}" for index in range(len(drivers))]
    for driver, group in zip(drivers, groups):
        bus.add_channel_to_group(location_channel(driver), group)
    return groups[::MAX_GROUP_CHANNELS]


def _connect(dispatcher: Dispatcher, bus: Bus, clock: Clock, groups: list[str]) -> None:
    """Put the dispatcher on the bus, and tell it the time whenever something falls due."""
    alarms: list[int] = []  # When each is to ring, the next one last.

    def answer(event: Json) -> None:
        for reply in dispatcher.handle(event):
            bus.publish(reply["channel"], reply["message"])
        set_alarm()

    def set_alarm() -> None:
        due = dispatcher.next_deadline()
        if due and not (alarms and alarms[-1] <= due // TICKS_PER_MS + 1):
            alarms.append(due // TICKS_PER_MS + 1)
            clock.after(alarms[-1] - clock.now_ms, ring)

    def ring() -> None:
        alarms.pop()
        if (due := dispatcher.next_deadline()) and due < clock.now_ms * TICKS_PER_MS:
            bus.publish(CLOCK, {})
        set_alarm()

    channels = [NEW_ORDERS, DRIVER_REPORTS, CLOCK]
    bus.subscribe(answer, channels=channels, channel_groups=groups, with_presence=True)


def _schedule_shifts(scenario: Scenario, clock: Clock, drivers: dict[str, SimulatedDriver]) -> None:
    """Schedule each shift's start and end. Call it first, so that they precede any order."""
    for name, shifts in sorted(scenario.shifts.items()):
        for start, on_ms, off_ms, speed in shifts:
            if off_ms and off_ms <= clock.now_ms:  # It was over before the day began.
                continue
            begin = partial(drivers[name].begin_shift, start, speed)
            clock.after(on_ms - clock.now_ms if on_ms else 0, begin)
            if off_ms:
                clock.after(off_ms - clock.now_ms, drivers[name].end_shift)


def _place_orders(
    scenario: Scenario, clock: Clock, bus: Bus, drivers: dict[str, SimulatedDriver]
) -> Iterator[int]:
    def bring_on_duty(placed: int) -> None:
        for name in sorted(scenario.joining.get(placed, [])):
            drivers[name].join()

    bring_on_duty(0)
    for index, order in enumerate(scenario.orders):
        placed_ms, ready_ms, _ = scenario.times[order["orderId"]]
        yield placed_ms - clock.now_ms
        bus.publish(NEW_ORDERS, {**order, "readyAt": ready_ms} if ready_ms else order)
        bring_on_duty(index + 1)


class Monitor(FleetTable):
    """The fleet table, built from nothing but what a subscriber can hear."""

    def __init__(self, bus: Bus, groups: Sequence[str]) -> None:
        super().__init__({})
        self._present: dict[str, bool] = {}
        self._last_fixes: dict[str | None, Json] = {}  # Read only if they come to be shown.
        self._holders: dict[str | None, str] = {}  # By order.
        self._off_duty: set[str] = set()
        self._is_watching = True
        bus.subscribe(self._on_location, channel_groups=groups, with_presence=True)
        bus.subscribe(self._on_status, channels=[STATUS_UPDATES])

    def stop_watching(self) -> None:
        self._is_watching = False

    def states(self) -> dict[str, str]:
        busy, fixes, off_duty = set(self._holders.values()), self._last_fixes, self._off_duty
        return {
            driver: state_word(is_present, driver in fixes, driver in busy, driver not in off_duty)
            for driver, is_present in self._present.items()
        }

    def position(self, driver: str) -> Position | None:
        fix = read_event(self._last_fixes[driver], _RULES) if driver in self._last_fixes else None
        return fix.position if isinstance(fix, Fix) else None

    def _on_location(self, event: Json) -> None:
        if not self._is_watching:
            return
        if "message" in event:
            self._last_fixes[driver_of(event["channel"])] = event
            return
        heard = read_event(event, _RULES)
        if isinstance(heard, Presence):
            self._present[heard.driver] = heard.joined
        if isinstance(heard, (Presence, State)):
            if heard.taking_orders is False:
                self._off_duty.add(heard.driver)
            elif heard.taking_orders or (isinstance(heard, Presence) and heard.left):
                self._off_duty.discard(heard.driver)

    def _on_status(self, event: Json) -> None:
        if not self._is_watching:
            return
        update = event["message"]
        if update["status"] == "dispatched":
            self._holders[update.get("orderId")] = update["driverId"]
        elif update["status"] in ("delivered", "failed", "placed", "cancelled"):
            self._holders.pop(update.get("orderId"), None)
