"""Compiles path expressions: filters whose outputs are places in their input."""

from collections.abc import Iterator
from typing import Any

from .code import PATH_RULES, Env, Path, Scope, Tracker, compile_paths, compile_values, rule
from .errors import JqError
from .expressions import key_code
from .parser import EMPTY, Node
from .paths import index
from .printer import preview
from .values import CONTAINERS, members, truthy

Places = Iterator[tuple[Any, Path]]


@rule(PATH_RULES, "identity")
def _identity(node: Node, scope: Scope) -> Tracker:
    return lambda value, path, env: ((value, path),)


@rule(PATH_RULES, "index", "slice")
def _index(node: Node, scope: Scope) -> Tracker:
    term, keys = compile_paths(node[1], scope), key_code(node, scope).many

    def run(value: Any, path: Path, env: Env) -> Places:
        for key in keys(value, env):
            for container, place in term(value, path, env):
                if place is None:
                    raise JqError(
                        "Invalid path expression near attempt to access element "
                        f"{preview(key)} of {preview(container, 29)}"
                    )
                try:
                    found = index(container, key)
                except JqError:
                    if not node[-1]:
                        raise
                else:
                    yield found, (*place, key)

    return run


def children(container: Any) -> Any:
    """The (key, member) pairs of an array or object."""
    return container.items() if type(container) is dict else enumerate(members(container))


@rule(PATH_RULES, "iterate")
def _iterate(node: Node, scope: Scope) -> Tracker:
    term, check = compile_paths(node[1], scope), scope.context.check

    def run(value: Any, path: Path, env: Env) -> Places:
        for container, place in term(value, path, env):
            check()
            if place is None:
                shown = preview(container, 29)
                raise JqError(f"Invalid path expression near attempt to iterate through {shown}")
            if type(container) in CONTAINERS or not node[2]:
                for key, item in children(container):
                    yield item, (*place, key)

    return run


def _chained(first: Tracker, second: Tracker, scope: Scope) -> Tracker:
    def run(value: Any, path: Path, env: Env) -> Places:
        scope.context.check()
        for item, place in first(value, path, env):
            yield from second(item, place, env)

    return run


@rule(PATH_RULES, "pipe")
def _pipe(node: Node, scope: Scope) -> Tracker:
    *stages, result = [compile_paths(stage, scope) for stage in node[1]]
    for stage in reversed(stages):
        result = _chained(stage, result, scope)
    return result


@rule(PATH_RULES, "comma")
def _comma(node: Node, scope: Scope) -> Tracker:
    items = [compile_paths(item, scope) for item in node[1]]
    return lambda value, path, env: (pair for item in items for pair in item(value, path, env))


@rule(PATH_RULES, "if")
def _if(node: Node, scope: Scope) -> Tracker:
    verdicts = compile_values(node[1], scope).many
    yes, no = compile_paths(node[2], scope), compile_paths(node[3], scope)

    def run(value: Any, path: Path, env: Env) -> Places:
        for verdict in verdicts(value, env):
            yield from (yes if truthy(verdict) else no)(value, path, env)

    return run


@rule(PATH_RULES, "alternative")
def _alternative(node: Node, scope: Scope) -> Tracker:
    left, right = compile_paths(node[1], scope), compile_paths(node[2], scope)

    def run(value: Any, path: Path, env: Env) -> Places:
        lacking = True
        for pair in left(value, path, env):
            if truthy(pair[0]):
                lacking = False
                yield pair
        if lacking:
            yield from right(value, path, env)

    return run


@rule(PATH_RULES, "try")
def _try(node: Node, scope: Scope) -> Tracker:
    body, handler = compile_paths(node[1], scope), compile_paths(node[2] or EMPTY, scope)

    def run(value: Any, path: Path, env: Env) -> Places:
        try:
            yield from body(value, path, env)
        except JqError as error:
            yield from handler(error.value, scope.context.nowhere, env)

    return run
