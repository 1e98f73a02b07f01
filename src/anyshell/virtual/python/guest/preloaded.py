"""Modules that the build imported stay out of `sys.modules` until a program imports them.

So the usual search decides what a name means, and a project's own `statistics.py` still wins.
"""

import builtins
import sys
import time
from importlib.machinery import ModuleSpec, SourceFileLoader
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
loaders: dict[str, type[SourceFileLoader]] = {}
"""For the modules, from outside the image, that need more than the usual one."""
names: set[str] = set()
"""Of every module in the image."""


class recording:
    """Notes which modules each module imports."""

    def __enter__(self) -> None:
        original = self._original = builtins.__import__

        def noting(
            name: str, scope: Any = None, _: Any = None, members: Any = (), level: int = 0
        ) -> Any:
            module = original(name, scope, None, members, level)
            importer = (scope or {}).get("__name__", "")
            _imports.setdefault(importer, set()).add(module.__name__ if level else name)
            return module

        vars(builtins)["__import__"] = noting

    def __exit__(self, *_: object) -> None:
        builtins.__import__ = self._original


def _closure(name: str) -> tuple[str, ...]:
    """The hidden modules that importing `name` would load. A package comes whole."""
    found: set[str] = set()
    pending = [name]
    while pending:
        package = pending.pop().partition(".")[0]
        if package in _hidden and package not in found:
            members = [other for other in _hidden if other.partition(".")[0] == package]
            found.update(members)
            pending += [imported for member in members for imported in _imports.get(member, ())]
    return tuple(sorted(found))


def hide() -> None:
    names.update(sys.modules)
    visible = _ALWAYS_THERE.split()
    for name in list(sys.modules):
        if name.partition(".")[0] not in visible:
            _hidden[name] = sys.modules.pop(name)
    _needs.update({name: _closure(name) for name in _hidden if "." not in name})
    _bootstrap._find_spec = _find_spec


def reveal(name: str) -> None:
    modules = sys.modules
    for needed in _needs[name]:
        if (module := _hidden.pop(needed, None)) is not None and needed not in modules:
            modules[needed] = module
            if needed == "random":
                module.seed()
            elif needed == "logging":
                vars(module)["_startTime"] = time.time_ns()


class _Revealer:
    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(placeholder: ModuleType) -> None:
        del sys.modules[placeholder.__name__]
        reveal(placeholder.__name__)


def _find_spec(name: str, path: Any, target: Any = None) -> Any:
    spec = _search(name, path, target)
    if spec is not None and path is None and target is None and name in _hidden:
        original = _hidden[name].__spec__
        if original is not None and spec.origin == original.origin:
            return ModuleSpec(name, _Revealer)  # type: ignore[arg-type]
    if name in loaders and spec is not None and type(spec.loader) is SourceFileLoader:
        spec.loader = loaders[name](name, spec.origin)
    return spec
