"""What the compiler makes, and the scopes that it works in.

A filter becomes a function of its input and an environment: a flat tuple of variables, labels and
filter arguments, whose positions are known when compiling. A filter that always yields exactly
one value returns it; any other returns an iterable.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from .errors import JqError
from .paths import ABSENT
from .printer import preview
from .tree import Node

if TYPE_CHECKING:
    from .context import Context

Env = tuple[Any, ...]
One = Callable[[Any, Env], Any]
Many = Callable[[Any, Env], Iterable[Any]]
# None stands for "nowhere": the value was computed, not found in the input.
Path = tuple[Any, ...] | None
Tracker = Callable[[Any, Path, Env], Iterable[tuple[Any, Path]]]


class Code:
    """A compiled filter. `one` is None unless it yields exactly one value."""

    __slots__ = ("constant", "guarded", "many", "one")

    def __init__(self, many: Many, one: One | None = None) -> None:
        self.many = many
        self.one = one
        self.constant = ABSENT
        # (test, result) for a filter that yields its result if the test holds, and else nothing
        self.guarded: tuple[One, One] | None = None


def single(one: One) -> Code:
    return Code(lambda value, env: (one(value, env),), one)


def constant(result: Any) -> Code:
    code = single(lambda value, env: result)
    code.constant = result
    return code


def identity(value: Any, env: Env) -> Any:
    return value


SAME = single(identity)
NOTHING = Code(lambda value, env: ())


def guarded(test: One, result: One) -> Code:
    def run(value: Any, env: Env) -> Iterable[Any]:
        verdict = test(value, env)
        return () if verdict is False or verdict is None else (result(value, env),)

    code = Code(run)
    code.guarded = (test, result)
    return code


def ones(codes: Iterable[Code]) -> list[One] | None:
    """The filters as plain functions, if all of them are."""
    found = []
    for code in codes:
        if code.one is None:
            return None
        found.append(code.one)
    return found


def combinations(
    codes: list[Code], value: Any, env: Env, check: Callable[[], None]
) -> Iterator[tuple[Any, ...]]:
    """Each choice of one output from every filter. The first filter varies slowest."""
    if not codes:
        yield ()
        return
    streams, chosen = [iter(codes[0].many(value, env))], [None] * len(codes)
    while streams:
        check()
        for item in streams[-1]:
            chosen[len(streams) - 1] = item
            if len(streams) < len(codes):
                streams.append(iter(codes[len(streams)].many(value, env)))
                break
            yield tuple(chosen)
        else:
            streams.pop()


def apply(function: Callable[..., Any], arguments: list[Code], scope: Scope) -> Code:
    """`function(input, *arguments)` for each combination. The last argument varies slowest."""
    plain = ones(arguments)
    if plain is None:
        backwards, check = arguments[::-1], scope.context.check
        return Code(
            lambda value, env: (
                function(value, *chosen[::-1])
                for chosen in combinations(backwards, value, env, check)
            )
        )
    if not plain:
        return single(lambda value, env: function(value))
    if len(plain) > 1:
        backward = plain[::-1]
        return single(lambda value, env: function(value, *[a(value, env) for a in backward][::-1]))
    only, fixed = plain[0], arguments[0].constant
    if fixed is not ABSENT:
        return single(lambda value, env: function(value, fixed))
    return single(lambda value, env: function(value, only(value, env)))


class Scope:
    """A chain of names. `size` is the length of the environment at this point."""

    __slots__ = ("context", "depth_slot", "meaning", "name", "parent", "size")

    def __init__(self, context: Context) -> None:
        self.context = context
        self.parent: Scope | None = None
        self.name = ""
        self.meaning: Any = None
        self.size = 1
        self.depth_slot = 0  # where the number of enclosing calls is kept

    def define(self, name: str, meaning: Any, slots: int = 0) -> Scope:
        scope = Scope(self.context)
        scope.parent, scope.name, scope.meaning = self, name, meaning
        scope.size, scope.depth_slot = self.size + slots, self.depth_slot
        return scope

    def allocate(self, name: str) -> Scope:
        """Names the next place in the environment."""
        return self.define(name, self.size, 1)

    def find(self, name: str) -> Any:
        scope: Scope | None = self
        while scope is not None:
            if scope.name == name:
                return scope.meaning
            scope = scope.parent
        return None


START: Env = (0,)


class Tail(NamedTuple):
    """Marks a filter whose outputs are the outputs of the function being compiled."""

    function: object
    final: bool  # and that function has nothing left to do afterwards


def unfinished(tail: Tail | None) -> Tail | None:
    return tail and Tail(tail.function, False)


ValueRule = Callable[[Any, Scope, Tail | None], Code]
PathRule = Callable[[Any, Scope], Tracker]
VALUE_RULES: dict[type[Node], ValueRule] = {}
PATH_RULES: dict[type[Node], PathRule] = {}
Rule = TypeVar("Rule")


def rule(table: dict[type[Node], Rule], *kinds: type[Node]) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        table.update(dict.fromkeys(kinds, function))
        return function

    return register


def compile_values(node: Node, scope: Scope, tail: Tail | None = None) -> Code:
    return VALUE_RULES[type(node)](node, scope, tail)


def compile_paths(node: Node, scope: Scope) -> Tracker:
    """As `compile_values`, but each output comes with its place in the input."""
    if type(node) in PATH_RULES:
        return PATH_RULES[type(node)](node, scope)
    return untracked(compile_values(node, scope), scope)


def untracked(code: Code, scope: Scope) -> Tracker:
    """A computed output has a path only if it is the very input."""
    many, nowhere = code.many, scope.context.nowhere
    return lambda value, path, env: (
        (result, path if result is value else nowhere) for result in many(value, env)
    )


def compile_path_list(node: Node, scope: Scope) -> Many:
    """`path(node)`."""
    track, nowhere = compile_paths(node, scope), scope.context.nowhere

    def run(value: Any, env: Env) -> Iterator[list[Any]]:
        for result, path in track(value, (), env):
            if path is None or (nowhere and path[:1] == nowhere):
                raise JqError(f"Invalid path expression with result {preview(result, 29)}")
            yield list(path)

    return run
