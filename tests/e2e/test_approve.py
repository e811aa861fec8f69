"""Requests, and `gatedsh approve`."""

import json
import time

from consent_support import ConsentTest


class Approve(ConsentTest):
    def test_a_grant_runs_the_command_once(self):
        request = self.request_id(self.gate("probe go"))
        self.assertEqual(self.request_id(self.gate("probe go")), request)
        self.assertRegex(self.gatedsh("approve", "--list").stdout, rf"^{request} +15 min left +probe go\n$")
        self.assertIn("| probe go\n", self.approve(request))
        self.assertEqual(self.runs(), 0)
        self.assertEqual([self.gate("probe go").returncode for _ in range(2)], [0, 123])
        self.assertEqual((self.runs(), self.ran_unconfined()), (1, True))
        self.assertEqual([record.get("approver") for record in self.log()], [None, None, "approve", None])

    def test_a_grant_is_bound_to_all_that_was_shown(self):
        granted = ["-c", 'probe "$@"', "name", "a", "b"]
        self.assertRegex(self.approve(self.request_id(self.gatedsh(*granted))), "arguments +name a b")
        for other in [
            ["-c", 'probe  "$@"', "name", "a", "b"],
            ["-c", 'probe "$@"', "name", "a b"],
            ["-c", 'probe "$@"', "name", "ab"],
            ["-e", *granted],
            ["--no-sandbox", *granted],
            ["--cwd", "src", *granted],
        ]:
            self.assertEqual(self.gatedsh(*other).returncode, 123, other)
        self.assertEqual(self.gatedsh(*granted).returncode, 0)

    def test_a_grant_lifts_no_guard_that_was_not_shown(self):
        self.approve(self.request_id(self.gate("probe go; cat notes")))
        (self.project / "notes").symlink_to(".env")
        self.request_id(self.gate("probe go; cat notes"))

    def test_a_grant_for_one_guard_lifts_no_second(self):
        command = "probe go; cat .env; echo a >> notes"
        self.approve(self.request_id(self.gate(command)))
        (self.project / "notes").symlink_to(".git/description")
        self.assertIn(".git/description", self.approve(self.request_id(self.gate(command))))
        (self.project / "notes").unlink()
        self.assertEqual((self.gate(command).returncode, self.runs()), (0, 1))

    def test_grant_does_not_cover_a_script_changed_after_the_request(self):
        commands = ["sh src/job", "src/job", "cd src && sh job", "source src/job", "sh < src/job", "cat src/job | sh"]
        for index, command in enumerate([*commands, "timeout 60 probe --verbose src/job"]):
            with self.subTest(command):
                self.write("src/job", "#!/bin/sh\ntrue\n")
                self.approve(self.request_id(self.gate(command)))
                self.write("src/job", f"#!/bin/sh\necho run >> {self.project}/MARK\n")
                request = self.request_id(self.gate(command))
                self.assertEqual(self.runs(), index)
                self.approve(request)
                self.assertEqual((self.gate(command).returncode, self.runs()), (0, index + 1))

    def test_grant_survives_changes_to_logs_and_data_arguments(self):
        self.write("job", "echo run >> MARK\n")
        for command, path in [("probe server.log", "server.log"), ("sh job data", "data")]:
            self.write(path, "one\n")
            self.approve(self.request_id(self.gate(command)))
            self.write(path, "one\ntwo\n")
            self.assertEqual(self.gate(command).returncode, 0)

    def test_prompt_repeats_if_the_script_changes_during_it(self):
        self.write("job", "true\n")
        terminal = self.prompted("sh job")
        terminal.expect("Allow? ")
        self.write("job", "echo run >> MARK\n")
        terminal.type("y\n")
        terminal.answer("n")
        self.assertEqual((terminal.finish(), self.runs()), (126, 0))

    def test_a_grant_lifts_no_deny(self):
        self.approve(self.request_id(self.gate("probe go")))
        for settings in ["[rules]\ndeny = probe\n", "[approval]\nunattended = deny\n"]:
            self.configure(settings)
            self.assertEqual((self.gate("probe go").returncode, self.runs()), (126, 0))

    def test_of_racing_callers_one_gets_the_grant(self):
        for round_number in range(1, 4):
            self.approve(self.request_id(self.gate("probe go")))
            callers = [self.start("--", "probe go") for _ in range(12)]
            self.assertEqual(sorted(caller.wait() for caller in callers), [0] + [123] * 11)
            self.assertEqual(self.runs(), round_number)

    def test_requests_and_grants_expire(self):
        self.configure("[approval]\nexpire = 3\n")
        self.approve(self.request_id(self.gate("probe granted")))
        ignored = self.request_id(self.gate("probe ignored"))
        time.sleep(3.1)
        self.assertIn("expired", self.gatedsh("approve", ignored).stderr)
        renewed = self.request_id(self.gate("probe granted"))
        self.assertEqual([path.name for path in (self.state / "requests").iterdir()], [renewed])

    def test_a_no_reaches_the_agent_once(self):
        self.approve(self.request_id(self.gate("probe go")), "n")
        done = self.gate("probe go")
        self.assertEqual(done.returncode, 126)
        self.assertIn("a person said no", done.stderr)
        self.request_id(self.gate("probe go"))

    def test_granting_needs_a_terminal(self):
        request = self.request_id(self.gate("probe go"))
        for arguments in [[], [request], ["--watch"]]:
            done = self.gatedsh("approve", *arguments, input="y\n")
            self.assertEqual(done.returncode, 125)
            self.assertIn("no terminal", done.stderr)
        self.request_id(self.gate("probe go"))

    def test_without_an_id_it_goes_through_all(self):
        self.assertEqual(self.gatedsh("approve").stdout, "No request is pending.\n")
        self.gate("probe first")
        self.gate("probe second")
        person = self.terminal("approve", typed_ahead="y\ny\n")
        self.assertIn("| probe first", person.answer("n"))
        self.assertIn("| probe second", person.answer("y"))
        self.assertEqual(person.finish(), 0)
        self.assertEqual([self.gate(f"probe {word}").returncode for word in ("first", "second")], [126, 0])

    def test_a_request_that_changed_on_the_screen_is_not_granted(self):
        person = self.terminal("approve", self.request_id(self.gate("probe go; cat notes")))
        person.expect("Allow? ")
        (self.project / "notes").symlink_to(".env")
        self.gate("probe go; cat notes")
        person.type("y\n")
        self.assertEqual(person.finish(), 1)
        self.request_id(self.gate("probe go; cat notes"))

    def test_lasting_answers(self):
        self.approve(self.request_id(self.gate("probe go now")), "a")
        self.assertIn("allow = probe go\n", self.ini.read_text())
        self.approve(self.request_id(self.gate("probe stop now")), "r")
        self.assertEqual([self.gate("probe stop now").returncode for _ in range(3)], [0, 0, 0])

    def test_watch_answers_a_waiting_caller(self):
        self.configure("[approval]\nwait = 60\n")
        person = self.terminal("approve", "--watch")
        person.expect("Waiting")
        for answer, status in [("y", 0), ("n", 126), ("y", 0)]:
            caller = self.start("--", "probe go")
            person.answer(answer)
            self.assertEqual(caller.wait(60), status)
        self.assertEqual(self.runs(), 2)

    def test_a_wait_ends(self):
        self.configure("[approval]\nwait = 0.2\n")
        self.assertIn(self.request_id(self.gate("probe go")), self.gatedsh("approve", "--list").stdout)

    def test_unattended_denies_every_ask(self):
        self.configure("[approval]\nunattended = deny\n[rules]\nask = echo\n")
        for command in ["probe go", "echo a", "cat .env"]:
            done = self.gate(command)
            self.assertEqual(done.returncode, 126, command)
            self.assertEqual(done.stderr.count("nobody is there to approve it"), 1, done.stderr)
        self.assertFalse((self.state / "requests").exists())
        self.assertEqual(self.gate("ls").returncode, 0)

    def test_the_store_is_private_and_bounded(self):
        requests = [self.request_id(self.gate(f"probe {number}")) for number in range(110)]
        files = list((self.state / "requests").iterdir())
        self.assertCountEqual([path.name for path in files], requests[10:])
        self.assertEqual({path.stat().st_mode & 0o777 for path in files}, {0o600})
        self.assertEqual({path.stat().st_mode & 0o777 for path in (self.state, files[0].parent)}, {0o700})

    def test_a_damaged_request_is_no_grant(self):
        path = self.state / "requests" / self.request_id(self.gate("probe go"))
        newer = {**json.loads(path.read_text()), "state": "granted", "approver": "approve", "version": 2}
        for content in ["", "{", "[]", '{"version":1,"state":"granted"}', json.dumps(newer)]:
            path.write_text(content)
            self.assertEqual(self.gatedsh("approve", "--list").stdout, "No request is pending.\n")
            self.request_id(self.gate("probe go"))

    def test_a_confined_command_cannot_reach_the_store(self):
        self.require_workspace_sandbox()
        self.request_id(self.gate("probe go"))
        self.write("reach.sh", f"#!/bin/sh\ntouch MARK\ncat {self.state}/requests/*\ntouch {self.state}/requests/MARK\n")
        self.assertEqual(self.gate("./reach.sh", "--mode", "auto").stdout, "")
        self.assertTrue((self.project / "MARK").exists())
        self.assertFalse((self.state / "requests/MARK").exists())


class ApproveAsOrdinaryUser(Approve):
    unprivileged = True
