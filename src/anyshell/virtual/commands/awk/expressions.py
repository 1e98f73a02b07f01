"""Compiles operators, tests, fields and assignments."""

import ast
import re
from collections.abc import Callable
from functools import partial, reduce
from operator import add, setitem
from typing import NamedTuple

from anyshell.virtual.patterns import Regex

from . import arithmetic, arrays, notations, values
from .builder import STORE, Builder, Code, Target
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


class Expressions:
    def __init__(self, py: Builder, runtime: Runtime, scopes: Scopes, kinds: Kinds) -> None:
        self.py, self.runtime, self.scopes, self.kind = py, runtime, scopes, kinds.of
        self.forms = Conversions(py, runtime, scopes, kinds, self.value)
        self.delegates: dict[str, Callable[[Node], Code]] = {}
        """What compiles the kinds of node that are not known here, such as calls."""
        self._record = runtime.record
        self._folds_case = "IGNORECASE" in scopes.globals
        self._edits_fields = any(
            changes_record(target) for unit in scopes.units for target in unit.written
        )
        self.keeps_strings = self._edits_fields and tests_fields(scopes)

    def value(self, node: Node) -> Code:
        if node.op in TESTS:
            return self.py.choose(self.condition(node), 1, 0)
        handler = self.delegates.get(node.op) or getattr(self, f"_value_of_{node.op}")
        return handler(node)

    def _value_of_held(self, node: Node) -> Code:
        return self.py.name(node.value)

    def _value_of_number(self, node: Node) -> Code:
        return self.py.code(int(node.value) if self.kind(node) == INTEGER else node.value)

    def _value_of_string(self, node: Node) -> Code:
        return self.py.code(node.value)

    def _value_of_typed_regex(self, node: Node) -> Code:
        self.constant_regex(node)
        return self.py.code(values.TypedRegex(node.value))

    def _value_of_variable(self, node: Node) -> Code:
        if node.value == "NF":
            return self.forms.column("text", node) or self.py.call(len, self._fields())
        if self.scopes.slots[node].is_array:
            return self.py.call(values.scalar, self.py.name(f"${node.value}"), node.value)
        return self.py.name(f"${node.value}")

    def _value_of_element(self, node: Node) -> Code:
        base, *subscripts = node.args
        return self.py.item(self.forms.array(base), self.forms.key(base, subscripts))

    def _value_of_choice(self, node: Node) -> Code:
        condition, then, otherwise = node.args
        kind = self.kind(node)
        return self.py.choose(
            self.condition(condition),
            self.forms.stored(then, kind),
            self.forms.stored(otherwise, kind),
        )

    def _value_of_negate(self, node: Node) -> Code:
        return self.py.negative(self.forms.real(node.args[0]))

    def _value_of_plus(self, node: Node) -> Code:
        number = self.forms.number(node.args[0])
        return (
            self.py.operate(number, "+", 0.0)
            if self.forms.is_big
            else self.py.operate(number, "*", 1.0)
        )

    def _value_of_sum(self, node: Node) -> Code:
        plus = partial(notations.calculate, "+") if self.forms.is_big else add
        return self.py.call(reduce, plus, self.py.tuple_of(list(map(self.forms.real, node.args))))

    def _value_of_concat(self, node: Node) -> Code:
        return self.concatenation(node.args)

    def concatenation(self, nodes: tuple[Node, ...]) -> Code:
        parts = list(map(self.forms.string, nodes))
        unbounded = [
            part
            for part in nodes
            if part.op != "string" and self.kind(part) not in NUMBERS
            if part.op != "field" or self._edits_fields
        ]
        if len(unbounded) > 3:  # measuring the result would come too late
            return self.py.call(self.runtime.concatenate, *parts)
        text = self.py.joined(parts)
        return self.bounded(text) if len(unbounded) > 1 else text

    def bounded(self, text: Code) -> Code:
        """For a string that could double each time round."""
        first, later = self.py.hold(text)
        small = self.py.test(self.py.call(len, first), "<", LARGE_TEXT)
        return self.py.choose(small, later, self.py.call(self.runtime.bounded, later))

    def _value_of_arithmetic(self, node: Node) -> Code:
        left, right = node.args
        return self.calculate(node, self.forms.number(left), self.forms.number(right))

    def calculate(self, node: Node, left: Code, right: Code) -> Code:
        """The arithmetic of a node, given its operands as ints or floats."""
        operator = node.value
        left_kind, right_kind = (INTEGER if self.kind(n) == INTEGER else FLOAT for n in node.args)
        if self.kind(node) == FLOAT:
            if self.forms.is_big:
                return self.py.call(notations.calculate, operator, left, right)
            if isinstance(right, ast.Constant) or operator == "^":
                right, right_kind = self.forms.as_float(right, right_kind), FLOAT
            if isinstance(left, ast.Constant) or operator in "^%" or right_kind == INTEGER:
                left = self.forms.as_float(left, left_kind)
        if operator == "^":
            return self.py.call(arithmetic.power, left, right)
        if operator != "%":
            return self.py.operate(left, operator, right)
        steps: list[Code] = []
        left = self.py.prepare(left, steps, copy=not isinstance(right, ast.Constant | ast.Name))
        right = self.py.prepare(right, steps)
        general = self.py.call(arithmetic.remainder, left, right)
        if self.kind(node) == INTEGER:
            general = self.py.call(int, general)
        positive = self.py.all_of(self.py.test(left, ">=", 0), self.py.test(right, ">", 0))
        return self.py.after(
            steps, self.py.choose(positive, self.py.operate(left, "%", right), general)
        )

    # Fields

    def _fields(self) -> Code:
        return self.py.any_of(
            self.py.attribute(self._record, "fields"), self.py.method(self._record, "split")
        )

    def _value_of_field(self, node: Node) -> Code:
        number = column_number(node)
        if column := self.forms.column("text" if number else "record", node):
            return column
        if number == 0:
            text = self.py.attribute(self._record, "text")
            return self.py.any_of(text, self.py.method(self._record, "join"))
        steps: list[Code] = []
        index = self.py.prepare(self.forms.integer(node.args[0]), steps)
        first, fields = self.py.hold(self._fields())
        present = self.py.test(index, "<=", self.py.call(len, first))
        index_is_constant = number is not None and number != LAST_FIELD
        if not index_is_constant:
            present = self.py.all_of(self.py.test(index, ">", 0), present)
        found = self.py.item(fields, self.py.operate(index, "-", 1))
        absent = "" if index_is_constant else self.py.method(self._record, "get", index)
        return self.py.after(steps, self.py.choose(present, found, absent))

    # Tests

    def condition(self, node: Node) -> Code:
        """Code that is true or false, whatever its value."""
        op, args = node.op, node.args
        if op == "and":
            return self.py.all_of(*map(self.condition, args))
        if op == "or":
            return self.py.any_of(*map(self.condition, args))
        if op == "not":
            return self.py.negation(self.condition(args[0]))
        if op == "compare":
            return self.compare(node.value, *args)
        if op == "regex":
            return self.matches(self.value(whole_record(node.line)), node)
        if op == "match":
            found = self.matches(self.forms.string(args[0]), args[1])
            return self.py.negation(found) if node.value else found
        if op == "in":
            return self.py.test(
                self.forms.key(args[0], list(args[1:])), "in", self.forms.array(args[0])
            )
        code = self.value(node)
        return self.py.call(values.truth, code) if self.kind(node) in (INPUT, ANY) else code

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
            return self.py.code(regex)
        text = node.value if node.op in _REGEXES else self.forms.string(node)
        return self.py.item(self.runtime.regexes, text)

    def matches(self, subject: Code, pattern: Node) -> Code:
        regex = self.fixed_regex(pattern)
        if regex is None:
            return self.py.method(self.regex(pattern), "test", subject)
        if regex.literal is not None:
            return self.py.test(regex.literal, "in", subject)
        engine, suits, later = self.direct(regex, subject, positions=False)
        return self.py.choose(
            suits, self.py.call(engine.search, later), self.py.call(regex.test, later)
        )

    def direct(
        self, regex: Regex, subject: Code, *, positions: bool
    ) -> tuple[re.Pattern[str], Code, Code]:
        """A regex's bare engine, whether it suits the subject, and the subject again."""
        engine, longest, ascii_only = regex.direct(positions)
        first, later = self.py.hold(subject)
        short = self.py.test(self.py.call(len, first), "<=", min(longest, LARGE_TEXT))
        if ascii_only:
            return engine, self.py.all_of(short, self.py.method(later, "isascii")), later
        return engine, short, later

    def folded(self, text: Code) -> Code:
        return self.py.call(self.runtime.fold, text) if self._folds_case else text

    def compare(self, relation: str, left: Node, right: Node) -> Code:
        kinds = self.kind(left), self.kind(right)
        if kinds[0] in NUMBERS and kinds[1] in NUMBERS:
            # Python is quickest to compare two of a type.
            first, second = (
                self.forms.real(side)
                if side.op == "number" and FLOAT in kinds
                else self.value(side)
                for side in (left, right)
            )
            return self.py.test(first, relation, second)
        fresh = [self.forms.fresh_keys.get(self.scopes.slots.get(side)) for side in (left, right)]
        if (kinds == (TEXT, TEXT) and not all(fresh)) or any(
            self.kind(side) == TEXT and side.op not in MAY_BE_UNSET for side in (left, right)
        ):
            texts = self.folded(self.forms.string(left)), self.folded(self.forms.string(right))
            return self.py.test(texts[0], relation, texts[1])
        steps: list[Code] = []
        checks, numbers, strings = [], [], []
        for side, kind, flag in zip((left, right), kinds, fresh, strict=True):
            copy = side is left and side.op in ("variable", "field") and has_effects(right)
            held = self.py.prepare(self.value(side), steps, copy=copy)
            strings.append(self.folded(self.forms.as_string(held, kind)))
            if flag:
                checks.append(self.py.prepare(self.py.name(flag), steps, copy=True))
                steps.append(self.py.bind(flag, False))
                held = self.py.call(values.number, held)
            elif kind not in NUMBERS:
                first, held = self.py.hold(
                    self.forms.column("numeric", side) or self._numeric(held, kind)
                )
                checks.append(self.py.test(first, "is not", None))
            numbers.append(self.forms.as_float(held, kind) if side.op == "number" else held)
        by_number = self.py.test(numbers[0], relation, numbers[1])
        by_string = self.py.test(strings[0], relation, strings[1])
        return self.py.after(steps, self.py.choose(self.py.all_of(*checks), by_number, by_string))

    def _numeric(self, held: Code, kind: int) -> Code:
        if kind == TEXT:
            return self.py.choose(self.py.test(held, "is", values.UNSET_TEXT), 0.0, None)
        general = self.py.call((self.forms.notation or values).numeric, held)
        return (
            self.py.choose(self.py.has_type(held, float), held, general) if kind == ANY else general
        )

    # Assignments

    def place(self, node: Node, steps: list[Code]) -> Place:
        if node.op == "field":
            return self._field_place(node, steps)
        kind = self.kind(node)
        if node.op == "element":
            base, *subscripts = node.args
            array = self.py.prepare(self.forms.array(base), steps)
            key = self.py.prepare(self.forms.key(base, subscripts), steps)
            load: Code = self.py.item(array, key)
            if self.scopes.shape(node).nested and (root := self.scopes.root(node)):
                name = root.name
                return Place(
                    kind, load, lambda new: self.py.call(arrays.store, array, key, name, new), load
                )
            target = self.py.item(array, key, STORE)
            return Place(
                kind, load, lambda new: self.py.call(setitem, array, key, new), load, target
            )
        name, load = node.value, self.value(node)
        slot = self.scopes.slots[node]
        if name in SPECIALS:
            return Place(
                ANY, load, lambda new: self.py.call(self.runtime.set_special, name, new), load
            )
        if slot.is_array or slot.is_dynamic:
            check = [self.py.call(values.scalar, load, name)]
            return Place(
                kind, load, lambda new: self.py.bind(f"${name}", self.py.after(check, new)), load
            )
        return Place(
            kind,
            load,
            lambda new: self.py.bind(f"${name}", new),
            load,
            self.py.name(f"${name}", STORE),
        )

    def _field_place(self, node: Node, steps: list[Code]) -> Place:
        index = self.py.prepare(self.forms.integer(node.args[0]), steps)
        constant = isinstance(index, ast.Constant)
        load = self.value(node) if constant else self.py.method(self._record, "get", index)

        def save(new: Code) -> Code:
            if isinstance(new, ast.Call) and self.py.is_object(new.func, values.tag):
                new = new if self.keeps_strings else new.args[0]
            if column_number(node) == 0:
                return self.py.method(self._record, "set_text", self.forms.as_string(new, ANY))
            if isinstance(load, ast.Name):
                return self.py.bind(load.id, new)
            return self.py.method(self._record, "set", index, new)

        touch = load if isinstance(load, ast.Name) else self.py.method(self._record, "reach", index)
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
            self.forms.stored(source, self.kind(source))
            if node.op == "assign"
            else self.forms.number(source)
        )
        if early:
            code = self.py.prepare(code, steps, copy=True)
        place = self.place(target, steps)
        if node.op == "update":
            code = self.calculate(node, self.forms.as_number(place.load, self.kind(target)), code)
        return place, code

    def _value_of_assign(self, node: Node) -> Code:
        steps: list[Code] = []
        place, code = self.assignment(node, steps)
        held = self.py.prepare(code, steps)
        return self.py.after(
            [*steps, place.save(self.forms.convert(held, self.kind(node), place.kind))], held
        )

    _value_of_update = _value_of_assign

    def _value_of_postfix(self, node: Node) -> Code:
        steps: list[Code] = []
        place, kind = self.place(node.args[0], steps), self.kind(node)
        old = self.forms.as_number(place.load, self.kind(node.args[0]))
        # Adding nothing turns an unset value into a plain zero.
        old = self.py.prepare(self.py.operate(old, "+", 0 if kind == INTEGER else 0.0), steps)
        new = self.forms.convert(self.py.operate(old, "+", node.value), kind, place.kind)
        return self.py.after([*steps, place.save(new)], old)

    def _value_of_getline(self, node: Node) -> Code:
        target, source = node.args
        runtime = self.runtime
        steps: list[Code] = []
        if node.value:
            name = self.py.prepare(self.forms.string(source), steps)
            read = self.py.call(runtime.redirections.getline, node.value, name)
        else:
            read = self.py.call(runtime.input.getline)
        place = self.place(target, steps)
        steps.append(place.touch)
        first, status = self.py.hold(read)
        saved = self.py.after([place.save(self.py.attribute(runtime, "line"))], 1)
        return self.py.after(steps, self.py.choose(self.py.test(first, ">", 0), saved, status))
