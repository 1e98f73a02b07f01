"""Many sandboxes in one server, beside bashkit. Run it on a quiet machine with two cores or more.

python bench/tenants.py [--only WORD] [--contender NAME]

Each figure is taken in a new process.
"""

from __future__ import annotations

import argparse
import asyncio
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

BUSY_NEIGHBOURS = 16
IDLE_SANDBOXES = 10_000
_WORK = "i=0; while ((i < {})); do ((i++)); done"


class Anyshell:
    in_process = False

    def __init__(self) -> None:
        import anyshell

        self._session = anyshell.open(in_process=self.in_process).session()
        self._awaitable = self._session.aio

    def run(self, script: str) -> str:
        return self._session.run(script).stdout

    async def run_awaited(self, script: str) -> str:
        return (await self._awaitable.run(script)).stdout


class AnyshellInProcess(Anyshell):
    in_process = True


class Bashkit:
    def __init__(self) -> None:
        import bashkit

        limits = "commands", "loop_iterations", "total_loop_iterations", "session_commands"
        unlimited = {f"max_{name}": 1 << 40 for name in (*limits, "exec_calls")}
        self._bash = bashkit.Bash(timeout_seconds=600, **unlimited)

    def run(self, script: str) -> str:
        return str(self._bash.execute_sync(script).stdout)

    async def run_awaited(self, script: str) -> str:
        return str((await self._bash.execute(script)).stdout)


Contender = Callable[[], Anyshell | Bashkit]
CONTENDERS: dict[str, Contender] = {
    "anyshell": Anyshell,
    "in_process": AnyshellInProcess,
    "bashkit": Bashkit,
}


async def _seconds(work: Awaitable[Any]) -> float:
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def _work_of(shell: Anyshell | Bashkit, seconds: float) -> str:
    """A script that keeps this contender busy for about so long."""
    assert await shell.run_awaited(_WORK.format(20_000) + "; echo $i") == "20000\n"
    taken = await _seconds(shell.run_awaited(_WORK.format(200_000)))
    return _WORK.format(count := int(200_000 * seconds / taken)) + f"; [ $i = {count} ] && echo ok"


async def _finish(shell: Anyshell | Bashkit, script: str) -> None:
    assert await shell.run_awaited(script) == "ok\n"


async def two_over_one(make: Contender) -> list[float]:
    first, second = make(), make()
    script = await _work_of(first, 0.5)
    await _finish(second, script)
    ratios = []
    for _ in range(5):
        alone = await _seconds(_finish(first, script))
        both = await _seconds(asyncio.gather(_finish(first, script), _finish(second, script)))
        ratios.append(2 * alone / both)
    return [statistics.median(ratios)]


async def beside_busy_ones(make: Contender) -> list[float]:
    quiet, *busy = (make() for _ in range(1 + BUSY_NEIGHBOURS))
    script = await _work_of(quiet, 0.5)
    for shell in busy:
        await shell.run_awaited("true")
    work = asyncio.gather(*(_finish(shell, script) for shell in busy))
    stalls, echoes = [], []

    async def tick() -> None:
        while not work.done():
            stalls.append(await _seconds(asyncio.sleep(0.002)) - 0.002)

    async def echo() -> None:
        while not work.done():
            await asyncio.sleep(0.05)
            echoes.append(await _seconds(quiet.run_awaited("echo hi")))

    await asyncio.gather(work, tick(), echo())
    return [1e3 * max(stalls), 1e3 * statistics.median(echoes), 1e3 * max(echoes)]


async def echo_awaited(make: Contender) -> list[float]:
    shell = make()
    assert await shell.run_awaited("echo hi") == "hi\n"
    times = [await _seconds(shell.run_awaited("echo hi")) for _ in range(5000)]
    return [1e3 * statistics.median(times)]


def echo_blocking(make: Contender) -> list[float]:
    shell, times = make(), []
    assert shell.run("echo hi") == "hi\n"
    for _ in range(5000):
        began = time.perf_counter()
        shell.run("echo hi")
        times.append(time.perf_counter() - began)
    return [1e3 * statistics.median(times)]


def first_call(make: Contender) -> list[float]:
    began = time.perf_counter()
    assert make().run("echo hi") == "hi\n"
    return [1e3 * (time.perf_counter() - began)]


def idle_sandboxes(make: Contender) -> list[float]:
    """The resident memory of this process and its children. Each has a shell and a file."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError):  # bashkit holds descriptors for each
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    shells = [make() for _ in range(IDLE_SANDBOXES)]
    for number, shell in enumerate(shells):
        assert shell.run(f"v={number}; echo $v > /tmp/f; cat /tmp/f") == f"{number}\n"
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
    rows = [[*map(int, line.split())] for line in table.splitlines()]
    return [sum(size for *ids, size in rows if os.getpid() in ids) * 1024 / 1e6]


MEASURES: dict[Callable[[Contender], Any], list[str]] = {
    two_over_one: ["Work of two sandboxes over one"],
    beside_busy_ones: [
        f"Beside {BUSY_NEIGHBOURS} busy ones: the event loop's worst stall, ms",
        f"Beside {BUSY_NEIGHBOURS} busy ones: a neighbour's `echo`, median, ms",
        f"Beside {BUSY_NEIGHBOURS} busy ones: a neighbour's `echo`, worst, ms",
    ],
    echo_blocking: ["`echo`, blocking, ms"],
    echo_awaited: ["`echo`, awaited, ms"],
    first_call: ["The first call of a process, with imports, ms"],
    idle_sandboxes: [f"{IDLE_SANDBOXES:,} idle sandboxes, all processes, MB"],
}


def _in_new_process(measure: str, contender: str, count: int) -> list[str]:
    command = [sys.executable, str(Path(__file__)), "--measure", measure, "--contender", contender]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    return ["failed"] * count if done.returncode else done.stdout.split()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the measures whose function has this word")
    parser.add_argument("--contender", action="append", choices=CONTENDERS)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    names = arguments.contender or list(CONTENDERS)
    if arguments.measure:
        found = globals()[arguments.measure](CONTENDERS[names[0]])
        figures = asyncio.run(found) if asyncio.iscoroutine(found) else found
        print(*(f"{figure:.0f}" if figure >= 100 else f"{figure:.3g}" for figure in figures))
        return
    print(f"| | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for measure, titles in MEASURES.items():
        if arguments.only in measure.__name__:
            columns = [_in_new_process(measure.__name__, name, len(titles)) for name in names]
            for row in zip(titles, *columns, strict=True):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
