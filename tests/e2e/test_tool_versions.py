"""Verdicts that depend on which version of a program, or which hook manager, is installed."""

import re

from harness import GateTest

HUSKY_STUB = '#!/usr/bin/env sh\n. "$(dirname "$0")/h"'
HUSKY_DISPATCHER = """#!/usr/bin/env sh
[ "$HUSKY" = "2" ] && set -x
n=$(basename "$0")
s=$(dirname "$(dirname "$0")")/$n

[ ! -f "$s" ] && exit 0
"""


class InstalledPrograms(GateTest):
    def install_stub(self, name, content=""):
        path = self.write(self.home / "tools" / name, f"#!/bin/sh\n{content}\n")
        self.env["PATH"] = f"{self.home}/tools:{self.env['PATH']}"
        return path

    def test_glob_matches_the_parent_directory_only_before_bash_5_2(self):
        for version, expected in [("5.1.16", "ask"), ("5.2.15", "allow"), ("5.3.0", "allow"), ("", "ask")]:
            with self.subTest(version):
                self.install_stub("bash", f"# @(#)Bash version {version}(1) release GNU")
                self.assertEqual(self.check("bash -c 'ls .*'")["verdict"], expected)

    def test_doctor_names_the_bash_version(self):
        version = self.call(["/bin/bash", "-c", 'echo "${BASH_VERSINFO[0]}.${BASH_VERSINFO[1]}"']).stdout.strip()
        self.assertRegex(self.gatedsh("doctor").stdout, rf"bash +{re.escape(version)} .*\n +supported +5\.1 to 5\.3")

    def test_version_query_through_corepack_is_not_proved(self):
        proxy = self.install_stub("corepack/npm.js")
        (self.home / "tools/npm").symlink_to(proxy)
        self.assertEqual(self.check("npm --version")["rule"], "unknown-code")


class Husky(GateTest):
    unprivileged = True

    def setUp(self):
        super().setUp()
        self.call(["git", "config", "core.hooksPath", ".husky/_"], check=True)
        self.write(".husky/_/h", HUSKY_DISPATCHER)
        self.write(".husky/pre-commit", "touch MARK\n")
        for hook in ("pre-commit", "pre-auto-gc"):
            self.write(f".husky/_/{hook}", HUSKY_STUB)

    def test_fetch_is_allowed_without_a_hook_for_it(self):
        self.assertEqual(self.check("git fetch", "--mode", "auto")["rule"], "query")
        self.configure("[rules]\nallow = git fetch\n")
        self.assertEqual(self.check("git fetch")["verdict"], "allow")

    def test_fetch_asks_if_a_hook_or_an_edited_stub_would_run(self):
        for name, content in [
            (".husky/_/h", "touch MARK\n" + HUSKY_DISPATCHER),
            (".husky/_/pre-auto-gc", HUSKY_STUB + "\ntouch MARK"),
            (".husky/pre-auto-gc", "touch MARK\n"),
        ]:
            with self.subTest(name):
                self.write(".husky/_/h", HUSKY_DISPATCHER)
                self.write(".husky/_/pre-auto-gc", HUSKY_STUB)
                self.write(name, content)
                result = self.check("git fetch", "--mode", "auto")
                self.assertEqual((result["rule"], result["suggestions"]), ("git-config", []))
                self.assertIn("pre-auto-gc is a hook", result["reason"])
