"""`pathchk`: whether file names are valid and portable."""

import re

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote, quote_if_needed

_PORTABLE_PATH, _PORTABLE_NAME = 255, 14


def _portability_fault(name: str) -> str | None:
    if odd := re.search(r"[^\w./-]", name, re.ASCII):
        return f"nonportable character {curly_quote(odd[0])} in file name {quote(name)}"
    if len(name) > _PORTABLE_PATH:
        return f"limit {_PORTABLE_PATH} exceeded by length {len(name)} of file name {quote(name)}"
    for part in name.split("/"):
        if len(part) > _PORTABLE_NAME:
            return (
                f"limit {_PORTABLE_NAME} exceeded by length {len(part)} "
                f"of file name component {curly_quote(part)}"
            )
    return None


def _fault(process: Process, name: str, basic: bool, extra: bool) -> str | None:
    if extra and "/-" in f"/{name}":
        return f"leading '-' in a component of file name {quote(name)}"
    if not name and (basic or extra):
        return "empty file name"
    if basic:
        return _portability_fault(name)
    try:
        process.lstat(name)
    except OSError as error:
        if not (name and isinstance(error, FileNotFoundError)):
            return f"{quote_if_needed(name)}: {error.strerror}"
    return None


@command(
    "pathchk [OPTION]... NAME...",
    "Complain of each NAME that cannot name a file.",
    {
        "-p": "check that any POSIX system would take it",
        "-P": "refuse empty names and a leading -",
        "--portability": "both -p and -P",
    },
)
def pathchk(process: Process, options: Options) -> int:
    if not options.operands:
        raise UsageError("missing operand")
    basic, extra = (letter in options or "portability" in options for letter in "pP")
    status = 0
    for name in options.operands:
        if fault := _fault(process, name, basic, extra):
            process.error(fault)
            status = 1
    return status
