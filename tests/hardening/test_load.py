"""Many sandboxes at once, and many calls in a row."""

import asyncio
import gc
import os
import sys
import time

import pytest

import anyshell
from anyshell.testing.support import until
from tests.hardening.children import FULL_SIZE, count_of, in_new_interpreter, linux_only
from tests.hardening.runaway import MIB, memory_of, worker_of

pytestmark = [linux_only, pytest.mark.timeout(0 if FULL_SIZE else 120)]


async def _work(number, calls):
    async with anyshell.open(env={"ME": str(number)}) as box:
        session = await box.aio.session()
        for call in range(1, calls + 1):
            result = await session.run("echo $ME >> log; echo $((++n)) $(grep -cx $ME log | cat)")
            assert (result.stdout, result.stderr) == (f"{call} {call}\n", "")


async def _crowd(sandboxes, calls):
    async with anyshell.open() as spinner:
        spinning = asyncio.create_task(spinner.aio.run("while :; do :; done", timeout=None))
        await asyncio.gather(*(_work(number, calls) for number in range(sandboxes - 1)))
        assert not spinning.done()
        spinning.cancel()
        await asyncio.wait([spinning])


def crowd(sandboxes, calls):
    began = time.monotonic()
    asyncio.run(_crowd(sandboxes, calls))
    print(
        f"{sandboxes} sandboxes, {calls} calls each: {time.monotonic() - began:.0f} s, "
        f"{memory_of('self', 'VmHWM') // MIB} MiB, {count_of('task')} threads"
    )


def test_sandboxes_on_one_event_loop_answer_rightly_while_one_spins():
    in_new_interpreter(crowd, *((1000, 100) if FULL_SIZE else (200, 10)))


def close_full_sandboxes(in_process):
    gc.disable()
    with anyshell.open(in_process=in_process) as box:
        pid = "self" if in_process else worker_of(box)
    before = memory_of(pid)
    for script in ("", "trap : INT; exec 3< f", "sleep 1000 < f &"):
        with anyshell.open(in_process=in_process) as box:
            box.session().run(f"head -c 60M /dev/zero > f; printf -v x %60000000s; {script}")
        until(lambda: memory_of(pid) - before < 50 * MIB)


@pytest.mark.parametrize("in_process", [False, True])
def test_closing_frees_the_memory_without_waiting_for_the_collector(in_process):
    in_new_interpreter(close_full_sandboxes, in_process)


one = anyshell.command(name="one")(lambda context: "1\n")
_VARIED = [
    "one {n}",
    "echo {n} > f; cat f | grep {n} | wc -l",
    "x=$(echo {n} | sed 's/{n}/1/'); echo $x",
    "awk 'BEGIN {{ print {n} / {n} }}'",
    "jq -n '{n} / {n}'",
    "f() {{ local v={n}; echo 1; }}; f",
    "echo 1 > {n} & wait; cat <(cat {n}); rm {n}",
    "mkfifo p{n}; exec 3<> p{n}; echo 1 >&3; head -1 <&3; exec 3>&-; rm p{n}",
    "cat /mnt/data/one; cat /mnt/data/{n} 2> /dev/null",
    "yes 1 | head -1; nothing{n}",
    "echo 1; if (",
]


def call_repeatedly(calls, folder):
    os.environ["ANYSHELL_WORKERS"] = "1"
    options = {"mounts": {"/mnt/data": folder}, "commands": [one]}
    box = anyshell.open(**options)
    session, worker = box.session(), worker_of(box)
    box.run("python3 -c pass")

    def usage_after(numbers):
        for number in numbers:
            script = _VARIED[number % len(_VARIED)].format(n=number).replace("; if", "\nif")
            if number % 499 == 0:
                script = f"python3 -c 'print({number} // {number})'"
            caller = (box, session, anyshell.open(**options))[number % 3]
            assert caller.run(script).stdout == "1\n", script
        until(lambda: count_of("task", worker) == 1)
        gc.collect()
        return {
            "objects": sys.getallocatedblocks(),
            "memory": memory_of("self") + memory_of(worker),
            "threads": count_of("task"),
            "descriptors": count_of("fd") + count_of("fd", worker),
        }

    warm = 20_000 if FULL_SIZE else 4_000  # enough to fill the caches
    before, after = usage_after(range(1, warm)), usage_after(range(warm, warm + calls))
    growth = {name: after[name] - before[name] for name in before}
    print(f"{calls} calls: {growth}")
    assert growth["threads"] <= 2 and growth["descriptors"] <= 4  # channels that are kept for reuse
    assert growth["objects"] < 2000 and growth["memory"] < 8 * MIB


def test_calls_leak_no_memory_thread_or_descriptor(tmp_path):
    (tmp_path / "one").write_text("1\n")
    in_new_interpreter(call_repeatedly, 100_000 if FULL_SIZE else 4_000, str(tmp_path))
