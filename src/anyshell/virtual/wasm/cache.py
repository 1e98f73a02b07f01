"""The user's private cache of things that are built once.

An entry is a folder. It gets its name only when it is complete, and never changes afterwards.
Each process holds a shared lock on the entries that it uses, which keeps them from being pruned.
"""

from __future__ import annotations

import fcntl
import hashlib
import marshal
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from zlib import crc32

from anyshell.virtual.kernel import Failure

_SEAL = ".contents"
_DAY = 24 * 3600
_UNUSED_FOR = 14 * _DAY
_MOST_OF_A_KIND = 4

_held: dict[str, int] = {}


def _roots() -> list[str]:
    """The usual folder, and the one that stands in for it where it cannot be written."""
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    parent = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual)
    chosen = os.environ.get("ANYSHELL_CACHE") or os.path.join(parent, "anyshell")
    spare = os.path.join(os.environ.get("TMPDIR") or "/tmp", f"anyshell-cache-{os.getuid()}")
    return [os.path.abspath(chosen), os.path.abspath(spare)]


def _check_private(root: str) -> None:
    """The cache holds machine code, so whoever can write to it can run code as this user."""
    found, owners = os.stat(root), (0, os.getuid())
    if found.st_uid not in owners or found.st_mode & 0o022 or os.lstat(root).st_uid not in owners:
        raise Failure(
            "anyshell's cache belongs to another user, or others may write to it: "
            "set ANYSHELL_CACHE on the host to a private folder",
            126,
        )


def readable_roots() -> list[str]:
    roots = []
    for root in _roots():
        with suppress(OSError, Failure):
            _check_private(root)
            roots.append(root)
    return roots


def writable_root() -> str:
    for root in _roots():
        with suppress(OSError):
            os.makedirs(root, 0o700, exist_ok=True)
            if os.access(root, os.W_OK):
                _check_private(root)
                return root
    raise Failure(
        "cannot use anyshell's cache: set ANYSHELL_CACHE on the host to a folder that it may write",
        126,
    )


def package_folder(name: str) -> str:
    """Found without importing the package."""
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(name=name)
    return os.path.dirname(spec.origin)


def _files(path: str, suffixes: tuple[str, ...] = ("",)) -> list[str]:
    below = [f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names]
    return sorted(file for file in below or [path] if file.endswith(suffixes))


def fingerprint(calls: list[str], sources: list[str], packages: list[str]) -> str:
    """Changes with anything that goes into an image."""
    from .engine import processor_features

    machine = sys.platform, os.uname().machine, processor_features()
    digest = hashlib.sha256(repr((calls, machine)).encode())
    shared = [
        f"{os.path.dirname(__file__)}/{name}.py" for name in ("engine", "writer", "optimizer")
    ]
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
    """The path of the entry `name`, which `build` fills if it is missing or damaged.

    The part of `name` before its last hyphen says what kind of entry it is.
    """
    try:
        for root in _roots():
            if os.path.isdir(folder := os.path.join(root, name)):
                _check_private(root)
                if _take(folder):
                    return folder
        folder = os.path.join(writable_root(), name)
        _build_once(folder, build)
    except OSError as error:
        raise Failure(
            f"cannot use anyshell's cache ({error.strerror}): "
            "set ANYSHELL_CACHE on the host to a folder that it may write",
            126,
        ) from error
    return folder


def _take(folder: str) -> bool:
    """Marks the entry as in use, if it is whole."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError:
        return False
    with suppress(OSError):  # some network filesystems have no locks
        fcntl.flock(descriptor, fcntl.LOCK_SH)
    if not _is_whole(folder):
        os.close(descriptor)
        return False
    with suppress(OSError):
        os.utime(folder)
    if (earlier := _held.get(folder)) is not None:
        os.close(earlier)
    _held[folder] = descriptor
    return True


def _checksum(path: str) -> int:
    total = 0
    with open(path, "rb") as file:
        for block in iter(partial(file.read, 1 << 20), b""):
            total = crc32(block, total)
    return total


def _seal(folder: str) -> None:
    """Lists the files, and dates them in whole seconds, which survive being copied."""
    date, listing = int(time.time()) - 2, []
    for path in filter(os.path.isfile, _files(folder)):
        os.utime(path, (date, date))
        listing.append((path[len(folder) :], os.path.getsize(path), _checksum(path)))
    content = marshal.dumps((date, listing), 4)
    with open(f"{folder}/{_SEAL}", "wb") as file:
        file.write(crc32(content).to_bytes(4) + content)


def _is_whole(folder: str) -> bool:
    """Only files that have been touched since the build are read."""
    try:
        with open(f"{folder}/{_SEAL}", "rb") as file:
            checksum, content = file.read(4), file.read()
        if not content or crc32(content).to_bytes(4) != checksum:
            return False
        date, listing = marshal.loads(content)
        for name, size, total in listing:
            found = os.stat(folder + name)
            touched = found.st_mtime != date
            if found.st_size != size or (touched and _checksum(folder + name) != total):
                return False
    except OSError:
        return False
    return True


def _build_once(folder: str, build: Callable[[str], None]) -> None:
    import glob
    import shutil
    import tempfile

    root, name = os.path.split(folder)
    with open(f"{folder}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _take(folder):
            return
        for abandoned in [folder, *glob.glob(f"{glob.escape(folder)}.unfinished-*")]:
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = tempfile.mkdtemp(prefix=f"{name}.unfinished-", dir=root)
        try:
            build(draft)
            _seal(draft)
            os.sync()  # else a power cut could leave a named folder of empty files
            os.chmod(draft, 0o755)  # the root alone decides who may read it
            os.rename(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        _take(folder)
    _prune(root)


def _prune(root: str) -> None:
    """Removes the entries that have long been unused, and all but the latest few of a kind."""
    import re
    from collections import Counter

    entries = []
    for name in os.listdir(root):
        if named := re.fullmatch(r"(.+)-[0-9a-f]{16}(\.unfinished-\w+)?", name):
            with suppress(OSError):
                entries.append((os.stat(f"{root}/{name}").st_mtime, name, named[1], named[2]))
    seen: Counter[str] = Counter()
    for used, name, kind, unfinished in sorted(entries, reverse=True):
        seen[kind] += not unfinished
        too_many = seen[kind] > _MOST_OF_A_KIND and not unfinished
        if too_many or time.time() - used > (_DAY if unfinished else _UNUSED_FOR):
            _remove_if_idle(f"{root}/{name}")


def _remove_if_idle(folder: str) -> None:
    import shutil

    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)
            os.unlink(f"{folder}.lock")
        finally:
            os.close(descriptor)
