"""Python in memory beside a native CPython of the same version, by turns, in processor time.

    python bench/python.py /path/to/python3.14 [--only TEXT]

Both need pytest. The native one keeps bytecode, as it would on a machine that has been used.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import anyshell

ROWS = "rows = [(i, f'item {i % 977}', i * 0.37, f'2024-{i % 12 + 1:02}-09') for i in range(10**5)]"
PROGRAMS = {
    "start": "pass",
    "import five modules": "import argparse, json, pathlib, re, subprocess",
    "import pytest": "import pytest",
    "a loop": "def f():\n t = 0\n for i in range(3 * 10**6): t += i * i % 7\n return t\nprint(f())",
    "calls": "def f(n): return n if n < 2 else f(n - 1) + f(n - 2)\nprint(f(31))",
    "objects": """
import copy, dataclasses
@dataclasses.dataclass(order=True)
class Point: x: int; tags: list
points = [Point(i * 7919 % 1000, [str(i)]) for i in range(20000)]
print(sorted(copy.deepcopy(points))[0])
""",
    "words": """
import collections, pydoc_data.topics as topics, re
text = " ".join(topics.topics.values())[:400_000] * 8
counts = collections.Counter(word.lower() for word in text.split())
print(len(counts) > 0, len(re.findall(r"(\\w+)\\(", text)) > 0, text.replace("a", "é").count("zz"))
""",
    "csv": f"""
import csv, io
{ROWS}
out = io.StringIO(); csv.writer(out).writerows(rows); out.seek(0)
print(sum(float(row["c"]) for row in csv.DictReader(out, "abcd")))
""",
    "json": f"""
import json
{ROWS}
print(len(json.loads(json.dumps([dict(zip("abcd", row)) for row in rows]))))
""",
    "dates and decimals": f"""
import datetime, decimal
{ROWS}
print(max(datetime.date.fromisoformat(row[3]) for row in rows))
print(sum(decimal.Decimal(f"{{row[2]:.2f}}") for row in rows))
""",
    "sqlite": f"""
import sqlite3
{ROWS}
db = sqlite3.connect(":memory:"); db.execute("create table t(a primary key, b, c, d)")
db.executemany("insert into t values (?, ?, ?, ?)", rows)
print(len(db.execute("select b, d, sum(c) from t group by 1, 2").fetchall()))
""",
    "lines of a file": """
with open("log", "w") as file:
    for i in range(300_000): file.write(f"10.0.0.{i % 250} GET /page/{i} {200 + i % 3}\\n")
print(sum(line.rstrip().endswith("200") and "page/1" in line for line in open("log")))
""",
    "parse": "import argparse, ast\nt = open(argparse.__file__).read()\n"
    "for _ in range(5): ast.unparse(ast.parse(t))",
}
SCRIPTS = {name: f"python3 {number}.py" for number, name in enumerate(PROGRAMS)}
SCRIPTS["pytest, 200 tests"] = "python3 -m pytest -q -p no:cacheprovider test_a.py | grep -c passed"
FILES = {f"{number}.py": f"{source}\n" for number, source in enumerate(PROGRAMS.values())}
FILES["test_a.py"] = "".join(f"def test_{n}():\n    assert [{n}] == [{n}]\n" for n in range(200))


def processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print("| Work | In memory, ms | Native, ms | Our time |\n|---|--:|--:|--:|")
    ratios = []
    with (
        tempfile.TemporaryDirectory() as folder,
        anyshell.open(files=FILES, python_packages=["pytest"], in_process=True) as box,
    ):
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        variables = {"PATH": f"{arguments.python.parent}:{os.defpath}", "LC_ALL": "C.UTF-8"}
        variables["PYTHONPYCACHEPREFIX"] = f"{folder}/.bytecode"
        for name, script in SCRIPTS.items():
            if arguments.only not in name:
                continue
            ours, theirs = [], []
            for _ in range(arguments.repeats):
                start = processor_time()
                printed = box.run(script).stdout_bytes
                ours.append(processor_time() - start)
                start = processor_time()
                expected = subprocess.check_output(script, shell=True, cwd=folder, env=variables)
                theirs.append(processor_time() - start)
                assert printed == expected, (name, printed, expected)
            ratios.append(min(ours) / min(theirs))
            times = f"{1000 * min(ours):.1f} | {1000 * min(theirs):.1f}"
            print(f"| {name} | {times} | {ratios[-1]:.2f}x |", flush=True)
    print(f"| geometric mean | | | {geometric_mean(ratios):.2f}x |")


if __name__ == "__main__":
    main()
