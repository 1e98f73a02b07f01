import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

import anyshell
from anyshell import Limits, Mount, SandboxUnavailable, Unsupported
from anyshell.runtimes.jail import layout, namespaces, system
from anyshell.runtimes.processes.venvs import Interpreter
from tests.runtimes import services
from tests.runtimes.services import jail


def test_it_sees_nothing_of_the_host_but_its_programs(tmp_path):
    (tmp_path / "private").write_text("secret")
    with jail() as box, jail() as other:
        other.run("touch /tmp/theirs /workspace/theirs")
        for path in (
            tmp_path,
            Path.home() / ".",
            "/etc/shadow",
            "/etc/ssh",
            "/tmp/theirs",
            "theirs",
        ):
            assert not box.exists(path), path
        for path in ("/usr/new", "/etc/new", "/bin/new", "/dev/new"):
            assert "Read-only" in box.run(f"touch {path}").stderr
        assert (
            box.run("awk '/^Cap/ { print $2 }' /proc/self/status | sort -u").stdout
            == "0" * 16 + "\n"
        )
        assert int(box.run("ls -d /proc/[0-9]* | wc -l").stdout) < 6
        assert box.run("whoami; pwd; unshare -U true || echo refused").stdout.split() == [
            "user",
            "/workspace",
            "refused",
        ]
        assert box.run("kill -9 -1; kill -9 1; kill 1; echo alive").stdout == "alive\n"


def test_the_network_is_there_only_if_asked_for():
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        with jail() as closed, jail(network=True) as opened:
            assert (closed.run(command).exit_code, opened.run(command).exit_code) == (1, 0)


@pytest.mark.parametrize("overlay", [True, False])
def test_the_three_modes_of_mount(tmp_path, overlay, monkeypatch):
    if not overlay:
        monkeypatch.setattr(layout, "_overlay_works", lambda source: False)
    modes = ("copy-on-write", "read-only", "read-write")
    for mode in modes:
        (tmp_path / mode).mkdir()
        (tmp_path / mode / "file").write_text("old")
    mounts = [Mount(tmp_path / mode, f"/workspace/{mode}", mode) for mode in modes]
    with jail(mounts=[*mounts, Mount(tmp_path / modes[0] / "file", "/mnt/one")]) as box:
        box.run("for file in */file /mnt/one; do printf new >> $file; done")
        assert box.run("cat */file /mnt/one").stdout == "oldnew" + "old" + "oldnew" * 2
        with pytest.raises(OSError, match="Read-only"):
            box.write_text("read-only/file", "")
    assert [(tmp_path / mode / "file").read_text() for mode in modes] == ["old", "old", "oldnew"]


def test_a_mounted_file_can_be_written(tmp_path):
    (tmp_path / "file").write_text("old")
    with jail(mounts=[Mount(tmp_path / "file", "/workspace/file", "read-write")]) as box:
        box.write_text("file", "new")
        assert [entry.name for entry in box.list_dir()] == ["file"]
    assert (tmp_path / "file").read_text() == "new"


def test_the_disk_limit_is_for_all_files_together(tmp_path):
    with jail(limits=Limits(disk=10 << 20), mounts={"/workspace": tmp_path}) as box:
        assert box.run("head -c 6000000 /dev/zero > /tmp/a").exit_code == 0
        assert "No space" in box.run("head -c 6000000 /dev/zero > b").stderr


def test_the_memory_limit_holds_for_one_process_and_for_many():
    with jail(limits=Limits(memory=150 << 20)) as box:
        assert "MemoryError" in box.run_code("bytearray(200 << 20)").stderr
        hog = "python3 -c 'import time; x = b\"x\" * (90 << 20); time.sleep(60)'"
        assert box.run(f"{hog} & {hog} & wait -n").exit_code == 137
        assert box.run("echo usable").stdout == "usable\n"


def test_the_process_limit_holds_and_leaves_a_way_out():
    with jail(limits=Limits(processes=30)) as box:
        filler = (
            "import os, time\nfor n in range(200):\n  if not os.fork(): time.sleep(60); os._exit(0)"
        )
        assert "BlockingIOError" in box.run_code(filler).stderr
        box.run("python3 -c 'import os, time\nos.fork()\ntime.sleep(60)' &>/dev/null &", timeout=1)
        assert box.run("echo usable").stdout == "usable\n"
    with pytest.raises(Unsupported, match="cpus"):
        jail(limits=Limits(cpus=1))


def test_without_a_system_python_it_brings_its_own(monkeypatch):
    monkeypatch.setattr(system, "helper_python", Interpreter.own)
    with jail() as box:
        assert box.run("python -c 'print(\"works\")'").stdout == "works\n"


def test_it_says_how_to_get_or_allow_bubblewrap(tmp_path, monkeypatch):
    services.require_jail()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxUnavailable, match=r"apt install bubblewrap.*Ubuntu 22.04"):
        anyshell.open("jail", confinement="bubblewrap")
    banned = tmp_path / "bwrap"
    banned.write_text(
        '#!/bin/sh\n[ "$1" = --help ] && echo --size && exit\n'
        "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    )
    banned.chmod(0o755)
    with pytest.raises(SandboxUnavailable, match=r"(?s)uid map.*user namespaces"):
        anyshell.open("jail", confinement="bubblewrap")
    services.require_jail("landlock")
    with anyshell.open("jail") as box:
        assert box.confinement == "landlock"
    with pytest.raises(Unsupported, match=r"(?s)for writing.*uid map"):
        anyshell.open("jail", mounts=[Mount(tmp_path, mode="read-write")])


def test_an_older_bubblewrap_still_forbids_user_namespaces(monkeypatch):
    has = layout.bubblewrap.has
    monkeypatch.setattr(layout.bubblewrap, "has", lambda it: it != "--disable-userns" and has(it))
    with jail() as box:
        assert "not permitted" in box.run("unshare -U true").stderr
        assert box.run_code("import threading; threading.Thread(target=print).start()")[1] == b"\n"


def test_it_works_for_an_ordinary_user():
    services.require_jail()
    if os.getuid():
        pytest.skip("the other tests have run as an ordinary user")
    code = """if True:
        import anyshell, tempfile
        with tempfile.TemporaryDirectory() as folder:
            open(folder + "/file", "w").close()
            limits = anyshell.Limits(processes=20, disk=1 << 20)
            with anyshell.open("jail", mounts={"/workspace": folder}, limits=limits) as box:
                print(box.session().run("echo new > file; cat file; ulimit -u").stdout, end="")
            print(repr(open(folder + "/file").read()))
    """
    with tempfile.TemporaryDirectory() as readable:
        os.chmod(readable, 0o755)
        shutil.copytree(Path(anyshell.__file__).parent, f"{readable}/anyshell")
        done = subprocess.run(
            ["/usr/bin/python3", "-c", code],
            cwd=readable,
            env={"PATH": "/usr/bin:/bin"},
            user=65534,
            group=65534,
            extra_groups=[],
            capture_output=True,
            text=True,
        )
    assert (done.stdout, done.stderr) == ("new\n20\n''\n", "")


def test_a_first_commit_needs_no_setting_and_a_repositorys_identity_wins():
    script = "git commit -q --allow-empty -m. && git log -1 --format='%an <%ae>'"
    with jail() as box:
        assert box.run(f"git init -q; {script}").stdout == "user <user@sandbox>\n"
        assert box.run(f"git config user.name Ada; {script}").stdout == "Ada <user@sandbox>\n"


def test_renaming_a_mounted_folder_gets_a_hint(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "file").touch()
    with jail(mounts={"/workspace": tmp_path}) as box:
        result = box.run("git init -q && git add . && git mv old new")
        assert not result.exit_code or "`mv OLD NEW` works" in result.notice
        box.run("mv old new && git add -A old new")
        assert box.run("git status --short").stdout == "A  new/file\n"


def test_without_a_limit_of_the_kernels_the_helper_counts_processes(monkeypatch):
    def refuse(processes):
        raise OSError

    monkeypatch.setattr(namespaces, "_counts_processes_by_namespace", lambda: False)
    monkeypatch.setattr(namespaces.cgroups, "create", refuse)
    with jail(limits=Limits(processes=30)) as box:
        box.run("sleep 60 &")
        assert box.run("for n in {1..60}; do sleep 60 & done; wait").exit_code == 137
        assert box.run("pgrep -c sleep; nice").stdout == "1\n10\n"
