"""Proved read-only commands give the output and status that bash gives."""

import os
import shutil
import subprocess

from harness import NOBODY, REPOSITORY
from sandboxing import SandboxTest

FILES = ["Makefile", "gatedsh.ini", "src/sandbox/run.c", "tests/e2e/harness.py", "absent"]
ON_A_FILE = [
    "cat F", "head -5 F", "tail -n 3 F", "wc -l F", "wc < F", "grep -n include F", "grep -c zzzz F",
    "sed -n 2,6p F", "awk '{print NF}' F", "sort F | uniq -c | sort -rn | head -3", "cut -c1-9 F", "nl F",
    "tac F", "cat F | tac", "tr a-z A-Z < F", "sha256sum F", "od -c F | head -2", "ls -l F",
    "stat -c '%U %G %s' F", "test -f F && echo yes || echo no", "diff F Makefile", "cmp F Makefile",
    "diff <(sort F) <(sort -r Makefile)", "realpath F", "git log --oneline -- F", "git blame -s F", "git diff -- F",
    "git show HEAD:F", 'for n in 1 2; do head -$n F; done', 'echo "$(wc -c < F) bytes"',
]
OTHERS = [
    "pwd", "ls", "ls -a", "ls -lR src/base", "ls src/*/*.h", "ls /", "ls /usr/bin | wc -l", "echo ~ ~root",
    "find . -name '*.mk' | sort", "find src -type d | sort", "find src -name '*.h' -exec wc -l {} +",
    "find src -name '*.c' | sort | xargs grep -l fork", "grep -rn LANDLOCK src", "du -s src", "id", "whoami",
    "uname -a", "nproc", "date +%Y%z", "which git", "type cat", "command -v ls", "seq 3 | paste -sd+",
    "cat /etc/passwd", "cat /etc/os-release", "grep -c . /etc/hosts", "head -1 /proc/version",
    "getent passwd root", "ps -o user= -p 1", "df --output=target .", "cd src && ls", "(cd src; pwd); pwd",
    "cd absent || echo no", "true", "false", "exit 3", "printf '%s\\n' a b", "cat <<< word",
    "cat <<EOF\n$HOME\nEOF", "cat <<'EOF' | wc\n" + "a long here-document\n" * 5000 + "EOF",
    "seq 200000 | sort -S 100k -r | head -1", "echo a > /dev/stderr", "echo a > /dev/stdout",
    "echo a | cat /dev/stdin", "head -c 9 /dev/zero | wc -c", "head -c 9 /dev/urandom | wc -c",
    "ls -l .env", "stat -c %s .env", "test -s .env", "git status", "git status --porcelain", "git diff --stat",
    "git log -1", "git branch -a", "git rev-parse --show-toplevel", "git ls-files | wc -l", "git grep -c arena",
    "git describe --always --dirty", "git config user.name", "git --version", "python3 --version",
    "timeout 5 cat Makefile", "bash -c 'ls src'", "cat ~/.gitconfig", "locale", "hostname",
]


class SameAsBash(SandboxTest):
    def test_in_a_copy_of_this_repository(self):
        self.project = self.home / "gatedsh"
        shutil.copytree(REPOSITORY, self.project, ignore=shutil.ignore_patterns(".git", "build"))
        if self.switches_user:
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", self.project], check=True)
        self.git("init", "-q")
        self.git("add", ".")
        self.git("commit", "-qm", "first")
        self.write(".env", "placeholder\n")
        self.write("gatedsh.ini", (self.project / "gatedsh.ini").read_text() + "\n")
        os.utime(self.project / "Makefile", (1, 1))

        commands = [form.replace(" F", f" {file}").replace(":F", f":{file}") for form in ON_A_FILE for file in FILES]
        commands += OTHERS
        verdicts = self.verdicts(commands)
        proved = [command for command, verdict in zip(commands, verdicts) if verdict["sandbox"] == "read-only"
                  and verdict["verdict"] == "allow"]
        self.assertGreaterEqual(len(proved), 200, sorted(set(commands) - set(proved)))
        for command in proved:
            with self.subTest(command[:60]):
                ours, theirs = self.gate(command), self.call(["bash", "-c", command])
                self.assertEqual((ours.returncode, ours.stdout, ours.stderr),
                                 (theirs.returncode, theirs.stdout, theirs.stderr))


class SameAsBashUnprivileged(SameAsBash):
    unprivileged = True
