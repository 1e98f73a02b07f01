"""Gives the guest the bytecode of its modules, which is compiled once for each content.

A sandbox is never trusted with what another will run. So what is shared comes from a new
interpreter that is given one source, runs none of it, and can reach nothing but its own memory.
"""

from __future__ import annotations

from errno import ENOENT
from functools import cache
from hashlib import sha256
from typing import Any

from anyshell.virtual.kernel import LimitExceeded, Process, os_error
from anyshell.virtual.wasm.engine import Image, Stopped
from anyshell.virtual.wasm.interpreter import HostCall, Interpreter, Thread
from anyshell.virtual.wasm.records import Records

from ..layout import STANDARD_LIBRARY
from ..threads import enter_main
from .looks import looks_of, remembered
from .services import service
from .table import TABLE

_ROOM = 512 << 20
_PRIVATE_ROOM = 16 << 20
_PYC_HEADER = 16
_BYTES_SIZE, _BYTES_DATA = 8, 16  # offsets in a bytes object
_ALLOWED = ("grow_memory", "clock_gettime", "linux_errno", "strerror")
_OPENING = ("open", "__wasilibc_open_nomode")


@cache
def _shared() -> Records:
    return Records("bytecode", _ROOM)


def _read(thread: Thread, path: str) -> bytes | None:
    try:
        return looks_of(thread.interpreter).read(path)
    except OSError:
        return None


def _key(image: Image, optimization: int, digest: bytes) -> str:
    return f"{digest.hex()}-{optimization:d}-{image.addresses['compiler_version']:x}"


@service
def find_module(thread: Thread, folder: str, name: str, afresh: bool) -> Any:
    """One call in place of the several with which CPython searches a folder."""
    looks = looks_of(thread.interpreter)
    if afresh:
        looks.forget_folder(str(folder))
    return looks.look("module", str(folder), str(name))


@service
def variable(thread: Thread, name: str) -> Any:
    """For a rehearsal, which is given few variables unasked."""
    return looks_of(thread.interpreter).look("variable", str(name))


@service
def module_code(thread: Thread, path: str, optimization: int) -> tuple[bytes, str] | None:
    """The marshalled code, or `None` if the guest must compile the file itself.

    If the compiler has warnings that this sandbox has not seen, the code comes with the name under
    which the guest notes that it has.
    """
    if path.startswith(f"{STANDARD_LIBRARY}/") and not optimization:
        folder, _, name = path.rpartition("/")
        if built := _read(thread, f"{folder}/__pycache__/{name[:-3]}.cpython-314.pyc"):
            return built[_PYC_HEADER:], ""
    if optimization not in range(3):
        return None
    image = thread.interpreter.image
    try:
        key = _key(image, optimization, looks_of(thread.interpreter).look("digest", path))
    except OSError:
        return None
    if (record := _shared().get(key)) is None:
        if (source := _read(thread, path)) is None:
            return None
        key = _key(image, optimization, sha256(source).digest())  # it may have changed meanwhile
        if not (record := _compile(thread.waiter, image, bytes([optimization]) + source)):
            return None
        _shared().put(key, record)
    is_quiet = not record[0] or looks_of(thread.interpreter).look("has_seen", key)
    return record[1:], "" if is_quiet else key


def _refuse(thread: Thread) -> None:
    raise Stopped


def _find_nothing(thread: Thread) -> None:
    raise os_error(ENOENT)


@cache
def _compiler_calls() -> list[HostCall]:
    calls = dict.fromkeys(TABLE, HostCall(_refuse, 1, False, lambda *_: -1))
    calls |= {name: TABLE[name] for name in _ALLOWED}
    for name in _OPENING:  # a warning looks for the file, to quote its line
        calls[name] = TABLE[name]._replace(handler=_find_nothing, end=1)
    return [calls[name] for name in sorted(calls)]


def _compile(process: Process, image: Image, request: bytes) -> bytes:
    """Empty after any failure, which the guest will then meet, and explain, by itself."""
    record = b""

    def run(thread: Thread) -> None:
        nonlocal record
        call, memory = thread.instance.call, thread.memory
        enter_main(thread)
        try:
            if argument := call("PyBytes_FromStringAndSize", 0, len(request)):
                memory.put(argument + _BYTES_DATA, request)
                if result := call(
                    "PyObject_CallOneArg", image.addresses["compile_alone"], argument
                ):
                    (size,) = memory.load("<I", result + _BYTES_SIZE)
                    record = bytes(memory.view[result + _BYTES_DATA :][:size])
        except Stopped:
            pass

    try:
        Interpreter(process, image, _compiler_calls()).run(run, {})
    except (LimitExceeded, OSError):
        return b""
    return record


@service
def recall(thread: Thread, key: str) -> bytes | None:
    """What a program of this sandbox has given to `remember`, if it is still there."""
    return remembered.get(thread.process.kernel, {}).get(key)


@service
def remember(thread: Thread, key: str, value: bytes) -> None:
    kept = remembered.setdefault(thread.process.kernel, {})
    kept[key[:100]] = bytes(memoryview(value))
    while sum(map(len, kept.values())) + 4096 * len(kept) > _PRIVATE_ROOM:
        del kept[next(iter(kept))]
