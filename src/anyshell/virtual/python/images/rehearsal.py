"""Runs imports in an interpreter that can only look at files, and notes all that it sees.

Anything else that it asks for, such as the time, a random number or a write, ends the rehearsal.
Whatever the guest is told is the very value that is noted, so no code can make an image that
differs from what another sandbox with the same facts would have reached by itself.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from errno import EACCES, EFBIG, EINVAL
from functools import cache
from stat import S_IFDIR, S_IFREG
from time import monotonic
from typing import Any, NamedTuple

from anyshell.virtual.kernel import CHUNK, Exit, LimitExceeded, OpenFile, Process, Stat, os_error
from anyshell.virtual.kernel.signals import SIGALRM
from anyshell.virtual.wasm.engine import Image, Stopped
from anyshell.virtual.wasm.interpreter import HostCall, Interpreter, Thread

from ..calls import NAMES, files, streams
from ..calls.descriptors import descriptors
from ..calls.looks import Facts, looks_of
from ..calls.services import Launch
from ..calls.table import TABLE
from ..guest.host import CHANNEL
from ..threads import enter_main
from .imports import Step

_PATIENCE = 5.0
"""Seconds, apart from compiling. A rehearsal that fails has cost the program this much at most."""
_WORTH_SAVING = 40
"""How many modules must have been loaded since the last image."""
_LARGEST_IMAGE = 256 << 20
_FAILED = -2
_UNKNOWN_NAME = "~main~"
_UNKNOWN_NAME_BYTES = re.compile(_UNKNOWN_NAME.encode())
_HARMLESS = """
    closedir format_time getcwd getenv gethostname grow_memory isatty linux_errno readdir setenv
    strerror uname zoned_localtime zoned_mktime
"""
_CHANCY = "clock clock_gettime getentropy getpid gettimeofday time times"
_SERVICES = re.compile(rb'\["(?:settings|find_module|module_code|variable)"')


class Saved(NamedTuple):
    image: Image
    facts: Facts
    environment: dict[str, str]
    """The variables that it was given or has set."""
    is_by_chance: bool
    """Whether it holds a time or a random number, which only a lenient rehearsal allows."""


class Rehearsal:
    def __init__(self, interpreter: Interpreter) -> None:
        self.is_lenient = False
        self.is_by_chance = False
        self.saved: dict[int, Saved] = {}
        """By the number of steps taken."""
        self.failed_on: Facts | None = None
        """If it failed for a reason that may pass, what it had seen by then."""


def _give_up(thread: Thread) -> None:
    raise Exit(1)


def _path(thread: Thread, address: int) -> str:
    path = thread.memory.string(address)
    if _UNKNOWN_NAME in path or path.startswith(("/dev/", "/proc/")):
        _give_up(thread)
    return path


class _Copy(OpenFile):
    """A file as it was when it was noted."""

    seekable = True

    def __init__(self, process: Process, content: bytes) -> None:
        OpenFile.__init__(self, process.kernel.turn, os.O_RDONLY)
        self.content, self.position = content, 0

    def read(self, size: int = CHUNK) -> bytes:
        piece = self.content[self.position : self.position + size]
        self.position += len(piece)
        return piece

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, len(self.content))[whence])
        return self.position


def _open(thread: Thread, address: int, flags: int) -> int:
    path = _path(thread, address)
    if flags != files.READ:
        _give_up(thread)
    try:
        content = looks_of(thread.interpreter).read(path)
    except OSError as error:
        if error.errno in (EINVAL, EFBIG):
            _give_up(thread)
        raise
    if len(descriptors(thread).private) > 16:
        _give_up(thread)
    return descriptors(thread).add(_Copy(thread.process, content))


def _own(thread: Thread, number: int) -> _Copy:
    if not isinstance(file := thread.process.fds.get(number), _Copy):
        raise Exit(1)
    return file


def _read(thread: Thread, number: int, buffer: int, size: int) -> int:
    if number != CHANNEL:
        _own(thread, number)
    return streams.read(thread, number, buffer, size)


def _write(thread: Thread, number: int, buffer: int, size: int) -> int:
    if number in (1, 2) and thread.interpreter.part(Rehearsal).is_lenient:
        return size
    if number != CHANNEL or not _SERVICES.match(thread.memory.view, buffer):
        _give_up(thread)
    started = monotonic()
    answered = streams.write(thread, number, buffer, size)
    thread.interpreter.alarm += monotonic() - started
    return answered


def _seek(thread: Thread, number: int, offset: int, whence: int) -> int:
    if number > 2 or (offset, whence) != (0, os.SEEK_CUR):
        _own(thread, number)
    return streams.lseek(thread, number, offset, whence)


def _tell(thread: Thread, number: int) -> int:
    return _seek(thread, number, 0, os.SEEK_CUR)


def _close(thread: Thread, number: int) -> None:
    _own(thread, number)
    streams.close(thread, number)


def _control(thread: Thread, number: int, request: int, more: int) -> int:
    _own(thread, number)
    return streams.fcntl(thread, number, request, more)


def _fstat(thread: Thread, number: int, result: int) -> None:
    file = thread.process.fd(number) if number <= 2 else _own(thread, number)
    kind, size = (S_IFREG, len(file.content)) if isinstance(file, _Copy) else (file.kind, 0)
    files.put_stat(thread, result, Stat(kind, 0, 0, 0, 0, 0, size, 0, 0, 0))


def _stat(follow: bool) -> Callable[..., None]:
    def stat(thread: Thread, address: int, result: int) -> None:
        found = looks_of(thread.interpreter).look("status", _path(thread, address), follow)
        files.put_stat(thread, result, found)

    return stat


def _access(thread: Thread, address: int, mode: int) -> None:
    if not looks_of(thread.interpreter).look("may", _path(thread, address), mode & 7):
        raise os_error(EACCES)


def _readlink(thread: Thread, address: int, buffer: int, size: int) -> int:
    target = os.fsencode(looks_of(thread.interpreter).look("link", _path(thread, address)))[:size]
    thread.memory.put(buffer, target)
    return len(target)


class _Listed(NamedTuple):
    name: str
    kind: int

    def lstat(self) -> Stat:
        return Stat(S_IFDIR, *[0] * 9)


def _opendir(thread: Thread, address: int) -> int:
    listing = looks_of(thread.interpreter).look("listing", _path(thread, address))
    entries: Any = [_Listed(*entry) for entry in listing]
    return descriptors(thread).add_listing(entries)


def _by_chance(call: HostCall) -> HostCall:
    def handler(thread: Thread, *arguments: int) -> int | None:
        state = thread.interpreter.part(Rehearsal)
        if not state.is_lenient:
            _give_up(thread)
        state.is_by_chance = True
        return call.handler(thread, *arguments)

    return call._replace(handler=handler)


@cache
def _calls() -> list[HostCall]:
    calls = dict.fromkeys(NAMES, HostCall(_give_up, 1, False, lambda *_: -1))
    calls |= {name: TABLE[name] for name in _HARMLESS.split()}
    calls |= {name: _by_chance(TABLE[name]) for name in _CHANCY.split()}
    watched: dict[str, Callable[..., Any]] = {
        "open": _open,
        "read": _read,
        "write": _write,
        "lseek": _seek,
        "close": _close,
        "fcntl": _control,
        "fstat": _fstat,
        "stat": _stat(True),
        "lstat": _stat(False),
        "access": _access,
        "readlink": _readlink,
        "opendir": _opendir,
        "__wasilibc_tell": _tell,
    }
    for name, handler in watched.items():
        calls[name] = TABLE[name]._replace(handler=handler, end=handler.__code__.co_argcount)
    return [calls[name] for name in NAMES]


def _take_steps(thread: Thread, count: int, at_least: int) -> None:
    """The first `at_least` steps get an image, however light they are."""
    interpreter, call = thread.interpreter, thread.instance.call
    state, facts = interpreter.part(Rehearsal), looks_of(interpreter).facts
    assert facts is not None
    enter_main(thread)
    saved_at = 0
    for taken in range(count + 1):
        result = call("PyObject_CallNoArgs", interpreter.image.addresses["take_step"])
        loaded = call("PyLong_AsLong", result) if result else -1
        if loaded == _FAILED:
            state.failed_on = facts
        if loaded < 0:
            return
        is_due = loaded - saved_at >= _WORTH_SAVING and taken > at_least
        if is_due or taken == at_least > 0:
            view, open_files = thread.memory.view, descriptors(thread)
            holds_name = len(_UNKNOWN_NAME_BYTES.findall(view)) != 2
            if open_files.private or open_files.listings or len(view) > _LARGEST_IMAGE:
                return
            if holds_name and not state.is_lenient:
                return
            environment = dict(interpreter.part(Launch).environment)
            image = interpreter.image.holding(view)
            state.saved[taken] = Saved(image, dict(facts), environment, state.is_by_chance)
            saved_at = loaded


def rehearse(
    process: Process, image: Image, settings: dict[str, Any], steps: Sequence[Step], asked: int
) -> Rehearsal:
    """The user has `asked` for the first so many steps, so they may print or look at a clock."""
    interpreter = Interpreter(process, image, _calls())
    state = interpreter.part(Rehearsal)
    state.is_lenient = bool(asked)
    interpreter.part(Launch).settings = settings | {"steps": list(steps), "is_lenient": bool(asked)}
    interpreter.part(Launch).environment = dict(settings["variables"])
    looks_of(interpreter).facts = {}
    if not asked:
        interpreter.alarm = monotonic() + min(_PATIENCE, process.time_left() / 4)

    def run(thread: Thread) -> None:
        with suppress(Stopped, MemoryError):
            _take_steps(thread, len(steps), asked)

    try:
        with suppress(LimitExceeded, OSError):
            interpreter.run(run, {SIGALRM: lambda _: interpreter.stop(Exit(1))})
    finally:
        for number, file in list(process.fds.items()):
            if isinstance(file, _Copy):
                process.set_fd(number, None)
    facts = looks_of(interpreter).facts or {}
    if any(question[0] == "has_seen" and not seen for question, seen in facts.items()):
        state.failed_on = facts  # the compiler's warnings will not show again
    return state
