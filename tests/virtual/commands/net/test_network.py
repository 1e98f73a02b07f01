"""curl and wget against servers that these tests start on loopback. No name is really looked up."""

import gzip
import json
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from urllib.parse import unquote

import pytest

import anyshell
from anyshell import NetworkPolicy
from anyshell.sandbox.network import Place, is_public
from tests.oracle import require_real


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode("latin-1")
        self.server.seen.append((self.command, self.path, dict(self.headers)))
        status, headers, content = 200, {}, b"hello\n"
        if "/to/" in self.path:
            status, headers = 302, {"Location": unquote(self.path.partition("/to/")[2])}
        elif self.path.endswith("/missing"):
            status = 404
        elif self.path.endswith("/bomb"):
            headers, content = {"Content-Encoding": "gzip"}, gzip.compress(bytes(1 << 22))
        elif self.path.endswith("/slow"):
            time.sleep(2)
        elif "/echo" in self.path:
            echoed = [self.command, self.path, sorted(self.headers.items()), body]
            content = json.dumps(echoed).encode()
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer


def serve():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


server = pytest.fixture(serve, name="server")
other = pytest.fixture(serve, name="other")


def networked(*allow, **policy):
    policy.setdefault("resolver", lambda host, port: ["127.0.0.1"])
    return anyshell.open(network=NetworkPolicy(allow, **policy))


@pytest.mark.parametrize(
    "script",
    [
        "curl -s $U/a; curl -si $U/a; curl -sI $U/a",
        "curl -s $U/echo -d a=1 -d @f --data-urlencode 'q=a b&c' -H 'X-A: b' -u me:pw -e there",
        "curl -s $U/echo --json @f; curl -sG $U/echo -d a=1; curl -s -X DELETE $U/echo -A me",
        "curl -s $U/echo --data-binary @- < f -H 'Accept:' -b a=1",
        "curl -s $U/echo -F a=1 -F 'up=@f;type=text/x'",
        "curl -s $U/to/%2Fa -w '%{http_code} %{redirect_url}\\n'",
        "curl -sL -d x $U/to/%2Fecho -D - -w '%{num_redirects} %{url_effective}'",
        "curl -sSf $U/missing; echo $?; curl -s --fail-with-body $U/missing; echo $?",
        "curl -s -o d/x --create-dirs $U/a -O $U/b.txt; cat d/x b.txt",
        "wget -q $U/a.txt $U/a.txt $U/ -P d; ls d; wget -qO- $U/a; wget -q $U/missing; echo $?",
        "wget -q --spider $U/a; echo $?; wget -q -O out $U/a $U/to/%2Fb; cat out",
    ],
)
def test_the_real_programs_agree(server, script, tmp_path):
    require_real("curl", "wget")
    env, content = {"U": server.url}, "one\ntwo\n"
    (tmp_path / "f").write_text(content)
    real = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, capture_output=True)
    with networked(server.url, methods=["GET", "HEAD", "POST", "DELETE"]) as box:
        box.write_text("f", content)
        ours = box.run(script, env=env)

    def steady(output):
        return re.sub(rb"-{24}[0-9a-f]{16}", b"BOUNDARY", output)

    assert steady(ours.stdout_bytes) == steady(real.stdout)
    assert (ours.stderr_bytes, ours.exit_code) == (real.stderr, real.returncode)


def test_there_is_no_network_by_default(box, server):
    assert box.run(f"curl -s {server.url}").exit_code == 7 and not server.seen
    result = box.run("curl -s docs.test 2>/dev/null")
    assert result.exit_code == 6 and "no network" in result.stderr


@pytest.mark.parametrize(
    "request_",
    [
        "$U/private",
        "$U/docs-private",
        "$U/docs/../private",
        "$U/docs/%2e%2e/private",
        "$U/docs/..%2fprivate",
        "$U/docs/..%255cprivate",
        "-d x $U/docs/a",
        "-H 'Host: elsewhere.test' $U/docs/a",
        "-H 'X-HTTP-Method-Override: DELETE' $U/docs/a",
    ],
)
def test_what_the_policy_does_not_allow_is_refused_aloud(server, request_):
    with networked(f"{server.url}/docs") as box:
        result = box.run(f"curl -s {request_} 2>/dev/null", env={"U": server.url})
    assert result.exit_code == 7 and "refused" in result.stderr and not server.seen


def test_each_redirect_is_judged(server, other):
    with networked(server.url) as box:
        for program in ("curl -sL", "wget -qO-"):
            assert "refused" in box.run(f"{program} {server.url}/to/{other.url}/a").stderr
    assert not other.seen


def test_a_private_address_must_be_named(server):
    url = f"http://docs.test:{server.server_port}"
    with networked(url) as box:
        assert "private address" in box.run(f"curl {url}/a").stderr and not server.seen
    with anyshell.open(network=True) as box:
        assert box.run(f"curl {server.url}/a").exit_code == 7 and not server.seen
    for name in ("docs.test", "127.0.0.0/8"):
        with networked(url, private=[name]) as box:
            assert box.run(f"curl {url}/a").stdout == "hello\n"
    assert server.seen[-1][2]["Host"] == url.removeprefix("http://")


def test_the_address_that_was_judged_is_the_one_connected_to(server):
    lookups = []
    url = f"http://docs.test:{server.server_port}"

    def resolver(host, port):
        lookups.append(host)
        return ["127.0.0.2", "127.0.0.1"]

    with networked(url, private=["127.0.0.1"], resolver=resolver) as box:
        assert box.run(f"curl {url}/a").stdout == "hello\n"
    assert lookups == ["docs.test"]


@pytest.mark.parametrize(
    "address", ["10.1.2.3", "100.64.0.1", "169.254.1.1", "::1", "::ffff:10.0.0.1", "64:ff9b::a00:1"]
)
def test_private_addresses_are_known_in_any_form(address):
    assert not is_public(ip_address(address))


def test_a_wildcard_covers_only_subdomains():
    prefix = Place.prefix("https://*.example.test")
    assert prefix.covers(Place("https", "a.example.test", 443, "/"))
    assert not prefix.covers(Place("https", "badexample.test", 443, "/"))


def test_secret_headers_stay_outside_and_with_their_origin(server, other):
    headers = {server.url: {"Authorization": "Bearer s3cret-token"}}
    with networked(server.url, other.url, headers=headers) as box:
        result = box.run(
            f"curl -v {server.url}/echo; curl -L {server.url}/to/{other.url}/echo; env"
        )
        shown = result.stdout + result.stderr + anyshell.tools.bash(box).description
    assert server.seen[0][2]["Authorization"] == "Bearer s3cret-token"
    assert "s3cret" not in shown and "Authorization" not in other.seen[0][2]


def test_size_and_time_limits(server):
    with networked(server.url, max_bytes=1 << 20, timeout=0.5) as box:
        assert box.run(f"curl --compressed {server.url}/bomb").exit_code == 63
        assert box.run(f"curl {server.url}/slow").exit_code == 28
        assert box.run(f"curl {server.url}/slow", timeout=0.1).timed_out


def test_html_to_markdown(box):
    page = (
        "<head><title>x</title></head><h1>Title</h1><script>no()</script>"
        '<ul><li><a href="/a">link</a></ul><pre><code class="language-py">a = 1</code></pre>'
    )
    converted = box.run("html-to-markdown", stdin=page).stdout
    assert converted == "# Title\n\n- [link](/a)\n\n```py\na = 1\n```\n"
