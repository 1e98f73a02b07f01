"""A network policy around real programs, against servers that these tests start."""

import io
import json
import os
import shutil
import tarfile
from urllib.parse import quote

import pytest

import anyshell
from anyshell import NetworkPolicy, Unsupported
from tests.runtimes import services, sites
from tests.runtimes.wheels import build_wheel

GET = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode(), end='')"
SECRET = "made-up-token"


@pytest.fixture
def site(tmp_path):
    with sites.site(tmp_path) as server:
        yield server


def jail(site, *programs, kind="jail", **policy):
    for program in ("curl", *programs):
        if not shutil.which(program, path="/usr/local/bin:/usr/bin"):
            services.missing(f"no {program} in the system's folders")
    return services.open_on(kind, network=site.policy(**policy), env={"U": site.url})


@pytest.mark.parametrize("runtime", ["memory", *services.CONFINED])
def test_https_is_judged_alike_everywhere(runtime, site):
    policy = site.policy(headers={site.url: {"Authorization": f"Bearer {SECRET}"}})
    get = "curl -fsS" if runtime == "memory" else f'python3 -c "{GET}"'
    with services.open_on(runtime, network=policy) as box:
        assert box.run(f"{get} {site.url}/v1/hello")[:3] == (0, b"hello\n", b"")
        refused = box.run(f"{get} {site.url}/admin")
        assert refused.exit_code and f"allows only URLs under {site.url}/v1/" in refused.stderr
        assert f"{site.url}/v1/" in box.describe().network
        assert SECRET not in box.run("env").stdout
    assert [(path, headers["Authorization"]) for _, path, headers in site.seen] == [
        ("/v1/hello", f"Bearer {SECRET}")
    ]


@pytest.mark.parametrize("runtime", services.CONFINED)
def test_a_named_loopback_port_is_outside_and_the_others_are_the_sandboxs_own(runtime, tmp_path):
    with (
        sites.site(tmp_path, secure=False) as named,
        sites.site(tmp_path, secure=False) as other,
        services.open_on(runtime, network=named.policy(), files={"v1/hello": "own\n"}) as box,
    ):
        get = f'python3 -c "{GET}"'
        assert box.run(f"{get} {named.url}/v1/hello").stdout == "hello\n"
        assert "refused" in box.run(f"{get} {other.url}/v1/hello").stderr
        box.run(f"python3 -m http.server {other.server_port} >/dev/null 2>&1 &")
        own = box.run(f"until {get} {other.url}/v1/hello; do sleep 0.1; done", timeout=30)
        assert (own.stdout, other.seen) == ("own\n", [])


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ("$U/admin", "only URLs under"),
        ("--path-as-is $U/v1/../admin", "only URLs under"),
        ("https://other.example.test/", "only URLs under"),
        ("http://other.example.test/", "only URLs under"),
        ("-X DELETE $U/v1/hello", "only GET, HEAD, not DELETE"),
        ("-H 'X-HTTP-Method-Override: DELETE' $U/v1/hello", "not DELETE"),
        ("-H 'Host: other.example.test' $U/v1/hello", "Host header"),
    ],
)
def test_a_refusal_reaches_the_model_even_from_a_silent_program(site, request_, reason):
    with jail(site) as box:
        for result in (box.run(f"curl -fs {request_}"), box.session().run(f"curl -fs {request_}")):
            assert (result.exit_code, result.stdout) == (22, "") and reason in result.notice
        assert box.run("true").notice == ""
    assert not site.seen


def test_each_redirect_is_judged_for_real_programs(site):
    with jail(site) as box:
        assert box.run(f"curl -fsL $U/v1/to/{quote('/v1/hello', '')}").stdout == "hello\n"
        assert box.run(f"curl -fsL $U/v1/to/{quote('/admin', '')}").exit_code == 22
    assert "/admin" not in [path for _, path, _ in site.seen]


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        ({"private": ()}, "private address"),
        ({"ca_file": None}, "CERTIFICATE_VERIFY_FAILED"),
        ({"max_bytes": 3}, "limit of 3 bytes"),
    ],
)
def test_the_host_checks_the_address_the_certificate_and_the_size(site, policy, reason):
    with jail(site, **policy) as box:
        result = box.run("curl -kfs $U/v1/hello")
        assert (result.exit_code, result.stdout) == (22, "") and reason in result.notice


def test_a_certificate_for_another_name_is_refused_on_a_kept_connection(site):
    other = site.url.replace("api.", "other.")
    with jail(site, allow=[site.url, other], private=["127.0.0.1"]) as box:
        result = box.run(f"curl -fs $U/v1/hello $U/v1/hello {other}/v1/hello")
        assert result.stdout == "hello\n" * 2 and "mismatch" in result.notice
    assert len(site.connections) == 1


def test_an_echoed_secret_is_masked_even_when_compressed(site):
    with jail(site, headers={site.url: {"X-Key": SECRET}}) as box:
        echoed = json.loads(box.run("curl -fs --compressed $U/v1/headers").stdout)
    assert echoed["X-Key"] == "*" * len(SECRET)


def test_large_bodies_and_many_connections_arrive_whole(site):
    content = os.urandom(6 << 20)
    with jail(site, methods=["GET", "HEAD", "PUT"]) as box:
        assert box.run("curl -fs -T - $U/v1/echo", stdin=content, max_output=None)[1] == content
        assert "Content-Length: 6" in box.run("curl -fsI $U/v1/hello").stdout
        many = box.run("curl -fsZ --parallel-immediate --parallel-max 5 $U/v1/hello?[1-40]")
        assert many.stdout == "hello\n" * 40


@pytest.mark.parametrize("kind", services.JAILS)
def test_git_clones(site, kind):
    services.require_git()
    source = site.folder / "source"
    services.run("git", "init", "-q", source)
    (source / "file").write_text("cloned\n")
    services.run("git", "add", ".", cwd=source)
    services.run("git", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m.", cwd=source)
    services.run("git", "clone", "-q", "--bare", source, site.folder / "it.git")
    with jail(site, "git", kind=kind, methods=["GET", "POST"]) as box:
        assert box.run("git clone -q $U/v1/it.git && cat it/file")[:3] == (0, b"cloned\n", b"")


@pytest.mark.parametrize("kind", services.JAILS)
def test_npm_installs(site, kind):
    manifest = {"name": "tiny", "version": "1.0.0"}
    with tarfile.open(site.folder / "tiny.tgz", "w:gz") as archive:
        for name, text in {
            "package.json": json.dumps(manifest),
            "index.js": "console.log(7)",
        }.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    versions = {"1.0.0": {**manifest, "dist": {"tarball": f"{site.url}/v1/tiny.tgz"}}}
    (site.folder / "tiny").write_text(json.dumps({"name": "tiny", "versions": versions}))
    with jail(site, "npm", kind=kind) as box:
        result = box.run(
            "npm install --no-audit --registry $U/v1/ tiny && node -e 'require(\"tiny\")'"
        )
        assert result.stdout.endswith("\n7\n"), result


@pytest.mark.parametrize("kind", services.JAILS)
def test_pip_installs_and_requests_works(site, kind):
    pytest.importorskip("requests")
    (site.folder / "simple" / "tiny").mkdir(parents=True)
    build_wheel(site.folder / "simple" / "tiny")
    with services.open_on(kind, network=site.policy(), python_packages=["requests"]) as box:
        result = box.run(f"pip install -q --index-url {site.url}/v1/simple/ tiny && tiny")
        assert result[:2] == (0, b"tiny for any\n")
        code = f"import requests; print(requests.get('{site.url}/v1/hello').text, end='')"
        assert box.run_code(code).stdout == "hello\n"


def test_a_policy_needs_python_on_the_far_side(site):
    with pytest.raises(Unsupported, match="needs Python"):
        anyshell.open("docker", image=services.busybox(), network=site.policy())


def test_a_container_with_a_policy_has_no_network(site):
    with services.open_on("docker", network=site.policy()) as box:
        mode = services.run("docker", "inspect", "-f{{.HostConfig.NetworkMode}}", box.container)
    assert mode == "none\n"


def test_a_bad_authority_file_is_refused_at_once(tmp_path):
    (tmp_path / "text").write_text("no certificate")
    for name in ("text", "missing"):
        with pytest.raises(ValueError, match="not a PEM file"):
            NetworkPolicy([], ca_file=tmp_path / name)
