"""Makes the image's interpreter into this process's, as CPython's `main` would."""

import _imp
import builtins
import io
import linecache
import os
import runpy
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.machinery import BuiltinImporter, SourceFileLoader
from marshal import loads
from types import ModuleType
from typing import Any
from zipfile import is_zipfile

from . import preloaded, raw, sites
from .host import ask

_STREAMS = ("stdin", "stdout", "stderr")
_PYC_HEADER = 16

settings: dict[str, Any] = {}
stream_layers: dict[int, object] = {}
"""The objects that make up the standard streams, by identity."""
resume: Callable[[], None] | None = None
"""What an image made by a rehearsal does in place of `set_up`."""


def begin() -> Callable[[], object]:
    """Returns the program."""
    if resume is None:
        set_up()
    else:
        resume()
    sys.argv, sys.orig_argv = settings["argv"], settings["original_argv"]
    for name in settings["preload"]:
        __import__(name)
    return _LOADERS[settings["kind"]](settings["target"], vars(sys.modules["__main__"]))


def take_settings() -> tuple[list[int], list[int]]:
    """Returns which standard streams are open, and which are terminals."""
    chosen, environment, descriptors, terminals = ask("settings")
    settings.update(chosen)
    vars(os.environ)["_data"].update(
        (name.encode("utf-8", "surrogateescape"), value.encode("utf-8", "surrogateescape"))
        for name, value in environment.items()
    )
    return descriptors, terminals


def set_up() -> None:
    """All that does not depend on the program."""
    descriptors, terminals = take_settings()
    if b"TZ" in vars(os.environ)["_data"]:
        time.tzset()
    _open_streams(descriptors, terminals)
    sys.argv, sys.orig_argv = settings.get("argv", [""]), settings.get("original_argv", [])
    sys.path = [os.path.abspath(entry) for entry in settings["path"]]
    sys._xoptions = settings["x_options"]
    _apply_options()
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__loader__=BuiltinImporter, __builtins__=builtins)
    sites.enter(settings["site"])
    if settings["first"] is not None:
        sys.path.insert(0, settings["first"])


def _open_streams(descriptors: list[int], terminals: list[int]) -> None:
    encoding, _, errors = settings["io_encoding"].partition(":")
    errors = errors or ("strict" if encoding else "surrogateescape")
    unbuffered = settings["unbuffered"]
    for number, name in enumerate(_STREAMS):
        stream = None
        if number in descriptors:
            file = io.FileIO(number, "w" if number else "r", closefd=False)
            file.name = f"<{name}>"
            buffer: Any = file
            if not number:
                buffer = io.BufferedReader(file)
            elif not unbuffered:
                buffer = io.BufferedWriter(file)
            stream = io.TextIOWrapper(
                buffer,
                encoding or "utf-8",
                "backslashreplace" if number == 2 else errors,
                "\n",
                line_buffering=(number == 2 or number in terminals) and not unbuffered,
                write_through=unbuffered,
            )
            vars(stream)["mode"] = "w" if number else "r"
            stream_layers.update({id(layer): layer for layer in (file, buffer, stream)})
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _apply_options() -> None:
    for name, value in settings["flags"].items():
        raw.set_flag(name, value)
    for name, value in settings["config"].items():
        raw.set_word(raw.SETTINGS[name], value)
    sys.pycache_prefix = settings["pycache_prefix"]
    _imp.check_hash_based_pycs = settings["hash_checks"]
    if settings["warnings"]:
        preloaded.reveal("warnings")
        sys.warnoptions = settings["warnings"]
        sys.modules["warnings"]._processoptions(sys.warnoptions)
    if settings["most_digits"] is not None:
        sys.set_int_max_str_digits(settings["most_digits"])
    if settings["traced_frames"]:
        __import__("_tracemalloc").start(settings["traced_frames"])
    if "faulthandler" in settings["config"] and sys.stderr is not None:
        __import__("faulthandler").enable()


def _source(source: str | bytes, name: str, scope: dict[str, Any]) -> Callable[[], object]:
    return partial(exec, compile(source, name, "exec", dont_inherit=True), scope)


def _command(source: str, scope: dict[str, Any]) -> Callable[[], object]:
    if source.lstrip("\n")[:1] in (" ", "\t"):
        preloaded.reveal("textwrap")
        source = sys.modules["textwrap"].dedent(source)
    code = compile(source + "\n", "<string>", "exec", dont_inherit=True)
    vars(linecache)["_register_code"](code, source + "\n", "<string>")
    return partial(exec, code, scope)


def _module(name: str, scope: dict[str, Any]) -> Callable[[], object]:
    preloaded.reveal("runpy")
    return partial(vars(runpy)["_run_module_as_main"], name)


def _stdin(_: str, scope: dict[str, Any]) -> Callable[[], object]:
    if sys.flags.inspect or sys.stdin is None:
        return int
    scope.update(__file__="<stdin>", __cached__=None)
    return _source(sys.stdin.buffer.read(), "<stdin>", scope)


def _file(given: str, scope: dict[str, Any]) -> Callable[[], object]:
    path = os.path.join(os.getcwd(), given) if given != "." else os.getcwd()
    try:
        with io.FileIO(path) as file:
            content = file.readall()
    except IsADirectoryError:
        return _container(path)
    except OSError as error:
        problem = f"can't open file {path!r}: [Errno {error.errno}] {error.strerror}"
        print(f"{sys.orig_argv[0]}: {problem}", file=sys.stderr)
        raise SystemExit(2) from None
    if b"PK\5\6" in content[-(1 << 16) :] and is_zipfile(io.BytesIO(content)):
        return _container(path)
    scope.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    if path.endswith(".pyc"):
        return partial(exec, loads(content[_PYC_HEADER:]), scope)
    if settings["skip_line"]:
        content = b"\n" + content.partition(b"\n")[2]
    return _source(content, path, scope)


def _container(path: str) -> Callable[[], object]:
    sys.path[: settings["first"] is not None] = [path]
    preloaded.reveal("runpy")
    return partial(vars(runpy)["_run_module_as_main"], "__main__", False)


def _tool(source: str, scope: dict[str, Any]) -> Callable[[], object]:
    return _source(source, f"/usr/bin/{os.path.basename(sys.argv[0])}", scope)


_LOADERS = {"command": _command, "module": _module, "stdin": _stdin, "file": _file, "tool": _tool}


def warm_up() -> None:
    """Does what nearly every program causes, so that its lazy set-up is in the image."""
    import argparse
    import datetime
    import traceback

    argparse.ArgumentParser(prog="").format_help()
    datetime.datetime.strptime("2000-01-01", "%Y-%m-%d")
    traceback.format_exception(NameError("", name="pritn"))
