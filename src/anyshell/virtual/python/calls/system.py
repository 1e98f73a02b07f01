"""Memory, threads, exits and errors."""

from __future__ import annotations

import os

from anyshell.virtual.kernel import HOSTNAME, Exit
from anyshell.virtual.wasm.interpreter import Thread

from ..errors import linux_number
from ..guest.linux import ERRORS
from ..threads import enter
from .table import replaces

_MESSAGES = {0: "Success", **dict(ERRORS.values())}
_LARGEST_RANDOM = 256


replaces("grow_memory")(Thread.grow_memory)


@replaces("start_thread")
def start_thread(thread: Thread, block: int, size: int, function: int, argument: int) -> None:
    def run(new: Thread) -> None:
        enter(new, block, size)
        new.instance.call("run_thread", function, argument)

    thread.interpreter.start_thread(run)


@replaces("exit", "_exit", "_Exit")
def exit_(thread: Thread, status: int) -> None:
    raise Exit(status & 0xFF)


@replaces("getpid", uses_kernel=False)
def getpid(thread: Thread) -> int:
    return thread.process.pid


@replaces("getentropy", uses_kernel=False)
def getentropy(thread: Thread, buffer: int, size: int) -> None:
    thread.memory.put(buffer, os.urandom(min(size, _LARGEST_RANDOM)))


@replaces("linux_errno", uses_kernel=False)
def linux_errno(thread: Thread, number: int) -> int:
    return linux_number(number)


@replaces("strerror", uses_kernel=False)
def strerror(thread: Thread, number: int) -> int:
    message = _MESSAGES.get(number, f"Unknown error {number}")
    thread.memory.put(thread.scratch, message.encode() + b"\0")
    return thread.scratch


@replaces("uname", uses_kernel=False)
def uname(thread: Thread, result: int) -> None:
    names = ("Linux", HOSTNAME, "6.1.0", "anyshell", "wasm32")
    thread.memory.store("65s" * len(names), result, *(name.encode() for name in names))


@replaces("gethostname", uses_kernel=False)
def gethostname(thread: Thread, buffer: int) -> None:
    thread.memory.put(buffer, HOSTNAME.encode() + b"\0")
