"""Known secret values are replaced in gatedsh's own stdout and stderr."""

import contextlib
import itertools
import json
import os
import pty
import re
import signal
import subprocess
import termios

from consent_support import Terminal
from sandboxing import SandboxTest

MASK = "[REDACTED]"
NOTICE = "gatedsh: masked secret values in the output as [REDACTED]\n"
PASSWORD = "remote7placeholder"
REMOTE = f"https://user:{PASSWORD}@git.example.invalid/a.git"


class MaskingTest(SandboxTest):
    unprivileged = True

    def commit(self, name, content):
        self.write(name, content)
        self.git("add", "-f", name)
        self.git("commit", "-qm", "change")

    def approve_everything(self):
        approver = self.write(self.home / "approver", "#!/bin/sh\ncat >/dev/null; echo true\n")
        self.configure(f"[approval]\nprogram = {approver}\n")

    def assert_masked(self, command, *secrets, flags=()):
        """The result equals bash's, but for the secrets, at least one of which bash prints."""
        expected = self.call(["bash", "-c", command])
        self.assertTrue(any(secret in expected.stdout for secret in secrets), (command, expected))
        for secret in secrets:
            expected.stdout = expected.stdout.replace(secret, MASK)
        done = self.gate(command, *flags)
        self.assertEqual(
            (done.returncode, done.stdout, done.stderr),
            (expected.returncode, expected.stdout, expected.stderr + NOTICE),
            command,
        )


class GitConfig(MaskingTest):
    def test_url_password_is_masked(self):
        self.git("remote", "add", "origin", REMOTE)
        for command in [
            "git remote -v",
            "git remote get-url origin",
            "git config --list",
            "git -C src config remote.origin.url",
            "git var -l | grep remote",
            "cat .git/config",
            "cd .git && tail -n 3 config",
            "grep -r example .git",
        ]:
            self.assert_masked(command, PASSWORD)

    def test_headers_tokens_includes_and_user_config_are_masked(self):
        self.git("config", "http.extraHeader", "AUTHORIZATION: basic aGVhZGVyOjE=")
        self.git("config", "--global", "github.token", "user-placeholder")
        self.git("config", "--global", "url.https://token7placeholder@host/.insteadOf", "https://host/")
        self.write(".git/extra", '\ufeff[remote "b"]\r\nurl = https://u:included-placeholder@host/\r\n')
        self.git("config", "include.path", "extra")
        secrets = ["aGVhZGVyOjE=", "user-placeholder", "token7placeholder", "included-placeholder"]
        self.assert_masked("git config --list", *secrets)
        self.assert_masked("cat ~/.gitconfig", *secrets)

    def test_recursive_search_enters_a_nested_repository(self):
        (self.project / ".env").unlink()
        self.git("init", "-q", "clones/a")
        self.git("-C", "clones/a", "remote", "add", "origin", REMOTE)
        self.assert_masked("grep -r example.invalid .", PASSWORD)
        self.assert_masked("find clones -name config -exec cat {} +", PASSWORD)

    def test_secret_pair_in_the_environment_is_dropped(self):
        env = {
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": f"url.{REMOTE}.insteadOf",
            "GIT_CONFIG_VALUE_0": "short:",
            "GIT_CONFIG_KEY_1": "user.name",
            "GIT_CONFIG_VALUE_1": "kept",
        }
        output = self.succeeds(self.gate("git status -s >/dev/null && git config -l", env=env))
        self.assertIn("user.name=kept\n", output)
        self.assertNotIn("short:", output)

    def test_short_password_is_masked_only_in_its_url(self):
        self.git("remote", "add", "origin", "https://user:git@git.example.invalid/a.git")
        done = self.gate("git remote get-url origin")
        self.assertEqual(done.stdout, f"https://user:{MASK}@git.example.invalid/a.git\n")

    def test_command_that_prints_no_secret_has_no_parent(self):
        def has_parent(command):
            return int(self.succeeds(self.gate(f"{command} >/dev/null; echo $PPID"))) != os.getpid()

        self.commit("README.md", "text\n")
        self.commit(".npmrc", "save-exact=true\n")
        self.assertEqual([c for c in ["git remote -v", "git log -p", "git diff"] if has_parent(c)], [])
        self.git("remote", "add", "origin", REMOTE)
        self.commit(".env.production", "KEY=first7placeholder\n")
        quiet = [
            "cat README.md",
            "git status",
            "git log --oneline",
            "git diff --stat",
            "grep -r --include=*.c --exclude-dir=.git int .",
        ]
        self.assertEqual([c for c in [*quiet, "git remote -v"] if has_parent(c)], ["git remote -v"])


class TrackedFiles(MaskingTest):
    SECRETS = tuple(f"{name}7placeholder" for name in ["first", "second", "deleted", "stashed", "staged", "edited"])

    def setUp(self):
        super().setUp()
        self.commit("src/a.c", "int port = 3000; // production\n")
        self.commit(".env.production", "KEY=first7placeholder\nPORT=3000\nNODE_ENV=production\n")
        self.commit("apps/web/.npmrc", "//registry.invalid/:_authToken=deleted7placeholder\n")
        self.git("rm", "-q", "apps/web/.npmrc")
        self.commit(".env.production", "KEY=second7placeholder\n")
        self.write(".env.production", "KEY=stashed7placeholder\n")
        self.git("stash", "-q")
        self.write(".env.production", "KEY=staged7placeholder\n")
        self.git("add", ".env.production")

    def assert_every_version_is_masked(self):
        self.git("config", "--global", "stash.showPatch", "true")
        blob = self.git("rev-parse", "HEAD~:.env.production").strip()
        for command in [
            "git log -p",
            "git log -p | grep KEY",
            "git -C src show HEAD~2",
            "git diff --cached",
            "git diff HEAD~2 HEAD",
            "git grep -h KEY",
            "git grep KEY HEAD~",
            "git stash show -p",
            "git stash show",
            "git status -v",
            "git format-patch --stdout -2",
            f"git cat-file -p {blob}",
        ]:
            self.assert_masked(command, *self.SECRETS)

    def test_every_version_is_masked(self):
        self.assert_every_version_is_masked()

    def test_split_index(self):
        self.git("update-index", "--split-index")
        self.assert_every_version_is_masked()
        self.assertEqual(self.gate("git status -s").stdout, self.git("status", "-s"))

    def test_sparse_index(self):
        self.commit("other/.env", "KEY=sparse7placeholder\n")
        self.git("sparse-checkout", "set", "--sparse-index", "src")
        self.assert_masked("git grep --cached KEY", "sparse7placeholder", *self.SECRETS)
        self.assertEqual(self.gate("git status -s").stdout, self.git("status", "-s"))

    def test_colored_match_inside_a_value(self):
        done = self.gate("git grep --color=always 7place")
        self.assertIn(MASK, done.stdout)
        self.assertNotIn("holder", done.stdout)

    def test_edit_runs_masked_unless_it_could_be_cut_or_saved(self):
        self.write(".env.production", "KEY=edited7placeholder\n")
        self.assert_masked("git diff", *self.SECRETS)
        self.assert_masked("git grep KEY", *self.SECRETS)
        commands = ["git diff | cut -c1-20", "git diff >out", "git diff --output=out", "git grep -o 'KEY=....'"]
        self.assertEqual({v["rule"] for v in self.verdicts(commands, "--mode", "auto")}, {"secret-read"})

    def test_naming_a_secret_file_asks(self):
        commands = [
            "git show HEAD:.env.production",
            "git show :.env.production",
            "git show :0:.env.production",
            "git -C src show HEAD:../.env.production",
            "git cat-file -p 'HEAD@{12:00}:deleted/.env'",
            "git diff HEAD:.env.production HEAD~:.env.production",
            "git log -p -- ':(top).env.production'",
            "git blame .env.production",
            "for c in $(git rev-list HEAD); do git show $c:.env.production; done",
        ]
        for command, verdict in zip(commands, self.verdicts(commands), strict=True):
            self.assertEqual((verdict["verdict"], verdict["rule"]), ("ask", "secret-read"), command)
        others = ["git show HEAD:src/a.c", "git show HEAD:.env.example", "git log -p -- ':!.env.production'"]
        self.assertEqual({verdict["verdict"] for verdict in self.verdicts(others)}, {"allow"})

    def test_cached_search_sees_later_commits_and_stores_no_value(self):
        self.assert_masked("git log -p", *self.SECRETS)
        self.assert_masked("git log -p", *self.SECRETS)
        self.commit(".env.production", "KEY=later7placeholder\n")
        self.commit(".env.production", "")
        self.assert_masked("git log -p", "later7placeholder", *self.SECRETS)
        [cache] = (self.home / ".local/state/gatedsh/secret-blobs-v1").iterdir()
        self.assertNotIn(b"placeholder", cache.read_bytes())
        cache.write_bytes(cache.read_bytes()[:-100])
        self.assert_masked("git log -p", "later7placeholder", *self.SECRETS)

    def test_unreachable_commit(self):
        self.write(".env.production", "KEY=dangling7placeholder\n")
        commit = self.git("stash", "create").strip()
        self.git("checkout", ".env.production")
        self.assert_masked(f"git diff HEAD {commit[:8]}", "dangling7placeholder", *self.SECRETS)
        self.write(".env.production", "KEY=unlisted7placeholder\n")
        self.git("stash", "create")
        self.git("checkout", ".env.production")
        self.assert_masked("git cat-file --batch-all-objects --batch | grep -a unlisted", "unlisted7placeholder")

    def test_deepened_shallow_clone_and_partial_clone(self):
        self.git("config", "uploadpack.allowFilter", "true")
        origin = f"file://{self.project}"
        self.git("clone", "-q", "--depth=1", origin, "shallow")
        self.assert_masked("git -C shallow log -p", *self.SECRETS)
        self.git("-C", "shallow", "fetch", "-q", "--unshallow")
        self.assert_masked("git -C shallow log -p", *self.SECRETS)
        self.git("clone", "-q", "--filter=blob:none", origin, "partial")
        self.assert_masked("git -C partial grep KEY HEAD", *self.SECRETS)
        self.approve_everything()
        output = self.succeeds(self.gate("git -C partial log -p", "--no-sandbox"))
        self.assertIn(f"-KEY={MASK}\n", output)
        self.assertNotIn("placeholder", output)

    def test_search_starts_no_program_that_the_repository_names(self):
        mark = self.scratch_in_temp() / "MARK"
        program = self.write("program", f"#!/bin/sh\ntouch {mark}\n")
        for key in ["core.fsmonitor", "diff.external", "gpg.program", "core.pager"]:
            self.git("config", key, str(program))
        self.assertIn(MASK, self.gate("git log -p").stdout)
        self.assertFalse(mark.exists())

    def remove_object(self, name):
        object_id = self.git("rev-parse", name).strip()
        (self.project / ".git/objects" / object_id[:2] / object_id[2:]).unlink()

    def test_missing_tree_leaves_the_other_versions_masked(self):
        self.git("config", "--global", "stash.showPatch", "true")
        self.remove_object("HEAD~3^{tree}")
        for command in [
            "git log -p",
            "git log -p -1",
            "git log -p --graph -1",
            "git log -p | head -n 20",
            "git -C src show",
            "git show stash",
            "git diff HEAD~ -- .",
            "git diff --cached",
            "git status -v",
            "git grep KEY HEAD~",
            "git stash show -p",
            "git format-patch --stdout -1",
            f"git cat-file -p {self.git('rev-parse', 'HEAD~:.env.production')}",
        ]:
            with self.subTest(command):
                expected = self.call(["bash", "-c", command])
                done = self.gate(command)
                self.assertEqual(done.returncode, expected.returncode, done.stderr)
                self.assertEqual(done.stdout, re.sub(r"[a-z]+7placeholder", MASK, expected.stdout))
                self.assertIn(MASK, done.stdout)

    def test_renamed_file_is_masked_without_a_search_of_history(self):
        self.git("commit", "-qm", "change")
        self.git("mv", ".env.production", ".env.old")
        self.commit(".env.old", "KEY=staged7placeholder\nB=renamed7placeholder\n")
        self.git("rm", "-q", ".env.old")
        self.git("commit", "-qm", "change")
        self.remove_object("HEAD~6^{tree}")
        self.assert_masked("git show -M HEAD~", "renamed7placeholder", *self.SECRETS)

    def test_oversized_version_stops_only_a_command_that_reaches_it(self):
        for content in ["#" * (33 << 20), "KEY=first7placeholder\n", "KEY=second7placeholder\n"]:
            self.commit(".env.production", content)
        self.assert_masked("git show", *self.SECRETS)
        done = self.gate("git log -p")
        self.assertEqual((done.returncode, done.stdout), (125, ""))
        self.assertIn("cannot find the secret values to mask", done.stderr)

    def test_partial_clone_that_fetches_in_the_sandbox(self):
        self.require_workspace_sandbox()
        self.git("config", "--global", "uploadpack.allowFilter", "true")
        origin = self.home / "origin.git"
        self.git("clone", "-q", "--bare", ".", origin)
        cases = itertools.product(["blob:none", "tree:0"], ["git log -p", "git show HEAD~2", "git grep KEY HEAD~"])
        for index, (object_filter, command) in enumerate(cases):
            clone = self.home / f"clone{index}"
            self.git("clone", "-q", f"--filter={object_filter}", f"file://{origin}", clone)
            output = self.succeeds(self.auto(command, cwd=clone))
            self.assertIn(MASK, output, (object_filter, command))
            self.assertNotIn("placeholder", output, (object_filter, command))

    def test_linked_worktree_starts_from_the_main_cache(self):
        self.assert_masked("git log -p", *self.SECRETS)
        self.git("worktree", "add", "-q", "linked")
        self.assert_masked("git -C linked log -p", *self.SECRETS)

    def test_approval_unmasks_only_the_file_that_it_was_for(self):
        self.approve_everything()
        done = self.gate("git show HEAD:.env.production; git log -p")
        self.assertTrue(done.stdout.startswith("KEY=second7placeholder\n"), done)
        self.assertIn(f"_authToken={MASK}", done.stdout)
        self.assert_masked("touch MARK; git log -p", *self.SECRETS)

    def call_hook(self, command, **members):
        call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": str(self.project), **members}
        payload = json.dumps({**call, "tool_input": {"command": command}})
        output = self.succeeds(self.gatedsh("hook", input=payload))
        return json.loads(output)["hookSpecificOutput"] if output else None

    def run_rewrite(self, reply):
        return self.call(["bash", "-c", reply["updatedInput"]["command"]])

    def test_hook_does_not_allow_it_in_the_host_shell(self):
        self.assertIn(f"KEY={MASK}", self.run_rewrite(self.call_hook("git log -p")).stdout)

    def test_approval_in_the_hosts_prompt_runs_masked_once(self):
        for command in ["cat .env; git log -p", "touch MARK; git log -p", "cd src && touch MARK && git log -p"]:
            reply = self.call_hook(command)
            self.assertEqual(reply["permissionDecision"], "ask")
            # If the user declines, neither the command nor its rewrite has an approval.
            self.assertEqual(self.gate(command).returncode, 123)
            self.assertEqual(self.call_hook(reply["updatedInput"]["command"])["permissionDecision"], "deny")
            output = self.succeeds(self.run_rewrite(reply))
            self.assertIn(f"KEY={MASK}", output)
            self.assertNotIn("7placeholder", output)
            self.assertEqual(self.run_rewrite(reply).returncode, 123)

    def test_stored_approval_is_rewritten(self):
        command = "cat .env; git log -p"
        refusal = self.call_hook(command, permission_mode="dontAsk")["permissionDecisionReason"]
        user = Terminal(self, [self.binary, "approve", re.search(r"gatedsh approve (\w+)", refusal)[1]])
        user.answer("y")
        self.assertEqual(user.finish(), 0, user.screen)
        reply = self.call_hook(command, permission_mode="dontAsk")
        self.assertEqual(reply["permissionDecision"], "allow")
        output = self.succeeds(self.run_rewrite(reply))
        self.assertIn("PASSWORD=placeholder", output)
        self.assertNotIn("7placeholder", output)

    def test_unproved_command_is_left_to_host_and_ask_is_rewritten_in_its_sandbox(self):
        self.assertIsNone(self.call_hook("./run.sh"))
        self.write(".claude/settings.json", '{"sandbox": {"enabled": true}}')
        self.assertIn("updatedInput", self.call_hook("cat .env; git log -p"))


class RepositoryWithoutSecrets(MaskingTest):
    def setUp(self):
        super().setUp()
        for index in range(3):
            self.commit("src/a.c", f"int a = {index};\n")

    def assert_same_as_bash(self, command, *flags, **options):
        done = self.gate(command, *flags, **options)
        expected = self.call(["bash", "-c", command], **options)
        self.assertEqual(
            (done.returncode, done.stdout, done.stderr), (expected.returncode, expected.stdout, expected.stderr)
        )

    def test_treeless_clone(self):
        self.git("config", "uploadpack.allowFilter", "true")
        self.git("clone", "-q", "--filter=tree:0", f"file://{self.project}", "clone")
        for command in ["git diff HEAD", "git diff --cached", "git status -v", "git grep int HEAD"]:
            self.assert_same_as_bash(command, cwd=self.project / "clone")
        for command in ["git show", "git log -p", "git blame src/a.c"]:
            self.assert_same_as_bash(command, "--mode", "bypass", cwd=self.project / "clone")

    def test_repository_that_git_refuses(self):
        for command in ["git show", "git log -p", "git diff HEAD"]:
            self.assert_same_as_bash(command, env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"})

    def test_unknown_code_starts_no_git_and_lists_no_refs(self):
        self.require_workspace_sandbox()
        command, trace = self.script(":"), self.home / "trace"

        def has_no_search():
            tracer = ["strace", "-o", trace, "-e", "trace=openat,memfd_create"]
            self.succeeds(self.call([*tracer, self.binary, "--mode", "auto", "--", command]))
            return not re.search(r'memfd_create\("input"|\.git/refs', trace.read_text())

        # The first run searches, and so does one within the timestamp granularity of a commit.
        self.wait_until(has_no_search)


class Streams(MaskingTest):
    def setUp(self):
        super().setUp()
        self.git("remote", "add", "origin", REMOTE)
        self.configure("[rules]\nallow = ./script\n")

    def start(self, code, **options):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        argv = [self.binary, "--", self.script(code)]
        process = self.enterContext(subprocess.Popen(argv, **self.process_options(**{**streams, **options})))
        self.addCleanup(process.kill)
        return process

    def test_value_split_across_writes_and_prompt_without_newline(self):
        process = self.start(f"printf 'Name? {PASSWORD[:9]}'; read; printf '{PASSWORD[9:]} {PASSWORD[:5]}'; exit 7")
        self.assertEqual(process.stdout.read(6), b"Name? ")
        self.assertEqual(process.communicate(b"\n")[0].decode(), f"{MASK} {PASSWORD[:5]}")
        self.assertEqual(process.returncode, 7)

    def test_binary_output_is_exact(self):
        content = bytes(range(256)) * 4000 + PASSWORD[:-1].encode()
        self.write("data", content)
        done = self.gate(self.script("cat data"), text=False)
        self.assertEqual((done.stdout, done.stderr), (content, b""))

    def test_streams_stay_apart_and_keep_their_order_in_one_file(self):
        command = self.script(f"for i in $(seq 200); do echo out$i; echo {PASSWORD}$i >&2; done")
        done = self.gate(command)
        self.assertEqual(done.stdout, "".join(f"out{i}\n" for i in range(1, 201)))
        self.assertEqual(done.stderr, "".join(f"{MASK}{i}\n" for i in range(1, 201)) + NOTICE)
        done = self.gate(command, capture_output=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.stdout, "".join(f"out{i}\n{MASK}{i}\n" for i in range(1, 201)) + NOTICE)

    def test_output_cap_cannot_cut_a_value(self):
        done = self.gate(self.script(f"echo {PASSWORD}; seq 1000; echo {PASSWORD}"), "--max-output", "24")
        self.assertRegex(done.stdout, r"(?s)^\[REDACTED\]\n1\n.*left out.*\[REDACTED\]\n$")

    def test_timeout_and_signal(self):
        done = self.gate(self.script(f"echo {PASSWORD}; sleep 300"), "--timeout", "3")
        self.assertEqual((done.returncode, done.stdout), (124, f"{MASK}\n"))
        self.assertEqual(self.gate(self.script("kill -TERM $$")).returncode, -signal.SIGTERM)

    def test_closed_reader_ends_the_command(self):
        process = self.start("exec yes")
        process.stdout.close()
        self.assertEqual(process.wait(60), -signal.SIGPIPE)

    def test_background_job_keeps_its_output(self):
        process = self.start(f"{{ read; echo {PASSWORD}; }} <&0 &")
        self.assertEqual(process.wait(60), 0)
        self.assertEqual(process.communicate(b"\n")[0].decode(), f"{MASK}\n")

    def test_terminal_input_reaches_the_command(self):
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        code = f"test -t 0 && printf 'Name? '; read name; echo $name {PASSWORD}"
        process = self.start(code, stdin=slave, stdout=slave, stderr=slave)
        self.addCleanup(os.close, slave)
        self.assertEqual(os.read(master, 100), b"Name? ")
        os.write(master, b"me\n")
        self.assertEqual(process.wait(60), 0)
        output = b""
        while b"gatedsh:" not in output:
            output += os.read(master, 1000)
        self.assertIn(f"me {MASK}\r\n".encode(), output)

    def run_on_terminal(self, command):
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        termios.tcsetwinsize(slave, (30, 100))
        options = self.process_options(env={"TERM": "xterm"}, stdin=slave, stdout=slave, stderr=slave)
        with subprocess.Popen([self.binary, "--", command], **options):
            os.close(slave)
            output = b""
            with contextlib.suppress(OSError):
                while chunk := os.read(master, 65536):
                    output += chunk
        return output.decode(), termios.tcgetattr(master)

    def test_terminal_stays_a_terminal(self):
        code = f"test -t 1 -a -t 2 && stty size <&1; echo {PASSWORD} >&2; stty -echo <&1; seq 20000"
        output, modes = self.run_on_terminal(self.script(code))
        expected = f"30 100\n{MASK}\n" + "".join(f"{i}\n" for i in range(1, 20001)) + NOTICE
        self.assertEqual(output, expected.replace("\n", "\r\n"))
        self.assertFalse(modes[3] & termios.ECHO)

    def test_git_keeps_its_colors_and_starts_no_pager(self):
        self.git("config", "--global", "core.pager", "echo paged")
        self.commit(".env.production", "KEY=first7placeholder\n")
        output, _ = self.run_on_terminal("git log -p")
        self.assertIn(f"\x1b[32mKEY={MASK}", output)
        self.assertNotIn("paged", output)

    def test_pipes_and_files_inside_the_command_are_not_altered(self):
        self.succeeds(self.gate(self.script("git remote get-url origin | cat >url")))
        self.assertEqual((self.project / "url").read_text(), f"{REMOTE}\n")

    def test_unconfined_code_that_loads_a_nested_secret_file(self):
        self.write("apps/web/.env", "KEY=nested7placeholder\n")
        self.assert_masked(self.script("cat apps/web/.env"), "nested7placeholder")

    def test_mcp(self):
        client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        call = {"name": "run", "arguments": {"command": "git remote -v"}}
        options = self.process_options(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        with subprocess.Popen([self.binary, "mcp"], **options) as server:
            for number, (method, params) in enumerate([("initialize", client), ("tools/call", call)]):
                message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
                print(json.dumps(message), file=server.stdin, flush=True)
                reply = server.stdout.readline()
        self.assertIn(f"user:{MASK}@", reply)
        self.assertNotIn(PASSWORD, reply)
