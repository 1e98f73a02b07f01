"""Runs a script in real bash with Debian 12's programs.

It runs under bubblewrap as an ordinary user, with the host read-only and an empty /workspace, so a
script can do no harm.
"""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

_ENVIRONMENT = {
    "HOME": "/home/user",
    "LANG": "C.UTF-8",
    "LOGNAME": "user",
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "SHELL": "/bin/bash",
    "USER": "user",
}
_SORTED_READDIR = "/usr/local/sorted_readdir.so"
_ETC = {
    "passwd": "root:x:0:0:root:/root:/bin/bash\nuser:x:1000:1000::/home/user:/bin/bash\n",
    "group": "root:x:0:\nuser:x:1000:\n",
    "ld.so.preload": f"{_SORTED_READDIR}\n",
}
_JAIL = """bwrap --unshare-all --unshare-user --uid 1000 --gid 1000 --die-with-parent --new-session
--cap-drop ALL --hostname sandbox --ro-bind /usr /usr --tmpfs /usr/local --proc /proc --dev /dev
--perms 1777 --tmpfs /tmp --dir /home/user --ro-bind-try /etc/alternatives /etc/alternatives
--symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64"""
_VERSIONS = {"bash": "version 5.2.15", "sort": " 9.1", "grep": " 3.8", "awk": "GNU Awk 5.2"}


class Outcome(NamedTuple):
    stdout: bytes
    stderr: bytes
    exit_code: int


def as_bytes(content):
    return content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content


@functools.cache
def _jail():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    source = Path(__file__).with_name("sorted_readdir.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-O", "-o", folder / "library", source], check=True)
    command = [*_JAIL.split(), "--ro-bind", folder / "library", _SORTED_READDIR]
    for name, content in _ETC.items():
        (folder / name).write_text(content)
        command += ["--ro-bind", folder / name, f"/etc/{name}"]
    return command


def run(script, files=None, stdin=None, timeout=20):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        workspace = Path(folder, "workspace")
        workspace.mkdir()
        for name, content in (files or {}).items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_bytes(as_bytes(content))
        command = [*_jail(), "--bind", workspace, "/workspace", "--chdir", "/workspace"]
        feed = {"stdin": subprocess.DEVNULL} if stdin is None else {"input": as_bytes(stdin)}
        try:  # under nohup or `&`, some signals would start ignored
            done = subprocess.run(
                [*command, "env", "--default-signal", "bash", "-c", script],
                env=_ENVIRONMENT,
                capture_output=True,
                timeout=timeout,
                **feed,
            )
        except subprocess.TimeoutExpired as late:
            return Outcome(late.stdout or b"", late.stderr or b"", 124)
    return Outcome(done.stdout, done.stderr, done.returncode)


@functools.cache
def _why_unavailable():
    for program in ("bwrap", "cc"):
        if not shutil.which(program):
            return f"running the real programs needs {program}"
    for program, version in _VERSIONS.items():
        if version.encode() not in run(f"{program} --version").stdout:
            return f"running the real programs needs Debian 12's {program} under bubblewrap"
    return None


def require_real(*programs):
    """Skips on a machine without the reference programs. In CI that is a failure."""
    missing = [name for name in programs if not shutil.which(name, path="/usr/bin")]
    reason = _why_unavailable() or (missing and f"the real {missing[0]} is not installed")
    if reason:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
