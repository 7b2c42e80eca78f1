"""Whether a column that we do not read holds the days that the rows are on."""

from __future__ import annotations

import re

from extras.dispatch.tables.stamps import date_in, date_numbers

_MAX_SPREAD_DAYS = 31
# 2000 to 2049. Outside these years a five-digit number is far more often a postcode than a date.
_LIKELY_DAYS = range(10_957, 29_220)


class OtherColumn:
    def __init__(self, title: str) -> None:
        self._is_named_for_days = _names_a_day(title)
        self._days: set[str] = set()
        self._bare: set[str] = set()  # Such as 46094 or 13/03, which may be no date at all.
        self._has_other_numbers = False

    def add(self, text: str) -> None:
        date = date_in(text)
        if self._is_named_for_days:
            self._days.add(date or text)
        elif date and re.fullmatch(r"\d+|\d\d/\d\d", date):
            self._bare.add(date)
        elif date and not re.fullmatch(r"\d+[-/]\d+", date):  # Not 4/5 or 10-12.
            self._days.add(date)
        elif text[0].isdigit():
            self._has_other_numbers = True

    def days(self) -> set[str]:
        """Bare numbers count only if they all are dates, and lie close together."""
        if self._has_other_numbers or not self._bare:
            return self._days
        readings = zip(*map(date_numbers, self._bare))
        return self._days | self._bare if any(map(_lie_close, readings)) else self._days


def _lie_close(days: tuple[int, ...]) -> bool:
    return all(day in _LIKELY_DAYS for day in days) and max(days) - min(days) <= _MAX_SPREAD_DAYS


def _names_a_day(title: str) -> bool:
    """As "Day of Month" and "pickupDate" do, and "Time of day", "Same day" and "Update" do not."""
    words = " ".join(re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", title)).lower()
    words = re.sub(r"(time of|part of|same|next|per) day|day part", "", words)
    return bool(re.search(r"\b((week)?day(of\w+)?|date)\b", words))
