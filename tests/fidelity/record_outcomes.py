"""record_outcomes.py REPORT MODULE...: runs modules of CPython's test package, and writes each outcome as JSON."""

import faulthandler
import json
import os
import signal
import sys
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

TEST_TIMEOUT_SECONDS = 90


class OutcomeRecorder(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.outcomes: dict[str, tuple[str, str]] = {}

    def startTest(self, test: unittest.TestCase) -> None:
        faulthandler.dump_traceback_later(TEST_TIMEOUT_SECONDS, exit=True, file=sys.__stderr__)
        self.outcomes[test.id()] = ("passed", "")

    def collect_outcomes(self) -> dict[str, tuple[str, str]]:
        for outcome, entries in [("skipped", self.skipped), ("failed", self.failures + self.errors)]:
            for test, detail in entries:
                self.outcomes[getattr(test, "test_case", test).id()] = (outcome, detail.strip().split("\n")[-1])
        return {test.removeprefix("test."): outcome for test, outcome in self.outcomes.items()}


def flatten_suite(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for member in suite:
        yield from flatten_suite(member) if isinstance(member, unittest.TestSuite) else [member]


def main() -> None:
    report = Path(sys.argv[1]).resolve()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(tempfile.mkdtemp(dir="."))
    recorder = OutcomeRecorder()
    suite = unittest.defaultTestLoader.loadTestsFromNames([f"test.{name}" for name in sys.argv[2:]])
    # A network namespace does not isolate vsock, which leads to a virtual machine's host.
    unittest.TestSuite(test for test in flatten_suite(suite) if "VSOCK" not in test.id()).run(recorder)
    report.write_text(json.dumps(recorder.collect_outcomes()))
    # A failed test may have left a thread that never ends.
    os._exit(0)


if __name__ == "__main__":
    main()
