"""Compiles path expressions: filters whose outputs are places in their input."""

from collections.abc import Iterator
from typing import Any

from .code import PATH_RULES, Env, Path, Scope, Tracker, compile_paths, compile_values, rule
from .errors import JqError
from .expressions import key_code
from .paths import index
from .printer import preview
from .tree import Alternative, Comma, Identity, If, Index, Iterate, Pipe, Slice, Try
from .values import CONTAINERS, members, truthy

Places = Iterator[tuple[Any, Path]]


@rule(PATH_RULES, Identity)
def _identity(node: Identity, scope: Scope) -> Tracker:
    return lambda value, path, env: ((value, path),)


@rule(PATH_RULES, Index, Slice)
def _index(node: Index | Slice, scope: Scope) -> Tracker:
    term, keys = compile_paths(node.term, scope), key_code(node, scope).many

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
                    if not node.optional:
                        raise
                else:
                    yield found, (*place, key)

    return run


def children(container: Any) -> Any:
    """The (key, member) pairs of an array or object."""
    return container.items() if type(container) is dict else enumerate(members(container))


@rule(PATH_RULES, Iterate)
def _iterate(node: Iterate, scope: Scope) -> Tracker:
    term, check = compile_paths(node.term, scope), scope.context.check

    def run(value: Any, path: Path, env: Env) -> Places:
        for container, place in term(value, path, env):
            check()
            if place is None:
                shown = preview(container, 29)
                raise JqError(f"Invalid path expression near attempt to iterate through {shown}")
            if type(container) in CONTAINERS or not node.optional:
                for key, item in children(container):
                    yield item, (*place, key)

    return run


def _chained(first: Tracker, second: Tracker, scope: Scope) -> Tracker:
    def run(value: Any, path: Path, env: Env) -> Places:
        scope.context.check()
        for item, place in first(value, path, env):
            yield from second(item, place, env)

    return run


@rule(PATH_RULES, Pipe)
def _pipe(node: Pipe, scope: Scope) -> Tracker:
    *stages, result = [compile_paths(stage, scope) for stage in node.stages]
    for stage in reversed(stages):
        result = _chained(stage, result, scope)
    return result


@rule(PATH_RULES, Comma)
def _comma(node: Comma, scope: Scope) -> Tracker:
    items = [compile_paths(item, scope) for item in node.items]
    return lambda value, path, env: (pair for item in items for pair in item(value, path, env))


@rule(PATH_RULES, If)
def _if(node: If, scope: Scope) -> Tracker:
    verdicts = compile_values(node.condition, scope).many
    yes, no = compile_paths(node.then, scope), compile_paths(node.otherwise, scope)

    def run(value: Any, path: Path, env: Env) -> Places:
        for verdict in verdicts(value, env):
            yield from (yes if truthy(verdict) else no)(value, path, env)

    return run


@rule(PATH_RULES, Alternative)
def _alternative(node: Alternative, scope: Scope) -> Tracker:
    left, right = compile_paths(node.left, scope), compile_paths(node.right, scope)

    def run(value: Any, path: Path, env: Env) -> Places:
        lacking = True
        for pair in left(value, path, env):
            if truthy(pair[0]):
                lacking = False
                yield pair
        if lacking:
            yield from right(value, path, env)

    return run


@rule(PATH_RULES, Try)
def _try(node: Try, scope: Scope) -> Tracker:
    body, handler = compile_paths(node.body, scope), compile_paths(node.handler, scope)

    def run(value: Any, path: Path, env: Env) -> Places:
        try:
            yield from body(value, path, env)
        except JqError as error:
            yield from handler(error.value, scope.context.nowhere, env)

    return run
