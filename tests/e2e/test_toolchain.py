"""The build's version checks and `make setup`, with stub tools on PATH."""

import re

from harness import REPOSITORY, GateTest, get_compiler_command


class ToolchainTest(GateTest):
    unprivileged = True

    def setUp(self):
        super().setUp()
        self.env["PATH"] = f"{self.home}/bin:{self.env['PATH']}"
        names = ["Makefile", "grammar/fetch", "grammar/pins.sha256", "src/packaging/require-tool"]
        names += ["src/cli/start_order.ld"]
        names += [path.relative_to(REPOSITORY) for path in REPOSITORY.glob("[gst]*/**/*.mk")]
        for name in names:
            self.write(name, (REPOSITORY / name).read_bytes())

    def write_stub(self, name, code):
        self.write(self.home / "bin" / name, f"#!/bin/sh\n{code}\n")

    def assert_make_fails(self, arguments, *expected_messages):
        done = self.call(["make", *arguments])
        self.assertNotEqual(done.returncode, 0)
        for expected in expected_messages:
            self.assertIn(expected, done.stderr)
        self.assertFalse((self.project / "MARK").exists())


class VersionChecks(ToolchainTest):
    COMPILE_ARGUMENTS = ("build/src/a.o", "GENERATED=", "CC=stub-cc")

    def write_compiler_stub(self, substitutions):
        """A compiler that preprocesses with the sed script `substitutions`, and compiles by creating MARK."""
        self.write_stub("stub-cc", f"if [ $1 = -E ]; then sed '{substitutions}'; else touch MARK; fi")

    def test_missing_compiler_is_reported(self):
        self.assert_make_fails(self.COMPILE_ARGUMENTS, "GCC 16 or newer", "'stub-cc' was not found", "gcc=16")

    def test_old_gcc_is_rejected(self):
        self.write_compiler_stub("s/__GNUC__/15/")
        self.assert_make_fails(self.COMPILE_ARGUMENTS, "GCC 16 or newer", "'stub-cc' is version 15")

    def test_clang_is_rejected_outside_fuzzing(self):
        self.write_compiler_stub("s/__GNUC__/4/; s/__clang_major__/22/")
        self.assert_make_fails(self.COMPILE_ARGUMENTS, "'stub-cc' is not GCC")

    def test_newer_gcc_is_accepted(self):
        self.write_compiler_stub("s/__GNUC__/17/")
        self.call(["make", *self.COMPILE_ARGUMENTS], check=True)
        self.assertTrue((self.project / "MARK").exists())

    def test_compiler_is_not_checked_when_nothing_is_compiled(self):
        self.write("build/src/a.o", "")
        self.assertEqual(self.call(["make", *self.COMPILE_ARGUMENTS]).returncode, 0)

    def test_old_node_is_rejected_before_npm_runs(self):
        self.write_stub("node", "echo v24.1.0")
        self.write_stub("npm", f"touch {self.project}/MARK")
        for target in ["build/deps/fetched", "build/mcp-sdk-1/installed", "build/deps/sarif/sarif-2.1.0-rtm.5.json"]:
            with self.subTest(target):
                self.assert_make_fails([target, "MCP_SDK_VERSION=1"], "Node.js 26 or newer", "is version 24")

    def test_old_clang_tools_are_rejected(self):
        self.write_stub("old-tool", "echo Debian clang-format version 14.0.6")
        self.write_compiler_stub("s/__clang_major__/14/")
        for arguments in [["check-style-c", "GENERATED=", "CLANG_FORMAT=old-tool"], ["fuzz", "CLANG=stub-cc"]]:
            with self.subTest(arguments[0]):
                self.assert_make_fails(arguments, "clang 22 or newer", "is version 14", "make setup")


class Linking(ToolchainTest):
    def test_static_binary_with_rpath_is_rejected(self):
        self.write("src/cli/main.c", "int main(void) { return 0; }\n")
        arguments = ["build/gatedsh", f"CC={get_compiler_command()}", "GENERATED=", "LIBRARY_OBJECTS=", "LIBS="]
        self.assert_make_fails([*arguments, "LDFLAGS=-Wl,-rpath,/opt/lib"], "linked with an rpath")
        self.assertFalse((self.project / "build/gatedsh").exists())
        self.call(["make", *arguments], check=True)
        self.call(["build/gatedsh"], check=True)


class Setup(ToolchainTest):
    def list_packages(self, *goals):
        recipe = self.call(["make", "--dry-run", "--keep-going", "setup", *goals]).stdout
        return set(re.search(r"for package in ([^;]*);", recipe)[1].split())

    def test_packages_follow_the_goals(self):
        build, test, everything = self.list_packages("all"), self.list_packages("check"), self.list_packages()
        self.assertLessEqual(
            {"libinih-dev", "libjansson-dev", "libyaml-dev", "libmd-dev", "libcurl4-openssl-dev"}, build
        )
        self.assertTrue(build < test < everything)
        self.assertIn("strace", test - build)
        self.assertIn("clang-tidy-22", everything - test)

    def test_sudo_runs_only_for_missing_packages(self):
        for program in ["sudo", "apt-get"]:
            self.write_stub(program, f'echo {program} "$@" >>MARK')
        self.write_stub("dpkg-query", "echo install ok installed")
        self.call(["make", "setup"], check=True)
        self.assertFalse((self.project / "MARK").exists())
        self.write_stub("dpkg-query", '[ "$4" = strace ] || echo install ok installed')
        self.call(["make", "setup"], check=True)
        self.assertRegex((self.project / "MARK").read_text(), r"\nsudo .* install -y --no-install-recommends strace\n$")
