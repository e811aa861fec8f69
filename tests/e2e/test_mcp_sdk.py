"""The MCP server, as the official TypeScript SDK's client sees it."""

import json
import os

from harness import REPOSITORY, GateTest

YES = {"action": "accept", "content": {"approve": True}}


def run(command, **extra):
    return {"name": "run", "arguments": {"command": command}, **extra}


class SdkClientTest(GateTest):
    def drive(self, *calls, answers=None, flags=()):
        if "MCP_SDK" not in os.environ:
            self.skipTest("the SDK is installed by `make check-e2e`")
        plan = {"server": [str(self.binary), "mcp", *flags], "answers": answers, "calls": calls}
        env = {"NODE_PATH": os.environ["MCP_SDK"] + "/node_modules", "PATH": os.environ["PATH"]}
        done = self.call(["node", REPOSITORY / "tests/mcp/client.cjs"], input=json.dumps(plan), env=env)
        self.assertEqual(done.returncode, 0, done.stderr)
        seen = json.loads(done.stdout)
        self.assertEqual(seen["errors"], [])
        return seen

    def test_lists_runs_and_checks(self):
        check = {"name": "check", "arguments": {"command": "git push --force"}}
        seen = self.drive(run("cat README.md"), run("cat missing"), check, {"name": "nothing"})
        self.assertEqual(seen["server"]["name"], "gatedsh")
        self.assertEqual([tool["name"] for tool in seen["tools"]], ["run", "check", "undo"])
        ran, failed, checked, unknown = seen["results"]
        self.assertEqual(ran["content"], [{"type": "text", "text": "one\ntwo\n[exit 0]"}])
        self.assertFalse(ran["isError"])
        self.assertTrue(failed["isError"])
        self.assertEqual(failed["structuredContent"]["status"], 1)
        self.assertIn("missing", failed["structuredContent"]["stderr"])
        self.assertEqual(checked["structuredContent"]["verdict"], "deny")
        self.assertEqual(unknown, {"error": -32602})

    def test_only_an_accepted_true_runs_the_command(self):
        answers = [{"action": "decline"}, {"action": "cancel"}, {"action": "accept", "content": {"approve": False}}, YES]
        seen = self.drive(*(run(f"touch MARK{n}") for n in range(4)), answers=answers)
        self.assertEqual([path.name for path in self.project.glob("MARK*")], ["MARK3"])
        self.assertEqual([result["isError"] for result in seen["results"]], [True, True, True, False])
        self.assertIn("touch MARK3", seen["questions"][3])

    def test_a_denied_command_is_never_offered(self):
        self.configure("[rules]\ndeny = touch\n")
        seen = self.drive(run("touch MARK"), answers=[YES])
        self.assertEqual(seen["questions"], [])
        self.assertIn("gatedsh.ini:2", seen["results"][0]["content"][0]["text"])
        self.assertFalse((self.project / "MARK").exists())

    def test_a_client_that_cannot_ask_gets_a_request_id(self):
        (result,) = self.drive(run("touch MARK"))["results"]
        self.assertTrue(result["isError"])
        self.assertRegex(result["content"][0]["text"], r"gatedsh approve \w+")
        self.assertFalse((self.project / "MARK").exists())

    def test_a_cancelled_call_gets_no_reply_and_the_server_goes_on(self):
        slow = run("touch STARTED; sleep 200", cancelWhen="STARTED")
        seen = self.drive(slow, run("echo after"), flags=["--mode", "bypass"])
        self.assertEqual(seen["results"][0], {"cancelled": True})
        self.assertEqual(seen["results"][1]["structuredContent"]["stdout"], "after\n")
