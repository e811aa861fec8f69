"""A base class whose commands all run inside the namespace of a MockNetwork."""

import functools
import json
import re
import unittest

from harness import NOBODY
from mock_network import MockNetwork, can_create_namespaces
from sandboxing import SandboxTest

# Prints the result of each expression, or the name of the exception or errno that it raises.
EVALUATOR = """#!/usr/bin/python3 -I
import errno, json, os, select, socket, struct, threading
def connect(host, port=80): return socket.create_connection((host, port), timeout=20)
def fetch(host, port=80):
    with connect(host, port) as connection:
        connection.sendall(b"GET /hello HTTP/1.0\\r\\nHost: mock\\r\\n\\r\\n")
        return connection.makefile().read().split("\\n\\n")[-1]
def exchange(host, port, request):
    with connect(host, port) as connection:
        connection.sendall(request.encode())
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile(newline="").read()
def query(*labels, record_type=1, suffix=b""):
    name = b"".join(bytes([len(label)]) + label for label in labels) + b"\\0"
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(20)
        client.connect(("203.0.113.53", 53))
        client.send(struct.pack("!6H", 1, 0x100, 1, 0, 0, 0) + name + struct.pack("!2H", record_type, 1) + suffix)
        response = client.recv(512)
    return {"status": response[3] & 15, "answer_count": response[7]}
DEFINITIONS
results = {}
for expression in EXPRESSIONS:
    try:
        results[expression] = eval(expression)
    except socket.gaierror:
        results[expression] = "gaierror"
    except OSError as error:
        results[expression] = errno.errorcode.get(error.errno, repr(error))
print(json.dumps(results))
"""


@functools.cache
def start_mock_network():
    network = MockNetwork()
    unittest.addModuleCleanup(start_mock_network.cache_clear)
    unittest.addModuleCleanup(network.close)
    return network


class NetworkTest(SandboxTest):
    needs_monitor = True
    network = None

    def setUp(self):
        super().setUp()
        if not can_create_namespaces():
            self.skipTest("unshare cannot create a network namespace for the mock servers here")
        self.network = start_mock_network()
        self.network.reset()
        certificate = str(self.write(self.home / "certificates/mock.pem", self.network.certificate.read_text()))
        for name in ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT"):
            self.env[name] = certificate
        self.allow_hosts("allowed.example.com")

    def call(self, argv, cwd=None, **options):
        if not self.network:
            return super().call(argv, **options)
        user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] if self.switches_user else []
        launcher = [*self.network.launcher, *user, "env", "--chdir", cwd or self.project]
        return super().call([*launcher, *argv], user=None, group=None, extra_groups=None, **options)

    def allow_hosts(self, *patterns, extra=""):
        self.configure("[network]\n" + "".join(f"allow = {pattern}\n" for pattern in patterns) + extra)

    def assert_results(self, expected, *flags, definitions="", **options):
        """Evaluates the keys of `expected` in the sandbox, in order."""
        self.write("evaluate", EVALUATOR.replace("EXPRESSIONS", repr([*expected])).replace("DEFINITIONS", definitions))
        done = self.auto("./evaluate", *flags, **options)
        self.assertEqual(json.loads(self.succeeds(done)), expected, done.stderr)
        return done

    def assert_blocked(self, done, target):
        self.assertNotEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn(f"gatedsh: the sandbox blocked a connection to {target}", done.stderr)

    def get_printed_grant(self, done):
        return "\n".join(re.findall(r"^    (\[network .*|allow = .*)$", done.stderr, re.MULTILINE)) + "\n"

    def get_resolved_names(self):
        return {line.split()[0] for line in self.network.read_log("dns")}

    def get_requested_hosts(self):
        return {line.split()[0] for line in self.network.read_log("http")}
