"""The replay command: files as people save them, bad lines, and a live pipe."""

import json
import random
import subprocess
import threading

from extras.__main__ import main as extras
from test_cases.suite.damage import damage, damage_bytes
from test_cases.suite.dispatch.events import at, event, fix, on, online, order, presence, report
from test_cases.suite.support import HANG_SECONDS, ROOT, ScratchTest, call, spawn

SAMPLE = (ROOT / "extras/dispatch/sample.jsonl").read_text()
SUMMARY = "Orders: 1 delivered, 0 cancelled, 0 still open\n"


class Replay(ScratchTest):
    def replay(self, content):
        return call(extras, "replay", self.save(content, "log"))

    def test_the_sample(self):
        status, out, err = self.replay(SAMPLE)
        events = [json.loads(line) for line in out.splitlines()]
        self.assertEqual((status, err), (0, SUMMARY))
        self.assertEqual(
            " ".join(update["status"] for update in on("order.O1.status", events)),
            "placed dispatched failed dispatched driver-arrived-pickup "
            "picked-up driver-nearby delivered",
        )
        self.assertEqual(on("driver.D2.commands", events)[0]["distance"], 1111.95)  # 0.01 degree.

    def test_encodings_line_ends_blank_lines_and_other_channels(self):
        clean = self.replay(SAMPLE.replace("O1", "Ö\u010a"))
        text = ('\n \t\n{"channel": "chat"}\n' + SAMPLE).replace("O1", "Ö\u010a")
        for encoding in "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be":
            self.assertEqual(self.replay(text.replace("\n", "\r\n")[:-2].encode(encoding)), clean)

    def test_a_bad_line_is_named_and_changes_nothing(self):
        lines, (_, clean, _) = SAMPLE.encode().splitlines(), self.replay(SAMPLE)
        for bad, cause in [
            (b"{oops", "broken JSON at column 2"),
            (b'"\xe9"', "save it as UTF-8"),
            (b"[" * 60_000, ""),
            (b" " * 200_000 + b"{}", "64 KiB"),
            ([], "expected an object"),
            ({**fix("D1"), "timetoken": "179"}, "timetoken"),
            (fix("D1", lat=0, lng=0), "exactly 0,0"),
            (fix("D1", lat=90.1), "off the globe"),
            (fix("D1", lng=float("nan")), "off the globe"),
            (fix("D1", lat="north"), "must be numbers"),
            (fix("D1", timestamp="noon"), "timestamp"),
            (fix("D" * 77), "too long"),
            (fix("%1B"), "printable"),
            (event("driver.D1.location", action="leave"), 'missing "uuid"'),
            (event("driver.D1.location", action="interval", leave=["D1"], join="x"), "join must"),
            (at(20, order(dropoff={"lat": 1}))[0], 'dropoff: missing "lng"'),
            (order("O" * 80), "too long"),
            (report("D1", "lost\x1b"), r'"lost\u001b"'),
            (report("D1", "failed", retryCount="first"), "retryCount"),
        ]:
            with self.subTest(cause):
                line = bad if isinstance(bad, bytes) else json.dumps(bad).encode()
                status, out, err = self.replay(b"\n".join([*lines[:5], line, *lines[5:]]))
                self.assertEqual((status, out), (1, clean))
                self.assertRegex(err, rf"\Alog: line 6: .+\n{SUMMARY}\Z")
                self.assertIn(cause, err)

    def test_the_line_limit_is_64_kib_without_the_line_end(self):
        line = json.dumps(order())
        self.assertEqual(self.replay(line.ljust(65_536) + "\r\n")[0], 0)
        self.assertEqual(self.replay(line.ljust(65_537) + "\n")[0], 1)

    def test_a_missing_file(self):
        status, out, err = call(extras, "replay", "missing")
        self.assertEqual((status, out), (1, ""))
        self.assertRegex(err, r"\Amissing: cannot read: .+\n\Z")

    def test_damaged_lines_give_warnings_and_nothing_worse(self):
        rng = random.Random(7)
        events = [*online("A"), order(), report("A", "failed", reason="x", retryCount=0)]
        events += [presence("A", "leave"), event("driver.A.location", event="interval", join=["A"])]
        lines = [json.dumps(damage(each, rng)).encode() for each in events * 300]
        lines += [damage_bytes(json.dumps(each).encode(), rng) for each in events * 300]
        status, out, err = self.replay(b"\n".join(lines))
        self.assertEqual(status, 1)
        self.assertRegex(err, r"\A(log: line \d+: .+\n)+((Passed over|Open): .+\n)*Orders: .+\n\Z")
        self.assertTrue(all("message" in json.loads(line) for line in out.splitlines()))

    def test_a_live_feed_is_answered_before_it_ends(self):
        with spawn("-m", "extras", "replay", "-", stdin=subprocess.PIPE) as process:
            watchdog = threading.Timer(HANG_SECONDS, process.kill)
            watchdog.start()
            self.addCleanup(watchdog.cancel)
            process.stdin.write(json.dumps(order()).encode() + b"\n")
            process.stdin.flush()
            self.assertIn(b'"placed"', process.stdout.readline())
            self.assertIn(b"0 delivered, 0 cancelled, 1 still open", process.communicate()[1])
