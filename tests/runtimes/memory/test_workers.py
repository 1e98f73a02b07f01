"""Worker processes: their life and death, and the hosts that they must work in."""

import asyncio
import gc
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
import weakref
from contextvars import ContextVar
from pathlib import Path

import pytest

import anyshell
from anyshell import SandboxUnavailable
from anyshell.testing.support import until
from tests.hardening.children import linux_only
from tests.hardening.runaway import worker_of


def program(code, *, cwd=None, **environment):
    """Its output. It has no `__main__` guard, and `anyshell` is imported."""
    done = subprocess.run(
        [sys.executable, "-c", f"import anyshell, os, sys, time\n{textwrap.dedent(code)}"],
        env=os.environ | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.stdout


def is_running(pid):
    try:
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_workers_start_as_they_are_needed_and_share_the_sandboxes():
    printed = program(
        """
        def workers(boxes): return [box._runtime.worker.pid for box in boxes]
        one_at_a_time = set()
        for _ in range(3):
            with anyshell.open() as box:
                one_at_a_time.update(workers([box]))
        together = workers([anyshell.open() for _ in range(6)])
        print(len(one_at_a_time), *map(together.count, set(together)))
        print("anyshell.virtual.kernel" in sys.modules, "greenlet" in sys.modules)
        """,
        ANYSHELL_WORKERS="3",
    )
    assert printed == "1 2 2 2\nFalse False\n"


@pytest.mark.parametrize("name", ["ANYSHELL_WORKERS", "ANYSHELL_TOTAL_MEMORY"])
def test_a_bad_setting_is_named(name):
    code = "try: anyshell.open()\nexcept ValueError as error: print(error)"
    assert program(code, **{name: "lots"}).startswith(name)


def test_a_worker_imports_nothing_of_the_applications(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("open('started', 'a').write('x')")
    path = os.pathsep.join([str(tmp_path), *map(os.path.abspath, sys.path)])
    printed = program("print(anyshell.open().run('echo hi').stdout)", cwd=tmp_path, PYTHONPATH=path)
    assert (printed, (tmp_path / "started").read_text()) == ("hi\n\n", "x")


@pytest.mark.parametrize(
    "obstacle",
    [
        "sys.frozen = True",
        "os.posix_spawn = lambda *_, **__: os.stat('/no/such/thing')",
        "import anyshell.runtimes.memory.workers.pool as pool; pool._START = 'raise SystemExit(1)'",
    ],
)
def test_where_no_worker_can_start_it_runs_in_process_with_a_warning(obstacle):
    printed = program(
        f"""
        import warnings
        {obstacle}
        with warnings.catch_warnings(record=True) as seen:
            print(anyshell.open().run('echo hi').stdout, seen[0].message)
        """
    )
    assert printed.startswith("hi\n") and "in_process=True" in printed


def test_each_caller_of_a_crashed_worker_is_told_and_new_sandboxes_work():
    printed = program(
        """
        import signal
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        idle, busy = anyshell.open(), anyshell.open()
        running = busy.spawn("echo up; sleep 100")
        running.read()
        os.kill(busy._runtime.worker.pid, signal.SIGKILL)
        for call in (running.wait, lambda: idle.run("true"), lambda: idle.read_bytes("f")):
            try:
                call()
            except anyshell.SandboxUnavailable as error:
                print(error)
        idle.close()
        with anyshell.open() as box:
            os.kill(box._runtime.worker.pid, signal.SIGKILL)
        print(anyshell.open().run("echo again").stdout, end="")
        """,
        ANYSHELL_WORKERS="1",
    )
    *told, last = printed.splitlines()
    assert len(told) == 3 and last == "again"
    assert all("killed by signal 9" in line and "files" in line for line in told)


@linux_only
@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_no_worker_outlives_the_application_though_its_forked_child_does(ending):
    worker, child = program(
        f"""
        box = anyshell.open()
        box.run("while :; do :; done &")
        if not (child := os.fork()):
            os.closerange(0, 3)
            time.sleep(60)
            os._exit(0)
        print(box._runtime.worker.pid, child, flush=True)
        {ending}
        """
    ).split()
    try:
        until(lambda: not is_running(worker))
    finally:
        os.kill(int(child), signal.SIGKILL)


@linux_only
def test_a_worker_holds_none_of_the_applications_descriptors():
    printed = program(
        """
        reading, writing = os.pipe()
        os.set_inheritable(writing, True)
        box = anyshell.open()
        os.close(writing)
        print(os.read(reading, 1))
        """
    )
    assert printed == "b''\n"


def test_a_forked_child_opens_its_own_and_leaves_its_parents_alone():
    printed = program(
        """
        import asyncio
        box = anyshell.open(files={"f": "kept"})
        asyncio.run(box.aio.stat("f"))
        if not (child := os.fork()):
            print(asyncio.run(anyshell.open(files={"f": "own"}).aio.read_text("f")))
            try:
                box.run("rm f")
            except anyshell.SandboxUnavailable as error:
                print("after the fork" in str(error))
            box.close()
            sys.exit()
        os.waitpid(child, 0)
        print(box.read_text("f"))
        """
    )
    assert printed == "own\nTrue\nkept\n"


def test_under_gevent_calls_overlap_time_out_and_call_back():
    pytest.importorskip("gevent")
    printed = program(
        """
        from gevent import monkey, spawn
        monkey.patch_all()
        hello = anyshell.command(name="hello")(lambda context: context.stdin.read())
        box = anyshell.open(commands=[hello])
        box.run("mkfifo pipe")
        reader = spawn(box.run, "hello < pipe")
        spawn(box.run, "echo hi > pipe").join()
        print(reader.get().stdout, box.run("while :; do :; done", timeout=0.2).timed_out)
        """
    )
    assert printed == "hi\n True\n"


def test_the_applications_signal_exception_reaches_it_and_ends_the_command():
    printed = program(
        """
        import signal
        def ring(*_): raise TimeoutError
        signal.signal(signal.SIGALRM, ring)
        box = anyshell.open()
        session = box.session()
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            session.run("kept=yes; sleep 100 & while :; do :; done")
        except TimeoutError:
            print(session.run("echo $kept; wait; pgrep -c sleep").stdout)
        """
    )
    assert printed == "yes\n0\n\n"


def test_more_calls_can_wait_at_once_than_the_usual_limit_on_descriptors():
    printed = program(
        """
        import asyncio, resource, threading
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 4096))
        async def main(box):
            calls = [box.aio.run("until [ -e go ]; do sleep 0.2; done") for _ in range(300)]
            results = await asyncio.gather(*calls, box.aio.run("sleep 0.3; touch go"))
            print({result.exit_code for result in results}, threading.active_count())
        asyncio.run(main(anyshell.open()))
        """
    )
    assert printed == "{0} 1\n"


@linux_only
def test_a_worker_that_gives_no_sign_of_life_does_not_hold_a_call_past_its_timeout():
    printed = program(
        """
        import signal, threading
        from anyshell.runtimes.memory.workers import pool
        box = anyshell.open()
        session, pid = box.session(), box._runtime.worker.pid
        def stop(*_): os.kill(pid, signal.SIGSTOP)
        result = session.run("kept=yes; echo; while :; do :; done", timeout=0.5, on_output=stop)
        print(result.exit_code, "cannot be interrupted" in result.notice)
        os.kill(pid, signal.SIGCONT)
        print(session.run("echo $kept").stdout, end="")
        pool._HOPELESS = 1
        try:
            session.run("echo; while :; do :; done", on_output=stop)
        except anyshell.SandboxUnavailable as error:
            print("stuck" in str(error))
        """
    )
    assert printed == "124 True\nyes\nTrue\n"


def test_output_of_any_size_is_whole_awaited_or_not(box):
    data = os.urandom(3_000_000)
    box.write_bytes("f", data)
    for size in (0, 16_383, 16_384, 32_768, len(data)):
        command = f"head -c {size} f | tee /dev/stderr"
        for result in (box.run(command), asyncio.run(box.aio.run(command))):
            assert result.stdout_bytes == result.stderr_bytes == data[:size]
    result = box.run("cat", stdin=data, max_output=1000)
    assert (result.stdout_bytes, result.stdout_omitted) == (data[:500] + data[-500:], 2_999_000)


def test_an_exception_in_on_output_is_raised_and_kills_the_command(box):
    with pytest.raises(ZeroDivisionError):
        box.run("echo a; sleep 100", on_output=lambda *_: 1 / 0)
    assert box.run("pgrep -c sleep").stdout == "0\n"


def test_tasks_that_share_a_session_take_turns(box):
    async def main():
        session = await box.aio.session()
        await session.run("n=0")
        calls = (session.run("m=$n; sleep 0.001; echo $((n = m + 1))") for _ in range(30))
        return sorted(int(result.stdout) for result in await asyncio.gather(*calls))

    assert asyncio.run(main()) == [*range(1, 31)]


def test_a_command_has_its_callers_context_even_after_the_call():
    user, seen = ContextVar("user"), []
    note = anyshell.command(name="note")(lambda context: seen.append(user.get()))
    with anyshell.open(commands=[note]) as box:
        user.set("first")
        box.run("{ until [ -e go ]; do sleep 0.01; done; note; } &")
        user.set("second")
        asyncio.run(box.aio.run("note; touch go"))
        until(lambda: seen == ["second", "first"])


def test_a_lazy_file_may_read_any_sandbox_on_the_callers_thread():
    threads = []

    def load():
        threads.append(threading.current_thread())
        return box.read_text("plain") + twin.read_text("plain")

    with anyshell.open(files={"plain": "a", "lazy": anyshell.LazyFile(load, 2)}) as box:
        twin = box.fork()
        assert box.read_text("lazy") == "aa"
    assert threads == [threading.current_thread()]


def test_an_exception_of_the_applications_comes_back_as_itself(box):
    class Broken(Exception):
        pass

    class Source:
        def read(self, size=-1):
            time.sleep(0.01)
            self.reads = getattr(self, "reads", 0) + 1
            if self.reads > 3:
                raise error
            return b"x"

    error = Broken()
    with pytest.raises(Broken) as caught:
        box.write_bytes("f", Source())
    assert caught.value is error and not box.exists("f")


def test_a_dropped_sandbox_goes_though_its_command_refers_to_it(box):
    class Agent:
        def __init__(self):
            self.box = anyshell.open(commands=[anyshell.command(name="me")(self.me)])

        def me(self, context):
            return "here\n"

    agent = Agent()
    assert agent.box.run("me").stdout == "here\n"
    gone = weakref.ref(agent)
    del agent
    until(lambda: gc.collect() >= 0 and gone() is None)


def test_closing_one_sandbox_ends_its_calls_only(box):
    with box.fork() as twin, box.spawn("read x; echo $x") as ours:
        assert worker_of(twin) == worker_of(box)
        theirs = twin.spawn("echo up; sleep 100")
        theirs.read()
        twin.close()
        with pytest.raises(SandboxUnavailable):
            theirs.wait()
        ours.write("alive\n")
        assert ours.wait().stdout == "alive\n"


def test_a_one_time_build_does_not_count_against_a_short_timeout():
    printed = program(
        """
        from anyshell.runtimes.memory.workers import pool
        pool._START = pool._START.replace("\\nmain(", '''
        import time
        from anyshell.virtual import image
        def build(process):
            with process.pause_deadline():
                return process.offload(lambda: time.sleep(3)) or 0
        image.PROGRAMS["build"] = build
        main(''')
        print(anyshell.open().run("build", timeout=0.5).exit_code)
        """
    )
    assert printed == "0\n"


def test_nothing_is_left_to_warn_of_at_exit():
    code = "import anyshell; box = anyshell.open(); box.run('cat', stdin=open('/dev/null', 'rb'))"
    done = subprocess.run([sys.executable, "-X", "dev", "-c", code], capture_output=True, text=True)
    assert done.returncode == 0 and "socket" not in done.stderr and "Exception" not in done.stderr
