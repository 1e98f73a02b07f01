"""Modules that the build imported stay out of `sys.modules` until a program imports them.

So the usual search decides what a name means, and a project's own `statistics.py` still wins.
"""

import builtins
import os
import sys
import time
from collections.abc import Callable
from importlib.machinery import BuiltinImporter, ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

_ALWAYS_THERE = """
    __main__ _abc _codecs _collections_abc _frozen_importlib _frozen_importlib_external _imp _io
    _sandbox _signal _sitebuiltins _stat _thread _warnings _weakref abc builtins codecs encodings
    errno genericpath marshal os posix posixpath site stat sys time zipimport
"""

_bootstrap: Any = sys.modules["_frozen_importlib"]
_search = _bootstrap._find_spec
_imports: dict[str, set[str]] = {}
_hidden: dict[str, ModuleType] = {}
_needs: dict[str, tuple[str, ...]] = {}
_members: dict[str, ModuleType] = {}
"""The package that is to get each hidden submodule as an attribute."""
_renewable: dict[str, ModuleType] = {}
loaders: dict[str, type[SourceFileLoader]] = {}
"""For the modules, from outside the image, that need more than the usual one."""
names: set[str] = set()
"""Of every module in the image."""
modules: set[int] = set()
"""Their identities."""
postponed: list[str] | None = None
"""In a rehearsal, the modules to `renew` later."""


class recording:
    """Notes which modules each module imports."""

    def __enter__(self) -> None:
        original = self._original = builtins.__import__
        under_way = [""]

        def noting(
            name: str, scope: Any = None, _: Any = None, members: Any = (), level: int = 0
        ) -> Any:
            importer = (scope or {}).get("__name__", "")
            if importer == "importlib._bootstrap":  # it is C code that asks
                importer = under_way[-1]
            under_way.append(name)
            try:
                module = original(name, scope, None, members, level)
            finally:
                under_way.pop()
            imported = module.__name__ if level else name
            found = _imports.setdefault(importer, set())
            found.update((imported, *(f"{imported}.{member}" for member in members or ())))
            return module

        vars(builtins)["__import__"] = noting

    def __exit__(self, *_: object) -> None:
        builtins.__import__ = self._original


def _closure(name: str) -> tuple[str, ...]:
    """The hidden modules that importing `name` would load, parents first."""
    found: set[str] = set()
    pending = [name]
    while pending:
        if (current := pending.pop()) in _hidden and current not in found:
            found.add(current)
            pending += (current.rpartition(".")[0], *_imports.get(current, ()))
    return tuple(sorted(found))


def hide() -> None:
    sys.modules.pop("__mp_main__", None)
    names.update(sys.modules)
    modules.update(map(id, sys.modules.values()))
    visible = _ALWAYS_THERE.split()
    for name in list(sys.modules):
        if name.partition(".")[0] not in visible:
            _hidden[name] = sys.modules.pop(name)
    for name, module in _hidden.items():
        if getattr(module.__spec__, "name", None) != name:  # its parent put it there
            _imports.setdefault(name.rpartition(".")[0], set()).add(name)
    _needs.update({name: _closure(name) for name in _hidden})
    for name, module in _hidden.items():
        parent, _, tail = name.rpartition(".")
        if parent and name not in _needs[parent] and vars(_hidden[parent]).get(tail) is module:
            _members[name] = _hidden[parent]
            delattr(_hidden[parent], tail)
    _bootstrap._find_spec = _find_spec


def reveal(name: str) -> None:
    for needed in _needs[name]:
        if (module := _hidden.pop(needed, None)) is None:
            continue
        if needed in _members:
            setattr(_members[needed], needed.rpartition(".")[2], module)
        sys.modules.setdefault(needed, module)
        if needed in _RENEWALS:
            _renewable[needed] = module
            renew(needed) if postponed is None else postponed.append(needed)


def renew(name: str) -> None:
    """Gives a module what it takes from the process when it is imported."""
    if name in _renewable:
        _RENEWALS[name](_renewable[name])


def _renew_processes(module: Any) -> None:
    module.ORIGINAL_DIR = os.getcwd()
    module._current_process.authkey = os.urandom(32)


_RENEWALS: dict[str, Callable[[Any], object]] = {
    "logging": lambda module: setattr(module, "_startTime", time.time_ns()),
    "multiprocessing": lambda module: sys.modules.update(__mp_main__=sys.modules["__main__"]),
    "multiprocessing.process": _renew_processes,
    "random": lambda module: module.seed(),
    "threading": lambda module: module._main_thread._set_native_id(),
}


def _take_the_place_of(placeholder: ModuleType) -> None:
    del sys.modules[placeholder.__name__]
    reveal(placeholder.__name__)


class _Revealer(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        if self.name in _hidden and getattr(module.__spec__, "_initializing", False):
            _take_the_place_of(module)
        else:
            super().exec_module(module)


class _BuiltIn(BuiltinImporter):
    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        _take_the_place_of(module)


def _find_spec(name: str, path: Any, target: Any = None) -> Any:
    spec = _search(name, path, target)
    if spec is not None and target is None and name in _hidden:
        original = _hidden[name].__spec__
        if original is not None and spec.origin == original.origin:
            spec.loader = _Revealer(name, spec.origin) if spec.has_location else _BuiltIn
    if name in loaders and spec is not None and type(spec.loader) is SourceFileLoader:
        spec.loader = loaders[name](name, spec.origin)
    return spec
