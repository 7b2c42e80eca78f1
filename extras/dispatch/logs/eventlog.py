"""Reading an event log: JSON Lines, as people and programs save them."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterator
from typing import Any

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.protocol import CARRIED, Json
from extras.files import naming_file
from main import FastBoxError

_MAX_LINE_BYTES = 64 * 1024
CARRIED_LINE = f'{{"channel": "{CARRIED}"'  # Only the line that begins so may be longer.
_MAX_CARRIED_BYTES = 256 * 2**20

# Undecodable bytes become a character that cannot be encoded again, which spoils only their line.
codecs.register_error("fastbox.spoil", lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


def read_lines(path: str, name: str, start: int = 0) -> Iterator[str]:
    """Yield each line as soon as it has arrived, never holding much more than the limit."""
    with naming_file(name), open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
        if start:
            file.seek(start)
        chunk, rest = file.read(4), ""
        decoder = codecs.getincrementaldecoder(json.detect_encoding(chunk))("fastbox.spoil")
        while chunk:
            *lines, rest = (rest + decoder.decode(chunk)).split("\n")
            for line in lines:
                yield line.removesuffix("\r")
            rest = rest[: _limit(rest) + 2]  # Enough to be refused, even without its CR.
            chunk = file.read1(max(_MAX_LINE_BYTES, len(rest)))
        yield rest + decoder.decode(b"", final=True)


def _limit(line: str) -> int:
    return _MAX_CARRIED_BYTES if line.startswith(CARRIED_LINE) else _MAX_LINE_BYTES


def answer_line(dispatcher: Dispatcher, line: str) -> list[Json]:
    try:
        return [] if is_blank(line) else dispatcher.handle(parse_line(line))
    except RecursionError:
        raise FastBoxError("the JSON is nested too deeply") from None


def is_blank(line: str) -> bool:
    return len(line) <= _MAX_LINE_BYTES and not line.strip(" \t\r\ufeff")


def parse_line(line: str) -> Any:
    try:
        if (size := len(line.encode())) > _MAX_LINE_BYTES and size > _limit(line):
            raise FastBoxError(f"the line is over the limit of {_limit(line) // 1024:,} KiB")
        return json.loads(line.removeprefix("\ufeff"))  # Joined files have a BOM at each seam.
    except UnicodeError:
        raise FastBoxError("the text is not UTF-8 or UTF-16; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise FastBoxError(f"broken JSON at column {error.colno}: {cause}") from None
    except ValueError:
        raise FastBoxError("a number has too many digits") from None
