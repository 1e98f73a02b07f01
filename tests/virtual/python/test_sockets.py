"""Sockets and `ssl` in the sandbox's Python."""

import datetime
import socket
import time

import pytest
import trustme

import anyshell
from tests.oracle import assert_same
from tests.runtimes.sites import HOST, site

PROLOGUE = """
import asyncio, os, select, socket, ssl, stat, threading, time
def attempt(*actions):
    for action in actions:
        try: print(action())
        except Exception as error: print(type(error).__name__, getattr(error, "errno", ""))
def pair():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return socket.create_connection(server.getsockname()), server.accept()[0]
"""
PROGRAMS = {
    "addresses": """
s = socket.socket(); print(s.getsockname(), s.family, s.type, s.proto, s.getblocking())
s.bind(("", 7000)); s.listen(); t = socket.socket()
attempt(lambda: t.bind(("127.0.0.1", 7000)), lambda: t.bind(("192.0.2.1", 0)), t.getpeername,
        lambda: t.bind(("", 70000)), lambda: t.bind("a"), lambda: s.bind(("", 7001)), t.accept,
        lambda: t.connect(("127.0.0.1", 7001)), lambda: t.connect_ex(("127.0.0.1", 7001)),
        lambda: t.recv(1), lambda: t.send(b"a"), lambda: t.shutdown(2),
        lambda: t.connect(("127.0.0.2", 7000)), lambda: t.connect(("127.0.0.1", 7000)))
a, address = s.accept(); print(a.getsockname(), address == t.getsockname(), t.getpeername())
print([s.getsockopt(socket.SOL_SOCKET, it) for it in (socket.SO_TYPE, socket.SO_ACCEPTCONN)])
t.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1); print(t.getsockopt(6, 1))
print(stat.S_ISSOCK(os.fstat(t.fileno()).st_mode), socket.socket(fileno=os.dup(t.fileno())).type)
t.close(); attempt(lambda: t.recv(1), t.getsockname, lambda: socket.socket(fileno=1))
""",
    "names": """
print(socket.getaddrinfo("127.0.0.1", 80), socket.getaddrinfo(None, 1, 2, 1, 0, socket.AI_PASSIVE))
print(socket.getaddrinfo("::1", "443", type=socket.SOCK_STREAM), socket.gethostbyname("127.1"))
print(socket.inet_ntop(socket.AF_INET6, socket.inet_pton(socket.AF_INET6, "0::01")))
attempt(lambda: socket.getaddrinfo("a", 1, flags=socket.AI_NUMERICHOST),
        lambda: socket.getaddrinfo("127.0.0.1", "nothing"), lambda: socket.inet_aton("a"),
        lambda: socket.getnameinfo(("127.0.0.1", 80), 3), lambda: socket.htons(1))
""",
    "streams": """
a, b = pair(); a.sendall(b"hello"); print(b.recv(2, socket.MSG_PEEK), b.recv(3), b.recvfrom(9))
b.settimeout(0.01); attempt(lambda: b.recv(1)); b.setblocking(False); attempt(lambda: b.recv(1))
b.setblocking(True); attempt(lambda: b.recv(1, socket.MSG_DONTWAIT), lambda: b.send("a"))
data = os.urandom(9 << 20); threading.Thread(target=a.sendall, args=[data]).start()
print(b.recv(len(data), socket.MSG_WAITALL) == data)
open("f", "wb").write(b"a\\nb\\n"); a.sendfile(open("f", "rb")); a.shutdown(socket.SHUT_WR)
print(b.makefile().readlines(), b.send(b"x"), a.recv_into(bytearray(4)))
attempt(lambda: a.send(b"a"))
a, b = pair(); b.close(); attempt(lambda: a.recv(1), lambda: a.send(b"a"), lambda: a.send(b"a"))
a, b = pair(); a.send(b"unread"); b.close(); attempt(lambda: a.recv(1), lambda: a.recv(1))
a, b = pair(); a.settimeout(0.05); attempt(lambda: a.sendall(bytes(30 << 20)))
print(select.select([a, b], [a, b], [], 0) == ([b], [b], []))
a, b = pair(); b.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes([1, 0, 0, 0, 0, 0, 0, 0]))
b.close(); attempt(lambda: a.recv(1))
""",
    "connecting without waiting": """
server = socket.create_server(("127.0.0.1", 7000))
for port in (7000, 7001):
    s = socket.socket(); s.setblocking(False); attempt(lambda: s.connect(("127.0.0.1", port)))
    print(len(select.select([], [s], [], 1)[1]), s.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
""",
    "datagrams": """
a, b = socket.socket(type=socket.SOCK_DGRAM), socket.socket(type=socket.SOCK_DGRAM)
a.bind(("127.0.0.1", 7000)); [b.sendto(it, ("127.0.0.1", 7000)) for it in (b"one", b"", b"three")]
print(a.recv(2), a.recv(9)); data, sender = a.recvfrom(9); a.sendto(data, sender)
print(b.recvfrom(9))
attempt(lambda: b.send(b"a"), lambda: b.sendto(bytes(70000), sender), a.listen)
b.connect(("127.0.0.1", 7001)); b.send(b"a"); attempt(lambda: b.recv(1))
""",
    "unix": """
s = socket.socket(socket.AF_UNIX); s.bind("s"); s.listen(); c = socket.socket(socket.AF_UNIX)
attempt(lambda: socket.socket(socket.AF_UNIX).bind("s"), lambda: c.connect("no"), lambda: open("s"))
os.rename("s", "t"); c.connect("t"); a, address = s.accept(); c.send(b"hi")
print(repr(address), a.recv(9), c.getpeername(), stat.S_ISSOCK(os.stat("t").st_mode))
s.close(); attempt(lambda: socket.socket(socket.AF_UNIX).connect("t"))
a, b = socket.socketpair(type=socket.SOCK_DGRAM); a.send(b"1"); a.send(b"2"); print(b.recv(9))
a, b = socket.socketpair(); b.close(); attempt(lambda: a.recv(1), lambda: a.send(b"a"))
import subprocess
a, b = socket.socketpair(); subprocess.run(["echo", "child"], stdout=b); print(a.recv(9))
""",
    "asyncio": """
async def shout(reader, writer):
    writer.write((await reader.read()).upper()); await writer.drain(); writer.close()
async def call(n):
    reader, writer = await asyncio.open_connection("127.0.0.1", 7000)
    writer.write(b"a" * n); writer.write_eof()
    return (await reader.read()).count(b"A")
async def main():
    async with await asyncio.start_server(shout, "127.0.0.1", 7000):
        print(await asyncio.gather(*map(call, (0, 1, 3_000_000))))
    await call(1)
attempt(lambda: asyncio.run(main()))
""",
    "contexts": """
c = ssl.create_default_context(); print(c.verify_mode, c.check_hostname, c.protocol)
attempt(lambda: setattr(c, "verify_mode", ssl.CERT_NONE), lambda: c.load_cert_chain("no"),
        lambda: c.wrap_socket(socket.socket()))
c.options |= ssl.OP_NO_TICKET; print(ssl.OP_NO_TICKET in c.options, len(ssl.RAND_bytes(3)))
a, b = pair(); b.send(b"HTTP/1.1 400 Bad request\\r\\n\\r\\n")
try: c.wrap_socket(a, server_hostname="a")
except ssl.SSLError as error: print(error.reason)
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_linux_agrees(name):
    assert_same("python3 -W ignore -", stdin=PROLOGUE + PROGRAMS[name], needs=["python3"])


TLS = """
server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH); server.load_cert_chain("own.pem")
server.set_alpn_protocols(["h2", "http/1.1"])
client = ssl.create_default_context(cafile="ca.pem"); client.set_alpn_protocols(["http/1.1"])
async def echo(reader, writer):
    writer.write(await reader.readexactly(3_000_000)); await writer.drain(); writer.close()
def blocking():
    plain = socket.create_connection(("localhost", 7000))
    with client.wrap_socket(plain, server_hostname=NAME) as s:
        s.sendall(bytes(3_000_000))
        names = s.getpeercert()["subjectAltName"]
        return len(s.makefile("rb").read()), s.selected_alpn_protocol(), names
async def main():
    async with await asyncio.start_server(echo, "localhost", 7000, ssl=server):
        try: print(*await asyncio.to_thread(blocking))
        except ssl.SSLCertVerificationError as error: print(error.verify_code)
asyncio.run(main())
"""


@pytest.mark.parametrize(
    ("name", "fault", "printed"),
    [
        ("a.example.test", "", "3000000 http/1.1 (('DNS', '*.example.test'),)"),
        ("example.test", "", "62"),
        ("a.example.test", "stranger", "20"),
        ("a.example.test", "expired", "10"),
    ],
)
def test_tls_on_the_loopback(name, fault, printed):
    root = trustme.CA()
    issuer = trustme.CA() if fault == "stranger" else root.create_child_ca()
    until = datetime.datetime(2001, 1, 1) if fault == "expired" else None
    own = issuer.issue_cert("*.example.test", not_after=until).private_key_and_cert_chain_pem
    with anyshell.open(files={"own.pem": own.bytes(), "ca.pem": root.cert_pem.bytes()}) as box:
        result = box.run_code(f"NAME = {name!r}{PROLOGUE}{TLS}")
    assert result.stdout == f"{printed}\n", result.stderr


CLIENTS = {
    "urllib": "from urllib.request import urlopen\nget = lambda url: urlopen(url).read()",
    "requests": "import requests\nget = lambda url, s=requests.Session(): s.get(url).content",
    "httpx": "import httpx\nget = lambda url: httpx.get(url, follow_redirects=True).content",
    "asyncio": """import asyncio, httpx
async def fetch(url):
    async with httpx.AsyncClient(follow_redirects=True) as client:
        return (await client.get(url)).content
get = lambda url: asyncio.run(fetch(url))""",
}


@pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_reaches_exactly_what_the_policy_allows(client, secure, tmp_path):
    code = f"""{CLIENTS[client]}
import sys
for path in "v1/hello", "v1/big", "admin", "v1/to/%2Fv1%2Fhello", "v1/to/%2Fadmin", "v1/hello":
    try: print(len(get(f"{{sys.argv[1]}}/{{path}}")))
    except Exception: print("failed")
"""
    with site(tmp_path, secure=secure) as server:
        (server.folder / "big").write_bytes(bytes(3_000_000))
        policy = server.policy(headers={f"{server.url}/v1/": {"X-Key": "s3cret-token"}})
        with anyshell.open(network=policy, python_packages=["requests", "httpx"]) as box:
            result = box.run(f"python - {server.url}", stdin=code)
    assert result.stdout.split() == ["6", "3000000", "failed", "6", "failed", "6"], result.stderr
    assert "the network policy allows only" in result.stderr
    assert all(path.startswith("/v1/") and sent["X-Key"] for _, path, sent in server.seen)


def test_a_body_goes_out_whole(tmp_path):
    code = """
import requests, sys
for body in b"a" * 3_000_000, iter([b"in ", b"pieces"]), b"":
    print(len(requests.post(sys.argv[1], data=body).content))
print(requests.head(sys.argv[1].replace("echo", "hello")).headers["Content-Length"])
"""
    with site(tmp_path) as server:
        policy = server.policy(methods=["POST", "HEAD"])
        with anyshell.open(network=policy, python_packages=["requests"]) as box:
            result = box.run(f"python - {server.url}/v1/echo", stdin=code)
    assert result.stdout.split() == ["3000000", "9", "0", "6"], result.stderr


@pytest.mark.parametrize("verify", [True, False])
def test_the_host_checks_an_outside_certificate_whatever_the_program_says(verify, tmp_path):
    with (
        site(tmp_path) as server,
        anyshell.open(network=server.policy(ca_file=None), python_packages=["requests"]) as box,
    ):
        result = box.run_code(
            f"import requests; requests.get('{server.url}/v1/hello', verify={verify})"
        )
    assert "requests.exceptions.SSLError" in result.stderr and not server.seen


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (b"HELO there\r\n\r\n", "only HTTP/1.1 requests"),
        (b"CONNECT a.test:22 HTTP/1.1\r\nHost: a.test\r\n\r\n", "only HTTP/1.1 requests"),
        (b"GET /v1/hello HTTP/1.1\r\nHost: other.test\r\n\r\n", "the Host header"),
        (b"DELETE /v1/hello HTTP/1.0\r\n\r\n", "not DELETE"),
        (b"GET /v1/../admin HTTP/1.0\r\n\r\n", "allows only URLs"),
    ],
)
def test_no_raw_bytes_leave(sent, reason, tmp_path):
    with site(tmp_path, secure=False) as server, anyshell.open(network=server.policy()) as box:
        connect = f"socket.create_connection(('127.0.0.1', {server.server_port}))"
        result = box.run_code(f"import socket; s = {connect}; s.send({sent}); s.recv(9)")
    assert result.exit_code == 1 and reason in result.stderr and not server.seen


@pytest.mark.parametrize("place", ["{url}/admin", "http://a.test/"])
def test_the_exception_itself_gives_the_reason(place, tmp_path):
    with site(tmp_path, secure=False) as server, anyshell.open(network=server.policy()) as box:
        opening = f"u.urlopen({place.format(url=server.url)!r})"
        code = f"import urllib.request as u\ntry: {opening}\nexcept u.URLError as e: print(e)"
        assert "is refused" in box.run_code(code).stdout


def test_only_a_name_that_the_policy_lists_is_looked_up(tmp_path):
    asked = []
    code = f"import socket; print(socket.gethostbyname({HOST!r})); socket.gethostbyname('a.test')"
    with site(tmp_path) as server:
        policy = server.policy(resolver=lambda host, port: asked.append(host) or ["127.0.0.1"])
        with anyshell.open(network=policy) as box:
            result = box.run_code(code)
    assert (result.stdout, asked) == ("127.0.0.1\n", [HOST]) and "is refused" in result.stderr


def test_a_port_of_the_host_that_the_policy_does_not_name_is_the_sandboxs_own(tmp_path):
    with site(tmp_path, secure=False) as server, socket.create_server(("127.0.0.1", 0)) as other:
        other.setblocking(False)
        code = f"import socket; print(socket.socket().connect_ex({other.getsockname()}))"
        for network in (False, True, server.policy()):
            with anyshell.open(network=network) as box:
                assert box.run_code(code).stdout == "111\n"
        with pytest.raises(BlockingIOError):
            other.accept()


def test_a_free_port_is_never_one_that_leads_outside():
    code = "import socket; print(socket.create_server(('', 0)).getsockname()[1])"
    with anyshell.open() as box:
        first = box.run_code(code).stdout.strip()
    with anyshell.open(network=anyshell.NetworkPolicy(f"http://127.0.0.1:{first}")) as box:
        assert int(box.run_code(code).stdout) != int(first)


def test_an_outside_server_that_is_down_refuses_the_connection():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = unused.getsockname()
        with anyshell.open(network=anyshell.NetworkPolicy("http://{}:{}".format(*address))) as box:
            result = box.run_code(f"import socket; print(socket.socket().connect_ex({address}))")
    assert result.stdout == "111\n"


def test_a_program_gives_up_on_a_silent_server():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = "http://{}:{}".format(*silent.getsockname())
        with anyshell.open(network=anyshell.NetworkPolicy(url)) as box:
            began = time.monotonic()
            result = box.run_code(f"import urllib.request as u; u.urlopen('{url}', timeout=0.2)")
    assert "TimeoutError" in result.stderr and time.monotonic() - began < 30


def test_unread_data_counts_against_the_memory_limit():
    code = """
import socket
pairs = []
try:
    while True:
        pairs.append(socket.socketpair()); pairs[-1][0].sendall(bytes(1 << 20))
except OSError as error:
    print(error.strerror, len(pairs))
"""
    with anyshell.open(limits=anyshell.Limits(memory=64 << 20)) as box:
        assert (
            box.run_code(code).stdout
            == box.run_code(code).stdout
            == "No buffer space available 16\n"
        )


def test_a_socket_file_does_not_stop_saving_the_workspace(tmp_path):
    (tmp_path / "project").mkdir()
    with anyshell.open(mounts={"/workspace": str(tmp_path / "project")}) as box:
        box.run("python -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"s\")'; echo >a")
        assert (
            box.run("test -S s && tar cf /tmp/a.tar . 2>&- && tar tf /tmp/a.tar").stdout
            == "./\n./a\n"
        )
        box.snapshot(tmp_path / "saved.tar")
        box.changes().apply()
    assert [path.name for path in (tmp_path / "project").iterdir()] == ["a"]
