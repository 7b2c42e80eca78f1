"""The `live` command: its flags and keys, and how a run begins and ends."""

from __future__ import annotations

import os
import signal
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing, suppress
from urllib.parse import SplitResult, urlsplit

from extras.dispatch.dispatcher import Dispatcher
from extras.dispatch.flags import add_timeout_argument, read_guards
from extras.dispatch.live.connection import Account
from extras.dispatch.live.groups import name_channels
from extras.dispatch.live.journal import Journal
from extras.dispatch.live.loop import Loop, say
from extras.dispatch.live.network import Network
from extras.dispatch.process import collecting_garbage, handling
from extras.dispatch.protocol import TIMEOUT_SETTING
from extras.text import count_text
from main import FastBoxError, show

_HOSTED = "https://ps.pndsn.com"
_KEYS = "PUBNUB_PUBLISH_KEY", "PUBNUB_SUBSCRIBE_KEY"
_LAST_SENDS_SECONDS = 3


def add_live_arguments(parser: ArgumentParser) -> None:
    parser.epilog = f"Keys come from {' and '.join(_KEYS)}, and a token from PUBNUB_TOKEN."
    add = parser.add_argument
    add("drivers", nargs="*", metavar="DRIVER", help="IDs to add to the fleet's channel groups")
    add("--origin", type=_origin, default=_HOSTED, metavar="URL", help="default: %(default)s")
    add("--uuid", type=_uuid, default="fastbox-dispatcher", help="default: %(default)s")
    add("--group-size", type=_size, default=100, metavar="N", help="default: %(default)s")
    add("--log", default="live_log.jsonl", metavar="FILE", help="the journal; default: %(default)s")
    add_timeout_argument(parser)


def run_live(args: Namespace) -> int:
    account, guards = _account(args), read_guards(args)
    channels, dispatcher = name_channels(args.drivers, args.group_size), Dispatcher(guards)
    with collecting_garbage(), closing(Journal(args.log)) as journal:
        past = journal.rebuild(dispatcher)
        network = Network(account, journal.mark_sent)
        loop = Loop(dispatcher, journal, network, past.answers)
        loop.hear([{"channel": TIMEOUT_SETTING, "minutes": guards.timeout_minutes}], [])
        if past.cursors:
            say(f"Resuming {args.log}, with {count_text(len(past.unsent), 'answer')} still to send")
        for number, answer in past.unsent.items():
            network.send(number, answer)

        def ask_to_stop(*_: object) -> None:  # Not by an exception, which could land mid-decision.
            network.inbox.put(None)

        with handling(signal.SIGINT, ask_to_stop), handling(signal.SIGTERM, ask_to_stop):
            try:
                network.start(channels, args.group_size, past.cursors)
                loop.run()
            finally:
                _finish(network, dispatcher)
    return 130


def _finish(network: Network, dispatcher: Dispatcher) -> None:
    network.stop_listening()
    network.finish(_LAST_SENDS_SECONDS)
    if network.unsent:
        say(f"warning: {count_text(len(network.unsent), 'answer')} left for the next run to send")
    with suppress(OSError):
        show(dispatcher.summary())


def _account(args: Namespace) -> Account:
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
    return Account(args.origin, publish_key, subscribe_key, token, args.uuid)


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
