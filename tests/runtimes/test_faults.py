"""Kill the client, the helper or the connection: a prompt error, and nothing left behind."""

import gc
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import anyshell
from anyshell.sandbox.trees import TreeEntry
from anyshell.testing.support import PATIENCE, until
from tests.runtimes import processes, services

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these look at /proc")


def arguments(runtime):
    if runtime == "jail":
        services.require_jail()
    if runtime == "landlock":
        services.require_jail("landlock")
        return "jail", {"confinement": "landlock"}
    if runtime == "ssh":
        return "ssh", {"host": "127.0.0.1", **services.ssh_options()}
    if runtime in ("debian", "busybox"):
        return "docker", {"image": getattr(services, runtime)()}
    return runtime, {}


def open_box(runtime, **more):
    name, options = arguments(runtime)
    return anyshell.open(name, **options, **more)


EVERYWHERE = ["local", "jail", "landlock", "ssh", "debian", "busybox"]


@pytest.mark.parametrize("runtime", EVERYWHERE)
@pytest.mark.parametrize("ending", ["close", "kill", "ctrl-c"])
def test_no_process_outlives_the_client(runtime, ending, tmp_path):
    name, options = arguments(runtime)
    sleep = processes.unique_sleep()
    if name == "ssh":
        options["workdir"] = str(tmp_path)
    last = "signal.sigwait([signal.SIGUSR1]); box.close(); print(); time.sleep(300)"
    client = processes.client(
        "import signal, time\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])\n"
        f"box = anyshell.open({name!r}, **{options!r})\n"
        f"box.run('(setsid /bin/{sleep} &)'); box.session().run('/bin/{sleep} &')\n"
        "print(box.id, box.workdir, box.scratch_dir)\n"
        + (
            f"box.spawn('/bin/{sleep}'); {last}"
            if ending == "close"
            else f"box.run('/bin/{sleep}')"
        )
    )
    try:
        sandbox_id, workdir, scratch = client.stdout.readline().split()
        until(lambda: len(processes.running(f"/bin/{sleep}")) == 3)
        family = processes.descendants(client.pid)
        if ending == "close":
            client.send_signal(signal.SIGUSR1)
            client.stdout.readline()
            assert not processes.running(f"/bin/{sleep}")
        else:
            client.send_signal(signal.SIGKILL if ending == "kill" else signal.SIGINT)
        until(lambda: not processes.running(f"/bin/{sleep}"))
        until(lambda: not any(map(processes.is_alive, family)))
    finally:
        client.kill()
        client.communicate()
    if name == "docker":
        until(lambda: sandbox_id[7:] not in services.run("docker", "ps", "-a"))
    elif runtime == "landlock":
        until(lambda: not os.path.exists(os.path.dirname(workdir)))
    elif name != "jail":
        assert not os.path.exists(scratch)
        assert os.path.exists(workdir) == (name == "ssh")


@pytest.mark.parametrize("runtime", ["local", "ssh", "debian"])
def test_a_killed_helper_fails_its_calls_and_is_replaced(runtime):
    sleep = processes.unique_sleep()
    with open_box(runtime) as box, ThreadPoolExecutor(1) as thread:
        session = box.session()
        session.run("kept=yes; echo old > file")
        running = thread.submit(box.run, f"{sleep}; touch rerun")
        until(lambda: processes.running(sleep))
        with pytest.raises(anyshell.SandboxUnavailable):
            box.run("kill -9 $PPID; sleep 60")
        with pytest.raises(anyshell.SandboxUnavailable):
            running.result(PATIENCE)
        until(lambda: not processes.running(sleep))
        result = session.run("echo ${kept-unset}; ls")
        assert result.stdout == "unset\nfile\n" and "gone" in result.notice


@pytest.mark.parametrize("runtime", ["local", "ssh", "debian"])
def test_a_connection_that_drops_in_mid_write_leaves_the_old_file(runtime, monkeypatch):
    from anyshell.runtimes.helper import wire

    with open_box(runtime) as box:
        box.write_text("file", "old")
        client = box._runtime._driver()._connection._channel.process

        def pieces(data):
            yield from [b"new" * 50_000] * 40
            client.terminate()
            yield from [b"new" * 50_000] * 400

        with monkeypatch.context() as patch, pytest.raises(anyshell.SandboxUnavailable):
            patch.setattr(wire, "pieces", pieces)
            box.write_bytes("file", b"")
        assert box.run("ls -A; cat file").stdout == "file\nold"


@pytest.mark.parametrize("runtime", ["jail", "busybox"])
def test_a_failed_upload_or_a_full_disk_loses_nothing(runtime):
    small = {"run_options": ["--tmpfs=/workspace:size=8m"]}
    with open_box(
        runtime, **(small if runtime == "busybox" else {"limits": anyshell.Limits(disk=8 << 20)})
    ) as box:
        box.write_text("file", "old")
        with pytest.raises(OSError, match="No space"):
            box.write_bytes("file", bytes(20 << 20))
        short = TreeEntry("", "file", 0o644, 0, size=10, chunks=[b"short"])
        with pytest.raises(OSError, match="changed size"):
            box._runtime.write_tree("/workspace/file", [short])
        assert box.run("ls -A; cat file").stdout == "file\nold"
        session = box.session()
        assert session.run("kept=yes; cat /dev/zero > full").exit_code
        assert session.run("rm full; echo $kept").stdout == "yes\n"


def test_a_frozen_sandbox_does_not_hold_its_caller(monkeypatch):
    from anyshell.runtimes.processes import connection

    with open_box("debian") as box:
        monkeypatch.setattr(connection, "_QUIET", 0.2)
        monkeypatch.setattr(connection, "_DEAD", 1)
        services.run("docker", "pause", box.container)
        with pytest.raises(anyshell.SandboxUnavailable, match="not answered"):
            box.read_bytes("anything")


@pytest.mark.parametrize("runtime", ["jail", "debian"])
def test_killing_every_python_spares_the_sandbox(runtime):
    with open_box(runtime) as box:
        assert box.run_code("print(1)").stdout == "1\n"
        assert box.run("pgrep python; pgrep -f 'pytho[n]3'; pkill -9 python").stdout == ""
        assert box.run_code("import os; os.kill(os.getppid(), 9); input()", stdin="").exit_code
        assert box.run_code("print(2)").stdout == "2\n"


@pytest.mark.parametrize("runtime", EVERYWHERE)
def test_secrets_are_in_no_command_line(runtime):
    secret, sleep = os.urandom(8).hex(), processes.unique_sleep()
    with open_box(runtime, env={"ONE": secret}) as box:
        box.session().run("true", env={"TWO": secret})
        with box.spawn(f"/bin/{sleep}; true", env={"THREE": secret}):
            until(lambda: processes.running(f"/bin/{sleep}"))
            assert not [line for _, line in processes.command_lines() if secret in line]
        assert secret not in repr((box, box.id, vars(box._runtime)))


@pytest.mark.parametrize("runtime", ["local", "busybox"])
def test_calls_and_sandboxes_leak_no_thread_or_descriptor(runtime):
    def census():
        gc.collect()
        return len(os.listdir("/proc/self/fd")), threading.active_count()

    before = census()
    with open_box(runtime) as box:
        box.session().run("exit")
        box.run("cat", stdin=bytes(1 << 20))
    dropped = open_box(runtime)
    dropped.session().run("true")
    del box, dropped
    until(lambda: all(now <= then for now, then in zip(census(), before, strict=True)))


def test_the_helper_leaks_no_descriptor():
    with anyshell.open("local") as box:

        def work():
            for _ in range(20):
                box.run("true", stdin="input")
                box.run_code("pass")
                box.run_code("pass", env={"PYTHONHASHSEED": "1"})
                box.write_text("file", "text")
                with pytest.raises(FileNotFoundError):
                    box.run("true", cwd="missing")
            return int(box.run("ls /proc/$PPID/fd | wc -l").stdout)

        assert work() + 10 > work()
