"""Which folders of packages an interpreter has: the sandbox's own, or a virtual environment's."""

from __future__ import annotations

import posixpath
from typing import Any, NamedTuple

from anyshell.virtual.kernel import Process

from .layout import COMMANDS, PACKAGES

_SITE = "lib/python3.14/site-packages"


class Scheme(NamedTuple):
    """Where one interpreter's packages are."""

    executable: str
    venv: str
    """Empty outside a virtual environment."""
    own: str
    """The folder that pip installs to."""
    commands: str
    has_system: bool
    """Whether it sees the sandbox's packages and the user's."""

    def folders(self, process: Process, *, user: bool = True) -> list[str]:
        """Those that exist, in the order in which they are searched."""
        found = [self.own] if self.venv else []
        if self.has_system:
            found += [f"{user_base(process)}/{_SITE}", PACKAGES] if user else [PACKAGES]
        return [folder for folder in found if process.is_dir(folder)]


SYSTEM = Scheme("/usr/bin/python3", "", PACKAGES, COMMANDS, True)


def user_base(process: Process) -> str:
    return process.env.get("PYTHONUSERBASE") or f"{process.env.get('HOME', '')}/.local"


def scheme_below(base: str, like: Scheme) -> Scheme:
    return like._replace(own=f"{base}/{_SITE}", commands=f"{base}/bin")


def scheme_of(process: Process, program: str) -> Scheme:
    """As CPython does, this looks for pyvenv.cfg above the name that the program was run by."""
    path = process.which(program) or SYSTEM.executable
    executable = posixpath.normpath(posixpath.join(process.cwd, path))
    root = posixpath.dirname(posixpath.dirname(executable))
    given = process.kernel.options.get("packages", {}).get("venv", ())
    if root in ("/usr", "/") or root in given or not process.exists(f"{root}/pyvenv.cfg"):
        return SYSTEM
    settings = process.read_file(f"{root}/pyvenv.cfg").lower().replace(b" ", b"").split()
    own = f"{root}/{_SITE}"
    if not process.is_dir(own) and process.is_dir(f"{root}/lib"):  # another Python made it
        versions = (name for name in process.listdir(f"{root}/lib") if name.startswith("python3"))
        own = next((f"{root}/lib/{name}/site-packages" for name in versions), own)
    has_system = b"include-system-site-packages=true" in settings
    return Scheme(executable, root, own, f"{root}/bin", has_system)


def site_settings(process: Process, *, site: bool, user: bool) -> dict[str, Any]:
    """What `guest.sites` reads: each folder comes with the names of its .pth files."""
    scheme = scheme_of(process, process.argv[0])
    folders = [
        (
            folder,
            sorted(it for it in process.listdir(folder) if it.endswith(".pth") and it[0] != "."),
        )
        for folder in (scheme.folders(process, user=user) if site else ())
    ]
    return {
        "executable": scheme.executable,
        "venv": scheme.venv,
        "has_system": scheme.has_system,
        "folders": folders,
    }
