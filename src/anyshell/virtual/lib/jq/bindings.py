"""Compiles variables, destructuring and labels."""

from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any

from .code import (
    PATH_RULES,
    VALUE_RULES,
    Code,
    Env,
    Many,
    Path,
    Scope,
    Tail,
    Tracker,
    compile_paths,
    compile_values,
    constant,
    ones,
    rule,
    single,
    unfinished,
)
from .errors import Break, CompileError, JqError
from .paths import index
from .tree import Bind, BreakTo, Label, Pattern, Variable

Body = Callable[[Env], Iterable[Any]]


class _Destructuring:
    """One pattern. The whole value takes a place in the environment, and then each part does."""

    def __init__(self, pattern: Pattern, scope: Scope) -> None:
        self.scope = scope
        self.names: list[str] = []
        self.steps: list[tuple[int, Code]] = []  # where the container is, and the key
        self._place(pattern)

    def _place(self, pattern: Pattern) -> None:
        slot = self.scope.size
        self.scope = self.scope.allocate(pattern if isinstance(pattern, str) else "")
        if isinstance(pattern, str):
            self.names.append(pattern)
            return
        for key, part in pattern:
            self.steps.append((slot, compile_values(key, self.scope)))
            self._place(part)

    def environments(self, env: Env, done: int = 0) -> Iterator[Env]:
        if done == len(self.steps):
            yield env
            return
        slot, keys = self.steps[done]
        for key in keys.many(env[slot], env):
            yield from self.environments((*env, index(env[slot], key)), done + 1)


class Binding:
    """The patterns after `as`. `extend` is None unless they match in exactly one way."""

    def __init__(self, patterns: list[Pattern], scope: Scope) -> None:
        self._choices = choices = [_Destructuring(pattern, scope) for pattern in patterns]
        self.extend: Callable[[Any, Env], Env] | None = None
        if len(choices) > 1:
            self._names = list(dict.fromkeys(name for each in choices for name in each.names))
            for name in self._names:
                scope = scope.allocate(name)
            self.scope = scope
            return
        self.scope, steps = choices[0].scope, choices[0].steps
        keys = ones(key for _, key in steps)
        if not steps:
            self.extend = lambda value, env: env + (value,)  # noqa: RUF005 (the quicker form)
        elif keys is not None:
            pairs = list(zip(map(itemgetter(0), steps), keys, strict=True))

            def extend(value: Any, env: Env) -> Env:
                env += (value,)
                for slot, key in pairs:
                    env += (index(env[slot], key(env[slot], env)),)
                return env

            self.extend = extend

    def each(self, value: Any, env: Env, body: Body) -> Iterable[Any]:
        """The outputs of `body` for each way to bind `value`."""
        if self.extend is not None:
            return body(self.extend(value, env))
        if len(self._choices) > 1:
            return self._first_that_works(value, env, body)
        environments = self._choices[0].environments((*env, value))
        return (result for inner in environments for result in body(inner))

    def _first_that_works(self, value: Any, env: Env, body: Body) -> Iterator[Any]:
        for choice in self._choices:
            slots = [choice.scope.find(n) if n in choice.names else None for n in self._names]
            try:
                for inner in choice.environments((*env, value)):
                    yield from body((*env, *[slot and inner[slot] for slot in slots]))
            except JqError:
                if choice is self._choices[-1]:
                    raise
            else:
                return


@rule(VALUE_RULES, Variable)
def _variable(node: Variable, scope: Scope, tail: Tail | None) -> Code:
    name, context = node.name, scope.context
    meaning = scope.find(name)
    if type(meaning) is int:
        return single(lambda value, env: env[meaning])
    if type(meaning) is Code:
        return meaning
    if name in context.variables:
        return constant(context.variables[name])
    if name == "$ENV":
        return constant(context.environment())
    raise CompileError(f"{name} is not defined", node.position)


@rule(VALUE_RULES, Bind)
def _bind(node: Bind, scope: Scope, tail: Tail | None) -> Code:
    source, binding = compile_values(node.source, scope), Binding(node.patterns, scope)
    first, extend, check = source.one, binding.extend, scope.context.check
    tail = None if len(node.patterns) > 1 else tail if first and extend else unfinished(tail)
    body = compile_values(node.body, binding.scope, tail)
    one, many = body.one, body.many
    if first is not None and extend is not None:
        inner = one or many

        def direct(value: Any, env: Env) -> Any:
            return inner(value, extend(first(value, env), env))

        return single(direct) if one else Code(direct)

    def run(value: Any, env: Env) -> Iterator[Any]:
        check()
        for item in source.many(value, env):
            if extend is None:
                yield from binding.each(item, env, lambda inner: many(value, inner))
            elif one is None:
                yield from many(value, extend(item, env))
            else:
                yield one(value, extend(item, env))

    return Code(run)


@rule(PATH_RULES, Bind)
def _bind_paths(node: Bind, scope: Scope) -> Tracker:
    source, binding = compile_values(node.source, scope), Binding(node.patterns, scope)
    body = compile_paths(node.body, binding.scope)

    def run(value: Any, path: Path, env: Env) -> Iterator[Any]:
        scope.context.check()
        for item in source.many(value, env):
            yield from binding.each(item, env, lambda inner: body(value, path, inner))

    return run


def _labelled(body: Body, env: Env, scope: Scope) -> Iterator[Any]:
    label = {"__jq": scope.context.labels}
    scope.context.labels += 1
    try:
        yield from body((*env, label))
    except JqError as error:
        if error.value is not label:
            raise


@rule(VALUE_RULES, Label)
def _label(node: Label, scope: Scope, tail: Tail | None) -> Code:
    body: Many = compile_values(node.body, scope.allocate("label " + node.name)).many
    return Code(lambda value, env: _labelled(lambda inner: body(value, inner), env, scope))


@rule(PATH_RULES, Label)
def _label_paths(node: Label, scope: Scope) -> Tracker:
    body = compile_paths(node.body, scope.allocate("label " + node.name))
    return lambda value, path, env: _labelled(lambda inner: body(value, path, inner), env, scope)


@rule(VALUE_RULES, BreakTo)
def _break(node: BreakTo, scope: Scope, tail: Tail | None) -> Code:
    slot = scope.find("label " + node.name)
    if slot is None:
        raise CompileError(f"$*label-{node.name[1:]} is not defined", node.position)

    def run(value: Any, env: Env) -> Any:
        raise Break(env[slot])

    return single(run)
