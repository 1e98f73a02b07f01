"""Compiles `def` and calls.

A function is compiled once for each way that it is used: for values or for paths, and according
to which of its filter arguments yield exactly one value.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import partial
from itertools import cycle
from typing import Any

from anyshell.virtual.kernel import LimitExceeded

from .code import (
    Code,
    Env,
    Many,
    One,
    Path,
    Scope,
    Tail,
    Tracker,
    combinations,
    compile_paths,
    compile_values,
    ones,
    single,
)
from .context import Context
from .paths import ABSENT
from .tree import Call, Definition, Node

MOST_CALLS = 250_000
_CALLS_A_STACK = 8


class Argument:
    """A filter passed to a function. The environment holds it paired with the caller's."""

    __slots__ = ("_node", "_scope", "_tracker", "many", "one")

    def __init__(self, node: Node, scope: Scope) -> None:
        code = compile_values(node, scope)
        self.one, self.many = code.one, code.many
        self._node, self._scope = node, scope
        self._tracker: Tracker | None = None

    def closure(self) -> One:
        """An argument may use the caller's own, and so on without end: some go via `deepen`."""
        deep, context, one, many = copy(self), self._scope.context, self.one, self.many
        deep.one = one and partial(context.process.deepen, one)
        deep.many = partial(_deep_stream, context, many)
        forms = cycle([self] * (_CALLS_A_STACK - 1) + [deep])
        return lambda value, env: (next(forms), env)

    def track(self, value: Any, path: Path, env: Env) -> Iterable[Any]:
        if self._tracker is None:
            self._tracker = compile_paths(self._node, self._scope)
        return self._tracker(value, path, env)


class Parameter:
    """A filter that the enclosing function was given."""

    def __init__(self, slot: int, is_single: bool) -> None:
        self.slot = slot
        self.is_single = is_single

    def values(self, arguments: list[Node], scope: Scope, tail: Tail | None) -> Code:
        slot = self.slot

        def one(value: Any, env: Env) -> Any:
            argument, outer = env[slot]
            return argument.one(value, outer)

        def many(value: Any, env: Env) -> Any:
            argument, outer = env[slot]
            return argument.many(value, outer)

        return Code(many, one if self.is_single else None)

    def paths(self, arguments: list[Node], scope: Scope) -> Tracker:
        slot = self.slot
        return lambda value, path, env: env[slot][0].track(value, path, env[slot][1])


class _Again:
    """Stands in the outputs for a function's call to itself, which its driver then makes."""

    __slots__ = ("env", "final", "value")

    def __init__(self, value: Any, env: Env, final: bool) -> None:
        self.value = value
        self.env = env
        self.final = final


class _Variant:
    """A function's compiled body. While that is being made, `is_single` is a guess."""

    __slots__ = ("guess_used", "is_single", "loops", "run")
    run: Any

    def __init__(self, is_single: bool) -> None:
        self.is_single = is_single
        self.guess_used = self.loops = False


def _loop_one(body: One, check: Callable[[], None]) -> One:
    def run(value: Any, env: Env) -> Any:
        result = body(value, env)
        while type(result) is _Again:
            check()
            result = body(result.value, result.env)
        return result

    return run


def _loop_many(body: Many, check: Callable[[], None]) -> Many:
    def run(value: Any, env: Env) -> Iterator[Any]:
        streams = [iter(body(value, env))]
        while streams:
            for result in streams[-1]:
                if type(result) is not _Again:
                    yield result
                    continue
                check()
                if result.final:
                    streams.pop()
                streams.append(iter(body(result.value, result.env)))
                break
            else:
                streams.pop()

    return run


def _deep_stream(context: Context, start: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    """Resumes a stream with stack to spare, however many others it is nested in."""
    deepen, abandoned = context.process.deepen, context.abandoned
    stream = iter(deepen(start, *arguments))
    try:
        while (item := deepen(next, stream, ABSENT)) is not ABSENT:
            yield item
    finally:
        # Freeing nested generators recurses in C, so the outermost frees them one by one.
        abandoned.append(stream)
        del stream
        if len(abandoned) == 1:
            while abandoned:
                abandoned[0] = None
                del abandoned[0]


class _Frame:
    """Builds the callee's environment: what its definition sees, the depth, the arguments."""

    def __init__(self, function: "Function", arguments: list[Node], scope: Scope) -> None:
        self.codes: list[Code] = []
        shape = []
        for name, node in zip(function.definition.parameters, arguments, strict=True):
            passed = scope.find(node.signature) if type(node) is Call else None
            if name[0] == "$":
                self.codes.append(compile_values(node, scope))
                shape.append(True)
            elif type(passed) is Parameter:
                self.codes.append(single(self._passed_on(passed.slot)))
                shape.append(passed.is_single)
            else:
                argument = Argument(node, scope)
                self.codes.append(single(argument.closure()))
                shape.append(argument.one is not None)
        self.shape = tuple(shape)
        self.base, self.depth_slot = function.scope.size, scope.depth_slot
        self.check = scope.context.check

    @staticmethod
    def _passed_on(slot: int) -> One:
        return lambda value, env: env[slot]

    def builder(self, step: int) -> One | None:
        """None if some value argument can yield other than one value."""
        plain, base, slot = ones(self.codes), self.base, self.depth_slot
        if plain is None:
            return None
        if not plain:
            return lambda value, env: env[:base] + (env[slot] + step,)  # noqa: RUF005
        if len(plain) == 1:
            only = plain[0]
            return lambda value, env: env[:base] + (env[slot] + step, only(value, env))  # noqa: RUF005
        return lambda value, env: (*env[:base], env[slot] + step, *[a(value, env) for a in plain])

    def each(self, value: Any, env: Env) -> Iterator[Env]:
        start = (*env[: self.base], env[self.depth_slot] + 1)
        return (start + chosen for chosen in combinations(self.codes, value, env, self.check))


class Function:
    def __init__(self, definition: Definition, scope: Scope) -> None:
        self.definition = definition
        self.scope = scope.define(f"{definition.name}/{len(definition.parameters)}", self)
        self._variants: dict[tuple[tuple[bool, ...], bool], _Variant] = {}

    def _inner_scope(self, shape: tuple[bool, ...]) -> Scope:
        scope = self.scope.allocate("")
        scope.depth_slot = self.scope.size
        for name, is_single in zip(self.definition.parameters, shape, strict=True):
            if name[0] == "$":
                scope = scope.allocate(name)
            else:
                scope = scope.define(f"{name}/0", Parameter(scope.size, is_single), 1)
        return scope

    def _variant(self, shape: tuple[bool, ...]) -> _Variant:
        if known := self._variants.get((shape, False)):
            return known
        context, settled = self.scope.context, self._variants.copy()
        deepen, body = context.process.deepen, self.definition.body
        for guess in (True, False):
            context.check()
            variant = _Variant(guess)
            self._variants = {**settled, (shape, False): variant}
            code = deepen(compile_values, body, self._inner_scope(shape), Tail(variant, True))
            if code.one is not None or not variant.guess_used:
                break
        variant.is_single = guess and code.one is not None
        variant.run = code.one if variant.is_single else code.many
        if variant.loops:
            loop = _loop_one if variant.is_single else _loop_many
            variant.run = loop(variant.run, context.check)
        return variant

    def _enter(self, variant: _Variant) -> One:
        context, slot = self.scope.context, self.scope.size
        check, is_single = context.check, variant.is_single

        def enter(value: Any, env: Env) -> Any:
            check()
            if env[slot] % _CALLS_A_STACK:
                return variant.run(value, env)
            _check_depth(env[slot])
            if is_single:
                return context.process.deepen(variant.run, value, env)
            return _deep_stream(context, variant.run, value, env)

        return enter

    def values(self, arguments: list[Node], scope: Scope, tail: Tail | None) -> Code:
        frame = _Frame(self, arguments, scope)
        variant = self._variant(frame.shape)
        if tail is not None and tail.function is variant and (again := frame.builder(0)):
            variant.loops, final = True, tail.final
            return single(lambda value, env: _Again(value, again(value, env), final))
        variant.guess_used = True
        enter, build = self._enter(variant), frame.builder(1)
        if build is not None:

            def run(value: Any, env: Env) -> Any:
                return enter(value, build(value, env))

            return single(run) if variant.is_single else Code(run)
        many = single(enter).many if variant.is_single else enter
        return Code(lambda v, env: (x for inner in frame.each(v, env) for x in many(v, inner)))

    def paths(self, arguments: list[Node], scope: Scope) -> Tracker:
        frame, context = _Frame(self, arguments, scope), scope.context
        shape = (False,) * len(arguments)
        if (shape, True) not in self._variants:
            fresh = self._variants[shape, True] = _Variant(False)
            inner_scope = self._inner_scope(shape)
            fresh.run = context.process.deepen(compile_paths, self.definition.body, inner_scope)
        variant = self._variants[shape, True]

        def run(value: Any, path: Path, env: Env) -> Iterator[Any]:
            for inner in frame.each(value, env):
                context.check()
                if inner[frame.base] % _CALLS_A_STACK:
                    yield from variant.run(value, path, inner)
                else:
                    _check_depth(inner[frame.base])
                    yield from _deep_stream(context, variant.run, value, path, inner)

        return run


def _check_depth(depth: int) -> None:
    if depth > MOST_CALLS:
        raise LimitExceeded("nesting", f"jq functions may be {MOST_CALLS} calls deep")


def define(definitions: Iterable[Definition], scope: Scope) -> Scope:
    for definition in definitions:
        scope = Function(definition, scope).scope
    return scope
