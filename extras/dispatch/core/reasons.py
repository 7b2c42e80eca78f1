"""Why each open order is still open. The fleet is sorted once, for any number of orders."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from extras.dispatch.core.geo import haversine
from extras.dispatch.core.quadtree import Quadtree
from extras.dispatch.core.state import Driver, Order

# What may keep a driver from an order, said of everyone, of one, and of several.
_Words = tuple[str, str, str]
_DECLINED = (
    "every driver has declined it or was taken off it",
    "has declined it or was taken off it",
    "have declined it or were taken off it",
)
_HINDRANCES: dict[_Words, Callable[[Driver], bool]] = {
    ("no driver who is present has a known position", "has no position", "have no position"): (
        lambda driver: not driver.track.fix
    ),
    ("no driver is taking orders", "is not taking orders", "are not taking orders"): (
        lambda driver: not driver.taking_orders
    ),
    ("no driver can be sent an assignment", "is unreachable", "are unreachable"): (
        lambda driver: driver.is_unreachable
    ),
}


class Reasons:
    def __init__(
        self,
        drivers: Iterable[Driver],
        radius_km: float | None,
        is_unsent: Callable[[Order], bool],
    ) -> None:
        self._radius_km, self._is_unsent = radius_km, is_unsent
        self._hindered: dict[_Words, list[str]] = {}
        self._able, self._free = Quadtree(), Quadtree()
        for driver in drivers:
            if position := driver.offered_position:
                self._able.put(driver.id, position)
                if not driver.order:
                    self._free.put(driver.id, position)
            elif driver.present and not driver.is_removed:
                words = next(words for words, hinders in _HINDRANCES.items() if hinders(driver))
                self._hindered.setdefault(words, []).append(driver.id)

    def why_open(self, order: Order) -> str:
        if order.attempt and self._is_unsent(order):
            return f"its assign has not gone out to {order.attempt.driver}"
        if order.attempt:
            return f"{order.attempt.driver} holds it, and has not reported its end"
        if not self._has_taker(self._able, order, order.declined_by):
            return self._why_nobody_could(order)
        if not self._has_taker(self._free, order, order.declined_by):
            return "every driver who could take it is busy"
        if not self._has_taker(self._free, order, order.declined_by | set(order.failed_by[-1:])):
            return f"it waits for a driver other than {order.failed_by[-1]}, who failed it"
        return "a driver is free, but not everything had been heard yet"

    def _has_taker(self, drivers: Quadtree, order: Order, barred: frozenset[str]) -> bool:
        if drivers.positions.keys() <= barred:
            return False
        if not self._radius_km:
            return True
        nearest = drivers.positions[drivers.nearest(order.pickup, barred)]
        return haversine(nearest, order.pickup) <= self._radius_km * 1000

    def _why_nobody_could(self, order: Order) -> str:
        able, radius = self._able.positions, f"the radius of {self._radius_km or 0:g} km"
        declined = [name for name in order.declined_by if name in able]
        far = f"no driver is within {radius}", f"is beyond {radius}", f"are beyond {radius}"
        groups = [_group(_DECLINED, declined), _group(far, able, order.declined_by, len(declined))]
        groups += [_group(words, names) for words, names in self._hindered.items()]
        found = [group for group in groups if group]
        if len(found) < 2:
            return found[0][0] if found else "no driver is present"
        return ", and ".join(of_some for _, of_some in found)


def _group(
    words: _Words, names: Collection[str], but: Collection[str] = (), left_out: int = 0
) -> tuple[str, str] | None:
    """What to say if these are all the drivers, and if they are some. None if there are none."""
    count = len(names) - left_out
    if count == 1:
        return words[0], f"{next(name for name in names if name not in but)} {words[1]}"
    return (words[0], f"{count} drivers {words[2]}") if count else None
