"""The MCP server, line by line: framing, both protocol generations, limits and cancellation."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from consent_support import ConsentTest
from harness import IS_SANITIZED

META = "io.modelcontextprotocol/"
YES = {"action": "accept", "content": {"approve": True}}
# Leaves the process group, ignores SIGTERM and says who it is.
STUBBORN = "setsid sh -c 'trap \"\" TERM; echo $$ >pid.new; mv pid.new pid; exec sleep 200' & sleep 200"


def stateless(capabilities=None, version="2026-07-28", **params):
    meta = {META + "protocolVersion": version, META + "clientCapabilities": capabilities or {}}
    return {"_meta": meta, **params}


def text_of(reply):
    return reply["result"]["content"][0]["text"]


def is_running(process):
    try:
        return "\nState:\tZ" not in (process / "status").read_text()
    except OSError:
        return False


class ServerTest(ConsentTest):
    def serve(self, *flags, elicitation=None, version="2025-11-25", env=None):
        options = self.process_options(env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.server = self.enterContext(subprocess.Popen([self.binary, "mcp", *flags], **options))
        self.addCleanup(self.server.terminate)
        if version:
            capabilities = {} if elicitation is None else {"elicitation": elicitation}
            return self.ask("initialize", {"protocolVersion": version, "capabilities": capabilities})

    def send_bytes(self, data):
        self.server.stdin.write(data)
        self.server.stdin.flush()

    def send(self, **message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def receive(self):
        return json.loads(self.server.stdout.readline().decode("utf-8"))

    def ask(self, method, params=None, id=1):
        self.send(id=id, method=method, params=params or {})
        return self.receive()

    def begin(self, command, id=1, **arguments):
        self.send(id=id, method="tools/call", params={"name": "run", "arguments": {"command": command, **arguments}})

    def run_tool(self, command, **arguments):
        self.begin(command, **arguments)
        return self.receive()

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, "it never happened")
            time.sleep(0.02)

    def marks(self):
        return sorted(path.name for path in self.project.glob("MARK*"))


class FramingTest(ServerTest):
    def test_versions(self):
        for wanted, given in [("2024-11-05", "2024-11-05"), ("2025-06-18", "2025-06-18"), ("1999", "2025-11-25")]:
            self.assertEqual(self.serve(version=wanted)["result"]["protocolVersion"], given)

    def test_ids_come_back_unchanged(self):
        self.serve()
        for id in [0, -7, 2**53 + 1, "1", 'é"\n']:
            self.assertEqual(self.ask("ping", id=id), {"jsonrpc": "2.0", "id": id, "result": {}})

    def test_bad_lines_get_errors_and_the_server_goes_on(self):
        self.serve()
        for line, code in [
            (b"{", -32700),
            (b'{"jsonrpc":"2.0","id":1,"method":"\xff"}', -32700),
            (b"[" * 100000, -32700),
            (b'[{"jsonrpc":"2.0","id":1,"method":"ping"}]', -32600),
            (b'{"id":1,"method":"ping"}', -32600),
            (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600),
            (b'{"jsonrpc":"2.0","id":1,"method":"resources/list"}', -32601),
            (b"x" * (9 << 20), -32600),
        ]:
            self.send_bytes(line + b"\n")
            self.assertEqual(self.receive()["error"]["code"], code, line[:60])

    def test_error_omits_an_unreadable_id(self):
        for version in ["2025-11-25", None]:
            self.serve(version=version)
            for line in [b"{", b"7", b"[]", b'{"jsonrpc":"2.0","id":null,"method":"ping"}', b"x" * (9 << 20)]:
                self.send_bytes(line + b"\n")
                self.assertCountEqual(self.receive(), ["jsonrpc", "error"], line[:60])

    def test_notifications_blank_lines_and_stray_answers_get_no_reply(self):
        self.serve()
        self.send(method="notifications/initialized")
        self.send(method="notifications/cancelled", params={"requestId": 99})
        self.send(method="tools/call", params={"name": "run", "arguments": {"command": "echo"}})
        self.send(id="stray", result=YES)
        self.send_bytes(b'\r\n\n{"jsonrpc":"2.0","id":"last","method":"ping"}\r\n')
        self.assertEqual(self.receive()["id"], "last")

    def test_bad_arguments_are_results_that_the_model_can_read(self):
        self.serve("--mode", "bypass")
        for arguments, word in [
            ({"workdir": "src"}, "workdir"),
            ({"cwd": 1}, "cwd"),
            ({"cwd": "missing"}, "missing"),
            ({"timeout": "5"}, "timeout"),
            ({"no_sandbox": "yes"}, "no_sandbox"),
        ]:
            reply = self.run_tool("touch MARK", **arguments)
            self.assertTrue(reply["result"]["isError"])
            self.assertIn(word, text_of(reply))
        self.assertIn("NUL", text_of(self.run_tool("touch MARK\0")))
        self.assertEqual(self.marks(), [])

    def test_a_last_line_without_a_newline_is_answered(self):
        done = self.gatedsh("mcp", input='{"jsonrpc":"2.0","id":1,"method":"ping"}')
        self.assertEqual((done.returncode, json.loads(done.stdout)["result"]), (0, {}))

    def test_a_broken_config_stops_the_server_or_fails_the_call(self):
        self.serve()
        self.configure("[gate]\nmode = nonsense\n")
        self.assertIn("gatedsh.ini:2", text_of(self.run_tool("echo")))
        done = self.gatedsh("mcp")
        self.assertEqual((done.returncode, done.stdout), (125, ""))


class BatchTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.serve("--mode", "bypass", version="2025-03-26")

    def send_batch(self, *messages):
        batch = [{"jsonrpc": "2.0", **message} if isinstance(message, dict) else message for message in messages]
        self.send_bytes(json.dumps(batch).encode() + b"\n")

    def create_call(self, request_id, command):
        return {"id": request_id, "method": "tools/call", "params": {"name": "run", "arguments": {"command": command}}}

    def test_responses_arrive_as_one_array(self):
        self.send_batch(
            self.create_call("waits", "until [ -e MARK ]; do sleep 0.02; done; echo done"),
            self.create_call("fast", "echo fast"),
            {"id": "ping", "method": "ping"},
            {"method": "notifications/initialized"},
            {"id": "again", "method": "initialize", "params": {"protocolVersion": "2025-11-25"}},
            [1],
        )
        self.assertEqual(self.ask("ping", id="outside")["id"], "outside")
        self.write("MARK", "")
        responses = {response.get("id"): response for response in self.receive()}
        self.assertCountEqual(responses, ["waits", "fast", "ping", "again", None])
        self.assertEqual([text_of(responses[key]) for key in ["waits", "fast"]], ["done\n[exit 0]", "fast\n[exit 0]"])
        self.assertEqual([responses[key]["error"]["code"] for key in ["again", None]], [-32600, -32600])

    def test_cancelled_call_is_left_out(self):
        self.send_batch(self.create_call(1, "sleep 200"), self.create_call(2, "true"))
        self.send_batch({"method": "notifications/cancelled", "params": {"requestId": 1}})
        self.assertEqual([response["id"] for response in self.receive()], [2])

    def test_empty_or_oversized_batch_gets_one_error(self):
        for size in [0, 1025]:
            self.send_batch(*[{"id": index, "method": "ping"} for index in range(size)])
            self.assertEqual(self.receive()["error"]["code"], -32600)
        self.send_batch(*[{"id": index, "method": "ping"} for index in range(1024)])
        self.assertEqual([response["id"] for response in self.receive()], list(range(1024)))


class RunningTest(ServerTest):
    def test_a_command_cannot_read_the_protocol(self):
        self.serve()
        self.begin("cat", id=1)
        self.send(id=2, method="ping")
        replies = {reply["id"]: reply for reply in [self.receive(), self.receive()]}
        self.assertEqual(text_of(replies[1]), "[exit 0]")

    def test_a_command_gets_only_three_descriptors(self):
        self.serve("--mode", "bypass")
        self.write("count.sh", "#!/bin/sh\nexec ls /proc/self/fd\n")
        self.assertEqual(text_of(self.run_tool("./count.sh")), "0\n1\n2\n3\n[exit 0]")  # 3 is ls's own

    def test_output_becomes_valid_text(self):
        self.write("bytes", b"a\xff\x00\xc3\xa9\n")
        self.serve()
        self.assertEqual(self.run_tool("cat bytes")["result"]["structuredContent"]["stdout"], "a\ufffd\0é\n")

    def test_output_is_capped_by_default(self):
        self.serve()
        text = text_of(self.run_tool("seq 200000"))
        self.assertLess(len(text), 34 * 1024)
        self.assertTrue(text.startswith("1\n2\n") and text.endswith("\n200000\n[exit 0]"), text[-99:])

    def test_a_large_cap_loses_nothing(self):
        self.serve("--max-output", "8M")
        expected = "".join(f"{n}\n" for n in range(1, 200001))
        self.assertEqual(self.run_tool("seq 200000")["result"]["structuredContent"]["stdout"], expected)

    def test_a_call_can_shorten_the_timeout_but_not_lift_a_configured_one(self):
        for flags, timeout in [((), 0.2), (("--timeout", "0.2"), 500)]:
            self.serve(*flags)
            result = self.run_tool("sleep 200", timeout=timeout)["result"]["structuredContent"]
            self.assertEqual((result["status"], result["timed_out"]), (124, True))

    def test_cwd_does_not_move_the_workspace(self):
        self.write(self.home / "other/notes", "private\n")
        self.serve()
        self.assertEqual(text_of(self.run_tool("cat a.c", cwd="src")), "int a;\n[exit 0]")
        reply = self.run_tool("cat notes", cwd="../other")
        self.assertTrue(reply["result"]["isError"])
        self.assertNotIn("private", text_of(reply))

    def test_auto_mode_confines_the_command(self):
        self.require_workspace_sandbox()
        self.serve("--mode", "auto")
        self.run_tool("probe")
        self.assertEqual((self.runs(), self.ran_unconfined()), (1, False))
        self.assertRegex(text_of(self.run_tool("probe", no_sandbox=True)), r"gatedsh approve \w+")
        self.begin("touch STARTED; sleep 200", id="slow")
        self.wait_until((self.project / "STARTED").exists)
        self.server.terminate()
        self.assertEqual(self.server.wait(60), 0)

    def test_calls_run_side_by_side(self):
        self.serve("--mode", "bypass")
        self.begin("until [ -e MARK ]; do sleep 0.02; done", id="waits")
        self.begin("touch MARK", id="frees")
        self.assertEqual({self.receive()["id"], self.receive()["id"]}, {"waits", "frees"})

    def start_stubborn(self):
        self.write("stubborn.sh", f"#!/bin/sh\n{STUBBORN}\n")
        self.serve("--mode", "bypass")
        self.begin("./stubborn.sh", id="slow")
        self.wait_until((self.project / "pid").exists)
        return Path("/proc", (self.project / "pid").read_text().strip())

    def test_cancelling_ends_the_whole_tree(self):
        process = self.start_stubborn()
        self.send(method="notifications/cancelled", params={"requestId": "slow"})
        self.wait_until(lambda: not is_running(process))
        self.server.stdin.close()
        self.assertEqual(self.server.stdout.read(), b"")

    def test_nothing_outlives_the_server(self):
        for leave in [lambda: self.server.stdin.close(), lambda: self.server.send_signal(signal.SIGTERM)]:
            process = self.start_stubborn()
            leave()
            self.assertEqual(self.server.wait(), 0)
            self.assertFalse(is_running(process))
            (self.project / "pid").unlink()

    def test_the_servers_environment_cannot_be_read(self):
        self.serve("--mode", "bypass", env={"SOME_TOKEN": "placeholder-value"})
        self.write("look.sh", f"#!/bin/sh\nenv; cat /proc/$PPID/environ /proc/{self.server.pid}/environ\n")
        text = text_of(self.run_tool("./look.sh"))
        self.assertIn("HOME=", text)
        self.assertNotIn("placeholder-value", text)

    def test_memory_does_not_grow_with_calls(self):
        if IS_SANITIZED:
            self.skipTest("AddressSanitizer holds on to freed memory")
        self.serve(version=None)

        def pages_after(rounds):
            for _ in range(rounds):
                for command in ["seq 5000", "touch MARK"]:
                    call = stateless({"elicitation": {}}, name="run", arguments={"command": command})
                    self.assertIn("result", self.ask("tools/call", call))
            return int(Path(f"/proc/{self.server.pid}/statm").read_text().split()[1])

        settled = pages_after(70)
        self.assertLess(pages_after(150) - settled, 256 * 1024 / os.sysconf("SC_PAGESIZE"))


class UnprivilegedRunningTest(RunningTest):
    unprivileged = True


class HandshakeApprovalTest(ServerTest):
    def test_only_the_json_value_true_approves(self):
        self.serve(elicitation={"form": {}})
        for approve in ["true", 1, None]:
            question = self.run_tool("touch MARK")
            self.send(id=question["id"], result={"action": "accept", "content": {"approve": approve}})
            self.assertIn("a person said no", text_of(self.receive()))
        self.assertEqual(self.marks(), [])

    def test_the_server_keeps_reading_while_a_question_is_open(self):
        self.serve(elicitation={})
        question = self.run_tool("touch MARK")
        self.assertEqual(question["method"], "elicitation/create")
        self.assertEqual(text_of(self.run_tool("echo hi", id=2)), "hi\n[exit 0]")
        self.send(id=question["id"], result=YES)
        self.assertEqual(self.receive()["id"], 1)
        self.assertEqual(self.marks(), ["MARK"])

    def test_cancelling_withdraws_the_question(self):
        self.serve(elicitation={})
        question = self.run_tool("touch MARK")
        self.send(method="notifications/cancelled", params={"requestId": 1})
        self.assertEqual(self.receive()["params"], {"requestId": question["id"]})
        self.send(id=question["id"], result=YES)
        self.assertEqual(self.run_tool("echo", id=2)["id"], 2)
        self.assertEqual(self.marks(), [])

    def test_a_rule_added_while_the_question_was_open_still_denies(self):
        self.serve(elicitation={})
        question = self.run_tool("touch MARK")
        self.configure("[rules]\ndeny = touch\n")
        self.send(id=question["id"], result=YES)
        self.assertTrue(self.receive()["result"]["isError"])
        self.assertEqual(self.marks(), [])

    def test_question_starts_with_the_part_that_asks_and_the_reason(self):
        self.serve(elicitation={})
        lines = self.run_tool("ls src\ncat .env")["params"]["message"].splitlines()
        self.assertEqual(lines[:2], ["In a longer command: cat .env", f"reads {self.project}/.env (secret)"])

    def test_a_guard_that_came_up_while_the_question_was_open_asks_again(self):
        self.serve(elicitation={})
        question = self.run_tool("touch MARK; cat notes")
        (self.project / "notes").symlink_to(".env")
        self.send(id=question["id"], result=YES)
        again = self.receive()
        self.assertIn("secret-read", again["params"]["message"])
        self.assertEqual(self.marks(), [])
        self.send(id=again["id"], result=YES)
        self.assertIn("PASSWORD", text_of(self.receive()))

    def test_a_yes_does_not_count_once_nobody_may_be_asked(self):
        self.serve(elicitation={})
        question = self.run_tool("./run.sh")
        # With a pre hook that could lift it, the judge leaves the ask open.
        self.configure(f"[approval]\nunattended = deny\n[hooks]\npre = {self.replying('pre', {'verdict': 'pass'})}\n")
        self.send(id=question["id"], result=YES)
        self.assertIn("nobody is there", text_of(self.receive()))
        self.assertEqual(self.marks(), [])

    def test_a_request_can_be_granted_from_a_terminal(self):
        self.serve()
        self.approve(re.search(r"gatedsh approve (\w+)", text_of(self.run_tool("touch MARK")))[1])
        self.assertEqual(text_of(self.run_tool("touch MARK")), "[exit 0]")
        self.assertEqual(self.marks(), ["MARK"])

    def test_clients_that_cannot_show_a_form_get_a_request_id(self):
        for client in [{"elicitation": {"url": {}}}, {"elicitation": {}, "version": "2025-03-26"}]:
            self.serve(**client)
            self.assertRegex(text_of(self.run_tool("touch MARK")), r"gatedsh approve \w+")
        self.serve(elicitation={})
        self.send(id=self.run_tool("touch MARK")["id"], error={"code": -32601, "message": "no"})
        self.assertRegex(text_of(self.receive()), r"gatedsh approve \w+")


class StatelessTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.serve(version=None)

    def call_run(self, command, state=None, answer=YES, **arguments):
        retry = {"requestState": state, "inputResponses": {"approve": answer}} if state else {}
        params = stateless({"elicitation": {}}, name="run", arguments={"command": command, **arguments}, **retry)
        return self.ask("tools/call", params)

    def test_discovery_and_listing(self):
        found = self.ask("server/discover", stateless())["result"]
        listed = self.ask("tools/list", stateless())["result"]
        self.assertIn("2026-07-28", found["supportedVersions"])
        self.assertIn("tools", found["capabilities"])
        self.assertEqual([tool["name"] for tool in listed["tools"]], ["run", "check", "undo"])
        for result in [found, listed]:
            self.assertEqual((result["resultType"], result["cacheScope"]), ("complete", "public"))
            self.assertGreater(result["ttlMs"], 0)

    def test_each_request_says_its_version_and_capabilities(self):
        self.assertEqual(self.ask("tools/list")["error"]["code"], -32602)
        partial = {"_meta": {META + "protocolVersion": "2026-07-28"}}
        self.assertEqual(self.ask("tools/list", partial)["error"]["code"], -32602)
        self.assertEqual(self.ask("ping", stateless())["error"]["code"], -32601)
        error = self.ask("tools/list", stateless(version="2099-01-01"))["error"]
        self.assertEqual((error["code"], error["data"]["requested"]), (-32022, "2099-01-01"))
        self.assertIn("2026-07-28", error["data"]["supported"])

    def test_a_yes_runs_the_command_once(self):
        asked = self.call_run("echo x >>MARK")["result"]
        self.assertEqual(asked["resultType"], "input_required")
        self.assertIn("echo x >>MARK", asked["inputRequests"]["approve"]["params"]["message"])
        ran = self.call_run("echo x >>MARK", asked["requestState"])["result"]
        self.assertEqual((ran["resultType"], ran["isError"]), ("complete", False))
        self.assertEqual(self.call_run("echo x >>MARK", asked["requestState"])["error"]["code"], -32602)
        self.assertEqual((self.project / "MARK").read_text(), "x\n")

    def test_a_yes_is_bound_to_its_call(self):
        for command, arguments in [("touch MARK2", {}), ("touch MARK", {"cwd": "src"}), ("touch MARK", {"no_sandbox": True})]:
            state = self.call_run("touch MARK")["result"]["requestState"]
            self.assertEqual(self.call_run(command, state, **arguments)["error"]["code"], -32602)
        self.assertEqual(self.call_run("touch MARK", "0" * 32)["error"]["code"], -32602)
        self.assertEqual(list(self.project.rglob("MARK*")), [])

    def test_a_yes_lifts_only_the_guards_that_asked(self):
        state = self.call_run("touch MARK; cat notes")["result"]["requestState"]
        (self.project / "notes").symlink_to(".env")
        state = self.call_run("touch MARK; cat notes", state)["result"]["requestState"]
        self.assertEqual(self.marks(), [])
        self.assertIn("PASSWORD", text_of(self.call_run("touch MARK; cat notes", state)))

    def test_a_yes_expires(self):
        self.configure("[approval]\nexpire = 0.1\n")
        self.serve(version=None)
        state = self.call_run("touch MARK")["result"]["requestState"]
        time.sleep(1.2)
        self.assertEqual(self.call_run("touch MARK", state)["error"]["code"], -32602)

    def test_a_no_or_no_way_to_ask(self):
        state = self.call_run("touch MARK")["result"]["requestState"]
        self.assertIn("a person said no", text_of(self.call_run("touch MARK", state, {"action": "decline"})))
        reply = self.ask("tools/call", stateless(name="run", arguments={"command": "touch MARK"}))
        self.assertRegex(text_of(reply), r"gatedsh approve \w+")
        self.assertEqual(self.marks(), [])
