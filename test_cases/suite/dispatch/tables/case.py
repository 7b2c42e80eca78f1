"""Two small tables, each given as its header and rows from the time columns on."""

from itertools import chain

from extras.__main__ import main as extras
from extras.dispatch.tables.load import read_table_day
from test_cases.suite.support import ScratchTest, call

HOUR = 3_600_000
MARCH_13 = 20_525 * 24 * HOUR  # Of 2026.


class TwoTables(ScratchTest):
    def run_on(self, orders, drivers=("",), *flags):
        """A roster row may begin with its driver's name, as in "A: 9:00,17:00"."""
        for path, places, place, (header, *rows) in [
            (
                "orders",
                "order_id,pickup_lat,pickup_lng,dropoff_lat,dropoff_lng",
                "1.5,1.5,1.5,1.5",
                orders,
            ),
            ("drivers", "driver_id,lat,lng", "1.5,1.5", drivers),
        ]:
            lines = [f"{places},{header}"]
            for number, row in enumerate(rows or [""], start=1):
                name, _, cells = row.rpartition(": ")
                lines.append(f"{name or path[0].upper() + str(number)},{place},{cells}")
            self.save("\n".join(lines), path)
        return self.again(*flags)

    def again(self, *flags):
        tables = "--orders", "orders", "--drivers", "drivers", "-o", "report"
        status, self.out, self.err = call(extras, "dispatch", *tables, *flags)
        return status

    def read(self, orders, drivers=("",)):
        """Each order's times, and each driver's shifts, in hours from 13 March or the first day."""
        self.assertEqual((self.run_on(orders, drivers), self.err), (0, ""))
        day = read_table_day(("orders", "drivers"), [], None, False).scenario
        midnight = MARCH_13 if day.is_dated else day.midnight_ms

        def hours(times):
            return [time and (time - midnight) / HOUR for time in times]

        shifts = {name: [hours(each[1:3]) for each in own] for name, own in day.shifts.items()}
        return hours(filter(None, chain(*day.times.values()))), shifts

    def assert_refused(self, pattern, orders, drivers=("",), *flags):
        self.assertEqual((self.run_on(orders, drivers, *flags), self.out), (1, ""), orders)
        self.assertRegex(self.err, pattern)
