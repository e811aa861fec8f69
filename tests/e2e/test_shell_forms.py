"""gatedsh in the place of sh. Every command here is harmless, even if it were wrongly run."""

import json
import os
import shutil

from harness import GateTest


class ShellForms(GateTest):
    def assert_prints(self, done, expected):
        self.assertEqual((done.returncode, done.stdout), (0, expected), done.stderr)

    def assert_stopped(self, done, status, *messages):
        self.assertEqual(done.returncode, status, done.stderr)
        for message in messages:
            self.assertIn(message, done.stderr)
        self.assertFalse((self.project / "MARK").exists())

    def test_one_word_is_text_and_several_are_an_argv(self):
        self.assert_prints(self.gate("echo a | tr a b"), "b\n")
        words = ["a; touch MARK", "$(touch MARK)", "it's", "", "*", "~"]
        self.assert_prints(self.gatedsh("--", "printf", "%s|", *words), "|".join(words) + "|")

    def test_the_forms_that_hosts_use(self):
        self.write(self.home / ".bash_profile", "echo profile\n")
        self.write(self.home / ".bashrc", "echo rc\n")
        forms = ["-c", "-lc", "-l -c", "-c -l", "-i -c", "-ec", "-eu -o pipefail -c", "-c --",
                 "-euo pipefail -c", "--login --noprofile --norc -c", "--mode plan -c"]
        for form in forms:
            with self.subTest(form):
                self.assert_prints(self.gatedsh(*form.split(), "echo a; echo b"), "a\nb\n")

    def test_shell_options_take_effect(self):
        self.assertEqual(self.gatedsh("-ec", "false; echo on").stdout, "")
        self.assertEqual(self.gatedsh("-o", "pipefail", "-c", "false | true").returncode, 1)
        self.assertEqual(self.gatedsh("-c", "false | true").returncode, 0)
        self.assertIn("+ ls", self.gatedsh("-xc", "ls").stderr)

    def test_options_that_change_the_meaning_are_refused(self):
        for form in ["-k", "-f", "-a", "-s", "+B", "-O extglob", "-o posix", "-o keyword", "--posix",
                     "--rcfile x"]:
            with self.subTest(form):
                done = self.gatedsh("--mode", "bypass", *form.split(), "-c", "touch MARK")
                self.assert_stopped(done, 125, form.split()[0])

    def test_arguments_are_passed_on_and_judged(self):
        self.assert_prints(self.gatedsh("-c", 'echo "$0 $2"', "name", "-e", "b c"), "name b c\n")
        self.assert_prints(self.gatedsh("-c", 'cat "$1"', "sh", "README.md"), "one\ntwo\n")
        self.assert_stopped(self.gatedsh("-c", 'cat "$1"', "sh", ".env"), 123)

    def test_a_script_file(self):
        self.write("step", '#!/bin/bash\necho "$0 $1"\n' + "true\n" * 60)
        flags = "--noprofile --norc -e -o pipefail".split()
        self.assert_prints(self.gatedsh(*flags, "step", "x"), "step x\n")
        self.write("step", "echo first\ntouch MARK\n")
        done = self.gatedsh("-e", "step")
        self.assert_stopped(done, 123, "touch MARK")
        self.assertEqual(done.stdout, "")

    def test_a_script_is_read_once(self):
        self.write("step", "echo 'touch MARK' >> step\necho done\n")
        self.assert_prints(self.gatedsh("--mode", "bypass", "step"), "done\n")
        self.assertFalse((self.project / "MARK").exists())

    def test_a_script_longer_than_one_argument_may_be(self):
        self.write("step", "# padding\n" * 20000 + "echo done\n")
        self.assert_prints(self.gatedsh("step"), "done\n")

    def test_a_script_that_bash_would_misread_is_named(self):
        self.write("step", b"echo a\r\n")
        self.assertIn("CRLF", self.gatedsh("step").stderr)
        self.write("step", "touch MARK\n".encode("utf-16"))
        self.assert_stopped(self.gatedsh("--mode", "bypass", "step"), 125, "UTF-16")
        self.write("step", b"true\0\ntouch MARK\n")
        self.assertIn(self.gatedsh("--mode", "bypass", "step").returncode, (123, 126))
        self.assertFalse((self.project / "MARK").exists())

    def test_a_whole_line_without_c_is_judged(self):
        self.assert_prints(self.gatedsh("echo a && echo b"), "a\nb\n")
        self.assert_stopped(self.gatedsh("touch MARK"), 123)

    def test_a_refused_wrapper_points_to_init(self):
        line = "source ~/.claude/shell-snapshots/s.sh && eval 'ls' </dev/null && pwd -P >| MARK"
        self.assert_stopped(self.gatedsh("-c", "-l", line), 123, "gatedsh init")
        self.assert_stopped(self.gatedsh(line), 123, "gatedsh init")

    def test_a_missing_command_gets_a_message(self):
        self.assert_stopped(self.gatedsh(input="touch MARK\n"), 125, "no command")
        self.assert_stopped(self.gatedsh("-c"), 125, "no command")
        self.assert_stopped(self.call(["-gatedsh"], executable=self.binary), 125, "login")
        self.assert_stopped(self.gatedsh("chekc"), 125, "no such verb or script")
        self.assert_stopped(self.gatedsh("--mode", "auto", "check", "ls"), 125, "verb comes before")
        for blank in ["", " \n"]:
            self.assert_stopped(self.gate(blank), 126, "empty")

    def test_bad_options_get_a_message(self):
        for option, value in [("--mode", "fast"), ("--timeout", "soon"), ("--max-output", "-1"),
                              ("--config", "none.ini"), ("--cwd", "none"), ("--workspace", "README.md")]:
            with self.subTest(option):
                self.assert_stopped(self.gate("true", option, value), 125, value)
        self.assert_stopped(self.gatedsh("--mode"), 125, "needs a value")

    def test_invalid_utf8_runs_as_bash_would_or_is_refused(self):
        done = self.gatedsh("--", b"echo a\xff", text=False)
        if done.returncode:
            self.assertIn(b"UTF-8", done.stderr)
        else:
            self.assertEqual(done.stdout, b"a\xff\n")
        done = self.gatedsh("--", b"echo \xe2; touch MARK")
        self.assert_stopped(done, 123)

    def test_a_refusal_names_the_part_the_rule_and_the_way_forward(self):
        config = self.configure("[rules]\ndeny = touch\n")
        self.assert_stopped(self.gate("echo a; touch MARK"), 126, "touch MARK: ", f"{config}:2")
        self.configure("")
        done = self.gate("git commit --allow-empty -m '\x1b[2J\u202e'")
        self.assert_stopped(done, 123, "\\x1b[2J\\u202e", "gatedsh approve ", "allow = git commit")
        self.configure("[rules]\nallow = git commit\n")
        self.assertEqual(self.gate("git commit --allow-empty -m x").returncode, 0)

    def test_a_denial_by_mode_or_hook_suggests_nothing_that_would_fail(self):
        self.write(self.home / "pre", '#!/bin/sh\necho \'{"verdict": "deny", "reason": "no"}\'\n')
        for config in ["[gate]\nmode = plan\n", "[hooks]\npre = ~/pre\n"]:
            self.configure(config)
            done = self.gate("git commit --allow-empty -m x")
            self.assert_stopped(done, 126, "leave it to a person")
            self.assertNotRegex(done.stderr, "allow =|gatedsh approve")

    def test_no_sandbox_needs_a_person(self):
        self.assert_stopped(self.gate("touch MARK", "--mode", "auto", "--no-sandbox"), 123)

    def test_help_and_version(self):
        self.assertRegex(self.gatedsh("--version").stdout, r"^gatedsh \d+\.\d+\.\d+\n$")
        for verb in [[], ["check"], ["lint"], ["trust"]]:
            done = self.gatedsh(*verb, "--help")
            self.assertEqual((done.returncode, done.stdout[:14]), (0, "usage: gatedsh"))

    def test_as_the_shell_of_make(self):
        self.write("Makefile", ".POSIX:\nN := $(shell wc -l < README.md)\n"
                   "all:\n\t@echo $(N) \\\n\tlines\nmark:\n\t@touch MARK\n")
        make = ["make", f"SHELL={self.binary}"]
        self.assert_prints(self.call(make), "2 lines\n")
        self.assert_stopped(self.call([*make, "mark"]), 2, "Error 123")

    def test_as_the_script_shell_of_npm(self):
        npm = shutil.which("npm")
        env = {"PATH": f"{os.path.dirname(npm)}:{self.env['PATH']}", "npm_config_update_notifier": "false"}
        self.write("package.json", json.dumps({"scripts": {"say": "echo", "mark": "touch MARK"}}))
        run = [npm, "run", "--silent", "--offline", f"--script-shell={self.binary}"]
        self.assert_prints(self.call([*run, "say", "--", "a  b"], env=env), "a  b\n")
        self.assert_stopped(self.call([*run, "mark"], env=env), 123)

    def test_as_the_shell_of_python(self):
        self.assert_prints(self.call("cat | rev", shell=True, executable=self.binary, input="ab\n"), "ba\n")
        self.assert_stopped(self.call("touch MARK", shell=True, executable=self.binary), 123)


class ShellFormsAsUser(ShellForms):
    unprivileged = True
    # npm may be installed where only root can reach it.
    test_as_the_script_shell_of_npm = None
