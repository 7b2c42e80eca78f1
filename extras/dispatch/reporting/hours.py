"""Each hour of a day in figures: its orders, its queue, and how busy its drivers were."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from extras.dispatch.day.clock import HOUR_MS

Span = tuple[float, float]  # From and until, in ms. One that has not ended runs to infinity.


def sweep(spans: Iterable[Span], hours: Sequence[int]) -> Iterator[tuple[int, float]]:
    """For each hour: the most spans under way at once, and their total time within it."""
    edges = sorted((edge for a, b in spans if a < b for edge in ((a, 1), (b, -1))), reverse=True)
    under_way = 0
    for hour in hours:
        most, total = 0, 0.0
        now: float = hour * HOUR_MS
        end = now + HOUR_MS
        while now < end:
            while edges and edges[-1][0] <= now:
                under_way += edges.pop()[1]
            until = min(edges[-1][0], end) if edges else end
            most, total, now = max(most, under_way), total + under_way * (until - now), until
        yield most, total


def hours_touched(spans: Iterable[Span]) -> Iterator[Span]:
    """One driver's spans, widened to whole hours, with no hour given twice."""
    return merged(
        (start // HOUR_MS * HOUR_MS, end if end == math.inf else math.ceil(end / HOUR_MS) * HOUR_MS)
        for start, end in spans
        if start < end
    )


def merged(spans: Iterable[Span]) -> Iterator[Span]:
    """With no moment given twice. Late events can make one driver's jobs seem to overlap."""
    done = -math.inf
    for start, end in sorted(spans):
        if end > done:
            yield max(start, done), end
            done = end


def gaps_between(spans: Iterable[Span]) -> list[Span]:
    edges = [-math.inf, *(edge for span in merged(spans) for edge in span), math.inf]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2]) if start < end]


def meets(these: Iterable[Span], those: Sequence[Span]) -> bool:
    """`those` are in order and do not overlap, so only the last to begin in time need be tried."""
    latest = ((start, bisect_left(those, (end,))) for start, end in these)
    return any(index and start < those[index - 1][1] for start, index in latest)


def overlaps(these: Iterable[Span], those: Sequence[Span]) -> Iterator[Span]:
    return ((max(a, c), min(b, d)) for a, b in these for c, d in those if a < d and c < b)
