"""First inputs for each fuzzer, taken from the tests, and its dictionary, from the code."""

import ast
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
C_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
SHELL_SYNTAX = "$( ${ $(( <( <<E <<- <<< $' && || |& ;; >> &> [[ ]] \\\n \nE\n".split(" ")

# Each target's tests and sources, as globs.
ORIGINS = {
    "command": ("tests/e2e/test_*.py tests/unit/test_redact.c", "src/parse/*.c src/effects/*/*.c"),
    "sed": ("tests/unit/test_language.c", "src/effects/languages/sed*.c"),
    "awk": ("tests/unit/test_language.c", "src/effects/languages/awk*.c"),
    "ini": ("tests/unit/test_config.c gatedsh.ini", "src/config/*.c"),
    "git_config": ("tests/unit/test_git.c", "src/git/settings.c"),
    "git_index": ("", "src/git/index.c"),
    "hook": ("tests/fuzz/hook.jsonl", "src/hosts/adapters/*.c"),
    "network": ("tests/unit/test_network.c", "src/network/*.c"),
    "mcp": ("tests/fuzz/mcp.jsonl", "src/mcp/*.c"),
    "host_rules": ("tests/e2e/test_import*.py", "src/hosts/adapters/*_rules.c"),
    **{
        target: ("tests/e2e/test_lint_formats.py", f"src/lint/extractors/{sources}*.c")
        for target, sources in {
            "dockerfile": "dockerfile",
            "makefile": "make",
            "package_json": "package_json",
            "github_actions": "github_actions",
            "gitlab_ci": "gitlab_ci",
            "compose": "compose",
        }.items()
    },
}


def expand_glob(glob: str) -> list[Path]:
    paths = sorted(REPOSITORY.glob(glob))
    if not paths:
        raise FileNotFoundError(f"tests/fuzz/seeds.py: the glob {glob} matches no file")
    return paths


def texts_in(globs: str) -> Iterator[bytes]:
    """The strings in code, the lines of JSON lines, and any file whole."""
    for path in (path for glob in globs.split() for path in expand_glob(glob)):
        content = path.read_bytes()
        if path.suffix == ".c":
            for literal in C_STRING.findall(content.decode("latin-1")):
                yield literal[1:-1].encode("latin-1").decode("unicode_escape").encode("latin-1", "replace")
        elif path.suffix == ".py":
            for node in ast.walk(ast.parse(content)):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield node.value.encode(errors="replace")
        else:
            yield from [content, *content.splitlines()]


def example_commands() -> Iterator[bytes]:
    for line in texts_in("src/programs/*.programs"):
        if example := re.fullmatch(rb"\s*example [^:]+: (.*)", line):
            yield example[1]
    for line in texts_in("tests/cases/*.jsonl"):
        if line.strip() and b"\n" not in line:
            yield json.loads(line)["command"].encode(errors="replace")
    for text in texts_in("grammar/*.cases tests/cases/*.cases"):
        for case in re.findall(rb"^[a-z][^:\n]*: (.*(?:\n\|.*)*)", text, re.M):
            yield case.replace(b"\n|", b"\n")


def indexes() -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as directory:
        for name in ("a", "ab", "c"):
            Path(directory, name).touch()
        for step in ("init -q", "add a ab", "write-tree", "add -N c", "update-index --index-version 4"):
            command = ["git", "-c", "index.recordEndOfIndexEntries=true", *step.split()]
            subprocess.run(command, cwd=directory, env={"PATH": "/usr/bin"}, check=True, capture_output=True)
            yield from (path.read_bytes() for path in Path(directory).glob(".git/index"))


def seeds(target: str) -> set[bytes]:
    further = {"command": example_commands, "git_index": indexes}.get(target, tuple)
    return {*texts_in(ORIGINS[target][0]), *further()}


def dictionary(target: str) -> str:
    words = {word for text in texts_in(ORIGINS[target][1]) for word in text.split() if len(word) < 40}
    if target == "command":
        words.update(word.encode() for word in SHELL_SYNTAX)
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in sorted(words))
