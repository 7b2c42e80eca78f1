"""Moments and spans of a day, in milliseconds since 1970."""

from __future__ import annotations

import math
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from extras.text import clock_text

START_MS = 1_767_258_000_000  # 09:00 UTC on 1 January 2026. Fixed, so that runs repeat.
HOUR_MS, DAY_MS = 3_600_000, 86_400_000

Span = tuple[float, float]  # From and until, in ms. One that has not ended runs to infinity.


def midnight_before(time_ms: int) -> int:
    return time_ms - time_ms % DAY_MS


def local_midnight(day: date) -> int:
    """When the date begins in this machine's time zone, even if the clocks skip its 00:00."""
    utc = (day - date(1970, 1, 1)).days * DAY_MS
    moments = range(utc - 15 * HOUR_MS, utc + DAY_MS, HOUR_MS // 4)
    return next(each for each in moments if each + local_offset(each) >= utc)


def local_offset(time_ms: int) -> int:
    """How far this machine's zone is ahead of UTC at that moment."""
    return time.localtime(max(time_ms, DAY_MS) // 1000).tm_gmtoff * 1000


def time_text(time_ms: int, midnight_ms: int) -> str:
    return clock_text((time_ms - midnight_ms) / 1000)


def merged(spans: Iterable[Span]) -> Iterator[Span]:
    """The spans in order, trimmed so that no moment is in two of them."""
    done = -math.inf
    for start, end in sorted(spans):
        if end > done:
            yield max(start, done), end
            done = end


def gaps_between(spans: Iterable[Span]) -> list[Span]:
    edges = [-math.inf, *(edge for span in merged(spans) for edge in span), math.inf]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2]) if start < end]


def meets(these: Iterable[Span], those: Sequence[Span]) -> bool:
    """Whether any of these spans overlaps any of `those`, which are in order and apart."""
    latest = ((start, bisect_left(those, (end,))) for start, end in these)
    return any(index and start < those[index - 1][1] for start, index in latest)


def overlaps(these: Iterable[Span], those: Sequence[Span]) -> Iterator[Span]:
    return ((max(a, c), min(b, d)) for a, b in these for c, d in those if a < d and c < b)
