"""Strict mode: the shape, then the allow list, then the verifier, then a person."""

from consent_support import ConsentTest

NONCE = r"""nonce=$(printf %s "$input" | sed 's/.*"nonce":"\([0-9a-f]*\)".*/\1/')"""
VERIFIES = NONCE + r"""; echo "{\"verified\":true,\"nonce\":\"$nonce\"}" """

# Only ever judged. Each program is on the allow list, so only its shape can refuse it.
DANGEROUS = [
    "rm -rf build",
    "rm -r build",
    "rm --recursive build",
    "rm build -R",
    "r'm' '-r'f build",
    "env rm -rf build",
    "find build -delete",
    "dd if=README.md of=copy",
    "dd 'of'=copy",
    "cat README.md | sh",
    "echo a | python3",
    "sudo ls",
    "git push --force",
]
DANGEROUS_PROGRAMS = ["rm", "env", "find", "dd", "cat", "sh", "echo", "python3", "sudo", "git"]

# Harmless if they should run.
REFUSED = [
    "probe stop",
    "probe gone",
    "./run.sh",
    "ls",
    "",
    "probe go; probe go",
    "probe go && probe go",
    "probe go || probe go",
    "probe go | probe go",
    "probe go &",
    "probe go\nprobe go",
    "probe go > out",
    "probe go < README.md",
    "probe go $(probe go)",
    "probe go `probe go`",
    "probe go $HOME",
    "probe go *",
    "probe go {a,b}",
    "(probe go)",
    "probe go 'a;b'",
    "probe go $'a\\x3bb'",
    "sh -c 'probe stop'",
    "probe go forbidden",
]


class Strict(ConsentTest):
    unprivileged = True

    def setUp(self):
        super().setUp()
        self.stand_in("verifier", VERIFIES)
        self.replying("approver", {"approved": True, "scope": "always"})
        self.settings()

    def settings(self, more=""):
        self.configure(
            "[gate]\nmode = strict\n[strict]\nenabled = true\nverifier = verifier\n"
            f"[approval]\nprogram = approver\n[rules]\nallow = probe go\ndeny = probe go forbidden\n{more}"
        )

    def assert_denied_unasked(self, done):
        self.assertEqual((done.returncode, self.runs(), self.received("approver")), (126, 0, []), done.stderr)
        self.assertFalse((self.state / "requests").exists())

    def test_a_dangerous_shape_is_reported_before_the_allow_list(self):
        unlisted = self.check("probe stop")["rule"]
        without_rules = self.verdicts(DANGEROUS)
        self.settings("".join(f"allow = {program}\n" for program in DANGEROUS_PROGRAMS))
        for command, before, after in zip(DANGEROUS, without_rules, self.verdicts(DANGEROUS)):
            with self.subTest(command=command):
                self.assertEqual((before["verdict"], after["verdict"]), ("deny", "deny"))
                self.assertEqual(before["rule"], after["rule"])
                self.assertNotEqual(before["rule"], unlisted)
        neighbours = self.verdicts(["rm build/a.o", "dd if=README.md", "git status"])
        self.assertEqual([result["verdict"] for result in neighbours], ["ask"] * 3)

    def test_nothing_refused_is_verified_or_shown(self):
        for command in REFUSED:
            with self.subTest(command=command):
                person = self.prompted(command)
                self.assertEqual(person.finish(), 126, person.screen)
                self.assertNotIn("Allow?", person.screen)
                self.assert_denied_unasked(self.gate(command))
                self.assertEqual(self.received("verifier"), [])

    def test_a_listed_command_is_verified_and_confirmed_each_time(self):
        self.assertEqual([self.gate("probe go now").returncode for _ in range(2)], [0, 0])
        self.assertEqual([sent["scopes"] for sent in self.received("approver")], [["once"]] * 2)
        first, second = self.received("verifier")
        self.assertEqual((first["command"], len(first["nonce"])), ("probe go now", 64))
        self.assertNotEqual(first["nonce"], second["nonce"])

    def test_the_person_can_refuse(self):
        person = self.prompted("probe go")
        self.assertNotRegex(person.answer("n"), "always|agent run")
        self.assertEqual((person.finish(), self.runs()), (126, 0))

    def test_it_is_off_until_enabled(self):
        self.settings("[strict]\nenabled = false\n")
        self.assert_denied_unasked(self.gate("probe go"))
        self.configure("")
        self.assert_denied_unasked(self.gate("ls", "--mode", "strict"))

    def test_a_verifier_is_required(self):
        self.settings("[strict]\nverifier =\n")
        done = self.gate("probe go")
        self.assert_denied_unasked(done)
        self.assertIn("no verifier", done.stderr)

    def test_only_true_with_this_nonce_verifies(self):
        self.settings("[strict]\nverifier_timeout = 1\n")
        replies = [f'{{"verified":{value},"nonce":"$nonce"}}' for value in ["false", '"no"', '"true"', "1", "null"]]
        replies += ['{"nonce":"$nonce"}', '{"verified":true}', "true", "$input"]
        replies += [f'{{"verified":true,"nonce":{nonce}}}' for nonce in ['""', '"${nonce}0"', '"${nonce%?}"', "true"]]
        bodies = [f"{NONCE}\ncat <<END\n{reply}\nEND" for reply in replies]
        bodies += ["", f"{VERIFIES}; exit 1", f"{VERIFIES}; kill -SEGV $$", f"{VERIFIES}; sleep 300"]
        for body in bodies:
            with self.subTest(body=body):
                self.stand_in("verifier", body)
                self.assert_denied_unasked(self.gate("probe go"))

    def test_a_recorded_answer_cannot_be_replayed(self):
        self.stand_in("verifier", f"test -e ~/recording || {{ {VERIFIES}; }} > ~/recording; cat ~/recording")
        self.assertEqual([self.gate("probe go").returncode for _ in range(2)], [0, 126])

    def test_neither_a_hook_nor_a_grant_replaces_a_step(self):
        self.replying("pre", {"verdict": "allow"})
        self.settings("[hooks]\npre = pre\n[approval]\nprogram =\n")
        self.approve(self.request_id(self.gate("probe go")))
        self.stand_in("verifier", "")
        self.assertEqual((self.gate("probe go").returncode, self.runs()), (126, 0))
        self.stand_in("verifier", VERIFIES)
        self.assertEqual((self.gate("probe go").returncode, self.runs()), (0, 1))

    def test_a_grant_from_another_mode_does_not_count(self):
        self.configure("")
        self.approve(self.request_id(self.gate("probe go")))
        self.settings("[approval]\nprogram =\n")
        self.request_id(self.gate("probe go"))

    def test_output_is_capped(self):
        self.settings("allow = seq\n")
        output = self.gate("seq 1000000").stdout
        self.assertLess(len(output), 1_000_000)
        self.assertTrue(output.startswith("1\n") and output.endswith("1000000\n"))

    def test_what_cannot_be_logged_does_not_run(self):
        self.write(self.state / "audit.jsonl", "").unlink()
        (self.state / "audit.jsonl").symlink_to("/dev/full")
        done = self.gate("probe go")
        self.assertEqual((done.returncode, self.runs()), (126, 0))
        self.assertIn("No space left", done.stderr)
