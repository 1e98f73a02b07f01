"""tee"""

from __future__ import annotations

from errno import EPIPE

from anyshell.virtual.kernel import APPEND, WRITE, Process
from anyshell.virtual.kernel.signals import SIGINT, SIGPIPE
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import quote_if_needed

_MODES = {mode: mode for mode in ("warn", "warn-nopipe", "exit", "exit-nopipe")}


@command(
    "tee [OPTION]... [FILE]...",
    "Copy standard input to standard output and to each FILE.",
    {
        "-a --append": "add to the FILEs instead of replacing them",
        "-i --ignore-interrupts": "ignore SIGINT",
        "-p --output-error[=MODE]": "on a failed write: warn, warn-nopipe, exit or exit-nopipe",
    },
)
def tee(process: Process, options: Options) -> int:
    mode = options.choice("output-error", {"": "warn-nopipe", **_MODES}, "")
    if "ignore-interrupts" in options:
        process.handlers[SIGINT] = None
    if mode:
        process.handlers[SIGPIPE] = None
    status = 0
    opened = [(process.fd(1).share(), "standard output")]
    try:
        for name in options.operands:
            try:
                opened.append((process.open(name, APPEND if "append" in options else WRITE), name))
            except OSError as error:
                process.error(f"{quote_if_needed(name)}: {error.strerror}")
                status = 1
                if mode.startswith("exit"):
                    return 1
        sinks = list(opened)
        while sinks and (chunk := process.stdin.read()):
            for sink in tuple(sinks):
                try:
                    sink[0].write(chunk)
                except OSError as error:
                    sinks.remove(sink)
                    if error.errno != EPIPE or mode in ("warn", "exit"):
                        process.error(f"{quote_if_needed(sink[1])}: {error.strerror}")
                        status = 1
                        if mode.startswith("exit"):
                            return 1
            process.check()
    finally:
        for file, _ in opened:
            file.close()
    return status
