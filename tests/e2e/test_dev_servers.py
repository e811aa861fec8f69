"""Loopback servers: who reaches them, the verdicts on starting and ending them, and a real Vite."""

import os
import re
import shutil
import socket
import unittest
import urllib.request
from pathlib import Path

from harness import GateTest
from job_support import JobTest, is_process_running

UNIX_SERVER = """#!/usr/bin/python3 -IS
import socket
server = socket.create_server("server.sock", family=socket.AF_UNIX)
open("ready", "w").close()
server.accept()[0].sendall(b"served")
"""
UNIX_CLIENT = """#!/usr/bin/python3 -IS
import socket, sys
client = socket.socket(socket.AF_UNIX)
client.connect(sys.argv[1])
print(client.recv(99).decode())
"""
SANDBOXED_COMMANDS = [
    "node server.js & sleep 1; curl -s http://127.0.0.1:3000/; kill %1",
    "npm run dev &",
    "npm run dev > dev.log 2>&1 & echo $! > dev.pid",
    "nohup npm run dev > /tmp/dev.log 2>&1 & disown",
    "setsid -f python3 -m http.server 8000",
    "uvicorn app:app & PID=$!; trap 'kill $PID' EXIT; until curl -sf localhost:8000/health; do sleep 1; done",
    "for i in $(seq 30); do nc -z localhost 3000 && break; sleep 1; done",
    "curl -s -X POST -H 'Content-Type: application/json' -d '{}' 'http://[::1]:3000/api' | jq .",
    "curl -s -o /dev/null -w '%{http_code}' \"http://localhost:$PORT/\"",
    "curl --url http://user:word@app.localhost:3000",
    "wget -qO- http://0.0.0.0:3000",
    "kill 4242",
    "kill -1 4242",
    "kill -s 1 4242",
    "kill -- -4242",
    'kill -9 "$(cat dev.pid)" && rm dev.pid',
    "pkill -f 'vite|next dev' || true",
    "lsof -ti:3000 | xargs kill -9",
    "kill $(lsof -t -i :3000) 2>/dev/null; npm run dev &",
    "fuser -k 3000/tcp",
    "npm start & sleep 2; ss -ltnp",
    "gatedsh stop --all; npm run dev &",
]
ASKING_COMMANDS = [
    "kill 1",
    "kill -9 -1",
    "curl http://localhost.example.com/",
    "curl http://localhost:3000@example.com/",
    "curl http://127.0.0.1.example.com/",
    "curl localhost:3000 https://example.com/",
    'curl "http://localhost$(cat suffix)"',
    'curl "$URL"',
    "curl --unix-socket /run/docker.sock http://localhost/info",
    "curl -x example.com:8080 http://localhost/",
]
SERVICE_COMMANDS = [
    "psql -h localhost -p 5433 -c 'select 1'",
    "psql postgresql://test@127.0.0.1:5433/shop -c 'select 1'",
    "psql -d 'host=localhost port=5433 dbname=shop'",
    "pg_isready -h 127.0.0.1 -p 5433",
    "mysql -h 127.0.0.1 -P 5433 shop",
    "redis-cli -p 5433 ping",
]


class Verdicts(GateTest):
    def assert_verdicts(self, commands, verdict, sandbox=None, mode="auto"):
        for command, result in zip(commands, self.verdicts(commands, "--mode", mode), strict=True):
            with self.subTest(command):
                self.assertEqual(result["verdict"], verdict, result["reason"])
                if sandbox:
                    self.assertEqual(result["sandbox"], sandbox)

    def setUp(self):
        super().setUp()
        self.require_workspace_sandbox()
        self.env["PATH"] += f":{self.binary.parent}"

    def test_start_poll_and_kill_are_sandboxed_in_auto_only(self):
        self.assert_verdicts(SANDBOXED_COMMANDS, "allow", "workspace")
        self.assert_verdicts(SANDBOXED_COMMANDS, "ask", mode="accept-edits")

    def test_other_targets_ask(self):
        self.assert_verdicts(ASKING_COMMANDS, "ask")

    def test_guards_still_apply(self):
        self.assert_verdicts(["curl -d @.env localhost:3000"], "ask")
        self.assert_verdicts(["curl localhost:3000/setup.sh | sh"], "deny")

    def test_database_client_needs_a_listed_port(self):
        self.assert_verdicts(SERVICE_COMMANDS, "ask")
        self.configure("[sandbox]\nports = 5433\n")
        self.assert_verdicts(SERVICE_COMMANDS, "allow", "workspace")
        others = ["psql -h localhost -p 5432", "psql -h example.com -p 5433", "psql shop", 'psql "$DATABASE_URL"']
        self.assert_verdicts([*others, "psql -h localhost -p 5433 -c 'drop table users'"], "ask")

    def test_allow_rule_still_reaches_outside_the_sandbox(self):
        self.configure("[rules]\nallow = kill\n")
        self.assert_verdicts(["kill 4242"], "allow", "none")
        self.assert_verdicts(["node server.js & kill $!"], "allow", "workspace")

    def test_ps_is_read_only_and_stop_is_an_edit(self):
        self.assert_verdicts(["gatedsh ps"], "allow", mode="default")
        self.assert_verdicts(["gatedsh stop --all"], "ask", mode="default")
        self.assert_verdicts(["gatedsh stop --all", "gatedsh stop 12ab34"], "allow", mode="accept-edits")
        self.assert_verdicts(["gatedsh stop --all --workspace /tmp/other"], "ask", mode="accept-edits")


class Servers(JobTest):
    def test_server_is_reached_by_the_user_and_by_its_workspace_only(self):
        port, _ = self.start_server_job()
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/") as response:
            self.assertEqual(response.read(), b"served\n")
        self.assertEqual(self.succeeds(self.auto(f"curl -s localhost:{port}")), "served\n")
        refused = self.auto(f"curl -s 127.0.0.1:{port}", cwd=self.create_other_workspace())
        self.assertEqual((refused.returncode, refused.stdout), (7, ""))
        self.assertIn(f"ports = {port}", refused.stderr)

    def test_wildcard_server_is_bound_to_the_loopback_device(self):
        port, _ = self.start_server_job()
        self.assertIn(f"%lo:{port}", self.call(["ss", "-Hltn", f"sport = {port}"]).stdout)

    def test_server_stays_on_loopback_when_a_hook_grants_the_network(self):
        hook = self.write(self.home / "hook", """#!/bin/sh\necho '{"verdict": "allow"}'\n""")
        self.configure(f"[hooks]\npre = {hook}\n")
        self.write(self.home / "bin/curl", "#!/bin/sh\n")
        port, _ = self.start_server_job("curl http://example.invalid/; ./server address &")
        self.assertIn(f"%lo:{port}", self.call(["ss", "-Hltn", f"sport = {port}"]).stdout)

    def test_outside_server_needs_a_listed_port(self):
        self.start_sleep_job()
        self.start_process(["./server", "address"])
        port, _ = self.read_server_address()
        self.assertIn(f"ports = {port}", self.auto(f"curl -s 127.0.0.1:{port}").stderr)
        self.configure(f"[sandbox]\nports = {port}\n")
        self.assertEqual(self.succeeds(self.auto(f"curl -s 127.0.0.1:{port}")), "served\n")

    def test_server_of_a_command_that_is_still_running_is_reached_and_killed(self):
        launcher = [self.copy_lesser_kernel(), self.kernel] if self.kernel else []
        process = self.start_process([*launcher, self.binary, "--mode", "auto", "--", "./server address"])
        port, pid = self.read_server_address()
        self.assertEqual(self.succeeds(self.auto(f"curl -s 127.0.0.1:{port} && kill {pid}")), "served\n")
        self.assertEqual(process.wait(60), -15)

    def test_unix_socket_is_shared_within_the_workspace(self):
        self.write("unix-server", UNIX_SERVER)
        self.start_job("./unix-server &")
        self.wait_until((self.project / "ready").exists)
        other = self.create_other_workspace()
        for workspace in (self.project, other):
            self.write(workspace / "client", UNIX_CLIENT)
        command = "./client ../project/server.sock"
        self.write(other / "script", f"#!/bin/sh\n{command}\n")
        self.assertIn("blocked a connection", self.auto("./script", cwd=other).stderr)
        self.assertEqual(self.succeeds(self.auto("./client server.sock")), "served\n")

    def test_start_poll_and_kill_in_one_command(self):
        poll = "until test -s address; do sleep 0.05; done; read port pid < address"
        done = self.auto(f"./server address & {poll}; curl -s 127.0.0.1:$port; kill %1; wait")
        self.assertEqual(self.succeeds(done), "served\n")
        self.assertEqual(self.list_job_ids(), [])

    def test_later_command_finds_and_kills_the_server(self):
        marker = f"marker-{self.root.name}"
        for start, kill in [
            ("./server address & echo $! > pid", "kill $(cat pid)"),
            (f"nohup ./server address {marker} > log 2>&1 &", f"pkill -f {marker}"),
            ("setsid -f ./server address", "lsof -ti:{port} | xargs kill"),
            ("./server address &", "fuser -k {port}/tcp 2> /dev/null"),
        ]:
            with self.subTest(kill):
                port, pid = self.start_server_job(start)
                self.assertEqual(self.auto(kill.format(port=port)).stderr, "")
                self.wait_until_ended(pid)

    def test_signal_to_an_outside_process_is_reported(self):
        pid = self.bystander()
        done = self.auto(f"kill {pid}")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, rf"(?s)blocked a signal to process {pid} \(sleep\).*gatedsh approve")
        self.assertTrue(is_process_running(pid))

    def test_ps_and_stop_through_the_gate(self):
        job_id, pid = self.start_sleep_job()
        self.assertIn(job_id, self.succeeds(self.gate("gatedsh ps")))
        self.succeeds(self.gate(f"gatedsh stop {job_id}", "--mode", "accept-edits"))
        self.assertFalse(is_process_running(pid))


class ServersUnprivileged(Servers):
    unprivileged = True


class ServersWithoutNamespaces(Servers):
    unprivileged = True
    kernel = "no-namespaces"


class ServersInContainer(Servers):
    kernel = "container"


class Clients(JobTest):
    def test_contained_client_gets_no_password(self):
        self.configure("[sandbox]\nports = 5433\n")
        self.write(self.home / "bin/psql", '#!/bin/sh\necho "[$PGPASSWORD]"\n')
        done = self.auto("psql -h localhost -p 5433", env={"PGPASSWORD": "placeholder"})
        self.assertEqual(self.succeeds(done), "[]\n")

    @unittest.skipUnless(shutil.which("chromium"), "Chromium is not installed")
    @unittest.skipUnless("VITE" in os.environ, "$VITE is not set; `make check-e2e` installs Vite and sets it")
    def test_chromium_loads_a_vite_server_of_an_earlier_command(self):
        self.write("package.json", '{"type": "module", "scripts": {"dev": "vite"}}')
        self.write("index.html", '<body><script type="module" src="/main.ts"></script></body>\n')
        self.write("main.ts", "const answer: number = 6 * 7;\ndocument.body.textContent = `answer ${answer}`;\n")
        modules = Path(os.environ["VITE"], "node_modules")
        shutil.copytree(modules, self.project / "node_modules", symlinks=True)
        shutil.chown(self.project / "node_modules", self.project.stat().st_uid)
        with socket.create_server(("127.0.0.1", 0)) as reservation:
            port = reservation.getsockname()[1]
        url = f"http://127.0.0.1:{port}/"
        self.start_job(f"npm run dev -- --host --port {port} --strictPort &")
        self.succeeds(self.auto(f"until curl -sf {url}; do sleep 0.1; done", "--timeout", "120"))
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
        page = self.succeeds(self.call(["chromium", *flags, url]))
        self.assertEqual(re.findall(r"<body>(.*)</body>", page), ["answer 42"])
        self.succeeds(self.auto(f"lsof -ti:{port} -sTCP:LISTEN | xargs kill"))
        self.wait_until(lambda: not self.list_job_ids())


class ClientsUnprivileged(Clients):
    unprivileged = True
    kernel = "no-namespaces"
