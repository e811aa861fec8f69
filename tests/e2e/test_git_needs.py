"""git gives the same result in a sandbox as outside it, whichever paths its config names."""

import os
import shutil
import unittest

from harness import NOBODY
from sandboxing import SandboxTest

FAILING_HOOK = '#!/bin/sh\n. "$(dirname "$(readlink -f "$0")")/lib/common.sh"\necho "$MESSAGE" >&2\nexit 1\n'


class GitNeedsTest(SandboxTest):
    def setUp(self):
        super().setUp()
        self.git("add", "README.md", "src")
        self.git("commit", "-qm", "first")

    def add_user_config(self, text):
        path = self.home / ".gitconfig"
        self.write(path, path.read_text() + text)

    def create_link(self, path, target):
        self.write(path, "").unlink()
        (self.project / path).symlink_to(target)
        if self.switches_user:
            os.lchown(self.project / path, NOBODY, NOBODY)

    def create_repository(self, path):
        self.write(path / "notes", "placeholder\n")
        for arguments in (["init", "-q"], ["add", "notes"], ["commit", "-qm", "other"]):
            self.git(*arguments, cwd=path)
        return path

    def assert_same_as_unconfined(self, command, *flags, **options):
        expected = self.call(["bash", "-c", command], **options)
        actual = self.gate(command, *flags, **options)
        self.assertEqual((actual.returncode, actual.stdout, actual.stderr), (0, expected.stdout, expected.stderr))
        return actual.stdout

    def is_readable(self, path):
        """By unknown code. `path` must hold text."""
        return bool(self.auto(self.script(f"cat {path}")).stdout)


class ConfigPaths(GitNeedsTest):
    def test_include_in_every_scope(self):
        included = self.write(self.home / "identity", "[user]\nname = included\n")
        scopes = {
            "repository": lambda: self.git("config", "include.path", "~/identity"),
            "relative": lambda: self.git("config", "include.path", "../../identity"),
            "conditional": lambda: self.git("config", "includeIf.onbranch:main.path", str(included)),
            "worktree": lambda: [
                self.git("config", "extensions.worktreeConfig", "true"),
                self.git("config", "--worktree", "include.path", "~/identity"),
            ],
        }
        original = (self.project / ".git/config").read_text()
        for scope, configure in scopes.items():
            with self.subTest(scope=scope):
                self.write(".git/config", original)
                configure()
                self.assertEqual(self.assert_same_as_unconfined("git config user.name"), "included\n")
        self.write(".git/config", original)
        system = self.write(self.root / "etc/gitconfig", "[include]\npath = ~/identity\n")
        environments = [
            {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "Include.Path", "GIT_CONFIG_VALUE_0": str(included)},
            {"GIT_CONFIG_PARAMETERS": f"'a.b'='it'\\''s' 'include.path'='{included}'"},
            {"GIT_CONFIG_PARAMETERS": f"'include.path={included}'"},
            {"GIT_CONFIG_SYSTEM": str(system), "GIT_CONFIG_GLOBAL": "/dev/null"},
        ]
        for env in environments:
            with self.subTest(env=env):
                self.assertEqual(self.assert_same_as_unconfined("git config user.name", env=env), "included\n")

    def test_files_that_change_the_output_of_a_read(self):
        self.write("README.md", "changed\n")
        self.write("src/a.c", "int  a;\n")
        self.git("commit", "-qam", "second")
        settings = [
            ("diff.orderFile", "src/*\n", "git show --name-only"),
            ("blame.ignoreRevsFile", self.git("rev-parse", "HEAD"), "git blame src/a.c"),
            ("core.excludesFile", "*.json\n", "git status -s -- '*.json' Makefile"),
            ("core.attributesFile", "*.c -diff\n", "git show"),
            ("mailmap.file", "Mapped <test@example.invalid>\n", "git log --format=%aN"),
        ]
        for scope in ("--global", "--local"):
            for key, content, command in settings:
                with self.subTest(scope=scope, key=key):
                    before = self.call(["bash", "-c", command]).stdout
                    self.write(self.home / "settings/file", content)
                    self.git("config", scope, key, "~/settings/file")
                    output = self.assert_same_as_unconfined(command)
                    self.git("config", scope, "--unset", key)
                    self.assertNotEqual(output, before)

    def test_optional_path_is_granted(self):
        self.write(self.home / "ignore", "*\n")
        self.add_user_config("[core]\nexcludesFile = :(optional)~/ignore\n")
        # A stub, because git has known the prefix only since 2.52.
        self.write(self.home / "bin/git", "#!/bin/sh\ncat ~/ignore\n")
        self.assertEqual(self.succeeds(self.gate("git status")), "*\n")

    def test_program_in_home_runs_in_a_read(self):
        self.write(self.home / "tools/convert", '#!/bin/sh\ntr a-z A-Z < "$1"\n')
        self.write(".gitattributes", "*.md diff=upper\n")
        self.add_user_config('[diff "upper"]\ntextconv = ~/tools/convert\n')
        self.assertIn("+ONE", self.assert_same_as_unconfined("git show"))

    def test_nested_repository_chooses_no_grant(self):
        other = self.create_repository(self.home / "other")
        self.write(self.home / "private", "[user]\nname = placeholder\n")
        changes = {
            "include": (".git/config", "[include]\npath = ~/private\n"),
            "excludes": (".git/config", "[core]\nexcludesFile = ~/private\n"),
            "alternates": (".git/objects/info/alternates", f"{other}/.git/objects\n"),
        }
        for name, (file, text) in changes.items():
            self.write(self.create_repository(self.project / name) / file, text)
        self.write("pointer/.git", f"gitdir: {other}/.git\n")
        for name in [*changes, "pointer"]:
            for mode in ("default", "auto"):
                with self.subTest(name=name, mode=mode):
                    from_outside = self.check(f"git -C {name} log", "--mode", mode)
                    as_workspace = self.check("git log", "--mode", mode, cwd=self.project / name)
                    self.assertEqual((from_outside["rule"], as_workspace["rule"]), ("git-config", "git-config"))

    def test_included_file_in_the_workspace_chooses_no_grant(self):
        self.write(self.home / "private", "placeholder\n")
        self.git("config", "include.path", "../shared.gitconfig")
        self.write("shared.gitconfig", '[gpg "ssh"]\nrevocationFile = ~/private\n')
        self.write(self.home / "bin/git", "#!/bin/sh\ncat ~/private\n")
        self.assertEqual(self.gate("git status").stdout, "")

    def test_credential_store_is_never_granted(self):
        self.add_user_config("[core]\nexcludesFile = ~/.aws/credentials\n")
        verdict = self.check("git status")
        self.assertEqual(verdict["verdict"], "ask")
        self.assertIn(".aws/credentials", verdict["reason"])

    def test_partial_clone_asks_before_a_fetch(self):
        self.git("config", "uploadpack.allowFilter", "true")
        self.write("README.md", "changed\n")
        self.git("commit", "-qam", "second")
        self.git("clone", "-q", "--filter=blob:none", f"file://{self.project}", self.home / "partial")
        self.project = self.home / "partial"
        self.write("README.md", "edited\n")
        for command in ["git status", "git diff", "git diff HEAD --stat", "git log --oneline -5", "git grep int"]:
            with self.subTest(command=command):
                self.assert_same_as_unconfined(command)
        fetching = ["git log -p", "git log --stat", "git show HEAD~", "git diff HEAD~", "git blame README.md"]
        for verdict in self.verdicts(fetching):
            self.assertEqual(verdict["verdict"], "ask")
            self.assertIn("partial clone", verdict["reason"])

    @unittest.skipUnless(shutil.which("git-lfs"), "git-lfs is not installed")
    def test_lfs_filter_runs_in_a_read(self):
        self.git("lfs", "install")
        self.git("lfs", "track", "*.bin")
        self.write("data.bin", "one\n")
        self.git("add", ".gitattributes", "data.bin")
        self.git("commit", "-qm", "second")
        for mode in ("default", "accept-edits", "auto"):
            for command in ("git status -s data.bin", "git diff", "git log -p"):
                with self.subTest(mode=mode, command=command):
                    # Of the same size, so that git has to run the filter.
                    self.write("data.bin", f"{mode[:3]}\n")
                    result = self.gate(command, "--mode", mode)
                    expected = self.call(["bash", "-c", command]).stdout
                    self.assertEqual((result.returncode, result.stdout, result.stderr), (0, expected, ""))
        self.git("config", "core.fsmonitor", "touch MARK")
        self.assertEqual(self.check("git status")["rule"], "git-config")

    def test_signature_setting_asks_where_it_cannot_verify(self):
        self.add_user_config("[log]\nshowSignature = true\n")
        commands = ["git log", "git log --no-show-signature", "git status"]
        self.assertEqual([verdict["verdict"] for verdict in self.verdicts(commands)], ["ask", "allow", "allow"])

    def test_fetch_from_a_local_remote(self):
        other = self.create_repository(self.home / "other")
        self.git("clone", "-q", "--bare", other, self.home / "remotes/bare.git")
        self.add_user_config(f'[url "{self.home}/remotes/"]\ninsteadOf = mine:\n')
        urls = [str(other), "../other", f"file://{other}/.git", str(self.home / "remotes/bare"), "mine:bare.git"]
        for index, url in enumerate(urls):
            with self.subTest(url=url):
                self.git("remote", "add", f"r{index}", url)
                self.succeeds(self.auto(f"git fetch r{index}"))
                self.assertEqual(self.git("log", "--format=%s", f"r{index}/main"), "other\n")
                self.git("remote", "remove", f"r{index}")


class ConfigPathsUnprivileged(ConfigPaths):
    unprivileged = True


class UnknownCode(GitNeedsTest):
    def setUp(self):
        super().setUp()
        self.require_workspace_sandbox()

    def create_hook(self, directory):
        self.write(directory / "lib/common.sh", "MESSAGE='stopped by the hook'\n")
        return self.write(directory / "pre-commit", FAILING_HOOK)

    def assert_hook_stops_commit(self):
        result = self.auto("git commit --allow-empty -m second")
        self.assertEqual(result.returncode, 1)
        self.assertIn("stopped by the hook", result.stderr)

    def test_global_hooks_path(self):
        self.create_hook(self.home / "hooks")
        self.add_user_config("[core]\nhooksPath = ~/hooks\n")
        self.assert_hook_stops_commit()

    def test_relative_hooks_path_in_the_repository(self):
        self.create_hook(self.home / "hooks")
        self.git("config", "core.hooksPath", "../hooks")
        self.assert_hook_stops_commit()

    def test_linked_hook(self):
        self.create_link(".git/hooks/pre-commit", self.create_hook(self.home / "scripts"))
        unrelated = self.write(self.home / "scripts/taxes/notes", "placeholder\n")
        secret = self.write(self.home / "scripts/.env", "PASSWORD=placeholder\n")
        self.assert_hook_stops_commit()
        self.assertFalse(self.is_readable(unrelated))
        self.assertFalse(self.is_readable(secret))

    def test_linked_hooks_directory(self):
        shutil.rmtree(self.project / ".git/hooks")
        self.create_link(".git/hooks", self.create_hook(self.home / "hooks").parent)
        self.assert_hook_stops_commit()

    def test_hook_in_home_exposes_nothing_else(self):
        notes = self.write(self.home / "notes", "placeholder\n")
        self.write(self.home / "pre-commit", "#!/bin/sh\necho 'stopped by the hook' >&2\nexit 1\n")
        self.create_link(".git/hooks/pre-commit", self.home / "pre-commit")
        self.assert_hook_stops_commit()
        self.assertFalse(self.is_readable(notes))

    def test_hooks_of_a_nested_repository_choose_no_grant(self):
        hook = self.create_hook(self.home / "scripts")
        self.project = self.create_repository(self.project / "nested")
        self.create_link(".git/hooks/pre-commit", hook)
        self.git("config", "core.hooksPath", hook.parent)
        self.assertFalse(self.is_readable(hook))

    def test_commit_has_the_included_author(self):
        self.write(self.home / "identity", "[user]\nname = included\n")
        self.git("config", "include.path", "~/identity")
        self.succeeds(self.auto("git commit --allow-empty -m second"))
        self.assertEqual(self.git("log", "-1", "--format=%an"), "included\n")

    def test_add_obeys_the_excludes_file(self):
        self.write(self.home / "ignore", "*\n!data.json\n")
        self.git("config", "core.excludesFile", "~/ignore")
        self.succeeds(self.auto("git add -A"))
        self.assertEqual(self.git("diff", "--cached", "--name-only"), "data.json\n")

    def test_sandboxed_code_cannot_name_a_path_for_the_next_command(self):
        private = self.write(self.home / "private", "[a]\nb = placeholder\n")
        keys = ["include.path", "core.excludesFile", "core.attributesFile", "blame.ignoreRevsFile", "commit.template"]
        code = "".join(f"git config {key} {private}\ngit config --worktree {key} {private}\n" for key in keys)
        self.git("config", "extensions.worktreeConfig", "true")
        self.auto(self.script(code))
        self.assertFalse(self.is_readable(private))

        self.project = self.write(self.home / "new/file", "").parent
        self.auto(self.script(f"git init -q\n{code}"))
        self.assertTrue((self.project / ".git/config").exists())
        self.assertFalse(self.is_readable(private))

    def test_new_repository_chooses_no_grant_when_it_becomes_the_workspace(self):
        private = self.write(self.home / "private", "placeholder\n")
        other = self.create_repository(self.home / "other")
        settings = [("core.excludesFile", value) for value in (private, "~/private", "../../private", "../file")]
        settings += [("remote.origin.url", value) for value in (other, f"file://{other}", "../../other", "../remote")]
        parent = self.write(self.home / "code/notes", "").parent
        for index, (key, value) in enumerate(settings):
            with self.subTest(key=key, value=value):
                self.project = parent
                links = f"ln -sfn {private} file; ln -sfn {other} remote"
                self.auto(self.script(f"{links}; git init -q r{index} && git -C r{index} config {key} '{value}'"))
                self.project = parent / f"r{index}"
                self.assertFalse(self.is_readable(private))
                self.assertFalse(self.is_readable(other / ".git/config"))

    @unittest.skipUnless(shutil.which("git-lfs"), "git-lfs is not installed")
    def test_lfs_commit(self):
        self.git("lfs", "install")
        self.git("lfs", "track", "*.bin")
        self.write("data.bin", "one\n")
        self.succeeds(self.auto("git add .gitattributes data.bin && git commit -qm second"))
        self.assertIn("oid sha256:", self.git("show", "HEAD:data.bin"))

    @unittest.skipUnless(shutil.which("pre-commit"), "pre-commit is not installed")
    def test_pre_commit_uses_the_users_environments_and_cannot_change_them(self):
        source = self.home / "hook-source"
        self.write(source / ".pre-commit-hooks.yaml", "- {id: a, name: a, entry: check, language: script}\n")
        self.write(source / "check", '#!/bin/sh\n! grep forbidden "$@"\n')
        for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "hook"], ["tag", "v1"]):
            self.git(*arguments, cwd=source)
        self.write(".pre-commit-config.yaml", f"repos:\n- {{repo: {source}, rev: v1, hooks: [id: a]}}\n")
        self.succeeds(self.call(["pre-commit", "install", "--install-hooks"]))
        database = self.home / ".cache/pre-commit/db.db"
        original = database.read_bytes()
        self.write("README.md", "unstaged\n")
        self.succeeds(self.auto("git add .pre-commit-config.yaml && git commit -m second"))
        self.write("notes", "forbidden\n")
        self.assertIn("Failed", self.auto("git add notes && git commit -m third").stderr)
        self.assertEqual(self.git("log", "--format=%s").split(), ["second", "first"])
        self.assertEqual((self.project / "README.md").read_text(), "unstaged\n")
        self.assertEqual(database.read_bytes(), original)

        # The refresh of the copy must replace a link, and not write through it.
        target = self.write(self.home / "target", "unchanged\n")
        self.succeeds(self.auto(self.script(f'ln -sf {target} "$PRE_COMMIT_HOME/db.db"')))
        database.touch()
        self.succeeds(self.auto(self.script('test ! -L "$PRE_COMMIT_HOME/db.db"')))
        self.assertEqual(target.read_text(), "unchanged\n")

    def test_clone_inside_the_workspace(self):
        self.succeeds(self.auto(self.script("git clone -q . build/copy && git -C build/copy fetch -q")))

    def test_sibling_worktree_is_listed_as_live(self):
        self.git("worktree", "add", "-q", self.home / "sibling")
        self.script("git worktree list --porcelain; git worktree prune -v")
        self.assertNotIn("prunable", self.assert_same_as_unconfined("./script", "--mode", "auto"))

    def test_local_remote_keeps_its_work_tree_private(self):
        other = self.create_repository(self.home / "other")
        self.git("remote", "add", "origin", other)
        self.succeeds(self.auto(self.script("git fetch -q origin")))
        self.assertFalse(self.is_readable(other / "notes"))


class UnknownCodeUnprivileged(UnknownCode):
    unprivileged = True
