"""Each host's hook, from payload to reply. A hook only judges; what it rewrites here is harmless."""

import json
import re
import resource
import shlex
import signal
import subprocess
from pathlib import Path

from consent_support import ConsentTest
from harness import IS_SANITIZED

ALLOWED = "echo hello"
DENIED = "git push --force"
GUARDED = "cat .env"
UNPROVED = "./run.sh"


class HookTest(ConsentTest):
    def claude(self, command, tool_input=None, **extra):
        return {
            "session_id": "s1",
            "transcript_path": str(self.home / "transcript.jsonl"),
            "cwd": str(self.project),
            "hook_event_name": "PreToolUse",
            "permission_mode": "default",
            "tool_name": "Bash",
            "tool_input": {"command": command, **(tool_input or {})},
            **extra,
        }

    def codex(self, command, **extra):
        return self.claude(command, turn_id="t1", transcript_path=None, **extra)

    def codex_permission(self, command, **extra):
        return self.codex(command, hook_event_name="PermissionRequest", **extra)

    def gemini(self, command, tool_input=None):
        extra = {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command", "timestamp": "2027-01-01T00:00:00Z"}
        return self.claude(command, tool_input, **extra)

    def cursor(self, command, **extra):
        common = {"conversation_id": "c1", "cursor_version": "3.21.16", "workspace_roots": [str(self.project)]}
        return {"hook_event_name": "beforeShellExecution", "command": command, "cwd": str(self.project), **common, **extra}

    def cursor_tool(self, command):
        tool_input = {"command": command, "working_directory": str(self.project)}
        return self.cursor(None, hook_event_name="preToolUse", tool_name="Shell", tool_input=tool_input)

    def copilot(self, command, encode=lambda arguments: arguments):
        arguments = encode({"command": command, "description": "why"})
        return {"sessionId": "s1", "timestamp": 1798761600000, "cwd": str(self.project), "toolName": "bash", "toolArgs": arguments}

    def copilot_as_claude(self, command):
        return self.claude(command, timestamp="2027-01-01T00:00:00Z")

    def every_dialect(self, command):
        makers = [self.claude, self.codex, self.codex_permission, self.gemini, self.cursor, self.cursor_tool]
        return [make(command) for make in [*makers, self.copilot, self.copilot_as_claude]]

    def send(self, payload, *flags, env=None, cwd=None, **options):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        # Codex starts its hooks in the conversation's directory. Other hosts may start them anywhere.
        cwd = cwd or (self.project if b'"turn_id"' in data else "/")
        env = {"CLAUDE_PROJECT_DIR": str(self.project), **(env or {})}
        return self.gatedsh("hook", *flags, input=data, text=False, env=env, cwd=cwd, **options)

    def reply(self, payload, *flags, **options):
        done = self.send(payload, *flags, **options)
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        return json.loads(done.stdout) if done.stdout else None

    def decision(self, payload, *flags, **options):
        """allow, ask, deny, rewrite or None, for the hosts that nest their answer."""
        reply = self.reply(payload, *flags, **options)
        output = reply and reply["hookSpecificOutput"]
        is_rewrite = output and output["permissionDecision"] == "allow" and "updatedInput" in output
        return output and ("rewrite" if is_rewrite else output["permissionDecision"])

    def rewritten(self, payload, *flags):
        return self.reply(payload, *flags)["hookSpecificOutput"]["updatedInput"]["command"]

    def wrap(self, command, **arguments):
        """The tool's arguments for a rewrite of `command` in the default mode."""
        launcher = [str(Path(self.binary).resolve()), "--hook", "default", "--workspace", str(self.project)]
        return {"command": shlex.join([*launcher, "--", command]), **arguments}

    def assert_blocked(self, done, word=b""):
        self.assertEqual((done.returncode, done.stdout), (2, b""))
        self.assertTrue(done.stderr.startswith(b"gatedsh: "), done.stderr)
        self.assertIn(word, done.stderr)

    def need_auto(self):
        self.require_workspace_sandbox()
        self.configure("[gate]\nmode = auto\n")


class ClaudeTest(HookTest):
    def test_verdicts_map_across(self):
        allow = {"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": self.wrap("wc -l README.md")}
        self.assertEqual(self.reply(self.claude("wc -l README.md")), {"hookSpecificOutput": allow})
        for command, expected in [(DENIED, "deny"), (GUARDED, "ask"), (UNPROVED, None), ("", "deny")]:
            self.assertEqual(self.decision(self.claude(command)), expected, command)
        self.assertIn("force-push", self.reply(self.claude(DENIED))["hookSpecificOutput"]["permissionDecisionReason"])
        self.assertFalse((self.project / "MARK").exists())

    def test_rules(self):
        self.configure("[rules]\nallow = make test\nask = git push\ndeny = curl\n")
        for command, expected in [("make test", "rewrite"), ("git push", "ask"), ("timeout 5 curl x", "deny")]:
            self.assertEqual(self.decision(self.claude(command)), expected, command)

    def test_an_ask_is_a_denial_in_the_modes_that_never_prompt(self):
        for mode in ["bypassPermissions", "dontAsk", "yetUnknown"]:
            output = self.reply(self.claude(GUARDED, permission_mode=mode))["hookSpecificOutput"]
            self.assertEqual(output["permissionDecision"], "deny")
            self.assertRegex(output["permissionDecisionReason"], r"gatedsh approve \w+")

    def test_the_hosts_mode_is_followed(self):
        for own, hosts, expected in [
            ("default", "default", None),
            ("default", "acceptEdits", "rewrite"),
            ("default", "bypassPermissions", None),
            ("default", "plan", "deny"),
            ("bypass", "plan", "deny"),
            ("plan", "acceptEdits", "deny"),
        ]:
            payload = self.claude("touch MARK", permission_mode=hosts)
            self.assertEqual(self.decision(payload, "--mode", own), expected, (own, hosts))

    def test_a_cd_does_not_move_the_workspace(self):
        other = self.write(self.home / "other/notes", "x\n").parent
        self.assertIsNone(self.decision(self.claude("cat notes", cwd=str(other))))
        self.assertEqual(self.decision(self.claude("cat ../README.md", cwd=str(self.project / "src"))), "rewrite")

    def test_home_as_the_project_is_no_workspace(self):
        env = {"CLAUDE_PROJECT_DIR": str(self.home)}
        self.assertIsNone(self.decision(self.claude("cat README.md"), env=env))

    def test_a_deleted_directory_can_be_left(self):
        gone = str(self.project / "gone")
        self.assertEqual(self.decision(self.claude(f"cd {self.project}", cwd=gone)), "allow")
        self.assertNotEqual(self.decision(self.claude("cat README.md", cwd=gone)), "allow")

    def test_leaving_claudes_own_sandbox_is_for_claude_to_decide(self):
        self.assertIsNone(self.decision(self.claude(ALLOWED, {"dangerouslyDisableSandbox": True})))

    def test_decisions_are_logged(self):
        self.reply(self.claude(DENIED))
        self.assertIn(DENIED, self.gatedsh("log").stdout)


class OtherHostsTest(HookTest):
    def test_codex(self):
        self.assertEqual(self.rewritten(self.codex(ALLOWED)), self.wrap(ALLOWED)["command"])
        self.assertIsNone(self.reply(self.codex(UNPROVED)))
        for command, word in [(DENIED, "force-push"), (GUARDED, "gatedsh approve ")]:
            reply = self.reply(self.codex(command))
            self.assertIn(word, reply["hookSpecificOutput"].pop("permissionDecisionReason"))
            self.assertEqual(reply, {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}})

    def test_codex_permission_request(self):
        self.assertEqual(self.reply(self.codex_permission(DENIED))["hookSpecificOutput"]["decision"]["behavior"], "deny")
        for command in [ALLOWED, GUARDED, UNPROVED, "cat README.md", f"cat {self.project}/README.md"]:
            self.assertIsNone(self.reply(self.codex_permission(command)), command)

    def test_codex_has_relative_paths_judged_again_where_they_really_run(self):
        rewritten = self.rewritten(self.codex("cat id_ed25519"))
        done = self.call(["bash", "-c", rewritten], cwd=self.home / ".ssh")
        self.assertEqual((done.returncode, done.stdout), (126, ""))
        self.assertIsNone(self.reply(self.codex_permission(rewritten)))

    def test_gemini(self):
        output = {"hookEventName": "BeforeTool", "tool_input": self.wrap(ALLOWED)}
        self.assertEqual(self.reply(self.gemini(ALLOWED)), {"decision": "allow", "hookSpecificOutput": output})
        self.assertIsNone(self.reply(self.gemini(UNPROVED)))
        for command, word in [(DENIED, "force-push"), (GUARDED, "gatedsh approve ")]:
            reply = self.reply(self.gemini(command))
            self.assertEqual(reply["decision"], "deny")
            self.assertIn(word, reply["reason"])

    def test_a_persons_grant_lets_the_command_through_once(self):
        for payload in [self.gemini(GUARDED), self.codex(GUARDED), self.cursor(GUARDED)]:
            refusal = json.dumps(self.reply(payload))
            self.approve(re.search(r"gatedsh approve (\w+)", refusal)[1])
            self.assertIn('"allow"', json.dumps(self.reply(payload)))
            self.assertIn("deny", json.dumps(self.reply(payload)))

    def test_gemini_dir_path(self):
        self.assertEqual(self.reply(self.gemini("cat ../README.md", {"dir_path": "src"}))["decision"], "allow")
        for directory in ["../.ssh", str(self.home / ".ssh")]:
            self.assertEqual(self.reply(self.gemini("cat id_ed25519", {"dir_path": directory}))["decision"], "deny")

    def test_cursor_always_gets_a_decision(self):
        for make in [self.cursor, self.cursor_tool]:
            self.assertEqual(self.reply(make("cat README.md"))["permission"], "allow")
            self.assertEqual(self.reply(make(UNPROVED)), {"permission": "ask"})
            for command, word in [(DENIED, "force-push"), (GUARDED, "gatedsh approve ")]:
                reply = self.reply(make(command))
                self.assertEqual(reply["permission"], "deny")
                self.assertIn(word, reply["agent_message"])

    def test_allow_rule_holds_where_the_host_takes_no_rewrite(self):
        self.configure("[rules]\nallow = git push\n")
        self.assertEqual(self.reply(self.cursor("git push"))["permission"], "allow")

    def test_cursor_with_several_roots_or_no_cwd(self):
        other = self.write(self.home / "other/notes", "x\n").parent
        roots = [str(self.project), str(other)]
        self.assertEqual(self.reply(self.cursor("cat notes", cwd=str(other), workspace_roots=roots))["permission"], "allow")
        self.assertEqual(self.reply(self.cursor("cat notes", cwd=str(other)))["permission"], "ask")
        self.assertEqual(self.reply(self.cursor(ALLOWED, cwd=""))["permission"], "allow")

    def test_cursors_two_events_do_not_both_ask_for_the_one_grant(self):
        self.assertEqual(self.gatedsh("init", "cursor").returncode, 0)
        self.assertEqual(self.reply(self.cursor_tool(GUARDED)), {"permission": "ask"})
        self.assertEqual(self.reply(self.cursor(GUARDED))["permission"], "deny")
        self.assertEqual(self.reply(self.cursor_tool(DENIED))["permission"], "deny")

    def test_copilot(self):
        for encode in [dict, json.dumps]:
            allow = {"permissionDecision": "allow", "modifiedArgs": self.wrap(ALLOWED, description="why")}
            self.assertEqual(self.reply(self.copilot(ALLOWED, encode)), allow)
            self.assertIsNone(self.reply(self.copilot(UNPROVED, encode)))
            for command, expected in [(DENIED, "deny"), (GUARDED, "ask")]:
                reply = self.reply(self.copilot(command, encode))
                self.assertEqual(reply["permissionDecision"], expected)
                self.assertTrue(reply["permissionDecisionReason"])

    def test_copilot_reading_claudes_settings_gets_both_forms(self):
        reply = self.reply(self.copilot_as_claude(GUARDED))
        self.assertEqual((reply["permissionDecision"], reply["hookSpecificOutput"]["permissionDecision"]), ("deny", "deny"))

    def test_other_tools_and_events_get_no_opinion(self):
        self.configure("not even a valid config")
        for payload in [
            self.claude(DENIED, tool_name="WebFetch"),
            self.claude(DENIED, hook_event_name="PostToolUse"),
            {"hook_event_name": "SessionStart"},
            self.codex(DENIED, tool_name="update_plan"),
            {**self.gemini(DENIED), "tool_name": "glob"},
            {**self.cursor_tool(DENIED), "tool_name": "Task"},
            {**self.copilot(DENIED), "toolName": "glob"},
        ]:
            self.assertIsNone(self.reply(payload), payload)


class WorkspaceTest(HookTest):
    """The model chooses a command's directory, but never the workspace."""

    def setUp(self):
        super().setUp()
        self.outside = self.write(self.home / "other/notes", "x\n").parent

    def test_codex_workdir_outside_the_project_is_not_the_workspace(self):
        for mode in ["default", "accept-edits", "auto"]:
            for command in ["touch MARK", "cat notes", "sh notes", f"touch {self.outside}/MARK"]:
                decision = self.decision(self.codex(command, cwd=str(self.outside)), "--mode", mode)
                self.assertEqual(decision, "deny" if mode == "auto" else None, (mode, command))
                self.assertEqual(self.log()[-1]["workspace"], str(self.project))

    def test_codex_workdir_below_the_project_keeps_its_config(self):
        self.write(".gatedsh.ini", "[rules]\ndeny = echo\n")
        self.assertEqual(self.decision(self.codex(ALLOWED, cwd=str(self.project / "src"))), "deny")

    def test_codex_rewrite_names_the_conversation_directory(self):
        words = shlex.split(self.rewritten(self.codex("cat ../README.md", cwd=str(self.project / "src"))))
        self.assertEqual(words[words.index("--workspace") + 1], str(self.project))

    def test_codex_conversation_in_home_has_no_workspace(self):
        self.assertIsNone(self.reply(self.codex("cat README.md"), cwd=self.home))

    def test_tool_arguments_do_not_replace_a_missing_project(self):
        cursor = {**self.cursor_tool("cat README.md"), "workspace_roots": []}
        self.assertEqual(self.reply(cursor), {"permission": "ask"})
        gemini = {**self.gemini("cat notes", {"dir_path": str(self.outside)}), "cwd": None}
        self.assertIsNone(self.reply(gemini))


class EscalationTest(HookTest):
    """The hook never answers a host's request to run a command outside the host's own sandbox."""

    def assert_left_to_host(self, command, *flags):
        def copilot(key):
            return self.copilot(command, lambda arguments: {**arguments, key: True})

        cursor = self.cursor_tool(command)
        cursor["tool_input"]["required_permissions"] = ["all"]
        # In `auto`, the hosts that may not prompt get an ask or a denial.
        is_auto = "auto" in flags
        self.assertEqual(self.reply(cursor, *flags)["permission"], "deny" if is_auto else "ask")
        for payload in [copilot("requestSandboxBypass"), copilot("requestSandboxPermissive")]:
            reply = self.reply(payload, *flags) or {}
            self.assertEqual((reply.get("permissionDecision"), reply.get("modifiedArgs")), ("ask" if is_auto else None, None))
        for payload in [
            self.claude(command, {"dangerouslyDisableSandbox": True}),
            self.codex_permission(command),
            self.codex_permission(command, tool_input={"sandbox_permissions": "require_escalated"}),
        ]:
            self.assertIsNone(self.reply(payload, *flags), (payload, flags))

    def test_no_proof_rule_or_mode_grants_escalation(self):
        self.configure("[rules]\nallow = sh build.sh\n")
        self.write("build.sh", "touch MARK\n")
        for mode in ["default", "accept-edits", "auto", "bypass"]:
            for command in [ALLOWED, "sh build.sh", f"touch {self.project}/MARK"]:
                self.assert_left_to_host(command, "--mode", mode)

    def test_rewritten_command_is_not_granted_escalation(self):
        self.configure("[rules]\nallow = sh build.sh\n")
        command = self.rewritten(self.codex("sh build.sh"))
        self.assertIsNone(self.reply(self.claude(command, {"dangerouslyDisableSandbox": True})))
        self.assertIsNone(self.reply(self.codex_permission(command)))

    def test_stored_approval_does_not_grant_escalation(self):
        for payload in [self.claude(GUARDED, {"dangerouslyDisableSandbox": True}), self.codex_permission(GUARDED)]:
            refusal = json.dumps(self.reply(self.gemini(GUARDED)))
            self.approve(re.search(r"gatedsh approve (\w+)", refusal)[1])
            self.assertIsNone(self.reply(payload))


class RewriteTest(HookTest):
    def setUp(self):
        super().setUp()
        self.need_auto()

    def test_the_rewritten_command_runs_confined(self):
        self.write("try.sh", f"#!/bin/sh\ntouch MARK {self.home}/MARK 2>/dev/null\nprintf '%s|' \"$@\" \"$SOME_TOKEN\"\n")
        tool_input = {"description": "why", "timeout": 5000, "run_in_background": True}
        reply = self.reply(self.claude("./try.sh \"it's\" '$x' 'a\nb'", tool_input))["hookSpecificOutput"]
        command = reply["updatedInput"].pop("command")
        self.assertEqual((reply["permissionDecision"], reply["updatedInput"]), ("allow", tool_input))
        self.assertFalse((self.project / "MARK").exists())
        done = self.call(["bash", "-c", command], env={"SOME_TOKEN": "placeholder"})
        self.assertEqual(done.stdout, "it's|$x|a\nb||", done.stderr)
        self.assertTrue((self.project / "MARK").exists())
        self.assertFalse((self.home / "MARK").exists())

    def test_what_an_allow_rule_admits_is_confined_too(self):
        self.configure("[gate]\nmode = auto\n[rules]\nallow = make test\nallow = make free\nallow = git push\n"
                       "[sandbox]\nexclude = make free\n")
        self.write("Makefile", f"test:\n\ttouch MARK {self.home}/MARK\n")
        self.call(["bash", "-c", self.rewritten(self.claude("make test"))])
        self.assertTrue((self.project / "MARK").exists())
        self.assertFalse((self.home / "MARK").exists())
        self.assertIsNone(self.decision(self.claude("make test && pushd src")))
        self.assertEqual(self.reply(self.cursor("make test"))["permission"], "deny")
        for command in ["make free", "git push", ALLOWED]:
            self.assertEqual(self.decision(self.claude(command)), "rewrite", command)
        self.assertEqual(self.decision(self.claude("make test"), "--mode", "default"), "rewrite")

    def test_unattended_leaves_nothing_in_doubt_to_the_host(self):
        self.configure("[gate]\nmode = auto\n[rules]\nallow = make test\n[approval]\nunattended = deny\n")
        for payload in [
            self.claude("make test && pushd src"),
            self.claude(ALLOWED, {"dangerouslyDisableSandbox": True}),
            self.codex("cat README.md; gatedsh --version"),
            self.copilot_as_claude("ls"),
        ]:
            self.assertEqual(self.decision(payload), "deny", payload)
        self.assertIn("nobody is there", self.reply(self.cursor("make test"))["agent_message"])
        self.assertEqual(self.decision(self.claude("make test")), "rewrite")
        self.gatedsh("init", "copilot", check=True)
        self.assertIsNone(self.decision(self.copilot_as_claude("ls")))

    def test_it_carries_mode_workspace_and_config(self):
        config = self.write(self.home / "my config.ini", "[gate]\nmode = auto\n")
        words = shlex.split(self.rewritten(self.claude(UNPROVED), "--config", str(config)))
        options = ["--hook", "auto", "--workspace", str(self.project), "--config", str(config)]
        self.assertEqual(words, [str(Path(self.binary).resolve()), *options, "--", UNPROVED])

    def test_text_that_depends_on_the_shell_is_analyzed_again_for_a_rewrite(self):
        self.configure("")
        for command in ["cat $SOME_DIRECTORY/README.md", 'cat README.md "$@"', "shift; cat README.md $1"]:
            self.assertEqual(self.decision(self.claude(command), env={"SOME_DIRECTORY": "."}), "rewrite", command)

    def test_a_project_can_tighten_the_hooks_mode(self):
        self.write(".gatedsh.ini", "[gate]\nmode = plan\n")
        self.assertEqual(self.decision(self.claude(UNPROVED), "--mode", "auto"), "deny")

    def test_a_pre_hooks_yes_never_runs_outside_its_sandbox(self):
        self.configure(f"[gate]\nmode = auto\n[hooks]\npre = {self.replying('pre', {'verdict': 'allow'})}\n")
        self.assertEqual(self.decision(self.claude("npm install")), "rewrite")
        self.assertEqual(self.reply(self.cursor("npm install"))["permission"], "deny")

    def test_the_classifier_is_asked_once_for_hook_and_run_together(self):
        self.write(self.home / "bin/curl", "#!/bin/sh\ntouch MARK\n")
        classifier = self.replying("classifier", {"verdict": "allow", "reason": "harmless"})
        self.configure(f"[gate]\nmode = auto\n[classifier]\nprovider = openai\nmodel = stand-in\nprogram = {classifier}\n")
        done = self.call(["bash", "-c", self.rewritten(self.claude("cd src && curl http://example.invalid/"))])
        self.assertTrue((self.project / "src/MARK").exists(), done.stderr)
        self.assertEqual(len((self.home / "classifier.received").read_text().splitlines()), 1)

    def test_each_host_gets_its_own_form(self):
        command = self.rewritten(self.claude(UNPROVED))
        self.assertEqual(self.reply(self.codex(UNPROVED))["hookSpecificOutput"]["updatedInput"], {"command": command})
        reply = self.reply(self.gemini(UNPROVED, {"is_background": True}))
        self.assertEqual(reply["hookSpecificOutput"]["tool_input"], {"command": command, "is_background": True})
        self.assertRegex(self.reply(self.cursor_tool(UNPROVED))["updated_input"]["command"], r" --config \S+ -- ./run.sh$")
        self.assertEqual(self.reply(self.copilot(UNPROVED))["modifiedArgs"], {"command": command, "description": "why"})

    def test_no_allow_where_the_host_cannot_rewrite(self):
        self.assertEqual(self.reply(self.cursor(UNPROVED))["permission"], "deny")
        self.assertIsNone(self.reply(self.codex_permission(UNPROVED)))
        self.assertEqual(self.decision(self.copilot_as_claude(UNPROVED)), "deny")
        self.assertIsNone(self.reply(self.claude(UNPROVED, {"dangerouslyDisableSandbox": True})))
        self.assertIsNone(self.reply(self.claude(f"{UNPROVED} {'x' * 70000}")))

    def test_a_leading_cd_still_moves_the_hosts_shell(self):
        self.write("sub dir/a.sh", "#!/bin/sh\ntouch MARK\n")
        self.write(self.home / "decoy/tests/a.sh", "")
        for text, directory in [("cd tests && ./a.sh", "tests"), ("cd 'sub dir'; ./a.sh", "sub dir")]:
            command = self.rewritten(self.claude(text))
            done = self.call(["bash", "-c", command + "\npwd"], env={"CDPATH": str(self.home / "decoy")})
            self.assertEqual(done.stdout, f"{self.project / directory}\n", done.stderr)
            self.assertTrue((self.project / directory / "MARK").exists())
            self.assertEqual(self.decision(self.claude(command)), "allow")

    def test_any_other_lasting_cd_is_left_to_the_host(self):
        for text in ["./run.sh && pushd src", "A=1; cd src; ./run.sh $A", "./run.sh; cd src; echo $?", "cd tests >log && ./a.sh"]:
            self.assertIsNone(self.decision(self.claude(text)), text)
        self.assertEqual(self.decision(self.claude("(cd tests && ./a.sh)")), "rewrite")
        self.assertEqual(self.decision(self.codex("./run.sh && cd src")), "rewrite")

    def test_a_long_lived_shell_keeps_its_variables(self):
        for text in ["export A=1; ./run.sh", "A=1; ./run.sh", "./run.sh $EARLIER", "umask 077; ./run.sh", "f() { ./run.sh; }; f"]:
            self.assertNotIn("updated_input", self.reply(self.cursor_tool(text)), text)
        self.assertIn("updated_input", self.reply(self.cursor_tool("A=1 ./run.sh | tail -1")))
        self.assertEqual(self.decision(self.claude("export A=1; ./run.sh")), "rewrite")

    def test_its_own_rewrite_is_not_wrapped_again(self):
        command = self.rewritten(self.claude(UNPROVED))
        self.assertEqual(self.decision(self.claude(command)), "allow")
        for text in [UNPROVED, "./run.sh; cd src && ls", "cat <<E\nx\nE\ncd src"]:
            command = self.reply(self.cursor_tool(text))["updated_input"]["command"]
            self.assertEqual(self.reply(self.cursor(command)), {"permission": "allow"}, text)

    def test_a_denial_of_what_looks_like_its_own_rewrite_is_logged(self):
        command = self.rewritten(self.claude(UNPROVED))
        for inner, rule in [(DENIED, "force-push"), (GUARDED, "host")]:
            self.assertEqual(self.decision(self.claude(command.replace(UNPROVED, shlex.quote(inner)))), "deny")
            record = self.log()[-1]
            self.assertEqual((record["command"], record["verdict"], record["rule"]), (inner, "deny", rule))

    def test_look_alikes_are_denied(self):
        command = self.rewritten(self.claude(UNPROVED))
        for text in [
            command.replace("--hook auto", "--hook bypass"),
            command.replace(" -- ", " --mode bypass -- "),
            command.replace(" -- ", " --config loose.ini -- "),
            command.replace(f"--workspace {self.project}", f"--workspace {self.root}"),
            command + "; ./run.sh",
            command + "$(./run.sh)",
            "cd $(./run.sh) && " + command,
            command.replace(UNPROVED, shlex.quote(DENIED)),
            command.replace(UNPROVED, shlex.quote(GUARDED)),
        ]:
            self.assertEqual(self.decision(self.claude(text)), "deny", text)

    def test_a_rewrite_never_hides_a_command_from_the_hosts_own_rules(self):
        command = self.rewritten(self.claude("make deploy"))
        self.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Bash(make deploy:*)", "Read(x)"]}}))
        self.assertIsNone(self.decision(self.claude("make deploy")))
        self.assertEqual(self.decision(self.claude(command)), "deny")
        self.assertEqual(self.decision(self.claude("make test")), "rewrite")
        self.write(".claude/settings.json", '{"deny": broken')
        self.assertIsNone(self.decision(self.claude("make test")))


class UnprivilegedRewriteTest(RewriteTest):
    unprivileged = True


class FailureTest(HookTest):
    def test_broken_payloads_block(self):
        whole = json.dumps(self.claude(ALLOWED)).encode()
        twice = whole.replace(b'"command"', b'"command": "touch MARK", "command"')
        for payload in [b"", b"null", b"[]", b"{}", b"text", whole[:-1], whole + whole, twice, b"[" * 100000,
                        whole.replace(b"hello", b"\xff"), whole.replace(b"hello", b"\\ud800"), b" " * (33 << 20)]:
            self.assert_blocked(self.send(payload), b"payload")

    def test_a_bad_command_blocks_on_every_host(self):
        for command in [None, 7, ["ls"], "echo a\0b"]:
            for payload in self.every_dialect(command):
                self.assert_blocked(self.send(payload), b"command")
        self.assert_blocked(self.send({**self.copilot(ALLOWED), "toolArgs": "{"}))
        self.assert_blocked(self.send(self.claude(ALLOWED, tool_name=None)))
        self.assert_blocked(self.send(self.gemini(ALLOWED, {"dir_path": 1})))

    def test_a_payload_as_editors_save_it(self):
        saved = b"\xef\xbb\xbf" + json.dumps(self.claude(ALLOWED), indent=2).replace("\n", "\r\n").encode() + b"\r\n"
        self.assertEqual(self.decision(saved), "rewrite")

    def test_bad_options_and_config_block(self):
        for flags in [["--nonsense"], ["--mode"], ["--mode", "x"], ["--config", "missing"], ["--deadline", "0"]]:
            self.assert_blocked(self.send(self.claude(ALLOWED), *flags))
        self.configure("[gate]\nmode = nonsense\n")
        for payload in self.every_dialect(ALLOWED):
            self.assert_blocked(self.send(payload), b"gatedsh.ini:2")

    def waiting_hook(self, *flags):
        pipes = {name: subprocess.PIPE for name in ["stdin", "stdout", "stderr"]}
        return self.enterContext(subprocess.Popen([self.binary, "hook", *flags], **self.process_options(**pipes)))

    def outcome(self, hook):
        return subprocess.CompletedProcess([], hook.wait(60), hook.stdout.read(), hook.stderr.read())

    def test_the_deadline_blocks(self):
        self.assert_blocked(self.outcome(self.waiting_hook("--deadline", "1")), b"time")

    def test_a_crash_blocks(self):
        for number in [signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGTERM]:
            hook = self.waiting_hook()
            # More than a pipe holds, so the write returns only once the hook is reading.
            hook.stdin.write(b" " * (1 << 20))
            hook.stdin.flush()
            hook.send_signal(number)
            self.assert_blocked(self.outcome(hook), b"signal")

    def limited(self, kind, size, payload):
        if IS_SANITIZED:
            self.skipTest("AddressSanitizer cannot start under the limit")
        return self.send(payload, preexec_fn=lambda: resource.setrlimit(kind, (size, size)))

    def test_an_overflowed_stack_blocks(self):
        self.assert_blocked(self.limited(resource.RLIMIT_STACK, 64 << 10, b"[" * 2000), b"signal")

    def test_running_out_of_memory_blocks(self):
        self.assert_blocked(self.limited(resource.RLIMIT_AS, 24 << 20, b" " * (30 << 20)), b"memory")
