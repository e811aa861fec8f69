"""How time and memory grow with the input, up to each limit and past it. Nothing is run, only judged."""

import bisect
import itertools
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import commands
from workbench import NO_INPUT, Argv, NotMeasured, Sample, Table, Workbench, argument_parser, machine, workbench

TEXT_SIZE_MAX = 1 << 20
CONFIG_SIZE_MAX = 16 << 20
NESTING_MAX = 64
TIMEOUT_SECONDS = 300
# So that a blow-up does not take the machine with it.
ADDRESS_SPACE_KIB = 2 << 20
PAST_TIMEOUT_SECONDS = 10
PAST_ADDRESS_SPACE_KIB = 256 << 10
# A blow-up that the judge cuts off sooner than this is not reported.
TELLING_SECONDS = 0.1
LINEAR_EXPONENT_MAX = 1.4
VERDICTS = {0: "allow", 1: "ask", 2: "deny", 125: "error"}

# gatedsh's arguments and its stdin, for an input of some size.
Maker = Callable[[Workbench, int], tuple[Argv, Path]]


class Shape(NamedTuple):
    make: Maker
    usual: int
    largest: int
    past: int | None  # None where there is no limit
    seconds_max: float = 1


def command(text: Callable[[int], str], usual: int, largest: int | None = None) -> Shape:
    """A shape for `check` in the mode that tries the most. Without `largest`, its limit is its size."""

    def make(bench: Workbench, size: int) -> tuple[Argv, Path]:
        return ["check", "--mode", "auto", "-"], bench.write("command", text(size))

    fitting = bisect.bisect(range(TEXT_SIZE_MAX), TEXT_SIZE_MAX, key=lambda size: len(text(size))) - 1
    # Nesting goes as far past its own limit as the size allows.
    return Shape(make, usual, largest, fitting) if largest else Shape(make, usual, fitting, 8 * fitting)


def numbered(template: str, separator: str = " ") -> Callable[[int], str]:
    return lambda count: separator.join(map(template.format, range(count)))


def nested(opener: str, core: str, closer: str, usual: int) -> Shape:
    return command(lambda depth: opener * depth + core + closer * depth, usual, NESTING_MAX - 2)


def loops(depth: int) -> str:
    return numbered("for v{} in a b c d e f g h; do")(depth) + ' cat "$v0"' + "; done" * depth


def doubling_calls(depth: int) -> str:
    return "f0() { ls; }\n" + "".join(f"f{n + 1}() {{ f{n}; f{n}; }}\n" for n in range(depth)) + f"f{depth}"


def rules(bench: Workbench, count: int) -> tuple[Argv, Path]:
    kinds = itertools.cycle(["allow = git task{} *", "ask = npm run task{}", "deny = tool{} --force"])
    lines = [kind.format(number) for number, kind in zip(range(count), kinds)]
    config = bench.write("rules.ini", "\n".join(["[rules]", *lines, ""]))
    return ["check", "--config", config, "--", " && ".join(["git status | head -3"] * 25)], NO_INPUT


def command_list(bench: Workbench, count: int) -> tuple[Argv, Path]:
    one_liners = (text + "\n" for text in commands.generate(10_000) if "\n" not in text)
    lines = itertools.islice(itertools.cycle(one_liners), count)
    return ["lint", "--input", "lines", "-"], bench.write("list", "".join(lines))


def shapes() -> dict[str, Shape]:
    return {
        "heredoc, lines": command(lambda n: "cat <<'EOF'\n" + "a line of text\n" * n + "EOF", 50),
        "heredoc, expansions": command(lambda n: "cat <<EOF\n" + "in $HOME now\n" * n + "EOF", 50),
        "heredocs": command(lambda n: "cat <<EOF\ntext\nEOF\n" * n, 2),
        "one word, bytes": command(lambda n: "cat " + "a" * n, 20),
        "one word, quoted pieces": command(lambda n: "echo " + "'a'\"$HOME\"" * n, 2),
        "words, text": command(lambda n: "echo" + " word" * n, 10),
        "words, paths": command(lambda n: "cat " + numbered("src/{}.c")(n), 10),
        "words, shortest paths": command(lambda n: "cat" + " a" * n, 10),
        "words, far away": command(lambda n: "cd " + "/directory" * 300 + " && cat" + " a" * n, 10),
        "words, directories": command(lambda n: "git" + " -C a" * n + " log", 2),
        "words, locals": command(lambda n: "f() { local " + numbered("v{}")(n) + "; }; f", 2),
        "words, options": command(lambda n: "grep" + " -e x" * n + " README.md", 3),
        "redirects": command(lambda n: "echo " + numbered(">out/{}")(n), 1),
        "commands": command(lambda n: "ls src\n" * n, 4),
        "commands, shortest": command(lambda n: "a;" * n, 4),
        "commands that write": command(numbered("touch out/{}", "\n"), 4),
        "commands, git": command(lambda n: "git status\n" * n, 4),
        "commands that move": command(lambda n: "mv a b\n" * n, 4),
        "commands that search": command(lambda n: "rg a\n" * n, 4),
        "commands, by path": command(lambda n: "./a\n" * n, 4),
        "commands, two repos": command(lambda n: "git -C src log; git log\n" * n, 2),
        "commands, network": command(lambda n: "gh pr view\n" * n, 4),
        "assignments": command(numbered("v{}=x", "\n"), 4),
        "substitutions": command(lambda n: "echo" + " $(pwd)" * n, 2),
        "&& chain": command(lambda n: "cd src" + " && cd ../src" * n, 4),
        "pipeline": command(lambda n: "ls" + " | cat" * n, 4),
        "elif chain": command(lambda n: "if cd a; then ls; " + "elif cd b; then ls; " * n + "fi", 2),
        "case items": command(lambda n: "case $RANDOM in " + numbered("{0}) v={0};;")(n) + " esac", 2),
        "for list": command(lambda n: "for f in " + numbered("src/{}")(n) + '; do cat "$f"; done', 4),
        "array appends": command(lambda n: "a=(x); " + 'a+=("${a[@]}"); ' * n + 'cat "${a[@]}"', 2),
        "nested evals": command(lambda n: "eval " * n + "ls", 2, NESTING_MAX // 2 - 2),
        "sed script": command(lambda n: "sed '" + "s/a/b/;" * n + "' README.md", 2),
        "awk program": command(lambda n: "awk '" + "/a/ { print $1 } " * n + "' README.md", 2),
        "find expression": command(lambda n: "find src -name x" + " -o -name y" * n, 2),
        "nested subshells": nested("( ", "ls", " )", 2),
        "nested substitutions": nested("echo $(", "ls", ")", 2),
        "nested ifs": nested("if cd src; then ", "ls", "; fi", 2),
        "nested wrappers": nested("env ", "ls", "", 2),
        "nested while loops": nested("while read -r x; do y=$y$x; ", "ls", "; done", 2),
        "nested for loops": command(loops, 2, NESTING_MAX - 2),
        "braces, in a row": command(lambda n: "cat " + "{a,b}" * n, 2),
        "braces, ranges": command(lambda n: "cat" + " {1..9999}" * n, 1),
        "braces, nested": command(lambda n: "cat " + "{a," * n + "b" + "}" * n, 2),
        "globs, in a row": command(lambda n: "cat " + "*/../" * n + "*", 1),
        "globs, stars": command(lambda n: "cat " + "*?" * n + "x", 2),
        "globs, words": command(lambda n: "cat" + " */*" * n, 2),
        "variable doubling": command(lambda n: "a=xx; " + "a=$a$a; " * n + "cat $a", 2),
        "variable, copies": command(lambda n: f"a={'x' * 50_000}; " + "b=$a$a; " * n + "cat $b", 2),
        "variable, fields": command(lambda n: f"a='{'x ' * 5000}'; cat" + " $a" * n, 1),
        "function calls": command(doubling_calls, 2),
        "rules": Shape(rules, 20, 10_000, CONFIG_SIZE_MAX // 16),
        "list, lines": Shape(command_list, 1000, 1_000_000, None, math.inf),
    }


def limited(seconds: int, address_space: int) -> Argv:
    return ["sh", "-c", f'ulimit -v {address_space} && exec timeout {seconds} "$@"', "sh"]


def measure(bench: Workbench, shape: Shape, size: int, limits: Argv) -> Sample:
    """The quickest of three runs, or of one if that is slow."""
    arguments, stdin = shape.make(bench, size)
    try:
        samples = bench.stopwatch([bench.gatedsh, *arguments], 1, stdin, limits)
        if samples[0].cpu_seconds < 1:
            samples += bench.stopwatch([bench.gatedsh, *arguments], 2, stdin, limits)
    except NotMeasured as why:
        raise NotMeasured(f"no answer at {size:,}: {why}") from why
    return min(samples, key=lambda sample: (sample.status in VERDICTS, sample.cpu_seconds))


def cell(size: int, sample: Sample) -> str:
    verdict = VERDICTS.get(sample.status, f"status {sample.status}")
    return f"{size:>9,} {sample.cpu_seconds * 1e3:6.1f} {sample.peak_mib:5.1f} {verdict}"


def problems(shape: Shape, samples: dict[int, Sample]) -> list[str]:
    failed = [size for size, sample in samples.items() if sample.status not in (0, 1, 2)]
    found = [f"status {samples[size].status} at {size:,}" for size in failed[:1]]
    size, slowest = max(samples.items(), key=lambda item: item[1].cpu_seconds)
    if slowest.cpu_seconds > shape.seconds_max:
        found.append(f"{slowest.cpu_seconds:.1f} s at {size:,}")
    exponents = [
        (math.log(sample.cpu_seconds / samples[size // 4].cpu_seconds, 4), size)
        for size, sample in samples.items()
        if size // 4 in samples and sample.cpu_seconds > TELLING_SECONDS
    ]
    exponent, size = max(exponents, default=(0, 0))
    if exponent > LINEAR_EXPONENT_MAX:
        found.append(f"n^{exponent:.1f} at {size:,}")
    return found


def past_limit(bench: Workbench, shape: Shape, size: int) -> tuple[str, list[str]]:
    limits = limited(PAST_TIMEOUT_SECONDS, PAST_ADDRESS_SPACE_KIB)
    sample = measure(bench, shape, size, limits)
    arguments, stdin = shape.make(bench, size)
    done = bench.call([*limits, bench.gatedsh, *arguments], stdin)
    found = []
    if sample.status not in (2, 125) or "out of memory" in done.stderr:
        found.append("no clean refusal past the limit")
    if sample.cpu_seconds > 1:
        found.append("slow past the limit")
    return cell(size, sample), found


def row(bench: Workbench, shape: Shape) -> list[str]:
    # Halvings as well: the worst case may lie where the judge has not yet given up.
    steps = range(shape.largest.bit_length()) if shape.past else [2]
    halvings = [shape.largest >> step for step in steps]
    shown = [shape.usual, 10 * shape.usual, shape.largest]
    sizes = sorted({*shown, *(size for size in halvings if size > shape.usual)})
    samples = {size: measure(bench, shape, size, limited(TIMEOUT_SECONDS, ADDRESS_SPACE_KIB)) for size in sizes}
    past, found = past_limit(bench, shape, shape.past) if shape.past else ("no limit", [])
    slowest = max(sample.cpu_seconds for sample in samples.values())
    peak = max(sample.peak_mib for sample in samples.values())
    notes = "; ".join(problems(shape, samples) + found) or "yes"
    return [*(cell(size, samples[size]) for size in shown), past, f"{slowest * 1e3:7.1f} {peak:6.1f}", notes]


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    print(f"{machine()}; each cell has the count, CPU ms, peak MiB and verdict")
    print(f"Past the limit: under ulimit -v {PAST_ADDRESS_SPACE_KIB} and timeout {PAST_TIMEOUT_SECONDS}\n")
    cells = dict.fromkeys(["Usual", "Ten times that", "Just under the limit", "Past the limit"], 28)
    table = Table({"Input": 23, **cells, "Worst ms, MiB": 14, "Linear and quick": 16})
    with workbench(options.build) as bench:
        for name, shape in shapes().items():
            if options.only in name:
                try:
                    table.add(name, *row(bench, shape))
                except NotMeasured as why:
                    table.add(name, str(why))


if __name__ == "__main__":
    main()
