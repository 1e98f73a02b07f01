"""numfmt"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from itertools import repeat
from math import ceil, floor, trunc

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.conversions import Conversion
from anyshell.virtual.lib.longdouble import rounded
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.sizes import UNITS, InvalidSize, parse_size
from anyshell.virtual.lib.streams import INTO_WORDS, Output, blocks, decode, encode
from anyshell.virtual.lib.text.arguments import ZERO_TERMINATED, terminator
from anyshell.virtual.lib.text.ranges import parse_ranges

_HALF = Fraction(1, 2)
_ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "up": ceil,
    "down": floor,
    "from-zero": lambda value: floor(value) if value.numerator < 0 else ceil(value),
    "towards-zero": trunc,
    "nearest": lambda value: trunc(value - _HALF if value < 0 else value + _HALF),
}
_SCALES = ("none", "si", "iec", "iec-i")
_SURE_DIGITS = 18


class _Invalid(Exception):
    """A field is not a number that can be converted."""


def _wide(value: Fraction) -> Fraction:
    """As a `long double` holds it."""
    if value.denominator.bit_count() == 1 and value.numerator.bit_length() <= 64:
        return value
    return Fraction(rounded(value))


def _size(value: Fraction) -> int:
    """Its whole part without a sign, which compares many times faster than a fraction."""
    return abs(value.numerator) // value.denominator


def _one_of(options: Options, key: str, names: Iterable[str], default: str) -> str:
    return options.choice(key, {name: name for name in names}, default)


@command(
    "numfmt [OPTION]... [NUMBER]...",
    "Convert numbers to or from sizes such as 1.5K. A UNIT is none, si (1K is 1000), iec (1024),\n"
    "iec-i (1Ki) or, for --from, auto.",
    {
        "--debug": None,
        "-d --delimiter=CHAR": "what separates fields, instead of blanks",
        "--field=LIST": "the fields to convert, as for cut; 1 by default",
        "--format=FORMAT": "a printf format with one %f",
        "--from=UNIT": "how to read suffixes",
        "--from-unit=N": "multiply the input by N",
        "--grouping": "group digits as the locale does, which C.UTF-8 does not",
        "--header[=N]": "copy the first N lines, or 1, as they are",
        "--invalid=MODE": "on a bad number: abort, fail, warn or ignore",
        "--padding=N": "pad to N columns, on the right if N is negative",
        "--round=METHOD": "up, down, from-zero (the default), towards-zero or nearest",
        "--suffix=SUFFIX": "add SUFFIX to the output, and allow it in the input",
        "--to=UNIT": "how to scale the output",
        "--to-unit=N": "divide the output by N",
        **ZERO_TERMINATED,
    },
)
def numfmt(process: Process, options: Options) -> int:
    converter = _Converter(options)
    on_invalid = _one_of(options, "invalid", ("abort", "fail", "warn", "ignore"), "abort")
    spans = parse_ranges(options.get("field", "1"), fields=True, lone_dash=True)
    delimiter = options.get("delimiter")
    if delimiter is not None and len(encode(delimiter)) > 1:
        raise Failure("the delimiter must be a single character")
    headers = options.get("header", "0") or "1"
    if "header" in options and not re.fullmatch("0*[1-9][0-9]{0,18}", headers):
        raise Failure(f"invalid header value {curly_quote(headers)}")
    end, status = decode(terminator(options)), 0
    lines = [(word, end) for word in options.operands] or _lines(process, end)
    copied = 0 if options.operands else int(headers)
    recalls = converter.recalls and spans[0][0] == 0 and not (delimiter or "").isdigit()
    with Output(process) as output:
        for number, (line, ending) in enumerate(lines):
            if number < copied:
                output.print(line, ending)
                continue
            if recalls and line.isdigit() and line.isascii() and len(line) < 15:
                output.print(converter.recall(line), ending)
                continue
            for index, field in enumerate(_fields(line, delimiter)):
                output.print("", (delimiter or " ") if index else "")
                if any(start <= index < (stop or index + 1) for start, stop in spans):
                    try:
                        field = converter.convert(field, keep_width=delimiter is None, nth=index)
                    except _Invalid as error:
                        if on_invalid == "abort":
                            raise Failure(str(error), 2) from None
                        if on_invalid != "ignore":
                            output.flush()
                            process.error(str(error))
                        status = 2 if on_invalid == "fail" else 0
                output.print(field, "")
            output.print("", ending)
    return status


def _lines(process: Process, end: str) -> Iterator[tuple[str, str]]:
    """Each line of the input, and its terminator if it has one."""
    for block in blocks(process, process.stdin, encode(end), INTO_WORDS):
        *whole, rest = decode(block).split(end)
        yield from zip(whole, repeat(end))
        if rest:
            yield rest, ""


def _fields(line: str, delimiter: str | None) -> list[str]:
    if delimiter is not None:
        return line.split(delimiter or "\0")
    return re.findall(r"(?:^|(?<=[^ \t\n])[ \t\n])([ \t\n]*+[^ \t\n]*+)", line)


def _unit_size(text: str) -> int:
    """Here K alone is 1000, and Ki is 1024."""
    try:
        if size := parse_size(text if text[-1:].isdigit() else text + "B", UNITS):
            return size
    except InvalidSize:
        pass
    raise Failure(f"invalid unit size: {curly_quote(text)}")


class _Converter:
    def __init__(self, options: Options) -> None:
        self.source = _one_of(options, "from", ("none", "auto", *_SCALES[1:]), "none")
        self.target = _one_of(options, "to", _SCALES, "none")
        self.round = options.choice("round", _ROUNDINGS, _ROUNDINGS["from-zero"])
        self.multiplier = _unit_size(options.get("from-unit", "1"))
        self.divisor = _unit_size(options.get("to-unit", "1"))
        self.suffix = options.get("suffix", "")
        padding = options.get("padding", "0")
        if "padding" in options and not re.fullmatch(r"[-+]?0*[1-9][0-9]{0,17}", padding):
            raise Failure(f"invalid padding value {curly_quote(padding)}")
        self.padding = int(padding)
        self.before = self.after = ""
        self.zeros = 0
        self.precision: int | None = None
        grouping = "grouping" in options
        if "format" in options:
            if grouping:
                raise Failure("--grouping cannot be combined with --format")
            grouping = self._read_format(options["format"])
        if grouping and self.target != "none":
            raise Failure("grouping cannot be combined with --to")
        self.recalls = (
            self.target != "none"
            and self.source != "iec-i"
            and (self.precision, self.multiplier) == (None, self.divisor)
            and not self.suffix[-1:].isdigit()
        )
        """Whether `recall` may be used."""
        self._shown: dict[tuple[int, int, int, bool], str] = {}

    def recall(self, digits: str) -> str:
        """As `convert`, once for all the integers that no way of rounding tells apart."""
        value, unit, base = int(digits), 1, 1000 if self.target == "si" else 1024
        while value >= unit * base:
            unit *= base
        steps = 20 if value < 10 * unit else 2  # halves of the last digit that is shown
        halves, rest = divmod(value * steps, unit)
        if (shown := self._shown.get(key := (unit, steps, halves, not rest))) is None:
            shown = self._shown[key] = self.convert(digits, keep_width=False, nth=0)
        return shown

    def _read_format(self, text: str) -> bool:
        """Returns whether it asks for grouping."""
        pattern = r"((?:[^%]|%%)*+)(?:%([ '0]*)(-?[0-9]{1,9})?(?:\.([0-9]{0,9}))?(.?)(.*))?"
        found = re.fullmatch(pattern, text, re.DOTALL)
        assert found is not None
        self.before, flags, width, precision, letter, self.after = found.groups()
        shown = curly_quote(text)
        if not letter:
            raise Failure(
                f"format {shown} {'has no % directive' if flags is None else 'ends in %'}"
            )
        if letter != "f":
            raise Failure(f"invalid format {shown}, directive must be %[0]['][-][N][.][N]f")
        if "%" in self.after.replace("%%", ""):
            raise Failure(f"format {shown} has too many % directives")
        if width and "0" in flags and int(width) > 0:
            self.zeros = int(width)
        elif width:
            self.padding = int(width)
        self.precision = None if precision is None else int(precision or 0)
        return "'" in flags

    def convert(self, field: str, *, keep_width: bool, nth: int) -> str:
        if len(field) > len(self.suffix):
            field = field.removesuffix(self.suffix)
        text = field.lstrip(" \t")
        value, places = self._parse(text)
        if self.multiplier != self.divisor:
            value = _wide(_wide(value * self.multiplier) / self.divisor)
        padding = self.padding or (len(field) if keep_width and (nth or text != field) else 0)
        number = self._plain(value, places) if self.target == "none" else self._scaled(value)
        return self.before + Conversion("s", width=padding).pad(number + self.suffix) + self.after

    def _parse(self, text: str) -> tuple[Fraction, int]:
        """The value, and how many decimal places it was given with."""
        if text.isascii() and text.isdigit() and len(text) < 20 and self.source != "iec-i":
            return Fraction(int(text)), 0
        shown = curly_quote(text)
        found = re.fullmatch(
            r"(-?)(?=[0-9.])([0-9]*+)(?:\.([0-9]++)|(?!\.))[ \t]*(.*)", text, re.DOTALL
        )
        if found is None:
            raise _Invalid(f"invalid number: {shown}")
        sign, whole, part, rest = found.groups("")
        if max(len(whole.lstrip("0")), len(part.lstrip("0"))) > 27 or len(text) > 999:
            raise _Invalid(f"value too large to be converted: {shown}")
        value = Fraction(int(whole or 0))
        if part:
            value = _wide(value + _wide(Fraction(int(part), 10 ** len(part))))
        if sign:
            value = -value
        if not rest and self.source != "iec-i":
            return value, len(part)
        if rest and rest[0] not in UNITS:
            raise _Invalid(f"invalid suffix in input: {shown}")
        if self.source == "none":
            raise _Invalid(f"rejecting suffix in input: {shown} (consider using --from)")
        binary = rest[1:2] == "i" and self.source in ("auto", "iec-i")
        if self.source == "iec-i" and not binary:
            raise _Invalid(f"missing 'i' suffix in input: {shown} (e.g Ki/Mi/Gi)")
        if excess := rest[1 + binary :]:
            raise _Invalid(f"invalid suffix in input {shown}: {curly_quote(excess)}")
        base = 1024 if binary or self.source == "iec" else 1000
        return _wide(value * base ** (UNITS.index(rest[0]) + 1)), 0

    def _to_places(self, value: Fraction, places: int) -> Fraction:
        return _wide(Fraction(self.round(_wide(value * 10**places)), 10**places))

    def _digits(self, value: Fraction, places: int) -> str:
        return Conversion("f", "0", self.zeros, places).real(value or 0.0)

    def _plain(self, value: Fraction, places: int) -> str:
        places = places if self.precision is None else self.precision
        if len(str(abs(trunc(value)))) - 1 + places > _SURE_DIGITS:
            size = Conversion("g").real(value or 0.0)
            what, size = ("value/precision", f"{size}/{places}") if places else ("value", size)
            raise _Invalid(f"{what} too large to be printed: '{size}' (consider using --to)")
        return self._digits(self._to_places(value, places), places)

    def _scaled(self, value: Fraction) -> str:
        if _size(value) >= 10**27:
            size = Conversion("g").real(value)
            raise _Invalid(f"value too large to be printed: '{size}' (cannot handle values > 999Y)")
        base, power = 1000 if self.target == "si" else 1024, 0
        while _size(value) >= base:
            value, power = _wide(value / base), power + 1
        places = (
            int(_size(value) < 10) if self.precision is None else min(self.precision, power * 3)
        )
        value = self._to_places(value, places)
        if _size(value) >= base and power < len(UNITS):
            value, power = _wide(value / base), power + 1
        places = int(power > 0 and _size(value) < 10) if self.precision is None else self.precision
        unit = UNITS[power - 1] + "i" * (self.target == "iec-i") if power else ""
        return self._digits(value, places) + unit
