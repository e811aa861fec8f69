"""Usage: coverage.py BUILD STAGE...   Prints gcov's line coverage of each file and stage."""

import json
import os
import subprocess
import sys
from pathlib import Path


def count_lines(build: Path, source: Path) -> tuple[int, int]:
    """How many of the file's lines were run, and how many could be."""
    command = [os.environ.get("GCOV", "gcov"), "--json-format", "--stdout", str(build / source.with_suffix(".o"))]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    lines = [line for file in report["files"] if file["file"] == str(source) for line in file["lines"]]
    run = {line["line_number"] for line in lines if line["count"]}
    return len(run), len({line["line_number"] for line in lines})


def show(name: str, counts: list[tuple[int, int]]) -> None:
    run, total = (sum(column) for column in zip(*counts))
    print(f"{100 * run / total if total else 100:5.1f}% of {total:5} lines  {name}")


def main(build: str, *stages: str) -> None:
    counts = {
        stage: {source: count_lines(Path(build), source) for source in sorted(Path("src", stage).rglob("*.c"))}
        for stage in stages
    }
    for files in counts.values():
        for source, count in files.items():
            show(str(source), [count])
    for stage, files in counts.items():
        show(f"all of {stage}/", list(files.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
