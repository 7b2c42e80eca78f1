"""The dispatcher's state as JSON, which carries it from one file of a journal into the next.

This is a stored format, so its keys are written out here, and never taken from a class. It holds
only what can change an answer or `--status`. An ended order leaves only its outline.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Container
from typing import Any, NamedTuple

from extras.dispatch.core.board import ATTEMPTS_DEADLINES, DRIVERS_DEADLINES, Board
from extras.dispatch.core.deadlines import Deadlines
from extras.dispatch.core.diagnostics import AT_THE_PICKUP, FOR_A_DRIVER
from extras.dispatch.core.drivers import Driver, Track
from extras.dispatch.core.geo import Position
from extras.dispatch.core.orders import TRANSITIONS, Attempt, Order, Use
from extras.dispatch.core.protocol import Fix, Json, NewOrder, Presence, Reassignment, Report
from extras.dispatch.core.rules import Rules

_WAITS = FOR_A_DRIVER, AT_THE_PICKUP


class _Form(NamedTuple):
    """How one kind of value is stored. `read` raises if the stored value is of another kind."""

    read: Callable[[Any], Any]
    write: Callable[[Any], Any] = lambda value: value


_Keys = dict[str, tuple[str, _Form]]  # For each stored key, the attribute and its form.


def _write(thing: object, keys: _Keys) -> Json:
    return {key: form.write(getattr(thing, name)) for key, (name, form) in keys.items()}


def _read(stored: Json, keys: _Keys) -> Json:
    return {name: form.read(stored[key]) for key, (name, form) in keys.items()}


def _read_into(thing: object, stored: Json, keys: _Keys) -> None:
    for name, value in _read(stored, keys).items():
        setattr(thing, name, value)


def _record(kind: Callable[..., Any], keys: _Keys, **unstored: Any) -> _Form:
    return _Form(lambda stored: kind(**_read(stored, keys), **unstored), lambda v: _write(v, keys))


def _optional(form: _Form, nothing: Any = None) -> _Form:
    return _Form(
        lambda stored: nothing if stored is None else form.read(stored),
        lambda value: None if value == nothing else form.write(value),
    )


def _several(form: _Form, kind: Callable[[Any], Any] = tuple) -> _Form:
    return _Form(lambda stored: kind(map(form.read, stored)), lambda v: list(map(form.write, v)))


def _by_id(form: _Form) -> _Form:
    return _Form(
        lambda stored: {name: form.read(value) for name, value in stored.items()},
        lambda values: {name: form.write(value) for name, value in values.items()},
    )


def _one_of(**kinds: tuple[type, _Form]) -> _Form:
    """The form of a value that is of one of these kinds. It is stored under that kind's name."""

    def read(stored: Json) -> Any:
        [(name, value)] = stored.items()
        return kinds[name][1].read(value)

    def write(value: Any) -> Json:
        return {n: form.write(value) for n, (kind, form) in kinds.items() if type(value) is kind}

    return _Form(read, write)


def _write_use(use: Use) -> list[Any]:
    """One use of an ID as a plain list, since a busy day has tens of thousands."""
    return [use.ended, *use.pickup, *use.dropoff, use.details, use.is_cancelled]


def _read_use(stored: list[Any]) -> Use:
    ended, pickup_lat, pickup_lng, lat, lng, digest, is_cancelled = stored
    pickup = Position(float(pickup_lat), float(pickup_lng))
    return Use(int(ended), pickup, Position(float(lat), float(lng)), digest, is_cancelled)


_INT, _NUMBER, _TEXT, _FLAG = _Form(int), _Form(lambda n: n + 0), _Form(str), _Form(bool)
_METRES = _optional(_NUMBER, nothing=math.inf)  # JSON has no infinity.
_POINT = _record(Position, {"lat": ("lat", _Form(float)), "lng": ("lng", _Form(float))})
_AT: _Keys = {"at": ("timetoken", _INT)}
_POINTS: _Keys = {"pickup": ("pickup", _POINT), "dropoff": ("dropoff", _POINT)}
_CONTENTS: _Keys = {**_POINTS, "details": ("details", _TEXT), "readyAt": ("ready_at", _INT)}

_FIX_KEYS: _Keys = {
    **_AT,
    "point": ("position", _POINT),
    "dated": ("timestamp", _NUMBER),
    "accuracy": ("accuracy", _METRES),
    "ahead": ("ahead_ms", _NUMBER),
}
_FIX = _optional(_record(Fix, _FIX_KEYS, driver="", channel="", is_void=False))
_PRESENCE_KEYS: _Keys = {
    **_AT,
    "driverId": ("driver", _TEXT),
    "joined": ("joined", _FLAG),
    "left": ("left", _FLAG),
    "timedOut": ("timed_out", _FLAG),
    "available": ("taking_orders", _optional(_FLAG)),
    "channel": ("channel", _TEXT),
}
_PRESENCE = _record(Presence, _PRESENCE_KEYS)
_ABOUT: _Keys = {**_AT, "orderId": ("order", _TEXT), "driverId": ("driver", _optional(_TEXT))}
_REASSIGNMENT = _record(Reassignment, _ABOUT)
_REPORT_KEYS: _Keys = {
    **_ABOUT,
    "status": ("status", _TEXT),
    "retryCount": ("retry_count", _optional(_INT)),
}
_REPORT = _record(Report, _REPORT_KEYS, reason=None, from_stranger=False)
_ATTEMPT = _record(
    Attempt,
    {"driverId": ("driver", _TEXT), "retryCount": ("retry_count", _INT), "at": ("began", _INT)},
)
_USE = _Form(_read_use, _write_use)
_NEW_ORDER = _record(NewOrder, {**_AT, "orderId": ("order", _TEXT), **_CONTENTS})
_BELIEVED = _one_of(report=(Report, _REPORT), reassign=(Reassignment, _REASSIGNMENT))
_ERRAND = _one_of(rejoin=(Presence, _PRESENCE), reassign=(Reassignment, _REASSIGNMENT))

DRIVER: _Keys = {
    "channel": ("channel", _TEXT),
    "present": ("present", _FLAG),
    "hasJoined": ("has_joined", _FLAG),
    "presence": ("last_presence", _optional(_PRESENCE)),
    "available": ("taking_orders", _FLAG),
    "stateAt": ("state_since", _INT),
    "leftOnBreak": ("was_on_break", _FLAG),
    "heardAt": ("heard_at", _INT),
    "silent": ("is_silent", _FLAG),
    "removed": ("is_removed", _FLAG),
    "unreachable": ("is_unreachable", _FLAG),
}
TRACK: _Keys = {
    "fix": ("fix", _FIX),
    "lateBefore": ("late_before", _NUMBER),
    "doubtedFix": ("held_back", _FIX),
    "steadyFix": ("steady_from", _FIX),
    "clockAhead": ("ahead_ms", _NUMBER),
}
ORDER: _Keys = {
    **_CONTENTS,
    "placed": ("age", _several(_INT)),
    "offeredAt": ("offered_at", _INT),
    "status": ("status", _TEXT),
    "statusAt": ("status_since", _INT),
    "retryCount": ("retry_count", _INT),
    "attempt": ("attempt", _optional(_ATTEMPT)),
    "changedHands": ("changed_hands", _INT),
    "takenAway": ("taken_away", _several(_ATTEMPT)),
    "givenUp": ("given_up", _several(_ATTEMPT)),
    "failedBy": ("failed_by", _several(_TEXT)),
    "declinedBy": ("declined_by", _Form(lambda names: frozenset(map(str, names)), sorted)),
    "believed": ("believed", _several(_BELIEVED, list)),
    "told": ("is_told", _FLAG),
    "toldAgain": ("is_told_again", _FLAG),
    "nearest": ("least_metres", _METRES),
    "atPickup": ("is_at_pickup", _FLAG),
    "reachedPickup": ("has_reached_pickup", _FLAG),
    "correction": ("is_correction", _FLAG),
    "nextUse": ("early_correction", _optional(_NEW_ORDER)),
    "waitsSince": ("waits_since", _INT),
    "waitedLong": ("has_waited_long", _FLAG),
}
_BOARD: _Keys = {
    "held": ("is_held", _FLAG),
    "heldSince": ("held_since", _INT),
    "caughtUp": ("caught_up_at", _INT),
    "errands": ("errands", _several(_ERRAND, list)),
}
_IDS: _Keys = {
    "ordersHeard": ("count", _INT),
    "earlierUses": ("former", _by_id(_several(_USE, list))),
    "cancellations": ("cancelled_early", _by_id(_INT)),
}


def saved_state(board: Board, with_counts: bool) -> Json:
    """The board as JSON. The counts are for the closing summary, and a new day has none."""
    deadlines, waits = board.deadlines.by_name(), board.watch.waits.by_name()

    def own(found: dict[str, Json], name: str, reasons: Container[str]) -> Json:
        return {reason: times for reason, times in found.get(name, {}).items() if reason in reasons}

    drivers = {
        name: {
            **_write(driver, DRIVER),
            **_write(driver.track, TRACK),
            "deadlines": own(deadlines, name, DRIVERS_DEADLINES),
        }
        for name, driver in board.drivers.items()
    }
    orders = {
        name: {
            **_write(order, ORDER),
            "booked": board.is_booked(order),
            "deadlines": own(deadlines, name, ATTEMPTS_DEADLINES),
            "waits": own(waits, name, _WAITS),
        }
        for name, order in board.orders.whole.items()
        if order.is_open
    }
    return {
        "time": board.deadlines.latest_time,
        **_write(board, _BOARD),
        "drivers": drivers,
        "orders": orders,
        "ended": _by_id(_USE).write(board.orders.latest_uses()),
        **_write(board.orders, _IDS),
        "watch": _saved_watch(board),
        **({"counts": _saved_counts(board)} if with_counts else {}),
    }


def restored_board(state: Json, rules: Rules) -> Board:
    """The board that `saved_state` was given. A damaged state raises one of Python's own errors."""
    board = Board(rules)
    board.deadlines.latest_time = int(state["time"])
    board.diagnostics.set_time(board.deadlines.latest_time)
    _read_into(board, state, _BOARD)
    _read_into(board.orders, state, _IDS)
    board.orders.over = _by_id(_USE).read(state["ended"])
    for name, stored in state["drivers"].items():
        board.drivers[name] = Driver(name, Track(rules), **_read(stored, DRIVER))
        _read_into(board.drivers[name].track, stored, TRACK)
        _restore_deadlines(board.deadlines, name, stored["deadlines"])
    for name, stored in state["orders"].items():
        _restore_order(board, Order(name, **_read(stored, ORDER)), stored)
    for driver in board.drivers.values():
        board.update_matcher(driver)
    _restore_watch(board, state["watch"])
    if counts := state.get("counts"):
        board.orders.ended_counts = Counter(_by_id(_INT).read(counts["ended"]))
        board.diagnostics.counts = Counter({(a, b): int(n) for a, b, n in counts["passedOver"]})
    return board


def _restore_order(board: Board, order: Order, stored: Json) -> None:
    if not TRANSITIONS[order.status]:
        raise ValueError("an order that has ended is not carried")
    board.orders.whole[order.id] = order
    if order.attempt:
        board.drivers[order.attempt.driver].order = order
    elif stored["booked"]:
        board.bookings.set(order.id, "", order.offered_at)
    else:
        board.offer(order)
    _restore_deadlines(board.deadlines, order.id, stored["deadlines"])
    _restore_deadlines(board.watch.waits, order.id, stored["waits"])


def _restore_deadlines(deadlines: Deadlines, name: str, stored: Json) -> None:
    for reason, (due, length) in stored.items():
        deadlines.restore(name, reason, int(due), int(length))


def _saved_watch(board: Board) -> Json:
    watch = board.watch
    return {
        "parcels": [[driver, order, at] for (driver, order), at in watch.parcels.items()],
        "far": watch.far,
        "ignored": [
            [name, _POINT.write(pickup), _POINT.write(dropoff), at, warning]
            for (name, pickup, dropoff), (at, warning) in watch.ignored.items()
        ],
    }


def _restore_watch(board: Board, stored: Json) -> None:
    board.watch.parcels = {(driver, order): int(at) for driver, order, at in stored["parcels"]}
    board.watch.far = [(int(at), str(warning)) for at, warning in stored["far"]]
    board.watch.ignored = {
        (name, _POINT.read(pickup), _POINT.read(dropoff)): (int(at), str(warning))
        for name, pickup, dropoff, at, warning in stored["ignored"]
    }


def _saved_counts(board: Board) -> Json:
    counts = board.orders.status_counts()
    return {
        "ended": {status: counts[status] for status in ("delivered", "cancelled")},
        "passedOver": [[*what, count] for what, count in board.diagnostics.counts.items()],
    }
