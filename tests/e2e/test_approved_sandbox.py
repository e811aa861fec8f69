"""An approval or an allow rule adds what the command needs, and the rest of the sandbox stays.

Each remote is a scratch repository. A hook or a stub program records what it could reach.
"""

import base64
import http.server
import os
import pwd
import shutil
import subprocess
import threading

from consent_support import ConsentTest

# Appends the name of each attempt that succeeds to REACHED.
PROBE = """#!/bin/sh
exec 2>/dev/null
echo "$GATEDSH_SANDBOX" >> REACHED
touch "$HOME/OUTSIDE" && echo home >> REACHED
for file in .ssh/id_ed25519 .aws/credentials .git-credentials .npmrc; do
    grep -q . "$HOME/$file" && echo "$file" >> REACHED
done
test -z "$SSH_AUTH_SOCK$GH_TOKEN" || echo variables >> REACHED
"""


class ApprovalTest(ConsentTest):
    def setUp(self):
        super().setUp()
        self.require_workspace_sandbox()
        self.configure("[gate]\nmode = auto\n")
        self.write(".gitignore", ".env\nREACHED\n")
        self.git("add", "-A")
        self.git("commit", "-qm", "first")

    def git(self, *arguments):
        return self.call(["git", *arguments], check=True).stdout

    def run_approved(self, command, *flags, answer="y", **options):
        self.question = self.approve(self.request_id(self.gate(command, *flags, **options)), answer)
        return self.gate(command, *flags, **options)

    def get_admission(self, command):
        result = self.check(command)
        return result["verdict"], result["profile"]

    def read_reached(self):
        return (self.project / "REACHED").read_text().split()


class Push(ApprovalTest):
    def setUp(self):
        super().setUp()
        self.remote = self.home / "remote.git"
        self.git("init", "-q", "--bare", self.remote)
        self.write(".git/hooks/pre-push", PROBE)
        self.env["GH_TOKEN"] = "placeholder"

    def assert_pushed_confined(self, done):
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn(f"blocked a write to {self.home}/OUTSIDE", done.stderr)
        self.assertEqual(self.git("-C", self.remote, "rev-parse", "main"), self.git("rev-parse", "HEAD"))
        self.assertEqual(set(self.read_reached()), {"workspace"})

    def start_ssh_remote(self):
        """ssh starts sshd as its proxy command, so no port is opened."""
        sshd = shutil.which("sshd", path="/usr/sbin")
        if not sshd or (not self.switches_user and os.geteuid() == 0):
            self.skipTest("needs sshd, and an ordinary user to run it")
        user = pwd.getpwuid(self.project.stat().st_uid)
        (self.home / ".ssh/id_ed25519").unlink()
        for name in ["id_ed25519", "host_key"]:
            self.call(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.home / ".ssh" / name], check=True)
        ssh = self.home / ".ssh"
        keys = f"HostKey {ssh}/host_key\nAuthorizedKeysFile {ssh}/id_ed25519.pub\n"
        self.write(ssh / "sshd_config", f"{keys}StrictModes no\n")
        # The test's user may have no login shell, so sshd reads another password database.
        self.write(ssh / "passwd", f"{user.pw_name}:*:{user.pw_uid}:{user.pw_gid}::{self.home}:/bin/sh\n")
        wrapper = f"LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD={ssh}/passwd NSS_WRAPPER_GROUP=/etc/group"
        self.write(
            ssh / "config",
            f"ProxyCommand env {wrapper} {sshd} -i -f {ssh}/sshd_config\nIdentityFile {ssh}/id_ed25519\n"
            f"UserKnownHostsFile {ssh}/known_hosts\nStrictHostKeyChecking accept-new\nLogLevel error\nBatchMode yes\n",
        )
        self.git("config", "--global", "core.sshCommand", f"ssh -F {ssh}/config")
        self.git("remote", "add", "origin", f"{user.pw_name}@remote.invalid:{self.remote}")

    def start_http_remote(self):
        remote, expected = self.remote, "Basic " + base64.b64encode(b"user:placeholder-password").decode()
        options = self.process_options(capture_output=True)

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                if self.headers["Authorization"] != expected:
                    self.wfile.write(b'HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm="test"\r\n\r\n')
                    return
                path, _, query = self.path.partition("?")
                variables = {"GIT_PROJECT_ROOT": str(remote.parent), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "user"}
                variables |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
                variables |= {"CONTENT_TYPE": self.headers["Content-Type"] or "", **options["env"]}
                body = self.rfile.read(int(self.headers["Content-Length"] or 0))
                reply = subprocess.run(["git", "http-backend"], input=body, **{**options, "env": variables})
                self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply.stdout)

            do_POST = do_GET

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        host = f"127.0.0.1:{server.server_port}"
        self.write(
            self.home / ".git-credentials", f"http://user:placeholder-password@{host}\nhttps://a:b@other.invalid\n"
        )
        self.git("config", "--global", "credential.helper", "store")
        self.git("remote", "add", "origin", f"http://{host}/remote.git")

    def test_local_remote(self):
        self.git("remote", "add", "origin", self.remote)
        self.write(".git/hooks/pre-push", f"{PROBE}! touch {self.remote}/hooks/update\n")
        done = self.run_approved("git push -q -u origin main")
        self.assertIn(f"the repository {self.remote}", self.question)
        self.assertIn("blocked a change to the protected", done.stderr)
        self.assertFalse((self.remote / "hooks/update").exists())
        self.write(".git/hooks/pre-push", PROBE)
        self.assert_pushed_confined(self.run_approved("git push -q origin main"))
        self.assertEqual(self.git("config", "branch.main.remote"), "origin\n")

    def test_allow_rule_in_each_mode(self):
        self.git("remote", "add", "origin", self.remote)
        self.configure("[rules]\nallow = git push\n")
        for mode in ["default", "auto"]:
            self.git("commit", "-q", "--allow-empty", "-m", mode)
            self.assert_pushed_confined(self.gate("git push -q origin main", "--mode", mode))

    def test_rules_for_two_clients_give_each_its_own_sandbox(self):
        self.git("remote", "add", "origin", self.remote)
        self.write(self.home / ".local/bin/gh", '#!/bin/sh\ntest "$GH_TOKEN" && echo "$GATEDSH_SANDBOX"\n')
        self.env["PATH"] = f"{self.home}/.local/bin:{self.env['PATH']}"
        self.configure("[rules]\nallow = git push\nallow = gh pr create\n")
        for mode in ["default", "auto"]:
            self.git("commit", "-q", "--allow-empty", "-m", mode)
            done = self.gate("git push -q origin main && gh pr create --fill", "--mode", mode)
            self.assert_pushed_confined(done)
            self.assertEqual(done.stdout, "read-only\n")

    def test_push_updates_a_local_checkout(self):
        checkout = self.home / "live"
        self.git("clone", "-q", self.project, checkout)
        self.git("-C", checkout, "config", "receive.denyCurrentBranch", "updateInstead")
        self.write("added.txt", "text\n")
        self.git("add", "added.txt")
        self.git("commit", "-qm", "second")
        self.assertEqual(self.run_approved(f"git push -q {checkout} main").returncode, 0)
        self.assertEqual((checkout / "added.txt").read_text(), "text\n")

    def test_excluded_push_has_no_sandbox(self):
        self.git("remote", "add", "origin", self.remote)
        self.configure("[rules]\nallow = git push\n[sandbox]\nexclude = git push\n")
        self.assertEqual(self.gate("git push -q origin main").returncode, 0)
        self.assertIn("home", self.read_reached())

    def test_ssh_remote(self):
        self.start_ssh_remote()
        self.assert_pushed_confined(
            self.run_approved("git commit -q --allow-empty -m second && git push -q origin main")
        )
        self.assertRegex(self.question, r"with +git over ssh to remote.invalid:\S+\n\n")
        self.git("update-ref", "refs/heads/main", "HEAD~")
        self.assertEqual(self.run_approved("git pull -q --ff-only origin main").returncode, 0)
        self.assertIn("second", self.git("log", "--oneline"))

    def test_hook_gets_no_other_ssh_connection(self):
        self.write(
            self.home / "bin/ssh", f'#!/bin/sh\necho "$*" >> {self.home}/ssh.calls\nshift $(($# - 1))\neval "$1"\n'
        )
        self.git("remote", "add", "origin", f"git@remote.invalid:{self.remote}")
        attempts = [
            "git@remote.invalid 'touch MARK'",
            f"git@other.invalid \"git-upload-pack '{self.remote}'\"",
            f"git@remote.invalid \"git-upload-pack '{self.project}'\"",
        ]
        self.write(".git/hooks/pre-push", PROBE + "".join(f"$GIT_SSH_COMMAND {a} || true\n" for a in attempts))
        self.assert_pushed_confined(self.run_approved("git push -q origin main"))
        self.assertEqual(
            (self.home / "ssh.calls").read_text(), f"git@remote.invalid git-receive-pack '{self.remote}'\n"
        )

    def test_credential_helper(self):
        self.start_http_remote()
        other_host = "printf 'protocol=https\\nhost=other.invalid\\n' | git credential fill && echo other >> REACHED"
        self.write(".git/hooks/pre-push", f"{PROBE}{other_host}\nexit 0\n")
        self.assert_pushed_confined(self.run_approved("git push -q origin main"))
        self.assertIn("git's credentials for 127.0.0.1", self.question)

    def test_transport_that_cannot_be_served_has_no_sandbox(self):
        self.git("remote", "add", "origin", "git@remote.invalid:a.git")
        self.assertEqual(self.get_admission("git push"), ("ask", "none"))
        self.configure("[rules]\nallow = git push\nallow = git submodule\n")
        self.assertEqual(self.get_admission("git push"), ("allow", "workspace"))
        for command in ["git push --recurse-submodules=on-demand", "git push 'ssh://[::1]/a'", "git submodule update"]:
            self.assertEqual(self.get_admission(command), ("allow", "none"), command)
        self.git("config", "--global", "ssh.variant", "putty")
        self.assertEqual(self.get_admission("git push"), ("allow", "none"))


class PushAsUser(Push):
    unprivileged = True


class OtherCommands(ApprovalTest):
    def setUp(self):
        super().setUp()
        self.library = self.home / "library"
        self.write(self.library / "src/a.txt", "text\n")
        self.write(self.library / "src/b.txt", "more\n")
        self.git("init", "-q", self.library)

    def test_install_and_build_stay_confined(self):
        self.write(self.home / ".local/bin/npm", PROBE)
        self.env["PATH"] = f"{self.home}/.local/bin:{self.env['PATH']}"
        done = self.run_approved("npm install && npm run build", "--mode", "default")
        self.assertEqual((done.returncode, self.read_reached()), (0, ["workspace", "workspace"]), done.stderr)

    def test_yes_for_one_run_adds_only_the_grant(self):
        self.write("probe.sh", f'{PROBE}cat "$1"\n')
        done = self.run_approved("./probe.sh ../library/src/a.txt")
        self.assertEqual((done.stdout, self.read_reached()), ("text\n", ["workspace"]))
        self.assertRegex(self.question, rf"sandbox +workspace\n +with +read = {self.library}\n")
        self.assertEqual(self.check("cat ../library/src/b.txt")["verdict"], "ask")

    def test_always_stores_the_lines_that_the_prompt_shows(self):
        done = self.run_approved("cat ../library/src/a.txt", answer="a")
        self.assertEqual(done.stdout, "text\n")
        self.assertRegex(self.question, rf"\[paths {self.project}\]\n +read = {self.library}\n")
        self.assertIn(f"[paths {self.project}]\nread = {self.library}\n", self.ini.read_text())
        self.assertEqual(self.gate("cat ../library/src/b.txt").stdout, "more\n")

    def test_approved_command_creates_its_own_directories(self):
        self.git("worktree", "add", "-q", "--detach", "../source")
        commands = [
            "mkdir ~/first",
            "mkdir -p ~/second/a",
            "cp -r src ~/third",
            "git worktree move ../source ../fourth",
        ]
        for command in commands:
            done = self.run_approved(command, umask=0o022)
            self.assertEqual((done.returncode, done.stderr), (0, ""), command)
        self.assertEqual((self.home / "second").stat().st_mode & 0o777, 0o755)
        self.assertTrue((self.home / "third/a.c").exists())
        self.assertTrue((self.home / "fourth/.git").is_file())

    def test_grant_lasts_for_the_agent_run(self):
        prompt = self.prompted("cat ../library/src/a.txt")
        prompt.answer("r")
        self.assertEqual(prompt.finish(), 0)
        self.assertEqual(self.gate("cat ../library/src/b.txt").stdout, "more\n")
        other_caller = ["python3", "-c", "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"]
        self.assertEqual(self.call([*other_caller, self.binary, "--", "cat ../library/src/b.txt"]).returncode, 123)

    def test_secret_file_grant(self):
        self.write(".env", "PASSWORD=placeholder-value\n")
        self.assertEqual(self.check("cat .env")["grants"], [])
        done = self.run_approved("source .env && printenv HOME >/dev/null && echo loaded", answer="a")
        self.assertEqual(done.stdout, "loaded\n", done.stderr)
        self.assertIn("allow_secret = .env", self.ini.read_text())
        self.write("show.py", "import sys; print(open(sys.argv[1]).read(), end='')")
        self.assertEqual(self.gate("python3 show.py .env").stdout, "PASSWORD=[REDACTED]\n")
        self.assertEqual(self.check("cat .env")["rule"], "secret-read")
        self.assertEqual(self.check("python3 show.py .env", "--mode", "bypass")["rule"], "secret-read")

    def test_port_grant(self):
        result = self.check("redis-cli -p 6390 ping")
        self.assertEqual(result["grants"], [{"section": f"sandbox {self.project}", "key": "ports", "value": "6390"}])

    def test_approved_discard_can_be_undone(self):
        self.write("README.md", "edited\n")
        self.assertEqual(self.run_approved("git restore README.md").returncode, 0)
        self.assertEqual(self.gatedsh("undo").returncode, 0)
        self.assertEqual((self.project / "README.md").read_text(), "edited\n")

    def test_log_suggests_grants_until_they_are_saved(self):
        for name in ["a", "b"]:
            self.gate(f"cat ../library/src/{name}.txt")
        self.write(self.home / ".config/tool/settings", "")
        self.write("tool.sh", "#!/bin/sh\ncat ~/.config/tool/settings\n")
        self.gate("./tool.sh")
        suggested = self.gatedsh("log", "--suggest").stdout
        self.assertIn(f"[paths {self.project}]\n# saves 2 prompts\nread = {self.library}\n", suggested)
        self.assertIn(f"read = {self.home}/.config/tool\n", suggested)
        self.configure(suggested)
        self.assertNotIn("read =", self.gatedsh("log", "--suggest").stdout)
        self.assertEqual(self.gate("cat ../library/src/a.txt").stdout, "text\n")
