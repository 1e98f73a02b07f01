"""The builtins by name. A builtin's module is imported when it is first called."""

from __future__ import annotations

from importlib import import_module

from ..shell import Shell
from ..state import Builtin

_MODULES = {
    "flow": ": true false break continue return exit logout shift let caller",
    "running": "eval source . exec command builtin",
    "echo": "echo",
    "printf": "printf",
    "test": "test [",
    "declare": "declare typeset local export readonly",
    "unset": "unset",
    "reading": "read mapfile readarray",
    "getopts": "getopts",
    "options": "set shopt",
    "directories": "cd pwd pushd popd dirs",
    "jobs": "jobs wait disown fg bg suspend",
    "signals": "trap kill",
    "names": "type hash alias unalias enable",
    "resources": "umask ulimit times",
    "history": "history fc bind",
    "completion": "compgen complete compopt",
    "help": "help",
}
_ALIASES = {":": "true", ".": "source", "[": "test", "typeset": "declare", "readarray": "mapfile"}


def _loader(module: str, name: str) -> Builtin:
    def load(sh: Shell, argv: list[str]) -> int:
        loaded = import_module(f"{__name__}.{module}")
        builtin: Builtin = getattr(loaded, f"builtin_{_ALIASES.get(name, name)}")
        BUILTINS[name] = builtin
        return builtin(sh, argv)

    return load


BUILTINS = {
    name: _loader(module, name) for module, names in _MODULES.items() for name in names.split()
}
