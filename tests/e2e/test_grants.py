"""Blocked access: the report, the narrowest grant, the request, and `allow_secret`."""

import json
import os
import re
import shlex
import stat
import time

from consent_support import ConsentTest
from sandboxing import SandboxTest
from test_mcp import ServerTest, text_of

SECRET = "placeholder-7Qx9Lm2Vt4Rz"
# Like Vite, it goes on without a settings file that it cannot read.
BUNDLER = """#!/usr/bin/python3
try:
    value = open(".env.local").read().strip().partition("=")[2]
except OSError:
    value = "undefined"
open("bundle.js", "w").write(value)
print("built with", value)
"""
# 192.0.2.0/24 is reserved for documentation, and the sandbox refuses it before any packet is sent.
CONNECT_TO_HOST = "import socket; socket.create_connection(('192.0.2.1', 443), 1)"


def extract_grant_lines(stderr):
    match = re.search(r"the user adds to .*:\n((?:    .*\n)+)", stderr)
    return [line.strip() for line in match[1].split("\n") if line] if match else []


def find_request_id(text):
    match = re.search(r"gatedsh approve ([0-9a-f]{8})", text)
    return match and match[1]


class GrantTest(SandboxTest, ConsentTest):
    needs_monitor = True

    def setUp(self):
        super().setUp()
        (self.project / ".env").unlink()
        self.configure("")

    def write_python(self, code, name=None):
        """A new name makes it a new program, whose reads are monitored."""
        name = name or f"tool{len(list(self.project.glob('tool*')))}"
        self.write(name, f"#!/usr/bin/python3\nimport os, sys\nos.chdir(os.environ['HOME'])\n{code}\n")
        return f"./{name}"

    def write_ignoring(self, code, status=0):
        return self.write_python(f"try:\n    {code}\nexcept OSError:\n    pass\nsys.exit({status})")

    def create_checkout(self, name):
        self.write(self.home / name / "src/lib/a.txt", "content\n")
        self.git("init", "-q", self.home / name)
        return self.home / name

    def assert_grant_works(self, command, *expected_lines, status=1, **options):
        """The command is blocked, and passes once the printed lines are in the config."""
        result = self.auto(command, **options)
        lines = extract_grant_lines(result.stderr)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertEqual(lines[1:], list(expected_lines), result.stderr)
        self.configure("\n".join(lines))
        rerun = self.auto(command, **options)
        self.assertEqual(rerun.returncode, 0, rerun.stderr)
        self.assertNotIn("blocked", rerun.stderr)
        self.configure("")
        return rerun

    def assert_no_grant(self, command, advice, status=1):
        result = self.auto(command)
        self.assertEqual((result.returncode, extract_grant_lines(result.stderr)), (status, []), result.stderr)
        self.assertIn(advice, result.stderr)
        return result


class PathGrants(GrantTest):
    def test_read_grant_is_narrowest(self):
        self.create_checkout("src/library")
        self.write(self.home / "sdk/tool/bin/tool", "")
        self.write(self.home / ".docker/config.json", "{}")
        cases = {
            "src/library/src/lib/a.txt": "src/library",
            "src/notes.txt": "src/notes.txt",
            "notes.txt": "notes.txt",
            "Documents/a.txt": "Documents/a.txt",
            "Documents/design/2026/a.txt": "Documents/design/2026",
            "sdk/tool/share/data/a.txt": "sdk/tool",
            ".tool/profiles/a.txt": ".tool",
            ".config/tool/profiles/a.txt": ".config/tool",
            ".config/tool.toml": ".config/tool.toml",
            ".cache/tool/models/a.txt": ".cache/tool",
            ".docker/daemon.json": ".docker/daemon.json",
        }
        for name, expected in cases.items():
            with self.subTest(name):
                self.write(self.home / name, "content\n")
                self.assert_grant_works(self.write_python(f"open({name!r})"), f"read = {self.home / expected}")

    def test_home_that_is_a_checkout_is_not_granted(self):
        self.git("init", "-q", self.home)
        self.write(self.home / "data/a.txt", "content\n")
        self.assert_grant_works(self.write_python("open('data/a.txt')"), f"read = {self.home}/data")

    def test_write_grant_is_narrowest(self):
        self.create_checkout("src/library")
        for name in [".tool/state/a", ".toolrc", ".gradle/wrapper/a", ".pyenv/v/3/bin/python", ".pyenv/v/3/lib/x/a"]:
            self.write(self.home / name, "")
        cases = {
            "open('src/library/src/MARK', 'w')": "src/library",
            "open('src/library/.git/MARK.lock', 'w')": "src/library",
            "os.rename('.tool/state/a', '.tool/state/b')": ".tool",
            "open('.toolrc', 'a')": ".toolrc",
            "os.makedirs('.gradle/wrapper/dists/8')": ".gradle/wrapper",
            "open('.pyenv/v/3/lib/x/MARK', 'w')": ".pyenv/v/3/lib",
            "os.mkdir('.new'); open('.new/MARK', 'w'); open('.new/MARK')": ".new/",
            "os.makedirs('.config/new/a'); open('.config/new/a/MARK', 'w')": ".config/new/",
        }
        for code, expected in cases.items():
            with self.subTest(code):
                self.assert_grant_works(self.write_python(code), f"write = {self.home}/{expected}")

    def test_special_characters_are_quoted(self):
        self.project = self.project.rename(self.home / "my [pro]ject #1 'x'")
        for name in ["a b", "it's", 'say "x"', "a #b", "#a", "[a]", "a]", "a;b", "$a", "a\\b", "a=b", "é", "a "]:
            with self.subTest(name):
                path = self.write(self.home / name / "a.txt", "content\n")
                expected = str(path.parent).replace("'", "'\\''")
                self.assert_grant_works(self.write_python(f"open({str(path)!r})"), f"read = '{expected}'")

    def test_path_that_the_ini_cannot_express_has_no_grant(self):
        for name in ["a\n[gate]\nmode = bypass", "a\rb", "a\x1b[2J", "a\u202eb", "a*", "a\udcff"]:
            with self.subTest(name):
                path = self.write(self.home / name / "a.txt", "content\n")
                command = self.write_ignoring(f"open({str(path)!r})", status=1)
                result = self.assert_no_grant(command, "No grant is narrow enough")
                self.assertNotRegex(result.stderr, "(?m)[\r\x1b\u202e]|^mode")

    def test_no_grant_names_home_or_a_path_directory(self):
        self.write(self.home / "old", "")
        for code in ["open('MARK', 'w')", "os.rename('old', 'MARK')", "open('bin/MARK', 'w')"]:
            with self.subTest(code):
                self.assert_no_grant(self.write_python(code), "No grant is narrow enough")

    def test_credentials_and_own_files_get_no_grant_and_no_request(self):
        cases = {"open('.ssh/id_ed25519')": "credentials", "open('.config/gatedsh/gatedsh.ini', 'a')": "own files"}
        for code, advice in cases.items():
            with self.subTest(code):
                self.assertIsNone(find_request_id(self.assert_no_grant(self.write_python(code), advice).stderr))

    def test_protected_file_outside_has_no_grant(self):
        self.create_checkout("library")
        for name in [".bashrc", "library/.git/hooks/pre-commit", "Documents/.vscode/tasks.json"]:
            with self.subTest(name):
                self.write(self.home / name, "")
                self.assert_no_grant(self.write_python(f"open({name!r}, 'a')"), "No grant")

    def test_granted_checkout_keeps_its_secret_files(self):
        library = self.create_checkout("library")
        secret = self.write(library / "src/.env", f"API_KEY={SECRET}\n")
        command = self.write_python("print(open('library/src/.env').read())")
        for key in ["read", "write"]:
            self.configure(f"[paths]\n{key} = {library}\n")
            result = self.auto(command)
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn(f"allow_secret = {secret}", result.stderr)

    def test_port_grant(self):
        port = self.listener(("127.0.0.1", 0)).getsockname()[1]
        command = self.write_python(f"import socket; socket.create_connection(('127.0.0.1', {port}))")
        self.assert_grant_works(command, f"ports = {port}")

    def test_device_grant(self):
        path = f"/dev/{self.root.name}"
        try:
            os.mknod(path, stat.S_IFCHR, os.stat("/dev/null").st_rdev)
        except OSError as error:
            self.skipTest(f"cannot create a copy of /dev/null: {error}")
        self.addCleanup(os.unlink, path)
        os.chmod(path, 0o666)
        self.assert_grant_works(self.write_python(f"os.open({path!r}, os.O_RDWR)"), f"write = {path}")

    def test_socket_has_advice(self):
        self.listener(str(self.home / "socket"))
        code = "import socket; socket.socket(socket.AF_UNIX).connect('socket')"
        self.assert_no_grant(self.write_python(code), "`exclude` under [sandbox]")

    def test_section_applies_to_one_workspace(self):
        self.write(self.home / "data/a.txt", "")
        self.write(".env", f"API_KEY={SECRET}\n")
        lines = "[paths{0}]\nread = ~/data\n[sandbox{0}]\nallow_secret = .env\n"
        for code in ["open('data/a.txt')", "open('project/.env')"]:
            command = self.write_python(code)
            for directory, status in [(" ~/project", 0), (" ~/data", 1), (" ~", 125)]:
                self.configure(lines.format(directory))
                self.assertEqual(self.auto(command).returncode, status)
            self.configure("")
            for directory in ["", " ~/project"]:
                workspace_file = self.write(".gatedsh.ini", lines.format(directory))
                self.assertEqual(self.auto(command).returncode, 1)
            workspace_file.unlink()


class SecretGrants(GrantTest):
    def setUp(self):
        super().setUp()
        self.write(".env.local", f"VITE_API_KEY={SECRET}\n")
        self.write(".gitignore", ".env.local\nignored/\n")
        self.write("build-site", BUNDLER)

    def allow_secret(self, glob):
        self.configure(f"[sandbox]\nallow_secret = {glob}\n")

    def test_ignored_read_gives_123_then_the_right_bundle(self):
        result = self.assert_grant_works("./build-site", "allow_secret = .env.local", status=123)
        self.assertEqual((self.project / "bundle.js").read_text(), SECRET)
        self.assertEqual(result.stdout, "built with [REDACTED]\n")

    def test_grant_covers_no_other_file(self):
        for name in ["apps/[w]eb #1/.env", "apps/web #1/.env", ".env", "ignored/.env.test", "~/.env"]:
            self.write(name, f"API_KEY={SECRET}\n")
        outside = self.write(self.home / "shared/.env", f"API_KEY={SECRET}\n")
        cases = {
            "project/apps/[w]eb #1/.env": "'apps/\\[w]eb #1/.env'",
            "project/.env": self.project / ".env",
            "project/ignored/.env.test": "ignored/.env.test",
            "project/~/.env": f"'{self.project}/~/.env'",
            "shared/.env": outside,
        }
        for name, expected in cases.items():
            with self.subTest(name):
                command = self.write_python(f"print(open({name!r}).read())")
                self.assertNotIn(SECRET, self.assert_grant_works(command, f"allow_secret = {expected}").stdout)

    def test_glob_does_not_match_above_the_workspace(self):
        self.allow_secret("project")
        self.assertEqual(self.auto("./build-site").returncode, 123)

    def test_glob_finds_files_in_ignored_directories(self):
        self.write("ignored/deep/.env.test", "API_KEY=placeholder-Zk81Hq55Wn\n")
        self.allow_secret(".env.*")
        self.assertEqual(self.succeeds(self.auto(self.script("cat ignored/deep/.env.test"))), "API_KEY=[REDACTED]\n")

    def test_secret_directory_is_masked(self):
        self.write("vault/a/token", f"API_KEY={SECRET}x\n")
        self.configure("[paths]\nsecret = vault\n[sandbox]\nallow_secret = vault\n")
        self.assertEqual(self.succeeds(self.auto(self.script("cat vault/a/token"))), "API_KEY=[REDACTED]\n")

    def test_granted_file_stays_unchangeable(self):
        self.write("web/.env.local", "A=1\n")
        self.allow_secret(".env.local")
        for code in ["echo MARK >> .env.local", "mv .env.local moved", "ln .env.local linked", "mv web moved"]:
            with self.subTest(code):
                self.assert_no_grant(self.script(f"{code}; exit 0"), "secret file", status=123)
        self.assertEqual((self.project / ".env.local").read_text(), f"VITE_API_KEY={SECRET}\n")

    def test_command_that_names_the_file_still_asks(self):
        self.allow_secret(".env.local")
        self.assertEqual(self.check("cat .env.local", "--mode", "auto")["verdict"], "ask")

    def test_link_with_a_granted_name_uncovers_nothing(self):
        self.write("terraform.tfstate", "placeholder\n")
        self.write(self.home / "other/.env", "A=placeholder\n")
        for glob in [".env.*", ".env.link", self.project / ".env.link"]:
            self.allow_secret(glob)
            for target in ["terraform.tfstate", "../.ssh/id_ed25519", "../other/.env"]:
                with self.subTest(glob=glob, target=target):
                    (self.project / ".env.link").unlink(missing_ok=True)
                    (self.project / ".env.link").symlink_to(target)
                    result = self.auto(self.script("cat .env.link"))
                    self.assertEqual((result.returncode, result.stdout), (1, ""))

    def test_linked_secret_file_can_be_granted(self):
        (self.project / ".env.local").rename(self.project / "values")
        (self.project / ".env.local").symlink_to("values")
        self.assert_grant_works("./build-site", "allow_secret = values", status=123)
        self.allow_secret(".env.local")
        self.assertEqual(self.succeeds(self.auto("./build-site")), "built with [REDACTED]\n")

    def test_reads_are_not_monitored_when_every_file_is_granted(self):
        self.allow_secret(".env.local")
        self.write(self.home / "notes.txt", "")
        self.succeeds(self.auto(self.script("cat .env.local")))
        self.assertNotIn("blocked", self.auto(self.script("cat ~/notes.txt")).stderr)

    def test_git_does_not_stage_a_granted_file(self):
        self.allow_secret(".env.local")
        # The second pattern matches only a directory, and the third overrides the exclude file.
        for patterns, status in [("", 0), (".env.local/\n", 0), ("!.env.local\n", 128)]:
            self.write(".gitignore", patterns)
            for _ in range(2):
                self.assertEqual(self.auto("git add -A").returncode, status)
                self.assertNotIn(".env.local", self.git("ls-files"))


class Reports(GrantTest):
    def setUp(self):
        super().setUp()
        self.notes = self.write(self.home / "notes.txt", "")

    def test_statuses(self):
        self.write(".env", "A=placeholder\n")
        cases = {
            "open('project/.env')": 123,
            "open('project/.env', 'a')": 123,
            "open('project/.git/hooks/MARK', 'a')": 123,
            "open('notes.txt')": 0,
            "open('MARK', 'a')": 0,
            CONNECT_TO_HOST: 0,
        }
        for code, expected in cases.items():
            with self.subTest(code):
                result = self.auto(self.write_ignoring(code))
                self.assertEqual((result.returncode, bool(result.stderr)), (expected, bool(expected)))
                result = self.auto(self.write_ignoring(code, status=7))
                self.assertEqual(result.returncode, 7)
                self.assertIn("the sandbox blocked", result.stderr)

    def test_only_the_users_secret_line_keeps_the_status(self):
        self.write(".env", "A=placeholder\n")
        self.write(".gatedsh.ini", "[paths]\nsecret = .env\n")
        for config, expected in [("", 123), ("[paths]\nsecret = .env\n", 0)]:
            self.configure(config)
            for mode in "ra":
                result = self.auto(self.write_ignoring(f"open('project/.env', {mode!r})"))
                self.assertEqual(result.returncode, expected)
                self.assertIn(f"secret file {self.project}/.env", result.stderr)

    def test_failure_behind_a_pipe_is_reported_after_a_successful_run(self):
        for command in [
            "./tool 2>&1 | tail -1",
            "./tool; echo $?",
            "./tool || true",
            "sh -c './tool | cat'",
            "echo $(./tool)",
        ]:
            with self.subTest(command):
                self.write_python("pass", "tool")
                self.succeeds(self.auto(command))
                self.write_python("open('notes.txt')", "tool")
                result = self.auto(command)
                self.assertEqual(result.returncode, 0)
                self.assertIn(f"blocked a read of {self.notes}", result.stderr)

    def test_rerun_after_a_failure_names_the_cause(self):
        self.write_python("pass", "tool")
        command = "cd . && ./tool 'a|b' 2>&1 >/dev/null && true"
        self.succeeds(self.auto(command))
        self.write_python("open('notes.txt')", "tool")
        self.assertNotIn("blocked", self.auto(command).stderr)
        self.assertIn(f"blocked a read of {self.notes}", self.auto(command).stderr)

    def test_trace_lists_ignored_accesses(self):
        for index in range(8):
            self.write(self.home / f"data/{index}", "")
        command = self.script("cat ~/data/* 2>/dev/null")
        self.assertIn("and 3 more; --trace", self.auto(command).stderr)
        self.assertEqual(self.auto(command, "--trace").stderr.count("blocked a read"), 8)
        result = self.auto(self.write_ignoring("open('notes.txt')"), "--trace")
        self.assertEqual((result.returncode, extract_grant_lines(result.stderr)[1:]), (0, [f"read = {self.notes}"]))

    def test_ignored_settings_file_is_reported_on_every_run(self):
        path = self.write(self.home / ".config/tool/settings.xml", f"<s><password>{SECRET}</password></s>\n")
        command = self.write_ignoring(f"open({str(path)!r})")
        for _ in range(2):
            result = self.auto(command)
            self.assertEqual(result.returncode, 0)
            self.assertIn(f"blocked a read of {path}", result.stderr)

    def test_ordinary_failure_lists_no_incidental_access(self):
        if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 15):
            self.skipTest("the exit status of a blocked process needs Linux 6.15")
        self.write(self.home / ".local/lib/tool/module.py", "")
        self.write(self.home / ".npm/_logs/a", "")
        telemetry = shlex.quote(f"try:\n    {CONNECT_TO_HOST}\nexcept OSError:\n    pass")
        command = self.script(
            f"python3 -c {telemetry}\n"
            "touch ~/.npm/_update-notifier-last-checked 2>/dev/null\n"
            "PYTHONPATH=~/.local/lib/tool exec python3 -c 'import module; exit(1)'"
        )
        result = self.auto(command)
        self.assertEqual((result.returncode, result.stderr), (1, ""))

    def test_secret_values_in_paths_are_redacted(self):
        self.write(".env", f"API_KEY={SECRET}\n")
        self.configure("[sandbox]\nallow_secret = .env\n")
        token = "ghp_" + "a1B2c3" * 6
        result = self.auto(self.script(f". ./.env; mkdir ~/.$API_KEY ~/.{token}-x 2>/dev/null"))
        self.assertEqual(result.stderr.count("[REDACTED]"), 2, result.stderr)
        stored = [path.read_text() for path in [self.state / "audit.jsonl", *self.state.glob("requests/*")]]
        self.assertNotRegex("".join([result.stderr, *stored]), f"{SECRET}|{token}")

    def test_audit_log_names_what_was_blocked(self):
        request_id = find_request_id(self.auto(self.write_python("open('notes.txt')")).stderr)
        record = self.log()[-1]
        self.assertEqual((record["event"], record["request"]), ("exit", request_id))
        self.assertEqual(record["blocked"], f"a read of {self.notes}")
        self.assertIn(f"blocked a read of {self.notes}", self.gatedsh("log").stdout)


class Requests(GrantTest, ServerTest):
    def setUp(self):
        super().setUp()
        self.write(self.home / "data/a.txt", "content\n")
        self.command = self.script("cat ~/data/a.txt && probe")

    def submit_blocked(self, command=None):
        result = self.auto(command or self.command)
        self.assertNotEqual(result.returncode, 0)
        self.assertIsNotNone(find_request_id(result.stderr), result.stderr)
        return find_request_id(result.stderr)

    def test_approval_adds_the_grants_for_one_run(self):
        request_id = self.submit_blocked()
        self.assertRegex(self.gatedsh("approve", "--list").stdout, f"{request_id}.*script.*a.txt")
        question = self.approve(request_id)
        self.assertRegex(question, rf"(?s)blocked +a read of {self.home}/data/a.txt.*read = {self.home}/data\n.*kept")
        self.assertEqual(self.runs(), 0)
        self.assertEqual(self.auto(f"{self.command} other").returncode, 1)
        self.assertEqual(self.succeeds(self.auto(self.command)), "content\n")
        decision = self.log()[-2]
        self.assertEqual([decision[key] for key in ("approver", "scope", "sandbox")], ["approve", "once", "workspace"])
        self.assertEqual((self.runs(), self.ran_unconfined(), self.ini.read_text()), (1, False, ""))
        self.assertEqual(self.submit_blocked(), request_id)

    def test_second_request_keeps_the_first_grant(self):
        self.write(".env", "A=1\n")
        command = self.script("cat ~/data/a.txt && cat .env")
        for _ in range(2):
            self.approve(self.submit_blocked(command))
        self.assertEqual(self.succeeds(self.auto(command)), "content\nA=1\n")

    def test_always_stores_the_grants(self):
        self.configure("# comment\r\n[run]\r\ntimeout = 60\r\n")
        self.write(".env", "A=1\n")
        command = self.script("cat ~/data/a.txt .env")
        self.approve(self.submit_blocked(command), "a")
        expected = (
            f"# comment\n[run]\ntimeout = 60\n\n[sandbox {self.project}]\nallow_secret = .env\n\n"
            f"[paths {self.project}]\nread = {self.home}/data\n"
        )
        self.assertEqual(self.ini.read_bytes().decode(), expected.replace("\n", "\r\n"))
        for _ in range(2):
            self.succeeds(self.auto(command))

    def test_protected_file_needs_a_run_without_sandbox(self):
        command = self.script("touch .git/hooks/MARK && probe")
        question = self.approve(self.submit_blocked(command))
        self.assertIn("none: it runs with all your rights", question)
        self.assertNotIn("always", question)
        self.succeeds(self.auto(command))
        self.assertTrue(self.ran_unconfined())
        self.assertEqual(self.log()[-1]["sandbox"], "none")
        self.submit_blocked(command)

    def test_possible_telemetry_does_not_remove_the_sandbox(self):
        command = self.write_python(f"try:\n    {CONNECT_TO_HOST}\nexcept OSError:\n    open('data/a.txt')")
        self.assertIn("kept, with only these grants", self.approve(self.submit_blocked(command)))

    def test_approval_does_not_cover_a_changed_script(self):
        self.approve(self.submit_blocked(self.script("touch .git/hooks/MARK")))
        self.succeeds(self.auto(self.script("probe")))
        self.assertFalse(self.ran_unconfined())

    def test_approval_does_not_answer_an_ask(self):
        self.approve(self.submit_blocked())
        self.assertEqual(self.gate(self.command).returncode, 123)
        self.assertEqual(self.auto(self.command, "--no-sandbox").returncode, 123)

    def test_refusal_is_delivered_once(self):
        self.approve(self.submit_blocked(), "n")
        result = self.auto(self.command)
        self.assertEqual((result.returncode, find_request_id(result.stderr)), (1, None))
        self.assertIn("the user refused", result.stderr)
        self.submit_blocked()

    def test_unattended_deny_neither_files_nor_uses_a_request(self):
        self.approve(self.submit_blocked())
        self.configure("[approval]\nunattended = deny\n")
        result = self.auto(self.command)
        self.assertEqual((result.returncode, find_request_id(result.stderr)), (1, None))
        self.assertTrue(extract_grant_lines(result.stderr))

    def test_request_written_by_version_0_2_opens(self):
        request = {
            "state": "pending", "binding": "ab" * 32, "guard": "", "text": "Old question\n", "summary": "old",
            "run": None, "rules": ["probe"], "workspace": str(self.project), "config_file": str(self.ini),
            "lifetime": 900000, "version": 1, "expires": int(time.time() + 900) * 1000,
        }  # fmt: skip
        self.write(self.state / "requests/abababab", json.dumps(request))
        self.assertIn("Old question", self.approve("abababab", "a"))
        self.assertEqual(self.ini.read_text(), f"[rules {self.project}]\nallow = probe\n")

    def test_start_without_an_answer_makes_one_system_call(self):
        trace = self.home / "trace"
        self.succeeds(self.call(["strace", "-o", trace, self.binary, "--", "cat README.md"]))
        self.assertEqual(trace.read_text().count("/requests"), 1)

    def test_hook_rewrite(self):
        payload = {
            "session_id": "s1", "cwd": str(self.project), "hook_event_name": "PreToolUse",
            "permission_mode": "default", "tool_name": "Bash", "tool_input": {"command": self.command},
        }  # fmt: skip

        def run_through_hook():
            env = {"CLAUDE_PROJECT_DIR": str(self.project)}
            reply = json.loads(
                self.succeeds(self.gatedsh("hook", "--mode", "auto", input=json.dumps(payload), env=env))
            )
            return self.call(["bash", "-c", reply["hookSpecificOutput"]["updatedInput"]["command"]])

        self.approve(find_request_id(run_through_hook().stderr))
        self.assertEqual(self.succeeds(run_through_hook()), "content\n")
        self.assertEqual(run_through_hook().returncode, 1)

    def test_mcp_run(self):
        self.write(".env.local", f"VITE_API_KEY={SECRET}\n")
        self.write("build-site", BUNDLER)
        self.serve("--mode", "auto", elicitation={})
        self.begin("./build-site")
        reply = self.receive()
        self.assertEqual((reply["result"]["structuredContent"]["status"], reply["result"]["isError"]), (123, True))
        self.assertIn("allow_secret = .env.local", text_of(reply))
        self.approve(find_request_id(text_of(reply)))
        self.begin("./build-site", id=2)
        output = self.receive()["result"]["structuredContent"]
        self.assertEqual((output["status"], output["stdout"]), (0, "built with [REDACTED]\n"))


class PathGrantsUnprivileged(PathGrants):
    unprivileged = True


class SecretGrantsUnprivileged(SecretGrants):
    unprivileged = True


class ReportsUnprivileged(Reports):
    unprivileged = True


class RequestsUnprivileged(Requests):
    unprivileged = True


class WithoutUserNamespaces(GrantTest):
    unprivileged = True
    kernel = "no-namespaces"

    def test_udp_has_advice(self):
        command = self.write_python("import socket; socket.socket(type=socket.SOCK_DGRAM).bind(('127.0.0.1', 0))")
        self.assert_no_grant(command, "user namespaces")
