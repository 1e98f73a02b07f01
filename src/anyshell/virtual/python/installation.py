"""Finds or builds the interpreter, and shows its library to a sandbox."""

from __future__ import annotations

import os
from stat import S_IFDIR
from typing import NamedTuple

from anyshell.virtual.kernel import Process
from anyshell.virtual.kernel.filesystem import FileSystem
from anyshell.virtual.kernel.host import HostStore
from anyshell.virtual.kernel.stores import Stored
from anyshell.virtual.wasm.cache import cached, fingerprint, package_folder, run_builder
from anyshell.virtual.wasm.engine import Image

from .calls import NAMES
from .layout import LIBRARY, STANDARD_LIBRARY, TIME_ZONES

_HERE = os.path.dirname(__file__)
_BUILDER = f"{__package__}.builder"


class Installation(NamedTuple):
    image: Image
    folders: dict[str, Stored]
    """By their path in a sandbox."""


_installed: list[Installation] = []


def _fingerprint() -> str:
    sources = [f"{_HERE}/{part}" for part in ("builder", "guest", "layout.py", "threads.py")]
    return fingerprint(NAMES, sources, ["componentize_py"])


def read_only(folder: str) -> Stored:
    return Stored(HostStore(folder, copy_on_write=False, read_only=True), "", S_IFDIR)


def install() -> Installation:
    """Blocks for as long as any building takes."""
    if not _installed:
        name = f"python-{_fingerprint()}"
        folder = cached(name, lambda draft: run_builder(_BUILDER, draft))
        folders = {
            STANDARD_LIBRARY: read_only(f"{folder}/{LIBRARY}"),
            TIME_ZONES: read_only(f"{package_folder('tzdata')}/zoneinfo"),
        }
        _installed.append(Installation(Image(folder), folders))
    return _installed[0]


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
    if not _installed:
        with process.pause_deadline():
            process.offload(install)
    installation = _installed[0]
    show(process.kernel.files, installation.folders)
    return installation.image
