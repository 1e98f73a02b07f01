"""Builtins that apply a filter to its own outputs again and again."""

from collections.abc import Callable, Iterable, Iterator
from operator import length_hint
from typing import Any, NamedTuple

from ..code import Code, Env, Path, Scope, Tracker, compile_paths, compile_values
from ..editing import compile_until
from ..paths import ABSENT
from ..tree import Node, call, pipe
from .registry import macro, native

_Stream = Callable[[Any], Iterable[Any]]


class _Move(NamedTuple):
    """What becomes of an item once the test has judged it."""

    outputs: bool
    goes_on: bool


_Moves = tuple[_Move, _Move]  # if the test fails, and if it holds
_WHILE = _Move(False, False), _Move(True, True)
_UNTIL = _Move(False, True), _Move(True, False)


def _unfold(
    first: Any, test: _Stream | None, step: _Stream, moves: _Moves, check: Callable[[], None]
) -> Iterator[Any]:
    """Depth first, on a stack of its own. Without a test, every item passes."""
    # Each stream holds either new items, or verdicts on the item beside it.
    waiting: list[tuple[Iterator[Any], Any]] = [(iter((first,)), ABSENT)]
    while waiting:
        check()
        stream, item = waiting[-1]
        found = next(stream, ABSENT)
        if found is ABSENT or not length_hint(stream, 1):
            waiting.pop()
            if found is ABSENT:
                continue
        if item is ABSENT:
            if test:
                waiting.append((iter(test(found)), found))
                continue
            item, found = found, True
        outputs, goes_on = moves[found is not None and found is not False]
        if outputs:
            yield item
        if goes_on:
            waiting.append((iter(step(item)), ABSENT))


def _values(scope: Scope, moves: _Moves, test: Node | None, step: Node) -> Code:
    judge, advance = test and compile_values(test, scope), compile_values(step, scope)
    holds, following, check = judge and judge.one, advance.one, scope.context.check

    def straight(value: Any, env: Env) -> Iterator[Any]:
        assert following is not None
        while not holds or ((verdict := holds(value, env)) is not False and verdict is not None):
            check()
            yield value
            value = following(value, env)

    def branching(value: Any, env: Env) -> Iterator[Any]:
        verdicts = (lambda item: judge.many(item, env)) if judge else None
        return _unfold(value, verdicts, lambda item: advance.many(item, env), moves, check)

    return Code(straight if moves is _WHILE and following and (holds or not judge) else branching)


def _places(scope: Scope, moves: _Moves, test: Node | None, step: Node) -> Tracker:
    judge, advance = test and compile_values(test, scope), compile_paths(step, scope)

    def run(value: Any, path: Path, env: Env) -> Iterator[Any]:
        verdicts = (lambda pair: judge.many(pair[0], env)) if judge else None
        return _unfold(
            (value, path),
            verdicts,
            lambda pair: advance(pair[0], pair[1], env),
            moves,
            scope.context.check,
        )

    return run


@native("while/2", track=lambda scope, test, step: _places(scope, _WHILE, test, step))
def _while(scope: Scope, test: Node, step: Node) -> Code:
    return _values(scope, _WHILE, test, step)


@native("until/2", track=lambda scope, test, step: _places(scope, _UNTIL, test, step))
def _until(scope: Scope, test: Node, step: Node) -> Code:
    return compile_until(test, step, scope) or _values(scope, _UNTIL, test, step)


@native("recurse/1", track=lambda scope, step: _places(scope, _WHILE, None, step))
def _recurse(scope: Scope, step: Node) -> Code:
    return _values(scope, _WHILE, None, step)


macro("recurse/2", lambda step, test: call("recurse", pipe(step, call("select", test))))


def _endless(start: Callable[..., Iterable[Any]], scope: Scope) -> Callable[..., Iterator[Any]]:
    def run(*arguments: Any) -> Iterator[Any]:
        while True:
            scope.context.check()
            yield from start(*arguments)

    return run


@native("repeat/1", track=lambda scope, body: _endless(compile_paths(body, scope), scope))
def _repeat(scope: Scope, body: Node) -> Code:
    return Code(_endless(compile_values(body, scope).many, scope))
