"""Finds or builds the interpreter, and shows its library to a sandbox."""

from __future__ import annotations

import hashlib
import os
import platform
import sys
from importlib.util import find_spec
from stat import S_IFDIR
from typing import NamedTuple

from ..kernel import Failure, Process
from ..kernel.filesystem import FileSystem
from ..kernel.host import HostStore
from ..kernel.stores import Stored
from .cache import cached
from .calls import NAMES
from .engine import Image
from .layout import LIBRARY, PACKAGES, STANDARD_LIBRARY, TIME_ZONES

_HERE = os.path.dirname(__file__)


class Installation(NamedTuple):
    image: Image
    folders: dict[str, Stored]
    """By their path in a sandbox."""


_installations: dict[tuple[str, ...], Installation] = {}


def _package_folder(name: str) -> str:
    spec = find_spec(name)
    assert spec is not None and spec.origin is not None
    return os.path.dirname(spec.origin)


def _fingerprint() -> str:
    """Changes with anything that goes into the build."""
    digest = hashlib.sha256(repr((NAMES, sys.platform, platform.machine())).encode())
    for part in ("builder", "guest", "guest/modules", "guest/sqlite"):
        for name in sorted(os.listdir(f"{_HERE}/{part}")):
            if name.endswith((".py", ".wat")):
                with open(f"{_HERE}/{part}/{name}", "rb") as file:
                    digest.update(file.read())
    for name in ("engine.py", "layout.py"):
        with open(f"{_HERE}/{name}", "rb") as file:
            digest.update(file.read())
    # The size of a native library tells its releases apart, without importing either.
    for package in ("componentize_py", "wasmtime"):
        for folder, _, names in sorted(os.walk(_package_folder(package))):
            for name in sorted(names):
                if name.endswith((".so", ".dylib")):
                    digest.update(b"%d" % os.path.getsize(f"{folder}/{name}"))
    return digest.hexdigest()[:16]


def _run_build(*arguments: str) -> None:
    """In a process of its own, as compiling takes a gigabyte that the host would never get back."""
    import subprocess

    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    done = subprocess.run(
        [sys.executable, "-P", "-m", f"{__package__}.builder", *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        check=False,
    )
    if done.returncode:
        raise Failure("the one-time build failed; the host's standard error says why", 126)


def read_only(folder: str) -> Stored:
    return Stored(HostStore(folder, copy_on_write=False, read_only=True), "", S_IFDIR)


def install(packages: tuple[str, ...]) -> Installation:
    """Blocks for as long as any building takes."""
    if packages not in _installations:
        name = f"python-{_fingerprint()}"
        folder = cached(name, lambda draft: _run_build("interpreter", draft))
        if not packages:
            folders = {
                STANDARD_LIBRARY: read_only(f"{folder}/{LIBRARY}"),
                TIME_ZONES: read_only(f"{_package_folder('tzdata')}/zoneinfo"),
            }
            return _installations.setdefault((), Installation(Image(folder), folders))
        from .packages import Selection

        selection = Selection(packages)

        def build(draft: str) -> None:
            selection.copy_to(draft)
            _run_build("packages", draft, folder)

        image, folders = install(())
        copies = read_only(cached(f"packages-{selection.fingerprint()}", build))
        _installations[packages] = Installation(image, {**folders, PACKAGES: copies})
    return _installations[packages]


def show(files: FileSystem, folders: dict[str, Stored]) -> None:
    for path, node in folders.items():
        try:
            if files.locate(path)[2] is not None:
                continue
        except FileNotFoundError:
            pass
        files.graft(path, node)


def image_for(process: Process) -> Image:
    """The interpreter, with its library in place in the process's sandbox."""
    packages = tuple(process.kernel.options.get("python_packages", ()))
    installation = _installations.get(packages)
    if installation is None:
        with process.pause_deadline():
            installation = process.offload(lambda: install(packages))
    show(process.kernel.files, installation.folders)
    return installation.image
