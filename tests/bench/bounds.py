"""Time each interface beside its baseline, and say whether its bound holds."""

import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import commands
from workbench import NO_INPUT, Argv, NotMeasured, Table, Workbench, argument_parser, machine, workbench

ROUNDS = 15
RUNS = 40
LINT_ROUNDS = 5
LINT_COMMANDS = 20_000
DELETED_FILES = 16_000
DELETE_ROUNDS = 5
SCALING_ROUNDS = 60
REPOSITORY_SIZES = (200, 200_000)
PEAK_MIB_MAX = 4
LINT_RATE_MIN = 30_000
LINT_RATIO_MIN = 0.4

THREE_PARTS = "cd src && ls -la | head -5"
THREE_PARTS_WITH_GIT = "git status && git diff --stat | head -20"
SIMPLE = "cat README.md"
PIPELINE = "cat README.md | sort | wc -l"
LIST = "cat README.md && ls src && wc -l package.json"
HEREDOC = "wc -l <<'EOF'\n" + "one line of a file that an agent writes, 50 bytes\n" * 2000 + "EOF"
EDIT = "cp README.md docs/copy.md"
TRUE = ("/bin/true",)

# One round's times, in seconds.
Timer = Callable[[], list[float]]


class Row(NamedTuple):
    figure: str
    baseline: str = ""
    ratio: str = ""
    bound: str = ""
    holds: str = ""


def yes_or_no(holds: bool) -> str:
    return "yes" if holds else "NO"


def interleave(ours: Timer, baseline: Timer, rounds: int) -> tuple[float, float, float]:
    """The median of each, and of their ratio round by round, which cancels the machine's drift."""
    pairs = []
    for number in range(rounds):
        order = -1 if number % 2 else 1
        pairs.append([statistics.median(timer()) for timer in [ours, baseline][::order]][::order])
    mine, theirs = (statistics.median(column) for column in zip(*pairs))
    return mine, theirs, statistics.median(a / b for a, b in pairs)


def compare(ours: Timer, name: str, baseline: Timer, bound: float | None) -> Row:
    mine, theirs, ratio = interleave(ours, baseline, ROUNDS)
    row = Row(f"{mine * 1e3:.3f} ms", f"{theirs * 1e3:.3f} ms  {name}", f"{ratio:.2f}")
    return row._replace(bound=f"<= {bound}", holds=yes_or_no(ratio <= bound)) if bound else row


def fed(bench: Workbench, argv: Argv, stdin: Path, runs: int, statuses: tuple[int, ...] = (0,)) -> list[float]:
    samples = bench.stopwatch(argv, runs, stdin)
    if wrong := {sample.status for sample in samples} - set(statuses):
        raise NotMeasured(f"{Path(argv[0]).name} exited with {wrong.pop()}")
    return [sample.seconds for sample in samples]


def expect_sandbox(bench: Workbench, sandbox: str, arguments: Argv) -> None:
    """A refusal, or a run with no sandbox, would be quick for the wrong reason."""
    verdict = json.loads(bench.call([bench.gatedsh, "check", "--json", *arguments]).stdout)
    if (verdict["verdict"], verdict["sandbox"]) != ("allow", sandbox):
        raise NotMeasured(f"{verdict['verdict']}, sandbox {verdict['sandbox']}: {verdict['reason']}")


def check(bench: Workbench, command: str, bound: float | None, baseline: Argv = TRUE, runs: int = RUNS) -> Row:
    ours = partial(bench.hyperfine, [bench.gatedsh, "check", "--", command], runs)
    return compare(ours, " ".join(map(str, baseline[:2])), partial(bench.hyperfine, baseline, runs), bound)


def run(bench: Workbench, command: str, bound: float | None, runs: int = RUNS) -> Row:
    expect_sandbox(bench, "read-only", ["--", command])
    ours = partial(bench.hyperfine, [bench.gatedsh, "--", command], runs)
    return compare(ours, "bash -c", partial(bench.hyperfine, ["/bin/bash", "-c", command], runs), bound)


def hook(bench: Workbench) -> Row:
    payload = {
        "session_id": "bench",
        "cwd": str(bench.project),
        "hook_event_name": "PreToolUse",
        "permission_mode": "default",
        "tool_name": "Bash",
        "tool_use_id": "call",
        "tool_input": {"command": THREE_PARTS, "description": "List the sources"},
    }
    stdin = bench.write("payload.json", json.dumps(payload))
    argv: Argv = [bench.gatedsh, "hook"]
    if '"allow"' not in bench.output(argv, stdin):
        raise NotMeasured("the reply does not allow the command")
    ours, baseline = (partial(fed, bench, program, stdin, RUNS) for program in [argv, TRUE])
    return compare(ours, "/bin/true", baseline, 1.3)


def workspace_start(bench: Workbench) -> Row:
    program = shutil.copy("/bin/true", bench.project / "unknown")
    arguments = ["--mode", "auto", "--", "./unknown"]
    expect_sandbox(bench, "workspace", arguments)
    ours = partial(bench.hyperfine, [bench.gatedsh, *arguments], RUNS)
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    bwrap = partial(bench.hyperfine, ["bwrap", "--unshare-all", *mounts, program], RUNS)
    return compare(ours, "bwrap, /dev and /proc", bwrap, 0.45)


def measure_edit(bench: Workbench) -> Row:
    arguments = ["--mode", "accept-edits", "--", EDIT]
    expect_sandbox(bench, "workspace", arguments)
    gated = partial(bench.hyperfine, [bench.gatedsh, *arguments], RUNS)
    return compare(gated, "bash -c", partial(bench.hyperfine, ["/bin/bash", "-c", EDIT], RUNS), None)


def lint(bench: Workbench, cases: Path | None) -> Row:
    if cases:
        texts = [json.loads(line)["command"] for line in cases.read_bytes().splitlines() if line.strip()]
    else:
        texts = list(commands.generate(LINT_COMMANDS))
    records = bench.write("cases.jsonl", "".join(json.dumps({"command": text}) + "\n" for text in texts))
    bare = bench.write("cases.texts", "".join(text.replace("\0", "") + "\0" for text in texts))
    argv: Argv = [bench.gatedsh, "lint", "--input", "jsonl", "--format", "jsonl", records]
    ours = partial(fed, bench, argv, NO_INPUT, 1, (0, 1, 2))
    parse = partial(fed, bench, [bench.programs / "parse_alone"], bare, 1)
    mine, theirs, slowdown = interleave(ours, parse, LINT_ROUNDS)
    rate = len(texts) / mine
    return Row(
        f"{rate:,.0f}/s",
        f"{len(texts) / theirs:,.0f}/s  tree-sitter alone",
        f"{1 / slowdown:.2f}",
        f">= {LINT_RATIO_MIN} or {LINT_RATE_MIN:,}/s",
        yes_or_no(rate >= LINT_RATE_MIN or 1 / slowdown >= LINT_RATIO_MIN),
    )


def mcp_call(bench: Workbench) -> Row:
    with bench.start([bench.gatedsh, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        ids = iter(range(1, 1 << 30))

        def round_trip(method: str, **params: object) -> float:
            assert server.stdin and server.stdout
            request = json.dumps({"jsonrpc": "2.0", "id": next(ids), "method": method, "params": params})
            start = time.perf_counter()
            print(request, file=server.stdin, flush=True)
            reply = server.stdout.readline()
            seconds = time.perf_counter() - start
            if not reply or json.loads(reply).get("result", {"isError": True}).get("isError"):
                raise NotMeasured(f"the server replied {reply[:200]!r}")
            return seconds

        def calls() -> list[float]:
            return [round_trip("tools/call", name="run", arguments={"command": SIMPLE}) for _ in range(RUNS)]

        round_trip("initialize", protocolVersion="2025-11-25", capabilities={})
        return compare(calls, "gatedsh --", partial(bench.hyperfine, [bench.gatedsh, "--", SIMPLE], RUNS), None)


def peak_memory(bench: Workbench) -> Row:
    programs: list[Argv] = [[bench.gatedsh, "check", "--", THREE_PARTS_WITH_GIT], TRUE]
    mine, theirs = (max(sample.peak_mib for sample in bench.stopwatch(argv, RUNS)) for argv in programs)
    bound, holds = f"< {PEAK_MIB_MAX} MiB", yes_or_no(mine < PEAK_MIB_MAX)
    return Row(f"{mine:.2f} MiB", f"{theirs:.2f} MiB  /bin/true", f"{mine / theirs:.2f}", bound, holds)


def create_files(directory: Path, file_count: int) -> None:
    for number in range(file_count):
        path = directory / f"{number // 2000}/{number // 40}/{number}.c"
        if number % 40 == 0:
            path.parent.mkdir(parents=True)
        path.write_text("int done;\n")


def measure_journal_scaling(bench: Workbench) -> Row:
    """The time of an edit with the journal, less that without, in a large and a small repository."""
    repositories = [bench.home / f"repository-{size}" for size in REPOSITORY_SIZES]
    for repository, size in zip(repositories, REPOSITORY_SIZES, strict=True):
        create_files(repository, size)
        bench.output(["sh", "-c", 'cd "$0" && git init -q && git add . && sync --file-system .', repository])
    configs = [bench.write(f"undo-{value}.ini", f"[undo]\nenabled = {value}\n") for value in ("true", "false")]
    # The differences of single rounds are too noisy to divide, so the samples are pooled.
    samples: dict[tuple[Path, Path], list[float]] = {pair: [] for pair in product(repositories, configs)}
    for _, (repository, config) in product(range(SCALING_ROUNDS), samples):
        options: Argv = ["--mode", "accept-edits", "--config", config, "--cwd", repository]
        samples[repository, config] += bench.hyperfine([bench.gatedsh, *options, "--", "echo $RANDOM > 0/0/0.c"], 10)
    small_on, small_off, large_on, large_off = map(statistics.median, samples.values())
    small, large = small_on - small_off, large_on - large_off
    if min(small, large) <= 0:
        raise NotMeasured("the noise exceeds the journal's time")
    baseline = f"{small * 1e3:.3f} ms  {REPOSITORY_SIZES[0]} files"
    return Row(f"{large * 1e3:.3f} ms", baseline, f"{large / small:.2f}", "<= 1.1", yes_or_no(large / small <= 1.1))


def measure_deletion(bench: Workbench, is_synced: bool) -> Row:
    """A file that is only in the page cache has no blocks to free, so it is much cheaper to delete."""
    script = bench.write("project/delete", "#!/bin/sh\nexec rm -r deleted\n")
    script.chmod(0o755)
    arguments = ["--mode", "auto", "--", "./delete"]
    expect_sandbox(bench, "workspace", arguments)

    def time_deletion(argv: Argv) -> list[float]:
        create_files(bench.project / "deleted", DELETED_FILES)
        if is_synced:
            bench.output(["sync", "--file-system", "."])
        return fed(bench, argv, NO_INPUT, 1)

    # The first run of a program has its reads monitored too.
    time_deletion([bench.gatedsh, *arguments])
    ours, baseline = partial(time_deletion, [bench.gatedsh, *arguments]), partial(time_deletion, [script])
    mine, theirs, ratio = interleave(ours, baseline, DELETE_ROUNDS)
    row = Row(f"{mine * 1e3:.0f} ms", f"{theirs * 1e3:.0f} ms  unconfined", f"{ratio:.2f}")
    return row._replace(bound="<= 2", holds=yes_or_no(ratio <= 2))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--cases", type=Path, help='JSON lines with the key "command", for lint')
    options = parser.parse_args()
    print(f"{machine()}; medians of interleaved rounds, audit log on\n")
    table = Table({"Interface": 36, "gatedsh": 10, "Baseline": 30, "Ratio": 5, "Bound": 18, "Holds": 5})
    with workbench(options.build) as bench:
        rows: dict[str, Callable[[], Row]] = {
            "check, three parts": lambda: check(bench, THREE_PARTS, 1.15),
            "check, three parts with git": lambda: check(bench, THREE_PARTS_WITH_GIT, 1.15),
            "hook reply": lambda: hook(bench),
            "run, simple read-only": lambda: run(bench, SIMPLE, 0.8),
            "run, three-stage pipeline": lambda: run(bench, PIPELINE, 1.0),
            "run, three-command list": lambda: run(bench, LIST, 1.0),
            "run, workspace sandbox": lambda: workspace_start(bench),
            "run, edit with its undo entry": lambda: measure_edit(bench),
            f"lint, {options.cases.name if options.cases else 'generated list'}": lambda: lint(bench, options.cases),
            f"undo journal, edit in {REPOSITORY_SIZES[1]:,} files": lambda: measure_journal_scaling(bench),
            f"undo journal, delete {DELETED_FILES:,} synced": lambda: measure_deletion(bench, True),
            f"undo journal, delete {DELETED_FILES:,} new": lambda: measure_deletion(bench, False),
            "MCP call, round trip": lambda: mcp_call(bench),
            "peak memory of a verdict": lambda: peak_memory(bench),
            "check, one word": lambda: check(bench, "pwd", None),
            "check, 100 KB heredoc": lambda: check(bench, HEREDOC, None, ["/bin/bash", "-nc", HEREDOC], 10),
            "run, 100 KB heredoc": lambda: run(bench, HEREDOC, None, 10),
        }
        for name, measure in rows.items():
            if options.only in name:
                try:
                    table.add(name, *measure())
                except NotMeasured as why:
                    table.add(name, "not measured", " ".join(str(why).split()))
    print()


if __name__ == "__main__":
    main()
