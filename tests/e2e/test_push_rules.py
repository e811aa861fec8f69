"""Deny and ask rules match what `git push` updates, however it is spelled. Nothing here is pushed."""

from harness import GateTest

URL = "https://example.invalid/project.git"


class PushRules(GateTest):
    def setUp(self):
        super().setUp()
        self.run_git("commit", "-q", "--allow-empty", "-m", "Start")
        self.run_git("branch", "topic")
        self.run_git("remote", "add", "origin", URL)
        self.run_git("remote", "add", "fork", "https://example.invalid/fork.git")
        self.set_rule("deny = git push origin main")

    def run_git(self, *arguments):
        self.call(["git", *arguments], check=True)

    def set_rule(self, rule):
        self.configure(f"[rules]\nallow = git\n{rule}\n")

    def assert_verdict(self, expected, *commands):
        actual = {command: result["verdict"] for command, result in zip(commands, self.verdicts(commands), strict=True)}
        self.assertEqual(actual, dict.fromkeys(commands, expected))

    def test_each_spelling_of_the_branch_is_denied(self):
        refspecs = (
            "HEAD:main topic:refs/heads/main refs/heads/main heads/main topic:heads/main +main :main HEAD @ "
            "--all --branches --mirror : 'refs/heads/*' 'refs/heads/*:refs/heads/*' "
            "'refs/heads/topic*:refs/heads/main*'"
        )
        self.assert_verdict("deny", *(f"git push origin {refspec}" for refspec in refspecs.split()))
        self.assert_verdict(
            "deny",
            "git push",
            "git push origin",
            "git push --repo origin",
            "git push origin topic main",
            "git push -o ci.skip -u origin HEAD",
            "git push origin --delete main",
            f"git push {URL} topic:main",
            "git -C src push",
            "git commit -m x && git push",
        )

    def test_other_destinations_are_allowed(self):
        refspecs = ["topic", "main:topic", "HEAD:refs/heads/maintenance", "--tags", "HEAD:refs/for/main"]
        self.assert_verdict("allow", *(f"git push origin {refspec}" for refspec in refspecs))
        self.assert_verdict("allow", "git push fork main", "git push fork")
        self.run_git("switch", "-q", "topic")
        self.assert_verdict("allow", "git push", "git push -u origin HEAD", "git commit -m x && git push")

    def test_packed_and_symbolic_refs_are_resolved(self):
        self.run_git("switch", "-q", "topic")
        self.run_git("pack-refs", "--all")
        self.run_git("symbolic-ref", "refs/heads/trunk", "refs/heads/main")
        self.assert_verdict("deny", "git push --all", "git push origin trunk")

    def test_an_earlier_switch_changes_the_branch(self):
        self.assert_verdict("allow", "git checkout -b fix && git commit -m x && git push -u origin HEAD | cat")
        self.assert_verdict("ask", "git checkout -b fix; git push", "true || git switch topic && git push")
        self.run_git("switch", "-q", "topic")
        self.assert_verdict("deny", "git switch main && git push", "git checkout main; git push origin HEAD")
        self.assert_verdict("ask", "git checkout - && git push", "git branch -M main && git push")

    def test_settings_select_the_destination(self):
        self.run_git("switch", "-q", "topic")
        self.run_git("config", "branch.topic.merge", "refs/heads/main")
        self.assert_verdict("allow", "git push")
        self.assert_verdict("deny", "git -c push.default=upstream push", "git -c push.default=matching push")
        self.run_git("config", "--global", "push.default", "upstream")
        self.assert_verdict("deny", "git push", "git push origin topic")
        self.run_git("config", "--global", "--unset", "push.default")
        self.run_git("config", "remote.origin.push", "refs/heads/topic:refs/heads/main")
        self.assert_verdict("deny", "git push", "git push origin topic")
        self.run_git("config", "remote.pushDefault", "fork")
        self.assert_verdict("allow", "git push")

    def test_an_unresolved_destination_asks(self):
        self.assert_verdict("ask", "git push git@example.invalid:project main", "git push origin @{-1}")
        self.run_git("checkout", "-q", "--detach")
        self.assert_verdict("ask", "git push")

    def test_other_forms_of_the_rule(self):
        self.set_rule("ask = git push * refs/heads/release/*")
        self.assert_verdict("ask", "git push fork topic:release/1")
        self.assert_verdict("allow", "git push fork topic")
        self.run_git("tag", "v1")
        self.set_rule("deny = git push origin v*")
        self.assert_verdict("deny", "git push --tags", "git push origin tag v1", "git push origin refs/tags/v1")
        self.set_rule("deny = git push origin")
        self.assert_verdict("deny", "git push")
