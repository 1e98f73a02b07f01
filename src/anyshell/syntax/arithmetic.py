"""Parses arithmetic expressions, after their words have been expanded."""

from __future__ import annotations

import re
from collections.abc import Callable

HOLE = "\0"
"""Stands for a number that is known only later. No shell string can hold this character."""

_token = re.compile(
    r"[ \t\n\r]*(?:([0-9][0-9A-Za-z_@#]*)|([A-Za-z_][A-Za-z0-9_]*)"
    r"|(\*\*|<<=?|>>=?|\+\+|--|&&|\|\||[-+*/%&|^<>=!]=?|[~?:,()\0]|\Z))?"
).match

_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %", "**"]
_PRECEDENCE = {operator: n for n, level in enumerate(_LEVELS) for operator in level.split()}
_ASSIGNMENTS = frozenset(["=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|="])
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ@_"


class ArithmeticSyntaxError(Exception):
    """The message is bash's, with the expression and the token."""


class Expression:
    """One operator with its operands.

    The operators of leaves are `number`, `hole` (whose `number` counts the holes before it) and
    `variable`. A `chain` applies each of its operands after the first, as an operator with only
    a right side, in turn. `place` is where the text that an error should quote begins.
    """

    __slots__ = ("name", "number", "operands", "operator", "place", "subscript")

    def __init__(self, operator: str, *operands: Expression, number: int = 0) -> None:
        self.operator = operator
        self.operands = operands
        self.number = number
        self.name = ""
        self.subscript: str | None = None
        self.place = 0


def wrap(number: int) -> int:
    """The signed 64-bit integer that C would hold."""
    return (number + 0x8000000000000000 & 0xFFFFFFFFFFFFFFFF) - 0x8000000000000000


def complaint(text: str, problem: str, place: int) -> str:
    return f'{text.lstrip()}: {problem} (error token is "{text[place:]}")'


def subscript_end(text: str, start: int) -> int:
    """The place of the bracket that closes the one at `start`, or -1."""
    depth = 0
    pieces = re.compile(r"""(?s)\\.|'[^']*'|"(?:[^"\\]|\\.)*"|`[^`]*`|[\[\]'"]""")
    for match in pieces.finditer(text, start):
        depth += (match[0] == "[") - (match[0] == "]")
        if match[0] in "'\"":
            break
        if not depth:
            return match.start()
    return -1


def _constant(text: str) -> int:
    def bad(problem: str) -> ArithmeticSyntaxError:
        return ArithmeticSyntaxError(complaint(text, problem, 0))

    if text.isdigit() and text[0] != "0" and len(text) < 19:
        return int(text)
    base, digits = 10, text
    if text[0] == "0":
        base, digits = (16, text[2:]) if text[1:2] in ("x", "X") else (8, text)
    elif "#" in text:
        prefix, _, digits = text.partition("#")
        base = _constant(prefix)
        if not 2 <= base <= 64:
            raise bad("invalid arithmetic base")
        if not digits:
            raise bad("invalid integer constant")
    if "#" in digits:
        raise bad("invalid number")
    number = 0
    for digit in digits.lower() if base <= 36 else digits:
        value = _DIGITS.index(digit)
        if value >= base:
            raise bad("value too great for base")
        number = wrap(number * base + value)
    return number


class _Parser:
    __slots__ = ("end", "holes", "leaf", "place", "poll", "text", "token")

    def __init__(self, text: str, poll: Callable[[], object]) -> None:
        self.poll = poll
        self.text = text
        self.end = self.place = self.holes = 0
        self.token = ""
        self.leaf: Expression | None = None
        self.advance()

    def fail(self, problem: str) -> ArithmeticSyntaxError:
        return ArithmeticSyntaxError(complaint(self.text, problem, self.place))

    def advance(self) -> None:
        self.poll()
        text, previous = self.text, self.leaf
        match = _token(text, self.end)
        assert match is not None
        kind, self.end = match.lastindex, match.end()
        if kind is None:
            self.place = self.end
            problem = "invalid arithmetic operator" if previous else "operand expected"
            raise self.fail(f"syntax error: {problem}")
        token = self.token = match[kind]
        if token:
            self.place = match.start(kind)
        leaf = None
        if kind == 1:
            leaf = Expression("number", number=_constant(token))
        elif kind == 2:
            leaf = Expression("variable")
            leaf.name = token
            if text.startswith("[", self.end):
                close = subscript_end(text, self.end)
                if close < 0:
                    raise self.fail("bad array subscript")
                leaf.subscript, self.end = text[self.end + 1 : close], close + 1
        elif token == HOLE:
            leaf = Expression("hole", number=self.holes)
            self.holes += 1
        elif token in ("++", "--") and not (previous and previous.name):
            following = text[self.end : self.end + 64].lstrip()[:1]
            if not following.isidentifier():  # two signs, as in 1--2
                self.token, self.end = token[0], self.end - 1
        self.leaf = leaf

    def sequence(self) -> Expression:
        operands = [self.assignment()]
        while self.token == ",":
            self.advance()
            operands.append(self.assignment())
        return operands[0] if len(operands) == 1 else Expression(",", *operands)

    def assignment(self) -> Expression:
        is_variable = self.leaf is not None
        left = self.conditional()
        operator = self.token
        if operator not in _ASSIGNMENTS:
            return left
        if not is_variable or left.operator != "variable":
            raise self.fail("attempted assignment to non-variable")
        self.advance()
        place = self.place
        node = Expression(operator, left, self.assignment())
        node.place = place
        return node

    def conditional(self) -> Expression:
        condition = self.binary(0)
        if self.token != "?":
            return condition
        self.advance()
        if self.token in ("", ":"):
            raise self.fail("expression expected")
        chosen = self.sequence()
        if self.token != ":":
            raise self.fail("`:' expected for conditional expression")
        self.advance()
        if not self.token:
            raise self.fail("expression expected")
        return Expression("?", condition, chosen, self.conditional())

    def binary(self, lowest: int) -> Expression:
        left = self.unary()
        steps = []
        while (level := _PRECEDENCE.get(operator := self.token, -1)) >= lowest:
            self.advance()
            place = self.place
            step = Expression(operator, self.binary(level + (operator != "**")))
            step.place = place
            steps.append(step)
        return Expression("chain", left, *steps) if steps else left

    def unary(self) -> Expression:
        token, leaf = self.token, self.leaf
        if leaf is not None:
            self.advance()
            if leaf.name and self.token in ("++", "--"):
                leaf = Expression("after" + self.token, leaf)
                self.advance()
            return leaf
        if token == "(":
            self.advance()
            inner = self.sequence()
            if self.token != ")":
                raise self.fail("missing `)'")
            self.advance()
            return inner
        if token in ("++", "--"):
            self.advance()
            variable = self.leaf
            if variable is None:
                raise self.fail("identifier expected after pre-increment or pre-decrement")
            self.advance()
            if self.token in ("++", "--"):
                raise self.fail(f"{self.token}: assignment requires lvalue")
            return Expression(token[0] + "=", variable, Expression("number", number=1))
        if token in ("-", "+", "!", "~"):
            self.advance()
            operand = self.unary()
            if token == "-" and operand.operator == "number":
                return Expression("number", number=wrap(-operand.number))
            return operand if token == "+" else Expression("unary" + token, operand)
        raise self.fail("syntax error: operand expected")


def parse_expression(text: str, poll: Callable[[], object] = bool) -> Expression:
    parser = _Parser(text, poll)
    if not parser.token:
        return Expression("number")
    expression = parser.sequence()
    if parser.token:
        raise parser.fail("syntax error in expression")
    return expression
