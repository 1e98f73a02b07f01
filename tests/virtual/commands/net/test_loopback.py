"""The network commands against a server in the sandbox, beside the real ones in their own jail."""

from pathlib import Path

import pytest
import trustme

import anyshell
from tests.oracle import assert_same, ours

SERVER = r"""
import gzip, http.server, sys, time
from urllib.parse import unquote

class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    tries = 0

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        name, _, rest = self.path[1:].partition("/")
        status, content = 200, b"0123456789\n"
        headers = {"Last-Modified": "Wed, 01 Jan 2020 00:00:00 GMT", "ETag": '"v1"'}
        if name == "echo":
            content = f"{self.command} {self.path} {sorted(self.headers.items())} {body}\n".encode()
        elif name == "status":
            status = int(rest)
        elif name.isdigit():
            status, headers = int(name), {"Location": unquote(rest)}
        elif name == "ranged" and "Range" in self.headers:
            start = int(self.headers["Range"][6:-1])
            status, content = (206, content[start:]) if start < 11 else (416, b"")
            headers["Content-Range"] = f"bytes {start}-10/11" if content else "bytes */11"
        elif name == "flaky":
            Handler.tries += 1
            status = 503 if Handler.tries % 2 else 200
        elif name == "cookie":
            status, headers = 302, {"Set-Cookie": unquote(rest), "Location": "/echo/a"}
        elif name == "named":
            headers["Content-Disposition"] = 'attachment; filename="../given.txt"'
        elif name == "packed":
            headers["Content-Encoding"], content = "gzip", gzip.compress(content)
        elif name == "nothing":
            self.close_connection = True
            return
        elif self.headers["If-None-Match"] == '"v1"':
            status, content = 304, b""
        self.send_response_only(status)
        length = len(content) + 5 * (name in ("short", "stuck"))
        for key, value in {**headers, "Content-Length": length}.items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)
        time.sleep(9 * (name == "stuck"))
        self.close_connection |= name == "short"

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler)
server.handle_error = lambda *_: None
print(flush=True)
server.serve_forever()
"""
FILES = {"server.py": SERVER, "f": "one\ntwo\n"}
START = """U=http://127.0.0.1:8000; mkfifo /tmp/up
python3 server.py >/tmp/up 2>/dev/null & P=$!; read </tmp/up
"""
SCRIPTS = Path(__file__).with_name("against_a_server.sh").read_text("utf-8").splitlines()


@pytest.mark.parametrize("script", SCRIPTS)
def test_the_real_programs_agree(script):
    assert_same(f"{START}{script}\nkill $P", FILES, needs=("curl", "wget", "python3", "jq"))


def test_a_server_is_found_and_stopped():
    script = """
        echo $P; lsof -ti:8000; lsof -nP -i tcp:8000 -sTCP:LISTEN | awk '{print $2, $9}'
        ss -Hltnp | tr -s ' '; netstat -tlnp | awk '/LISTEN/ {print $4, $7}'
        printf 'HEAD /a HTTP/1.0\\r\\n\\r\\n' | nc localhost 8000 | head -c 15; echo
        fuser -k -TERM 8000/tcp 2>&- | xargs; wait $P
        nc -z localhost 8000; echo $?; lsof -i :8000; echo $?; ss -Hltn
    """
    pid, *lines = ours(START + script, FILES).stdout.decode().splitlines()
    assert lines == [
        *(pid, "PID NAME", f"{pid} 127.0.0.1:8000"),
        f'LISTEN 0 0 127.0.0.1:8000 0.0.0.0:* users:(("python3",pid={pid},fd=3))',
        *(f"127.0.0.1:8000 {pid}/python3", "HTTP/1.1 200 OK", pid, "1", "1"),
    ]


def test_nc_carries_a_file_between_two_jobs():
    script = """
        seq 400000 >sent; nc -l 9000 >got </dev/null &
        until nc -N localhost 9000 <sent; do sleep .01; done; wait; cmp sent got && echo same
    """
    assert ours(script).stdout == b"same\n"


def test_each_sandbox_has_its_own_loopback():
    with anyshell.open(files=FILES) as box, anyshell.open() as other:
        box.run(START)
        assert box.run("curl -s localhost:8000/a").stdout == "0123456789\n"
        assert other.run("curl -s localhost:8000/a").exit_code == 7
        with box.fork() as twin:
            assert twin.run("curl -s localhost:8000/a").exit_code == 7


def test_a_stream_shows_as_it_comes():
    script = "read -t 5 < <(curl -s $U/stuck) && echo $REPLY"
    assert ours(START + script, FILES).stdout == b"0123456789\n"


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("curl --cacert ca.pem https://localhost:8000", 0),
        ("SSL_CERT_FILE=ca.pem curl https://localhost:8000", 0),
        ("curl -k https://127.0.0.1:8000", 0),
        ("wget --ca-certificate=ca.pem https://localhost:8000", 0),
        ("curl https://localhost:8000", 60),
        ("curl --cacert other.pem https://localhost:8000", 60),
        ("curl --cacert ca.pem https://127.0.0.1:8000", 60),
        ("wget https://localhost:8000", 5),
    ],
)
def test_a_certificate_in_the_sandbox_is_checked(command, status):
    authority = trustme.CA()
    wrap = (
        "import ssl; tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)\n"
        "tls.load_cert_chain('own.pem')\n"
        "server.socket = tls.wrap_socket(server.socket, server_side=True)\nprint("
    )
    files = {
        "server.py": SERVER.replace("print(", wrap),
        "own.pem": authority.issue_cert("localhost").private_key_and_cert_chain_pem.bytes(),
        "ca.pem": authority.cert_pem.bytes(),
        "other.pem": trustme.CA().cert_pem.bytes(),
    }
    assert ours(START + command, files).exit_code == status
