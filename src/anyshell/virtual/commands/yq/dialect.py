"""The grammar of yq's expressions, as changes to jq's. `places` compiles its own nodes."""

from dataclasses import replace

from anyshell.virtual.lib.jq.parser import ASSIGNMENT, PRODUCT, Parser
from anyshell.virtual.lib.jq.parser import token_pattern as jq_tokens
from anyshell.virtual.lib.jq.tree import (
    EACH,
    IDENTITY,
    NULL,
    Array,
    Assign,
    Bind,
    Call,
    Comma,
    Format,
    Index,
    Iterate,
    Literal,
    Node,
    Pattern,
    Pipe,
    Reduce,
    Slice,
    Variable,
    call,
    is_call,
    pipe,
)

from .tree import Mark, OrUnchanged, Revision, Traverse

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
_OPERAND = Variable("$ operand")
_ORDERINGS = ("<", "<=", ">", ">=")
_OPERATIONS = {"+": "_add", "-": "_subtract", "*": "_merge", "==": "_matches", "!=": "_differs"}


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
        if all(type(item) is Revision for item in items):
            return pipe(*items)  # they all change the one document
        return items[0] if len(items) == 1 else Comma(items)

    def combine(self, symbol: str, strength: int, left: Node, right: Node) -> Node:
        if strength == ASSIGNMENT and symbol[0] in "+-*":
            change = self.combine(symbol.replace("=", ""), PRODUCT, IDENTITY, _OPERAND)
            return Revision(Bind(right, [_OPERAND.name], Assign("|=", left, change)))
        if symbol[0] == "*":
            return call("_merge", left, right, Literal(symbol))
        if symbol in _OPERATIONS:
            return call(_OPERATIONS[symbol], left, right)
        if symbol in _ORDERINGS:
            return call("_ordered", left, right, Literal(symbol))
        if symbol in ("=", "|=") and (owner := _owner_of_key(left)):
            return Revision(_renaming(owner, right, relative=symbol == "|="))
        if symbol == "|=":
            right = OrUnchanged(right)
        node = super().combine(symbol, strength, left, right)
        return Revision(node) if strength == ASSIGNMENT else node

    def binding(self, source: Node, patterns: list[Pattern], commas: bool) -> Node:
        if self.text != "ireduce":
            return super().binding(source, patterns, commas)
        self.advance()
        self.expect("(")
        start = self.expression()
        self.expect(";")
        update = self.expression()
        self.expect(")")
        return Reduce(source, patterns, start, update)

    def term(self) -> Node:
        node = _lenient(super().term())
        if self.kind != "IDENT" or self.text not in PROPERTIES:
            return node
        name = PROPERTIES[self.advance()]
        if self.kind not in ("=", "|="):
            return pipe(node, call(name))
        relative = self.advance() == "|="
        setting = self.operation(ASSIGNMENT)
        marking = Mark(name, _owner_of_key(node) or node, setting, relative)
        if name != "tag":
            return marking
        return pipe(marking, Revision(Assign("|=", node, call("_retag", setting))))

    def primary(self) -> Node:
        if self.accept("..."):
            return call("_recurse_with_keys")
        if self.accept("~"):
            return NULL
        node = super().primary()
        if type(node) is Format and node.name in _NAMED_FORMATS:
            return call("_encode_line", Literal(node.name))
        if type(node) is Format and node.name.removesuffix("d") in _NAMED_FORMATS:
            return call(f"from_{node.name[:-1]}")
        return node

    def call(self, name: str, position: int) -> Node:
        if name in ("env", "strenv", "envsubst") and self.accept("("):
            words = self.separated(lambda: self.advance().removeprefix("$"), ",", ")")
            return call(f"_{name}", Literal(",".join(words)))
        node = super().call(name, position)
        if type(node) is not Call:
            return node
        arguments = node.arguments
        if len(arguments) == 1 and type(arguments[0]) is Comma and name in ("sub", "match", "test"):
            arguments = arguments[0].items
        if name == "map" and len(arguments) == 1:
            return Revision(Array(pipe(Iterate(IDENTITY, True), arguments[0])))
        if name == "first" and len(arguments) == 1 and type(arguments[0]) not in (Pipe, Iterate):
            arguments = [pipe(Iterate(IDENTITY, True), call("select", *arguments))]
        if name == "with" and len(arguments) == 2:
            return Revision(Assign("|=", *arguments))
        if name in ("sort_keys", "sortKeys") and len(arguments) == 1:
            return Revision(Assign("|=", arguments[0], call("_sort_keys")))
        if name == "explode" and len(arguments) == 1:
            return Mark("explode", arguments[0], Literal(""), False)
        node = Call(name, arguments, position)
        return Revision(node) if name in _REVISIONS else node

    def unescape(self, text: str) -> str:
        """A backslash that starts no escape stays, as regular expressions need."""
        pieces = text.split("\\\\")
        for escape, character in (('\\"', '"'), ("\\n", "\n"), ("\\t", "\t"), ("\\r", "\r")):
            pieces = [piece.replace(escape, character) for piece in pieces]
        return "\\".join(pieces)


def _owner_of_key(node: Node) -> Node | None:
    """The `.a` of `.a | key`."""
    if type(node) is Pipe and is_call(node.stages[-1], "key/0"):
        return pipe(*node.stages[:-1])
    return None


def _renaming(owner: Node, name: Node, relative: bool) -> Node:
    path = Variable("$ path")
    deepest_first = pipe(Array(call("path", owner)), call("reverse"), EACH)
    new = pipe(path, call("last"), name) if relative else name
    return Reduce(deepest_first, [path.name], IDENTITY, call("_rename", path, new))


def _lenient(node: Node) -> Node:
    """In yq, to look inside a scalar finds nothing and is no error."""
    if type(node) is Index:
        return Traverse(_lenient(node.term), node.key, node.optional)
    if isinstance(node, Iterate | Slice):
        return replace(node, term=_lenient(node.term), optional=True)
    return node


def over_all_documents(node: Node, stream: Node) -> Node:
    """For eval-all, whose input is an array of the documents: `node`, applied to `stream`.

    Collecting, reducing and the operators see all the documents together.
    """
    match node:
        case Pipe(stages):
            for stage in stages:
                whole = _is_whole(stream)
                stream = over_all_documents(stage, stream) if whole else pipe(stream, stage)
            return stream
        case Array(body):
            return Array(over_all_documents(body, stream))
        case Comma(items):
            return Comma([over_all_documents(item, stream) for item in items])
        case Reduce(source):
            return replace(node, source=over_all_documents(source, stream))
        case Bind(source, patterns, body):
            source, body = over_all_documents(source, stream), over_all_documents(body, stream)
            return Bind(source, patterns, body)
        case Call(name, [left, right, *more]) if (
            name in _OPERATIONS.values() and _picks_documents(left) and _picks_documents(right)
        ):
            left, right = over_all_documents(left, stream), over_all_documents(right, stream)
            return call(name, left, right, *more)
        case Revision(Bind(source, patterns, body)) if _picks_documents(source):
            return Bind(over_all_documents(source, stream), patterns, pipe(stream, Revision(body)))
        case Revision(Assign("=", target, source)) if _picks_documents(source):
            bound = Bind(source, [_OPERAND.name], Assign("=", target, _OPERAND))
            return over_all_documents(Revision(bound), stream)
    return pipe(stream, node)


def _picks_documents(node: Node) -> bool:
    match node:
        case Traverse(first) | Iterate(first) | Pipe([first, *_]):
            return _picks_documents(first)
        case Call(name, arguments) if name in _OPERATIONS.values():
            return any(map(_picks_documents, arguments))
    return is_call(node, "select/1")


def _is_whole(stream: Node) -> bool:
    """Whether the stream still consists of entire documents."""
    if type(stream) is Pipe:
        first, *rest = stream.stages
        return _is_whole(first) and all(
            type(stage) is Revision or is_call(stage, "select/1") for stage in rest
        )
    return stream is EACH
