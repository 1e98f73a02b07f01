from __future__ import annotations

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.attributes import parse_mode
from anyshell.virtual.lib.files.reporting import explained, for_each
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, command


@command(
    "mkfifo [OPTION]... NAME...",
    "Make a named pipe for each NAME.",
    {"-m --mode=MODE": "give it this mode, as for chmod", "-Z --context[=CONTEXT]": None},
)
def mkfifo(process: Process, options: Options) -> int:
    operands, mode = required_operands(options), None
    if "mode" in options:
        if (change := parse_mode(options["mode"])) is None:
            raise Failure("invalid mode")
        if (mode := change.apply(0o666, process.umask)) & ~0o777:
            raise Failure("mode must specify only file permission bits")

    def make(path: str) -> None:
        with explained("cannot create fifo {}", path):
            process.mkfifo(path)
            if mode is not None:
                process.chmod(path, mode)

    return for_each(process, operands, make)
