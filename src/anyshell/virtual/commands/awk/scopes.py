"""Which names are arrays and which scalars, and what each part of a program touches."""

from .errors import Rejected, Unsupported
from .tree import BUILTINS, NOTHING, SPECIAL_ARRAYS, SPECIAL_SCALARS, Function, Node, Program

# Where each built-in function takes an array.
ARRAY_ARGUMENTS = {
    "split": (1, 3),
    "patsplit": (1, 3),
    "match": (2,),
    "asort": (0, 1),
    "asorti": (0, 1),
    "typeof": (1,),
}
_ACCEPT_EITHER = ("length", "isarray", "typeof")
_NEED_PLACES = ("sub", "gsub", "asort", "asorti", "patsplit", "split")


class Shape:
    """What a set of arrays have in common, because one may be passed as another."""

    __slots__ = ("kind", "merged", "nested", "text_keys")

    def __init__(self) -> None:
        self.kind = 0  # of the elements
        self.text_keys = False  # otherwise subscripts are numbers, and integers are kept as ints
        self.nested = False  # subarrays have the same shape as their parent
        self.merged: Shape | None = None


class Slot:
    """A global variable, a parameter, or the result of a function."""

    __slots__ = (
        *("_shape", "as_array", "as_scalar", "given_array", "inspected"),
        *("kind", "local", "name", "units"),
    )

    def __init__(self, name: str, local: bool = False) -> None:
        self.name = name
        self.local = local
        self.kind = 0
        self.as_array = name in SPECIAL_ARRAYS
        self.as_scalar = name in SPECIAL_SCALARS
        self.given_array = False  # some caller may pass one
        self.inspected = False  # by isarray() or typeof()
        self.units: set[Unit] = set()
        self._shape = Shape()

    @property
    def shape(self) -> Shape:
        shape = self._shape
        while shape.merged:
            shape = shape.merged
        return shape

    @property
    def is_array(self) -> bool:
        """Whether it holds an array from the start, and never anything else."""
        either = self.as_scalar or self.inspected
        return self.as_array and (not either or self.name in SPECIAL_ARRAYS)

    @property
    def is_dynamic(self) -> bool:
        """Whether only running the program tells if it is an array."""
        fixed = self.is_array or self.name in SPECIAL_SCALARS
        return (self.as_array or self.given_array) and not fixed

    def share_shape(self, other: "Slot") -> bool:
        mine, theirs = self.shape, other.shape
        if mine is theirs:
            return False
        theirs.nested |= mine.nested
        mine.merged = theirs
        return True


class Unit:
    """What becomes one Python function: a section, the record loop, or an awk function."""

    __slots__ = ("callees", "escapes", "name", "nodes", "parameters", "result", "written")

    def __init__(self, name: str, parameters: list[str] | None = None) -> None:
        self.name = name
        self.parameters = {name: Slot(name, local=True) for name in parameters or ()}
        self.result = Slot("", local=True)
        self.nodes: list[Node] = []
        self.written: list[Node] = []  # the targets of all that assigns
        self.callees: set[str] = set()
        self.escapes = False  # it may be called by a name in a string


class Scopes:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.globals: dict[str, Slot] = {}
        self.slots: dict[Node, Slot] = {}
        self.sections = {name: Unit(name) for name in program.sections}
        self.main = Unit("main")
        self.functions: dict[str, Unit] = {}
        self.units = [*self.sections.values(), self.main]
        self.passed: list[tuple[Slot, Node]] = []  # each parameter with each of its arguments
        self.indirect = Slot("")  # stands for every array in an indirect call
        self.has_indirect_calls = False
        self.strings: set[str] = set()
        for function in program.functions.values():
            self._declare(function)
        for name, blocks in program.sections.items():
            self._visit_unit(self.sections[name], blocks)
        self._visit_unit(self.main, [node for rule in program.rules for node in rule])
        for function in program.functions.values():
            self._visit_unit(self.functions[function.name], [function.body])
        self._find_escapes()
        self._follow_arguments()

    def variable(self, name: str) -> Slot:
        if name not in self.globals:
            self.globals[name] = Slot(name)
        return self.globals[name]

    def root(self, node: Node) -> Slot | None:
        """The variable that an array expression starts from."""
        while node.op == "element":
            node = node.args[0]
        return self.slots.get(node)

    def shape(self, node: Node) -> Shape:
        return (self.root(node) or self.indirect).shape

    def may_be_array(self, node: Node) -> bool:
        if node.op == "element":
            return self.shape(node).nested
        slot = self.slots.get(node)
        return slot is not None and (slot.as_array or slot.given_array)

    def reachable(self, unit: Unit) -> set[Unit]:
        """The functions that a unit may call, directly or not."""
        found: set[Unit] = set()
        pending = [unit]
        while pending:
            names = pending.pop().callees
            for name, callee in self.functions.items():
                if callee not in found and (name in names or ("" in names and callee.escapes)):
                    found.add(callee)
                    pending.append(callee)
        return found

    def _declare(self, function: Function) -> Unit:
        unit = self.functions[function.name] = Unit(function.name, function.parameters)
        self.units.append(unit)
        return unit

    def _visit_unit(self, unit: Unit, nodes: list[Node]) -> None:
        self._unit = unit
        for node in nodes:
            self._visit(node)

    def _resolve(self, node: Node) -> Slot:
        name = node.value
        slot = self._unit.parameters.get(name)
        if slot is None:
            if name in self.functions:
                raise Rejected(
                    f"{self.program.locate(node.line)}error: function `{name}' called with space"
                    " between name and `(',\nor used as a variable or an array"
                )
            if name in ("SYMTAB", "FUNCTAB"):
                raise Unsupported(name)
            slot = self.variable(name)
            slot.units.add(self._unit)
        self.slots[node] = slot
        self._unit.nodes.append(node)
        return slot

    def _visit_array(self, node: Node) -> None:
        if node.op == "variable":
            self._resolve(node).as_array = True
        else:
            self._visit(node)
            if node.op == "element":
                self.shape(node).nested = True

    def _visit_either(self, node: Node) -> None:
        if node.op == "variable":
            self._resolve(node)
        else:
            self._visit(node)

    def _visit(self, node: Node) -> None:
        op, args, unit = node.op, node.args, self._unit
        if op == "variable":
            self._resolve(node).as_scalar = True
            return
        if node is NOTHING:
            return
        unit.nodes.append(node)
        if op in ("assign", "update", "postfix", "getline", "for_in"):
            unit.written.append(args[0])
        if op in ("call", "indirect"):
            self._visit_call(node)
        elif op == "builtin":
            self._visit_builtin(node)
        elif op == "string":
            self.strings.add(node.value)
        else:
            array = 0 if op in ("element", "in", "delete") else 1 if op == "for_in" else -1
            for position, child in enumerate(args):
                if position == array:
                    self._visit_array(child)
                else:
                    self._visit(child)
            if op == "for_in":
                unit.callees.add("")  # a function may decide the order

    def _visit_call(self, node: Node) -> None:
        for argument in node.args:
            self._visit_either(argument)
        self._unit.callees.add(node.value or "")
        if node.op == "indirect":
            self.has_indirect_calls = True
            self.slots[node.args[0]].as_scalar = True
            for root in filter(None, map(self.root, node.args[1:])):
                root.share_shape(self.indirect)
        elif callee := self.functions.get(node.value):
            self.passed += zip(callee.parameters.values(), node.args, strict=False)

    def _visit_builtin(self, node: Node) -> None:
        name = node.value
        for position, argument in enumerate(node.args):
            if position in ARRAY_ARGUMENTS.get(name, ()):
                self._visit_array(argument)
            elif name in _ACCEPT_EITHER:
                self._visit_either(argument)
                if name != "length" and argument in self.slots:
                    self.slots[argument].inspected = True
            else:
                self._visit(argument)
        if name == "typeof" and node.args[0].op == "field":
            self._visit(Node("variable", node.line, "NF"))
        if name in ("sub", "gsub"):
            self._unit.written.append(node.args[2])
        elif name in ("asort", "asorti"):
            self._unit.callees.add("")
            source, target = self.root(node.args[0]), self.root(node.args[:2][-1])
            if name == "asort" and source and target:
                source.share_shape(target)  # subarrays are copied across

    def _find_escapes(self) -> None:
        if self.has_indirect_calls:
            for name in sorted(self.strings & BUILTINS.keys() - set(_NEED_PLACES)):
                self._wrap_builtin(name)
        for name, unit in self.functions.items():
            compares = len(unit.parameters) >= 2 and name in self.strings
            unit.escapes = self.has_indirect_calls or compares
            for parameter in unit.parameters.values() if unit.escapes else ():
                parameter.given_array = True
                parameter.share_shape(self.indirect)

    def _wrap_builtin(self, name: str) -> None:
        """Defines a function of the same name, for an indirect call to find."""
        count = {"length": 1, "substr": 3, "gensub": 4, "sprintf": 16}.get(name, BUILTINS[name][0])
        parameters = [f"argument{number}" for number in range(count)]
        arguments = [Node("variable", 1, parameter) for parameter in parameters]
        if name == "substr":
            missing = Node("compare", 1, "==", arguments[2], Node("string", 1, ""))
            arguments[2] = Node(
                "choice", 1, None, missing, Node("number", 1, 2.0**53), arguments[2]
            )
        body = Node("return", 1, None, Node("builtin", 1, name, *arguments))
        function = self.program.functions[name] = Function(name, parameters, body)
        self._visit_unit(self._declare(function), [body])

    def _follow_arguments(self) -> None:
        """Being an array is passed from parameters to arguments, and the other way."""
        for parameter, argument in self.passed:
            slot = self.slots.get(argument)
            if slot.as_scalar if slot else argument.op != "element":
                parameter.as_scalar = True
        changed = True
        while changed:
            changed = False
            for parameter, argument in self.passed:
                root = self.root(argument)
                if root is None:
                    continue
                if argument.op == "element":
                    if parameter.is_array and not root.shape.nested:
                        root.shape.nested = changed = True
                elif parameter.as_array and not (
                    root.as_array and root.inspected >= parameter.inspected
                ):
                    root.as_array = changed = True
                    root.inspected |= parameter.inspected
                if self.may_be_array(argument):
                    changed |= parameter.share_shape(root) or not parameter.given_array
                    parameter.given_array = True
