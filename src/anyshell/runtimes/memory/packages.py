"""Turns `python_packages=` and `venv=` into the plain data that the in-memory machine shows."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from anyshell.errors import Unsupported
from anyshell.sandbox.settings import Mount
from anyshell.virtual.python.compatibility import (
    ELSEWHERE,
    MARKERS,
    NEEDS_NATIVE_CODE,
    command_script,
)

from ..packages import (
    Environment,
    Package,
    mounted_at,
    native_cause,
    needs_native_code,
    resolve,
    site_of,
)

if TYPE_CHECKING:
    from anyshell.virtual.python.packages import PackageFiles

_PYTHON = "/usr/bin/python3"
_PYTEST_PLUGINS = re.compile(r"^\[pytest11\].*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
_MOST_LISTED = 40


def choose_packages(
    python_packages: Iterable[str], venv: str | os.PathLike[str] | None, mounts: Iterable[Mount]
) -> tuple[PackageFiles, str]:
    """The files to show, and a note that tells the model of them."""
    environment = resolve(python_packages, venv, MARKERS)
    for package in environment.named:
        if (cause := native_cause(environment, package)) is not None:
            which = "" if cause is package else f" depends on {cause.name}, which"
            raise Unsupported(
                f"python_packages: {package.name}{which} needs native code, and the in-memory "
                f'runtime cannot load that; use {ELSEWHERE}, or let anyshell.open("auto") choose'
            )
    sources = {it.target: it.source for it in mounts if isinstance(it.source, str)}
    paths, texts = site_of(environment, sources)
    shown: PackageFiles = {"paths": paths, "texts": texts, "commands": {}, "links": {}, "venv": []}
    for package in environment.packages.values():
        if package.name != "pip":  # the sandbox has its own
            shown["commands"] |= _commands(package)
        if needs_native_code(package):
            texts |= _refusals(package)
        if native_cause(environment, package) is not None:
            texts |= _without_plugins(package)
    if environment.venv and (inside := mounted_at(environment.venv, sources)):
        shown["venv"] = [inside, environment.venv]
        shown["links"] = dict.fromkeys(_interpreters(environment.venv), _PYTHON)
    return shown, _note(environment)


def _commands(package: Package) -> dict[str, bytes]:
    found = {name: command_script(it, _PYTHON).encode() for name, it in package.commands.items()}
    for name, path in package.scripts.items():
        with open(path, "rb") as file:
            start = file.read(256)
            if b"\0" in start:
                message = shlex.quote(NEEDS_NATIVE_CODE.format(name))
                found[name] = f"#!/bin/sh\necho {message} >&2\nexit 126\n".encode()
            else:
                found[name] = re.sub(
                    rb"\A#!.*python.*", f"#!{_PYTHON}".encode(), start + file.read()
                )
    return found


def _refusals(package: Package) -> dict[str, str]:
    """Modules that say why they are missing, in place of the package's outermost ones."""
    found = {}
    for name, path in package.contents.items():
        module = name.partition(".")[0]
        if os.path.isdir(path):
            file = f"{name}/__init__.py"
        elif name.endswith((".py", ".so", ".pyd")) and ".libs/" not in name:
            file = f"{module}.py"
        else:
            continue
        found[file] = (
            f"raise ModuleNotFoundError(\n    {NEEDS_NATIVE_CODE.format(package.name)!r},\n"
            "    name=__name__,\n)\n"
        )
    return found


def _without_plugins(package: Package) -> dict[str, str]:
    """pytest imports every plugin as it starts, so one that cannot load would stop all tests."""
    name = f"{package.metadata_folder}/entry_points.txt"
    if name not in package.contents:
        return {}
    return {name: _PYTEST_PLUGINS.sub("", Path(package.contents[name]).read_text("utf-8"))}


def _interpreters(venv: str) -> list[str]:
    """The host's paths that the scripts and links in a mounted environment's bin folder name."""
    own = [*Path(venv).glob("bin/python*")]
    targets = (os.readlink(path) for path in own if path.is_symlink())
    return [*map(str, own), *(target for target in targets if target.startswith("/"))]


def _note(environment: Environment) -> str:
    if not environment.venv:
        return f"Python also has: {', '.join(package.name for package in environment.named)}."
    needed = {package for needs in environment.needs.values() for package in needs}
    # What nothing else asked for is what the project chose, so it goes first.
    packages = sorted(environment.packages.values(), key=needed.__contains__)

    def listed(native: bool) -> str:
        names = [it.name for it in packages if (native_cause(environment, it) is None) != native]
        more = " and more (see pip list)" * (len(names) > _MOST_LISTED)
        return ", ".join(names[:_MOST_LISTED]) + more

    unusable = listed(True) and f" These need native code and cannot be imported: {listed(True)}."
    return f"Python has the project's environment, already active: {listed(False)}.{unusable}"
