"""Runaway programs stop, keep what they printed, and reach nothing of the host's."""

import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import anyshell

MIB = 1 << 20

ENDLESS = {
    "loop": "while True: pass",
    "loop that catches everything": "while True:\n try:\n  while True: pass\n except: pass",
    "sleep": "import time; time.sleep(99)",
    "loop in C": "sum(range(10**9))",
    "power": "9 ** 9 ** 9",
    "regex": "import re; re.match('(a+)+$', 'a' * 99 + 'b')",
    "lock": "import threading; threading.Event().wait()",
    "threads": "import threading\ndef f():\n while True: pass\n"
    "for _ in range(4): threading.Thread(target=f).start()",
    "query": "import sqlite3; sqlite3.connect('db').execute("
    "'create table t as with recursive c(n) as (select 1 union all select n from c) "
    "select count(*) from c')",
    "child": "import os; os.system('python3 -c \"while 1: pass\"')",
    "reading": "import os; os.read(os.pipe()[0], 1)",
    "files": "while True: open('spin', 'w').close()",
    "at exit": "import atexit, time; atexit.register(time.sleep, 99)",
    "flush": "import sys\nclass Out:\n def flush(self):\n  while True: pass\n"
    "sys.stdout = Out()\nwhile True: pass",
}


@pytest.mark.parametrize("name", ENDLESS)
def test_a_timeout_stops_it_and_keeps_unflushed_output(box, name):
    box.write_text("kept", "intact")
    result = box.run_code(f"print('before', end='')\n{ENDLESS[name]}", timeout=0.25)
    assert (result.stdout, result.timed_out, result.exit_code) == ("before", True, 124)
    assert box.run_code("print(open('kept').read())").stdout == "intact\n"
    assert box.run("sqlite3 db 'create table u(x)'").exit_code == 0


@pytest.mark.parametrize(
    "code",
    [
        "s = 'x'\nwhile True: s += s",
        "items = []\nwhile True: items.append(object())",
        "bytearray(10**9)",
        "open('/dev/zero', 'rb').read()",
        "import bz2; c = bz2.BZ2Compressor()\n"
        "bz2.decompress((c.compress(bytes(1 << 22)) + c.flush()) * 40)",
    ],
)
def test_the_memory_limit_is_named(code):
    with anyshell.open("memory", limits=anyshell.Limits(memory=48 * MIB)) as box:
        result = box.run_code(f"print('before')\n{code}")
        assert (result.stdout, result.exit_code) == ("before\n", 1)
        assert "memory limit exceeded (48 MiB)" in result.stderr
        assert box.run_code("print(len(bytes(30 << 20)) >> 20)").stdout == "30\n"


def test_small_objects_keep_their_content_and_give_their_room_back():
    code = """
import random, tracemalloc
random.seed(1); kept = {}
for step in range(60_000):
    old = kept.pop(slot := random.randrange(3000), bytearray())
    assert old == bytes([slot % 256]) * len(old)
    size = random.randrange(700)
    kept[slot] = old[:size] if step % 2 else old
    kept[slot] += bytes([slot % 256]) * (size - len(kept[slot]))
for size in 30, 200, 20_000, 90:
    blocks = [bytes(size) for _ in range(40_000_000 // (size + 24))]
    del blocks
tracemalloc.start(); blocks = [bytes(100) for _ in range(1000)]
print(tracemalloc.get_traced_memory()[0] > 100_000)
"""
    with anyshell.open(limits=anyshell.Limits(memory=80 << 20)) as box:
        result = box.run_code(code)
    assert (result.stdout, result.stderr) == ("True\n", "")


def test_the_disk_limit_is_an_error_that_a_program_can_catch():
    with anyshell.open("memory", limits=anyshell.Limits(disk=MIB)) as box:
        result = box.run_code("with open('f', 'wb') as f:\n while True: f.write(bytes(9999))")
        assert "OSError: [Errno 28] No space left on device" in result.stderr
        assert "disk limit" in result.stderr


@pytest.mark.parametrize(
    "code",
    [
        "def f(): f()\nf()",
        "import sys; sys.setrecursionlimit(10**8)\n"
        "class A:\n def __repr__(s): return repr(s)\nrepr(A())",
        "eval('-' * 10**5 + '1')",
        "import pickle\nx = []\nfor _ in range(10**6): x = [x]\npickle.dumps(x)",
    ],
)
def test_endless_recursion_is_a_python_error(box, code):
    result = box.run_code(code)
    assert result.exit_code == 1
    assert "\nRecursionError" in result.stderr or "MemoryError" in result.stderr


def test_recursion_that_python_cannot_measure_ends_only_the_program(box):
    result = box.run_code("print(1); import json; json.loads('[' * 10**7)")
    assert (result.stdout, result.stderr) == ("1\n", "python3: stack overflow\n")


def test_floods_of_interpreters_threads_and_descriptors_meet_a_limit():
    with anyshell.open("memory", limits=anyshell.Limits(memory=64 * MIB)) as box:
        box.write_text("again.py", "import os; os.system('python3 again.py')")
        assert "memory limit" in box.run("python3 again.py").stderr
        threads = (
            "import threading as t\nwhile 1: t.Thread(target=t.Event().wait, daemon=1).start()"
        )
        assert "can't start new thread" in box.run_code(threads).stderr
        files = "import os\nwhile True: os.open('/', 0)"
        assert "[Errno 24] Too many open files" in box.run_code(files).stderr


def test_nothing_of_the_hosts_can_be_seen(box, tmp_path, monkeypatch):
    monkeypatch.setenv("DEMO_API_KEY", "secret")
    (tmp_path / "secret").write_text("secret")
    code = f"""
import os, json
print(os.environ.get("DEMO_API_KEY"), os.path.exists({str(tmp_path / "secret")!r}))
print(sorted(os.listdir("/usr/lib/python3.14/..")), os.path.exists("/proc/self"))
try: open(json.__file__, "a")
except OSError as error: print(error.strerror)
"""
    assert box.run_code(code).stdout == "None False\n['python3.14'] False\nRead-only file system\n"


def test_a_mounted_folder_is_read_and_left_unchanged(tmp_path):
    (tmp_path / "m.py").write_text("x = 1")
    with anyshell.open("memory", mounts={"/workspace": tmp_path}) as box:
        code = "import m; print(m.x); open('m.py', 'a').write('1')"
        assert [box.run_code(code).stdout for _ in range(2)] == ["1\n", "11\n"]
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("m.py", "x = 1")]


def test_stopping_one_sandbox_leaves_the_others_running():
    def run(number):
        with anyshell.open("memory") as box:
            if number % 3 == 0:
                return box.run_code("while True: pass", timeout=0.05 + number / 100).timed_out
            return box.run_code(f"print(sum(n for n in range(10**6)) + {number})").stdout

    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(run, range(12)))
    assert answers == [n % 3 == 0 or f"{499999500000 + n}\n" for n in range(12)]


def test_the_sandbox_goes_on_while_python_computes(box):
    script = "python3 -c 'while True: pass' & sleep 0.05; echo alive; kill $!; wait $!; echo $?"
    assert box.run(script).stdout == "alive\n143\n"


def test_cancelling_stops_the_program(box):
    async def cancel():
        code = "import itertools\nfor n in itertools.count(): open('n', 'w').write(str(n))"
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(box.aio.run_code(code), 0.2)

    asyncio.run(cancel())
    assert len(set(box.run("sleep 0.1; cat n; echo; sleep 0.1; cat n").stdout.split("\n"))) == 1


@pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="counts through /proc")
def test_calls_leave_no_thread_descriptor_or_mapping_behind(box):
    def held():
        time.sleep(0.1)
        with open("/proc/self/maps") as maps:
            images = sum(line.endswith("/memory\n") for line in maps)
        return images, len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))

    box.run_code("pass")
    before = held()
    for _ in range(30):
        box.run_code("import threading, json; open(json.__file__); threading.Timer(0, int).start()")
    box.run_code("while True: pass", timeout=0.05)
    assert all(now <= then for now, then in zip(held(), before, strict=True))
