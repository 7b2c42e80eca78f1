"""Feed a JSON Lines log, or a live feed, through the dispatcher."""

from __future__ import annotations

import codecs
import gc
import json
from collections.abc import Iterator
from typing import Any

from extras.dispatch.dispatcher import Dispatcher
from extras.dispatch.protocol import event_line
from main import FastBoxError, naming_file, warn

_MAX_LINE_BYTES = 64 * 1024

# Undecodable bytes become a character that cannot be encoded again, which spoils only their line.
codecs.register_error("fastbox.spoil", lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


def replay(path: str) -> int:
    """Write the dispatcher's answers to stdout. Returns 1 if any line was bad."""
    gc.enable()  # The command line pauses it, but a live feed can run for days.
    dispatcher, status = Dispatcher(), 0
    name = "stdin" if path == "-" else path
    try:
        for number, line in enumerate(_read_lines(path, name), start=1):
            try:
                _answer(dispatcher, line)
            except FastBoxError as error:
                warn(f"{name}: line {number}: {error}")
                status = 1
    except KeyboardInterrupt:  # The usual end of a live feed, which deserves its summary too.
        status = 130
    counts = dispatcher.status_counts()
    delivered, cancelled = counts.pop("delivered", 0), counts.pop("cancelled", 0)
    warn(f"Orders: {delivered} delivered, {cancelled} cancelled, {sum(counts.values())} still open")
    return status


def _answer(dispatcher: Dispatcher, line: str) -> None:
    try:
        answers = [] if _is_blank(line) else dispatcher.handle(_parse(line))
    except RecursionError:
        raise FastBoxError("the JSON is nested too deeply") from None
    if answers:
        print("".join(map(event_line, answers)), end="", flush=True)


def _read_lines(path: str, name: str) -> Iterator[str]:
    """Yield each line as soon as it has arrived, never holding much more than the limit."""
    with naming_file(name), open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
        chunk, rest = file.read(4), ""
        decoder = codecs.getincrementaldecoder(json.detect_encoding(chunk))("fastbox.spoil")
        while chunk:
            *lines, rest = (rest + decoder.decode(chunk)).split("\n")
            for line in lines:
                yield line.removesuffix("\r")
            rest = rest[: _MAX_LINE_BYTES + 2]  # Enough to be refused, even without its CR.
            chunk = file.read1(_MAX_LINE_BYTES)
        yield rest + decoder.decode(b"", final=True)


def _is_blank(line: str) -> bool:
    return len(line) <= _MAX_LINE_BYTES and not line.strip(" \t\r\ufeff")


def _parse(line: str) -> Any:
    try:
        if len(line.encode()) > _MAX_LINE_BYTES:
            raise FastBoxError("the line is over the limit of 64 KiB")
        return json.loads(line.removeprefix("\ufeff"))  # Joined files have a BOM at each seam.
    except UnicodeError:
        raise FastBoxError("the text is not UTF-8 or UTF-16; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise FastBoxError(f"broken JSON at column {error.colno}: {cause}") from None
    except ValueError:
        raise FastBoxError("a number has too many digits") from None
