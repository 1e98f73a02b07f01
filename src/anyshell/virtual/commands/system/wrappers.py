"""Programs that change one thing about a process and then run another program."""

from __future__ import annotations

import re

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.kernel.signals import SIGHUP
from anyshell.virtual.lib.launching import become
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote
from anyshell.virtual.lib.sizes import InvalidSize, parse_size

_FAILED = 125
_CANNOT_RUN = "failed to run command {}"


@command(
    "nohup COMMAND [ARG]...",
    "Run COMMAND with the HUP signal ignored.",
    usage_status=_FAILED,
    stop_at_operand=True,
)
def nohup(process: Process, options: Options) -> int:
    argv = required_operands(options)
    process.handlers[SIGHUP] = None
    return become(process, argv, _CANNOT_RUN, quote(argv[0]))


def _name_adjustment(words: list[str]) -> list[str]:
    """`nice -5` and `nice --5` are the older spellings of `-n 5` and `-n -5`."""
    if words and re.match(r"-[-+]?[0-9]", words[0]):
        return ["-n", words[0][1:], *words[1:]]
    return words


@command(
    "nice [OPTION] [COMMAND [ARG]...]",
    "Run COMMAND with another niceness, or print the niceness.",
    {"-n --adjustment=N": "add N, not 10"},
    usage_status=_FAILED,
    stop_at_operand=True,
    rewrite=_name_adjustment,
    differences="all processes take equal turns, so the niceness stays 0.",
)
def nice(process: Process, options: Options) -> int:
    adjustment = options.get("adjustment", "10")
    if not re.fullmatch(r"\s*[-+]?[0-9]+", adjustment):
        raise Failure(f"invalid adjustment {curly_quote(adjustment)}", _FAILED)
    if not options.operands:
        if "adjustment" in options:
            raise UsageError("a command must be given with an adjustment")
        process.print("0")
        return 0
    if "-" in adjustment and adjustment.strip(" -0"):
        process.error("cannot set niceness: Permission denied")
    return become(process, options.operands, "{}")


@command(
    "stdbuf OPTION... COMMAND",
    "Run COMMAND with other buffers. MODE is L for lines, 0 for none, or a size.",
    {
        "-i --input=MODE": "for standard input",
        "-o --output=MODE": "for standard output",
        "-e --error=MODE": "for standard error",
    },
    usage_status=_FAILED,
    stop_at_operand=True,
    differences="MODE is checked, but programs here keep their own buffering.",
)
def stdbuf(process: Process, options: Options) -> int:
    for key, mode in options.items():
        if mode == "L" and key == "input":
            raise UsageError("line buffering stdin is meaningless")
        try:
            parse_size("0" if mode == "L" else mode)
        except InvalidSize as error:
            raise Failure(f"invalid mode {curly_quote(mode)}{error.reason}", _FAILED) from None
    argv = required_operands(options)
    if not options:
        raise UsageError("you must specify a buffering mode option")
    return become(process, argv, _CANNOT_RUN)


@command(
    "setsid [OPTION]... COMMAND [ARG]...",
    "Run COMMAND apart from this shell's jobs.",
    {
        "-c --ctty": None,
        "-f --fork": "run it in the background",
        "-w --wait": "wait for it, even with -f",
    },
    stop_at_operand=True,
    version="from util-linux 2.38.1",
)
def setsid(process: Process, options: Options) -> int:
    if not options.operands:
        raise UsageError("no command specified")

    def run(runner: Process) -> int:
        return become(runner, options.operands, "failed to execute {}", options.operands[0])

    if "fork" not in options or "wait" in options:
        return run(process)
    process.fork().start(run, detached=True)
    return 0
