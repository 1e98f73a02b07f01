"""Compiles the words of arithmetic, which bash expands to text and only then parses.

An expression such as `$n - 1` is parsed once, with a hole for the expansion. Only when that gives
something other than a plain number is the expanded text parsed.
"""

from __future__ import annotations

from collections.abc import Callable

from anyshell.syntax.arithmetic import HOLE
from anyshell.syntax.tree import DoubleQuoted, Literal, Parameter, Part, Quoted, Word

from .arithmetic import Number, compile_expression, evaluate, plain_integer
from .faults import ArithmeticFault
from .parameters import Text, fetch_length
from .shell import Shell

PartCompiler = Callable[[Part], Text]

_PROTECTED = {ord(char): "\\" + char for char in "[]$`\\'\"~"}


def compile_text(word: Word, text_of: PartCompiler) -> Text:
    """The expression after expansion. What lands in a subscript is protected from another."""
    steps = [(text_of(part), inside) for part, inside in _with_nesting(word)]
    return lambda sh: "".join(
        [text(sh).translate(_PROTECTED) if inside else text(sh) for text, inside in steps]
    )


def _with_nesting(word: Word) -> list[tuple[Part, bool]]:
    """Each part, and whether it is an expansion between brackets."""
    depth, found = 0, []
    for outer in word.parts:
        for part in outer.parts if isinstance(outer, DoubleQuoted) else (outer,):
            written = type(part) is Quoted or type(part) is Literal
            if written:
                depth += part.text.count("[") - part.text.count("]")
            found.append((part, depth > 0 and not written))
    return found


def _template(word: Word) -> tuple[str, list[Parameter]] | None:
    """The expression with holes for its expansions, if those stand apart and change nothing."""
    source, holes = "", []
    for part, inside in _with_nesting(word):
        if type(part) is Quoted:
            if source[-1:] == HOLE and part.text[:1] not in " \t\n+-*/%<>=!&|^?:,)":
                return None
            source += part.text
        elif not isinstance(part, Parameter) or any(c in part.text for c in ("(", "`", "=", "++")):
            return None
        elif inside:
            source += part.text if part.text[1] == "{" else "${" + part.name + "}"
        elif source[-1:] in " \t\n+-*/%<>=!&|^?:,(~":
            source += HOLE
            holes.append(part)
        else:
            return None
    return source, holes


def compile_number(word: Word, text_of: PartCompiler) -> Number:
    template = _template(word)
    try:
        code = template and compile_expression(template[0])
    except ArithmeticFault:
        code = None
    if template and code and not template[1]:
        return code
    text = compile_text(word, text_of)
    if not template or not code:
        return lambda sh: evaluate(sh, text(sh))
    holes = [_hole(part, text_of(part)) for part in template[1]]

    def fill(sh: Shell) -> int:
        numbers = []
        for hole in holes:
            number = hole(sh)
            if number is None:
                return evaluate(sh, text(sh))
            numbers.append(number)
        outer, sh.holes = sh.holes, numbers
        try:
            return code(sh)
        except ArithmeticFault as fault:
            message = str(fault)
            for number in numbers:
                message = message.replace(HOLE, str(number), 1)
            for number in numbers[len(numbers) - message.count(HOLE) :]:
                message = message.replace(HOLE, str(number), 1)
            raise ArithmeticFault(message) from None
        finally:
            sh.holes = outer

    return fill


def _hole(part: Parameter, text: Text) -> Callable[[Shell], int | None]:
    """The parameter's value if that is a plain number."""
    if part.prefix == "#":
        return fetch_length(part)
    name = part.name
    if part.prefix or part.operator or part.index or not name.isidentifier():
        return lambda sh: plain_integer(text(sh))
    return lambda sh: held if type(held := sh.values.get(name)) is int else plain_integer(text(sh))
