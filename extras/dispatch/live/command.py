"""The `live` command: its flags, its keys, and how a run begins and ends."""

from __future__ import annotations

import gc
import os
import signal
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing, suppress
from dataclasses import replace
from urllib.parse import SplitResult, urlsplit

from extras import STARTED_NS
from extras.dispatch.core.protocol import settings_note
from extras.dispatch.core.rules import Rules
from extras.dispatch.flags import add_rules_arguments, read_rules
from extras.dispatch.live.keyset import Keyset
from extras.dispatch.logs.journal import Journal
from extras.text import count_text, number_text
from main import FastBoxError

_KEYS = "PUBNUB_PUBLISH_KEY", "PUBNUB_SUBSCRIBE_KEY"
_SETTINGS = {
    "--timeout": "timeout_minutes",
    "--radius": "radius_km",
    "--lead-minutes": "lead_minutes",
}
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
    parser.epilog += " A restart keeps the last run's --timeout, --radius and --lead-minutes."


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

    account = Account(args.origin, *_keys(), args.uuid)
    threads, channels = Threads(account), name_channels(args.drivers, args.group_size)
    keyset = Keyset(args.origin, account.subscribe_key, args.log)
    with closing(keyset), closing(Journal(args.log)) as journal:
        dispatcher, ledger = journal.dispatcher, journal.ledger
        keyset.refuse_another(ledger.keyset)
        journal.checkpoint()
        loop, last, before = Loop(journal, threads, keyset), dispatcher.rules(), journal.mark()
        if "orders" in ledger.cursors:
            unsent = count_text(len(ledger.unsent), "answer")
            say(f"Resuming {args.log}, with {unsent} still to send")
        elif keyset.lost_journal:
            gone = f"this keyset's last journal, {keyset.lost_journal}, has gone"
            say(f"warning: {gone}; {args.log} begins afresh, without its orders and bookings")
        rules = read_rules(args, _remembered(last))
        say(_settings_text(last if ledger.lines else None, rules))
        loop.hear([settings_note(rules)])
        journal.mark_first_start(time.time_ns() - (time.monotonic_ns() - STARTED_NS))
        for each in _stop_signals():  # Not by an exception, which could land mid-decision.
            signal.signal(each, lambda *_: threads.tell(Stop()))
        gc.enable()  # A shift can run for days. Any sooner, it would slow the reading of the state.
        is_undone = False
        try:
            loop.run(channels, args.group_size)
        except FastBoxError as error:
            if loop.is_refusal_of_start(error):  # It keeps nothing, but for orders that it heard.
                is_undone = journal.close_as_it_was(before)
                if not is_undone:
                    loop.hear([settings_note(replace(_remembered(last), version=rules.version))])
            raise
        finally:
            if ledger.keyset and not is_undone:
                keyset.confirm()
        journal.checkpoint(is_last=True)
    return 130


def _remembered(last: Rules) -> Rules:
    """The last run's settings. Before version 5, having no radius was no choice, so it goes."""
    had_no_choice = last.version < 5 and last.radius_km is None
    return replace(last, radius_km=Rules.radius_km) if had_no_choice else last


def _settings_text(last: Rules | None, rules: Rules) -> str:
    def text(settings: Rules, name: str) -> str:
        return "none" if getattr(settings, name) is None else number_text(getattr(settings, name))

    parts = []
    for flag, name in _SETTINGS.items():
        parts.append(f"{flag} {text(rules, name)}")
        if last:
            is_kept = text(last, name) == text(rules, name)
            parts[-1] += " (kept)" if is_kept else f" (was {text(last, name)})"
    return f"Settings: {', '.join(parts)}"


def _stop_signals() -> list[signal.Signals]:
    """The signals that stop a run cleanly. Windows has no SIGHUP, and nohup has it ignored."""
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
