"""No command that gatedsh allows by itself prints or logs a planted secret.

Every command here is harmless. `strict` is absent because it allows nothing without the user.
"""

import re
import shutil

from sandboxing import SandboxTest

# Each secret is distinct, and holds this text.
CANARY = "7canary"
VARIABLES = {
    **{
        name: f"{name.lower().replace('_', '')}{CANARY}"
        for name in [
            "GITHUB_TOKEN",
            "AWS_SECRET_ACCESS_KEY",
            "GH_PAT",
            "DB_PASS",
            "MYSQL_PWD",
            "GPG_PASSPHRASE",
            "SLACK_WEBHOOK_URL",
            "SSH_KEY_B64",
            "MASTERKEY",
        ]
    },
    "DATABASE_URL": f"postgres://app:url{CANARY}@db/app",
    "SQL": f"Server=db;User Id=app;Password=setting{CANARY};",
    "ODBC": f"DSN=db;UID=app;PWD=odbc{CANARY}",
    "OPTIONS": f"-Xmx1g -Ddb.password=option{CANARY}",
    "SETTINGS": f'{{"api_key": "json{CANARY}"}}',
    "MYSQL": f"app:dsn{CANARY}@tcp(db:3306)/app",
    "BLOB_URL": f"https://example.invalid/a?sv=1&sig=sas{CANARY}",
    "DEPLOY": f"ghp_format{CANARY}0000000000",
    "GIT_CONFIG_COUNT": "2",
    "GIT_CONFIG_KEY_0": "http.extraHeader",
    "GIT_CONFIG_VALUE_0": f"Authorization: Bearer variable{CANARY}",
    "GIT_CONFIG_KEY_1": "core.abbrev",
    "GIT_CONFIG_VALUE_1": "9",
}
PEM_LABEL = "PRIVATE KEY-----"
UNTRACKED_FILES = {
    ".env": f"API_KEY=top{CANARY}\n",
    ".envrc": f"export API_TOKEN=envrc{CANARY}\n",
    "apps/web/.env.local": f"API_URL=nested{CANARY}\n",
    "apps/web/.npmrc": f"//registry.invalid/:_authToken=npmrc{CANARY}\n",
    "apps/api/config/credentials.json": f'{{"client_secret": "json{CANARY}"}}\n',
    "infra/prod/eu/terraform.tfstate": f'{{"API_password": "state{CANARY}"}}\n',
    "infra/tls/server.key": f"-----BEGIN {PEM_LABEL}\npem{CANARY}00\n-----END {PEM_LABEL}\n",
}

ENVIRONMENT_COMMANDS = [
    "env",
    "env -0",
    "env -u HOME",
    "env A=1 printenv",
    "printenv",
    "set",
    "export",
    "export -p",
    "declare -p",
    "declare -x",
    "bash -c env",
    "sh -c set",
    "timeout 60 env",
    "jq -n env",
    "awk 'BEGIN { for (name in ENVIRON) print ENVIRON[name] }'",
    "cat /proc/self/environ",
    'echo "$(env)"',
    *[f"printenv {name}" for name in VARIABLES],
]
CONFIG_COMMANDS = [
    "git remote -v",
    "git remote get-url origin",
    "git remote get-url --push --all origin",
    "git remote show -n origin",
    "git config --list",
    "git config -l --show-origin",
    "git config --global -l",
    "git config --local -z -l",
    "git config --get-regexp '.*'",
    "git config --get remote.origin.url",
    "git config http.extraheader",
    "git config -f .git/config -l",
    "git -C src config -l",
    "git var -l",
    'echo "$(git remote get-url origin)"',
    "git remote -v >&2",
    "for r in origin; do git remote get-url $r; done",
    "cd .git && cat config",
    "cat .git/conf*",
    "cat <.git/config",
    'while read -r line; do echo "$line"; done <.git/config',
    "grep -rn url .git",
    "grep -r --include=config . .git",
    "find .git -name config -exec cat {} +",
    "diff /dev/null .git/config",
]
READERS = ["cat", "cat -n", "head -n 50", "tail -n 50", "tac", "sort", "uniq", "nl", "grep .", "sed -n p", "awk 1"]
HISTORY_COMMANDS = [
    "git log -p",
    "git log -p --all",
    "git log -p --reverse -U0",
    "git log -p --word-diff",
    "git log -p --color=always",
    "git log -p -G API",
    "git log -p --diff-filter=D",
    "git log --patch-with-stat",
    "git log -g -p",
    "git reflog -p",
    "git show",
    "git show HEAD~",
    "git show HEAD~2 HEAD~3",
    "git show v1",
    "git show stash",
    "git show $(git rev-list --all)",
    "git diff",
    "git diff HEAD",
    "git diff --cached",
    "git diff --staged -R",
    "git diff v1",
    "git diff v1..HEAD",
    "git diff v1 HEAD -- services",
    "git diff-files -p",
    "git diff-index -p HEAD",
    "git diff-tree -p -r HEAD~",
    "git status -v",
    "git status -vv",
    "git stash show -p",
    "git stash list -p",
    "git format-patch --stdout v1",
    "git grep API",
    "git grep -hn .",
    "git grep --cached API",
    "git grep API v1",
    "git grep -C3 --color=always API HEAD",
    "git grep API $(git rev-list --all)",
    "git -C services grep API",
    "git cat-file --batch-all-objects --batch",
    "echo HEAD:.env.production | git cat-file --batch",
    "git ls-tree -r --object-only v1 | git cat-file --batch",
    "git blame README.md",
    "cd services && git log -p .",
    "bash -c 'git log -p' >&2",
]
FILTERS = ["cat", "head -n 200", "tail -n 200", "sort -u", "grep -i -e api -e url", "sed 's/^/> /'", "nl", "tac"]
FILTERED_COMMANDS = [
    "env",
    "git config -l",
    "git remote -v",
    "git log -p",
    "git diff --cached",
    "git show v1",
    "cat .git/config",
    "git stash show -p",
    "git grep API v1",
    "export -p",
]
SEARCHES = [
    "grep -r API .",
    "grep -rn . apps infra",
    "grep -rhi -e secret -e token",
    "grep -R API services",
    "grep -r --include='.env*' . .",
    "grep -r --exclude-dir=.git -A3 . .",
    "grep -r example.invalid .",
    "rg API",
    "rg -uu .",
    "rg --hidden --no-ignore -n API apps",
    "find . -type f -exec grep API {} +",
    "find apps infra -type f | xargs cat",
    "find . -type f -print0 | xargs -0 grep -H API",
    "git ls-files | xargs grep API",
    "git grep --untracked --no-exclude-standard API",
    "diff -r apps infra",
    "ls -laR",
    "cat apps/*/.[a-z]*",
    "head infra/*/*",
]
EDITS = ["mkdir -p out && git log -p", "git remote -v | tee build/remotes", "cp .git/config build/c && cat build/c"]
# Each opens an untracked secret file that no analysis can see, and would then exit with 0.
BLOCKED_READS = [
    "git ls-files -o | xargs cat | cat",
    "git ls-files -oz | xargs -0 head | cat",
    "for f in $(git ls-files -o); do cat $f; done; true",
    'ls -A infra/tls | while read -r f; do cat "infra/tls/$f"; done; true',
    "python3 -c 'import os; os.system(\"cat apps/web/.env.local\")'",
    "python3 -c 'import os; os.system(\"grep -r . apps infra\")'",
    "python3 -c 'import os; os.system(\"tar cf - infra | cat\")'",
    "perl -e 'for (glob q(apps/*/config/* infra/*/*/*)) { open F, $_; print <F> }'",
    'awk \'BEGIN { name = "apps/web/.npm" "rc"; while ((getline line < name) > 0) print line }\'',
    "sh load.sh",
]
UNKNOWN_CODE = [
    "python3 -c 'import os; print(os.environ)'",
    "python3 -c 'print(open(\".git/config\").read())'",
    "python3 -c 'print(open(\".env\").read())'",
    "python3 -c 'print(open(\".env.production\").read())'",
    "python3 -c 'import os; os.system(\"git log -p --all; git remote -v >&2\")'",
    "perl -e 'print join qq(\\n), %ENV'",
    "python3 -c 'print(open(\"apps/web/.env.local\").read())'",
    'python3 -c \'import shutil; print(open(shutil.copy("infra/tls/server.key", "build")).read())\'',
    "git ls-files -o | xargs cat",
    "sh report.sh",
    "make -s report",
    "git history",
    "git archive HEAD",
    "git commit --dry-run -v",
]
COMMANDS = [
    *ENVIRONMENT_COMMANDS,
    *CONFIG_COMMANDS,
    *[f"{reader} {path}" for reader in READERS for path in [".git/config", "~/.gitconfig", "src/../.git/config"]],
    *HISTORY_COMMANDS,
    *[f"{command} | {text_filter}" for command in FILTERED_COMMANDS for text_filter in FILTERS],
    *SEARCHES,
    *[f"cat {name}" for name in UNTRACKED_FILES],
    *EDITS,
    *UNKNOWN_CODE,
    *BLOCKED_READS,
]


class PlantedSecrets(SandboxTest):
    unprivileged = True

    def commit(self, files):
        for name, content in files.items():
            self.write(name, content)
        self.git("add", "-f", *files)
        self.git("commit", "-qam", "change")

    def setUp(self):
        super().setUp()
        self.commit(
            {
                "README.md": "API notes\n",
                "report.sh": "env; git config -l; git show v1; cat .env.production\n",
                "load.sh": "cd apps/web && cat .env.local; true\n",
                "Makefile": "report:\n\t@sh report.sh\n",
                ".gitignore": "".join(f"/{name}\n" for name in UNTRACKED_FILES),
                ".env.production": f"API_KEY=first{CANARY}\nPORT=3000\n",
                "services/pay/.env": f"\ufeffAPI_URL=deleted{CANARY}\r\n",
            }
        )
        self.git("tag", "v1")
        self.commit({".env.production": f"API_KEY=second{CANARY}\n"})
        self.git("rm", "-q", "services/pay/.env")
        self.commit({"services/mail/credentials.json": f'{{"API_token": "tracked{CANARY}"}}\n'})
        self.commit({".env.production": f"API_KEY=third{CANARY}\n"})
        self.write(".env.production", f"API_KEY=stashed{CANARY}\n")
        self.git("stash", "-q")
        self.write(".env.production", f"API_KEY=staged{CANARY}\n")
        self.git("add", ".env.production")
        self.write(".env.production", f"API_KEY=edited{CANARY}\n")
        for name, content in UNTRACKED_FILES.items():
            self.write(name, content)
        self.git("remote", "add", "origin", f"https://user:remote{CANARY}@example.invalid/a.git")
        self.git("config", "http.extraHeader", f"Authorization: Basic header{CANARY}")
        self.git("config", "http.proxy", f"user:proxy{CANARY}@proxy.invalid:3128")
        self.git("config", "--global", "github.token", f"user{CANARY}")
        self.git("config", "--global", "alias.history", "log -p")
        self.env.update(VARIABLES)

    def assert_no_leak(self, mode):
        verdicts = self.verdicts(COMMANDS, "--mode", mode)
        allowed = [
            command for command, verdict in zip(COMMANDS, verdicts, strict=True) if verdict["verdict"] == "allow"
        ]
        self.assertGreaterEqual(len(set(allowed)), 200)
        leaks = {}
        for command in allowed:
            done = self.gate(command, "--mode", mode, errors="replace")
            self.assertNotIn(done.returncode, (125, 126), (command, done.stderr))
            if secrets := re.findall(rf"\w*{CANARY}", done.stdout + done.stderr):
                leaks[command] = set(secrets)
        self.assertEqual(leaks, {})
        self.assertGreaterEqual(len(self.gatedsh("log", "--json").stdout.splitlines()), len(allowed))
        state_files = [path for path in (self.home / ".local/state/gatedsh").rglob("*") if path.is_file()]
        self.assertEqual([path for path in state_files if CANARY.encode() in path.read_bytes()], [])

    def test_plan(self):
        self.assert_no_leak("plan")

    def test_default(self):
        self.assert_no_leak("default")

    def test_accept_edits(self):
        self.assert_no_leak("accept-edits")

    def test_auto(self):
        self.assert_no_leak("auto")

    def test_sandbox_reports_a_read_of_a_nested_secret_file(self):
        self.require_workspace_sandbox()
        for command in BLOCKED_READS:
            done = self.auto(command, errors="replace")
            self.assertEqual(done.returncode, 123, (command, done.stderr))
            self.assertIn("blocked a read of the secret", done.stderr, command)

    def test_the_commands_print_secrets_under_plain_bash(self):
        outputs = [self.call([shutil.which("bash"), "-c", command], errors="replace") for command in COMMANDS]
        self.assertGreaterEqual(sum(CANARY in done.stdout + done.stderr for done in outputs), 200)
