"""The ways to declare a builtin that is written in Python."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ..code import (
    Code,
    Scope,
    Tail,
    Tracker,
    apply,
    combinations,
    compile_paths,
    compile_values,
    untracked,
)
from ..tree import Node

F = TypeVar("F", bound=Callable[..., Any])
NATIVES: dict[str, Any] = {}


class Native:
    """Made of functions that take the scope and the arguments' nodes."""

    def __init__(self, build: Callable[..., Code], track: Callable[..., Tracker] | None) -> None:
        self.build = build
        self.track = track

    def values(self, arguments: list[Node], scope: Scope, tail: Tail | None) -> Code:
        return self.build(scope, *arguments)

    def paths(self, arguments: list[Node], scope: Scope) -> Tracker:
        if self.track is None:
            return untracked(self.build(scope, *arguments), scope)
        return self.track(scope, *arguments)


class Macro:
    """Stands for the node that a function makes of the arguments' nodes."""

    def __init__(self, expand: Callable[..., Node]) -> None:
        self.expand = expand

    def values(self, arguments: list[Node], scope: Scope, tail: Tail | None) -> Code:
        return compile_values(self.expand(*arguments), scope, tail)

    def paths(self, arguments: list[Node], scope: Scope) -> Tracker:
        return compile_paths(self.expand(*arguments), scope)


def compile_all(nodes: Iterable[Node], scope: Scope) -> list[Code]:
    return [compile_values(node, scope) for node in nodes]


def native(
    *signatures: str, track: Callable[..., Tracker] | None = None, table: dict[str, Any] = NATIVES
) -> Callable[[F], F]:
    """Declares `build(scope, *argument_nodes) -> Code`."""

    def register(build: F) -> F:
        table.update(dict.fromkeys(signatures, Native(build, track)))
        return build

    return register


def pure(body: Callable[..., Any]) -> Native:
    return Native(lambda scope, *nodes: apply(body, compile_all(nodes, scope), scope), None)


def function(*signatures: str, table: dict[str, Any] = NATIVES) -> Callable[[F], F]:
    """Declares `body(input, *argument_values) -> output`."""

    def register(body: F) -> F:
        table.update(dict.fromkeys(signatures, pure(body)))
        return body

    return register


def effect(*signatures: str, table: dict[str, Any] = NATIVES) -> Callable[[F], F]:
    """Declares `body(context, input, *argument_values) -> output`."""

    def register(body: F) -> F:
        @native(*signatures, table=table)
        def build(scope: Scope, *nodes: Node) -> Code:
            context = scope.context
            return apply(lambda *values: body(context, *values), compile_all(nodes, scope), scope)

        return body

    return register


def generator(*signatures: str) -> Callable[[F], F]:
    """Declares `body(input, *argument_values) -> outputs`. The first argument varies slowest."""

    def register(body: F) -> F:
        @native(*signatures)
        def build(scope: Scope, *nodes: Node) -> Code:
            codes, check = compile_all(nodes, scope), scope.context.check
            if all(code.one for code in codes):
                return Code(apply(body, codes, scope).one)  # type: ignore[arg-type]
            return Code(
                lambda value, env: (
                    output
                    for chosen in combinations(codes, value, env, check)
                    for output in body(value, *chosen)
                )
            )

        return body

    return register


def macro(signature: str, expand: Callable[..., Node]) -> None:
    NATIVES[signature] = Macro(expand)
