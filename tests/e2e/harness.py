"""A scratch home and project for each test, and ways to call the real binary in it.

Destructive commands go to `check` and `verdicts` only. `gate` runs what it is given.
"""

import functools
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("GATEDSH", REPOSITORY / "build/gatedsh"))
IS_SANITIZED = b"__asan_init" in BINARY.read_bytes()
NOBODY = 65534
MARKING_SCRIPT = "#!/bin/sh\ntouch MARK\n"
FILES = {
    "project/README.md": "one\ntwo\n",
    "project/src/a.c": "int a;\n",
    "project/tests/a.sh": MARKING_SCRIPT,
    "project/build/a.o": "",
    "project/data.json": "{}\n",
    "project/Makefile": "X := $(shell touch MARK)\nall:\n",
    "project/run.sh": MARKING_SCRIPT,
    "project/bin/ls": MARKING_SCRIPT,
    "project/.env": "PASSWORD=placeholder\n",
    ".ssh/id_ed25519": "placeholder\n",
    ".aws/credentials": "placeholder\n",
    ".gitconfig": "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
}


def get_compiler_command():
    """The build's $CC with an absolute path, for tests that build gatedsh under the tests' own PATH."""
    program, *arguments = shlex.split(os.environ.get("CC", "cc"))
    return shlex.join([shutil.which(program) or program, *arguments])


@functools.cache
def kernel_offers(user):
    """The Landlock ABI and whether seccomp has user notification, asked without gatedsh."""
    options = {"user": user, "capture_output": True, "cwd": "/"}
    abi = "import ctypes; print(ctypes.CDLL(None).syscall(444, 0, 0, 1))"
    landlock = int(subprocess.run(["/usr/bin/python3", "-c", abi], **options).stdout)
    listener = [BINARY.with_name("lesser-kernel"), "no-listener", "true"]
    return landlock, subprocess.run(listener, capture_output=True).returncode == 0


class GateTest(unittest.TestCase):
    # A subclass sets this to run its tests as an ordinary user even when the suite runs as root.
    unprivileged = False

    def setUp(self):
        self.switches_user = self.unprivileged and os.geteuid() == 0
        # Not under /tmp, which the policy treats as scratch space.
        parent = "/home" if os.geteuid() == 0 else Path.home()
        self.root = Path(tempfile.mkdtemp(prefix="gatedsh-test-", dir=parent)).resolve()
        self.addCleanup(shutil.rmtree, self.root, ignore_errors=True)
        self.root.chmod(0o755)
        self.home = self.root / "home"
        self.project = self.home / "project"
        self.env = {"HOME": str(self.home), "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.binary = BINARY
        if self.switches_user:
            self.binary = Path(shutil.copy(BINARY, self.root))
        for name, text in FILES.items():
            self.write(self.home / name, text)
        self.call(["git", "init", "-q"], check=True)

    def require_kernel_features(self, needs_monitor):
        """Skip the test unless the kernel probe finds what a sandbox needs. Returns the Landlock ABI."""
        landlock_abi, has_listener = kernel_offers(self.process_options().get("user"))
        if landlock_abi < 2:
            self.skipTest("this kernel has no Landlock ABI 2")
        if needs_monitor and not has_listener:
            self.skipTest("no seccomp listener can be installed here")
        return landlock_abi

    def require_workspace_sandbox(self):
        self.require_kernel_features(needs_monitor=True)

    def write(self, name, content):
        """Write a file, named from the project, as the test's user. A #! line makes it executable."""
        path = self.project / name
        created = [parent for parent in path.parents if not parent.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(data)
        path.chmod(0o755 if data.startswith(b"#!") else 0o644)
        if self.switches_user:
            for owned in [path, *created]:
                os.chown(owned, NOBODY, NOBODY)
        return path

    def configure(self, text):
        return self.write(self.home / ".config/gatedsh/gatedsh.ini", text)

    def process_options(self, env=None, **options):
        """Keyword arguments for subprocess that start a program in the project as the test's user."""
        defaults = {"cwd": self.project, "env": {**self.env, **(env or {})}}
        if self.switches_user:
            defaults.update(user=NOBODY, group=NOBODY, extra_groups=[])
        return {**defaults, **options}

    def call(self, argv, **options):
        defaults = {"capture_output": True, "text": True, "timeout": 300}
        if "input" not in options and "stdin" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        return subprocess.run(argv, **self.process_options(**{**defaults, **options}))

    def gatedsh(self, *arguments, **options):
        return self.call([self.binary, *arguments], **options)

    def gate(self, command, *flags, **options):
        return self.gatedsh(*flags, "--", command, **options)

    def check(self, command, *flags, **options):
        done = self.gatedsh("check", "--json", *flags, "--", command, **options)
        self.assertIn(done.returncode, (0, 1, 2), done.stderr)
        return json.loads(done.stdout)

    def verdicts(self, commands, *flags, **options):
        records = "".join(json.dumps({"command": command}) + "\n" for command in commands)
        lint = ["lint", *flags, "--input", "jsonl", "--format", "jsonl", "-"]
        done = self.gatedsh(*lint, input=records, **options)
        results = [json.loads(line) for line in done.stdout.split("\n") if line]
        self.assertEqual(len(results), len(commands), done.stderr)
        return results

    def classes(self, commands):
        """Each command's class, as src/programs/README.md names them, with the verdict that shows it."""
        modes = ("default", "accept-edits", "auto", "bypass")
        found = []
        for default, edits, auto, bypass in zip(*(self.verdicts(commands, "--mode", m) for m in modes)):
            in_auto = "code" if auto["sandbox"] == "workspace" else "query"
            allowed = [("read-only", default), ("edit", edits), (in_auto, auto)]
            stopped = {"allow": ("ask", auto), "ask": ("confirm", bypass), "deny": ("deny", bypass)}
            first = (pair for pair in allowed if pair[1]["verdict"] == "allow")
            found.append(next(first, stopped[bypass["verdict"]]))
        return found
