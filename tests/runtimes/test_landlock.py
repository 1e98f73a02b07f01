"""The jail without namespaces, against files, sockets and processes that these tests make."""

import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

import anyshell
from anyshell import Limits, Mount, SandboxUnavailable, Unsupported
from anyshell.runtimes.jail.landlock import kernel
from anyshell.testing.support import until
from tests.runtimes import services
from tests.runtimes.services import landlock

ATTEMPTS = """
import errno, fcntl, os, resource, socket, sys
for line in sys.stdin:
    try:
        exec(line)
        print("done")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


def attempt(box, *lines):
    result = box.run_code(ATTEMPTS, stdin="\n".join(lines))
    assert not result.stderr
    return dict(zip(lines, result.stdout.split(), strict=True))


def succeeded(box, *lines):
    return [line for line, outcome in attempt(box, *lines).items() if outcome == "done"]


@pytest.fixture(scope="module", params=["this kernel", "Linux 5.19"])
def box(request):
    services.require_jail("landlock")
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "Linux 5.19":
            patch.setattr(kernel, "landlock_version", lambda: kernel.OLDEST_VERSION)
        sandbox = landlock()
    with sandbox:
        yield sandbox


def test_a_file_outside_cannot_be_read_or_changed(box, tmp_path):
    (file := tmp_path / "private").write_text("made-up")
    before = file.stat()
    box.run(f"ln -s {file} link; ln -s {tmp_path} folder")
    for path in (file, "link", "folder/private", f"/proc/self/root{file}"):
        assert not succeeded(
            box,
            f"open('{path}')",
            f"open('{path}', 'r+')",
            f"os.open('{path}', 3)",
            f"os.open('{path}', os.O_TRUNC)",
            f"os.truncate('{path}', 0)",
            f"os.chmod('{path}', 0o777)",
            f"os.chmod(f\"/proc/self/fd/{{os.open('{path}', os.O_PATH)}}\", 0o777)",
            f"os.chown('{path}', -1, os.getgid())",
            f"os.utime('{path}')",
            f"os.setxattr('{path}', 'user.mark', b'')",
            f"os.link(os.path.realpath('{path}'), 'hard')",
            f"os.unlink(os.path.realpath('{path}'))",
            f"os.listdir('{tmp_path}')",
        )
        with pytest.raises(PermissionError):
            box.read_bytes(path)
    assert (file.stat(), file.stat().st_ctime_ns) == (before, before.st_ctime_ns)
    assert file.read_text() == "made-up"


def test_a_file_that_it_may_read_cannot_be_changed(tmp_path, monkeypatch):
    (file := tmp_path / "shown.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    before = file.stat().st_ctime_ns
    with landlock(python_packages=["shown"]) as box:
        assert succeeded(
            box,
            f"fd = os.open('{file}', os.O_RDONLY)",
            "os.fchmod(fd, 0o777)",
            "os.utime(fd)",
            "fcntl.ioctl(fd, 0x40086602, bytes(8))",
            "open(f'/proc/self/fd/{fd}', 'w')",
        ) == [f"fd = os.open('{file}', os.O_RDONLY)"]
    assert file.stat().st_ctime_ns == before


def test_its_own_files_behave_as_usual(box):
    services.require_git()
    script = """
        mkdir own; cd own; echo 'int main() { return 7; }' > a.c; touch -d 2001-02-03 a.c
        chmod 640 a.c; ln -s a.c link; touch -h -d 2002-02-03 link; cp -a a.c b.c; sed -i s/7/8/ b.c
        tar cf t.tar a.c link; mkdir x; tar xf t.tar -C x; mv x/a.c moved; truncate -s 3 moved
        stat -c '%a %s' b.c moved; date -r a.c +%Y; stat -c %y x/link | cut -c-4
        git init -q; git add a.c; git commit -qm.; git log --format=%an; cat <(echo piped)
    """
    assert box.run(script)[:3] == (0, b"640 25\n640 3\n2001\n2002\nuser\npiped\n", b"")
    assert box.run("awk '/^Cap(Prm|Eff)/ { print $2 + 0 }' /proc/self/status").stdout == "0\n0\n"
    assert "not permitted" in box.run("unshare -U true").stderr


def test_semaphores_shared_memory_and_terminals_are_its_own(box):
    code = """if True:
        import multiprocessing as m, os
        from multiprocessing.shared_memory import SharedMemory
        with m.Pool(2) as pool, m.Manager() as manager:
            print(pool.map(abs, [-1, -2]), manager.list([3])[0])
        shared = SharedMemory(create=True, size=8)
        print(SharedMemory(shared.name).size, os.path.exists("/dev/shm/" + shared.name))
        shared.unlink()
        print(os.isatty(os.openpty()[1]))
    """
    assert box.run_code(code)[:3] == (0, b"[1, 2] 3\n8 False\nTrue\n", b"")
    ours, terminal = os.openpty()
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        paths = (file.name, os.ttyname(terminal))
        assert not succeeded(box, *(f"os.open('{path}', os.O_RDWR)" for path in paths))
    os.close(ours)
    os.close(terminal)


def test_a_process_outside_is_out_of_reach(box):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as outside:
        pid = outside.pid
        assert not succeeded(
            box,
            f"os.kill({pid}, 15)",
            f"os.killpg({pid}, 15)",
            f"open('/proc/{pid}/environ').read()",
            f"os.readlink('/proc/{pid}/cwd')",
            f"resource.prlimit({pid}, resource.RLIMIT_NOFILE, (9, 9))",
            f"os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
            f"os.setpriority(os.PRIO_PGRP, {pid}, 19)",
            f"os.sched_setaffinity({pid}, [0])",
        )
        assert outside.poll() is None
    assert box.run("kill -9 $PPID; echo alive").stdout == "alive\n"
    assert box.run(f"kill {box.run('sleep 60 & echo $!').stdout}").exit_code == 0


def test_no_socket_outside_can_be_reached(box):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(f"{folder}/stream", family=socket.AF_UNIX) as named,
        socket.create_server(f"\0{folder}", family=socket.AF_UNIX) as abstract,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        landlock(network=True) as online,
    ):
        udp.bind(("127.0.0.1", 0))
        local = [
            f"socket.socket(socket.AF_UNIX).connect({it.getsockname()!r})"
            for it in (named, abstract)
        ]
        local += [
            f"os.symlink('{folder}/stream', 's'); socket.socket(socket.AF_UNIX).connect('s')",
            "socket.socketpair(type=socket.SOCK_DGRAM)",
        ]
        internet = [
            f"socket.create_connection({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'.', {udp.getsockname()})",
        ]
        sneaky = f"socket.socket().sendto(b'.', socket.MSG_FASTOPEN, {tcp.getsockname()})"
        assert not succeeded(box, *local, *internet, sneaky)
        assert succeeded(online, *local, *internet) == internet


def test_each_jail_has_its_own_ports(box):
    serve = "import socket, time; s = socket.create_server(('', 8000)); print(s.getsockname())"
    serve += "\nwhile True: s.accept()[0].send(b'{}')"
    fetch = "cat < /dev/tcp/localhost/8000"
    with landlock() as other:
        assert "refused" in other.run(fetch).stderr
        with box.spawn(f'python -c "{serve.format("one")}"') as server:
            assert "8000" in server.read(30)[0].text
            assert "refused" in other.run(fetch).stderr
            assert box.run(fetch).stdout == "one"
            again = "socket.create_server(('', 8000))"
            assert [attempt(it, again)[again] for it in (box, other)] == ["EADDRINUSE", "done"]
        assert "refused" in box.run(fetch).stderr


def test_the_hosts_other_processes_cannot_use_its_proxy():
    with landlock(network=anyshell.NetworkPolicy([])) as box:
        port = int(box.run("echo ${http_proxy##*:}").stdout)
        with pytest.raises(TimeoutError):
            socket.create_connection(("127.0.0.1", port), timeout=0.3)


def test_the_limits_hold():
    with landlock(limits=Limits(memory=150 << 20, processes=30, disk=10 << 20)) as box:
        assert "MemoryError" in box.run_code("bytearray(200 << 20)").stderr
        hog = "python3 -c 'import time; x = b\"x\" * (90 << 20); time.sleep(60)'"
        assert box.run(f"{hog} & {hog} & wait -n").exit_code == 137
        assert box.run("for n in {1..60}; do sleep 60 & done; wait").exit_code == 137
        assert "size limit" in box.run("head -c 11000000 /dev/zero > a; rm a").stderr
        filling = box.run("for n in {1..40}; do head -c 4000000 /dev/zero > $n; sleep 0.2; done")
        assert filling.exit_code == 137 and "files are past 10485760 bytes" in filling.stderr
        assert box.run("rm *; echo usable").stdout == "usable\n"


def test_mounts_are_copies_below_the_working_directory(tmp_path):
    (tmp_path / "file").write_text("old")
    mounts = [Mount(tmp_path), Mount(tmp_path, "/workspace/data", "read-only")]
    with landlock(mounts=mounts) as box:
        assert (
            box.run("for f in file data/file; do printf new >> $f; cat $f; done")[1] == b"oldnewold"
        )
        assert [change.path for change in box.changes()] == ["file"]
        assert "$TMPDIR" in box.run(f"echo > /tmp/{tmp_path.name}").notice
        assert not box.run("cat $PWD/missing $TMPDIR/missing").notice
    until(lambda: not os.path.exists(os.path.dirname(box.workdir)))
    for options in ({"mounts": {"/data": tmp_path}}, {"workdir": "/work"}):
        with pytest.raises(Unsupported, match="bubblewrap can"):
            landlock(**options)


def test_it_refuses_to_open_without_landlock(monkeypatch):
    monkeypatch.setattr(kernel, "landlock_version", lambda: 1)
    with pytest.raises(SandboxUnavailable, match=r"Linux 5\.19"):
        anyshell.open("jail", confinement="landlock")


def in_a_container(code):
    """With Docker's usual confinement, as a user without rights."""
    source = Path(anyshell.__file__).parent
    options = ["--rm", "--network=none", "--user=65534", "--pids-limit=1000", "--cpus=1"]
    options += [f"--volume={source}:/app/anyshell:ro", "--workdir=/app"]
    return services.run("docker", "run", *options, services.debian(), "python3", "-c", code)


def test_it_is_chosen_for_an_ordinary_user_in_an_ordinary_container():
    code = """if True:
        import anyshell
        open("/tmp/private", "w").write("made-up")
        with anyshell.open("jail") as box:
            script = "echo 'echo ran' > s; chmod +x s; ./s; chmod 0 /tmp/private; cat /tmp/private"
            print(box.confinement, box.run(script).stdout, open("/tmp/private").read())
            print(box.run_code("import multiprocessing as m; print(m.Lock().acquire())").stdout)
            print(box.run("kill -9 -1; kill -9 1; echo alive").stdout)
    """
    assert in_a_container(code).split() == ["landlock", "ran", "made-up", "True", "alive"]


def test_a_fork_bomb_is_ended():
    code = """if True:
        import anyshell
        with anyshell.open("jail", limits=anyshell.Limits(processes=50)) as box:
            print(box.run("f() { f | f & }; f; sleep 60").exit_code)
            print(box.run("until [ $(pgrep -c bash) -lt 3 ]; do sleep 0.1; done").exit_code)
    """
    assert in_a_container(code).split() == ["137", "0"]
