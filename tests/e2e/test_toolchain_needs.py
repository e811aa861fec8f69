"""A toolchain works from any prefix, and its prefix exposes nothing else."""

import json
import re
import shutil
import unittest

from sandboxing import SandboxTest

PROBE_SCRIPT = """#!/usr/bin/python3 -I
import json, os
def can_read(path):
    try:
        open(path).close()
    except OSError:
        return False
    return True
print(json.dumps([path for path in PATHS if can_read(os.path.expanduser("~/" + path))]))
"""


class Prefixes(SandboxTest):
    def setUp(self):
        super().setUp()
        self.require_workspace_sandbox()

    def add_to_path(self, *directories):
        self.env["PATH"] = ":".join([*(str(self.home / directory) for directory in directories), self.env["PATH"]])

    def create_link(self, path, target):
        self.write(self.home / path, "").unlink()
        (self.home / path).symlink_to(self.home / target)

    def assert_readable(self, expected, hidden):
        """Creates the files, which are named from home, and reads them with unknown code."""
        for path in [*expected, *hidden]:
            self.write(self.home / path, "#!/bin/sh\n")
        self.write("probe", PROBE_SCRIPT.replace("PATHS", repr([*expected, *hidden])))
        self.assertEqual(json.loads(self.auto("./probe").stdout), expected)

    def test_go_root(self):
        self.add_to_path("sdk/go/bin")
        files = ["bin/go", "go.env", "VERSION", "src/fmt/print.go", "pkg/tool/compile"]
        self.assert_readable([f"sdk/go/{file}" for file in files], hidden=["sdk/notes"])

    def test_conda_prefix(self):
        self.add_to_path("envs/science/bin/")
        files = ["bin/python", "conda-meta/history", "lib/libz.so", "compiler_compat/ld", "etc/gitconfig"]
        self.assert_readable([f"envs/science/{file}" for file in files], hidden=["envs/other/bin/python"])

    def test_version_manager(self):
        self.add_to_path(".goenv/shims")
        files = ["shims/go", "libexec/goenv", "version", "versions/1.30/bin/go"]
        self.assert_readable([f".goenv/{file}" for file in files], hidden=[".goenv/.git/config"])

    def test_programs_that_link_into_their_prefixes(self):
        self.add_to_path(".local/bin", "links")
        self.create_link(".local/bin/node", "apps/node/bin/node")
        self.create_link("bin/zig", "apps/zig/zig")
        self.create_link("links/tsc", "packages/node_modules/typescript/bin/tsc")
        self.create_link("links/tool", "venvs/tool/bin/tool")
        self.create_link("venvs/tool/bin/python", "apps/python/bin/python3")
        self.create_link("links/single", "Downloads/single")
        expected = ["apps/node/bin/node", "apps/node/lib/library", "apps/zig/zig", "apps/zig/lib/std"]
        expected += ["packages/node_modules/typescript/bin/tsc", "packages/node_modules/dependency/index.js"]
        expected += ["venvs/tool/bin/tool", "venvs/tool/pyvenv.cfg", "apps/python/bin/python3", "apps/python/lib/os.py"]
        self.assert_readable([*expected, "Downloads/single"], hidden=["apps/notes", "Downloads/lib/notes"])

    def test_shared_directories_are_no_prefix(self):
        self.add_to_path(".local/bin", ".local/sbin", "sbin", ".config/bin", "", "..")
        expected = [".local/bin/tool", ".local/sbin/tool", "sbin/tool", ".config/bin/tool"]
        hidden = [".local/share/app/data", ".local/state/history", "notes", "lib/notes", ".config/share/notes"]
        self.assert_readable(expected, hidden)

    def test_directory_of_projects_is_no_prefix(self):
        self.add_to_path("code/bin", "work")
        hidden = ["code/lib/.git/HEAD", "code/lib/notes", "code/app/notes", "work/app/.git/HEAD", "work/app/notes"]
        self.assert_readable(["code/bin/tool", "work/tool"], hidden)

    def test_project_on_path_gives_only_its_libraries(self):
        self.add_to_path("tool/bin")
        hidden = ["tool/.env", "tool/.git/config", "tool/data/customers.csv"]
        self.assert_readable(["tool/bin/tool", "tool/lib/library"], hidden)

    def test_link_that_sandboxed_code_can_write_chooses_no_prefix(self):
        self.add_to_path("project/tools", "project/linked/bin", ".cache/tool/bin")
        self.create_link(".cache/tool/bin", "private/bin")
        self.create_link("project/tools/tool", "private/bin/tool")
        self.create_link("project/linked", "private")
        self.assert_readable([], hidden=["private/bin/tool", "private/lib/notes"])

    def test_settings_above_the_workspace(self):
        self.project = self.write(self.home / "code/app/file", "").parent
        expected = [".editorconfig", ".clang-format", "code/.prettierrc.json", ".config/ruff/ruff.toml"]
        self.assert_readable(expected, hidden=["code/notes", "code/other/.editorconfig"])

    def test_lock_files_are_writable_and_their_toolchains_are_not(self):
        distribution = ".gradle/wrapper/dists/gradle-9.0-bin/hash"
        locks = [".cargo/.package-cache", ".cargo/.package-cache-mutate", f"{distribution}/gradle-9.0-bin.zip.lck"]
        others = [".cargo/bin/cargo", f"{distribution}/gradle-9.0/bin/gradle"]
        # cargo's second lock does not exist yet.
        for path in [locks[0], locks[2], *others]:
            self.write(self.home / path, "")
        code = "".join(f"(: >> ~/{path}) && echo {path}\n" for path in [*locks, *others])
        self.assertEqual(self.auto(self.script(code)).stdout.split(), locks)

    def test_chromium_gets_a_config_directory_that_is_not_the_users(self):
        self.write(self.home / ".cache/puppeteer/chrome/chrome", "")
        cookies = self.write(self.home / ".config/chromium/Cookies", "placeholder\n")
        result = self.auto(self.script(f'test -w "$CHROME_CONFIG_HOME" && echo "$CHROME_CONFIG_HOME"; cat {cookies}'))
        self.assertRegex(result.stdout, r"^/tmp/gatedsh-\d+\n$")

    @unittest.skipUnless(shutil.which("chromium"), "Chromium is not installed")
    def test_headless_chromium(self):
        self.write("page.html", "<script>document.write(6 * 7)</script>")
        flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
        self.assertIn("<body>42", self.succeeds(self.auto(self.script(f"chromium {flags} file://$PWD/page.html"))))

    def count_system_calls(self, command, mode):
        trace = self.scratch_in_temp() / "trace"
        self.succeeds(self.call(["strace", "-o", trace, self.binary, "--mode", mode, "--", command]))
        return len(re.findall(r"^\w+\(", trace.read_text(), re.MULTILINE))

    def test_cost_of_a_long_path(self):
        commands = [("cat README.md", "default"), ("./run.sh", "auto")]
        directories = [self.write(self.home / f"tools/{index}/bin/tool", "#!/bin/sh\n").parent for index in range(50)]
        # The first runs create the state directory and the caches.
        short = [self.count_system_calls(*command) for command in commands * 2][2:]
        self.env["PATH"] += "".join(f":{directory}" for directory in directories)
        self.assertEqual(self.count_system_calls(*commands[0]), short[0])
        self.assertLess(self.count_system_calls(*commands[1]) - short[1], 16 * len(directories))


class PrefixesUnprivileged(Prefixes):
    unprivileged = True
