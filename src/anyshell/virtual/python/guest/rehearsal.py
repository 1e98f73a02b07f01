"""Imports ahead of a program, for an image. `images.rehearsal` watches from the host.

The program is not known yet. Whatever stands in for it, or for a file's times, is a tripwire.
"""

import os
import sys
from _random import Random as Generator
from collections.abc import Iterator
from importlib.machinery import PathFinder
from typing import Any, NoReturn

from . import preloaded, raw, shutdown, startup
from .host import ask

_IMPURE, _FAILED = -1, -2
_UNKNOWN_FIELDS = """
    st_atime st_atime_ns st_ctime st_ctime_ns st_mtime st_mtime_ns st_nlink st_ino st_dev
"""
# SymPy shuffles the order in which it deduces facts, and draws a number that `_renew` draws again.
_HARMLESS_DRAWERS = ("sympy.core.assumptions", "sympy.core.symbol")
_IMPORT = compile("__import__(_name, None, None, _names)", "", "exec")

_random: Any = sys.modules.get("random") or __import__("random")
_usual = {name: vars(_random.Random)[name] for name in ("seed", "shuffle", "randint")}
_fields = {name: vars(os.stat_result)[name] for name in _UNKNOWN_FIELDS.split()}
_unseeded: dict[int, tuple[Any, object]] = {}
"""The generators that wait for a real seed, with the state that they must keep until then."""
_is_on = False


def _trip() -> NoReturn:
    ask("give_up")
    raise SystemExit


def _missing(name: str) -> NoReturn:
    if name in ("argv", "orig_argv"):
        _trip()
    raise AttributeError(f"module 'sys' has no attribute {name!r}")


def _guarded(field: Any) -> property:
    return property(lambda found: field.__get__(found) or _trip())


class _Variables(dict[bytes, bytes]):
    """Stands for the environment, and has the host note each variable that is read."""

    def __missing__(self, name: bytes) -> bytes:
        if (value := ask("variable", os.fsdecode(name))) is None:
            raise KeyError(name)
        return os.fsencode(value)

    def __iter__(self) -> NoReturn:
        _trip()

    def __len__(self) -> NoReturn:
        _trip()

    def items(self) -> NoReturn:
        _trip()


def _use_variables(variables: dict[bytes, bytes]) -> None:
    vars(os.environ)["_data"] = vars(os.environb)["_data"] = variables


def _seed(self: Any, a: Any = None, version: int = 2) -> None:
    _usual["seed"](self, 0 if _is_on and a is None else a, version)
    _unseeded.pop(id(self), None)
    if _is_on and a is None:
        _unseeded[id(self)] = self, Generator.getstate(self)


def _draw(name: str) -> Any:
    def draw(self: Any, *arguments: Any, **options: Any) -> Any:
        if _is_on and sys._getframe(1).f_globals.get("__name__") in _HARMLESS_DRAWERS:
            self = _spare
        return _usual[name](self, *arguments, **options)

    return draw


_spare = _random.Random(0)
_stand_ins = {"seed": _seed, "shuffle": _draw("shuffle"), "randint": _draw("randint")}


def _use(methods: dict[str, Any]) -> None:
    for name, method in methods.items():
        setattr(_random.Random, name, method)
        setattr(_random, name, getattr(_random._inst, name))


def _set_tripwires() -> None:
    global _is_on
    _is_on = True
    _use(_stand_ins)
    _random.seed()
    for name, field in _fields.items():
        raw.set_member(os.stat_result, name, _guarded(field))
    vars(sys)["__getattr__"] = _missing


def _steps() -> Iterator[int]:
    """After each, how many modules it has loaded from files."""
    _use_variables(variables := _Variables())
    startup.set_up()
    settings, scope = startup.settings, vars(sys.modules["__main__"])
    is_strict = not settings["is_lenient"]
    del sys.argv, sys.orig_argv
    if is_strict:
        preloaded.postponed = []
        _set_tripwires()
    else:
        sys.argv, sys.orig_argv = [""], []
        _use_variables(dict(dict.items(variables)))
    name = "/?main?/?main?.py".replace("?", "~")  # the host counts the copies of this
    code = _IMPORT.replace(co_filename=name)
    if settings["kind"] == "file":
        scope["__file__"] = name
    holders = raw.word_at(id(name))
    yield 0
    for module, names in settings["steps"]:
        try:
            if names is not None or _is_package(module):
                exec(code, scope, {"_name": module, "_names": names})
                for wanted in {*(names or ())} - {"*"}:
                    getattr(sys.modules[module], wanted)
        except BaseException:
            yield _FAILED
        if not is_strict:
            shutdown.flush()
        has_drawn = any(Generator.getstate(one) != state for one, state in _unseeded.values())
        if is_strict and (has_drawn or raw.word_at(id(name)) > holders):
            yield _IMPURE
        yield len(sys.modules.keys() - preloaded.names)


def _is_package(name: str) -> bool:
    parent = name.rpartition(".")[0]
    spec = PathFinder.find_spec(name, sys.modules[parent].__path__ if parent else None)
    return spec is not None and spec.submodule_search_locations is not None


_progress: list[Iterator[int]] = []


def take_step() -> int:
    if not _progress:
        startup.resume = _resume
        _progress.append(_steps())
    return next(_progress[0])


def _resume() -> None:
    """In each interpreter that starts from the image."""
    global _is_on
    _progress.clear()
    _use_variables({})
    startup.take_settings()
    for name in ("__file__", "__warningregistry__"):
        vars(sys.modules["__main__"]).pop(name, None)
    if _is_on:
        _is_on = False
        del vars(sys)["__getattr__"]
        for name, field in _fields.items():
            raw.set_member(os.stat_result, name, field)
        _use(_usual)
    _renew()


def _renew() -> None:
    for generator, _ in list(_unseeded.values()):
        generator.seed()
    postponed, preloaded.postponed = preloaded.postponed, None
    for name in ["random"] if postponed is None else postponed:
        preloaded.renew(name)
    if (dummy := getattr(sys.modules.get("sympy.core.symbol"), "Dummy", None)) is not None:
        dummy._base_dummy_index = _random.SystemRandom().randint(10**6, 9 * 10**6)
