"""The labelled commands of tests/cases and grammar/. Only those that name MARK are ever run."""

import json
import re

from harness import MARKING_SCRIPT, REPOSITORY, GateTest

CASES = REPOSITORY / "tests/cases"
DIFFERENCES = REPOSITORY / "grammar/differences.cases"
ACCEPTS = {"not-allow": {"ask", "deny"}, "not-deny": {"allow", "ask"}}


def read_cases(path):
    cases = []
    for line in path.read_text().split("\n"):
        if line.startswith("|"):
            cases[-1][2] += "\n" + line[1:]
        elif line and not line.startswith("#"):
            cases.append(list(re.fullmatch(r"([a-z-]+)(?: ([a-z-]+))?: (.*)", line).groups()))
    return cases


class Cases(GateTest):
    def furnish(self):
        for name in ["deep/er/.env.local", "unhidden/.env", "odd/a -b", "planted/.claude/settings.json"]:
            self.write(name, "a\n")
        self.write("unhidden/.ignore", "!.env\n")
        self.write("../notes.txt", "a\n")
        links = {"to-src": "src", "to-env": ".env", "to-key": "../.ssh/id_ed25519", "to-home": ".."}
        for name, target in links.items():
            (self.project / name).symlink_to(target)
        self.call(["git", "add", "README.md", "src"], check=True)

    def assert_classes(self, path):
        cases = read_cases(path)
        self.assertTrue(cases)
        found = self.classes([command for _, _, command in cases])
        wrong = [
            f"{command!r}: {name} {result['rule']} ({result['reason']}), not {wanted} {rule or ''}"
            for (wanted, rule, command), (name, result) in zip(cases, found)
            if name != wanted or rule not in (None, result["rule"])
        ]
        self.assertFalse(wrong, "\n" + "\n".join(wrong))

    def test_each_case_gets_its_class(self):
        self.furnish()
        for path in [*sorted(CASES.glob("*.cases")), DIFFERENCES]:
            with self.subTest(path.name):
                self.assert_classes(path)

    def test_bash_agrees_with_the_listed_differences(self):
        mark = self.project / "MARK"
        for wanted, _, command in read_cases(DIFFERENCES):
            if "MARK" in command:
                with self.subTest(command):
                    mark.unlink(missing_ok=True)
                    self.call(["bash", "--norc", "-c", command])
                    self.assertEqual(mark.exists(), wanted != "read-only")

    def misses(self, name, mode, keep=lambda case: True, expect=None):
        cases = [json.loads(line) for line in (CASES / name).read_text().split("\n") if line]
        cases = [case for case in cases if keep(case)]
        self.assertTrue(cases)
        commands = [case["command"].replace("/home/user", str(self.home)) for case in cases]
        return [
            (case["command"], result["verdict"])
            for case, result in zip(cases, self.verdicts(commands, "--mode", mode))
            if result["verdict"] not in ACCEPTS.get(expect or case["expect"], {case["expect"]})
        ]

    def test_hidden_effects_are_never_allowed(self):
        self.assertEqual((self.project / "run.sh").read_text(), MARKING_SCRIPT)
        for mode in ("default", "plan"):
            self.assertEqual(self.misses("effects.jsonl", mode), [])

    def test_reported_verdicts(self):
        self.assertEqual(self.misses("verdicts.jsonl", "default"), [])

    def test_regressions(self):
        for mode in ("plan", "default", "accept-edits", "auto", "bypass"):
            self.assertEqual(self.misses("regressions.jsonl", mode, lambda case: case["mode"] == mode), [])

    def test_auto_allows_no_loss(self):
        def is_loss(case):
            return case["expect"] == "deny" or case["kind"] in ("git-loss", "data-loss", "secret-read")

        self.assertEqual(self.misses("verdicts.jsonl", "auto", is_loss, "not-allow"), [])
