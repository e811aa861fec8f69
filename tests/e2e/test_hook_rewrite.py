"""What a host runs after the hook's rewrite, with a shell in the role of the host."""

import json
import re
import shlex
import sys

import test_hook

SECRET_VALUE = "placeholder-7f3a9c1e5b"


class RewrittenRunTest(test_hook.HookTest):
    def setUp(self):
        super().setUp()
        self.need_auto()
        self.env["DEPLOY_TOKEN"] = SECRET_VALUE

    def run_rewrite(self, payload, suffix="", **options):
        return self.call(["bash", "-c", self.rewritten(payload) + suffix], **options)

    def approve_refusal(self, payload, answer="y", **options):
        reason = self.reply(payload, **options)["hookSpecificOutput"]["permissionDecisionReason"]
        self.approve(re.search(r"gatedsh approve (\w+)", reason)[1], answer)


class DirectoryTest(RewrittenRunTest):
    def test_status_output_and_final_directory_equal_bash(self):
        for text in [
            "ls src; cd src",
            "ls src && cd src && ls && cd ../tests || echo failed",
            "false && cd src; pwd; ls",
            "false || cd src && ls",
            "false && cd src && ls || echo fallback && pwd; ls",
            "cd missing; ls src",
            "! ls src | wc -l && cd src; time ls >/dev/null; ! ls; cd ~/project/tests && (ls)",
            "if true; then ls src; fi; cd src; while false; do ls; done",
            "# first\n{ ls src; ls tests; } | sort # second\ncd src &&\n  ls",
            "ls src\ncd src # comment\nls | wc -l\ncd ..\ncd tests",
            "cat <<E\n'a' b\nE\ncd src\ncat <<E\nc\nE",
            "ls src; cd src && cat <<E\nbody\nE",
            "mkdir -p build/new && cd build/new && touch file && ls",
            r"find src -name '*.c' -exec echo {} \; ; cd src; false",
            "ls src; cd ~/project/src; (cd ..; ls tests)",
        ]:
            suffix = '\necho "$? $PWD"'
            expected = self.call(["bash", "-c", text + suffix])
            self.assertEqual(self.decision(self.claude(text)), "rewrite", text)
            self.assertEqual(self.run_rewrite(self.claude(text), suffix).stdout, expected.stdout, text)

    def test_heredoc_that_a_split_would_cut_is_not_rewritten(self):
        for text in ["cat <<E; cd src\nbody\nE", "cat <<E && cd src\nbody\nE"]:
            self.assertIsNone(self.decision(self.claude(text)), text)

    def test_builtins_alone_need_no_rewrite(self):
        for text in ["cd src", "cd src && cd ..; cd tests"]:
            self.assertEqual(self.decision(self.claude(text)), "allow", text)

    def test_read_that_cannot_be_rewritten_is_not_allowed(self):
        self.assertIsNone(self.decision(self.claude("if true; then cd src; fi; ls"), "--mode", "default"))


class NeverPromptTest(RewrittenRunTest):
    def test_unconfined_command_is_denied_until_approved(self):
        for text, extra, expected in [
            ("./run.sh; pushd src", {}, "allow"),
            ("echo hello", {"dangerouslyDisableSandbox": True}, None),
            (f"touch {self.home}/MARK", {}, "rewrite"),
        ]:
            payload = self.claude(text, extra, permission_mode="bypassPermissions")
            self.assertEqual(self.decision(payload), "deny", text)
            self.approve_refusal(payload)
            self.assertEqual([self.decision(payload), self.decision(payload)], [expected, "deny"], text)

    def test_text_that_cannot_be_analyzed_is_never_allowed(self):
        for text in ["", "echo " + "x" * (1 << 20)]:
            for mode in ["default", "auto"]:
                payload = self.claude(text, permission_mode="bypassPermissions")
                self.assertEqual(self.decision(payload, "--mode", mode), "deny", text[:10])

    def test_denial_says_how_to_get_a_rewrite(self):
        reply = self.reply(self.claude("./run.sh; pushd src", permission_mode="bypassPermissions"))
        self.assertIn("`cd` as a command of its own", reply["hookSpecificOutput"]["permissionDecisionReason"])

    def test_only_a_host_that_prompts_gets_no_opinion(self):
        text = f"touch {self.home}/MARK"
        self.assertIsNone(self.decision(self.claude(text)))
        self.assertEqual(self.decision(self.codex(text)), "deny")
        self.assertEqual(self.reply(self.gemini(text))["decision"], "deny")
        self.assertEqual(self.reply(self.copilot(text))["permissionDecision"], "ask")
        replies = [
            self.reply(self.claude(text, permission_mode="auto")),
            self.reply(self.claude(text), env={"CLAUDE_CODE_SESSION_ATTENDED": "0"}),
        ]
        self.write(".claude/settings.json", '{"sandbox": {"enabled": true}}')
        replies.append(self.reply(self.claude(text)))
        self.assertEqual([reply["hookSpecificOutput"]["permissionDecision"] for reply in replies], ["ask"] * 3)


class ApprovalTest(RewrittenRunTest):
    def test_approved_command_runs_once_without_secret_variables(self):
        payload = self.codex("cut -c1-8 .env; printenv DEPLOY_TOKEN")
        self.approve_refusal(payload)
        command = self.rewritten(payload)
        self.assertEqual(self.call(["bash", "-c", command]).stdout, "PASSWORD\n")
        self.assertEqual(self.call(["bash", "-c", command]).returncode, 123)

    def test_model_cannot_send_a_rewrite_that_carries_an_approval(self):
        command = self.rewritten(self.claude("cat .env"))
        self.assertEqual(self.decision(self.claude(command)), "deny")
        self.assertIsNone(self.reply(self.codex_permission(command)))

    def test_permission_request_does_not_answer_the_hooks_own_ask(self):
        qwen = {"tool_name": "run_shell_command", "timestamp": "2027-01-01T00:00:00Z"}
        asked = self.reply(self.claude("cat .env", **qwen))["hookSpecificOutput"]
        self.assertEqual(asked["permissionDecision"], "ask")
        command = asked["updatedInput"]["command"]
        self.assertIsNone(self.reply(self.claude(command, hook_event_name="PermissionRequest", **qwen)))

    def test_no_sandbox_takes_one_approval(self):
        reply = self.reply(self.claude(f"gatedsh --no-sandbox -- 'touch {self.home}/MARK'"))["hookSpecificOutput"]
        self.assertEqual(reply["permissionDecision"], "ask")
        self.assertEqual(self.call(["bash", "-c", reply["updatedInput"]["command"]]).returncode, 0)
        self.assertTrue((self.home / "MARK").exists())

    def test_call_of_gatedsh_is_judged_as_its_command(self):
        self.assertEqual(self.rewritten(self.codex("gatedsh -- ./run.sh")), self.rewritten(self.codex("./run.sh")))
        for text in ["gatedsh -- 'git push --force'", "gatedsh -- ./run.sh >~/.profile", "./gatedsh -- ls ~/.ssh"]:
            self.assertEqual(self.decision(self.codex(text)), "deny", text)

    def test_rule_remembered_for_the_agent_run_reaches_the_run(self):
        paths = [self.write(self.home / "other" / name, name) for name in ["a", "b"]]
        self.call(["git", "init", "-q", self.home / "other"], check=True)
        self.approve_refusal(self.codex(f"cat {paths[0]}"), "r")
        for path in [*paths, *paths]:
            self.assertEqual(self.run_rewrite(self.codex(f"cat {path}")).stdout, path.name)


class PatchTest(RewrittenRunTest):
    def test_codex_applies_a_patch_that_its_paths_allow(self):
        for header, expected in [
            ("Update File: README.md", None),
            ("Add File: new/file", None),
            ("Update File: .env", "deny"),
            ("Update File: README.md\n*** Move to: ../MARK", "deny"),
            ("Add File: .codex/hooks.json", "deny"),
            ("Add File: $UNKNOWN$(./run.sh)", "rewrite"),
        ]:
            self.assertEqual(self.decision(self.codex(f"apply_patch <<EOF\n*** {header}\nEOF")), expected, header)

    def test_other_commands_beside_a_patch_are_confined(self):
        for text in ["ls && apply_patch '*** Add File: a'", "apply_patch '*** Add File: a'; ls"]:
            self.assertEqual(self.decision(self.codex(text)), "rewrite", text)


class LauncherTest(RewrittenRunTest):
    def test_read_is_logged_once(self):
        self.run_rewrite(self.claude("cat README.md"))
        self.assertEqual(
            [(record["command"], record["sandbox"]) for record in self.log()], [("cat README.md", "read-only")]
        )

    def test_run_uses_the_hooks_config_whatever_the_shell_exports(self):
        self.configure("[gate]\nmode = auto\n[env]\nkeep = DEPLOY_TOKEN\n")
        self.write("show.sh", "echo $DEPLOY_TOKEN | wc -c\n")
        done = self.run_rewrite(self.claude("sh show.sh"), env={"XDG_CONFIG_HOME": str(self.home / "other")})
        self.assertEqual(done.stdout, f"{len(SECRET_VALUE) + 1}\n")

    def test_directories_on_the_hosts_command_line_are_writable(self):
        extra = self.write(self.home / "extra dir/notes", "x\n").parent
        self.write("copy.sh", f"touch {shlex.quote(str(extra))}/MARK {self.home}/MARK\n")
        source = f"import subprocess; subprocess.run([{str(self.binary)!r}, 'hook'])"
        payload = json.dumps(self.codex("sh copy.sh"))
        host = [sys.executable, "-c", source, "--add-dir", "../extra dir", str(self.home), "--add-dir=/"]
        reply = json.loads(self.call(host, input=payload).stdout)
        self.call(["bash", "-c", reply["hookSpecificOutput"]["updatedInput"]["command"]])
        self.assertEqual(((extra / "MARK").exists(), (self.home / "MARK").exists()), (True, False))

    def test_relative_add_dir_is_an_error(self):
        done = self.gate("ls", "--add-dir", "src")
        self.assertEqual(done.returncode, 125)
        self.assertIn("--add-dir src: expected an absolute path", done.stderr)


class UnprivilegedApprovalTest(ApprovalTest):
    unprivileged = True
