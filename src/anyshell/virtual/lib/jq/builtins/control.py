"""Builtins that make, cut short or steer streams, and those that work with paths."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from anyshell.virtual.lib.limits import check_budget

from ..code import (
    Code,
    Env,
    Path,
    Scope,
    Tracker,
    compile_path_list,
    compile_paths,
    compile_values,
    guarded,
    identity,
    single,
)
from ..errors import JqError
from ..limits import gather
from ..numbers import EXACT, NUMBERS, Spelled, truncated
from ..operators import add
from ..paths import ABSENT, Editor, checked_path, delete_paths, get_path, index, set_path
from ..tracking import children
from ..tree import EACH, EMPTY, IDENTITY, Array, If, Index, Literal, Node, pipe
from ..values import CONTAINERS, compare, members, truthy
from .registry import NATIVES, Native, function, generator, macro, native

_ALWAYS = Literal(True)
_STRIDE = 256  # items between two looks at the budget

macro("empty/0", lambda: EMPTY)
macro("select/1", lambda test: If(test, IDENTITY, EMPTY))
macro("map/1", lambda change: Array(pipe(EACH, change)))
macro("first/0", lambda: Index(IDENTITY, Literal(0)))
macro("last/0", lambda: Index(IDENTITY, Literal(-1)))
macro("nth/1", lambda position: Index(IDENTITY, position))
function("not/0")(lambda value: value is None or value is False)
function("setpath/2")(set_path)
function("delpaths/1")(delete_paths)


@function("error/0", "error/1")
def _error(*values: Any) -> None:
    raise JqError(values[-1])


def _selector(name: str, holds: Callable[[Any], bool]) -> None:
    def build(scope: Scope) -> Code:
        return guarded(lambda value, env: holds(value), identity)

    def track(scope: Scope) -> Tracker:
        return lambda value, path, env: [(value, path)] if holds(value) else []

    NATIVES[f"{name}/0"] = Native(build, track)


def is_normal(value: Any) -> bool:
    return type(value) in NUMBERS and 2.2250738585072014e-308 <= abs(value) < math.inf


def is_finite(value: Any) -> bool:
    return type(value) in NUMBERS and not math.isinf(value)


_selector("values", lambda value: value is not None)
_selector("nulls", lambda value: value is None)
_selector("booleans", lambda value: type(value) is bool)
_selector("numbers", lambda value: type(value) in NUMBERS)
_selector("strings", lambda value: type(value) is str)
_selector("arrays", lambda value: type(value) is list)
_selector("objects", lambda value: type(value) is dict)
_selector("iterables", lambda value: type(value) in CONTAINERS)
_selector("scalars", lambda value: type(value) not in CONTAINERS)
_selector("scalars_or_empty", lambda value: not (value and type(value) in CONTAINERS))
_selector("finites", is_finite)
_selector("normals", is_normal)


def _strides(numbers: range) -> Iterator[range]:
    while stride := numbers[:_STRIDE]:
        check_budget()
        yield stride
        numbers = numbers[_STRIDE:]


def _steps(value: Any, stop: Any, step: Any) -> Iterator[Any]:
    direction = compare(step, 0)
    while direction and compare(stop, value) == direction:
        check_budget()
        yield value
        value = add(value, step)


@generator("range/3")
def _range(value: Any, start: Any, stop: Any, step: Any) -> Iterable[Any]:
    if type(stop) is Spelled and stop >= EXACT and type(start) is int:
        stop = EXACT
    if type(start) is type(stop) is type(step) is int and step and abs(start) < EXACT:
        numbers = range(start, stop, step)
        return chain.from_iterable(_strides(numbers)) if numbers[_STRIDE:] else numbers
    return _steps(start, stop, step)


@generator("range/1", "range/2")
def _count(value: Any, *bounds: Any) -> Iterable[Any]:
    start, stop = (0, *bounds)[-2:]
    if type(start) not in NUMBERS or type(stop) not in NUMBERS:
        raise JqError("Range bounds must be numeric")
    return _range(value, start, stop, 1)


def _cutter(signature: str, cut: Callable[..., Iterable[Any]]) -> None:
    """Declares a builtin that passes on some outputs of its last argument, or their paths.

    `cut` is given a function that starts that stream, and the count if there is one.
    """

    def counts(scope: Scope, nodes: tuple[Node, ...]) -> Callable[[Any, Env], Iterable[Any]]:
        return compile_values(nodes[0] if len(nodes) > 1 else Literal(1), scope).many

    def build(scope: Scope, *nodes: Node) -> Code:
        amounts, body = counts(scope, nodes), compile_values(nodes[-1], scope).many

        def run(value: Any, env: Env) -> Iterator[Any]:
            for count in amounts(value, env):
                yield from cut(lambda: body(value, env), count)

        return Code(run)

    def track(scope: Scope, *nodes: Node) -> Tracker:
        amounts, body = counts(scope, nodes), compile_paths(nodes[-1], scope)

        def run(value: Any, path: Path, env: Env) -> Iterator[Any]:
            for count in amounts(value, env):
                yield from cut(lambda: body(value, path, env), count)

        return run

    NATIVES[signature] = Native(build, track)


def _whole(count: Any) -> int:
    return truncated(math.ceil(min(add(0, count), EXACT))) if count == count else 0


def _limit(start: Callable[[], Iterable[Any]], count: Any) -> Iterable[Any]:
    if compare(count, 0) < 0:
        return start()
    return islice(start(), _whole(count)) if count != 0 else ()


def _skip(start: Callable[[], Iterable[Any]], count: Any) -> Iterable[Any]:
    if compare(count, 0) < 0:
        raise JqError("skip doesn't support negative count")
    return islice(start(), _whole(count), None)


def _nth(start: Callable[[], Iterable[Any]], position: Any) -> Iterable[Any]:
    if compare(position, 0) < 0:
        raise JqError("nth doesn't support negative indices")
    return islice(_skip(start, position), 1)


_cutter("limit/2", _limit)
_cutter("first/1", lambda start, count: islice(start(), 1))
_cutter("skip/2", _skip)
_cutter("nth/2", _nth)


def _last(items: Iterable[Any], blank: Any) -> Any:
    for blank in items:  # noqa: B007
        pass
    return blank


def _last_place(scope: Scope, node: Node) -> Tracker:
    body = compile_paths(node, scope)
    return lambda value, path, env: [_last(body(value, path, env), (None, None))]


@native("last/1", track=_last_place)
def _last_output(scope: Scope, node: Node) -> Code:
    body = compile_values(node, scope).many
    return single(lambda value, env: _last(body(value, env), None))


@native("isempty/1")
def _is_empty(scope: Scope, node: Node) -> Code:
    body = compile_values(node, scope).many
    return single(lambda value, env: next(iter(body(value, env)), ABSENT) is ABSENT)


def _quantifier(decide: Callable[[Iterable[bool]], bool]) -> Callable[..., Code]:
    def build(scope: Scope, *nodes: Node) -> Code:
        stages = nodes if len(nodes) == 2 else (EACH, *nodes)
        verdicts = compile_values(pipe(*stages), scope).many
        return single(lambda value, env: decide(map(truthy, verdicts(value, env))))

    return build


native("any/0", "any/1", "any/2")(_quantifier(any))
native("all/0", "all/1", "all/2")(_quantifier(all))


def descend(value: Any, path: Path = (), env: Env = ()) -> Iterator[tuple[Any, Any]]:
    """A value and all that is in it, parents first, with their paths."""
    yield value, path
    if path is None or type(value) not in CONTAINERS:
        return
    stack = [(iter(children(value)), path)]
    while stack:
        check_budget()
        remaining, above = stack[-1]
        for key, item in remaining:
            place = (*above, key)
            yield item, place
            if item and type(item) in CONTAINERS:
                stack.append((iter(children(item)), place))
                break
        else:
            stack.pop()


@native("recurse/0", "recurse_down/0", track=lambda scope: descend)
def _recurse(scope: Scope) -> Code:
    def run(value: Any, env: Env) -> Iterator[Any]:
        stack = [iter((value,))]
        while stack:
            scope.context.check()
            for item in stack[-1]:
                yield item
                if item and type(item) in CONTAINERS:
                    stack.append(iter(members(item)))
                    break
            else:
                stack.pop()

    return Code(run)


@native("path/1")
def _path(scope: Scope, node: Node) -> Code:
    return Code(compile_path_list(node, scope))


@native("paths/0", "paths/1")
def _paths(scope: Scope, test: Node = _ALWAYS) -> Code:
    verdicts = compile_values(test, scope).many
    return Code(
        lambda value, env: (
            list(path)
            for item, path in islice(descend(value), 1, None)
            for verdict in verdicts(item, env)
            if verdict is not None and verdict is not False
        )
    )


@generator("leaf_paths/0")
def _leaf_paths(value: Any) -> Iterator[list[Any]]:
    """Null and false count as no leaves."""
    for item, path in descend(value):
        if path and type(item) not in CONTAINERS and truthy(item):
            yield list(path)


@native("del/1")
def _delete(scope: Scope, node: Node) -> Code:
    places = compile_path_list(node, scope)
    return single(lambda value, env: delete_paths(value, gather(places(value, env))))


def _follow(scope: Scope, node: Node) -> Tracker:
    routes = compile_values(node, scope).many
    return lambda value, path, env: (
        (get_path(value, checked_path(route)), None if path is None else (*path, *route))
        for route in routes(value, env)
    )


function("getpath/1")(lambda value, path: get_path(value, checked_path(path)))
NATIVES["getpath/1"].track = _follow


@generator("tostream/0")
def _to_stream(value: Any) -> Iterator[Any]:
    if not (value and type(value) in CONTAINERS):
        yield [[], value]
        return
    stack, path = [iter(children(value))], [None]
    while stack:
        check_budget()
        for path[-1], item in stack[-1]:
            if item and type(item) in CONTAINERS:
                stack.append(iter(children(item)))
                path.append(None)
                break
            yield [path.copy(), item]
        else:
            yield [path.copy()]
            stack.pop()
            path.pop()


@native("fromstream/1")
def _from_stream(scope: Scope, node: Node) -> Code:
    events = compile_values(node, scope).many

    def run(value: Any, env: Env) -> Iterator[Any]:
        result, editor = None, Editor()
        for event in events(value, env):
            path = checked_path(index(event, 0))
            if is_leaf := len(event) == 2:
                result = editor.update(result, path, lambda _: event[1])  # noqa: B023
            if len(path) == (0 if is_leaf else 1):
                yield result
                result, editor = None, Editor()

    return Code(run)
