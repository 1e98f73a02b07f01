"""seq"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from math import floor, inf, isinf
from typing import TYPE_CHECKING, NamedTuple

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.conversions import Conversion
from anyshell.virtual.lib.operands import limit_operands
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import encode

if TYPE_CHECKING:
    from fractions import Fraction

_BATCH = 8000
_EXACT_IN_FLOAT = 10**15
_Render = Callable[[range], str]
"""The text of the terms at these positions, each after a separator."""


class _Operand(NamedTuple):
    value: int | Fraction | float
    """A float only for infinity."""
    width: int
    places: int | None


def _guard_negatives(words: list[str]) -> list[str]:
    """A negative number is an operand, and so is all that follows it."""
    for index, word in enumerate(words):
        before = words[index - 1] if index else ""
        is_value = before[:1] == "-" and re.fullmatch(r"-w*[fs]|--[fs][a-z]*", before)
        if word == "--" or not (is_value or word[:1] == "-"):
            break
        if not is_value and word[1:2] and word[1] in ".0123456789":
            return [*words[:index], "--", *words[index:]]
    return words


@command(
    "seq [OPTION]... [FIRST [STEP]] LAST",
    "Print the numbers from FIRST to LAST. FIRST and STEP are 1 unless given.",
    {
        "-f --format=FORMAT": "a printf format with one of %f, %e, %g or %a",
        "-s --separator=STRING": "what goes between numbers; a newline by default",
        "-w --equal-width": "pad with zeros to one width",
    },
    stop_at_operand=True,
    rewrite=_guard_negatives,
)
def seq(process: Process, options: Options) -> int:
    words = options.operands
    limit_operands(words, 3, 1)
    layout = _parse_format(options["format"]) if "format" in options else None
    if layout and "equal-width" in options:
        raise UsageError("format string may not be specified when printing equal width strings")
    given = [_operand(word) for word in words]
    first = given[0] if len(given) > 1 else _Operand(1, 1, 0)
    step, last = given[1] if len(given) > 2 else _Operand(1, 1, 0), given[-1]
    if not step.value:
        raise UsageError(f"invalid Zero increment value: {curly_quote(words[1])}")
    separator = options.get("separator", "\n")
    before, conversion, after = layout or ("", None, "")
    if conversion is None:
        conversion = _default_conversion(first, step, last, "equal-width" in options)
    terms = _terms(first.value, step.value, last.value)
    size = len(separator + before + after) + conversion.width + max(conversion.precision, 0)
    batch = max(1, min(_BATCH, (1 << 20) // (size + 1)))
    if layout is None and first.value >= 0 and step.value == 1 and conversion.python == "%.0f":
        pieces = _consecutive(int(first.value), terms, separator, batch)
    else:
        render = _renderer(first, step, separator + before, conversion, after, layout is None)
        pieces = (render(range(at, min(at + batch, terms))) for at in range(0, terms, batch))
    held = next(pieces, "")[len(separator) :]
    for piece in pieces:
        process.write(encode(held))
        held = piece
    if terms:
        process.print(held)
    return 0


def _operand(text: str) -> _Operand:
    if text.removeprefix("-").isdigit() and text.isascii() and len(text) < 4000:
        return _Operand(int(text), len(text), 0)
    from fractions import Fraction

    from anyshell.virtual.lib import longdouble

    value, end, out_of_range = longdouble.parse(text)
    if end < len(text) or not end or out_of_range:
        raise UsageError(f"invalid floating point argument: {curly_quote(text)}")
    if value != value:
        raise UsageError(f"invalid ‘not-a-number’ argument: {curly_quote(text)}")
    if isinstance(value, float) and isinf(value):
        return _Operand(value, 0, 0)
    text = text.lstrip().lstrip("+").lower()
    if "x" in text:
        return _Operand(Fraction(value), 0, None if "." in text or "p" in text else 0)
    mantissa, _, power = text.partition("e")
    whole, point, part = mantissa.partition(".")
    exponent = int(power or 0) if value else 0
    places = max(0, len(part) - exponent)
    digits = len(whole) + bool(point and not whole[-1:].isdigit()) + max(exponent, 0)
    from decimal import Decimal

    exact = Fraction(Decimal(text)) if value else 0
    return _Operand(exact, digits + (places and places + 1), places)


def _parse_format(text: str) -> tuple[str, Conversion, str]:
    found = re.fullmatch(
        r"((?:[^%]|%%)*+)(?:%([-+#0 ']*)([0-9]*)(?:\.([0-9]*))?L?(.?)((?:[^%]|%%)*+)(.*))?",
        text,
        re.DOTALL,
    )
    assert found is not None
    before, flags, width, precision, letter, after, excess = found.groups()
    if letter is None:
        problem = "has no % directive"
    elif not letter:
        problem = "ends in %"
    elif letter not in "aefgAEFG":
        problem = f"has unknown %{letter} directive"
    elif excess:
        problem = "has too many % directives"
    else:
        conversion = Conversion.parse(flags, width, precision, letter)
        return before.replace("%%", "%"), conversion, after.replace("%%", "%")
    raise Failure(f"format {curly_quote(text)} {problem}")


def _default_conversion(first: _Operand, step: _Operand, last: _Operand, pad: bool) -> Conversion:
    if first.places is None or step.places is None or last.places is None:
        return Conversion("g")
    places = max(first.places, step.places)
    if not pad:
        return Conversion("f", precision=places)
    whole = max(end.width - (end.places + 1 if end.places else 0) for end in (first, last))
    return Conversion("f", "0", whole + (places and places + 1), places)


def _terms(first: Fraction | float, step: Fraction | float, last: Fraction | float) -> int:
    if first > last if step > 0 else first < last:
        return 0
    if last in (inf, -inf) or first in (inf, -inf):
        return 1 << 62
    return 1 if step in (inf, -inf) else min(floor((last - first) // step) + 1, 1 << 62)


def _consecutive(first: int, terms: int, separator: str, batch: int) -> Iterator[str]:
    """Whole numbers. Those of one thousand differ only in their last three digits."""
    stop = first + terms
    template = separator.replace("%", "%%") + "%d"
    endings = [""] + [f"{n:03d}" for n in range(1000)] if terms > 4000 and batch >= 1000 else None
    while first < stop:
        thousands = min(stop - first, batch * 4) // 1000
        if endings and thousands and first and not first % 1000:
            heads = range(first // 1000, first // 1000 + thousands)
            yield "".join([(template % head).join(endings) for head in heads])
            first += thousands * 1000
        else:
            numbers = range(first, min(stop, first + batch, first + 1000 - first % 1000))
            yield template * len(numbers) % tuple(numbers)
            first = numbers.stop


def _renderer(
    first: _Operand, step: _Operand, before: str, conversion: Conversion, after: str, default: bool
) -> _Render:
    """Floats serve wherever the conversion does not round, since only that shows the difference."""
    places = max(first.places or 0, step.places or 0)
    digits = 6 if conversion.precision < 0 else conversion.precision
    limit = 0
    if conversion.letter in "fF" and places <= digits:
        limit = _EXACT_IN_FLOAT // 10 ** min(digits - places, 16)
    elif conversion.letter in "eEgG" and digits < 15:
        limit = 10**digits if places else _EXACT_IN_FLOAT
    scale = 10**places
    start, stride = first.value * scale, step.value * scale
    is_scaled = not isinstance(start + stride, float) and start % 1 == stride % 1 == 0
    template = conversion.python.join(text.replace("%", "%%") for text in (before, after))

    def render(positions: range) -> str:
        if is_scaled:
            low, by = int(start), int(stride)
            scaled = range(low + positions.start * by, low + positions.stop * by, by)
            if default and conversion.letter == "f" and scale == 1:
                return (template.removesuffix(".0f") + "d") * len(scaled) % tuple(scaled)
            if max(abs(scaled.start), abs(scaled.stop)) < limit:
                return template * len(scaled) % tuple([number / scale for number in scaled])
        texts = [conversion.real(_term(first, step, at), extended=True) for at in positions]
        return before + (after + before).join(texts) + after

    return render


def _term(first: _Operand, step: _Operand, position: int) -> Fraction | float:
    """`first + position * step`, rounded at each stage as a `long double` is."""
    from fractions import Fraction

    from anyshell.virtual.lib.longdouble import rounded

    if isinstance(first.value, float) or isinstance(step.value, float):
        return first.value + (position and step.value)
    start, stride = (Fraction(rounded(Fraction(end.value))) for end in (first, step))
    return rounded(start + Fraction(rounded(stride * position)))
