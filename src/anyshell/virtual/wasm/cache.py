"""The user's private cache of things that are built once."""

from __future__ import annotations

import fcntl
import hashlib
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec

from anyshell.virtual.kernel import Failure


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


def package_folder(name: str) -> str:
    """Found without importing the package."""
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(name=name)
    return os.path.dirname(spec.origin)


def _files(path: str, suffixes: tuple[str, ...]) -> list[str]:
    below = [f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names]
    return sorted(file for file in below or [path] if file.endswith(suffixes))


def fingerprint(calls: list[str], sources: list[str], packages: list[str]) -> str:
    """Changes with anything that goes into an image."""
    digest = hashlib.sha256(repr((calls, sys.platform, os.uname().machine)).encode())
    shared = [f"{os.path.dirname(__file__)}/{name}.py" for name in ("engine", "writer")]
    for source in [*shared, *sources]:
        for path in _files(source, (".py", ".wat", ".js")):
            with open(path, "rb") as file:
                digest.update(file.read())
    for package in ["wasmtime", *packages]:  # the size of a binary tells its releases apart
        for path in _files(package_folder(package), (".so", ".dylib", ".wasm")):
            digest.update(b"%d" % os.path.getsize(path))
    return digest.hexdigest()[:16]


def run_builder(module: str, *arguments: str) -> None:
    """In a process of its own, as compiling takes memory that the host would never get back."""
    import subprocess

    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    done = subprocess.run(
        [sys.executable, "-P", "-m", module, *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        check=False,
    )
    if done.returncode:
        raise Failure("the one-time build failed; the host's standard error says why", 126)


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
            os.sync()  # else a power cut could leave a named folder of empty files
            os.chmod(draft, 0o755)  # the root alone decides who may read it
            os.rename(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
