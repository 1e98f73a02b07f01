"""Parses and compiles xan's expression language.

A node is ("value", constant), ("column", name) or ("call", name, arguments).
"""

import re
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple, NoReturn

from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.limits import check_budget

from .cells import number, text
from .functions import FUNCTIONS, regex
from .selection import likely_cause
from .table import Row

Node = tuple[Any, ...]
Evaluate = Callable[[Row], Any]
_TOKEN = re.compile(
    r"""\s*(\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d+)?|not\s+in\b|\w+|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
    r"|\*\*|\+\+|//|&&|\|\||[=!<>]=|\S|\Z)"
)
_REGEX = re.compile(r"((?:[^/\\]|\\.)*+)/(i?)")
_CONSTANTS = {"true": True, "false": False, "null": None}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_LEVELS = [
    {"|": "|"},
    {"||": "or", "or": "or"},
    {"&&": "and", "and": "and"},
    {symbol: symbol for symbol in ("==", "!=", "eq", "ne")},
    {symbol: symbol for symbol in ("<", "<=", ">", ">=", "lt", "le", "gt", "ge", "in", "not in")},
    {"+": "add", "-": "sub", "++": "concat"},
    {"*": "mul", "/": "div", "//": "idiv", "%": "mod"},
    {"**": "pow"},
]
_OPERATORS = {s: (level, name) for level, names in enumerate(_LEVELS) for s, name in names.items()}
CURRENT: Node = ("column", "_")


class Unsupported(Exception):
    pass


class Clause(NamedTuple):
    node: Node
    names: list[str]  # several if a list is to be spread over columns


def _filled(node: Node, value: Node) -> Node:
    check_budget()
    if node[0] == "call":
        return ("call", node[1], [_filled(argument, value) for argument in node[2]])
    return value if node == CURRENT else node


def _combined(name: str, left: Node, right: Node) -> Node:
    if name == "|":
        is_function = right[0] == "column" and right[1] in FUNCTIONS
        return ("call", right[1], [left]) if is_function else _filled(right, left)
    if name in ("in", "not in"):
        test = ("call", "contains", [right, left])
        return test if name == "in" else ("call", "not", [test])
    return ("call", name, [left, right])


class _Parser:
    def __init__(self, source: str) -> None:
        self.source, self.token = source, ""
        self.start = self.end = 0
        self.advance()

    def advance(self) -> str:
        previous, match = self.token, _TOKEN.match(self.source, self.end)
        assert match is not None
        self.token, (self.start, self.end) = re.sub(r"^not\s+", "not ", match[1]), match.span(1)
        return previous

    def accept(self, token: str) -> bool:
        found = self.token == token
        if found:
            self.advance()
        return found

    def fail(self) -> NoReturn:
        raise Failure(f"could not parse expression: {self.source}")

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.fail()

    def items(self, item: Callable[[], Any], closer: str) -> list[Any]:
        found = []
        while not self.accept(closer):
            found.append(item())
            if self.token != closer:
                self.expect(",")
        return found

    def clause(self) -> Clause:
        start, node = self.start, self.expression()
        if not self.accept("as"):
            return Clause(node, [self.source[start : self.start].strip()])
        return Clause(node, self.items(self.name, ")") if self.accept("(") else [self.name()])

    def name(self) -> str:
        token = self.advance()
        if len(token) > 1 and token[0] in "'\"":
            return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])
        return token if token.isidentifier() else self.fail()

    def expression(self, weakest: int = 0) -> Node:
        left = self.operand()
        while self.token in _OPERATORS and _OPERATORS[self.token][0] >= weakest:
            level, name = _OPERATORS[self.advance()]
            left = _combined(name, left, self.expression(level + (name != "pow")))
        return left

    def operand(self) -> Node:
        if self.token in ("!", "-"):
            return ("call", "not" if self.advance() == "!" else "neg", [self.operand()])
        node = self.primary()
        while self.token in (".", "["):
            if self.advance() == "[":
                node = self.subscript(node)
            elif (name := self.name()) and self.accept("("):
                node = ("call", name, [node, *self.items(self.expression, ")")])
            else:
                node = ("call", "get", [node, ("value", name)])
        return node

    def subscript(self, target: Node) -> Node:
        bounds = [("value", 0) if self.token == ":" else self.expression()]
        if self.accept(":"):
            bounds.append(("value", None) if self.token == "]" else self.expression())
        self.expect("]")
        return ("call", "get" if len(bounds) == 1 else "slice", [target, *bounds])

    def primary(self) -> Node:
        token = self.token
        if token == "/" and (match := _REGEX.match(self.source, self.end)):
            self.end = match.end()
            self.advance()
            return ("value", regex(match[1].replace("\\/", "/"), bool(match[2])))
        if self.accept("("):
            node = self.expression()
            self.expect(")")
            return node
        if self.accept("["):
            return ("call", "[]", self.items(self.expression, "]"))
        if token[:1].isdigit():
            return ("value", number(self.advance().replace("_", "")))
        name = self.name()
        if token[0] in "'\"" or name in _CONSTANTS:
            return ("value", name if token[0] in "'\"" else _CONSTANTS[name])
        return (
            ("call", name, self.items(self.expression, ")"))
            if self.accept("(")
            else ("column", name)
        )


def parse_clauses(source: str) -> list[Clause]:
    """`a + b as total, upper(name)`."""
    parser = _Parser(source)
    return parser.items(parser.clause, "") or parser.fail()


def parse_expression(source: str, current: Node = CURRENT) -> Node:
    parser = _Parser(source)
    node = parser.expression()
    parser.expect("")
    return node if current is CURRENT else _combined("|", current, node)


def _position(header: list[str], column: Any) -> int:
    if type(column) is int and -len(header) <= column < len(header):
        return column
    if column not in header:
        raise Failure(f'cannot find column "{text(column)}"' + likely_cause(text(column), header))
    return header.index(column)


def _lazy(name: str, parts: list[Evaluate]) -> Evaluate | None:
    """The functions that do not always evaluate all their arguments."""
    if name in ("if", "unless") and len(parts) in (2, 3):
        padded: list[Evaluate] = [*parts, lambda row: None]
        test, yes, no = padded[:3]
        return lambda row: yes(row) if bool(test(row)) == (name == "if") else no(row)
    if name in ("and", "or") and parts:

        def decide(row: Row) -> Any:
            for part in parts:
                if bool(value := part(row)) == (name == "or"):
                    break
            return value

        return decide
    if name == "try" and len(parts) == 1:

        def attempt(row: Row) -> Any:
            try:
                return parts[0](row)
            except Failure:
                return None

        return attempt
    return None


class Compiler:
    def __init__(self, header: list[str]) -> None:
        self._header = header
        self._index = 0

    def for_rows(self, node: Node) -> Evaluate:
        """The result is to be called once for each row, in order."""
        evaluate, numbers = self._compile(node), count()

        def run(row: Row) -> Any:
            self._index = next(numbers)
            try:
                return evaluate(row)
            except Failure as failure:
                raise Failure(f"Row index {self._index}: {failure}") from None

        return run

    def _compile(self, node: Node) -> Evaluate:
        check_budget()
        header, name = self._header, node[1]
        if node[0] == "value":
            return lambda row: name
        if node[0] == "column":
            at = _position(header, name)
            return lambda row: row[at]
        parts = list(map(self._compile, node[2]))
        if lazy := _lazy(name, parts):
            return lazy
        if name == "[]":
            return lambda row: [part(row) for part in parts]
        if name == "col" and len(parts) == 1:
            return lambda row: row[_position(header, parts[0](row))]
        if name in ("index", "row_index", "cols", "headers") and not parts:
            return lambda row: (
                row if name == "cols" else header if name == "headers" else self._index
            )
        if name not in FUNCTIONS:
            raise Unsupported(f'the function "{name}"')
        function = FUNCTIONS[name]

        def call(row: Row) -> Any:
            try:
                if len(parts) == 2:
                    return function(parts[0](row), parts[1](row))
                return function(*[part(row) for part in parts])
            except (TypeError, ValueError, ArithmeticError, LookupError):
                raise Failure(f'invalid arguments when calling function "{name}"') from None

        return call
