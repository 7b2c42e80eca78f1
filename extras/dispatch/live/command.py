"""The `live` command: its flags, its keys, and how a run begins and ends."""

from __future__ import annotations

import gc
import os
import signal
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import closing, suppress
from urllib.parse import SplitResult, urlsplit

from extras.dispatch.core.protocol import settings_note
from extras.dispatch.core.rules import Rules
from extras.dispatch.flags import add_rules_arguments, read_rules
from extras.dispatch.logs.journal import Journal
from extras.terminal import show
from extras.text import count_text, number_text
from main import FastBoxError

_KEYS = "PUBNUB_PUBLISH_KEY", "PUBNUB_SUBSCRIBE_KEY"
_HOSTED = "https://ps.pndsn.com"


def add_live_arguments(parser: ArgumentParser) -> None:
    parser.epilog = f"Keys come from {' and '.join(_KEYS)}, and a token from PUBNUB_TOKEN."
    add = parser.add_argument
    add("drivers", nargs="*", metavar="DRIVER", help="IDs to add to the fleet's channel groups")
    summary = "the address of PubNub, or of a stand-in; default: %(default)s"
    add("--origin", type=_origin, default=_HOSTED, metavar="URL", help=summary)
    summary = "our name on PubNub, which a token must be granted to; default: %(default)s"
    add("--uuid", type=_uuid, default="fastbox-dispatcher", metavar="NAME", help=summary)
    summary = "drivers in each of the 10 channel groups, as your plan allows; default: %(default)s"
    add("--group-size", type=_size, default=100, metavar="N", help=summary)
    add("--log", default="live_log.jsonl", metavar="FILE", help="the journal; default: %(default)s")
    add_rules_arguments(parser)


def _origin(text: str) -> SplitResult:
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"https://{text}")
        plain = text.isascii() and text.isprintable() and not set(text) & set(" @?#")
        if plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            url.hostname.encode("idna")  # Raises for an empty or overlong part.
            return url
    raise ArgumentTypeError(f"expected a URL such as {_HOSTED}")


def _uuid(text: str) -> str:
    if text.strip() and text.isprintable() and len(text) <= 92:
        return text
    raise ArgumentTypeError("expected 1 to 92 printable characters")


def _size(text: str) -> int:
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise ArgumentTypeError(f"expected a whole number above 0, found {text!r}")


def run_live(args: Namespace) -> int:
    # Here, so that the other commands load neither ssl nor http.
    from extras.dispatch.live.fleet import name_channels
    from extras.dispatch.live.loop import Loop, say
    from extras.dispatch.live.threads import Stop, Threads
    from extras.dispatch.live.wire import Account

    gc.enable()  # A shift can run for days.
    threads = Threads(Account(args.origin, *_keys(), args.uuid))
    channels, rules = name_channels(args.drivers, args.group_size), read_rules(args, Rules())
    with closing(Journal(args.log)) as journal:
        dispatcher, ledger = journal.dispatcher, journal.ledger
        loop, last_rules = Loop(journal, threads), dispatcher.rules() if ledger.lines else rules
        if "orders" in ledger.cursors:
            unsent = count_text(len(ledger.unsent), "answer")
            say(f"Resuming {args.log}, with {unsent} still to send")
        loop.hear([settings_note(rules)])
        if changes := "; ".join(_changes(last_rules, rules)):
            say(f"warning: the settings differ from those of the journal's last run: {changes}")
        journal.checkpoint()
        for each in _stop_signals():  # Not by an exception, which could land mid-decision.
            signal.signal(each, lambda *_: threads.tell(Stop()))
        stopped = False
        try:
            loop.run(channels, args.group_size)
            stopped = True
        finally:
            loop.finish()
            if stopped or dispatcher.status_counts():  # A bad key needs no summary of nothing.
                with suppress(OSError):
                    show(dispatcher.summary())
        journal.checkpoint(after_lines=1)
    return 130


def _changes(last: Rules, now: Rules) -> Iterator[str]:
    def text(value: float | None) -> str:
        return "not set" if value is None else number_text(value)

    for name, before, after in [
        ("--timeout", last.timeout_minutes, now.timeout_minutes),
        ("--radius", last.radius_km, now.radius_km),
        ("--lead-minutes", last.lead_minutes, now.lead_minutes),
        ("the version of the rules", last.version, now.version),
    ]:
        if before != after:
            yield f"{name} was {text(before)}, and is now {text(after)}"


def _stop_signals() -> list[signal.Signals]:
    """Windows has no SIGHUP, and under nohup it is to be ignored."""
    hang_up = getattr(signal, "SIGHUP", None)
    heeded = [hang_up] if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *heeded]


def _keys() -> tuple[str, str, str]:
    found = {name: os.environ.get(name, "").strip() for name in (*_KEYS, "PUBNUB_TOKEN")}
    if missing := [name for name in _KEYS if not found[name]]:
        raise FastBoxError(
            f"live needs your PubNub keys: set {' and '.join(missing)}. "
            "To try the dispatcher with no account, run: python -m extras dispatch"
        )
    for name, value in found.items():
        if not (value.isascii() and value.isprintable()):
            raise FastBoxError(f"{name} holds a character that no key has; copy it again")
    publish_key, subscribe_key, token = found.values()
    return publish_key, subscribe_key, token
