"""A seeded day gives the same times, and so the same figures, however its dates are left out."""

import itertools
import random
from datetime import datetime, timedelta, timezone

from extras.dispatch.tables.load import read_table_day
from test_cases.suite.support import ScratchTest

ORDERS = "order_id,pickup_lat,pickup_lng,dropoff_lat,dropoff_lng,placed_at,ready_at,due_at,date"
DRIVERS = "driver_id,lat,lng,on_at,off_at,date"
DATES = "on every time", "on the first time", "in a column", "nowhere"
HOME, AWAY = timezone(timedelta(hours=5, minutes=30)), timezone(timedelta(hours=-7))
ZONES = [(None, None), (HOME, None), (None, HOME), (HOME, HOME), (timezone.utc, AWAY)]


def random_day(rng):
    """Up to 18 hours of work from any hour, with someone always on duty: dates add nothing."""
    begins = datetime(2026, 3, 31, rng.randrange(24), tzinfo=HOME)
    length = rng.randint(2, 16) * 60

    def at(*minutes):
        return [begins + timedelta(minutes=each) for each in minutes]

    placed = [0, *(m + rng.randrange(60) for m in range(0, length, 60))]
    orders = [at(m, m + rng.randint(-20, 90), m + rng.randint(20, 180)) for m in placed]
    ons = [rng.randrange(0, length + 1, 30) for _ in range(rng.randint(1, 4))]
    shifts = [at(on, rng.randrange(on + 30, length + 121, 30)) for on in ons]
    handover = rng.randrange(30, length, 30)
    rng.shuffle(orders)
    return orders, [*shifts, at(0, handover), at(handover, length)]


def calendar_day(rng, edges):
    """A few orders at any hour, whether or not anyone is on duty. Shifts change at the edges."""

    def at(*minutes):
        return [datetime(2026, 3, 31, tzinfo=HOME) + timedelta(minutes=each) for each in minutes]

    placed = [rng.randrange(180), *rng.sample(range(1440), rng.choice([2, 5, 20]))]
    shifts = [at(on * 60, off * 60) for on, off in zip(edges, edges[1:])]
    return [at(m, m + 10, m + 45) for m in sorted(placed)], shifts


def table(header, place, rows, dates, zone):
    def cell(index, time):
        is_dated = dates == DATES[0] or (dates == DATES[1] and not index)
        return time.strftime("%Y-%m-%d " * is_dated + "%H:%M" + ":%S%z" * bool(zone))

    lines = [header]
    for number, row in enumerate(rows):
        row = [time.astimezone(zone or HOME) for time in row]
        date = f"{row[0]:%Y-%m-%d}" * (dates == DATES[2])
        lines.append(",".join([str(number), place, *itertools.starmap(cell, enumerate(row)), date]))
    return "\n".join(lines)


class Undated(ScratchTest):
    runs_apart = True

    def assert_read_alike(self, orders, shifts, zones):
        true = [round(time.timestamp() * 1000) for row in orders + shifts for time in row]
        for way in itertools.product(DATES, DATES, zones):
            texts = (
                table(ORDERS, "1,1,1,1", orders, way[0], way[2][0]),
                table(DRIVERS, "1,1", shifts, way[1], way[2][1]),
            )
            day = read_table_day(tuple(map(self.save, texts, "od")), [], None, False).scenario
            rows = [*day.times.values(), *(day.shifts[str(n)][0][1:3] for n in range(len(shifts)))]
            read = [time for row in rows for time in row]
            offsets = {found - time for found, time in zip(read, true)}
            self.assertEqual((len(read), len(offsets)), (len(true), 1), "\n".join(texts))

    def test_every_way_of_leaving_out_dates_and_zones(self):
        rng = random.Random(25)
        for _ in range(10):
            self.assert_read_alike(*random_day(rng), ZONES)

    def test_orders_that_come_overnight_wait_for_the_morning(self):
        rng = random.Random(31)
        for _ in range(20):
            edges = rng.randint(6, 11), rng.randint(12, 17), rng.randint(21, 24)
            self.assert_read_alike(*calendar_day(rng, edges), ZONES[:2])

    def test_a_round_the_clock_rota(self):
        rng = random.Random(32)
        for hours in [6, 8, 12] * 7:
            self.assert_read_alike(*calendar_day(rng, range(0, 25, hours)), ZONES[:2])
