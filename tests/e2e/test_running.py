"""Statuses, signals, streams, limits and the environment, with and without a parent."""

import fcntl
import os
import pty
import signal
import socket
import subprocess
import termios
from pathlib import Path

from harness import GateTest
from sandboxing import SandboxTest


def is_running(marker, states="R,S,D,T"):
    search = ["pgrep", "--runstates", states, "-f", f"^sleep {marker}$"]
    return subprocess.run(search, capture_output=True).returncode == 0


class AnyRun:
    def run_script(self, code, *flags, **options):
        return self.gate(self.script(code), *self.flags, *flags, **options)

    def start(self, code, *flags, **options):
        argv = [self.binary, *self.flags, *flags, "--", self.script(code)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen(argv, **self.process_options(**{**streams, **options}))
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def test_status_is_the_commands_own(self):
        for status in [0, 1, 42, 143, 255]:
            self.assertEqual(self.run_script(f"exit {status}").returncode, status)

    def test_death_by_signal_is_passed_on(self):
        for name in ["TERM", "KILL", "USR1"]:
            self.assertEqual(self.run_script(f"kill -{name} $$").returncode, -signal.Signals[f"SIG{name}"])

    def test_stdin_is_untouched(self):
        data = bytes(range(256)) * 1000
        self.assertEqual(self.run_script("cat", input=data, text=False).stdout, data)

    def test_signals_reach_the_command(self):
        for name in ["TERM", "INT", "HUP"]:
            process = self.start(f"trap 'kill $!; exit 7' {name}; sleep 300 & echo ready; wait",
                                 preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
            self.assertEqual(process.stdout.readline(), "ready\n")
            process.send_signal(signal.Signals[f"SIG{name}"])
            self.assertEqual(process.wait(60), 7)

    def test_the_callers_signal_settings_are_passed_on(self):
        def settle():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

        show = "exec grep -E '^Sig(Blk|Ign)' /proc/self/status"
        expected = self.call([self.script(show)], preexec_fn=settle).stdout
        actual = self.succeeds(self.run_script(show, preexec_fn=settle))
        # glibc reserves signals 32 and 33, and sets them in posix_spawn and pthread_create.
        masks = [[int(mask, 16) & ~(3 << 31) for mask in text.split()[1::2]] for text in (actual, expected)]
        self.assertEqual(masks[0], masks[1])

    def test_a_closed_stream_stays_closed(self):
        done = self.run_script("[ ! -e /dev/fd/0 ] && echo closed", preexec_fn=lambda: os.close(0))
        self.assertEqual(self.succeeds(done), "closed\n")

    def test_no_descriptor_leaks(self):
        self.assertEqual(self.run_script("exec ls /proc/self/fd").stdout.split(), ["0", "1", "2", "3"])

    def test_timeout_ends_the_whole_tree(self):
        marker = f"300.{os.getpid()}"
        tree = f"(setsid sleep {marker} &); trap '' TERM; echo started; sleep {marker}"
        done = self.run_script(tree, "--timeout", "1")
        self.assertEqual((done.returncode, done.stdout), (124, "started\n"))
        self.assertIn("timed out after 1 s", done.stderr)
        self.assertFalse(is_running(marker))

    def test_timeout_spares_the_callers_other_children(self):
        around = 'sleep 300 >&- 2>&- & echo $!; exec "$@"'
        gate = [self.binary, *self.flags, "--timeout", "0.2", "--", self.script("sleep 300")]
        other = int(self.call(["bash", "-c", around, "bash", *gate]).stdout)
        self.assertIn("State:\tS", Path(f"/proc/{other}/status").read_text())
        os.kill(other, signal.SIGKILL)

    def test_timeout_fires_while_nobody_reads(self):
        marker = f"301.{os.getpid()}"
        process = self.start(f"sleep {marker} & yes", "--timeout", "2", "--max-output", "10M",
                             stderr=subprocess.DEVNULL)
        self.wait_until(lambda: is_running(marker))
        self.wait_until(lambda: not is_running(marker))
        process.stdout.close()
        process.stdout = None
        self.assertEqual(process.wait(60), 124)

    def test_cap_keeps_head_and_tail(self):
        whole = "".join(f"{n}\n" for n in range(1, 200001))
        done = self.run_script("seq 200000; echo warning >&2; exit 3", "--max-output", "1000")
        marker = f"\n[gatedsh: {len(whole) - 1000} bytes of output left out]\n"
        self.assertEqual((done.returncode, done.stdout), (3, whole[:500] + marker + whole[-500:]))
        self.assertIn("warning\n", done.stderr)

    def test_cap_keeps_the_order_of_merged_streams(self):
        code = "for n in 1 2 3; do echo out; echo err >&2; done"
        process = self.start(code, "--max-output", "1000", stderr=subprocess.STDOUT)
        self.assertEqual(process.stdout.read(), "out\nerr\n" * 3)

    def test_returns_though_a_child_holds_the_pipe(self):
        hold = "(for n in {1..3000}; do [ -e README.md ] && sleep 0.1; done) & echo done"
        self.assertEqual(self.succeeds(self.run_script(hold, "--max-output", "1000", timeout=60)), "done\n")

    def test_cwd(self):
        self.script("pwd; echo $PWD")
        done = self.gate("../script", *self.flags, "--cwd", "src")
        self.assertEqual(self.succeeds(done), f"{self.project}/src\n" * 2)

    def test_a_directory_reached_through_a_link_keeps_its_name(self):
        link = self.home / "link"
        link.symlink_to(self.project)
        self.assertEqual(self.run_script("pwd", env={"PWD": str(link)}).stdout, f"{link}\n")

    def test_streams_can_be_opened_by_name(self):
        log = self.write(self.home / "log", "")
        with open(log, "a") as stream:
            self.start("echo a >> /dev/stdout; echo b >> /dev/stderr", stdout=stream, stderr=stream).wait()
        self.assertEqual(log.read_text(), "a\nb\n")

    def test_the_terminal_works(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)

        def take_terminal():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        code = "trap 'echo interrupted' INT; [ -t 0 ] && read a < /dev/tty; echo $a; read a; echo $a"
        process = self.start(code, stdin=theirs, start_new_session=True, preexec_fn=take_terminal)
        os.write(ours, b"typed\n")
        self.assertEqual(process.stdout.readline(), "typed\n")
        os.write(ours, b"\x03")
        os.write(ours, b"again\n")
        self.assertEqual(sorted(process.stdout.read().split()), ["again", "interrupted"])

    def test_the_job_can_be_stopped_and_continued(self):
        marker = f"303.{os.getpid()}"
        process = self.start(f"exec sleep {marker}", process_group=0,
                             preexec_fn=lambda: signal.signal(signal.SIGTSTP, signal.SIG_DFL))
        self.wait_until(lambda: is_running(marker))
        os.killpg(process.pid, signal.SIGTSTP)
        self.assertTrue(os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]))
        self.wait_until(lambda: is_running(marker, states="T"))
        os.killpg(process.pid, signal.SIGCONT)
        self.wait_until(lambda: is_running(marker, states="S"))
        process.terminate()
        self.assertEqual(process.wait(60), -signal.SIGTERM)

    def test_secrets_do_not_reach_the_command(self):
        env = {"A_TOKEN": "placeholder", "DB": "postgres://u:placeholder@h/d", "PLAIN": "kept"}
        parent = "[ $(< /proc/$PPID/comm) = gatedsh ] && cat /proc/$PPID/environ"
        done = self.run_script(f"env; {parent}", env=env)
        self.assertIn("PLAIN=kept", done.stdout)
        self.assertNotIn("placeholder", done.stdout)


class Unconfined(AnyRun, SandboxTest):
    flags = ["--mode", "bypass"]


class Supervised(AnyRun, SandboxTest):
    flags = ["--mode", "bypass", "--timeout", "200"]


class InWorkspaceSandbox(AnyRun, SandboxTest):
    flags = ["--mode", "auto"]
    needs_monitor = True

    def test_failure_without_blocked_access_prints_nothing(self):
        self.assertEqual(self.run_script("true").stderr, "")
        self.assertEqual(self.run_script("false").stderr, "")
        self.assertEqual(self.auto("./run.sh", "--no-sandbox").returncode, 123)


class InWorkspaceSandboxUnprivileged(InWorkspaceSandbox):
    unprivileged = True


class Bash(GateTest):
    def test_reads_no_start_up_file(self):
        startup = self.write(self.home / ".bashrc", "echo started\n")
        ours, theirs = socket.socketpair()
        env = {"SSH_CLIENT": "127.0.0.1 1 22", "BASH_ENV": str(startup), "BASH_FUNC_pwd%%": "() { echo no; }"}
        with ours, theirs:
            done = self.gate("echo a; pwd", "--mode", "bypass", stdin=theirs, env=env)
        self.assertEqual(done.stdout, f"a\n{self.project}\n")

    def test_gets_arguments_and_options(self):
        done = self.gatedsh("-ec", 'echo "$0" "$2" $#; false; echo no', "name", "a", "b c")
        self.assertEqual((done.returncode, done.stdout), (1, "name b c 2\n"))

    def test_runs_a_text_too_long_for_one_argument(self):
        body = "€ $x `y` \\ \" ' é\n" * 50000
        script = self.write("long.sh", f"cat <<'EOF'\n{body}EOF\necho $LINENO $# \"$1\"\ncat\n")
        self.assertGreater(script.stat().st_size, 900_000)
        done = self.gatedsh(script, "a b", input="from stdin\n")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertTrue(done.stdout == body + "50003 1 a b\nfrom stdin\n", done.stdout[-100:])

    def test_direct_exec_is_like_bash(self):
        show = "import os, sys; print(sys.argv, sorted(os.environ.items()))"
        self.write("show", f"#!/usr/bin/python3\n{show}\n")
        self.write(self.home / "bin/found", f"#!/usr/bin/python3\n{show}\n")
        self.write("no-shebang", "echo $0 $SHLVL; exit 4\n").chmod(0o755)
        self.write("no-interpreter", "#!/nonexistent\n")
        self.env["PATH"] += f":{self.home}/bin"
        commands = ["./show a 'b c' ''", "found", "./no-shebang", "./no-interpreter", "./README.md", "./src",
                    "./absent", "no-such-program", "env", "printenv _ SHLVL PWD", "ls absent", "cat src/a.c"]
        settings = [{}, {"SHLVL": "3", "_": "/x", "OLDPWD": "/usr", "PWD": "/"}, {"SHLVL": "x", "OLDPWD": "/no"}]
        for env in settings:
            for command in commands:
                with self.subTest(command, env=env):
                    ours = self.gate(command, "--mode", "bypass", env=env)
                    theirs = self.call(["bash", "-c", command], env=env)
                    self.assertEqual((ours.returncode, ours.stdout, ours.stderr),
                                     (theirs.returncode, theirs.stdout, theirs.stderr))
