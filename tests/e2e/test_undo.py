"""`gatedsh undo`: what is recorded, what is refused, the bounds, and each entry point."""

import fcntl
import json
import os
import shutil
import stat
import subprocess
import tempfile
import time
from pathlib import Path

from undo_support import UndoTest, read_tree

TOKEN = "ghp_" + "placeholder0" * 3


class Restoring(UndoTest):
    def assert_reversible(self, code):
        original = read_tree(self.project)
        self.succeeds(self.run_code(code))
        changed = read_tree(self.project)
        self.assertNotEqual(changed, original)
        self.succeeds(self.undo())
        self.assertEqual(read_tree(self.project), original)
        self.succeeds(self.undo())
        self.assertEqual(read_tree(self.project), changed)

    def test_emptied_untracked_and_ignored_files(self):
        self.write(".gitignore", "*.log\n")
        self.write("notes.log", "ignored\n")
        self.assert_reversible(": > README.md; : > notes.log; rm src/a.c; chmod 600 data.json; ln -s src link")

    def test_proved_edit(self):
        self.succeeds(self.gate("sed -i s/one/1/ README.md", "--mode", "accept-edits"))
        self.assertIn("restored 1 file changed by: sed -i s/one/1/ README.md\n", self.succeeds(self.undo()))
        self.assertEqual(self.read_text("README.md"), "one\ntwo\n")

    def test_git_commit_and_removed_refs(self):
        self.git("add", "README.md")
        self.git("commit", "-qm", "first")
        self.assert_reversible("git add src; git commit -qm second; git branch topic")
        self.assert_reversible("rm -r .git/refs/heads .git/index")

    def test_upstream_in_git_config(self):
        self.git("commit", "-qm", "first", "--allow-empty")
        self.assert_reversible("git branch -q --track topic main")

    def test_linked_worktree_with_its_git_directory(self):
        self.git("add", "README.md")
        self.git("commit", "-qm", "first")
        worktree = self.home / "worktree"
        self.git("worktree", "add", "-q", worktree)
        self.succeeds(self.auto("echo more >> README.md && git commit -qam second", cwd=worktree))
        self.succeeds(self.undo(cwd=worktree))
        self.assertEqual(self.git("log", "--format=%s", cwd=worktree), "first\n")
        self.assertEqual(self.git("status", "--short", cwd=worktree), "")

    def test_removed_nested_repository(self):
        self.git("init", "-q", "vendor/library")
        self.assert_reversible("rm -r vendor")

    def test_directory_rename_saves_nothing(self):
        self.assert_reversible("mv src lib; mkdir src; mv lib src/old")
        self.assertEqual([path.name for path in self.store.glob("*/*")], ["log"] * 3)

    def test_write_through_another_hard_link(self):
        self.call(["ln", "README.md", "src/copy.md"], check=True)
        self.assert_reversible("rm README.md; echo changed > src/copy.md")

    def test_write_through_a_hard_link_outside_the_workspace(self):
        link = self.scratch_in_temp() / "link"
        self.call(["ln", "README.md", link], check=True)
        self.assert_reversible(f"echo changed > {link}")

    def test_write_through_a_descriptor_of_a_removed_file(self):
        self.assert_reversible(
            "exec 3>> README.md 4< data.json; rm README.md data.json; echo x >&3; echo x > /dev/fd/4"
        )

    def test_removed_file_that_is_stdout(self):
        with (self.project / "README.md").open("a") as stdout:
            self.run_code("rm README.md; echo more", capture_output=False, stdout=stdout)
        self.succeeds(self.undo())
        self.assertEqual(self.read_text("README.md"), "one\ntwo\n")

    def test_inaccessible_files_and_directories(self):
        original = read_tree(self.project)
        self.succeeds(self.run_code("chmod 200 src/a.c; echo x > src/a.c; touch src/b; chmod 0 src/b src; umask 777"))
        self.succeeds(self.undo())
        self.assertEqual(read_tree(self.project), original)

    def test_umask_does_not_affect_the_store(self):
        self.succeeds(self.run_code("umask 777; mkdir new; echo x > README.md"))
        modes = {stat.S_IMODE(path.stat().st_mode) for path in [self.store, *self.store.glob("????????")]}
        self.assertEqual(modes, {0o700})
        self.succeeds(self.undo())
        self.assertEqual(self.read_text("README.md"), "one\ntwo\n")

    def test_sparse_file_stays_sparse(self):
        self.call(["truncate", "-s", "200M", "sparse"], check=True)
        self.succeeds(self.run_code("echo x > sparse"))
        self.succeeds(self.undo())
        status = (self.project / "sparse").stat()
        self.assertEqual((status.st_size, status.st_blocks), (200 << 20, 0))

    def test_restored_source_is_newer_and_restored_output_is_not(self):
        self.write(".gitignore", "build\n")
        names = ["src/a.c", "build/a.o", "README.md"]
        self.call(["touch", "-d", "@1000", *names], check=True)
        self.succeeds(self.run_code("echo x > src/a.c; echo x > build/a.o; rm README.md"))
        self.succeeds(self.undo())
        self.assertEqual([(self.project / name).stat().st_mtime == 1000 for name in names], [False, True, True])

    def test_store_on_another_file_system(self):
        state = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/dev/shm")))
        state.chmod(0o777)
        if state.stat().st_dev == self.project.stat().st_dev:
            self.skipTest("/dev/shm is on the project's file system")
        self.env["XDG_STATE_HOME"] = str(state)
        self.write("large", "0123456789" * 30_000)
        self.assert_reversible("rm -r src; echo x > large")

    def test_command_without_a_net_change_leaves_no_entry(self):
        self.succeeds(self.run_code("touch new; rm new; : >> README.md; chmod 644 data.json; rmdir src || true"))
        self.assertEqual(list(self.store.iterdir()), [])
        done = self.undo()
        self.assertEqual(done.returncode, 1)
        self.assertIn("nothing to undo", done.stderr)

    def test_entries_of_another_workspace_are_not_undone(self):
        self.succeeds(self.run_code("echo x > README.md"))
        other = self.write("../other/file", "").parent
        for arguments in [[], self.list_ids()]:
            self.assertEqual(self.undo(*arguments, cwd=other).returncode, 1)
        self.assertEqual(self.read_text("README.md"), "x\n")
        self.succeeds(self.undo(cwd=self.project / "src"))


class RestoringForOrdinaryUser(Restoring):
    unprivileged = True


class Conflicts(UndoTest):
    def start_paused(self, before, after=":"):
        """Runs `before`, and `after` once stdin is closed."""
        options = self.process_options({"CODE": f"{before}; echo; read -r || true; {after}"})
        argv = [self.binary, "--mode", "auto", "--", "./script"]
        process = self.enterContext(subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options))
        process.stdout.readline()
        return process

    def finish(self, process):
        process.stdin.close()
        self.assertEqual(process.wait(), 0)

    def assert_refused(self, message):
        before = read_tree(self.project)
        done = self.undo()
        self.assertEqual(done.returncode, 1)
        self.assertIn(message, done.stderr)
        self.assertEqual(read_tree(self.project), before)

    def test_later_edit_stops_undo_and_force_saves_it(self):
        self.succeeds(self.run_code("echo 1 > README.md; rm data.json"))
        status = (self.project / "README.md").stat()
        self.write("README.md", "2\n")
        os.utime(self.project / "README.md", ns=(status.st_atime_ns, status.st_mtime_ns))
        self.assert_refused("README.md: has changed since")
        self.succeeds(self.undo("--force"))
        self.assertEqual(self.read_text("README.md"), "one\ntwo\n")
        self.succeeds(self.undo())
        self.assertEqual(self.read_text("README.md"), "2\n")

    def test_later_file_in_a_created_directory_is_never_removed(self):
        self.succeeds(self.run_code("mkdir new; touch new/a"))
        self.write("new/mine", "mine\n")
        self.assert_refused("new/mine: was created since")
        self.succeeds(self.undo("--force"))
        self.assertEqual([path.name for path in (self.project / "new").iterdir()], ["mine"])

    def test_symlink_in_place_of_a_directory_is_not_followed(self):
        self.succeeds(self.run_code("rm src/a.c"))
        outside = self.write("../outside/file", "").parent
        (self.project / "src").rmdir()
        (self.project / "src").symlink_to(outside)
        self.assert_refused("src: was replaced since")
        self.succeeds(self.undo("--force"))
        self.assertEqual([path.name for path in outside.iterdir()], ["file"])
        self.assertEqual(self.read_text("src/a.c"), "int a;\n")

    def test_concurrent_edit_of_another_file_is_kept(self):
        process = self.start_paused("echo x > README.md; mv src lib", "rm data.json")
        self.write("Makefile", "mine\n")
        self.write("lib/mine", "mine\n")
        self.assertIn("nothing to undo", self.undo().stderr)
        self.assertIn("still running", self.undo("--list").stdout)
        self.finish(process)
        self.succeeds(self.undo())
        contents = [self.read_text(name) for name in ["README.md", "Makefile", "src/mine"]]
        self.assertEqual(contents, ["one\ntwo\n", "mine\n", "mine\n"])

    def test_concurrent_edit_of_the_same_file_is_a_conflict(self):
        for edit in ["echo mine >> README.md", "echo mine > new; mv new README.md"]:
            for after in [":", "echo y >> README.md"]:
                with self.subTest(edit=edit, after=after):
                    process = self.start_paused("echo x > README.md; mkdir -p made; rmdir made", after)
                    self.call(["sh", "-c", edit], check=True)
                    self.finish(process)
                    self.assert_refused("README.md: was also changed by another process")

    def test_concurrent_file_that_the_command_removes_is_restored(self):
        process = self.start_paused("mkdir new", "rm new/mine")
        self.write("new/mine", "mine\n")
        self.finish(process)
        self.succeeds(self.undo())
        self.assertEqual(self.read_text("new/mine"), "mine\n")

    def test_edit_long_after_a_kill_is_a_conflict(self):
        process = self.start_paused("exec 3> README.md; echo x >&3")
        self.kill_monitor(process)
        [log] = self.store.glob("*/log")
        os.utime(log, (time.time() - 60,) * 2)
        self.assert_refused("README.md: has changed since")

    def test_killed_run_without_a_net_change_is_skipped(self):
        self.succeeds(self.run_code("rm README.md"))
        process = self.start_paused("mkdir new; rmdir new")
        self.kill_monitor(process)
        self.succeeds(self.undo())
        self.assertEqual(self.read_text("README.md"), "one\ntwo\n")

    def test_parallel_runs_have_separate_entries(self):
        processes = [self.start_paused(f"echo {number} > {number}.txt") for number in range(8)]
        for process in processes:
            self.finish(process)
        for number, entry in enumerate(self.list_ids()):
            self.succeeds(self.undo(entry))
            self.assertEqual(len(list(self.project.glob("?.txt"))), 7 - number)
        self.assertEqual(list(self.project.glob("?.txt")), [])


class Guards(UndoTest):
    def test_directory_is_not_moved_back_onto_a_protected_name(self):
        (self.project / ".vscode").mkdir()
        self.succeeds(self.run_code("mv .vscode editor"))
        [entry] = self.list_ids()
        self.succeeds(self.run_code("echo {} > editor/settings.json"))
        done = self.undo(entry)
        self.assertEqual(done.returncode, 1)
        self.assertIn(".vscode/settings.json: is a protected path", done.stderr)
        self.assertFalse((self.project / ".vscode").exists())

    def test_secret_is_not_moved_back_to_an_ordinary_name(self):
        self.succeeds(self.run_code("mv README.md src/.env"))
        self.assertIn("src/.env: is a secret file", self.undo().stderr)
        self.assertFalse((self.project / "README.md").exists())

    def test_redo_does_not_revert_a_forced_change_of_a_protected_file(self):
        self.git("commit", "-qm", "first", "--allow-empty")
        self.succeeds(self.run_code("git branch -q --track topic main"))
        self.git("config", "core.pager", "true")
        self.succeeds(self.undo("--force"))
        self.assertIn(".git/config: is a protected path", self.undo().stderr)
        self.assertNotIn("pager", self.read_text(".git/config"))

    def test_setuid_bit_is_not_restored(self):
        (self.project / "run.sh").chmod(0o4755)
        self.succeeds(self.run_code("chmod 755 run.sh"))
        self.assertIn("run.sh: would be setuid", self.undo().stderr)

    def test_sandboxed_code_cannot_reach_the_store(self):
        self.succeeds(self.run_code("echo x > README.md"))
        [saved] = self.store.glob("*/*.copy")
        for code in [f"cat {saved}", f"touch {saved.parent}/MARK", f"ln {saved} MARK", f"{self.binary} undo"]:
            with self.subTest(code):
                self.assertNotEqual(self.run_code(code).returncode, 0)
        self.assertEqual(self.read_text("README.md"), "x\n")

    def test_verdicts(self):
        self.env["PATH"] += f":{self.binary.parent}"
        expected = {
            "gatedsh undo --list": "read-only",
            "gatedsh undo --diff | head": "read-only",
            "gatedsh undo": "edit",
            "cd src && gatedsh undo 0123abcd": "edit",
            "gatedsh undo --force": "confirm",
            "gatedsh undo $(cat README.md)": "confirm",
            "gatedsh undo --workspace ../other": "ask",
            "cd .. && gatedsh undo --diff": "ask",
            "gatedsh undo && cat README.md": "ask",
            "gatedsh undo && ./script": "ask",
            "touch MARK; gatedsh undo": "ask",
            "XDG_STATE_HOME=build gatedsh undo": "ask",
            "XDG_CONFIG_HOME=build gatedsh undo": "ask",
            "HOME=build gatedsh undo": "ask",
        }
        self.assertEqual(dict(zip(expected, (name for name, _ in self.classes(list(expected))), strict=True)), expected)


class Bounds(UndoTest):
    def test_file_over_the_limit_is_named_at_once_and_in_the_list(self):
        self.configure("[undo]\nmax_size = 64K\n")
        self.write("large", "x" * 100_000)
        done = self.run_code("rm large; echo removed >&2; rm README.md")
        message = "large: it does not fit in [undo] max_size\n"
        self.assertEqual(done.stderr, f"gatedsh: not saved for undo: {message}removed\n")
        self.assertIn(f"    not saved: {message}", self.undo("--list").stdout)
        done = self.undo()
        self.assertEqual((done.returncode, done.stderr), (1, f"gatedsh: not restored: {message}"))
        self.assertEqual(self.read_text("README.md"), "one\ntwo\n")

    def test_full_disk_is_named_and_the_command_runs(self):
        if self.call(["unshare", "-Urm", "true"]).returncode:
            self.skipTest("mounting a small file system needs user namespaces")
        self.write("large", "x" * 500_000)
        self.store.mkdir(parents=True)
        gate = (
            f"{self.binary} --mode accept-edits -- 'rm large README.md'; {self.binary} undo --list; {self.binary} undo"
        )
        done = self.call(["unshare", "-Urm", "sh", "-c", f"mount -t tmpfs -o size=200k none {self.store}; {gate}"])
        self.assertIn("not saved for undo: large: No space left on device", done.stderr)
        self.assertIn("not saved: large: No space left on device", done.stdout)
        self.assertEqual(self.read_text("README.md"), "one\ntwo\n")

    def test_unavailable_store_is_named_only_by_a_change(self):
        self.write(self.store, "")
        self.assertEqual(self.run_code("true").stderr, "")
        done = self.run_code("echo x > README.md; rm data.json")
        self.assertEqual((done.returncode, done.stderr.count("this command cannot be undone")), (0, 1))

    def test_oldest_entries_are_pruned_without_blocking_a_run(self):
        self.configure("[undo]\nmax_size = 100K\n")
        self.store.mkdir(parents=True)
        lock = os.open(self.store, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        for number in range(6):
            self.write("large", str(number) * 40_000)
            self.succeeds(self.run_code("rm large"))
        entries = self.list_ids()
        self.assertEqual(len(entries), 6)
        os.close(lock)
        self.wait_until(lambda: sorted(path.name for path in self.store.iterdir()) == [*entries[-2:], "usage"])

    def test_expired_entry_is_removed(self):
        self.succeeds(self.run_code("rm README.md"))
        self.configure("[undo]\nmax_age = 0.001\n")
        self.assertEqual(self.undo().returncode, 1)
        self.wait_until(lambda: [path.name for path in self.store.iterdir()] == ["usage"])

    def test_config_values(self):
        self.configure("[undo]\nmax_age = 7776000\nenabled = false\n")
        self.succeeds(self.run_code("rm README.md"))
        self.assertFalse(self.store.exists())
        for line in ["max_age = 0", "max_size = 0", "max_age = week"]:
            self.configure(f"[undo]\n{line}\n")
            self.assertEqual(self.undo("--list").returncode, 125, line)

    def test_untrusted_workspace_cannot_disable_undo(self):
        self.write(".gatedsh.ini", "[undo]\nenabled = false\n")
        self.succeeds(self.run_code("rm README.md"))
        self.succeeds(self.undo())

    def test_damaged_entry_is_not_restored_from(self):
        self.succeeds(self.run_code("echo x > README.md"))
        [saved] = self.store.glob("*/*.copy")
        saved.write_text("on")
        self.assertIn("README.md: its saved copy is damaged", self.undo().stderr)
        self.assertEqual(self.read_text("README.md"), "x\n")


class Caches(UndoTest):
    def test_rebuildable_caches_are_left_out(self):
        self.write("package.json", "{}")
        self.write("node_modules/a/index.js", "")
        self.succeeds(self.run_code("mkdir src/__pycache__; touch src/__pycache__/a.pyc; rm -r node_modules"))
        self.assertEqual(self.list_ids(), [])

    def test_created_directory_is_removed_with_its_cache(self):
        self.write("package.json", "{}")
        self.succeeds(self.run_code("mkdir -p new/__pycache__ node_modules; touch new/__pycache__/a.pyc"))
        done = self.undo()
        self.assertEqual(done.stderr, "gatedsh: not restored: node_modules: its tool can rebuild it\n")
        self.assertFalse((self.project / "new").exists())

    def test_what_cannot_be_rebuilt_is_saved(self):
        self.write("package.json", "{}")
        for name in ["node_modules/tracked.js", "target/notes", "dist/notes", ".mypy_cache/data"]:
            self.write(name, name)
        self.git("add", "node_modules")
        original = read_tree(self.project)
        code = "mv README.md .mypy_cache/; rm .mypy_cache/README.md; mv src __pycache__"
        self.succeeds(self.run_code(f"{code}; rm -r node_modules target dist build __pycache__"))
        self.succeeds(self.undo())
        self.assertEqual(read_tree(self.project), original)


class Display(UndoTest):
    def test_list_has_the_id_time_count_and_redacted_command(self):
        self.succeeds(self.auto(f"echo {TOKEN} > a\nmv src lib # \x1b[2J"))
        pattern = r"^\w{8}  \d{4}-\d\d-\d\d \d\d:\d\d:\d\d +2 files  echo \[REDACTED\] > a\\nmv src lib # \\x1b\[2J\n$"
        self.assertRegex(self.undo("--list").stdout, pattern)

    def test_diff_is_a_patch_that_git_reverses(self):
        original = read_tree(self.project)
        code = "echo three >> README.md; rm data.json; printf new > new.txt; chmod 644 run.sh; mv src/a.c src/b.c"
        self.succeeds(self.run_code(code))
        patch = self.succeeds(self.undo("--diff"))
        self.assertIn("--- a/README.md\n+++ b/README.md\n@@ -1,2 +1,3 @@\n one\n two\n+three\n", patch)
        self.git("apply", "--reverse", input=patch)
        self.assertEqual(read_tree(self.project), original)

    def test_diff_redacts_secrets(self):
        key = "".join(f"cGxhY2Vob2xkZXIgbGluZSBvZiBhIGtleSB0aGF0IGlzIG5vdCByZWFs{n:08}\n" for n in range(20))
        self.write("notes", f"-----BEGIN PRIVATE KEY-----\n{key}-----END PRIVATE KEY-----\n")
        code = f"echo {TOKEN} >> README.md; sed -i 10d notes; echo DB_PASSWORD=v4lue-0f-secret > src/.env"
        self.succeeds(self.auto(self.script(f"{code}; echo 'uses v4lue-0f-secret' > bundle.js")))
        patch = self.succeeds(self.undo("--diff"))
        self.assertIn("+uses [REDACTED]\n", patch)
        for secret in [TOKEN, "v4lue", "cGxhY2"]:
            self.assertNotIn(secret, patch)

    def test_log_shows_the_count_and_the_id(self):
        self.succeeds(self.run_code("rm README.md data.json"))
        [entry] = self.list_ids()
        self.assertIn(f"changed 2 files (undo {entry})", self.gatedsh("log").stdout)
        record = json.loads(self.gatedsh("log", "--json").stdout)
        self.assertEqual((record["undo"], record["changed_files"]), (entry, 2))

    def test_bad_arguments(self):
        for arguments in [["--list", "--diff"], ["--list", "abc"], ["a", "b"], ["--all"]]:
            self.assertEqual(self.undo(*arguments).returncode, 125, arguments)
        self.assertIn("there is no undo entry ../x", self.undo("../x").stderr)


class EntryPoints(UndoTest):
    def call_tool(self, mode, name, **arguments):
        meta = {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        params = {"name": name, "arguments": arguments, "_meta": meta}
        options = self.process_options(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        with subprocess.Popen([self.binary, "mcp", "--mode", mode], **options) as server:
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            result = json.loads(server.stdout.readline())["result"]
        return result["isError"], result["content"][0]["text"]

    def test_undo_through_the_gate(self):
        (self.home / "bin").mkdir()
        shutil.copy(self.binary, self.home / "bin")
        self.succeeds(self.run_code("echo x > README.md"))
        self.assertIn("+x\n", self.succeeds(self.gate("gatedsh undo --diff | head")))
        self.assertEqual(self.gate("gatedsh undo").returncode, 123)
        self.succeeds(self.gate("gatedsh undo", "--mode", "accept-edits"))
        self.assertEqual(self.read_text("README.md"), "one\ntwo\n")

    def test_mcp_tool(self):
        self.call_tool("auto", "run", command="echo x > README.md")
        self.assertIn("echo x > README.md", self.call_tool("plan", "undo", action="list")[1])
        self.assertIn("+x\n", self.call_tool("default", "undo", action="diff", id=self.list_ids()[0])[1])
        self.assertTrue(self.call_tool("default", "undo")[0])
        for arguments in [{"id": "--force"}, {"action": "force"}, {"id": 1}, {"force": True}]:
            self.assertTrue(self.call_tool("auto", "undo", **arguments)[0], arguments)
        self.assertEqual(self.read_text("README.md"), "x\n")
        self.assertFalse(self.call_tool("accept-edits", "undo")[0])
        self.assertEqual(self.read_text("README.md"), "one\ntwo\n")
