"""The guards' constants. A dispatcher that is given no Guards applies none of them."""

from __future__ import annotations

from typing import NamedTuple


class Guards(NamedTuple):
    timeout_minutes: float = 60  # An attempt fails after so long with no progress.
    rejoin_seconds: float = 60  # A driver who leaves with an order has so long to come back.
    stale_minutes: float = 15  # An older position is not trusted.
    top_speed_kmh: float = 250  # A fix that implies more waits for the next one to agree.
    reason_characters: int = 1_000  # Even fully escaped, well within PubNub's 32 KiB a message.
    rules: int = 4  # The earlier versions are kept for the journals that were decided under them.
    radius_km: float | None = None  # No driver farther from the pickup is chosen.
