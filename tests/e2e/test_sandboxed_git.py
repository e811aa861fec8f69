"""git in `auto` gives the result that it gives without gatedsh, or changes nothing."""

from sandboxing import SandboxTest


class SandboxedGit(SandboxTest):
    needs_monitor = True

    def setUp(self):
        super().setUp()
        self.write(".gitignore", ".worktrees/\n.env\n")
        self.write(".vscode/settings.json", "{}\n")
        self.git("add", "-A")
        self.git("commit", "-qm", "first")
        self.config = self.project / ".git/config"

    def run_quietly(self, command):
        result = self.auto(command)
        self.assertNotIn("gatedsh:", result.stderr)
        return self.succeeds(result)

    def test_worktree_is_added_and_removed(self):
        self.run_quietly(self.script("git worktree add -q .worktrees/a -b a"))
        self.assertEqual(self.git("-C", ".worktrees/a", "status", "-sb"), "## a\n")
        self.run_quietly("git worktree remove .worktrees/a")
        self.assertEqual(len(self.git("worktree", "list").splitlines()), 1)
        self.assertEqual(list(self.project.glob(".worktrees/*")), [])

    def test_sibling_worktree_is_not_shown_as_prunable(self):
        self.git("worktree", "add", "-q", self.home / "sibling")
        self.assertEqual(self.run_quietly(self.script("git worktree list")), self.git("worktree", "list"))

    def create_topic_branch(self, path, content):
        self.git("switch", "-qc", "topic")
        self.write(path, content)
        self.write("topic.txt", "topic\n")
        self.git("add", "-f", path, "topic.txt")
        self.git("commit", "-qm", "topic")
        self.git("switch", "-q", "main")

    def get_repository_state(self):
        commands = [["status", "-sb", "--ignored"], ["for-each-ref"], ["diff", "HEAD"], ["worktree", "list"]]
        return [self.git(*command) for command in commands]

    def assert_rolled_back(self, command, path):
        expected = self.get_repository_state()
        result = self.auto(command)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(path, result.stderr)
        self.assertIn("was rolled back", result.stderr)
        self.assertEqual(self.get_repository_state(), expected)

    def assert_checkouts_are_rolled_back(self, path):
        for command in ["git switch topic", "git merge topic", "git rebase topic", "git cherry-pick topic"]:
            for form in ["{}", "touch MARK; {} | cat"]:
                with self.subTest(form.format(command)):
                    self.assert_rolled_back(form.format(command), path)
        self.assert_rolled_back(self.script("git checkout -q topic; :"), path)

    def test_checkout_that_changes_a_protected_file_is_rolled_back(self):
        self.create_topic_branch(".vscode/settings.json", '{"a": 1}\n')
        self.assert_checkouts_are_rolled_back(".vscode/settings.json")

    def test_checkout_that_adds_a_protected_file_is_rolled_back(self):
        self.create_topic_branch("src/.claude/settings.json", "{}\n")
        self.assert_checkouts_are_rolled_back("src/.claude")

    def test_checkout_that_replaces_an_untracked_secret_is_rolled_back(self):
        self.create_topic_branch(".env", "KEY=tracked-placeholder\n")
        self.write(".env", "KEY=local-placeholder\n")
        self.assert_rolled_back("git switch topic", ".env")
        self.assertEqual((self.project / ".env").read_text(), "KEY=local-placeholder\n")

    def test_stash_of_a_protected_file_is_rolled_back(self):
        self.write(".vscode/settings.json", '{"a": 1}\n')
        self.write(".gitignore", "edited\n")
        self.assert_rolled_back("git stash", ".vscode/settings.json")

    def test_rollback_does_not_depend_on_undo(self):
        self.create_topic_branch(".vscode/settings.json", '{"a": 1}\n')
        self.configure("[undo]\nenabled = false\n")
        self.assert_rolled_back("git switch topic", ".vscode/settings.json")

    def test_rolled_back_checkout_files_a_request(self):
        self.create_topic_branch(".vscode/settings.json", '{"a": 1}\n')
        result = self.auto("git switch topic")
        self.assertRegex(result.stderr, r"without the sandbox.*`gatedsh approve \w+`")

    def test_refused_config_change_rolls_nothing_back(self):
        result = self.auto(self.script("touch MARK; git config core.fsmonitor ./run.sh; :"))
        self.assertEqual(result.returncode, 123)
        self.assertTrue((self.project / "MARK").exists())

    def test_upstream_is_recorded_renamed_and_removed(self):
        self.run_quietly(self.script("git branch -q --track topic main && git branch -m topic renamed"))
        self.assertEqual(self.git("config", "branch.renamed.merge"), "refs/heads/main\n")
        self.run_quietly("git branch -d renamed")
        self.assertNotIn("renamed", self.config.read_text())

    def test_keys_that_name_a_program_a_path_or_a_url_are_refused(self):
        self.git("config", "core.hooksPath", ".husky/_")
        original = self.config.read_text()
        for setting in [
            "core.hooksPath .other",
            "core.hooksPath /dev/null",
            "--unset core.hooksPath",
            "core.fsmonitor ./run.sh",
            "include.path ../data.json",
            "remote.origin.url https://example.invalid/a",
            "branch.main.remote https://example.invalid/a",
            "user.signingKey key",
            "alias.a '!./run.sh'",
        ]:
            with self.subTest(setting):
                result = self.auto(self.script(f"git config {setting}; :"))
                self.assertEqual(result.returncode, 123)
                self.assertIn(str(self.config), result.stderr)
                self.assertEqual(self.config.read_text(), original)
        self.run_quietly(self.script("git config core.hooksPath .husky/_"))

    def test_descriptor_of_a_renamed_config_cannot_change_it(self):
        original = self.config.read_text()
        self.auto(self.script("cp .git/config new; exec 3>>new; mv new .git/config; echo '[alias] a = !x' >&3"))
        self.assertEqual(self.config.read_text(), original)

    def test_new_repositories_work_but_name_no_program(self):
        self.run_quietly(
            self.script("git init -q a && git clone -q . b && cp -r b c && git -C c status -s && rm -rf b")
        )
        self.assertEqual(self.git("-C", "a", "config", "core.filemode"), "true\n")
        self.assertEqual(self.auto(self.script("git -C a config core.fsmonitor ./x; :")).returncode, 123)
        self.assertNotIn("fsmonitor", (self.project / "a/.git/config").read_text())

    def test_git_file_may_not_name_an_unprotected_directory(self):
        result = self.auto(self.script("git init -q --bare store; echo 'gitdir: ../store' > src/.git"))
        self.assertEqual(result.returncode, 123)
        self.assertFalse((self.project / "src/.git").exists())

    def test_submodule_is_cloned(self):
        library = self.scratch_in_temp() / "library"
        self.git("init", "-q", library)
        self.git("-C", library, "commit", "-qm", "first", "--allow-empty")
        self.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "library")
        self.git("commit", "-qm", "second")
        self.call(["rm", "-rf", "library", ".git/modules"], check=True)
        self.run_quietly(self.script("git -c protocol.file.allow=always submodule update -q"))
        self.assertEqual(self.git("-C", "library", "log", "--format=%s"), "first\n")

    def test_many_submodules_need_no_descriptors(self):
        for number in range(400):
            self.write(f".git/modules/{number}/config", "")
        result = self.call(["prlimit", "--nofile=64:64", self.binary, "--mode", "auto", "--", "./run.sh"])
        self.succeeds(result)

    def test_dropped_config_pair_leaves_git_working(self):
        variables = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_VALUE_0": "https://example.invalid/"}
        variables["GIT_CONFIG_KEY_0"] = "url.https://user:placeholder@example.invalid/.insteadOf"
        self.assertEqual(self.succeeds(self.gate("git status -s", env=variables)), "")

    def test_tracked_secret_is_clean_with_a_split_index(self):
        self.write(".env.production", "KEY=placeholder\n")
        self.git("add", ".env.production")
        self.git("commit", "-qm", "second")
        self.git("update-index", "--split-index")
        self.call(["touch", "-d", "1 hour ago", ".env.production"], check=True)
        self.assertEqual(self.succeeds(self.gate("git status -s")), "")
        self.assertEqual(self.run_quietly(self.script("git status -s --untracked-files=no")), "")


class SandboxedGitUnprivileged(SandboxedGit):
    unprivileged = True
