"""Lists and pipelines that gatedsh runs without bash. tests/soak compares many more with bash."""

import os
import pty
import select
import shlex
import subprocess
import time
from pathlib import Path

from undo_support import UndoTest

PROMPT = "ready> "


class Executor(UndoTest):
    def test_no_bash_runs_a_plan(self):
        # The parent of a command that is not the last one is the shell.
        self.write("parent", "#!/bin/sh\ncat /proc/$PPID/cmdline\n")
        self.assertRegex(self.succeeds(self.auto("./parent && true")), r"^gatedsh-executor\0")
        self.assertRegex(self.succeeds(self.auto("./parent && true $HOME")), r"^bash\0")
        options = self.process_options(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        with subprocess.Popen([self.binary, "--", "echo started; cat | cat"], **options) as process:
            self.assertEqual(process.stdout.readline(), b"started\n")
            self.assertEqual(Path(f"/proc/{process.pid}/comm").read_text(), "gatedsh\n")

    def test_results_equal_those_of_bash(self):
        self.write("no-shebang", 'echo "$0 $1 $SHLVL"\n').chmod(0o755)
        self.write("show", '#!/bin/sh\necho "$SHLVL $PWD $OLDPWD $A $*"\n')
        commands = [
            "./no-shebang a && ./missing; missing\ncd missing || A=1 ./show ~/project/x",
            "cd src && ../show > out.txt 2>&1 && cat < out.txt",
            "echo a > missing/x; yes | head -1",
            "cat <<'END' | sort | wc -c && ./show\n$text\nEND",
            "false | true; echo next",
        ]
        for flags in ([], ["--timeout", "100"]):
            for options in ([], ["-e", "-o", "pipefail"]):
                for command in commands:
                    with self.subTest(command=command, options=options, flags=flags):
                        actual = self.gatedsh("--mode", "auto", *flags, *options, "-c", command, "name")
                        expected = self.call(["bash", *options, "-c", command, "name"])
                        self.assertEqual(
                            (actual.returncode, actual.stdout, actual.stderr),
                            (expected.returncode, expected.stdout, expected.stderr),
                        )

    def test_closed_streams_stay_closed(self):
        for command in ("cat README.md | wc -l >&2", "echo a; cat | wc -l >&2"):
            actual = self.call(["bash", "-c", f"{self.binary} -- {shlex.quote(command)} <&- >&-"])
            expected = self.call(["bash", "-c", f"bash -c {shlex.quote(command)} <&- >&-"])
            self.assertEqual((actual.returncode, actual.stderr), (expected.returncode, expected.stderr))

    def test_executor_holds_no_secret_variable(self):
        self.write("reader", "#!/bin/sh\ncat /proc/$PPID/environ\n")
        for mode in ("auto", "bypass"):
            done = self.gate("./reader; true", "--mode", mode, env={"API_TOKEN": "placeholder-value"})
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertNotIn("placeholder-value", done.stdout)

    def test_executor_name_does_not_bypass_the_gate(self):
        done = self.call(["gatedsh-executor", "all", "bash", "touch MARK; true"], executable=self.binary)
        self.assertEqual(done.returncode, 125)
        self.assertFalse((self.project / "MARK").exists())

    def test_redirects_reach_the_journal(self):
        self.write("a.txt", "original\n")
        self.succeeds(self.gate("echo a > a.txt && cat a.txt >> b.txt", "--mode", "accept-edits"))
        self.succeeds(self.undo())
        self.assertEqual(self.read_text("a.txt"), "original\n")
        self.assertFalse((self.project / "b.txt").exists())


class ExecutorUnprivileged(Executor):
    unprivileged = True


class JobControl(UndoTest):
    """An interactive bash on a pty starts gatedsh, and the test types the control characters."""

    # Each prints the first line that it reads, then its other lines, until its input ends.
    LINES = {
        "read-only": "cat | cat; echo after",
        "monitored": "./copy | cat; echo after",
        "separate sandboxes": "gh pr view 7 | ./copy; echo after",
    }

    def setUp(self):
        super().setUp()
        self.write("copy", "#!/bin/sh\nexec cat\n")
        self.write(self.home / "bin/gh", "#!/bin/sh\nexec cat\n")
        self.terminal, follower = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        options = self.process_options(
            {"PS1": PROMPT, "TERM": "dumb"}, stdin=follower, stdout=follower, stderr=follower
        )
        self.shell = subprocess.Popen(["setsid", "--ctty", "bash", "--norc", "--noediting", "-i"], **options)
        self.addCleanup(self.shell.wait)
        self.addCleanup(self.shell.kill)
        os.close(follower)
        self.read_until(PROMPT)
        self.send("stty -echo\n", PROMPT)

    def read_until(self, expected):
        output, deadline = "", time.monotonic() + 60
        while expected not in output:
            self.assertLess(time.monotonic(), deadline, f"expected {expected!r} in {output!r}")
            if select.select([self.terminal], [], [], 1)[0]:
                output += os.read(self.terminal, 4096).decode()
        return output

    def send(self, keys, expected):
        os.write(self.terminal, keys.encode())
        return self.read_until(expected)

    def start_line(self, line):
        self.send(f"{self.binary} --mode auto -- {shlex.quote(line)}\nfirst\n", "first\r\n")

    def list_job_states(self):
        """The state of each process in the shell's session, other than the shell."""
        states = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            try:
                fields = path.read_text().rpartition(")")[2].split()
            except OSError:
                continue
            if int(fields[3]) == self.shell.pid != int(path.parent.name) and fields[0] != "Z":
                states.append(fields[0])
        return states

    def test_ctrl_c_ends_the_whole_line(self):
        for name, line in self.LINES.items():
            with self.subTest(name):
                self.start_line(line)
                self.assertNotIn("after", self.send("\x03", PROMPT))
                self.assertIn("status 130", self.send("echo status $?\n", PROMPT))
                self.wait_until(lambda: not self.list_job_states())

    def test_line_continues_after_a_command_that_handles_ctrl_c(self):
        self.write("handler", "#!/bin/bash\ntrap 'echo handled; exit 0' INT\ncat\n")
        for line in ("./handler; echo after", "gh pr view 7 < /dev/null; ./handler; echo after"):
            with self.subTest(line):
                self.start_line(line)
                self.assertRegex(self.send("\x03", PROMPT), r"handled\s+after")

    def test_ctrl_z_stops_every_process_and_fg_resumes_them(self):
        for name, line in self.LINES.items():
            with self.subTest(name):
                self.start_line(line)
                self.assertIn("Stopped", self.send("\x1a", PROMPT))
                self.wait_until(lambda: set(self.list_job_states()) == {"T"})
                self.send("fg\nsecond\n", "second\r\n")
                self.assertIn("after", self.send("\x04", PROMPT))
                self.assertIn("status 0", self.send("echo status $?\n", PROMPT))
