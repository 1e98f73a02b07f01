"""The programs that do nothing, at once or for a while."""

from __future__ import annotations

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options, UsageError, command


@command("true", "Succeed.", raw=True)
def true(process: Process, options: Options) -> int:
    return 0


@command("false", "Fail.", raw=True)
def false(process: Process, options: Options) -> int:
    return 1


@command("sleep NUMBER[smhd]...", "Wait for the sum of these seconds, minutes, hours and days.")
def sleep(process: Process, options: Options) -> int:
    from anyshell.virtual.lib.launching import parse_duration
    from anyshell.virtual.lib.quoting import curly_quote

    if not options.operands:
        raise UsageError("missing operand")
    durations = [(parse_duration(text), text) for text in options.operands]
    invalid = [
        f"invalid time interval {curly_quote(text)}" for time, text in durations if time is None
    ]
    if invalid:
        raise UsageError("\nsleep: ".join(invalid))
    seconds = sum(time or 0 for time, _ in durations)
    process.sleep(seconds if seconds < 1e9 else float("inf"))
    return 0
