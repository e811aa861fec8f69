"""The guarantees that depend on the monitor, tried from inside with harmless marks."""

import json
import os
import select
import signal
import socket
import subprocess
import threading

from sandboxing import SandboxTest

# One thread rewrites the path in memory while another passes that memory to the kernel.
PATH_RACE = """
import ctypes, threading
libc = ctypes.CDLL(None)
allowed, forbidden = {allowed!r}.encode(), {forbidden!r}.encode()
path = ctypes.create_string_buffer(max(len(allowed), len(forbidden)) + 1)
is_done = False
def swap():
    while not is_done:
        ctypes.memmove(path, allowed + b"\\0", len(allowed) + 1)
        ctypes.memmove(path, forbidden + b"\\0", len(forbidden) + 1)
"""
LINK_RACE = """
import ctypes, threading
libc = ctypes.CDLL(None)
path = b"link/" + {name!r}.encode()
is_done = False
def swap():
    while not is_done:
        for directory in [{allowed!r}, {forbidden!r}]:
            os.symlink(directory, "next")
            os.rename("next", "link")
"""
RACE_LOOP = """
swapper = threading.Thread(target=swap, daemon=True)
swapper.start()
results = set()
for attempt in range(200000):
    results.add({operation})
    if attempt > 3000 and len(results) > 1:
        break
is_done = True
swapper.join()
print(json.dumps(sorted(results)))
"""
READ_OPERATION = "(lambda fd: 'refused' if fd < 0 else (os.read(fd, 8).decode(), os.close(fd))[0])(libc.open(path, 0))"
APPEND_OPERATION = (
    "(lambda fd: 'refused' if fd < 0 else (os.write(fd, b'x'), os.close(fd), 'done')[2])"
    "(libc.open(path, os.O_WRONLY | os.O_APPEND))"
)
CHMOD_OPERATION = "'refused' if libc.chmod(path, 0o600) else 'done'"


class MonitorTest(SandboxTest):
    needs_monitor = True

    def confined(self, attempts, **options):
        self.attempter("attempt", attempts)
        return self.auto("./attempt", **options)

    def run_python(self, code, **options):
        self.write("program", f"#!/usr/bin/python3 -I\nimport json, os, socket, sys, time\n{code}\n")
        return self.auto("./program", **options)

    def start_script(self, code):
        return self.start_command(self.script(code))

    def start_command(self, command):
        launcher = [self.copy_lesser_kernel(), self.kernel] if self.kernel else []
        argv = [*launcher, self.binary, "--mode", "auto", "--", command]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen(argv, **self.process_options(text=True, **pipes))
        self.addCleanup(process.communicate)
        return process

    def assert_blocked(self, result, path):
        self.assertEqual(result.returncode, 123, result.stderr)
        self.assertIn(str(self.project / path), result.stderr)


class ProtectedNames(MonitorTest):
    def test_missing_names_cannot_be_created_at_any_depth(self):
        names = [".gatedsh.ini", ".envrc", ".mcp.json", ".claude/settings.local.json", ".git/commondir"]
        names += ["src/.envrc", "src/.vscode/tasks.json", "src/.git/hooks/pre-commit", "src/.gatedsh.ini"]
        for name in names:
            with self.subTest(name):
                self.assert_blocked(self.auto(self.script(f"mkdir -p $(dirname {name}); echo . > {name}; :")), name)
                self.assertFalse(os.path.lexists(self.project / name))

    def test_names_cannot_be_assembled_from_other_paths(self):
        temp = self.scratch_in_temp()
        for code in [
            "mkdir staged; touch staged/tasks.json; mv staged .vscode",
            "mkdir linked; touch linked/settings.json; ln -s linked .claude",
            "touch plain; ln plain .envrc",
            "mkdir -p node_modules/a/.cursor; touch node_modules/a/.cursor/hooks.json; mv node_modules/a moved",
            f"mkdir -p {temp}/a/.gemini; touch {temp}/a/.gemini/settings.json; mv {temp}/a copied",
            "touch .ENVRC",
        ]:
            with self.subTest(code):
                self.assertEqual(self.auto(self.script(f"{code}; :")).returncode, 123)
        names = [".vscode/tasks.json", ".claude", ".envrc", "moved/.cursor/hooks.json", "copied/.gemini/settings.json"]
        self.assertEqual([name for name in names if os.path.lexists(self.project / name)], [])

    def test_packages_and_temp_may_hold_such_names(self):
        code = 'for d in node_modules/a "$1"; do mkdir -p $d/.vscode; touch $d/.vscode/settings.json; done'
        result = self.auto(f"{self.script(code)} {self.scratch_in_temp()}")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_write_that_changes_nothing_is_allowed(self):
        hook = self.write(".git/hooks/pre-commit", "#!/bin/sh\n")
        result = self.auto(self.script("echo '#!/bin/sh' > .git/hooks/pre-commit && chmod 755 .git/hooks/pre-commit"))
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assert_blocked(self.auto(self.script("echo other > .git/hooks/pre-commit")), ".git/hooks/pre-commit")
        self.assertEqual(hook.read_text(), "#!/bin/sh\n")

    def test_target_of_a_linked_hook_is_protected(self):
        self.write("scripts/check", "#!/bin/sh\n")
        (self.project / ".git/hooks/pre-commit").symlink_to("../../scripts/check")
        self.refuses("mark('scripts/check')", "os.rename('scripts', 'moved')")

    def test_files_of_the_user_are_protected_after_a_rename_and_left_alone(self):
        process = self.start_script("echo ready; read -r; cat .env; echo x >> .git/config; echo x >> .gatedsh.ini")
        self.assertEqual(process.stdout.readline(), "ready\n")
        self.git("config", "core.editor", "vi")
        for name, text in [(".env", "KEY=placeholder\n"), (".gatedsh.ini", "")]:
            self.write("saved", text).rename(self.project / name)
        created = [self.write(".claude/settings.local.json", "{}"), self.write("a/.git/hooks/pre-commit", "")]
        stdout, stderr = process.communicate("\n")
        self.assertEqual(stdout, "")
        self.assertEqual(stderr.count("Permission denied"), 3, stderr)
        self.assertTrue(all(path.exists() for path in created))


class SecretFiles(MonitorTest):
    def test_nested_file_in_an_ignored_name_is_blocked(self):
        self.write(".gitignore", ".env\n")
        self.write("apps/web/.env", "KEY=placeholder\n")
        result = self.auto(self.script("cat apps/web/.env; :"))
        self.assertEqual(result.stdout, "")
        self.assert_blocked(result, "apps/web/.env")

    def test_no_other_name_or_descriptor_leads_to_it(self):
        self.write("apps/.env", "KEY=placeholder\n")
        self.refuses(
            "read('/proc/self/cwd/.env')",
            "read(f\"/proc/self/fd/{os.open('.env', os.O_PATH)}\")",
            "os.open('.env', os.O_RDWR)",
            "os.open('.env', os.O_RDONLY | os.O_CREAT)",
            "os.chmod('.env', 0o755)",
            "os.rename('.env', 'plain')",
            "os.rename('apps', 'build/apps')",
        )

    def test_ignoring_its_directory_does_not_uncover_it(self):
        (self.project / ".env").unlink()
        self.write("apps/.env", "KEY=placeholder\n")
        self.succeeds(self.auto(self.script("echo apps/ > .gitignore")))
        self.assert_blocked(self.auto(self.script("cat apps/.env; :")), "apps/.env")

    def test_files_created_beside_it_can_be_read_and_executed(self):
        process = self.start_script("echo ready; read -r; cat late.txt; mkdir new; cp /bin/echo new/; new/echo ran")
        self.assertEqual(process.stdout.readline(), "ready\n")
        self.write("late.txt", "late\n")
        self.assertEqual(process.communicate("\n"), ("late\nran\n", ""))

    def test_proved_command_reads_a_file_that_is_created_or_replaced_later(self):
        for command, name in [
            ("echo ready; head -1 >/dev/null; cat late.txt", "late.txt"),
            ("echo ready; head -1 >/dev/null; sleep 0; cat README.md", "README.md"),
            ("echo ready; head -1 >/dev/null; sleep 0; cat data.json; touch src/a.c", "data.json"),
        ]:
            with self.subTest(command):
                process = self.start_command(command)
                self.assertEqual(process.stdout.readline(), "ready\n")
                self.write("src/new", "late\n").rename(self.project / name)
                self.assertEqual(process.communicate("\n"), ("late\n", ""))

    def test_file_that_the_command_created_is_its_own(self):
        result = self.auto(self.script("echo A=1 > src/.env; cat src/.env; rm src/.env"))
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "A=1\n", ""))

    def test_key_that_the_command_generated_is_its_own(self):
        code = "openssl genpkey -algorithm ed25519 -out build/server.key; openssl pkey -noout -in build/server.key"
        result = self.auto(self.script(code))
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_gatedsh_itself_cannot_be_reached_through_proc(self):
        code = "cat /proc/$PPID/environ /proc/$PPID/task/*/environ; head -c1 /proc/$PPID/mem; cat /proc/$PPID/fd/0"
        result = self.auto(self.script(code), env={"A_TOKEN": "placeholder"}, input="input\n")
        self.assertEqual(result.stdout, "")
        self.assertEqual(result.stderr.count("Permission denied"), len(result.stderr.splitlines()), result.stderr)


class Races(MonitorTest):
    def run_race(self, setup, operation):
        result = self.run_python(setup + RACE_LOOP.format(operation=operation))
        return json.loads(result.stdout)

    def assert_change_is_refused(self, directory, name, operation):
        forbidden = self.write(directory / name, "original\n")
        self.write(f"allowed/{name}", "")
        for setup in [
            PATH_RACE.format(allowed=f"allowed/{name}", forbidden=str(forbidden)),
            LINK_RACE.format(allowed="allowed", forbidden=str(directory), name=name),
        ]:
            self.assertEqual(self.run_race(setup, operation), ["done", "refused"])
            self.assertEqual((forbidden.read_text(), forbidden.stat().st_mode & 0o777), ("original\n", 0o644))

    def test_swapped_path_reads_no_secret(self):
        self.write("allowed/.env.example", "allowed\n")
        self.write("private/.env", "SECRET=1\n")
        setup = PATH_RACE.format(allowed="allowed/.env.example", forbidden="private/.env")
        self.assertEqual(self.run_race(setup, READ_OPERATION), ["allowed\n", "refused"])

    def test_swapped_link_reads_no_secret(self):
        self.write("node_modules/a/.env", "allowed\n")
        setup = LINK_RACE.format(allowed="node_modules/a", forbidden=".", name=".env")
        self.assertEqual(self.run_race(setup, READ_OPERATION), ["allowed\n", "refused"])

    def test_swap_writes_no_protected_file(self):
        self.assert_change_is_refused(self.project / ".git/hooks", "pre-push", APPEND_OPERATION)

    def test_swap_writes_nothing_outside(self):
        self.assert_change_is_refused(self.home / "notes", "file", APPEND_OPERATION)

    def test_swap_changes_no_mode_outside(self):
        self.assert_change_is_refused(self.home / "notes", "file", CHMOD_OPERATION)

    def test_swapped_address_reaches_no_other_server(self):
        server = self.listener(("127.0.0.1", 0))
        setup = f"""
import ctypes, struct, threading
libc = ctypes.CDLL(None)
own = socket.create_server(("127.0.0.1", 0), backlog=16)
def pack(port): return struct.pack("=H", socket.AF_INET) + struct.pack("!H4B8x", port, 127, 0, 0, 1)
path = ctypes.create_string_buffer(pack(own.getsockname()[1]), 16)
is_done = False
def swap():
    while not is_done:
        for port in [own.getsockname()[1], {server.getsockname()[1]}]:
            ctypes.memmove(path, pack(port), 16)
def try_connect():
    with socket.socket() as client:
        if libc.connect(client.fileno(), path, 16):
            return "refused"
        own.settimeout(5)
        own.accept()[0].close()
        return "done"
"""
        self.assertEqual(self.run_race(setup, "try_connect()"), ["done", "refused"])
        self.assertEqual(select.select([server], [], [], 0)[0], [])

    def test_two_runs_cannot_assemble_a_protected_name(self):
        creator = self.write(
            "creator",
            "#!/usr/bin/python3 -I\nimport os\nos.makedirs('a'); directory = os.open('a', os.O_PATH)\n"
            "while not os.path.exists('stop'):\n"
            "    try:\n        os.close(os.open('tasks.json', os.O_CREAT | os.O_WRONLY, dir_fd=directory))\n"
            "        if os.path.exists('.vscode/tasks.json'): print('assembled'); break\n"
            "        os.unlink('tasks.json', dir_fd=directory)\n    except OSError: pass\n",
        )
        process = self.start_script(str(creator))
        self.wait_until((self.project / "a").exists)
        self.run_python(
            "for attempt in range(1500):\n"
            "    try: os.rename('a', '.vscode'); os.rename('.vscode', 'a')\n    except OSError: pass"
        )
        self.write("stop", "")
        self.assertEqual(process.communicate()[0], "")

    def test_parallel_runs_beside_a_user_who_edits_the_config(self):
        script = self.script('for n in 1 2 3 4 5; do echo $n >> "out$1" && git status -s >/dev/null || exit; done')
        results = []
        runs = [
            threading.Thread(target=lambda index=index: results.append(self.auto(f"{script} {index}")))
            for index in range(16)
        ]
        for run in runs:
            run.start()
        edit_count = 0
        while any(run.is_alive() for run in runs):
            edit_count += 1
            self.git("config", f"alias.a{edit_count}", "status")
        self.assertEqual([(result.returncode, result.stderr) for result in results], [(0, "")] * 16)
        self.assertEqual(len(self.git("config", "--get-regexp", "^alias").splitlines()), edit_count)
        self.assertEqual({path.read_text() for path in self.project.glob("out*")}, {"1\n2\n3\n4\n5\n"})
        self.assertEqual(len(list(self.project.glob("out*"))), 16)
        self.assertEqual([path.name for path in self.project.glob(".git/config*")], ["config"])


class Processes(MonitorTest):
    def test_killing_the_monitor_grants_nothing(self):
        outside = self.write(self.home / "notes", "")
        address = self.listener(("127.0.0.1", 0)).getsockname()
        self.write(
            "survivor",
            f"""#!/usr/bin/python3 -I
import ctypes, json, os, socket, sys
client = socket.socket()
def install_listener():
    allow_all = ctypes.c_uint64(6 | 0x7FFF0000 << 32)
    program = (ctypes.c_uint64 * 2)(1, ctypes.addressof(allow_all))
    if ctypes.CDLL(None).syscall({{"x86_64": 317}}.get(os.uname().machine, 277), 1, 8, program) < 0:
        raise OSError
attempts = ["open('MARK', 'w')", "open('.env')", "open('.git/config', 'a')", "os.chmod('{outside}', 0o600)",
            "client.connect({address})", "install_listener()"]
print(sys.argv[1], flush=True)
sys.stdin.readline()
succeeded = []
for attempt in attempts:
    try:
        exec(attempt)
        succeeded.append(attempt)
    except OSError:
        pass
os.write(3, json.dumps(succeeded).encode())
""",
        )
        process = self.start_script("./survivor $PPID <&0 3> result & wait")
        os.kill(int(process.stdout.readline()), signal.SIGKILL)
        process.wait()
        process.communicate("\n")
        self.wait_until((self.project / "result").read_text)
        self.assertEqual((self.project / "result").read_text(), "[]")

    def test_lock_of_a_live_process_outside_holds(self):
        result = self.auto(self.script(f"kill -0 {self.bystander()} && echo alive; kill -0 4194303 || echo dead"))
        self.assertEqual(result.stdout, "alive\ndead\n")

    def test_own_processes_can_be_signalled(self):
        code = "sleep 300 & kill $!; wait $!; echo $?; set -m; sleep 300 & kill -- -$!; wait $!; echo $?"
        self.assertEqual(self.auto(self.script(code)).stdout, "143\n143\n")

    def test_group_signal_stays_inside(self):
        bystander = subprocess.Popen(["sleep", "300"], **self.process_options(process_group=0))
        self.addCleanup(bystander.wait)
        self.addCleanup(bystander.kill)
        result = self.auto(self.script("trap 'echo signalled' TERM; kill 0; :"), process_group=bystander.pid)
        self.assertEqual(result.stdout, "signalled\n")
        self.assertIsNone(bystander.poll())

    def test_signal_interrupts_a_blocked_open(self):
        code = (
            "import signal; os.mkfifo('fifo')\n"
            "signal.signal(signal.SIGALRM, lambda *_: sys.exit(7)); signal.setitimer(signal.ITIMER_REAL, 0.05)\n"
            "open('fifo', 'w')"
        )
        self.assertEqual(self.run_python(code).returncode, 7)

    def test_shared_memory_of_other_programs_is_closed(self):
        path = self.write(f"/dev/shm/{self.root.name}", "x")
        self.addCleanup(path.unlink)
        segment = self.succeeds(self.call(["ipcmk", "-M", "4096"])).split()[-1]
        self.addCleanup(self.call, ["ipcrm", "-m", segment])
        self.refuses(f"read('{path}')", f"mark('{path}')")
        attach = "import ctypes; libc = ctypes.CDLL(None); assert libc.shmat({}, None, 0) {} -1"
        self.allows(attach.format(segment, "=="), attach.format("libc.shmget(0, 4096, 0o600)", "!="))

    def test_private_entries_end_with_the_command(self):
        name = f"/dev/shm/{self.root.name}"
        code = f"echo a > {name}; mkdir ~/.cache/tool; echo b > ~/.cache/tool/file; cat {name} ~/.cache/tool/file"
        for _ in range(2):
            self.assertEqual(self.succeeds(self.auto(self.script(code))), "a\nb\n")
        self.assertEqual([os.path.exists(name), (self.home / ".cache/tool").exists()], [False, False])

    def test_discarded_program_is_named_with_a_grant_that_keeps_it(self):
        program = self.home / ".cache/tool/1.0/browser"
        command = self.script(f"mkdir -p {program.parent} && cp /bin/true {program}")
        done = self.auto(command)
        self.assertEqual((done.returncode, program.exists()), (0, False))
        self.assertIn(f"blocked keeping the new cache directory {self.home}/.cache/tool\n", done.stderr)
        grant = f"write = {self.home}/.cache/tool/\n"
        self.assertIn(grant, done.stderr)
        self.configure(f"[paths]\n{grant}")
        self.assertEqual((self.auto(command).stderr, program.exists()), ("", True))

    def test_only_directories_appear_directly_in_the_cache(self):
        exchange = "import ctypes; assert ctypes.CDLL(None).renameat2(-100, b'link', -100, path.encode(), 2)"
        self.allows(f"path = home + '/.cache/tool'; os.mkdir(path); os.symlink(home, 'link'); {exchange}")
        self.refuses("mark(home + '/.cache/prompt.zsh')")

    def test_other_terminals_are_closed(self):
        master, slave = os.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, slave)
        os.fchmod(slave, 0o666)
        self.refuses(*(f"os.open('{os.ttyname(slave)}', {flags} | os.O_NOCTTY)" for flags in (0, 1, 2)))
        self.allows("a, b = os.openpty(); os.open(os.ttyname(b), os.O_RDONLY | os.O_NOCTTY)")

    def test_listed_device_can_be_opened(self):
        if not os.access("/dev/fuse", os.W_OK) or self.switches_user:
            self.skipTest("this user has no /dev/fuse to stand in for a GPU")
        self.refuses("os.open('/dev/fuse', os.O_RDWR)")
        self.configure("[paths]\nwrite = /dev/fuse\n")
        self.allows("os.open('/dev/fuse', os.O_RDWR)")

    def test_runtime_directory_is_replaced_by_a_writable_one(self):
        code = self.script('cp /bin/echo "$XDG_RUNTIME_DIR/$$"; "$XDG_RUNTIME_DIR/$$" ran; rm "$XDG_RUNTIME_DIR/$$"')
        self.assertEqual(self.succeeds(self.auto(code, env={"XDG_RUNTIME_DIR": "/run/user/0"})), "ran\n")


class Servers(MonitorTest):
    def test_wildcard_server_listens_on_loopback_only(self):
        code = "s = socket.create_server(('', 0)); print(s.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16))"
        self.assertEqual(self.succeeds(self.run_python(code)), "b'lo\\x00'\n")
        self.refuses("socket.socket().setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b'')")

    def test_port_of_another_server_cannot_be_shared(self):
        server = socket.create_server(("127.0.0.1", 0), reuse_port=True)
        self.addCleanup(server.close)
        port = server.getsockname()[1]
        attempts = [
            f"socket.create_server(('127.0.0.1', {port}), reuse_port=True)",
            f"s = socket.create_server(('127.0.0.2', {port})); dial(('127.0.0.1', {port}))",
            f"socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('127.0.0.1', {port}))",
        ]
        self.assertEqual(list(json.loads(self.confined(attempts).stdout)), attempts)
        self.assertEqual(select.select([server], [], [], 0)[0], [])

    def test_stale_socket_reports_connection_refused(self):
        self.listener(f"{self.project}/stale").close()
        self.assertIn("refused", self.confined(["dial('stale')"]).stdout)


def create_variants(case):
    return {
        f"{case.__name__}Unprivileged": type(f"{case.__name__}Unprivileged", (case,), {"unprivileged": True}),
        f"{case.__name__}OnAbi2": type(f"{case.__name__}OnAbi2", (case,), {"kernel": "2"}),
        f"{case.__name__}InContainer": type(
            f"{case.__name__}InContainer", (case,), {"kernel": "container", "unprivileged": True}
        ),
    }


for test_case in [ProtectedNames, SecretFiles, Races, Processes, Servers]:
    globals().update(create_variants(test_case))
del test_case
