"""What `check` prints. It runs nothing."""

import json
import os
import pty
import re

from harness import REPOSITORY, GateTest


class Check(GateTest):
    def explain(self, command, **options):
        return self.gatedsh("check", "--", command, **options).stdout

    def test_the_status_is_the_verdict(self):
        for command, status, word in [("ls", 0, "allow"), ("touch MARK", 1, "ask"),
                                      ("git reset --hard", 2, "deny"), ("", 2, "deny")]:
            done = self.gatedsh("check", "--", command)
            self.assertEqual((done.returncode, done.stdout.split(":")[0]), (status, word))
        self.assertFalse((self.project / "MARK").exists())

    def test_json_lists_starts_then_effects(self):
        result = self.check('timeout 5 cat README.md; echo "$(date)" $(date) > out')
        self.assertLessEqual({"verdict", "rule", "reason", "sandbox", "suggestions"}, set(result))
        first = result["subcommands"][0]
        self.assertEqual((first["verdict"], first["span"]), ("allow", [0, 23]))
        self.assertEqual(first["effects"][:2], [
            {"kind": "start", "words": ["timeout", "5", "cat", "README.md"]},
            {"kind": "start", "words": ["cat", "README.md"]},
        ])
        read = {"kind": "read", "path": f"{self.project}/README.md", "class": "workspace"}
        self.assertLessEqual(read.items(), first["effects"][2].items())
        starts = [part["effects"][0] for part in result["subcommands"] if part["effects"]]
        self.assertIn({"kind": "start", "words": ["echo", None, None], "builtin": True, "exact": False}, starts)

    def test_a_hazard_names_its_guard(self):
        effects = self.check("git reset --hard")["subcommands"][0]["effects"]
        self.assertEqual([e["guard"] for e in effects if e["kind"] == "hazard"], ["reset-hard"])

    def test_the_mark_lies_under_the_offending_part(self):
        self.assertIn("  ls && touch a\n        ^^^^^^^\n", self.explain("ls && touch a"))
        self.assertIn("  echo 日本e\u0301; touch 日\n" + " " * 14 + "^" * 8 + "\n",
                      self.explain("echo 日本e\u0301; touch 日"))
        self.assertIn("  echo '\\x1b'; touch a\n" + " " * 15 + "^" * 7 + "\n", self.explain("echo '\x1b'; touch a"))
        self.assertIn("   3 | touch \\\n       ^^^^^^^\n   4 | a\n       ^\n",
                      self.explain("ls\n\ntouch \\\na\nls"))

    def test_a_long_text_gives_a_short_explanation(self):
        shown = self.explain(f"echo {'é' * 20000}; touch {'b ' * 5000}; echo {'c' * 20000}")
        self.assertLess(len(shown), 4000)
        self.assertNotIn("\\x", shown)
        lines = shown.split("\n")
        mark = next(i for i, line in enumerate(lines) if line.endswith("^"))
        self.assertEqual(lines[mark].index("^"), lines[mark - 1].index("touch"))

    def test_a_pipe_gives_one_command_a_line(self):
        done = self.gatedsh("check", "--json", input="ls\r\n\n# note\ngit reset --hard\ntouch a")
        self.assertEqual([json.loads(line)["verdict"] for line in done.stdout.splitlines()],
                         ["allow", "deny", "ask"])
        self.assertEqual(done.returncode, 2)
        self.assertEqual(self.gatedsh("check", input="").returncode, 125)

    def test_a_dash_takes_the_whole_input(self):
        done = self.gatedsh("check", "--json", "-", input="cat <<E\ngit reset --hard\nE\n")
        self.assertEqual(json.loads(done.stdout)["verdict"], "allow")

    def test_nothing_hides_behind_a_nul_or_bad_utf8(self):
        for form in [[], ["-"]]:
            for text in [b"ls\0; touch a\n", b"echo \xe2; touch a\n", b"# \0\xff\ntouch a"]:
                done = self.gatedsh("check", "--json", *form, input=text, text=False)
                self.assertIn(done.returncode, (1, 2), text)
                self.assertNotEqual(json.loads(done.stdout.splitlines()[-1])["verdict"], "allow")

    def test_by_hand_on_a_terminal(self):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        os.write(keyboard, b"ls\ntouch a\n\x04")
        done = self.gatedsh("check", stdin=terminal)
        self.assertEqual(done.stderr.count("check> "), 3)
        self.assertRegex(done.stdout, r"(?s)^allow: .*\nask: touch a")

    def test_colour_only_on_a_terminal_that_wants_it(self):
        for env, coloured in [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]:
            screen, terminal = pty.openpty()
            self.gatedsh("check", "ls", capture_output=False, stdout=terminal, env=env)
            self.assertEqual(b"\x1b[" in os.read(screen, 4096), coloured)
            os.close(screen)
            os.close(terminal)
        self.assertNotIn("\x1b", self.explain("ls"))

    def test_an_option_after_the_command_is_an_error(self):
        self.assertEqual(self.gatedsh("check", "git reset --hard", "--json").returncode, 125)

    def test_lost_output_is_an_error(self):
        with open("/dev/full", "w") as full:
            done = self.gatedsh("check", "ls", capture_output=False, stdout=full, stderr=full)
        self.assertEqual(done.returncode, 125)

    def test_the_manual_lists_every_rule_id(self):
        ids = re.findall(r'\{"([a-z-]+)",\s+STAGE_', (REPOSITORY / "src/policy/findings.c").read_text())
        listed = re.findall(r"^\.It Sy (\S+)$", (REPOSITORY / "man/gatedsh.1").read_text(), re.M)
        self.assertCountEqual(listed, ids)
