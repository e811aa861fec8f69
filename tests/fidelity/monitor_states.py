"""A scratch project in which a script runs outside the sandbox, and inside it in each monitor state."""

import enum
import shutil
import subprocess
from typing import Any

from harness import BINARY
from sandboxing import SandboxTest


class Reads(enum.Enum):
    UNMONITORED = "unmonitored"
    MONITORED = "monitored"
    PERFORMED = "performed"


class ComparisonTest(SandboxTest):
    needs_monitor = True

    def run_outside(self, code: str, **options: Any) -> subprocess.CompletedProcess[str]:
        launcher = [shutil.copy(BINARY.with_name("lesser-kernel"), self.root), self.kernel] if self.kernel else []
        return self.call([*launcher, self.script(code)], **options)

    def run_inside(self, code: str, reads: Reads, **options: Any) -> subprocess.CompletedProcess[str]:
        if reads is Reads.PERFORMED:
            self.write(".env", "PASSWORD=placeholder\n")
        else:
            (self.project / ".env").unlink(missing_ok=True)
        if reads is Reads.UNMONITORED:
            # Reads are monitored until a program has succeeded once.
            self.succeeds(self.auto(self.script("true")))
        else:
            shutil.rmtree(self.home / ".local/state/gatedsh", ignore_errors=True)
        return self.auto(self.script(code), **options)
