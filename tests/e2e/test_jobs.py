"""Background jobs: their life cycle, output, journal and signals, and `gatedsh ps` and `gatedsh stop`."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

from job_support import JobTest, get_parent_pid, is_process_running

WAIT_FOR_TRIGGER = "until test -e trigger; do sleep 0.02; done"
PASSWORD = "placeholder-8f3a1c9d2e"


class LifeCycle(JobTest):
    def test_undeclared_daemon_outlives_its_command_and_stays_confined(self):
        job = f"{WAIT_FOR_TRIGGER}; touch ~/MARK; touch .gatedsh.ini; echo late; touch done"
        job_id, _ = self.start_job(self.script(f"setsid bash -c '{job}' &"))
        self.assertEqual(self.list_job_ids(), [job_id])
        self.write("trigger", "")
        self.wait_until(lambda: not os.listdir(self.state / "jobs"))
        self.assertTrue((self.project / "done").exists())
        self.assertFalse((self.home / "MARK").exists())
        self.assertFalse((self.project / ".gatedsh.ini").exists())

    def test_status_and_output_of_the_command_are_passed_on(self):
        done = self.auto(self.script("sleep 300 & echo out; echo err >&2; exit 7"), timeout=60)
        self.assertEqual((done.returncode, done.stdout), (7, "out\n"))
        self.assertRegex(done.stderr, r"^err\ngatedsh: background job \w+ keeps running.*discarded")

    def test_monitor_is_the_jobs_ancestor_and_ends_with_it(self):
        _, pid = self.start_sleep_job()
        monitor = get_parent_pid(pid)
        self.assertEqual(Path(f"/proc/{monitor}/comm").read_text(), "gatedsh\n")
        self.assertNotIn("sleep", Path(f"/proc/{monitor}/cmdline").read_text())
        os.kill(pid, signal.SIGKILL)
        self.wait_until_ended(monitor)
        self.assertEqual(os.listdir(self.state / "jobs"), [])

    def test_job_of_a_killed_monitor_is_listed_and_stopped(self):
        job_id, pid = self.start_sleep_job()
        monitor = get_parent_pid(pid)
        os.kill(monitor, signal.SIGKILL)
        self.wait_until_ended(monitor)
        self.assertRegex(self.gatedsh("ps").stdout, rf"{job_id} +orphaned .* {pid} ")
        self.succeeds(self.gatedsh("stop", job_id))
        self.assertFalse(is_process_running(pid))
        # A listing also removes the temporary record of a monitor that was killed during an update.
        self.assertEqual((self.list_job_ids(), os.listdir(self.state / "jobs")), ([], []))

    def test_later_output_neither_blocks_nor_ends_the_job(self):
        self.start_job(self.script(f"({WAIT_FOR_TRIGGER}; head -c 1000000 /dev/zero && echo x >&2 && touch done) &"))
        self.write("trigger", "")
        self.wait_until((self.project / "done").exists)

    def test_later_output_to_a_file_is_masked(self):
        self.write(".env", f"PASSWORD={PASSWORD}\n")
        self.configure("[sandbox]\nallow_secret = .env\n")
        output = self.home / "output"
        with output.open("w") as stream:
            command = self.script(f"({WAIT_FOR_TRIGGER}; cat .env) &")
            self.assertEqual(self.auto(command, stdout=stream, stderr=stream, capture_output=False).returncode, 0)
        self.write("trigger", "")
        self.wait_until(lambda: "PASSWORD=" in output.read_text() and not self.list_job_ids())
        self.assertNotIn(PASSWORD, output.read_text())

    def test_timeout_ends_the_whole_tree(self):
        done = self.auto(self.script("setsid sleep 300 & echo $!; sleep 300"), "--timeout", "1.5")
        self.assertEqual(done.returncode, 124)
        self.assertFalse(is_process_running(int(done.stdout)))
        self.assertEqual(self.list_job_ids(), [])

    def test_undo_waits_for_the_job_and_then_restores_all_its_changes(self):
        self.succeeds(self.auto("echo earlier > earlier.txt"))
        job = f"({WAIT_FOR_TRIGGER}; echo late; echo late > data.json; exec sleep 300) >> README.md &"
        job_id, _ = self.start_job(self.script(job))
        self.write("trigger", "")
        self.wait_until(lambda: (self.project / "data.json").read_text() == "late\n")
        refused = self.gatedsh("undo")
        self.assertEqual(refused.returncode, 1)
        self.assertIn(f"gatedsh stop {job_id}", refused.stderr)
        self.succeeds(self.gatedsh("stop", job_id))
        self.succeeds(self.gatedsh("undo"))
        self.assertEqual((self.project / "README.md").read_text(), "one\ntwo\n")
        self.assertEqual((self.project / "data.json").read_text(), "{}\n")
        self.assertTrue((self.project / "earlier.txt").exists())

    def test_only_commands_of_the_workspace_can_signal_a_job(self):
        _, pid = self.start_sleep_job()
        other = self.create_other_workspace()
        self.write(other / "script", f"#!/bin/bash\nkill {pid}\n")
        self.assertIn("not permitted", self.auto("./script", cwd=other).stderr)
        outsiders = f"{get_parent_pid(pid)} {self.bystander()}"
        self.assertEqual(self.auto(self.script(f"kill {outsiders}")).stderr.count("not permitted"), 2)
        self.assertTrue(is_process_running(pid))
        self.succeeds(self.auto(self.script(f"kill {pid}")))
        self.wait_until_ended(pid)


class LifeCycleUnprivileged(LifeCycle):
    unprivileged = True


class LifeCycleWithoutSignalScope(LifeCycle):
    kernel = "5"


class LifeCycleInContainer(LifeCycle):
    unprivileged = True
    kernel = "container"


class Jobs(JobTest):
    def test_proved_edit_that_leaves_a_job_is_journaled(self):
        done = self.gate("echo new > README.md; sleep 300 &", "--mode", "accept-edits", timeout=60)
        self.assertRegex(done.stderr, "background job")
        self.succeeds(self.gatedsh("stop", "--all"))
        self.succeeds(self.gatedsh("undo"))
        self.assertEqual((self.project / "README.md").read_text(), "one\ntwo\n")

    def test_later_command_is_undone_while_a_job_runs(self):
        self.start_job("sleep 300 > job.log &")
        self.succeeds(self.auto("echo new > README.md"))
        self.succeeds(self.gatedsh("undo"))
        self.assertEqual((self.project / "README.md").read_text(), "one\ntwo\n")

    def test_access_that_is_blocked_after_the_command_is_logged_with_a_request(self):
        self.write(".env", f"PASSWORD={PASSWORD}\n")
        command = self.script(f"({WAIT_FOR_TRIGGER}; cat .env) &")
        self.start_job(command)
        self.write("trigger", "")
        self.wait_until(lambda: not self.list_job_ids())
        log = self.succeeds(self.gatedsh("log"))
        self.assertRegex(log, r"\./script\n +its background job ended; blocked a read of the secret file .*; request")
        self.assertIn("allow_secret", self.succeeds(self.gatedsh("log", "--suggest")))

    def test_job_that_a_hook_rewrites_is_confined(self):
        self.configure("[gate]\nmode = auto\n")
        self.script("touch ~/MARK; exec ./server address")
        payload = {
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "permission_mode": "default",
            "cwd": str(self.project),
        }
        for command in [
            "./script &",
            "nohup ./script > log 2>&1 & echo $! > pid",
            "gatedsh stop --all; ./script & disown",
        ]:
            with self.subTest(command):
                request = json.dumps({**payload, "tool_input": {"command": command}})
                reply = json.loads(self.succeeds(self.gatedsh("hook", input=request)))["hookSpecificOutput"]
                self.assertEqual(reply["permissionDecision"], "allow")
                self.succeeds(self.call(["bash", "-c", reply["updatedInput"]["command"]], timeout=60))
                _, pid = self.read_server_address()
                self.assertFalse((self.home / "MARK").exists())
                self.succeeds(self.gatedsh("stop", "--all"))
                self.assertFalse(is_process_running(pid))

    def test_job_outlives_its_mcp_call_and_the_server(self):
        argv = [self.binary, "mcp", "--mode", "auto"]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        initialization = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test"}}
        call = {"name": "run", "arguments": {"command": "./server address & echo started"}}
        with subprocess.Popen(argv, **self.process_options(**streams)) as server:
            for number, (method, parameters) in enumerate([("initialize", initialization), ("tools/call", call)]):
                message = {"jsonrpc": "2.0", "id": number, "method": method, "params": parameters}
                print(json.dumps(message), file=server.stdin, flush=True)
                reply = server.stdout.readline()
            self.assertEqual(server.communicate(timeout=60)[0], "")
        self.assertRegex(reply, r"started.*background job")
        _, pid = self.read_server_address()
        self.assertTrue(is_process_running(pid))

    def test_jobs_are_shared_without_the_audit_log_and_undo(self):
        self.configure("[audit]\nenabled = false\n[undo]\nenabled = false\n")
        _, pid = self.start_sleep_job()
        self.succeeds(self.auto(f"kill {pid}"))
        self.wait_until_ended(pid)

    def test_timeout_does_not_apply_after_the_command(self):
        self.start_job(self.script("(sleep 1.2; touch done) &"), "--timeout", "1")
        self.wait_until((self.project / "done").exists)

    def test_inherited_descriptors_are_released(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.start_job(self.script(f"sleep 300 {writer}>&- &"), pass_fds=[writer])
        os.close(writer)
        os.set_blocking(reader, False)
        self.assertEqual(os.read(reader, 1), b"")

    def test_killing_gatedsh_ends_the_tree_of_a_running_command(self):
        argv = [self.binary, "--mode", "auto", "--", self.script("setsid sleep 300 & echo $!; wait")]
        with subprocess.Popen(argv, **self.process_options(stdout=subprocess.PIPE)) as process:
            pid = int(process.stdout.readline())
            process.kill()
        self.wait_until_ended(pid)

    def test_process_group_of_a_job_can_be_signalled_but_not_the_callers(self):
        _, shared_group_pid = self.start_sleep_job(process_group=0)
        group = os.getpgid(shared_group_pid)
        _, output = self.start_job(self.script("setsid sleep 300 & echo $!"))
        self.succeeds(self.auto(self.script(f"kill -- -{int(output)}")))
        self.wait_until_ended(int(output))
        self.auto(self.script("kill -TERM 0"), process_group=group)
        self.assertTrue(is_process_running(shared_group_pid))

    def test_ps_redacts_and_escapes_the_command(self):
        self.start_job(f"API_TOKEN={PASSWORD} sleep 300 &\n# \x1b[2J {'é' * 600}")
        header, row = self.gatedsh("ps").stdout.splitlines()
        self.assertEqual(header.split(), ["ID", "STATE", "ELAPSED", "PIDS", "COMMAND"])
        self.assertRegex(row, r"running .* API_TOKEN=\S+ sleep 300 &\\n# \\x1b\[2J é+\.\.\.$")
        self.assertNotIn(PASSWORD, row)

    def test_stop_ends_only_the_selected_jobs_of_the_workspace(self):
        first_id, first_pid = self.start_sleep_job()
        second_id, output = self.start_job(self.script("trap '' TERM; sleep 300 & echo $!"))
        other = self.create_other_workspace()
        other_id, other_pid = self.start_sleep_job(cwd=other)
        self.assertEqual(self.list_job_ids(), [first_id, second_id])
        self.assertEqual(self.gatedsh("stop", other_id).returncode, 1)
        self.assertIn(f"stopped {first_id}: sleep 300", self.succeeds(self.gatedsh("stop", first_id)))
        self.assertEqual([is_process_running(pid) for pid in (first_pid, int(output))], [False, True])
        self.succeeds(self.gatedsh("stop", "--all"))
        self.assertEqual([is_process_running(pid) for pid in (int(output), other_pid)], [False, True])

    def test_stop_rejects_bad_arguments(self):
        for arguments, status in [([], 125), (["--all", "abc123"], 125), (["--every"], 125), (["../undo"], 1)]:
            done = self.gatedsh("stop", *arguments)
            self.assertEqual(done.returncode, status, arguments)
            self.assertTrue(done.stderr)

    def test_record_does_not_match_a_process_that_reuses_its_pid(self):
        job_id, _ = self.start_sleep_job()
        record = self.state / "jobs" / job_id
        text = os.readlink(record)
        self.succeeds(self.gatedsh("stop", job_id))
        bystander = self.bystander()
        record.symlink_to(re.sub(r" \d+:", f" {bystander}:", text))
        self.assertEqual(self.gatedsh("stop", job_id).returncode, 1)
        self.assertTrue(is_process_running(bystander))
        self.assertEqual(os.listdir(record.parent), [])

    def test_ps_and_stop_work_inside_the_sandbox(self):
        job_id, pid = self.start_sleep_job()
        other = self.create_other_workspace()
        _, other_pid = self.start_sleep_job(cwd=other)
        output = self.succeeds(self.auto(self.script("cd src; gatedsh ps; gatedsh stop --all")))
        self.assertRegex(output, rf"{job_id} +running.*\nstopped {job_id}")
        self.assertFalse(is_process_running(pid))
        self.assertEqual(self.auto(self.script(f"gatedsh stop --all --workspace {other}")).returncode, 1)
        self.assertTrue(is_process_running(other_pid))


class JobsUnprivileged(Jobs):
    unprivileged = True
