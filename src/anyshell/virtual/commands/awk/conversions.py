"""Compiles an expression for the use that is made of it: as a number, a string, a subscript."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable

from . import arrays, values
from .builder import Builder, Code
from .inputs import Column
from .kinds import ANY, FLOAT, INPUT, INTEGER, NUMBERS, TEXT, Kinds
from .layout import column_number
from .runtime import Runtime
from .scopes import Scopes, Slot
from .tree import Node

_NUMBER_CHARACTERS = frozenset("0123456789+-.eE \t\n\v\f\rinfaINFA")
MAY_BE_UNSET = ("variable", "element", "call", "choice", "assign", "held")


def _never_numeric(code: Code) -> bool:
    if isinstance(code, ast.Constant):
        return isinstance(code.value, str) and values.numeric(code.value) is None
    return isinstance(code, ast.JoinedStr) and any(
        isinstance(part, ast.Constant) and not _NUMBER_CHARACTERS.issuperset(str(part.value))
        for part in code.values
    )


class Conversions:
    def __init__(
        self,
        py: Builder,
        runtime: Runtime,
        scopes: Scopes,
        kinds: Kinds,
        value: Callable[[Node], Code],
    ) -> None:
        """`value` compiles an expression in the form of its own kind."""
        self.py, self.runtime, self.scopes, self.kinds = py, runtime, scopes, kinds
        self.kind, self.value = kinds.of, value
        self.notation = runtime.program.notation
        self.is_big = bool(self.notation and self.notation.big)
        self.columns: dict[Column, str] | None = None
        """Inside a record loop that is handed its fields: the local name of each."""
        self.edited_columns: set[int] = set()
        self.fresh_keys: dict[Slot | None, str] = {}
        """In gawk, an integer key in a `for` loop compares as a number until it has once been
        compared or used as a string. For each such loop variable, the local that says so."""
        self._string = runtime.string

    def column(self, form: str, node: Node) -> Code | None:
        number = None if self.columns is None else column_number(node)
        if self.columns is None or number is None:
            return None
        if form != "text" and number in self.edited_columns:
            return None
        if self.notation and form in ("number", "numeric"):
            return None
        return self.py.name(self.columns.setdefault(Column(form, number), self.py.temporary()))

    def convert(self, code: Code, source: int, target: int) -> Code:
        """From the form of one kind to that of a wider one."""
        if source == INTEGER and target != INTEGER:
            if isinstance(code, ast.Constant | ast.BinOp):
                return self.as_float(code, INTEGER)
            return self.py.call(values.widen, code)
        if source == TEXT and target != TEXT and not _never_numeric(code):
            if isinstance(code, ast.Constant):
                return self.py.code(values.Text(code.value))
            return self.py.call(values.tag, code)
        return code

    def stored(self, node: Node, kind: int) -> Code:
        """The expression as a scalar to be kept where values are of the given kind."""
        code = self.value(node)
        if self.scopes.may_be_array(node):
            code = self.py.call(values.scalar, code, node.value or "")
        return self.convert(code, self.kind(node), kind)

    def any(self, node: Node) -> Code:
        """The expression in the most general form. It may be an array."""
        slot = self.scopes.slots.get(node)
        if slot and slot.is_array:
            return self.array(node)
        return self.convert(self.value(node), self.kind(node), ANY)

    def as_number(self, code: Code, kind: int) -> Code:
        if kind in NUMBERS:
            return code
        if self.notation:
            return self.py.call(self.notation.number, code)
        if isinstance(code, ast.Constant):
            return self.py.code(values.number(code.value))
        first, later = self.py.hold(code)
        general = self.py.call(values.number, later)
        if kind == ANY:
            return self.py.choose(self.py.has_type(first, float), later, general)
        digits = self.py.all_of(self.py.method(first, "isdigit"), self.py.method(later, "isascii"))
        return self.py.choose(digits, self.py.call(float, later), general)

    def as_float(self, code: Code, kind: int) -> Code:
        if kind != INTEGER:
            return self.as_number(code, kind)
        if isinstance(code, ast.Constant):
            return self.py.code(values.number(code.value))
        return self.py.operate(code, "+", 0.0)

    def number(self, node: Node) -> Code:
        """An int or a float."""
        kind = self.kind(node)
        column = self.column("number", node) if kind == INPUT else None
        return column or self.as_number(self.value(node), kind)

    def real(self, node: Node) -> Code:
        kind = self.kind(node)
        return self.as_float(self.number(node), kind if kind == INTEGER else FLOAT)

    def integer(self, node: Node) -> Code:
        if self.kind(node) == INTEGER:
            return self.value(node)
        if self.kinds.is_whole(node):
            left, right = map(self.integer, node.args)
            return self.py.operate(left, node.value, right)
        return self.py.call(values.whole, self.number(node))

    def as_string(self, code: Code, kind: int, *template: str) -> Code:
        if kind in (TEXT, INPUT):
            return code
        if kind == INTEGER:
            return self.py.joined([code])
        if kind == FLOAT:
            return self.py.call(self._string, code, *template)
        first, later = self.py.hold(code)
        general = self.py.call(self._string, later, *template)
        return self.py.choose(self.py.has_type(first, str), later, general)

    def string(self, node: Node, *template: str) -> Code:
        """`template` names the variable whose format applies to numbers, if not CONVFMT."""
        if self.scopes.may_be_array(node):
            return self.as_string(self.stored(node, self.kind(node)), self.kind(node), *template)
        if fresh := self.fresh_keys.get(self.scopes.slots.get(node)):
            text = self.as_string(self.value(node), self.kind(node), *template)
            return self.py.after([self.py.bind(fresh, False)], text)
        if template or self.kind(node) != FLOAT or not self.kinds.is_whole(node):
            return self.as_string(self.value(node), self.kind(node), *template)
        return self.py.joined([self.integer(node)])

    def array(self, node: Node, description: str = "") -> Code:
        """`description` is the message for a built-in function's argument that is no array."""
        slot = self.scopes.slots.get(node)
        if node.op == "element":
            base, *subscripts = node.args
            name = root.name if (root := self.scopes.root(node)) else ""
            return self.py.call(arrays.subarray, self.array(base), self.key(base, subscripts), name)
        if slot is None or not (slot.is_array or slot.is_dynamic):
            return self.py.call(
                self.runtime.fail, description or "attempt to use scalar as an array"
            )
        name = f"${slot.name}"
        if slot.is_array:
            return self.py.name(name)
        shown = f"{'parameter ' * slot.local}`{slot.name}'"
        message = description or f"attempt to use scalar {shown} as an array"
        made = self.py.bind(name, self.py.call(arrays.as_array, self.py.name(name), message))
        held = self.py.name(name)
        ready = self.py.all_of(
            self.py.has_type(held, defaultdict), self.py.attribute(held, "default_factory")
        )
        return self.py.choose(ready, held, made)

    def key(self, array: Node, subscripts: list[Node]) -> Code:
        if not self.scopes.shape(array).text_keys:
            if self.kinds.is_whole(subscripts[0]):
                return self.integer(subscripts[0])
            first, later = self.py.hold(self.value(subscripts[0]))
            plain = self.py.all_of(first, self.py.method(later, "is_integer"))
            return self.py.choose(
                plain, self.py.call(int, later), self.py.call(self._odd_key, later)
            )
        if len(subscripts) > 1:
            separator = self.py.name("$SUBSEP")
            parts = [part for node in subscripts for part in (separator, self._key(node, True))]
            return self.py.joined(parts[1:])
        return self._key(subscripts[0], False)

    def _odd_key(self, number: float) -> int | str:
        """The subscript for zero, an unset number or a fraction, which CONVFMT may round."""
        text = self._string(number)
        if not text:
            return values.UNSET_INTEGER
        return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,400}", text) else text

    def _key(self, node: Node, joined: bool) -> Code:
        kind = self.kind(node)
        if node.op == "number" and kind == INTEGER:
            return self.py.code(str(int(node.value)))
        if self.kinds.is_whole(node):
            code = self.integer(node)
            return code if joined else self.py.item(self.runtime.subscripts, code)
        if kind == FLOAT:
            return self.py.item(self.runtime.subscripts, self.value(node))
        return self.as_string(self.value(node), kind) if self.fresh_keys else self.string(node)
