"""Small pieces of wording that the extras share."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, SupportsFloat

from extras.terminal import text_width

INDEPENDENT_NOTE = "Trips are independent: each begins at the agent's start."


def quote(value: Any, limit: int = 60) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= limit else text[:limit] + "..."


def number_text(number: SupportsFloat) -> str:
    """Every digit of the number, without a needless .0."""
    return repr(float(number) + 0.0).removesuffix(".0")  # Adding 0.0 turns -0.0 into 0.0.


def point_text(point: tuple[SupportsFloat, SupportsFloat]) -> str:
    return f"({number_text(point[0])}, {number_text(point[1])})"


def count_text(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {plural or noun + 's'}"


def list_text(names: list[str], limit: int = 5) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def clock_text(seconds: float) -> str:
    """A time counted from the first midnight: 09:05:00, or 01:30:00 +1d on the next day."""
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    return f"{hour:02}:{minute:02}:{second:02}" + (f" {days:+}d" if days else "")


def age_text(milliseconds: float) -> str:
    seconds = round(max(milliseconds, 0) / 1000)
    if seconds >= 2 * 86_400:
        return f"{seconds // 86_400} days"
    return f"{seconds} s" if seconds < 120 else f"{seconds // 60} min"


def spaced(text: str) -> str:
    """The text in lower case, with camelCase split, so that bestAgent is two words."""
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower()


def short_name(name: str) -> str:
    """Shorten a long ID, keeping both ends, where IDs tend to differ."""
    return name if len(name) <= 16 else f"{name[:7]}..{name[-7:]}"


def wrap(text: str, columns: int) -> Iterator[str]:
    """Break the text into lines. Unlike textwrap, this counts a wide character as two columns."""
    line, *words = text.split(" ")
    for word in words:
        if text_width(f"{line} {word}") > columns:
            yield line
            line = "    "
        line += f" {word}"
    yield line
