"""The real SDK against a loopback service; and against the live one, where it is asked for."""

import os
import threading
from datetime import timedelta

import pytest

import anyshell
from anyshell import Limits, NetworkPolicy, SandboxUnavailable, Unsupported
from anyshell.testing.support import until
from tests.runtimes import fake_vercel


def create(service, **options):
    return anyshell.open("vercel", **service.options | options)


def test_it_is_created_as_asked_and_destroyed(vercel):
    with create(
        vercel, lifetime=90, ports=[8000], limits=Limits(cpus=2), env={"KEY": "secret"}
    ) as box:
        remote = vercel.boxes[box.name]
        assert remote.body["networkPolicy"] == {"mode": "deny-all"}
        assert (remote.body["timeout"], remote.body["resources"]["vcpus"]) == (90_000, 2)
        assert box.url(8000) == "https://8000.example.invalid"
        box.extend(30)
        box.set_network(True)
        assert (remote.extended, remote.body["networkPolicy"]) == (30_000, {"mode": "allow-all"})
        assert box.run("echo $KEY").stdout == "secret\n" and box.describe().network == "open"
        assert "secret" not in repr([remote.body, *(it.body for it in vercel.commands.values())])
        assert fake_vercel.TOKEN not in repr(vars(box._runtime.transport))
    assert not vercel.boxes


def test_a_policy_is_translated_or_refused(vercel):
    headers = {"https://api.example.com": {"Authorization": "key"}}
    with create(
        vercel, network=NetworkPolicy(["https://api.example.com/"], headers=headers)
    ) as box:
        refusal, injection = vercel.boxes[box.name].body["networkPolicy"]["allow"][
            "api.example.com"
        ]
        assert "POST" in refusal["match"]["method"] and "GET" not in refusal["match"]["method"]
        assert injection["transform"] == [{"headers": {"Authorization": "key"}}]
        assert box.describe().network == "only api.example.com"
    for options in (
        {"network": NetworkPolicy(["https://example.com/docs/"])},
        {"network": NetworkPolicy(["https://example.com/"], max_bytes=1000)},
        {"limits": Limits(memory=1 << 20)},
        {"limits": Limits(disk=1 << 30)},
    ):
        with pytest.raises(Unsupported):
            create(vercel, **options)
    with pytest.raises(SandboxUnavailable, match="forbidden"):
        create(vercel, token="wrong")


@pytest.mark.parametrize("stopper", ["caller", "service"])
def test_a_stopped_sandbox_resumes_and_the_model_is_told(vercel, stopper):
    with create(vercel) as box:
        bash = anyshell.tools.bash(box)
        bash(command="kept=yes; echo text > file")
        if stopper == "caller":
            box.stop()
        else:
            vercel.boxes[box.name].stop()
            until(lambda: not box._runtime.connected)
        assert vercel.boxes[box.name].status == "stopped"
        result = bash(command="cat file; echo ${kept-unset}")
        assert result["stdout"] == "text\nunset\n" and "are gone" in result["stderr"]


def test_detach_attach_and_destroy(vercel):
    box = create(vercel, files={"file": b"\xff\0"})
    box.detach()
    with anyshell.attach(box.id, **vercel.options) as again:
        assert again.read_bytes("file") == b"\xff\0" and again.describe().network == "none"
        again.stop()
    anyshell.attach(box.id, **vercel.options).destroy()
    with pytest.raises(SandboxUnavailable, match="not_found"):
        anyshell.attach(box.id, **vercel.options)


def test_native_snapshots_and_forks(vercel):
    with create(vercel, files={"file": "first"}) as box:
        saved = box.native_snapshot()
        box.write_text("file", "second")
        with create(vercel, snapshot=saved) as restored, box.native_fork() as twin:
            box.write_text("file", "third")
            assert [it.read_text("file") for it in (restored, twin, box)] == [
                "first",
                "second",
                "third",
            ]
    assert not vercel.boxes


@pytest.mark.skipif(
    not {"VERCEL_TOKEN", "VERCEL_OIDC_TOKEN"} & os.environ.keys(), reason="no Vercel credentials"
)
def test_the_live_service():
    data = bytes(range(256)) * 4096
    with anyshell.open("vercel", lifetime=120, files={"data": data}) as box:
        session = box.session()
        assert session.run("kept=yes; pwd").stdout == "/workspace\n"
        assert box.run("cat data").stdout_bytes == data
        assert box.run("sleep 60", timeout=2).timed_out
        box.stop()
        assert box.read_bytes("data") == data and "gone" in session.run("true").notice


def test_a_fork_gets_the_policy_that_is_in_force(vercel):
    with create(vercel, network=True) as box:
        box.set_network(False)
        with box.fork() as twin:
            assert vercel.boxes[twin.name].body["networkPolicy"] == {"mode": "deny-all"}


def test_it_is_kept_running_while_it_is_open_unless_it_has_a_lifetime(vercel, monkeypatch):
    from anyshell.runtimes.vercel import service

    monkeypatch.setattr(service, "LEASE", timedelta(seconds=1))
    with create(vercel, lifetime=1) as limited, create(vercel) as box:
        until(lambda: vercel.boxes[box.name].extended >= 2000)
        assert not vercel.boxes[limited.name].extended
        box.detach()
        until(lambda: "anyshell-lease" not in [it.name for it in threading.enumerate()])


def test_a_sandbox_that_has_run_out_can_be_stopped_and_keeps_a_new_policy(vercel):
    with create(vercel, network=True) as box:
        remote = vercel.boxes[box.name]
        remote.stop()
        box.set_network(False)
        box.stop()
        box.resume()
        assert (remote.status, remote.policy) == ("running", {"mode": "deny-all"})


def test_stops_leave_no_snapshot_behind_but_those_that_were_asked_for(vercel):
    def stop_twice(box):
        for _ in range(2):
            box.resume()
            box.stop()

    with create(vercel) as box:
        stop_twice(box)
        assert len(vercel.stored) == 1
    assert not vercel.stored
    with create(vercel) as box:
        saved = box.native_snapshot()
        stop_twice(box)
    with create(vercel, snapshot=saved) as box:
        stop_twice(box)
    assert list(vercel.stored) == [saved]


def test_a_rate_limit_is_waited_out_and_no_machine_is_left_running(vercel):
    vercel.refusals += [("POST", "/v3/sandboxes", 429), *[("POST", "/cmd", 429)] * 2]
    with create(vercel) as box:
        assert box.run("echo works").stdout == "works\n"
        vercel.refusals += [("DELETE", box.name, 429), ("DELETE", box.name, 503)]
    vercel.refusals.append(("POST", "/v3/sandboxes", 504))
    with pytest.raises(SandboxUnavailable, match="try_later"):
        create(vercel)
    assert not vercel.boxes and not vercel.refusals


def test_an_idle_shell_outlasts_cuts_of_the_log_stream(vercel, monkeypatch):
    from anyshell.runtimes.vercel import channel

    monkeypatch.setattr(channel, "PULSE", 0.3)
    vercel.idle = 0.1
    with create(vercel) as box:
        session = box.session()
        assert session.run("kept=yes; sleep 2; echo $kept").stdout == "yes\n"
