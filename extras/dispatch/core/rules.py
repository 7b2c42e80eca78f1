"""What each version of the rules allows. A journal is decided by the version that it names."""

from __future__ import annotations

from functools import cache

from extras.dispatch.core.guards import Guards


class Rules:
    def __init__(self, version: int) -> None:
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


@cache
def rules_of(guards: Guards | None) -> Rules:
    return Rules(guards.rules if guards else 0)
