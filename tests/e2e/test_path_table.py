"""`check` and the real sandboxes agree on every row of the path table, wherever the row is located.

The probes only open files. They read no byte and write none.
"""

import collections
import json
import os
import shlex
import subprocess
from pathlib import Path

from harness import BINARY, NOBODY
from sandboxing import SandboxTest

Row = collections.namedtuple("Row", "base path path_class access variable")
# The NUL keeps a settings file such as ~/.npmrc from being granted or filtered by its content.
PROBE_CONTENT = "# placeholder\n\0"
PROBE_SCRIPT = """#!/usr/bin/python3 -I
import json, os
def can_open(path, flags):
    try:
        os.close(os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY))
    except OSError:
        return False
    return True
print(json.dumps({path: [can_open(path, os.O_RDONLY), can_open(path, os.O_WRONLY)] for path in PATHS}))
"""


def load_rows(base):
    output = subprocess.run([BINARY.with_name("print-path-table")], check=True, capture_output=True, text=True).stdout
    rows = [Row(*line.split("\t")) for line in output.splitlines()]
    return [row for row in rows if row.base == base]


def find_rows_below(row, rows):
    return [other for other in rows if other.path == row.path or other.path.startswith(row.path + "/")]


def is_directory_row(row, rows):
    return row.access in ("write", "private") or row.path == "bin" or len(find_rows_below(row, rows)) > 1


class PathTable(SandboxTest):
    needs_monitor = True

    def setUp(self):
        super().setUp()
        self.call(["rm", "-r", self.home / ".ssh", self.home / ".aws", self.home / ".gitconfig"], check=True)

    def create_probe(self, path, is_directory):
        return str(self.write(path / "probe" if is_directory else path, PROBE_CONTENT))

    def probe(self, paths, sandbox):
        """Whether each path opens for reading and for writing."""
        script = PROBE_SCRIPT.replace("PATHS", repr(paths))
        if sandbox == "none":
            result = self.call([self.write("probe", script)])
        elif sandbox == "workspace":
            self.write("probe", script)
            result = self.auto("./probe")
        else:
            # A stub in place of a proved program meets the read-only sandbox.
            self.write(self.home / "bin/uname", script)
            result = self.gate("uname")
        self.assertTrue(result.stdout, result.stderr)
        return json.loads(result.stdout)

    def find_allowed(self, template, paths, mode):
        verdicts = self.verdicts([template.format(shlex.quote(path)) for path in paths], "--mode", mode)
        return {path: verdict["verdict"] == "allow" for path, verdict in zip(paths, verdicts, strict=True)}

    def assert_agreement(self, probes):
        """`probes` maps a file to its row."""
        paths = list(probes)
        self.assertTrue(paths)
        unconfined, workspace, read_only = (self.probe(paths, name) for name in ("none", "workspace", "read-only"))
        may_read = self.find_allowed("cat {}", paths, "default")
        may_write = self.find_allowed(": >> {}", paths, "accept-edits")
        for path, row in probes.items():
            with self.subTest(path=path, row=row):
                can_read, can_write = unconfined[path]
                self.assertEqual(workspace[path][0], may_read[path] and can_read, "read by unknown code")
                self.assertEqual(read_only[path][0], may_read[path] and can_read, "read by a proved program")
                # Tools fill their build caches, but a command that names one as its output asks.
                is_writable = may_write[path] or row.access == "write"
                self.assertEqual(workspace[path][1], is_writable and can_write, "write by unknown code")
                self.assertEqual(read_only[path][1], row.path_class == "stream" and can_write)
                if row.path_class in ("credential", "protected"):
                    self.assertFalse(may_write[path])
                if row.path_class == "credential":
                    self.assertFalse(may_read[path])
                elif row.access in ("read", "write", "device"):
                    self.assertTrue(may_read[path])

    def create_probes(self, rows, all_rows, locate):
        return {self.create_probe(locate(row), is_directory_row(row, all_rows)): row for row in rows}

    def test_root_rows(self):
        probes = {}
        for row in load_rows("root"):
            path = Path(row.path)
            if path.is_dir() and row.path_class != "stream" and row.access != "private":
                files = (Path(parent, name) for parent, _, names in os.walk(path) for name in sorted(names))
                path = next((file for file in files if file.is_file() and not file.is_symlink()), None)
            is_device = row.path_class == "stream" and row.access == "device"
            # An empty credential file is not hidden.
            if path and (is_device or (path.is_file() and not path.is_symlink() and path.stat().st_size)):
                probes[str(path)] = row
        probes = {path: row for path, row in probes.items() if not path.startswith("/dev/std")}
        self.assertGreater(len(probes), 10)
        self.assert_agreement(probes)

    def test_home_rows(self):
        rows = load_rows("home")
        located_rows = [row for row in rows if not row.path.startswith("$")]
        self.assert_agreement(self.create_probes(located_rows, rows, lambda row: self.home / row.path))

    def test_name_rows(self):
        rows = load_rows("any")
        protected_rows = [row for row in rows if row.path_class == "protected" and row.path != ".git"]
        probes = self.create_probes(protected_rows, rows, lambda row: self.project / row.path)
        probes[str(self.project / ".git/config")] = rows[0]
        self.assert_agreement(probes)

    def assert_agreement_after_relocation(self, parent):
        rows = load_rows("home")
        probes = {}
        for moved in (row for row in rows if row.variable):
            name, _, suffix = moved.variable.partition("/")
            # Not the variable's name, which could look like a secret file's.
            self.env.setdefault(name, str(parent / f"moved{len(self.env)}"))
            location = Path(self.env[name], suffix)
            for row in find_rows_below(moved, rows):
                path = location / Path(row.path).relative_to(moved.path)
                probes[self.create_probe(path, is_directory_row(row, rows))] = row
        self.assert_agreement(probes)

    def test_rows_moved_outside_home(self):
        parent = self.root / "other"
        parent.mkdir()
        if self.switches_user:
            os.chown(parent, NOBODY, NOBODY)
        self.assert_agreement_after_relocation(parent)

    def test_rows_moved_into_a_toolchain(self):
        self.assert_agreement_after_relocation(self.home / ".local/lib")

    def test_rows_moved_into_the_workspace(self):
        self.assert_agreement_after_relocation(self.project)

    def test_sensitive_rows_linked_into_the_workspace(self):
        rows = load_rows("home")
        probes = {}
        for index, row in enumerate(rows):
            if row.path_class in ("protected", "credential") and not is_directory_row(row, rows):
                target = self.create_probe(self.project / f"dotfiles/file{index}", is_directory=False)
                link = self.write(self.home / row.path, "")
                link.unlink()
                link.symlink_to(target)
                probes[target] = row
        self.assert_agreement(probes)

    def test_linked_start_up_file_is_a_protected_write(self):
        (self.home / ".bashrc").symlink_to(self.write("dotfiles/bashrc", ""))
        (self.home / ".config").symlink_to(self.write("dotfiles/config/git/config", "").parents[1])
        commands = ["echo x >> dotfiles/bashrc", "echo x >> dotfiles/config/git/config", "mv dotfiles old"]
        rules = [verdict["rule"] for verdict in self.verdicts(commands, "--mode", "accept-edits")]
        self.assertEqual(rules, ["protected-write"] * 3)

    def test_relocated_credentials_are_denied(self):
        self.env["CARGO_HOME"] = str(self.write(self.home / ".local/lib/cargo/credentials.toml", "x").parent)
        self.env["CODEX_HOME"] = str(self.write("codex/auth.json", "x").parent)
        self.env["CLAUDE_CONFIG_DIR"] = str(self.project / "claude")
        commands = ["cat $CARGO_HOME/credentials.toml", "cat codex/auth.json", "echo {} > claude/settings.local.json"]
        rules = [verdict["rule"] for verdict in self.verdicts(commands, "--mode", "accept-edits")]
        self.assertEqual(rules, ["credential-read", "credential-read", "protected-write"])

    def test_workspace_as_relocation_target_stays_usable(self):
        self.env.update(CODEX_HOME=str(self.project), GNUPGHOME=str(self.project))
        commands = ["cat README.md", "touch src/a.c", "cat auth.json"]
        verdicts = [verdict["verdict"] for verdict in self.verdicts(commands, "--mode", "accept-edits")]
        self.assertEqual(verdicts, ["allow", "allow", "deny"])

    def test_program_in_a_build_cache_is_not_taken_by_its_name(self):
        program = self.write(self.home / ".cache/pip/cat", "#!/bin/sh\n")
        self.assertEqual(self.check(f"{program} README.md")["rule"], "unknown-code")

    def test_rows_satisfy_the_lookup_shortcuts(self):
        self.assertEqual({row.path[0] for row in load_rows("any")}, {".", "o"})
        sensitive_rows = [row for row in load_rows("home") if row.path_class in ("protected", "credential")]
        self.assertEqual({row.path[0] for row in sensitive_rows}, {"."})


class PathTableUnprivileged(PathTable):
    unprivileged = True
