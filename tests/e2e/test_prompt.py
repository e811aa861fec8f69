"""The terminal prompt, and the answers that outlast one command."""

import shutil
import termios
import tty

from consent_support import ConsentTest, Terminal


class Prompt(ConsentTest):
    def test_yes_runs_it_once_without_a_sandbox(self):
        person = self.prompted("echo start && probe go")
        question = person.answer("y")
        self.assertEqual(person.finish(), 0)
        self.assertEqual((self.runs(), self.ran_unconfined()), (1, True))
        self.assertIn("| echo start && probe go\n", question)
        self.assertRegex(question, r"asks for +probe go\n")
        self.assertRegex(question, r"effects +\S")
        self.assertRegex(question, "sandbox +none")
        self.assertIn(str(self.project), question)
        self.assertEqual([self.log()[0][key] for key in ("approver", "scope")], ["prompt", "once"])
        self.assertEqual(self.gate("echo start && probe go").returncode, 123)

    def test_a_yes_does_not_lift_a_guard_that_came_up_meanwhile(self):
        for target in [self.project / ".env", self.home / ".ssh/id_ed25519"]:
            notes = self.write(f"notes-{target.name}", "")
            person = self.prompted(f"probe go; wc -c {notes.name}")
            person.expect("probe go")
            notes.unlink()
            notes.symlink_to(target)
            person.answer("y")
            if target.name == ".env":
                self.assertIn("secret", person.answer("n"))
            self.assertEqual((person.finish(), self.runs()), (126, 0))

    def test_anything_else_runs_nothing(self):
        for keys, status in [("n\n", 126), ("\n", 126), ("\x04", 123), ("y\x04", 123), ("\x03", -2)]:
            with self.subTest(keys=keys):
                person = self.prompted("probe go")
                person.expect("Allow? ")
                person.type(keys)
                self.assertEqual((person.finish(), self.runs()), (status, 0))

    def test_an_unclear_answer_asks_again(self):
        person = self.prompted("probe go")
        for answer in ["yikes", "y no", "never", " YES "]:
            self.assertEqual(self.runs(), 0)
            person.answer(answer)
        self.assertEqual((person.finish(), self.runs()), (0, 1))

    def test_a_timeout_runs_nothing_and_leaves_a_request(self):
        self.configure("[approval]\ntimeout = 0.3\n")
        person = self.prompted("probe go")
        self.assertEqual((person.finish(), self.runs()), (123, 0))
        self.assertIn("gatedsh approve ", person.screen)

    def test_typing_ahead_answers_nothing(self):
        person = self.prompted("probe go", typed_ahead="y\ny\ny")
        person.answer("")
        self.assertEqual((person.finish(), self.runs()), (126, 0))

    def test_stdin_answers_nothing_and_reaches_the_command(self):
        with self.write("input", "y\n").open() as stdin:
            person = self.prompted("probe go; cat > copy", stdin=stdin)
        person.expect("Allow? ")
        self.assertEqual(self.runs(), 0)
        person.type("y\n")
        self.assertEqual(person.finish(), 0)
        self.assertEqual((self.project / "copy").read_text(), "y\n")

    def test_without_a_terminal_it_files_a_request(self):
        done = self.gate("probe go", "--prompt", input="y\n")
        self.request_id(done)
        self.assertIn("no terminal", done.stderr)

    def test_it_is_opt_in(self):
        person = self.terminal("--", "probe go")
        self.assertEqual(person.finish(), 123)
        self.assertNotIn("Allow?", person.screen)
        self.configure("[approval]\nprompt = true\n")
        self.terminal("--", "probe go").expect("Allow? ")

    def test_every_part_that_asks_is_named(self):
        question = self.prompted("probe go; ls; cat .env").answer("n")
        self.assertRegex(question, r"(?s)asks for +cat .env\n.*also +probe go: ")

    def test_padding_cannot_push_the_command_off_the_screen(self):
        question = self.prompted("probe go '" + "\n" * 200 + "'").answer("n")
        self.assertIn("probe go '", "\n".join(question.splitlines()[-15:]))

    def test_hidden_characters_are_shown(self):
        question = self.prompted("probe '\x1b[2J\u202e\r'\nprobe two").answer("n")
        self.assertIn("| probe '\\x1b[2J\\u202e\\r'\n  | probe two\n", question)
        self.assertNotRegex(question, "[\x1b\u202e\r]")

    def test_a_raw_terminal_works_and_stays_raw(self):
        person = self.prompted("probe go", prepare=tty.setraw)
        person.expect("Allow? ")
        person.type("y\r")
        self.assertEqual(person.finish(), 0)
        self.assertFalse(termios.tcgetattr(person.keyboard)[3] & termios.ICANON)

    def test_parallel_commands_take_turns(self):
        both = '"$0" --prompt -- "probe a > a" & "$0" --prompt -- "probe b > b"; wait'
        person = Terminal(self, ["sh", "-c", both, self.binary])
        first, second = person.answer("y"), person.answer("n")
        person.finish()
        self.assertEqual([text.count("needs your approval") for text in (first, second)], [1, 1])
        self.assertEqual([(self.project / name).exists() for name in "ab"], ["probe a" in first, "probe b" in first])

    def test_guards_and_ask_rules_offer_only_once(self):
        self.configure("[rules]\nask = probe\n")
        for command in ["probe go", "cat .env"]:
            with self.subTest(command=command):
                person = self.prompted(command)
                self.assertNotRegex(person.answer("a"), "always|agent run")
                person.answer("r")
                person.answer("n")
                self.assertEqual(person.finish(), 126)

    def test_a_denied_command_is_not_shown(self):
        self.configure("[rules]\ndeny = probe\n")
        person = self.prompted("probe go")
        self.assertEqual(person.finish(), 126)
        self.assertNotIn("Allow?", person.screen)

    def test_withheld_variables_are_named(self):
        self.write(self.home / "bin/gh", "#!/bin/sh\n")
        question = self.prompted("(gh pr list; probe go)", env={"GH_TOKEN": "placeholder"}).answer("n")
        self.assertRegex(question, "withheld +GH_TOKEN")


class PromptAsOrdinaryUser(Prompt):
    unprivileged = True


class AgentRun(ConsentTest):
    """The test process plays the agent."""

    def setUp(self):
        super().setUp()
        person = self.prompted("probe go now")
        self.assertIn("any `probe go`", person.answer("r"))
        self.assertEqual(person.finish(), 0)

    def test_it_covers_the_suggested_rule(self):
        self.assertEqual(self.gate("probe go now").returncode, 0)
        through_shell = self.call(["sh", "-c", 'timeout 60 "$0" -- "probe go later"; exit $?', self.binary])
        self.assertEqual((through_shell.returncode, self.runs()), (0, 3))
        self.assertEqual([self.log()[-1][key] for key in ("approver", "scope")], ["remembered", "agent-run"])
        self.assertFalse(self.ini.exists())

    def test_it_covers_no_more(self):
        for command in ["probe stop", "probe go; ./run.sh", "probe go > ~/file", "probe go .env"]:
            self.assertEqual(self.gate(command).returncode, 123, command)
        self.assertEqual(self.gate("probe go now", "--no-sandbox").returncode, 123)
        self.assertEqual(self.gate("probe go now", cwd=self.write("../other/file", "").parent).returncode, 123)
        self.configure("[rules]\nask = probe\n")
        self.assertEqual(self.gate("probe go now").returncode, 123)

    def test_another_agent_is_asked(self):
        agent = self.write("../agent", f"#!/bin/sh\n{self.binary} -- 'probe go now'\nexit $?\n")
        self.assertEqual(self.call([agent]).returncode, 123)
        self.assertEqual(self.call(["sh", agent]).returncode, 123)


class Always(ConsentTest):
    unprivileged = True

    def always(self, command, **options):
        person = self.prompted(command, **options)
        person.answer("a")
        self.assertEqual(person.finish(), 0, person.screen)
        return person.screen

    def test_the_rule_holds_in_this_workspace_only(self):
        self.always("probe go now")
        self.assertEqual(self.ini.read_text(), f"[rules {self.project}]\nallow = probe go\n")
        self.assertEqual(self.check("probe go later")["verdict"], "allow")
        self.assertEqual(self.check("probe go", cwd=self.write("../other/file", "").parent)["verdict"], "ask")

    def test_every_byte_of_the_file_is_kept(self):
        header, rule = f"[rules {self.project}]", "allow = probe go"
        for before, after in [
            ("# mine\n[gate]\nmode = default", f"# mine\n[gate]\nmode = default\n\n{header}\n{rule}\n"),
            ("\ufeff; mine\r\n[gate]\r\n", f"\ufeff; mine\r\n[gate]\r\n\r\n{header}\r\n{rule}\r\n"),
            (f"{header}\ndeny = x\n\n# next\n[gate]\n", f"{header}\ndeny = x\n{rule}\n\n# next\n[gate]\n"),
            (f"{header}\n  [gate]\n", f"{header}\n{rule}\n  [gate]\n"),
            (header, f"{header}\n{rule}\n"),
        ]:
            with self.subTest(before=before):
                self.configure(before)
                self.always("probe go")
                self.assertEqual(self.ini.read_bytes(), after.encode())
                self.assertEqual(self.ini.stat().st_mode & 0o777, 0o644)

    def test_a_linked_file_stays_linked(self):
        target = self.write("../dotfiles/gatedsh.ini", "# mine\n")
        self.configure("").unlink()
        self.ini.symlink_to(target)
        self.always("probe go")
        self.assertTrue(self.ini.is_symlink())
        self.assertRegex(target.read_text(), r"(?s)^# mine\n.*allow = probe go\n$")

    def test_an_odd_workspace_name_is_read_back(self):
        odd = self.write("../it's [a] #name; é/file", "").parent
        self.always("probe go", cwd=odd)
        self.assertEqual(self.check("probe go", cwd=odd)["verdict"], "allow")

    def test_a_read_only_file_is_left_alone(self):
        self.configure("# mine\n").chmod(0o444)
        self.assertIn("cannot save the rule", self.always("probe go"))
        self.assertEqual((self.ini.read_text(), self.log()[0]["scope"]), ("# mine\n", "once"))

    def test_saves_at_the_same_time_lose_nothing(self):
        self.replying("approver", {"approved": True, "scope": "always"})
        self.configure("[approval]\nprogram = approver\n")
        rules = [f"probe {letter}{letter}" for letter in "abcdefgh"]
        for process in [self.start("--", rule) for rule in rules * 2]:
            self.assertEqual(process.wait(), 0)
        self.assertCountEqual(self.ini.read_text().splitlines()[4:], [f"allow = {rule}" for rule in rules])

    def test_a_rule_with_a_token_is_not_offered(self):
        token = "ghp_" + "placeholder" * 3
        for command in [f"probe {token}", "X_TOKEN=swordfish probe swordfish", "X_TOKEN=swordfish; probe $X_TOKEN"]:
            choices = self.prompted(command).answer("n").partition("yes, once")[2]
            self.assertNotRegex(choices, "ghp_|swordfish")
        self.always(f"probe go {token}")
        self.assertNotIn("ghp_", self.ini.read_text())


class Mishaps(ConsentTest):
    def killed_at(self, call, count, command):
        """Send SIGKILL as gatedsh enters that system call for the count-th time."""
        if not shutil.which("strace") or self.call(["strace", "true"]).returncode:
            self.skipTest("strace cannot run here")
        inject = ["strace", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:when={count}"]
        return self.call([*inject, self.binary, "--", command]).returncode == -9

    def each_kill(self, command):
        """Yield after a kill at each step of each write to a file, and after each whole run."""
        for call in ["write", "fchmod", "fsync", "/^rename", "utimensat"]:
            for count in range(1, 20):
                killed = self.killed_at(call, count, command)
                yield killed
                if not killed:
                    break

    def test_kill_during_a_save_leaves_the_ini_whole(self):
        self.replying("approver", {"approved": True, "scope": "always"})
        old = "# mine\n[approval]\nprogram = approver\n"
        self.configure(old)
        seen = set()
        for killed in self.each_kill("probe go"):
            seen.add((killed, self.ini.read_text()))
            self.configure(old)
        new = f"{old}\n[rules {self.project}]\nallow = probe go\n"
        self.assertEqual(seen, {(True, old), (True, new), (False, new)})

    def test_kill_during_a_request_leaves_the_state_whole(self):
        earlier = self.request_id(self.gate("probe first"))
        kills = 0
        for killed in self.each_kill("probe second"):
            kills += killed
            listed = self.gatedsh("approve", "--list").stdout
            self.assertIn(earlier, listed)
            self.assertLessEqual(listed.count("probe second"), 1)
        self.assertGreaterEqual(kills, 5)
        self.approve(self.request_id(self.gate("probe second")))
        self.assertEqual(self.gate("probe second").returncode, 0)
        self.assertEqual([path.name for path in (self.state / "requests").iterdir()], [earlier])
        self.assertEqual(self.gatedsh("log", "--json").stderr, "")

    def test_a_full_disk_keeps_the_ini(self):
        self.replying("approver", {"approved": True, "scope": "always"})
        old = "[approval]\nprogram = approver\n"
        script = f"printf '{old}' > {self.ini}; fill; $gatedsh -- 'probe go'; cat {self.ini}"
        done = self.call(self.on_full_disk(self.ini.parent, script))
        self.assertRegex(done.stderr, "cannot save the rule .*No space left")
        self.assertEqual((done.stdout, self.runs()), (old, 1))
