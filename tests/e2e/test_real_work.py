"""Builds, tests and git in `auto` with no config, and a query by a known client."""

import functools
import http.server
import os
import shutil
import threading
from pathlib import Path

from harness import REPOSITORY, get_compiler_command
from sandboxing import SandboxTest

NODE_TEST = """
const server = require("http").createServer((request, response) => response.end("served"));
server.listen(0, "127.0.0.1", async () => {
  console.log(await (await fetch(`http://127.0.0.1:${server.address().port}`)).text());
  process.exit(0);
});
"""
PYTHON_TEST = """
import multiprocessing, pytest
from multiprocessing import shared_memory

@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pool(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]

def test_manager_and_shared_memory(tmp_path):
    with multiprocessing.Manager() as manager:
        assert list(manager.list([1])) == [1]
    shared_memory.SharedMemory(create=True, size=8).unlink()
    (tmp_path / "a").touch()
"""
SOCKET_TEST = """
import socket
with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    address = probe.getsockname()
with socket.create_server(address):
    socket.create_connection(address, source_address=("127.0.0.1", 0)).close()
with socket.create_server("server", family=socket.AF_UNIX), socket.socket(socket.AF_UNIX) as client:
    client.bind("client")
    client.connect("server")
try:
    socket.create_connection(address)
except ConnectionRefusedError:
    print("refused")
"""
CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.25...4.4)
project(a C)
add_library(answer SHARED answer.c)
set_target_properties(answer PROPERTIES VERSION 1.0 SOVERSION 1)
add_executable(a main.c)
target_link_libraries(a answer)
install(TARGETS a answer)
enable_testing()
add_test(NAME a COMMAND a)
"""
GO_TEST = """package main

import ("net/http"; "net/http/httptest"; "os"; "testing")

func TestServerAndFile(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	if _, err := http.Get(server.URL); err != nil { t.Fatal(err) }
	if err := os.WriteFile(t.TempDir()+"/a", nil, 0600); err != nil { t.Fatal(err) }
}
"""
RUST_PROGRAM = """
fn main() { println!("built"); }
#[test]
fn writes_file() { std::fs::write("target/written", "").unwrap(); }
"""
VITE_SERVER_TEST = """
import { createServer } from "vite";
const server = await (await createServer({ server: { host: "127.0.0.1", port: 0 } })).listen();
console.log(await (await fetch(`${server.resolvedUrls.local[0]}main.ts`)).text());
await server.close();
"""


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class WorkspaceTest(SandboxTest):
    needs_monitor = True

    def works(self, command, **options):
        self.assertEqual(self.check(command, "--mode", "auto", **options)["sandbox"], "workspace")
        done = self.auto(command, **options)
        self.assertNotIn("gatedsh:", done.stderr)
        return self.succeeds(done)


class Toolchains(WorkspaceTest):
    """With an untracked .env the monitor performs every read."""

    has_secret_file = True

    def setUp(self):
        super().setUp()
        if not self.has_secret_file:
            (self.project / ".env").unlink()

    def test_cmake(self):
        self.write("CMakeLists.txt", CMAKE_LISTS)
        self.write("answer.c", "int get_answer(void) { return 42; }\n")
        self.write("main.c", "int get_answer(void);\nint main(void) { return get_answer() != 42; }\n")
        self.works("cmake -B out && cmake --build out -j2")
        self.assertIn("100% tests passed", self.works("ctest --test-dir out"))
        self.works("cmake --build out --clean-first -j2 && cmake --install out --prefix installed")
        self.assertEqual(os.readlink(self.project / "installed/lib/libanswer.so"), "libanswer.so.1")

    def test_vite(self):
        if "VITE" not in os.environ:
            self.skipTest("$VITE is not set; `make check-e2e` installs Vite and sets it")
        self.write("package.json", '{"type": "module", "scripts": {"build": "vite build", "test": "node test.js"}}')
        self.write("index.html", '<script type="module" src="/main.ts"></script>\n')
        self.write("main.ts", 'const title: string = import.meta.env.VITE_TITLE ?? "unset";\nconsole.log(title);\n')
        self.write("test.js", VITE_SERVER_TEST)
        modules = shutil.copytree(Path(os.environ["VITE"], "node_modules"), self.project / "node_modules", symlinks=True)
        shutil.chown(modules, self.project.stat().st_uid)
        expected_title = "unset"
        if self.has_secret_file:
            # Vite loads .env, so a build without the grant must not succeed.
            expected_title = "configured"
            self.write(".env", "VITE_TITLE=configured\n")
            refused = self.auto("npm run build")
            self.assertNotEqual(refused.returncode, 0)
            self.assertIn(f"blocked a read of the secret file {self.project}/.env", refused.stderr)
            self.configure("[sandbox]\nallow_secret = .env\n")
        self.works("npm run build")
        self.assertIn(expected_title, next(self.project.glob("dist/assets/*.js")).read_text())
        self.assertIn("console.log(title)", self.works("npm test"))

    def test_python(self):
        self.write("test_a.py", PYTHON_TEST)
        self.works("/usr/bin/python3 -m venv --system-site-packages .venv")
        self.assertIn("4 passed", self.works(".venv/bin/python -m pytest test_a.py"))

    def test_go(self):
        self.write("app/go.mod", "module app\n\ngo 1.19\n")
        self.write("app/main.go", 'package main\n\nimport "fmt"\n\nfunc main() { fmt.Println("built") }\n')
        self.write("app/main_test.go", GO_TEST)
        self.assertEqual(self.works("cd app && go build && ./app"), "built\n")
        self.assertRegex(self.works("cd app && go test"), "^PASS\n")
        self.assertEqual(self.works("cd app && go run ."), "built\n")

    def test_cargo(self):
        self.write("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n')
        self.write("src/main.rs", RUST_PROGRAM)
        self.assertEqual(self.works("cargo build && target/debug/a"), "built\n")
        self.write(self.home / ".cargo/config.toml", "")
        self.assertIn("1 passed", self.works("cargo test"))


class ToolchainsUnprivileged(Toolchains):
    unprivileged = True
    has_secret_file = False


class ToolchainsWithoutNamespaces(Toolchains):
    kernel = "no-namespaces"
    has_secret_file = False


class ToolchainsUnprivilegedWithoutNamespaces(Toolchains):
    kernel = "no-namespaces"
    unprivileged = True


class RealWork(WorkspaceTest):
    def commit(self):
        self.git("add", "README.md", "src")
        self.git("commit", "-qm", "first")

    def test_npm_test_with_a_loopback_server(self):
        if not shutil.which("npm", path=self.env["PATH"]):
            self.skipTest("npm is not installed system-wide")
        self.write("package.json", '{"scripts": {"test": "node test.js"}}')
        self.write("test.js", NODE_TEST)
        for _ in ["with no ~/.npm", "with one"]:
            self.assertIn("served", self.works("npm test"))

    def test_git_commit_in_a_clone(self):
        self.commit()
        self.git("clone", "-q", "--shared", ".", self.home / "clone")
        self.project = self.home / "clone"
        self.write(".env", "placeholder\n")
        self.works("echo more >> README.md && git add -A && git commit -qm second && git gc -q")
        self.assertEqual(self.git("show", "--name-only", "--format=%s"), "second\n\nREADME.md\n")

    def test_git_add_passes_over_a_secret_in_a_repository_without_an_exclude_file(self):
        shutil.rmtree(self.project / ".git/info")
        self.succeeds(self.auto("git add -A"))
        self.assertEqual(self.git("ls-files", ".env", "README.md"), "README.md\n")

    def test_git_commit_in_a_linked_worktree(self):
        self.commit()
        self.git("worktree", "add", "-q", self.home / "linked")
        common, self.project = self.project / ".git", self.home / "linked"
        self.works("echo more >> README.md && git commit -qam second")
        self.assertEqual(self.succeeds(self.gate("git log --format=%s")), "second\nfirst\n")
        for path in [common / "config", common / "hooks/MARK", common / "worktrees/linked/commondir", ".git"]:
            self.assertIn("protected path", self.auto(self.script(f"touch {path}")).stderr)

    def test_git_finds_the_users_settings(self):
        self.write(self.home / "dotfiles/git", "[include]\npath = ~/.git-me\n[core]\nexcludesFile = ~/.skip\n")
        self.write(self.home / ".git-me", "[user]\nname = included\nemail = test@example.invalid\n")
        self.write(self.home / ".skip", "*\n")
        (self.home / ".gitconfig").unlink()
        (self.home / ".gitconfig").symlink_to("dotfiles/git")
        self.works("git commit -q --allow-empty -m first")
        self.assertEqual(self.succeeds(self.gate("git status -s; git log --format=%an")), "included\n")

    def test_gatedsh_as_the_shell_of_make(self):
        self.configure("[gate]\nmode = auto\n")
        self.write("Makefile", f"SHELL = {self.binary}\nall:\n\t@cat README.md\n\t@./run.sh\n")
        self.assertEqual(self.works("make"), "one\ntwo\n")
        self.assertTrue((self.project / "MARK").exists())
        elsewhere = self.auto(self.script(f"{self.binary} --workspace tests --cwd tests -- ./a.sh"))
        self.assertEqual(elsewhere.returncode, 125)
        self.assertIn("another workspace", elsewhere.stderr)

    def test_git_fetch_gets_the_network(self):
        self.commit()
        self.git("update-server-info")
        files = functools.partial(QuietFiles, directory=self.project)
        server = http.server.HTTPServer(("127.0.0.1", 0), files)
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        threading.Thread(target=server.serve_forever).start()
        self.project = self.write(self.home / "clone/file", "").parent
        self.git("init", "-q")
        self.git("remote", "add", "origin", f"http://127.0.0.1:{server.server_port}/.git")
        self.succeeds(self.auto("git fetch origin"))
        self.assertEqual(self.git("log", "--format=%s", "origin/main"), "first\n")

    def test_failed_query_names_the_blocked_path(self):
        notes = self.write(self.home / "notes", "text\n")
        self.write(self.home / "bin/gh", "#!/bin/sh\ncat ~/notes || exit 4\n")
        done = self.auto("gh pr view 1")
        self.assertEqual(done.returncode, 4)
        self.assertIn(f"blocked a read of {notes}", done.stderr)

    def test_a_query_gets_only_its_own_credentials(self):
        self.write(self.home / ".config/gh/hosts.yml", "placeholder\n")
        address = self.listener(("127.0.0.1", 0)).getsockname()
        allowed = [f"dial({address})", "read(home + '/.config/gh/hosts.yml')",
                   "assert 'GH_TOKEN' in os.environ and 'AWS_SECRET_ACCESS_KEY' not in os.environ"]
        self.env.update(GH_TOKEN="placeholder", AWS_SECRET_ACCESS_KEY="placeholder")

        def as_gh(attempts):
            self.attempter(self.home / "bin/gh", attempts)
            return self.auto("gh pr view 1")

        self.confined = as_gh
        self.allows(*allowed)
        self.refuses("read(home + '/.aws/credentials')", "read('.env')", "mark('MARK')", "mark(home + '/MARK')")


class RealWorkUnprivileged(RealWork):
    unprivileged = True


class RealWorkWithoutNamespaces(RealWork):
    kernel = "no-namespaces"


class SocketsInContainer(WorkspaceTest):
    """Without pidfd_getfd the monitor holds a copy of each socket, which must not show."""

    kernel = "container"

    def test_port_is_reusable_and_bound_socket_connects(self):
        self.write("sockets.py", SOCKET_TEST)
        self.assertEqual(self.works("python3 sockets.py"), "refused\n")


class OwnBuild(SandboxTest):
    needs_monitor = True

    def test_builds_in_the_sandbox(self):
        self.project = self.home / "gatedsh"
        shutil.copytree(REPOSITORY, self.project, ignore=shutil.ignore_patterns(".git", "build"))
        # The sandbox has no network, so it gets the parser's sources as they were fetched here.
        if not (REPOSITORY / "build/deps/fetched").exists():
            self.skipTest("this build fetched no parser")
        shutil.copytree(REPOSITORY / "build/deps", self.project / "build/deps")
        self.env["CC"] = get_compiler_command()
        self.succeeds(self.auto("make -j2 CFLAGS=-O0", timeout=900))
        self.assertIn("gatedsh", self.succeeds(self.auto("build/gatedsh --version")))
