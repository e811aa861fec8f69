"""Starting background jobs and loopback servers, and ending them after each test."""

import re
import subprocess
from pathlib import Path

from sandboxing import SandboxTest

# Binds a wildcard, writes its port and pid to the file named by its argument, and answers HTTP requests.
SERVER = """#!/usr/bin/python3 -IS
import os, socket, sys
server = socket.create_server(("", 0))
with open(sys.argv[1], "w") as file:
    file.write(f"{server.getsockname()[1]} {os.getpid()}\\n")
while True:
    with server.accept()[0] as client:
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\nserved\\n")
"""


def is_process_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def get_parent_pid(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[1])


class JobTest(SandboxTest):
    needs_monitor = True

    def setUp(self):
        super().setUp()
        (self.project / ".env").unlink()
        self.env["PATH"] += f":{self.binary.parent}"
        self.state = self.home / ".local/state/gatedsh"
        self.write("server", SERVER)
        self.addCleanup(self.gatedsh, "stop", "--all")

    def create_other_workspace(self):
        other = self.write("../other/README.md", "").parent
        self.git("init", "-q", cwd=other)
        self.addCleanup(self.gatedsh, "stop", "--all", cwd=other)
        return other

    def start_job(self, command, *flags, **options):
        """Returns the job's id and the command's stdout."""
        done = self.auto(command, *flags, **{"timeout": 60, **options})
        self.succeeds(done)
        notice = re.search(r"background job (\w+) keeps running", done.stderr)
        self.assertTrue(notice, done.stderr)
        return notice[1], done.stdout

    def start_sleep_job(self, **options):
        """Returns the job's id and the pid."""
        job_id, output = self.start_job("sleep 300 & echo $!", **options)
        return job_id, int(output)

    def read_server_address(self, name="address"):
        """Returns the port and the pid, once the server listens."""
        path = self.project / name
        self.wait_until(lambda: path.exists() and path.read_text().endswith("\n"))
        port, pid = map(int, path.read_text().split())
        path.unlink()
        return port, pid

    def start_server_job(self, command="./server address &"):
        self.start_job(command)
        return self.read_server_address()

    def start_process(self, argv):
        process = subprocess.Popen(argv, **self.process_options(stdin=subprocess.DEVNULL))
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        return process

    def list_job_ids(self, **options):
        return [line.split()[0] for line in self.succeeds(self.gatedsh("ps", **options)).splitlines()[1:]]

    def wait_until_ended(self, *pids):
        self.wait_until(lambda: not any(map(is_process_running, pids)))
