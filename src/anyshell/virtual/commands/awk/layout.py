"""Decides, from what the rules do, how the record loop gets its records and fields."""

from .scopes import Scopes, Unit
from .splitters import FIELD_COUNT, LAST_FIELD
from .tree import NOTHING, Node, Rule

_SPLITTING = {"FS", "RS", "FPAT", "FIELDWIDTHS", "IGNORECASE"}
# These take an operand as a string or as a number, whichever it was.
_BLIND = {"print", "concat", "arithmetic", "update", "postfix", "match", "element", "in", "field"}
_REGEX_POSITIONS = {"sub": 0, "gsub": 0, "gensub": 0, "match": 1, "split": 2, "patsplit": 2}
_BLIND_BUILTINS = {"sub", "gsub", "length", "substr", "index", "match", "tolower", "toupper"}


def _is_field_count(node: Node) -> bool:
    return node.op == "variable" and node.value == "NF"


def column_number(node: Node) -> int | None:
    """Which column a node reads, if it is `NF`, `$NF` or a field with a constant number."""
    if node.op != "field":
        return FIELD_COUNT if _is_field_count(node) else None
    index = node.args[0]
    if index.op == "number" and 0 <= index.value < 1 << 31:
        return int(index.value)
    return LAST_FIELD if _is_field_count(index) else None


def _reads_fields(node: Node) -> bool:
    return _is_field_count(node) or (node.op == "field" and column_number(node) != 0)


def _reads_input(unit: Unit) -> bool:
    return any(node.op == "getline" and not node.value for node in unit.nodes)


def _usually_splits(rule: Rule) -> bool:
    pattern = rule.pattern
    if any(map(_reads_fields, pattern.walk())):
        return True
    selective = pattern.op in ("regex", "match") or (pattern.op, pattern.value) == ("compare", "==")
    return not selective and rule.until is NOTHING and any(map(_reads_fields, rule.action.walk()))


def _needs_record(scopes: Scopes) -> bool:
    """Whether a change to a field can show anywhere but in the loop's own uses of that field."""
    for unit in scopes.units:
        operands = set(map(_regex_operand, unit.nodes))
        for node in unit.nodes:
            if node.op == "regex" and node not in operands:  # it is matched against $0
                return True
            if (node.op == "field" or _is_field_count(node)) and not (
                unit is scopes.main and 0 < (column_number(node) or 0) < LAST_FIELD
            ):
                return True
    return scopes.program.asks_types


def _regex_operand(node: Node) -> Node | None:
    position = _REGEX_POSITIONS.get(node.value if node.op == "builtin" else node.op)
    return node.args[position] if position is not None and position < len(node.args) else None


class Layout:
    def __init__(self, scopes: Scopes) -> None:
        functions = scopes.reachable(scopes.main)
        called = [node for unit in functions for node in unit.nodes]
        nodes = [*scopes.main.nodes, *called]
        written = [node for unit in (scopes.main, *functions) for node in unit.written]
        self.names = {node.value for node in nodes if node.op == "variable"}
        """The variables that the loop may touch."""
        self.jumps = {node.op for node in called} & {"next", "nextfile"}
        """Those that come from inside a function."""

        ops = {node.op for unit in scopes.units for node in unit.nodes}
        self.leaves_files = "nextfile" in ops
        begin = scopes.sections.get("BEGIN")
        self.batched = _SPLITTING.isdisjoint(
            [node.value for node in written if node.op == "variable"]
        ) and not (
            "getline" in ops
            and any(_reads_input(unit) for unit in scopes.units if unit is not begin)
        )
        """Whether records can be cut and split ahead of the rules."""

        self.splits_ahead = self.batched and any(map(_usually_splits, scopes.program.rules))
        self.edited = {column_number(node) or 0 for node in written if changes_record(node)}
        """The numbers of the fields that the loop assigns to; 0 if it is not a constant."""
        self.in_columns = (
            self.batched
            and (self.splits_ahead or not any(map(_reads_fields, nodes)))
            and not (self.edited and _needs_record(scopes))
            and not any(node.op in ("field", "regex") or _is_field_count(node) for node in called)
            and all(column_number(node) is not None for node in nodes if node.op == "field")
        )
        """Whether the fields can be local variables of the loop, with no `Record` kept up."""


def tests_fields(scopes: Scopes) -> bool:
    """Whether it can ever matter if a field is a string or a number."""
    uses = [part for rule in scopes.program.rules for part in rule[:2]]
    for unit in scopes.units:
        for node in unit.nodes:
            if node.op == "builtin" and node.value in _BLIND_BUILTINS:
                continue
            if node.op not in _BLIND:
                uses += node.args[node.op == "assign" :]
    return any(use.op == "field" for use in uses)


def changes_record(target: Node) -> bool:
    return target.op == "field" or _is_field_count(target)
