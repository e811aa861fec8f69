"""The audit log, and `gatedsh log`."""

import datetime
import fcntl
import json
import resource
import subprocess
from pathlib import Path

from consent_support import ConsentTest, read_json_lines

# Written by version 1 of the format. It must open in every later release: never edit it.
FIXTURE = Path(__file__).parent / "fixtures/audit-v1.jsonl"
TOKEN = "swordfish"
WITH_TOKENS = [
    f"probe -H 'Authorization: Bearer {TOKEN}'",
    f"X_TOKEN={TOKEN} probe go",
    f"X_TOKEN={TOKEN} ls",
    f"probe https://me:{TOKEN}@host.invalid/",
    f"git remote add origin https://me:{TOKEN}@host.invalid/",
    f"X_TOKEN={TOKEN}; cat ~/$X_TOKEN",
    f"X_TOKEN={TOKEN}; $X_TOKEN go",
    f"sh -c 'probe --password {TOKEN}'",
    f"probe <<END\napi_key: {TOKEN}\nEND",
    f"probe X_TOKEN={TOKEN} 'unclosed",
]


class Writing(ConsentTest):
    unprivileged = True

    def test_each_decision_is_recorded(self):
        self.configure("[rules]\ndeny = echo\n")
        self.gate("ls", env={"TZ": "Asia/Tokyo"})
        request = self.request_id(self.gate("probe go"))
        self.gate("echo '\x1b\n'")
        self.check("ls")
        allowed, asked, denied = self.log()
        age = datetime.datetime.now(datetime.timezone.utc) - datetime.datetime.fromisoformat(allowed["time"])
        self.assertLess(abs(age.total_seconds()), 600)
        expected = {"version": 1, "entry": "run", "directory": str(self.project), "command": "ls", "verdict": "allow"}
        self.assertEqual({key: allowed[key] for key in expected}, expected)
        self.assertEqual(allowed["sandbox"], self.check("ls")["sandbox"])
        self.assertEqual((asked["verdict"], asked["request"], asked["suggestions"]), ("ask", request, ["probe go"]))
        self.assertEqual((denied["command"], denied["rule"]), ("echo '\x1b\n'", f"{self.ini}:2"))
        self.assertEqual((self.state / "audit.jsonl").stat().st_mode & 0o777, 0o600)

    def test_the_status_is_added_where_known(self):
        self.gate("grep absent README.md", "--timeout", "60")
        self.assertEqual([record["event"] for record in self.log()], ["decision", "exit"])
        joined = json.loads(self.gatedsh("log", "--json").stdout)
        self.assertEqual((joined["command"], joined["status"]), ("grep absent README.md", 1))
        self.assertRegex(joined["meaning"], "no .*match")

    def test_an_allowed_command_touches_only_the_log(self):
        self.gate("ls")
        self.assertEqual([path.name for path in self.state.iterdir()], ["audit.jsonl"])

    def test_it_can_be_turned_off(self):
        self.configure("[audit]\nenabled = false\n")
        self.assertEqual((self.gate("ls").returncode, self.log()), (0, []))

    def test_tokens_stay_out(self):
        for command in WITH_TOKENS:
            self.gate(command)
        self.gatedsh("--", "probe", "--token", f"a {TOKEN}", "-H", f"Authorization: Basic {TOKEN}")
        self.gatedsh("-c", 'cat "/$2"', "name", "--token", TOKEN)
        self.gate(f"probe {TOKEN * 2}", env={"SERVICE_SECRET": TOKEN * 2})
        self.assertEqual(len(self.log()), len(WITH_TOKENS) + 3)
        for record in self.log():
            self.assertNotIn(TOKEN, json.dumps(record))
            self.assertIn("[REDACTED]", json.dumps(record))

    def test_redaction_hides_no_command(self):
        self.gate('echo "token="a; probe hidden; echo "b"')
        self.assertIn("probe hidden", self.log()[0]["command"])

    def test_a_long_command_keeps_both_ends(self):
        self.gate("probe " + "é" * 50_000 + " end")
        self.assertRegex(self.log()[0]["command"], r"^probe é+.?\[\d+ bytes left out\].?é+ end$")

    def test_rotation_bounds_the_size(self):
        for keep, names in [(0, [""]), (2, ["", ".1", ".2"])]:
            self.configure(f"[audit]\nmax_size = 1K\nkeep = {keep}\n")
            for number in range(30):
                self.gate(f"echo {number}")
            sizes = {path.name: path.stat().st_size for path in self.state.iterdir()}
            self.assertCountEqual(sizes, [f"audit.jsonl{name}" for name in names])
            self.assertLess(max(sizes.values()), 1500)
        kept = [json.loads(line)["command"] for line in self.gatedsh("log", "--json").stdout.splitlines()]
        self.assertEqual(kept, [f"echo {number}" for number in range(30 - len(kept), 30)])

    def test_eight_writers_lose_and_tear_nothing(self):
        self.configure("[audit]\nmax_size = 128K\nkeep = 100\n")
        loop = 'for n in $(seq 1000); do "$0" -- "true $1 $n" || exit; done'
        writers = [
            subprocess.Popen(["sh", "-c", loop, self.binary, str(writer)], **self.process_options())
            for writer in range(8)
        ]
        self.assertEqual([writer.wait() for writer in writers], [0] * 8)
        files = list(self.state.iterdir())
        self.assertGreater(len(files), 5)
        commands = sorted(record["command"] for path in files for record in read_json_lines(path))
        self.assertEqual(commands, sorted(f"true {writer} {n}" for writer in range(8) for n in range(1, 1001)))

    def test_stalled_writer_blocks_no_command(self):
        self.gate("echo first")
        with (self.home / ".local/state/gatedsh/audit.jsonl").open() as log:
            fcntl.flock(log, fcntl.LOCK_EX)
            result = self.gate("echo second", timeout=60)
            self.assertEqual((result.stdout, result.stderr), ("second\n", ""))
            self.assertEqual([json.loads(line).get("command") for line in log if '"decision"' in line], ["echo first", "echo second"])

    def test_a_torn_line_spoils_no_other(self):
        self.write(self.state / "audit.jsonl", '{"version":1,"time":"20')
        self.gate("ls")
        done = self.gatedsh("log", "--json")
        self.assertEqual(json.loads(done.stdout)["command"], "ls")
        self.assertIn("damaged lines skipped in the audit log: 1", done.stderr)

    def test_a_file_size_limit_gives_a_message(self):
        done = self.gate("echo a", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)))
        self.assertEqual((done.returncode, done.stdout), (0, "a\n"))
        self.assertIn("cannot write the audit log", done.stderr)


class FullDisk(ConsentTest):
    def test_it_gives_a_message_and_tears_nothing(self):
        script = f"""$gatedsh -- true; fill
            $gatedsh -- 'echo ran # {"x" * 9000}'; $gatedsh -- 'probe go'; echo $?
            head -n 1 {self.state}/audit.jsonl; $gatedsh log --json"""
        done = self.call(self.on_full_disk(self.state, script))
        self.assertEqual(done.stdout.splitlines()[:2], ["ran", "123"])
        self.assertRegex(done.stderr, "cannot write the audit log .*No space left")
        self.assertRegex(done.stderr, "cannot file a request .*No space left")
        self.assertNotIn("damaged", done.stderr)
        self.assertNotIn("gatedsh approve", done.stderr)


class Reading(ConsentTest):
    def setUp(self):
        super().setUp()
        self.write(self.state / "audit.jsonl", FIXTURE.read_text())

    def minutes(self, *filters):
        done = self.gatedsh("log", "--json", *filters)
        self.assertEqual(done.returncode, 0, done.stderr)
        return [int(json.loads(line)["time"][14:16]) for line in done.stdout.splitlines()]

    def test_version_1_opens(self):
        done = self.gatedsh("log", env={"TZ": "XXX-2"})
        self.assertEqual(done.stderr, "")
        self.assertEqual(
            done.stdout.splitlines(),
            [
                "2027-01-02 11:00:00  allow  /w/shop$ git status",
                "2027-01-02 11:01:00  ask    /w/shop$ npm test",
                "    runs unknown code (unproved); request 0a1b2c3d",
                "2027-01-02 11:02:00  allow  /w/shop$ npm test",
                "    runs unknown code (unproved); approved by approve (once); status 124 (timed out)",
                "2027-01-03 11:03:00  deny   /w/blog/src$ curl -u me:[REDACTED] host",
                "    meets a deny rule (/w/gatedsh.ini:4)",
            ],
        )

    def test_filters(self):
        self.env["TZ"] = "UTC"
        for filters, expected in [
            (["--verdict", "allow"], [0, 2]),
            (["--rule", "*.ini:*"], [3]),
            (["--approved"], [2]),
            (["--grep", "npm", "--verdict=ask"], [1]),
            (["--since", "2027-01-03"], [3]),
            (["--since", "2027-01-02 09:02"], [2, 3]),
            (["--since", "99999d"], [0, 1, 2, 3]),
            (["-n", "2"], [2, 3]),
            (["--here"], []),
        ]:
            self.assertEqual(self.minutes(*filters), expected, filters)
        self.gate("ls", "--cwd", "src")
        self.assertEqual(len(self.minutes("--here", "--since", "1h")), 1)

    def test_bad_options_are_named(self):
        for options in [["--since", "soon"], ["--verdict", "maybe"], ["--last", "-1"], ["--loud"]]:
            done = self.gatedsh("log", *options)
            self.assertEqual(done.returncode, 125)
            self.assertIn(options[0], done.stderr)

    def test_lines_that_it_cannot_read_are_counted(self):
        self.write(self.state / "audit.jsonl", '{"version":2}\n[]\n\n' + FIXTURE.read_text().replace("\n", "\r\n"))
        self.assertEqual(self.minutes(), [0, 1, 2, 3])
        self.assertRegex(self.gatedsh("log").stderr, "damaged .*: 1\n.*newer .*: 1\n")

    def test_text_stays_text(self):
        self.gate("probe '\x1b[2J\u202e\nx'")
        self.assertIn("$ probe '\\x1b[2J\\u202e\\nx'\n", self.gatedsh("log").stdout)

    def test_suggestions_are_ranked_and_pass(self):
        commands = ["probe rare", "probe go a", "probe go b", "probe go; probe rare"]
        for command in [*commands, "cat .env"]:
            self.gate(command)
        suggested = self.gatedsh("log", "--suggest", "--here").stdout
        self.assertEqual(
            suggested.splitlines(),
            [
                f"[rules {self.project}]",
                "# saves 2 prompts, and 1 more together with other rules",
                "allow = probe go",
                "# saves 1 prompt, and 1 more together with other rules",
                "allow = probe rare",
            ],
        )
        self.configure(suggested)
        self.assertEqual({result["verdict"] for result in self.verdicts(commands)}, {"allow"})
        remaining = self.gatedsh("log", "--suggest").stdout
        self.assertEqual(remaining, "[rules /w/shop]\n# saves 1 prompt\nallow = npm test\n")
