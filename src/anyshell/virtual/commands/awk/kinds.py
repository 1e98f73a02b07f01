"""Type inference: the narrowest Python form that each variable and array can be kept in."""

from typing import Protocol

from .scopes import Scopes, Slot, Unit
from .tree import NOTHING, SPECIAL_ARRAYS, Node
from .values import UNSET, UNSET_INTEGER, UNSET_TEXT, Value

# A wider kind has all the bits of those that it covers.
INTEGER = 0b0001  # an int that cannot grow to where a float would round it
FLOAT = 0b0011
TEXT = 0b0100  # a str that is a string, whatever it looks like
INPUT = 0b1100  # a str, marked as `values` describes
ANY = 0b1111
NUMBERS = (INTEGER, FLOAT)
UNSET_OF: dict[int, Value] = {
    INTEGER: UNSET_INTEGER,
    FLOAT: UNSET,
    TEXT: UNSET_TEXT,
    INPUT: UNSET_TEXT,
    ANY: UNSET,
}

# The special variables, which keep their kind whatever is assigned to them.
SPECIALS = {
    **dict.fromkeys(("NF", "NR", "FNR", "RSTART", "RLENGTH", "ARGC", "ARGIND"), INTEGER),
    **dict.fromkeys(("FS", "OFS", "RS", "ORS", "SUBSEP", "CONVFMT", "OFMT"), TEXT),
    **dict.fromkeys(("FIELDWIDTHS", "FPAT", "RT", "ERRNO"), TEXT),
    "FILENAME": INPUT,
    "IGNORECASE": ANY,
}
TESTS = ("compare", "match", "regex", "in", "not", "and", "or")
_COUNTS = {
    *("length", "index", "match", "split", "patsplit", "sub", "gsub", "asort", "asorti"),
    *("isarray", "close", "fflush", "system", "mkbool"),
}
_TEXTS = {
    *("substr", "sprintf", "tolower", "toupper", "gensub", "strftime", "typeof"),
    *("dcgettext", "dcngettext", "bindtextdomain"),
}
_FIXED = {
    **dict.fromkeys((*TESTS, "getline"), INTEGER),
    **dict.fromkeys(("string", "concat"), TEXT),
    **dict.fromkeys(("typed_regex", "indirect"), ANY),
    **dict.fromkeys(("negate", "plus", "sum"), FLOAT),
    "nothing": 0,
}


class _Holder(Protocol):
    kind: int


def join(first: int, second: int) -> int:
    both = first | second
    return ANY if both & INTEGER and both & TEXT else both


def is_small_integer(value: float, limit: int = 1 << 40) -> bool:
    return -limit < value < limit and value.is_integer() and str(value) != "-0.0"


def _is_step(node: Node) -> bool:
    """Whether adding it again and again would take years to reach 2**53."""
    if node.op == "number":
        return is_small_integer(node.value, 1 << 20)
    if node.op == "builtin":
        return node.value in _COUNTS
    return node.op in TESTS or (node.op == "variable" and node.value in ("NF", "RSTART", "RLENGTH"))


class Kinds:
    def __init__(self, scopes: Scopes, assigned: dict[str, int]) -> None:
        """`assigned` has the kinds of the values that the command line gives to variables."""
        self._scopes = scopes
        self._known: dict[Node, int] = {}
        self._flows: list[tuple[_Holder, Node]] = []
        self._subscripts: list[Node] = []
        self.fields = Slot("")
        self.fields.kind = INPUT
        for name, kind in assigned.items():
            scopes.variable(name).kind = kind
        holders: list[_Holder] = []
        for slot in scopes.globals.values():
            slot.kind = SPECIALS.get(slot.name, slot.kind)
            if slot.name in SPECIAL_ARRAYS:
                slot.shape.kind, slot.shape.text_keys = ANY, True
        scopes.indirect.shape.kind, scopes.indirect.shape.text_keys = ANY, True
        slots = list(scopes.globals.values())
        for unit in scopes.functions.values():
            slots += [*unit.parameters.values(), unit.result]
            if unit.escapes:
                unit.result.kind = ANY
        for slot in slots:
            if slot.is_dynamic:
                slot.kind = ANY
            if slot.is_dynamic or slot.shape.nested:
                slot.shape.kind = ANY
            if slot.as_array or slot.given_array:
                holders.append(slot.shape)
            holders.append(slot)
        for unit in scopes.units:
            self._collect(unit)
        self._flows += [pair for pair in scopes.passed if not pair[0].is_array]
        self._settle()
        # What nothing is assigned to still needs a form for its unset value.
        for holder in holders:
            holder.kind = holder.kind or INTEGER
        self._settle()

    def of(self, node: Node) -> int:
        kind = self._known.get(node)
        if kind is None:
            kind = self._known[node] = self._infer(node)
        return kind

    def is_whole(self, node: Node) -> bool:
        """Whether it can be worked out in Python ints, for use as a position or subscript."""
        if self.of(node) in (0, INTEGER):
            return True
        if node.op != "arithmetic" or not all(map(self.is_whole, node.args)):
            return False
        return node.value in "+-" or (node.value == "*" and any(map(_is_step, node.args)))

    def arithmetic(self, operator: str, left: Node, right: Node) -> int:
        if self.of(left) | self.of(right) > INTEGER:
            return FLOAT
        bounded = operator == "%" or (operator in "+-" and (_is_step(left) or _is_step(right)))
        return INTEGER if bounded else FLOAT

    def _infer(self, node: Node) -> int:
        op, args = node.op, node.args
        if op in _FIXED:
            return _FIXED[op]
        if op == "number":
            return INTEGER if is_small_integer(node.value) else FLOAT
        if op == "variable":
            if node.value in SPECIALS:
                return SPECIALS[node.value]
            return self._scopes.slots[node].kind
        if op == "element":
            return self._scopes.shape(node).kind
        if op == "field":
            return INPUT if args[0].op == "number" and not args[0].value else self.fields.kind
        if op in ("arithmetic", "update"):
            return self.arithmetic(node.value, *args)
        if op == "postfix":
            return INTEGER if self.of(args[0]) <= INTEGER else FLOAT
        if op in ("assign", "held"):
            return self.of(args[-1])
        if op == "choice":
            return join(self.of(args[1]), self.of(args[2]))
        if op == "call":
            callee = self._scopes.functions.get(node.value)
            return callee.result.kind if callee else ANY
        return INTEGER if node.value in _COUNTS else TEXT if node.value in _TEXTS else FLOAT

    def _holder(self, place: Node) -> _Holder:
        if place.op == "element":
            return self._scopes.shape(place)
        if place.op == "field":
            return self.fields
        if place.op == "variable" and place.value not in SPECIALS:
            return self._scopes.slots[place]
        return Slot("")

    def _collect(self, unit: Unit) -> None:
        for node in unit.nodes:
            op, args = node.op, node.args
            if op == "assign":
                self._flows.append((self._holder(args[0]), args[1]))
            elif op in ("update", "postfix"):
                self._flows.append((self._holder(args[0]), node))
            elif op == "return" and args[0] is not NOTHING:
                self._flows.append((unit.result, args[0]))
            elif op in ("element", "in", "delete") and len(args) > 1:
                self._subscripts.append(node)
            elif op == "getline":
                self._widen(self._holder(args[0]), INPUT)
            elif op == "for_in":
                self._widen(self._holder(args[0]), TEXT)
                if "PROCINFO" in self._scopes.globals:
                    self._widen(self._scopes.shape(args[1]), ANY)  # it may be sorted by value
            elif op == "builtin":
                self._collect_builtin(node.value, args)

    def _collect_builtin(self, name: str, args: tuple[Node, ...]) -> None:
        shape = self._scopes.shape
        if name in ("sub", "gsub"):
            self._widen(self._holder(args[2]), TEXT)
        elif name in ("split", "patsplit"):
            for array in args[1::2]:
                self._widen(shape(array), INPUT)
        elif name == "match" and len(args) == 3:
            shape(args[2]).kind, shape(args[2]).text_keys = ANY, True
        elif name in ("asort", "asorti"):
            for array in args[:2]:
                shape(array).kind = ANY

    @staticmethod
    def _widen(holder: _Holder, kind: int) -> bool:
        before = holder.kind
        holder.kind = join(before, kind)
        return holder.kind != before

    def _settle(self) -> None:
        changed = True
        while changed:
            changed = False
            self._known.clear()
            for holder, node in self._flows:
                changed |= self._widen(holder, self.of(node))
        for node in self._subscripts:
            if len(node.args) > 2 or self.of(node.args[1]) > FLOAT:
                self._scopes.shape(node.args[0]).text_keys = True
