"""`live` as a real process, always pointed at the stand-in."""

import subprocess
import threading
import time

from test_cases.suite.dispatch.live.stand_in import PUBLISH_KEY, SUBSCRIBE_KEY
from test_cases.suite.support import HANG_SECONDS, spawn_at_a_terminal, stop

KEYS = {
    "PUBNUB_PUBLISH_KEY": PUBLISH_KEY,
    "PUBNUB_SUBSCRIBE_KEY": SUBSCRIBE_KEY,
    "PUBNUB_TOKEN": "",
}
# The same command with its fixed waits cut short. It takes no jump of the stand-in's clock for a
# sleep, as that is how a test lets time pass, unless it is patched with SLEEPS.
SLEEPS = "threads._JUMP_SECONDS = usual_jump"
# Nor does it close a day, so that a test may run at midnight, unless it is patched with CLOSES.
CLOSES = "journal.Journal.close_day = close_day"
HURRIED = """
import sys
from extras.__main__ import main
from extras.dispatch.live import fleet, hearing, keyset, loop, publishing, threads, wire
from extras.dispatch.logs import journal
fleet._CACHE_SECONDS, hearing._IN_FLIGHT_SECONDS, hearing._LAG_SECONDS = 0.05, 0.02, 0.05
wire._FIRST_WAIT, wire._LONGEST_WAIT, wire._HELD_SECONDS = 0.01, 0.05, 0.1
loop._WAKE_SECONDS, loop._LAST_SENDS_SECONDS = 0.01, 0.1
usual_jump, threads._JUMP_SECONDS = threads._JUMP_SECONDS, float("inf")
close_day, journal.Journal.close_day = journal.Journal.close_day, lambda *_: ""
{}
sys.exit(main())
"""


def wait_for(condition, explain=str):
    until = time.monotonic() + HANG_SECONDS
    while not condition():
        if time.monotonic() > until:
            raise AssertionError(f"waited in vain: {explain()}")
        time.sleep(0.01)


class Live:
    def __init__(self, origin, *arguments, env=(), hurried=True, patch=""):
        assert "//127.0.0.1:" in origin
        entry = ["-S", "-c", HURRIED.format(patch)] if hurried else ["-m", "extras"]
        command = *entry, "live", "--origin", origin, *arguments
        self.process = spawn_at_a_terminal(
            *command, env={**KEYS, **dict(env)}, stderr=subprocess.STDOUT
        )
        self.output = ""
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self.output += line.decode(errors="replace")  # Windows writes in its own code page.

    def wait_for(self, words, times=1):
        wait_for(lambda: self.output.count(words) >= times, lambda: f"{words}\n{self.output}")
        return self

    def status(self):
        self.process.wait(HANG_SECONDS)
        self._reader.join()
        return self.process.returncode

    def stop(self):
        stop(self.process)
        return self.status()

    def kill(self):
        self.process.kill()
        self.status()
