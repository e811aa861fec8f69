"""Random file operations give the same results, errors and final tree inside and outside the sandbox.

$COUNT sequences from $SEED on are divided among the users, kernels and monitor states.
"""

import difflib
import itertools
import os
import re
import sys
import unittest

import monitor_states
from harness import BINARY
from monitor_states import Reads

SEED = int(os.environ["SEED"])
COUNT = int(os.environ["COUNT"])
CONFIGURATION_COUNT = 4 * len(Reads)
BATCH_SIZE = 1000
# Below this ABI the sandbox refuses Unix datagram sockets, as gatedsh-security(7) says.
DATAGRAM_SOCKETS_LANDLOCK_ABI = 9
REPORTED_SEQUENCES_MAX = 10


def describe_difference(expected: str, actual: str) -> str:
    changes = [line for line in difflib.ndiff(expected.split("\n"), actual.split("\n")) if line[0] in "-+"]
    first_lines = [next((line for line in changes if line[0] == sign), sign) for sign in "-+"]
    first_lines = [re.sub(r"(.)\1{20,}", r"\1...", line) for line in first_lines]
    return "\n".join([f"sequence {expected.split()[0]} (- outside, + inside)", *first_lines])


class CurrentUser(monitor_states.ComparisonTest):
    index = 0

    def compare_batch(self, seeds: range, reads: Reads) -> None:
        code = f"exec ./file-operations {seeds.start} {len(seeds)}"
        if self.abi < DATAGRAM_SOCKETS_LANDLOCK_ABI:
            code = f"NO_DATAGRAM_SOCKETS=1 {code}"
        outside = self.run_outside(code, errors="backslashreplace")
        inside = self.run_inside(code, reads, errors="backslashreplace")
        expected, actual = (process.stdout.split("sequence ")[1:] for process in (outside, inside))
        self.assertEqual((outside.returncode, len(expected)), (0, len(seeds)), outside.stderr)
        differing = [pair for pair in zip(expected, actual, strict=False) if pair[0] != pair[1]]
        if differing:
            report = itertools.starmap(describe_difference, differing[:REPORTED_SEQUENCES_MAX])
            self.fail("\n".join([f"{len(differing)} of {len(seeds)} sequences differ", *report, inside.stderr]))
        self.assertEqual(inside.stderr, f"reads are {'direct' if reads is Reads.UNMONITORED else 'intercepted'}\n")
        self.assertEqual((inside.returncode, len(actual)), (0, len(seeds)))

    def compare_sequences(self, reads: Reads) -> None:
        self.write("file-operations", (BINARY.parent / "tests/fidelity/file-operations").read_bytes()).chmod(0o755)
        index = self.index * len(Reads) + list(Reads).index(reads)
        seeds = range(*(SEED + COUNT * bound // CONFIGURATION_COUNT for bound in (index, index + 1)))
        for start in range(0, len(seeds), BATCH_SIZE):
            self.compare_batch(seeds[start : start + BATCH_SIZE], reads)

    def test_unmonitored_reads(self):
        self.compare_sequences(Reads.UNMONITORED)

    def test_monitored_reads(self):
        self.compare_sequences(Reads.MONITORED)

    def test_performed_reads(self):
        self.compare_sequences(Reads.PERFORMED)


class Unprivileged(CurrentUser):
    index = 1
    unprivileged = True


class Container(CurrentUser):
    index = 2
    kernel = "container"


class UnprivilegedContainer(Container):
    index = 3
    unprivileged = True


if __name__ == "__main__":
    print(f"{COUNT} sequences from seed {SEED}", file=sys.stderr)
    unittest.main()
