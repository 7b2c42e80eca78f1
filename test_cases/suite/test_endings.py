"""How an extra command ends, and what becomes of its output file, when something is in the way."""

import os
import signal
import stat
import unittest
from errno import EACCES, ENOSPC
from pathlib import Path
from unittest import mock

from extras.__main__ import main as extras
from extras.files import safe_write
from test_cases.suite.support import HANG_SECONDS, SAMPLE, ScratchTest, call, run, sample, spawn

CSV = b"\xef\xbb\xbfagent_id,packages_delivered,total_distance,efficiency\r\nA3,1,14.14,14.14\r\n"


class Endings(ScratchTest):
    def test_an_old_python_gets_one_line(self):
        status, _, err = run("-c", "import sys; sys.version_info = (3, 8); import extras")
        self.assertEqual((status, err.strip()), (1, b"FastBox needs Python 3.9 or later."))

    def test_a_failed_run_keeps_the_old_file(self):
        self.save("old", "top_performer.csv")
        for trouble, status in (OSError(28, "Disk full"), 1), (KeyboardInterrupt, 130):
            with mock.patch("os.replace", side_effect=trouble):
                self.assertEqual(call(extras, "csv", SAMPLE)[0], status)
        self.assertEqual(Path("top_performer.csv").read_text(), "old")
        self.assertEqual(os.listdir(), ["top_performer.csv"])

    def test_a_file_written_piece_by_piece_appears_at_the_end(self):
        with safe_write("out", "day.json") as file:
            print("one", file=file, flush=True)
            self.assertFalse(os.path.exists("out"))
            print("two", file=file)
        self.assertEqual(Path("out").read_bytes(), b"one\ntwo\n")

    def test_a_closed_stdout_is_quiet_and_the_file_is_written(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "wb") as closed:
            self.assertEqual(run("-m", "extras", "csv", SAMPLE, stdout=closed)[::2], (141, b""))
            self.assertEqual(run("-m", "extras", "map", "--help", stdout=closed)[2], b"")
        self.assertEqual(Path("top_performer.csv").read_bytes(), CSV)

    def test_a_read_only_file_is_kept(self):
        call(extras, "csv", self.save(sample()))
        os.chmod(self.save("old", "top_performer.csv"), 0o444)
        self.stop_being_root()
        status, _, err = call(extras, "csv", "day.json")
        self.assertEqual(
            (status, err), (1, f"top_performer.csv: cannot write: {os.strerror(EACCES)}\n")
        )
        self.assertEqual(Path("top_performer.csv").read_text(), "old")


@unittest.skipUnless(os.name == "posix", "Windows has no mode bits, FIFOs or /dev")
class Unix(ScratchTest):
    runs_apart = True

    def test_a_link_is_followed_and_permissions_are_kept(self):
        os.chmod(self.save("old", "real.csv"), 0o640)
        os.symlink("real.csv", "top_performer.csv")
        call(extras, "csv", SAMPLE)
        self.assertEqual(Path("real.csv").read_bytes(), CSV)
        self.assertEqual(stat.S_IMODE(os.stat("real.csv").st_mode), 0o640)

    def test_a_pipe_is_written_to_not_replaced(self):
        os.mkfifo("pipe")
        with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
            call(extras, "csv", SAMPLE, "-o", "pipe")
            self.assertEqual(pipe.read(), CSV)

    def test_stdout_as_the_output_gets_the_file_alone_and_keeps_what_it_had(self):
        with open(self.save("before\n", "log"), "ab") as log:
            _, _, err = run("-m", "extras", "csv", SAMPLE, "-o", "/dev/stdout", stdout=log)
        self.assertEqual(Path("log").read_bytes(), b"before\n" + CSV)
        self.assertIn(b"Top performer: A3", err)

    @unittest.skipUnless(os.path.exists("/dev/full"), "needs a full disk")
    def test_a_full_stdout_is_one_line(self):
        with open("/dev/full", "wb") as full:
            status, _, err = run("-m", "extras", "map", SAMPLE, stdout=full)
        self.assertEqual((status, err), (1, f"standard output: {os.strerror(ENOSPC)}\n".encode()))

    @unittest.skipIf(signal.getsignal(signal.SIGINT) == signal.SIG_IGN, "a background job")
    def test_ctrl_c_is_quiet(self):
        os.mkfifo("slow.json")
        with spawn("-m", "extras", "map", "slow.json") as process:
            with open("slow.json", "w"):  # Returns once the command has opened the other end.
                process.send_signal(signal.SIGINT)
            self.assertEqual(process.communicate(timeout=HANG_SECONDS), (b"", b""))
        self.assertEqual(process.returncode, 130)
