"""What the test modules share: a scratch folder, day files and ways to run a command."""

import atexit
import contextlib
import ctypes
import gc
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "test_cases"
SAMPLE = ROOT / "data.json"
HANG_SECONDS = 180  # Only against a hang. A test that passes never waits for it.
CTRL_C = """
from ctypes import windll
windll.kernel32.FreeConsole()
if windll.kernel32.AttachConsole({}):
    windll.kernel32.SetConsoleCtrlHandler(None, True)
    windll.kernel32.GenerateConsoleCtrlEvent(0, 0)
"""
# The code is loaded scores of times. Whatever the user's settings, each module is compiled once.
if not os.environ.get("PYTHONPYCACHEPREFIX"):
    sys.pycache_prefix = os.environ["PYTHONPYCACHEPREFIX"] = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, sys.pycache_prefix, ignore_errors=True)
os.environ["LANGUAGE"] = "C"  # Or argparse looks on disk for a translation of each phrase.
sys.dont_write_bytecode, os.environ["PYTHONDONTWRITEBYTECODE"] = False, ""


def sample(**sections):
    """The sample day, with some sections replaced."""
    return {**json.loads(SAMPLE.read_text()), **sections}


def package(name="P1", warehouse="W1", destination=(3, 4), **more):
    return {"id": name, "warehouse": warehouse, "destination": destination, **more}


class ScratchTest(unittest.TestCase):
    """Runs each test in an empty current folder."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def save(self, content, name="day.json"):
        if not isinstance(content, (bytes, str)):
            content = json.dumps(content)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def stop_being_root(self):
        if os.name == "posix" and os.geteuid() == 0:  # Root may write to anything.
            os.chmod("day.json", 0o644)
            os.chmod(".", 0o777)
            os.seteuid(65534)
            self.addCleanup(os.seteuid, 0)


def call(entry_point, *arguments):
    """Run a command line in this process, as Python would: (status, stdout, stderr)."""
    out, err, on_sigterm = io.StringIO(), io.StringIO(), signal.getsignal(signal.SIGTERM)
    typed = mock.patch("sys.argv", ["fastbox", *map(str, arguments)])
    with typed, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = entry_point() or 0
        except SystemExit as ending:
            status = ending.code
        finally:
            gc.enable()
            signal.signal(signal.SIGTERM, on_sigterm)
        if isinstance(status, str):
            print(status, file=err)
            status = 1
    return status, out.getvalue(), err.getvalue()


def spawn(*arguments, env=(), **streams):
    """Start Python as a user would, for what only a real process shows."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    env = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "", **dict(env)}
    return subprocess.Popen([sys.executable, *map(str, arguments)], env=env, **streams)


def spawn_at_a_terminal(*arguments, **options):
    """Start Python so that `press_ctrl_c` reaches it alone. On Windows it gets a hidden console."""
    if os.name == "nt":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # Or it could inherit "ignore".
        options["creationflags"] = subprocess.CREATE_NO_WINDOW
    return spawn(*arguments, **options)


def press_ctrl_c(process):
    """Windows sends Ctrl-C to a whole console, so a helper joins that console to press it."""
    if os.name == "nt":
        helper = [sys.executable, "-S", "-c", CTRL_C.format(process.pid)]
        subprocess.run(helper, creationflags=subprocess.DETACHED_PROCESS, capture_output=True)
    else:
        process.send_signal(signal.SIGINT)


def stop(process):
    """Ask it to end. On Windows `terminate` is a hard kill, so there it gets a Ctrl-C."""
    if os.name == "nt":
        press_ctrl_c(process)
    else:
        process.terminate()


def run(*arguments, **options):
    """Run Python to its end: (status, stdout, stderr), as bytes."""
    with spawn(*arguments, **options) as process:
        out, err = process.communicate(timeout=HANG_SECONDS)
    return process.returncode, out, err


def type_in(command, **options):
    """What a typed command prints. On Windows a program splits its own line, with no shell."""
    return subprocess.run(
        command.replace("python ", f'"{sys.executable}" '),
        shell=os.name == "posix",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8-sig",
        errors="replace",
        timeout=HANG_SECONDS,
        **options,
    ).stdout
