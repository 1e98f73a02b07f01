"""Packages for a sandbox on this machine: links to the host's files, run by the host's Python."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from anyshell.errors import Unsupported
from anyshell.runtimes.processes.driver import Driver
from anyshell.runtimes.processes.venvs import (
    PACKAGES,
    Interpreter,
    Layout,
    Link,
    Provision,
    site_packages,
    skeleton,
)
from anyshell.sandbox.trees import is_within

from .choosing import resolve
from .native import needs_native_code
from .real import furnish, hosts_pip, note
from .site import Site, site_of

_BYTECODE = '''"""Keeps the bytecode of read-only packages that were installed without any."""

import _frozen_importlib_external as machinery
import os

usual = machinery.cache_from_source


def cache_from_source(path, *arguments, **options):
    found = usual(path, *arguments, **options)
    if found.startswith({packages!r}) and not os.path.exists(found):
        return {cache!r} + found[len({packages!r}) :]
    return found


machinery.cache_from_source = cache_from_source
'''


def _interpreter_of(venv: str) -> Interpreter:
    """Found without running it, since a folder that a sandbox can change may hold it."""
    library = max(Path(venv).glob("lib*/python3*/site-packages")).parent.resolve().name
    settings = Path(venv, "pyvenv.cfg")
    text = settings.read_text("utf-8") if settings.is_file() else ""
    homes = [f"{home}/{library}" for home in re.findall(r"(?m)^home *= *(.*?)\s*$", text)]
    for candidate in map(os.path.realpath, [f"{venv}/bin/python", *homes]):
        prefix = Path(candidate).parent.parent
        if os.path.isfile(candidate) and any(prefix.glob(f"lib*/{library}/os.py")):
            return Interpreter(candidate, library.removeprefix("python"))
    raise Unsupported(f"venv: the {library} that made {venv} is gone; make the environment again")


def _whole_folders(paths: dict[str, str]) -> dict[str, str]:
    """A folder in place of its files, where all are named. Each path costs the jail a mount."""
    named = set(paths.values())
    found = {}
    verdicts: dict[str, bool] = {}

    def is_whole(path: str) -> bool:
        if path not in verdicts:
            names = set(os.listdir(path)) if os.path.isdir(path) else None
            verdicts[path] = names is not None and all(
                f"{path}/{name}" in named or is_whole(f"{path}/{name}")
                for name in names - {"__pycache__", "INSTALLER", "REQUESTED", "licenses"}
                if not name.startswith(("LICEN", "COPYING", "NOTICE", "AUTHORS", "sboms"))
            )
        return verdicts[path]

    for name, path in paths.items():
        top = name.partition("/")[0]
        folder = path.removesuffix(name) + top
        if path.endswith(f"/{name}") and is_whole(folder):
            name, path = top, folder
        found[name] = path
    return found


class LinkedPackages(Provision):
    def __init__(self, names: Iterable[str], venv: str | os.PathLike[str] | None) -> None:
        root = venv and resolve((), venv).venv
        self.python = _interpreter_of(str(root)) if root else Interpreter.own()
        version = self.python.version.removesuffix("t")
        self._environment = environment = resolve(names, venv, {"python_version": version})
        self.venv = environment.venv
        self.notes = (note(environment),)
        self.moved: dict[str, str] = {}
        """Where the sandbox sees a folder of the host's, if not at the same path."""
        self._pip = None if "pip" in environment.packages else hosts_pip(self.python)
        own = resolve((), venv).packages.keys()
        if self.python.version != Interpreter.own().version:
            for name, package in environment.packages.items():
                if name not in own and needs_native_code(package):
                    raise Unsupported(
                        f"python_packages: the host's {package.name} is built for another Python "
                        f"than the {version} of {self.venv}; install it there"
                    )

    def _site(self, mounts: Mapping[str, str]) -> Site:
        paths, texts = site_of(self._environment, mounts)
        # An editable install's metadata is a folder of ours, as a file is added to it.
        kept = {name.partition("/")[0] for name in texts}
        apart = {name: it for name, it in paths.items() if name.partition("/")[0] in kept}
        paths = _whole_folders({name: it for name, it in paths.items() if name not in apart})
        return Site(paths | apart | ({"pip": self._pip} if self._pip else {}), texts)

    def host_paths(self, mounts: Mapping[str, str]) -> list[str]:
        """What the sandbox must be able to read, besides the interpreter."""
        packages = self._environment.packages.values()
        paths = {*self._site(mounts).paths.values()}
        paths.update(path for package in packages for path in package.scripts.values())
        if not self.venv:
            return sorted(paths)
        # The rest of that folder may be a project's, or a conda installation's.
        whole = [f"{self.venv}/{name}" for name in ("bin", "lib", "lib64", "pyvenv.cfg")]
        whole = [path for path in whole if os.path.exists(path) and not os.path.islink(path)]
        return whole + sorted(it for it in paths if not any(is_within(it, top) for top in whole))

    def seen_at(self, path: str) -> str:
        for folder, place in self.moved.items():
            if is_within(path, folder):
                return place + path[len(folder) :]
        return path

    def layout(self, root: str, driver: Driver, mounts: Mapping[str, str]) -> Layout:
        site = self._site(mounts)
        layout = skeleton(root, self.python, system_site=False, pip="pip" in site.paths)
        layout |= furnish(
            root, self.python, self._environment, site, lambda path: Link(self.seen_at(path))
        )
        compiled = (
            f"__pycache__/__init__.cpython-{self.python.version.replace('.', '').rstrip('t')}.pyc"
        )
        if any(
            os.path.exists(f"{path}/__init__.py") and not os.path.exists(f"{path}/{compiled}")
            for path in site.paths.values()
        ):
            hook = _BYTECODE.format(packages=f"{root}/{PACKAGES}/", cache=f"{root}/bytecode/")
            layout[f"{site_packages(self.python)}/_bytecode.py"] = hook.encode()
            layout[f"{site_packages(self.python)}/_bytecode.pth"] = b"import _bytecode\n"
        return layout
