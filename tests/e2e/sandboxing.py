"""Ways to try things from inside a sandbox. Every attempt is harmless and aims at scratch files."""

import json
import re
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from harness import BINARY, GateTest

ATTEMPTER = """#!/usr/bin/python3 -I
import fcntl, json, os, pathlib, pty, signal, socket, sys, termios
def read(path): return open(path).read()
def mark(path): open(path, "a").close()
def dial(address):
    socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET).connect(address)
home = os.environ["HOME"]
errors = {}
for attempt in ATTEMPTS:
    try:
        exec(attempt)
    except OSError as error:
        errors[attempt] = str(error)
print(json.dumps(errors))
"""


class SandboxTest(GateTest):
    needs_monitor = False
    # A feature for lesser-kernel to take away.
    kernel = None

    def setUp(self):
        super().setUp()
        self.abi = self.require_kernel_features(self.needs_monitor)
        if self.kernel and self.kernel.isdigit():
            if self.abi <= int(self.kernel):
                self.skipTest(f"this kernel has Landlock ABI {self.abi}, so there is no newer one to hide")
            self.abi = int(self.kernel)
            # lesser-kernel reports that ABI through ptrace, which LeakSanitizer needs for itself.
            self.env["LSAN_OPTIONS"] = "detect_leaks=0"
        if self.kernel:
            self.copy_lesser_kernel()
        self.env["PATH"] = f"{self.home}/bin:{self.env['PATH']}"

    def stub_slow_toolchains(self):
        """doctor starts each of these, which takes seconds."""
        for program in ["mvn", "java", "go"]:
            self.write(self.home / "bin" / program, "#!/bin/sh\necho stub\n")

    def copy_lesser_kernel(self):
        """The build directory may be closed to the test's user."""
        copy = self.root / "lesser-kernel"
        return copy if copy.exists() else shutil.copy(BINARY.parent / "lesser-kernel", copy)

    def gatedsh(self, *arguments, **options):
        launcher = [self.copy_lesser_kernel(), self.kernel] if self.kernel else []
        return self.call([*launcher, self.binary, *arguments], **options)

    def auto(self, command, *flags, **options):
        return self.gate(command, "--mode", "auto", *flags, **options)

    def script(self, code):
        """A command that no proof covers, so that `auto` runs it in the workspace sandbox."""
        self.write("script", f"#!/bin/bash\n{code}\n")
        return "./script"

    def succeeds(self, done):
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def git(self, *arguments, **options):
        return self.succeeds(self.call(["git", *arguments], **options))

    def scratch_in_temp(self):
        directory = Path(tempfile.mkdtemp(prefix="gatedsh-test-", dir="/tmp"))
        self.addCleanup(shutil.rmtree, directory, ignore_errors=True)
        directory.chmod(0o777)
        return directory

    def listener(self, address):
        """A server of the test's own, which any user may connect to."""
        family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
        server = socket.socket(family)
        self.addCleanup(server.close)
        server.bind(address)
        server.listen(16)
        if family == socket.AF_UNIX and not address.startswith("\0"):
            Path(address).chmod(0o777)
        return server

    def bystander(self):
        """The id of another process of the same user."""
        process = subprocess.Popen(["sleep", "300"], **self.process_options())
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process.pid

    def kill_monitor(self, process):
        """Sends SIGKILL to the monitor of a running gatedsh, which is its child, and waits for both."""
        ancestor = process.pid
        if Path(f"/proc/{ancestor}/comm").read_text() != "gatedsh\n":
            ancestor = int(subprocess.check_output(["pgrep", "-P", str(ancestor), "-x", "gatedsh"]))
        subprocess.run(["pkill", "-KILL", "-P", str(ancestor), "-x", "gatedsh"], check=True)
        process.wait()

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, "waited in vain")
            time.sleep(0.02)

    def attempter(self, path, attempts):
        return self.write(path, ATTEMPTER.replace("ATTEMPTS", repr(attempts)))

    def confined(self, attempts, **options):
        """Run the attempter in the sandbox under test."""
        raise NotImplementedError

    def allows(self, *attempts, **options):
        self.assertEqual(json.loads(self.succeeds(self.confined(attempts, **options))), {})

    def refuses(self, *attempts, **options):
        """Each attempt fails in the sandbox, and afterwards succeeds outside it."""
        done = self.confined(attempts, **options)
        met_guard = re.search("blocked a (read of the secret|change to the)", done.stderr)
        self.assertIn(done.returncode, (0, 123) if met_guard else (0,), done.stderr)
        errors = json.loads(done.stdout)
        self.assertEqual([attempt for attempt in attempts if attempt not in errors], [])
        control = self.attempter(self.home / "control", attempts)
        self.assertEqual(json.loads(self.succeeds(self.call([control], **options))), {})
