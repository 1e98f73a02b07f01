"""Short ways to make Python's `ast` nodes, each marked with the awk line that it comes from."""

import ast
from collections.abc import Sequence
from typing import Any

LOAD, STORE = ast.Load(), ast.Store()
_OPERATORS = {
    "+": ast.Add(),
    "-": ast.Sub(),
    "*": ast.Mult(),
    "/": ast.Div(),
    "%": ast.Mod(),
    "&": ast.BitAnd(),
}
_RELATIONS = {
    "<": ast.Lt(),
    "<=": ast.LtE(),
    "==": ast.Eq(),
    "!=": ast.NotEq(),
    ">": ast.Gt(),
    ">=": ast.GtE(),
    "is": ast.Is(),
    "is not": ast.IsNot(),
    "in": ast.In(),
}
_AND, _OR, _NOT, _MINUS = ast.And(), ast.Or(), ast.Not(), ast.USub()
_LITERALS = (str, int, float, bool, type(None), type(...), tuple)

_NEVER_CONSTANT = (ast.Name, ast.NamedExpr, ast.Call)

Code = ast.expr
Operand = Any  # code, or any object, which stands for itself
Target = ast.Name | ast.Attribute | ast.Subscript


class Builder:
    def __init__(self) -> None:
        self.objects: dict[str, object] = {}
        """What the code refers to, by the global name that it has there."""
        self._temporaries = 0
        self.at: dict[str, Any] = {"lineno": 1, "col_offset": 0}

    def code(self, operand: Operand) -> Code:
        if isinstance(operand, ast.expr):
            return operand
        if type(operand) in _LITERALS:
            return ast.Constant(operand, **self.at)
        name = f".{id(operand)}"
        self.objects[name] = operand
        return ast.Name(name, LOAD, **self.at)

    @staticmethod
    def is_object(code: Code, thing: object) -> bool:
        return isinstance(code, ast.Name) and code.id == f".{id(thing)}"

    def name(self, name: str, context: ast.expr_context = LOAD) -> ast.Name:
        return ast.Name(name, context, **self.at)

    def temporary(self) -> str:
        self._temporaries += 1
        return f"t{self._temporaries}"

    def bind(self, name: str, value: Operand) -> Code:
        return ast.NamedExpr(self.name(name, STORE), self.code(value), **self.at)

    def hold(self, value: Code, *, copy: bool = False) -> tuple[Code, Code]:
        """Code for the first use of a value, and for later ones."""
        if isinstance(value, ast.Constant) or (isinstance(value, ast.Name) and not copy):
            return value, value
        name = self.temporary()
        return self.bind(name, value), self.name(name)

    def prepare(self, value: Code, steps: list[Code], *, copy: bool = False) -> Code:
        """Adds the working out of a value to `steps`, and gives code to use it afterwards."""
        first, later = self.hold(value, copy=copy)
        if first is not later:
            steps.append(first)
        return later

    def after(self, steps: Sequence[Code], result: Operand) -> Code:
        """Runs the steps, then gives the result. No value is ever `...`."""
        return self.any_of(*[self.test(step, "is", ...) for step in steps], result)

    def call(self, function: Operand, *arguments: Operand) -> Code:
        return ast.Call(self.code(function), list(map(self.code, arguments)), [], **self.at)

    def attribute(self, owner: Operand, name: str, context: ast.expr_context = LOAD) -> Target:
        return ast.Attribute(self.code(owner), name, context, **self.at)

    def method(self, owner: Operand, name: str, *arguments: Operand) -> Code:
        return self.call(self.attribute(owner, name), *arguments)

    def item(self, owner: Operand, key: Operand, context: ast.expr_context = LOAD) -> Target:
        return ast.Subscript(self.code(owner), self.code(key), context, **self.at)

    def slice(self, owner: Code, start: Code, end: Code | None) -> Code:
        return self.item(owner, ast.Slice(start, end, None, **self.at))

    def tuple_of(self, items: Sequence[Operand], context: ast.expr_context = LOAD) -> Code:
        return ast.Tuple(list(map(self.code, items)), context, **self.at)

    def operate(self, left: Operand, operator: str, right: Operand) -> Code:
        return ast.BinOp(self.code(left), _OPERATORS[operator], self.code(right), **self.at)

    def negative(self, value: Code) -> Code:
        return ast.UnaryOp(_MINUS, value, **self.at)

    def test(self, left: Operand, relation: str, right: Operand) -> Code:
        if relation.startswith("is") and not isinstance(left, _NEVER_CONSTANT):
            left = self.bind("_", left)  # or Python may warn of `is` with a literal
        return ast.Compare(self.code(left), [_RELATIONS[relation]], [self.code(right)], **self.at)

    def has_type(self, value: Code, expected: type) -> Code:
        return self.test(self.call(type, value), "is", expected)

    def negation(self, value: Code) -> Code:
        return ast.UnaryOp(_NOT, value, **self.at)

    def all_of(self, *operands: Operand) -> Code:
        codes = list(map(self.code, operands))
        return codes[0] if len(codes) == 1 else ast.BoolOp(_AND, codes, **self.at)

    def any_of(self, *operands: Operand) -> Code:
        codes = list(map(self.code, operands))
        return codes[0] if len(codes) == 1 else ast.BoolOp(_OR, codes, **self.at)

    def choose(self, condition: Code, then: Operand, otherwise: Operand) -> Code:
        return ast.IfExp(condition, self.code(then), self.code(otherwise), **self.at)

    def joined(self, parts: Sequence[Code | str]) -> Code:
        """Strings and ints, one after the other."""
        values: list[Code] = []
        for part in map(self.code, parts):
            if isinstance(part, ast.JoinedStr):
                values += part.values
            elif isinstance(part, ast.Constant):
                values.append(self.code(str(part.value)))
            else:
                values.append(ast.FormattedValue(part, -1, None, **self.at))
        return ast.JoinedStr(values, **self.at)

    # Statements

    def run(self, value: Code) -> ast.stmt:
        if isinstance(value, ast.NamedExpr):
            return self.store(value.target, value.value)
        return ast.Expr(value, **self.at)

    def store(self, target: Code | str, value: Operand) -> ast.stmt:
        target = self.name(target, STORE) if isinstance(target, str) else target
        return ast.Assign([target], self.code(value), **self.at)

    def augment(self, target: Target, operator: str, value: Operand) -> ast.stmt:
        return ast.AugAssign(target, _OPERATORS[operator], self.code(value), **self.at)

    def body(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return statements or [ast.Pass(**self.at)]

    def when(
        self, condition: Code, then: list[ast.stmt], otherwise: Sequence[ast.stmt] = ()
    ) -> ast.stmt:
        return ast.If(condition, self.body(then), list(otherwise), **self.at)

    def loop(self, target: Code | str, items: Operand, body: list[ast.stmt]) -> ast.stmt:
        target = self.name(target, STORE) if isinstance(target, str) else target
        return ast.For(target, self.code(items), self.body(body), [], **self.at)

    def throw(self, exception: type[Exception]) -> ast.stmt:
        return ast.Raise(self.code(exception), **self.at)

    def catch(
        self, body: list[ast.stmt], exception: type[Exception], handler: list[ast.stmt]
    ) -> ast.stmt:
        clause = ast.ExceptHandler(self.code(exception), None, self.body(handler), **self.at)
        return ast.Try(self.body(body), [clause], [], [], **self.at)

    def define(self, name: str, parameters: list[str], body: list[ast.stmt]) -> ast.stmt:
        arguments = [ast.arg(parameter, **self.at) for parameter in parameters]
        signature = ast.arguments([], arguments, None, [], [], None, [])
        return ast.FunctionDef(name, signature, self.body(body), [], **self.at)
