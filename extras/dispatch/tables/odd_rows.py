"""Rows that can be played, but are probably not what was meant. They get a warning, and no more."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

from extras.dispatch.core.geo import haversine
from extras.dispatch.day.scenario import OrderTimes, Shift
from extras.dispatch.day.times import DAY_MS, HOUR_MS
from extras.dispatch.tables.entries import Entry
from extras.dispatch.tables.moves import BREAK_MS
from extras.text import list_text

_FAR_KM, _LONG_SHIFT_HOURS, _LATE_READY_HOURS = 100, 16, 6
_DAYTIME_PAUSE_MS = 6 * HOUR_MS


_Orders = list[tuple[Entry, OrderTimes]]
_Drivers = list[tuple[Entry, Shift]]


def odd_rows(paths: tuple[str, str], orders: _Orders, drivers: _Drivers) -> Iterator[str]:
    for path, entries, doubt in [
        (
            paths[0],
            [entry for entry, _ in orders if haversine(*entry.places) > _FAR_KM * 1000],
            f"the drop-off is over {_FAR_KM} km from the pickup; is a coordinate wrong?",
        ),
        (
            paths[1],
            [entry for entry, shift in drivers if _is_long(shift)],
            f"the shift lasts over {_LONG_SHIFT_HOURS} hours; does a time lack its PM?",
        ),
        (
            paths[0],
            [entry for entry, times in orders if _is_ready_late(entry, times)],
            f"ready_at has no date, and is over {_LATE_READY_HOURS} hours after the order; "
            "if it is a placeholder, empty the cell",
        ),
        (
            paths[0],
            list(_before_their_night(orders, drivers)),
            "one date holds both ends of a night; if it is a business date, "
            "give the orders after midnight the next day's",
        ),
        (
            paths[0],
            _in_another_zone(orders, drivers),
            "the offset changes, but the shifts have no zone and so keep the first offset; "
            "if the clocks changed, give the shifts their offsets",
        ),
    ]:
        yield from naming_rows(path, entries, doubt)


def naming_rows(path: str, entries: list[Entry], doubt: str, limit: int = 3) -> Iterator[str]:
    """One warning, or none if there are no such rows."""
    if entries:
        rows = list_text([f"{entry.row} ({entry.name})" for entry in entries], limit)
        yield f"{path}: warning: row{'s' if entries[1:] else ''} {rows}: {doubt}"


def _is_long(shift: Shift) -> bool:
    on, off, _ = shift
    return bool(on and off and off - on > _LONG_SHIFT_HOURS * HOUR_MS)


def _is_ready_late(order: Entry, times: OrderTimes) -> bool:
    is_undated = order.stamps[1] is not None and not order.stamps[1].date
    return is_undated and (times.ready_ms or 0) - times.placed_ms > _LATE_READY_HOURS * HOUR_MS


def _before_their_night(orders: _Orders, drivers: _Drivers) -> Iterator[Entry]:
    """Orders in a date's small hours that would follow its evening, and follow no other."""
    by_day: dict[int, list[tuple[int, Entry]]] = defaultdict(list)
    for entry, times in orders:
        if entry.stamps[0] and entry.stamps[0].date:
            by_day[times.placed_ms // DAY_MS].append((times.placed_ms, entry))
    for day, own in by_day.items():
        placed = sorted(time for time, _ in own)
        pause, night_ends = max(((b - a, a) for a, b in zip(placed, placed[1:])), default=(0, 0))
        has_both_ends = pause >= _DAYTIME_PAUSE_MS and placed[0] + DAY_MS - placed[-1] < BREAK_MS
        if not has_both_ends or day - 1 in by_day or _has_night_shift_into(day * DAY_MS, drivers):
            continue
        if _is_worked(placed[0], drivers):
            yield from (entry for time, entry in own if time <= night_ends)


def _has_night_shift_into(midnight: int, drivers: _Drivers) -> bool:
    """Only a dated shift shows that the evening before was worked."""
    shifts = (shift for entry, shift in drivers if entry.first_date())
    return any(
        on and midnight - DAY_MS < on < midnight < (off or math.inf) for on, off, _ in shifts
    )


def _is_worked(time: int, drivers: _Drivers) -> bool:
    """Whether anyone is on duty at this time of day."""
    shifts = (shift for _, shift in drivers)
    return any(not (on and off) or (time - on) % DAY_MS < off - on for on, off, _ in shifts)


def _in_another_zone(orders: _Orders, drivers: _Drivers) -> list[Entry]:
    roster = [stamp for entry, _ in drivers for stamp in entry.stamps if stamp]
    if not roster or any(stamp.zone_ms is not None for stamp in roster):
        return []
    zones = [(entry, entry.stamps[0] and entry.stamps[0].zone_ms) for entry, _ in orders]
    first = next((zone for _, zone in zones if zone is not None), None)
    return [entry for entry, zone in zones if zone not in (None, first)]
