"""Each shell that is measured, as a function from a command to its output and seconds taken."""

import json
import resource
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from time import clock_gettime, perf_counter, process_time, sleep

import anyshell

HERE = Path(__file__).resolve().parent


def cpu_seconds():
    """Of this process and its children, so of a sandbox's worker too. It needs Linux."""
    global _overhead
    began = process_time()
    seconds = began - _overhead + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for pid in _lasting_children:
        with suppress(OSError):
            # The clock of a process that is still running lags by up to a tick.
            while ") R " in Path(f"/proc/{pid}/stat").read_text():
                sleep(0.0002)
            seconds += clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid makes it
    _overhead += process_time() - began
    return seconds


def note_children():
    """Call this after opening a sandbox, for `cpu_seconds` to count its worker."""
    lists = Path("/proc/self/task").glob("*/children")
    _lasting_children.update(int(pid) for each in lists for pid in each.read_text().split())


_lasting_children = set()
_overhead = 0.0
clock = perf_counter


def _timed(run, reset=lambda: None):
    def timed(command):
        reset()
        began = clock()
        output = run(command)
        return output, clock() - began

    return timed


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(text))


@contextmanager
def ours(files):
    with anyshell.open("memory", files=files) as box:
        note_children()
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

    counts = "commands loop_iterations total_loop_iterations exec_calls session_commands"
    shell = Bash(timeout_seconds=3, **{f"max_{name}": 10**12 for name in counts.split()})
    for folder in {f"/workspace/{name}".rpartition("/")[0] for name in files} | {"/workspace"}:
        shell.mkdir(folder, recursive=True)
    for name, text in files.items():
        shell.fs().write_file(f"/workspace/{name}", as_bytes(text))
    yield _timed(
        lambda command: shell.execute_sync(command).stdout,
        reset=lambda: shell.execute_sync("cd /workspace"),
    )


@contextmanager
def strands_shell(files):
    from strands_shell import Limits, Shell

    large = 1 << 30
    limits = Limits(max_output=large, max_file_size=large, max_input=large, max_inodes=large)
    shell = Shell(limits=limits, timeout=5)
    for name, text in files.items():
        shell.write_file(f"/tmp/workspace/{name}", as_bytes(text))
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
            request = {"command": command, "cpu": clock is cpu_seconds}
            print(json.dumps(request), file=node.stdin, flush=True)
            return json.loads(node.stdout.readline())

        placed = {f"/workspace/{name}": text for name, text in files.items()}
        print(json.dumps({"files": placed}), file=node.stdin)
        yield run


PEERS = {"bashkit": bashkit, "strands-shell": strands_shell, "just-bash": just_bash}
