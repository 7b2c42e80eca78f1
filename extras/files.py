"""Read files that other programs saved, and write ours whole or not at all."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import TextIO

from extras.terminal import STREAMS
from main import FastBoxError

JOURNAL_OPENING = b'{"channel": "fastbox.timeout"'  # How every journal of `live` begins.
PRIVATE = 0o600  # Windows ignores it.


@contextmanager
def naming_file(path: str) -> Iterator[None]:
    """Put the file's name in front of whatever goes wrong with it."""
    try:
        yield
    except FastBoxError as error:
        raise FastBoxError(f"{path}: {error}") from None
    except OSError as error:
        raise FastBoxError(f"{path}: cannot read: {error.strerror}") from None
    except RecursionError:
        raise FastBoxError(f"{path}: the JSON is nested too deeply") from None
    except MemoryError:
        raise FastBoxError(f"{path}: too large for the available memory") from None


def read_bytes(path: str, limit_mib: int) -> bytes:
    """The whole file. It is read a MiB at a time, as asking for more at once is slow on Windows."""
    with open(path, "rb") as file:
        data = b"".join(islice(iter(lambda: file.read(2**20), b""), limit_mib + 1))
    if len(data) > limit_mib * 2**20:
        raise FastBoxError(f"the file is over the limit of {limit_mib} MiB")
    return data


def add_output_argument(parser: ArgumentParser, name: str) -> None:
    parser.add_argument("-o", "--output", default=name, metavar="FILE", help=f"default: {name}")


@contextmanager
def safe_write(path: str, source: str) -> Iterator[TextIO]:
    """Write to a draft, and swap it in only if the block succeeds.

    It refuses to replace `source`, or a journal, without which `live` could dispatch twice.
    """
    target = os.path.realpath(path) if os.path.islink(path) else path
    draft = os.path.join(os.path.dirname(target), f".fastbox-{os.urandom(6).hex()}.tmp")
    try:
        if os.path.isfile(path) and _is_the_source(path, source):
            raise FastBoxError(f"{path}: the output would overwrite the input")
        if path in STREAMS or (os.path.exists(path) and not os.path.isfile(path)):
            device = os.dup(STREAMS[path]) if path in STREAMS else path
            with open(device, "w", encoding="utf-8", newline="") as file:  # A pipe has no draft.
                yield file
            return
        if _is_journal(target):
            raise FastBoxError(f"{path}: the output would overwrite a journal of `live`")
        with open(draft, "x", encoding="utf-8", newline="") as file:
            if os.path.exists(target):
                open(target, "a").close()  # Fails on a read-only file, which a swap would ignore.
                os.chmod(draft, os.stat(target).st_mode)
            yield file
        os.replace(draft, target)
    except OSError as error:
        raise FastBoxError(f"{path}: cannot write: {error.strerror}") from None
    finally:
        with suppress(OSError):
            os.remove(draft)


def _is_the_source(path: str, source: str) -> bool:
    """Whether the input comes from this file, by name or, for "-", as stdin."""
    with suppress(OSError):
        return os.path.samestat(os.stat(path), os.fstat(0) if source == "-" else os.stat(source))
    return False


def _is_journal(path: str) -> bool:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read(len(JOURNAL_OPENING)) == JOURNAL_OPENING
    return False


def open_private(path: str, flags: int) -> int:
    """Open a file that only its owner may read. Pass this to `open` as its `opener`."""
    return os.open(path, flags, PRIVATE)


def try_lock(descriptor: int, path: str) -> bool:
    """Lock the file, or return False if another process has. The lock ends with the process."""
    try:
        _lock(descriptor)
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        raise FastBoxError(f"{path}: cannot lock: {error.strerror}") from None
    return True


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        os.lseek(descriptor, 2**40, os.SEEK_SET)  # Beyond the end, as locked bytes cannot be read.
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        finally:
            os.lseek(descriptor, 0, os.SEEK_SET)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def file_identity(path: str) -> tuple[int, int] | None:
    """A key that every name of one file shares, links included. None if there is no file."""
    if not os.path.isfile(path):
        return None
    status = os.stat(path)
    return status.st_dev, status.st_ino
