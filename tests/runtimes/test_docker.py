import json
import os
import re

import pytest

import anyshell
from anyshell import DockerSandbox, Limits, Mount, SandboxUnavailable, Unsupported
from anyshell.runtimes import docker
from anyshell.testing.support import HEARTBEAT, assert_heartbeat_goes_on
from tests.runtimes import processes, services
from tests.runtimes.services import busybox, debian, run


def inspect(container):
    return json.loads(run("docker", "inspect", container))[0]


def exists(container):
    return container in run("docker", "ps", "--all", "--no-trunc").split()


@pytest.fixture
def theirs():
    """A container that somebody else started."""
    name = f"theirs-{os.urandom(4).hex()}"
    run("docker", "run", "-d", "--name", name, "-e", "FROM=image", debian(), "sleep", "600")
    yield name
    run("docker", "rm", "-f", name)


def test_a_new_container_is_confined_and_goes_on_closing():
    limits = Limits(memory=100 << 20, processes=50, cpus=0.5)
    with DockerSandbox(image=debian(), limits=limits, labels={"team": "a=b,c"}) as box:
        found = inspect(box.container)
        host = found["HostConfig"]
        assert (host["NetworkMode"], host["CapDrop"], host["Init"]) == ("none", ["ALL"], True)
        assert (host["Memory"], host["PidsLimit"], host["NanoCpus"]) == (100 << 20, 50, 5 * 10**8)
        assert found["Config"]["Labels"] == {"team": "a=b,c", "anyshell": "sandbox"}
        assert box.run("pwd; ls /sys/class/net | grep eth").stdout == "/workspace\n"
        assert box.run_code("x = b'x' * (200 << 20)").exit_code == 137
        assert box.run("echo usable").stdout == "usable\n"
    assert not exists(box.container)


def test_attaching_leaves_the_container_as_it_was(theirs):
    sleep = processes.unique_sleep()
    with DockerSandbox(theirs) as box:
        assert box.run(f"echo $FROM; pwd; {sleep} &").stdout == "image\n/workspace\n"
        box.session().run("true")
    assert inspect(theirs)["State"]["Running"] and not processes.running(sleep)
    assert run("docker", "exec", theirs, "find", "/tmp", "/dev/shm", "-mindepth", "1") == ""
    box = DockerSandbox(theirs, user="nobody", working_dir="/tmp")
    with box, anyshell.attach(box.id) as again:
        assert again.run("whoami; pwd").stdout == "nobody\n/tmp\n"
    for options in ({"network": False}, {"limits": Limits(cpus=1)}, {"image": debian()}):
        with pytest.raises(Unsupported):
            DockerSandbox(theirs, **options)


def test_a_python_that_cannot_run_the_helper_is_passed_over(theirs):
    run("docker", "exec", theirs, "sh", "-c", "rm -r /usr/lib/python3*/json")
    with DockerSandbox(theirs) as box:
        assert box.run_code("print(6 * 7)").stdout == "42\n"


@pytest.mark.parametrize("image", [debian, busybox])
def test_detach_attach_and_destroy(image):
    client = processes.client(
        f"box = anyshell.DockerSandbox(image={image()!r}, workdir='/work')\n"
        f"box.run({f'({HEARTBEAT}) &'!r}); print(box.id); box.detach()"
    )
    sandbox_id = client.communicate()[0].strip()
    with anyshell.attach(sandbox_id) as box:
        assert (box.id, box.workdir) == (sandbox_id, "/work")
        assert_heartbeat_goes_on(box)
    assert exists(box.container)
    anyshell.attach(sandbox_id).destroy()
    assert not exists(box.container)
    with pytest.raises(SandboxUnavailable, match="No such container"):
        anyshell.attach(sandbox_id)


def test_mounts_and_a_user(tmp_path):
    modes = ("copy-on-write", "read-only", "read-write")
    folders = [tmp_path / f'{mode}, "odd"' for mode in modes]
    for folder in folders:
        folder.mkdir()
        (folder / "file").write_text("old")
        (folder / "file").chmod(0o666)
    mounts = [Mount(it, f"/mnt/{mode}", mode) for it, mode in zip(folders, modes, strict=True)]
    with DockerSandbox(image=debian(), user="1234:1234", mounts=mounts) as box:
        box.run("for file in /mnt/*/file; do printf new >> $file; done; touch mine")
        assert box.run("cat /mnt/*/file; stat -c %u . mine").stdout == "oldnewoldoldnew1234\n1234\n"
    assert [(folder / "file").read_text() for folder in folders] == ["old", "old", "oldnew"]


def test_a_published_port_answers():
    with pytest.raises(ValueError, match="network=True"):
        DockerSandbox(image=busybox(), ports=[8000])
    with DockerSandbox(image=busybox(), ports=[8000], network=True, files={"a": "served"}) as box:
        box.run("httpd -p 8000")
        assert box.url(8000).startswith("http://127.0.0.1:")
        engine = services.setting("DOCKER_PID", "Docker engine")
        fetch = ["busybox", "wget", "-Y", "off", "-qO-", f"{box.url(8000)}/a"]
        assert run("nsenter", f"--target={engine}", "--net", *fetch) == "served"
        with pytest.raises(ValueError, match="not published"):
            box.url(9000)


def test_what_cannot_start_says_why(monkeypatch, tmp_path):
    with pytest.raises(SandboxUnavailable, match="No such image"):
        DockerSandbox(image=debian() + "-missing", run_options=["--pull=never"])
    with pytest.raises(Unsupported, match="disk"):
        DockerSandbox(image=debian(), limits=Limits(disk=1 << 30))
    for options in ({"container": "--privileged"}, {"image": "--privileged"}):
        with pytest.raises(ValueError, match="cannot be the name"):
            DockerSandbox(**options)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    with pytest.raises(SandboxUnavailable, match="none"):
        DockerSandbox(image=debian())


def test_a_read_only_folder_is_copied_into_an_image_without_python(tmp_path):
    (inner := tmp_path / "outer" / "inner").mkdir(parents=True)
    (inner / "file").write_text("text\n")
    for folder in (inner, inner.parent):
        folder.chmod(0o555)
    with DockerSandbox(image=busybox(), mounts={"/workspace": tmp_path}) as box:
        assert box.run("cat */*/file; stat -c %a outer outer/inner").stdout == "text\n555\n555\n"


@pytest.mark.parametrize(
    ("version", "controllers", "expected"),
    [
        ("v2", ["cpu", "memory", "pids"], ["memory", "memory-swap", "pids-limit", "cpus=4"]),
        ("v2", ["memory", "pids"], ["memory", "memory-swap", "pids-limit"]),
        ("v1", ["cpu", "memory", "pids"], []),
    ],
)
def test_rootless_podman_is_understood(tmp_path, monkeypatch, version, controllers, expected):
    host = {"cpus": 8, "cgroupVersion": version, "cgroupControllers": controllers}
    answer = {"host": host | {"security": {"rootless": True}}, "version": {"Version": "4.3.1"}}
    (tmp_path / "docker").write_text(f"#!/bin/sh\necho '{json.dumps(answer)}'")
    (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    monkeypatch.setattr(os, "getuid", lambda: 1000)
    info = docker.engine(docker.client())
    options = docker._limit_options(Limits(), info)
    assert [re.sub(r"--|=\d{4,}", "", option) for option in options] == expected
    assert docker._user_for((Mount(tmp_path),), info) is None
