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


class Statements(Calls):
    loops: list[_Loop]
    raises_next = False

    def statement(self, node: Node) -> Block:
        if node is NOTHING:
            return []
        outer, self.at = self.at, {"lineno": node.line, "col_offset": 0}
        handler = getattr(self, f"_run_{node.op}", None)
        block: Block = handler(node) if handler else [self.run(self.value(node))]
        self.at = outer
        return block

    def _run_block(self, node: Node) -> Block:
        return [part for child in node.args for part in self.statement(child)]

    # Assignments

    def _save(self, steps: list[Code], place: Place, new: Code) -> Block:
        saved = self.store(place.target, new) if place.target else self.run(place.save(new))
        return [*map(self.run, steps), saved]

    def _run_assign(self, node: Node) -> Block:
        target, source = node.args
        if (
            source.op == "concat"
            and _same_place(target, source.args[0])
            and not has_effects(source)
        ):
            steps: list[Code] = []
            if (place := self.place(target, steps)).target:
                return [*map(self.run, steps), *self._append(place, source.args[1:])]
        steps = []
        place, new = self.assignment(node, steps)
        return self._save(steps, place, self.convert(new, self.kind(source), place.kind))

    def _append(self, place: Place, parts: tuple[Node, ...]) -> Block:
        """Python extends a string in place, in linear time, if one local name alone holds it."""
        assert place.target
        added, text = self.temporary(), self.temporary()
        return [
            self.store(added, self.concatenation(parts)),
            self.store(text, self.as_string(place.load, place.kind)),
            self.store(place.target, ""),
            self.augment(self.name(text, STORE), "+", self.name(added)),
            self.store(place.target, self.convert(self.bounded(self.name(text)), TEXT, place.kind)),
            self.store(text, None),
        ]

    def _run_update(self, node: Node) -> Block:
        steps: list[Code] = []
        place, new = self.assignment(node, steps)
        if place.target and isinstance(new, ast.BinOp) and new.left is place.load:
            operator = node.value if node.op == "update" else "+"
            return [*map(self.run, steps), self.augment(place.target, operator, new.right)]
        kind = INTEGER if self.kind(node) == INTEGER else FLOAT
        return self._save(steps, place, self.convert(new, kind, place.kind))

    _run_postfix = _run_update

    def _run_delete(self, node: Node) -> Block:
        base, *subscripts = node.args
        if not subscripts:
            return [self.run(self.method(self.array(base), "clear"))]
        return [self.run(self.method(self.array(base), "pop", self.key(base, subscripts), None))]

    # Output

    def _run_print(self, node: Node) -> Block:
        parts: list[Code] = []
        steps: list[Code] = []
        may_change_separator = any(map(has_effects, node.args[2:]))
        for argument in node.args[1:]:
            text = self.string(argument, "$OFMT")
            text = self.prepare(text, steps, copy=True) if may_change_separator else text
            parts += text, self.name("$OFS")
        return self._output(node, self.after(steps, self.joined([*parts[:-1], self.name("$ORS")])))

    def _run_printf(self, node: Node) -> Block:
        return self._output(node, self.formatted("printf", node.args[1:]))

    def _output(self, node: Node, text: Code) -> Block:
        redirections = self.runtime.redirections
        if not node.value:
            return [self.run(self.call(redirections.output.parts.append, text))]
        return [
            self.run(self.call(redirections.print, node.value, self.string(node.args[0]), text))
        ]

    # Control

    def _run_if(self, node: Node) -> Block:
        args = node.args
        branches = []
        for condition, body in zip(args[::2], args[1::2], strict=False):
            self.at = {"lineno": condition.line, "col_offset": 0}
            branches.append((self.condition(condition), self.statement(body)))
        block = self.statement(args[-1]) if len(args) % 2 else []
        for test, then in reversed(branches):
            block = [self.when(test, then, block)]
        return block

    def _loop_body(self, body: Node, loop: _Loop) -> Block:
        self.loops.append(loop)
        block = self.statement(body)
        self.loops.pop()
        return block

    def _leave_unless(self, condition: Node) -> Block:
        if condition is NOTHING:
            return []
        return [self.when(self.negation(self.condition(condition)), [ast.Break(**self.at)])]

    def _run_for(self, node: Node) -> Block:
        start, condition, step, body = node.args
        before = self.statement(start)
        block = self._leave_unless(condition)
        advance = self.statement(step)
        block += self._loop_body(body, _Loop(advance))
        return [*before, self.loop("_", self.runtime.ticks, block + advance)]

    def _run_do(self, node: Node) -> Block:
        body, condition = node.args
        check = self._leave_unless(condition)
        block = self._loop_body(body, _Loop(check))
        return [self.loop("_", self.runtime.ticks, block + check)]

    def _run_for_in(self, node: Node) -> Block:
        variable, array, body = node.args
        key = self.temporary()
        steps: list[Code] = []
        table = self.prepare(self.array(array), steps)
        keys = self.call(self.runtime.sorter.keys, table)
        place = self.place(variable, [])
        block = self._save([], place, self.convert(self.name(key), TEXT, place.kind))
        slot, outer = self.scopes.slots[variable], self.fresh_keys
        if self._is_only_compared(variable, body):
            first = self.prepare(self.call(next, self.call(iter, table), ""), steps)
            self.fresh_keys = {**outer, slot: self.temporary()}
            is_integer = self.call(arrays.is_integer_key, first, self.name(key))
            block.append(self.store(self.fresh_keys[slot], is_integer))
        block += self._loop_body(body, _Loop([]))
        self.fresh_keys = outer
        target = self.tuple_of([self.name(key, STORE), self.name("_", STORE)], STORE)
        rounds = self.call(zip, keys, self.runtime.ticks)
        return [*map(self.run, steps), self.loop(target, rounds, block)]

    def _is_only_compared(self, variable: Node, body: Node) -> bool:
        """Whether a loop's body compares its variable, and never assigns to it."""
        nodes = list(body.walk())
        uses = {node for node in nodes if _same_place(node, variable)}
        compared = any(node.op == "compare" and uses.intersection(node.args) for node in nodes)
        return compared and uses.isdisjoint(self.unit.written)

    def _run_switch(self, node: Node) -> Block:
        subject, labels, bodies = node.args[0], node.args[1::2], node.args[2::2]
        chosen, loop = self.temporary(), _Loop([], self.temporary())
        held = Node("held", node.line, self.temporary(), subject)
        block = [self.store(held.value, self.value(subject)), self.store(loop.continued, False)]
        block.append(
            self.store(chosen, labels.index(NOTHING) if NOTHING in labels else len(labels))
        )
        tests = []
        for position, label in enumerate(labels):
            if label is not NOTHING:
                is_regex = label.op.endswith("regex")
                test = Node("match", 0, False, held, label) if is_regex else None
                found = self.condition(test or Node("compare", 0, "==", held, label))
                tests.append(self.all_of(found, self.after([self.bind(chosen, position)], True)))
        block.append(self.run(self.any_of(*tests, None)))
        cases = [
            self.when(self.test(self.name(chosen), "<=", position), self._loop_body(body, loop))
            for position, body in enumerate(bodies)
        ]
        block.append(self.loop("_", (None,), cases))
        if any(not outer.continued for outer in self.loops):
            block.append(self.when(self.name(loop.continued), self._run_continue(node)))
        return block

    def _value_of_held(self, node: Node) -> Code:
        return self.name(node.value)

    def _run_break(self, node: Node) -> Block:
        return [ast.Break(**self.at)]

    def _run_continue(self, node: Node) -> Block:
        loop = self.loops[-1]
        if loop.continued:
            return [self.store(loop.continued, True), ast.Break(**self.at)]
        return [*loop.before_next_round, ast.Continue(**self.at)]

    def _run_next(self, node: Node) -> Block:
        if self.unit is self.scopes.main and not self.loops:
            return [ast.Continue(**self.at)]
        self.raises_next = True
        return [self.throw(NextRecord)]

    def _run_nextfile(self, node: Node) -> Block:
        return [self.throw(NextFile)]

    def _run_exit(self, node: Node) -> Block:
        if node.args[0] is NOTHING:
            return [self.throw(Exit)]
        status = self.operate(self.integer(node.args[0]), "&", 255)
        return [self.store(self.attribute(self.runtime, "status", STORE), status), self.throw(Exit)]

    def _run_return(self, node: Node) -> Block:
        kind, given = self.unit.result.kind, node.args[0]
        result = self.code(UNSET_OF[kind]) if given is NOTHING else self.stored(given, kind)
        return [ast.Return(result, **self.at)]
