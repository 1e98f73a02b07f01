"""Programs about the terminal, of which the sandbox has none."""

from __future__ import annotations

from ...kernel import Process
from ...options import Options, command
from ..files.reporting import limit_operands


@command(
    "tty [OPTION]",
    "Print the name of the terminal on standard input.",
    {"-s --silent --quiet": "print nothing"},
    usage_status=2,
)
def tty(process: Process, options: Options) -> int:
    limit_operands(options, 0)
    if "silent" not in options:
        process.print("not a tty")
    return 1


@command(
    "clear [OPTION]...",
    "Print the codes that clear a terminal's screen.",
    {"-T=TERMINAL": "the kind of terminal, not $TERM", "-x": "keep the scrollback"},
    version="(ncurses) 6.4",
    differences="every terminal but 'dumb' is taken to be an xterm.",
)
def clear(process: Process, options: Options) -> int:
    terminal = options.get("T") or process.env.get("TERM")
    if not terminal:
        process.write_error("TERM environment variable not set.\n")
    elif terminal != "dumb":
        process.print("\x1b[H\x1b[2J", "" if "x" in options else "\x1b[3J")
        return 0
    return 1
