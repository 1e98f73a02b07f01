"""Builtins that rebuild a value, or look things up in one, with the help of a filter."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

from anyshell.virtual.lib.limits import check_budget

from ..code import Code, Env, Scope, compile_path_list, compile_values, single
from ..limits import gather
from ..paths import ABSENT, Editor, get_path, index
from ..printer import to_text
from ..tree import EACH, IDENTITY, Array, Assign, Node, pipe
from ..values import CONTAINERS, compare, equal
from .collections import from_entries, length, to_entries, total
from .registry import macro, native

_LEVELS_A_STACK = 16

macro("map_values/1", lambda change: Assign("|=", EACH, change))


@native("add/1")
def _total(scope: Scope, items: Node) -> Code:
    outputs = compile_values(items, scope).many
    return single(lambda value, env: total(gather(outputs(value, env))))


@native("with_entries/1")
def _with_entries(scope: Scope, change: Node) -> Code:
    changed = compile_values(Array(pipe(EACH, change)), scope).many
    return single(lambda value, env: from_entries(*changed(to_entries(value), env)))


@native("walk/1")
def _walk(scope: Scope, change: Node) -> Code:
    code, deepen = compile_values(change, scope), scope.context.process.deepen
    outputs = code.many

    def rebuilt(value: Any, env: Env, depth: int = 1) -> Any:
        """An array keeps every output for an item, and an object only the first."""
        if type(value) not in CONTAINERS:
            return value
        check_budget()
        return (
            members(value, env, depth)
            if depth % _LEVELS_A_STACK
            else deepen(members, value, env, depth)
        )

    def members(value: Any, env: Env, depth: int) -> Any:
        if type(value) is list:
            return gather(
                new for old in value for new in outputs(rebuilt(old, env, depth + 1), env)
            )
        result = {}
        for key, old in value.items():
            if (
                new := next(iter(outputs(rebuilt(old, env, depth + 1), env)), ABSENT)
            ) is not ABSENT:
                result[key] = new
        return result

    if one := code.one:
        return single(lambda value, env: one(rebuilt(value, env), env))
    return Code(lambda value, env: outputs(rebuilt(value, env), env))


@native("pick/1")
def _pick(scope: Scope, places: Node) -> Code:
    paths = compile_path_list(places, scope)

    def run(value: Any, env: Env) -> Any:
        result, editor = None, Editor()
        for path in paths(value, env):
            result = editor.update(result, path, lambda _: get_path(value, path))  # noqa: B023
        return result

    return single(run)


@native("truncate_stream/1")
def _truncate_stream(scope: Scope, node: Node) -> Code:
    events = compile_values(node, scope).many

    def run(levels: Any, env: Env) -> Iterator[Any]:
        for event in events(None, env):
            if compare(length(path := index(event, 0)), levels) > 0:
                yield Editor().put(event, 0, index(path, {"start": levels, "end": None}))

    return Code(run)


@native("IN/1", "IN/2")
def _is_among(scope: Scope, *nodes: Node) -> Code:
    wanted, choices = (compile_values(node, scope).many for node in (IDENTITY, *nodes)[-2:])

    def run(value: Any, env: Env) -> bool:
        return any(
            any(map(equal, wanted(value, env), repeat(choice))) for choice in choices(value, env)
        )

    return single(run)


@native("INDEX/1", "INDEX/2")
def _table(scope: Scope, *nodes: Node) -> Code:
    rows, keys = (compile_values(node, scope).many for node in (EACH, *nodes)[-2:])
    return single(
        lambda value, env: {to_text(key): row for row in rows(value, env) for key in keys(row, env)}
    )


@native("JOIN/2", "JOIN/3", "JOIN/4")
def _join(scope: Scope, table: Node, *nodes: Node) -> Code:
    collects = len(nodes) == 1
    parts = (EACH, *nodes, IDENTITY) if collects else (*nodes, IDENTITY)[:3]
    tables, rows, keys, merge = (compile_values(node, scope).many for node in (table, *parts))

    def joined(lookup: Any, value: Any, env: Env) -> Iterator[Any]:
        for row in rows(value, env):
            yield from merge(gather([row, *map(index, repeat(lookup), keys(row, env))]), env)

    def run(value: Any, env: Env) -> Iterator[Any]:
        for lookup in tables(value, env):
            results = joined(lookup, value, env)
            yield from [gather(results)] if collects else results

    return Code(run)
