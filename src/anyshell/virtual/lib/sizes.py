"""GNU's size suffixes (`10K`, `2MB`, `1GiB`) and its human-readable sizes."""

from __future__ import annotations

import re
from collections.abc import Callable

UNITS = "KMGTPEZY"
_SMALL = {"b": 512, "B": 1024, "c": 1, "w": 2}


class InvalidSize(ValueError):
    """`problem` is "number", "suffix" or "large"."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem

    @property
    def reason(self) -> str:
        """What GNU puts after the quoted argument."""
        return ": Value too large for defined data type" if self.problem == "large" else ""

    def about(self, option: str, text: str) -> str:
        """The wording of the programs that name the option, such as sort, od, ls and du."""
        if self.problem == "large":
            return f"{option} argument '{text}' too large"
        where = "suffix in " if self.problem == "suffix" else ""
        return f"invalid {where}{option} argument '{text}'"


def parse_size(text: str, suffixes: str = "bkKmMGTPEZY") -> int:
    """A count with one of `suffixes`: K is 1024, as is KiB, and KB is 1000. Below 2**64."""
    if text.isascii() and text.isdigit() and len(text) < 20:
        return int(text)
    found = re.fullmatch(r"(?:\s*\+?([0-9]+))?(.?)(.*)", text, re.DOTALL | re.ASCII)
    assert found is not None
    digits, unit, rest = found.groups()
    if digits is None and not (unit and unit in suffixes):
        raise InvalidSize("number")
    if unit not in suffixes or rest not in ("", "B", "D", "iB") or (rest and unit in _SMALL):
        raise InvalidSize("suffix")
    size = int((digits or "1").lstrip("0")[:30] or 0)
    if unit:
        base = 1000 if rest in ("B", "D") else 1024
        size *= _SMALL.get(unit) or base ** (UNITS.index(unit.upper()) + 1)
    if size >= 1 << 64:
        raise InvalidSize("large")
    return size


def parse_size_in_any_base(text: str, suffixes: str = "bkKmMGTPEZY") -> int:
    """As `parse_size`, but digits after 0x are hexadecimal and after 0 octal."""
    from .conversions import parse_integer

    value, end = parse_integer(text)
    return parse_size(f"{value}{text[end:]}" if end else text, suffixes)


def human_size(size: int, base: int = 1024) -> str:
    """As `ls -h` and `du -h` have it, rounded up: 999, 1.1K, 12M. Base 1000 is `--si`."""
    if size < base:
        return str(size)
    power = 1
    while power < len(UNITS) and -(-size // base**power) >= base:
        power += 1
    tenths = -(-size * 10 // base**power)
    number = f"{tenths // 10}.{tenths % 10}" if tenths < 100 else str(-(-tenths // 10))
    return number + _unit(power, base)


def _unit(power: int, base: int) -> str:
    return "k" if (power, base) == (1, 1000) else UNITS[power - 1]


def size_formatter(block_size: str) -> Callable[[int], str]:
    """How `--block-size` or `BLOCK_SIZE` shows a number of bytes. Raises `InvalidSize`."""
    text = block_size.removeprefix("'")
    if text and "human-readable".startswith(text):
        return human_size
    if text and "si".startswith(text):
        return lambda size: human_size(size, 1000)
    block = parse_size(text, "eEgGkKmMpPtTyYzZ")
    if not block:
        raise InvalidSize("number")
    suffix = ""
    if text[0].isalpha():
        power = UNITS.index(text[0].upper()) + 1
        suffix = _unit(power, 1000 if text[1:] == "B" else 1024) + text[1:]
    return lambda size: f"{-(-size // block)}{suffix}"
