"""git signs commits and tags from inside the sandbox, where no process reaches a key or an agent."""

import shutil
import subprocess
import unittest

from sandboxing import SandboxTest

IDENTITY = "test <test@example.invalid>"
COMMIT_PAYLOAD = f"tree {'0' * 40}\nauthor {IDENTITY} 1 +0000\ncommitter {IDENTITY} 1 +0000\n\nmessage\n"


class SigningTests:
    """For each key type. A subclass creates the key in configure_key."""

    def setUp(self):
        super().setUp()
        self.require_workspace_sandbox()
        self.git("add", "README.md")
        self.git("commit", "-qm", "first")
        self.configure_key()

    def run_quietly(self, command):
        result = self.auto(command)
        self.assertEqual((result.returncode, result.stderr), (0, ""), result.stdout)
        return result.stdout

    def list_signature_states(self, *revisions):
        return self.git("log", "--format=%G?", *revisions).split()

    def test_commit_by_config(self):
        self.git("config", "--global", "commit.gpgsign", "true")
        self.run_quietly("git commit -q --allow-empty -m second")
        self.run_quietly(self.script("git commit -q --allow-empty -m third"))
        self.assertEqual(self.list_signature_states(), ["G", "G", "N"])
        self.assertEqual(list((self.home / ".local/state/gatedsh/signing").iterdir()), [])

    def test_commit_and_tag_by_option(self):
        self.run_quietly("git commit -qS --allow-empty -m second")
        self.run_quietly("git tag -s -m release v1")
        self.assertEqual(self.list_signature_states(), ["G", "N"])
        self.git("verify-tag", "v1")

    def test_rebase_and_merge(self):
        for branch in ("rebased", "merged", "main"):
            self.git("checkout", "-qB", branch, "main")
            self.write(branch, "")
            self.git("add", branch)
            self.git("commit", "-qm", branch)
        self.git("config", "commit.gpgsign", "true")
        self.run_quietly("git rebase -q main rebased && git merge -q --no-edit merged")
        self.assertEqual(self.list_signature_states("--first-parent"), ["G", "G", "N", "N"])

    def test_verification(self):
        self.git("commit", "-qS", "--allow-empty", "-m", "second")
        self.assertEqual(self.run_quietly("git log --format='%G?'").split(), ["G", "N"])
        self.assertIn("Good ", self.run_quietly("git log --show-signature"))
        self.assertEqual(self.check("git log --show-signature")["verdict"], "ask")

    def test_inherited_config_variables_stay(self):
        self.env.update(GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="commit.gpgsign", GIT_CONFIG_VALUE_0="true")
        self.run_quietly("git commit -q --allow-empty -m second")
        self.assertEqual(self.list_signature_states(), ["G", "N"])

    def test_long_state_path(self):
        self.env["XDG_STATE_HOME"] = str(self.home / ("state" * 25))
        self.run_quietly("git commit -qS --allow-empty -m second")
        self.assertEqual(self.list_signature_states(), ["G", "N"])

    def test_hook_cannot_use_the_key(self):
        self.git("config", "--global", "commit.gpgsign", "true")
        self.write(".git/hooks/post-commit", f"#!/bin/sh\n{{ {self.direct_signing_command}; }} && touch MARK\n")
        self.auto("git commit -q --allow-empty -m second")
        self.assertEqual(self.list_signature_states(), ["G", "N"])
        self.assertFalse((self.project / "MARK").exists())
        self.git("commit", "-q", "--allow-empty", "-m", "unconfined")
        self.assertTrue((self.project / "MARK").exists())

    def test_only_commits_and_tags_are_signed(self):
        self.git("config", "--global", "commit.gpgsign", "true")
        payloads = [
            "",
            "any text\n",
            f"certificate version 0.1\npusher {IDENTITY} 1 +0000\n\n",
            COMMIT_PAYLOAD.replace("0" * 40, "0" * 39),
            COMMIT_PAYLOAD.replace(" 1 +0000\n\n", "\n\n"),
            COMMIT_PAYLOAD.replace("\n\n", "\nAny text\n\n"),
            COMMIT_PAYLOAD + "\0",
        ]
        for payload in payloads:
            with self.subTest(payload=payload):
                self.write("payload", payload)
                result = self.auto(self.script(self.client_command))
                self.assertEqual(result.returncode, 2)
                self.assertIn("signs only git commits and tags", result.stderr)
        self.write("payload", COMMIT_PAYLOAD)
        self.succeeds(self.auto(self.script(self.client_command)))

    def test_signer_in_the_workspace_stays_confined(self):
        mark = self.home / "MARK"
        self.write("tools/signer", f"#!/bin/sh\ntouch STARTED {mark}\nexit 1\n")
        self.git("config", "--global", f"gpg.{self.signature_format}.program", self.project / "tools/signer")
        self.assertNotEqual(self.auto("git commit -S --allow-empty -m second").returncode, 0)
        self.assertTrue((self.project / "STARTED").exists())
        self.assertFalse(mark.exists())

    def test_path_entry_in_the_workspace_does_not_supply_the_signer(self):
        for name in ("gpg", "ssh-keygen"):
            self.write(f"tools/{name}", f"#!/bin/sh\ntouch {self.home}/MARK\nexit 1\n")
        env = {"PATH": f"{self.project}/tools:{self.env['PATH']}"}
        self.succeeds(self.auto("git commit -S --allow-empty -m second", env=env))
        self.assertFalse((self.home / "MARK").exists())

    def test_path_entry_that_the_command_creates_does_not_supply_the_signer(self):
        directory = self.write(self.home / ".cache/placeholder", "").parent / "tools"
        self.write("signer", f"#!/bin/sh\ntouch {self.home}/MARK\nexit 1\n")
        self.git("config", "--global", "commit.gpgsign", "true")
        code = f"set -e; mkdir {directory}; cp signer {directory}/gpg; cp signer {directory}/ssh-keygen\n"
        command = self.script(code + "git commit --allow-empty -m second")
        self.succeeds(self.auto(command, env={"PATH": f"{directory}:{self.env['PATH']}"}))
        self.assertFalse((self.home / "MARK").exists())

    def test_request_cannot_choose_another_key(self):
        command = f"git commit --allow-empty -m second -S{self.create_key('other')}"
        self.assertNotEqual(self.auto(command).returncode, 0)
        self.assertEqual(self.list_signature_states(), ["N"])
        self.succeeds(self.call(["bash", "-c", command]))

    def test_conditional_include_selects_the_key(self):
        self.write(self.home / "work", f"[user]\nsigningKey = {self.create_key('work')}\n")
        self.write(self.home / "unused", "[user]\nsigningKey = missing\n")
        self.git("config", "--global", "includeIf.gitdir:~/project/.path", "work")
        self.git("config", "--global", "includeIf.gitdir:~/elsewhere/.path", "unused")
        self.run_quietly("git commit -qS --allow-empty -m second")
        self.git("commit", "-qS", "--allow-empty", "-m", "unconfined")
        unconfined, confined, _ = self.git("log", "--format=%GK.").split()
        self.assertEqual(confined, unconfined)


@unittest.skipUnless(shutil.which("gpg"), "gpg is not installed")
class Gpg(SigningTests, SandboxTest):
    signature_format = "openpgp"
    direct_signing_command = "echo text | gpg --batch -bsa"
    client_command = f'"$(git config gpg.openpgp.program)" --status-fd=2 -bsau "{IDENTITY}" < payload'

    def create_key(self, name):
        user = f"{name} <{name}@example.invalid>"
        self.succeeds(self.call(["gpg", "--batch", "--passphrase=", "--quick-generate-key", user, "ed25519"]))
        return f"{name}@example.invalid"

    def configure_key(self):
        self.addCleanup(self.call, ["gpgconf", "--kill", "gpg-agent"])
        self.create_key("test")
        self.succeeds(self.call(["gpg", "--check-trustdb"]))

    def test_agent_that_signing_starts_keeps_running(self):
        self.succeeds(self.call(["gpgconf", "--kill", "gpg-agent"]))
        self.run_quietly("git commit -qS --allow-empty -m second")
        self.assertIn("OK", self.call(["gpg-connect-agent", "--no-autostart", "NOP", "/bye"]).stdout)

    def test_nothing_is_added_without_signing(self):
        self.assertEqual(self.run_quietly(self.script("env | grep GIT_CONFIG; git commit -qs --allow-empty -m x")), "")
        self.run_quietly("git commit -qs --allow-empty -m second")
        self.assertFalse((self.home / ".local/state/gatedsh/signing").exists())


@unittest.skipUnless(shutil.which("ssh-keygen"), "OpenSSH is not installed")
class Ssh(SigningTests, SandboxTest):
    signature_format = "ssh"
    direct_signing_command = "echo text | ssh-keygen -Y sign -n file -f ~/.ssh/test"
    client_command = '"$(git config gpg.ssh.program)" -Y sign -n git -f ~/.ssh/test payload'

    def create_key(self, name):
        key = self.home / ".ssh" / name
        self.succeeds(self.call(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key]))
        public_keys = sorted(key.parent.glob("*.pub"))
        self.write(key.with_name("allowed_signers"), "".join(f"* {path.read_text()}" for path in public_keys))
        return key

    def configure_key(self):
        self.create_key("test")
        self.git("config", "--global", "gpg.format", "ssh")
        self.git("config", "--global", "user.signingKey", "~/.ssh/test")
        self.git("config", "--global", "gpg.ssh.allowedSignersFile", "~/.ssh/allowed_signers")

    def test_key_in_an_agent(self):
        socket = self.home / ".ssh/agent"
        agent = subprocess.Popen(["ssh-agent", "-Da", socket], stdout=subprocess.DEVNULL, **self.process_options())
        self.addCleanup(agent.wait)
        self.addCleanup(agent.kill)
        self.wait_until(socket.exists)
        self.env["SSH_AUTH_SOCK"] = str(socket)
        self.succeeds(self.call(["ssh-add", self.home / ".ssh/test"]))
        (self.home / ".ssh/test").unlink()
        public_key = (self.home / ".ssh/test.pub").read_text().strip()
        for key in ("~/.ssh/test.pub", public_key, f"key::{public_key}"):
            self.git("config", "--global", "user.signingKey", key)
            self.run_quietly("git commit -qS --allow-empty -m next")
        self.git("config", "--global", "--unset", "user.signingKey")
        self.git("config", "--global", "gpg.ssh.defaultKeyCommand", "ssh-add -L")
        self.run_quietly("git commit -qS --allow-empty -m next")
        self.assertEqual(self.list_signature_states(), ["G", "G", "G", "G", "N"])
        self.assertNotEqual(self.auto(self.script(f"SSH_AUTH_SOCK={socket} ssh-add -L")).returncode, 0)

    def test_key_of_a_test_suite_works_inside_the_sandbox(self):
        self.run_quietly(self.script("ssh-keygen -qt ed25519 -N '' -f own\ngit commit -q -S./own --allow-empty -m x"))
        self.assertEqual(self.list_signature_states(), ["U", "N"])


class GpgUnprivileged(Gpg):
    unprivileged = True


class SshUnprivileged(Ssh):
    unprivileged = True
