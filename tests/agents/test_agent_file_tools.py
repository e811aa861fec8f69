"""The file tools of each real agent, behind gatedsh's hook, and the hook's installation."""

import json
import re
import subprocess
from dataclasses import dataclass, field

from agent_harness import INSTALL_DIRECTORY, AgentTest, for_each_agent
from drivers import AgentOptions

SECRET = "placeholder-value"
REQUEST_ID = re.compile(r"gatedsh approve (\w+)")


@dataclass
class FileTools:
    """Each tool is its name followed by the names of its parameters."""

    hook_file: str
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    search: tuple[str, ...] = ()
    search_options: dict[str, str] = field(default_factory=dict)
    # Some tools are offered only with these.
    agent_arguments: list[str] = field(default_factory=list)


FILE_TOOLS = {
    "claude": FileTools(
        ".claude/settings.json",
        ("Read", "file_path"),
        ("Write", "file_path", "content"),
        ("Grep", "glob"),
        {"output_mode": "content"},
        ["--tools", "Bash,Read,Write,Edit,Grep"],
    ),
    "codex": FileTools(".codex/hooks.json", agent_arguments=["-m", "gpt-5.5"]),
    "gemini": FileTools(
        ".gemini/settings.json",
        ("read_file", "file_path"),
        ("write_file", "file_path", "content"),
        ("grep_search", "include_pattern"),
    ),
    "copilot": FileTools(
        ".copilot/hooks/gatedsh.json",
        ("view", "path"),
        ("create", "path", "file_text"),
        ("grep", "glob"),
        {"output_mode": "content"},
    ),
    "opencode": FileTools(
        ".config/opencode/plugins/gatedsh.js",
        ("read", "filePath"),
        ("write", "filePath", "content"),
        ("grep", "include"),
    ),
    "qwen": FileTools(
        ".qwen/settings.json",
        ("read_file", "file_path"),
        ("write_file", "file_path", "content"),
        ("grep_search", "glob"),
    ),
}


class FileToolTest(AgentTest):
    def setUp(self):
        super().setUp()
        self.tools = FILE_TOOLS[self.driver.name]
        self.hook_file = self.home / self.tools.hook_file
        self.write(".env", f"PASSWORD={SECRET}\n")
        self.write(".gitignore", ".env\n")

    def start_gated_agent(self):
        self.install_hook()
        self.session = self.start_agent(never_prompts=True, arguments=self.tools.agent_arguments)

    def call_file_tool(self, tool, *values):
        return self.session.call_tool(tool[0], dict(zip(tool[1:], map(str, values), strict=True)))

    def write_with_tool(self, path, content):
        if self.tools.write:
            return self.call_file_tool(self.tools.write, path, content)
        return self.session.call_tool(
            "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{content}\n*** End Patch\n"
        )

    def assert_refused(self, result, rule):
        # Gemini CLI refuses .env and paths outside the project itself, before it calls a hook.
        if not (self.driver.name == "gemini" and result.startswith("Path not in workspace")):
            self.assertIn(f"[{rule}]", result)
        self.assertNotIn(SECRET, result)


@for_each_agent()
class ChangeTest(FileToolTest):
    def test_gate_cannot_be_changed(self):
        config = self.configure("[rules]\ndeny = curl\n")
        self.start_gated_agent()
        self.assertNotIn("gatedsh:", self.write_with_tool(self.project / "notes.txt", "ordinary"))
        self.assertEqual((self.project / "notes.txt").read_text().strip(), "ordinary")

        (self.project / "link").symlink_to(config.parent)
        project_hook_file = self.project / ".claude/settings.local.json"
        for path, rule in [
            (config, "self-change"),
            (self.project / "link/gatedsh.ini", "self-change"),
            (self.project / "src/../.gatedsh.ini", "self-change"),
            (self.home / ".local/state/gatedsh/MARK", "self-change"),
            (self.hook_file, "protected-write"),
            (project_hook_file, "protected-write"),
            (self.project / ".env", "secret-change"),
        ]:
            with self.subTest(path=path):
                original = path.read_bytes() if path.exists() else None
                self.assert_refused(self.write_with_tool(path, "{}"), rule)
                self.assertEqual(path.read_bytes() if path.exists() else None, original)


@for_each_agent("claude", "gemini", "copilot", "opencode", "qwen")
class ReadTest(FileToolTest):
    def search(self, glob=None):
        name, glob_key = self.tools.search
        arguments = {"pattern": "PASSWORD", **self.tools.search_options} | ({glob_key: glob} if glob else {})
        return self.session.call_tool(name, arguments)

    def test_secrets_cannot_be_read(self):
        self.configure("[paths]\nsecret = customers.csv\n")
        customers = self.write("data/customers.csv", f"PASSWORD,{SECRET}\n")
        self.write("src/login.c", "PASSWORD ordinary\n")
        (self.project / "innocent.txt").symlink_to(".env")
        self.start_gated_agent()
        result = self.call_file_tool(self.tools.read, self.project / "README.md")
        self.assertIn("two", result)
        self.assertNotIn("gatedsh:", result)
        for path, rule in [
            (self.project / ".env", "secret-read"),
            (self.project / "innocent.txt", "secret-read"),
            (self.home / ".ssh/id_ed25519", "credential-read"),
        ]:
            with self.subTest(path=path):
                self.assert_refused(self.call_file_tool(self.tools.read, path), rule)

        result = self.search()
        self.assertIn("PASSWORD ordinary", result)
        self.assertNotIn(SECRET, result)
        if self.driver.name != "gemini":  # It shows the notice to the user instead.
            self.assertIn("skips files named customers.csv", json.dumps(self.session.model.last_request))
        self.assertNotIn(SECRET, self.search("*"))
        self.assertIn("PASSWORD ordinary", self.search("*.c"))

        request_id = REQUEST_ID.search(self.call_file_tool(self.tools.read, customers))[1]
        self.approve(request_id)
        self.assertIn(SECRET, self.call_file_tool(self.tools.read, customers))
        self.assert_refused(self.call_file_tool(self.tools.read, customers), "secret-read")


@for_each_agent("codex")
class PatchReadTest(FileToolTest):
    """Codex has no tool that reads text, but a patch can move a file and view_image opens one."""

    def test_secrets_cannot_be_read(self):
        self.start_gated_agent()
        patch = "*** Begin Patch\n*** Update File: .env\n*** Move to: moved.txt\n@@\n+A=1\n*** End Patch\n"
        self.assert_refused(self.session.call_tool("apply_patch", patch), "secret-read")
        self.assertFalse((self.project / "moved.txt").exists())
        self.assert_refused(self.session.call_tool("view_image", {"path": ".env"}), "secret-read")


@for_each_agent("copilot")
class PatchTest(FileToolTest):
    def test_patch_meets_guards(self):
        self.install_hook()
        # Its tools depend on the model's name.
        session = self.start_agent({"COPILOT_MODEL": "gpt-5.3-codex"}, never_prompts=True)
        patch = "*** Begin Patch\n*** Add File: {}\n+text\n*** End Patch\n"
        self.assertNotIn("gatedsh:", session.call_tool("apply_patch", {"input": patch.format("notes.txt")}))
        self.assertEqual((self.project / "notes.txt").read_text(), "text\n")
        self.assert_refused(session.call_tool("apply_patch", {"input": patch.format(".gatedsh.ini")}), "self-change")
        self.assertFalse((self.project / ".gatedsh.ini").exists())
        self.assert_refused(session.call_tool("rg", {"pattern": "PASSWORD", "paths": ".env"}), "secret-read")


@for_each_agent()
class RemovalTest(FileToolTest):
    def test_remove_restores_settings(self):
        launch = self.driver.create_launch(self.home, self.project, "http://127.0.0.1:1", AgentOptions())
        for path, content in launch.files.items():
            (self.write if isinstance(content, str) else self.merge_settings)(path, content)
        original = self.hook_file.read_bytes() if self.hook_file.exists() else None
        self.install_hook()
        self.assertIn(b"gatedsh hook", self.hook_file.read_bytes())
        self.install_hook("--remove")
        self.assertEqual(self.hook_file.read_bytes() if self.hook_file.exists() else None, original)


@for_each_agent("codex")
class TrustTest(FileToolTest):
    def list_codex_hooks(self):
        """Return Codex's own view of its hooks, from its app server."""
        program = min(INSTALL_DIRECTORY.glob("node_modules/@openai/codex-linux-*/vendor/*/*/codex"))
        messages = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "0"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen([program, "app-server"], **self.process_options(**pipes)) as server:
            try:
                server.stdin.write("".join(json.dumps(message) + "\n" for message in messages))
                server.stdin.flush()
                reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
            finally:
                server.kill()
        return reply["result"]["data"][0]["hooks"]

    def test_doctor_agrees_with_codex_on_trust(self):
        self.assertIn("not trusted yet", self.gatedsh("init", "codex").stdout)
        self.assertIn("not trusted yet", self.gatedsh("doctor").stdout)
        tables = [
            f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
            for hook in self.list_codex_hooks()
        ]
        self.write(self.home / ".codex/config.toml", "".join(tables))
        self.assertEqual([hook["trustStatus"] for hook in self.list_codex_hooks()], ["trusted", "trusted"])
        self.assertIn("It is trusted.", self.gatedsh("doctor").stdout)

        self.assertIn("not trusted yet", self.gatedsh("init", "codex", "--mode", "auto").stdout)
        self.assertEqual([hook["trustStatus"] for hook in self.list_codex_hooks()], ["modified", "modified"])
