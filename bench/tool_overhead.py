"""What listing images and files adds to a tool call that makes none. See docs/performance.md.

Each call is timed with and without the list, in turn, in a folder of 5,000 files. With
`--against SRC`, it is also timed beside the same call of another checkout's `src`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from statistics import median
from time import perf_counter

import anyshell
from anyshell import tools

CALLS = {
    "bash: echo": ("bash", {"command": "echo hi"}),
    "bash: grep": ("bash", {"command": "grep -c line d1/*"}),
    "python_repl": ("python_repl", {"code": "print(1)"}),
    "notebook": ("notebook", {"code": "1 + 1"}),
    "read": ("read", {"path": "d1/f100.txt"}),
}


def timed(work, *arguments, **options):
    began = perf_counter()
    work(*arguments, **options)
    return perf_counter() - began


def tool_named(box, name):
    if name == "notebook":
        return tools.python_repl(box, persistent=True)
    return tools.toolset(box)[name]


def serve(runtime, folder):
    """For the other checkout: times a call for each line of input."""
    with anyshell.open(runtime, mounts={"/workspace": folder}) as box:
        made = {title: tool_named(box, name) for title, (name, _) in CALLS.items()}
        for title in map(str.strip, sys.stdin):
            print(median(timed(made[title].reply, CALLS[title][1]) for _ in range(20)), flush=True)


def compare(runtime, folder, against):
    command = [sys.executable, __file__, "--serve", runtime, folder]
    env = {**os.environ, "PYTHONPATH": against or ""}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    other = against and subprocess.Popen(command, env=env, **pipes)
    with anyshell.open(runtime, mounts={"/workspace": folder}) as box:
        for title, (name, arguments) in CALLS.items():
            reply, plain, listed, theirs = tool_named(box, name).reply, [], [], []
            for _ in range(15):
                for _ in range(20):
                    plain.append(timed(reply, arguments, files=False))
                    listed.append(timed(reply, arguments))
                if other:
                    print(title, file=other.stdin, flush=True)
                    theirs.append(float(other.stdout.readline()))
            row = f"| {runtime} | {title} | {median(listed) * 1000:.3f} "
            row += f"| {median(listed) / median(plain):.2f}x |"
            print(row + (f" {median(listed) / median(theirs):.2f}x |" if other else ""), flush=True)
    if other:
        other.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="SRC")
    parser.add_argument("--serve", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve:
        return serve(*arguments.serve)
    with tempfile.TemporaryDirectory() as folder:
        for number in range(5000):
            os.makedirs(f"{folder}/d{number // 100}", exist_ok=True)
            with open(f"{folder}/d{number // 100}/f{number}.txt", "w") as file:
                file.write(f"line {number}\n" * 100)
        more = bool(arguments.against)
        print("| runtime | call | ms | over no list |" + " over the other |" * more)
        print("|---|---|--:|--:|" + "--:|" * more)
        for runtime in ("memory", "jail"):
            compare(runtime, folder, arguments.against)


if __name__ == "__main__":
    main()
