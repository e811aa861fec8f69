"""The hook does not allow or rewrite what a host's own rules restrict. No command is run."""

import json
import re
import shlex
import sys

import test_hook


class HostRulesTest(test_hook.HookTest):
    def set_permissions(self, file=".claude/settings.json", **permissions):
        self.write(file, json.dumps({"permissions": permissions}))

    def assert_decisions(self, expected, commands, *flags, **extra):
        for command in commands:
            self.assertEqual(self.decision(self.claude(command, **extra), *flags), expected, (command, flags))


class FileRulesTest(HostRulesTest):
    def setUp(self):
        super().setUp()
        for name in ["data/private/a", "data/public/a", "docs/guide.md", "docs/deep/x.lock"]:
            self.write(name, "placeholder\n")

    def test_read_rule_covers_every_way_to_reach_the_file(self):
        (self.project / "link").symlink_to("data/private")
        commands = [
            "cat data/private/a",
            "wc -l < data/private/a",
            "cat data/*/a",
            "cat data/{public,private}/a",
            "cat link/a",
            "cd data/private && cat a",
            "d=private; cat data/$d/a",
            "grep -r placeholder data",
            "rg placeholder data",
            "find data -type f -exec cat {} +",
            "find data -type f | xargs cat",
            "cp -r data copy",
            "mv data moved",
            "echo x > data/private/new",
            "python3 tool.py data/private/a",
        ]
        for kind in ["deny", "ask"]:
            self.set_permissions(**{kind: ["Read(./data/private/**)"]})
            for mode in ["default", "auto", "bypass"]:
                self.assert_decisions("ask", commands, "--mode", mode)
        self.assert_decisions(
            "rewrite", ["cat data/public/a", "grep -r x docs", "grep -r --exclude-dir=private x data", "ls data"]
        )

    def test_path_spellings(self):
        self.write("data/Key (1).PEM", "placeholder\n")
        for pattern, restricted_path, ordinary_path in [
            ("private", "data/private/a", "data/privateer"),
            ("./private/**", "data/private/a", "data/myprivate/a"),
            ("private/", "private/a", "data/public/a"),
            ("data/private/*", "data/private/a", "docs/data/private/a"),
            ("**/private/**", "data/private/a", "data/public/a"),
            ("data/**/a", "data/a", "docs/a"),
            ("data/**/x/**/a", "data/1/2/x/3/4/a", "data/public/a"),
            ("/data/private/**", "data/private/a", "docs/data/private/a"),
            (f"/{self.project}/data/private/**", "data/private/a", "data/public/a"),
            ("//**/private/**", "data/private/a", "data/public/a"),
            (f"~/{self.project.relative_to(self.home)}/data/private", "data/private/a", "data/public/a"),
            ("*.pem", "data/Key (1).PEM", "data/public/a"),
            ("key \\(?\\).*", "data/Key (1).PEM", "data/public/a"),
            ("data/p[q-s]ivate/**", "data/private/a", "data/public/a"),
        ]:
            with self.subTest(pattern):
                self.set_permissions(deny=[f"Read({pattern})"])
                self.assert_decisions("ask", [f"cat {shlex.quote(restricted_path)}"])
                self.assert_decisions("rewrite", [f"cat {ordinary_path}"])

    def test_relative_pattern_starts_from_project_and_cwd(self):
        self.set_permissions(self.home / ".claude/settings.json", deny=["Read(private/a)", "Read(docs/guide.md)"])
        self.assert_decisions("ask", ["cat private/a", "cat ../docs/guide.md"], cwd=str(self.project / "data"))

    def test_rule_for_a_symbolic_link_covers_its_target(self):
        (self.project / "vault").symlink_to("data/private")
        for pattern in ["vault/**", "/vault/a"]:
            self.set_permissions(deny=[f"Read({pattern})"])
            self.assert_decisions("ask", ["cat vault/a", "cat data/private/a", "grep -r x data"])

    def test_recursive_read_of_a_system_directory(self):
        self.set_permissions(deny=["Read(//usr/bin/env)"])
        self.assert_decisions("ask", ["grep -r x /usr/bin"])

    def test_local_settings_of_the_repository_apply_in_a_subdirectory(self):
        self.call(["git", "init", "-q"], check=True)
        self.set_permissions(".claude/settings.local.json", deny=["Read(private/**)"])
        directory = str(self.project / "data")
        payload = self.claude("cat private/a", cwd=directory)
        self.assertEqual(self.decision(payload, env={"CLAUDE_PROJECT_DIR": directory}), "ask")

    def test_edit_rule_restricts_only_changes(self):
        changes = [
            "echo x >> docs/deep/x.lock",
            "sed -i s/a/b/ docs/*/*.lock",
            "cp README.md docs/deep/new.lock",
            "rm docs/deep/x.lock",
            "mv docs moved",
            "find docs -type f -exec sed -i s/a/b/ {} +",
        ]
        for rule in ["Edit(*.lock)", "Write(/docs/deep/**)"]:
            self.set_permissions(deny=[rule])
            for mode in ["accept-edits", "auto"]:
                self.assert_decisions("ask", changes, "--mode", mode)
                self.assert_decisions(
                    "rewrite", ["grep -r x docs 2>/dev/null", "touch docs/guide.md", "mv data moved"], "--mode", mode
                )

    def test_git_is_not_allowed_to_print_a_tracked_restricted_file(self):
        self.call(["git", "init", "-q"], check=True)
        self.set_permissions(deny=["Read(private/**)"])
        self.assert_decisions("rewrite", ["git diff --cached"])
        self.call(["git", "add", "data"], check=True)
        for command in ["git diff --cached", "git log -p", "git grep placeholder", "git show :data/private/a"]:
            for mode in ["default", "auto"]:
                self.assertIn(self.decision(self.claude(command), "--mode", mode), [None, "ask"], command)
        self.assert_decisions("rewrite", ["git status"])

    def test_unresolved_path_is_left_to_the_host(self):
        self.need_auto()
        command = 'cat "$(cat names.txt)"'
        self.set_permissions(deny=["Read(./.env)", "Read(~/.ssh/**)"])
        self.assert_decisions("rewrite", [command])
        self.set_permissions(deny=["Read(private/**)"])
        self.assert_decisions(None, [command])
        self.assert_decisions("rewrite", ["./run.sh"])

    def test_word_that_matches_a_restricted_directory_is_not_an_access(self):
        self.need_auto()
        self.set_permissions(deny=["Read(./build)", "Read(./notes)"])
        self.write("build/a", "placeholder\n")
        self.write("notes", "placeholder\n")
        self.assert_decisions("rewrite", ["npm run build", "make build", "cd docs && npm run build"])
        self.assert_decisions("ask", ["./run.sh ./build", "./run.sh build/a", "./run.sh notes", "grep -r x build"])

    def test_handwritten_rewrite_is_denied(self):
        self.need_auto()
        self.set_permissions(deny=["Read(private/**)", "Edit(docs/**)"])
        rewritten = self.rewritten(self.claude("./run.sh"))
        commands = ["cat data/private/a", "touch docs/new"]
        self.assert_decisions("deny", [rewritten.replace("./run.sh", shlex.quote(command)) for command in commands])

    def test_unreadable_settings_allow_no_file_access(self):
        self.write(".claude/settings.json", '{"permissions": {"deny": ["Read(private/**)"')
        self.assert_decisions(None, ["cat README.md"])
        self.assert_decisions("allow", ["echo hello"])

    def test_rule_spelled_with_json_escapes(self):
        self.write(".claude/settings.json", r'{"permissions": {"deny": ["Read\u0028private/**)"]}}')
        self.assert_decisions("ask", ["cat data/private/a"])

    def test_reason_names_the_rule_and_approval_overrides_it_once(self):
        self.set_permissions(ask=["Read(private/**)", "Edit(docs/**)"])
        for command, rule in [("cat data/private/a", "Read(private/**)"), ("touch docs/new", "Edit(docs/**)")]:
            payload = self.claude(command, permission_mode="bypassPermissions")
            reason = self.reply(payload)["hookSpecificOutput"]["permissionDecisionReason"]
            self.assertIn(f"{rule} in {self.project}/.claude/settings.json", reason)
            self.approve(re.search(r"gatedsh approve (\w+)", reason)[1])
            self.assertEqual([self.decision(payload), self.decision(payload)], ["allow", "deny"])

    def test_cursor_file_rules(self):
        self.set_permissions(".cursor/cli.json", deny=[f"Read({self.project}/data/private/**)", "Write(**/*.lock)"])
        for command, expected in [("grep -r x data", "deny"), ("touch a.lock", "deny"), ("cat docs/*/*.lock", "allow")]:
            self.assertEqual(self.reply(self.cursor(command), "--mode", "accept-edits")["permission"], expected)


class UnprivilegedFileRulesTest(FileRulesTest):
    unprivileged = True


class CommandRulesTest(HostRulesTest):
    def setUp(self):
        super().setUp()
        self.need_auto()

    def get_reply_from_stub_host(self, payload, *arguments):
        """Starts the hook through a shell, from a process that has `arguments` on its command line."""
        source = f"import subprocess; subprocess.run({shlex.quote(str(self.binary)) + ' hook || exit 2'!r}, shell=True)"
        result = self.call(
            [sys.executable, "-c", source, *arguments],
            input=json.dumps(payload),
            env={"CLAUDE_PROJECT_DIR": str(self.project)},
        )
        self.assertEqual(result.stderr, "")
        return result.stdout

    def test_claude_command_line_rules(self):
        settings = json.dumps({"permissions": {"deny": ["Bash(make deploy:*)", "Read(README.md)"]}})
        self.write("extra.json", settings)
        for arguments in [
            ["--disallowedTools", "Edit", "Bash(make deploy:*)", "Read(README.md)", "--verbose", "Bash"],
            ["--disallowed-tools=Bash(make deploy *),WebFetch Read(README.md)"],
            ["--settings", settings, "a prompt"],
            ["--settings=extra.json"],
        ]:
            self.assertEqual(self.get_reply_from_stub_host(self.claude("make deploy"), *arguments), "")
            self.assertIn('"ask"', self.get_reply_from_stub_host(self.claude("cat README.md"), *arguments))
            self.assertIn("updatedInput", self.get_reply_from_stub_host(self.claude("make test"), *arguments))

    def test_copilot_command_line_rules(self):
        for arguments in [["--deny-tool=shell(make deploy)"], ["--deny-tool", "write", "shell(make deploy:*)"]]:
            reply = json.loads(self.get_reply_from_stub_host(self.copilot("make deploy"), *arguments))
            self.assertEqual((reply["permissionDecision"], reply.get("modifiedArgs")), ("ask", None))
            self.assertIn("modifiedArgs", self.get_reply_from_stub_host(self.copilot("make test"), *arguments))

    def test_allow_does_not_override_a_deny_rule(self):
        self.configure("")
        for make_payload in [self.copilot, self.copilot_as_claude]:
            payload = make_payload("echo hello")
            self.assertEqual(self.get_reply_from_stub_host(payload, "--deny-tool=shell(echo)"), "")
            self.assertIn('"allow"', self.get_reply_from_stub_host(payload, "--deny-tool=shell(cat)"))
        self.set_permissions(".cursor/cli.json", deny=["Shell(echo)"])
        self.assertEqual(self.reply(self.cursor("echo hello")), {"permission": "ask"})

    def test_gemini_settings_rules(self):
        self.write(".gemini/settings.json", json.dumps({"tools": {"exclude": ["run_shell_command(make deploy)"]}}))
        self.assertEqual(self.reply(self.gemini("make deploy"))["decision"], "deny")
        self.assertIn("hookSpecificOutput", self.reply(self.gemini("make test")))

    def test_cursor_shell_rules(self):
        self.set_permissions(self.home / ".cursor/cli-config.json", deny=["Shell(make)"])
        self.assertEqual(self.reply(self.cursor_tool("make deploy"))["permission"], "deny")
        self.assertIn("updated_input", self.reply(self.cursor_tool("./run.sh")))
