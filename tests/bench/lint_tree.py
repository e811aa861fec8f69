"""Time `gatedsh lint .` on a tree of mixed files, beside `git status` on the same tree."""

import re
import statistics

from workbench import Table, Workbench, argument_parser, machine, workbench

PROJECT_COUNTS = (50, 500)
SOURCE_FILES_PER_PROJECT = 30
RUNS = 3
BUILD_FILES = {
    "Dockerfile": "FROM debian\nRUN apt-get update \\\n && apt-get install -y curl \\\n"
    ' && rm -rf /var/lib/apt/lists/*\nWORKDIR /app\nCOPY . .\nRUN npm ci && npm run build\nCMD ["node", "main.js"]\n',
    ".github/workflows/ci.yml": "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n"
    "      - uses: actions/checkout@v4\n      - run: sudo apt-get install -y jq\n      - run: |\n"
    '          npm ci\n          echo "sha=${{ github.sha }}" >> "$GITHUB_OUTPUT"\n          npm test\n',
    ".gitlab-ci.yml": ".base: &base\n  image: node\n  before_script: [npm ci]\n"
    "test:\n  <<: *base\n  script:\n    - npm test\n    - cp -r coverage public\n",
    "compose.yaml": "services:\n  web:\n    build: .\n    command: sh -c 'npm run migrate && npm start'\n"
    "    healthcheck:\n      test: [CMD, curl, -f, localhost]\n",
    "Makefile": "OUT = out\nVERSION := $(shell cat VERSION)\nall:\n\t@mkdir -p $(OUT)\n"
    "\t$(CC) $(CFLAGS) -o $(OUT)/main main.c\nclean:\n\t$(RM) -r $(OUT)\n",
    "package.json": '{"scripts": {"build": "tsc -p .", "test": "node --test", "clean": "rm -rf dist"}}\n',
    "release.sh": '#!/bin/sh\nset -eu\nversion=$(cat VERSION)\ntar czf "release-$version.tgz" out\n',
    ".gitignore": "node_modules/\n*.o\n",
    "node_modules/package/package.json": "{}\n",
}


def create_tree(bench: Workbench, project_count: int) -> None:
    sources = {f"src/module{index}.js": "export {};\n" for index in range(SOURCE_FILES_PER_PROJECT)}
    for index in range(project_count):
        for name, text in {**BUILD_FILES, **sources}.items():
            bench.write(bench.project / f"packages/{index}" / name, text)


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    names = {count: f"lint, tree of {count} projects" for count in PROJECT_COUNTS}
    if not any(options.only in name for name in names.values()):
        return
    print(f"{machine()}; medians of {RUNS} runs\n")
    table = Table({"Case": 30, "Files": 7, "Records": 7, "Time": 8, "CPU": 8, "Peak": 9, "git status CPU": 14})
    with workbench(options.build) as bench:
        for count, name in names.items():
            if options.only not in name:
                continue
            create_tree(bench, count)
            argv = [bench.gatedsh, "lint", "--fail-on", "deny", "."]
            result = bench.call(argv)
            summary = re.search(r"(\d+) judged", result.stderr)
            if result.returncode or not summary:
                table.add(name, "not measured", result.stderr.strip())
                continue
            samples = bench.stopwatch(argv, RUNS)
            baseline = bench.stopwatch(["/usr/bin/git", "status", "--porcelain", "--untracked-files=all"], RUNS)
            table.add(
                name,
                f"{count * (len(BUILD_FILES) + SOURCE_FILES_PER_PROJECT):,}",
                f"{int(summary[1]):,}",
                f"{statistics.median(sample.seconds for sample in samples) * 1000:.0f} ms",
                f"{statistics.median(sample.cpu_seconds for sample in samples) * 1000:.0f} ms",
                f"{max(sample.peak_mib for sample in samples):.1f} MiB",
                f"{statistics.median(sample.cpu_seconds for sample in baseline) * 1000:.0f} ms",
            )
    print()


if __name__ == "__main__":
    main()
