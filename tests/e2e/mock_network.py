"""Mock servers in a network and mount namespace of their own, which has only a loopback interface.

MockNetwork starts this file there as a program. The servers log to files in its directory.
"""

import base64
import functools
import http.server
import os
import resource
import select
import shutil
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import tempfile
import threading
import urllib.parse
from pathlib import Path

# RFC 5737 and RFC 3849 reserve these for documentation.
ALLOWED_ADDRESS = "203.0.113.10"
OTHER_ADDRESS = "203.0.113.11"
NAME_SERVER = "203.0.113.53"
PROXY_ADDRESS = "203.0.113.80"
IPV6_ADDRESS = "2001:db8::10"
LOOPBACK_PORT = 8081
PROXY_LOGIN = "user:place/holder-password"
PROXY_URL = "http://user:place%2Fholder-password@proxy.example.net:3128"
SOCKS_URL = "socks5h://user:place%2Fholder-password@proxy.example.net:1080"
# The last address of each name is repeated.
ZONE = {
    "allowed.example.com": [ALLOWED_ADDRESS],
    "a.b.example.org": [ALLOWED_ADDRESS],
    "intranet.search.example.net": [ALLOWED_ADDRESS],
    "other.example.com": [OTHER_ADDRESS],
    "ipv6.example.com": [IPV6_ADDRESS],
    "rebind.example.com": [ALLOWED_ADDRESS, "127.0.0.1"],
    "proxy.example.net": [PROXY_ADDRESS],
}
DEFAULT_RESOLVER = f"nameserver {NAME_SERVER}\n"
HOSTS = f"127.0.0.1 localhost\n{ALLOWED_ADDRESS} listed.example.com\n"
ZERO_BLOCK = bytes(1 << 20)


def get_unshare_command():
    user_options = [] if os.geteuid() == 0 else ["--user", "--map-current-user", "--keep-caps"]
    return ["unshare", *user_options, "--net", "--mount"]


def can_create_namespaces():
    return subprocess.run([*get_unshare_command(), "true"], capture_output=True).returncode == 0


class MockNetwork:
    def __init__(self):
        self.directory = Path(tempfile.mkdtemp(prefix="gatedsh-network-"))
        self.directory.chmod(0o755)
        self.document_root = self.directory / "www"
        self.certificate = self.directory / "certificate.crt"
        error_log = self.directory / "stderr.log"
        with error_log.open("wb") as stderr:
            self.process = subprocess.Popen(
                [*get_unshare_command(), sys.executable, __file__, self.directory],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        if self.process.stdout.readline() != b"ready\n":
            raise RuntimeError(f"the mock servers did not start: {error_log.read_text()}")
        user_options = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        self.launcher = ["nsenter", "--target", str(self.process.pid), *user_options, "--net", "--mount"]

    def close(self):
        self.process.communicate()
        shutil.rmtree(self.directory, ignore_errors=True)

    def reset(self, resolver_settings=DEFAULT_RESOLVER):
        (self.directory / "resolv.conf").write_text(resolver_settings)
        for name in ("dns", "http", "proxy"):
            (self.directory / f"{name}.log").write_text("")

    def read_log(self, name):
        return (self.directory / f"{name}.log").read_text().splitlines()

    def publish(self, name, content):
        path = self.document_root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def append_log(name, line):
    with open(f"{name}.log", "a") as log:
        log.write(line + "\n")


def answer_dns_query(query):
    labels, offset = [], 12
    while query[offset]:
        labels.append(query[offset + 1 : offset + 1 + query[offset]].decode())
        offset += query[offset] + 1
    name, (record_type,) = ".".join(labels), struct.unpack_from("!H", query, offset + 1)
    line = f"{name} {record_type} {len(query) - offset - 5}"
    family = socket.AF_INET if record_type == 1 else socket.AF_INET6
    addresses = [address for address in ZONE.get(name, []) if (":" in address) == (family == socket.AF_INET6)]
    index = min(Path("dns.log").read_text().splitlines().count(line), len(addresses) - 1)
    append_log("dns", line)
    flags = 0x8180 if name in ZONE else 0x8183
    response = query[:2] + struct.pack("!5H", flags, 1, bool(addresses), 0, 0) + query[12 : offset + 5]
    if addresses:
        data = socket.inet_pton(family, addresses[index])
        response += struct.pack("!3HIH", 0xC00C, record_type, 1, 0, len(data)) + data
    return response


class DnsDatagramHandler(socketserver.BaseRequestHandler):
    def handle(self):
        query, server = self.request
        server.sendto(answer_dns_query(query), self.client_address)


class DnsStreamHandler(socketserver.StreamRequestHandler):
    def handle(self):
        while header := self.rfile.read(2):
            response = answer_dns_query(self.rfile.read(int.from_bytes(header, "big")))
            self.wfile.write(len(response).to_bytes(2, "big") + response)


class WebHandler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_request(self, *_):
        append_log("http", f"{self.headers['Host']} {self.path}")

    def do_GET(self):
        if not self.path.startswith("/zeros/"):
            super().do_GET()
            return
        block_count = int(self.path.removeprefix("/zeros/"))
        self.send_response(200)
        self.send_header("Content-Length", str(block_count * len(ZERO_BLOCK)))
        self.end_headers()
        for _ in range(block_count):
            self.wfile.write(ZERO_BLOCK)


class TlsHandler(WebHandler):
    def setup(self):
        self.request = self.server.context.wrap_socket(self.request, server_side=True)
        super().setup()


def copy_both_ways(first, second):
    peers = {first: second, second: first}
    with second:
        poller = select.poll()
        for peer in peers:
            poller.register(peer, select.POLLIN)
        while peers:
            ready = {descriptor for descriptor, _ in poller.poll()}
            for source in [peer for peer in peers if peer.fileno() in ready]:
                if data := source.recv(1 << 18):
                    peers[source].sendall(data)
                else:
                    poller.unregister(source)
                    peers.pop(source).shutdown(socket.SHUT_WR)


def connect_for_proxy(host, port):
    """Unlike the name server, the proxies know proxied.example.com."""
    return socket.create_connection((ZONE.get(host, [ALLOWED_ADDRESS])[0], port))


class HttpProxyHandler(http.server.BaseHTTPRequestHandler):
    """Like Squid's default configuration, it opens tunnels only to port 443."""

    def log_request(self, *_):
        append_log("proxy", f"{self.command} {self.path}")

    def check_login(self):
        is_valid = self.headers["Proxy-Authorization"] == "Basic " + base64.b64encode(PROXY_LOGIN.encode()).decode()
        if not is_valid:
            self.send_error(407)
        return is_valid

    def do_CONNECT(self):
        host, port = self.path.rsplit(":", 1)
        if port != "443":
            self.send_error(403)
        elif self.check_login():
            self.send_response(200)
            self.end_headers()
            copy_both_ways(self.request, connect_for_proxy(host, 443))

    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        if self.check_login():
            self.log_request()
            with connect_for_proxy(url.hostname, url.port or 80) as server:
                server.sendall(f"GET {url.path} HTTP/1.1\r\nHost: {url.netloc}\r\nConnection: close\r\n\r\n".encode())
                shutil.copyfileobj(server.makefile("rb"), self.wfile)

    def do_POST(self):
        """Echoes all that follows the head, so that a smuggled request would show."""
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.rfile.read())


class SocksHandler(socketserver.StreamRequestHandler):
    def read_string(self):
        return self.rfile.read(self.rfile.read(1)[0]).decode()

    def handle(self):
        self.rfile.read(1)
        self.read_string()
        self.wfile.write(b"\5\2")
        self.rfile.read(1)
        self.wfile.write(b"\1\0" if f"{self.read_string()}:{self.read_string()}" == PROXY_LOGIN else b"\1\1")
        self.rfile.read(4)
        host, port = self.read_string(), int.from_bytes(self.rfile.read(2), "big")
        append_log("proxy", f"SOCKS {host}:{port}")
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        copy_both_ways(self.request, connect_for_proxy(host, port))


class SshHandler(socketserver.BaseRequestHandler):
    """The test writes sshd_config."""

    def handle(self):
        command = ["/usr/sbin/sshd", "-i", "-e", "-f", Path("sshd_config").resolve()]
        subprocess.run(command, stdin=self.request, stdout=self.request, check=False)


class StreamServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, address, handler):
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, handler)


def configure_namespace():
    run = functools.partial(subprocess.run, check=True, capture_output=True)
    addresses = (ALLOWED_ADDRESS, OTHER_ADDRESS, NAME_SERVER, PROXY_ADDRESS, IPV6_ADDRESS)
    commands = "link set lo up\n" + "".join(f"address add {address} dev lo\n" for address in addresses)
    run([shutil.which("ip") or "/sbin/ip", "-batch", "-"], input=commands.encode())
    for name, text in {"resolv.conf": DEFAULT_RESOLVER, "hosts": HOSTS}.items():
        Path(name).write_text(text)
        run(["mount", "--bind", name, f"/etc/{name}"])
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    names = ",".join(f"DNS:{name}" for name in [*ZONE, "proxied.example.com"])
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock"
    run([*request.split(), "-addext", f"subjectAltName={names}", "-keyout", "key", "-out", "certificate.crt"])


def main():
    os.chdir(sys.argv[1])
    configure_namespace()
    _, descriptor_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptor_limit, descriptor_limit))
    Path("www").mkdir()
    Path("www/hello").write_text("hello\n")
    Path("dns.log").touch()
    web, tls = (functools.partial(handler, directory="www") for handler in (WebHandler, TlsHandler))
    StreamServer.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    StreamServer.context.load_cert_chain("certificate.crt", "key")
    name_server = socketserver.UDPServer((NAME_SERVER, 53), DnsDatagramHandler)
    name_server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
    servers = [
        name_server,
        StreamServer((NAME_SERVER, 53), DnsStreamHandler),
        StreamServer((PROXY_ADDRESS, 3128), HttpProxyHandler),
        StreamServer((PROXY_ADDRESS, 1080), SocksHandler),
        StreamServer(("127.0.0.1", LOOPBACK_PORT), web),
    ]
    for address in (ALLOWED_ADDRESS, OTHER_ADDRESS, IPV6_ADDRESS):
        handlers = {22: SshHandler, 80: web, 443: tls, LOOPBACK_PORT: web}
        servers += [StreamServer((address, port), handler) for port, handler in handlers.items()]
    for server in servers:
        threading.Thread(target=server.serve_forever, daemon=True).start()
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
