"""Runs a script both in memory and in real bash with the GNU programs, and compares the two.

The real side runs under bubblewrap as an ordinary user, with the host read-only and an empty
/workspace, so a script can do no harm.
"""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

import anyshell

_ENVIRONMENT = {
    "HOME": "/home/user",
    "LANG": "C.UTF-8",
    "LOGNAME": "user",
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "SHELL": "/bin/bash",
    "USER": "user",
}
_ETC = {
    "passwd": "root:x:0:0:root:/root:/bin/bash\nuser:x:1000:1000::/home/user:/bin/bash\n",
    "group": "root:x:0:\nuser:x:1000:\n",
}
_VERSIONS = {"bash": "version 5.2.15", "sort": " 9.1", "grep": " 3.8", "awk": "GNU Awk 5.2"}


class Outcome(NamedTuple):
    stdout: bytes
    stderr: bytes
    exit_code: int


def _bytes(content):
    return content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content


def ours(script, files=None, stdin=None, timeout=20):
    with anyshell.open("memory", files=files) as box:
        result = box.run(script, stdin=stdin, timeout=timeout, max_output=None)
    return Outcome(result.stdout_bytes, result.stderr_bytes, result.exit_code)


def real(script, files=None, stdin=None, timeout=20):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        root = Path(folder)
        (root / "workspace").mkdir()
        for name, content in (files or {}).items():
            path = root / "workspace" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_bytes(content))
        command = ["bwrap", "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]
        command += [
            "--die-with-parent",
            "--new-session",
            "--cap-drop",
            "ALL",
            "--hostname",
            "sandbox",
        ]
        command += [
            "--ro-bind",
            "/usr",
            "/usr",
            "--tmpfs",
            "/usr/local",
            "--proc",
            "/proc",
            "--dev",
            "/dev",
        ]
        command += ["--perms", "1777", "--tmpfs", "/tmp", "--dir", "/home/user"]
        command += ["--ro-bind-try", "/etc/alternatives", "/etc/alternatives"]
        for name in ("bin", "lib", "lib64"):
            command += ["--symlink", f"usr/{name}", f"/{name}"]
        for name, content in _ETC.items():
            (root / name).write_text(content)
            command += ["--ro-bind", root / name, f"/etc/{name}"]
        command += ["--bind", root / "workspace", "/workspace", "--chdir", "/workspace"]
        feed = {"stdin": subprocess.DEVNULL} if stdin is None else {"input": _bytes(stdin)}
        try:
            done = subprocess.run(
                [*command, "bash", "-c", script],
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
    if not shutil.which("bwrap"):
        return "the comparison with real bash needs bubblewrap"
    for program, version in _VERSIONS.items():
        if version.encode() not in real(f"{program} --version").stdout:
            return f"the comparison with real bash needs Debian 12's {program} under bubblewrap"
    return None


def require_real(*programs):
    """Skips on a machine without the reference programs. In CI that is a failure."""
    missing = [name for name in programs if not shutil.which(name, path="/usr/bin")]
    reason = _why_unavailable() or (missing and f"the real {missing[0]} is not installed")
    if reason:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


TRIES = 3


def may_race(script):
    """Whether its outcome can hang on the clock or on which process comes first, in real bash too.

    Such a script is tried again before a difference counts.
    """
    clock = r"\b(sleep|timeout|times?|date|touch|SECONDS)\b|\bls -\w*l|\bdiff -\w*[uc]"
    return bool(re.search(rf"{clock}|\b(coproc|wait|kill)\b|[<>]\(|[^|]\|[^|]", script))


def assert_same(script, files=None, stdin=None, *, stderr=True, needs=()):
    """Standard output, exit status and, unless `stderr` is false, the error messages agree."""
    require_real(*needs)
    for _ in range(TRIES if may_race(script) else 1):
        got, want = ours(script, files, stdin), real(script, files, stdin)
        if (got if stderr else got._replace(stderr=want.stderr)) == want:
            return
    assert got.stdout.decode(errors="backslashreplace") == want.stdout.decode(
        errors="backslashreplace"
    ), got.stderr
    assert got.stdout == want.stdout
    assert got.exit_code == want.exit_code, got.stderr
    if stderr:
        assert got.stderr.decode(errors="replace") == want.stderr.decode(errors="replace")
