"""What the guest's C library has no function for. Its Python code asks through `guest.host`.

A request is a line of JSON, `[name, arguments]`, and then any bulk data. The answer is marshalled:
only the guest has to trust that format.
"""

from __future__ import annotations

import json
import marshal
from collections.abc import Callable
from errno import E2BIG, EAGAIN, EBADF, ECHILD, EINVAL, EMFILE, ENOENT, ENOTDIR, ESRCH
from time import monotonic, thread_time_ns
from typing import Any, TypeVar

from anyshell.virtual.kernel import Exit, Main, Process, os_error
from anyshell.virtual.kernel.signals import SIGCHLD
from anyshell.virtual.wasm.interpreter import Interpreter, Thread

from ..errors import error_name
from ..layout import HAS_TIME_ZONE
from .descriptors import MOST_DESCRIPTORS, descriptors
from .files import flags_of, open_file_with_node
from .locks import SHARED, Locks, use_semaphore
from .table import replaces

Service = TypeVar("Service", bound=Callable[..., Any])

_SERVICES: dict[str, Callable[..., Any]] = {}
_LONGEST_REQUEST = 8 << 20
_MARSHAL_VERSION = 4
_VARIABLE_COST = 200


def service(handler: Service) -> Service:
    _SERVICES[handler.__name__] = handler
    return handler


def serve(thread: Thread, request: memoryview) -> bytes:
    answer: tuple[str | None, Any]
    try:
        if len(request) > _LONGEST_REQUEST:
            raise os_error(E2BIG)
        line, separator, data = bytes(request).partition(b"\n")
        name, arguments = json.loads(line)
        answer = None, _SERVICES[name](thread, *arguments, *([data] if separator else []))
    except OSError as error:
        answer = error_name(error.errno), None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        answer = "EINVAL", None
    return marshal.dumps(answer, _MARSHAL_VERSION)


class Launch:
    """What the program was started with, and what it has started."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.settings: dict[str, Any] = {}
        self.environment = dict(interpreter.process.env)
        self.children: dict[int, Process] = {}
        self.successor: Main | None = None
        """The program that it has asked to become."""


def _launch(thread: Thread) -> Launch:
    return thread.interpreter.part(Launch)


def _note_time_zone(thread: Thread) -> None:
    if _launch(thread).environment.get("TZ", "UTC") != "UTC":
        thread.memory.put(HAS_TIME_ZONE, b"\1")


@service
def settings(thread: Thread) -> tuple[dict[str, Any], dict[str, str], list[int], list[int]]:
    """Also which of the standard streams are open, and which of those are terminals."""
    launch, fds = _launch(thread), thread.process.fds
    thread.interpreter.flush = thread.interpreter.image.addresses["flush"]
    _note_time_zone(thread)
    streams = [number for number in range(3) if number in fds]
    terminals = [number for number in streams if hasattr(fds[number], "terminal")]
    return launch.settings, launch.environment, streams, terminals


@service
def publish(thread: Thread, values: dict[str, int]) -> None:
    """How the build learns the addresses of the guest's entry points."""
    _launch(thread).settings = values


@service
def report(thread: Thread, message: str) -> None:
    thread.waiter.report(str(message))


@replaces("getenv", uses_kernel=False)
def getenv(thread: Thread, name: int) -> int:
    """C code has no use for the others, such as the folders of SQLite's temporary files."""
    key = thread.memory.string(name)
    if not key.startswith("PYTHON") or key not in _launch(thread).environment:
        return 0
    value = _launch(thread).environment[key].encode("utf-8", "surrogateescape")
    thread.memory.store("4095sx", thread.scratch, value)
    return thread.scratch


@replaces("setenv")
def setenv(thread: Thread, name: int, value: int) -> None:
    environment, string = _launch(thread).environment, thread.memory.string
    key, text = string(name), string(value)
    freed = len(environment[key]) if key in environment else -len(key) - _VARIABLE_COST
    thread.interpreter.charge(len(text) - freed)
    environment[key] = text
    _note_time_zone(thread)


@replaces("unsetenv")
def unsetenv(thread: Thread, name: int) -> None:
    key = thread.memory.string(name)
    if (text := _launch(thread).environment.pop(key, None)) is not None:
        thread.interpreter.charge(-len(key) - len(text) - _VARIABLE_COST)


# Files


@service
def directory_path(thread: Thread, number: int) -> str:
    thread.process.fd(number)
    if (path := descriptors(thread).paths.get(number)) is None:
        raise os_error(ENOTDIR)
    return path


@service
def chmod(thread: Thread, target: str | int, mode: int) -> None:
    if isinstance(target, str):
        thread.process.chmod(target, int(mode))
    else:
        file = open_file_with_node(thread, target)
        file.files.change(file.node, int(mode), None)


@service
def chown(thread: Thread, target: str | int, user: int, group: int, follow: bool) -> None:
    path = target if isinstance(target, str) else f"/dev/fd/{target}"
    thread.process.chown(path, user, group, follow)


@service
def mkfifo(thread: Thread, path: str, mode: int) -> None:
    thread.process.mkfifo(str(path), int(mode) & 0o7777)


@service
def umask(thread: Thread, mask: int) -> int:
    old, thread.process.umask = thread.process.umask, int(mask) & 0o777
    return old


@service
def disk_usage(thread: Thread, path: str) -> tuple[int, int]:
    thread.process.stat(str(path))
    return thread.process.kernel.files.capacity, thread.process.kernel.files.used


@service
def pipe(thread: Thread) -> list[int]:
    if len(thread.process.fds) + 2 > MOST_DESCRIPTORS:
        raise os_error(EMFILE)
    return [descriptors(thread).add(end) for end in thread.process.pipe()]


@service
def duplicate(thread: Thread, number: int, new: int | None, inheritable: bool) -> int:
    table, file = descriptors(thread), thread.process.fd(number)
    if new is None:
        return table.add(file.share(), table.paths.get(number))
    if new not in range(MOST_DESCRIPTORS):
        raise os_error(EBADF)
    if new != number:
        table.put(int(new), file.share(), table.paths.get(number))
    (table.private.discard if inheritable else table.private.add)(int(new))
    return new


@service
def status_flags(thread: Thread, number: int) -> int:
    return flags_of(thread.process.fd(number))


@service
def flock(thread: Thread, number: int, level: int, blocking: bool) -> None:
    locks = thread.interpreter.part(Locks)
    while level and locks.rival("flock", number) > (SHARED if level == SHARED else 0):
        if not blocking:
            raise os_error(EAGAIN)
        thread.wait(monotonic() + 0.005)
    locks.set("flock", number, int(level))


# Processes


def _load(process: Process, candidates: list[str], argv: list[str]) -> tuple[Main, list[str]]:
    """The first of the candidates that can run. The error is the first that says most."""
    failure = os_error(ENOENT)
    for path in candidates:
        try:
            return process.load([str(word) for word in argv] or [path], str(path))
        except OSError as error:
            if failure.errno in (ENOENT, ENOTDIR):
                failure = error
    raise failure


def _environment(thread: Thread, given: dict[str, str] | None) -> dict[str, str]:
    chosen = _launch(thread).environment if given is None else given
    return {name: str(value) for name, value in chosen.items()}


@service
def spawn(
    thread: Thread,
    candidates: list[str],
    argv: list[str],
    environment: dict[str, str] | None,
    directory: str | None,
    redirections: list[tuple[int, int | None]],
    close_others: bool,
    mask: int,
) -> int:
    process = thread.process
    child = thread.waiter.fork()
    try:
        child.parent, child.cwd = process, process.cwd
        child.umask = process.umask if mask < 0 else int(mask) & 0o777
        child.env = _environment(thread, environment)
        private = descriptors(thread).private
        for number in list(child.fds):
            if number in private or (close_others and number > 2):
                child.set_fd(number, None)
        for number, source in redirections:
            child.set_fd(int(number), None if source is None else process.fd(source).share())
        if directory is not None:
            child.chdir(str(directory))
        main, child.argv = _load(child, candidates, argv)
    except BaseException:
        child.exit(127)
        raise

    def run(child: Process) -> int:
        try:
            return main(child)
        finally:
            process.signal(SIGCHLD)

    child.start(run, detached=True)
    _launch(thread).children[child.pid] = child
    return child.pid


@service
def become(thread: Thread, path: str, argv: list[str], environment: dict[str, str] | None) -> None:
    process = thread.process
    main, new_argv = _load(process, [path], argv)
    process.argv, process.env = new_argv, _environment(thread, environment)
    for number in list(descriptors(thread).private):
        process.set_fd(number, None)
    _launch(thread).successor = main
    raise Exit(0)


@service
def wait(thread: Thread, pid: int, blocking: bool) -> tuple[int, int]:
    children = _launch(thread).children
    while True:
        chosen = [child for child in children.values() if pid <= 0 or child.pid == pid]
        if not chosen:
            raise os_error(ECHILD)
        for child in chosen:
            if child.status is not None:
                del children[child.pid]
                return child.pid, child.signalled or (child.status & 0xFF) << 8
        if not blocking:
            return 0, 0
        thread.wait(children=chosen)


@service
def kill(thread: Thread, pid: int, number: int, whole_group: bool) -> None:
    """A process group is taken to be a process and those below it."""
    own = thread.process
    target = own.kernel.processes.get(pid) or _launch(thread).children.get(pid)
    if target is None or number not in range(65):
        raise os_error(ESRCH if target is None else EINVAL)
    for process in [*(target.descendants() if whole_group else ()), target]:
        if process is own:
            thread.interpreter.raise_signal(int(number))
        else:
            process.signal(int(number))


@service
def semaphore(thread: Thread, action: str, name: str, amount: float) -> int:
    return use_semaphore(thread, action, str(name), amount)


@service
def parent_pid(thread: Thread) -> int:
    parent = thread.process.parent
    return 1 if parent is None else parent.pid


@service
def thread_time(thread: Thread) -> int:
    return thread_time_ns()


@service
def memory_size(thread: Thread) -> tuple[int, int]:
    return len(thread.memory.view), thread.process.kernel.budget.memory


@service
def compression(thread: Thread, action: str, *arguments: Any) -> Any:
    from .compression import Codecs

    return thread.interpreter.part(Codecs).perform(thread, action, *arguments)
