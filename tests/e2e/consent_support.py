"""A person at a pseudo-terminal, and stand-ins for the user's own programs."""

import fcntl
import json
import os
import pty
import re
import select
import subprocess
import termios
import time

from harness import GateTest

PATIENCE = 60
# Says which sandbox it is in, by a write that only an unconfined command can make.
PROBE = '#!/bin/sh\necho run >> MARK\ntouch "$HOME/OUTSIDE" 2>/dev/null\nexit 0\n'


class Terminal:
    """Runs a program with a new terminal as its controlling one."""

    def __init__(self, test, argv, typed_ahead="", prepare=None, **options):
        self.test = test
        self.screen = ""
        self.read_up_to = 0
        self.keyboard, device = pty.openpty()
        if prepare:
            prepare(device)
        self.type(typed_ahead)
        streams = {"stdin": device, "stdout": device, "stderr": device}
        self.process = subprocess.Popen(
            argv,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(device, termios.TIOCSCTTY, 0),
            **test.process_options(**{**streams, **options}),
        )
        os.close(device)
        test.addCleanup(self.close)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)

    def type(self, text):
        os.write(self.keyboard, text.encode())

    def read(self, seconds):
        """False once the program has closed the terminal."""
        try:
            if select.select([self.keyboard], [], [], seconds)[0]:
                self.screen += os.read(self.keyboard, 65536).decode(errors="replace").replace("\r\n", "\n")
            return True
        except OSError:
            return False

    def expect(self, text):
        """Wait for `text`, and return what has appeared since the last call."""
        deadline = time.monotonic() + PATIENCE
        while text not in self.screen[self.read_up_to :]:
            if not self.read(1) or time.monotonic() > deadline:
                self.test.fail(f"{text!r} never appeared in:\n{self.screen}")
        start, self.read_up_to = self.read_up_to, self.screen.index(text, self.read_up_to) + len(text)
        return self.screen[start : self.read_up_to]

    def answer(self, text):
        question = self.expect("Allow? ")
        self.type(text + "\n")
        return question

    def finish(self):
        deadline = time.monotonic() + PATIENCE
        while self.read(1):
            self.test.assertLess(time.monotonic(), deadline, self.screen)
        return self.process.wait(PATIENCE)


class ConsentTest(GateTest):
    def setUp(self):
        super().setUp()
        self.state = self.home / ".local/state/gatedsh"
        self.ini = self.home / ".config/gatedsh/gatedsh.ini"
        # An installed program that gatedsh knows nothing about.
        self.write(self.home / "bin/probe", PROBE)
        self.env["PATH"] = f"{self.home}/bin:{self.env['PATH']}"

    def runs(self):
        mark = self.project / "MARK"
        return len(mark.read_text().split()) if mark.exists() else 0

    def ran_unconfined(self):
        return (self.home / "OUTSIDE").exists()

    def terminal(self, *arguments, **options):
        return Terminal(self, [self.binary, *arguments], **options)

    def prompted(self, command, *flags, **options):
        return self.terminal("--prompt", *flags, "--", command, **options)

    def call(self, argv, **options):
        """Away from the terminal of whoever runs the tests."""
        return super().call(argv, start_new_session=True, **options)

    def start(self, *arguments):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = self.process_options(text=True, start_new_session=True, **streams)
        process = subprocess.Popen([self.binary, *arguments], **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def request_id(self, done):
        self.assertEqual(done.returncode, 123, done.stderr)
        return re.search(r"gatedsh approve ([0-9a-f]{8})", done.stderr)[1]

    def approve(self, request_id, answer="y"):
        person = self.terminal("approve", request_id)
        question = person.answer(answer)
        self.assertEqual(person.finish(), 0, person.screen)
        return question

    def stand_in(self, name, body):
        """A program that keeps what it is sent, has it in $input, then runs the shell code `body`."""
        keep = f'input=$(cat)\nprintf "%s\\n" "$input" >> {self.home}/{name}.received'
        return self.write(self.home / "bin" / name, f"#!/bin/sh\n{keep}\n{body}\n")

    def replying(self, name, reply):
        return self.stand_in(name, f"cat <<'END'\n{json.dumps(reply)}\nEND")

    def received(self, name):
        return read_json_lines(self.home / f"{name}.received")

    def log(self):
        return read_json_lines(self.state / "audit.jsonl")

    def on_full_disk(self, directory, script):
        """Run shell code with `directory` on a small disk. `fill` uses up the rest of it."""
        directory.mkdir(parents=True, exist_ok=True)
        enter = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c"]
        mount = f"mount -t tmpfs -o size=64k none {directory}"
        if self.call([*enter, mount]).returncode:
            self.skipTest("a small disk cannot be mounted here")
        fill = f"fill() {{ cat /dev/zero > {directory}/filler 2>/dev/null; }}"
        return [*enter, f"{mount} || exit\n{fill}\ngatedsh={self.binary}\n{script}"]


def read_json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
