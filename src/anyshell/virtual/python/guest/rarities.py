"""The less used functions of `os` and `time` that WASI lacks, in terms of the others."""

import _thread
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .host import ask
from .linux import ERRORS
from .raw import set_member
from .system import USER, Path, decode_environment, for_os, in_os

_OPEN, _CLOSE, _DUP2 = range(3)
_WAIT, _NO_WAIT = range(2)
_CLOCKS = {
    "CLOCK_PROCESS_CPUTIME_ID": (2, "process_time_ns"),
    "CLOCK_THREAD_CPUTIME_ID": (3, "thread_time_ns"),
    "CLOCK_MONOTONIC_RAW": (4, "monotonic_ns"),
    "CLOCK_BOOTTIME": (7, "monotonic_ns"),
}

_niceness = 0


# Files


@in_os
def pipe2(flags: int, /) -> tuple[int, ...]:
    ends = os.pipe()
    for end in ends:
        os.set_blocking(end, not flags & os.O_NONBLOCK)
    return ends


@in_os
def readv(fd: int, buffers: Sequence[Any], /) -> int:
    views = [memoryview(buffer).cast("B") for buffer in buffers]
    rest = data = os.read(fd, sum(map(len, views)))
    for view in views:
        view[: len(rest)], rest = rest[: len(view)], rest[len(view) :]
    return len(data)


@in_os
def writev(fd: int, buffers: Sequence[Any], /) -> int:
    return os.write(fd, b"".join(buffers))


@in_os
def posix_fallocate(fd: int, offset: int, length: int, /) -> None:
    if os.fstat(fd).st_size < offset + length:
        os.ftruncate(fd, offset + length)


@in_os
def fwalk(
    top: Path = ".", topdown: bool = True, onerror: Any = None, *, follow_symlinks: bool = False
) -> Iterator[tuple[Any, ...]]:
    for entry in os.walk(top, topdown, onerror, follow_symlinks):
        number = os.open(entry[0], os.O_RDONLY)
        try:
            yield *entry, number
        finally:
            os.close(number)


# Terminals


@in_os
def openpty() -> tuple[int, ...]:
    return tuple(ask("open_terminal"))


@in_os
def get_terminal_size(fd: int = 1, /) -> os.terminal_size:
    return os.terminal_size(ask("terminal_size", fd, None)[::-1])


@in_os
def ttyname(fd: int, /) -> str:
    get_terminal_size(fd)
    return f"/dev/fd/{fd}"


# Processes


def _start(candidates: list[str], argv: Sequence[Path], env: Any, actions: Iterable[Any]) -> int:
    sources: dict[int, int | None] = {}
    opened = []
    try:
        for action, *details in actions:
            if action == _OPEN:
                opened.append(os.open(*details[1:]))
                sources[details[0]] = opened[-1]
            elif action == _CLOSE:
                sources[details[0]] = None
            else:
                sources[details[1]] = sources.get(details[0], details[0])
        words, changes = [os.fsdecode(word) for word in argv], list(sources.items())
        settings = decode_environment(env), None, changes, False, -1
        return int(ask("spawn", candidates, words, *settings, about=candidates[0]))
    finally:
        for number in opened:
            os.close(number)


def _on_path(name: Path) -> list[str]:
    name = os.fsdecode(name)
    return [name] if "/" in name else [f"{folder}/{name}" for folder in os.get_exec_path()]


@in_os
def posix_spawn(path: Path, argv: Any, env: Any, /, *, file_actions: Any = ()) -> int:
    return _start([os.fsdecode(path)], argv, env, file_actions or ())


@in_os
def posix_spawnp(path: Path, argv: Any, env: Any, /, *, file_actions: Any = ()) -> int:
    return _start(_on_path(path), argv, env, file_actions or ())


def _spawner(suffix: str) -> Any:
    def spawn(mode: int, file: Path, *rest: Any) -> int:
        env, rest = (rest[-1], rest[:-1]) if "e" in suffix else (None, rest)
        candidates = _on_path(file) if "p" in suffix else [os.fsdecode(file)]
        try:
            pid = _start(candidates, rest if "l" in suffix else rest[0], env, ())
        except OSError:
            pid = _start(["/bin/sh"], ["sh", "-c", "exit 127"], None, ())
        return pid if mode == _NO_WAIT else os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    return spawn


@in_os
def wait4(pid: int, options: int) -> tuple[int, int, Any]:
    import resource

    return *os.waitpid(pid, options), resource.getrusage(resource.RUSAGE_CHILDREN)


@in_os
def register_at_fork(**hooks: Any) -> None:
    """Nothing ever forks, so no hook is ever due."""
    if not hooks:
        raise TypeError("At least one argument is required.")


@in_os
def nice(increment: int, /) -> int:
    global _niceness
    if increment < 0:
        raise OSError(*ERRORS["EPERM"])
    _niceness = min(_niceness + increment, 19)
    return _niceness


def _stay_in_group(pid: int, group: int) -> None:
    """Each process leads a group of its own already, and can join no other."""
    if group not in (0, pid):
        raise OSError(*ERRORS["EPERM"])


def _stay_user(*identities: int) -> None:
    if not {*identities} <= {USER, -1}:
        raise OSError(*ERRORS["EPERM"])


for_os.update(
    dict.fromkeys(("setuid", "seteuid", "setreuid", "setgid", "setegid", "setregid"), _stay_user),
    **{f"spawn{a}{b}": _spawner(a + b) for a in "lv" for b in ("", "e", "p", "pe")},
    POSIX_SPAWN_OPEN=_OPEN,
    POSIX_SPAWN_CLOSE=_CLOSE,
    POSIX_SPAWN_DUP2=_DUP2,
    P_WAIT=_WAIT,
    P_NOWAIT=_NO_WAIT,
    PRIO_PROCESS=0,
    O_NDELAY=os.O_NONBLOCK,
    O_LARGEFILE=0,
    ST_RDONLY=1,
    WCOREDUMP=lambda status: False,
    WIFCONTINUED=lambda status: False,
    ctermid=lambda: "/dev/tty",
    fstatvfs=lambda fd: os.statvfs(f"/dev/fd/{fd}"),
    getgrouplist=lambda user, group: [group],
    getloadavg=lambda: (0.0, 0.0, 0.0),
    getpriority=lambda which, who: _niceness,
    getrandom=lambda size, flags=0: os.urandom(size),
    getresgid=lambda: (USER,) * 3,
    getresuid=lambda: (USER,) * 3,
    getsid=for_os["getpgid"],
    major=lambda device: device >> 8 & 0xFFF,
    makedev=lambda major, minor: major << 8 | minor & 0xFF | minor >> 8 << 20,
    minor=lambda device: device & 0xFF | device >> 20 << 8,
    sched_getaffinity=lambda pid: {*range(os.cpu_count() or 1)},
    setpgid=lambda pid, group: _stay_in_group(pid or os.getpid(), group),
    setpgrp=for_os["setsid"],
    sync=lambda: None,
    wait3=lambda options: wait4(-1, options),
)


def install() -> None:
    scope = vars(time)
    readers = dict(_CLOCKS.values())
    readers |= {0: "time_ns", 1: "monotonic_ns"}
    clocks = {number: scope[name] for number, name in readers.items()}

    def clock_gettime_ns(clock: int, /) -> Any:
        if clock not in clocks:
            raise OSError(*ERRORS["EINVAL"])
        return clocks[clock]()

    scope.update(
        {name: number for name, (number, _) in _CLOCKS.items()},
        CLOCK_REALTIME=0,
        CLOCK_MONOTONIC=1,
        clock_gettime_ns=clock_gettime_ns,
        clock_gettime=lambda clock: clock_gettime_ns(clock) / 1e9,
        clock_getres=lambda clock: 1e-9,
    )
    main = _thread.get_ident()
    vars(_thread)["get_native_id"] = lambda: (
        os.getpid() + (_thread.get_ident() != main) * (_thread.get_ident() >> 4)
    )
    for lock in (_thread.LockType, vars(_thread)["RLock"]):  # what hooks for forks name
        set_member(lock, "_at_fork_reinit", lambda self: None)
