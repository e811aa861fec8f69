"""Print a linker script that makes the code of the usual starts contiguous. It needs x86-64.

A start costs a page fault for each 64 KiB of code that it touches. This single-steps each usual start,
and finds the sections that it executed in the linker's map.
"""

import bisect
import ctypes
import json
import os
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

from workbench import NO_INPUT, Argv, Workbench, argument_parser, workbench

PTRACE_TRACEME, PTRACE_PEEKUSER, PTRACE_SINGLESTEP, PTRACE_DETACH = 0, 3, 9, 17
INSTRUCTION_POINTER_OFFSET = 128
MAP_ENTRY = re.compile(r"^ (\.text\S*)\s+0x([0-9a-f]+)\s+0x([0-9a-f]+) (\S+)$", re.MULTILINE)
HEADER = """/*
 * The code that the usual starts execute, made contiguous so that they take fewer page faults.
 * `make start-order` writes this file. An entry that is missing or outdated only costs time.
 */"""

libc = ctypes.CDLL(None)
libc.ptrace.restype = ctypes.c_long
libc.ptrace.argtypes = [ctypes.c_long] * 4


class Section(NamedTuple):
    start: int
    size: int
    pattern: str


def get_section_pattern(name: str, origin: str) -> str:
    """Debian's libraries have one section for each object, whose name can depend on the processor."""
    member = re.fullmatch(r".*/(lib\w+\.a)\((.*)\)", origin)
    if member and member[1] != "libgatedsh.a":
        return f"*{member[1]}:{member[2]}({name})"
    return name if name != ".text" else ""


def read_sections(map_path: Path) -> list[Section]:
    entries = MAP_ENTRY.findall(map_path.read_text().partition("Linker script and memory map")[2])
    sections = (
        Section(int(start, 16), int(size, 16), get_section_pattern(name, origin))
        for name, start, size, origin in entries
    )
    return sorted(section for section in sections if section.size)


def start_traced(bench: Workbench, arguments: Argv, stdin: Path) -> int:
    process_id = os.fork()
    if process_id == 0:
        os.chdir(bench.project)
        os.dup2(os.open(stdin, os.O_RDONLY), 0)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        libc.ptrace(PTRACE_TRACEME, 0, 0, 0)
        os.execve(bench.gatedsh, [bench.gatedsh, *arguments], bench.env)
    os.waitpid(process_id, 0)
    return process_id


def trace_offsets(bench: Workbench, arguments: Argv, stdin: Path, code_size: int) -> list[int]:
    """The offsets that the main thread executes before its exit or exec, in the order of first use."""
    process_id = start_traced(bench, arguments, stdin)
    mappings = Path(f"/proc/{process_id}/maps").read_text().splitlines()
    base = next(int(line.partition("-")[0], 16) for line in mappings if line.endswith(str(bench.gatedsh)))
    offsets: dict[int, None] = {}
    while True:
        offset = libc.ptrace(PTRACE_PEEKUSER, process_id, INSTRUCTION_POINTER_OFFSET, 0) - base
        if 0 <= offset < code_size:
            offsets[offset] = None
        elif Path(f"/proc/{process_id}/exe").resolve() != bench.gatedsh:
            libc.ptrace(PTRACE_DETACH, process_id, 0, 0)
        libc.ptrace(PTRACE_SINGLESTEP, process_id, 0, 0)
        if not os.WIFSTOPPED(os.waitpid(process_id, 0)[1]):
            return list(offsets)


def list_usual_starts(bench: Workbench) -> list[tuple[Argv, Path]]:
    tool_input = {"command": "cd src && ls -la | head -5", "description": "List the sources"}
    payload = {
        "cwd": str(bench.project),
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": tool_input,
    }
    return [
        (["check", "--", "cd src && git status --short && grep -n 'TODO' main.c 2>/dev/null | head -5"], NO_INPUT),
        (["hook"], bench.write("payload.json", json.dumps(payload))),
        (["--", "cat README.md"], NO_INPUT),
        (["--", 'git log --oneline -5; sed -n "1,20p" README.md | wc -l'], NO_INPUT),
        (["--mode", "auto", "--", "sh -c : && make --version"], NO_INPUT),
    ]


def main() -> None:
    build = argument_parser(__doc__).parse_args().build
    sections = read_sections(build / "gatedsh.map")
    starts = [section.start for section in sections]
    patterns: dict[str, None] = {}
    with workbench(build) as bench:
        for arguments, stdin in list_usual_starts(bench):
            bench.output([bench.gatedsh, *arguments], stdin)
            for offset in trace_offsets(bench, arguments, stdin, starts[-1] + sections[-1].size):
                section = sections[bisect.bisect(starts, offset) - 1]
                if section.pattern and 0 <= offset - section.start < section.size:
                    patterns[section.pattern] = None
    words = " ".join(pattern if pattern.startswith("*") else f"*({pattern})" for pattern in patterns)
    body = textwrap.fill(words, 100, initial_indent=" " * 4, subsequent_indent=" " * 4, break_on_hyphens=False)
    print(f"{HEADER}\nSECTIONS {{ .text.start : {{\n{body}\n}} }} INSERT BEFORE .text;")


if __name__ == "__main__":
    main()
