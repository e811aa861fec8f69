"""A scratch home and project, the ways to time a program in it, and the printed table."""

import argparse
import json
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

Argv = Sequence[str | Path]
NO_INPUT = Path(os.devnull)
FILES = {
    "README.md": "# A project\n\nTODO: say more\n",
    "package.json": '{"name": "project"}\n',
    "src/main.c": "int main(void) { return 0; } /* TODO */\n",
    "src/util.c": "int util;\n",
    "tests/test_main.py": "assert True\n",
    "docs/guide.md": "# Guide\n",
    "../.bashrc": "",
    "../.ssh/known_hosts": "",
    "../.gitconfig": "[user]\nname = bench\nemail = bench@example.invalid\n",
}
# A start costs more with each of these, so they are those of an ordinary developer's account.
HOME_PATH = [".local/bin", ".cargo/bin", "go/bin", ".nvm/versions/node/v26.0.0/bin", "bin"]
SYSTEM_PATH = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/usr/games"]
HOME_DIRECTORIES = [".cache/pip", ".config/gh", ".config/git", ".local/share/fonts", ".npm", "Documents", "Downloads"]
VARIABLE_COUNT = 50


class NotMeasured(Exception):
    """A program did not do what was to be timed."""


class Sample(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    status: int


def create_environment(home: Path) -> dict[str, str]:
    for name in HOME_PATH + HOME_DIRECTORIES:
        (home / name).mkdir(parents=True, exist_ok=True)
    environment = {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(home / name) for name in HOME_PATH] + SYSTEM_PATH),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "LS_COLORS": "".join(f"*.x{number}=01;35:" for number in range(130)),
    }
    for number in range(len(environment), VARIABLE_COUNT):
        environment[f"APPLICATION_{number}_DIRECTORY"] = f"/usr/share/application-{number}"
    return environment


class Workbench:
    def __init__(self, build: Path, home: Path) -> None:
        self.programs = build.resolve() / "tests/bench"
        self.home = home
        self.project = home / "project"
        self.env = create_environment(home)
        for name, text in FILES.items():
            self.write(self.project / name, text)
        # Installed, so that a build in the meantime changes nothing.
        self.gatedsh = Path(shutil.copy(build / "gatedsh", home / "bin"))
        self.output(["sh", "-c", "git init -q && git add . && git commit -qm first"])

    def write(self, name: str | Path, text: str) -> Path:
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="replace")
        return path

    def start(self, argv: Argv, **streams: Any) -> "subprocess.Popen[str]":
        return subprocess.Popen(argv, cwd=self.project, env=self.env, text=True, errors="replace", **streams)

    def call(self, argv: Argv, stdin: Path = NO_INPUT) -> "subprocess.CompletedProcess[str]":
        with stdin.open("rb") as source:
            process = self.start(argv, stdin=source, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
            stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    def output(self, argv: Argv, stdin: Path = NO_INPUT) -> str:
        done = self.call(argv, stdin)
        if done.returncode != 0:
            raise NotMeasured(f"{Path(argv[0]).name} exited with {done.returncode}: {done.stderr.strip()[:200]}")
        return done.stdout

    def hyperfine(self, argv: Argv, runs: int) -> list[float]:
        report = self.home / "hyperfine.json"
        options = ["-N", "--style=none", "--warmup=2", f"--runs={runs}", f"--export-json={report}"]
        self.output(["hyperfine", *options, shlex.join(map(str, argv))])
        return list(json.loads(report.read_text())["results"][0]["times"])

    def stopwatch(self, argv: Argv, runs: int, stdin: Path = NO_INPUT, under: Argv = ()) -> list[Sample]:
        lines = self.output([*under, self.programs / "stopwatch", str(runs), stdin, *argv]).splitlines()
        return [Sample(float(a), float(b), int(c) / 1024, int(d)) for a, b, c, d in map(str.split, lines)]


@contextmanager
def workbench(build: Path) -> Iterator[Workbench]:
    # Not under /tmp, which the policy treats as scratch space.
    with tempfile.TemporaryDirectory(prefix="gatedsh-bench-", dir=Path.home()) as home:
        yield Workbench(build, Path(home).resolve())


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--only", default="", help="keep the rows whose names hold this text")
    return parser


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())
    return f"{model}, {os.cpu_count()} cores, Linux {platform.release()}, load {os.getloadavg()[0]:.1f}"


class Table:
    """Markdown, printed a row at a time."""

    def __init__(self, widths: dict[str, int]) -> None:
        self.widths = list(widths.values())
        self.add(*widths)
        self.add(*("-" * width for width in self.widths))

    def add(self, *cells: str) -> None:
        padded = [*cells, *[""] * (len(self.widths) - len(cells))]
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(padded, self.widths)), "|", flush=True)
