"""Run the end-to-end tests, with the test modules in parallel processes."""

import argparse
import io
import os
import signal
import sys
import time
import unittest
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path


@dataclass
class ModuleResult:
    passed_count: int
    failed_count: int
    skip_reasons: list[str]
    report: str


class VerboseResult(unittest.TextTestResult):
    """Prints each test's name before it runs, so that a slow or hung test can be identified."""

    def startTest(self, test: unittest.TestCase) -> None:
        print(time.strftime("%X"), test.id(), flush=True)
        super().startTest(test)


def replace_ignored_signals() -> None:
    """Handle the signals that nohup and background jobs ignore: exec keeps SIG_IGN but resets a handler."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def run_tests(test_names: list[str], is_verbose: bool) -> ModuleResult:
    replace_ignored_signals()
    start_time = time.monotonic()
    suite = unittest.defaultTestLoader.loadTestsFromNames(test_names)
    result_class = VerboseResult if is_verbose else None
    result = unittest.TextTestRunner(stream=io.StringIO(), resultclass=result_class).run(suite)
    failures = result.failures + result.errors + [(test, "unexpected success") for test in result.unexpectedSuccesses]
    # A test counts once, however many of its subtests fail.
    failed_count = len({getattr(test, "test_case", test).id() for test, _ in failures})
    report = "".join(f"{'=' * 70}\nFAIL: {test}\n{traceback}\n" for test, traceback in failures)
    report += f"{' '.join(test_names)}: {result.testsRun} tests in {time.monotonic() - start_time:.1f} s"
    return ModuleResult(
        passed_count=max(0, result.testsRun - failed_count - len(result.skipped)),
        failed_count=failed_count,
        skip_reasons=[f"skipped {test.id()}: {reason}" for test, reason in result.skipped],
        report=f"{report}, {failed_count} FAILED" if failed_count else report,
    )


def group_by_module(test_names: list[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in test_names:
        groups[name.partition(".")[0]].append(name)
    return groups


def parse_arguments() -> argparse.Namespace:
    all_modules = sorted(path.stem for path in Path(__file__).parent.glob("test_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", default=all_modules, help="MODULE[.CLASS[.TEST]] (default: all)")
    parser.add_argument(
        "-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="process count (default: core count)"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="print the start time and name of each test")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error(f"--jobs must be at least 1, not {arguments.jobs}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    groups = group_by_module(arguments.tests)
    results = []
    executor = ProcessPoolExecutor(min(arguments.jobs, len(groups)))
    try:
        modules = {executor.submit(run_tests, names, arguments.verbose): module for module, names in groups.items()}
        for future in as_completed(modules):
            error = future.exception()
            if isinstance(error, KeyboardInterrupt):
                raise error
            result = ModuleResult(0, 1, [], f"{modules[future]}: FAILED with {error!r}") if error else future.result()
            print(result.report, flush=True)
            results.append(result)
    finally:
        executor.shutdown(cancel_futures=True)
    skip_reasons = sorted(reason for result in results for reason in result.skip_reasons)
    passed_count = sum(result.passed_count for result in results)
    failed_count = sum(result.failed_count for result in results)
    print(*skip_reasons, f"{passed_count} passed, {failed_count} failed, {len(skip_reasons)} skipped", sep="\n")
    return int(failed_count > 0)


if __name__ == "__main__":
    sys.exit(main())
