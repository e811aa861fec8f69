"""Lines whose commands get a sandbox each. gh is a stub, and its token is a placeholder."""

import json
import os
import shlex
import signal
import subprocess
import time

from undo_support import UndoTest, read_tree

TOKEN = "placeholder-token"
QUERY = "gh pr view 7"
STUB_HEADER = "#!/bin/bash\n"


class CommandSandboxTest(UndoTest):
    def setUp(self):
        super().setUp()
        self.env["GH_TOKEN"] = TOKEN
        self.write(self.home / ".config/gh/hosts.yml", "oauth_token: placeholder\n")
        self.set_client('echo "token length ${#GH_TOKEN}"')

    def set_client(self, code):
        self.write(self.home / "bin/gh", f"{STUB_HEADER}{code}\n")

    def create_program(self, name, code):
        self.write(name, f"{STUB_HEADER}{code}\n")
        return f"./{name}"

    def get_decisions(self, commands):
        results = self.verdicts(commands, "--mode", "auto")
        return {command: result["verdict"] for command, result in zip(commands, results, strict=True)}


class Verdicts(CommandSandboxTest):
    def test_commands_that_pass_alone_are_allowed_together(self):
        commands = [
            f"{QUERY} --json body | python3 -c 'import sys; print(len(sys.stdin.read()))'",
            f"{QUERY} 2>&1 | head -5 | python3 parse.py > out.txt",
            f"{QUERY} > out.json && python3 parse.py < out.json",
            f"make && {QUERY}",
            f"cd src && make; {QUERY} | grep state",
            "git fetch origin && git checkout -b fix",
            "git fetch && npm test",
        ]
        self.assertEqual(self.get_decisions(commands), dict.fromkeys(commands, "allow"))
        for command in commands:
            self.assertEqual(self.check(command, "--mode", "auto")["verdict"], "allow")

    def test_unknown_code_cannot_feed_or_disturb_a_client(self):
        commands = [
            f"python3 make_input.py | {QUERY}",
            f"python3 make_input.py | sort | {QUERY}",
            f"make && {QUERY} < README.md",
            f"make && cat README.md | {QUERY}",
            f"cat README.md | {QUERY} | python3 parse.py",
            f"{QUERY} 2> errors.txt | python3 parse.py",
            "git fetch 2>&1 | python3 parse.py",
            f"{QUERY} | python3 parse.py | {QUERY}",
        ]
        self.assertEqual(self.get_decisions(commands), dict.fromkeys(commands, "ask"))

    def test_text_that_needs_bash_still_needs_one_sandbox(self):
        for command in (f"make && {QUERY} $HOME", f"(make) && {QUERY}", f"make *.c && {QUERY}"):
            self.assertEqual(self.check(command, "--mode", "auto")["rule"], "mixed", command)
        self.assertEqual(self.gatedsh("--mode", "auto", "-x", "-c", f"./run.sh && {QUERY}").returncode, 123)

    def test_undo_shares_no_line_with_a_writer(self):
        self.env["PATH"] = f"{self.binary.parent}:{self.env['PATH']}"
        expected = {"gatedsh undo": "allow", "make && gatedsh undo": "ask", "git fetch; gatedsh undo": "ask"}
        self.assertEqual(self.get_decisions(list(expected)), expected)

    def test_hook_rewrites_the_line(self):
        self.configure("[gate]\nmode = auto\n")
        for command, is_rewritten in ((f"{QUERY} | python3 parse.py", True), (f"python3 a.py | {QUERY}", False)):
            payload = {
                "session_id": "session",
                "cwd": str(self.project),
                "hook_event_name": "PreToolUse",
                "permission_mode": "default",
                "tool_name": "Bash",
                "tool_input": {"command": command},
            }
            reply = json.loads(self.succeeds(self.gatedsh("hook", input=json.dumps(payload))) or "{}")
            output = reply.get("hookSpecificOutput", {})
            self.assertEqual(output.get("permissionDecision") == "allow", is_rewritten, reply)
            self.assertEqual("updatedInput" in output, is_rewritten, reply)

    def test_guards_and_other_modes_still_ask(self):
        commands = [f"{QUERY} && make && cat .env", f"make && {QUERY} && gh pr merge 7"]
        self.assertEqual(self.get_decisions(commands), dict.fromkeys(commands, "ask"))
        self.assertEqual(self.check(f"make && {QUERY}", "--mode", "accept-edits")["verdict"], "ask")


class Isolation(CommandSandboxTest):
    def test_only_the_client_has_the_token_and_the_network(self):
        port = self.listener(("127.0.0.1", 0)).getsockname()[1]
        # The client stays until its reader has gone, so that the attempts find it running.
        self.set_client(
            f": <>/dev/tcp/127.0.0.1/{port} && cat ~/.config/gh/hosts.yml >/dev/null &&"
            'echo "$$ ${#GH_TOKEN}" && exec yes'
        )
        attempts = [
            "read(f'/proc/{client}/environ')",
            "open(f'/proc/{client}/mem')",
            "open(f'/proc/{client}/fd/1', 'w')",
            "open(f'/proc/{os.getppid()}/mem')",
            "read(f'/proc/{os.getppid()}/maps')",
            "read(home + '/.config/gh/hosts.yml')",
            f"dial(('127.0.0.1', {port}))",
        ]
        preparation = [
            f"client, length = input().split(); assert length == '{len(TOKEN)}'",
            "assert 'GH_TOKEN' not in os.environ",
            "assert sorted(os.listdir('/proc/self/fd')) == ['0', '1', '2', '3']",
        ]
        self.attempter("attempter", preparation + attempts)
        done = self.auto(f"{QUERY} | ./attempter")
        self.assertEqual(list(json.loads(done.stdout)), attempts, done.stderr)

    def test_client_beside_unknown_code_searches_no_writable_directory(self):
        self.set_client('echo "$PATH"')
        search_path = f"{self.env['PATH']}:{self.project}/bin"
        done = self.auto(f"{QUERY} | {self.create_program('reader', 'cat')}", env={"PATH": search_path})
        self.assertEqual(self.succeeds(done), self.env["PATH"] + "\n")

    def test_unknown_stage_starts_after_the_first_output_of_the_client(self):
        self.set_client("sleep 0.3; ls MARK 2>/dev/null; echo done")
        done = self.auto(f"{QUERY} | {self.create_program('reader', 'touch MARK; cat')}")
        self.assertEqual(self.succeeds(done), "done\n")

    def test_planted_client_does_not_run(self):
        self.write("planted", STUB_HEADER + 'echo "planted [$GH_TOKEN]"\n')
        planter = self.create_program("planter", "cp planted bin/gh")
        done = self.auto(f"{planter} && {QUERY}", env={"PATH": f"{self.project}/bin:{self.env['PATH']}"})
        self.assertEqual((done.returncode, done.stdout), (123, ""))
        self.assertIn("stopped before `gh pr view 7`", done.stderr)

    def test_client_is_judged_again_after_a_writer(self):
        outside = self.write(self.home / "outside.txt", "original\n")
        linker = self.create_program("linker", f"ln -s {outside} out.txt")
        done = self.auto(f"{linker}; {QUERY} > out.txt; touch MARK")
        self.assertEqual(done.returncode, 123, done.stderr)
        self.assertIn("stopped before `gh pr view 7 1>out.txt`", done.stderr)
        self.assertEqual(outside.read_text(), "original\n")
        self.assertFalse((self.project / "MARK").exists())

    def test_proved_command_is_judged_again_after_an_edit(self):
        self.git("init", "-q", "--bare", "inner")
        (self.project / "inner/HEAD").unlink()
        done = self.gate("echo 'ref: refs/heads/main' > inner/HEAD; git -C inner log", "--mode", "accept-edits")
        self.assertEqual(done.returncode, 123, done.stderr)
        self.assertIn("looks like a bare repository", done.stderr)

    def test_allow_rule_unconfines_only_its_command(self):
        self.configure("[rules]\nallow = tool\n[sandbox]\nexclude = tool\n")
        report = 'echo "[$GATEDSH_SANDBOX]"'
        self.write(self.home / "bin/tool", STUB_HEADER + report)
        program = self.create_program("program", report)
        self.assertEqual(self.succeeds(self.auto(f"{program} && tool && {program}")), "[workspace]\n[]\n[workspace]\n")

    def test_redirect_is_opened_inside_the_sandbox(self):
        outside = self.write(self.home / "outside.txt", "original\n")
        linker = self.create_program("linker", f"ln -s {outside} out.txt")
        for prefix in (f"{QUERY}; ", ""):
            (self.project / "out.txt").unlink(missing_ok=True)
            done = self.auto(f"{prefix}{linker}; echo changed > out.txt")
            self.assertIn("out.txt: Permission denied", done.stderr)
            self.assertEqual(outside.read_text(), "original\n")


class IsolationUnprivileged(Isolation):
    unprivileged = True


class Running(CommandSandboxTest):
    def test_results_equal_those_of_bash(self):
        self.set_client('echo "$PWD $OLDPWD $SHLVL $_ $A"; exit ${4:-0}')
        show = self.project / self.create_program("show", 'echo "$PWD $OLDPWD $SHLVL $A $*"; cat; exit ${1:-0}')
        flood = self.create_program("flood", "exec yes")
        commands = [
            f"{QUERY} | {show} 3",
            f"cd src && A=1 {show} && {QUERY} && pwd",
            f"{QUERY} 4 || echo failed; {show}",
            f"{QUERY} 4 | {show}; echo next",
            f"{QUERY}\n./missing\ncd missing\n{show} < missing",
            f"{QUERY} && {show} <<'END' 2>&1\ntext\nEND",
            f"{QUERY}; cd src 2>/dev/null; pwd; {show} >&2",
            f"{QUERY}; {flood} | head -1",
        ]
        for options in ([], ["-e", "-o", "pipefail"]):
            for command in commands:
                with self.subTest(command=command, options=options):
                    actual = self.gatedsh("--mode", "auto", *options, "-c", command)
                    expected = self.call(["bash", *options, "-c", command])
                    self.assertEqual(
                        (actual.returncode, actual.stdout, actual.stderr),
                        (expected.returncode, expected.stdout, expected.stderr),
                    )

    def test_timeout_ends_every_stage(self):
        self.set_client("echo $$; exec sleep 60")
        done = self.auto(f"{QUERY} | {self.create_program('reader', 'head -1; exec sleep 60')}", "--timeout", "3")
        self.assertEqual(done.returncode, 124)
        self.assertEqual(done.stderr.count("timed out"), 1, done.stderr)
        self.assertFalse(os.path.exists(f"/proc/{int(done.stdout)}/cwd"))

    def test_killed_gatedsh_leaves_no_stage(self):
        self.set_client("echo $$; exec sleep 60")
        command = f"{QUERY} | {self.create_program('reader', 'head -1; echo $$; exec sleep 60')}"
        for number in (signal.SIGTERM, signal.SIGKILL):
            options = self.process_options(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
            with subprocess.Popen([self.binary, "--mode", "auto", "--", command], **options) as process:
                paths = [f"/proc/{int(process.stdout.readline())}/cwd" for _ in range(2)]
                started = time.monotonic()
                process.send_signal(number)
                self.assertEqual(process.wait(), -number)
            self.wait_until(lambda paths=paths: not any(map(os.path.exists, paths)))
            self.assertLess(time.monotonic() - started, 50)

    def test_output_cap_covers_the_whole_line(self):
        self.set_client("seq 5000")
        done = self.auto(f"{QUERY}; {self.create_program('counter', 'seq 5001 9999')}", "--max-output", "1000")
        self.assertLess(len(self.succeeds(done)), 1200)
        self.assertTrue(done.stdout.startswith("1\n2\n") and done.stdout.endswith("9999\n"))

    def test_closed_output_ends_a_masked_line(self):
        line = shlex.quote(f"{QUERY}; {self.create_program('flood', 'exec yes')}")
        self.configure("[sandbox]\nallow_secret = .env\n")
        self.write(".env", "PASSWORD=placeholder-0123456789\n")
        done = self.call(["bash", "-c", f"{self.binary} --mode auto -- {line} | head -1"], timeout=60)
        self.assertEqual(done.stdout, f"token length {len(TOKEN)}\n")

    def test_secret_values_are_masked(self):
        self.configure("[sandbox]\nallow_secret = .env\n")
        self.write(".env", "PASSWORD=placeholder-0123456789\n")
        done = self.auto(f"{QUERY} && {self.create_program('printer', 'cat .env')}")
        self.assertIn("PASSWORD=", self.succeeds(done))
        self.assertNotIn("placeholder-0123456789", done.stdout)

    def test_search_skips_secret_files(self):
        self.write("notes.txt", "PASSWORD is elsewhere\n")
        done = self.auto(f"{QUERY} && grep -r PASSWORD . && {self.create_program('program', 'true')}")
        self.assertEqual(self.succeeds(done).splitlines()[1:], ["./notes.txt:PASSWORD is elsewhere"])
        self.assertEqual(done.stderr.count("skipped 1 secret file"), 1, done.stderr)

    def test_blocked_accesses_are_reported_once_for_the_line(self):
        reader = self.create_program("reader", "cat .env; true")
        done = self.auto(f"{QUERY} | {reader} | cat; {reader}; echo last")
        self.assertEqual((done.returncode, done.stdout), (123, "last\n"))
        self.assertEqual(done.stderr.count("the sandbox blocked a read of the secret file"), 1, done.stderr)
        self.assertEqual(done.stderr.count("gatedsh approve"), 1, done.stderr)


class Undo(CommandSandboxTest):
    def assert_one_entry_restores(self, *steps):
        programs = [self.create_program(f"step{index}", code) for index, code in enumerate(steps)]
        for name in ("a.txt", "b.txt", "directory/c.txt"):
            self.write(name, f"original {name}\n")
        before = read_tree(self.project)
        self.assertEqual(self.auto(f"{QUERY} > query.txt && {' && '.join(programs)}").stderr, "")
        after = read_tree(self.project)
        self.assertEqual(len(self.list_ids()), 1)
        self.succeeds(self.undo())
        self.assertEqual(read_tree(self.project), before)
        self.succeeds(self.undo())
        self.assertEqual(read_tree(self.project), after)

    def test_file_written_by_several_commands(self):
        self.assert_one_entry_restores("echo 1 >> a.txt", "echo 2 >> a.txt; echo 2 >> query.txt", "rm a.txt")

    def test_file_that_only_a_later_command_changes(self):
        self.assert_one_entry_restores(": >> a.txt; chmod 600 b.txt; touch new", "echo 2 > a.txt; rm b.txt")

    def test_renames_and_links_across_commands(self):
        self.assert_one_entry_restores(
            "mv directory moved; mv a.txt b.txt; mkdir new; echo 1 > new/file",
            "echo 2 > moved/c.txt; ln b.txt link; rm -r new; echo 2 > a.txt",
            "echo 3 >> link; rm -r moved; mkdir directory; sed -i s/2/3/ a.txt",
        )

    def test_changes_that_cancel_out_leave_no_entry(self):
        create, remove = self.create_program("create", "touch new"), self.create_program("remove", "rm new")
        self.succeeds(self.auto(f"{QUERY} && {create} && {remove}"))
        self.assertEqual(self.undo("--list").stdout, "")

    def test_overlapping_writers_of_one_file_keep_their_entries(self):
        self.write("a.txt", "original\n")
        first = self.create_program("first", "echo 1 > a.txt; echo; until grep -q 2 a.txt; do sleep 0.1; done; sleep 1")
        second = self.create_program("second", "read; echo 22 > a.txt")
        done = self.auto(f"{QUERY}; {first} | {second}")
        self.assertIn("cannot be merged", done.stderr)
        for entry_id in sorted(self.list_ids(), reverse=True):
            self.succeeds(self.undo("--force", entry_id))
        self.assertEqual(self.read_text("a.txt"), "original\n")


class UndoUnprivileged(Undo):
    unprivileged = True
