from __future__ import annotations

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.files.reporting import explained, for_each
from anyshell.virtual.lib.options import Options, command


@command(
    "sync [OPTION] [FILE]...",
    "Finish all writes. Here each is done when it returns, so this only checks each FILE.",
    {"-d --data": "only the data of each FILE", "-f --file-system": "the filesystem of each FILE"},
)
def sync(process: Process, options: Options) -> int:
    if "data" in options and "file-system" in options:
        raise Failure("cannot specify both --data and --file-system")
    if "data" in options and not options.operands:
        raise Failure("--data needs at least one argument")

    def check(path: str) -> None:
        with explained("error opening {}", path):
            process.stat(path)

    return for_each(process, options.operands, check)
