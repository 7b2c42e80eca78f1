"""Settings of the whole process that a long run needs. Each is put back afterwards."""

from __future__ import annotations

import gc
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def collecting_garbage() -> Iterator[None]:
    """The command line pauses the collector, but a feed can run for days."""
    was_collecting = gc.isenabled()
    gc.enable()
    try:
        yield
    finally:
        if not was_collecting:
            gc.disable()


@contextmanager
def handling(number: signal.Signals, handler: Callable[[int, Any], Any]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # No other may set a handler.
        yield
        return
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, signal.SIG_DFL if before is None else before)
