"""The user's private cache of things that are built once."""

from __future__ import annotations

import fcntl
import os
import sys
from collections.abc import Callable

from ..kernel import Failure


def _root() -> str:
    if chosen := os.environ.get("ANYSHELL_CACHE"):
        return os.path.abspath(chosen)
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual), "anyshell")


def _check_private(root: str) -> None:
    """The cache holds machine code, so whoever can write to it can run code as this user."""
    found = os.stat(root)
    if found.st_uid not in (0, os.getuid()) or found.st_mode & 0o022:
        raise Failure(
            "anyshell's cache belongs to another user, or others may write to it: "
            "set ANYSHELL_CACHE on the host to a private folder",
            126,
        )


def cached(name: str, build: Callable[[str], None]) -> str:
    """The path of the folder `name`, which `build` fills if it is not there yet.

    A folder gets its name only when it is complete, and never changes afterwards.
    """
    root = _root()
    folder = os.path.join(root, name)
    try:
        if not os.path.isdir(folder):
            os.makedirs(root, 0o700, exist_ok=True)
            _check_private(root)
            _build_once(folder, build)
        _check_private(root)
    except OSError as error:
        raise Failure(
            f"cannot use anyshell's cache ({error.strerror}): "
            "set ANYSHELL_CACHE on the host to a folder that it may write",
            126,
        ) from error
    return folder


def _build_once(folder: str, build: Callable[[str], None]) -> None:
    import glob
    import shutil
    import tempfile

    root, name = os.path.split(folder)
    with open(f"{folder}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if os.path.isdir(folder):
            return
        for abandoned in glob.glob(f"{glob.escape(folder)}.unfinished-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = tempfile.mkdtemp(prefix=f"{name}.unfinished-", dir=root)
        try:
            build(draft)
            os.chmod(draft, 0o755)  # the root alone decides who may read it
            os.rename(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
