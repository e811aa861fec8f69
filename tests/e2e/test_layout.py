"""The shape of the tree, and the hardening of the binary."""

import re
import subprocess
import unittest

from harness import BINARY, IS_SANITIZED, REPOSITORY

SOURCE = REPOSITORY / "src"
# Each directory with its public headers. A file may include any header of its own directory, and the
# public headers of the directories above it. "*" makes all of a directory's headers public.
PUBLIC_HEADERS = {
    "base": "*",
    "network": "address destination event_log gateway name_server proxy_settings relay rules",
    "secrets": "file_names formats masker names redact settings_filter values",
    "git": "control_files credentials effective_config files ignore repository worktrees",
    "paths": "path_policy secret_files table tree_cache user_settings",
    "parse": "bash_version script",
    "programs": "table variables vocabulary",
    "programs/compiler": "",
    "effects/model": "context effects interpreter notes value variables",
    "effects/files": "file_set locate paths skipped_files truncation",
    "effects/languages": "language patch",
    "effects/expand": "expand",
    "effects/commands": "exclusions program",
    "effects/builtins": "builtins",
    "effects/interpreter": "script",
    "config": "config grant trust",
    "policy": "blocked_access command_sandboxes environment evaluate execution_plan git_trust git_transport known_secrets "
    "narrowest_grant path_rules "
    "project_secrets protected_content sandbox_plan settings_grants signer suggestions tool_state trusted_programs",
    "report": "annotation audit audit_view grant_json report sarif verdict_json",
    "approve": "blocked_request classifier consent host_sandbox prompt question redaction requests save_rules",
    "signing": "client service",
    "process": "background command executor jobs launch process_tree supervisor",
    "journal": "journal merge undo",
    "sandbox/linux": "landlock landlock_sandbox privileges syscall_filter",
    "sandbox/linux/monitor": "monitor",
    "sandbox": "run",
    "masking": "masking",
    "gate": "blocked_relevance execute hook_decision host_placeholders sandboxed_run search_shim session",
    "hosts/adapters": "host host_rules payload reply settings_file",
    "hosts/hook": "failsafe hook",
    "hosts/install": "settings status",
    "hosts/file_tools": "file_tools",
    "hosts/import": "import",
    "mcp": "server",
    "lint/extractors": "extractor",
    "lint": "directory_walk evaluation report",
    "cli": "",
    "classifier": "",
}
LAYER_INDEX = {directory: index for index, directory in enumerate(PUBLIC_HEADERS)}
TOP_LEVEL = {"src", "grammar", "tests", "man", "Makefile", "gatedsh.ini", "README.md", "CHANGELOG.md"}


def sources():
    """Each C file's path below src/, its directory and its text."""
    for path in sorted(SOURCE.rglob("*.[ch]")):
        name = path.relative_to(SOURCE)
        yield name, str(name.parent), path.read_text()


def find_foreign_includes():
    """Each include that crosses directories, as (file, its directory, included directory, header)."""
    for name, directory, text in sources():
        for included_directory, header in re.findall(r'^\s*#\s*include "([^"]+)/([^"/]+)\.h"', text, re.MULTILINE):
            if included_directory != directory:
                yield name, directory, included_directory, header


def output(*argv):
    return subprocess.run(argv, cwd=REPOSITORY, check=True, stdout=subprocess.PIPE, text=True).stdout


class Tree(unittest.TestCase):
    def test_every_directory_has_a_layer(self):
        self.assertEqual({directory for _, directory, _ in sources()}, set(PUBLIC_HEADERS))

    def test_includes_point_to_earlier_layers(self):
        violations = [
            f"{name} includes {included_directory}/{header}.h"
            for name, directory, included_directory, header in find_foreign_includes()
            if LAYER_INDEX[included_directory] > LAYER_INDEX[directory]
        ]
        self.assertEqual(violations, [])

    def test_only_public_headers_are_included(self):
        violations = [
            f"{name} includes {included_directory}/{header}.h"
            for name, _, included_directory, header in find_foreign_includes()
            if not {"*", header} & set(PUBLIC_HEADERS[included_directory].split())
        ]
        self.assertEqual(violations, [])

    def test_public_headers_are_used(self):
        used = {(directory, header) for _, _, directory, header in find_foreign_includes()}
        listed = {(directory, header) for directory, headers in PUBLIC_HEADERS.items() for header in headers.split()}
        self.assertEqual(listed - used, {("base", "*")})

    def test_libraries_stay_in_their_parts(self):
        for pattern, owner in [(r"<tree_sitter/|\bTS[A-Z][a-z]|\bts_[a-z_]+\(", "parse"), (r"<curl/", "classifier")]:
            users = [(name, part) for name, part, text in sources() if re.search(pattern, text)]
            self.assertEqual({part for _, part in users}, {owner}, users)
            self.assertEqual([name for name, _ in users if name.suffix == ".h"], [])

    def test_the_top_level_is_fixed(self):
        if not (REPOSITORY / ".git").exists():
            self.skipTest("this tree is not a clone")
        names = {path.split("/")[0] for path in output("git", "ls-files").splitlines()}
        self.assertIn("Makefile", names)
        self.assertEqual({name for name in names - TOP_LEVEL if not name.startswith(".")}, set())


class Hardening(unittest.TestCase):
    def headers(self, program):
        return output("env", "LC_ALL=C", "readelf", "--wide", "--program-headers", "--dynamic", program)

    def test_both_programs_are_hardened(self):
        for program in [BINARY, BINARY.with_name("gatedsh-classify")]:
            with self.subTest(program.name):
                headers = self.headers(program)
                self.assertRegex(headers, r"\(FLAGS_1\).* PIE")
                self.assertRegex(headers, r"\(FLAGS_1\).* NOW")
                self.assertIn("GNU_RELRO", headers)
                self.assertRegex(headers, r"GNU_STACK.* RW  ")
                self.assertNotRegex(headers, r"LOAD.* RWE |TEXTREL|RPATH|RUNPATH")

    def test_gatedsh_is_static(self):
        if IS_SANITIZED:
            self.skipTest("a sanitizer build needs the loader")
        self.assertNotRegex(self.headers(BINARY), r"INTERP|\(NEEDED\)")
