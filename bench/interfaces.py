"""Times each feature through the interfaces that users call. See docs/performance.md."""

import asyncio
import os
import subprocess
import sys
import tempfile
from itertools import count
from statistics import median
from time import perf_counter

import contenders
import inputs
from mcp import Client, StdioServerParameters

import anyshell
from anyshell import tools
from anyshell.integrations import langchain, plain, strands

_serial = count()
IMPORTS = "import json, csv, re, pathlib; print(1)"
REWRITE_CSV = """
import csv
with open("big.csv", newline="") as source, open("out.csv", "w", newline="") as target:
    csv.writer(target).writerows(row[::-1] for row in csv.reader(source))
"""


def fresh():
    return {"command": f"echo {next(_serial)}"}


async def row(title, work, repeats=500):
    """Prints the median time of `work`, which may be async, after one call to warm it."""
    times = []
    for _ in range(repeats + 1):
        began = perf_counter()
        if asyncio.iscoroutine(done := work()):
            await done
        times.append(perf_counter() - began)
    milliseconds = median(times[1:]) * 1000
    print(f"| {title} | {milliseconds:.{3 if milliseconds < 1 else 1}f} |", flush=True)


def host(*words, cwd=None):
    subprocess.run([sys.executable, *words], cwd=cwd, capture_output=True, check=True, input=b"")


async def calls():
    with anyshell.open() as box:
        bash, answerer = tools.bash(box), plain.as_tools(box)
        chained, stranded = langchain.as_tools(box)[0], strands.as_tools(box)[0]

        async def through_strands():
            async for _ in stranded.stream({"toolUseId": "1", "input": fresh()}, {}):
                pass

        def block():
            return {"type": "tool_use", "id": "1", "name": "bash", "input": fresh()}

        await row("`echo`: `box.run`", lambda: box.run(**fresh()))
        await row("`echo`: `box.aio.run`", lambda: box.aio.run(**fresh()))
        await row("`echo`: the `bash` tool", lambda: bash(**fresh()))
        await row("`echo`: the `bash` tool, awaited", lambda: bash.aio(**fresh()))
        await row("`echo`: no framework", lambda: answerer.answer(block()))
        await row("`echo`: LangChain's `invoke`", lambda: chained.invoke(fresh()))
        await row("`echo`: Strands' tool stream", through_strands)
    words = ["-m", "anyshell", "mcp"]
    server = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    async with Client(server) as client:
        await row("`echo`: MCP over stdio", lambda: client.call_tool("bash", fresh()))
    await row("`echo`: `anyshell run`", lambda: host("-m", "anyshell", "run", "echo hi"), 15)


async def python(folder):
    table = "".join(f"{n},north,{n * 7919 % 100_000},some words here\n" for n in range(600_000))
    contenders.write_files(folder, {"big.csv": table})
    with anyshell.open(files={"big.csv": table}) as box:
        repl = tools.python_repl(box)
        await row("Python with four imports: `python_repl`", lambda: repl(code=IMPORTS), 100)
        await row("the same: starting the host's Python", lambda: host("-c", IMPORTS), 15)
        await row("Python rewrites a 20 MB CSV", lambda: box.run_code(REWRITE_CSV), 3)
        await row("the same: the host's Python", lambda: host("-c", REWRITE_CSV, cwd=folder), 3)


async def workspaces(folder):
    files = {f"d{n // 100}/f{n}.txt": f"line {n}\n" * 100 for n in range(10_000)}
    contenders.write_files(f"{folder}/tree", files)
    with anyshell.open(files=files) as box, anyshell.open() as other:
        box.session().run("cd d1; name=value; echo more >> f100.txt")
        saved = f"{folder}/saved.tar"
        await row("10,000 files: `fork`", box.fork, 100)
        await row("10,000 files: `changes`", box.changes, 10)
        await row("10,000 files: `snapshot`", lambda: box.snapshot(saved), 3)
        await row("10,000 files: `restore`", lambda: other.restore(saved), 3)
        await row("10,000 files: `upload`", lambda: other.upload(f"{folder}/tree"), 3)
        await row(
            "10,000 files: `download`", lambda: box.download(".", f"{folder}/{next(_serial)}"), 3
        )
    await row("10,000 files: opening on a mount", lambda: anyshell.open(mounts={"/w": folder}))


async def file_tools():
    log = inputs.inputs()["service.log"]
    with anyshell.open(files={"log": log + "mark 0\n"}) as box:
        read, edit, marks = tools.read(box), tools.edit(box), count()

        def change():
            mark = next(marks)
            assert (
                edit(path="log", old_str=f"mark {mark}", new_str=f"mark {mark + 1}")[0:6]
                == "Edited"
            )

        await row("a 7 MB log: `read` at line 90,000", lambda: read(path="log", offset=90_000), 20)
        await row("a 7 MB log: `edit`", change, 20)


async def main():
    print("| what | ms |\n|---|--:|")
    await calls()
    with tempfile.TemporaryDirectory() as folder:
        await python(folder)
        await workspaces(folder)
    await file_tools()


if __name__ == "__main__":
    asyncio.run(main())
