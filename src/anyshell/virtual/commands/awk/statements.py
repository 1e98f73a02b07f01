"""Compiles statements."""

import ast
from typing import NamedTuple

from . import arrays
from .builder import STORE, Code
from .calls import Calls
from .errors import Exit, NextFile, NextRecord
from .expressions import Place, has_effects
from .kinds import FLOAT, INTEGER, TEXT, UNSET_OF
from .tree import NOTHING, Node

Block = list[ast.stmt]


class _Loop(NamedTuple):
    before_next_round: Block
    continued: str = ""  # a switch is a loop of one round; this flags a `continue` inside it


def _same_place(first: Node, second: Node) -> bool:
    return (
        (first.op, first.value, len(first.args)) == (second.op, second.value, len(second.args))
    ) and all(map(_same_place, first.args, second.args))


class Statements:
    def __init__(self, calls: Calls) -> None:
        self.calls, self.expressions, self.forms = calls, calls.expressions, calls.forms
        self.py, self.runtime, self.scopes = calls.py, calls.runtime, calls.scopes
        self.kind = calls.kind
        self.loops: list[_Loop] = []
        self.raises_next = False

    def statement(self, node: Node) -> Block:
        if node is NOTHING:
            return []
        outer, self.py.at = self.py.at, {"lineno": node.line, "col_offset": 0}
        handler = getattr(self, f"_run_{node.op}", None)
        block: Block = handler(node) if handler else [self.py.run(self.expressions.value(node))]
        self.py.at = outer
        return block

    def _run_block(self, node: Node) -> Block:
        return [part for child in node.args for part in self.statement(child)]

    # Assignments

    def _save(self, steps: list[Code], place: Place, new: Code) -> Block:
        saved = self.py.store(place.target, new) if place.target else self.py.run(place.save(new))
        return [*map(self.py.run, steps), saved]

    def _run_assign(self, node: Node) -> Block:
        target, source = node.args
        if (
            source.op == "concat"
            and _same_place(target, source.args[0])
            and not has_effects(source)
        ):
            steps: list[Code] = []
            if (place := self.expressions.place(target, steps)).target:
                return [*map(self.py.run, steps), *self._append(place, source.args[1:])]
        steps = []
        place, new = self.expressions.assignment(node, steps)
        return self._save(steps, place, self.forms.convert(new, self.kind(source), place.kind))

    def _append(self, place: Place, parts: tuple[Node, ...]) -> Block:
        """Python extends a string in place, in linear time, if one local name alone holds it."""
        assert place.target
        added, text = self.py.temporary(), self.py.temporary()
        return [
            self.py.store(added, self.expressions.concatenation(parts)),
            self.py.store(text, self.forms.as_string(place.load, place.kind)),
            self.py.store(place.target, ""),
            self.py.augment(self.py.name(text, STORE), "+", self.py.name(added)),
            self.py.store(
                place.target,
                self.forms.convert(self.expressions.bounded(self.py.name(text)), TEXT, place.kind),
            ),
            self.py.store(text, None),
        ]

    def _run_update(self, node: Node) -> Block:
        steps: list[Code] = []
        place, new = self.expressions.assignment(node, steps)
        if place.target and isinstance(new, ast.BinOp) and new.left is place.load:
            operator = node.value if node.op == "update" else "+"
            return [*map(self.py.run, steps), self.py.augment(place.target, operator, new.right)]
        kind = INTEGER if self.kind(node) == INTEGER else FLOAT
        return self._save(steps, place, self.forms.convert(new, kind, place.kind))

    _run_postfix = _run_update

    def _run_delete(self, node: Node) -> Block:
        base, *subscripts = node.args
        if not subscripts:
            return [self.py.run(self.py.method(self.forms.array(base), "clear"))]
        return [
            self.py.run(
                self.py.method(
                    self.forms.array(base), "pop", self.forms.key(base, subscripts), None
                )
            )
        ]

    # Output

    def _run_print(self, node: Node) -> Block:
        parts: list[Code] = []
        steps: list[Code] = []
        may_change_separator = any(map(has_effects, node.args[2:]))
        for argument in node.args[1:]:
            text = self.forms.string(argument, "$OFMT")
            text = self.py.prepare(text, steps, copy=True) if may_change_separator else text
            parts += text, self.py.name("$OFS")
        return self._output(
            node, self.py.after(steps, self.py.joined([*parts[:-1], self.py.name("$ORS")]))
        )

    def _run_printf(self, node: Node) -> Block:
        return self._output(node, self.calls.formatted("printf", node.args[1:]))

    def _output(self, node: Node, text: Code) -> Block:
        redirections = self.runtime.redirections
        if not node.value:
            return [self.py.run(self.py.call(self.runtime.output.parts.append, text))]
        return [
            self.py.run(
                self.py.call(redirections.print, node.value, self.forms.string(node.args[0]), text)
            )
        ]

    # Control

    def _run_if(self, node: Node) -> Block:
        args = node.args
        branches = []
        for condition, body in zip(args[::2], args[1::2], strict=False):
            self.py.at = {"lineno": condition.line, "col_offset": 0}
            branches.append((self.expressions.condition(condition), self.statement(body)))
        block = self.statement(args[-1]) if len(args) % 2 else []
        for test, then in reversed(branches):
            block = [self.py.when(test, then, block)]
        return block

    def _loop_body(self, body: Node, loop: _Loop) -> Block:
        self.loops.append(loop)
        block = self.statement(body)
        self.loops.pop()
        return block

    def _leave_unless(self, condition: Node) -> Block:
        if condition is NOTHING:
            return []
        return [
            self.py.when(
                self.py.negation(self.expressions.condition(condition)), [ast.Break(**self.py.at)]
            )
        ]

    def _run_for(self, node: Node) -> Block:
        start, condition, step, body = node.args
        before = self.statement(start)
        block = self._leave_unless(condition)
        advance = self.statement(step)
        block += self._loop_body(body, _Loop(advance))
        return [*before, self.py.loop("_", self.runtime.ticks, block + advance)]

    def _run_do(self, node: Node) -> Block:
        body, condition = node.args
        check = self._leave_unless(condition)
        block = self._loop_body(body, _Loop(check))
        return [self.py.loop("_", self.runtime.ticks, block + check)]

    def _run_for_in(self, node: Node) -> Block:
        variable, array, body = node.args
        key = self.py.temporary()
        steps: list[Code] = []
        table = self.py.prepare(self.forms.array(array), steps)
        keys = self.py.call(self.runtime.sorter.keys, table)
        place = self.expressions.place(variable, [])
        block = self._save([], place, self.forms.convert(self.py.name(key), TEXT, place.kind))
        slot, outer = self.scopes.slots[variable], self.forms.fresh_keys
        if self._is_only_compared(variable, body):
            first = self.py.prepare(self.py.call(next, self.py.call(iter, table), ""), steps)
            self.forms.fresh_keys = {**outer, slot: self.py.temporary()}
            is_integer = self.py.call(arrays.is_integer_key, first, self.py.name(key))
            block.append(self.py.store(self.forms.fresh_keys[slot], is_integer))
        block += self._loop_body(body, _Loop([]))
        self.forms.fresh_keys = outer
        target = self.py.tuple_of([self.py.name(key, STORE), self.py.name("_", STORE)], STORE)
        rounds = self.py.call(zip, keys, self.runtime.ticks)
        return [*map(self.py.run, steps), self.py.loop(target, rounds, block)]

    def _is_only_compared(self, variable: Node, body: Node) -> bool:
        """Whether a loop's body compares its variable, and never assigns to it."""
        nodes = list(body.walk())
        uses = {node for node in nodes if _same_place(node, variable)}
        compared = any(node.op == "compare" and uses.intersection(node.args) for node in nodes)
        return compared and uses.isdisjoint(self.calls.unit.written)

    def _run_switch(self, node: Node) -> Block:
        subject, labels, bodies = node.args[0], node.args[1::2], node.args[2::2]
        chosen, loop = self.py.temporary(), _Loop([], self.py.temporary())
        held = Node("held", node.line, self.py.temporary(), subject)
        block = [
            self.py.store(held.value, self.expressions.value(subject)),
            self.py.store(loop.continued, False),
        ]
        block.append(
            self.py.store(chosen, labels.index(NOTHING) if NOTHING in labels else len(labels))
        )
        tests = []
        for position, label in enumerate(labels):
            if label is not NOTHING:
                is_regex = label.op.endswith("regex")
                test = Node("match", 0, False, held, label) if is_regex else None
                found = self.expressions.condition(test or Node("compare", 0, "==", held, label))
                tests.append(
                    self.py.all_of(found, self.py.after([self.py.bind(chosen, position)], True))
                )
        block.append(self.py.run(self.py.any_of(*tests, None)))
        cases = [
            self.py.when(
                self.py.test(self.py.name(chosen), "<=", position), self._loop_body(body, loop)
            )
            for position, body in enumerate(bodies)
        ]
        block.append(self.py.loop("_", (None,), cases))
        if any(not outer.continued for outer in self.loops):
            block.append(self.py.when(self.py.name(loop.continued), self._run_continue(node)))
        return block

    def _run_break(self, node: Node) -> Block:
        return [ast.Break(**self.py.at)]

    def _run_continue(self, node: Node) -> Block:
        loop = self.loops[-1]
        if loop.continued:
            return [self.py.store(loop.continued, True), ast.Break(**self.py.at)]
        return [*loop.before_next_round, ast.Continue(**self.py.at)]

    def _run_next(self, node: Node) -> Block:
        if self.calls.unit is self.scopes.main and not self.loops:
            return [ast.Continue(**self.py.at)]
        self.raises_next = True
        return [self.py.throw(NextRecord)]

    def _run_nextfile(self, node: Node) -> Block:
        return [self.py.throw(NextFile)]

    def _run_exit(self, node: Node) -> Block:
        if node.args[0] is NOTHING:
            return [self.py.throw(Exit)]
        status = self.py.operate(self.forms.integer(node.args[0]), "&", 255)
        return [
            self.py.store(self.py.attribute(self.runtime, "status", STORE), status),
            self.py.throw(Exit),
        ]

    def _run_return(self, node: Node) -> Block:
        kind, given = self.calls.unit.result.kind, node.args[0]
        result = (
            self.py.code(UNSET_OF[kind]) if given is NOTHING else self.forms.stored(given, kind)
        )
        return [ast.Return(result, **self.py.at)]
