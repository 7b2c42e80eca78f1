"""The tests. Slow ones, such as those that wait for `live`, run in two other processes."""

import multiprocessing
import os
import unittest
from concurrent.futures import ProcessPoolExecutor


def load_tests(loader, _, pattern):
    return SideBySide(flattened(loader.discover(os.path.dirname(__file__), pattern or "test*.py")))


def flattened(suite):
    for each in suite:
        yield from flattened(each) if isinstance(each, unittest.TestSuite) else [each]


class SideBySide(unittest.TestSuite):
    def run(self, result, debug=False):
        pool = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
        apart = {t: pool.submit(run_apart, t.id()) for t in self if getattr(t, "runs_apart", False)}
        try:
            unittest.TestSuite(test for test in self if test not in apart).run(result, debug)
            for test, outcome in apart.items():
                if not result.shouldStop:
                    record(test, *outcome.result(), result)
        finally:
            pool.shutdown(cancel_futures=True)
        return result


def run_apart(name):
    result = unittest.defaultTestLoader.loadTestsFromName(name).run(unittest.TestResult())
    return [
        "\n".join(text for _, text in found)
        for found in (result.errors + result.failures, result.skipped)
    ]


def record(test, failure, reason_to_skip, result):
    result.startTest(test)
    if failure:
        result.addFailure(test, (AssertionError, AssertionError(failure), None))
    elif reason_to_skip:
        result.addSkip(test, reason_to_skip)
    else:
        result.addSuccess(test)
    result.stopTest(test)
