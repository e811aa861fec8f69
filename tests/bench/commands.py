"""A seeded list of commands in the shapes that agents write. They are judged, never run."""

import random
from collections.abc import Iterator

FILES = ["README.md", "package.json", "src/main.c", "src/util.c", "tests/test_main.py", "docs/guide.md"]
DIRECTORIES = ["src", "tests", "docs", "."]
WORDS = ["parse", "TODO", "config", "handler", "error", "retry", "cache", "session"]
SOURCES = [
    "cat {file}",
    "ls -la {directory}",
    "sed -n '{number},+40p' {file}",
    'grep -rn "{word}" {directory} --include="*.c"',
    "grep -nE '{word}|_{number}' {file} 2>/dev/null",
    "rg -n {word} {directory}",
    "find {directory} -name '*{word}*' -type f",
    "wc -l {directory}/*.c",
    "git status --short",
    "git log --oneline -{number} -- {file}",
    "git diff HEAD~{number} --stat",
    "jq -r '.{word}' package.json",
    "npm test -- --grep {word} 2>&1",
    "python3 -m pytest tests -k {word} -q 2>&1",
    "make -j{number} {word} 2>&1",
    "gh pr view {number} --json title,body",
]
FILTERS = ["head -{number}", "tail -n {number}", "grep -v {word}", "sort | uniq -c", "awk '{{print $1, $NF}}'"]
STATEMENTS = [
    'echo "--- {word} ---"',
    "mkdir -p out/{word} && cp {file} out/{word}/",
    "sed -i 's/{word}/{word}_{number}/g' {file}",
    'for f in {directory}/*; do echo "$f"; head -{number} "$f"; done',
    "if [ -f {file} ]; then wc -c {file}; else echo missing; fi",
    'root=$(git rev-parse --show-toplevel); ls "$root/{directory}"',
    "git add {file} && git commit -m \"$(cat <<'EOF'\nFix {word}\n\nIt failed {number} times.\nEOF\n)\"",
    "python3 -c \"import json; print(json.load(open('package.json')).get('{word}'))\"",
    "{{ cat > {word}.py <<'EOF'\nimport sys\n\nfor line in sys.stdin:\n    print(line[:{number}])\nEOF\n}}",
]


def generate(count: int) -> Iterator[str]:
    chance = random.Random(1)

    def fill(templates: list[str]) -> str:
        file, directory, word = (chance.choice(names) for names in [FILES, DIRECTORIES, WORDS])
        return chance.choice(templates).format(file=file, directory=directory, word=word, number=chance.randint(1, 99))

    def part() -> str:
        if chance.random() < 0.25:
            return fill(STATEMENTS)
        return " | ".join([fill(SOURCES), *(fill(FILTERS) for _ in range(chance.choice([0, 0, 1, 2])))])

    for _ in range(count):
        yield chance.choice([" && ", "; "]).join(part() for _ in range(chance.choice([1, 1, 2, 3])))
