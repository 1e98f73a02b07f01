"""Runs scripts in memory, each in a forked process that is killed past a cap on memory or time.

python -m tests.hardening.runaway reads one JSON case a line, and answers each with a line.
"""

import json
import os
import re
import select
import signal
import sys
import time
from pathlib import Path

import anyshell

MIB = 1 << 20
_KILLED_AT = 2048 * MIB
_PATIENCE = 40
_PRELUDE = 'times() { yes -- "$1" | head -n "$2" | tr -d "\\n"; }; '
_KEPT = "a file that must outlast it\n"


def memory_of(pid, field="VmRSS"):
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def measure(script, timeout, limits=None, calls=1):
    """`late` leaves out the share of the delay for which other processes had the processor."""
    box = anyshell.open(files={"keep": _KEPT}, limits=limits and anyshell.Limits(**limits))
    session, before, errors = box.session(), memory_of("self"), ""
    session.run(_PRELUDE)
    for _ in range(calls):
        began, computed = time.monotonic(), time.process_time()
        result = session.run(script, timeout=timeout)
        elapsed, computed = time.monotonic() - began, time.process_time() - computed
        errors = (errors + result.notice + result.stderr[:500] + result.stderr[500:][-500:])[-2000:]
    answer = box.run("cat keep", timeout=_PATIENCE)
    peak = memory_of("self", "VmHWM")
    return {
        "exit_code": result.exit_code,
        "timed_out": result.timed_out,
        "stdout": result.stdout[-200:],
        "stderr": errors,
        "computed": computed,
        "late": max(0, elapsed - timeout) * min(1, computed / elapsed),
        "peak": peak,
        "growth": peak - before,
        "intact": answer.stdout == _KEPT,
    }


def in_child(case):
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            os.write(writing, json.dumps(measure(**case)).encode())
        except BaseException as error:
            os.write(writing, json.dumps({"fault": repr(error)[:1000]}).encode())
        finally:
            os._exit(0)
    os.close(writing)
    give_up = time.monotonic() + case["timeout"] + _PATIENCE
    try:
        while not select.select([reading], [], [], 0.02)[0]:
            if memory_of(pid) > _KILLED_AT:
                return {"fault": "it passed the cap on memory"}
            if time.monotonic() > give_up:
                return {"fault": "it hung"}
        return json.loads(os.read(reading, 1 << 16) or '{"fault": "it crashed"}')
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(reading)


def warm_up():
    """Imports the commands once, so that each child's time goes on its script."""
    in_child({"script": "python3 -c pass", "timeout": 600})
    with anyshell.open() as box:
        box.run("echo 1 | awk 1 | sed p | jq . | grep -E '1|2' | sort | tr a b | bc; yes | head -1")


if __name__ == "__main__":
    warm_up()
    for line in sys.stdin:
        print(json.dumps(in_child(json.loads(line))), flush=True)
