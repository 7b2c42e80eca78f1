"""A second simulator, which jumps from order to order: no bus, no fixes and no dispatcher."""

from test_cases.suite.dispatch.events import chord_metres


def simple_day(orders, drivers, stop):
    """For each order that gets a driver: who, and the minute when it ends. Times are minutes."""
    spot = {name: driver["start"] for name, driver in drivers.items()}
    free = {name: driver["on"] for name, driver in drivers.items()}
    ends = {}
    for name, order in sorted(orders.items(), key=lambda pair: pair[1]["placed"]):
        could_begin = {each: max(order["placed"], free[each]) for each in drivers}
        offers = [
            (minute, chord_metres(spot[each], order["pickup"]), each)
            for each, minute in could_begin.items()
            if minute < drivers[each]["off"]
        ]
        if offers:
            minute, metres, taker = min(offers)
            pace = 60 / 1000 / drivers[taker]["speed"]
            leaves = max(minute + metres * pace + stop, order["ready"])
            free[taker] = leaves + chord_metres(order["pickup"], order["dropoff"]) * pace + stop
            spot[taker], ends[name] = order["dropoff"], (taker, free[taker])
    return ends
