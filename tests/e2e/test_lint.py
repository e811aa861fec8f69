"""`lint`: its inputs, formats and suppressions. It runs nothing."""

import array
import json
import os
import pty
import re
import subprocess
import time

from harness import REPOSITORY, GateTest

SCHEMA = REPOSITORY / "build/deps/sarif/sarif-2.1.0-rtm.5.json"
LIST = "ls\n\n# note\necho é; git reset --hard\ntouch a\n"


def compute_github_fingerprints(text):
    """Each line's primaryLocationLineHash: a polynomial hash of 100 UTF-16 code units, and its occurrence count."""
    text = re.sub(r"[ \t]", "", re.sub(r"\r\n?", "\n", text)) + "\uffff"
    units = array.array("H", text.encode("utf-16"))[1:]
    starts = [0] + [index + 1 for index, unit in enumerate(units) if unit == ord("\n")]
    hashes = [sum(unit * 37 ** (99 - i) for i, unit in enumerate(units[start:][:100])) % 2**64 for start in starts]
    return [f"{value:x}:{hashes[: index + 1].count(value)}" for index, value in enumerate(hashes)]


class Lint(GateTest):
    def lint(self, name, content, *flags):
        self.write(name, content)
        return self.gatedsh("lint", *flags, "--", name)

    def places(self, done):
        return re.findall(r"^[^:]+:(\d+:\d+: \w+):", done.stdout, re.M)

    def records(self, done):
        return [(r["line"], r["verdict"]) for r in map(json.loads, done.stdout.splitlines())]

    def test_a_list_as_text(self):
        done = self.lint("list", LIST)
        self.assertRegex(done.stdout, r"^list:4:9: deny: git reset --hard: .* \[reset-hard\]")
        self.assertEqual(self.places(done), ["4:9: deny", "5:1: ask"])
        self.assertIn("3 judged: 1 allow, 1 ask, 1 deny", done.stderr)

    def test_fail_on(self):
        for content, default, lenient in [("", 0, 0), ("ls", 0, 0), ("touch a", 1, 0), (LIST, 2, 2)]:
            self.assertEqual(self.lint("list", content).returncode, default)
            self.assertEqual(self.lint("list", content, "--fail-on", "deny").returncode, lenient)

    def test_a_list_as_people_save_it(self):
        indented = "".join(f"\t {line} \n" for line in LIST.splitlines())
        for content in [LIST, "\ufeff" + LIST, LIST.replace("\n", "\r\n"), LIST.rstrip(), indented]:
            done = self.lint("list", content, "--format", "jsonl")
            self.assertEqual(self.records(done), [(1, "allow"), (4, "deny"), (5, "ask")])
        for content, cause in [(LIST.encode("utf-16"), "UTF-16"), (LIST.encode("utf-16-be"), "UTF-16"),
                               (LIST.replace("\n", "\r"), "carriage return"), ("# a\rtouch b", "carriage")]:
            done = self.lint("list", content)
            self.assertEqual(done.returncode, 125)
            self.assertIn(cause, done.stderr)

    def test_a_bad_json_line_keeps_its_place(self):
        lines = ['{"command": "ls", "id": 123456789012345678901234567890}', '{"command": ', "",
                 '{"cmd": "ls"}', '["ls"]', '{"command": 1}', '{"command": "ls", "command": "ls"}',
                 '{"command": "ls\\u0000; touch a"}', '{"command": "ls\\ngit reset --hard"}']
        done = self.lint("log.jsonl", "\ufeff" + "\r\n".join(lines), "--format", "jsonl")
        self.assertEqual(done.returncode, 125)
        self.assertEqual(re.findall(r"log.jsonl:(\d+): ", done.stderr), ["2", "4", "5", "6", "7"])
        records = self.records(done)
        self.assertEqual([line for line, _ in records], [1, 2, 4, 5, 6, 7, 8, 9])
        self.assertEqual([line for line, verdict in records if verdict == "allow"], [1])

    def test_an_endless_line_is_denied_and_the_next_is_read(self):
        done = self.lint("list", "echo " + "a" * (20 << 20) + "\nls\n", "--format", "jsonl")
        self.assertEqual(self.records(done), [(1, "deny"), (2, "allow")])

    def test_a_missing_file_does_not_stop_the_others(self):
        done = self.gatedsh("lint", "--input", "lines", "none", "src", "-", input="touch a\n")
        self.assertEqual((done.returncode, done.stdout[:15]), (125, "stdin:1:1: ask:"))
        self.assertIn("none: No such file", done.stderr)
        self.assertIn("src: is a directory", done.stderr)

    def test_a_script_is_judged_whole(self):
        script = ("#!/bin/sh\ncat <<E\ngit reset --hard\nE\nverb=reset\nif true; then\n"
                  "  git $verb \\\n    --hard\nfi\n" + "true\n" * 60 + "ls; touch a\n")
        for name, flags in [("a.sh", []), ("tool", []), ("a.jsonl", ["--input", "script"])]:
            self.assertEqual(self.places(self.lint(name, script, *flags)), ["7:3: deny", "70:5: ask"])

    def test_format_is_detected_from_a_suffix_in_any_letter_case(self):
        record = json.dumps({"command": "git reset --hard"})
        for name in ["a.JSONL", "a.Jsonl", "a.ndjson", "A.NDJSON", "a.jsonlines", "a.ldjson", "a.json", "a.sh.jsonl"]:
            self.assertEqual(self.lint(name, record, "--fail-on", "deny").returncode, 2, name)
        for name in ["a.SH", "a.Bash", "a.zsh", "src/.bashrc"]:
            self.assertEqual(self.places(self.lint(name, "git reset \\\n --hard\n")), ["1:1: deny"], name)

    def test_shebang_is_detected_in_a_pipe_and_after_a_bom(self):
        script = "#!/bin/sh\ngit reset \\\n --hard\n"
        self.assertEqual(self.places(self.gatedsh("lint", input=script)), ["2:1: deny"])
        self.assertIn("2:1: deny", self.places(self.lint("tool", "\ufeff" + script)))

    def test_json_under_another_name_is_an_error(self):
        record = json.dumps({"command": "git reset --hard"})
        for result in [
            self.lint("audit.jsonl.1", f"ls\n {record}", "--fail-on", "deny"),
            self.lint("list.txt", f"[{record}]", "--fail-on", "deny"),
            self.gatedsh("lint", "--fail-on", "deny", input=record),
        ]:
            self.assertEqual(result.returncode, 125)
            self.assertIn("pass --input jsonl", result.stderr)
        self.assertEqual(self.lint("list", '[ 1 ]\n{ "ls"; }\n').returncode, 0)
        self.assertEqual(self.lint("list", record, "--input", "lines").returncode, 1)

    def test_an_empty_script_holds_nothing_to_stop(self):
        self.assertEqual(self.lint("a.sh", "\n").returncode, 0)

    def test_suppression(self):
        text = ("git reset --hard # gatedsh: ignore\n"
                "  # gatedsh: ignore=force-push,reset-hard a scratch clone\n"
                "git reset --hard\n"
                "git reset --hard\n"
                "git reset --hard # gatedsh: ignore=force-push\n"
                "git reset --hard; echo ' # gatedsh: ignore '\n"
                "git reset --hard # gatedsh: ignored\n")
        for kind in ["lines", "script"]:
            done = self.lint("list", text, "--input", kind)
            self.assertEqual(self.places(done), [f"{line}:1: deny" for line in range(4, 8)])
            self.assertIn("2 suppressed", done.stderr)

    def test_suppression_counts_in_lint_only(self):
        command = "git reset --hard # gatedsh: ignore"
        done = self.lint("list", command, "--format", "jsonl")
        record = json.loads(done.stdout)
        self.assertEqual((done.returncode, record["verdict"], record["suppressed"]), (0, "deny", 1))
        self.assertEqual(self.check(command)["verdict"], "deny")
        self.assertEqual(self.lint("log.jsonl", json.dumps({"command": command})).returncode, 2)

    def test_github_annotations_stay_text(self):
        done = self.lint("src/a,b:c", "touch '50% ##[group]'\n", "--format", "github")
        self.assertRegex(done.stdout, r"^::warning file=src/a%2Cb%3Ac,line=1,endLine=1,col=1,endColumn=22,"
                         r"title=[^:,]+::touch '50%25 .*\n$")
        self.assertNotIn("##[", done.stdout)
        self.assertTrue(self.lint("::error", "touch '##[group]'").stdout.startswith("./::error:1:1"))

    def sarif(self, *files, **options):
        log = self.gatedsh("lint", "--format", "sarif", *files, **options).stdout
        validator = ["/usr/bin/python3", "-m", "jsonschema", SCHEMA]
        checked = subprocess.run(validator, input=log, capture_output=True, text=True, check=False)
        self.assertEqual(checked.returncode, 0, checked.stderr)
        return json.loads(log)["runs"][0]

    def test_sarif_passes_the_schema(self):
        self.configure("[rules]\nask = wc\n")
        self.write("src/my é.sh", "echo é; git reset \\\n --hard\nwc\nwc\n")
        run = self.sarif("my é.sh", cwd=self.project / "src")
        self.assertEqual([r["ruleId"] for r in run["results"]], ["reset-hard", "ask-rule", "ask-rule"])
        self.assertEqual([r["id"] for r in run["tool"]["driver"]["rules"]], ["reset-hard", "ask-rule"])
        self.assertEqual(run["results"][0]["locations"][0]["physicalLocation"], {
            "artifactLocation": {"uri": "src/my%20%C3%A9.sh"},
            "region": {"startLine": 1, "startColumn": 9, "endLine": 2, "endColumn": 8},
        })
        self.assertEqual(len({str(r["partialFingerprints"]) for r in run["results"]}), 3)
        self.assertEqual(self.sarif("-", input="ls\n")["results"], [])
        broken = self.sarif("--input", "jsonl", "-", "none", input="{\n")
        self.assertFalse(broken["invocations"][0]["executionSuccessful"])

    def test_sarif_fingerprints_equal_those_of_githubs_upload_action(self):
        script = "touch a\n" * 40 + "\t touch  'é😀' # b\n\n" + "touch a\n" * 40 + "touch c"
        for content in [script, script + "\n", "\ufeff" + script.replace("\n", "\r\n")]:
            self.write("list", content.encode())
            fingerprints = compute_github_fingerprints(content)
            expected = [{"primaryLocationLineHash": value} for value in fingerprints[:41] + fingerprints[42:83]]
            self.assertEqual([result["partialFingerprints"] for result in self.sarif("list")["results"]], expected)
        self.assertEqual(compute_github_fingerprints(""), ["c129715d7a2bc9a3:1"])

    def test_sarif_omits_a_fingerprint_that_could_differ_from_githubs(self):
        self.write("latin1", b"touch a # \xe9\n")
        results = self.sarif("latin1", "-", input="touch a\n")["results"]
        self.assertEqual({"partialFingerprints" in result for result in results}, {False})

    def start_lint(self, *flags, **options):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
        return subprocess.Popen([self.binary, "lint", *flags, "-"], **self.process_options(**streams))

    def test_it_answers_at_once_and_memory_stays_level(self):
        def peak_after(lint, batches):
            for _ in range(batches):
                lint.stdin.write(b"ls src | wc -l; touch a\n" * 100)
                lint.stdin.flush()
                for _ in range(100):
                    self.assertIn(b'"ask"', lint.stdout.readline())
            with open(f"/proc/{lint.pid}/status") as status:
                return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])

        env = {"ASAN_OPTIONS": "quarantine_size_mb=0"}
        with self.start_lint("--format", "jsonl", env=env) as lint:
            early_kilobytes = peak_after(lint, 20)
            self.assertLess(peak_after(lint, 200) - early_kilobytes, 512)

    def test_stream_sees_files_that_change_between_commands(self):
        with self.start_lint("--format", "jsonl") as lint:
            for expected in ["allow", "ask"]:
                lint.stdin.write(b"cat late\n")
                lint.stdin.flush()
                self.assertEqual(json.loads(lint.stdout.readline())["verdict"], expected)
                if expected == "allow":
                    (self.project / "late").symlink_to(".env")

    def test_a_long_run_shows_progress_on_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        with self.start_lint("--format", "jsonl", stderr=terminal) as lint:
            for pause in [2.1, 0]:
                lint.stdin.write(b"ls\n")
                lint.stdin.flush()
                lint.stdout.readline()
                time.sleep(pause)
        # A pseudo-terminal delivers output asynchronously, so read up to a marker.
        os.write(terminal, b"END")
        output = b""
        while not output.endswith(b"END"):
            output += os.read(screen, 4096)
        self.assertRegex(output, rb"2 judged so far\r\x1b\[KEND$")

    def test_the_pre_commit_hook(self):
        hook = (REPOSITORY / ".pre-commit-hooks.yaml").read_text()
        words = re.search(r"entry: gatedsh (.*)", hook)[1].split() + re.search(r"args: \[(.*)\]", hook)[1].split(", ")
        self.assertEqual(self.gatedsh(*words, "run.sh").returncode, 0)
        self.write("run.sh", "git reset --hard\n")
        self.assertEqual(self.gatedsh(*words, "run.sh").returncode, 2)
        self.write("Dockerfile", "FROM a\nRUN git push -f\n")
        self.assertEqual(self.gatedsh(*words, "README.md", "data.json").returncode, 0)
        self.assertEqual(self.gatedsh(*words, "README.md", "Dockerfile").returncode, 2)
