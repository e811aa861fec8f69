"""Which files are secret, and searches that skip them."""

import json
import os
import shutil
import time

from consent_support import ConsentTest
from harness import GateTest
from sandboxing import SandboxTest

PLACEHOLDER = "placeholder"
PRIVATE_KEY = f"-----BEGIN PRIVATE KEY-----\nneedle {PLACEHOLDER}\n-----END PRIVATE KEY-----\n"
SECRET_FILES = {
    ".env": f"needle={PLACEHOLDER}\n",
    "apps/web/.env.local": f"needle={PLACEHOLDER}\n",
    "apps/web/.npmrc": f"# needle\n_authToken={PLACEHOLDER}\n",
    "deploy/server.key": PRIVATE_KEY,
    "deploy/terraform.tfstate": f'{{"needle": "{PLACEHOLDER}"}}\n',
    "credentials.json": f'{{"needle": 1, "password": "{PLACEHOLDER}"}}\n',
}
ORDINARY_FILES = {
    "apps/web/index.js": "// needle\n",
    "deploy/ca.pem": "-----BEGIN CERTIFICATE-----\nneedle\n",
    "src/b.c": "/* needle */\n",
    # These share their names with secret files.
    "apps/api/.npmrc": "# needle homonym\nsave-exact=true\n",
    "locales/en/credentials.json": '{"needle": "homonym", "password": "Password"}\n',
    "node_modules/a/server.key": "needle homonym\n",
}
SEARCHES = [
    "grep -rn needle .",
    "grep -r needle",
    "grep -R needle ./apps/ deploy",
    "grep -rh needle apps/../apps",
    'grep -rc needle "$PWD/apps"',
    "grep -rL needle apps",
    f"grep -r {PLACEHOLDER} .",
    f"grep -rq {PLACEHOLDER} .",
    "grep -rq homonym .",
    "grep -r homonym .",
    "grep -r needle . missing",
    "grep -r needle apps --include='*rc' --include='*.js'",
    "grep -r needle . --exclude-dir=node_modules --exclude=.npmrc",
    "grep -r needle apps/web apps/api/.npmrc",
    "grep -r -e -- -e needle -- .",
    "grep -r -e needle apps -e --",
    "grep -rn needle *",
    "grep -r .env .",
    "egrep -r 'needle|x' apps",
    "fgrep -r needle .",
    "rgrep needle",
    "grep -rn needle . | sort | head -50",
    "cd apps && grep -rn needle . ../deploy",
    "timeout 60 nice env LANG=C grep -r needle .",
    "sh -c 'grep -r needle .'",
    "command grep -r needle .",
    'echo "$(grep -r needle .)"',
    "grep -rl needle . | xargs wc -l",
    "rg needle",
    "rg --hidden needle",
    "rg -uu needle .",
    "rg -uu needle ./apps/ deploy//",
    "rg -uu needle .//apps ././deploy",
    'rg -uu needle "$PWD" "$PWD//apps"',
    "cd src && rg -uu needle ../apps",
    'cd src && rg -uu needle "$HOME/project/apps"',
    "rg --iglob '*' needle",
    "rg -t json needle",
    f"rg -uu {PLACEHOLDER}",
    "ag -u needle .",
    "ag -u needle",
    "ag --hidden needle apps/ deploy",
    "find . -type f | xargs grep -n needle",
    f"find . -type f | xargs grep {PLACEHOLDER}",
    "find . -type f -print0 | xargs -0 grep -l needle",
    "find apps | xargs grep -s needle",
    "find apps -type d | xargs grep -r needle",
    "find apps -type f | xargs rg needle",
    "find apps -type f | xargs -I{} grep -H needle {}",
    "find . -type f -exec grep needle {} +",
    r"find . -type f -exec grep -q needle {} \; -print",
    r"find apps -type f -execdir grep -H needle {} \;",
    "grep needle $(find apps -type f)",
]
UNSKIPPABLE_COMMANDS = [
    "grep needle .env",
    "grep -r needle . deploy/server.key",
    "grep -r --include=.env needle .",
    "rg -g '*.key' needle",
    "find . -name '.env*' | xargs grep needle",
    "find . -type f | xargs cat",
    r"find . -type f -exec grep -f {} README.md \;",
    "/usr/bin/grep -r needle .",
    "busybox grep -r needle .",
    "command -p grep -r needle .",
    "env -i grep -r needle .",
    "PATH=/usr/bin grep -r needle .",
    "env -u GATEDSH_SKIPPED_FILES grep -r needle .",
    "bash -lc 'grep -r needle .'",
    "grep -r --unknown-option needle .",
    "ag -u -G x needle",
    "rg --files | xargs cat",
    "tar cf /tmp/a.tar .",
    "cp -r deploy /tmp/copy",
    "diff -r apps deploy",
    "python3 script.py credentials.json",
    "mv deploy vendor/deploy",
]


class Classification(GateTest):
    def get_rules(self, paths):
        return [verdict["rule"] for verdict in self.verdicts([f"cat {path}" for path in paths])]

    def test_content_decides(self):
        for path, content in (SECRET_FILES | ORDINARY_FILES).items():
            self.write(path, content)
        self.assertEqual(set(self.get_rules(SECRET_FILES)), {"secret-read"})
        self.assertEqual(set(self.get_rules(ORDINARY_FILES)), {"read-only"})

    def test_only_tracked_test_keys_are_fixtures(self):
        paths = ["tests/data/tracked.pem", "tests/data/untracked.pem", "deploy/tracked.pem"]
        for path in paths:
            self.write(path, PRIVATE_KEY)
        self.call(["git", "add", paths[0], paths[2]], check=True)
        self.assertEqual(self.get_rules(paths), ["read-only", "secret-read", "secret-read"])


class Skipping(SandboxTest):
    def setUp(self):
        super().setUp()
        self.state = self.home / ".local/state/gatedsh"
        for path, content in (SECRET_FILES | ORDINARY_FILES).items():
            self.write(path, content)

    def assert_same_as_without(self, secret_paths, commands, *flags):
        results = [self.gate(command, *flags) for command in commands]
        for path in secret_paths:
            (self.project / path).unlink()
        for command, actual in zip(commands, results, strict=True):
            with self.subTest(command):
                expected = self.call(["bash", "-c", command])
                notice, _, errors = actual.stderr.partition("\n")
                self.assertRegex(notice, r"^gatedsh: skipped \d+ secret files? in the search: ")
                self.assertEqual(sorted(actual.stdout.splitlines()), sorted(expected.stdout.splitlines()))
                self.assertEqual((actual.returncode, errors), (expected.returncode, expected.stderr))

    def create_large_tree(self):
        for index in range(40):
            self.write(f"tree/d{index}/a.txt", "text\n")
        time.sleep(0.1)  # A change time within the clock's tick is not cached.

    def test_searches_equal_those_without_secret_files(self):
        self.assert_same_as_without(SECRET_FILES, SEARCHES)

    def test_searches_skip_without_a_sandbox(self):
        self.assert_same_as_without(SECRET_FILES, SEARCHES, "--mode", "bypass")

    def test_search_beside_unknown_code(self):
        self.write("noop", "#!/bin/sh\n")
        self.assert_same_as_without(SECRET_FILES, ["./noop; grep -r needle ."], "--mode", "auto")

    def test_odd_names_are_escaped(self):
        paths = ["a [b]/{c} *.pem", "new\nline/.env.\\x ", "caf\u00e9/.env"]
        for path in paths:
            self.write(path, PRIVATE_KEY)
        commands = ["grep -r needle .", "rg -uu needle", "ag -u needle ."]
        commands.append("find . -type f -print0 | xargs -0 grep needle")
        self.assert_same_as_without([*SECRET_FILES, *paths], commands)

    def test_configured_globs_are_skipped(self):
        self.configure("[paths]\nsecret = private\nsecret = src/notes.txt\n")
        paths = ["private/deep/index.js", "src/notes.txt"]
        for path in paths:
            self.write(path, f"needle {PLACEHOLDER}\n")
        self.write("apps/notes.txt", "needle\n")
        self.assert_same_as_without([*SECRET_FILES, *paths], ["grep -r needle .", "rg needle"])

    def test_advice_excludes_a_secret_directory(self):
        self.write("notes/private/a", "needle")
        self.configure("[paths]\nsecret = private\n")
        command = "/usr/bin/grep -r needle notes"
        self.assertIn("--exclude-dir='private'", self.check(command)["advice"])
        self.assertEqual(self.check(f"{command} --exclude-dir='private'")["verdict"], "allow")

    def test_unskippable_commands_ask(self):
        self.maxDiff = None
        self.write("vendor/modules.txt", "")
        verdicts = self.verdicts(UNSKIPPABLE_COMMANDS, "--mode", "auto")
        rules = {command: verdict["rule"] for command, verdict in zip(UNSKIPPABLE_COMMANDS, verdicts, strict=True)}
        self.assertEqual(rules, dict.fromkeys(UNSKIPPABLE_COMMANDS, "secret-read"))

    def test_secret_behind_a_link_asks(self):
        (self.project / "src/link").symlink_to("../deploy")
        (self.project / "apps/alias.txt").symlink_to("../.env")
        commands = ["rg -L needle src deploy", "grep -R needle apps", "find apps | xargs grep needle"]
        self.assertEqual({verdict["rule"] for verdict in self.verdicts(commands)}, {"secret-read"})

    def test_busybox_on_path_asks(self):
        (self.home / "bin").mkdir()
        (self.home / "bin/grep").symlink_to(self.write(self.home / "bin/busybox", "#!/bin/sh\n"))
        self.assertEqual(self.check("grep -r needle .")["rule"], "secret-read")

    def test_odd_directory_keeps_xargs_unproved(self):
        self.write("src/a b/plain.c", "")
        self.assertNotEqual(self.check("find src -name '*.c' | xargs grep needle")["verdict"], "allow")

    def test_more_secret_files_than_the_shim_takes_ask(self):
        for index in range(500):
            self.write(f"many/.env.{index:0200}", "")
        self.assertEqual(self.check("grep -r needle many", "--mode", "auto")["rule"], "secret-read")

    def test_search_without_secret_files_is_untouched(self):
        result = self.gate('grep -r needle src; echo "$PATH"')
        self.assertEqual((result.stdout, result.stderr), (f"src/b.c:/* needle */\n{self.env['PATH']}\n", ""))

    def test_unusable_state_directory_falls_back_to_temp(self):
        temp = self.scratch_in_temp()
        self.write(self.state / "search-shims-v1", "")
        fallback = f"gatedsh-{self.process_options().get('user', os.geteuid())}-search-shims-v1"
        self.addCleanup(shutil.rmtree, f"/tmp/{fallback}", ignore_errors=True)
        result = self.gate("grep -r needle deploy", env={"TMPDIR": str(temp)})
        self.assertEqual((result.returncode, result.stdout), (0, "deploy/ca.pem:needle\n"))

    def test_only_a_run_writes_the_cache(self):
        self.create_large_tree()
        self.check("grep -r needle .")
        self.verdicts(["grep -r needle ."])
        self.assertFalse((self.state / "stat-cache-v1").exists())
        self.succeeds(self.gate("grep -r needle ."))
        self.assertEqual(len(list((self.state / "stat-cache-v1").iterdir())), 1)

    def test_secret_created_after_caching_is_skipped(self):
        self.create_large_tree()
        self.succeeds(self.gate("grep -r needle ."))
        self.write("tree/d39/.env", f"needle={PLACEHOLDER}\n")
        self.write("apps/api/.npmrc", f"_authToken=needle-{PLACEHOLDER}\n")
        self.assert_same_as_without([*SECRET_FILES, "tree/d39/.env", "apps/api/.npmrc"], ["grep -r needle ."])

    def test_hook_rewrites_the_search(self):
        payload = {
            "hook_event_name": "PreToolUse",
            "cwd": str(self.project),
            "permission_mode": "default",
            "tool_name": "Bash",
            "tool_input": {"command": "grep -r needle deploy"},
        }
        reply = json.loads(self.succeeds(self.gatedsh("hook", input=json.dumps(payload))))
        command = reply["hookSpecificOutput"]["updatedInput"]["command"]
        self.assertEqual(self.succeeds(self.call(["bash", "-c", command])), "deploy/ca.pem:needle\n")


class UnprivilegedSkipping(Skipping):
    unprivileged = True


class Approval(ConsentTest):
    def test_approved_file_is_readable_only_by_name(self):
        command = "grep -r -e PASSWORD -e two .env README.md src; grep -rl -e PASSWORD -e two --exclude-dir=.git ."
        self.approve(self.request_id(self.gate(command)))
        result = self.gate(command)
        self.assertEqual(result.stdout, ".env:PASSWORD=placeholder\nREADME.md:two\n./README.md\n")
