"""The limits, and what each version of the rules does. A journal names the one that decided it."""

from __future__ import annotations

from dataclasses import dataclass

LATEST = 7


@dataclass
class Rules:
    version: int = LATEST
    timeout_minutes: float = 60  # An attempt fails after so long with no progress.
    radius_km: float | None = 100  # No driver farther from the pickup is chosen.
    lead_minutes: float = 30  # A booking is offered so long before it is ready.
    is_simulated: bool = False  # Its fixes are exact, however fast or far they jump.
    rejoin_seconds: float = 60  # A driver who leaves with an order has so long to come back.
    parcel_minutes: float = 15  # And one who may have the parcel, so long.
    stale_minutes: float = 15  # An older position is not trusted.
    away_minutes: float = 120  # Nor is a position from before so long a stop of `live`.
    top_speed_kmh: float = 250  # A fix that implies more waits for the next one to agree.

    def __post_init__(self) -> None:
        version = self.version
        self.has_deadlines = version >= 1  # A timeout, and a grace for a driver who leaves.
        self.doubts_fixes = version >= 1 and not self.is_simulated
        self.avoids_all_who_failed = version >= 1

        self.waits_for_clock_notes = version >= 2
        self.reads_whole_orders = version >= 2  # Their details, a reassignment, or a rejection.
        self.reuses_ids = version >= 2
        self.explains_releases = version >= 2
        self.counts_progress = version >= 2
        self.heeds_signs_of_life = version >= 2
        self.accepts_late_delivery = version >= 2
        self.judges_accuracy = version >= 2
        self.sets_back_fast_clocks = version >= 2

        self.accepts_corrections = version >= 3
        self.refuses_large_orders = version >= 3
        self.follows_reach = version >= 3
        self.takes_back_on_removal = version >= 3
        self.leaves_out_time_away = version >= 3

        self.follows_clock_changes = version >= 4
        self.remembers_cancellations = version >= 4

        self.takes_bookings = version >= 5
        self.lets_drivers_wait = version == 5  # At the pickup, even in silence.
        self.waits_for_the_parcel = version >= 5
        self.rejects_far_dropoffs = version >= 5
        self.remembers_breaks = version >= 5
        self.ignores_case_of_states = version >= 5
        self.quotes_no_address = version >= 5

        self.counts_fixes_at_pickup = version >= 6
        self.waits_from_the_pickup = version >= 6
        self.times_out_from_ready = version >= 6
        self.keeps_bookings_back = version >= 6
        self.needs_a_zone = version >= 6
        self.reuses_ids_at_once = version >= 6
        self.accepts_delivery_after_decline = version >= 6
        self.doubts_positions_from_before = version >= 6

        self.needs_a_fix_since_assigning = version >= 7  # For the longer grace at the pickup.
        self.knows_resent_orders = version >= 7
        self.allows_short_stops = version >= 7
        self.passes_over_silent_drivers = version >= 7
        self.releases_after_resending = version >= 7
        self.accepts_delivery_while_away = version >= 7
        self.quotes_no_value = version >= 7
