"""Ctrl-C, a full disk and a killed client. tests/runtimes kills helpers and connections."""

import errno
import faulthandler
import os
import random
import signal
import time
from pathlib import Path

import pytest

import anyshell
from anyshell.testing.support import until
from tests.hardening.children import (
    FULL_SIZE,
    SMALL_DISK,
    as_ordinary_user,
    in_new_interpreter,
    linux_only,
)
from tests.runtimes import services

_INTERRUPTED = [
    "true",
    "echo a | cat | wc -l",
    "for i in 1 2 3; do x=$(echo $i | tr 1 2); done",
    "cat <(echo a) > /dev/null; sleep 0.001 & wait",
    "f() { (( $1 )) && f $(($1 - 1)); }; f 150",
    "seq 2000 | awk '{ s += $1 } END { print s }' | sed p > out",
    "python3 -c 'print(1)'",
    "sleep 0.002 | cat",
]


class _CtrlC:
    """Comes after `delay` seconds, if the block is still running."""

    def __init__(self, delay):
        self.armed, self._delay = False, delay

    def _press(self, *_):
        if self.armed:
            self.armed = False
            signal.getsignal(signal.SIGINT)(signal.SIGINT, None)

    def __enter__(self):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, self._press)
        self.armed = True
        signal.setitimer(signal.ITIMER_REAL, self._delay)

    def __exit__(self, *_):
        self.armed = False


def press_ctrl_c(runtime, rounds):
    chance, box = random.Random(1), anyshell.open(runtime)
    session, versions = box.session(), [bytes([n]) * 300_000 for n in range(2)]
    calls = [lambda it=it, on=on: on.run(it) for it in _INTERRUPTED for on in (box, session)]
    calls += [lambda: box.write_bytes("file", chance.choice(versions)), box.list_dir]
    box.write_bytes("file", versions[0])
    session.run("kept=yes")
    durations = []
    for call in calls * 2:
        began = time.monotonic()
        call()
        durations.append(time.monotonic() - began)
    landed = 0
    for _ in range(rounds):
        faulthandler.dump_traceback_later(30, exit=True)
        number = chance.randrange(len(calls))
        try:
            with _CtrlC(chance.uniform(1e-6, durations[number - len(calls)])):
                calls[number]()
        except KeyboardInterrupt:
            landed += 1
        answer = session.run("echo $kept", timeout=20)
        assert answer.stdout.endswith("yes\n") or answer.notice, (number, answer)
        session.run("kept=yes")
        assert box.read_bytes("file") in versions
    faulthandler.cancel_dump_traceback_later()
    if runtime == "memory":
        until(lambda: box.run("ps -e -o comm=").stdout.split() == ["bash", "bash", "ps"])
    box.close()
    assert landed
    print(f"{runtime}: {landed} interrupts in {rounds} calls")


@pytest.mark.parametrize(("runtime", "rounds"), [("memory", 1500), ("local", 100), ("jail", 100)])
def test_ctrl_c_at_any_moment_leaves_the_sandbox_usable(runtime, rounds):
    if runtime == "jail":
        services.require_jail()
    in_new_interpreter(press_ctrl_c, runtime, rounds * (10 if FULL_SIZE else 1))


def interrupt_long_commands():
    with anyshell.open() as box:
        box.run("python3 -c pass")
        for script in (
            "while :; do :; done",
            "trap '' INT TERM; sleep 1000 & yes | cat > /dev/null",
            "python3 -c 'while True: pass'",
            "jq -n 'last(range(1e18))'",
        ):
            with pytest.raises(KeyboardInterrupt), _CtrlC(0.2):
                box.run(script, timeout=None)
            while len(box.run("ps -e -o comm=").stdout.split()) > 2:
                time.sleep(0.01)


def test_ctrl_c_ends_a_long_command_and_its_children():
    in_new_interpreter(interrupt_long_commands)


def fill_the_disk(folder):
    root, large = Path(folder), bytes(2 * SMALL_DISK)
    (root / "file").write_text("old")
    with anyshell.open(mounts=[anyshell.Mount(root, mode="read-write")]) as box:
        for script in ("yes > new", "cp /tmp/large new", "python3 -c 'print(\"a\" * 9**7)' > new"):
            box.write_bytes("/tmp/large", large)
            result = box.run(script)
            assert result.exit_code and "No space left on device" in result.stderr, result
            box.remove("new")
        assert box.run("sed -i 'r /tmp/large' file").exit_code
    with anyshell.open(mounts={"/workspace": root}) as changed:
        changed.write_bytes("file", large)
        with (
            anyshell.open(mounts=[anyshell.Mount(root, mode="read-write")]) as shared,
            anyshell.open("local", workdir=root) as local,
        ):
            for write in (
                lambda: shared.write_bytes("file", large),
                lambda: shared.write_bytes("new", large),
                lambda: local.write_bytes("file", large),
                lambda: changed.download("file", root / "file"),
                lambda: changed.snapshot(root / "file"),
                lambda: changed.changes().apply(),
            ):
                with pytest.raises(OSError) as caught:
                    write()
                assert caught.value.errno == errno.ENOSPC
                assert {it.name: it.read_text() for it in root.iterdir()} == {"file": "old"}


def test_a_full_host_disk_is_an_error_and_leaves_the_old_file(tmp_path):
    as_ordinary_user(fill_the_disk, tmp_path)


def copy_read_only_trees(folder):
    assert os.getuid()
    root = Path(folder)
    with anyshell.open(mounts=[anyshell.Mount(root, mode="read-write")]) as box:
        result = box.run("""set -e
            (umask 222; echo made > made)
            mkdir -p /tmp/tree/sub; echo deep > /tmp/tree/sub/file; chmod -R a-w /tmp/tree
            cp -r /tmp/tree copied; cp -a copied kept; tar cf - -C /tmp tree | tar xf -
            install -m 444 made installed; sed -i s/made/edited/ made
            python3 -c 'import os; os.write(os.open("opened", os.O_CREAT | os.O_RDWR, 0), b"x")'
            ! echo more 2> /dev/null >> made""")
    assert (result.exit_code, result.stderr) == (0, "")
    files = {"made": "edited\n", "installed": "made\n"}
    files |= {f"{top}/sub/file": "deep\n" for top in ("copied", "kept", "tree")}
    for name, content in files.items():
        assert ((root / name).read_text(), (root / name).stat().st_mode) == (content, 0o100444)
    assert (root / "copied/sub").stat().st_mode == 0o40555
    assert ((root / "opened").stat().st_size, (root / "opened").stat().st_mode) == (1, 0o100000)


def test_an_ordinary_user_makes_read_only_files_on_a_read_write_mount(tmp_path):
    as_ordinary_user(copy_read_only_trees, tmp_path)


def kill_in_mid_write(folder, rounds):
    target, versions = Path(folder, "file"), [bytes([n]) * (4 << 20) for n in (1, 2)]
    shared = anyshell.open(mounts=[anyshell.Mount(folder, mode="read-write")])
    changed = anyshell.open(mounts={"/workspace": folder}, files={"/tmp/new": versions[1]})
    saved, chance = Path(f"{folder}.tar"), random.Random(1)

    def apply(box):
        box.write_bytes("file", versions[1])
        box.changes().apply()

    writes = [
        lambda: shared.write_bytes("file", versions[1]),
        lambda: changed.download("/tmp/new", target),
        lambda: apply(anyshell.open(mounts={"/workspace": folder})),
        lambda: changed.snapshot(saved),
    ]
    target.write_bytes(versions[0])
    changed.snapshot(saved)
    for write in writes:
        began = time.monotonic()
        write()
        duration = time.monotonic() - began
        for _ in range(rounds):
            target.write_bytes(versions[0])
            if not (pid := os.fork()):
                signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-6, duration))
                write()
                os._exit(0)
            assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) in (0, -signal.SIGALRM)
            assert target.read_bytes() in versions, writes.index(write)
    with anyshell.open() as box:
        box.restore(saved)


@linux_only
def test_a_client_killed_in_mid_write_leaves_the_old_file_or_the_new(tmp_path):
    in_new_interpreter(kill_in_mid_write, str(tmp_path), 50 if FULL_SIZE else 8)
