"""CPython's tests of files, processes and sockets have the same outcomes inside and outside the sandbox.

They run in a network namespace that has only loopback, and in a UTS namespace because one sets the host name.
Arguments select classes or tests of this file.
"""

import fnmatch
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

import monitor_states
from monitor_states import Reads

MODULES = os.environ.get("MODULES", "test_os test_shutil test_tempfile test_subprocess test_socket").split()
TIMEOUT_SECONDS = 1200
DIRECTORY = Path(__file__).parent


def read_known_differences() -> list[tuple[str, str]]:
    """Pairs of a glob for the configuration and a glob for the test."""
    lines = (DIRECTORY / "cpython_differences.txt").read_text().splitlines()
    fields = (line.split() for line in lines if line and not line.startswith("#"))
    return [(configuration, test) for configuration, test in fields]


class CurrentUser(monitor_states.ComparisonTest):
    reads = Reads.PERFORMED

    def read_outcomes(self, process: subprocess.CompletedProcess[str]) -> dict[str, list[str]]:
        report = self.project / "outcomes.json"
        self.assertTrue(report.exists(), process.stderr[-2000:])
        outcomes = json.loads(report.read_text())
        report.unlink()
        return outcomes

    def is_known_difference(self, test: str) -> bool:
        user = "user" if self.switches_user or os.geteuid() else "root"
        configuration = f"{user}-{self.kernel or 'host'}"
        return any(
            fnmatch.fnmatch(configuration, configuration_glob) and fnmatch.fnmatch(test, test_glob)
            for configuration_glob, test_glob in read_known_differences()
        )

    def test_outcomes_are_equal(self):
        self.write("record_outcomes.py", (DIRECTORY / "record_outcomes.py").read_text())
        code = f"exec /usr/bin/python3 record_outcomes.py outcomes.json {' '.join(MODULES)}"
        options = {"timeout": TIMEOUT_SECONDS, "errors": "replace"}
        expected = self.read_outcomes(self.run_outside(code, **options))
        actual = self.read_outcomes(self.run_inside(code, self.reads, **options))
        self.assertIn("passed", {outcome for outcome, _ in expected.values()})
        missing = ["missing", ""]
        pairs = {test: (expected.get(test, missing), actual.get(test, missing)) for test in expected | actual}
        differing = [test for test, (outside, inside) in pairs.items() if outside[0] != inside[0]]
        print(f"{self.id()}: {len(differing)} of {len(pairs)} outcomes differ", file=sys.stderr)
        unknown = [f"{test}: {pairs[test]}" for test in differing if not self.is_known_difference(test)]
        self.assertFalse(bool(unknown), "\n".join(["outcomes outside and inside:", *unknown]))


class Unprivileged(CurrentUser):
    unprivileged = True
    reads = Reads.UNMONITORED


class Container(CurrentUser):
    kernel = "container"
    reads = Reads.MONITORED


class UnprivilegedContainer(Unprivileged):
    kernel = "container"
    reads = Reads.PERFORMED


def enter_network_namespace() -> None:
    if not os.environ.get("HAS_PRIVATE_NETWORK"):
        os.environ["HAS_PRIVATE_NETWORK"] = "1"
        user_options = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
        drop_capabilities = "setpriv --ambient-caps=-all" if os.geteuid() else ""
        script = f'ip link set lo up && exec {drop_capabilities} "$@"'
        os.execvp(
            "unshare", ["unshare", "--net", "--uts", *user_options, "sh", "-c", script, "sh", sys.executable, *sys.argv]
        )


if __name__ == "__main__":
    if not Path("/usr/lib/python3.11/test/test_os.py").exists():
        sys.exit("CPython's tests were not found. Install Debian's libpython3.11-testsuite.")
    enter_network_namespace()
    unittest.main()
