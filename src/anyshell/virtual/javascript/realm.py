"""Drives one QuickJS through the functions that quickjs-rs exports, and answers its imports."""

from __future__ import annotations

import errno
import json
import os
import struct
from collections.abc import Callable
from time import monotonic_ns, time_ns
from typing import Any
from urllib.parse import quote

from anyshell.virtual.kernel import Process
from anyshell.virtual.kernel.signals import SIGPIPE
from anyshell.virtual.wasm.engine import Image
from anyshell.virtual.wasm.interpreter import HostCall, Interpreter, Thread

from . import modules
from .services import Services, encode

_SCRATCH = 4096
_to_json = json.JSONEncoder(ensure_ascii=False).encode
_BAD_ARGUMENTS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


class Realm:
    thread: Thread

    def __init__(self, interpreter: Interpreter) -> None:
        self.memory = interpreter.memory
        self.rejections: dict[int, int] = {}
        """The reason of each rejected promise that has no handler yet, as raw values."""
        self.main: tuple[str, str] = ("", "")
        self.only_checks = False
        self.builtins: dict[str, list[str]] = {}

    def start(self, thread: Thread) -> None:
        self.thread, self.call = thread, thread.instance.call
        self.services = Services(thread)
        self.result = self.call("qjs_alloc", 8)
        self.scratch = self.call("qjs_alloc", _SCRATCH)

    def copy_in(self, data: bytes) -> int:
        address = self.call("qjs_alloc", len(data))
        if not address and data:
            raise MemoryError
        self.memory.put(address, data)
        return address

    def make(self, function: str, data: bytes) -> tuple[int, int]:
        """Calls a function that makes a value from bytes. Gives its status and the value."""
        is_small = len(data) <= _SCRATCH and function != "eval_code"  # which may come back here
        address = self.scratch if is_small else self.copy_in(data)
        if is_small:
            self.memory.put(address, data)
        status = self.call(function, address, len(data), self.result)
        (handle,) = self.memory.load("<i", self.result)
        if not is_small:
            self.call("qjs_free", address, len(data))
        return status, handle

    def content(self, function: str, handle: int) -> bytes:
        if self.call(function, handle):
            raise ValueError
        start, size = self.call("qjs_last_ptr"), self.call("qjs_last_len")
        data = bytes(self.memory.view[start : start + size])
        if size > _SCRATCH:  # else the next one replaces it
            self.call("qjs_result_free")
        return data

    def evaluate(self, source: str) -> Any:
        """Runs an expression of ours, which gives JSON and does not throw."""
        status, handle = self.make("eval_code", source.encode())
        if status:
            raise MemoryError
        answer = json.loads(self.content("get_string", handle))
        self.call("free_value", handle)
        return answer

    def set_global(self, name: bytes, handle: int) -> None:
        self.call("set_prop", self.call("global_object"), self.copy_in(name), len(name), handle)

    def install(self, library: str) -> None:
        self.set_global(b"__host", self.call("new_function", self.copy_in(b"host"), 4))
        source = f"try {{ (function () {{{library}\n}})(); 'null' }} "
        if problem := self.evaluate(source + "catch (e) { JSON.stringify(e + e.stack) }"):
            raise RuntimeError(problem)

    def keep(self, value: int) -> None:
        """Adds a reference to a raw value, where the engine cannot be called."""
        address, tag = struct.unpack("<Ii", struct.pack("<q", value))
        if -9 <= tag < 0:
            self.memory.store("<i", address, self.memory.load("<i", address)[0] + 1)

    def raise_first_rejection(self) -> None:
        handle = self.call("new_undefined")  # a handle starts with its raw value
        self.memory.store("<q", handle, self.rejections.pop(next(iter(self.rejections))))
        self.set_global(b"__reason", handle)
        self.evaluate("__runtime.rejected()")


def _realm(thread: Thread) -> Realm:
    return thread.interpreter.part(Realm)


def _text(thread: Thread, address: int, size: int) -> str:
    return str(thread.memory.view[address : address + size], "utf-8", "replace")


def _with_turn(thread: Thread, work: Callable[[], Any]) -> Any:
    """Never call the guest in here: it may ask for memory, which gives up the turn."""
    thread.waiter.take_turn()
    try:
        return work()
    finally:
        thread.waiter.leave_turn()


def host_call(thread: Thread, _name: int, _size: int, _this: int, count: int, values: int) -> int:
    """`__host(JSON, bytes?)` gives bytes, `[result]`, or `{code, message}`."""
    realm = _realm(thread)
    request, *data = thread.memory.load(f"<{min(count, 2)}i", values)
    answer: Any
    try:
        name, *arguments = json.loads(realm.content("get_string", request).decode())
        arguments += [realm.content("get_arraybuffer", handle) for handle in data]
        answer = _with_turn(thread, lambda: realm.services.find(name)(*arguments))
        if isinstance(answer, bytes):
            return realm.make("new_arraybuffer", answer)[1]
        answer = [answer]
    except (OSError, *_BAD_ARGUMENTS) as error:
        number = getattr(error, "errno", None) or errno.EINVAL
        message = getattr(error, "strerror", None) or os.strerror(number)
        answer = {"code": errno.errorcode[number], "errno": -number, "message": message}
    return realm.make("new_from_json", encode(_to_json(answer)))[1]


def _give_text(thread: Thread, text: str | None, size: int) -> int:
    if text is None:
        return 0
    data = encode(text)
    thread.memory.store("<I", size, len(data))
    return _realm(thread).copy_in(data)


def host_module_normalize(
    thread: Thread, importer: int, importer_size: int, address: int, size: int, result: int
) -> int:
    realm, name = _realm(thread), _text(thread, address, size)
    if name == realm.main[0] or realm.only_checks:
        return _give_text(thread, name if name == realm.main[0] else None, result)
    if name in realm.builtins or name.removeprefix("node:") in realm.builtins:
        return _give_text(thread, "node:" + name.removeprefix("node:"), result)
    base = _text(thread, importer, importer_size)
    found = _with_turn(thread, lambda: modules.resolve(thread.process, base, name, "import"))
    return _give_text(thread, found, result)


def host_module_load(thread: Thread, address: int, size: int, result: int) -> int:
    realm, path = _realm(thread), _text(thread, address, size)
    if path.startswith("node:"):
        exports = realm.builtins.get(path) or realm.builtins.get(path.removeprefix("node:"), [])
        source = modules.as_module(path, exports)
        return _give_text(thread, source, result)
    if path == realm.main[0]:
        # A module is parsed before its imports are looked for, and this one stops it there.
        source = realm.main[1] + '\n;import "nothing";' * realm.only_checks
    else:
        source = modules.text_of(_with_turn(thread, lambda: thread.process.read_file(path)))
        if not modules.is_module(path, source):
            return _give_text(
                thread, modules.as_module(path, modules.exported_names(source)), result
            )
    meta = {
        "url": f"file://{quote(path)}",
        "filename": path,
        "dirname": path.rpartition("/")[0] or "/",
    }
    prologue = f"Object.assign(import.meta, {json.dumps(meta)});" if "import.meta" in source else ""
    return _give_text(
        thread, prologue + ("//" if source.startswith("#!") else "") + source + "\n", result
    )


def track_rejection(thread: Thread, _context: int, promise: int, reason: int, handled: int) -> None:
    realm = _realm(thread)
    if handled:
        realm.rejections.pop(promise, None)
    else:
        realm.keep(promise)
        realm.keep(reason)
        realm.rejections[promise] = reason


def clock_time_get(thread: Thread, clock: int, _precision: int, result: int) -> None:
    thread.memory.store("<Q", result, monotonic_ns() if clock else time_ns())


def random_get(thread: Thread, buffer: int, size: int) -> None:
    thread.memory.put(buffer, os.urandom(min(size, 256)))


def environ_sizes_get(thread: Thread, count: int, size: int) -> None:
    thread.memory.store("<I", count, 0)
    thread.memory.store("<I", size, 0)


def _call(handler: Callable[..., int | None], *, uses_kernel: bool = False) -> HostCall:
    return HostCall(handler, handler.__code__.co_argcount, uses_kernel, lambda *_: 0)


_HANDLERS: list[Callable[..., int | None]] = [
    host_call,
    host_module_normalize,
    host_module_load,
    track_rejection,
    clock_time_get,
    random_get,
    environ_sizes_get,
]
CALLS = [*map(_call, _HANDLERS), _call(Thread.grow_memory, uses_kernel=True)]
NAMES = [call.handler.__name__ for call in CALLS]


def run_program(process: Process, image: Image, settings: dict[str, Any]) -> int:
    def run(thread: Thread) -> None:
        realm = _realm(thread)
        realm.start(thread)
        realm.main = settings["path"], settings["code"]
        realm.only_checks = settings["checks"]
        realm.builtins = realm.evaluate("__runtime.builtins")
        settings["seed"] = struct.unpack("<4i", os.urandom(16))
        realm.evaluate(f"__runtime.start({json.dumps(settings)})")
        while True:
            while realm.call("execute_pending_jobs"):  # one call stops at a million
                pass
            if realm.rejections:
                realm.raise_first_rejection()
            else:
                realm.evaluate("__runtime.step()")  # the last step is `process.exit`

    return Interpreter(process, image, CALLS).run(run, {SIGPIPE: None})
