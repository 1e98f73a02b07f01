"""The grammar of yq's expressions, as changes to jq's. Its own nodes are compiled in `places`."""

from typing import Any

from anyshell.virtual.lib.jq.parser import (
    ASSIGNMENT,
    IDENTITY,
    NULL,
    PRODUCT,
    Node,
    Parser,
    Pattern,
    call,
    pipe,
)
from anyshell.virtual.lib.jq.parser import token_pattern as jq_tokens

EACH: Node = ("iterate", IDENTITY, False)
PROPERTIES = {
    **{name: name for name in ("style", "tag", "anchor", "alias", "comments")},
    **{f"{side}_comment": f"{side}_comment" for side in ("line", "head", "foot")},
    **{f"{side}Comment": f"{side}_comment" for side in ("line", "head", "foot")},
    "type": "tag",
}
# These return a changed copy of their input, which stays where the input was.
_REVISIONS = {
    *("del", "delpaths", "setpath", "with_entries", "map_values", "sort", "sort_by", "reverse"),
    *("unique", "unique_by", "pick", "omit", "filter", "flatten", "shuffle", "envsubst", "walk"),
}
_NAMED_FORMATS = {"yaml", "json", "csv", "tsv", "xml", "props", "toml"}
_KEY = r"(?:\+@?|[^\s!-)+-/:-?\[-^`{-~])(?:[^\s!-)+,.:-?\[-^`{-~*/-]|[-*/](?!=))*"
_MERGES = [
    "*" + flags for flags in ("+", "?", "d", "n", "c", "+?", "?+", "+d", "d+", "?d", "d?", "+n")
]
_ORDERINGS = ("<", "<=", ">", ">=")
_OPERATIONS = {"+": "_add", "*": "_merge", "==": "_matches", "!=": "_differs"}


def _literal(value: Any) -> Node:
    return ("literal", value)


class YqParser(Parser):
    tokens = jq_tokens(_KEY, r"\.\.\.|~|\*=?[+?dnc]{1,2}(?!\w)|")
    strengths = {  # noqa: RUF012
        **Parser.strengths,
        **dict.fromkeys(_MERGES, PRODUCT),
        **dict.fromkeys([symbol.replace("*", "*=") for symbol in _MERGES], ASSIGNMENT),
    }

    def expression(self, commas: bool = True) -> Node:
        """Unlike jq's, the comma binds more loosely than the pipe."""
        items = [super().expression(False)]
        while commas and self.accept(","):
            items.append(super().expression(False))
        if all(item[0] == "revision" for item in items):
            return pipe(*items)  # they all change the one document
        return items[0] if len(items) == 1 else ("comma", items)

    def combine(self, symbol: str, strength: int, left: Node, right: Node) -> Node:
        if strength == ASSIGNMENT and symbol[0] in "+*":
            operand = ("variable", "$ operand", None)
            change = self.combine(symbol.replace("=", ""), PRODUCT, IDENTITY, operand)
            return ("revision", ("bind", right, [operand[1]], ("assign", "|=", left, change)))
        if symbol[0] == "*":
            return call("_merge", left, right, _literal(symbol))
        if symbol in _OPERATIONS:
            return call(_OPERATIONS[symbol], left, right)
        if symbol in _ORDERINGS:
            return call("_ordered", left, right, _literal(symbol))
        if symbol in ("=", "|=") and (owner := _owner_of_key(left)):
            return ("revision", _renaming(owner, right, relative=symbol == "|="))
        if symbol == "|=":
            right = ("alternative-if-empty", right)
        node = super().combine(symbol, strength, left, right)
        return ("revision", node) if strength == ASSIGNMENT else node

    def binding(self, source: Node, patterns: list[Pattern], commas: bool) -> Node:
        if self.text != "ireduce":
            return super().binding(source, patterns, commas)
        self.advance()
        self.expect("(")
        start = self.expression()
        self.expect(";")
        update = self.expression()
        self.expect(")")
        return ("reduce", source, patterns, start, update)

    def term(self) -> Node:
        node = _lenient(super().term())
        if self.kind != "IDENT" or self.text not in PROPERTIES:
            return node
        name = PROPERTIES[self.advance()]
        if self.kind not in ("=", "|="):
            return pipe(node, call(name))
        relative = self.advance() == "|="
        setting = self.operation(ASSIGNMENT)
        marking = ("mark", name, _owner_of_key(node) or node, setting, relative)
        if name != "tag":
            return marking
        return pipe(marking, ("revision", ("assign", "|=", node, call("_retag", setting))))

    def primary(self) -> Node:
        if self.accept("..."):
            return call("_recurse_with_keys")
        if self.accept("~"):
            return NULL
        node = super().primary()
        if node[0] == "format" and node[1] in _NAMED_FORMATS:
            return call("_encode_line", _literal(node[1]))
        if node[0] == "format" and node[1].removesuffix("d") in _NAMED_FORMATS:
            return call(f"from_{node[1][:-1]}")
        return node

    def call(self, name: str, position: int) -> Node:
        if name in ("env", "strenv", "envsubst") and self.accept("("):
            words = self.separated(lambda: self.advance().removeprefix("$"), ",", ")")
            return call(f"_{name}", _literal(",".join(words)))
        node = super().call(name, position)
        if node[0] != "call":
            return node
        arguments = node[2]
        if len(arguments) == 1 and arguments[0][0] == "comma" and name in ("sub", "match", "test"):
            arguments = arguments[0][1]
        if name == "map" and len(arguments) == 1:
            return ("revision", ("array", pipe(("iterate", IDENTITY, True), arguments[0])))
        if name == "first" and len(arguments) == 1 and arguments[0][0] not in ("pipe", "iterate"):
            arguments = [pipe(("iterate", IDENTITY, True), call("select", *arguments))]
        if name == "with" and len(arguments) == 2:
            return ("revision", ("assign", "|=", *arguments))
        if name in ("sort_keys", "sortKeys") and len(arguments) == 1:
            return ("revision", ("assign", "|=", arguments[0], call("_sort_keys")))
        if name == "explode" and len(arguments) == 1:
            return ("mark", "explode", arguments[0], _literal(""), False)
        node = ("call", name, arguments, position)
        return ("revision", node) if name in _REVISIONS else node

    def unescape(self, text: str) -> str:
        """A backslash that starts no escape stays, as regular expressions need."""
        pieces = text.split("\\\\")
        for escape, character in (('\\"', '"'), ("\\n", "\n"), ("\\t", "\t"), ("\\r", "\r")):
            pieces = [piece.replace(escape, character) for piece in pieces]
        return "\\".join(pieces)


def _owner_of_key(node: Node) -> Node | None:
    """The `.a` of `.a | key`."""
    is_key = node[0] == "pipe" and node[1][-1][:3] == ("call", "key", [])
    return pipe(*node[1][:-1]) if is_key else None


def _renaming(owner: Node, name: Node, relative: bool) -> Node:
    path = ("variable", "$ path", None)
    deepest_first = pipe(("array", call("path", owner)), call("reverse"), EACH)
    new = pipe(path, call("last"), name) if relative else name
    return ("reduce", deepest_first, [path[1]], IDENTITY, call("_rename", path, new))


def _lenient(node: Node) -> Node:
    """In yq, to look inside a scalar finds nothing and is no error."""
    if node[0] == "index":
        return ("traverse", _lenient(node[1]), node[2], node[3])
    if node[0] in ("iterate", "slice"):
        return (node[0], _lenient(node[1]), *node[2:-1], True)
    return node


def over_all_documents(node: Node, stream: Node) -> Node:
    """For eval-all, whose input is an array of the documents: `node`, applied to `stream`.

    Collecting, reducing and the operators see all the documents together.
    """
    kind = node[0]
    if kind == "pipe":
        for stage in node[1]:
            stream = over_all_documents(stage, stream) if _is_whole(stream) else pipe(stream, stage)
        return stream
    if kind == "array":
        return ("array", over_all_documents(node[1], stream))
    if kind == "comma":
        return ("comma", [over_all_documents(item, stream) for item in node[1]])
    if kind == "reduce":
        return (kind, over_all_documents(node[1], stream), *node[2:])
    if kind == "bind":
        return (
            kind,
            over_all_documents(node[1], stream),
            node[2],
            over_all_documents(node[3], stream),
        )
    if (
        kind == "call"
        and node[1] in _OPERATIONS.values()
        and all(map(_picks_documents, node[2][:2]))
    ):
        operands = [over_all_documents(operand, stream) for operand in node[2][:2]]
        return call(node[1], *operands, *node[2][2:])
    if kind == "revision" and node[1][0] == "bind" and _picks_documents(node[1][1]):
        _, source, patterns, body = node[1]
        return ("bind", over_all_documents(source, stream), patterns, pipe(stream, (kind, body)))
    if kind == "revision" and node[1][:2] == ("assign", "=") and _picks_documents(node[1][3]):
        change = (*node[1][:3], ("variable", "$ operand", None))
        return over_all_documents((kind, ("bind", node[1][3], ["$ operand"], change)), stream)
    return pipe(stream, node)


def _picks_documents(node: Node) -> bool:
    if node[0] in ("traverse", "iterate"):
        return _picks_documents(node[1])
    if node[0] == "pipe":
        return _picks_documents(node[1][0])
    if node[0] == "call" and node[1] in _OPERATIONS.values():
        return any(map(_picks_documents, node[2]))
    return node[:2] == ("call", "select")


def _is_whole(stream: Node) -> bool:
    """Whether the stream still consists of entire documents."""
    if stream[0] == "pipe":
        return _is_whole(stream[1][0]) and all(
            stage[0] == "revision" or stage[:2] == ("call", "select") for stage in stream[1][1:]
        )
    return stream == EACH
