"""The examples in the README and the man pages, against the real binary."""

import json
import os
import re
import shlex

from harness import REPOSITORY, GateTest

README = (REPOSITORY / "README.md").read_text()
PAGES = [path.read_text().replace("\\-", "-").replace("\\e", "\\") for path in sorted((REPOSITORY / "man").iterdir())]
BLOCKS = re.findall(r"^```\w*\n(.*?)^```", README, re.M | re.S) + [
    block for page in PAGES for block in re.findall(r"^\.Bd -literal[^\n]*\n(.*?)^\.Ed", page, re.M | re.S)
]


class Docs(GateTest):
    def setUp(self):
        super().setUp()
        self.env["PATH"] = f"{self.binary.parent}{os.pathsep}{self.env['PATH']}"
        self.write("ci/build.sh", "make\n")
        self.write("../.claude/settings.json", '{"permissions": {"allow": ["Bash(npm test)"]}}')

    def type(self, line):
        words = shlex.split(line)
        # An example that runs something must be harmless before it gets here.
        if words[1] == "--":
            self.assertEqual(self.check(words[2])["sandbox"], "read-only")
        return self.call(["bash", "-c", line])

    def test_each_command_line_works(self):
        pattern = r"^(?:\$ |- run: |.* && build/)?(gatedsh (?:--|[a-z]+) .*)"
        lines = [line for block in BLOCKS for line in re.findall(pattern, block, re.M)]
        lines += [line for line in re.findall(r"\| `(gatedsh [^`]*)`", README) if "COMMAND" not in line]
        self.assertGreater(len(lines), 10)
        for line in lines:
            with self.subTest(line):
                done = self.type(line)
                is_denial = line.startswith("gatedsh check") and done.stdout.startswith("deny")
                self.assertEqual(done.returncode, 2 if is_denial else 0, done.stderr)

    def test_the_readme_shows_real_output(self):
        sessions = re.findall(r"^```console\n\$ (.*?)\n(.*?)\.\.\.\n```", README, re.M | re.S)
        self.assertTrue(any(shown for _, shown in sessions))
        for line, shown in sessions:
            self.assertEqual(self.type(line).stdout[: len(shown)], shown)

    def test_each_config_loads(self):
        configs = [block for block in BLOCKS if block.startswith("[")]
        self.assertGreater(len(configs), 2)
        for config in configs:
            with self.subTest(config):
                self.configure(config)
                self.assertEqual(self.check("pwd")["verdict"], "allow")

    def test_each_json_example_parses(self):
        examples = [block for block in BLOCKS if block.startswith("{")]
        self.assertTrue(examples)
        for text in examples:
            while text.strip():
                value, end = json.JSONDecoder().raw_decode(text.strip())
                self.assertIsInstance(value, dict)
                text = text.strip()[end:]

    def test_the_readme_links_lead_to_files(self):
        for page in ("README.md", "src/README.md", "tests/README.md"):
            for target in re.findall(r"\]\(([^)]+)\)", (REPOSITORY / page).read_text()):
                self.assertTrue((REPOSITORY / page).parent.joinpath(target).exists(), target)
