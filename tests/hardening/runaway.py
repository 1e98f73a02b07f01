"""Runs scripts in memory, in a worker that is killed past a cap on memory or time.

python -m tests.hardening.runaway reads one JSON case a line, and answers each with a line.
"""

import json
import os
import re
import signal
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

import anyshell

MIB = 1 << 20
_KILLED_AT = 3072 * MIB
_PATIENCE = 40
_PRELUDE = 'times() { yes -- "$1" | head -n "$2" | tr -d "\\n"; }; '
_KEPT = "a file that must outlast it\n"


def memory_of(pid, field="VmRSS"):
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def processor_time_of(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def worker_of(box):
    """The id of the process that runs it."""
    return box._runtime.worker.pid


@contextmanager
def watched(pid, seconds):
    """Kills the process if it passes the cap on memory or the time."""
    done = Event()

    def watch():
        give_up = time.monotonic() + seconds
        while not done.wait(0.02):
            if memory_of(pid) > _KILLED_AT or time.monotonic() > give_up:
                return os.kill(pid, signal.SIGKILL)

    (thread := Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def measure(script, timeout, limits=None, calls=1):
    """`late` leaves out the share of the delay for which other processes had the processor."""
    box = anyshell.open(files={"keep": _KEPT}, limits=limits and anyshell.Limits(**limits))
    pid, session, errors = worker_of(box), box.session(), ""
    session.run(_PRELUDE)
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak
    before = memory_of(pid)
    with box, watched(pid, timeout + _PATIENCE):
        for _ in range(calls):
            began, computed = time.monotonic(), processor_time_of(pid)
            result = session.run(script, timeout=timeout)
            elapsed, computed = time.monotonic() - began, processor_time_of(pid) - computed
            errors += result.notice + result.stderr[:500] + result.stderr[500:][-500:]
        answer = box.run("cat keep", timeout=_PATIENCE)
        peak = memory_of(pid, "VmHWM")
    return {
        "exit_code": result.exit_code,
        "timed_out": result.timed_out,
        "stdout": result.stdout[-200:],
        "stderr": errors[-2000:],
        "computed": computed,
        "late": max(0, elapsed - timeout) * min(1, computed / elapsed),
        "peak": peak,
        "growth": peak - before,
        "intact": answer.stdout == _KEPT,
    }


def outcome_of(case):
    try:
        return measure(**case)
    except Exception as error:
        return {"fault": repr(error)[:1000]}


def warm_up():
    """Imports the commands once, so that each case's time goes on its script."""
    with anyshell.open() as box:
        box.run("python3 -c pass")
        box.run("echo 1 | awk 1 | sed p | jq . | grep -E '1|2' | sort | tr a b | bc; yes | head -1")


if __name__ == "__main__":
    warm_up()
    for line in sys.stdin:
        print(json.dumps(outcome_of(json.loads(line))), flush=True)
