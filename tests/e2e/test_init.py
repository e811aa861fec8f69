"""`gatedsh init`, always in a scratch home and project."""

import json
import os
import pty
import shutil

from harness import BINARY, NOBODY, GateTest

FILES = {
    "claude": (".claude/settings.json", ".claude/settings.json"),
    "codex": (".codex/hooks.json", ".codex/hooks.json"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json"),
    "cursor": (".cursor/hooks.json", ".cursor/hooks.json"),
    "copilot": (".copilot/hooks/gatedsh.json", ".github/hooks/gatedsh.json"),
    "qwen": (".qwen/settings.json", ".qwen/settings.json"),
}
OTHER_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "echo not-gatedsh hook"}]}
SETTINGS = {"model": "é", "hooks": {"PreToolUse": [OTHER_HOOK], "Stop": []}, "env": {"KEY": "placeholder"}}


class InitTest(GateTest):
    def setUp(self):
        super().setUp()
        self.settings = self.home / ".claude/settings.json"

    def init(self, *arguments, **options):
        done = self.gatedsh("init", *arguments, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def hooks(self, host):
        return json.loads((self.home / FILES[host][0]).read_text())["hooks"]

    def command(self):
        return self.hooks("claude")["PreToolUse"][-1]["hooks"][0]["command"]

    def test_each_host_in_each_scope(self):
        for host, (in_home, in_project) in FILES.items():
            for scope, path in [("--user", self.home / in_home), ("--project", self.project / in_project)]:
                self.assertIn(str(path), self.init(host, scope, cwd=self.project / "src"))
                written = path.read_bytes()
                self.assertIn(b"gatedsh hook", written)
                self.assertIn("already", self.init(host, scope))
                self.assertEqual(path.read_bytes(), written)
                self.init(host, scope, "--remove")
                self.assertFalse(path.exists())
                self.assertIn("no gatedsh hook", self.init(host, scope, "--remove"))

    def test_root_leaves_the_file_to_its_owner(self):
        if os.geteuid() != 0 or self.switches_user:
            self.skipTest("only root can change another user's file")
        os.chown(self.write(self.settings, "{}"), NOBODY, NOBODY)
        self.init("claude")
        self.assertEqual((self.settings.stat().st_uid, self.settings.stat().st_gid), (NOBODY, NOBODY))

    def test_each_host_is_set_to_fail_closed_and_to_wait_out_the_deadline(self):
        for host in FILES:
            self.init(host)
        for host, event in [("claude", "PreToolUse"), ("codex", "PreToolUse"), ("codex", "PermissionRequest")]:
            (handler,) = self.hooks(host)[event][0]["hooks"]
            self.assertEqual((handler["onFailure"], handler["timeout"]), ("block", 120))
            self.assertIn("--deadline 110", handler["command"])
        (group,) = self.hooks("gemini")["BeforeTool"]
        self.assertRegex("run_shell_command", group["matcher"])
        self.assertEqual(group["hooks"][0]["timeout"], 120000)
        self.assertIs(self.hooks("cursor")["beforeShellExecution"][0]["failClosed"], True)
        self.assertEqual(self.hooks("copilot")["preToolUse"][0]["timeoutSec"], 120)
        self.assertIn("/hooks", self.init("codex"))

    def test_the_installed_command_works_and_blocks_once_the_program_is_gone(self):
        self.binary = self.write(self.home / "my tools/gatedsh", "")
        shutil.copy(BINARY, self.binary)
        self.init("claude")
        self.assertIn("already", self.init("claude"))
        payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": str(self.project), "tool_input": {"command": "ls"}}
        done = self.call(["sh", "-c", self.command()], input=json.dumps(payload))
        self.assertEqual(json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"], "allow")
        self.binary.unlink()
        done = self.call(["sh", "-c", self.command()], input=json.dumps(payload))
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertTrue(done.stderr)

    def test_the_addition_follows_the_files_style_and_removal_restores_every_byte(self):
        styles = [
            lambda value: json.dumps(value, indent=2) + "\n",
            lambda value: json.dumps(value, indent="\t", ensure_ascii=False),
            lambda value: "\ufeff" + json.dumps(value, indent=4).replace("\n", "\r\n") + "\r\n",
            lambda value: json.dumps(value, separators=(",", ":")),
        ]
        for style in styles:
            for settings in [SETTINGS, {"model": "x"}]:
                self.write(self.settings, style(settings))
                self.assertNotIn("placeholder", self.init("claude"))
                written = self.settings.read_bytes().decode()
                self.assertEqual(written, style(json.loads(written.lstrip("\ufeff"))))
                self.assertIn("gatedsh hook --deadline", written)
                self.init("claude", "--remove")
                self.assertEqual(self.settings.read_bytes().decode(), style(settings))

    def test_numbers_escapes_and_geminis_comments_survive(self):
        original = '// top\n{\n  "n": 1.10, /* a } */ "e": 1E3,\n  "url": "http:\\/\\/x//y" // last\n}\n'
        path = self.write(self.home / ".gemini/settings.json", original)
        self.init("gemini")
        self.assertIn('"http:\\/\\/x//y", // last\n  "hooks": {\n', path.read_text())
        self.init("gemini", "--remove")
        self.assertEqual(path.read_text(), original)

    def test_a_file_that_cannot_be_edited_safely_is_left_with_the_cause(self):
        for content, cause in [
            ('{\n"a": 1,\n}', "line 3"),
            ("// comment\n{}", "line 1"),
            ('{"a": 1, "a": 2}', "duplicate"),
            ("[]", "not a JSON object"),
            ('{"hooks": []}', '"hooks" is not an object'),
            ('{"hooks": {"PreToolUse": {}}}', "not a list"),
            ("{}".encode("utf-16"), "UTF-16"),
        ]:
            before = self.write(self.settings, content).read_bytes()
            done = self.gatedsh("init", "claude")
            self.assertEqual(done.returncode, 125)
            self.assertIn(cause, done.stderr)
            self.assertEqual(self.settings.read_bytes(), before)

    def test_links_and_mode_are_kept(self):
        target = self.write(self.home / "dotfiles/claude.json", "")
        target.chmod(0o600)
        self.write(self.settings, "").unlink()
        self.settings.symlink_to("../dotfiles/claude.json")
        self.init("claude")
        self.assertEqual(target.stat().st_mode & 0o777, 0o600)
        target.unlink()
        self.init("claude")
        self.assertTrue(self.settings.is_symlink())
        self.assertIn("gatedsh hook", target.read_text())

    def test_a_hook_written_by_hand_is_replaced_and_its_neighbour_kept(self):
        by_hand = {"type": "command", "command": "/old/gatedsh", "args": ["hook", "--mode", "plan", "--deadline", "9"]}
        group = {"matcher": "Bash", "hooks": [by_hand, *OTHER_HOOK["hooks"]]}
        self.write(self.settings, json.dumps({"hooks": {"PreToolUse": [group]}}))
        self.init("claude")
        self.assertEqual(self.hooks("claude")["PreToolUse"][:-1], [OTHER_HOOK])
        self.assertTrue(self.command().endswith(" hook --mode plan --deadline 110 || exit 2"), self.command())

    def test_a_hook_that_was_made_to_fail_open_is_closed_again(self):
        by_hand = {"type": "command", "command": "gatedsh hook --config='/a b|c' 2>/dev/null || true"}
        self.write(self.settings, json.dumps({"hooks": {"PreToolUse": [{"hooks": [by_hand]}]}}))
        self.init("claude")
        self.assertTrue(self.command().endswith(" hook --config='/a b|c' --deadline 110 || exit 2"), self.command())

    def test_options_stay_until_others_are_given(self):
        self.write("team.ini", "")
        self.init("claude", "--mode", "plan", "--config", "team.ini")
        self.init("claude")
        self.assertIn(f" --mode plan --config {self.project}/team.ini ", self.command())
        self.init("claude", "--mode", "default")
        self.assertNotIn("plan", self.settings.read_text())

    def test_dry_run_shows_the_change_and_writes_nothing(self):
        self.assertRegex(self.init("claude", "--dry-run"), r'\n\+ +"matcher": "Bash\|')
        self.assertFalse(self.settings.parent.exists())

    def test_other_places(self):
        self.init("claude", "--local")
        self.assertTrue((self.project / ".claude/settings.local.json").exists())
        self.init("codex", env={"CODEX_HOME": str(self.home / "moved")})
        self.assertTrue((self.home / "moved/hooks.json").exists())

    def test_a_broken_config_stops_adding_but_not_removing(self):
        self.init("claude")
        self.configure("[nonsense]\n")
        self.assertEqual(self.gatedsh("init", "codex").returncode, 125)
        self.init("claude", "--remove")
        self.assertFalse(self.settings.exists())

    def test_a_change_that_cannot_be_shown_is_made_and_the_fault_reported(self):
        done = self.call(["sh", "-c", '"$0" init claude >/dev/full', self.binary])
        self.assertEqual(done.returncode, 125)
        self.assertIn("cannot write the output", done.stderr)
        self.assertIn("already", self.gatedsh("init", "claude").stdout)

    def test_bad_usage(self):
        for arguments in [["--remove"], ["vim"], ["claude", "codex"], ["codex", "--local"], ["claude", "--mode", "x"]]:
            self.assertEqual(self.gatedsh("init", *arguments).returncode, 125, arguments)
        self.assertEqual(self.gatedsh("init", "claude", "--project", cwd=self.home).returncode, 125)
        self.assertFalse(self.settings.exists())

    def test_hooks_that_are_switched_off_are_reported(self):
        self.write(self.settings, '{"disableAllHooks": true}')
        self.assertIn("will not run", self.init("claude"))

    def test_auto_is_offered_and_never_assumed(self):
        self.require_workspace_sandbox()
        self.assertIn("--mode auto", self.init("claude"))
        self.assertNotIn("auto", self.command())
        for typed, expected in [(b"\n", False), (b"y\nn\n", True)]:
            self.init("claude", "--remove")
            keyboard, terminal = pty.openpty()
            self.addCleanup(os.close, keyboard)
            self.addCleanup(os.close, terminal)
            os.write(keyboard, typed)
            self.gatedsh("init", "claude", stdin=terminal, stdout=terminal, capture_output=False, check=True)
            self.assertEqual("--mode auto" in self.command(), expected)


class UnprivilegedInitTest(GateTest):
    unprivileged = True

    def test_a_read_only_file_is_left_alone(self):
        path = self.write(self.home / ".claude/settings.json", "{}")
        path.chmod(0o444)
        done = self.gatedsh("init", "claude")
        self.assertEqual((done.returncode, path.read_text()), (125, "{}"))
        self.assertIn("Permission denied", done.stderr)
        path.chmod(0o644)
        self.assertEqual(self.gatedsh("init", "claude").returncode, 0)
