from __future__ import annotations

import os
from time import monotonic
from weakref import WeakKeyDictionary

from anyshell.virtual.kernel import Exit, Failure, Kernel, OpenFile, Process
from anyshell.virtual.lib.launching import become, parse_duration
from anyshell.virtual.lib.options import Options, UsageError, command

_BAD_USAGE, _BAD_DESCRIPTOR, _NO_INPUT, _UNAVAILABLE = 64, 65, 66, 69
_RETRY_SECONDS = 0.005
_locks: WeakKeyDictionary[Kernel, list[tuple[OpenFile, bool]]] = WeakKeyDictionary()
"""The open files that hold a lock, and whether it is exclusive. Closing one gives it up."""


@command(
    "flock [OPTION]... {FILE COMMAND [ARG]... | FILE -c SCRIPT | DESCRIPTOR}",
    "Run a command while holding a lock on FILE, or lock an open DESCRIPTOR.",
    {
        "-s --shared": "take a shared lock",
        "-x -e --exclusive": "take an exclusive lock (the default)",
        "-u --unlock": "give up the lock",
        "-n --nonblock --nb": "fail rather than wait",
        "-w --timeout --wait=SECONDS": "wait at most this long",
        "-E --conflict-exit-code=STATUS": "exit with STATUS, not 1, if the lock is taken",
        "-o --close": "do not pass the lock on to the command",
        "-F --no-fork": "become the command",
    },
    usage_status=_BAD_USAGE,
    stop_at_operand=True,
    version="from util-linux 2.38.1",
    differences="a lock holds only within this sandbox.",
)
def flock(process: Process, options: Options) -> int:
    if not options.operands:
        raise UsageError("not enough arguments")
    name, *argv = options.operands
    if not argv:
        if not name.isdecimal():
            raise Failure(f"bad file descriptor: '{name}'", _BAD_USAGE)
        if (held := process.fds.get(int(name[:9]))) is None:
            raise Failure(f"{name}: Bad file descriptor", _BAD_DESCRIPTOR)
        _lock(process, options, held)
        return 0
    if argv[0] in ("-c", "--command"):
        if len(argv) != 2:
            raise Failure(f"{argv[0]} requires exactly one command argument", _BAD_USAGE)
        argv = [process.env.get("SHELL") or "/bin/sh", "-c", argv[1]]
    try:
        file = process.open(name, os.O_RDONLY | os.O_CREAT)
    except OSError as error:
        raise Failure(f"cannot open lock file {name}: {error.strerror}", _NO_INPUT) from None
    number = next(number for number in range(3, len(process.fds) + 4) if number not in process.fds)
    process.set_fd(number, file)
    _lock(process, options, file)

    def run(runner: Process) -> int:
        if "close" in options:
            runner.set_fd(number, None)
        if runner.which(argv[0]) is None:
            raise Failure(f"failed to execute {argv[0]}: No such file or directory", _UNAVAILABLE)
        return become(runner, argv, "failed to execute {}", argv[0])

    return run(process) if "no-fork" in options else process.fork().call(run)


def _lock(process: Process, options: Options, file: OpenFile) -> None:
    patience = 0 if "nonblock" in options else parse_duration(options.get("timeout", "inf"))
    if patience is None:
        raise Failure(f"invalid timeout value: '{options['timeout']}'", _BAD_USAGE)
    conflict_status = options.get("conflict-exit-code", "1")
    if not conflict_status.isdecimal():
        raise Failure(f"invalid exit code: '{conflict_status}'", _BAD_USAGE)
    kind = options.last("shared", "exclusive", "unlock") or "exclusive"
    locks, identity = _locks.setdefault(process.kernel, []), file.stat()[1:3]
    deadline = monotonic() + patience
    while True:
        locks[:] = [lock for lock in locks if lock[0].references and lock[0] is not file]
        if kind == "unlock":
            return
        rivals = [exclusive for holder, exclusive in locks if holder.stat()[1:3] == identity]
        if not (rivals if kind == "exclusive" else any(rivals)):
            locks.append((file, kind == "exclusive"))
            return
        if monotonic() >= deadline:
            raise Exit(int(conflict_status[:3]) & 0xFF)
        process.sleep(_RETRY_SECONDS)
