"""Connections and threads, each made so that its troubles reach the inbox."""

from __future__ import annotations

import threading
from collections.abc import Callable
from queue import SimpleQueue
from weakref import WeakSet

from extras.dispatch.live.connection import Account, Closed, Connection, Health
from extras.dispatch.live.network.mail import Mail


class Workers:
    def __init__(self, account: Account, inbox: SimpleQueue[Mail]) -> None:
        self.tell: Callable[[Mail], None] = inbox.put
        self._account, self._has_connected = account, threading.Event()
        self._listening: WeakSet[Connection] = WeakSet()  # So that a replaced feed's is freed.
        self._lock = threading.Lock()

    def sending_link(self, purpose: str, retries: bool = True) -> Connection:
        """One that outlasts `stop_listening`."""
        return Connection(self._account, Health(purpose, self.tell), retries, self._has_connected)

    def link(self, purpose: str, retries: bool = True) -> Connection:
        link = self.sending_link(purpose, retries)
        with self._lock:
            self._listening.add(link)
        return link

    def stop_listening(self) -> None:
        with self._lock:
            for link in self._listening:
                link.close()

    def spawn(self, work: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            try:
                work()
            except Closed:
                pass
            except Exception as error:  # A thread that died in silence would lose orders.
                self.tell(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread
