"""Parses bc straight into closures over a `Machine`."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from . import numbers
from .machine import BREAK, CONTINUE, Expression, Function, Halt, Machine, Statement
from .numbers import ONE, ZERO
from .tokens import Tokens

OR, AND, NOT, COMPARE, ASSIGN, ADD, MULTIPLY, POWER, NEGATE = range(9)
_RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
}
_LEVELS = {
    "||": OR,
    "&&": AND,
    **dict.fromkeys(_RELATIONS, COMPARE),
    **dict.fromkeys("+-", ADD),
    **dict.fromkeys("*/%", MULTIPLY),
    "^": POWER,
}
_SCALED = {"*": numbers.multiply, "/": numbers.divide, "%": numbers.remainder, "^": numbers.power}
_ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "q": '"', "\\": "\\"}
_ENDS = (";", "\n", "}", "end")


class Place(NamedTuple):
    locate: Callable[[], Any]
    load: Callable[[Any], Decimal]
    save: Callable[[Any, Decimal], None]


def sequence(statements: list[Statement]) -> Statement:
    def run() -> Any:
        for statement in statements:
            if (outcome := statement()) is not None:
                return outcome
        return None

    return statements[0] if len(statements) == 1 else run


class Parser:
    def __init__(self, tokens: Tokens, machine: Machine) -> None:
        self._tokens = tokens
        self._machine = machine
        self._loops = 0
        self._in_function = self._starts_argument = False
        self._silent: Expression | None = None  # the last assignment or void call

    def line(self) -> Statement:
        """The statements up to the end of a line. Definitions take effect at once."""
        tokens, statements = self._tokens, []
        self._loops, self._in_function = 0, False
        while not tokens.accept("\n"):
            if tokens.accept("define"):
                self._define()
            elif not tokens.accept(";"):
                statements.append(self._statement())
                if tokens.token not in (";", "\n"):
                    tokens.fail()
        return sequence(statements)

    def _define(self) -> None:
        tokens = self._tokens
        is_void = tokens.accept("void")
        name = tokens.expect("name")
        self._machine.functions.pop(name, None)
        tokens.expect("(")
        parameters = [] if tokens.token == ")" else self._names()
        tokens.expect(")")
        self._skip_newlines()
        tokens.expect("{")
        self._skip_newlines()
        local_names = self._names() if tokens.accept("auto") else []
        self._in_function = True
        self._machine.functions[name] = Function(parameters, local_names, self._block(), is_void)
        self._in_function = False

    def _names(self) -> list[str]:
        tokens, names = self._tokens, list[str]()
        while not names or tokens.accept(","):
            name = "*" * (tokens.accept("*") or tokens.accept("&")) + tokens.expect("name")
            names.append(f"{name}[{tokens.expect(']')}" if tokens.accept("[") else name)
        return names

    def _skip_newlines(self) -> None:
        while self._tokens.accept("\n"):
            pass

    # Statements

    def _block(self) -> Statement:
        tokens, statements = self._tokens, []
        while not tokens.accept("}"):
            if not (tokens.accept(";") or tokens.accept("\n")):
                statements.append(self._statement())
                if tokens.token not in _ENDS:
                    tokens.fail()
        return sequence(statements)

    def _statement(self) -> Statement:
        tokens, machine = self._tokens, self._machine
        token = tokens.token
        if tokens.accept("{"):
            return self._block()
        if token == "string":
            text = tokens.take()[1:-1]
            return lambda: machine.write(text)
        if token in ("if", "while", "for", "print", "return", "halt"):
            tokens.take()
            statement: Statement = getattr(self, f"_{token}")()
            return statement
        if token == "quit":
            raise Halt
        if token in (BREAK, CONTINUE):
            if not self._loops:
                tokens.fail(
                    "Break outside a for/while" if token == BREAK else "Continue outside a for"
                )
            tokens.take()
            return lambda: token
        expression = self._expression()
        if expression is self._silent:
            return _discarding(expression)
        return lambda: machine.show(expression(), "\n")

    def _halt(self) -> Statement:
        def halt() -> None:
            raise Halt

        return halt

    def _return(self) -> Statement:
        if not self._in_function:
            self._tokens.fail("Return outside of a function.")
        return (lambda: ZERO) if self._tokens.token in (*_ENDS, "else") else self._expression()

    def _print(self) -> Statement:
        items = [self._print_item()]
        while self._tokens.accept(","):
            items.append(self._print_item())
        return sequence(items)

    def _print_item(self) -> Statement:
        machine = self._machine
        if self._tokens.token != "string":
            expression = self._expression()
            return lambda: machine.show(expression())
        written = self._tokens.take()[1:-1]
        text = re.sub(r"(?s)\\(.?)", lambda escape: _ESCAPES.get(escape[1], ""), written)
        return lambda: machine.write(text)

    def _parenthesized(self) -> Expression:
        self._tokens.expect("(")
        if self._in_function and self._tokens.accept(")"):
            return lambda: ZERO  # as in `return ()`
        expression = self._expression()
        self._tokens.expect(")")
        self._silent = None
        return expression

    def _body(self) -> Statement:
        self._skip_newlines()
        return self._statement()

    def _if(self) -> Statement:
        condition, then = self._parenthesized(), self._body()
        otherwise = self._body() if self._tokens.accept("else") else sequence([])
        return lambda: then() if condition() else otherwise()

    def _while(self) -> Statement:
        return self._loop(lambda: ONE, self._parenthesized(), lambda: ONE)

    def _for(self) -> Statement:
        tokens, parts = self._tokens, list[Expression]()
        tokens.expect("(")
        for closer in ";;)":
            parts.append((lambda: ONE) if tokens.token == closer else self._expression())
            tokens.expect(closer)
        return self._loop(*parts)

    def _loop(self, start: Expression, condition: Expression, step: Expression) -> Statement:
        self._loops += 1
        body, check = self._body(), self._machine.process.check
        self._loops -= 1

        def run() -> Any:
            start()
            while condition():
                check()
                if (outcome := body()) is not None and outcome != CONTINUE:
                    return None if outcome == BREAK else outcome
                step()
            return None

        return run

    # Expressions

    def _expression(self, lowest: int = OR) -> Expression:
        tokens = self._tokens
        first, steps = self._operand(), []
        while (level := _LEVELS.get(tokens.token, -1)) >= lowest:
            steps.append(self._combine(tokens.take(), self._expression(min(level + 1, POWER))))
        check = self._machine.process.check

        def chain() -> Decimal:  # a loop, since `paste -sd+` makes very long ones
            value = first()
            for step in steps:
                value = step(value)
                check()
            return value

        return chain if steps else first

    def _combine(self, symbol: str, right: Expression) -> Callable[[Decimal], Decimal]:
        if symbol == "||":
            return lambda left: ONE if left or right() else ZERO
        if symbol == "&&":
            return lambda left: left and right() and ONE
        if relation := _RELATIONS.get(symbol):
            return lambda left: ONE if relation(left, right()) else ZERO
        operate = self._operation(symbol)
        return lambda left: operate(left, right())

    def _operation(self, symbol: str) -> Callable[[Decimal, Decimal], Decimal]:
        if symbol in "+-":
            return operator.add if symbol == "+" else operator.sub
        machine, function = self._machine, _SCALED[symbol]

        def operate(left: Decimal, right: Decimal) -> Decimal:
            if symbol == "^" and numbers.scale_of(right):
                machine.complain("warning", "non-zero scale in exponent")
            return function(left, right, machine.settings["scale"])

        return operate

    def _operand(self) -> Expression:
        tokens, machine = self._tokens, self._machine
        token = tokens.token
        starts_argument, self._starts_argument = self._starts_argument, False
        machine.process.check()
        if token == "number":
            text = tokens.take().replace("\\\n", "")
            return lambda: machine.constant(text)
        if token == "(":
            return self._parenthesized()
        if tokens.accept("-"):
            operand = self._expression(NEGATE)
            return lambda: -operand()
        if tokens.accept("!"):
            operand = self._expression(NOT)
            return lambda: ZERO if operand() else ONE
        if token in ("++", "--"):
            return self._step(tokens.take(), self._place(self._name()), gives_old=False)
        if tokens.accept("read"):
            tokens.expect("(")
            tokens.expect(")")
            return lambda: machine.read_number()
        name = tokens.take() if token in ("length", "sqrt") else self._name()
        if token in ("length", "sqrt") or tokens.token == "(":
            return self._call(name)
        return self._variable(self._place(name, starts_argument))

    def _name(self) -> str:
        return "last" if self._tokens.accept(".") else self._tokens.expect("name")

    def _place(self, name: str, whole_array: bool = False) -> Place:
        machine = self._machine
        if name in machine.settings:
            return Place(lambda: name, lambda _: Decimal(machine.settings[name]), machine.configure)
        if not self._tokens.accept("["):
            return Place(lambda: name, machine.numbers.__getitem__, machine.numbers.__setitem__)
        name += "[]"
        if self._tokens.accept("]"):
            if not whole_array or self._tokens.token not in (",", ")"):
                self._tokens.fail()
            return Place(lambda: name, machine.arrays.__getitem__, machine.arrays.__setitem__)
        subscript = self._expression()
        self._tokens.expect("]")
        return Place(
            lambda: machine.index(name, subscript()),
            lambda index: machine.arrays[name].get(index, ZERO),
            lambda index, value: machine.arrays[name].__setitem__(index, value),
        )

    def _variable(self, place: Place) -> Expression:
        tokens = self._tokens
        locate, load, save = place
        if tokens.token in ("++", "--"):
            return self._step(tokens.take(), place, gives_old=True)
        if tokens.token not in ("=", "+=", "-=", "*=", "/=", "%=", "^="):
            return lambda: load(locate())
        symbol = tokens.take()[:-1]
        source, operate = self._expression(ASSIGN), self._operation(symbol) if symbol else None

        def assign() -> Decimal:
            where = locate()
            value = operate(load(where), source()) if operate else source()
            save(where, value)
            return value

        self._silent = assign
        return assign

    @staticmethod
    def _step(symbol: str, place: Place, *, gives_old: bool) -> Expression:
        change = ONE if symbol == "++" else Decimal(-1)

        def step() -> Decimal:
            where = place.locate()
            old = place.load(where)
            place.save(where, old + change)
            return old if gives_old else old + change

        return step

    def _call(self, name: str) -> Expression:
        tokens, machine = self._tokens, self._machine
        if name in ("length", "scale", "sqrt"):
            operand = self._parenthesized()
            if name == "sqrt":
                return lambda: numbers.square_root(operand(), machine.settings["scale"])
            measure = numbers.length_of if name == "length" else numbers.scale_of
            return lambda: Decimal(measure(operand()))
        tokens.expect("(")
        arguments = list[Expression]()
        while not tokens.accept(")"):
            if arguments:
                tokens.expect(",")
            self._starts_argument = True
            arguments.append(self._expression())

        def call() -> Decimal:
            return machine.call(name, [argument() for argument in arguments])

        if name in machine.functions and machine.functions[name].is_void:
            self._silent = call
        return call


def _discarding(expression: Expression) -> Statement:
    def run() -> None:
        expression()

    return run
