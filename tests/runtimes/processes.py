"""Looking at the host's processes, and clients that get killed."""

import os
import subprocess
import sys
from pathlib import Path


def unique_sleep():
    """A command that no other process on this machine has in its arguments."""
    return f"sleep 300.{int.from_bytes(os.urandom(6))}"


def command_lines():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            yield int(path.parent.name), path.read_bytes().replace(b"\0", b" ").decode("latin-1")
        except OSError:
            pass


def running(command):
    return [pid for pid, line in command_lines() if line.strip() == command]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def descendants(root):
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            parents[int(path.parent.name)] = int(path.read_text().rpartition(")")[2].split()[1])
        except OSError:
            pass
    found = {root}
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {root}


def client(code):
    """Another Python, whose output can be read line by line."""
    return subprocess.Popen(
        [sys.executable, "-u", "-c", f"import anyshell\n{code}"], stdout=subprocess.PIPE, text=True
    )
