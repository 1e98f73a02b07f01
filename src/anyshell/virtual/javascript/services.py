"""What the guest's library asks of the sandbox. Arguments come from untrusted code."""

from __future__ import annotations

import base64
import hashlib
import os
import re
from collections.abc import Callable
from errno import EINVAL
from time import monotonic
from typing import Any

from anyshell.virtual.kernel import CHUNK, Exit, OpenFile, os_error
from anyshell.virtual.kernel.scheduler import NEVER
from anyshell.virtual.kernel.signals import SIGKILL, SIGTERM
from anyshell.virtual.wasm.interpreter import Thread

from . import modules

_ENCODINGS = {"utf8": "utf-8", "latin1": "latin-1", "ascii": "latin-1", "utf16le": "utf-16-le"}
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_OPEN_FLAGS = {
    "r": 0,
    "w": os.O_CREAT | os.O_TRUNC,
    "a": os.O_CREAT | os.O_APPEND,
    "x": os.O_EXCL,
    "+": 0,
}
_MOST_DESCRIPTORS = 1024
_PATH_CALLS = (
    *("chdir", "chmod", "link", "listdir", "makedirs", "mkdir", "readlink", "realpath", "rename"),
    *("rmdir", "symlink", "truncate", "unlink"),
)


def encode(data: str | bytes, encoding: str = "utf8") -> bytes:
    if isinstance(data, bytes):
        return data
    if encoding == "hex":
        pairs = re.match("(?:[0-9a-fA-F]{2})*+", data)
        return bytes.fromhex(pairs[0] if pairs else "")
    if encoding.startswith("base64"):
        digits = re.sub(r"[^\w+/-]", "", data.partition("=")[0], flags=re.ASCII)
        return base64.urlsafe_b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")
    if _ENCODINGS[encoding] == "latin-1":
        return data.encode("utf-16-le", "surrogatepass")[::2]
    try:
        return data.encode(_ENCODINGS[encoding])
    except UnicodeEncodeError:
        return _LONE_SURROGATE.sub("\ufffd", data).encode(_ENCODINGS[encoding])


def decode(encoding: str, data: bytes) -> str:
    if encoding == "hex":
        return data.hex()
    if encoding == "base64":
        return base64.b64encode(data).decode()
    if encoding == "base64url":
        return base64.urlsafe_b64encode(data).decode().rstrip("=")
    return data.decode(_ENCODINGS[encoding], "replace")


class Services:
    """Each public method is a service. Bytes, if there are any, are the last argument."""

    def __init__(self, thread: Thread) -> None:
        self._process = thread.process
        self._waiter = thread.waiter

    def find(self, name: str) -> Callable[..., Any]:
        if name in _PATH_CALLS:
            return getattr(self._process, name)  # type: ignore[no-any-return]
        if name.startswith("_") or name == "find":
            raise LookupError(name)
        return getattr(self, name)  # type: ignore[no-any-return]

    encode = staticmethod(encode)
    decode = staticmethod(decode)

    def exit(self, status: int) -> None:
        raise Exit(int(status) & 0xFF)

    def report(self, message: str) -> None:
        self._waiter.report(str(message))

    def sleep(self, milliseconds: float) -> None:
        self._waiter.sleep(milliseconds / 1000)

    def random(self, size: int) -> bytes:
        return os.urandom(min(size, CHUNK))

    def digest(self, algorithm: str, data: bytes) -> bytes:
        return hashlib.new(algorithm, data).digest()

    def cwd(self) -> str:
        return self._process.cwd

    def stat(self, target: str | int, follow: bool) -> list[int]:
        process = self._process
        found = (
            process.stat(target, follow) if isinstance(target, str) else process.fd(target).stat()
        )
        return list(found)

    def access(self, path: str, mode: int) -> bool:
        self._process.stat(path)
        return self._process.access(path, mode)

    def open(self, path: str, flags: str, mode: int) -> int:
        free = (number for number in range(3, _MOST_DESCRIPTORS) if number not in self._process.fds)
        if (number := next(free, None)) is None or not set(flags) <= _OPEN_FLAGS.keys():
            raise os_error(EINVAL)
        wanted = os.O_RDWR if "+" in flags else os.O_RDONLY if "r" in flags else os.O_WRONLY
        for letter in flags:
            wanted |= _OPEN_FLAGS[letter]
        self._process.set_fd(number, self._process.open(path, wanted, int(mode) & 0o7777))
        return number

    def close(self, number: int) -> None:
        self._process.fd(number)
        self._process.set_fd(number, None)

    def seek(self, number: int, offset: int, whence: int) -> int:
        return self._process.fd(number).seek(int(offset), whence)

    def read(self, number: int, size: int | None, encoding: str | None) -> bytes | str:
        """A size of `None` means all the rest."""
        file = self._process.fd(number)
        data = file.read_all() if size is None else file.read(max(0, int(size)))
        return data if encoding is None else decode(encoding, data)

    def write(self, number: int, data: str | bytes) -> int:
        content = encode(data)
        self._process.fd(number).write(content)
        return len(content)

    def resolve(self, importer: str, name: str, condition: str) -> str | None:
        return modules.resolve(self._process, importer, name, condition)

    def punycode(self, name: str) -> str:
        return name.encode("idna").decode()

    def is_module(self, path: str, source: str) -> bool:
        return modules.is_module(path, source)

    def run(self, argv: list[str], options: dict[str, Any], given: bytes) -> list[Any]:
        """Runs a program to its end. Gives its status, its signal, and its output as Latin-1."""
        waiter, outputs = self._waiter, (bytearray(), bytearray())

        def collector(into: bytearray) -> OpenFile:
            def collect(data: bytes) -> None:
                waiter.reserve(len(into) + len(data))
                into.extend(data)

            return waiter.output_to(collect)

        waiter.cwd = self._process.cwd
        child = waiter.fork()
        try:
            child.parent = self._process
            child.env = {name: str(value) for name, value in options["env"].items()}
            child.chdir(str(options.get("cwd") or "."))
            for number in [number for number in child.fds if number > 2]:
                child.set_fd(number, None)
            for number, how in enumerate(options["stdio"][:3]):
                if how == "ignore":
                    child.set_fd(number, waiter.kernel.null())
                elif how != "inherit":
                    pipe = collector(outputs[number - 1]) if number else waiter.input_from(given)
                    child.set_fd(number, pipe)
            main, child.argv = child.load([str(word) for word in argv])
        except BaseException:
            child.exit(127)
            raise
        child.start(main, detached=True)
        try:
            until = monotonic() + (options.get("timeout") or NEVER) / 1000
            if waiter.wait(child, until - monotonic()) is None:
                child.signal(SIGTERM)
                waiter.wait(child)
        finally:
            child.signal(SIGKILL)
        return [child.status, child.signalled, *(output.decode("latin-1") for output in outputs)]
