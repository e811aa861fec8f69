"""The hook's replies for each host's file tools. No tool is run, except ripgrep on the test's own files."""

import json
import os
import random
import re

from test_hook import HookTest

# For each host: the tools that read, write and search, as a name and the member that holds the path.
TOOLS = {
    "claude": (("Read", "file_path"), ("Write", "file_path"), ("Grep", "path")),
    "gemini": (("read_file", "file_path"), ("write_file", "file_path"), ("grep_search", "dir_path")),
    "qwen": (("read_file", "file_path"), ("notebook_edit", "notebook_path"), ("grep_search", "path")),
    "opencode": (("read", "filePath"), ("edit", "filePath"), ("grep", "path")),
    "copilot": (("view", "path"), ("create", "path"), ("grep", "paths")),
    "cursor": (("Read", "file_path"), ("Write", "file_path"), ("Grep", "file_path")),
}
PAYLOAD_MEMBERS = {
    "claude": {},
    "codex": {"turn_id": "t1"},
    "gemini": {"hook_event_name": "BeforeTool", "timestamp": "2027-01-01T00:00:00Z"},
    "qwen": {"timestamp": "2027-01-01T00:00:00Z"},
    "opencode": {"hook_event_name": "tool.execute.before"},
    "cursor": {"hook_event_name": "preToolUse", "cursor_version": "3.21.16"},
}


class FileToolTest(HookTest):
    unprivileged = True

    def create_payload(self, host, tool, tool_input, **members):
        if host == "copilot":
            return self.copilot("") | {"toolName": tool, "toolArgs": tool_input}
        payload = self.claude("", workspace_roots=[str(self.project)], **PAYLOAD_MEMBERS[host])
        return payload | {"tool_name": tool, "tool_input": tool_input} | members

    def get_rule(self, host, tool, tool_input, *flags, **options):
        """Return the id of the rule that stops the call, or None if the hook prints nothing."""
        reply = self.reply(self.create_payload(host, tool, tool_input), *flags, **options)
        return reply and re.search(r" \[([a-z-]+)\]", json.dumps(reply))[1]

    def get_read_rule(self, path, host="claude", **options):
        tool, key = TOOLS[host][0]
        return self.get_rule(host, tool, {key: str(path)}, **options)

    def get_write_rule(self, path, host="claude", **options):
        tool, key = TOOLS[host][1]
        return self.get_rule(host, tool, {key: str(path)}, **options)


class PathTest(FileToolTest):
    def test_each_host_meets_guards(self):
        self.configure("[paths]\nsecret = *.csv\n")
        for host in TOOLS:
            with self.subTest(host=host):
                self.assertIsNone(self.get_read_rule("README.md", host))
                self.assertIsNone(self.get_write_rule("src/new.c", host))
                self.assertEqual(self.get_read_rule(".env", host), "secret-read")
                self.assertEqual(self.get_read_rule("data/a.csv", host), "secret-read")
                self.assertEqual(self.get_read_rule("../.ssh/id_ed25519", host), "credential-read")
                self.assertEqual(self.get_write_rule(self.ini, host), "self-change")
                self.assertEqual(self.get_write_rule(self.state / "requests/1", host), "self-change")
                self.assertEqual(self.get_write_rule(".env", host), "secret-change")

    def test_ordinary_files_get_no_opinion_and_no_log_entry(self):
        paths = ["README.md", "/etc/hostname", "~/notes.txt", "~/.claude/plans/a.md", ".env.example", "100%.txt"]
        for mode in ("default", "auto", "plan", "strict"):
            for path in [*paths, "~/.copilot/session-state/1/plan.md"]:
                for tool in ("Read", "Write"):
                    self.assertIsNone(self.get_rule("claude", tool, {"file_path": path}, "--mode", mode), path)
        self.assertIsNone(self.get_read_rule(".claude/settings.json"))
        self.assertFalse(self.state.exists())

    def test_settings_of_every_host_are_protected(self):
        for host in [*TOOLS, "codex"]:
            for scope in ("--user", "--project"):
                path = re.match(r"Changed (.*)", self.gatedsh("init", host, scope).stdout)[1]
                self.assertEqual(self.get_write_rule(path), "protected-write", path)
        for path in ["opencode.jsonc", "~/.config/opencode/plugins/other.js", ".github/copilot/settings.json"]:
            self.assertEqual(self.get_write_rule(path), "protected-write", path)
        relocation = {"QWEN_HOME": str(self.home / "qwen")}
        self.assertEqual(self.get_write_rule("~/qwen/settings.json", env=relocation), "protected-write")

    def test_spellings_of_one_path(self):
        (self.project / "link").symlink_to(self.home / ".aws")
        (self.project / "file").symlink_to("link/credentials")
        for path in [
            "~/.aws/credentials",
            " ~/.aws/credentials\n",
            "\u00a0file\ufeff",
            "src/../../.aws/./credentials",
            "missing/../file",
            "link/credentials",
            "link/../.aws/credentials",
            "link/../file",
            "@file",
            "@/file",
            "%66ile",
            "%2F..%2F.aws%2Fcredentials",
            "\\~/.aws/credentials",
            f"file://{self.home}/.aws/credentials",
            f"/proc/self/root{self.home}/.aws/credentials",
            "/proc/self/environ",
        ]:
            self.assertEqual(self.get_read_rule(path), "credential-read", path)

    def test_linked_settings(self):
        self.write("dotfiles/claude/settings.json", "{}")
        (self.project / ".claude").symlink_to("dotfiles/claude")
        (self.project / "dangling").symlink_to(self.ini)
        for path in (".claude/settings.json", "dotfiles/claude/settings.json", "dotfiles/claude/settings.local.json"):
            self.assertEqual(self.get_write_rule(path), "protected-write", path)
        self.assertEqual(self.get_write_rule("dangling"), "self-change")

    def test_unresolvable_path_is_denied(self):
        (self.project / "loop").symlink_to("loop")
        for path in ("/proc/self/cwd/notes", "loop", "a/" * 3000):
            self.assertEqual(self.get_read_rule(path), "unknown-path", path)

    def test_gemini_may_not_guess_the_file(self):
        edit = {"file_path": "settings.json", "old_string": "a"}
        self.assertEqual(self.get_rule("gemini", "replace", edit), "unknown-path")
        self.assertIsNone(self.get_rule("gemini", "replace", edit | {"old_string": ""}))
        self.assertIsNone(self.get_rule("gemini", "replace", edit | {"file_path": "README.md"}))

    def test_patches(self):
        for header, expected in [
            ("Add File: src/b.c", None),
            ("Update File: .env\n*** Move to: public.txt", "secret-read"),
            ("Update File: README.md\n*** Move to: .gatedsh.ini", "self-change"),
            ("Add File: a\n+a\n*** Delete File: ../.codex/hooks.json", "protected-write"),
        ]:
            patch = f"*** Begin Patch\n*** {header}\n*** End Patch\n"
            self.assertEqual(self.get_rule("codex", "apply_patch", {"command": patch}), expected)
            self.assertEqual(self.get_rule("opencode", "apply_patch", {"patchText": patch}), expected)
            self.assertEqual(self.get_rule("copilot", "apply_patch", patch), expected)
            reply = self.reply(self.copilot_as_claude("") | {"tool_name": "Edit", "tool_input": patch})
            self.assertEqual(bool(reply), bool(expected), header)

    def test_cursor_events(self):
        payload = self.cursor(None, hook_event_name="beforeReadFile", file_path=str(self.project / ".env"))
        self.assertEqual(self.reply(payload)["permission"], "deny")
        self.assertIsNone(self.reply(payload | {"file_path": str(self.project / "README.md")}))
        self.write(".cursor/hooks.json", "{}")
        self.assertEqual(self.get_rule("cursor", "Delete", {"file_path": ".cursor"}), "protected-write")
        self.assertIsNone(self.get_rule("cursor", "Delete", {"file_path": "src/a.c"}))

    def test_bad_input_blocks(self):
        for tool_input in ({}, {"file_path": 1}, {"file_path": ".e\0nv"}, {"file_path": [None]}, "text", None):
            self.assert_blocked(self.send(self.create_payload("claude", "Read", tool_input)))

    def test_installed_matchers_cover_the_tools(self):
        for host, tools in TOOLS.items():
            output = self.gatedsh("init", host).stdout
            matcher = re.search(r'"matcher": "(.*)"', output)[1]
            for name, _ in tools:
                self.assertTrue(re.fullmatch(matcher, name) or (host, name) == ("cursor", "Read"), (host, name))


class ApprovalTest(FileToolTest):
    def send_write(self, path, content):
        tool_input = {"file_path": path, "content": content}
        payload = self.create_payload("claude", "Write", tool_input, permission_mode="bypassPermissions")
        reply = self.reply(payload)
        return reply and re.search(r"gatedsh approve (\w+)", json.dumps(reply))[1]

    def test_approval_covers_one_call_with_the_content_shown(self):
        self.assertIn("first content", self.approve(self.send_write(".mcp.json", "first content")))
        self.assertIsNotNone(self.send_write(".mcp.json", "other content"))
        self.assertIsNone(self.send_write(".mcp.json", "first content"))
        self.assertIsNotNone(self.send_write(".mcp.json", "first content"))

    def test_content_for_secret_file_is_not_stored(self):
        self.send_write(".env", "unusual-text")
        stored = b"".join(path.read_bytes() for path in self.state.rglob("*") if path.is_file())
        self.assertIn(b"secret-change", stored)
        self.assertNotIn(b"unusual-text", stored)

    def test_ask_or_deny(self):
        payload = self.create_payload("claude", "Read", {"file_path": ".env"})
        self.assertEqual(self.decision(payload), "ask")
        self.configure("[approval]\nunattended = deny\n")
        self.assertEqual(self.decision(payload), "deny")


class SearchTest(FileToolTest):
    def get_new_glob(self, **tool_input):
        reply = self.reply(self.create_payload("claude", "Grep", {"pattern": "x", **tool_input}))
        if not reply:
            return None
        self.assertNotIn("permissionDecision", reply["hookSpecificOutput"])
        return reply["hookSpecificOutput"]["updatedInput"]["glob"]

    def test_secret_files_are_skipped(self):
        self.write("src/.env.local", "A=placeholder\n")
        self.assertEqual(self.get_new_glob(), "!{.env,.env.local}")
        self.assertEqual(self.get_new_glob(path="src", glob="*"), "* !{.env.local}")
        self.assertIsNone(self.get_new_glob(glob="**/*.{c,h}"))
        self.assertIsNone(self.get_new_glob(path="tests"))

    def test_ignored_secret_needs_no_change(self):
        self.write(".gitignore", ".env\n")
        for host, (_, _, (tool, _)) in TOOLS.items():
            self.assertIsNone(self.get_rule(host, tool, {"pattern": "x"}), host)
        self.assertEqual(self.get_new_glob(glob="*"), "* !{.env}")
        self.write(".ignore", "!.env\n")
        self.assertEqual(self.get_new_glob(), "!{.env}")

    def test_anchored_pattern_above_the_root_is_not_relied_on(self):
        self.write("src/.env.local", "A=placeholder\n")
        self.write(".gitignore", "src/*\n")
        self.assertEqual(self.get_new_glob(path="src"), "!{.env.local}")

    def test_search_that_cannot_be_narrowed_meets_the_guard(self):
        (self.project / "link").symlink_to(self.home)
        for host, (_, _, (tool, key)) in TOOLS.items():
            for path, expected in [(".env", "secret-read"), ("link", "secret-read"), ("~/.ssh", "credential-read")]:
                self.assertEqual(self.get_rule(host, tool, {key: path}), expected, (host, path))
        self.assertEqual(self.get_rule("copilot", "grep", {"paths": ["src", ".env"]}), "secret-read")
        self.assertEqual(self.get_rule("opencode", "grep", {"include": "*"}), "secret-read")
        self.assertEqual(self.get_rule("gemini", "read_many_files", {"include": ["**/*"]}), "secret-read")
        self.assertIsNone(self.get_rule("gemini", "read_many_files", {"include": ["**/*.c", "src/*.h"]}))

    def test_gemini_without_ripgrep(self):
        def get_search_rule(**tool_input):
            return self.get_rule("gemini", "grep_search", tool_input, env={"PATH": "/nonexistent"})

        self.assertEqual(get_search_rule(), "secret-read")
        self.assertEqual(get_search_rule(include_pattern="*v"), "secret-read")
        self.assertIsNone(get_search_rule(include_pattern="*.c"))
        self.write(".gitignore", ".env\n")
        self.assertIsNone(get_search_rule())
        self.call(["git", "add", "-f", ".env"], check=True)
        self.assertEqual(get_search_rule(), "secret-read")

    def test_ripgrep_reads_no_secret_file_in_a_search_that_passes(self):
        secrets = [".env", "src/.env.local", "out/.env", "out/deep/a.csv", ".hidden/b.csv", "private/c.txt"]
        for name in secrets:
            self.write(name, "A=placeholder\n")
        self.configure("[paths]\nsecret = *.csv\nsecret = private\n")
        words = [".env", ".env*", "*.csv", "*", "**", "*.c", "out", "out/", "/out", "src/*", "out/**", "**/deep/*"]
        words += ["{out,*.csv}", ".*", "private", "[.o]*", "?env", "/.env"]
        words += ["#x", "\\.env", "*.CSV", ".env ", "{.env,{a,*}}", ".hidden", "*/", "**/.env", "{.env}", "*.txt"]
        generator = random.Random(1)
        passed_count = 0
        for _ in range(int(os.environ.get("SEARCH_CASE_COUNT", "150"))):
            files = {}
            for name, count in [(".gitignore", 5), ("out/.gitignore", 1), (".ignore", generator.choice([0, 0, 1]))]:
                lines = [generator.choice(["", "", "", "!"]) + word for word in generator.sample(words, count)]
                files[name] = self.write(name, "\n".join(lines) + "\n").read_text()
            host, tool, key, options = generator.choice(
                [("opencode", "grep", "include", ["--hidden"]), ("qwen", "grep_search", "glob", [])]
            )
            tool_input = {"path": generator.choice([".", ".", "src", "out"])}
            if generator.random() < 0.6:
                tool_input[key] = generator.choice(["", "", "!"]) + generator.choice(words)
            reply = self.reply(self.create_payload(host, tool, tool_input)) or {}
            if "secret-read" in json.dumps(reply):
                continue
            tool_input = reply.get("args") or reply.get("hookSpecificOutput", {}).get("updatedInput") or tool_input
            glob = [f"--glob={tool_input[key]}"] if key in tool_input else []
            listing = self.call(["rg", "--files", *options, *glob, tool_input["path"]]).stdout.split()
            self.assertFalse(set(secrets) & set(map(os.path.normpath, listing)), (host, tool_input, files))
            passed_count += 1
        self.assertGreater(passed_count, 50)
