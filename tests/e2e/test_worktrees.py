"""Linked worktrees, everyday git forms, rebuildable directories and agents' notes need no prompt."""

import re

from sandboxing import SandboxTest


class RepositoryTest(SandboxTest):
    needs_monitor = True

    def setUp(self):
        super().setUp()
        self.write(".gitignore", ".env\n.venv/\nout/\ndata/\n")
        self.write(".vscode/settings.json", "{}\n")
        self.git("add", "-A")
        self.git("commit", "-qm", "first")

    def add_worktree(self, name):
        self.git("worktree", "add", "-q", "--detach", self.home / name)
        return self.home / name

    def assert_rules(self, expected_rules, mode="auto"):
        """Judge each command. "allow" stands for any rule that allows."""
        results = self.verdicts(list(expected_rules), "--mode", mode)
        rules = ["allow" if result["verdict"] == "allow" else result["rule"] for result in results]
        self.assertEqual(dict(zip(expected_rules, rules, strict=True)), expected_rules)


class Worktrees(RepositoryTest):
    def test_add_and_remove_beside_the_workspace(self):
        for name in ["project-fix", "project.worktrees/fix/a"]:
            worktree = self.home / name
            done = self.auto(f"git worktree add -q --detach ../{name} && cd ../{name} && ./run.sh && rm MARK")
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertEqual(self.git("-C", worktree, "status", "--short"), "")
            self.assertTrue((worktree / ".vscode/settings.json").exists())
            self.assertEqual(worktree.stat().st_mode, self.project.stat().st_mode)
            done = self.auto(f"git worktree remove ../{name} && test ! -e ../{name}")
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertNotIn(name, self.git("worktree", "list"))

    def test_added_worktree_can_be_undone(self):
        self.succeeds(self.auto("git worktree add -q ../added -b topic"))
        self.succeeds(self.gatedsh("undo"))
        self.assertEqual(list(self.home.glob("added/*")), [])
        self.assertNotIn("added", self.call(["git", "worktree", "list"]).stdout)

    def test_failed_add_leaves_no_directory(self):
        self.assertEqual(self.auto("git worktree add ../trees/fix no-such-branch").returncode, 128)
        self.assertFalse((self.home / "trees").exists())

    def test_add_is_rolled_back_if_the_branch_has_other_protected_content(self):
        self.git("switch", "-qc", "other")
        self.write(".vscode/settings.json", '{"a": 1}\n')
        self.git("commit", "-qam", "second")
        self.git("switch", "-q", "main")
        self.assertNotEqual(self.auto("git worktree add ../project-other other").returncode, 0)
        self.assertFalse((self.home / "project-other").exists())
        self.assertNotIn("project-other", self.git("worktree", "list"))

    def test_add_asks_for_other_destinations(self):
        self.git("init", "-q", self.home / "other-worktrees")
        names = ["bin", "node_modules/a", ".config/autostart", ".hidden", "other-worktrees/a", "../elsewhere"]
        self.write(self.home / "documents/a", "")
        names += ["documents", "documents/new"]
        self.assert_rules({f"git worktree add ../{name}": "outside-write" for name in names})
        self.assert_rules({"test -d ../new || git worktree add ../new": "outside-read"})
        self.assert_rules({"git worktree add ../new": "write"}, mode="accept-edits")

    def test_remove_asks_if_it_would_delete_a_secret_file(self):
        self.write(self.add_worktree("side") / ".env", "PASSWORD=placeholder\n")
        self.assert_rules({"git worktree remove ../side": "secret-change"})

    def test_worktree_counts_as_workspace(self):
        side = self.add_worktree("side")
        self.assertEqual(self.succeeds(self.gate("cat ../side/README.md")), "one\ntwo\n")
        self.succeeds(self.gate("git -C ../side status"))
        self.succeeds(self.gate("touch ../side/new", "--mode", "accept-edits"))
        self.succeeds(self.auto("cd ../side && git add new && git commit -qm second"))
        self.assertIn("second", self.git("-C", side, "log", "--oneline"))
        self.succeeds(self.auto(self.script("echo changed > ../side/README.md")))
        self.succeeds(self.gatedsh("undo"))
        self.assertEqual((side / "README.md").read_text(), "one\ntwo\n")

    def test_sibling_is_workspace_from_a_linked_worktree(self):
        first, _ = self.add_worktree("first"), self.add_worktree("second")
        self.succeeds(self.auto("touch ../second/MARK", cwd=first))
        self.assertEqual(self.check("touch ../project/MARK", "--mode", "auto", cwd=first)["rule"], "outside-write")

    def test_secret_and_protected_files_stay_guarded(self):
        for index in range(6):
            side = self.add_worktree(f"side{index}")
            self.write(side / ".env", "PASSWORD=placeholder\n")
            if index not in (0, 5):
                continue
            for code in [f"cat {side}/.env", f"echo a > {side}/.vscode/settings.json", f"rm {side}/.git"]:
                done = self.auto(self.script(f"{code}; exit 0"))
                self.assertEqual((done.returncode, done.stdout), (123, ""), code)

    def test_forged_worktree_grants_nothing(self):
        other = self.home / "other"
        self.git("clone", "-q", self.project, other)
        self.git("-C", other, "worktree", "add", "-q", "--detach", self.home / "victim")
        self.write(".git/worktrees/a/gitdir", f"{self.home}/victim/.git\n")
        self.write(".git/worktrees/b/gitdir", f"{other}/.git\n")
        (self.project / ".git/worktrees/victim").symlink_to(other / ".git/worktrees/victim")
        self.assert_rules({"touch ../victim/MARK": "outside-write", "touch ../other/MARK": "outside-write"})


class WorktreesAsUser(Worktrees):
    unprivileged = True


class EverydayCommands(RepositoryTest):
    def test_git_forms_that_record_harmless_keys(self):
        self.git("clone", "-q", "--bare", self.project, self.home / "remote.git")
        self.git("remote", "add", "origin", self.home / "remote.git")
        self.git("push", "-q", "origin", "main:topic", "main:other")
        self.git("fetch", "-q")
        for command, key, expected in [
            ("git checkout -b fix origin/main", "branch.fix.merge", "refs/heads/main"),
            ("git branch -m fix renamed", "branch.renamed.remote", "origin"),
            ("git switch topic", "branch.topic.merge", "refs/heads/topic"),
            ("git checkout --track origin/other", "branch.other.remote", "origin"),
            ("git branch -u origin/topic main", "branch.main.merge", "refs/heads/topic"),
            ("git branch --unset-upstream main", "branch.main.merge", ""),
            ("git config pull.rebase true", "pull.rebase", "true"),
            ("git config --unset pull.rebase", "pull.rebase", ""),
        ]:
            self.succeeds(self.auto(command))
            self.assertEqual(self.call(["git", "config", key]).stdout.strip(), expected, command)

    def test_keys_that_name_a_url_or_a_safeguard_still_ask(self):
        commands = ["remote add a ../b", "config branch.a.remote ../b", "config --unset core.hooksPath", "config a.b c"]
        self.assert_rules({f"git {command}": "git-write" for command in commands})

    def test_deleting_rebuildable_directories(self):
        for name in [".venv/pyvenv.cfg", "own/pyvenv.cfg", "unignored/pyvenv.cfg", "out/a", "obj/a", "data/a"]:
            self.write(name, "")
        self.write("own/.gitignore", "*\n")
        allowed = [".venv", "own", "out", "missing"]
        self.assert_rules({f"rm -rf {name}": "allow" for name in allowed}, mode="accept-edits")
        self.assert_rules({f"rm -rf {name}": "recursive-delete" for name in ["unignored", "obj", "data", "src"]})
        self.assertNotEqual(self.check("mv src missing && rm -rf missing", "--mode", "auto")["verdict"], "allow")
        self.git("add", "-f", ".venv/pyvenv.cfg")
        self.assert_rules({"rm -rf .venv": "recursive-delete"})

    def test_agent_reads_its_notes_for_this_project(self):
        self.write("show.py", "import sys; print(open(sys.argv[1]).read(), end='')")
        claude = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(self.project))}"
        self.write(self.home / ".gemini/tmp/project/.project_root", str(self.project))
        self.write(self.home / ".gemini/tmp/other/.project_root", str(self.home / "other"))
        for name in [f"{claude}/memory/MEMORY.md", f"{claude}/id/tool-results/a.txt", ".gemini/tmp/project/memory/a"]:
            self.write(self.home / name, "note\n")
            self.assertEqual(self.succeeds(self.gate(f"cat ~/{name}")), "note\n")
            self.assertEqual(self.succeeds(self.auto(f"python3 show.py ~/{name}")), "note\n")
            self.assert_rules({f"touch ~/{name}": "outside-write"})
        others = [f"{claude}/id.jsonl", f"{claude}-other/memory/MEMORY.md", ".gemini/tmp/other/memory/a"]
        self.assert_rules({f"cat ~/{name}": "outside-read" for name in others})
