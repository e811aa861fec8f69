"""What earlier releases stored opens whole. Those releases wrote the fixtures: never edit them."""

import json
import os
import shutil
import time

from consent_support import ConsentTest, read_json_lines
from harness import REPOSITORY

# Pins and requests are keyed by the workspace's path, which was below this directory.
MOUNT_POINT = "/mnt"
PENDING_ID = "fde58cf6"


class StoredByRelease020(ConsentTest):
    release = "0.2.0"

    def setUp(self):
        super().setUp()
        fixture = REPOSITORY / f"tests/e2e/fixtures/stored-{self.release}"
        shutil.copytree(fixture / "state", self.state)
        self.configure((fixture / "gatedsh.ini").read_bytes())
        self.write(".gatedsh.ini", (fixture / "workspace.ini").read_bytes())
        for name in ["../notes/a", "../sibling/a", "key.pem"]:
            self.write(name, "placeholder\n")
        self.renew_requests()
        self.use_stored_paths()

    def renew_requests(self):
        expiry_seconds = int(time.time()) + 900
        for path in (self.state / "requests").iterdir():
            path.write_text(json.dumps({**json.loads(path.read_text()), "expires": expiry_seconds * 1000}))
            os.utime(path, (expiry_seconds, expiry_seconds))

    def use_stored_paths(self):
        unshare = "unshare --mount" + (" --map-root-user" if os.geteuid() else "")
        mount = f"mount --bind {self.root} {MOUNT_POINT}"
        if self.call(["sh", "-c", f"{unshare} {mount}"]).returncode:
            self.skipTest("no mount namespace can be created here")
        shutil.copy(self.binary, self.root / "gatedsh")
        command = f'{mount} && cd {MOUNT_POINT}/home/project && exec {MOUNT_POINT}/gatedsh "$@"'
        self.binary = self.write(self.root / "enter", f"#!/bin/sh\nexec {unshare} sh -c '{command}' sh \"$@\"\n")
        self.env.update(HOME=f"{MOUNT_POINT}/home", PATH=f"{MOUNT_POINT}/home/bin:/usr/bin:/bin")

    def test_config_applies(self):
        expected_verdicts = {
            "npm test": "allow",
            "probe always": "allow",
            "cat ~/notes/a": "allow",
            "git push": "ask",
            "cat key.pem": "ask",
            "probe other": "ask",
            "curl example.invalid": "deny",
        }
        self.assertEqual({command: self.check(command)["verdict"] for command in expected_verdicts}, expected_verdicts)

    def test_trust_pin_applies(self):
        self.assertEqual(self.check("probe trusted")["verdict"], "allow")
        self.assertRegex(self.gatedsh("trust", "--list").stdout, f"trusted +{MOUNT_POINT}/home/project")

    def test_granted_request_runs_once(self):
        self.assertEqual([self.gate("./run.sh granted").returncode for _ in range(2)], [0, 123])

    def test_pending_request_is_approved_and_runs(self):
        self.assertIn("./run.sh pending", self.approve(PENDING_ID))
        self.assertEqual(self.gate("./run.sh pending").returncode, 0)
        self.assertTrue((self.project / "MARK").exists())

    def test_log_shows_every_decision_and_is_continued(self):
        records = read_json_lines(self.state / "audit.jsonl")
        expected_commands = [record["command"] for record in records if record["event"] == "decision"]
        self.gate("echo new")
        result = self.gatedsh("log", "--json")
        self.assertEqual(result.stderr, "")
        commands = [json.loads(line)["command"] for line in result.stdout.splitlines()]
        self.assertEqual(commands, [*expected_commands, "echo new"])


class StoredByRelease010(StoredByRelease020):
    release = "0.1.0"
