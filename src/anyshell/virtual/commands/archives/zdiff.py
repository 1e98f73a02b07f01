"""Comparing and viewing files that may be compressed."""

from __future__ import annotations

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.archives.unpacking import start_unpacking
from anyshell.virtual.lib.options import Command, Options, command

_TROUBLE = 2
_VERSION = "(gzip) 1.12"


def _declare(program: str) -> Command:
    def compare(process: Process, options: Options) -> int:
        flags = [word for word in options.operands if word.startswith("-") and word != "-"]
        names = [word for word in options.operands if word not in flags]
        if len(names) == 1 and names[0].endswith(".gz"):
            names.append(names[0].removesuffix(".gz"))
        if len(names) != 2:
            raise Failure(f"invalid number of operands; try `z{program} --help' for help", _TROUBLE)
        (first, one), (second, other) = (start_unpacking(process, "gzip", name) for name in names)
        with first, second:
            argv = [program, *flags, "/dev/fd/5", "-"]
            status = process.execute(argv, path=f"/usr/bin/{program}", fds={5: first, 0: second})
        return _TROUBLE if 1 in (process.wait(one), process.wait(other)) else status

    usage = f"z{program} [OPTION]... FILE [FILE]"
    summary = f"As {program}, on files that may be compressed."
    return command(usage, summary, raw=True, version=_VERSION)(compare)


zcmp = _declare("cmp")
zdiff = _declare("diff")


@command("zmore [FILE]...", "Print each FILE, which may be compressed.", version=_VERSION)
def zmore(process: Process, options: Options) -> int:
    return process.exec(["gzip", "-cdfq", "--", *options.operands], "/usr/bin/gzip")
