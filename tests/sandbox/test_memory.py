"""What the in-memory runtime promises beyond the contract suite."""

import asyncio
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import anyshell
from anyshell.sandbox.aio import made_in_thread
from anyshell.sandbox.job import Capture


def in_new_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_first_command_loads_no_framework_or_other_runtime():
    loaded = in_new_python(
        "import sys, anyshell; anyshell.open().run('echo hi'); print(*sys.modules)"
    ).split()
    heavy = {"asyncio", "httpx", "wasmtime", "strands", "pydantic", "mcp", "subprocess", "regex"}
    assert not heavy & set(loaded)
    runtimes = {name.split(".")[2] for name in loaded if ".runtimes." in name}
    assert runtimes == {"memory", "interrupted"}  # the second is shared by all


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory counter")
def test_endless_and_long_pipelines_run_in_bounded_memory():
    printed = in_new_python(
        "import anyshell, re\n"
        "peak = lambda: int(re.search(r'HWM:\\s*(\\d+)', open('/proc/self/status').read())[1])\n"
        "box = anyshell.open(); box.run('yes | head -1; seq 3 | wc -l'); before = peak()\n"
        "print(box.run('yes | head -1; seq 1 5000000 | wc -l').stdout, peak() - before)"
    ).split()
    assert printed[:2] == ["y", "5000000"]
    assert int(printed[2]) < 20_000


def test_a_session_keeps_its_variables_through_a_timeout(box):
    session = box.session()
    result = session.run(
        "kept=yes; echo before; f() { local kept=no; while :; do :; done; }; f", timeout=0.3
    )
    assert (result.stdout, result.exit_code, result.timed_out) == ("before\n", 124, True)
    assert session.run("echo $kept").stdout == "yes\n"


def test_a_background_job_runs_between_calls_and_its_output_is_kept(box):
    session = box.session()
    session.run("(sleep 0.05; echo late; touch done) &")
    while not box.exists("done"):
        time.sleep(0.01)
    session.state()
    assert session.run("echo now").stdout == "late\nnow\n"


def test_a_spinning_job_does_not_hold_up_the_sandbox(box):
    with box.spawn("while :; do :; done") as spinner:
        assert box.run("echo alive", timeout=10).stdout == "alive\n"
        assert spinner.exit_code is None


def test_unread_live_output_holds_the_command_up(box):
    with box.spawn("yes | head -c 100000000; touch done") as process:
        time.sleep(0.3)
        assert not box.exists("done")
        assert sum(len(chunk.data) for chunk in process) == 100_000_000


def test_threads_share_one_sandbox(box):
    def work(number):
        return box.run(f"echo {number} >> all; seq {number} | wc -l").stdout

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(200))) == [f"{n}\n" for n in range(200)]
    assert sorted(map(int, box.read_text("all").split())) == list(range(200))


def test_a_missing_program_is_reported_behind_a_redirection(box):
    result = box.run("svn log 2>/dev/null | wc -l; sort --debug x 2>/dev/null | wc -l")
    assert "svn is not in this in-memory sandbox" in result.stderr
    assert "--debug" in result.stderr


def test_stdin_streams_from_a_file(box, tmp_path):
    (tmp_path / "input").write_bytes(b"line\n" * 200_000)
    with open(tmp_path / "input", "rb") as file:
        assert box.run("wc -l", stdin=file).stdout == "200000\n"


@given(st.lists(st.binary(max_size=700)), st.integers(0, 1500))
def test_capture_keeps_both_ends(chunks, limit):
    capture, whole = Capture(limit), b"".join(chunks)
    for chunk in chunks:
        capture.add(chunk)
    omitted = max(0, len(whole) - limit)
    assert capture.value() == (whole[: limit // 2] + whole[limit // 2 + omitted :], omitted)


@anyshell.command
def shout(context):
    """Upper-case standard input."""
    for line in context.stdin:
        context.stdout.write(line.upper())


def test_a_function_is_a_command_in_pipelines():
    @anyshell.command(name="tally")
    def count_words(context):
        context.write_text(
            "out/n", context.run("wc -w", context.read_bytes(context.args[0])).stdout
        )
        print("counted", file=context.stderr)
        return 3

    with anyshell.open(commands=[shout, count_words], files={"f": "a b"}) as box:
        assert box.run("yes | shout | head -2; echo ${PIPESTATUS[1]}").stdout == "Y\nY\n141\n"
        result = box.run("echo f | xargs tally; tally f; echo $?; cat out/n")
        assert (result.stdout, result.stderr) == ("3\n2\n", "counted\ncounted\n")
        assert "`shout`: Upper-case standard input." in anyshell.tools.bash(box).description


def test_a_functions_exception_is_a_failed_command():
    broken = anyshell.command(name="broken")(lambda context: 1 / 0)
    slow = anyshell.command(name="slow")(lambda context: time.sleep(3))
    with anyshell.open(commands=[broken, slow]) as box:
        result = box.run("broken || echo failed")
        assert result.stdout == "failed\n" and "ZeroDivisionError" in result.stderr
        assert box.run("slow", timeout=0.1).timed_out


def test_an_async_function_runs_on_the_callers_loop_and_is_cancelled():
    seen = []

    @anyshell.command
    async def nap(context):
        seen.append(asyncio.get_running_loop())
        try:
            await asyncio.sleep(float(context.args[0]))
        except asyncio.CancelledError:
            seen.append("cancelled")
            raise
        return "rested\n"

    async def main(box):
        assert (await box.aio.run("nap 0")).stdout == "rested\n"
        assert seen[-1] is asyncio.get_running_loop()
        assert (await box.aio.run("nap 60", timeout=0.5)).timed_out
        while seen[-1] != "cancelled":
            await asyncio.sleep(0.01)

    with anyshell.open(commands=[nap]) as box:
        assert box.run("nap 0").stdout == "rested\n"
        asyncio.run(main(box))


def test_what_is_made_too_late_for_a_cancelled_task_is_ended(box):
    made = []

    async def cancel_while_it_is_made():
        loop = asyncio.get_running_loop()

        def spawn():
            made.append(box.spawn("sleep 60"))
            loop.call_soon_threadsafe(task.cancel)
            return made[0]

        task = asyncio.create_task(made_in_thread(spawn))
        await asyncio.wait([task])
        assert task.cancelled()

    asyncio.run(cancel_while_it_is_made())
    assert made[0].wait(10).exit_code == 137
