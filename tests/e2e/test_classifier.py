"""The classifier, against a mock server on loopback. No test names any other address."""

import http.server
import json
import socket
import struct
import threading

from consent_support import ConsentTest
from harness import BINARY

KEY = "placeholder-key"
TOKEN = "swordfish"
ALLOW = {"verdict": "allow", "reason": "ordinary work"}
ANTHROPIC_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}
LLAMA_ERRORS = {
    400: "exceed_context_size_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    500: "server_error",
    501: "not_supported_error",
    503: "unavailable_error",
}


def anthropic(arguments=ALLOW, stop="tool_use", name="verdict", calls=1):
    blocks = [{"type": "thinking", "thinking": "..."}, {"type": "text", "text": json.dumps(ALLOW)}]
    return {"stop_reason": stop, "content": blocks + [{"type": "tool_use", "name": name, "input": arguments}] * calls}


def openai(arguments=ALLOW, stop="tool_calls", name="verdict", calls=1, **more):
    function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    message = {"content": json.dumps(ALLOW), "tool_calls": [{"function": function}] * calls or None, **more}
    return {"choices": [{"finish_reason": stop, "message": message}]}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        mock = self.server
        mock.requests.append((self.path, self.headers, json.loads(self.rfile.read(int(self.headers["content-length"])))))
        status, headers, body = mock.replies.pop(0) if len(mock.replies) > 1 else mock.replies[0]
        if status == "hang":
            self.rfile.read()
        if status == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        if status in ("hang", "drop", "reset"):
            return
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class MockTest(ConsentTest):
    def setUp(self):
        super().setUp()
        self.mock = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.mock.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self.mock.server_port}"
        threading.Thread(target=self.mock.serve_forever, args=[0.01]).start()
        self.addCleanup(self.mock.server_close)
        self.addCleanup(self.mock.shutdown)
        self.env["MODEL_ACCESS"] = KEY
        self.serve(anthropic())

    def serve(self, body, status=200, headers=None, then=None):
        self.mock.requests = []
        self.mock.replies = [(status, headers or {}, body)] + ([(200, {}, then)] if then else [])


class Program(MockTest):
    def classify(self, provider="anthropic", env=None, **settings):
        message = {"version": 1, "provider": provider, "url": self.url, "model": "mock", "key_env": "MODEL_ACCESS"}
        message.update({"timeout_ms": 30_000, "case": {"command": "make"}, **settings})
        self.assertIn("127.0.0.1", message["url"])
        done = self.call([BINARY.with_name("gatedsh-classify")], input=json.dumps(message), env=env)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def assert_error(self, reply, text=""):
        self.assertEqual(list(reply), ["error"])
        self.assertIn(text, reply["error"])

    def test_the_anthropic_request(self):
        self.assertEqual(self.classify(), ALLOW)
        [(path, headers, body)] = self.mock.requests
        self.assertEqual((path, headers["x-api-key"], headers["anthropic-version"]), ("/v1/messages", KEY, "2026-10-21"))
        self.assertCountEqual(body, ["model", "max_tokens", "system", "messages", "tools", "tool_choice"])
        self.assertEqual((body["tool_choice"]["type"], body["tools"][0]["strict"]), ("auto", True))
        self.assertEqual(json.loads(body["messages"][0]["content"]), {"command": "make"})

    def test_the_openai_request(self):
        for stop, suffix in [("tool_calls", ""), ("stop", "/v1/"), ("tool_calls", "/v1/chat/completions")]:
            self.serve(openai(stop=stop, refusal=None))
            self.assertEqual(self.classify("openai", url=self.url + suffix), ALLOW)
            [(path, headers, body)] = self.mock.requests
            self.assertEqual((path, headers["authorization"]), ("/v1/chat/completions", f"Bearer {KEY}"))
            self.assertEqual((body["tool_choice"], len(body["tools"]), body["stream"]), ("required", 1, False))

    def test_a_url_is_whole_only_if_its_path_ends_in_the_endpoint(self):
        for suffix, path in [("/messages-proxy", "/messages-proxy/v1/messages"), ("/a/messages?v=1", "/a/messages?v=1")]:
            self.serve(anthropic())
            self.classify(url=self.url + suffix)
            self.assertEqual([request[0] for request in self.mock.requests], [path])

    def test_each_documented_error(self):
        for provider, errors in [("anthropic", ANTHROPIC_ERRORS), ("openai", LLAMA_ERRORS)]:
            for status, kind in errors.items():
                with self.subTest(provider=provider, status=status):
                    self.serve({"error": {"type": kind, "message": f"bad {KEY}"}}, status, {"retry-after-ms": 1})
                    self.assert_error(self.classify(provider), f"HTTP {status} {kind}: bad [REDACTED]")
                    self.assertEqual(len(self.mock.requests), 3 if status in (409, 429) or status >= 500 else 1)

    def test_retries_follow_the_headers(self):
        for status, headers, retried in [
            (408, {}, True),
            (429, {"retry-after": 1}, True),
            (400, {"x-should-retry": "true"}, True),
            (529, {"x-should-retry": "false"}, False),
            (429, {"retry-after": 3600}, False),
            (429, {"retry-after": "Fri, 31 Dec 2100 23:59:59 GMT"}, False),
            (429, {"retry-after-ms": 1, "retry-after": 3600}, True),
            (307, {"location": f"{self.url}/elsewhere"}, False),
        ]:
            with self.subTest(status=status, headers=headers):
                self.serve({}, status, headers, then=anthropic())
                self.assertEqual((self.classify() == ALLOW, len(self.mock.requests)), (retried, 1 + retried))

    def test_only_one_whole_call_is_a_verdict(self):
        stops = "end_turn stop_sequence pause_turn max_tokens model_context_window_exceeded schema_enforcement_failed"
        replies = [("anthropic", anthropic(stop=stop)) for stop in [*stops.split(), "refusal", None]]
        replies += [("openai", openai(stop=stop)) for stop in ["length", "content_filter", None]]
        replies += [("openai", openai(refusal="no")), ("openai", openai('{"verdict":"deny","verdict":"allow"}'))]
        for provider, shape in [("anthropic", anthropic), ("openai", openai)]:
            faults = [shape(calls=0), shape(calls=2), shape(name="other"), shape("allow"), shape({})]
            faults += [shape({"verdict": verdict}) for verdict in ["Allow", "pass", True, "allow\0"]]
            replies += [(provider, reply) for reply in [*faults, {}, [], b"", b"<html>", b" " * 2_000_000]]
        for provider, reply in replies:
            with self.subTest(provider=provider, reply=str(reply)[:300]):
                self.serve(reply)
                self.assert_error(self.classify(provider))

    def test_a_server_that_fails_to_answer(self):
        self.serve({}, "hang")
        self.assert_error(self.classify(timeout_ms=300), "Timeout")
        self.serve({}, "drop")
        self.assert_error(self.classify(), "returned nothing")
        self.serve(anthropic(), headers={"content-length": 9999})
        self.assert_error(self.classify(), "partial")
        self.mock.shutdown()
        self.mock.server_close()
        self.assert_error(self.classify(), "connect")

    def test_dropped_connection_is_retried(self):
        for provider, reply in [("anthropic", anthropic()), ("openai", openai())]:
            for status, headers in [("drop", {}), ("reset", {}), (200, {"content-length": 9999})]:
                with self.subTest(provider=provider, status=status):
                    self.serve(reply, status, headers, then=reply)
                    self.assertEqual((self.classify(provider), len(self.mock.requests)), (ALLOW, 2))
        self.serve({}, "drop")
        self.assert_error(self.classify())
        self.assertEqual(len(self.mock.requests), 3)

    def test_openai_request_adapts_to_rejected_parameters(self):
        messages = [
            "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        ]
        rejections = [(400, {}, {"error": {"message": message}}) for message in messages]
        self.mock.replies = [*rejections, (200, {}, openai())]
        self.assertEqual(self.classify("openai"), ALLOW)
        keys = ["max_tokens", "max_completion_tokens", "reasoning_effort"]
        self.assertEqual(
            [[body.get(key) for key in keys] for _, _, body in self.mock.requests],
            [[4096, None, None], [None, 4096, None], [None, 4096, "none"]],
        )
        for message in messages:
            self.serve({"error": {"message": message}}, 400)
            self.assert_error(self.classify("openai"), "HTTP 400")
            self.assertEqual(len(self.mock.requests), 2)

    def test_bad_settings_send_nothing(self):
        self.assert_error(self.classify(model=None), "model is not set")
        self.assert_error(self.classify(key_env="UNSET"), "UNSET holds no key")
        self.assert_error(self.classify(env={"MODEL_ACCESS": "a\r\nx-more: b"}), "holds no key")
        self.assert_error(self.classify(url=self.url.removeprefix("http://")), "must start with")
        self.assertEqual(self.mock.requests, [])

    def test_the_makers_key_goes_to_no_other_server(self):
        self.serve({}, 401)
        self.assert_error(self.classify("openai", key_env=None, env={"OPENAI_API_KEY": KEY}), "set [classifier] key_env")
        self.assertNotIn("authorization", self.mock.requests[0][1])


class InAuto(MockTest):
    # `curl` is a stand-in here: gatedsh takes it to need the network, which is what `auto` asks for.
    FETCH = "curl http://example.invalid/"

    def setUp(self):
        super().setUp()
        self.require_workspace_sandbox()
        self.write(self.home / "bin/curl", '#!/bin/sh\necho "$MODEL_ACCESS"\nexec probe\n')
        self.settings()

    def settings(self, more=""):
        self.configure(
            f"[gate]\nmode = auto\n[classifier]\nprovider = anthropic\nurl = {self.url}\nmodel = mock\n"
            f"key_env = MODEL_ACCESS\n[rules]\nask = curl --head\ndeny = curl --verbose\n{more}"
        )

    def says(self, verdict):
        self.serve(anthropic({"verdict": verdict, "reason": "the model's reason"}))

    def case(self):
        return json.loads(self.mock.requests[-1][2]["messages"][0]["content"])

    def statuses(self, count):
        return [self.gate(self.FETCH).returncode for _ in range(count)]

    def hook(self, command, **payload):
        payload.update(hook_event_name="PreToolUse", tool_name="Bash", tool_input={"command": command})
        done = self.gatedsh("hook", input=json.dumps({"session_id": "one", "cwd": str(self.project), **payload}))
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)["hookSpecificOutput"]

    def test_its_yes_runs_in_the_sandbox_without_the_key(self):
        done = self.gate(self.FETCH)
        self.assertEqual((done.returncode, done.stdout), (0, "\n"), done.stderr)
        self.assertEqual((self.runs(), self.ran_unconfined(), self.log()[0]["approver"]), (1, False, "classifier"))
        case = self.case()
        self.assertEqual((case["command"], case["sandbox"], case["network"]), (self.FETCH, "workspace", True))
        self.assertEqual(case["rules"], ["deny = curl --verbose", "ask = curl --head"])
        self.assertTrue(case["subcommands"][0]["effects"])

    def test_other_answers(self):
        for verdict, status in [("ask", 123), ("deny", 126)]:
            self.says(verdict)
            done = self.gate(self.FETCH)
            self.assertEqual((done.returncode, self.runs()), (status, 0))
            self.assertIn("the model's reason", done.stderr)

    def test_failure_asks(self):
        self.serve({"error": {"type": "billing_error"}}, 402)
        done = self.gate(self.FETCH)
        self.request_id(done)
        self.assertIn("HTTP 402 billing_error", done.stderr)
        self.serve({}, "hang")
        for settings in ["timeout = 0.3", "program = absent"]:
            self.settings(f"[classifier]\n{settings}\n")
            self.request_id(self.gate(self.FETCH))

    def test_it_is_consulted_for_nothing_else(self):
        commands = {"ls": 0, "./run.sh": 0, "cat .env": 123, "curl --head x": 123, "curl --verbose x": 126}
        self.assertEqual({command: self.gate(command).returncode for command in commands}, commands)
        self.request_id(self.gate(self.FETCH, "--mode", "default"))
        self.request_id(self.gate(self.FETCH, "--no-sandbox"))
        self.check(self.FETCH)
        self.stand_in("pre", "exit 1")
        self.settings("[hooks]\npre = pre\n")
        self.request_id(self.gate(self.FETCH))
        self.assertEqual(self.mock.requests, [])

    def test_unattended_denies_only_what_it_leaves(self):
        self.settings("[approval]\nunattended = deny\n")
        self.assertEqual(self.statuses(1), [0])
        self.says("ask")
        self.assertEqual(self.statuses(1), [126])

    def test_after_three_blocks_in_a_row_a_person_decides(self):
        self.says("deny")
        self.assertEqual((self.statuses(5), len(self.mock.requests)), ([126] * 3 + [123] * 2, 3))
        self.approve(self.request_id(self.gate(self.FETCH)))
        self.assertEqual(self.statuses(2), [0, 126])

    def test_after_twenty_blocks_in_all_a_person_decides(self):
        for _ in range(10):
            self.says("allow")
            self.assertEqual(self.statuses(1), [0])
            self.says("deny")
            self.assertEqual(self.statuses(2), [126, 126])
        self.says("allow")
        self.approve(self.request_id(self.gate(self.FETCH)))
        self.assertEqual((self.statuses(2), len(self.mock.requests)), ([0, 0], 1))

    def test_tokens_stay_out(self):
        self.settings(f"allow = probe --password {TOKEN}\n")
        for command in [
            f"{self.FETCH} -H 'Authorization: Bearer {TOKEN}'",
            f"X_TOKEN={TOKEN}; {self.FETCH}$X_TOKEN -o $X_TOKEN",
            f"curl http://me:{TOKEN}@example.invalid/",
            f"{self.FETCH}{KEY}",
            f'X_TOKEN={TOKEN}; sh -c "{self.FETCH}$X_TOKEN"',
        ]:
            self.says("ask")
            self.gate(command)
            self.assertIn("[REDACTED]", self.case()["command"])
            self.assertNotRegex(json.dumps(self.case()), f"{TOKEN}|{KEY}")

    def test_the_transcript_has_the_users_words_and_the_calls(self):
        call = {"command": f"X_TOKEN={TOKEN} make", "description": "PROSE"}
        blocks = [{"type": "text", "text": "PROSE"}, {"type": "tool_use", "name": "Bash", "input": call}]
        formats = [
            [
                {"type": "user", "message": {"content": "fetch it"}},
                {"type": "assistant", "message": {"content": blocks}},
                {"type": "user", "message": {"content": [{"type": "tool_result", "content": "PROSE"}]}},
                {"type": "user", "isCompactSummary": True, "message": {"content": "PROSE"}},
            ],
            [
                {"payload": {"type": "user_message", "message": "fetch it"}},
                {"payload": {"type": "agent_message", "message": "PROSE"}},
                {"payload": {"type": "function_call", "name": "Bash", "arguments": json.dumps(call)}},
            ],
            [
                {"type": "user", "content": [{"text": "fetch it"}]},
                {"type": "gemini", "content": "PROSE", "toolCalls": [{"name": "Bash", "args": call}]},
            ],
        ]
        for lines in formats:
            transcript = self.write("../transcript", "".join(json.dumps(line) + "\n" for line in lines) + "{torn")
            self.hook(self.FETCH, transcript_path=str(transcript))
            expected = [{"user": "fetch it"}, {"tool": "Bash", "command": "X_TOKEN=[REDACTED] make"}]
            self.assertEqual(self.case()["transcript"], expected)

    def test_a_hook_passes_its_yes_on_for_one_confined_run(self):
        rewritten = self.hook(self.FETCH)["updatedInput"]["command"]
        self.says("ask")
        self.assertEqual([self.call(["bash", "-c", rewritten]).returncode for _ in range(2)], [0, 123])
        self.assertEqual((self.runs(), self.ran_unconfined(), len(self.mock.requests)), (1, False, 1))
