"""The virtual environment that we make in a sandbox, whose commands come first on its PATH.

The host's packages lie beside it and not in it, so `pip install` can put a newer one in front.
"""

from __future__ import annotations

import os
import posixpath
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from anyshell.sandbox.trees import TreeEntry

from .driver import Driver

PACKAGES = "host-packages"
COMMANDS = "venv/bin"
_PIP = "import runpy\nrunpy.run_module('pip', run_name='__main__')\n"


class Link(NamedTuple):
    target: str


Item = bytes | Link | Callable[[], Iterator[TreeEntry]]
"""A file, a link or a whole tree."""
Layout = dict[str, Item]
"""By path below the environment's root."""


class Interpreter(NamedTuple):
    executable: str
    version: str
    """Such as "3.13", or "3.13t" for a free-threaded one."""

    @classmethod
    def own(cls) -> Interpreter:
        """The installation that runs this code."""
        executable = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
        return cls(executable, "{}.{}".format(*sys.version_info) + "t" * ("t" in sys.abiflags))


class Provision(ABC):
    """What goes into a sandbox's environment. One serves all its connections and forks."""

    notes: tuple[str, ...] = ()

    def env(self, root: str, path: str) -> dict[str, str]:
        return {"PATH": f"{root}/{COMMANDS}:{path}", "VIRTUAL_ENV": f"{root}/venv"}

    @abstractmethod
    def layout(self, root: str, driver: Driver, mounts: Mapping[str, str]) -> Layout:
        """`mounts` gives the host's path for each mount's target."""

    def install(self, root: str, driver: Driver, mounts: Mapping[str, str]) -> None:
        driver.write_tree(root, _entries(self.layout(root, driver, mounts)))


class SystemPython(Provision):
    """A jail's usual Python, with a `python` command and a place where pip may install."""

    def __init__(self, python: Interpreter) -> None:
        self.python = python

    def env(self, root: str, path: str) -> dict[str, str]:
        return {}  # the jail's usual PATH has it, and the caller's own PATH is respected

    def layout(self, root: str, driver: Driver, mounts: Mapping[str, str]) -> Layout:
        prefix = os.path.dirname(os.path.dirname(self.python.executable))
        sites = (f"python{self.python.version}/site-packages", "python3/dist-packages")
        has_pip = any(os.path.isdir(f"{prefix}/lib/{site}/pip") for site in sites)
        return skeleton(root, self.python, system_site=True, pip=has_pip)


def site_packages(python: Interpreter) -> str:
    return f"venv/lib/python{python.version}/site-packages"


def skeleton(root: str, python: Interpreter, *, system_site: bool, pip: bool) -> Layout:
    settings = (
        f"home = {posixpath.dirname(python.executable)}\n"
        f"include-system-site-packages = {str(system_site).lower()}\nversion = {python.version}\n"
    )
    layout: Layout = {"venv/pyvenv.cfg": settings.encode(), "venv/lib64": Link("lib")}
    # A folder that changed when bytecode was first written would make a warm Python seem stale.
    for folder in (site_packages(python), PACKAGES):
        layout[f"{folder}/__pycache__/.keep"] = b""
    for suffix in ("", "3", python.version):
        layout[f"{COMMANDS}/python{suffix}"] = Link(python.executable)
        if pip:
            layout[f"{COMMANDS}/pip{suffix}"] = f"#!{root}/{COMMANDS}/python\n{_PIP}".encode()
    return layout


def _entries(layout: Layout) -> Iterator[TreeEntry]:
    yield TreeEntry("", "directory", 0o755, 0)
    made = {""}
    for path, item in layout.items():
        parts = path.split("/")
        for folder in ("/".join(parts[:depth]) for depth in range(len(parts))):
            if folder not in made:
                made.add(folder)
                yield TreeEntry(folder, "directory", 0o755, 0)
        if isinstance(item, Link):
            yield TreeEntry(path, "symlink", 0o777, 0, target=item.target)
        elif isinstance(item, bytes):
            mode = 0o755 if path.startswith(COMMANDS) else 0o644
            yield TreeEntry(path, "file", mode, 0, len(item), chunks=[item])
        else:
            for entry in item():
                shared = f"{path}/{entry.target}" if entry.kind == "hardlink" else entry.target
                yield entry._replace(path=f"{path}/{entry.path}".rstrip("/"), target=shared)
