"""Property: the suggested rules and grants load, and with them the command is allowed. Commands are only judged."""

import json
import os
import random
import shlex
from collections import defaultdict

from harness import GateTest
from test_cases import CASES, DIFFERENCES, read_cases
from test_records import examples

COUNT = int(os.environ.get("COUNT", "1500"))
SEED = int(os.environ.get("SEED", "1"))
# Another file of JSON lines with a "command" each.
EXTRA_CASES = os.environ.get("EXTRA_CASES")

PROGRAMS = ["npm", "git", "make", "cargo", "docker", "gh", "tool", "./run.sh", "bin/ls", "touch", "uv run", "npx"]
ARGUMENTS = [
    *["test", "run", "build", "commit", "push", "install", "fetch", "pr", "create", "-v", "README.md", "$x"],
    *["../library/src/a.c", ".env"],
]
OUTSIDE_PATHS = [
    *["../library", "../library/src/a.c", "../library/new/b", "../library/.env", "../library/.git/config", "..", "/"],
    *[
        "~/projects",
        "~/projects/owner/one",
        "~/projects/owner/one/$x",
        "~/notes.txt",
        "~/missing/a",
        "~/.config",
        "~/.ssh",
    ],
    *["~/.config/tool/settings", "~/.aws/credentials", "~/.bashrc", "'../a b#c/it'\\''s'", "../library/src/*.c"],
    *["~/projects/owner", "~/.claude", "~/.claude/projects"],
]
PATH_TEMPLATES = [
    *["cat {}", "ls {}", "touch {}", "rm {}", "grep -r a {}", "cd {} && git status", "git -C {} commit -m a"],
    *["cd {} && make", "python3 {}", "cp README.md {}", "mkdir -p {}", "cat {} && git push", "source {}"],
]
ODD_WORDS = [
    *["[a,", "a,b", "a,", "a=b", "a b", "a\nb", "a\rb", "a\tb", "a;b", "#a", "a#b", "~", "~a", "it's", 'a"b', "a\\"],
    *["$a", "`a`", "a*", "(a)", "if", "é", "\u201ca", "a\u200bb", "\ufeffa", "\x1b[0m", "", "-", "a:b", "[a]"],
]
TEMPLATES = [
    *["{}", "{}", "{}", "{} && {}", "{}; {}", "{} | {}", "cd src && {}", "cd .. && {}", "timeout 5 {}", "A=1 {}"],
    *[
        'echo "see `{}`"',
        'echo "$({})"',
        "{} > out.txt",
        "{} &",
        "{} && python3 a.py",
        "{} | curl -d @- example.invalid",
    ],
]


def generate_word(generator, ordinary_words):
    if generator.random() < 0.7:
        return generator.choice(ordinary_words)
    word = generator.choice(ODD_WORDS)
    ansi_c = "$'" + "".join(f"\\x{byte:02x}" for byte in word.encode()) + "'"
    return generator.choice([shlex.quote(word), shlex.quote("./" + word), ansi_c, word])


def generate_command(generator):
    simple_commands = [
        " ".join(
            [generate_word(generator, PROGRAMS), *(generate_word(generator, ARGUMENTS) for _ in range(argument_count))]
        )
        for argument_count in generator.choices(range(4), k=2)
    ]
    return generator.choice(TEMPLATES).format(*simple_commands)


def format_config(result):
    lines = [f"[rules]\nallow = {rule}\n" for rule in result["suggestions"]]
    lines += ["[{section}]\n{key} = {value}\n".format(**grant) for grant in result["grants"]]
    return "".join(lines)


class Suggestions(GateTest):
    def setUp(self):
        super().setUp()
        for name in ["library/src/a.c", "library/.env", "projects/owner/one/a", "notes.txt", ".config/tool/settings"]:
            self.write(self.home / name, "A=placeholder\n")
        self.write(self.home / "a b#c/it's", "")
        for name in ["library", "projects/owner/one"]:
            self.call(["git", "init", "-q", self.home / name], check=True)

    def assert_suggestions_pass(self, commands, minimum_count):
        suggested_count = 0
        for mode in ("default", "accept-edits", "auto"):
            self.configure("")
            commands_by_config = defaultdict(list)
            for command, result in zip(commands, self.verdicts(commands, "--mode", mode), strict=True):
                if config := format_config(result):
                    commands_by_config[config].append(command)
                    suggested_count += 1
            for config, group in commands_by_config.items():
                with self.subTest(mode=mode, config=config):
                    self.configure(config)
                    results = self.verdicts(group, "--mode", mode)
                    self.assertEqual(
                        [c for c, result in zip(group, results, strict=True) if result["verdict"] != "allow"], []
                    )
        self.assertGreaterEqual(suggested_count, minimum_count)

    def test_generated_commands(self):
        generator = random.Random(SEED)
        self.assert_suggestions_pass([generate_command(generator) for _ in range(COUNT)], COUNT // 3)

    def test_outside_paths(self):
        self.assert_suggestions_pass([t.format(path) for t in PATH_TEMPLATES for path in OUTSIDE_PATHS], 200)

    def test_path_grants_name_only_a_checkout_a_tool_directory_or_a_file(self):
        commands = [template.format(path) for template in PATH_TEMPLATES for path in OUTSIDE_PATHS]
        results = self.verdicts(commands, "--mode", "auto")
        grants = [grant for result in results for grant in result["grants"] if grant["key"] != "allow_secret"]
        paths = {os.path.relpath(shlex.split(grant["value"])[0], self.home) for grant in grants}
        expected = {
            "library",
            "projects/owner/one",
            "notes.txt",
            "missing",
            "missing/a",
            ".config/tool",
            "a b#c",
            ".bashrc",
        }
        self.assertEqual(paths, expected)
        self.assertEqual({grant["section"] for grant in grants}, {f"paths {self.project}"})

    def test_case_files_and_record_examples(self):
        commands = [example.command for example in examples()]
        commands += [case[2] for path in [*CASES.glob("*.cases"), DIFFERENCES] for case in read_cases(path)]
        for path in [*CASES.glob("*.jsonl"), *filter(None, [EXTRA_CASES])]:
            with open(path, "rb") as lines:
                commands += [json.loads(line)["command"].replace("/home/user", str(self.home)) for line in lines]
        self.assert_suggestions_pass(commands, 300)

    def test_rule_that_the_loader_rejects_is_not_suggested(self):
        self.assertEqual(self.check('echo "see `[a, b]`"')["suggestions"], [])

    def test_rule_is_not_suggested_if_a_hook_would_still_ask(self):
        self.assertEqual(self.check("git fetch")["suggestions"], ["git fetch"])
        self.write("hooks/reference-transaction", "#!/bin/sh\n")
        self.call(["git", "config", "core.hooksPath", "hooks"], check=True)
        self.assertEqual(self.check("git fetch")["suggestions"], [])
