"""The walk that chmod, chown and chgrp share."""

from __future__ import annotations

from collections.abc import Callable
from stat import S_IFLNK

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.kernel.locations import Location
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.walking import Step, Walk

from .removing import refuse_root
from .reporting import failure

CHANGE_OPTIONS = {
    "-c --changes": "name each file that changes",
    "-f --silent --quiet": "print few error messages",
    "-v --verbose": "name every file",
    "--no-preserve-root": "allow -R on / (the default)",
    "--preserve-root": "refuse -R on /",
    "-R --recursive": "change all that directories hold too",
}


def change_all(
    process: Process,
    options: Options,
    walks: list[Walk],
    change: Callable[[Location], object],
    unreachable: Callable[[Location, OSError], Failure],
    contents_first: bool = False,
) -> int:
    """`change` raises `Failure`. `unreachable` words the failure for a file that is not there."""
    status = 0
    keeps_root = options.last("preserve-root", "no-preserve-root") == "preserve-root"
    for walk in walks:
        for step, here in walk:
            try:
                if step is Step.ENTER and "recursive" not in options:
                    walk.skip()
                elif step is Step.ENTER and keeps_root and process.realpath(here.path) == "/":
                    walk.skip()
                    refuse_root(process, here)
                if step is Step.UNREADABLE:
                    raise failure("cannot read directory {}", here.path, error=walk.error)
                if step is Step.INACCESSIBLE:
                    if here.kind == S_IFLNK and isinstance(walk.error, FileNotFoundError):
                        raise unreachable(here, walk.error)
                    raise failure("cannot access {}", here.path, error=walk.error)
                waits = contents_first and "recursive" in options
                if step is not (Step.ENTER if waits else Step.LEAVE):
                    change(here)
            except Failure as problem:
                if "silent" not in options:
                    process.error(problem.message)
                status = 1
    return status
