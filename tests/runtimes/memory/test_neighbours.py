"""Sandboxes that share a worker: each pays for its own memory, and none holds up another."""

import asyncio
import time

import pytest

import anyshell
from anyshell import Limits
from tests.hardening.children import linux_only
from tests.hardening.runaway import MIB
from tests.runtimes.memory.test_workers import program

HOARD = """awk 'BEGIN { s = sprintf("%%1000s", ""); while (++i < %d000) a[i] = s i; %s }'"""


@pytest.fixture
def neighbours():
    """Three sandboxes in one worker, each with 100 MiB."""
    with anyshell.open(limits=Limits(memory=100 * MIB)) as box, box.fork() as b, box.fork() as c:
        yield box, b, c


@pytest.mark.parametrize(
    "greedy",
    [
        HOARD % (300, ""),
        """python3 -c 'kept = [bytes([n % 256]) * 100_000 for n in range(3000)]'""",
        "yes | head -c 150M > f; rm f",
    ],
    ids=["awk", "python", "files"],
)
def test_memory_is_charged_to_the_sandbox_that_used_it(neighbours, greedy):
    innocent, guilty, _ = neighbours
    with innocent.spawn(HOARD % (50, 'print "up"; fflush(); while (1) n++')) as running:
        assert running.read()[0].text == "up\n"
        for _ in range(3):
            result = guilty.run(greedy)
            assert ("memory limit exceeded" in result.stderr) == ("yes" not in greedy)
        assert running.exit_code is None


@pytest.mark.parametrize(
    "hoard",
    [HOARD % (400, ""), 'printf -v x %200000s; while :; do a+=("$x$((i++))"); sleep 0.001; done'],
    ids=["busy", "sleepy"],
)
def test_reusing_what_a_neighbour_frees_does_not_leave_it_the_bill(neighbours, hoard):
    guilty, churner, _ = neighbours
    with churner.spawn("while :; do printf -v x %10000000s; x=; done") as innocent:
        assert guilty.run(hoard).exit_code == 137
        assert innocent.exit_code is None


def test_a_small_call_goes_ahead_of_long_ones(box):
    """One turn for each of the busy ones would take over 300 ms."""

    async def main():
        busy = [asyncio.create_task(box.fork().aio.run("while :; do :; done")) for _ in range(80)]
        await asyncio.sleep(0.5)
        waits = []
        for _ in range(9):
            began = time.monotonic()
            await box.aio.run("echo hi")
            waits.append(time.monotonic() - began)
        for task in busy:
            task.cancel()
        await asyncio.wait(busy)
        return sorted(waits)[4]

    assert asyncio.run(main()) < 0.15


def test_a_flood_of_jobs_takes_one_share_and_no_threads():
    printed = program(
        """
        import resource
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        box = anyshell.open()
        flood = box.run("for i in {1..900}; do sleep 9 & done; pgrep -c sleep; pkill sleep")
        box.run("for i in {1..200}; do while :; do :; done & done")
        own = box.run("for i in {1..50000}; do :; done; echo $i", timeout=30)
        box.close()
        with anyshell.open() as box:
            code = "python3 -c 'import time; time.sleep(1)'"
            guests = box.run(f"for i in {{1..60}}; do {code} & done; wait; echo whole")
        print(flood.stdout, own.stdout, guests.stdout, "MemoryError" in guests.stderr)
        """
    )
    assert printed.split() == ["900", "50000", "whole", "False"]


def test_a_step_that_never_polls_yields_to_neighbours_and_ends_at_its_timeout(neighbours):
    stuck, neighbour, _ = neighbours
    stuck.run("seq -s '.*|' 100000 > pattern")  # it takes seconds to compile, in one step
    with stuck.spawn("echo up; grep -Ef pattern pattern", timeout=1) as running:
        running.read()
        time.sleep(0.2)
        assert neighbour.run("echo hi").stdout == stuck.run("echo hi").stdout == "hi\n"
        assert running.exit_code is None
        result = running.wait()
    assert (result.timed_out, result.stdout, result.notice) == (True, "up\n", "")


@linux_only
def test_past_the_total_idle_files_go_to_disk_before_anyone_is_refused():
    printed = program(
        f"""
        boxes = [anyshell.open() for _ in range(8)]
        for number, box in enumerate(boxes):
            print(box.run(f"yes {{number}} | head -c 60M > f").exit_code, end="")
        print(*(box.run("tail -n 1 f").stdout.strip() for box in boxes), sep="")
        print(boxes[0].run({HOARD % (80, "")!r}).exit_code)
        print(boxes[1].run({HOARD % (900, "")!r}).stderr, boxes[2].run("echo fine").stdout)
        """,
        ANYSHELL_TOTAL_MEMORY="300M",
        ANYSHELL_WORKERS="2",
    )
    assert printed.splitlines()[:4] == [
        "0000000001234567",
        "0",
        "awk: memory limit exceeded (all sandboxes together may use 300 MiB)",
        " fine",
    ]


@pytest.mark.parametrize("loop", ["while :; do :; done", "python3 -c 'while 1: pass'"])
def test_a_background_loop_is_mentioned_and_at_last_killed(loop):
    printed = program(
        f"""
        from anyshell.runtimes.memory.workers import pool
        pool._START = pool._START.replace("\\nmain(", '''
        from anyshell.runtimes.memory.workers import steward
        steward.WORTH_MENTIONING, steward.MOST_UNATTENDED = 0.2, 1
        main(''')
        session = anyshell.open().session()
        session.run("python3 -c pass; sleep 100 &")
        session.run({loop + " &"!r})
        while not (notice := session.run("sleep 0.05").notice):
            pass
        print(notice)
        while "killed" not in notice:
            time.sleep(1.5)
            notice = session.run("true").notice
        print(notice)
        print(session.run("wait $!; echo $? $(pgrep -c sleep)").stdout)
        """
    )
    mention, killed, after, _ = printed.splitlines()
    assert "has been busy" in mention and "was killed" in killed
    assert after == "137 1"
