"""Time searches and builds beside bash, and starts at ten times the usual size of their inputs."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bounds import Row, create_files, expect_sandbox, fed, interleave, yes_or_no
from workbench import NO_INPUT, Argv, NotMeasured, Table, Workbench, argument_parser, machine, workbench

REPOSITORY = Path(__file__).resolve().parents[2]
SECRET = "API_KEY=placeholder-0123456789\n"
SEARCHES = {
    "rg": "rg TODO .",
    "grep -r": "grep -rn TODO .",
    "find | xargs grep": "find . -name '*.c' | xargs grep TODO",
}
SEARCH_ROUNDS = {20_000: 15, 200_000: 5}
START_ROUNDS, START_RUNS = 9, 20
BUILD_ROUNDS = 3
READ_ONLY_START: Argv = ["--", "cat README.md"]
WORKSPACE_START: Argv = ["--mode", "auto", "--", "./unknown"]

# Grows one input of a start to the given size.
Enlarger = Callable[[Workbench, int], None]


def create_row(seconds: tuple[float, float, float], baseline_name: str, bound: float | None) -> Row:
    measured, baseline, ratio = seconds
    row = Row(f"{measured * 1e3:.2f} ms", f"{baseline * 1e3:.2f} ms  {baseline_name}", f"{ratio:.2f}")
    return row._replace(bound=f"<= {bound}", holds=yes_or_no(ratio <= bound)) if bound else row


def measure_search(bench: Workbench, command: str, file_count: int) -> Row:
    tree = bench.project / f"tree-{file_count}"
    if not tree.exists():
        create_files(tree, file_count)
        bench.write(tree / "0/0/match.c", "/* TODO */\n")
        bench.write(tree / "0/1/.env", SECRET)
        bench.output(["sync", "--file-system", "."])
    command = f"cd {tree.name} && {command}"
    expect_sandbox(bench, "read-only", ["--", command])
    # xargs exits with 123 if one of its calls finds nothing.
    statuses = (0, 123) if "xargs" in command else (0,)
    gated, plain = (
        partial(fed, bench, [*argv, command], NO_INPUT, 1, statuses)
        for argv in [[bench.gatedsh, "--"], ["/bin/bash", "-c"]]
    )
    # The first search of a tree fills the cache of its secret files.
    gated()
    return create_row(
        interleave(gated, plain, SEARCH_ROUNDS[file_count]), "bash -c", None if "xargs" in command else 1.1
    )


def add_path_entries(bench: Workbench, entry_count: int) -> None:
    entries = bench.env["PATH"].split(":")
    for number in range(len(entries), entry_count):
        program = bench.write(f"tools/tool-{number}/bin/tool-{number}", "#!/bin/sh\n")
        program.chmod(0o755)
        entries.insert(0, str(program.parent))
    bench.env["PATH"] = ":".join(entries)


def add_worktrees(bench: Workbench, worktree_count: int) -> None:
    for number in range(worktree_count):
        bench.output(["git", "worktree", "add", "-q", "--detach", f"../worktrees/{number}"])


def add_top_level_entries(bench: Workbench, entry_count: int) -> None:
    bench.write("project/.env", SECRET)
    for number in range(entry_count):
        bench.write(f"project/{number}.txt", "")


def measure_start(build: Path, enlarge: Enlarger, usual_size: int, arguments: Argv) -> Row:
    with workbench(build) as usual, workbench(build) as large:
        for bench, size in [(usual, usual_size), (large, 10 * usual_size)]:
            shutil.copy("/bin/true", bench.project / "unknown")
            enlarge(bench, size)
            bench.output(["sh", "-c", "sync --file-system . && sleep 2"])
        timers = [partial(bench.hyperfine, [bench.gatedsh, *arguments], START_RUNS) for bench in [large, usual]]
        return create_row(interleave(timers[0], timers[1], START_ROUNDS), f"with {usual_size}", 2)


def measure_build(bench: Workbench, options: Argv, bound: float) -> Row:
    sources = bench.project / "gatedsh"
    if not sources.exists():
        shutil.copytree(REPOSITORY, sources, ignore=shutil.ignore_patterns(".git", "build"))
        shutil.copytree(REPOSITORY / "build/deps", sources / "build/deps")
    command = f"make -s -j2 -C {sources.name} BUILD=build/timed build/timed/gatedsh"
    arguments = ["--mode", "auto", *options, "--", command]
    expect_sandbox(bench, "workspace", ["--mode", "auto", "--", command])

    def time_build(argv: Argv) -> list[float]:
        shutil.rmtree(sources / "build/timed", ignore_errors=True)
        return fed(bench, argv, NO_INPUT, 1)

    # A program's first run has its reads monitored.
    bench.output([bench.gatedsh, "--mode", "auto", "--", f"make -s -C {sources.name} build/deps/fetched"])
    gated, plain = partial(time_build, [bench.gatedsh, *arguments]), partial(time_build, ["/bin/bash", "-c", command])
    return create_row(interleave(gated, plain, BUILD_ROUNDS), "unconfined", bound)


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    print(f"{machine()}; medians of interleaved rounds\n")
    table = Table({"Workload": 46, "gatedsh": 11, "Baseline": 24, "Ratio": 5, "Bound": 7, "Holds": 5})
    inputs: list[tuple[str, Enlarger, int]] = [
        ("PATH entries", add_path_entries, 12),
        ("PATH entries", add_path_entries, 50),
        ("worktrees", add_worktrees, 20),
        ("top-level entries", add_top_level_entries, 500),
    ]
    with workbench(options.build) as searches, workbench(options.build) as builds:
        rows: dict[str, Callable[[], Row]] = {}
        for name, enlarge, size in inputs:
            for sandbox, arguments in [("read-only", READ_ONLY_START), ("workspace", WORKSPACE_START)]:
                measure = partial(measure_start, options.build, enlarge, size, arguments)
                rows[f"{sandbox} start, {10 * size:,} {name}"] = measure
        for file_count in SEARCH_ROUNDS:
            for name, command in SEARCHES.items():
                rows[f"search of {file_count:,} files, {name}"] = partial(measure_search, searches, command, file_count)
        rows["own build"] = partial(measure_build, builds, [], 1.05)
        rows["own build, reads monitored"] = partial(measure_build, builds, ["--trace"], 1.25)
        for name, measure_row in rows.items():
            if options.only in name:
                try:
                    table.add(name, *measure_row())
                except NotMeasured as error:
                    table.add(name, "not measured", " ".join(str(error).split()))
    print()


if __name__ == "__main__":
    main()
