"""gatedsh doctor tries git's hooks and signing and the toolchains on PATH, as this user has them."""

from harness import MARKING_SCRIPT
from sandboxing import SandboxTest


class DoctorNeeds(SandboxTest):
    def setUp(self):
        super().setUp()
        self.require_workspace_sandbox()
        self.stub_slow_toolchains()

    def assert_report(self, status, *patterns, **options):
        result = self.gatedsh("doctor", **options)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        for pattern in patterns:
            self.assertRegex(result.stdout, pattern)

    def test_hooks_are_listed_and_no_code_of_the_project_runs(self):
        self.write(self.home / "hooks/pre-commit", MARKING_SCRIPT)
        self.git("config", "--global", "core.hooksPath", "~/hooks")
        self.write("bin/python3", f"#!/bin/sh\ntouch {self.project}/MARK\n")
        env = {"PATH": f"{self.project}/bin:{self.env['PATH']}"}
        self.assert_report(
            0, "git hooks +readable: pre-commit\n", "git signing +not configured", r"python3 +3\.", env=env
        )
        self.assertFalse((self.project / "MARK").exists())

    def test_hook_that_the_sandbox_cannot_read(self):
        self.write(self.home / ".aws/hooks/pre-commit", MARKING_SCRIPT)
        self.git("config", "core.hooksPath", "~/.aws/hooks")
        self.assert_report(1, "git hooks +FAILED: .*blocked .*/.aws/hooks/pre-commit")

    def test_signing(self):
        self.git("config", "--global", "gpg.format", "ssh")
        self.git("config", "--global", "user.signingKey", "~/.ssh/signing")
        self.assert_report(1, "git signing +FAILED: .*signing")
        self.succeeds(self.call(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", self.home / ".ssh/signing"]))
        self.assert_report(0, "git signing +signs with ssh")
        self.assert_report(0, "git signing +signs with ssh", cwd=self.home)
        self.assertEqual(self.git("count-objects"), "0 objects, 0 kilobytes\n")

    def test_toolchain_with_files_outside_its_prefix(self):
        self.write(self.home / "data/version", "v99\n")
        self.write(self.home / "bin/node", "#!/bin/sh\nexec cat ~/data/version\n")
        self.write(self.home / "bin/npm", "#!/bin/sh\necho broken; exit 1\n")
        self.assert_report(1, "node +FAILED: .*blocked .*/data/version")
        self.configure("[paths]\nread = ~/data\n")
        self.assert_report(0, "node +v99\n", "npm +fails, with no access blocked: broken")


class DoctorNeedsUnprivileged(DoctorNeeds):
    unprivileged = True
