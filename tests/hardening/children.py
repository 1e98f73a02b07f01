"""Runs a test's body in a new interpreter, for what would disturb or outlast pytest's own."""

import os
import subprocess
import sys

import pytest

from tests.hardening.corpus import TESTS
from tests.oracle import require_real

FULL_SIZE = bool(os.environ.get("ANYSHELL_TEST_FULL"))
"""The long version of these tests, with the default limits throughout."""
SMALL_DISK = 1 << 20

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def in_new_interpreter(function, *arguments, prefix=()):
    """Its output. `function` is at the top of a test module, and the arguments are literals."""
    module = f"tests.hardening.{function.__module__.rpartition('.')[2]}"
    code = f"import {module} as module; module.{function.__name__}(*{arguments!r})"
    done = subprocess.run(
        [*prefix, sys.executable, "-X", "faulthandler", "-c", code],
        cwd=TESTS.parent,
        capture_output=True,
        text=True,
        timeout=None if FULL_SIZE else 110,
    )
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-4000:]
    print(done.stdout, end="")
    return done.stdout


def as_ordinary_user(function, folder):
    """`function(folder)` without root's rights, where `folder` is a disk of `SMALL_DISK` bytes."""
    require_real()
    jail = ["bwrap", "--unshare-all", "--unshare-user", "--uid", "1000", "--cap-drop", "ALL"]
    jail += ["--die-with-parent", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
    jail += ["--size", str(SMALL_DISK), "--tmpfs", folder]
    return in_new_interpreter(function, str(folder), prefix=jail)


def count_of(what, pid="self"):
    """A process's threads (`task`) or descriptors (`fd`)."""
    return len(os.listdir(f"/proc/{pid}/{what}"))
