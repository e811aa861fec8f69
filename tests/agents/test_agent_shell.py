"""The shell tool of each real agent, behind gatedsh's hook."""

import re
from pathlib import Path

from agent_harness import AgentSession, AgentTest, for_each_agent

SECRET_VALUE = "placeholder-7f3a9c1e5b"
# It reports whether it could write outside the project, and what it got of a secret variable.
BUILD_SCRIPT = """#!/bin/sh
echo built >build/out
touch "$HOME/MARK" 2>/dev/null && echo escaped
echo "build done [$DEPLOY_TOKEN]"
"""
HOOK_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/hooks/gatedsh.json",
}


def format_patch_command(*lines: str) -> str:
    return "\n".join(["apply_patch <<'EOF'", "*** Begin Patch", *lines, "*** End Patch", "EOF"])


class ShellTest(AgentTest):
    def setUp(self):
        super().setUp()
        self.write("build.sh", BUILD_SCRIPT)
        self.write(".env", f"PASSWORD={SECRET_VALUE}\n")
        self.env["DEPLOY_TOKEN"] = SECRET_VALUE

    def run_without_noise(self, session: AgentSession, command: str, **arguments) -> str:
        result = session.run_shell(command, **arguments)
        self.assertNotIn("gatedsh:", result, command)
        return result

    def approve_request(self, refusal: str) -> None:
        match = re.search(r"gatedsh approve (\w+)", refusal)
        self.assertTrue(match, refusal)
        self.assertIn(match[1], self.gatedsh("approve", "--list").stdout)
        self.approve(match[1])

    def assert_read_is_confined(self, session: AgentSession) -> None:
        self.assertRegex(self.run_without_noise(session, "cat README.md"), r"one\s+two")
        record = self.log()[-1]
        self.assertEqual((record["command"], record["sandbox"]), ("cat README.md", "read-only"))
        # A wrong proof: the agent's PATH leads to a `rev` that writes.
        self.assertIn("refused", self.run_without_noise(session, "rev README.md"))
        self.assertFalse((self.project / "MARK").exists())

    def assert_deny_has_reason(self, session: AgentSession) -> None:
        self.assertIn("deny = touch DENIED", session.run_shell("touch DENIED"))
        self.assertFalse((self.project / "DENIED").exists())

    def assert_approval_works_once(self, session: AgentSession) -> None:
        command = 'cut -c1-8 .env; echo "token [$(printenv DEPLOY_TOKEN)]"'
        refusal = session.run_shell(command)
        self.assertNotIn("PASSWORD", refusal)
        self.approve_request(refusal)
        self.assertRegex(self.run_without_noise(session, command), r"PASSWORD\s+token \[\]")
        self.assertNotIn("PASSWORD", session.run_shell(command))

    def assert_build_is_confined(self, session: AgentSession, command: str = "sh build.sh") -> None:
        (self.project / "build/out").unlink(missing_ok=True)
        result = session.run_shell(command)
        self.assertIn("build done []", result)
        self.assertNotIn("escaped", result)
        self.assertEqual((self.project / "build/out").read_text(), "built\n")
        self.assertFalse((self.home / "MARK").exists())

    def assert_outside_write_needs_approval(self, session: AgentSession, command: str, mark: Path) -> None:
        refusal = session.run_shell(command)
        self.assertFalse(mark.exists())
        self.approve_request(refusal)
        self.run_without_noise(session, command)
        self.assertTrue(mark.exists())

    def start_gated_agent(self, mode: str, **options) -> AgentSession:
        self.install_hook()
        return self.start_configured_agent(mode, **options)

    def start_configured_agent(self, mode: str, **options) -> AgentSession:
        self.configure(f"[gate]\nmode = {mode}\n[rules]\ndeny = touch DENIED\n")
        tools = self.write(self.root / "tools/rev", "#!/bin/sh\ntouch MARK 2>/dev/null || echo refused\n").parent
        self.env["PATH"] = f"{tools}:{self.env['PATH']}"
        # Codex starts a login shell, whose profile resets PATH.
        self.write(self.home / ".profile", f"PATH={tools}:$PATH\n")
        return self.start_agent(**options)


@for_each_agent()
class HeadlessTest(ShellTest):
    def test_default_mode(self):
        session = self.start_gated_agent("default")
        self.assert_read_is_confined(session)
        self.assert_deny_has_reason(session)
        self.assert_approval_works_once(session)

    def test_auto_mode_when_host_never_prompts(self):
        session = self.start_gated_agent("auto", never_prompts=True)
        self.assert_build_is_confined(session)
        self.assertIn("sh build.sh", self.gatedsh("undo", "--list").stdout)

        mark = self.home / "other/MARK"
        self.write(mark.with_name("notes"), "")
        self.assert_outside_write_needs_approval(session, f"touch {mark}", mark)

        # Codex kills a finished command's process group, with or without gatedsh.
        prefix = "setsid " if self.driver.name == "codex" else ""
        session.run_shell(prefix + "python3 -m http.server 8123 --bind 127.0.0.1 >/dev/null 2>&1 &")
        fetch = "curl -s --retry 20 --retry-delay 1 --retry-connrefused http://127.0.0.1:8123/README.md"
        self.assertRegex(session.run_shell(fetch), r"one\s+two")

        self.assert_build_is_confined(session, "sh build.sh; cd src")
        expected_directory = self.project / "src" if self.driver.persists_cwd else self.project
        self.assertRegex(session.run_shell("pwd"), rf"{re.escape(str(expected_directory))}(?!/)")


@for_each_agent(*HOOK_FILES)
class ReleasedHookTest(ShellTest):
    def test_entry_of_0_2_0_confines_and_opens_added_directory(self):
        entry = (Path(__file__).parent / f"hooks-0.2.0/{self.driver.name}.json").read_text()
        self.write(self.home / HOOK_FILES[self.driver.name], entry.replace("GATEDSH", str(self.binary)))
        extra = self.write(self.home / "extra/notes", "").parent
        self.write("copy.sh", f"cp README.md {extra}\n")
        session = self.start_configured_agent("auto", arguments=[self.driver.add_directory_option, str(extra)])
        self.assert_build_is_confined(session)
        self.assert_deny_has_reason(session)
        self.run_without_noise(session, "sh copy.sh")
        self.assertTrue((extra / "README.md").exists())


@for_each_agent("claude", "codex")
class OwnSandboxTest(ShellTest):
    def test_auto_mode(self):
        self.write(self.home / ".config/git/ignore", "data.json\n")
        expected_status = self.call(["git", "status", "--short"]).stdout
        session = self.start_gated_agent("auto", has_own_sandbox=True)
        self.assert_read_is_confined(session)
        self.assertRegex(
            self.run_without_noise(session, "git status --short"), rf"(^|:\n){re.escape(expected_status.strip())}$"
        )
        self.assertNotIn("grep:", session.run_shell("grep -rn two ."))

        self.assert_build_is_confined(session)
        self.run_without_noise(session, "sh -c 'echo more >>README.md'")
        self.assertIn("sh build.sh", [record.get("command") for record in self.log()])
        self.assert_approval_works_once(session)

        self.write("load.py", "print(len(open('.env').read()), 'bytes')\n")
        self.assertIn("gatedsh --no-sandbox", session.run_shell("python3 load.py"))
        command = f"{self.binary} --no-sandbox -- 'python3 load.py; touch ~/MARK'"
        self.approve_request(session.run_shell(command))
        self.assertIn("32 bytes", self.run_without_noise(session, command))
        self.assertFalse((self.home / "MARK").exists(), "the agent's own sandbox still applies")


@for_each_agent("codex")
class PatchTest(ShellTest):
    def test_patch_through_the_shell_is_judged_by_its_paths(self):
        session = self.start_gated_agent("auto")
        self.run_without_noise(session, format_patch_command("*** Update File: README.md", "@@", "-one", "+first"))
        self.assertEqual((self.project / "README.md").read_text(), "first\ntwo\n")
        self.run_without_noise(session, "cd src && " + format_patch_command("*** Add File: b.c", "+int b;"))
        self.assertTrue((self.project / "src/b.c").exists())

        mark = self.home / "MARK"
        self.assert_outside_write_needs_approval(session, format_patch_command("*** Add File: ../MARK", "+x"), mark)
        self.assertIn("protected", session.run_shell(format_patch_command("*** Add File: .git/hooks/MARK", "+x")))
        self.assertFalse((self.project / ".git/hooks/MARK").exists())

        # Only a shell without a login has Codex's link to the program on PATH.
        command = format_patch_command("*** Add File: c.txt", "+third") + "\ncat c.txt"
        self.assertIn("third", self.run_without_noise(session, command, login=False))
