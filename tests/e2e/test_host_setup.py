"""Upgrades by `init`, the agents that `init` and `doctor` list, and the adapters for opencode and Qwen Code."""

import json

from test_hook import HookTest


class SetupTest(HookTest):
    unprivileged = True

    def run_init(self, *arguments):
        done = self.gatedsh("init", *arguments)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_upgrade_keeps_options_position_and_other_bytes(self):
        command = f"{self.binary} hook --mode auto --deadline 110 || exit 2"
        handler = {"type": "command", "command": command, "timeout": 120, "onFailure": "block"}
        other_group = {"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}
        settings = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}, other_group]}, "model": "m"}
        original = "\ufeff" + json.dumps(settings, indent="\t").replace("\n", "\r\n")
        path = self.write(self.home / ".claude/settings.json", original)
        self.assertIn("gates only the shell; `gatedsh init claude` adds", self.run_init())
        self.run_init("claude")
        expected = original.replace('"Bash"', '"Bash|Read|Write|Edit|MultiEdit|NotebookEdit|Grep"', 1)
        self.assertEqual(path.read_bytes().decode(), expected)
        self.assertIn("gates the shell and the file tools", self.run_init())

    def test_cursor_entries_of_0_2_0_still_defer_to_each_other(self):
        command = f"{self.binary} hook --deadline 110"
        hooks = {
            "beforeShellExecution": [{"command": command, "timeout": 120, "failClosed": True}],
            "preToolUse": [{"command": command, "matcher": "Shell", "timeout": 120, "failClosed": False}],
        }
        self.write(self.home / ".cursor/hooks.json", json.dumps({"version": 1, "hooks": hooks}))
        self.assertIn("gates only the shell", self.run_init())
        self.assertEqual(self.reply(self.cursor_tool("cat .env"))["permission"], "ask")
        self.assertEqual(self.reply(self.cursor("cat .env"))["permission"], "deny")

    def test_remove_keeps_a_file_that_existed_or_has_gained_content(self):
        path = self.home / ".gemini/settings.json"
        self.run_init("gemini")
        self.write(path, path.read_text() + "// comment\n")
        self.run_init("gemini", "--remove")
        self.assertEqual(path.read_text(), "{}\n// comment\n")
        self.write(path, "{}\n")
        self.run_init("gemini")
        self.run_init("gemini", "--remove")
        self.assertEqual(path.read_text(), "{}\n")

    def test_list_of_installed_agents(self):
        self.env["PATH"] = str(self.home / "bin")
        self.assertIn("Found no agent", self.run_init())
        self.write(self.home / "bin/qwen", "#!/bin/sh\n")
        self.write(self.home / ".gemini/settings.json", "{")
        self.write(self.home / ".copilot/config.json", "{}")
        self.run_init("opencode", "--project")
        output = self.run_init()
        self.assertRegex(output, r"qwen +Qwen Code has no hook; `gatedsh init qwen` adds it")
        self.assertRegex(output, r"gemini +Cannot read .*settings.json: it is not valid JSON")
        self.assertRegex(output, r"opencode +The hook in .*/project/.opencode/plugins/gatedsh.js gates the shell and")
        self.assertIn("permits no rewrite there", output)
        self.assertNotIn("codex", output)

    def test_init_and_doctor_name_limitations(self):
        self.write(self.home / ".claude/settings.json", '{"sandbox": {"enabled": true}}')
        self.write(".claude/settings.local.json", '{"disableAllHooks": true}')
        outputs = {host: self.run_init(host) for host in ("claude", "codex", "cursor", "gemini")}
        report = self.gatedsh("doctor").stdout
        for host, text in [
            ("claude", 'settings.local.json sets "disableAllHooks"'),
            ("claude", "Claude Code's own sandbox cannot be journaled"),
            ("codex", "not trusted yet"),
            ("codex", "`codex exec` skips it"),
            ("cursor", "allowed commands run with no sandbox"),
        ]:
            self.assertIn(text, outputs[host])
            self.assertIn(text, report)
        self.assertNotIn("journaled", outputs["gemini"])
        self.assertRegex(
            report, r"gemini +The hook in .* gates the shell and the file tools.\n +The hook can(not)? confine"
        )

    def test_opencode_plugin(self):
        path = self.home / ".config/opencode/plugins/gatedsh.js"
        self.run_init("opencode", "--mode", "auto")
        original = path.read_bytes()
        self.assertIn("already", self.run_init("opencode"))
        self.write(path, original.replace(b"maxBuffer", b"other"))
        self.assertIn("is edited", self.run_init())
        self.run_init("opencode")
        self.assertEqual(path.read_bytes(), original)
        self.assertIn("Would delete", self.run_init("opencode", "--remove", "--dry-run"))
        self.run_init("opencode", "--remove")
        self.assertFalse(path.exists())

        self.write(path, "export const Mine = 1;\n")
        for options in ([], ["--remove"]):
            self.assertIn("not the plugin that gatedsh writes", self.gatedsh("init", "opencode", *options).stderr)
        self.assertEqual(path.read_text(), "export const Mine = 1;\n")

    def test_opencode_rules_are_not_hidden_by_a_rewrite(self):
        payload = self.claude("wc -l README.md", hook_event_name="tool.execute.before", tool_name="bash")
        self.assertEqual(self.reply(payload), {"args": self.wrap("wc -l README.md")})
        for config in [
            '{"permission": {"bash": {"*": "allow", "wc *": "deny",},}, // comment\n}',
            '{"agent": {"build": {"permission": {"bash": {"wc *": "ask"}}}}}',
        ]:
            self.write("opencode.jsonc", config)
            self.assertIsNone(self.reply(payload), config)

    def test_qwen_shell_tools(self):
        for tool in ("run_shell_command", "monitor"):
            payload = self.claude("wc -l README.md", tool_name=tool, timestamp="2027-01-01T00:00:00Z")
            self.assertEqual(self.decision(payload), "rewrite")
        self.write(".qwen/settings.json", '{"permissions": {"deny": ["Shell(wc *)"]}} // comment')
        self.assertIsNone(self.decision(payload))

    def test_qwen_prompt_is_answered_only_for_an_allowed_rewrite(self):
        def get_behavior(tool_input):
            members = {"hook_event_name": "PermissionRequest", "tool_name": "run_shell_command", "timestamp": "t"}
            reply = self.reply(self.claude("", tool_input, **members))
            return reply and reply["hookSpecificOutput"]["decision"]["behavior"]

        self.assertEqual(get_behavior(self.wrap("wc -l README.md")), "allow")
        self.assertEqual(get_behavior(self.wrap("cat .env")), "deny")
        self.assertIsNone(get_behavior(self.wrap("wc -l README.md", risk=True)))
        self.assertIsNone(get_behavior({"command": "wc -l README.md"}))
        self.assertIsNone(get_behavior({"command": "./run.sh --hook x"}))
