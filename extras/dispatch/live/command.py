"""The `live` command: its keys, and how a run begins and ends."""

from __future__ import annotations

import gc
import os
import signal
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, suppress

from extras import STARTED_NS
from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.guards import Guards
from extras.dispatch.core.protocol import TIMEOUT_SETTING
from extras.dispatch.flags import read_guards
from extras.dispatch.live.connection import Account
from extras.dispatch.live.flags import KEYS
from extras.dispatch.live.groups import name_channels
from extras.dispatch.live.journal import Journal
from extras.dispatch.live.loop import Loop, say
from extras.dispatch.live.network import Network
from extras.terminal import show
from extras.text import count_text, number_text
from main import FastBoxError

_LAST_SENDS_SECONDS = 3


def run_live(args: Namespace) -> int:
    gc.enable()  # A shift can run for days.
    account, guards = _account(args), read_guards(args)
    channels, dispatcher = name_channels(args.drivers, args.group_size), Dispatcher(guards)
    with closing(Journal(args.log)) as journal:
        past = journal.rebuild(dispatcher)
        last_guards = dispatcher.guards() or guards  # A new journal leaves them as they were.
        network = Network(account, journal.mark_sent)
        loop = Loop(dispatcher, journal, network, past.answers)
        settings = {"channel": TIMEOUT_SETTING, "minutes": guards.timeout_minutes}
        loop.hear([{**settings, "rules": guards.rules, "radius": guards.radius_km}], [])
        journal.checkpoint(dispatcher)
        if "orders" in past.cursors:
            say(f"Resuming {args.log}, with {count_text(len(past.unsent), 'answer')} still to send")
        if changes := "; ".join(_changes(last_guards, guards)):
            say(f"warning: the settings differ from those of the journal's last run: {changes}")
        for number, answer in past.unsent.items():
            network.send(number, answer)

        def ask_to_stop(*_: object) -> None:  # Not by an exception, which could land mid-decision.
            network.inbox.put(None)

        for each in _stop_signals():
            signal.signal(each, ask_to_stop)
        stopped = False
        try:
            network.start(channels, args.group_size, past.cursors, STARTED_NS)
            loop.run()
            stopped = True
        finally:
            _finish(network, loop)
            if stopped or dispatcher.status_counts():  # A bad key needs no summary of nothing.
                with suppress(OSError):
                    show(dispatcher.summary())
        journal.checkpoint(dispatcher, after_lines=1)
    return 130


def _changes(last: Guards, now: Guards) -> Iterator[str]:
    def text(value: float | None) -> str:
        return "not set" if value is None else number_text(value)

    for name, before, after in [
        ("--timeout", last.timeout_minutes, now.timeout_minutes),
        ("--radius", last.radius_km, now.radius_km),
        ("the version of the rules", last.rules, now.rules),
    ]:
        if before != after:
            yield f"{name} was {text(before)}, and is now {text(after)}"


def _stop_signals() -> list[signal.Signals]:
    """Windows has no SIGHUP, and under nohup it is to be ignored."""
    hang_up = getattr(signal, "SIGHUP", None)
    heeded = [hang_up] if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *heeded]


def _finish(network: Network, loop: Loop) -> None:
    network.stop_listening()
    network.finish(_LAST_SENDS_SECONDS)
    loop.note_last_sends()
    if network.unsent:
        say(f"warning: {count_text(len(network.unsent), 'answer')} left for the next run to send")


def _account(args: Namespace) -> Account:
    found = {name: os.environ.get(name, "").strip() for name in (*KEYS, "PUBNUB_TOKEN")}
    if missing := [name for name in KEYS if not found[name]]:
        raise FastBoxError(
            f"live needs your PubNub keys: set {' and '.join(missing)}. "
            "To try the dispatcher with no account, run: python -m extras dispatch"
        )
    for name, value in found.items():
        if not (value.isascii() and value.isprintable()):
            raise FastBoxError(f"{name} holds a character that no key has; copy it again")
    publish_key, subscribe_key, token = found.values()
    return Account(args.origin, publish_key, subscribe_key, token, args.uuid)
