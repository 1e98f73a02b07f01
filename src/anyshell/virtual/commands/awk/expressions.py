"""Compiles operators, tests, fields and assignments."""

import ast
import re
from collections.abc import Callable
from functools import reduce
from operator import add, setitem
from typing import NamedTuple

from anyshell.virtual.patterns import Regex

from . import arithmetic, arrays, values
from .builder import STORE, Code, Target
from .conversions import MAY_BE_UNSET, Conversions
from .errors import Fatal, Rejected
from .kinds import ANY, FLOAT, INPUT, INTEGER, NUMBERS, SPECIALS, TESTS, TEXT, Kinds
from .layout import changes_record, column_number, tests_fields
from .parser import whole_record
from .runtime import Runtime
from .scopes import Scopes
from .splitters import LAST_FIELD
from .tree import Node
from .values import LARGE_TEXT

_EFFECTS = ("assign", "update", "postfix", "getline", "call", "indirect")
_EFFECTIVE_BUILTINS = ("sub", "gsub", "split", "patsplit", "match", "asort", "asorti")
_REGEXES = ("regex", "typed_regex")


class Place(NamedTuple):
    """Something to assign to, with its subscripts or field number already worked out."""

    kind: int
    load: Code
    save: Callable[[Code], Code]
    touch: Code  # brings it into being, for what may or may not go on to assign
    target: Target | None = None  # where a plain Python assignment will do


def has_effects(node: Node) -> bool:
    return any(
        part.op in _EFFECTS or (part.op == "builtin" and part.value in _EFFECTIVE_BUILTINS)
        for part in node.walk()
    )


class Expressions(Conversions):
    def __init__(self, runtime: Runtime, scopes: Scopes, kinds: Kinds) -> None:
        super().__init__(runtime, scopes, kinds)
        self._record = runtime.record
        self._folds_case = "IGNORECASE" in scopes.globals
        self._edits_fields = any(
            changes_record(target) for unit in scopes.units for target in unit.written
        )
        self.keeps_strings = self._edits_fields and tests_fields(scopes)

    def value(self, node: Node) -> Code:
        if node.op in TESTS:
            return self.choose(self.condition(node), 1, 0)
        code: Code = getattr(self, f"_value_of_{node.op}")(node)
        return code

    def _value_of_number(self, node: Node) -> Code:
        return self.code(int(node.value) if self.kind(node) == INTEGER else node.value)

    def _value_of_string(self, node: Node) -> Code:
        return self.code(node.value)

    def _value_of_typed_regex(self, node: Node) -> Code:
        self.constant_regex(node)
        return self.code(values.TypedRegex(node.value))

    def _value_of_variable(self, node: Node) -> Code:
        if node.value == "NF":
            return self.column("text", node) or self.call(len, self._fields())
        if self.scopes.slots[node].is_array:
            return self.call(values.scalar, self.name(f"${node.value}"), node.value)
        return self.name(f"${node.value}")

    def _value_of_element(self, node: Node) -> Code:
        base, *subscripts = node.args
        return self.item(self.array(base), self.key(base, subscripts))

    def _value_of_choice(self, node: Node) -> Code:
        condition, then, otherwise = node.args
        kind = self.kind(node)
        return self.choose(
            self.condition(condition), self.stored(then, kind), self.stored(otherwise, kind)
        )

    def _value_of_negate(self, node: Node) -> Code:
        return self.negative(self.real(node.args[0]))

    def _value_of_plus(self, node: Node) -> Code:
        return self.operate(self.number(node.args[0]), "*", 1.0)

    def _value_of_sum(self, node: Node) -> Code:
        return self.call(reduce, add, self.tuple_of(list(map(self.real, node.args))))

    def _value_of_concat(self, node: Node) -> Code:
        return self.concatenation(node.args)

    def concatenation(self, nodes: tuple[Node, ...]) -> Code:
        parts = list(map(self.string, nodes))
        unbounded = [
            part
            for part in nodes
            if part.op != "string" and self.kind(part) not in NUMBERS
            if part.op != "field" or self._edits_fields
        ]
        if len(unbounded) > 3:  # measuring the result would come too late
            return self.call(self.runtime.concatenate, *parts)
        text = self.joined(parts)
        return self.bounded(text) if len(unbounded) > 1 else text

    def bounded(self, text: Code) -> Code:
        """For a string that could double each time round."""
        first, later = self.hold(text)
        small = self.test(self.call(len, first), "<", LARGE_TEXT)
        return self.choose(small, later, self.call(self.runtime.bounded, later))

    def _value_of_arithmetic(self, node: Node) -> Code:
        left, right = node.args
        return self.calculate(node, self.number(left), self.number(right))

    def calculate(self, node: Node, left: Code, right: Code) -> Code:
        """The arithmetic of a node, given its operands as ints or floats."""
        operator = node.value
        left_kind, right_kind = (INTEGER if self.kind(n) == INTEGER else FLOAT for n in node.args)
        if self.kind(node) == FLOAT:
            if isinstance(right, ast.Constant) or operator == "^":
                right, right_kind = self.as_float(right, right_kind), FLOAT
            if isinstance(left, ast.Constant) or operator in "^%" or right_kind == INTEGER:
                left = self.as_float(left, left_kind)
        if operator == "^":
            return self.call(arithmetic.power, left, right)
        if operator != "%":
            return self.operate(left, operator, right)
        steps: list[Code] = []
        left = self.prepare(left, steps, copy=not isinstance(right, ast.Constant | ast.Name))
        right = self.prepare(right, steps)
        general = self.call(arithmetic.remainder, left, right)
        if self.kind(node) == INTEGER:
            general = self.call(int, general)
        positive = self.all_of(self.test(left, ">=", 0), self.test(right, ">", 0))
        return self.after(steps, self.choose(positive, self.operate(left, "%", right), general))

    # Fields

    def _fields(self) -> Code:
        return self.any_of(
            self.attribute(self._record, "fields"), self.method(self._record, "split")
        )

    def _value_of_field(self, node: Node) -> Code:
        number = column_number(node)
        if column := self.column("text" if number else "record", node):
            return column
        if number == 0:
            text = self.attribute(self._record, "text")
            return self.any_of(text, self.method(self._record, "join"))
        steps: list[Code] = []
        index = self.prepare(self.integer(node.args[0]), steps)
        first, fields = self.hold(self._fields())
        present = self.test(index, "<=", self.call(len, first))
        index_is_constant = number is not None and number != LAST_FIELD
        if not index_is_constant:
            present = self.all_of(self.test(index, ">", 0), present)
        found = self.item(fields, self.operate(index, "-", 1))
        absent = "" if index_is_constant else self.method(self._record, "get", index)
        return self.after(steps, self.choose(present, found, absent))

    # Tests

    def condition(self, node: Node) -> Code:
        """Code that is true or false, whatever its value."""
        op, args = node.op, node.args
        if op == "and":
            return self.all_of(*map(self.condition, args))
        if op == "or":
            return self.any_of(*map(self.condition, args))
        if op == "not":
            return self.negation(self.condition(args[0]))
        if op == "compare":
            return self.compare(node.value, *args)
        if op == "regex":
            return self.matches(self.value(whole_record(node.line)), node)
        if op == "match":
            found = self.matches(self.string(args[0]), args[1])
            return self.negation(found) if node.value else found
        if op == "in":
            return self.test(self.key(args[0], list(args[1:])), "in", self.array(args[0]))
        code = self.value(node)
        return self.call(values.truth, code) if self.kind(node) in (INPUT, ANY) else code

    def constant_regex(self, node: Node) -> Regex:
        try:
            regex: Regex = self.runtime.regexes[node.value]
            self.runtime.check_escapes(node.value, node.line)
        except Fatal as error:
            reason = str(error).removeprefix("invalid regexp: ")
            raise Rejected(f"{self.runtime.program.locate(node.line)}error: {reason}") from None
        return regex

    def fixed_regex(self, node: Node) -> Regex | None:
        """The regex that a node stands for, if that is known before running."""
        if node.op in _REGEXES:
            regex = self.constant_regex(node)
            return None if self._folds_case else regex
        return None

    def regex(self, node: Node) -> Code:
        if regex := self.fixed_regex(node):
            return self.code(regex)
        text = node.value if node.op in _REGEXES else self.string(node)
        return self.item(self.runtime.regexes, text)

    def matches(self, subject: Code, pattern: Node) -> Code:
        regex = self.fixed_regex(pattern)
        if regex is None:
            return self.method(self.regex(pattern), "test", subject)
        if regex.literal is not None:
            return self.test(regex.literal, "in", subject)
        engine, suits, later = self.direct(regex, subject, positions=False)
        return self.choose(suits, self.call(engine.search, later), self.call(regex.test, later))

    def direct(
        self, regex: Regex, subject: Code, *, positions: bool
    ) -> tuple[re.Pattern[str], Code, Code]:
        """A regex's bare engine, whether it suits the subject, and the subject again."""
        engine, longest, ascii_only = regex.direct(positions)
        first, later = self.hold(subject)
        short = self.test(self.call(len, first), "<=", min(longest, LARGE_TEXT))
        if ascii_only:
            return engine, self.all_of(short, self.method(later, "isascii")), later
        return engine, short, later

    def folded(self, text: Code) -> Code:
        return self.call(self.runtime.fold, text) if self._folds_case else text

    def compare(self, relation: str, left: Node, right: Node) -> Code:
        kinds = self.kind(left), self.kind(right)
        if kinds[0] in NUMBERS and kinds[1] in NUMBERS:
            # Python is quickest to compare two of a type.
            first, second = (
                self.real(side) if side.op == "number" and FLOAT in kinds else self.value(side)
                for side in (left, right)
            )
            return self.test(first, relation, second)
        fresh = [self.fresh_keys.get(self.scopes.slots.get(side)) for side in (left, right)]
        if (kinds == (TEXT, TEXT) and not all(fresh)) or any(
            self.kind(side) == TEXT and side.op not in MAY_BE_UNSET for side in (left, right)
        ):
            texts = self.folded(self.string(left)), self.folded(self.string(right))
            return self.test(texts[0], relation, texts[1])
        steps: list[Code] = []
        checks, numbers, strings = [], [], []
        for side, kind, flag in zip((left, right), kinds, fresh, strict=True):
            copy = side is left and side.op in ("variable", "field") and has_effects(right)
            held = self.prepare(self.value(side), steps, copy=copy)
            strings.append(self.folded(self.as_string(held, kind)))
            if flag:
                checks.append(self.prepare(self.name(flag), steps, copy=True))
                steps.append(self.bind(flag, False))
                held = self.call(values.number, held)
            elif kind not in NUMBERS:
                first, held = self.hold(self.column("numeric", side) or self._numeric(held, kind))
                checks.append(self.test(first, "is not", None))
            numbers.append(self.as_float(held, kind) if side.op == "number" else held)
        by_number = self.test(numbers[0], relation, numbers[1])
        by_string = self.test(strings[0], relation, strings[1])
        return self.after(steps, self.choose(self.all_of(*checks), by_number, by_string))

    def _numeric(self, held: Code, kind: int) -> Code:
        if kind == TEXT:
            return self.choose(self.test(held, "is", values.UNSET_TEXT), 0.0, None)
        general = self.call(values.numeric, held)
        return self.choose(self.has_type(held, float), held, general) if kind == ANY else general

    # Assignments

    def place(self, node: Node, steps: list[Code]) -> Place:
        if node.op == "field":
            return self._field_place(node, steps)
        kind = self.kind(node)
        if node.op == "element":
            base, *subscripts = node.args
            array = self.prepare(self.array(base), steps)
            key = self.prepare(self.key(base, subscripts), steps)
            load: Code = self.item(array, key)
            if self.scopes.shape(node).nested and (root := self.scopes.root(node)):
                name = root.name
                return Place(
                    kind, load, lambda new: self.call(arrays.store, array, key, name, new), load
                )
            target = self.item(array, key, STORE)
            return Place(kind, load, lambda new: self.call(setitem, array, key, new), load, target)
        name, load = node.value, self.value(node)
        slot = self.scopes.slots[node]
        if name in SPECIALS:
            return Place(
                ANY, load, lambda new: self.call(self.runtime.set_special, name, new), load
            )
        if slot.is_array or slot.is_dynamic:
            check = [self.call(values.scalar, load, name)]
            return Place(
                kind, load, lambda new: self.bind(f"${name}", self.after(check, new)), load
            )
        return Place(
            kind, load, lambda new: self.bind(f"${name}", new), load, self.name(f"${name}", STORE)
        )

    def _field_place(self, node: Node, steps: list[Code]) -> Place:
        index = self.prepare(self.integer(node.args[0]), steps)
        constant = isinstance(index, ast.Constant)
        load = self.value(node) if constant else self.method(self._record, "get", index)

        def save(new: Code) -> Code:
            if isinstance(new, ast.Call) and self.is_object(new.func, values.tag):
                new = new if self.keeps_strings else new.args[0]
            if column_number(node) == 0:
                return self.method(self._record, "set_text", self.as_string(new, ANY))
            if isinstance(load, ast.Name):
                return self.bind(load.id, new)
            return self.method(self._record, "set", index, new)

        touch = load if isinstance(load, ast.Name) else self.method(self._record, "reach", index)
        return Place(ANY, load, save, touch)

    def assignment(self, node: Node, steps: list[Code]) -> tuple[Place, Code]:
        """The place that an assignment of any sort changes, and its new value."""
        target = node.args[0]
        if node.op == "postfix":
            node = Node("update", node.line, "+", target, Node("number", 0, float(node.value)))
        source = node.args[1]
        # The right side is worked out first.
        early = source.op not in ("number", "string") and (
            has_effects(target) or (has_effects(source) and (target.args or node.op == "update"))
        )
        code = (
            self.stored(source, self.kind(source)) if node.op == "assign" else self.number(source)
        )
        if early:
            code = self.prepare(code, steps, copy=True)
        place = self.place(target, steps)
        if node.op == "update":
            code = self.calculate(node, self.as_number(place.load, self.kind(target)), code)
        return place, code

    def _value_of_assign(self, node: Node) -> Code:
        steps: list[Code] = []
        place, code = self.assignment(node, steps)
        held = self.prepare(code, steps)
        return self.after(
            [*steps, place.save(self.convert(held, self.kind(node), place.kind))], held
        )

    _value_of_update = _value_of_assign

    def _value_of_postfix(self, node: Node) -> Code:
        steps: list[Code] = []
        place, kind = self.place(node.args[0], steps), self.kind(node)
        old = self.as_number(place.load, self.kind(node.args[0]))
        # Adding nothing turns an unset value into a plain zero.
        old = self.prepare(self.operate(old, "+", 0 if kind == INTEGER else 0.0), steps)
        new = self.convert(self.operate(old, "+", node.value), kind, place.kind)
        return self.after([*steps, place.save(new)], old)

    def _value_of_getline(self, node: Node) -> Code:
        target, source = node.args
        runtime = self.runtime
        steps: list[Code] = []
        if node.value:
            name = self.prepare(self.string(source), steps)
            read = self.call(runtime.redirections.getline, node.value, name)
        else:
            read = self.call(runtime.input.getline)
        place = self.place(target, steps)
        steps.append(place.touch)
        first, status = self.hold(read)
        saved = self.after([place.save(self.attribute(runtime, "line"))], 1)
        return self.after(steps, self.choose(self.test(first, ">", 0), saved, status))
