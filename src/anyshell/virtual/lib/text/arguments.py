"""Reading the kinds of argument that many filters take."""

from __future__ import annotations

from anyshell.virtual.kernel import WRITE, Failure, OpenFile, Process
from anyshell.virtual.lib.operands import count_argument, limit_operands
from anyshell.virtual.lib.options import Options, UsageError
from anyshell.virtual.lib.quoting import quote, quote_if_needed
from anyshell.virtual.lib.streams import decode, open_operand, split_lines

ZERO_TERMINATED = {"-z --zero-terminated": "lines end with NUL, not newline"}
UTIL_LINUX = "from util-linux 2.38.1"
SIZE_SUFFIXES = "bkKmMGTPEZY"


def terminator(options: Options) -> bytes:
    return b"\0" if "zero-terminated" in options else b"\n"


def signed_argument(text: str, complaint: str) -> int:
    if text[:1] == "-" and text[1:].isdigit():
        return -count_argument(text[1:], complaint)
    return count_argument(text, complaint)


def only_input(process: Process, options: Options) -> OpenFile:
    """The one file that the command may be given, or standard input. Close it."""
    limit_operands(options.operands, 1)
    name = options.operands[0] if options.operands else "-"
    if process.is_dir(name):
        raise Failure("read error: Is a directory")
    return open_or_fail(process, name)


def open_or_fail(
    process: Process, name: str, message: str = "{name}: {reason}", status: int = 1
) -> OpenFile:
    try:
        return open_operand(process, name)
    except OSError as error:
        names = {"name": quote_if_needed(name), "quoted": quote(name), "plain": name}
        raise Failure(message.format(reason=error.strerror, **names), status) from None


def redirect_output(
    process: Process, name: str, message: str = "{name}: {reason}", status: int = 1
) -> None:
    try:
        process.set_fd(1, process.open(name, WRITE))
    except OSError as error:
        shown = quote_if_needed(name)
        raise Failure(message.format(name=shown, reason=error.strerror), status) from None


def names_from_file(process: Process, options: Options, message: str, status: int) -> list[str]:
    """The names that `--files0-from` lists."""
    if options.operands:
        extra = f"extra operand {quote(options.operands[0])}"
        raise UsageError(f"{extra}\nfile operands cannot be combined with --files0-from")
    with open_or_fail(process, options["files0-from"], message, status) as file:
        return list(map(decode, split_lines(file.read_all(), b"\0")))
