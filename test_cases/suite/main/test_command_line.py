"""What the terminal shows, and what happens to the files around a run."""

import io
import os
import shutil
import stat
import sys
import unittest
from errno import EACCES, ENOSPC
from pathlib import Path
from unittest import mock

import main
from test_cases.suite.support import (
    CASES,
    ROOT,
    SAMPLE,
    ScratchTest,
    call,
    package,
    run,
    sample,
)

MAIN = ROOT / "main.py"
NON_ASCII = CASES / "test_case_mixed_schemas_and_ids.json"
SUMMARY = """\
Agent  Packages  Distance  Efficiency  Delivered
A1            2    121.21       60.61  P1, P4
A2            2     79.21       39.60  P2, P5
A3            1     14.14       14.14  P3

Best agent: A3
5 of 5 packages delivered
Report: report.json
"""


class Terminal(ScratchTest):
    def test_main_runs_when_copied_alone_with_its_defaults(self):
        shutil.copy(MAIN, ".")
        shutil.copy(SAMPLE, ".")
        status, out, err = run("-I", "-S", "main.py")
        self.assertEqual((status, out.decode().splitlines(), err), (0, SUMMARY.splitlines(), b""))
        self.assertEqual(sorted(os.listdir()), ["data.json", "main.py", "report.json"])

    def test_every_agent_is_shown_and_sorted_as_text(self):
        _, out, _ = call(main.main, self.save(sample(agents={20 - n: [n, 0] for n in range(21)})))
        names = " ".join(line.split()[0] for line in out.splitlines()[1:22])
        self.assertEqual(names, "0 1 10 11 12 13 14 15 16 17 18 19 2 20 3 4 5 6 7 8 9")

    def test_every_delivered_package_is_named(self):
        names = [f"PKG-2026-{n}" for n in range(99)]
        day = sample(packages=list(map(package, names)))
        self.assertIn(f"  {', '.join(names)}\n", call(main.main, self.save(day))[1])

    def test_a_long_name_keeps_the_table_in_line(self):
        day = sample(agents={"Anna-Maria": [0, 0], "B": [9, 9]}, packages=[package()])
        self.assertEqual(
            call(main.main, self.save(day))[1].splitlines()[:3],
            [
                "Agent       Packages  Distance  Efficiency  Delivered",
                "Anna-Maria         1      5.00        5.00  P1",
                "B                  0      0.00        0.00  ",
            ],
        )

    def test_running_it_loads_no_extras(self):
        script = "import main, sys; main.main(); sys.exit('extras' in sys.modules)"
        self.assertEqual(run("-c", script, SAMPLE)[::2], (0, b""))

    def test_an_ascii_terminal_gets_escapes(self):
        status, out, _ = run(MAIN, NON_ASCII, env={"PYTHONIOENCODING": "ascii"})
        self.assertEqual(status, 0)
        self.assertIn(rb"Best agent: Zo\xeb", out)


class Writing(ScratchTest):
    def test_a_failed_run_keeps_the_old_report(self):
        self.save("old", "report.json")
        self.assertEqual(call(main.main, self.save("{"))[0], 1)
        self.assertEqual(Path("report.json").read_text(), "old")

    def test_the_input_is_never_overwritten(self):
        os.link(self.save(sample()), "link.json")
        for output in "day.json", "./day.json", "link.json":
            status, _, err = call(main.main, "day.json", "-o", output)
            self.assertEqual((status, err), (1, "day.json: the output would overwrite the input\n"))
        self.assertEqual(len(main.load_day("day.json").packages), 5)

    def test_a_dash_is_stdout(self):
        status, out, err = run(MAIN, SAMPLE, "-o", "-")
        self.assertEqual((status, out, err), (0, (ROOT / "report.json").read_bytes(), b""))
        self.assertEqual(os.listdir(), [])

    def test_stdout_gets_the_same_bytes_where_lines_end_as_on_windows(self):
        terminal = io.TextIOWrapper(io.BytesIO(), newline="\r\n", write_through=True)
        with (
            mock.patch("sys.stdout", terminal),
            mock.patch("sys.argv", ["", str(SAMPLE), "-o", "-"]),
        ):
            main.main()
        self.assertEqual(terminal.buffer.getvalue(), (ROOT / "report.json").read_bytes())

    def test_a_read_only_report_is_kept(self):
        call(main.main, self.save(sample()))
        os.chmod(self.save("old", "report.json"), 0o444)
        self.stop_being_root()
        status, _, err = call(main.main, "day.json")
        self.assertEqual(
            (status, os.strerror(EACCES) in err, "report.json" in err), (1, True, True)
        )
        self.assertEqual(Path("report.json").read_text(), "old")

    def test_a_writable_report_in_a_read_only_folder_is_written(self):
        call(main.main, self.save(sample()))
        os.chmod(self.save("old", "report.json"), 0o666)
        right = (ROOT / "report.json").read_bytes()
        os.mkdir("out")
        os.rename("report.json", "out/report.json")
        os.chmod("out", 0o555)
        self.addCleanup(os.chmod, "out", 0o755)
        self.stop_being_root()
        self.assertEqual(call(main.main, "day.json", "-o", "out/report.json")[0], 0)
        self.assertEqual(Path("out/report.json").read_bytes(), right)

    def test_an_unwritable_path_is_an_error(self):
        for output in "missing/report.json", "missing/", ".", "":
            status, out, err = call(main.main, SAMPLE, "-o", output)
            self.assertEqual((status, out, os.listdir()), (1, "", []))
            self.assertIn(repr(output), err)


@unittest.skipUnless(os.name == "posix", "Windows has no mode bits, FIFOs, /dev/full or rlimit")
class Unix(ScratchTest):
    def setUp(self):
        super().setUp()
        self.report = (CASES / "expected" / NON_ASCII.name).read_bytes()

    def test_a_link_is_followed_and_permissions_are_kept(self):
        os.chmod(self.save("old", "real.json"), 0o640)
        os.symlink("real.json", "report.json")
        call(main.main, NON_ASCII)
        self.assertEqual(Path("real.json").read_bytes(), self.report)
        self.assertEqual(stat.S_IMODE(os.stat("real.json").st_mode), 0o640)

    def test_a_pipe_is_written_to_not_replaced(self):
        os.mkfifo("pipe")
        with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
            call(main.main, NON_ASCII, "-o", "pipe")
            self.assertEqual(pipe.read(), self.report)
        self.assertTrue(Path("pipe").is_fifo())

    @unittest.skipUnless(os.path.exists("/dev/full"), "needs a full disk")
    def test_a_full_disk_is_one_line(self):
        status, out, err = call(main.main, SAMPLE, "-o", "/dev/full")
        self.assertEqual((status, out, err.count("\n")), (1, "", 1))
        self.assertIn(os.strerror(ENOSPC), err)

    def test_a_full_disk_leaves_the_old_report_whole(self):
        room = len(self.report)  # The old report fits, and the sample's is longer.
        limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
        self.save(self.report, "report.json")
        self.assertEqual(run("-c", f"import main; {limit}; main.main()", SAMPLE)[0], 1)
        self.assertEqual(Path("report.json").read_bytes(), self.report)
        self.assertEqual(os.listdir(), ["report.json"])

    @unittest.skipUnless(sys.platform == "linux", "needs a working memory limit")
    def test_a_small_day_runs_in_less_memory_than_the_file_limit(self):
        limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**28, 2**28))"
        status, _, err = run("-c", f"{limit}; import main; main.main()", SAMPLE)
        self.assertEqual((status, err, os.listdir()), (0, b"", ["report.json"]))
