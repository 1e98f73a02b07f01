"""The `expr` command."""

import operator
import re
from decimal import MAX_EMAX, MAX_PREC, Context, Decimal

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import encode

_INVALID = 2
_RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
# Decimal, because `int` refuses to print more than 4,300 digits.
_EXACT = Context(MAX_PREC, Emax=MAX_EMAX)
_ARITHMETIC = {
    "+": _EXACT.add,
    "-": _EXACT.subtract,
    "*": _EXACT.multiply,
    "/": _EXACT.divide_int,
    "%": _EXACT.remainder,
}
_LEVELS = {
    "|": 0,
    "&": 1,
    **dict.fromkeys(_RELATIONS, 2),
    **dict.fromkeys("+-", 3),
    **dict.fromkeys("*/%", 4),
    ":": 5,
}
_ARGUMENT_COUNTS = {"length": 1, "match": 2, "index": 2, "substr": 3}
_is_integer = re.compile(r"-?[0-9]+").fullmatch


@command(
    "expr EXPRESSION",
    "Print the value of an expression whose operators and operands are separate arguments:\n"
    "| & < <= = != >= > + - * / % : match substr index length ( )",
    raw=True,
    usage_status=_INVALID,
)
def expr(process: Process, options: Options) -> int:
    words = options.operands[options.operands[:1] == ["--"] :]
    if not words:
        raise UsageError("missing operand")
    value = _Evaluator(words).whole()
    process.print(value)
    return int(_is_null(value))


def _is_null(value: str) -> bool:
    return value != "-" and not value.removeprefix("-").strip("0")


class _Evaluator:
    def __init__(self, words: list[str]) -> None:
        self._words = words[::-1]
        self._last = ""

    def whole(self) -> str:
        value = self._expression(0, True)
        if self._words:
            raise _syntax_error(f"unexpected argument {curly_quote(self._words[-1])}")
        return value

    def _take(self, missing: str = "missing argument") -> str:
        if not self._words:
            raise _syntax_error(f"{missing} after {curly_quote(self._last)}")
        self._last = self._words.pop()
        return self._last

    def _expression(self, lowest: int, needed: bool) -> str:
        """An operand that `|` or `&` does not need is parsed, but cannot fail."""
        left = self._operand(needed)
        while self._words and (level := _LEVELS.get(self._words[-1], -1)) >= lowest:
            symbol = self._take()
            decided = symbol in "|&" and _is_null(left) == (symbol == "&")
            right = self._expression(level + 1, needed and not decided)
            left = _apply(symbol, left, right) if needed else left
        return left

    def _operand(self, needed: bool) -> str:
        word = self._take()
        if word == "+":
            return self._take()
        if word == ")":
            raise _syntax_error("unexpected ')'")
        if word == "(":
            value = self._expression(0, needed)
            if self._take("expecting ')'") != ")":
                raise _syntax_error(f"expecting ')' instead of {curly_quote(self._last)}")
            return value
        if word not in _ARGUMENT_COUNTS:
            return word
        text, *others = (self._operand(needed) for _ in range(_ARGUMENT_COUNTS[word]))
        if word == "length":
            return str(len(text))
        if word == "match":
            return _match(text, others[0]) if needed else text
        if word == "index":
            return str(min((text.find(c) + 1 for c in set(others[0]) & set(text)), default=0))
        start, count = (
            int(min(Decimal(n), Decimal(1 << 62))) if _is_integer(n) else 0 for n in others
        )
        return text[start - 1 : start - 1 + count] if start > 0 and count > 0 else ""


def _syntax_error(message: str) -> Failure:
    return Failure(f"syntax error: {message}", _INVALID)


def _apply(symbol: str, left: str, right: str) -> str:
    if symbol == "|":
        return next((value for value in (left, right) if not _is_null(value)), "0")
    if symbol == "&":
        return "0" if _is_null(left) or _is_null(right) else left
    if symbol == ":":
        return _match(left, right)
    integers = _is_integer(left) and _is_integer(right)
    if symbol in _RELATIONS:
        form = Decimal if integers else encode
        return "1" if _RELATIONS[symbol](form(left), form(right)) else "0"
    if not integers:
        raise Failure("non-integer argument", _INVALID)
    if symbol in "/%" and _is_null(right):
        raise Failure("division by zero", _INVALID)
    return str(_ARITHMETIC[symbol](Decimal(left), Decimal(right)) or 0)


def _match(text: str, pattern: str) -> str:
    from anyshell.virtual.patterns import BRE, PatternError, compile_regex

    try:
        regex = compile_regex(pattern, BRE)
    except PatternError as error:
        raise Failure(error.message, _INVALID) from None
    found = regex.match(text)
    if regex.groups:
        return (found and found[1]) or ""
    return str(found.end() if found else 0)
