"""Checks of operands and counts, in the words of GNU's coreutils."""

from __future__ import annotations

from collections.abc import Sequence

from anyshell.virtual.kernel import Failure

from .options import Options, UsageError
from .quoting import curly_quote
from .sizes import InvalidSize, parse_size


def required_operands(options: Options, what: str = "operand") -> list[str]:
    if not options.operands:
        raise UsageError(f"missing {what}")
    return options.operands


def limit_operands(operands: Sequence[str], most: int, least: int = 0) -> None:
    if len(operands) > most:
        raise UsageError(f"extra operand {curly_quote(operands[most])}")
    if len(operands) < least:
        after = f" after {curly_quote(operands[-1])}" if operands else ""
        raise UsageError(f"missing operand{after}")


def count_argument(text: str, complaint: str, minimum: int = 0, suffixes: str = "") -> int:
    try:
        count = parse_size(text, suffixes)
    except InvalidSize as error:
        raise Failure(f"{complaint}: {curly_quote(text)}{error.reason}") from None
    if count < minimum:
        raise Failure(f"{complaint}: {curly_quote(text)}: Numerical result out of range")
    return count
