"""Each shell that is measured, as a function from a command to its output and seconds taken."""

import json
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

import anyshell

HERE = Path(__file__).resolve().parent


def _timed(run, reset=lambda: None):
    def timed(command):
        reset()
        began = perf_counter()
        output = run(command)
        return output, perf_counter() - began

    return timed


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


@contextmanager
def ours(files):
    with anyshell.open("memory", files=files) as box:
        yield _timed(lambda command: box.run(command, timeout=20).stdout)


@contextmanager
def real_bash(files):
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder, files)
        options = {"cwd": folder, "env": {"LANG": "C.UTF-8", "PATH": "/usr/bin:/bin"}}

        def run(command):
            done = subprocess.run(["bash", "-c", command], capture_output=True, **options)
            return done.stdout.decode()

        yield _timed(run)


@contextmanager
def bashkit(files):
    from bashkit import Bash

    shell, calls, spent = None, 0, 0

    def run(command):
        nonlocal shell, calls, spent
        # It caps the calls and commands of a whole session, so it gets new ones, untimed.
        if shell is None or calls > 400 or spent > 0.05:
            shell, calls, spent = Bash(max_commands=10**9, max_loop_iterations=10**9), 0, 0
            for folder in {f"/workspace/{name}".rpartition("/")[0] for name in files}:
                shell.mkdir(folder, recursive=True)
            for name, text in files.items():
                shell.write_file(f"/workspace/{name}", text)
        shell.execute_sync("cd /workspace")
        output, seconds = _timed(lambda text: shell.execute_sync(text).stdout)(command)
        calls, spent = calls + 1, spent + seconds
        return output, seconds

    yield run


@contextmanager
def strands_shell(files):
    from strands_shell import Limits, Shell

    large = 1 << 30
    limits = Limits(max_output=large, max_file_size=large, max_input=large, max_inodes=large)
    shell = Shell(limits=limits, timeout=5)
    for name, text in files.items():
        shell.write_file(f"/tmp/workspace/{name}", text.encode())
    yield _timed(
        lambda command: shell.run(command).stdout, reset=lambda: shell.run("cd /tmp/workspace")
    )


@contextmanager
def just_bash(files):
    """Needs `npm install just-bash` in the current directory."""
    if not Path("node_modules/just-bash").is_dir():
        raise ImportError("run `npm install --no-save just-bash` here first")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["node", HERE / "just_bash.mjs"], **pipes) as node:

        def run(command):
            print(json.dumps({"command": command}), file=node.stdin, flush=True)
            return json.loads(node.stdout.readline())

        placed = {f"/workspace/{name}": text for name, text in files.items()}
        print(json.dumps({"files": placed}), file=node.stdin)
        yield run


PEERS = {"bashkit": bashkit, "strands-shell": strands_shell, "just-bash": just_bash}
