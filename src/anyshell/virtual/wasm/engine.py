"""Runs what `writer` wrote on wasmtime.

This calls wasmtime's C interface directly. The binding's own wrappers cost ten times as much a
call, and keep a callback's exception in one global, which threads would take from each other.
"""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import platform
import re
import struct
import sys
from ctypes import CFUNCTYPE, POINTER, byref, c_int, c_int64, c_size_t, c_void_p
from functools import cache
from itertools import count
from typing import Any, NoReturn, Protocol

import wasmtime
from wasmtime import _ffi

MODULE, MEMORY, MANIFEST = "module.cwasm", "memory", "addresses.json"
"""The files of an image."""
PAGE = 1 << 16
LARGEST_MEMORY = (1 << 31) - PAGE
"""Addresses travel as signed 32-bit numbers."""
THREAD_STACK = 72 << 20
"""What a thread that runs an instance must have. Only deep recursion touches much of it."""

ffi: Any = _ffi
_WASM_STACK = THREAD_STACK - (8 << 20)
_MAP_FIXED = 0x10
_HOST_ARGUMENTS = struct.Struct("<" + "q8x" * 7)
_RawValues = c_int64 * 14  # seven values of 16 bytes
_C_STRING = re.compile(rb"[^\0]{0,16777216}")  # far past any path or variable that is allowed

_mmap = ctypes.CDLL(None, use_errno=True).mmap
_mmap.restype = c_void_p
_mmap.argtypes = (c_void_p, c_size_t, c_int, c_int, c_int, c_int64)
_madvise = ctypes.CDLL(None).madvise
_madvise.argtypes = (c_void_p, c_size_t, c_int)


class Stopped(Exception):
    """The host has ended the guest's call, or the guest has crashed."""


@cache
def processor_features() -> tuple[str, ...]:
    """What every x86 server of the last ten years has, by Cranelift's names, if this one does."""
    try:
        with open("/proc/cpuinfo", "rb") as file:
            found = set(file.read(8192).split())
    except OSError:
        return ()
    needed = {b"pni", b"ssse3", b"sse4_1", b"sse4_2", b"popcnt", b"bmi1", b"bmi2", b"abm"}
    features = "sse3", "ssse3", "sse41", "sse42", "popcnt", "bmi1", "bmi2", "lzcnt"
    return features if needed <= found else ()


@cache
def shared_engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    # Naming the target leaves out this processor's rarer extras, so a cache can move with an image.
    machine = {"arm64": "aarch64", "amd64": "x86_64"}.get(platform.machine(), platform.machine())
    system = "apple-darwin" if sys.platform == "darwin" else "unknown-linux-gnu"
    config.target = f"{machine}-{system}"
    for feature in processor_features():
        ffi.wasmtime_config_cranelift_flag_enable(config.ptr(), f"has_{feature}".encode())
    ffi.wasmtime_config_wasm_branch_hinting_set(config.ptr(), True)
    config.shared_memory = True
    config.macos_use_mach_ports = False  # Mach ports do not survive a fork of the host
    config.max_wasm_stack = _WASM_STACK
    ffi.wasmtime_config_async_stack_size_set(config.ptr(), THREAD_STACK)
    return wasmtime.Engine(config)


def nameless_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("anyshell")
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class Image:
    """Compiled code, and the memory of an interpreter that has already started."""

    def __init__(self, folder: str) -> None:
        self.engine = shared_engine()
        self.module = wasmtime.Module.deserialize_file(self.engine, f"{folder}/{MODULE}")
        with open(f"{folder}/{MANIFEST}", "rb") as file:
            self.addresses: dict[str, int] = json.load(file)
        self.growth = 0
        """How much more memory it has than the image that was built."""
        self._hold(os.open(f"{folder}/{MEMORY}", os.O_RDONLY))
        word = wasmtime.ValType.i64
        self.host_type = wasmtime.FuncType([word() for _ in range(7)], [word()])

    def _hold(self, descriptor: int) -> None:
        self.memory_file = open(descriptor, "rb", buffering=0)  # noqa: SIM115
        self.memory_size = os.fstat(descriptor).st_size
        limits = wasmtime.Limits(self.memory_size // PAGE, LARGEST_MEMORY // PAGE)
        self.memory_type = wasmtime.MemoryType(limits, shared=True)

    def holding(self, memory: memoryview) -> Image:
        """The same code, with a copy of this memory."""
        other = Image.__new__(Image)
        vars(other).update(vars(self), growth=self.growth + len(memory) - self.memory_size)
        del other.memory_file
        with open(nameless_file(), "wb") as file:
            file.write(memory)
            file.flush()
            other._hold(os.dup(file.fileno()))
        return other

    def __del__(self) -> None:
        if hasattr(self, "memory_file"):
            self.memory_file.close()


class Memory:
    """A guest's linear memory: a private mapping of the image, so a new one copies nothing."""

    def __init__(self, image: Image) -> None:
        self.shared = wasmtime.SharedMemory(image.engine, image.memory_type)
        self._base = base = ctypes.addressof(
            ffi.wasmtime_sharedmemory_data(self.shared.ptr()).contents
        )
        self._map(0, image.memory_size, mmap.MAP_PRIVATE, image.memory_file.fileno())
        if hasattr(mmap, "MADV_HUGEPAGE"):  # one fault for 2 MiB, in place of 512
            _madvise(
                base + image.memory_size, LARGEST_MEMORY - image.memory_size, mmap.MADV_HUGEPAGE
            )
        self._whole = memoryview((ctypes.c_char * LARGEST_MEMORY).from_address(base)).cast("B")
        self.view = self._whole[: image.memory_size]
        """Only ever reach the memory through this, which checks the guest's addresses."""

    def _map(self, address: int, size: int, sharing: int, descriptor: int) -> None:
        start, access = self._base + address, mmap.PROT_READ | mmap.PROT_WRITE
        if _mmap(start, size, access, sharing | _MAP_FIXED, descriptor, 0) != start:
            raise MemoryError

    def replace(self, address: int, size: int, descriptor: int) -> None:
        """Shares these pages with a file of the host's. With -1, makes them empty and private."""
        if not 0 <= address < address + size <= len(self.view) or (address | size) % PAGE:
            raise ValueError
        sharing = mmap.MAP_SHARED if descriptor >= 0 else mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        self._map(address, size, sharing, descriptor)

    def grow(self, size: int) -> None:
        try:
            self.shared.grow(size // PAGE)
        except wasmtime.WasmtimeError:
            raise MemoryError from None
        self.view = self._whole[: len(self.view) + size]

    def string(self, address: int) -> str:
        found = _C_STRING.match(self.view, address)
        assert found
        return found[0].decode("utf-8", "surrogateescape")

    def put(self, address: int, data: bytes) -> None:
        self.view[address : address + len(data)] = data

    def load(self, layout: str, address: int) -> tuple[Any, ...]:
        return struct.unpack_from(layout, self.view, address)

    def store(self, layout: str, address: int, *values: object) -> None:
        struct.pack_into(layout, self.view, address, *values)

    def close(self) -> None:
        self.view = self._whole = memoryview(bytearray())
        self.shared.close()


class Host(Protocol):
    """What an instance calls. It stops the guest by raising."""

    def on_call(self, arguments: tuple[int, ...]) -> int: ...


_instances: dict[int, Instance] = {}
_instance_numbers = count(1)


def _on_call(number: int, _caller: int, values: int, _count: int) -> int:
    instance = _instances[number]
    try:
        slots = _RawValues.from_address(values)
        slots[0] = instance.host.on_call(_HOST_ARGUMENTS.unpack_from(slots))
    except BaseException as error:
        instance.error = error
        return ctypes.addressof(ffi.wasmtime_trap_new(b"", 0).contents)
    return 0


# Plain addresses spare ctypes from making pointer objects at each call.
_plain_on_call = CFUNCTYPE(c_size_t, c_void_p, c_void_p, c_void_p, c_size_t)(_on_call)
_ON_CALL = ctypes.cast(_plain_on_call, ffi.wasmtime_func_unchecked_callback_t)
_NO_FINALIZER = ctypes.cast(0, CFUNCTYPE(None, c_void_p))
_Imports = ffi.wasmtime_extern_t * 2
_call = CFUNCTYPE(c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p)(
    ("wasmtime_func_call_unchecked", ffi.dll)
)


class Instance:
    """The module over a memory, for one thread."""

    def __init__(self, image: Image, memory: Memory, host: Host) -> None:
        self.host = host
        self.error: BaseException | None = None
        self._number = next(_instance_numbers)
        self._store = wasmtime.Store(image.engine)
        self._context = context = self._store._context()
        self._instance = ffi.wasmtime_instance_t()
        self._exports: dict[str, Any] = {}
        self._trap = POINTER(ffi.wasm_trap_t)()
        self._trap_address = byref(self._trap)
        imports = _Imports()
        imports[0].kind = ffi.WASMTIME_EXTERN_FUNC
        ffi.wasmtime_func_new_unchecked(
            context,
            image.host_type.ptr(),
            _ON_CALL,
            self._number,
            _NO_FINALIZER,
            byref(imports[0].of.func),
        )
        imports[1].kind = ffi.WASMTIME_EXTERN_SHAREDMEMORY
        imports[1].of.sharedmemory = memory.shared.ptr()
        _instances[self._number] = self
        failure = ffi.wasmtime_instance_new(
            context, image.module.ptr(), imports, 2, byref(self._instance), self._trap_address
        )
        if failure or self._trap:
            del _instances[self._number]
            self._raise(failure)

    def call(self, name: str, *arguments: int) -> int:
        """Calls an exported C function that takes, and may return, 32-bit numbers."""
        function = self._exports.get(name) or self._find(name)
        values = _RawValues()
        values[: 2 * len(arguments) : 2] = arguments  # type: ignore[call-overload]
        failure = _call(self._context, function, values, 7, self._trap_address)
        if failure or self._trap:
            self._raise(ctypes.cast(failure, POINTER(ffi.wasmtime_error_t)))
        return c_int(values[0]).value

    def _find(self, name: str) -> Any:
        export = ffi.wasmtime_extern_t()
        if not ffi.wasmtime_instance_export_get(
            self._context, byref(self._instance), name.encode(), len(name), byref(export)
        ):
            raise LookupError(name)
        return self._exports.setdefault(name, byref(export.of.func))

    def _raise(self, failure: Any) -> NoReturn:
        if self._trap:
            cause = str(wasmtime.Trap._from_ptr(ctypes.pointer(self._trap.contents)))
            ctypes.memset(self._trap_address, 0, ctypes.sizeof(self._trap))
        else:
            cause = str(wasmtime.WasmtimeError._from_ptr(failure))
        error, self.error = self.error, None
        raise error or Stopped(cause)

    def close(self) -> None:
        self._store.close()
        del _instances[self._number]
