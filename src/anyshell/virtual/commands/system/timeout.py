from __future__ import annotations

from math import inf
from time import monotonic

from anyshell.virtual.kernel import Process
from anyshell.virtual.kernel.signals import SIGALRM, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM
from anyshell.virtual.lib.launching import become, parse_duration, signal_name, signal_number
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote

_FAILED = 125
_TIMED_OUT = 124
_PASSED_ON = (SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM)


@command(
    "timeout [OPTION] DURATION COMMAND [ARG]...",
    "Run COMMAND, and signal it if it still runs after DURATION. The status is then 124.",
    {
        "--preserve-status": "exit as COMMAND does even if it timed out",
        "--foreground": "signal only COMMAND, not what it has started",
        "-k --kill-after=DURATION": "send KILL this long after the first signal",
        "-s --signal=SIGNAL": "send SIGNAL, not TERM",
        "-v --verbose": "tell of each signal",
    },
    usage_status=_FAILED,
    stop_at_operand=True,
)
def timeout(process: Process, options: Options) -> int:
    signal = signal_number(options.get("signal", "TERM"))
    if signal is None:
        raise UsageError(f"{curly_quote(options['signal'])}: invalid signal")
    grace = _duration(options.get("kill-after", "0"))
    if len(options.operands) < 2:
        process.write_error("Try 'timeout --help' for more information.\n")
        return _FAILED
    deadline, argv = monotonic() + _duration(options.operands[0]), options.operands[1:]

    child = process.fork()
    child.start(lambda child: become(child, argv, "failed to run command {}"))
    received: list[int] = []
    process.handlers = dict.fromkeys(_PASSED_ON, received.append)
    timed_out = False
    while child.status is None:
        if monotonic() >= deadline:
            timed_out = True
            received.append(signal)
            signal, deadline, grace = SIGKILL, monotonic() + grace, inf
        while received:
            number = received.pop(0)
            if "verbose" in options:
                process.error(
                    f"sending signal {signal_name(number)} to command {curly_quote(argv[0])}"
                )
            for member in [child, *([] if "foreground" in options else child.descendants())]:
                member.signal(number)
        process.wait_for_event([child], deadline)
    if timed_out and child.signalled == SIGKILL and "foreground" not in options:
        process.signal(SIGKILL)  # GNU's signals its own process group, and so itself
        process.check()
    keeps_status = not timed_out or "preserve-status" in options or child.signalled == SIGKILL
    return child.status if keeps_status else _TIMED_OUT


def _duration(text: str) -> float:
    seconds = parse_duration(text)
    if seconds is None:
        raise UsageError(f"invalid time interval {curly_quote(text)}")
    return seconds if 0 < seconds < 1e9 else inf
