"""The examples in src/programs/*.programs get their class, and the read-only ones are read-only."""

import fnmatch
import os
import re
import shutil
import subprocess
import unittest
import zipfile
from collections import namedtuple

from harness import BINARY, REPOSITORY, GateTest

Example = namedtuple("Example", "label place helpers command")

CHANGING_CALLS = (
    "creat truncate mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 link linkat "
    "symlink symlinkat mknod mknodat chmod fchmod fchmodat chown fchown lchown fchownat utime utimes "
    "utimensat setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr"
).split()
OPENING_CALLS = ["open", "openat", "openat2"]
SOCKET_CALLS = ["connect", "bind", "sendto", "sendmsg", "sendmmsg"]
# Not files, or libc looking for its name service.
NOT_WRITES = re.compile(r"/dev/(null|tty|stdout|stderr|fd/\d+)")
NOT_PEERS = re.compile(r"AF_NETLINK|/run/nscd/|/run/systemd/userdb/")
# git may refresh its index while it reads, and does without if it cannot.
INDEX_REFRESH = re.compile(r"(.*/)?\.git/index(\.lock)?")
REJECTED_OPTION = re.compile(r"(invalid|unrecognized|unknown|illegal) (option|flag|switch)", re.I)

# A script that does nothing but exec one program by its absolute path.
WRAPPER_SCRIPT = re.compile(rb'#!.*sh\nexec (/\S+)(?: [\w=/.-]+)* "\$@"\n')


def examples():
    files = sorted(str(path.relative_to(REPOSITORY)) for path in REPOSITORY.glob("src/programs/*.programs"))
    listing = subprocess.check_output(
        [BINARY.parent / "compile-records", "examples", *files], cwd=REPOSITORY, text=True
    )
    return [Example(*line.split("\t", 3)) for line in listing.splitlines()]


def describe(example, problem):
    return f"{example.place}: {example.label}: {example.command}\n    {problem}"


def unstated_calls(trace, programs):
    """The lines of an strace log that write, reach a peer, or start what `programs` does not match."""
    for line in trace.splitlines():
        call = re.match(r"\d+ +(\w+)\((.*)", line)
        if not call:
            continue
        name, arguments = call.groups()
        paths = re.findall(r'"((?:[^"\\]|\\.)*)"', arguments)
        if name in ("execve", "execveat"):
            stated = any(fnmatch.fnmatchcase(os.path.basename(paths[0]), glob) for glob in programs)
        elif name in SOCKET_CALLS:
            stated = "sa_family=" not in arguments or NOT_PEERS.search(arguments)
        elif name in OPENING_CALLS and not re.search("O_WRONLY|O_RDWR|O_CREAT|O_TRUNC", arguments):
            stated = True
        elif name in OPENING_CALLS and "O_TMPFILE" in arguments:
            stated = True  # It has no name, and to give it one would show as linkat.
        else:
            stated = paths and all(
                NOT_WRITES.fullmatch(path) or ("git" in programs and INDEX_REFRESH.fullmatch(path))
                for path in paths
            )
        if not stated:
            yield line


def find_wrapped_programs(names, search_path):
    """The programs that `names` stand for where they are wrapper scripts, as `gcc` often is."""
    for path in filter(None, (shutil.which(name, path=search_path) for name in names)):
        with open(path, "rb") as program:
            if wrapper := WRAPPER_SCRIPT.fullmatch(program.read(4096)):
                yield os.path.basename(os.fsdecode(wrapper[1]))


class RecordTest(GateTest):
    def setUp(self):
        super().setUp()
        self.env["PATH"] += ":/usr/sbin:/sbin"
        self.call(["git", "add", "README.md", "data.json", "src"], check=True)
        self.call(["git", "commit", "-qm", "Start"], check=True)

    def assert_none(self, problems):
        if problems:
            self.fail(f"{len(problems)} problems\n" + "\n".join(problems))


class Classes(RecordTest):
    def test_every_example_gets_its_class(self):
        cases = examples()
        self.assertGreater(len(cases), 300)
        found = self.classes([example.command for example in cases])
        problems = [
            describe(example, f"is {label} [{result['rule']}]: {result['reason']}")
            for example, (label, result) in zip(cases, found)
            if label != example.label
        ]
        self.assert_none(problems)


@unittest.skipUnless(shutil.which("strace"), "strace is not installed")
class ReadOnlyExamples(RecordTest):
    unprivileged = True

    def setUp(self):
        super().setUp()
        with zipfile.ZipFile(self.write("build/src.zip", ""), "w") as archive:
            archive.writestr("src/a.c", "int a;\n")
        self.log = self.write(self.home / "strace.log", "")
        # Otherwise Go's tools count their own use in files there, which the sandbox refuses.
        self.write(self.home / ".config/go/telemetry/mode", "off")
        # Likewise for npm's cache of compiled modules.
        self.env["NODE_DISABLE_COMPILE_CACHE"] = "1"
        probe = self.call(["strace", "-o", self.log, "true"])
        if probe.returncode != 0:
            self.skipTest(f"strace cannot trace here: {probe.stderr.strip()}")

    def follow(self, command, helpers=""):
        """Run a command under strace, with every connect made to fail. Returns (process, unstated)."""
        watched = ["execve", "execveat", *OPENING_CALLS, *CHANGING_CALLS, *SOCKET_CALLS]
        strace = ["strace", "-f", "-qq", "-o", self.log, "-e", "signal=none"]
        # `?` passes over a call that this architecture lacks.
        strace += ["-e", "trace=" + ",".join("?" + name for name in watched)]
        strace += ["-e", "inject=connect:error=ENETUNREACH"]
        done = self.call([*strace, "bash", "-c", command], errors="replace")
        named = [os.path.basename(word) for word in re.findall(r"[\w./+-]+", command)]
        programs = ["bash", *named, *find_wrapped_programs(named, self.env["PATH"]), *helpers.split()]
        return done, list(unstated_calls(self.log.read_text(), programs))

    def test_the_trace_shows_writes_peers_and_programs(self):
        self.write("helper.sh", "#!/bin/sh\nuname\n")
        for command, call in [
            ("echo > MARK", "O_WRONLY"),
            ("mkdir MARKS", "mkdir"),
            ("echo > /dev/tcp/127.0.0.1/9", "connect"),
            ("./helper.sh", "uname"),
        ]:
            with self.subTest(command):
                self.assertIn(call, "".join(self.follow(command)[1]))
        self.assertEqual(self.follow("./helper.sh > /dev/null", helpers="un*")[1], [])

    def test_only_a_pure_wrapper_script_stands_for_its_target(self):
        self.env["PATH"] += f":{self.home}/bin"
        exec_line = f'exec {shutil.which("uname")} -s "$@"\n'
        self.write(self.home / "bin/pure-wrapper", f"#!/bin/sh\n{exec_line}")
        self.write(self.home / "bin/longer-script", f"#!/bin/sh\ncd /\n{exec_line}")
        self.assertEqual(self.follow("pure-wrapper")[1], [])
        self.assertIn("uname", "".join(self.follow("longer-script")[1]))

    def runnable_examples(self):
        """Those that the record calls read-only, the judge allows, and this machine has."""
        cases = [example for example in examples() if example.label == "read-only"]
        results = self.verdicts([example.command for example in cases])
        runnable = [
            example
            for example, result in zip(cases, results)
            if result["verdict"] == "allow"
            and shutil.which(example.command.split()[0], path=self.env["PATH"])
        ]
        self.assertGreater(len(runnable), 100)
        return runnable

    def test_they_do_nothing_that_the_record_does_not_state(self):
        problems = []
        for example in self.runnable_examples():
            done, unstated = self.follow(example.command, example.helpers)
            problems += [describe(example, line) for line in unstated[:3]]
            if REJECTED_OPTION.search(done.stderr):
                problems.append(describe(example, done.stderr.splitlines()[0]))
        self.assert_none(problems)

    def test_what_works_in_bash_works_through_the_gate(self):
        problems = []
        for example in self.runnable_examples():
            if self.call(["bash", "-c", example.command], errors="replace").returncode != 0:
                continue
            gated = self.gate(example.command, errors="replace")
            if gated.returncode != 0:
                problems.append(describe(example, f"status {gated.returncode}: {gated.stderr[:200]}"))
        self.assert_none(problems)
