"""What the programs that run another program share."""

from __future__ import annotations

import re
from errno import ENOENT

from anyshell.virtual.kernel import Exit, Main, Process
from anyshell.virtual.kernel.signals import NAMES

from .missing import advice_for
from .quoting import curly_quote

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def become(process: Process, argv: list[str], complaint: str, name: str | None = None) -> int:
    """Runs `argv` in place of this program. In `complaint`, `{}` is the program's name."""
    process.check()  # programs that only start one another poll nowhere else
    return load(process, argv, complaint, name)(process)


def load(process: Process, argv: list[str], complaint: str, name: str | None = None) -> Main:
    """Gives the process its new arguments, or ends it with 126 or 127 as `execvp` fails."""
    try:
        main, process.argv = process.load(argv)
    except OSError as error:
        process.error(f"{complaint.format(name or curly_quote(argv[0]))}: {error.strerror}")
        if error.errno == ENOENT and (advice := advice_for(argv[0])):
            process.report(advice, prefix=False)
        raise Exit(127 if error.errno == ENOENT else 126) from None
    return main


def signal_number(text: str) -> int | None:
    if text.isascii() and text.isdigit():
        return int(text) if len(text) < 3 and int(text) <= 64 else None
    name = text.upper().removeprefix("SIG")
    return NAMES.index(name) if name in NAMES else None


def signal_name(number: int) -> str:
    return NAMES[number] if number < len(NAMES) else str(number)


def parse_duration(text: str) -> float | None:
    """Seconds for text such as `1.5`, `2m` or `inf`."""
    number = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf(?:inity)?)"
    match = re.fullmatch(rf"\s*\+?({number})([smhd]?)", text)
    return None if match is None else float(match[1]) * _UNITS[match[2]]
