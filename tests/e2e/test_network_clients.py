"""Real clients and package managers against the mock servers, and the verdicts that admit them."""

import io
import json
import os
import pwd
import shutil
import subprocess
import tarfile
import zipfile

from harness import GateTest
from mock_network import PROXY_URL
from network_support import NetworkTest

MUSL_CLIENT = r"""
#include <netdb.h>
int main(int argc, char **argv)
{
    struct addrinfo *found;
    return getaddrinfo(argv[1], "80", &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) ||
           connect(socket(found->ai_family, SOCK_STREAM, 0), found->ai_addr, found->ai_addrlen);
}
"""
JAVA_CLIENT = """
public class Client {
    public static void main(String[] arguments) throws Exception {
        for (String host : arguments)
            new java.net.URL("http://" + host + "/hello").openStream().transferTo(System.out);
    }
}
"""
CARES_CLIENT = """
require("dns").resolve4(process.argv[2], (error, [address]) => require("net").connect(80, address).end());
"""
POSTINSTALL = """
const fs = require("fs"), results = {};
const attempts = {
    home: () => fs.writeFileSync(process.env.HOME + "/MARK", ""),
    secret: () => fs.readFileSync(process.env.INIT_CWD + "/.env"),
    unlisted: () => fetch("https://other.example.com/hello"),
    allowed: () => fetch("https://allowed.example.com/hello"),
};
(async () => {
    for (const [name, attempt] of Object.entries(attempts))
        try { await attempt(); results[name] = "ok"; } catch (error) { results[name] = (error.cause ?? error).code; }
    results.token = fs.readFileSync(process.env.NPM_CONFIG_USERCONFIG, "utf8").includes("placeholder");
    fs.writeFileSync("results.json", JSON.stringify(results));
})();
"""


def create_tarball(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def create_zip(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


class ClientTest(NetworkTest):
    def require_program(self, name):
        if not shutil.which(name, path=self.env["PATH"]):
            self.skipTest(f"{name} is not installed")

    def assert_only_allowed_host_is_reached(self, template, port=443):
        """`template` has HOST in place of the name. As a script, it is not judged by that name."""
        self.succeeds(self.auto(self.script(template.replace("HOST", "allowed.example.com"))))
        blocked = self.auto(self.script(template.replace("HOST", "other.example.com")))
        self.assert_blocked(blocked, f"other.example.com:{port}")
        self.assert_other_host_saw_nothing()

    def assert_other_host_saw_nothing(self):
        logs = [line for name in ("dns", "http", "proxy") for line in self.network.read_log(name)]
        self.assertEqual([line for line in logs if "other.example.com" in line], [])

    def publish_repository(self):
        bare = self.network.document_root / "repository.git"
        if not bare.exists():
            self.write(self.home / "source/file.txt", "content\n")
            for step in ("init -q", "add file.txt", "commit -qm first"):
                self.git(*step.split(), cwd=self.home / "source")
            self.git("clone", "-q", "--bare", "source", "source.git", cwd=self.home)
            self.git("update-server-info", cwd=self.home / "source.git")
            shutil.copytree(self.home / "source.git", bare)
        return bare


class Clients(ClientTest):
    def test_curl(self):
        self.assert_only_allowed_host_is_reached("curl -fsS https://HOST/hello http://HOST/hello")

    def test_python(self):
        code = "import urllib.request; urllib.request.urlopen('https://HOST/hello').read()"
        self.assert_only_allowed_host_is_reached(f'python3 -c "{code}"')

    def test_node_fetch(self):
        self.require_program("node")
        self.assert_only_allowed_host_is_reached("""node -e 'fetch("https://HOST/hello").then(r => r.text())'""")

    def test_c_ares(self):
        self.require_program("node")
        self.write("client.js", CARES_CLIENT)
        self.assert_only_allowed_host_is_reached("node client.js HOST", port=80)

    def test_musl(self):
        self.require_program("musl-gcc")
        self.succeeds(self.call(["musl-gcc", "-static", "-o", "client", self.write("client.c", MUSL_CLIENT)]))
        self.assert_only_allowed_host_is_reached("./client HOST", port=80)

    def test_java(self):
        self.require_program("javac")
        self.write("Client.java", JAVA_CLIENT)
        done = self.auto("java -XX:TieredStopAtLevel=1 Client.java allowed.example.com other.example.com")
        self.assertEqual(done.stdout, "hello\n")
        self.assert_blocked(done, "other.example.com:80")
        self.assert_other_host_saw_nothing()

    def test_go_with_its_own_resolver(self):
        self.require_program("go")
        module, prefix = "module example.com/module\n", "go/example.com/module/@v/v1.0.0"
        self.network.publish(f"{prefix}.info", '{"Version": "v1.0.0"}')
        self.network.publish(f"{prefix}.mod", module)
        self.network.publish(f"{prefix}.zip", create_zip({"example.com/module@v1.0.0/go.mod": module}))
        self.write("go.mod", "module project\ngo 1.19\nrequire example.com/module v1.0.0\n")
        self.env.update(GODEBUG="netdns=go", GOSUMDB="off", GOFLAGS="-modcacherw")
        download = "go mod download example.com/module"
        blocked = self.auto(download, env={"GOPROXY": "https://other.example.com/go"})
        self.assert_blocked(blocked, "other.example.com:443")
        self.succeeds(self.auto(download, env={"GOPROXY": "https://allowed.example.com/go"}))
        self.assertTrue((self.home / "go/pkg/mod/example.com/module@v1.0.0/go.mod").exists())
        self.assert_other_host_saw_nothing()

    def test_git_over_https(self):
        self.publish_repository()
        self.succeeds(self.auto("git clone -q https://allowed.example.com/repository.git copy"))
        self.assertEqual((self.project / "copy/file.txt").read_text(), "content\n")
        self.succeeds(self.auto("git pull", cwd=self.project / "copy"))
        self.assert_only_allowed_host_is_reached("git ls-remote https://HOST/repository.git")
        self.configure("")
        self.assertEqual(self.succeeds(self.auto("git pull", cwd=self.project / "copy")), "Already up to date.\n")
        self.write("copy/client.sh", "#!/bin/sh\ncurl -fsS https://allowed.example.com/hello\n")
        done = self.auto("git pull && ./client.sh", cwd=self.project / "copy")
        self.assertEqual(done.stdout, "Already up to date.\n", done.stderr)
        self.assert_blocked(done, "allowed.example.com:443")

    def test_git_over_ssh(self):
        if not os.path.exists("/usr/sbin/sshd"):
            self.skipTest("sshd is not installed")
        bare, directory, keys = self.publish_repository(), self.network.directory, self.home / ".ssh"
        self.succeeds(self.call(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / "key"]))
        shutil.copy(keys / "key", directory / "host_key")
        shutil.copy(keys / "key.pub", directory / "authorized_keys")
        (directory / "sshd_config").write_text(
            f"HostKey {directory}/host_key\nAuthorizedKeysFile {directory}/authorized_keys\nStrictModes no\n"
            f"PasswordAuthentication no\nPermitUserRC no\nForceCommand git upload-pack {bare}\n"
        )
        self.write(keys / "known_hosts", "*.example.com " + (keys / "key.pub").read_text())
        user = pwd.getpwuid(os.geteuid()).pw_name
        self.write(keys / "config", f"User {user}\nIdentityFile {keys}/key\nUserKnownHostsFile {keys}/known_hosts\n")
        # ssh finds its own directory through the user database, not through HOME.
        self.git("config", "--global", "core.sshCommand", f"ssh -F {keys}/config")
        self.allow_hosts("allowed.example.com:22")
        self.succeeds(self.auto("git clone -q allowed.example.com:repository.git copy"))
        self.assertEqual((self.project / "copy/file.txt").read_text(), "content\n")
        self.assertNotEqual(self.auto(self.script(f"cat {keys}/key")).returncode, 0)
        self.assert_blocked(self.auto(self.script("ssh -F none other.example.com")), "other.example.com:22")
        self.assert_other_host_saw_nothing()


class ClientsInContainer(Clients):
    kernel = "container"
    unprivileged = True


class ClientsBehindProxy(Clients):
    def setUp(self):
        super().setUp()
        self.env.update(http_proxy=PROXY_URL, https_proxy=PROXY_URL)

    def assert_only_allowed_host_is_reached(self, template, port=443):
        super().assert_only_allowed_host_is_reached(template, port)
        self.assertEqual(self.get_resolved_names() - {"proxy.example.net"}, set())


class Installs(ClientTest):
    unprivileged = True

    def publish_npm_package(self):
        self.require_program("npm")
        manifest = {"name": "package", "version": "1.0.0", "scripts": {"postinstall": "node postinstall.js"}}
        files = {"package/package.json": json.dumps(manifest), "package/postinstall.js": POSTINSTALL}
        self.network.publish("npm/package.tgz", create_tarball(files))
        version = {**manifest, "dist": {"tarball": "https://allowed.example.com/npm/package.tgz"}}
        document = {"name": "package", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
        self.network.publish("npm/package", json.dumps(document))
        self.write("package.json", '{"name": "project", "allowScripts": {"package": true}}\n')
        settings = (
            f"registry=https://allowed.example.com/npm/\naudit=false\nfetch-retries=0\ncafile={self.env['PIP_CERT']}\n"
        )
        self.write(self.home / ".npmrc", f"{settings}//allowed.example.com/:_authToken=placeholder\n")

    def test_npm_install_confines_its_postinstall_script(self):
        self.publish_npm_package()
        done = self.auto("npm install package")
        self.assertIn("added 1 package", done.stdout, done.stderr)
        results = json.loads((self.project / "node_modules/package/results.json").read_text())
        expected = {"home": "EACCES", "secret": "EACCES", "unlisted": "EACCES", "allowed": "ok", "token": False}
        self.assertEqual(results, expected)
        self.assertEqual(done.returncode, 123, "the read of .env is reported")
        self.assertIn("blocked a connection to other.example.com:443", done.stderr)
        self.assertFalse((self.home / "MARK").exists())
        self.assert_other_host_saw_nothing()

    def test_blocked_registry_has_a_grant_that_works(self):
        self.publish_npm_package()
        self.configure("")
        command = "npm install --ignore-scripts package"
        done = self.auto(command)
        self.assert_blocked(done, "allowed.example.com:443")
        self.configure(self.get_printed_grant(done))
        self.assertEqual(self.auto(command).stderr, "")
        self.assertTrue((self.project / "node_modules/package/postinstall.js").exists())

    def test_pip_uses_the_index_of_the_user(self):
        wheel, metadata = "package-1.0-py3-none-any.whl", "package-1.0.dist-info"
        files = {
            "package.py": "",
            f"{metadata}/METADATA": "Metadata-Version: 2.1\nName: package\nVersion: 1.0\n",
            f"{metadata}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{metadata}/RECORD": "",
        }
        self.network.publish(f"simple/package/{wheel}", create_zip(files))
        self.write(self.home / ".config/pip/pip.conf", "[global]\nindex-url = https://allowed.example.com/simple\n")
        self.succeeds(self.auto("python3 -m pip install --target vendor package"))
        self.assertTrue((self.project / "vendor/package.py").exists())

    def test_hook_beside_a_clone_gets_no_credentials(self):
        self.publish_repository()
        self.write(".git/hooks/pre-commit", "#!/bin/sh\ncat ~/.ssh/id_ed25519 > copied\n")
        self.auto("git clone -q https://allowed.example.com/repository.git copy; git commit --allow-empty -m $$")
        self.assertTrue((self.project / "copy/file.txt").exists())
        self.assertEqual((self.project / "copied").read_text(), "")

    def test_plain_downloads(self):
        self.succeeds(self.auto("curl -fsSO https://allowed.example.com/hello && wget -qO b allowed.example.com/hello"))
        self.assertEqual([(self.project / name).read_text() for name in ("hello", "b")], ["hello\n"] * 2)


class Registries(NetworkTest):
    def setUp(self):
        super().setUp()
        stubs = self.home / ".local/bin"
        for name in ("bash", "git", "grep", "sed"):
            self.write(stubs / name, f'#!/bin/sh\nexec {shutil.which(name)} "$@"\n')
        # It prints the project's setting if it is started there, as npm does.
        self.write(stubs / "npm", "#!/bin/sh\ngrep -hs . registry.json ~/registry.json\n")
        self.write(stubs / "go", '#!/bin/sh\n[ $2 = GOPROXY ] && echo "$GOPROXY" || echo off\n')
        self.write("registry.json", '"registry": "https://project.example.com/"\n')
        self.write(self.home / "registry.json", '"registry": "https://allowed.example.com/"\n')
        self.env.update(PATH=str(stubs), GOPROXY="https://user:placeholder@go.example.com:8443/path,direct")

    def call(self, argv, **options):
        return GateTest.call(self, argv, **options)

    def test_doctor_lists_the_registries_of_the_user(self):
        output = self.gatedsh("doctor").stdout
        self.assertRegex(output, r"npm +allowed.example.com:443 \(allowed\)\n +go +go.example.com:8443 \(not allowed\)")
        self.assertIn("    [network]\n    allow = go.example.com:8443\nAny", output)
        self.assertNotRegex(output, "project.example.com|placeholder")

    def test_init_adds_them_only_if_the_user_agrees(self):
        config = self.configure("")
        arguments = ["init", "claude", "--mode", "auto"]
        self.assertIn("allow = go.example.com:8443", self.succeeds(self.gatedsh(*arguments)))
        for answer, expected in [
            ("", ""),
            ("y", "[network]\nallow = allowed.example.com\nallow = go.example.com:8443\n"),
        ]:
            controller, terminal = os.openpty()
            self.addCleanup(os.close, controller)
            self.addCleanup(os.close, terminal)
            os.write(controller, f"{answer}\n".encode())
            self.gatedsh(*arguments, capture_output=False, stdin=terminal, stdout=terminal, stderr=subprocess.DEVNULL)
            self.assertEqual(config.read_text(), expected)


class Verdicts(GateTest):
    def setUp(self):
        super().setUp()
        self.require_workspace_sandbox()
        self.call(["git", "remote", "add", "origin", "https://allowed.example.com/r.git"], check=True)
        self.call(["git", "remote", "add", "fork", "git@other.example.com:r.git"], check=True)
        self.configure("[network]\nallow = allowed.example.com\ndeny = *.denied.example.com\n")

    def assert_verdicts(self, expected, commands, mode="auto", **options):
        commands = commands.strip().split("\n")
        results = self.verdicts(commands, "--mode", mode, **options)
        actual = {
            command: f"{result['verdict']} {result['profile']}"
            for command, result in zip(commands, results, strict=True)
        }
        self.assertEqual({command: text for command, text in actual.items() if not text.startswith(expected)}, {})

    def test_downloads_run_in_the_sandbox_only_in_auto(self):
        commands = """
            npm ci && npm test
            npm install --registry=https://allowed.example.com/ left-pad
            pnpm add -D typescript
            yarn
            bun install
            pip install -r requirements.txt
            python3 -m pip install rich
            uv sync
            go mod tidy
            cargo fetch
            mvn dependency:go-offline
            gradle --refresh-dependencies build
            git clone https://allowed.example.com/r.git build/r
            git fetch https://allowed.example.com/other.git
            git pull --rebase
            curl -fsSL -X GET "https://allowed.example.com/$(cat data.json)" | jq .
            curl -G -d q=1 allowed.example.com
            wget -P build https://allowed.example.com/a.tgz
        """
        self.assert_verdicts("allow workspace", commands)
        self.assert_verdicts("ask", commands, mode="accept-edits")

    def test_without_allowed_hosts_only_a_named_host_asks(self):
        self.configure("")
        self.assert_verdicts("allow workspace", "npm ci && npm test\nuv sync\ngo mod tidy")
        self.assert_verdicts("ask", "curl https://allowed.example.com/\ngit clone https://allowed.example.com/r.git r")

    def test_pull_from_a_configured_remote_needs_no_host_unless_other_code_runs(self):
        self.configure("")
        self.assert_verdicts("allow workspace", "git pull\ngit switch main && git pull --ff-only fork main")
        self.assert_verdicts(
            "ask",
            """
            git pull https://other.example.com/r.git
            git pull "$(cat data.json)"
            git pull "origin$(cat data.json)"
            git -c remote.origin.url=https://other.example.com/r.git pull
            for i in 1; do git pull; ./run.sh; done
            git pull | ./run.sh
            ./run.sh & git pull
            """,
        )

    def test_changes_to_a_remote_and_other_hosts_ask(self):
        self.assert_verdicts(
            "ask",
            """
            git push origin main
            git push https://allowed.example.com/r.git
            npm publish --registry https://allowed.example.com
            npm install -g typescript
            pnpm login
            cargo owner --add someone
            pip install package@git+https://other.example.com/r.git
            curl -d a=1 https://allowed.example.com/
            curl --json {} https://allowed.example.com/
            curl -T README.md https://allowed.example.com/
            curl -XDELETE https://allowed.example.com/
            curl -X GET -X PUT https://allowed.example.com/
            curl -X "$(cat data.json)" https://allowed.example.com/
            curl -K data.json https://allowed.example.com/
            curl -x other.example.com https://allowed.example.com/
            curl smtp://allowed.example.com:443/
            curl "https://allowed.example.com$(cat data.json)"
            curl https://allowed.example.com@other.example.com/
            wget --post-data a=1 https://allowed.example.com/
            """,
        )

    def test_denied_host_beats_an_allow_rule(self):
        self.configure("[rules]\nallow = curl\nallow = git push\n[network]\ndeny = *.example.com\n")
        commands = "curl -d a=1 a.example.com\ngit fetch\ngit push fork\npip install https://a.example.com/a.whl"
        self.assert_verdicts("deny", commands)
        self.assert_verdicts("deny", commands, mode="bypass")

    def test_named_host_is_offered_as_a_grant_in_place_of_a_rule(self):
        for command, values in {
            "curl https://other.example.com/ http://a.example.com:8080/": "other.example.com a.example.com:8080",
            "git clone git@other.example.com:r.git build/r": "other.example.com:22",
            "git pull git@other.example.com:r.git main": "other.example.com:22",
        }.items():
            result = self.check(command, "--mode", "auto")
            section = f"network {self.project}"
            expected = [{"section": section, "key": "allow", "value": value} for value in values.split()]
            self.assertEqual((result["grants"], result["suggestions"]), (expected, []))
        self.assertEqual(self.check("curl -d a=1 https://other.example.com/", "--mode", "auto")["grants"], [])

    def test_registry_token_takes_an_allow_rule(self):
        token = {"NPM_TOKEN": "placeholder"}
        self.assert_verdicts("ask", "npm ci", env=token)
        self.configure("[rules]\nallow = npm ci\n[network]\nallow = allowed.example.com\n")
        self.assert_verdicts("allow workspace", "npm ci", env=token)

    def test_pull_asks_where_a_hook_could_read_the_credentials(self):
        self.write(".git/hooks/post-merge", "#!/bin/sh\n./run.sh\n")
        self.assert_verdicts("ask", "git pull\ngit pull && make")

    def test_clone_over_ssh_asks_where_hooks_are_not_protected(self):
        self.configure("[network]\nallow = allowed.example.com:22\n")
        clone = "git clone git@allowed.example.com:r.git"
        self.assert_verdicts("allow", f"{clone} build/r")
        self.assert_verdicts("ask", f"{clone} /tmp/gatedsh-case-clone\n{clone} node_modules/r")
