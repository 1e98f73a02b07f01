"""Programs about the terminal, of which the sandbox has none."""

from __future__ import annotations

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.operands import limit_operands, required_operands
from anyshell.virtual.lib.options import Options, command

# Each has the variable that overrides it, and its usual value.
_NUMBERS = {"cols": ("COLUMNS", "80"), "lines": ("LINES", "24"), "colors": ("", "8")}
_CODES = {
    "bold": "\x1b[1m",
    "dim": "\x1b[2m",
    "smul": "\x1b[4m",
    "rmul": "\x1b[24m",
    "rev": "\x1b[7m",
    "smso": "\x1b[7m",
    "rmso": "\x1b[27m",
    "setaf": "\x1b[3{}m",
    "setab": "\x1b[4{}m",
    "sgr0": "\x1b(B\x1b[m",
    "el": "\x1b[K",
    "clear": "\x1b[H\x1b[2J\x1b[3J",
}


@command(
    "tty [OPTION]",
    "Print the name of the terminal on standard input.",
    {"-s --silent --quiet": "print nothing"},
    usage_status=2,
)
def tty(process: Process, options: Options) -> int:
    limit_operands(options.operands, 0)
    if "silent" not in options:
        process.print("not a tty")
    return 1


@command(
    "tput [-T TERMINAL] CAPABILITY [NUMBER]",
    "Print a fact about the terminal, or a code for it: " + " ".join([*_NUMBERS, *_CODES]) + ".",
    {"-T=TERMINAL": "the kind of terminal, not $TERM"},
    usage_status=2,
    version="(ncurses) 6.4",
    differences="every terminal but 'dumb' is taken to be an xterm.",
)
def tput(process: Process, options: Options) -> int:
    terminal = options.get("T") or process.env.get("TERM")
    if not terminal:
        raise Failure("No value for $TERM and no -T specified", 2)
    name, *values = required_operands(options, "capability")
    if name in _NUMBERS:
        variable, usual = _NUMBERS[name]
        lacking = terminal == "dumb" and name == "colors"
        process.print("-1" if lacking else process.env.get(variable) or usual)
    elif name not in _CODES:
        process.report(f"the capability '{name}' is unknown or not supported in this sandbox")
        return 4
    elif terminal == "dumb":
        return 1
    else:
        process.print(_CODES[name].format(*values, 0), "")
    return 0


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
