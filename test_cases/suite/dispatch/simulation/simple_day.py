"""A second simulator, which jumps from order to order: no bus, no fixes and no dispatcher."""

from test_cases.suite.dispatch.events import chord_metres


def simple_day(orders, shifts, stop, lead=float("inf")):
    """For each order that gets a driver: who, the minute when it ends, and its minutes booked
    ahead, waiting, travelling and standing. Each shift begins at its own start."""
    free, last_stood, ends = {shift["driver"]: 0 for shift in shifts}, {}, {}

    def offered(name):
        return max(orders[name]["placed"], orders[name]["ready"] - lead)

    for name in sorted(orders, key=lambda name: (offered(name), orders[name]["placed"])):
        order, offers = orders[name], []
        for index, shift in enumerate(shifts):
            minute = max(offered(name), free[shift["driver"]], shift["on"])
            metres = chord_metres(last_stood.get(index, shift["start"]), order["pickup"])
            if minute < shift["off"]:
                offers.append((minute, metres, shift["driver"], index))
        if offers:
            minute, metres, taker, index = min(offers)
            pace = 60 / 1000 / shifts[index]["speed"]
            arrives = minute + metres * pace
            leaves = max(arrives + stop, order["ready"])
            ride = chord_metres(order["pickup"], order["dropoff"]) * pace
            free[taker], last_stood[index] = leaves + ride + stop, order["dropoff"]
            waits = offered(name) - order["placed"], minute - offered(name)
            ends[name] = taker, free[taker], [*waits, metres * pace + ride, leaves - arrives + stop]
    return ends
