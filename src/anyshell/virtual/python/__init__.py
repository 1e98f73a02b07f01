"""Real CPython on WebAssembly, with the sandbox's kernel for its operating system."""

from __future__ import annotations

from collections.abc import Iterable

PROGRAMS = {
    "python3": "programs:python",
    "python": "programs:python",
    "pytest": "programs:pytest",
    "sqlite3": "sqlite:sqlite3",
}


def prepare(packages: Iterable[str] = ()) -> None:
    """Does now what the first Python command would: builds the interpreter and copies packages."""
    from .installation import install

    install(tuple(packages))
