"""Compiles arithmetic to closures over 64-bit integers."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import lru_cache

from anyshell.syntax.arithmetic import (
    ArithmeticSyntaxError,
    Expression,
    complaint,
    parse_expression,
    wrap,
)
from anyshell.virtual.lib.limits import check_budget

from .faults import ArithmeticFault
from .shell import Shell
from .variables import INTEGER, Subscript

Number = Callable[["Shell"], int]
Operation = Callable[[int, int], int]

_MAX_RECURSION = 1024
_LONGEST_NESTED_CHAIN = 8
_CACHED_LENGTH = 256
_OPERATIONS: dict[str, Operation] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda left, right: left << (right & 63),
    ">>": lambda left, right: left >> (right & 63),
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def plain_integer(text: str) -> int | None:
    """The value of a decimal number without blanks or leading zeros, which needs no parser."""
    if text.isdigit():
        if len(text) < 19 and text.isascii() and (text[0] != "0" or len(text) == 1):
            return int(text)
    elif text[:1] == "-" and text[1:].isdigit() and (number := plain_integer(text[1:])):
        return -number
    return None


def evaluate(sh: Shell, text: str) -> int:
    """The value of expanded text, such as a variable's."""
    number = plain_integer(text)
    if number is not None:
        return number
    if not text:
        return 0
    code = compile_expression(text)
    depth = sh.recursion
    if depth >= _MAX_RECURSION:
        raise ArithmeticFault(complaint(text, "expression recursion level exceeded", 0))
    sh.recursion = depth + 1
    try:
        if depth & 7 != 7:
            return code(sh)
        sh.process.check()
        return sh.process.deepen(code, sh)
    finally:
        sh.recursion = depth


def _variable(sh: Shell, name: str) -> int:
    """The value of a variable that is not held as a number."""
    text = sh.get(name)
    if text is None:
        if "nounset" in sh.options and name not in sh.others:
            raise sh.fatal(f"{name}: unbound variable")
        return 0
    return evaluate(sh, text)


def _store(sh: Shell, name: str, number: int) -> None:
    """Assigns to a variable that has attributes."""
    if sh.flags.get(name) == INTEGER and sh.guarded is sh.flags:
        sh.values[name] = number
    else:
        sh.assign(name, str(number))


def _item(sh: Shell, name: str, key: int | str) -> int:
    text = sh.item(name, key)
    if text is not None:
        return evaluate(sh, text)
    return 0 if sh.has_value(name) else _variable(sh, name)


def _operation(symbol: str, text: str, place: int) -> Operation:
    def fault(problem: str) -> ArithmeticFault:
        return ArithmeticFault(complaint(text, problem, place))

    def quotient(left: int, right: int) -> int:
        if left >= 0 and right > 0:
            return left // right
        if not right:
            raise fault("division by 0")
        return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)

    def remainder(left: int, right: int) -> int:
        return left % right if left >= 0 and right > 0 else left - right * quotient(left, right)

    def power(left: int, right: int) -> int:
        if right < 0:
            raise fault("exponent less than 0")
        return pow(left, right, 1 << 64)

    return _OPERATIONS.get(symbol) or {"/": quotient, "%": remainder, "**": power}[symbol]


def _scalar(node: Expression) -> str:
    """The name of the variable that the node is, if it has no subscript."""
    return node.name if node.subscript is None else ""


def _binary(apply: Operation, left: Expression | Number, right: Expression, text: str) -> Number:
    """Reads a variable on the left and a constant on the right without a call of their own.

    The unary plus turns a comparison's truth into a number.
    """
    name = _scalar(left) if isinstance(left, Expression) else ""
    constant = right.number
    second = None if right.operator == "number" else _compile(right, text)
    if name:

        def variable_first(sh: Shell) -> int:
            value = sh.values.get(name)
            if type(value) is not int:
                value = _variable(sh, name)
            value = apply(value, constant if second is None else second(sh))
            return +value if -0x3FFFFFFF < value < 0x3FFFFFFF else wrap(value)

        return variable_first
    first = _compile(left, text) if isinstance(left, Expression) else left

    def general(sh: Shell) -> int:
        value = apply(first(sh), constant if second is None else second(sh))
        return +value if -0x3FFFFFFF < value < 0x3FFFFFFF else wrap(value)

    return general


def _logical(symbol: str, first: Number, second: Number) -> Number:
    if symbol == "&&":
        return lambda sh: 1 if first(sh) and second(sh) else 0
    return lambda sh: 1 if first(sh) or second(sh) else 0


def _chain(node: Expression, text: str) -> Number:
    start, *steps = node.operands
    if len(steps) > _LONGEST_NESTED_CHAIN:
        return _long_chain(start, steps, text)
    left: Expression | Number = start
    for step in steps:
        right = step.operands[0]
        if step.operator in ("&&", "||"):
            first = _compile(left, text) if isinstance(left, Expression) else left
            left = _logical(step.operator, first, _compile(right, text))
        else:
            left = _binary(_operation(step.operator, text, step.place), left, right, text)
    assert not isinstance(left, Expression)
    return left


def _long_chain(start: Expression, steps: list[Expression], text: str) -> Number:
    """A sum of thousands of terms must not nest thousands of calls."""
    first = _compile(start, text)
    links = [
        (
            step.operator,
            None if step.operator in ("&&", "||") else _operation(step.operator, text, step.place),
            _compile(step.operands[0], text),
        )
        for step in steps
    ]

    def run(sh: Shell) -> int:
        value = first(sh)
        for symbol, apply, operand in links:
            if apply is not None:
                value = wrap(apply(value, operand(sh)))
            else:
                value = int(bool(operand(sh) if bool(value) == (symbol == "&&") else value))
        return value

    return run


def _update(target: Expression, apply: Operation | None, right: Number | int, old: bool) -> Number:
    """An assignment, whose value is the variable's new one or, for `x++`, its `old` one."""
    name = target.name
    step, operand = (right, None) if isinstance(right, int) else (0, right)
    if target.subscript is not None:
        subscript = Subscript(target.subscript)

        def update_element(sh: Shell) -> int:
            if apply is None:
                before = value = step if operand is None else operand(sh)
                key = sh.key_of(name, subscript)
            else:
                key = sh.key_of(name, subscript)
                before = _item(sh, name, key)
                value = wrap(apply(before, step if operand is None else operand(sh)))
            if key == "" or (type(key) is int and key < 0):
                sh.error(f"{name}[{subscript.text}]: bad array subscript")
            else:
                sh.assign_item(name, key, str(value))
            return before if old else value

        return update_element

    def update(sh: Shell) -> int:
        if apply is None:
            before = value = step if operand is None else operand(sh)
        else:
            held = sh.values.get(name)
            before = held if type(held) is int else _variable(sh, name)
            value = apply(before, step if operand is None else operand(sh))
            if not -0x3FFFFFFF < value < 0x3FFFFFFF:
                value = wrap(value)
        if name in sh.guarded:
            _store(sh, name, value)
        else:
            sh.values[name] = value
        return before if old else value

    return update


def _leaf(node: Expression) -> Number:
    number, name = node.number, node.name
    if node.operator == "number":
        return lambda sh: number
    if node.operator == "hole":
        return lambda sh: sh.holes[number]
    if node.subscript is None:
        return lambda sh: (
            value if type(value := sh.values.get(name)) is int else _variable(sh, name)
        )
    subscript = Subscript(node.subscript)
    return lambda sh: _item(sh, name, sh.key_of(name, subscript))


def _compile(node: Expression, text: str) -> Number:
    symbol, operands = node.operator, node.operands
    if not operands:
        return _leaf(node)
    if symbol == "chain":
        return _chain(node, text)
    if symbol.startswith("after"):
        return _update(operands[0], operator.add, 1 if symbol == "after++" else -1, True)
    if symbol[-1] == "=":
        apply = _operation(symbol[:-1], text, node.place) if symbol != "=" else None
        right = operands[1]
        value = right.number if right.operator == "number" else _compile(right, text)
        return _update(operands[0], apply, value, False)
    first, *rest = codes = [_compile(operand, text) for operand in operands]
    if symbol == "?":
        chosen, otherwise = rest
        return lambda sh: chosen(sh) if first(sh) else otherwise(sh)
    if symbol == ",":
        return lambda sh: [code(sh) for code in codes][-1]
    if symbol == "unary!":
        return lambda sh: 0 if first(sh) else 1
    return (lambda sh: ~first(sh)) if symbol == "unary~" else lambda sh: wrap(-first(sh))


def _compile_text(text: str) -> Number:
    try:
        return _compile(
            parse_expression(text, check_budget if text[_CACHED_LENGTH:] else bool), text
        )
    except ArithmeticSyntaxError as error:
        raise ArithmeticFault(str(error)) from None
    except RecursionError:
        raise ArithmeticFault(f"{text[:40].strip()}...: nesting limit exceeded") from None


_compile_short = lru_cache(maxsize=1024)(_compile_text)


def compile_expression(text: str) -> Number:
    """Raises `ArithmeticFault` if the text is not an expression."""
    return _compile_short(text) if len(text) <= _CACHED_LENGTH else _compile_text(text)
