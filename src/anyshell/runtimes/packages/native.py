"""Whether a package can do without its compiled parts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from anyshell.virtual.python.compatibility import is_built_on

from .choosing import Environment
from .distributions import Package, canonical


@lru_cache(maxsize=1024)
def needs_native_code(package: Package) -> bool:
    """False for a pure-Python package, and for one whose compiled modules only speed it up."""
    if any(map(_is_binary, package.scripts.values())) and not package.commands:
        return True
    compiled = [
        name
        for name in package.extensions
        if not os.path.isfile(f"{package.location}/{name.replace('.', '/')}.py")
    ]
    return is_built_on(
        canonical(package.name), compiled, lambda: [it.read_bytes() for it in _sources(package)]
    )


def native_cause(environment: Environment, package: Package) -> Package | None:
    """The package itself or a dependency of it, if one of them cannot do without native code."""
    found = [package]
    for current in found:
        if needs_native_code(current):
            return current
        found += (needed for needed in environment.needs[current] if needed not in found)
    return None


def _is_binary(path: str) -> bool:
    with open(path, "rb") as file:
        return b"\0" in file.read(256)


def _sources(package: Package) -> Iterator[Path]:
    for path in map(Path, package.contents.values()):
        for file in path.rglob("*.py") if path.is_dir() else [path]:
            if file.suffix == ".py" and not {"test", "tests"} & {*file.relative_to(path).parts}:
                yield file
