from __future__ import annotations

import re
from time import monotonic, thread_time

from anyshell.virtual.kernel import APPEND, WRITE, Failure, Process
from anyshell.virtual.lib.launching import become
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.streams import encode

_FAILED = 125
_USUAL = (
    "%Uuser %Ssystem %Eelapsed %PCPU (%Xavgtext+%Davgdata %Mmaxresident)k\n"
    "%Iinputs+%Ooutputs (%Fmajor+%Rminor)pagefaults %Wswaps"
)
_VERBOSE = (
    '\tCommand being timed: "%C"\n\tUser time (seconds): %U\n\tSystem time (seconds): %S\n'
    "\tPercent of CPU this job got: %P\n\tElapsed (wall clock) time (h:mm:ss or m:ss): %E\n"
    "\tExit status: %x"
)


@command(
    "time [OPTION]... COMMAND [ARG]...",
    "Run COMMAND and tell how long it took.",
    {
        "-a --append": "with -o, add to the file",
        "-f --format=FORMAT": "use FORMAT: %e %E elapsed, %U %S processor time, %P %C %x",
        "-o --output=FILE": "write to FILE, not standard error",
        "-p --portability": "use the format of POSIX",
        "-q --quiet": "say nothing of a failure",
        "-v --verbose": "print one fact a line",
    },
    usage_status=_FAILED,
    stop_at_operand=True,
    version="(GNU Time) 1.9",
    differences="memory, faults, I/O and Python's processor time show as 0.",
)
def time(process: Process, options: Options) -> int:
    argv = options.operands
    if not argv:
        raise UsageError("missing program to run")
    began, used = monotonic(), thread_time()
    child = process.fork()
    status = child.call(lambda child: become(child, argv, "cannot run {}", argv[0]))
    elapsed, used = monotonic() - began, thread_time() - used
    minutes, seconds = divmod(elapsed, 60)
    facts = dict.fromkeys("cDFIkKMOprRstwWX", "0") | {
        "C": " ".join(argv),
        "e": f"{elapsed:.2f}",
        "E": f"{int(minutes)}:{seconds:05.2f}",
        "P": f"{min(used / max(elapsed, 1e-9), 1):.0%}",
        "S": "0.00",
        "U": f"{used:.2f}",
        "x": str(0 if child.signalled else status),
        "Z": "4096",
        "%": "%",
    }
    meanings = {f"%{key}": fact for key, fact in facts.items()} | {
        "\\n": "\n",
        "\\t": "\t",
        "\\\\": "\\",
    }
    layouts = {"portability": "real %e\nuser %U\nsys %S", "verbose": _VERBOSE}
    layout = layouts.get(
        options.last("format", *layouts) or "",
        options.get("format", process.env.get("TIME", _USUAL)),
    )
    text = re.sub(r"[%\\].", lambda match: meanings.get(match[0], f"?{match[0][1]}"), layout) + "\n"
    if status and "quiet" not in options and "portability" not in options:
        how = (
            f"terminated by signal {child.signalled}"
            if child.signalled
            else f"exited with non-zero status {status}"
        )
        text = f"Command {how}\n{text}"
    if "output" not in options:
        process.write_error(text)
        return status
    try:
        process.write_file(
            options["output"], encode(text), APPEND if "append" in options else WRITE
        )
    except OSError as error:
        raise Failure(f"{options['output']}: {error.strerror}", _FAILED) from None
    return status
