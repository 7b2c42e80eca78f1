"""What the terminal shows, and what happens to the files around a run."""

import gc
import os
import shutil
import signal
import stat
import sys
import unittest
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
    spawn,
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

    def test_a_large_fleet_is_cut_short(self):
        _, out, _ = call(main.main, self.save(sample(agents={n: [n, 0] for n in range(500)})))
        self.assertLess(len(out.splitlines()), 30)
        self.assertIn("and 480 more", out)

    def test_twenty_agents_are_all_shown_and_sorted_as_text(self):
        _, out, _ = call(main.main, self.save(sample(agents={19 - n: [n, 0] for n in range(20)})))
        names = " ".join(line.split()[0] for line in out.splitlines()[1:21])
        self.assertEqual(names, "0 1 10 11 12 13 14 15 16 17 18 19 2 3 4 5 6 7 8 9")
        self.assertNotIn("more", out)

    def test_a_long_list_of_packages_is_cut_short(self):
        for count, end in (10, "7, 8, 9\n"), (11, "7, ...\n"):
            _, out, _ = call(
                main.main, self.save(sample(packages=list(map(package, range(count)))))
            )
            self.assertIn(f"  0, 1, 2, 3, 4, 5, 6, {end}", out)

    def test_independent_says_so(self):
        self.assertIn("Trips are independent", call(main.main, SAMPLE, "--independent")[1])

    def test_an_old_python_gets_one_line(self):
        for module in "main", "extras":
            status, _, err = run("-c", f"import sys; sys.version_info = (3, 8); import {module}")
            self.assertEqual((status, err.strip()), (1, b"FastBox needs Python 3.9 or later."))

    def test_the_collector_is_left_as_it_was(self):
        self.addCleanup(gc.enable)
        for switch, collecting in (gc.disable, False), (gc.enable, True):
            switch()
            call(main.main, SAMPLE)
            self.assertEqual(gc.isenabled(), collecting)
        self.assertEqual(run("-c", "import gc, main; exit(not gc.isenabled())")[0], 0)

    def test_columns_widen_to_fit(self):
        day = sample(
            agents={"A long name": [0, 0], "B": [9, 9]}, packages=[package(1, "W1", [0, 1e6])]
        )
        self.assertEqual(
            call(main.main, self.save(day))[1].splitlines()[:3],
            [
                "Agent        Packages   Distance  Efficiency  Delivered",
                "A long name         1  1000000.0   1000000.0  1",
                "B                   0        0.0         0.0",
            ],
        )

    def test_a_program_may_give_it_a_stdout_that_only_writes(self):
        terminal = mock.Mock(spec=["write", "flush"])
        with mock.patch("sys.stdout", terminal):
            self.assertEqual(main.main([str(SAMPLE)]), 0)
        self.assertEqual("".join(each.args[0] for each in terminal.write.call_args_list), SUMMARY)

    def test_running_it_loads_no_extras(self):
        script = "import main, sys; main.main(sys.argv[1:]); sys.exit('extras' in sys.modules)"
        self.assertEqual(run("-c", script, SAMPLE)[::2], (0, b""))

    def test_an_ascii_terminal_gets_escapes(self):
        status, out, _ = run(MAIN, NON_ASCII, env={"PYTHONIOENCODING": "ascii"})
        self.assertEqual(status, 0)
        self.assertIn(rb"Best agent: Zo\xeb", out)


class Writing(ScratchTest):
    def test_a_failed_run_keeps_the_old_report(self):
        self.save("old", "report.json")
        self.assertEqual(call(main.main, self.save("{"))[0], 1)
        for trouble, status in (OSError(28, "Disk full"), 1), (KeyboardInterrupt, 130):
            with mock.patch("os.replace", side_effect=trouble):
                self.assertEqual(call(main.main, SAMPLE)[0], status)
        self.assertEqual(Path("report.json").read_text(), "old")
        self.assertEqual(sorted(os.listdir()), ["day.json", "report.json"])

    def test_a_file_written_piece_by_piece_appears_at_the_end(self):
        with main.safe_write("out", "day.json") as file:
            print("one", file=file, flush=True)
            self.assertFalse(os.path.exists("out"))
            print("two", file=file)
        self.assertEqual(Path("out").read_bytes(), b"one\ntwo\n")

    def test_the_input_is_never_overwritten(self):
        os.link(self.save(sample()), "link.json")
        for output in "day.json", "./day.json", "link.json":
            status, _, err = call(main.main, "day.json", "-o", output)
            self.assertEqual(
                (status, err), (1, f"{output}: the output would overwrite the input\n")
            )
        self.assertEqual(len(main.load_day("day.json").packages), 5)

    def test_a_dash_is_stdout(self):
        status, out, err = run(MAIN, SAMPLE, "-o", "-")
        self.assertEqual((status, out, os.listdir()), (0, (ROOT / "report.json").read_bytes(), []))
        self.assertIn(b"5 of 5 packages delivered", err)

    def test_a_read_only_report_is_kept(self):
        call(main.main, self.save(sample()))
        os.chmod(self.save("old", "report.json"), 0o444)
        if os.name == "posix" and os.geteuid() == 0:  # Root may write to anything.
            os.chmod("day.json", 0o644)
            os.chmod(".", 0o777)
            os.seteuid(65534)
            self.addCleanup(os.seteuid, 0)
        status, _, err = call(main.main, "day.json")
        self.assertEqual((status, err), (1, "report.json: cannot write: Permission denied\n"))
        self.assertEqual(Path("report.json").read_text(), "old")

    def test_an_unwritable_path_is_an_error(self):
        for output in "missing/report.json", "missing/", ".", "":
            status, out, err = call(main.main, SAMPLE, "-o", output)
            self.assertEqual((status, out, os.listdir()), (1, "", []))
            self.assertIn(f"{output}: cannot write: ", err)


@unittest.skipUnless(os.name == "posix", "needs pipes, links and signals")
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

    def test_stdout_as_the_output_gets_the_report_alone_and_keeps_what_it_had(self):
        with open(self.save("before\n", "log"), "ab") as log:
            _, _, err = run(MAIN, NON_ASCII, "-o", "/dev/stdout", stdout=log)
        self.assertEqual(Path("log").read_bytes(), b"before\n" + self.report)
        self.assertIn(b"2 of 2 packages delivered", err)

    def test_a_closed_stderr_does_not_spoil_a_piped_report(self):
        day = self.save(sample(weather="rain"))
        status, out, _ = run(MAIN, day, "-o", "-", preexec_fn=lambda: os.close(2))
        self.assertEqual((status, out), (0, (ROOT / "report.json").read_bytes()))

    def test_a_closed_stdout_is_quiet_and_the_report_is_written(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "wb") as closed:
            status, _, err = run(MAIN, NON_ASCII, stdout=closed)
            self.assertEqual(run("-m", "extras", "map", "--help", stdout=closed)[2], b"")
        self.assertEqual((status, err), (141, b""))
        self.assertEqual(Path("report.json").read_bytes(), self.report)

    def test_a_warning_that_cannot_be_printed_does_not_cost_the_report(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "wb") as closed:
            run(MAIN, self.save(sample(weather="rain")), stderr=closed)
        self.assertEqual(Path("report.json").read_bytes(), (ROOT / "report.json").read_bytes())

    @unittest.skipUnless(os.path.exists("/dev/full"), "needs a full disk")
    def test_a_full_stdout_is_one_line(self):
        with open("/dev/full", "wb") as full:
            status, _, err = run(MAIN, SAMPLE, stdout=full)
        self.assertEqual((status, err), (1, b"standard output: No space left on device\n"))

    def test_an_endless_input_stops_at_the_limit(self):
        with mock.patch.object(main, "_MAX_BYTES", 1000):
            self.assertIn("over the limit", call(main.main, "/dev/zero")[2])

    @unittest.skipUnless(sys.platform == "linux", "needs a working memory limit")
    def test_a_small_day_runs_in_less_memory_than_the_file_limit(self):
        limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**28, 2**28))"
        status, _, err = run("-c", f"{limit}; import main; main.main()", SAMPLE)
        self.assertEqual((status, err, os.listdir()), (0, b"", ["report.json"]))

    @unittest.skipIf(signal.getsignal(signal.SIGINT) == signal.SIG_IGN, "a background job")
    def test_ctrl_c_is_quiet(self):
        os.mkfifo("slow.json")
        with spawn(MAIN, "slow.json") as process:
            with open("slow.json", "w"):  # Returns once main.py has opened the other end.
                process.send_signal(signal.SIGINT)
            self.assertEqual(process.communicate(timeout=60), (b"", b""))
        self.assertEqual(process.returncode, 130)
