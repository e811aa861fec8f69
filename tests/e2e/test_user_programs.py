"""The approver and the pre and post hooks."""

import os
import signal
import time
from pathlib import Path

from consent_support import PATIENCE, ConsentTest


def is_gone(process_id):
    for _ in range(PATIENCE * 10):
        try:
            if ") Z " in Path(f"/proc/{process_id}/stat").read_text():
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.1)
    return False


class Approver(ConsentTest):
    unprivileged = True

    def setUp(self):
        super().setUp()
        self.configure("[approval]\nprogram = approver\n")

    def test_true_is_a_yes(self):
        for reply in [True, {"approved": True}]:
            self.replying("approver", reply)
            self.assertEqual(self.gate("probe go").returncode, 0)
        self.assertEqual((self.runs(), self.log()[0]["approver"]), (2, "program"))
        sent = self.received("approver")[0]
        expected = {"version": 1, "event": "approve", "command": "probe go", "directory": str(self.project)}
        self.assertEqual({key: sent[key] for key in expected}, expected)
        self.assertEqual((sent["scopes"], sent["suggestions"]), (["once", "agent-run", "always"], ["probe go"]))
        self.assertIn("| probe go", sent["question"])

    def test_false_is_a_denial(self):
        for reply in [False, {"approved": False}]:
            self.replying("approver", reply)
            self.assertEqual((self.gate("probe go").returncode, self.runs()), (126, 0))

    def test_nothing_else_is_a_yes(self):
        values = ['"no"', '"true"', '"yes"', "1", "null", "[true]", "{}", "True", "yes", "true true"]
        texts = values + [f'{{"approved":{value}}}' for value in values]
        texts += ['{"approved":false,"approved":true}', '{"approved":true', '{"Approved":true}']
        bodies = [f"echo '{text}'" for text in texts]
        bodies += ["", "echo true >&2", "echo true; exit 1", "echo true; kill -SEGV $$", "yes true", 'echo "$input"']
        for body in bodies:
            with self.subTest(body=body):
                self.stand_in("approver", body)
                done = self.gate("probe go")
                self.assertEqual((done.returncode, self.runs()), (123, 0))
                self.assertIn("gatedsh: the approver ", done.stderr)

    def test_a_missing_approver_is_named(self):
        done = self.gate("probe go")
        self.assertEqual(done.returncode, 123)
        self.assertIn("approver: No such file", done.stderr)

    def test_a_timeout_is_no_yes_and_ends_its_children(self):
        self.configure("[approval]\nprogram = approver\ntimeout = 2\n")
        self.stand_in("approver", "echo true; sleep 300 & echo $! > ~/child; wait")
        self.assertEqual((self.gate("probe go").returncode, self.runs()), (123, 0))
        self.assertTrue(is_gone((self.home / "child").read_text().strip()))

    def test_ending_gatedsh_ends_the_approver(self):
        self.stand_in("approver", "echo $$ >&2; exec sleep 300")
        caller = self.start("--", "probe go")
        approver = caller.stderr.readline().strip()
        caller.terminate()
        self.assertEqual(caller.wait(PATIENCE), -signal.SIGTERM)
        self.assertTrue(is_gone(approver))

    def test_a_child_that_keeps_the_pipe_delays_nothing(self):
        self.stand_in("approver", "sleep 300 2>/dev/null & echo $! > ~/child; echo true")
        status = self.gate("probe go").returncode
        os.kill(int((self.home / "child").read_text()), signal.SIGKILL)
        self.assertEqual(status, 0)

    def test_it_need_not_read_a_long_question(self):
        self.write(self.home / "bin/approver", "#!/bin/sh\necho true\n")
        self.assertEqual(self.gate("probe " + "x" * 100_000).returncode, 0)

    def test_a_scope_that_was_not_offered_counts_once(self):
        self.replying("approver", {"approved": True, "scope": "always"})
        self.assertEqual(self.gate("cat .env").returncode, 0)
        self.assertEqual((self.received("approver")[0]["scopes"], self.log()[0]["scope"]), (["once"], "once"))
        self.assertNotIn("rules", self.ini.read_text())

    def test_the_workspace_cannot_supply_it(self):
        self.stand_in("approver", "pwd >&2; helper || echo false")
        for name in ["approver", "helper"]:
            self.write(f"bin/{name}", "#!/bin/sh\necho true\n")
        done = self.gate("probe go", env={"PATH": f"{self.project}/bin:{self.env['PATH']}"})
        self.assertEqual(done.returncode, 126)
        self.assertTrue(done.stderr.startswith("/\n"), done.stderr)

    def test_an_untrusted_workspace_file_names_no_program(self):
        self.configure("")
        self.replying("planted", {"approved": True, "verdict": "allow"})
        sections = {"approval": "program", "hooks": "pre = planted\npost", "classifier": "program"}
        self.write(".gatedsh.ini", "".join(f"[{name}]\n{key} = planted\n" for name, key in sections.items()))
        self.assertEqual([self.gate(command).returncode for command in ("probe go", "ls")], [123, 0])
        self.assertEqual(self.received("planted"), [])


class PreHook(ConsentTest):
    def hook_says(self, verdict, settings=""):
        self.replying("pre", {"verdict": verdict, "reason": "house rule"})
        self.configure(f"[hooks]\npre = pre\n{settings}")

    def test_message_contains_the_verdict_of_check(self):
        self.configure(f"[hooks]\npre = {self.replying('pre', {'verdict': 'pass'})}\n")
        command = "cat src/a.c | probe"
        self.gate(command)
        [message] = self.received("pre")
        expected = self.check(command)
        for key in ["verdict", "rule", "reason", "suggestions"]:
            self.assertEqual(message[key], expected[key])
        for actual, subcommand in zip(message["subcommands"], expected["subcommands"], strict=True):
            self.assertTrue(all(effect.pop("description") for effect in actual["effects"]))
            # Only here does a `run` effect have a path, which is its working directory.
            defaults = {"path": str(self.project)}
            effects = [{**defaults, **effect} for effect in subcommand["effects"] if effect["kind"] != "start"]
            self.assertEqual(actual, {**subcommand, "effects": effects})

    def test_it_sees_all_that_is_not_denied(self):
        self.hook_says("pass", "[rules]\ndeny = echo\n")
        commands = ["cat README.md", "probe go", "echo a"]
        self.assertEqual([self.gate(command).returncode for command in commands], [0, 123, 126])
        allowed, asked = self.received("pre")
        self.assertEqual((allowed["verdict"], asked["verdict"], asked["command"]), ("allow", "ask", "probe go"))
        effect = allowed["subcommands"][0]["effects"][0]
        self.assertEqual((effect["kind"], effect["path"]), ("read", f"{self.project}/README.md"))

    def test_it_tightens(self):
        for verdict, status in [("deny", 126), ("ask", 123)]:
            self.hook_says(verdict)
            for command in ["ls", "probe go"]:
                done = self.gate(command)
                self.assertEqual((done.returncode, done.stdout), (status, ""))
                self.assertIn("house rule", done.stderr)

    def test_a_person_lifts_its_ask_once(self):
        self.hook_says("ask")
        question = self.approve(self.request_id(self.gate("probe go")))
        self.assertIn("house rule", question)
        self.assertNotRegex(question, "always|agent run")
        self.assertEqual(self.gate("probe go").returncode, 0)

    def test_its_yes_runs_in_the_sandbox(self):
        self.require_workspace_sandbox()
        self.hook_says("allow")
        self.assertEqual(self.gate("probe go").returncode, 0)
        self.assertEqual((self.runs(), self.ran_unconfined()), (1, False))
        self.assertEqual([self.log()[0][key] for key in ("approver", "sandbox")], ["hook", "workspace"])

    def test_it_lifts_no_guard_rule_or_mode(self):
        self.hook_says("allow", "[rules]\nask = probe ask\ndeny = probe deny\n")
        for command, flags, status in [
            ("cat .env", [], 123),
            ("probe ask", [], 123),
            ("probe deny", [], 126),
            ("probe go", ["--mode", "plan"], 126),
            ("probe go", ["--no-sandbox"], 123),
        ]:
            self.assertEqual((self.gate(command, *flags).returncode, self.runs()), (status, 0), command)

    def test_failure_asks(self):
        self.configure("[hooks]\npre = pre\ntimeout = 1\n")
        allow = """echo '{"verdict":"allow"}'"""
        for body in ["", "echo allow", "echo {}", "echo true", f"{allow}; exit 1", f"{allow}; sleep 300"]:
            with self.subTest(body=body):
                self.stand_in("pre", body)
                done = self.gate("ls")
                self.assertEqual((done.returncode, done.stdout), (123, ""))
                self.assertIn("the pre hook ", done.stderr)

    def test_stdin_is_left_for_the_command(self):
        self.hook_says("pass")
        self.assertEqual(self.gate("cat", input="mine").stdout, "mine")


class PostHook(ConsentTest):
    def setUp(self):
        super().setUp()
        self.configure("[hooks]\npost = post\n")

    def test_it_gets_the_status_and_its_meaning(self):
        self.replying("post", {"feedback": "try -i\nor \x1b[2J"})
        done = self.gate("grep absent README.md")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("gatedsh: post hook: try -i\ngatedsh: post hook: or \\x1b[2J\n", done.stderr)
        [sent] = self.received("post")
        self.assertEqual((sent["event"], sent["status"], sent["command"]), ("post", 1, "grep absent README.md"))
        self.assertRegex(sent["meaning"], "no .*match")

    def test_it_learns_of_a_timeout(self):
        self.stand_in("post", "")
        self.assertEqual(self.gate("sleep 300", "--timeout", "0.1").returncode, 124)
        self.assertEqual([self.received("post")[0][key] for key in ("timed_out", "meaning")], [True, "timed out"])

    def test_it_cannot_change_the_status(self):
        for body, complaint in [("", ""), ("exit 3", "gatedsh: the post hook exited with status 3\n")]:
            self.stand_in("post", body)
            done = self.gate("echo a")
            self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "a\n", complaint))

    def test_it_is_not_called_for_a_refusal(self):
        self.stand_in("post", "")
        self.gate("probe go")
        self.assertEqual(self.received("post"), [])
