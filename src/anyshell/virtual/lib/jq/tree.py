"""The syntax tree of a jq program. Nodes are not changed once they are made."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, dataclass_transform


@dataclass_transform(eq_default=False)
class Node:
    """A filter."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, eq=False, repr=False)


Pattern: TypeAlias = "str | list[tuple[Node, Pattern]]"
"""A variable's name, or the keys to take a value apart by, each with a pattern for its part."""


class Identity(Node):
    pass


class Literal(Node):
    value: Any


class Format(Node):
    name: str


class String(Node):
    """An interpolation. There is one text more than there are fillings."""

    texts: list[str]
    fillings: list[Node]
    format: str


class Array(Node):
    body: Node


class Object(Node):
    entries: list[tuple[Node, Node]]


class Index(Node):
    term: Node
    key: Node
    optional: bool = False


class Slice(Node):
    term: Node
    start: Node
    end: Node
    optional: bool = False


class Iterate(Node):
    term: Node
    optional: bool = False


class Pipe(Node):
    stages: list[Node]


class Comma(Node):
    items: list[Node]


class Negate(Node):
    body: Node


class Operation(Node):
    symbol: str
    left: Node
    right: Node


class Binary(Operation):
    """Arithmetic or a comparison."""


class Logical(Operation):
    """`and` or `or`."""


class Alternative(Operation):
    """`//`."""


class Assign(Node):
    symbol: str
    target: Node
    source: Node


class If(Node):
    condition: Node
    then: Node
    otherwise: Node


class Try(Node):
    body: Node
    handler: Node


class Bind(Node):
    source: Node
    patterns: list[Pattern]
    body: Node


class Loop(Node):
    source: Node
    patterns: list[Pattern]
    start: Node
    update: Node


class Reduce(Loop):
    pass


class Foreach(Loop):
    extract: Node


class Label(Node):
    name: str
    body: Node


class BreakTo(Node):
    name: str
    position: int


class Variable(Node):
    name: str
    position: int | None = None


class Call(Node):
    name: str
    arguments: list[Node]
    position: int | None = None

    @property
    def signature(self) -> str:
        return f"{self.name}/{len(self.arguments)}"


class Definition(NamedTuple):
    name: str
    parameters: list[str]  # those that start with "$" take values, the others filters
    body: Node


class Define(Node):
    definitions: list[Definition]
    body: Node


class Import(NamedTuple):
    path: str
    alias: str | None  # None for `include`; starts with "$" for data
    metadata: Node


class Program(NamedTuple):
    metadata: Node
    imports: list[Import]
    body: Node


IDENTITY: Node = Identity()
NULL: Node = Literal(None)
EMPTY: Node = Comma([])
EACH: Node = Iterate(IDENTITY)


def pipe(*stages: Node) -> Node:
    flat = [part for node in stages for part in (node.stages if type(node) is Pipe else [node])]
    flat = [node for node in flat if node is not IDENTITY] or [IDENTITY]
    return flat[0] if len(flat) == 1 else Pipe(flat)


def call(name: str, *arguments: Node) -> Node:
    return Call(name, list(arguments))


def is_call(node: Node, *signatures: str) -> bool:
    return type(node) is Call and node.signature in signatures
