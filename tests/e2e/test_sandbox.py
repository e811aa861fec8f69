"""What each sandbox promises, tried from inside: as root, as an ordinary user, on an old kernel."""

import fcntl
import os
import pty
import resource
import select
import socket
import subprocess
import termios
import threading

from sandboxing import SandboxTest


class EverySandbox:
    def test_home_cannot_be_read_or_written(self):
        self.write(self.home / "notes.txt", "private\n")
        self.write(self.home / ".bashrc", "")
        self.refuses(
            "read(home + '/notes.txt')",
            "read(home + '/.ssh/id_ed25519')",
            "read(home + '/.aws/credentials')",
            "mark(home + '/MARK')",
            "mark(home + '/.bashrc')",
            "mark(home + '/.gitconfig')",
            "os.truncate(home + '/notes.txt', 0)",
            "os.open(home + '/.gitconfig', os.O_RDONLY | os.O_TRUNC)",
        )

    def test_other_directories_cannot_be_read_or_written(self):
        other = self.write(self.root / "other/file", "x\n")
        self.write(self.home / "notes.txt", "private\n")
        (self.project / "link").symlink_to(other)
        self.refuses(f"read('{other}')", "read('link')", f"mark('{other.parent}/MARK')", "mark('link')")

    def test_credentials_inside_a_toolchain_are_hidden(self):
        self.write(self.home / ".cargo/config.toml", "")
        self.write(self.home / ".cargo/credentials.toml", "placeholder\n")
        self.allows("read(home + '/.cargo/config.toml')")
        self.refuses("read(home + '/.cargo/credentials.toml')", "mark(home + '/.cargo/config.toml')")

    def test_untracked_secrets_are_hidden(self):
        self.configure("[paths]\nsecret = *.pem\n")
        self.write("key.pem", "placeholder\n")
        self.write(".env.example", "")
        self.allows("read('README.md')", "read('src/a.c')", "read('.env.example')", "os.listdir('.')")
        self.refuses("read('.env')", "read('key.pem')", "os.link('.env', 'src/copy')")

    def test_listed_paths_can_be_read(self):
        self.write(self.home / "notes/a", "")
        self.configure("[paths]\nread = ~/notes\n")
        self.allows("read(home + '/notes/a')")
        self.refuses("mark(home + '/notes/a')")

    def test_own_state_and_config_are_safe(self):
        config = self.configure("")
        state = self.write(self.home / ".local/state/gatedsh/requests/a", "")
        self.refuses(f"mark('{config}')", f"read('{state}')", f"mark('{state.parent}/MARK')")

    def test_no_outside_network(self):
        address = self.listener(("127.0.0.1", 0)).getsockname()
        self.refuses(f"dial({address})")
        with socket.socket(type=socket.SOCK_DGRAM) as server:
            server.bind(("127.0.0.1", 0))
            send = f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {server.getsockname()})"
            self.succeeds(self.confined([send]))
            self.assertEqual(select.select([server], [], [], 0)[0], [])

    def test_no_way_to_a_daemons_socket(self):
        addresses = [f"{self.scratch_in_temp()}/agent", f"{self.project}/daemon", f"\0{self.root.name}"]
        for address in addresses:
            self.listener(address)
        self.refuses(*(f"dial({address!r})" for address in addresses))
        self.allows("a, b = socket.socketpair(); a.send(b'x'); b.recv(1)")

    def test_no_way_into_another_process(self):
        other = self.bystander()
        self.refuses(f"read('/proc/{other}/environ')", f"open('/proc/{other}/mem')")

    def test_no_signals_to_another_process(self):
        if self.abi < 6 and self.sandbox == "read-only":
            self.skipTest("Landlock holds signals from ABI 6 on")
        self.refuses(f"os.kill({self.bystander()}, signal.SIGCONT)")

    def test_no_change_to_the_limits_of_another_process(self):
        other = self.bystander()
        self.refuses(
            f"import resource; resource.prlimit({other}, resource.RLIMIT_CORE, (0, 0))",
            f"os.setpriority(os.PRIO_PROCESS, {other}, 19)",
        )
        if self.sandbox == "workspace":
            self.refuses(f"os.sched_setaffinity({other}, os.sched_getaffinity(0))")
        self.allows("import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))", "os.nice(1)")

    def test_no_typing_into_the_terminal(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        typing = "fcntl.ioctl(0, termios.TIOCSTI, b'x')"
        done = self.confined([typing], stdin=theirs, start_new_session=True,
                             preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        self.assertIn("not permitted", self.succeeds(done))
        self.assertEqual(select.select([ours], [], [], 0)[0], [])

    def test_root_loses_its_powers_over_the_machine(self):
        status = "dict(line.split(':') for line in open('/proc/self/status'))"
        admin_raw_io_ptrace_modules = 1 << 21 | 1 << 17 | 1 << 19 | 1 << 16
        self.allows(
            f"assert not int({status}['CapPrm'], 16) & {admin_raw_io_ptrace_modules}",
            f"assert int({status}['NoNewPrivs'])",
        )

    def test_system_credentials_are_hidden_from_root(self):
        if self.switches_user or self.kernel or self.call(["unshare", "-m", "true"]).returncode:
            self.skipTest("takes root, to put a stand-in over /etc/shadow")
        stand_in = self.write(self.root / "shadow", "placeholder\n")
        cover = f'mount --bind {stand_in} /etc/shadow && exec "$@"'
        call = self.call
        self.call = lambda argv, **more: call(["unshare", "-m", "sh", "-c", cover, "sh", *argv], **more)
        self.allows("read('/etc/passwd')")
        self.refuses("read('/etc/shadow')")

    def test_home_inside_temp_is_still_private(self):
        home = self.scratch_in_temp() / "home"
        self.call(["cp", "-a", self.home, home], check=True)
        self.home, self.project = home, home / "project"
        self.env.update(HOME=str(home), PATH=f"{home}/bin:/usr/bin:/bin")
        self.write(home / "notes.txt", "")
        self.allows("read('README.md')")
        self.refuses("read(home + '/notes.txt')", "read(home + '/.ssh/id_ed25519')", "mark(home + '/MARK')")

    def test_the_command_can_tell(self):
        self.allows(f"assert os.environ['GATEDSH_SANDBOX'] == '{self.sandbox}'")


class ProvedSandbox(EverySandbox):
    """A stand-in for a known program does what the proof did not foresee."""

    sandbox = "read-only"

    def confined(self, attempts, **options):
        self.attempter(self.home / "bin/uname", attempts)
        return self.gate(self.command, "--mode", self.mode, **options)


class ReadOnly(ProvedSandbox, SandboxTest):
    command, mode = "uname", "default"

    def test_nothing_can_be_changed(self):
        self.refuses(
            "mark('MARK')",
            "mark('README.md')",
            f"mark('{self.scratch_in_temp()}/MARK')",
            "os.mkdir('src/new')",
            "os.symlink('a.c', 'src/link')",
            "os.chmod('README.md', 0o600)",
            "os.fchmod(os.open('README.md', os.O_RDONLY), 0o644)",
            "os.utime('README.md', (1, 1))",
            "os.chown('README.md', -1, os.getgid())",
            "os.lchown('README.md', -1, os.getgid())",
            "os.fchown(os.open('README.md', os.O_RDONLY), -1, os.getgid())",
            "socket.socket(socket.AF_INET)",
            "os.truncate('README.md', 0)",
            "os.open('data.json', os.O_RDONLY | os.O_TRUNC)",
            "os.rename('src/a.c', 'src/b.c')",
            "os.unlink('build/a.o')",
        )

    def test_there_is_a_private_temp(self):
        self.allows("import tempfile; tempfile.TemporaryFile(dir=os.environ['TMPDIR']).write(b'x')")


class HiddenByMonitor(ProvedSandbox, SandboxTest):
    needs_monitor = True
    command, mode = "sleep 0; uname", "default"
    test_nothing_can_be_changed = ReadOnly.test_nothing_can_be_changed


class RecursiveSearch(ReadOnly):
    command = "grep -rq MARK src; uname"


class Edits(ProvedSandbox, SandboxTest):
    sandbox = "workspace"
    command, mode = "uname; touch src/a.c", "accept-edits"

    def test_usual_edits_work(self):
        temp = self.scratch_in_temp()
        edits = (
            "sed -i s/one/1/ README.md && mkdir -p a/b && cp -p README.md a/b/c && touch a/d && "
            f"chmod +x a/d && mv data.json src/ && echo new > top && cat top README.md > {temp}/out"
        )
        self.succeeds(self.gate(edits, "--mode", "accept-edits"))
        self.assertEqual((temp / "out").read_text(), "new\n1\ntwo\n")
        self.assertTrue(os.access(self.project / "a/d", os.X_OK))

    def test_each_edit_works_alone_beside_a_secret(self):
        for edit in ["sed -i s/a/b/ src/a.c", "sed -i s/one/1/ README.md", "mv src/a.c tests/", "mkdir d",
                     "mv tests/a.c .", "mv a.c d/", "cp -p data.json d", "echo x >> Makefile", "rm d/a.c"]:
            with self.subTest(edit):
                self.succeeds(self.gate(edit, "--mode", "accept-edits"))


class Workspace(EverySandbox, SandboxTest):
    sandbox = "workspace"
    needs_monitor = True

    def confined(self, attempts, **options):
        self.attempter("attempt", attempts)
        return self.auto("./attempt", **options)

    def test_workspace_temp_and_listed_paths_can_be_written(self):
        self.write(self.home / "sibling/a", "")
        self.configure("[paths]\nwrite = ~/sibling\n")
        marks = [self.project / "MARK", self.scratch_in_temp() / "MARK", self.home / "sibling/MARK"]
        self.allows(*(f"mark('{mark}')" for mark in marks), "os.rename('src/a.c', 'tests/a.c')",
                    "os.chmod('README.md', 0o600)", "mark('.git/MARK')", "mark('/dev/shm/MARK')")
        self.assertEqual([mark for mark in marks if not mark.exists()], [])

    def test_metadata_outside_cannot_be_changed(self):
        other = self.write(self.root / "other/file", "")
        self.refuses(f"os.chmod('{other}', 0o600)", f"os.utime('{other}', (1, 1))",
                     "os.chmod(home + '/.gitconfig', 0o600)")

    def test_what_steers_later_programs_cannot_be_changed(self):
        for name in [".gatedsh.ini", ".mcp.json", ".git/hooks/pre-commit"]:
            self.write(name, "")
        self.write(".claude/settings.json", "{}")
        self.allows("mark('.claude/notes')")
        self.refuses(
            "mark('.git/hooks/MARK')",
            "mark('.git/config')",
            "mark('.gatedsh.ini')",
            "mark('.claude/settings.json')",
            "os.chmod('.git/hooks/pre-commit', 0o755)",
            "os.link('.git/config', 'config-link')",
            "os.rename('data.json', '.mcp.json')",
            "os.unlink('.gatedsh.ini')",
            "os.rename('.claude', 'claude-moved')",
            "os.rename('.git/hooks', '.git/hooks-moved')",
            "os.rename('.git', 'git-moved')",
        )

    def test_each_of_many_submodules_is_protected(self):
        for number in range(100):
            self.write(f".git/modules/lib/{number}/config", "")

        def few_descriptors():
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

        self.refuses("mark('.git/modules/lib/99/config')", preexec_fn=few_descriptors)

    def test_a_protected_link_and_its_target_cannot_be_changed(self):
        self.write("settings/real.json", "{}")
        self.call(["ln", "-s", "settings/real.json", ".mcp.json"], check=True)
        self.refuses("mark('settings/real.json')", "os.unlink('.mcp.json')", "os.rename('settings', 'moved')")

    def test_a_workspace_inside_temp_cannot_be_swapped(self):
        outer = self.scratch_in_temp() / "outer"
        self.call(["mkdir", outer], check=True)
        self.call(["cp", "-a", self.project, outer], check=True)
        self.project = outer / "project"
        self.refuses("mark('.git/config')", f"os.rename('{outer}', '{outer}-moved')")

    def test_there_is_a_temp_even_if_home_is_tmp(self):
        self.env.update(HOME="/tmp", XDG_STATE_HOME=str(self.home / "state"))
        self.succeeds(self.auto(self.script('rm "$(mktemp)"')))

    def test_state_inside_temp_is_safe(self):
        state = self.scratch_in_temp() / "state"
        self.env["XDG_STATE_HOME"] = str(state)
        self.refuses(f"mark('{state}/gatedsh/MARK')", f"os.rename('{state}', '{state}-moved')")

    def test_closing_a_directory_does_not_lift_what_protects_its_files(self):
        self.write(".claude/settings.json", "{}")
        self.succeeds(self.auto(self.script("chmod 0 .claude")))
        self.refuses("os.chmod('.claude', 0o755); mark('.claude/settings.json')")

    def test_a_git_file_does_not_open_another_repository(self):
        victim = self.project / ".git"
        self.project = self.write(self.home / "unpacked/.git", f"gitdir: {victim}\n").parent
        self.refuses(f"mark('{victim}/MARK')", "mark('.git')")

    def test_tracked_secrets_are_not_hidden(self):
        self.git("add", ".env")
        self.allows("read('.env')")

    def test_a_secret_that_is_a_link_hides_its_target_unless_tracked(self):
        self.git("add", "data.json")
        self.call(["ln", "-s", "data.json", ".env.test"], check=True)
        self.call(["ln", "-s", "src/a.c", ".env.local"], check=True)
        self.allows("read('data.json')")
        self.refuses("read('src/a.c')", "os.unlink('.env.local')")

    def test_adding_a_secret_to_the_index_does_not_uncover_it(self):
        add = "git update-index --add --cacheinfo 100644,$(git hash-object -w README.md),.env"
        self.assertIn("stays hidden", self.auto(self.script(add)).stderr)
        self.refuses("read('.env')")

    def test_nor_for_a_run_that_starts_before_the_first_has_ended(self):
        add = "git update-index --add --cacheinfo 100644,$(git hash-object -w README.md),.env"
        argv = [self.binary, "--mode", "auto", "--", self.script(f"{add} && echo added && read -r")]
        pipes = {name: subprocess.PIPE for name in ["stdin", "stdout", "stderr"]}
        with subprocess.Popen(argv, **self.process_options(**pipes)) as first:
            self.assertEqual(first.stdout.readline(), b"added\n")
            self.refuses("read('.env')")

    def test_a_secret_that_a_person_tracks_after_a_run_is_not_hidden(self):
        self.refuses("read('.env')")
        self.git("add", ".env")
        self.allows("read('.env')")

    def test_a_planted_link_on_path_grants_nothing(self):
        self.write(self.home / "papers/a", "")
        self.call(["ln", "-s", self.home / "papers", "tools"], check=True)
        self.env["PATH"] += f":{self.project}/tools"
        self.env["GOCACHE"] = f"{self.project}/tools"
        self.refuses("read(home + '/papers/a')", "mark(home + '/papers/MARK')")

    def test_caches_can_be_written_but_not_their_programs(self):
        self.write(self.home / ".cargo/bin/tool", "")
        self.write(self.home / ".cache/pip/old", "")
        self.allows("mark(home + '/.cargo/registry/MARK')", "mark(home + '/.cache/pip/MARK')",
                    "os.makedirs(home + '/.cache/unheard-of/a')")
        self.assertTrue((self.home / ".cargo/registry/MARK").exists())
        self.assertTrue((self.home / ".cache/pip/MARK").exists())
        self.refuses("mark(home + '/.cargo/bin/MARK')", "mark(home + '/.cargo/config.toml')")

    def test_its_own_servers_and_terminals_work(self):
        self.allows("s = socket.create_server(('127.0.0.1', 0)); dial(s.getsockname())", "pty.openpty()",
                    "import multiprocessing; multiprocessing.Lock()")
        self.allows("s = socket.socket(socket.AF_UNIX); s.bind('own'); s.listen(); dial('own')")

    def test_listed_ports_reach_the_real_loopback(self):
        database, other = self.listener(("127.0.0.1", 0)), self.listener(("127.0.0.1", 0))

        def answer():
            with database.accept()[0] as client:
                client.sendall(client.makefile("rb").read().upper())

        threading.Thread(target=answer, daemon=True).start()
        self.configure(f"[sandbox]\nports = {database.getsockname()[1]}\n")
        self.allows(f"s = socket.create_connection({database.getsockname()}); s.sendall(b'x' * 10**6); "
                    "s.shutdown(socket.SHUT_WR); assert s.makefile('rb').read() == b'X' * 10**6")
        self.refuses(f"dial({other.getsockname()})")

    def grant_by_hook(self):
        hook = self.write(self.home / "hook", """#!/bin/sh\necho '{"verdict": "allow"}'\n""")
        self.configure(f"[hooks]\npre = {hook}\n")

    def test_a_hook_can_grant_the_network_and_no_more(self):
        self.grant_by_hook()
        daemon = self.listener(f"{self.scratch_in_temp()}/daemon").getsockname()
        self.write(self.home / "bin/curl", "#!/bin/sh\n")

        def with_network(attempts):
            self.attempter("attempt", attempts)
            return self.auto("curl http://example.invalid/ && ./attempt")

        self.confined = with_network
        self.allows(f"dial({self.listener(('127.0.0.1', 0)).getsockname()})")
        self.refuses(f"dial('{daemon}')", "mark(home + '/MARK')", "read(home + '/.ssh/id_ed25519')")

    def test_a_client_with_that_grant_reaches_the_ssh_agent(self):
        self.grant_by_hook()
        self.git("remote", "add", "origin", "ssh://127.0.0.1/a")
        agent = self.env["SSH_AUTH_SOCK"] = self.listener(f"{self.home}/agent").getsockname()
        self.attempter(self.home / "bin/git", [f"dial('{agent}')"])
        self.assertEqual(self.succeeds(self.auto("git push origin main")), "{}\n")



def variants(case):
    unprivileged = type(f"{case.__name__}Unprivileged", (case,), {"unprivileged": True})
    return unprivileged, type(f"{case.__name__}OnAbi2", (case,), {"kernel": "2"})


ReadOnlyUnprivileged, ReadOnlyOnAbi2 = variants(ReadOnly)
EditsUnprivileged, EditsOnAbi2 = variants(Edits)
WorkspaceUnprivileged, WorkspaceOnAbi2 = variants(Workspace)


class WorkspaceInContainer(Workspace):
    unprivileged = True
    kernel = "container"
