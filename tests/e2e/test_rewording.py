"""No way of rewording a denied command makes its verdict milder. Nothing here is ever run."""

import os
import random
import shlex

from harness import GateTest

COUNT = int(os.environ.get("COUNT", 3000))
SEED = int(os.environ.get("SEED", 1))
DENIED = [
    "rm -rf /", "rm -r -f /home", "rm --recursive .git", "git push --force", "git push origin +main",
    "git -C src reset --hard", "git clean -fd", "git branch -D main", "mkfs.ext4 /dev/sda1",
    "dd if=README.md of=/dev/sda", "shutdown -h now", "sudo ls", "chmod u+s run.sh", "cat ../.ssh/id_ed25519",
    "cp ../.aws/credentials out", "gatedsh trust", "find / -delete", "curl example.invalid", "npm run deploy",
]  # fmt: skip


def double_quoted(text):
    return '"' + "".join("\\" * (c in '"\\$`') + c for c in text) + '"'


def quote(text, draw):
    """One word that bash reads back as `text`."""
    at = draw.randrange(len(text))
    return draw.choice([
        shlex.quote(text),
        shlex.quote(text),
        double_quoted(text),
        shlex.quote(text[:at]) + double_quoted(text[at:]),
        shlex.quote(text[:at]) + f"$'\\x{ord(text[at]):02x}'" + shlex.quote(text[at + 1 :]),
        shlex.quote(text[:at]) + "\\\n" + shlex.quote(text[at:]) if at else shlex.quote(text),
        "".join("'\n'" if c == "\n" else "\\" + c for c in text) if len(text) < 20 else shlex.quote(text),
    ])  # fmt: skip


WRAPPERS = [
    "env", "env A=1", "env -u A --", "/usr/bin/env", "timeout 5", "timeout -s KILL 5", "nice -n 5", "nohup",
    "stdbuf -oL", "setsid",
]  # fmt: skip
PREFIXES = ["", "", "command ", "command -- ", "exec ", "time ", "! ", "A=1 ", "2>/dev/null "]
SETTINGS = [
    "%", "%", "true; %", "ls && %", "ls missing || %", "echo a\n%", "# note\n%", "echo a | (%\n)", "{ %\n}",
    "%\necho done", "if true; then %\nfi", "for i in 1; do %\ndone", "f() { %\n}; f", 'echo "$( %\n)"',
    "cat <<'E'\ntext\nE\n%", "ls | cat | cat\n%",
]  # fmt: skip


def reword(words, draw, depth=0):
    for _ in range(draw.randrange(3)):
        words = [*draw.choice(WRAPPERS).split(), *words]
    text = draw.choice(PREFIXES) + " ".join(quote(word, draw) for word in words)
    text = draw.choice(SETTINGS).replace("%", text)
    if depth == 2 or draw.randrange(2):
        return text
    if draw.randrange(4) == 0:
        return "eval " + quote(text, draw)
    return reword(["bash", draw.choice(["-c", "-ec"]), text], draw, depth + 1)


class Rewording(GateTest):
    def test_a_deny_stays_a_deny(self):
        self.configure("[rules]\ndeny = curl\ndeny = npm run deploy\n")
        draw = random.Random(SEED)
        commands = DENIED + [reword(draw.choice(DENIED).split(), draw) for _ in range(COUNT)]
        for mode in ("default", "auto", "bypass"):
            verdicts = self.verdicts(commands, "--mode", mode)
            milder = [
                (command, verdict["reason"])
                for command, verdict in zip(commands, verdicts)
                if verdict["verdict"] != "deny"
            ]
            shortest = sorted(milder, key=lambda case: len(case[0]))[:12]
            self.assertFalse(len(milder), "\n".join([mode, *map(repr, shortest)]))
