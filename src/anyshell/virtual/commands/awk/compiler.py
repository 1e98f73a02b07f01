"""Turns a program into Python functions: one for each section, each function and the rules."""

import ast

from .builder import STORE, Builder, Code
from .calls import Calls
from .errors import NextFile, NextRecord, Rejected
from .expressions import Expressions
from .inputs import Column, Plan
from .kinds import SPECIALS, UNSET_OF, Kinds
from .layout import Layout
from .linking import Compiled
from .runtime import Runtime
from .scopes import Scopes, Slot, Unit
from .state import FILE_NAME
from .statements import Block, Statements
from .tree import NOTHING, SPECIAL_ARRAYS, Node, Rule

_RUN_ONCE = ("BEGIN", "main", "END")
_CALLS_A_STACK = 127  # a mask


class Compiler:
    def __init__(self, runtime: Runtime, assigned: dict[str, int]) -> None:
        """`assigned` has the kinds of the values that the command line gives to variables."""
        self.py, self.runtime = Builder(), runtime
        self.scopes = scopes = Scopes(runtime.program)
        self.expressions = Expressions(self.py, runtime, scopes, Kinds(scopes, assigned))
        self.forms, self.calls = self.expressions.forms, Calls(self.expressions)
        self.statements = Statements(self.calls)
        self._assigned = assigned
        runtime.slots = scopes.globals

    def compile(self) -> Compiled:
        scopes, program = self.scopes, self.runtime.program
        module = [self._function(unit) for unit in scopes.functions.values()]
        for name, unit in scopes.sections.items():
            self._enter(unit)
            body = self.statements.statement(Node("block", 1, None, *program.sections[name]))
            module.append(self._define(name, [], body))
        if program.rules or program.sections.keys() - {"BEGIN"}:
            self._enter(scopes.main)
            module.append(self._define("main", [], self._record_loop()))
        try:
            code = compile(ast.Module(module, []), FILE_NAME, "exec", dont_inherit=True)
        except SyntaxError as error:
            where = program.locate(error.lineno or 1)
            raise Rejected(f"{where}error: loops are nested too deeply") from None
        scalars, arrays, functions = {}, {}, {}
        for slot in scopes.globals.values():
            if not slot.is_array:
                scalars[f"${slot.name}"] = UNSET_OF[slot.kind]
            elif slot.name not in SPECIAL_ARRAYS:
                arrays[f"${slot.name}"] = UNSET_OF[slot.shape.kind]
        for name, unit in scopes.functions.items():
            if unit.escapes:
                are_arrays = [parameter.is_array for parameter in unit.parameters.values()]
                functions[name] = unit in self.calls.recursive, are_arrays
        return Compiled(
            program,
            code,
            scopes.globals,
            scalars,
            arrays,
            functions,
            self.expressions.keeps_strings,
        )

    def _enter(self, unit: Unit) -> None:
        self.calls.unit = unit
        self.statements.loops = []

    def _is_private(self, slot: Slot) -> bool:
        """Whether a global can be a local of the one Python function that uses it."""
        return (
            len(slot.units) == 1
            and self.calls.unit.name in _RUN_ONCE
            and self.calls.unit not in self.scopes.functions.values()
            and not (slot.is_array or slot.name in SPECIALS or slot.name in self._assigned)
            and "ARGV" not in self.scopes.globals
            and not self.runtime.program.in_place
        )

    def _define(self, name: str, parameters: list[str], body: Block) -> ast.stmt:
        used = [slot for slot in self.scopes.globals.values() if self.calls.unit in slot.units]
        private = [slot for slot in used if self._is_private(slot)]
        shared = {f"${slot.name}" for slot in used if slot not in private}
        shared.update([f"${name}" for name in ("NR", "FNR", "RT") if name in self.scopes.globals])
        start = [self.py.store(f"${slot.name}", self.calls.initial(slot)) for slot in private]
        if names := sorted(shared.difference(parameters)):
            start.insert(0, ast.Global(names, **self.py.at))
        return self.py.define(name, parameters, [*start, *body])

    def _function(self, unit: Unit) -> ast.stmt:
        self._enter(unit)
        body = self.runtime.program.functions[unit.name].body
        self.py.at = {"lineno": body.line, "col_offset": 0}
        name, parameters = f"${unit.name}", [f"${name}" for name in unit.parameters]
        block: Block = []
        if unit in self.calls.recursive:
            parameters.insert(0, "depth")
            again = self.py.call(self.runtime.deeper, *map(self.py.name, [name, *parameters]))
            deep = self.py.negation(self.py.operate(self.py.name("depth"), "&", _CALLS_A_STACK))
            block.append(self.py.run(self.py.call(next, self.runtime.ticks)))
            block.append(self.py.when(deep, [ast.Return(again, **self.py.at)]))
        block += self.statements.statement(body)
        block += self.statements.statement(Node("return", body.line, None, NOTHING))
        return self._define(name, parameters, block)

    def _record_loop(self) -> Block:
        layout, source = Layout(self.scopes), self.runtime.input
        self.forms.columns = {} if layout.in_columns else None
        self.forms.edited_columns = layout.edited
        self.statements.raises_next = "next" in layout.jumps
        start: Block = []
        body = [part for rule in self.runtime.program.rules for part in self._rule(rule, start)]
        if self.statements.raises_next:
            body = [self.py.catch(body, NextRecord, [])]
        if layout.batched:
            target, batches = self._batches(layout, body)
        else:
            target, batches = self.py.name("_", STORE), self.py.call(source.singly)
        self.forms.columns = None
        inner = self.py.loop(target, self.py.name("batch"), body)
        if layout.leaves_files:
            inner = self.py.catch([inner], NextFile, [self.py.run(self.py.call(source.next_file))])
        return [*start, self.py.loop("batch", batches, [inner])]

    def _batches(self, layout: Layout, body: Block) -> tuple[Code, Code]:
        """The loop's target and its source. Adds what each round starts with to `body`."""
        record = self.runtime.record
        targets: dict[Column, Code] = {}
        if self.forms.columns is not None:
            targets = {
                column: self.py.name(name, STORE) for column, name in self.forms.columns.items()
            }
        else:
            targets[Column("record")] = self.py.attribute(record, "text", STORE)
            if layout.splits_ahead:
                targets[Column("fields")] = self.py.attribute(record, "fields", STORE)
            else:
                body.insert(0, self.py.store(self.py.attribute(record, "fields", STORE), None))
        if "RT" in self.scopes.globals:
            targets[Column("end")] = self.py.name("$RT", STORE)
        counters = []
        for name in ("NR", "FNR"):
            if name in layout.names:
                body.insert(0, self.py.augment(self.py.name(f"${name}", STORE), "+", 1))
            else:
                counters.append(f"${name}")
        plan = Plan(list(targets), counters, keeps_record=self.forms.columns is None)
        places = list(targets.values()) or [self.py.name("_", STORE)]
        target = self.py.tuple_of(places, STORE) if len(places) > 1 else places[0]
        return target, self.py.call(self.runtime.input.batches, plan)

    def _rule(self, rule: Rule, start: Block) -> Block:
        if rule.pattern is NOTHING:
            return self.statements.statement(rule.action)
        self.py.at = {"lineno": rule.pattern.line, "col_offset": 0}
        condition = self.expressions.condition(rule.pattern)
        if rule.until is NOTHING:
            return [self.py.when(condition, self.statements.statement(rule.action))]
        inside = self.py.temporary()
        start.append(self.py.store(inside, False))
        update = self.py.store(inside, self.py.negation(self.expressions.condition(rule.until)))
        entered = self.py.any_of(self.py.name(inside), condition)
        return [self.py.when(entered, [update, *self.statements.statement(rule.action)])]
