"""The conversions of C's `printf`: flags, width and precision applied to one value."""

from __future__ import annotations

import re
from math import copysign, isfinite
from typing import TYPE_CHECKING

from anyshell.virtual.kernel import current_process

if TYPE_CHECKING:
    from fractions import Fraction

_WORD = (1 << 64) - 1
_LARGE = 1 << 16


class Conversion:
    """One `%...` of a format. A precision of -1 means that there is none."""

    __slots__ = ("flags", "letter", "precision", "python", "width")

    def __init__(self, letter: str, flags: str = "", width: int = 0, precision: int = -1) -> None:
        if width < 0:
            flags, width = flags + "-", -width
        if (width > _LARGE or precision > _LARGE) and (process := current_process()):
            process.reserve(width if letter in "sbqQc" else max(width, precision))
        self.letter = letter
        self.flags = flags = flags.replace("'", "")  # C.UTF-8 groups no thousands
        self.width = width
        self.precision = precision
        self.python = f"%{flags}{width or ''}{'' if precision < 0 else f'.{precision}'}{letter}"
        """Python's `%` gives C's result with this for %s, finite floats and a plain %d."""

    @classmethod
    def parse(cls, flags: str, width: str, precision: str | None, letter: str) -> Conversion:
        """From the parts as a format spells them, once each `*` is replaced by its number."""
        places = -1 if precision is None else _count(precision)
        return cls(letter, flags, _count(width), max(places, -1))

    def pad(self, text: str) -> str:
        return text.ljust(self.width) if "-" in self.flags else text.rjust(self.width)

    def text(self, text: str) -> str:
        """%s, counting characters."""
        return self.pad(text if self.precision < 0 else text[: self.precision])

    def text_by_bytes(self, text: str) -> str:
        """%s, counting bytes as C does. A precision can cut a character in two."""
        if text.isascii():
            return self.text(text)
        spelled = text.encode("utf-8", "surrogateescape").decode("ascii", "surrogateescape")
        return self.text(spelled)

    def integer(self, value: int) -> str:
        """%d %i %o %u %x %X. The last four wrap a negative value at 64 bits."""
        letter, flags = self.letter, self.flags
        if letter in "di":
            if self.precision < 0:
                return self.python % value
            prefix, digits = self._sign(value < 0), str(abs(value))
        else:
            prefix = f"0{letter}" if "#" in flags and value and letter in "xX" else ""
            digits = format(value & _WORD if value < 0 else value, letter.replace("u", "d"))
        if self.precision >= 0:
            digits = (digits if value else "").zfill(self.precision)
        if letter == "o" and "#" in flags and digits[:1] != "0":
            digits = "0" + digits
        return self._fill(prefix, digits, zeros=self.precision < 0)

    def real(self, value: float | Fraction, *, extended: bool = False) -> str:
        """%f %e %g %a and their capitals. `extended` gives %a the digits of a `long double`."""
        letter = self.letter
        if isinstance(value, float | int):
            if isfinite(value) and letter not in "aA":
                return self.python % value
            negative = copysign(1, value) < 0
            if not isfinite(value):
                word = "inf" if value == value else "nan"
                return self.pad(self._sign(negative) + (word.upper() if letter < "a" else word))
        else:
            negative = value < 0
        from . import longdouble

        prefix, keep_point = self._sign(negative), "#" in self.flags
        if letter in "aA":
            prefix += "0x"
            digits = longdouble.hexadecimal(value, self.precision, keep_point, extended)
        else:
            digits = longdouble.decimal(value, letter.lower(), self.precision, keep_point)
        filled = self._fill(prefix, digits, zeros=True)
        return filled.upper() if letter < "a" else filled

    def _sign(self, negative: bool) -> str:
        return "-" if negative else "+" if "+" in self.flags else " " if " " in self.flags else ""

    def _fill(self, prefix: str, digits: str, *, zeros: bool) -> str:
        if zeros and "0" in self.flags and "-" not in self.flags:
            return prefix + digits.rjust(self.width - len(prefix), "0")
        return self.pad(prefix + digits)


def _count(digits: str) -> int:
    return min(int(digits.lstrip("0")[:20] or 0), (1 << 31) - 1)


def parse_integer(text: str) -> tuple[int, int]:
    """As `strtol` with base 0, unbounded: the value, and how many characters it took."""
    found = re.match(r"\s*([-+]?)(?:0[xX]([0-9a-fA-F]+)|(0[0-7]*)|([0-9]+))", text, re.ASCII)
    if found is None:
        return 0, 0
    sign, hexadecimal, octal, decimal = found.groups()
    value = int(hexadecimal, 16) if hexadecimal else int(octal, 8) if octal else int(decimal[:99])
    return -value if sign == "-" else value, found.end()
