"""What the monitor lets through under [network], at the level of system calls."""

import json
import os
import unittest

from mock_network import (
    ALLOWED_ADDRESS,
    DEFAULT_RESOLVER,
    IPV6_ADDRESS,
    LOOPBACK_PORT,
    NAME_SERVER,
    OTHER_ADDRESS,
    PROXY_ADDRESS,
    PROXY_URL,
    SOCKS_URL,
)
from network_support import NetworkTest

HELLO = "hello\n"
CURL = "curl -fsS https://other.example.com/hello"
NONBLOCKING_CONNECT = """
def connect_without_blocking(host, port):
    client = socket.socket()
    client.setblocking(False)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    poller = select.epoll()
    poller.register(client, select.EPOLLOUT)
    assert client.connect_ex((host, port)) == errno.EINPROGRESS
    assert poller.poll(20)
    assert client.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
    error = client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
    return errno.errorcode[error] if error else client.getpeername()
"""


class Enforcement(NetworkTest):
    def test_only_allowed_names_and_ports_are_reached_or_resolved(self):
        self.allow_hosts("Allowed.Example.com.", "*.example.org:8081", extra="deny = denied.example.org\n")
        self.assert_results(
            {
                "fetch('allowed.example.com')": HELLO,
                "fetch('ALLOWED.example.com.')": HELLO,
                "fetch('allowed.example.com', 8081)": "EACCES",
                "fetch('a.b.example.org', 8081)": HELLO,
                "fetch('example.org', 8081)": "EACCES",
                "fetch('denied.example.org', 8081)": "EACCES",
                "fetch('other.example.com')": "EACCES",
                "fetch('x.allowed.example.com')": "EACCES",
                "fetch('allowed.example.com.example.net')": "EACCES",
                "fetch('missing.example.org', 8081)": "gaierror",
                "fetch('test.invalid')": "gaierror",
            }
        )
        self.assertEqual(self.get_resolved_names(), {"allowed.example.com", "a.b.example.org", "missing.example.org"})

    def test_literal_address_needs_its_own_line(self):
        attempts = [f"fetch('{host}')" for host in (OTHER_ADDRESS, f"::ffff:{OTHER_ADDRESS}", IPV6_ADDRESS)]
        self.assert_results(dict.fromkeys([*attempts, f"fetch('{ALLOWED_ADDRESS}')"], "EACCES"))
        self.allow_hosts("203.0.113.0/24", f"[{IPV6_ADDRESS}]:80", extra=f"deny = {ALLOWED_ADDRESS}\n")
        self.assert_results({**dict.fromkeys(attempts, HELLO), f"fetch('{ALLOWED_ADDRESS}')": "EACCES"})

    def test_rebinding_to_loopback_needs_that_address(self):
        self.allow_hosts(f"rebind.example.com:{LOOPBACK_PORT}")
        fetch = f"fetch('rebind.example.com', {LOOPBACK_PORT})"
        self.assert_results({fetch: HELLO, f"({fetch})": "EACCES"})
        self.allow_hosts(f"rebind.example.com:{LOOPBACK_PORT}", f"127.0.0.1:{LOOPBACK_PORT}")
        self.assert_results({fetch: HELLO})

    def test_dns_carries_only_an_allowed_name(self):
        self.allow_hosts("allowed.example.com", "*.example.org")
        missing, empty = {"status": 3, "answer_count": 0}, {"status": 0, "answer_count": 0}
        self.assert_results(
            {
                r"query(b'other.example.com\0', b'example', b'org')": missing,
                "query(b'a.b', b'example', b'org')": missing,
                "query(b'a b', b'example', b'org')": missing,
                "query(b'allowed', b'example', b'com', record_type=16)": empty,
                "query(b'aLLoWed', b'example', b'com', suffix=b'data')": {"status": 0, "answer_count": 1},
            }
        )
        # The name, the type, and the number of bytes after the question.
        self.assertEqual(self.network.read_log("dns"), ["allowed.example.com 1 0"])

    def test_other_ways_out_are_closed(self):
        self.allow_hosts("allowed.example.com", ALLOWED_ADDRESS)
        definitions = """
def send_datagram(address):
    try:
        socket.socket(type=socket.SOCK_DGRAM).sendto(b"data", address)
    except OSError:
        return "failed"
def get_listening_device():
    server = socket.socket()
    server.listen()
    return server.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16).decode()
"""
        self.assert_results(
            {
                f"send_datagram(('{ALLOWED_ADDRESS}', 443))": "failed",
                "get_listening_device()": "lo\0",
                "socket.socket().setsockopt(socket.IPPROTO_IP, socket.IP_OPTIONS, bytes(4))": "EPERM",
                "socket.socket(socket.AF_INET6).setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RTHDR, b'')": "EPERM",
                f"socket.socket().sendto(b'data', socket.MSG_FASTOPEN, ('{OTHER_ADDRESS}', 80))": "ENOTSUP",
            },
            definitions=definitions,
        )

    def test_socket_calls_behave_as_outside(self):
        self.allow_hosts("allowed.example.com", "allowed.example.com:81", "ipv6.example.com")
        definitions = f"""{NONBLOCKING_CONNECT}
def connect_to_own_server():
    server = socket.create_server(("127.0.0.1", 0))
    server.listen(5)
    return connect(*server.getsockname()).getsockname() == server.accept()[1]
"""
        self.assert_results(
            {
                "connect_without_blocking('allowed.example.com', 80)": [ALLOWED_ADDRESS, 80],
                "connect_without_blocking('allowed.example.com', 81)": "ECONNREFUSED",
                "socket.socket().connect(('allowed.example.com', 81))": "ECONNREFUSED",
                "connect('ipv6.example.com').getpeername()[0]": IPV6_ADDRESS,
                "connect_to_own_server()": True,
            },
            definitions=definitions,
        )

    @unittest.skipIf("IS_EMULATED" in os.environ, "the emulated mock name server is slower than the query timeout")
    def test_concurrent_lookups_and_connections_hold(self):
        definitions = """
def count_connections(count):
    connections = []
    add_connection = lambda: connections.append(connect("allowed.example.com"))
    threads = [threading.Thread(target=add_connection) for _ in range(count)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    return len(connections)
"""
        self.assert_results({"count_connections(100)": 100}, definitions=definitions)

    def test_resolver_settings_and_hosts_file_are_followed(self):
        self.allow_hosts("allowed.example.com", "intranet", "listed.example.com")
        for options in ("ndots:5", "use-vc"):
            self.network.reset(f"{DEFAULT_RESOLVER}search search.example.net\noptions {options}\n")
            self.assert_results(
                {
                    "fetch('listed.example.com')": HELLO,
                    "fetch('allowed.example.com')": HELLO,
                    "fetch('intranet')": HELLO,
                    "fetch('other.example.com')": "EACCES",
                }
            )
            self.assertEqual(self.get_resolved_names(), {"allowed.example.com", "intranet.search.example.net"})

    def test_proxy_is_used_by_a_client_that_ignores_it(self):
        self.allow_hosts("proxied.example.com", "allowed.example.com", "a.b.example.org:8081")
        self.env.update(http_proxy=PROXY_URL, HTTPS_PROXY=PROXY_URL, no_proxy="localhost,.allowed.example.com")
        self.assert_results(
            {
                "fetch('proxied.example.com')": HELLO,
                "connect_without_blocking('proxied.example.com', 80)[1]": 80,
                "fetch('allowed.example.com')": HELLO,
                "fetch('a.b.example.org', 8081)": HELLO,
                "fetch('other.example.com')": "EACCES",
                "os.environ['HTTPS_PROXY']": "http://proxy.example.net:3128",
                "'holder' in repr(os.environ)": False,
            },
            definitions=NONBLOCKING_CONNECT,
        )
        expected = ["GET http://proxied.example.com/hello", "CONNECT a.b.example.org:8081"]
        self.assertEqual(self.network.read_log("proxy"), expected)
        self.assertEqual(self.get_resolved_names(), {"proxy.example.net", "allowed.example.com", "a.b.example.org"})


class EnforcementAsUser(Enforcement):
    unprivileged = True


class EnforcementWithoutNamespaces(Enforcement):
    kernel = "no-namespaces"


class EnforcementInContainer(Enforcement):
    kernel = "container"
    unprivileged = True


class Proxy(NetworkTest):
    def test_proxy_takes_a_command_to_no_other_host(self):
        self.env["https_proxy"] = PROXY_URL
        send = "exchange('proxy.example.net', 3128, {!r})".format
        smuggled = "GET http://other.example.com/ HTTP/1.1\r\n\r\n"
        post = "POST http://allowed.example.com/ HTTP/1.1\r\n"
        chunks = "2\r\nab\r\n0\r\n\r\n"
        statuses = {
            "CONNECT other.example.com:443 HTTP/1.1\r\n\r\n": "403",
            f"CONNECT {OTHER_ADDRESS}:443 HTTP/1.1\r\n\r\n": "403",
            "CONNECT allowed.example.com:8081 HTTP/1.1\r\n\r\n": "403",
            smuggled: "403",
            "GET http://allowed.example.com@other.example.com/ HTTP/1.1\r\n\r\n": "400",
            "CONNECT other.example.com\0.allowed.example.com:443 HTTP/1.1\r\n\r\n": "400",
            "TRACE http://allowed.example.com/ HTTP/1.1\r\n\r\n": "400",
            f"{post}Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n": "400",
        }
        bodies = {
            f"{post}Content-Length: 2\r\n\r\nab{smuggled}": "ab",
            f"{post}Transfer-Encoding: chunked\r\n\r\n{chunks}{smuggled}": chunks,
        }
        self.assert_results(
            {f"{send(request)}.split()[1]": status for request, status in statuses.items()}
            | {rf"{send(request)}.split('\r\n\r\n', 1)[1]": body for request, body in bodies.items()}
            | {f"connect('{PROXY_ADDRESS}', 3128)": "EACCES"}
        )
        self.assertEqual(self.network.read_log("proxy"), ["POST http://allowed.example.com/"] * 2)

    def test_proxy_name_is_resolved_once(self):
        self.env["http_proxy"] = PROXY_URL
        self.assert_results({"[fetch('allowed.example.com') for _ in range(3)]": [HELLO] * 3})
        self.assertEqual(self.network.read_log("dns"), ["proxy.example.net 1 0"])

    def test_socks_proxy_is_used_and_hidden(self):
        self.allow_hosts("proxied.example.com")
        self.assert_results(
            {"fetch('proxied.example.com')": HELLO, "os.environ['ALL_PROXY']": ""}, env={"ALL_PROXY": SOCKS_URL}
        )
        self.assertEqual(self.network.read_log("proxy"), ["SOCKS proxied.example.com:80"])

    def test_failures_are_named(self):
        for url, cause in {
            "http://user:wrong@proxy.example.net:3128": "HTTP status 407",
            "proxy.example.net:1": "Connection refused",
            "https://proxy.example.net": "expected an http://",
        }.items():
            done = self.auto(self.script("curl -fsS https://allowed.example.com/"), env={"https_proxy": url})
            self.assertIn(f"to allowed.example.com:443 through the proxy in https_proxy: {cause}", done.stderr)

    def test_blocked_host_is_named_with_its_grant(self):
        done = self.auto(self.script(CURL), env={"https_proxy": PROXY_URL})
        self.assert_blocked(done, "other.example.com:443")
        self.assertIn("allow = other.example.com\n", done.stderr)


class Reports(NetworkTest):
    def test_printed_grant_makes_the_command_pass(self):
        for url, target in {
            "https://other.example.com": "other.example.com:443",
            "http://other.example.com:8081": "other.example.com:8081",
            f"http://[{IPV6_ADDRESS}]": f"[{IPV6_ADDRESS}]:80",
        }.items():
            self.configure("")
            command = self.script(f"curl -gfsS '{url}/hello'")
            done = self.auto(command)
            self.assert_blocked(done, target)
            self.assertIn("gatedsh approve ", done.stderr)
            self.configure(self.get_printed_grant(done))
            self.assertEqual(self.succeeds(self.auto(command)), HELLO)

    def test_untrusted_workspace_file_can_only_deny(self):
        self.write(".gatedsh.ini", "[network]\nallow = other.example.com\ndeny = allowed.example.com\n")
        self.assert_results({"fetch('other.example.com')": "EACCES", "fetch('allowed.example.com')": "EACCES"})
        done = self.auto(self.script("curl -fsS http://allowed.example.com/"))
        self.assertIn("A `deny` line under [network] covers that host.", done.stderr)
        self.assertNotIn("gatedsh approve", done.stderr)
        self.assertEqual(self.get_resolved_names(), set())

    def test_workspace_section_and_saved_forms(self):
        self.configure(
            f"\ufeff[Network {self.project}]\r\n\r\nAllow = a.example.com, Allowed.example.com # registry\r\n"
            f"[network {self.home}/elsewhere]\r\nallow = other.example.com\r\n"
        )
        self.assert_results({"fetch('allowed.example.com')": HELLO, "fetch('other.example.com')": "EACCES"})

    def test_bad_pattern_is_an_error_with_its_line(self):
        self.allow_hosts("https://allowed.example.com/simple")
        done = self.auto("true")
        self.assertEqual(done.returncode, 125)
        self.assertRegex(done.stderr, r"gatedsh.ini:2: .*not a URL; write allowed.example.com")

    def test_audit_log_has_hosts_and_no_paths(self):
        self.auto(self.script(f"curl -fsS 'http://allowed.example.com/hello?marker'; {CURL}?marker"))
        log = (self.home / ".local/state/gatedsh/audit.jsonl").read_text()
        record = json.loads(log.splitlines()[-1])
        self.assertEqual(record["hosts"], "allowed.example.com:80")
        self.assertIn("a connection to other.example.com:443", record["blocked"])
        self.assertNotIn("marker", log)

    def test_name_server_is_never_reached_over_tcp(self):
        query = "0023" + "000101000001000000000000" + b"\5other\7example\3com\0".hex() + "00010001"
        definitions = f"""
def query_over_tcp():
    client = connect("{NAME_SERVER}", 53)
    client.sendall(bytes.fromhex("{query}"))
    return client.recv(512)[-4]
"""
        self.assert_results({"query_over_tcp()": 240}, definitions=definitions)
        self.assertEqual(self.get_resolved_names(), set())
