"""`anyshell doctor`, `ls` and `rm`."""

import os

import pytest

import anyshell
from anyshell.cli import machines
from tests.runtimes import services
from tests.runtimes.services import run


@pytest.fixture
def nothing_remote(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    for name in ("VERCEL_TOKEN", "VERCEL_OIDC_TOKEN", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def credentials(vercel, monkeypatch):
    for name, value in vercel.options.items():
        variable = "ANYSHELL_VERCEL_URL" if name == "base_url" else f"VERCEL_{name.upper()}"
        monkeypatch.setenv(variable, value)


def verdicts(capsys):
    assert machines.doctor() == 0
    rows = (line.split(None, 2) for line in capsys.readouterr().out.splitlines())
    return {runtime: (verdict, detail) for runtime, verdict, detail in rows}


def test_doctor_says_how_to_enable_what_is_missing(nothing_remote, capsys):
    found = verdicts(capsys)
    assert found["memory"][0] == found["local"][0] == "works"
    for runtime, hint in {
        "docker": "docker",
        "kubernetes": "kubeconfig",
        "vercel": "vercel",
    }.items():
        assert found[runtime][0] == "unavailable" and hint in found[runtime][1].lower()
    assert machines.list_sandboxes() == 0 and capsys.readouterr().out == "No sandboxes.\n"


def test_doctor_finds_every_service(credentials, capsys):
    services.setting("KUBERNETES", "cluster")
    found = {runtime: verdict for runtime, (verdict, _) in verdicts(capsys).items()}
    assert found == {**dict.fromkeys(anyshell.runtimes.BUILT_IN, "works"), "strands": "registered"}


def test_ls_and_rm_see_only_ours(vercel, credentials, capsys):
    ours = [
        services.pod(),
        anyshell.DockerSandbox(image=services.busybox()),
        anyshell.open("vercel"),
    ]
    ids = [box.id for box in ours]
    for box in ours:
        box.detach()
    name = f"theirs-{os.urandom(4).hex()}"
    run("docker", "run", "-d", "--name", name, services.busybox(), "sleep", "600")
    vercel.create({"name": name}, None)
    try:
        assert machines.list_sandboxes() == 0
        listing = capsys.readouterr().out
        owners = {line.split()[0]: line.split()[-1] for line in listing.splitlines()}
        assert [owners[it] for it in ids] == ["you"] * 3 and name not in listing
        assert machines.remove([f"docker:{name}", f"vercel:{name}", "nonsense"], all=False) == 1
        assert capsys.readouterr().err.count("not a sandbox that anyshell created") == 3
        assert machines.remove(ids, all=False) == 0
        capsys.readouterr()
        machines.list_sandboxes()
        assert not set(ids) & set(capsys.readouterr().out.split())
    finally:
        run("docker", "rm", "-f", name)
    assert list(vercel.boxes) == [name]


def test_rm_all_removes_only_the_callers_own(vercel, nothing_remote, credentials, monkeypatch):
    """With no engine or cluster in reach, since other tests have sandboxes there."""
    with monkeypatch.context() as patch:
        patch.setenv("ANYSHELL_OWNER", "a colleague")
        anyshell.open("vercel").detach()
    vercel.create({"name": "not anyshell's"}, None)
    others = list(vercel.boxes)
    anyshell.open("vercel").detach()
    assert machines.remove([], all=True) == 0 and list(vercel.boxes) == others
    assert machines.remove([], all=True, everyone=True) == 0 and list(vercel.boxes) == others[1:]
