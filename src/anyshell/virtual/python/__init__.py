"""Real CPython on WebAssembly, with the sandbox's kernel for its operating system."""

from __future__ import annotations

PROGRAMS = {
    "python3": "programs:python",
    "python": "programs:python",
    "python3.14": "programs:python",
    "pip": "pip.command:pip",
    "pip3": "pip.command:pip",
    "pytest": "programs:pytest",
    "sqlite3": "sqlite:sqlite3",
}


def prepare() -> None:
    """Does now what the first Python command would: builds the interpreter."""
    from .installation import install

    install()
