"""gatedsh doctor, and what happens where the kernel lacks something."""

from sandboxing import SandboxTest


class Doctor(SandboxTest):
    needs_monitor = True

    def setUp(self):
        super().setUp()
        self.stub_slow_toolchains()

    def test_reports_the_machine_and_the_config(self):
        config = self.configure("[rules]\nallow = npm test\nallow = python\n")
        self.write(".gatedsh.ini", "[rules]\nallow = make\n")
        report = self.succeeds(self.gatedsh("doctor", env={"A_TOKEN": "placeholder", "CDPATH": "/"}))
        for expected in [f"ABI {self.abi}", f"python ({config}:3)", "only tightens", "A_TOKEN", "CDPATH"]:
            self.assertIn(expected, report)
        self.assertNotIn("placeholder", report)
        self.assertNotIn("npm test", report)
        self.assertEqual(report.count(" ok\n"), 4, report)

    def test_reports_a_path_that_is_not_in_force(self):
        (self.project / "out").symlink_to(self.home / ".config")
        self.configure(f"[paths]\nread = {self.project}/out\n")
        self.assertIn("in [paths] is ignored", self.succeeds(self.gatedsh("doctor")))

    def test_passes_on_landlock_abi_2(self):
        self.kernel = "2"
        self.assertIn("below ABI 9", self.succeeds(self.gatedsh("doctor")))

    def assert_auto_asks(self, reason):
        done = self.auto("./run.sh")
        self.assertEqual(done.returncode, 123, done.stderr)
        self.assertIn(reason, done.stderr)
        self.assertFalse((self.project / "MARK").exists())
        doctor = self.gatedsh("doctor")
        self.assertEqual(doctor.returncode, 1)
        self.assertRegex(doctor.stdout, f"workspace +FAILED: .*{reason}")

    def test_without_landlock(self):
        self.kernel = "no-landlock"
        self.assert_auto_asks("Landlock is not available")
        self.assertEqual(self.succeeds(self.gate("cat README.md")), "one\ntwo\n")
        self.assertEqual(self.check("cat README.md")["sandbox"], "none")

    def test_with_landlock_abi_1(self):
        self.kernel = "1"
        self.assert_auto_asks("ABI 1")
        self.assertEqual(self.check("cat README.md")["sandbox"], "read-only")
        self.assertEqual(self.succeeds(self.gate("cat README.md")), "one\ntwo\n")

    def test_without_namespaces(self):
        self.kernel = "no-namespaces"
        self.succeeds(self.auto("./run.sh"))
        self.assertEqual(self.succeeds(self.gatedsh("doctor")).count(" ok\n"), 4)

    def test_without_a_listener(self):
        self.kernel = "no-listener"
        self.assert_auto_asks("already holds the seccomp listener")
        self.succeeds(self.auto("touch src/MARK"))
        self.assertTrue((self.project / "src/MARK").exists())
        self.assertEqual(self.succeeds(self.auto("printenv GATEDSH_SANDBOX")), "read-only\n")

    def test_nothing_runs_if_set_up_fails(self):
        self.kernel = "no-restriction"
        done = self.auto("./run.sh")
        self.assertEqual(done.returncode, 125)
        self.assertIn("cannot confine", done.stderr)
        self.assertFalse((self.project / "MARK").exists())
        self.assertEqual(self.gatedsh("doctor").returncode, 1)


class DoctorUnprivileged(Doctor):
    unprivileged = True
